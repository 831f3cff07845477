"""The state of an arm that is moving."""

from __future__ import annotations

from dataclasses import dataclass

from stride_ros.errors import InvalidInput
from stride_ros.planning.goals import Joints, checked_joints


@dataclass(frozen=True)
class State:
    """A start from which the arm is already moving. The trajectory's first point is exactly this state.

    Each field lists the planned joints in order, or maps their names to values.

    Attributes:
        positions: As a `Request`'s start.
        velocities: Those left out are zero [rad/s or m/s].
        accelerations: Those left out are zero [rad/s² or m/s²].
    """

    positions: Joints
    velocities: Joints | None = None
    accelerations: Joints | None = None

    def __post_init__(self) -> None:
        fields = self.__dict__
        fields["positions"] = checked_joints(self.positions, "the start")
        for key in "velocities", "accelerations":
            if isinstance(fields[key], str):
                raise InvalidInput(f"the start's {key} must be numbers, not {fields[key]!r}")
            fields[key] = {} if fields[key] is None else checked_joints(fields[key], f"the start's {key}")
