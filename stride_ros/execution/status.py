"""What a `Replanner` reports of itself."""

from __future__ import annotations

from typing import Literal

from stride_ros.errors import PlanningError

Phase = Literal["idle", "moving", "waiting", "arrived", "braking", "failed"]


class Status(str):
    """What a `Replanner` is doing and why, as text.

    Attributes:
        phase: `idle`, `moving`, `waiting`, `arrived`, `braking` or `failed`. After `failed` there is no goal.
        error: Why it is waiting, or has failed.
    """

    phase: Phase
    error: PlanningError | None

    def __new__(cls, phase: Phase, error: PlanningError | None = None) -> Status:
        status = super().__new__(cls, f"{phase}: {error}" if error else phase)
        status.phase, status.error = phase, error
        return status
