"""What the task planner returns. Every scene here has the joints of the arm and of its fingers."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.scene.scene import Scene
from stride_ros.tasks.skills import Step
from stride_ros.trajectory.trajectory import Trajectory

_VERSION = 1


@dataclass(frozen=True)
class ArmMove:
    """A trajectory that is certified in the scene `before`. A slide moves a drawer along its line."""

    purpose: Literal["reach", "slide", "withdraw"]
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
        """Of the arm's motions [s]. The gripper takes its own time."""
        return sum(trajectory.duration for trajectory in self.trajectories)


@dataclass(frozen=True)
class TaskPlan:
    """Steps that lead from `start` to the goal, all certified. There are none if it is met already.

    Attributes:
        source: "model" if the model proposed every step, or "search" if the fallback had to.
        samples: How many plans were drawn from the model.
        banned: Each step that the arm was found unable to do, with the cause.
    """

    steps: Sequence[PlannedStep]
    start: Mapping[str, str]
    source: Literal["model", "search"]
    samples: int
    banned: Sequence[str]
    planning_time: float

    @property
    def duration(self) -> float:
        return sum(step.duration for step in self.steps)

    def to_message(self) -> dict[str, Any]:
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
