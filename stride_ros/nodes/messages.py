"""ROS messages to and from the dicts and lists that Stride's readers and writers use."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from stride_ros.formats.scene.scene_writer import spell_mesh
from stride_ros.scene.shapes import Mesh

_TYPE = re.compile(r"(?P<list>sequence<)?(?:(?P<package>\w+)/)?(?P<name>\w+)(?P<array>.*\])?")


def to_dict(message: Any) -> dict[str, Any]:
    """A message's fields, all the way down. Lists of numbers stay arrays, and a mesh becomes two."""
    if type(message).__name__ == "Mesh":
        return {
            "vertices": np.array([(point.x, point.y, point.z) for point in message.vertices]),
            "triangles": np.array([triangle.vertex_indices for triangle in message.triangles]),
        }
    fields = {}
    for key, (inner, many, _) in _layout(message.__class__).items():
        value = getattr(message, key)
        fields[key] = value if inner is None else [*map(to_dict, value)] if many else to_dict(value)
    return fields


def from_dict(kind: Any, fields: Any) -> Any:
    """A message of this type, less the fields that this ROS distribution's definition lacks.

    A list stands for the fields in order, as for a point, or for a message's only field.
    """
    if isinstance(fields, kind):
        return fields
    layout = _layout(kind)
    if isinstance(fields, Mesh):
        fields = spell_mesh(fields)
    elif not isinstance(fields, Mapping):
        fields = dict(zip(layout, fields if len(layout) > 1 else [fields], strict=True))
    given = {}
    for key, value in fields.items():
        if key in layout:
            _, many, write = layout[key]
            given[key] = value if type(value) is array else [*map(write, value)] if many else write(value)
    return kind(**given)


@cache
def _layout(kind: Any) -> dict[str, tuple[Any, bool, Callable[[Any], Any]]]:
    """For each field: its message type if it has one, whether it is a list, and what makes one value."""
    layout = {}
    for key, text in kind.get_fields_and_field_types().items():
        parts = _TYPE.match(text)
        assert parts
        inner = parts["package"] and getattr(import_module(f"{parts['package']}.msg"), parts["name"])
        # Humble's setters refuse whole numbers and NumPy's scalars where a float belongs.
        plain = float if parts["name"] in ("double", "float") else lambda value: value
        write: Callable[[Any], Any] = partial(from_dict, inner) if inner else plain
        layout[key] = inner, bool(parts["list"] or parts["array"]), write
    return layout
