"""A timed motion, as a controller receives it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre, polynomial
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.trajectory_message import NANOSECONDS, read_trajectory, write_trajectory
from stride_ros.trajectory.quintics import Quintics, interpolate

_LONGEST = 1e6  # [s] Up to here a float holds every nanosecond.


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A timed motion: points that a joint trajectory controller joins with quintics.

    The arrays are kept as read-only copies, with the times rounded to a message's whole nanoseconds.

    Attributes:
        joint_names: The joints, in the order of the columns.
        times: (N,) rising times from the start [s].
        positions: (N, dof) joint positions [rad or m].
        velocities: (N, dof) their first derivatives.
        accelerations: (N, dof) their second derivatives.
    """

    joint_names: tuple[str, ...]
    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats

    def __post_init__(self) -> None:
        fields = self.__dict__
        fields["joint_names"] = names = values.names(self.joint_names, "joint_names")
        values.distinct(names, "joint_names")
        times = values.array(self.times, "times")
        if times.ndim != 1 or not len(times) or not names:
            raise InvalidInput("a trajectory needs at least one joint, and a list of at least one time")
        if times.min() < 0 or times.max() > _LONGEST:
            raise InvalidInput(f"times must lie between 0 and {_LONGEST:g} s")
        fields["times"] = times = np.rint(times * NANOSECONDS) / NANOSECONDS
        times.flags.writeable = False
        if (stalls := times[1:] <= times[:-1]).any():
            late = stalls.argmax() + 1
            raise InvalidInput(
                f"times must rise, but point {late} is at {times[late]} s after {times[late - 1]} s"
            )
        shape = (len(times), len(names))
        for key in ("positions", "velocities", "accelerations"):
            fields[key] = rows = values.array(fields[key], key)
            if rows.shape != shape:
                raise InvalidInput(f"{key} must have shape {shape}, one row for each time, not {rows.shape}")

    @classmethod
    def unchecked(cls, joint_names: tuple[str, ...], *arrays: Floats) -> Trajectory:
        """Wrap a kernel's four arrays without copying or checking them; the certificate does that."""
        result = object.__new__(cls)
        for array in arrays:
            array.setflags(write=False)
        result.__dict__.update(zip(cls.__match_args__, (joint_names, *arrays), strict=True))
        return result

    @property
    def curve(self) -> Quintics:
        """The controller's quintics as kernels read them, on a clock that starts at the first point."""
        return interpolate(self.times, self.positions, self.velocities, self.accelerations)

    @property
    def duration(self) -> float:
        """The time of the last point [s]."""
        return float(self.times[-1])

    @cached_property
    def length(self) -> float:
        """The length of the curve in joint space [rad]."""
        nodes, weights = legendre.leggauss(32)
        halves = np.diff(self.times)[:, None] / 2
        speeds = np.linalg.norm(self.sample(self.times[:-1, None] + halves * (nodes + 1), 1), axis=-1)
        return float((speeds * weights * halves).sum())

    @property
    def peak_jerk(self) -> float:
        """A tight upper bound on any joint's jerk [rad/s³ or m/s³]."""
        return float(self.curve.bounds[..., 4].max())

    def sample(self, times: ArrayLike, derivative: int = 0) -> Floats:
        """Map (...) times [s] to (..., dof) positions, or their derivative, on the controller's quintics.

        Before the first point and after the last, the arm stands still at that point.
        """
        clock, order = values.array(times, "times"), values.whole(derivative, "derivative")
        inside = np.clip(clock, self.times[0], self.times[-1])
        segment = np.searchsorted(self.times[1:-1], inside, side="right")
        coefficients = polynomial.polyder(self._coefficients, order) if order else self._coefficients
        *lower, highest = coefficients.take(segment, axis=1)
        result: Floats = highest.copy()
        passed = (inside - self.times[segment])[..., None].repeat(len(self.joint_names), -1)
        for term in reversed(lower):  # Horner's rule, in place: NumPy's own takes three times as long.
            result *= passed
            result += term
        return result * (clock == inside)[..., None] if order else result

    @cached_property
    def _coefficients(self) -> Floats:
        """The (6, N, dof) coefficients of the polynomial that leaves each point, lowest power first."""
        q, v, a, h = self.positions, self.velocities, self.accelerations, np.diff(self.times)[:, None]
        # What a parabola from each point would miss at the next, in units of position.
        gap = q[1:] - q[:-1] - h * (v[:-1] + h * a[:-1] / 2)
        speed_gap, curve_gap = h * (v[1:] - v[:-1] - h * a[:-1]), h * h * (a[1:] - a[:-1]) / 2
        result = np.zeros((6, *q.shape))
        result[:3] = q, v, a / 2
        result[3, :-1] = (10 * gap - 4 * speed_gap + curve_gap) / h**3
        result[4, :-1] = (7 * speed_gap - 15 * gap - 2 * curve_gap) / h**4
        result[5, :-1] = (6 * gap - 3 * speed_gap + curve_gap) / h**5
        return result

    def to_message(self) -> dict[str, Any]:
        """A trajectory_msgs/JointTrajectory as plain dicts and lists."""
        return write_trajectory(
            self.joint_names, self.times, self.positions, self.velocities, self.accelerations
        )

    @classmethod
    def from_message(cls, message: Message) -> Trajectory:
        """Convert a trajectory_msgs/JointTrajectory that is held as dicts and lists."""
        return convert(lambda content: cls(*read_trajectory(content)), message, "trajectory")

    def save(self, path: FilePath) -> None:
        """Write the message as JSON. `load` gives back exactly the same numbers."""
        write_atomically(path, (json.dumps(self.to_message()) + "\n").encode())

    @classmethod
    def load(cls, path: FilePath) -> Trajectory:
        """Read a trajectory_msgs/JointTrajectory from JSON or YAML."""
        return convert(lambda content: cls(*read_trajectory(content)), read_yaml(path), path)


def standing(joint_names: tuple[str, ...], q: Floats, duration: float = 0.0) -> Trajectory:
    """The trajectory that stays at rest at `q`."""
    times = np.array([0.0, round(duration, 9)] if duration else [0.0])
    rest = np.zeros((len(times), len(q)))
    return Trajectory.unchecked(joint_names, times, rest + q, rest, rest)


def joined(motions: Sequence[Trajectory]) -> Trajectory:
    """One motion after another. Each has to begin at time 0, in the state in which the one before ends."""
    if len(motions) == 1:
        return motions[0]
    begins = np.cumsum([0.0] + [motion.duration for motion in motions[:-1]])
    rows = [
        (m.times + begin, m.positions, m.velocities, m.accelerations)
        for m, begin in zip(motions, begins, strict=True)
    ]
    columns = (
        np.concatenate([first, *(part[1:] for part in rest)]) for first, *rest in zip(*rows, strict=True)
    )
    return Trajectory(motions[0].joint_names, *columns)
