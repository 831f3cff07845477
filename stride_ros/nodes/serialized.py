"""Messages read straight from their bytes, which are CDR.

rclpy makes a Python object of every vertex and triangle, and so takes seconds for a scanned mesh.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from functools import cache
from importlib import import_module
from struct import Struct, calcsize
from struct import error as StructError
from typing import Any

import numpy as np
from rosidl_parser import definition as idl

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.mesh.prepared import MAX_TRIANGLES
from stride_ros.scene.objects import MOST_OBSTACLES

Reader = Callable[[memoryview, int], tuple[Any, int]]
"""Given the bytes after the header and a place in them, returns the value there and the place after it."""

_NAMES = "boolean octet int8 uint8 int16 uint16 int32 uint32 int64 uint64 float double"
_CODES = dict(zip(_NAMES.split(), "?cbBhHiIqQfd", strict=True))
_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_MOST = {"collision_objects": MOST_OBSTACLES, "triangles": MAX_TRIANGLES}
_TABLES = {("Mesh", "triangles"): "u4", ("Mesh", "vertices"): "f8"}


def read_serialized(kind: Any, data: bytes) -> dict[str, Any]:
    """What `to_dict` gives for the message of this type.

    Raises:
        InvalidInput: It is damaged, or has more objects or triangles than a scene may.
    """
    try:
        fields: dict[str, Any] = _message(kind, _ORDERS[data[:2]])(memoryview(data)[4:], 0)[0]
    except InvalidInput:
        raise
    except (KeyError, StructError, ValueError):
        raise InvalidInput(
            f"a {kind.__name__} is damaged, or has another definition than this node's"
        ) from None
    return fields


@cache
def _message(kind: Any, order: str) -> Reader:
    slots = dict(zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True))
    if len(codes := {_code(slot) for slot in slots.values()}) == 1 and (code := codes.pop()):
        return _record(tuple(slots), Struct(order + code * len(slots)), calcsize(code))
    readers = [
        (key, _field(slot, order, key, _TABLES.get((kind.__name__, key)))) for key, slot in slots.items()
    ]

    def read(data: memoryview, at: int) -> tuple[Any, int]:
        fields = {}
        for key, reader in readers:
            fields[key], at = reader(data, at)
        return fields, at

    return read


def _code(slot: Any) -> str:
    """`struct`'s letter for a number; empty for anything else."""
    return _CODES[slot.typename] if isinstance(slot, idl.BasicType) else ""


def _record(keys: tuple[str, ...], layout: Struct, alignment: int) -> Reader:
    """For a message that has only numbers of one type, such as a point."""

    def read(data: memoryview, at: int) -> tuple[Any, int]:
        at += -at % alignment
        return dict(zip(keys, layout.unpack_from(data, at))), at + layout.size  # noqa: B905  It is quicker.

    return read


def _field(slot: Any, order: str, key: str = "", table: str | None = None) -> Reader:
    if isinstance(slot, idl.NamespacedType):
        return _message(getattr(import_module(".".join(slot.namespaces)), slot.name), order)
    layout = Struct(order + (_code(slot) or "I"))
    unpack, size = layout.unpack_from, layout.size

    def number(data: memoryview, at: int) -> tuple[Any, int]:
        at += -at % size
        return unpack(data, at)[0], at + size

    def string(data: memoryview, at: int) -> tuple[Any, int]:
        at += -at % 4 + 4
        if (end := at + unpack(data, at - 4)[0]) > len(data):
            raise ValueError
        return str(data[at : end - 1], "utf-8", "replace"), end

    if isinstance(slot, idl.AbstractString):
        return string
    if not isinstance(slot, idl.AbstractNestedType):
        return number
    items, most = _items(slot.value_type, order, table), _MOST.get(key)
    if isinstance(slot, idl.Array):
        return lambda data, at: items(data, at, slot.size)
    is_list = not (table or _code(slot.value_type))

    def sequence(data: memoryview, at: int) -> tuple[Any, int]:
        at += -at % 4 + 4
        (count,) = unpack(data, at - 4)
        if is_list and not count:
            return [], at
        if most and count <= len(data):
            values.at_most(range(count), most, key)
        return items(data, at, count)

    return sequence


def _items(slot: Any, order: str, table: str | None) -> Callable[[memoryview, int, int], tuple[Any, int]]:
    """Reads so many items: a mesh's as (N, 3) numbers, other numbers as an `array`, the rest as a list."""
    item, code = _field(slot, order), _code(slot).strip("?c")
    kind = np.dtype(table or code or "B")
    sent = np.dtype(order + kind.char)

    def numbers(data: memoryview, at: int, count: int) -> tuple[Any, int]:
        at += -at % kind.itemsize if count else 0
        flat = np.frombuffer(data, sent, 3 * count if table else count, at).astype(kind)
        return flat.reshape(-1, 3) if table else array(code, flat.tobytes()), at + flat.nbytes

    def one_by_one(data: memoryview, at: int, count: int) -> tuple[Any, int]:
        found = []
        for _ in range(count):
            value, at = item(data, at)
            found.append(value)
        return found, at

    return numbers if table or code else one_by_one
