"""A YAML document as dicts and lists, within limits on its nesting and on what its aliases stand for.

The values are built from libyaml's events. PyYAML's own loader first builds a tree of nodes, which takes
ten times the memory, and it overflows the C stack on deep nesting.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

MAX_DEPTH = 64
MAX_VALUES = 3_000_000
MAX_CHARACTERS = 2**28

EMPTY = object()
"""In place of the value of a text that has no document."""

_TAG = "tag:yaml.org,2002:"
_SCALAR_TAGS = frozenset(_TAG + name for name in ("null", "bool", "float", "binary"))
_COLLECTION_TAGS = frozenset({None, "!", *(_TAG + name for name in ("seq", "map", "opencv-matrix"))})
_DECIMAL, _INTEGER = re.compile(r"-?[0-9]+\.[0-9]+").fullmatch, re.compile(r"[-+]?(0|[1-9][0-9]*)").fullmatch
_MOST_REMEMBERED = 10_000


class _Anchor(NamedTuple):
    """A value that aliases stand for, with its size once the aliases in it are written out."""

    value: Any
    values: int
    characters: int
    depth: int


class Builder:
    """Reads one text. Raises `yaml.YAMLError`.

    Args:
        repeats: Whether a key may be given again, which then replaces its value.
    """

    def __init__(self, text: str, repeats: bool = False) -> None:
        self._loader: Any = yaml.CSafeLoader(text)
        self._next, self._repeats = self._loader.get_event, repeats
        self._anchors: dict[str, _Anchor] = {}
        self._plain: dict[str, Any] = {}
        self._values = self._aliased_characters = self._deepest = 0
        self._last: Any = None  # The event that ended the latest collection.

    def only_document(self) -> Any:
        """Empty documents, as after a trailing `---`, do not count."""
        root = EMPTY
        while event := self._next():
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                if root is not EMPTY:
                    raise _fault(event, "a second document begins; keep one (ros2 topic echo --once)")
                root = self._value(event, 0)
        return root

    def _value(self, event: Any, depth: int) -> Any:
        if event.anchor is None:
            return self._scalar(event) if type(event) is ScalarEvent else self._collection(event, depth)
        return self._alias(event, depth) if type(event) is AliasEvent else self._anchored(event, depth)

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if not event.implicit[0]:
            return text if event.tag is None else self._typed(event, event.tag)
        if (value := self._plain.get(text, EMPTY)) is EMPTY:
            if _DECIMAL(text):
                return float(text)
            # YAML 1.1 would read `1:30.5` in base 60.
            tag = _TAG + "str" if ":" in text else self._loader.resolve(yaml.ScalarNode, text, event.implicit)
            value = self._typed(event, tag)
            if len(self._plain) < _MOST_REMEMBERED:
                self._plain[text] = value
        return value

    def _typed(self, event: Any, tag: str) -> Any:
        """A date stays text, and so does what YAML 1.1 would read in another base, such as `010`."""
        try:
            if tag in _SCALAR_TAGS:
                node = yaml.ScalarNode(tag, event.value, event.start_mark)
                return self._loader.yaml_constructors[tag](self._loader, node)
            if tag == _TAG + "int":
                return int(event.value) if _INTEGER(event.value) else event.value
        except (ValueError, LookupError, OverflowError):
            raise _fault(event, "a value does not fit its YAML type") from None
        if event.implicit[0] or tag in (_TAG + "str", _TAG + "timestamp"):
            return event.value
        raise _unknown_tag(event)

    def _collection(self, start: Any, depth: int) -> Any:
        if start.tag not in _COLLECTION_TAGS:
            raise _unknown_tag(start)
        if (depth := depth + 1) > self._deepest:
            if depth >= MAX_DEPTH:
                raise _fault(start, f"is nested deeper than the limit of {MAX_DEPTH} levels")
            self._deepest = depth
        result = self._list(depth) if type(start) is SequenceStartEvent else self._mapping(depth)
        self._values += len(result)
        return result

    def _list(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._value(event, depth))
        self._last = event
        return items

    def _mapping(self, depth: int) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        merge = None
        while type(event := self._next()) is not MappingEndEvent:
            if type(key := self._value(event, depth)) is list or type(key) is dict:
                raise _fault(event, "a key must be a name, not a list or a mapping")
            if key in own and not self._repeats:
                raise _fault(event, f"the key {key!r} appears twice")
            if key == "<<":
                merge = event
            own[key] = self._value(self._next(), depth)
        self._last = event
        return _merged(own, merge) if merge else own

    def _anchored(self, event: Any, depth: int) -> Any:
        self._anchors.pop(event.anchor, None)
        values, aliased, deepest = self._values, self._aliased_characters, self._deepest
        self._deepest, self._last = depth, event
        value = self._scalar(event) if type(event) is ScalarEvent else self._collection(event, depth)
        characters = self._last.end_mark.index - event.start_mark.index + self._aliased_characters - aliased
        self._anchors[event.anchor] = _Anchor(value, self._values - values, characters, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if not (anchor := self._anchors.get(event.anchor)):
            raise _fault(event, f"no value before it has the anchor &{event.anchor}")
        self._values += anchor.values
        self._aliased_characters += anchor.characters
        self._deepest = max(self._deepest, depth + anchor.depth)
        if self._deepest >= MAX_DEPTH:
            raise _fault(event, f"aliases nest deeper than the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES or self._aliased_characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values" if self._values > MAX_VALUES else f"{MAX_CHARACTERS >> 20} MiB"
            raise _fault(event, f"expands to more than the limit of {limit}")
        return anchor.value


def _merged(own: dict[Any, Any], event: Any) -> dict[Any, Any]:
    """A mapping's own keys go before those that `<<` brings, and of those the first."""
    given, result = own.pop("<<"), dict[Any, Any]()
    for other in reversed(given) if type(given) is list else [given]:
        if type(other) is not dict:
            raise _fault(event, "<< takes a mapping, or a list of them")
        result |= other
    return result | own


def _unknown_tag(event: Any) -> yaml.MarkedYAMLError:
    return _fault(event, f"the tag {event.tag.replace(_TAG, '!!')} is not read here; write the plain value")


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
