"""Which bodies may touch, with the precedence of MoveIt's allowed collision matrix."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.scene.objects import HeldObject

Pairs = frozenset[tuple[str, str]]

MOST_PADDING = 0.5  # m


class SweptVolume(HeldObject):
    """Space that a link may fill, such as a finger at any opening. Unlike a load, it rests on nothing."""


@dataclass(frozen=True)
class AllowedCollisionMatrix:
    """Which links and objects may touch. It is hashable, and equal for equal entries.

    Attributes:
        allowed: Pairs that may touch, each in alphabetical order.
        forbidden: Pairs that may not touch although `defaults` would let them.
        defaults: Whether a body may touch the bodies that it is in no pair with.
    """

    allowed: Pairs = frozenset()
    forbidden: Pairs = frozenset()
    defaults: frozenset[tuple[str, bool]] = frozenset()

    def allows(self, first: str, second: str) -> bool:
        """Whether two bodies may touch. An entry for the pair decides, and otherwise their defaults do."""
        pair = (first, second) if first < second else (second, first)
        if pair in self.allowed:
            return True
        return bool(self.defaults) and pair not in self.forbidden and allowed_by_default(self.defaults, *pair)

    @cached_property
    def names(self) -> frozenset[str]:
        """The bodies that any rule names."""
        return frozenset(name for name, _ in self.defaults).union(*self.allowed, *self.forbidden)


def allowed_by_default(defaults: Collection[tuple[str, bool]], first: str, second: str) -> bool:
    """Whether one body's default allows the contact, and the other's does not forbid it."""
    if (first, False) in defaults or (second, False) in defaults:
        return False
    return (first, True) in defaults or (second, True) in defaults


def checked_matrix(allowed: Any, forbidden: Any, defaults: Any) -> AllowedCollisionMatrix:
    """The matrix from a user's two collections of pairs, and mapping from name to bool."""
    if type(defaults) is not dict and not isinstance(defaults, Mapping):
        raise values.wrong("contact_defaults", "a mapping from names to true or false", defaults)
    checked = [
        (values.name(k, "a name in contact_defaults"), values.flag(v, repr(k))) for k, v in defaults.items()
    ]
    return _matrix(_pairs(allowed, "allowed"), _pairs(forbidden, "forbidden"), frozenset(checked))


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
def _matrix(
    allowed: Pairs, forbidden: Pairs, defaults: frozenset[tuple[str, bool]]
) -> AllowedCollisionMatrix:
    allowed, forbidden = frozenset(map(_pair, allowed)), frozenset(map(_pair, forbidden))
    if both := allowed & forbidden:
        raise InvalidInput(f"the pair {min(both)} is both allowed and forbidden")
    return AllowedCollisionMatrix(
        allowed, frozenset(p for p in forbidden if allowed_by_default(defaults, *p)), defaults
    )


def checked_padding(padding: Any) -> dict[str, float]:
    """Each link's padding [m], less those of 0."""
    if type(padding) is not dict and not isinstance(padding, Mapping):
        raise values.wrong("link_padding", "a mapping from link names to lengths", padding)
    checked = {}
    for link, given in padding.items():
        what = f"the padding of {link!r}"
        if not 0 <= (length := values.number(given, what)) <= MOST_PADDING:
            raise values.wrong(what, f"from 0 to {MOST_PADDING:g} m", given)
        if length:
            checked[values.name(link, "a padded link's name")] = length
    return checked
