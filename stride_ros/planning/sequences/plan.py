"""A planned sequence: trajectories and gripper actions in order. Tasks use the same moves."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.result import Stage
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

_VERSION = 1

Purpose = Literal["move", "dwell", "reach", "slide", "withdraw"]


@dataclass(frozen=True)
class ArmMove:
    """A trajectory from rest to rest that is certified in the scene `before`, and leaves the scene `after`.

    Attributes:
        purpose: In a sequence, to "move" or to "dwell". In a task, to "reach" a station or a handle, to
            "slide" a drawer along its line, or to "withdraw".
        steps: The numbers of the sequence's steps that it carries out.
        arrivals: The time at which it passes each of those steps' waypoints [s].
    """

    purpose: Purpose
    trajectory: Trajectory
    before: Scene = field(repr=False)
    after: Scene = field(repr=False)
    steps: tuple[int, ...] = ()
    arrivals: tuple[float, ...] = ()

    def to_message(self) -> dict[str, Any]:
        """The move as plain dicts and lists, without its scenes."""
        steps = {"steps": list(self.steps), "arrivals": list(self.arrivals)} if self.steps else {}
        return {"move": self.purpose, **steps, "trajectory": self.trajectory.to_message()}


@dataclass(frozen=True)
class GripperMove:
    """A goal for the executor's `grip` action. Opening releases all that is attached to the tool.

    Attributes:
        riders: What moves with the grasped object. These have to be attached to the tool too.
        steps: The number of the sequence's step that it carries out.
        tool: The hand's tool link, if the robot has more than one.
    """

    command: Literal["open", "grasp"]
    before: Scene = field(repr=False)
    after: Scene = field(repr=False)
    width: float
    object_id: str = ""
    force: float = 0.0
    mass: float = 0.0
    riders: Sequence[str] = ()
    steps: tuple[int, ...] = ()
    tool: str = ""

    def to_message(self) -> dict[str, Any]:
        """The move as plain dicts and lists, without its scenes."""
        keys = ("width", "object_id", "force", "mass", "riders") if self.command == "grasp" else ("width",)
        hand = {"tool": self.tool} if self.tool else {}
        steps = {"steps": list(self.steps)} if self.steps else {}
        return {"move": self.command, **steps, **hand, **{key: getattr(self, key) for key in keys}}


Move = ArmMove | GripperMove


class PickChoice(NamedTuple):
    """The numbers of the `grasp` and the `place` that a `PickAndPlace` uses, from 0."""

    grasp: int
    place: int


@dataclass(frozen=True)
class SequencePlan:
    """The certified moves that carry out a sequence.

    Attributes:
        moves: `ArmMove`s and `GripperMove`s in order. The arm is at rest between two, and nowhere else. Their
            scenes have the joints of the arm and of its fingers, and all that is held.
        goal_indices: For each step, which of its alternative goals it reaches; 0 if it has no others.
        timings: Seconds spent in each stage of planning.
        choices: The `PickChoice` of each `PickAndPlace`, by its step's number.
    """

    moves: Sequence[Move]
    goal_indices: tuple[int, ...] = ()
    timings: Mapping[Stage, float] = field(default_factory=dict)
    choices: Mapping[int, PickChoice] = field(default_factory=dict)

    @property
    def trajectories(self) -> list[Trajectory]:
        """Those of the `ArmMove`s."""
        return [move.trajectory for move in self.moves if isinstance(move, ArmMove)]

    @property
    def duration(self) -> float:
        """The time that the arm's motions and dwells take [s], without the gripper's."""
        return sum(trajectory.duration for trajectory in self.trajectories)

    @property
    def planning_time(self) -> float:
        """The sum of `timings` [s]."""
        return sum(self.timings.values())

    def to_message(self) -> dict[str, Any]:
        """The plan as the dicts and lists that `save` writes."""
        message = {"version": _VERSION, "moves": [move.to_message() for move in self.moves]}
        choices = [{"step": step, **choice._asdict()} for step, choice in self.choices.items()]
        return {**message, "choices": choices} if choices else message

    def save(self, path: FilePath) -> None:
        """Write the moves as JSON, each trajectory as a trajectory_msgs/JointTrajectory."""
        write_atomically(path, (json.dumps(self.to_message()) + "\n").encode())
