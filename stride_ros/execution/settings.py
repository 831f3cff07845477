"""The speed cap, tolerances and timeouts of execution, and the joint limits that follow from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from stride_ros.arrays import Records
from stride_ros.errors import InvalidInput
from stride_ros.settings import between, positive, settings
from stride_ros.trajectory.certify import CLEARANCE

DEFAULT_MAX_SPEED = 0.25
"""The speed of an arm that is not known to be simulated, as a share of its limits."""
LIMIT_MARGIN = 0.9
"""No motion or brake uses more than this share of a limit."""

_SCALED = "velocity", "acceleration", "jerk", "torque", "torque_rate", "flange_speed", "envelope_offset"


@settings
class ExecutionSettings:
    """`executor_node`'s parameters of the same names. With no gains, the arm is taken to track exactly."""

    max_speed: Annotated[float, between(0.01, 1)] = DEFAULT_MAX_SPEED
    clearance: Annotated[float, between(0.001, 0.1)] = CLEARANCE
    stiffness: Sequence[Annotated[float, positive()]] = ()
    damping: Sequence[Annotated[float, positive()]] = ()
    start_tolerance: Annotated[float, between(0.0001, 0.05)] = 0.01
    goal_tolerance: Annotated[float, between(0.0001, 0.1)] = 0.01
    tracking_tolerance: Annotated[float, between(0.001, 0.5)] = 0.03
    command_delay: Annotated[float, between(0.02, 0.5)] = 0.05
    controller_timeout: Annotated[float, between(0.1, 10)] = 0.5

    def __post_init__(self) -> None:
        if len(self.stiffness) != len(self.damping):
            raise InvalidInput("stiffness and damping need one gain each for every joint")

    def motion_limits(self, joints: Records) -> Records:
        """The joint table with a motion's limits. Acceleration and above leave room for a brake on top."""
        joints, speed = braking_limits(joints), min(self.max_speed / LIMIT_MARGIN, 1)
        joints["velocity"] *= speed
        joints["flange_speed"] *= speed
        joints["acceleration"] *= min(speed, LIMIT_MARGIN)
        joints["jerk"] *= LIMIT_MARGIN**2
        joints["torque_rate"] *= LIMIT_MARGIN**2
        return joints


def braking_limits(joints: Records) -> Records:
    """The joint table with a brake's limits: the arm's, less the margin."""
    joints = joints.copy()
    for name in _SCALED:
        joints[name] *= LIMIT_MARGIN
    joints["envelope_gain"] *= LIMIT_MARGIN**2
    return joints
