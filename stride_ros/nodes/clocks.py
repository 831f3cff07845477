"""ROS's clocks, stamps and durations, as plain numbers."""

from __future__ import annotations

from collections.abc import Callable

from builtin_interfaces.msg import Duration, Time
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer
from std_msgs.msg import Header

from stride_ros.formats.trajectory_message import NANOSECONDS


def now_on(clock: Clock) -> float:
    """In seconds."""
    return float(clock.now().nanoseconds / NANOSECONDS)


def seconds_of(time: Time | Duration) -> float:
    return nanoseconds_of(time) / NANOSECONDS


def nanoseconds_of(time: Time | Duration) -> int:
    return int(time.sec * NANOSECONDS + time.nanosec)


def stamp_at(nanoseconds: int) -> Time:
    sec, nanosec = divmod(nanoseconds, NANOSECONDS)
    return Time(sec=sec, nanosec=nanosec)


def header_at(seconds: float, frame: str = "") -> Header:
    return Header(stamp=stamp_at(round(seconds * NANOSECONDS)), frame_id=frame)


def steady_timer(
    node: Node, period: float, callback: Callable[[], object], group: CallbackGroup | None = None
) -> Timer:
    """A timer that also runs under `use_sim_time` while `/clock` is paused or silent."""
    return node.create_timer(period, callback, group, clock=Clock(clock_type=ClockType.STEADY_TIME))
