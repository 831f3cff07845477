"""What the user asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.request.request_message import read_request
from stride_ros.planning.constraints import Attitude, Keep, Line, Upright
from stride_ros.planning.goals import Goal, JointGoal, Joints, PoseGoal, checked_joints
from stride_ros.scene.objects import HeldObject, held_objects

__all__ = ["Goal", "JointGoal", "Joints", "PoseGoal", "Request"]

_GOALS = (JointGoal, PoseGoal)
_LONGEST_TIMEOUT = 1e9
_MOST_GOALS = 10_000
_SLOWEST = 1e-4


@dataclass(frozen=True)
class Request:
    """Move from `start` to `goal`, or to any one of a list of goals.

    Attributes:
        start: Joints left out are taken from the scene.
        velocity_scale: The share of the arm's speed limits to use, above 0 and at most 1.
        acceleration_scale: The same for its acceleration limits.
        timeout: The time allowed for planning [s].
        held: Objects held besides the scene's. One that has an obstacle's name takes its place.
        group: The SRDF group that the request is meant for; empty means the planner's.
        retreat: A straight move of the tool out of the start, before the free motion.
        approach: A straight move of the tool into the goal, after the free motion.
        keep: An orientation to keep from start to goal.
    """

    start: Joints | None
    goal: Goal | Sequence[Goal]
    velocity_scale: float = 1.0
    acceleration_scale: float = 1.0
    timeout: float = 5.0
    held: Sequence[HeldObject] = ()
    group: str = ""
    retreat: Line | None = None
    approach: Line | None = None
    keep: Keep | None = None

    def __post_init__(self) -> None:
        fields = self.__dict__
        if self.start is not None:
            fields["start"] = checked_joints(self.start, "the start")
        if not isinstance(self.goal, _GOALS):
            fields["goal"] = values.instances(self.goal, _GOALS, "a goal")
            if not self.goal:
                raise InvalidInput("a request needs at least one goal")
            values.at_most(fields["goal"], _MOST_GOALS, "goals")
        for key in ("velocity_scale", "acceleration_scale"):
            fields[key] = scale = values.real(fields[key], key)
            if not 0 < scale <= 1:
                raise values.wrong(key, "above 0 and at most 1", scale)
            if scale < _SLOWEST:
                raise values.wrong(key, f"{_SLOWEST:g} or more", scale)
        timeout = values.real(self.timeout, "timeout")
        if not timeout > 0:
            raise values.wrong("timeout", "above 0 s", timeout)
        fields["timeout"] = min(timeout, _LONGEST_TIMEOUT)
        fields["held"] = held_objects(self.held)
        fields["group"] = values.text(self.group, "group")
        for key in "retreat", "approach":
            if not (fields[key] is None or isinstance(fields[key], Line)):
                raise values.wrong(key, "a Line", fields[key])
        if not (self.keep is None or isinstance(self.keep, Attitude | Upright)):
            raise values.wrong("keep", "an Attitude or an Upright", self.keep)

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
