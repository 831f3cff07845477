"""Services whose callbacks get the request's bytes. rclpy offers that only for subscriptions.

rclpy takes a request as a C struct, and hands that to the function in its type's `_CONVERT_TO_PY` capsule.
Here that function is the middleware's `rmw_serialize`.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_size_t, c_void_p, py_object
from types import SimpleNamespace
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile


class _Allocator(ctypes.Structure):
    """rcutils_allocator_t."""

    _fields_ = (("functions", c_void_p * 4), ("state", c_void_p))


class _Bytes(ctypes.Structure):
    """rmw_serialized_message_t."""

    _fields_ = (("buffer", c_void_p), ("length", c_size_t), ("capacity", c_size_t), ("allocator", _Allocator))


_ROS = ctypes.PyDLL(rclpy_implementation.__file__)  # With the libraries that it is linked to.
_allocator = ctypes.PYFUNCTYPE(_Allocator)(("rcutils_get_default_allocator", _ROS))
_serialize = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p, POINTER(_Bytes))(("rmw_serialize", _ROS))
_free = ctypes.PYFUNCTYPE(ctypes.c_int, POINTER(_Bytes))(("rcutils_uint8_array_fini", _ROS))
_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
_content = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def create_raw_service(
    node: Node, kind: Any, name: str, respond: Callable[[bytes, Any], Any], qos: QoSProfile
) -> None:
    """As `Node.create_service`. The bytes are empty if the request could not be serialized."""
    service, functions = node.create_service(kind, name, respond, qos_profile=qos), type(kind.Request)
    support = _content(functions._TYPE_SUPPORT, None)

    def serialized(message: int) -> bytes:
        written = _Bytes(allocator=_allocator())
        try:
            failed = _serialize(message, support, written)
            return b"" if failed else ctypes.string_at(written.buffer, written.length)
        except MemoryError:  # No exception may leave a function that C has called.
            return b""
        finally:
            _free(written)

    class Request:
        _CREATE_ROS_MESSAGE = functions._CREATE_ROS_MESSAGE
        _DESTROY_ROS_MESSAGE = functions._DESTROY_ROS_MESSAGE
        convert = ctypes.PYFUNCTYPE(py_object, c_void_p)(serialized)  # The capsule does not keep it alive.
        _CONVERT_TO_PY = _capsule(convert, None, None)

    service.srv_type = SimpleNamespace(Request=Request(), Response=kind.Response)
