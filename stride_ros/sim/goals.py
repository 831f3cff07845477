"""A request to the controller or the gripper, and how it ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from stride_ros.errors import PlanningError

SUCCESSFUL, INVALID_GOAL, PATH_TOLERANCE_VIOLATED, GOAL_TOLERANCE_VIOLATED = 0, -1, -4, -5
"""FollowJointTrajectory's codes. A cancelled goal has code 0 too."""


class GoalResult(NamedTuple):
    """How an action's goal ended."""

    status: Literal["succeeded", "canceled", "aborted"]
    code: int = SUCCESSFUL
    message: str = ""


@dataclass(eq=False)
class SimulatedGoal:
    """`outcome` is None until the client would get a result."""

    outcome: GoalResult | None = None


class GoalRejected(PlanningError):
    """The controller refuses a goal. Only its log would give the reason."""
