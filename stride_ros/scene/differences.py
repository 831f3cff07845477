"""Where two long and nearly equal collections differ, found without a step of Python for each item."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from operator import is_not
from typing import Any, NamedTuple

_RUN = 32


class Span(NamedTuple):
    """A range of an old sequence, and the range of a new one that has taken its place."""

    old: slice
    new: slice


def changed_spans(old: Sequence[Any], new: Sequence[Any]) -> list[Span]:
    """In order, spans outside which the two are equal.

    They are short for any number of replacements, and for one run of insertions or removals before those.
    """
    spans, growth, first = [], len(new) - len(old), 0
    if growth:
        first = next(_differing(old, new), min(len(old), len(new)))
        spans.append(Span(slice(first, first + max(-growth, 0)), slice(first, first + max(growth, 0))))
    i, j = first + max(-growth, 0), first + max(growth, 0)
    for n in _differing(old[i:], new[j:]):
        before, after = i + n, j + n
        if spans and spans[-1].old.stop == before:
            before, after = (part.start for part in spans.pop())
        spans.append(Span(slice(before, i + n + 1), slice(after, j + n + 1)))
    return spans


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Keys that include all which only one of the two has, and all whose values differ. No value is None."""
    if (keys := tuple(new)) == tuple(old):
        return [keys[n] for n in _differing(tuple(old.values()), tuple(new.values()))]
    return [*(old.keys() - new.keys()), *compress(new, map(is_not, new.values(), map(old.get, new)))]


def _differing(old: Sequence[Any], new: Sequence[Any]) -> Iterator[int]:
    """Comparing whole runs is quick, as it passes over items that are the same object."""
    for first in range(0, min(len(old), len(new)), _RUN):
        before, after = old[first : first + _RUN], new[first : first + _RUN]
        if before != after:
            yield from compress(range(first, first + _RUN), map(is_not, before, after))
