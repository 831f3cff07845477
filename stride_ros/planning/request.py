"""The motion plan request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.request.request_message import read_request
from stride_ros.planning.constraints import Attitude, Line, PathConstraint, ToolPath, Upright, checked_path
from stride_ros.planning.goals import CombinedGoal, Goal, JointGoal, Joints, PoseGoal, checked_joints
from stride_ros.planning.start_state import State
from stride_ros.scene.objects import HeldObject, held_objects

__all__ = ["CombinedGoal", "Goal", "JointGoal", "Joints", "PoseGoal", "Request"]

_GOALS = (JointGoal, PoseGoal, CombinedGoal)
_LONGEST_TIMEOUT = 1e9
_MAX_GOALS = 10_000
_SLOWEST = 1e-4


def checked_start(start: Joints | None) -> Joints | None:
    """A `Request`'s start, or `InvalidInput`."""
    return None if start is None else checked_joints(start, "the start")


def checked_goal(goal: Goal | Sequence[Goal]) -> Goal | Sequence[Goal]:
    """A `Request`'s goal or goals, or `InvalidInput`."""
    if isinstance(goal, _GOALS):
        return goal
    goals = values.instances(goal, _GOALS, "a goal")
    if not goals:
        raise InvalidInput("a request needs at least one goal")
    values.at_most(goals, _MAX_GOALS, "goals")
    return goals


def checked_motion(motion: Any) -> dict[str, float]:
    """Check the fields that a `Request` and a sequence's move share, and return the scales as floats."""
    for key in "retreat", "approach":
        if not ((line := getattr(motion, key)) is None or isinstance(line, Line)):
            raise values.wrong(key, "a Line", line)
    checked_path_constraint(motion.keep)
    if checked_path(motion.path) != "free":
        if motion.retreat or motion.approach:
            raise InvalidInput("only a free move takes a retreat or an approach")
        if isinstance(motion.goal, tuple) and len(motion.goal) > 1:
            raise InvalidInput(f"a line or an arc needs one goal, not {len(motion.goal)}")
        if isinstance(motion.goal[0] if isinstance(motion.goal, tuple) else motion.goal, CombinedGoal):
            raise Unsupported("a line or an arc moves one link, so it takes no combined goal")
    return {key: checked_scale(getattr(motion, key), key) for key in ("velocity_scale", "acceleration_scale")}


def checked_scale(value: float, name: str) -> float:
    """A fraction of the arm's velocity or acceleration limits, or `InvalidInput`."""
    scale = values.real(value, name)
    if not 0 < scale <= 1:
        raise values.wrong(name, "above 0 and at most 1", scale)
    if scale < _SLOWEST:
        raise values.wrong(name, f"{_SLOWEST:g} or more", scale)
    return scale


def checked_speed(value: float | None, name: str) -> float | None:
    """A link's speed [m/s] or None, or `InvalidInput`."""
    if value is not None and not (value := values.number(value, name)) >= _SLOWEST:
        raise values.wrong(name, f"{_SLOWEST:g} m/s or more", value)
    return value


def checked_timeout(value: float) -> float:
    """A finite time for planning [s], or `InvalidInput`."""
    timeout = values.real(value, "timeout")
    if not timeout > 0:
        raise values.wrong("timeout", "above 0 s", timeout)
    return min(timeout, _LONGEST_TIMEOUT)


def checked_path_constraint(keep: PathConstraint | None) -> PathConstraint | None:
    """A `Request`'s `keep`, or `InvalidInput`."""
    if not (keep is None or isinstance(keep, Attitude | Upright)):
        raise values.wrong("keep", "an Attitude or an Upright", keep)
    return keep


@dataclass(frozen=True)
class Request:
    """A motion to plan: from a start to a goal, within constraints.

    Attributes:
        start: Joint positions by name or in order, or an SRDF state's name. The scene's fill in the rest.
            For an arm that is moving, a `State`.
        goal: A `JointGoal`, a `PoseGoal`, a `CombinedGoal`, or a list of alternatives, of which the quickest
            is tried first. An arm that it does not mention stands still.
        velocity_scale: The fraction of the arm's velocity limits to use, from 0.0001 to 1.
        acceleration_scale: The same for its acceleration limits.
        timeout: The time allowed for planning [s].
        held: Objects held besides the scene's. One that has an obstacle's name takes its place.
        group: The SRDF group that the request is meant for: the planner's, or some of its arms.
        retreat: A straight move of each moving tool out of the start, before the free motion.
        approach: A straight move of each moving tool into the goal, after the free motion.
        keep: A path constraint: an `Upright` or an `Attitude`.
        max_cartesian_speed: A top speed for the origin of `speed_limited_link` [m/s].
        speed_limited_link: The link that it holds for; by default each tool.
        path: "free" goes around obstacles. "line" and an `Arc` hold the goal's link to within 1 mm.
    """

    start: Joints | State | None
    goal: Goal | Sequence[Goal]
    velocity_scale: float = 1.0
    acceleration_scale: float = 1.0
    timeout: float = 5.0
    held: Sequence[HeldObject] = ()
    group: str = ""
    retreat: Line | None = None
    approach: Line | None = None
    keep: PathConstraint | None = None
    max_cartesian_speed: float | None = None
    speed_limited_link: str = ""
    path: ToolPath = "free"

    def __post_init__(self) -> None:
        fields = self.__dict__
        if not isinstance(self.start, State):
            fields["start"] = checked_start(self.start)
        fields["goal"] = checked_goal(self.goal)
        fields.update(checked_motion(self))
        fields["timeout"] = checked_timeout(self.timeout)
        fields["held"] = held_objects(self.held)
        fields["group"] = values.text(self.group, "group")
        fields["max_cartesian_speed"] = checked_speed(self.max_cartesian_speed, "max_cartesian_speed")
        fields["speed_limited_link"] = values.text(self.speed_limited_link, "speed_limited_link")

    @classmethod
    def load(cls, path: FilePath) -> Request:
        """Read a moveit_msgs/MotionPlanRequest from YAML or JSON.

        Raises:
            MalformedFile: The text names the file and the place.
            Unsupported: The request has a constraint that Stride would have to ignore.
        """
        return convert(lambda content: cls(**read_request(content, Path(path).parent)), read_yaml(path), path)

    @classmethod
    def from_message(cls, message: Message) -> Request:
        """Convert a moveit_msgs/MotionPlanRequest that is held as dicts and lists. Raises as `load` does."""
        return convert(lambda content: cls(**read_request(content, None)), message, "request")

    @property
    def goals(self) -> Sequence[Goal]:
        """The alternatives, which `Result.goal_index` counts. A message gives one for each goal region."""
        return (self.goal,) if isinstance(self.goal, _GOALS) else self.goal
