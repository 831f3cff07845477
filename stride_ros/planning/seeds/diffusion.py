"""The seed strategy that samples the diffusion prior."""

from __future__ import annotations

from dataclasses import dataclass

from stride_ros.arrays import Floats
from stride_ros.diffusion.sampler import Sampling
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.refining import Refiner
from stride_ros.planning.result import Source
from stride_ros.planning.seeds.strategy import SeedStrategy
from stride_ros.trajectory.trajectory import Trajectory


@dataclass
class Diffusion(SeedStrategy):
    """A batch of samples from the prior, the cheapest first.

    Attributes:
        passes: The most passes of refinement for each sample that is kept.
        scatter: The noise left on the samples' broadest modes, to find routes that the prior thinks unlikely.
    """

    sampling: Sampling
    kept: int = 1
    passes: int = 4
    scatter: float = 0.0
    source: Source = "diffusion"

    def paths(self, problem: PlanningProblem, refiner: Refiner) -> list[Floats]:
        sampler = problem.sampler(refiner)
        return sampler.sample(self.sampling, refiner.guide, problem.random, self.scatter) if sampler else []

    def trajectory(self, problem: PlanningProblem, refiner: Refiner, path: Floats) -> Trajectory | None:
        return refiner.refine(path, self.passes)
