"""Which bodies may touch, with the precedence of MoveIt's allowed collision matrix."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, each, listed, paired
from stride_ros.scene.objects import HeldObject

Pairs = frozenset[tuple[str, str]]


class SweptVolume(HeldObject):
    """Space that a link may fill, such as a finger at any opening. Unlike a load, it rests on nothing."""


@dataclass(frozen=True)
class ContactRules:
    """A hashable value, equal for equal rules. Each pair is in alphabetical order.

    Attributes:
        forbidden: Pairs that may not touch although `defaults` would let them.
        defaults: Whether a body may touch the bodies that it is in no pair with.
    """

    allowed: Pairs = frozenset()
    forbidden: Pairs = frozenset()
    defaults: frozenset[tuple[str, bool]] = frozenset()

    def allows(self, first: str, second: str) -> bool:
        """An entry for the pair decides. Failing that, some default must allow it and none forbid it."""
        pair = (first, second) if first < second else (second, first)
        if pair in self.allowed:
            return True
        return bool(self.defaults) and pair not in self.forbidden and _by_default(self.defaults, *pair)

    @cached_property
    def names(self) -> frozenset[str]:
        """The bodies that any rule names."""
        return frozenset(name for name, _ in self.defaults).union(*self.allowed, *self.forbidden)


def _by_default(defaults: Collection[tuple[str, bool]], first: str, second: str) -> bool:
    if (first, False) in defaults or (second, False) in defaults:
        return False
    return (first, True) in defaults or (second, True) in defaults


def contact_rules(allowed: Any, forbidden: Any, defaults: Any) -> ContactRules:
    """Check rules as a user gives them: two collections of pairs, and a mapping from name to bool."""
    if type(defaults) is not dict and not isinstance(defaults, Mapping):
        raise values.wrong("contact_defaults", "a mapping from names to true or false", defaults)
    checked = [
        (values.name(k, "a name in contact_defaults"), values.flag(v, repr(k))) for k, v in defaults.items()
    ]
    return _rules(_pairs(allowed, "allowed"), _pairs(forbidden, "forbidden"), frozenset(checked))


def _pairs(pairs: Any, what: str) -> frozenset[Any]:
    if type(pairs) is frozenset:
        return pairs
    if not (isinstance(pairs, set) or values.is_list(pairs)):
        raise values.wrong(what, "a collection of pairs of names", pairs)
    return frozenset(_pair(pair) for pair in pairs)


def _pair(pair: Any) -> tuple[str, str]:
    if not values.is_list(pair) or len(names := values.names(pair, "a pair")) != 2:
        raise values.wrong("each allowed or forbidden pair", "two names", pair)
    return min(names), max(names)


@lru_cache(maxsize=32)
def _rules(allowed: Pairs, forbidden: Pairs, defaults: frozenset[tuple[str, bool]]) -> ContactRules:
    allowed, forbidden = frozenset(map(_pair, allowed)), frozenset(map(_pair, forbidden))
    if both := allowed & forbidden:
        raise InvalidInput(f"the pair {min(both)} is both allowed and forbidden")
    return ContactRules(allowed, frozenset(p for p in forbidden if _by_default(defaults, *p)), defaults)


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
        elif defaults and _by_default(defaults, names[i], names[j]):
            forbidden.append((names[i], names[j]))
    return frozenset(allowed), frozenset(forbidden)
