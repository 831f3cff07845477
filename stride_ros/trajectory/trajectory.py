"""A timed motion, as a controller receives it."""

from __future__ import annotations

from dataclasses import dataclass

from stride_ros.arrays import Floats


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Points that a controller joins with quintics: (N,) times [s] and three (N, dof) arrays."""

    joint_names: tuple[str, ...]
    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats

    @property
    def duration(self) -> float:
        return float(self.times[-1])
