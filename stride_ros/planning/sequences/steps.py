"""The steps of a sequence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.planning.constraints import Arc, Line, PathConstraint, ToolPath, checked_path
from stride_ros.planning.goals import Goal
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.planning.request import checked_goal, checked_motion, checked_speed

THROUGH = 1e-6
"""A blend radius with which the arm passes exactly through a waypoint, without stopping."""

MAX_STEPS = 1000

_LONGEST_DWELL = 600.0  # s


@dataclass(frozen=True)
class MoveTo:
    """Move the arm to a waypoint.

    Attributes:
        goal: A `JointGoal`, a `PoseGoal`, or for a free move a list of alternatives. A `Line` moves the tool
            straight, by that much. Frames count as they lie when the step begins.
        path: "free" goes around obstacles. "line" and an `Arc` hold the goal's link to within 1 mm.
        blend_radius: Pass within this distance of the waypoint without stopping [m], where a rotation counts
            0.1 m to the radian. With 0, or unless another move comes next, the arm stops exactly there.
        speed: A top speed [m/s], which a line or an arc holds wherever the arm's limits let it.
        speed_limited_link: The link that it holds for; by default the goal's.
        velocity_scale: The fraction of the arm's velocity limits to use.
        acceleration_scale: The same for its acceleration limits.
        retreat: For a free move, a straight move of the tool that flows into it.
        approach: For a free move, a straight move of the tool that it flows into.
        keep: A path constraint: an `Upright` or an `Attitude`.
        group: As in `Request`. Of several arms, it says whose tool a `Line` moves.
        name: What errors and summaries call the step, besides its number.
    """

    goal: Goal | Sequence[Goal] | Line
    path: ToolPath = "free"
    _: KW_ONLY
    blend_radius: float = 0.0
    speed: float | None = None
    speed_limited_link: str = ""
    velocity_scale: float = 1.0
    acceleration_scale: float = 1.0
    retreat: Line | None = None
    approach: Line | None = None
    keep: PathConstraint | None = None
    group: str = ""
    name: str = ""

    def __post_init__(self) -> None:
        fields = self.__dict__
        fields["path"], fields["name"] = checked_path(self.path), values.text(self.name, "name")
        if isinstance(self.goal, Line):
            if self.path not in ("free", "line"):
                raise InvalidInput("an arc needs a joint goal or a pose goal, not a Line")
            fields["path"] = "line"
        else:
            fields["goal"] = checked_goal(self.goal)
        fields.update(checked_motion(self))
        fields["blend_radius"] = values.number(self.blend_radius, "blend_radius")
        if not 0 <= self.blend_radius <= values.MAX_LENGTH:
            raise values.wrong("blend_radius", "0 m or more", self.blend_radius)
        fields["group"] = values.text(self.group, "group")
        fields["speed"] = checked_speed(self.speed, "speed")
        fields["speed_limited_link"] = values.text(self.speed_limited_link, "speed_limited_link")


@dataclass(frozen=True)
class GraspObject:
    """Close the fingers on an obstacle, which the tool holds from then on.

    Attributes:
        object_id: The obstacle's name.
        width: The gap between the fingers once they hold it [m].
        force: The fingers' force [N].
        mass: The object's mass [kg], which counts towards the torque limits.
        riders: Obstacles that move with it, such as what stands in a drawer.
        tool: The tool link of the hand that grasps; by default the robot's. It may take another hand's load.
        name: As in `MoveTo`.
    """

    object_id: str
    width: float
    _: KW_ONLY
    force: float = 20.0
    mass: float = 0.0
    riders: Sequence[str] = ()
    tool: str = ""
    name: str = ""

    def __post_init__(self) -> None:
        self.__dict__.update(
            object_id=values.name(self.object_id, "object_id"),
            riders=values.names(self.riders, "riders"),
            tool=values.text(self.tool, "tool"),
            name=values.text(self.name, "name"),
            **{key: values.number(getattr(self, key), key) for key in ("width", "force", "mass")},
        )
        values.distinct([self.object_id, *self.riders], "object_id and riders")
        for key in "width", "mass":
            if getattr(self, key) < 0:
                raise values.wrong(key, "0 or more", getattr(self, key))
        if self.force <= 0:
            raise values.wrong("force", "above 0 N", self.force)


@dataclass(frozen=True)
class ReleaseObject:
    """Open the fingers. Whatever the tool holds becomes an obstacle where it is.

    Attributes:
        width: The gap to open to [m]; None opens fully.
        tool: As in `GraspObject`.
        name: As in `MoveTo`.
    """

    width: float | None = None
    _: KW_ONLY
    tool: str = ""
    name: str = ""

    def __post_init__(self) -> None:
        self.__dict__.update(tool=values.text(self.tool, "tool"), name=values.text(self.name, "name"))
        if self.width is not None:
            self.__dict__["width"] = values.length(self.width, "width")


@dataclass(frozen=True)
class Dwell:
    """Stand still.

    Attributes:
        duration: For how long, from 0.001 to 600 s.
        name: As in `MoveTo`.
    """

    duration: float
    _: KW_ONLY
    name: str = ""

    def __post_init__(self) -> None:
        self.__dict__.update(
            duration=values.number(self.duration, "duration"), name=values.text(self.name, "name")
        )
        if not 0.001 <= self.duration <= _LONGEST_DWELL:
            raise values.wrong("a dwell's duration", f"from 0.001 to {_LONGEST_DWELL:g} s", self.duration)


SequenceStep = MoveTo | GraspObject | ReleaseObject | Dwell | PickAndPlace


def label_of(step: SequenceStep) -> str:
    """A step's name, or else its kind."""
    if isinstance(step, MoveTo):
        return step.name or (
            "arc" if isinstance(step.path, Arc) else "line" if step.path == "line" else "free move"
        )
    kinds = {GraspObject: "grasp", ReleaseObject: "release", Dwell: "dwell", PickAndPlace: "pick and place"}
    return step.name or kinds[type(step)]
