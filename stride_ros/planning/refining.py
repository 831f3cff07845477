"""From a rough path to a certified trajectory. Every source of paths goes through here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import Hinge, clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.costs import Weights
from stride_ros.planning.optimiser import descend, smooth_metric
from stride_ros.trajectory.certify import CLEARANCE, Fault, find_fault
from stride_ros.trajectory.limits import least_durations
from stride_ros.trajectory.splines import path_basis
from stride_ros.trajectory.timing import STRIDE, time_path
from stride_ros.trajectory.trajectory import Trajectory

CONTROL_POINTS = 16


@dataclass(frozen=True)
class _Pass:
    """One go at a path. Margins are those for the default clearance."""

    samples_per_control_point: int
    hinge: Hinge
    evaluations: int
    patience: float
    stride: float
    hopeless: float  # m: spheres this much deeper than at the ends are not worth another pass


_PASSES = (
    _Pass(4, Hinge(0.04, 150.0, 0.02, 12_000.0), 50, 0.003, STRIDE, 0.025),
    _Pass(8, Hinge(0.04, 150.0, 0.024, 60_000.0), 40, 0.001, 0.7 * STRIDE, 0.01),
    # For tight places: only the closest spheres count, so they are not sacrificed to the many.
    _Pass(12, Hinge(0.025, 300.0, 0.013, 600_000.0), 60, 0.0003, 0.45 * STRIDE, 0.005),
    _Pass(16, Hinge(0.02, 1_000.0, 0.008, 3_000_000.0), 80, 0.0001, 0.3 * STRIDE, 0.0),
)
_SMOOTHNESS, _BOUNDS, _SHORTEST_GUESS = 0.01, 100.0, 0.6
_SPHERE_ERROR = 0.004  # m
_DIRECT_ROOM = 0.015  # m


class Refiner:
    """Improves, times and certifies paths between two valid ends."""

    def __init__(
        self, cell: Workcell, start: Floats, goal: Floats, clock: Clock, clearance: float = CLEARANCE
    ) -> None:
        self._cell, self._clock, self._clearance = cell, clock, clearance
        self.start, self.goal = start, goal
        joints = cell.space.arm.joints
        self.floor = float(least_durations(joints, start, goal[None])[0])
        # A detour takes a while however near the ends are to each other.
        self._duration = max(
            self.floor, _SHORTEST_GUESS * float(least_durations(joints, start, start[None] + 1)[0])
        )
        self._extra = max(clearance - CLEARANCE, 0.0)
        self.end_room = clearances(cell.space, np.array([start, goal]), 0.1)
        """The spheres' clearance at the start and at the goal."""
        self._tightest = min(float(self.end_room.min()), clearance)
        self.fault: Fault | None = None
        """Why the last trajectory was not certified."""

    def guide(self, path: Floats, evaluations: int) -> float:
        """Move a path down its cost in place, on few samples, and return the cost."""
        return self._descend(path, _PASSES[0], 2, evaluations)[0]

    def direct(self, line: Floats) -> Trajectory | None:
        """The straight path, if it passes nothing more closely than it has to."""
        if self._descend(line.copy(), _PASSES[0], 4, 1)[1] < min(
            _DIRECT_ROOM + self._extra, self.end_room.min() - 0.001
        ):
            return None
        return self._certified(line, STRIDE)

    def finish(self, path: Floats, passes: int = len(_PASSES)) -> Trajectory | None:
        """Refine a path in place, ever more finely, until its trajectory is certified or there is no hope."""
        for step in _PASSES[:passes]:
            self._clock.enter("refining")
            depth = (
                self._tightest
                - self._descend(path, step, step.samples_per_control_point, step.evaluations)[1]
            )
            if depth < _SPHERE_ERROR and (trajectory := self._certified(path, step.stride)):
                return trajectory
            if depth > step.hopeless:
                break
        return None

    def _descend(self, path: Floats, step: _Pass, samples: int, evaluations: int) -> tuple[float, float]:
        soft, soft_weight, hard, hard_weight = step.hinge
        hinge = Hinge(soft + self._extra, soft_weight, hard + self._extra, hard_weight)
        basis, weights = (
            path_basis(len(path), samples * len(path)),
            Weights(hinge, _SMOOTHNESS, _BOUNDS, self._duration),
        )
        return descend(
            self._cell.space, basis, smooth_metric(len(path)), weights, path, evaluations, step.patience
        )

    def _certified(self, path: Floats, stride: float) -> Trajectory | None:
        cell, names = self._cell, self._cell.start.robot.joint_names
        self._clock.enter("timing")
        trajectory = time_path(names, cell.space.arm.joints, path, stride)
        if trajectory is None:
            self.fault = Fault("the joints cannot hold the arm and its load up along the way")
            return None
        self._clock.enter("certifying")
        self.fault = find_fault(cell, trajectory, self._clearance)
        return None if self.fault else trajectory
