"""What the supervisor allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stride_ros.arrays import Records
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.trajectory.certify import CLEARANCE

CAUTIOUS = 0.25
"""The speed of an arm that is not known to be simulated, as a share of its limits."""
MARGIN = 0.9
"""No command uses more than this share of a limit."""

_RANGES = {
    "max_speed": (0.01, 1),
    "clearance": (0.001, 0.1),
    "start_tolerance": (0.0001, 0.05),
    "goal_tolerance": (0.0001, 0.1),
    "tracking_tolerance": (0.001, 0.5),
    "command_delay": (0.02, 0.5),
    "controller_timeout": (0.1, 10),
}


@dataclass(frozen=True)
class Rules:
    """docs/executor.md describes these. With no gains, the arm is taken to track exactly."""

    max_speed: float = CAUTIOUS
    clearance: float = CLEARANCE
    stiffness: Sequence[float] = ()
    damping: Sequence[float] = ()
    start_tolerance: float = 0.01
    goal_tolerance: float = 0.01
    tracking_tolerance: float = 0.03
    command_delay: float = 0.05
    controller_timeout: float = 0.5

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise values.wrong(name, f"between {least:g} and {most:g}", getattr(self, name))
        gains = values.numbers([*self.stiffness, *self.damping], "stiffness and damping")
        if len(self.stiffness) != len(self.damping) or min(gains, default=1) <= 0:
            raise InvalidInput("stiffness and damping need one positive gain each for every joint")

    def cruising(self, joints: Records) -> Records:
        """The limits of a motion. Those of acceleration and above leave room for a brake on top of it."""
        joints, speed = braking(joints), min(self.max_speed / MARGIN, 1)
        joints["velocity"] *= speed
        joints["flange_speed"] *= speed
        joints["acceleration"] *= min(speed, MARGIN)
        joints["jerk"] *= MARGIN**2
        joints["torque_rate"] *= MARGIN**2
        return joints


def braking(joints: Records) -> Records:
    """The limits of a brake: the arm's, less the margin."""
    joints = joints.copy()
    for name in (
        "velocity",
        "acceleration",
        "jerk",
        "torque",
        "torque_rate",
        "flange_speed",
        "envelope_offset",
    ):
        joints[name] *= MARGIN
    joints["envelope_gain"] *= MARGIN**2
    return joints
