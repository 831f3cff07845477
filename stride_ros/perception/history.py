"""A buffer of joint states, to look up where the arm was when a view was taken."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping
from operator import itemgetter
from threading import Lock
from typing import Any

from stride_ros.arrays import Floats
from stride_ros.errors import UnusableCloud
from stride_ros.formats.files import values
from stride_ros.robot.robot import Robot

SLACK = 0.005
"""How far past the newest sample, or before the oldest, a joint counts as standing there [s]."""
LONGEST_GAP = 0.25
"""Samples farther apart than this do not tell where the arm was between them [s]."""

_SAMPLES = 4096  # Four seconds at 1 kHz.


class JointHistory:
    """Each joint's recent positions. The arm and the gripper may report separately, from any thread."""

    def __init__(self, robot: Robot) -> None:
        self._planned = robot.joint_names
        self._samples: dict[str, Any] = {
            name: deque(maxlen=_SAMPLES) for name in (*robot.joint_names, *robot.other_joints)
        }
        self._lock = Lock()

    @classmethod
    def recorded(cls, robot: Robot, tracks: Mapping[str, Floats]) -> JointHistory:
        """A whole recording, which takes no more: for each joint, rows of a rising stamp and a position."""
        history = cls(robot)
        history._samples.update(tracks)
        return history

    def add(self, stamp: float, joints: Mapping[str, float]) -> None:
        """Record positions at a time [s]. Other robots' joints and late samples are ignored.

        A stamp more than a second back means that the clock was reset, and starts the joint's record anew.
        """
        stamp = values.number(stamp, "the joints' stamp")
        ours = {name: position for name, position in joints.items() if name in self._samples}
        with self._lock:
            for name, position in values.joint_positions(ours, "the joints").items():
                samples = self._samples[name]
                if samples and stamp < samples[-1][0] - 1:
                    samples.clear()
                if not samples or stamp > samples[-1][0]:
                    samples.append((stamp, position))

    def at(self, stamp: float) -> dict[str, float]:
        """The positions at a time, by linear interpolation. Fingers that were never heard are left out.

        Raises:
            UnusableCloud: The record of a planned joint does not cover that time.
        """
        stamp, joints = values.number(stamp, "the cloud's stamp"), {}
        with self._lock:
            for name, samples in self._samples.items():
                if not len(samples):
                    if name in self._planned:
                        raise UnusableCloud(f"{name} has not been heard, so the arm cannot be removed")
                    continue
                after = bisect_left(samples, stamp, key=itemgetter(0))
                early, first = samples[max(after - 1, 0)]
                late, second = samples[min(after, len(samples) - 1)]
                between = early < stamp <= late <= early + LONGEST_GAP
                nearest = min(abs(stamp - early), abs(stamp - late))
                if name in self._planned and not between and nearest > SLACK:
                    raise UnusableCloud(
                        f"the nearest position of {name} is {nearest:.3f} s from the cloud's stamp;"
                        " the camera and the arm must share a clock"
                    )
                share = (stamp - early) / (late - early) if late > early else 0.0
                joints[name] = float(first + share * (second - first))
        return joints
