"""What the controller is running: a plan, and the setpoints that make the arm follow it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.execution.feedforward import DAMPING, STIFFNESS, ArmModel, setpoint_times, shape
from stride_ros.execution.overshoot import HasRoom, Steering, steer
from stride_ros.trajectory.quintics import Quintics, interpolate, states_at
from stride_ros.trajectory.trajectory import Trajectory

_CLOSEST = 0.002  # s between two points
_ROUNDING = 2e-6  # s: a clock that counts from 1970 resolves a quarter of a microsecond
_MOVED = 0.1  # rad from its last setpoints, at which something else must have moved the arm


def presumed_setpoints(last: Floats, measured: Floats) -> Floats:
    """What a controller that does not tell is holding: the `last` setpoints, unless the arm has left them."""
    return last if abs(last - measured).max() < _MOVED else measured


class Command(NamedTuple):
    """A replacement for the controller's trajectory.

    Attributes:
        trajectory: The setpoints, feedforward included. They repeat the last command's until the splice.
        start: The caller's time at the trajectory's time 0. It is never in the future.
    """

    trajectory: Trajectory
    start: float


@dataclass(frozen=True, eq=False)
class Motion:
    """A command, with the motion that it is meant to produce. All times given to it are the caller's.

    Attributes:
        planned: (3, N, dof) the arm's intended states at the command's points.
        plan: The certified trajectory that the arm follows from the time `splice` on.
        steering: How it leaves that plan to keep a joint from its bound.
    """

    command: Command
    planned: Floats
    plan: Trajectory
    splice: float
    steering: Steering | None = None

    @classmethod
    def resting(cls, names: tuple[str, ...], now: float, positions: Floats, setpoints: Floats) -> Motion:
        states = np.zeros((2, 3, 1, len(names)))
        states[:, 0, 0] = positions, setpoints
        plan, held = (Trajectory.unchecked(names, np.zeros(1), *rows) for rows in states)
        return cls(Command(held, now), states[0], plan, now)

    @property
    def arrival(self) -> float:
        """When the plan ends."""
        return self.splice + self.plan.duration

    @property
    def end(self) -> float:
        """When the setpoints come to rest."""
        return self.command.start + self.command.trajectory.duration

    @cached_property
    def _curves(self) -> tuple[Quintics, Quintics]:
        return interpolate(self.command.trajectory.times, *self.planned), self.command.trajectory.curve

    def intended(self, *times: float) -> Floats:
        """The (3, len(times), dof) states that the arm should have at these rising times."""
        return states_at(self._curves[0], np.array(times) - self.command.start)

    def setpoints(self, *times: float) -> Floats:
        """The controller's (3, len(times), dof) setpoints at these rising times."""
        return states_at(self._curves[1], np.array(times) - self.command.start)

    def splice_time(self, earliest: float) -> float:
        """The first time from `earliest` on that is one of the command's points, or not close to any."""
        times, start = self.command.trajectory.times, self.command.start
        time = max(earliest, self.splice) - start
        following = int(times.searchsorted(time - _ROUNDING))
        if following:
            time = max(time, times[following - 1] + _CLOSEST)
        return start + float(
            times[following] if following < len(times) and times[following] - time < _CLOSEST else time
        )

    def remainder(self, splice: float) -> Trajectory:
        """The plan from a `splice_time` on, on a clock that starts there."""
        plan, time = self.plan, splice - self.splice
        rest = slice(plan.times.searchsorted(time + _ROUNDING), None)
        later = plan.positions[rest], plan.velocities[rest], plan.accelerations[rest]
        states = np.concatenate([self.intended(splice), later], axis=1)
        return Trajectory.unchecked(
            plan.joint_names, np.concatenate([[0], plan.times[rest] - time]).round(9), *states
        )

    def replaced(
        self,
        now: float,
        splice: float,
        plan: Trajectory,
        model: ArmModel | None,
        has_room: HasRoom,
        history: float,
    ) -> Motion:
        """This motion from `history` seconds ago until a `splice_time`, and then `plan`.

        Without a model, the setpoints are the plan.
        """
        old, start = self.command
        first = max(int(old.times.searchsorted(now - history * (now < self.end) - start, "right")) - 1, 0)
        kept = slice(first, max(int(old.times.searchsorted(splice - start - _ROUNDING)), first + 1))
        begin = now if now >= self.end else start + float(old.times[first])
        steering = None
        if model:
            lag = float((model.parameters[DAMPING] / model.parameters[STIFFNESS]).max())
            times = setpoint_times(plan.times, lag)
            planned, held = states_at(plan.curve, times), self.setpoints(splice).reshape(3, -1)
            commanded = shape(model, times, planned, held, np.zeros(planned.shape[1:]))
            if steering := steer(model, times, planned, commanded, has_room):
                commanded = shape(model, times, planned, held, steering.torques)
        else:
            times, planned = plan.times, np.array([plan.positions, plan.velocities, plan.accelerations])
            commanded = planned
        times = np.concatenate([old.times[kept] - old.times[first], times + (splice - begin)]).round(9)
        repeated = old.positions[kept], old.velocities[kept], old.accelerations[kept]
        setpoints = Trajectory.unchecked(
            old.joint_names, times, *np.concatenate([repeated, commanded], axis=1)
        )
        planned = np.concatenate([self.planned[:, kept], planned], axis=1)
        return Motion(Command(setpoints, begin), planned, plan, splice, steering)
