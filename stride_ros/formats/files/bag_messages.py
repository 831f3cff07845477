"""A bag's messages from their bytes, by the definitions that it holds."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from rosbags.interfaces import MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stride_ros.errors import InvalidInput

MOST_ITEMS = 100_000
"""Of a list in a message, other than the `data` of an image or a cloud."""

_LONGEST_DEFINITION = 2**17
_ROS2_NAMES = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}
_POINT_FIELD = "sensor_msgs/msg/PointField"


class Deserialiser:
    """Reads one topic's messages. Its own definition is used, so a bag's other types cannot get in the way.

    Raises:
        InvalidInput: The definition or a message is past a limit.
        ValueError: The definition is not the type's usual one.
    """

    def __init__(self, kind: str, definition: Any, ros1: bool) -> None:
        store = get_typestore(Stores.LATEST)  # Humble's bags hold no definitions.
        if definition.format == MessageDefinitionFormat.MSG:
            if len(definition.data) > _LONGEST_DEFINITION:
                raise InvalidInput(
                    f"its definition of {kind} is longer than the limit of {_LONGEST_DEFINITION:,} characters"
                )
            usual, store = store, get_typestore(Stores.EMPTY)
            store.register(get_types_from_msg(definition.data, kind))
            _check_fields(store, usual, kind)
        self._read: Callable[..., Any] = store.deserialize_ros1 if ros1 else store.deserialize_cdr
        self._kind, self._fields = kind, 0
        if "data" not in dict(store.fielddefs[kind][1]):
            store.max_sequence_length = MOST_ITEMS
        elif _POINT_FIELD in store.types:
            store.types[_POINT_FIELD] = partial(self._point_field, store.types[_POINT_FIELD])  # type: ignore[assignment]

    def __call__(self, data: bytes) -> Any:
        self._fields = 0
        return self._read(data, self._kind)

    def _point_field(self, make: Any, *values: Any) -> Any:
        """A cloud's fields are counted here, as rosbags' own limit on lists would apply to its data too."""
        self._fields += 1
        if self._fields > MOST_ITEMS:
            raise InvalidInput(f"a cloud has more than the limit of {MOST_ITEMS:,} fields")
        return make(*values)


deserialiser = lru_cache(maxsize=64)(Deserialiser)


def _check_fields(own: Any, usual: Any, kind: str) -> None:
    """Whoever reads a message counts on its type's usual fields. ROS 1 spells a few in capitals.

    Any other field must be one number or string, as ROS 1's `seq` is: rosbags writes code for each item of
    an array, and a definition can ask for billions.
    """
    for name, (_, fields) in own.fielddefs.items():
        if known := usual.fielddefs.get(_ROS2_NAMES.get(name, name)):
            given = {field.lower(): _outline(*layout) for field, layout in fields}
            wanted = {field: _outline(*layout) for field, layout in known[1]}
            for field, outline in wanted.items():
                if given.get(field) != outline:
                    raise ValueError(f"its definition of {kind} lacks the usual field {field!r}")
            for field, layout in fields:
                if layout[0].name != "BASE" and _outline(*layout) != wanted.get(field.lower()):
                    raise ValueError(f"its definition of {kind} has the unusual field {field!r}")


def _outline(node: Any, detail: Any) -> object:
    """A field's type, in which all numbers are alike, and so are all lists of them."""
    if node.name == "BASE":
        return detail[0] == "string"
    if node.name == "NAME":
        return detail
    item = _outline(*detail[0])
    return [item, detail[1] if item and node.name == "ARRAY" else None]
