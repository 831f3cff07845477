"""The request for a sequence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.request.sequence_message import read_sequence
from stride_ros.planning.goals import Joints
from stride_ros.planning.request import checked_start, checked_timeout
from stride_ros.planning.sequences.steps import (
    MAX_STEPS,
    Dwell,
    GraspObject,
    MoveTo,
    ReleaseObject,
    SequenceStep,
)
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject, held_objects


@dataclass(frozen=True)
class SequenceRequest:
    """A whole job to plan: steps to take in order, from rest to rest.

    Attributes:
        start: As in `Request`, at rest.
        steps: Up to 1,000 of `MoveTo`, `GraspObject`, `ReleaseObject`, `Dwell` and `PickAndPlace`.
        timeout: The time allowed for planning them all [s].
        held: Objects held at the start, besides the scene's.
        group: The SRDF group that the request is meant for; empty means the planner's.
    """

    start: Joints | None
    steps: Sequence[SequenceStep]
    timeout: float = 5.0
    held: Sequence[HeldObject] = ()
    group: str = ""

    def __post_init__(self) -> None:
        self.__dict__.update(
            start=checked_start(self.start),
            steps=values.instances(self.steps, get_args(SequenceStep), "a sequence's steps"),
            timeout=checked_timeout(self.timeout),
            held=held_objects(self.held),
            group=values.text(self.group, "group"),
        )
        if not self.steps:
            raise InvalidInput("a sequence needs at least one step")
        values.at_most(self.steps, MAX_STEPS, "steps")

    def steps_for(self, robot: Robot) -> Sequence[SequenceStep]:
        """The steps. If the group is some of several arms, those that name no group or tool get its own."""
        if self.group not in robot.subgroups:
            return self.steps
        tool = robot.group_tool(self.group)

        def in_group(step: SequenceStep) -> SequenceStep:
            if isinstance(step, MoveTo):
                return replace(step, group=step.group or self.group)
            if isinstance(step, GraspObject | ReleaseObject):
                return replace(step, tool=step.tool or tool)
            if isinstance(step, Dwell) or tool == robot.tool_link:
                return step
            raise Unsupported(
                f"a pick and place is made by {robot.tool_link}; load the robot with tool={tool!r}"
            )

        return tuple(map(in_group, self.steps))

    @classmethod
    def load(cls, path: FilePath) -> SequenceRequest:
        """Read a moveit_msgs/MotionSequenceRequest from YAML or JSON. Raises as `Request.load` does."""
        return convert(
            lambda content: cls(**read_sequence(content, Path(path).parent)), read_yaml(path), path
        )

    @classmethod
    def from_message(cls, message: Message) -> SequenceRequest:
        """Convert a moveit_msgs/MotionSequenceRequest that is held as dicts and lists."""
        return convert(lambda content: cls(**read_sequence(content, None)), message, "sequence")
