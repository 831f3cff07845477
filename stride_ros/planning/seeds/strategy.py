"""What every seed strategy has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

from stride_ros.arrays import Floats
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.refining import Refiner
from stride_ros.planning.result import Source
from stride_ros.trajectory.trajectory import Trajectory


class SeedStrategy(ABC):
    """Proposes paths between two joint configurations. Threads share it, so it keeps no state.

    Attributes:
        source: What `Result.source` says of its motions. `Planner(fallback=False)` skips "search".
        kept: How many of its paths are refined.
    """

    source: Source = "search"
    kept = 1

    @abstractmethod
    def paths(self, problem: PlanningProblem, refiner: Refiner) -> list[Floats]:
        """(control points, dof) B-splines from `refiner.start` to `refiner.goal`, the likeliest first."""

    def trajectory(self, problem: PlanningProblem, refiner: Refiner, path: Floats) -> Trajectory | None:
        """Turn one of those paths into a certified trajectory, or fail. By default it is optimised first."""
        return refiner.refine(path)
