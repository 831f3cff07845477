"""Joint goals, pose goals, and goals for several arms at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import pi
from typing import Any

from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.formats.files import values

Joints = Mapping[str, float] | Sequence[float] | str
"""Joint positions by name, in the order of the arm's joints, or as the name of an SRDF state."""

EXACT = 1e-4
"""What a tolerance of zero stands for [rad or m]."""

_MOST_PARTS = 16


def checked_joints(joints: Any, what: str) -> dict[str, float] | tuple[float, ...] | str:
    """A user's `Joints` as an immutable or copied value. Errors call them `what`."""
    if type(joints) is dict or isinstance(joints, Mapping):
        return values.joint_positions(joints, what)
    if isinstance(joints, str):
        return values.name(joints, f"the state's name in {what}")
    if not values.is_list(joints):
        raise values.wrong(what, "joint positions, by name or in order, or the name of a state", joints)
    return values.numbers(joints, what)


def checked_tolerance(value: Any, what: str, most: float = values.MAX_LENGTH) -> float:
    """A user's tolerance, capped at `most`, with `EXACT` in place of zero."""
    result = values.real(value, what)
    if not result >= 0:
        raise values.wrong(what, "0 or more", value)
    return min(result, most) or EXACT


def _tolerances(value: Any, what: str, count: int, most: float = values.MAX_LENGTH) -> tuple[float, ...]:
    items = tuple(value) if values.is_list(value) else (value,) * count
    if len(items) != count:
        raise values.wrong(what, f"one number or {count}", value)
    return tuple([checked_tolerance(item, what, most) for item in items])


@dataclass(frozen=True)
class JointGoal:
    """Arrive at these joint positions.

    Attributes:
        positions: By name, in the order of the arm's joints, or as the name of an SRDF state. Joints left out
            stay where they start.
        tolerance: One figure, or (below, above) by joint name [rad or m]. The arm aims at the exact
            positions, so it only matters where one lies past a joint's limit.
    """

    positions: Joints
    tolerance: float | Mapping[str, tuple[float, float]] = EXACT

    def __post_init__(self) -> None:
        positions = checked_joints(self.positions, "the joint goal")
        if not positions:
            raise InvalidInput("a joint goal needs at least one joint")
        tolerance: Any = self.tolerance
        if type(tolerance) is float or not isinstance(tolerance, Mapping):
            tolerance = checked_tolerance(tolerance, "tolerance")
        else:
            tolerance = {
                values.name(joint, "a joint's name"): _tolerances(pair, f"the tolerance of {joint!r}", 2)
                for joint, pair in tolerance.items()
            }
            if isinstance(positions, dict):
                if extra := tolerance.keys() - positions.keys():
                    raise UnknownName("goal joint", min(extra), positions)
                tolerance = dict.fromkeys(positions, (EXACT, EXACT)) | tolerance
        self.__dict__.update(positions=positions, tolerance=tolerance)


@dataclass(frozen=True)
class PoseGoal:
    """Put a link at a position, an orientation, or both.

    Attributes:
        position: Where to put it, in `frame` [m]; None leaves that free.
        quat_xyzw: Its orientation in `frame`; None leaves that free.
        link: The link to move; by default the tool.
        frame: A link or a frame of the scene, as it lies at the start; by default the base.
        position_tolerance: The radius of a ball, or the three half sides of a box, about `position` [m].
        orientation_tolerance: The largest rotation from `quat_xyzw` about x, y and z [rad], as one figure or
            three. As in MoveIt, they bound a rotation vector along the axes of the orientation's frame.
        offset: The point of the link that `position` refers to.
        region_quat_xyzw: The orientation of the tolerance box in `frame`.
        orientation_frame: The frame of `quat_xyzw`, where it is not `frame`.
        euler: Bound XYZ Euler angles about the goal's own axes instead. The angle about y is never past a
            quarter turn: beyond that, those about x and z count as half turns.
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

    def __post_init__(self) -> None:
        if self.position is None and self.quat_xyzw is None:
            raise InvalidInput("a pose goal needs a position, an orientation or both")
        fields = self.__dict__
        if self.position is not None:
            fields["position"] = values.triple(self.position, "the goal's position")
        if self.quat_xyzw is not None:
            fields["quat_xyzw"] = values.quaternion(self.quat_xyzw, "the goal's orientation")
        if self.orientation_frame is not None:
            fields["orientation_frame"] = values.text(self.orientation_frame, "orientation_frame")
        half_sides = _tolerances(self.position_tolerance, "position_tolerance", 3)
        fields.update(
            link=values.text(self.link, "link"),
            frame=values.text(self.frame, "frame"),
            position_tolerance=half_sides if values.is_list(self.position_tolerance) else half_sides[0],
            orientation_tolerance=_tolerances(self.orientation_tolerance, "orientation_tolerance", 3, pi),
            offset=values.triple(self.offset, "offset"),
            region_quat_xyzw=values.quaternion(self.region_quat_xyzw, "region_quat_xyzw"),
            euler=values.flag(self.euler, "euler"),
        )


@dataclass(frozen=True)
class CombinedGoal:
    """Meet several goals at once, such as a pose for each hand.

    Attributes:
        goals: A `PoseGoal` for each arm that is to reach a pose, and at most one `JointGoal`, for other arms
            or a torso.
    """

    goals: Sequence[JointGoal | PoseGoal]

    def __post_init__(self) -> None:
        goals = values.instances(self.goals, (JointGoal, PoseGoal), "a combined goal")
        values.at_most(goals, _MOST_PARTS, "parts of a combined goal")
        poses = sum(isinstance(goal, PoseGoal) for goal in goals)
        if not poses or len(goals) > poses + 1:
            raise InvalidInput("a combined goal needs at least one pose goal, and at most one joint goal")
        self.__dict__["goals"] = goals


Goal = JointGoal | PoseGoal | CombinedGoal


def parts_of(goal: Goal) -> Sequence[JointGoal | PoseGoal]:
    """The goals that a combined one consists of; or else the goal itself."""
    return goal.goals if isinstance(goal, CombinedGoal) else (goal,)
