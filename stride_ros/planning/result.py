"""What the planner returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from stride_ros.trajectory.trajectory import Trajectory

Source = Literal["direct", "diffusion", "search"]
Stage = Literal["checking", "sampling", "searching", "refining", "timing", "certifying"]


@dataclass(frozen=True)
class Result:
    """A certified trajectory and how it was found.

    Attributes:
        goal_index: Which of the request's goals it reaches.
        timings: Seconds spent in each stage that ran.
        frame_angle: The scene's rotation about the base axis from the prior's canonical scene [rad].
            The general prior has no canonical scene, and gives 0.
    """

    trajectory: Trajectory
    source: Source
    goal_index: int
    timings: Mapping[Stage, float]
    frame_angle: float = 0.0

    @property
    def planning_time(self) -> float:
        return sum(self.timings.values())
