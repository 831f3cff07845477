"""Read moveit_msgs/AllowedCollisionMatrix."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations
from typing import Any

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, each, listed, paired
from stride_ros.scene.contacts import Pairs, allowed_by_default

_MATRIX = Layout(
    "AllowedCollisionMatrix", "entry_names entry_values default_entry_names default_entry_values"
)
_ROW = Layout("AllowedCollisionEntry", "enabled")


def read_matrix(message: Any) -> dict[str, Any]:
    """A moveit_msgs/AllowedCollisionMatrix as keyword arguments of `Scene`."""
    message = _MATRIX.check(message)
    names, rows = tuple(listed(message, "entry_names")), listed(message, "entry_values")
    if {*map(type, rows)} != {list}:
        rows = each(message, "entry_values", _row)
    defaults = {}
    if "default_entry_names" in message or "default_entry_values" in message:
        for name, value in paired(message, "default_entry_names", "default_entry_values").items():
            defaults[name] = values.flag(value, f"the default entry of {name!r}")
    content = names, tuple(map(tuple, rows)), frozenset(defaults.items())
    try:
        allowed, forbidden = _entries(*content)
    except TypeError:  # Something is unhashable, and the checks will name it.
        allowed, forbidden = _entries.__wrapped__(*content)
    return {"allowed": allowed, "forbidden": forbidden, "contact_defaults": defaults}


def _row(row: Any) -> Any:
    return row if values.is_list(row) else listed(_ROW.check(row), "enabled")


@lru_cache(maxsize=8)
def _entries(
    names: tuple[str, ...], rows: tuple[tuple[bool, ...], ...], defaults: frozenset[tuple[str, bool]]
) -> tuple[Pairs, Pairs]:
    names = tuple(paired({"entry_names": names, "entry_values": rows}, "entry_names", "entry_values"))
    for name, row in zip(names, rows, strict=True):
        if len(row) != len(names):
            raise InvalidInput(f"the row of {name!r} has {len(row)} entries for {len(names)} names")
        if {*map(type, row)} != {bool}:
            for value in row:
                values.flag(value, f"each entry in the row of {name!r}")
    allowed, forbidden = [], []
    for i, j in combinations(range(len(names)), 2):
        if rows[i][j] != rows[j][i]:
            raise InvalidInput(
                f"the rows of {names[i]!r} and {names[j]!r} disagree on whether the two may touch"
            )
        if rows[i][j]:
            allowed.append((names[i], names[j]))
        elif defaults and allowed_by_default(defaults, names[i], names[j]):
            forbidden.append((names[i], names[j]))
    return frozenset(allowed), frozenset(forbidden)
