"""From a seed path to a certified trajectory: optimise, time and certify."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.spheres import Hinge, clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.planning.clock import Clock
from stride_ros.planning.costs.term import CostWeights
from stride_ros.planning.newton import descend
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.certify import CLEARANCE, certify
from stride_ros.trajectory.limits import minimum_durations
from stride_ros.trajectory.link_speed import capped_duration
from stride_ros.trajectory.quintics import interpolate
from stride_ros.trajectory.splines import evaluate, path_basis, path_knots, refitted, straight_path
from stride_ros.trajectory.sweep import first_contact
from stride_ros.trajectory.timing import STRIDE, time_path
from stride_ros.trajectory.trajectory import Trajectory

CONTROL_POINTS = 16

Improve = Callable[[Floats, CostWeights, int, int], float]
"""Improves a path in place, given so many samples and evaluations, and returns its spheres' clearance."""


@dataclass(frozen=True)
class _RefinementPass:
    """The settings of one run of the optimiser. Its margins are those for the default clearance."""

    samples_per_control_point: int
    hinge: Hinge
    evaluations: int
    patience: float
    stride: float
    give_up_depth: float  # m: spheres this much deeper than at the ends are not worth another pass


_PASSES = (
    _RefinementPass(4, Hinge(0.04, 150.0, 0.02, 12_000.0), 20, 0.035, STRIDE, 0.025),
    _RefinementPass(8, Hinge(0.04, 150.0, 0.024, 60_000.0), 20, 0.003, 0.7 * STRIDE, 0.01),
    # For tight places: only the closest spheres count, so they are not sacrificed to the many.
    _RefinementPass(12, Hinge(0.025, 300.0, 0.013, 600_000.0), 30, 0.001, 0.45 * STRIDE, 0.005),
    _RefinementPass(16, Hinge(0.02, 1_000.0, 0.008, 3_000_000.0), 40, 0.0003, 0.3 * STRIDE, 0.0),
)
# A seed that no prior has shaped starts far from its optimum, and is worth more steps while they gain much.
_ROUGH_PASSES = replace(_PASSES[0], evaluations=35, patience=0.005), *_PASSES[1:]
# A certified path needs less room than a seed, which has yet to find its way.
_POLISH = _RefinementPass(4, Hinge(0.03, 60.0, 0.02, 12_000.0), 20, 0.01, STRIDE, 0.0)
_QUICK_SHARE, _RAMPS = 1.05, 0.07  # of the floor, and s: a motion that takes no longer has little to gain
_PROBE_EVALUATIONS = 10
_IMPROVING = 2  # times the evaluations, for an `Improve`, which knows no curvature
_SMOOTHNESS, _BOUNDS, _SHORTEST_GUESS = 0.01, 100.0, 0.6
_SPHERE_ERROR = 0.004  # m
_DIRECT_CLEARANCE = 0.015  # m


class Refiner:
    """Optimises, times and certifies paths between one valid start and goal.

    Attributes:
        floor: A lower bound on the motion's duration [s].
    """

    def __init__(
        self, cell: Workcell, start: Floats, goal: Floats, clock: Clock, clearance: float = CLEARANCE
    ) -> None:
        self._cell, self._clock, self._clearance = cell, clock, clearance
        self.start, self.goal = start, goal
        joints = cell.space.arm.joints
        self.floor: float
        self.floor, one_radian = minimum_durations(joints, start, np.array((goal, start + 1))).tolist()
        # A detour takes a while however near the ends are to each other.
        self._duration = max(self.floor, _SHORTEST_GUESS * one_radian)
        if cell.is_capped:  # The cost's eighth powers need a duration of the right size.
            self._duration = max(self._duration, capped_duration(joints, start, goal))
        self._idle = np.flatnonzero(joints["idle"]).tolist() if cell.tools else []
        self._extra = max(clearance - CLEARANCE, 0.0)
        along = clearances(cell.space, straight_path(start, goal, WIDTH), 0.1)
        self._line_clearance: float = min(along.tolist())
        self.end_clearances = along[:: WIDTH - 1]
        """The spheres' clearance at the start and at the goal."""
        self._least_end_clearance: float = min(self.end_clearances.tolist())
        self._tightest = min(self._least_end_clearance, clearance)
        self.failure: CertificationFailed | None = None
        """Why the last trajectory was not certified."""
        self.path: Floats | None = None
        """The last path to be timed."""
        self._optimised_duration: float | None = None  # Of that path, if it was optimised and certified.

    def guide(self, path: Floats, evaluations: int) -> float:
        """Optimise a path briefly in place, on few samples, and return its cost. It guides diffusion."""
        return self._descend(path, _PASSES[0], 2, evaluations)[0]

    def is_promising(self, path: Floats) -> bool:
        """Optimise a path briefly in place, and tell whether that has brought it nearly clear."""
        self._clock.enter("refining")
        gap = self._descend(path, _PASSES[0], 2, _PROBE_EVALUATIONS)[1]
        return self._tightest - gap <= _PASSES[0].give_up_depth

    def direct(self, line: Floats) -> Trajectory | None:
        """The straight line's trajectory, if its spheres stay well clear, or as clear as at its ends."""
        wanted = min(_DIRECT_CLEARANCE + self._extra, self._least_end_clearance - 0.001)
        if self._line_clearance < wanted or self._descend(line.copy(), _PASSES[0], 4, 1)[1] < wanted:
            return None
        return self.certified(line)

    def direct_by_hulls(self, line: Floats) -> Trajectory | None:
        """As `direct`, measured on the hulls. It takes longer, but coarse spheres do not mislead it."""
        wanted = _DIRECT_CLEARANCE + self._extra
        gaps = hull_clearances(self._cell.space, np.linspace(self.start, self.goal, 32), wanted)
        return self.unrefined(line) if gaps.min() >= min(wanted, gaps[0], gaps[-1]) - 0.001 else None

    def unrefined(self, path: Floats) -> Trajectory | None:
        """The path as it is, if the hulls pass it."""
        if not self._hulls_pass(path):
            return None
        return self.certified(path) or self.certified(path, _PASSES[-1].stride)

    def refine(
        self, path: Floats, passes: int = len(_PASSES), improve: Improve | None = None, rough: bool = False
    ) -> Trajectory | None:
        """Optimise a path in place, in ever finer passes, until it is certified or beyond help.

        `improve` replaces the optimiser. A `rough` path, such as a search's, is given longer.
        """
        for step in (_ROUGH_PASSES if rough else _PASSES)[:passes]:
            self._clock.enter("refining", step.samples_per_control_point**2 * len(path) // 256)
            samples = step.samples_per_control_point
            gap = (
                improve(path, self.weights(step), samples, _IMPROVING * step.evaluations)
                if improve
                else self._descend(path, step, samples, step.evaluations)[1]
            )
            if self.may_pass(path, gap) and (trajectory := self.certified(path, step.stride)):
                self._optimised_duration = None if improve else trajectory.duration
                return trajectory
            if self._tightest - gap > step.give_up_depth:
                break
        return None

    def polished(self) -> Trajectory | None:
        """A quicker trajectory on the route that `refine` has just certified, if that was slow and can be.

        With twice the control points, each joint can keep to its limits for more of the way.
        """
        rough, duration = self.path, self._optimised_duration
        if rough is None or duration is None or duration < _QUICK_SHARE * self.floor + _RAMPS:
            return None
        path, weights = refitted(rough, 2 * CONTROL_POINTS), self.weights(_POLISH)._replace(duration=duration)
        self._clock.enter("refining", 2)
        self._descend(path, _POLISH, _POLISH.samples_per_control_point, _POLISH.evaluations, weights)
        trajectory, self.path = self.certified(path), rough
        return trajectory if trajectory and trajectory.duration < duration else None

    def may_pass(self, path: Floats, gap: float) -> bool:
        """Whether a path is worth timing and certifying: its spheres' clearance or its hulls say so."""
        return self._tightest - gap < _SPHERE_ERROR or self._hulls_pass(path)

    def _hulls_pass(self, path: Floats) -> bool:
        knots = path_knots(len(path))
        curve = interpolate(knots[3:-3], *evaluate(knots, path, knots[3:-3]))
        return (
            first_contact(self._cell.resting_at(self.start, self.goal).space, curve, self._clearance)[0] < 0
        )

    def weights(self, step: _RefinementPass = _PASSES[0]) -> CostWeights:
        """The cost's weights in a pass, for this clearance and these ends."""
        soft, soft_weight, hard, hard_weight = step.hinge
        hinge = Hinge(soft + self._extra, soft_weight, hard + self._extra, hard_weight)
        return CostWeights(hinge, _SMOOTHNESS, _BOUNDS, self._duration)

    def _descend(
        self,
        path: Floats,
        step: _RefinementPass,
        samples: int,
        evaluations: int,
        weights: CostWeights | None = None,
    ) -> tuple[float, float]:
        self._hold_idle_joints(path)
        basis, weights = path_basis(len(path), samples * len(path)), weights or self.weights(step)
        return descend(self._cell.space, basis, weights, path, evaluations, step.patience)

    def _hold_idle_joints(self, path: Floats) -> None:
        if self._idle:
            path[:, self._idle] = self.start[self._idle]

    def certified(self, path: Floats, stride: float = STRIDE) -> Trajectory | None:
        """Time a path and certify it. On failure, return None and keep the cause in `failure`."""
        self._hold_idle_joints(path)
        cell, names = self._cell, self._cell.start.robot.joint_names
        self.path, self._optimised_duration = path, None
        for hasty in True, False:
            self._clock.enter("timing")
            trajectory = time_path(names, cell.space.arm.joints, path, stride, hasty=hasty)
            if trajectory is None:
                self.failure = CertificationFailed(
                    "the joints cannot hold the arm and its load up along the way"
                )
                return None
            self._clock.enter("certifying")
            try:
                certify(cell, trajectory, self._clearance)
            except CertificationFailed as failure:
                if failure.pair or not hasty:
                    self.failure = failure.with_traceback(None)
                    break
            else:
                return trajectory
        return None
