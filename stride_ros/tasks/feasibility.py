"""The feasibility check of a plan skeleton: plan the arm's motions for each step, without moving it."""

from __future__ import annotations

from stride_ros.errors import (
    DeadlineExceeded,
    InCollision,
    NoPathFound,
    OutOfBounds,
    PlanningError,
    Unreachable,
)
from stride_ros.scene.editing import with_shapes
from stride_ros.scene.scene import Scene
from stride_ros.tasks.domain import State, Step
from stride_ros.tasks.plan import PlannedStep
from stride_ros.tasks.preconditions import Preconditions, Skeleton
from stride_ros.tasks.skill_planner import SkillPlanner

_INFEASIBLE = InCollision, NoPathFound, OutOfBounds, Unreachable


class FeasibilityCheck:
    """Turns skeletons into certified motions, and bans in `preconditions` each step that the arm cannot do.

    Attributes:
        banned: Those steps, each with its cause.
        timed_out: Whether one of them only ran out of time, so that it may be feasible after all.
    """

    def __init__(
        self, preconditions: Preconditions, skills: SkillPlanner, scene: Scene, start: State
    ) -> None:
        self._preconditions, self._skills, self._scene, self._start = preconditions, skills, scene, start
        self._planned: dict[Skeleton, PlannedStep] = {}
        self.banned: list[str] = []
        self.timed_out = False

    def plan_motions(self, skeleton: Skeleton) -> list[PlannedStep] | None:
        """Every step with its motions, or None after a ban. A prefix that was planned before is reused."""
        task, scene, state, steps = self._preconditions.task, self._scene, self._start, []
        for count, step in enumerate(skeleton, 1):
            after = task.domain.successor(state, step)
            if skeleton[:count] not in self._planned:
                try:
                    moves = self._skills.plan(scene, state, step)
                except _INFEASIBLE as error:
                    self._ban(scene, state, step, error)
                    return None
                text = task.domain.describe(state, step)
                self._planned[skeleton[:count]] = PlannedStep(step, text, moves, task.named(after))
            steps.append(self._planned[skeleton[:count]])
            scene, state = steps[-1].after, after
        return steps

    def _ban(self, scene: Scene, state: State, step: Step, error: PlanningError) -> None:
        """Ban the step in as many states as can be shown, which spares the search thousands of others.

        It is tried again with no other object, and then with only those that were in collision.
        """
        self._skills.check_stop()  # If the whole task's time is up, the step is not to blame.
        domain, alone = self._preconditions.task.domain, self._preconditions.without_bystanders(state, step)
        self.banned.append(f"{domain.describe(state, step)}: {error}")
        colliding = (error.pair or ()) if isinstance(error, InCollision | NoPathFound) else ()
        with_colliding = tuple(
            place if name in colliding else own
            for name, own, place in zip(domain.entities, alone, state, strict=True)
        )
        for fewer in dict.fromkeys(each for each in (alone, with_colliding) if each != state):
            gone = [name for name, place in zip(domain.entities, fewer, strict=True) if not place]
            try:
                self._skills.plan(with_shapes(scene, dict.fromkeys(gone, ())), fewer, step)
            except _INFEASIBLE as simpler:
                self._skills.check_stop()
                state, error = fewer, simpler
                break
        self._preconditions.ban(state, step, str(error))
        self.timed_out |= isinstance(error, DeadlineExceeded)
