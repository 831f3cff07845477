"""Carry a task's plan out, move by move, and check what came of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import dist
from typing import Protocol

from stride_ros.errors import InvalidInput
from stride_ros.execution.ports import Code, Refusal
from stride_ros.scene.scene import Scene
from stride_ros.tasks.entities import STATION_TOLERANCE, shapes_of
from stride_ros.tasks.gripper import GripperModel
from stride_ros.tasks.plan import ArmMove, GripperMove, Move, PlannedStep, TaskPlan
from stride_ros.tasks.task import Task
from stride_ros.trajectory.trajectory import Trajectory

_GAP = 0.005  # m by which the fingers may be off the width of what they hold


class Crew(Protocol):
    """The planner, the executor and the scene's owner. A failed move raises `Refusal`, once at rest."""

    async def plan(self) -> TaskPlan:
        """From where everything is now."""

    async def look(self) -> Scene:
        """The scene, with the joints as they are measured at rest."""

    def gap(self) -> float | None:
        """Between the fingers, as last heard [m]."""

    async def run(self, trajectory: Trajectory, halt: Callable[[], bool]) -> None:
        """Brake as soon as `halt` is true."""

    async def grip(self, move: GripperMove) -> None: ...

    async def lose(self, names: Sequence[str], at: Scene, reason: str) -> None:
        """Detach these as of that scene's joints, and allow no motion until their places are given again."""


class Errand:
    """Only a missed grasp and a change of the scene lead to one of the `replans`: never a stop or a fault.

    Attributes:
        done: The steps that were seen to have their effect.
        left: The rest of the latest `plan`.
    """

    def __init__(self, task: Task, hand: GripperModel, crew: Crew, replans: int) -> None:
        self._task, self._hand, self._crew, self._replans = task, hand, crew, replans
        self.plan: TaskPlan | None = None
        self.done: list[PlannedStep] = []
        self.left: list[PlannedStep] = []
        self.setbacks: list[str] = []

    async def carry_out(self) -> None:
        """Return once the goal is met. Raises `Refusal`, or whatever the crew does."""
        while True:
            self.left = []
            self.plan = await self._crew.plan()
            self.left = list(self.plan.steps)
            try:
                while self.left:
                    await self._take(self.left[0])
                    self.done.append(self.left.pop(0))
                return
            except Refusal as refusal:
                code, text = refusal.outcome.code, f"{self.left[0].text}: {refusal}"
                # A second miss shows that the object is not where the scene has it.
                curable = code == Code.BLOCKED or (code == Code.MISSED and text not in self.setbacks)
                if not curable or len(self.setbacks) >= self._replans:
                    raise Refusal(code, text) from None
                self.setbacks.append(text)

    async def _take(self, step: PlannedStep) -> None:
        for move in step.moves:
            self._compare(await self._crew.look(), move.before)
            await self._make(move)
        try:
            state = self._task.named(self._task.state(await self._crew.look()))
        except InvalidInput as error:
            raise Refusal(Code.BLOCKED, str(error)) from None
        for name, place in step.state.items():
            if state[name] != place:
                raise Refusal(Code.BLOCKED, f"{name} has ended up {state[name]!r}, not {place!r}")

    async def _make(self, move: Move) -> None:
        await self._require_hold(move.before)
        if isinstance(move, ArmMove):
            try:
                await self._crew.run(move.trajectory, lambda: bool(self._slip(move.before)))
            finally:  # Whatever has stopped the arm, the scene must not keep a load that is gone.
                await self._require_hold(move.before)
        elif move.command == "grasp":
            await self._grasp(move)
        else:
            await self._crew.grip(move)

    async def _grasp(self, move: GripperMove) -> None:
        try:
            await self._crew.grip(move)
        except Refusal as refusal:
            # Fingers that stop short may have met anything, or have a fault. Only closing too far is a miss.
            gap = self._crew.gap()
            if refusal.outcome.code != Code.CONTROL_FAILED or gap is None or gap >= move.width - _GAP:
                raise
            # Left shut, they would be inside the object as the scene has it, and no motion could begin.
            await self._crew.grip(self._hand.open(move.before))
            raise Refusal(Code.MISSED, f"the fingers closed without meeting {move.object_id}") from None

    def _slip(self, scene: Scene) -> str:
        """How the fingers show that they do not hold what the scene says."""
        task, names, gap = self._task, [item.name for item in self._hand.load(scene)], self._crew.gap()
        if not names or gap is None:
            return ""
        name = next((name for name in names if name in task.drawers), names[0])
        width = (task.drawers[name].handle if name in task.drawers else task.objects[name].grasp).width
        if abs(gap - width) <= _GAP:
            return ""
        return f"{name} has left the fingers, which are {1e3 * gap:.0f} mm apart and not {1e3 * width:.0f}"

    async def _require_hold(self, scene: Scene) -> None:
        if slip := self._slip(scene):
            names = [item.name for item in self._hand.load(scene)]
            text = f"{slip}; add {' and '.join(names)} to the scene again, or set scene_file"
            await self._crew.lose(names, scene, text)
            raise Refusal(Code.LOST, text)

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
            raise Refusal(Code.BLOCKED, f"the scene changed: {name} is not where the plan has it")


def _place(scene: Scene, name: str) -> Sequence[float]:
    return shapes_of(scene, name)[0].pose.position
