"""What the task planner returns. Every scene here has the joints of the arm and of its fingers."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.sequences.plan import ArmMove, Move
from stride_ros.scene.scene import Scene
from stride_ros.tasks.domain import Step
from stride_ros.trajectory.trajectory import Trajectory

_VERSION = 1


@dataclass(frozen=True)
class PlannedStep:
    """One skill, as moves to make in order. The hand withdraws in the next step's reach, or else at its end.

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
