"""End a node and its process, in spite of Fast DDS's races with other nodes that end at the same moment."""

import ctypes
import time
from ctypes import byref, c_int, c_long, c_void_p

from rclpy.action import ActionClient, ActionServer
from rclpy.node import Node

_SIGEV_THREAD = 2


class _TimerEvent(ctypes.Structure):
    """Linux's struct sigevent."""

    _fields_ = (
        ("argument", c_void_p),
        ("signal", c_int),
        ("notify", c_int),
        ("function", c_void_p),
        ("unused", c_int * 12),
    )


def destroy(node: Node) -> None:
    """As `Node.destroy_node`, with the node's executor and its actions, which would keep it alive.

    A node that is still alive is left to the C library's exit handlers, where Fast DDS may crash.
    """
    if node.executor:
        node.executor.shutdown()
    for each in list(node.waitables):
        if isinstance(each, ActionClient | ActionServer):
            each.destroy()
    node.destroy_node()


def exit_after(seconds: int, status: int) -> None:
    """Have a timer of the C library end the process, whatever Python is doing by then.

    Fast DDS 2.14 may spin for ever, with the GIL, if it hears of another node while it deletes the last one.
    """
    library, timer = ctypes.CDLL("librt.so.1"), c_void_p()
    event = _TimerEvent(status, notify=_SIGEV_THREAD, function=ctypes.cast(library._exit, c_void_p))
    library.timer_create(time.CLOCK_MONOTONIC, byref(event), byref(timer))
    library.timer_settime(timer, 0, (c_long * 4)(0, 0, seconds, 0), None)
