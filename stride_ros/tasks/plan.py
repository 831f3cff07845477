"""What the task planner returns. Every scene here has the joints of the arm and of its fingers."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.scene.scene import Scene
from stride_ros.tasks.domain import Step
from stride_ros.trajectory.trajectory import Trajectory

_VERSION = 1

Purpose = Literal["reach", "slide", "withdraw"]


@dataclass(frozen=True)
class ArmMove:
    """A trajectory that is certified in the scene `before`, and leaves the scene `after`.

    Attributes:
        purpose: To reach a station or a handle, to slide a drawer along its line, or to withdraw.
    """

    purpose: Purpose
    trajectory: Trajectory
    before: Scene
    after: Scene

    def to_message(self) -> dict[str, Any]:
        return {"move": self.purpose, "trajectory": self.trajectory.to_message()}


@dataclass(frozen=True)
class GripperMove:
    """A goal for the executor's `grip` action. Opening releases all that is attached to the tool.

    Attributes:
        riders: What stands in a grasped drawer. These have to be attached to the tool too.
    """

    command: Literal["open", "grasp"]
    before: Scene
    after: Scene
    width: float
    object_id: str = ""
    force: float = 0.0
    mass: float = 0.0
    riders: Sequence[str] = ()

    def to_message(self) -> dict[str, Any]:
        keys = ("width", "object_id", "force", "mass", "riders") if self.command == "grasp" else ("width",)
        return {"move": self.command, **{key: getattr(self, key) for key in keys}}


Move = ArmMove | GripperMove


@dataclass(frozen=True)
class PlannedStep:
    """One skill, as moves to make in order. It ends with the hand withdrawn.

    Attributes:
        text: In full, as "place box on table".
        state: Where each object and drawer is afterwards.
    """

    step: Step
    text: str
    moves: Sequence[Move]
    state: Mapping[str, str]

    @property
    def before(self) -> Scene:
        return self.moves[0].before

    @property
    def after(self) -> Scene:
        return self.moves[-1].after

    @property
    def trajectories(self) -> list[Trajectory]:
        return [move.trajectory for move in self.moves if isinstance(move, ArmMove)]

    @property
    def duration(self) -> float:
        """The time that the arm's motions take [s], without the gripper's."""
        return sum(trajectory.duration for trajectory in self.trajectories)


@dataclass(frozen=True)
class TaskPlan:
    """The steps that lead to a goal, with their certified motions. There are none if the goal is met already.

    Attributes:
        steps: In order. Each has its `text`, its `moves`, their `trajectories`, their `duration` [s], and the
            `state` that it leaves.
        start: Where each object and drawer was to begin with.
        source: "model" if the model proposed every step, or "search" if the fallback had to.
        samples: How many short plans were drawn from the model.
        banned: Each step that the arm was found unable to do, with the cause.
        planning_time: In seconds.
    """

    steps: Sequence[PlannedStep]
    start: Mapping[str, str]
    source: Literal["model", "search"]
    samples: int
    banned: Sequence[str]
    planning_time: float

    @property
    def duration(self) -> float:
        """The time that the arm's motions take [s], without the gripper's."""
        return sum(step.duration for step in self.steps)

    def to_message(self) -> dict[str, Any]:
        """The plan as the dicts and lists that `save` writes."""
        steps = [
            {
                "step": step.text,
                "moves": [move.to_message() for move in step.moves],
                "state": dict(step.state),
            }
            for step in self.steps
        ]
        return {"version": _VERSION, "start": dict(self.start), "source": self.source, "steps": steps}

    def save(self, path: FilePath) -> None:
        """Write the steps as JSON, each trajectory as a trajectory_msgs/JointTrajectory."""
        write_atomically(path, (json.dumps(self.to_message()) + "\n").encode())
