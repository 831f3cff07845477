"""Carry a task's plan out, move by move, and check what came of each."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import dist
from typing import Protocol

from stride_ros.errors import GraspMissed, InvalidInput, PathBlocked, PlanningError
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.planning.sequences.move_runner import MoveInterface, MoveRunner
from stride_ros.scene.editing import shapes_of
from stride_ros.scene.scene import Scene
from stride_ros.tasks.domain import Step
from stride_ros.tasks.entities import STATION_TOLERANCE
from stride_ros.tasks.plan import PlannedStep, TaskPlan
from stride_ros.tasks.task import Task


class TaskInterface(MoveInterface, Protocol):
    """The planner, the arm and the scene, as a task uses them. A failed move raises once at rest."""

    async def plan(self) -> TaskPlan:
        """Plan the task from where everything is now."""

    async def observe(self) -> Scene:
        """The scene, with the joints as they are measured at rest."""


class TaskExecutor:
    """Plans a task and carries it out.

    Only a missed grasp and a change of the scene lead to one of the `replans`: never a stop or a fault.

    Attributes:
        done: The steps that were seen to have their effect.
        remaining: The rest of the latest `plan`.
        recoveries: The errors after which it planned again.
    """

    def __init__(self, task: Task, hand: GripperModel, interface: TaskInterface, replans: int) -> None:
        self._task, self._hand, self._interface, self._replans = task, hand, interface, replans
        self._runner = MoveRunner(hand, interface, self._gripped)
        self.plan: TaskPlan | None = None
        self.done: list[PlannedStep] = []
        self.remaining: list[PlannedStep] = []
        self.recoveries: list[PlanningError] = []

    async def execute(self) -> None:
        """Return once the goal is met. Raises `PlanningError`."""
        missed = set[Step]()
        while True:
            self.remaining = []
            self.plan = await self._interface.plan()
            self.remaining = list(self.plan.steps)
            try:
                while self.remaining:
                    await self._take(self.remaining[0])
                    self.done.append(self.remaining.pop(0))
                return
            except PlanningError as error:
                failed = self.remaining[0]
                error.note(f"that was in the step {failed.text}")
                # A second miss shows that the object is not where the scene has it.
                first_miss = isinstance(error, GraspMissed) and failed.step not in missed
                if (
                    not (first_miss or isinstance(error, PathBlocked))
                    or len(self.recoveries) >= self._replans
                ):
                    raise
                missed |= {failed.step} if first_miss else set()
                self.recoveries.append(error)

    async def _take(self, step: PlannedStep) -> None:
        for move in step.moves:
            self._compare(await self._interface.observe(), move.before)
            await self._runner.make(move)
        try:
            state = self._task.named(self._task.state(await self._interface.observe()))
        except InvalidInput as error:
            raise PathBlocked(f"the scene changed: {error}") from None
        for name, place in step.state.items():
            if state[name] != place:
                raise PathBlocked(f"{name} has ended up {state[name]!r}, not {place!r}")

    def _gripped(self, names: Sequence[str]) -> tuple[str, float]:
        task = self._task
        name = next((name for name in names if name in task.drawers), names[0])
        return name, (task.drawers[name].handle if name in task.drawers else task.objects[name].grasp).width

    def _compare(self, seen: Scene, planned: Scene) -> None:
        """The executor minds obstacles. This minds that the task's things are where the plan has them."""
        held = [{item.name for item in self._hand.load(scene)} for scene in (seen, planned)]
        for name in self._task.domain.entities:
            with suppress(InvalidInput):  # It has been removed.
                if name in held[0] & held[1] or (
                    name not in held[0] | held[1]
                    and dist(_place(seen, name), _place(planned, name)) < STATION_TOLERANCE / 2
                ):
                    continue
            raise PathBlocked(f"the scene changed: {name} is not where the plan has it")


def _place(scene: Scene, name: str) -> Sequence[float]:
    return shapes_of(scene, name)[0].pose.position
