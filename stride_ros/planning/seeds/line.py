"""Seed strategies that start from the straight line in joint space."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.result import Source
from stride_ros.planning.seeds.strategy import SeedStrategy
from stride_ros.trajectory.splines import straight_path
from stride_ros.trajectory.trajectory import Trajectory


class OptimisedLine(SeedStrategy):
    """The straight line, which the optimiser bends around obstacles."""

    def paths(self, problem: PlanningProblem, refiner: Refiner) -> list[Floats]:
        return [straight_path(refiner.start, refiner.goal, CONTROL_POINTS)]

    def trajectory(self, problem: PlanningProblem, refiner: Refiner, path: Floats) -> Trajectory | None:
        return refiner.refine(path, 2, rough=True) if refiner.is_promising(path) else None


class ClearLine(OptimisedLine):
    """The straight line as it is, if it keeps well clear of everything."""

    source: Source = "direct"

    def trajectory(self, problem: PlanningProblem, refiner: Refiner, path: Floats) -> Trajectory | None:
        trajectory = refiner.direct(path)
        # An arm on a rail stays as near to it as it starts, which its spheres measure badly.
        if not trajectory and np.count_nonzero(problem.cell.start.robot.prismatic):
            return refiner.direct_by_hulls(path)
        return trajectory


class TightLine(OptimisedLine):
    """The straight line as it is, even if it only just keeps the clearance."""

    source: Source = "direct"

    def trajectory(self, problem: PlanningProblem, refiner: Refiner, path: Floats) -> Trajectory | None:
        return refiner.unrefined(path)
