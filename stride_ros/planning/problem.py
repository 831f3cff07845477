"""One planning problem, as the seed strategies and the tree search see it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler
from stride_ros.errors import CertificationFailed
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalState, GoalStates
from stride_ros.planning.refining import Refiner
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.trajectory import Trajectory, joined

EndMove = Callable[..., Trajectory | None]
"""Called as `move(q, into=...)`, it offers a certified move out of joint positions, or into them, or None."""


@dataclass(eq=False)
class PlanningProblem:
    """Find the free motion between the end of the retreat and the start of some goal state's approach.

    Attributes:
        cell: Where the free motion is planned. Before the first attempt, a stricter one may replace it.
        requested_cell: The cell as it was given, in which the whole motion is certified.
        retreat: The moves that lead out of the request's start, if any.
        frame_angle: The scene's rotation from the prior's canonical scene [rad].
        start: The joint positions at which the free motion begins.
        samples: The control points of the first paths that the prior gave, for display.
        recording: The recording whose route the solution keeps to, if any.
    """

    cell: Workcell
    retreat: Trajectory | None
    goals: GoalStates
    prior: Prior | None
    frame_angle: float
    clearance: float
    clock: Clock
    random: np.random.Generator
    samples: list[Floats] = field(default_factory=list)
    recording: str | None = None

    def __post_init__(self) -> None:
        self.start = np.array(self.retreat.positions[-1] if self.retreat else self.cell.start.q)
        self.requested_cell = self.cell
        self._refiners: dict[GoalState, Refiner] = {}
        self._samplers: dict[Refiner, Sampler] = {}

    @property
    def untried_goals(self) -> list[GoalState]:
        """The goal states to which no path has been tried yet, the quickest first."""
        return [goal for goal in self.goals.found if goal not in self._refiners]

    @property
    def last_failure(self) -> CertificationFailed | None:
        """Why the last trajectory to the newest goal state that has one was not certified."""
        return next((each.failure for each in reversed(self._refiners.values()) if each.failure), None)

    def refiner(self, goal: GoalState) -> Refiner:
        """The refiner of paths from the start to a goal state."""
        if goal not in self._refiners:
            self._refiners[goal] = self.new_refiner(self.start, goal.q)
        return self._refiners[goal]

    def new_refiner(self, start: Floats, goal: Floats) -> Refiner:
        """A refiner of paths between any two valid configurations."""
        return Refiner(self.cell, start, goal, self.clock, self.clearance)

    def sampler(self, refiner: Refiner, cached: bool = True) -> Sampler | None:
        """The prior, conditioned on the scene and on a refiner's start and goal. None without a prior."""
        if not self.prior:
            return None
        self.clock.enter("sampling")
        if refiner not in self._samplers:
            self._samplers[refiner] = self.new_sampler(self.prior, refiner, self.frame_angle)
        return self._samplers[refiner] if cached else self._samplers.pop(refiner)

    def new_sampler(self, prior: Prior, refiner: Refiner, frame_angle: float) -> Sampler:
        """Any prior, conditioned likewise."""
        space, top_speeds = self.cell.space, self.cell.start.robot.limits.velocity
        if space.arm.joints["velocity"].tolist() != top_speeds.tolist():
            joints = space.arm.joints.copy()  # The prior has only ever seen the arm at full speed.
            joints["velocity"] = top_speeds
            space = space._replace(arm=space.arm._replace(joints=joints))
        if len(space.orientations):
            space = space._replace(orientations=space.orientations[:0])
        return Sampler(prior, space, refiner.start, refiner.goal, refiner.end_clearances, frame_angle)

    def add_end_moves(self, move: EndMove) -> bool:
        """Leave the start and reach each goal state by whatever `move` offers. Return whether any changed."""
        before = self.goals.found
        self.goals.add_approach(partial(move, into=True))
        if retreat := move(self.start, into=False):
            self.retreat = joined([self.retreat, retreat]) if self.retreat else retreat
            self.start, self._refiners = np.array(retreat.positions[-1]), {}
            return True
        return self.goals.found != before

    def with_end_moves(self, free: Trajectory, goal: GoalState) -> Trajectory | None:
        """The retreat, a free motion and the goal state's approach as one trajectory, if it is certified."""
        if not ((self.retreat and self.retreat.duration) or goal.approach):
            return free
        whole = joined([motion for motion in (self.retreat, free, goal.approach) if motion])
        try:
            certify(self.requested_cell, whole, self.clearance)
        except CertificationFailed as failure:
            self.refiner(goal).failure = failure.with_traceback(None)
            return None
        return whole
