"""What the user asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stride_ros.scene.scene import HeldObject

Joints = Mapping[str, float] | Sequence[float] | str
"""Joint positions by name, in the order of the arm's joints, or as the name of an SRDF state."""


@dataclass(frozen=True)
class JointGoal:
    """Arrive at these joint positions. Joints left out stay where they start.

    The arm aims at the exact values. `tolerance` is one figure, or (below, above) by joint name; it
    only matters where a value lies past a joint's bound.
    """

    positions: Joints
    tolerance: float | Mapping[str, tuple[float, float]] = 1e-4


@dataclass(frozen=True)
class PoseGoal:
    """Put `link` (by default the tool) at a position, an orientation, or both, given in `frame`.

    Attributes:
        position_tolerance: The radius of a ball, or the three half sides of a box, about `position` [m].
        orientation_tolerance: The largest turn about each of the goal's axes [rad]; three figures once built.
        offset: The point of the link that `position` refers to.
        region_quat_xyzw: How the tolerance box is turned in `frame`.
        orientation_frame: The frame of `quat_xyzw`, where it is not `frame`.
        euler: Whether the turn must also be within tolerance as XYZ Euler angles.
    """

    position: Sequence[float] | None = None
    quat_xyzw: Sequence[float] | None = None
    link: str = ""
    frame: str = ""
    position_tolerance: float | Sequence[float] = 1e-3
    orientation_tolerance: float | Sequence[float] = 1e-3
    offset: Sequence[float] = (0.0, 0.0, 0.0)
    region_quat_xyzw: Sequence[float] = (0.0, 0.0, 0.0, 1.0)
    orientation_frame: str | None = None
    euler: bool = False


Goal = JointGoal | PoseGoal


@dataclass(frozen=True)
class Request:
    """Move from `start` to `goal`, or to any one of a list of goals.

    Attributes:
        start: Joints left out are taken from the scene.
        timeout: The time allowed for planning [s].
        held: Objects held besides the scene's. One that has an obstacle's name takes its place.
        group: The SRDF group that the request is meant for; empty means the planner's.
    """

    start: Joints | None
    goal: Goal | Sequence[Goal]
    velocity_scale: float = 1.0
    acceleration_scale: float = 1.0
    timeout: float = 5.0
    held: Sequence[HeldObject] = ()
    group: str = ""

    @property
    def goals(self) -> Sequence[Goal]:
        return (self.goal,) if isinstance(self.goal, JointGoal | PoseGoal) else self.goal
