"""Checks that turn what users write, in code or in files, into plain numbers, names and tuples.

Each takes `what`, the value's name in the error. Text such as "1e-3", which YAML 1.1 does not take for
a number, counts as one.
"""

from __future__ import annotations

import reprlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from math import hypot, isfinite
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput

Vector = Sequence[float] | Floats
Triple = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

MAX_LENGTH = 1e6
"""The largest size or coordinate [m]. Far larger ones overflow in single precision."""

_PLAIN = frozenset({float, int})
_TEXT_OR_UNORDERED = (str, bytes, Mapping, set, frozenset)
_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxlist, _SHORT.maxtuple, _SHORT.maxstring, _SHORT.maxother = 2, 10, 10, 60, 80


def wrong(what: str, wanted: str, value: object) -> InvalidInput:
    return InvalidInput(f"{what} must be {wanted}, not {'empty' if value is None else _SHORT.repr(value)}")


def real(value: Any, what: str) -> float:
    """Any number, even NaN or an infinite one."""
    if type(value) is float:
        return value
    if type(value) is int and abs(value) < 2**53:
        return float(value)
    if not isinstance(value, bool | np.bool_ | bytes | np.complexfloating) and not getattr(value, "ndim", 0):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise wrong(what, "a number", value)


def number(value: Any, what: str) -> float:
    """A finite number."""
    result = value if type(value) is float else real(value, what)
    if not isfinite(result):
        raise wrong(what, "finite", value)
    return result


def length(value: Any, what: str) -> float:
    result = value if type(value) is float else real(value, what)
    if not 0.0 < result <= MAX_LENGTH:
        raise wrong(what, f"above 0 and at most {MAX_LENGTH:g} m", value)
    return result


def whole(value: Any, what: str) -> int:
    result = number(value, what)
    if result < 0 or not result.is_integer():
        raise wrong(what, "a whole number, 0 or more", value)
    return int(result)


def flag(value: Any, what: str) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise wrong(what, "true or false", value)
    return bool(value)


def is_list(value: object) -> bool:
    """Whether it is several values in order: a list, tuple, array or generator."""
    return type(value) in (list, tuple) or (
        isinstance(value, Iterable)
        and not isinstance(value, _TEXT_OR_UNORDERED)
        and getattr(value, "ndim", 1) > 0
    )


def numbers(value: Any, what: str, count: int | None = None) -> tuple[float, ...]:
    """Finite numbers, `count` of them if that is given."""
    if is_list(value):
        each = f"each value of {what}"
        result = tuple([number(item, each) for item in value])
        if count is None or len(result) == count:
            return result
    raise wrong(what, f"a list of {count or 'finite'} number{'s' * (count != 1)}", value)


def triple(value: Any, what: str) -> Triple:
    """Three coordinates or sizes."""
    if (type(value) is list or type(value) is tuple) and len(value) == 3:
        x, y, z = value
        try:
            if type(x) in _PLAIN and type(y) in _PLAIN and type(z) in _PLAIN and hypot(x, y, z) <= MAX_LENGTH:
                return x * 1.0, y * 1.0, z * 1.0
        except OverflowError:
            pass
    x, y, z = numbers(value, what, 3)
    if max(abs(x), abs(y), abs(z)) > MAX_LENGTH:
        raise wrong(what, f"within {MAX_LENGTH:g} m", value)
    return x, y, z


def quaternion(value: Any, what: str) -> Quaternion:
    """Four numbers, scaled to unit length."""
    if (type(value) is list or type(value) is tuple) and len(value) == 4:
        x, y, z, w = value
        if type(x) in _PLAIN and type(y) in _PLAIN and type(z) in _PLAIN and type(w) in _PLAIN:
            try:
                if abs(hypot(x, y, z, w) - 1.0) < 1e-14:
                    return x + 0.0, y + 0.0, z + 0.0, w + 0.0
            except OverflowError:
                pass
    x, y, z, w = numbers(value, what, 4)
    norm = hypot(x, y, z, w)
    if not 1e-9 < norm < 1e9:
        raise wrong(what, "a quaternion (x, y, z, w) of length near 1", value)
    return x / norm, y / norm, z / norm, w / norm


def array(value: Any, what: str) -> Floats:
    """A read-only float64 copy, all finite."""
    try:
        result = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise wrong(what, "a rectangular array of numbers", value) from None
    if not np.isfinite(result).all():
        raise InvalidInput(f"{what}{np.argwhere(~np.isfinite(result))[0].tolist()} is not finite")
    result.flags.writeable = False
    return result


def text(value: Any, what: str) -> str:
    """A string, which may be empty. A whole number counts, because YAML reads `id: 7` as one."""
    if type(value) is str:
        return value
    if isinstance(value, str) or type(value) is int:
        return str(value)
    raise wrong(what, "text (in YAML, put it in quotes)", value)


def name(value: Any, what: str) -> str:
    if type(value) is str and value:
        return value
    if value is None or not text(value, what):
        raise InvalidInput(f"{what} is missing or empty")
    return str(value)


def names(value: Any, what: str) -> tuple[str, ...]:
    if not is_list(value):
        raise wrong(what, "a list of names", value)
    return tuple([item if type(item) is str and item else name(item, f"a name in {what}") for item in value])


def distinct(items: Collection[str], what: str) -> None:
    if len(set(items)) < len(items):
        raise InvalidInput(f"{Counter(items).most_common(1)[0][0]!r} appears more than once in {what}")


def at_most(items: Sized, most: int, what: str) -> None:
    if len(items) > most:
        raise InvalidInput(f"{len(items):,} {what} are more than the limit of {most:,}")


def instances(value: Any, kinds: tuple[type, ...], what: str) -> tuple[Any, ...]:
    """Objects of the given classes as a tuple; a lone one counts as a list of one."""
    if type(value) is tuple:
        items = value
    elif type(value) is list:
        items = tuple(value)
    else:
        items = tuple(value) if is_list(value) else (value,)
    for item in items:
        if not isinstance(item, kinds):
            raise wrong(what, f"of type {' or '.join(kind.__name__ for kind in kinds)}", item)
    return items


def joint_positions(value: Any, what: str) -> dict[str, float]:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise wrong(what, "a mapping from joint names to positions", value)
    result = {}
    for joint, position in value.items():
        if type(joint) is str and joint and type(position) in _PLAIN and -1e15 < position < 1e15:
            result[joint] = position * 1.0
        else:
            result[name(joint, f"a joint's name in {what}")] = number(position, f"{joint!r} in {what}")
    return result
