"""A trajectory that has been sent: where in it the controller is, and how well the arm follows."""

from __future__ import annotations

from math import inf

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import ControlFailed
from stride_ros.execution.interface import ArmState, Reference
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.preparation import PreparedMotion
from stride_ros.execution.tracking import SAFETY_FACTOR
from stride_ros.trajectory.retiming import from_zero

SAME_SETPOINT = 0.001
"""Setpoints that are closer than this count as the same [rad]."""

_RESTAMPING = 0.04  # [s] A state may be this much older than its stamp.
_CYCLE = 0.012  # [s] One control period, at the slowest.
_START_DELAY = 0.1  # [s] A busy controller may take this long to start on a goal that it has accepted.
_CLOCK_DRIFT = 0.02  # The share by which a controller's pace may differ from its stamps'.
_TELLING_SPEED = 0.002  # [rad/s] A slower setpoint does not tell the time.
_GRID = np.linspace(0, 1, 33)


class ActiveTrajectory:
    """Sends a motion, and compares each setpoint that the controller reports with it.

    A motion starts on receipt, so that no delay can make the controller leap into its middle. Its start time
    is learnt afterwards from the setpoints. A brake is stamped to share the clock of what it `replaces`.

    Attributes:
        uncertainty: How far off `time` may be [s].
        mismatches: How many of the latest setpoints in a row were not on the trajectory at the expected time.
    """

    def __init__(
        self, monitor: ArmMonitor, motion: PreparedMotion, replaces: ActiveTrajectory | None = None
    ) -> None:
        self._monitor, self._settings, self.motion = monitor, monitor.settings, motion
        self._allowed: Floats = self._settings.tracking_tolerance + motion.prediction.bound
        self._sent, self._checked = monitor.interface.now(), monitor.reference
        self._sent_after = monitor.state.stamp if monitor.state else monitor.now
        if monitor.reference and monitor.is_recent(monitor.reference):
            self._sent_after = monitor.reference.stamp
        self._start: float | None = None  # On the controller's clock, once it is known.
        self._anchor = 0.0  # Follows `_start` slowly, so that a change of pace shows.
        self._stamped = replaces is not None
        self.uncertainty: float = inf
        self.mismatches, self._confirmed, stamp = 0, False, None
        if replaces:
            self._allowed = np.maximum(self._allowed, replaces._allowed)
            self._start = self._anchor = replaces.start
            self.uncertainty, stamp = replaces.uncertainty, replaces.start + motion.setpoints.times[0]
        self.command = monitor.interface.send_trajectory(from_zero(motion.setpoints), stamp)
        monitor.last_setpoint = motion.setpoints.positions[-1]

    @property
    def start(self) -> float:
        """The controller's time at the trajectory's time 0."""
        if self._start is not None:
            return self._start
        return self._sent + self._monitor.clock_offset + (self.uncertainty if self.uncertainty < inf else 0)

    @property
    def time(self) -> float:
        """Where in the trajectory the controller is [s]."""
        return self._monitor.now - self.start

    @property
    def end(self) -> float:
        """The controller's time at the last point."""
        return self.start + self.motion.trajectory.duration

    @property
    def silence(self) -> float:
        """For how long the controller has said nothing of a goal that is still open [s]."""
        command = self.command
        return self._monitor.interface.steady() - command.heard if command.succeeded is None else 0.0

    @property
    def diverged(self) -> bool:
        """Whether the controller has left the trajectory, or its timing. One odd setpoint may be jitter."""
        return self.mismatches > 1

    @property
    def on_schedule(self) -> bool:
        """Whether there is recent evidence that the setpoint is on the trajectory, at `time`.

        With no recent setpoint, an arm that is where it is predicted to be will do.
        """
        monitor, state = self._monitor, self._monitor.state
        if self.mismatches or self.command.succeeded is False or monitor.clock_jumped:
            return False
        if self._confirmed and monitor.is_recent(self._checked):
            return True
        if not (state and monitor.is_recent(state)):
            return False
        predicted = SAFETY_FACTOR * self.motion.prediction.error_near(state.stamp - self.start)
        return bool((self.error(state) <= self._settings.goal_tolerance + predicted).all())

    def divergence(self) -> ControlFailed:
        """The error for a controller that has `diverged`."""
        if self.runs_at_another_time():
            return ControlFailed("the controller is not keeping the trajectory's time; is its speed scaled?")
        return ControlFailed("the controller has left the trajectory; has another client taken the arm?")

    def runs_at_another_time(self) -> bool:
        """Whether a controller that has diverged is still running this trajectory, as when it is scaled."""
        setpoints, reference = self.motion.setpoints, self._checked
        assert reference
        if reference.speed_scaling != 1:
            return True
        # Speed scaling leaves the reported velocities as they are.
        times = np.linspace(
            setpoints.times[0], setpoints.duration, min(16 * len(setpoints.times) + 256, 20_000)
        )
        near = times[self._distances(times, reference, velocities=True).argmin()]
        step = times[1] - times[0]
        return self._locate(reference, near - step, near + step, velocities=True)[1] < SAME_SETPOINT

    def update(self) -> None:
        """Call it after the monitor's."""
        command, reference = self.command, self._monitor.reference
        if not command.accepted:
            return
        if self.uncertainty == inf:
            self.uncertainty = max(command.accepted_at - self._sent, 0.0) / 2
        if reference and reference is not self._checked:
            elapsed = reference.stamp - self._checked.stamp if self._checked else 0.0
            self._checked = reference
            self._check(reference, max(elapsed, 0.0))

    def error(self, state: ArmState) -> Floats:
        """Each joint's distance from the nearest that it should have been at about the state's time."""
        time, margin = state.stamp - self.start, self.uncertainty + _CYCLE
        early = max(time - margin - _RESTAMPING, 0.0)
        desired = self.motion.trajectory.sample(np.linspace(early, min(time + margin, self.time + _CYCLE), 5))
        return np.asarray(abs(state.q - np.clip(state.q, desired.min(axis=0), desired.max(axis=0))))

    def check_tracking(self, state: ArmState) -> None:
        """Raises `ControlFailed` if a joint is farther from the trajectory than the prediction explains."""
        error, allowed = self.error(state), self._allowed
        if error[j := int((error - allowed).argmax())] > allowed[j]:
            name = self._monitor.robot.joint_names[j]
            raise ControlFailed(
                f"{name} is {error[j]:.3f} rad off the trajectory, where {allowed[j]:.3f} is allowed"
            )

    def check_goal(self, state: ArmState) -> None:
        """Raises `ControlFailed` if a joint is not at the last point."""
        error, allowed = abs(state.q - self.motion.trajectory.positions[-1]), self._settings.goal_tolerance
        if error[j := int(error.argmax())] > allowed:
            name = self._monitor.robot.joint_names[j]
            raise ControlFailed(
                f"{name} is {error[j]:.3f} rad from the last point, and goal_tolerance is {allowed:g}"
            )

    def _check(self, reference: Reference, elapsed: float) -> None:
        monitor, stamp = self._monitor, reference.stamp
        if self._start is None:
            since_accepted = stamp - self.command.accepted_at - max(monitor.clock_offset, 0.0)
            low, high = since_accepted - _START_DELAY, stamp - self._sent_after + _CYCLE
        else:
            margin = _CYCLE + self.uncertainty
            low, high = stamp - self._anchor - margin, stamp - self._anchor + margin
        time, distance = self._locate(reference, max(low, 0.0), max(high, 0.0))
        if distance >= SAME_SETPOINT or reference.speed_scaling != 1:
            # Until the controller has surely started on this trajectory, it may be reporting the one before.
            started = stamp > self.command.accepted_at + monitor.clock_offset + _START_DELAY
            self.mismatches += started or (self._confirmed and not self._stamped)
            return
        self.mismatches, self._confirmed = 0, True
        if not self._stamped and self._tells_time(reference, time, distance):
            if self._start is None:
                self._anchor = stamp - time
                monitor.max_offset = min(monitor.max_offset, self._anchor - self._sent)
            self._start, self.uncertainty, drift = stamp - time, 0.0, _CLOCK_DRIFT * elapsed
            self._anchor += min(max(self._start - self._anchor, -drift), drift)

    def _tells_time(self, reference: Reference, time: float, distance: float) -> bool:
        """Whether a setpoint can only be that of this time. Near the start, all are much the same."""
        setpoints = self.motion.setpoints
        velocity = setpoints.sample(time, 1)
        if (speed := abs(velocity).max()) < _TELLING_SPEED or distance > 0.001 * speed:
            return False
        if reference.v is not None:
            return bool(abs(reference.v - velocity).max() < 0.1 * speed)
        return time > self.motion.lead_in and bool(
            abs(setpoints.sample(time) - setpoints.positions[0]).max() > SAME_SETPOINT
        )

    def _locate(
        self, reference: Reference, low: float, high: float, velocities: bool = False
    ) -> tuple[float, float]:
        """The time between `low` and `high` at which the trajectory is nearest a setpoint, and how near."""
        for _ in range(3):
            times = low + (high - low) * _GRID
            distances = self._distances(times, reference, velocities)
            best = int(distances.argmin())
            low, high = times[max(best - 1, 0)], times[min(best + 1, len(times) - 1)]
        return float(times[best]), float(distances[best])

    def _distances(self, times: Floats, reference: Reference, velocities: bool) -> Floats:
        setpoints = self.motion.setpoints
        positions = setpoints.sample(times)
        distances = abs(positions - self._monitor.robot.nearest_turns(reference.q, positions))
        if velocities and reference.v is not None:
            distances = np.maximum(distances, 0.1 * abs(setpoints.sample(times, 1) - reference.v))
        return np.asarray(distances.max(axis=1))
