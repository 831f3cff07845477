"""A trajectory that has been sent: where in it the controller is, and how well the arm follows."""

from __future__ import annotations

from dataclasses import replace
from math import inf

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import ControlFailed
from stride_ros.execution.command import Motion
from stride_ros.execution.interface import ArmState, CommandHandle, Reference
from stride_ros.execution.monitor import STATE_LAG, ArmMonitor
from stride_ros.execution.scaled_time import SLOWEST, ScaledTime
from stride_ros.execution.setpoint_matching import EXACT_SETPOINT, SAME_SETPOINT, SetpointMatcher
from stride_ros.trajectory.retiming import from_zero, portion
from stride_ros.trajectory.trajectory import Trajectory

_CYCLE = 0.012  # [s] One control period, at the slowest.
_START_DELAY = 0.1  # [s] A busy controller may take this long to start on a goal that it has accepted.
_CLOCK_DRIFT = 0.02  # The share by which a controller's pace may differ from its stamps'.
_EXACT = 0.002  # [s] A stamped trajectory is taken to keep its stamp while it seems this near to doing so.
_REMEMBERED = 32  # commands


class ActiveTrajectory:
    """Sends a motion, and compares each setpoint that the controller reports with it.

    A motion from rest starts on receipt, so that no delay can make the controller leap into its middle. Its
    start time is learnt afterwards from the setpoints. Any other is stamped to share the clock of what it
    `replaces`, and is sent as a goal of its own unless it may be `streamed` into the open one.
    Several controllers can only start together by a stamp. One that scales its time has no use for a stamp,
    so it is sent the trajectory from where it will be on receipt.

    Attributes:
        command: The controller's goal that runs it.
        earlier: The trajectories that it and its forerunners have replaced, the latest last.
        behind: One of those that the controller is running, since a streamed trajectory was lost, or came
            after a later goal.
        scaled: The controller's own time, once it has been seen to run slow.
        uncertainty: How far off `time` may be [s].
        mismatches: How many of the latest setpoints in a row were not on the trajectory at the expected time.
    """

    def __init__(
        self,
        monitor: ArmMonitor,
        motion: Motion,
        replaces: ActiveTrajectory | None = None,
        streamed: bool = False,
    ) -> None:
        self._monitor, self._settings, self.motion = monitor, monitor.settings, motion
        self.setpoints, interface = motion.command.trajectory, monitor.interface
        self._matcher = SetpointMatcher(monitor.robot, motion)
        self._sent, self._checked = interface.now(), monitor.reference
        self._sent_after = monitor.state.stamp if monitor.state else monitor.now
        if monitor.reference and monitor.is_recent(monitor.reference):
            self._sent_after = monitor.reference.stamp
        self._start: float | None = None  # On the controller's clock, once it is known.
        self._anchor = 0.0  # Follows the setpoints' time slowly, so that a change of pace shows.
        self._stamped, self.streamed = replaces is not None, False
        self.uncertainty: float = inf
        self.mismatches, self._confirmed = 0, False
        self.earlier: list[ActiveTrajectory] = []
        self.behind: ActiveTrajectory | None = None
        self.command: CommandHandle
        self.scaled: ScaledTime | None = None
        self._seen = monitor.now, 0.0  # The stamp and the time of the last setpoint that was on it.
        if replaces:
            self._start = replaces.epoch + motion.command.start
            self._anchor = self._start - replaces.drift
            self.uncertainty, self._confirmed = replaces.uncertainty, replaces._confirmed
            self.earlier, replaces.earlier = [*replaces.earlier[-_REMEMBERED:], replaces], []
            shift = replaces.motion.command.start - motion.command.start
            self._seen = replaces._seen[0], replaces._seen[1] + shift
            self.scaled = replaces.scaled and replace(
                replaces.scaled, time=replaces.scaled.time + shift, lead=0
            )
        elif interface.controller_count() > 1:
            self._start = self._anchor = monitor.now
            self._stamped, self.uncertainty = True, 0.0
        elif monitor.ignores_stamps:
            self.scaled, self.uncertainty = ScaledTime(*self._seen), 0.0
        if self.scaled and replaces:
            end = self.setpoints.duration
            received = min(max(self.scaled.at(monitor.now + monitor.latency), 0.0), end)
            self.command = interface.send_trajectory(from_zero(portion(self.setpoints, received, end)), None)
        elif self._start is not None:
            # The controller's clock is surely past the stamp of what it has sent.
            points, begin = _since(self.setpoints, self._sent_after - self._start - self.uncertainty - _EXACT)
            stamp = self._start + begin
            self.streamed = streamed and interface.stream_trajectory(points, stamp)
            self.command = (
                replaces.command if replaces and self.streamed else interface.send_trajectory(points, stamp)
            )
        else:
            self.command = interface.send_trajectory(self.setpoints, None)
        monitor.last_setpoint = self.setpoints.positions[-1]

    @property
    def drift(self) -> float:
        """How far the controller has lately fallen behind the trajectory's pace [s]."""
        return 0.0 if self._start is None or self.scaled else self._start - self._anchor

    @property
    def pace(self) -> float:
        """The trajectory's seconds in one of the clock's."""
        return self.scaled.pace if self.scaled else 1.0

    @property
    def paused(self) -> bool:
        return self.pace < SLOWEST

    @property
    def doubt(self) -> float:
        """How far off the time of a measured state may be, in the trajectory [s]."""
        if self.scaled:
            return _CYCLE + min(max(self._monitor.now - self.scaled.stamp, 0.0), _START_DELAY)
        return self.uncertainty or (0.0 if self.keeps_pace else abs(self.drift))

    @property
    def keeps_pace(self) -> bool:
        return abs(self.drift) < _EXACT

    @property
    def epoch(self) -> float:
        """The controller's time at time 0 of the motion's own clock."""
        return self.start - self.motion.command.start

    @property
    def start(self) -> float:
        """The controller's time at the trajectory's time 0."""
        if self.scaled:
            return (now := self._monitor.now) - self.scaled.at(now)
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
        return self.start + self.setpoints.duration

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

        With no recent setpoint, an arm that is where it should be will do.
        """
        monitor, state = self._monitor, self._monitor.state
        if self.mismatches or self.command.succeeded is False or monitor.clock_jumped:
            return False
        if self._confirmed and monitor.is_recent(self._checked):
            return True
        if not (state and monitor.is_recent(state)):
            return False
        return bool(self._error(state).max() <= self._settings.goal_tolerance)

    def divergence(self) -> ControlFailed:
        """The error for a controller that has `diverged`."""
        if self.runs_at_another_time():
            return ControlFailed("the controller is not keeping the trajectory's time; is its speed scaled?")
        return ControlFailed("the controller has left the trajectory; has another client taken the arm?")

    def runs_at_another_time(self) -> bool:
        """Whether a controller that has diverged is still running this trajectory, as when it is scaled."""
        assert self._checked
        return self._checked.speed_scaling != 1 or self._matcher.holds(self._checked)

    def update(self) -> None:
        """Call it after the monitor's."""
        command, reference = self.command, self._monitor.reference
        if not command.accepted:
            return
        if not self.streamed:
            self._monitor.latency = max(command.accepted_at - self._sent, 0.0) / 2
        if self.uncertainty == inf:
            self.uncertainty = self._monitor.latency
        if self.scaled and command.succeeded and self.time < (duration := self.setpoints.duration):
            self.scaled = ScaledTime(self._monitor.now, duration, max(self.pace, SLOWEST))
        if reference and reference is not self._checked:
            elapsed = reference.stamp - self._checked.stamp if self._checked else 0.0
            self._checked = reference
            self._check(reference, max(elapsed, 0.0))

    def is_unsure(self, allowed: float) -> bool:
        """Whether the controller's place in the trajectory is more uncertain than this, and that matters."""
        if self.uncertainty <= allowed:
            return False
        times = self.time + self._settings.command_delay + self.uncertainty * np.linspace(0, 2, 5)
        return bool(np.ptp(self._matcher.sample(times)[0], axis=0).max() > SAME_SETPOINT)

    def _error(self, state: ArmState) -> Floats:
        """Each joint's distance from the nearest that it should have been at about the state's time."""
        time, margin = state.stamp - self.epoch, self.uncertainty + _CYCLE
        late = min(time + margin, self._monitor.now - self.epoch + _CYCLE)
        desired = self.motion.intended(*np.sort(np.linspace(time - margin - STATE_LAG, late, 5)))[0]
        return np.asarray(abs(state.q - np.clip(state.q, desired.min(axis=0), desired.max(axis=0))))

    def _check(self, reference: Reference, elapsed: float) -> None:
        monitor, stamp = self._monitor, reference.stamp
        if (self.scaled or reference.speed_scaling < 1) and self._follow_scaled(reference):
            return
        time, distance = (0.0, inf) if self.scaled else self._find(reference)
        if distance >= SAME_SETPOINT or reference.speed_scaling != 1:
            # Until the controller has surely started on this trajectory, it may be reporting one before.
            started = stamp > self.command.accepted_at + monitor.clock_offset + _START_DELAY
            earlier = (each for each in self.earlier[::-1] if each._find(reference)[1] < SAME_SETPOINT)
            behind = next(earlier, None) if reference.speed_scaling == 1 else None
            lost = behind and self.streamed and behind.command is self.command
            if behind and (lost or (started and behind.streamed)):
                self.behind, behind.command = behind, self.command
            if (
                not (behind or self.scaled)
                and (started or self._confirmed)
                and self._follow_scaled(reference)
            ):
                return
            self.mismatches += started or ((self._confirmed or self._stamped) and not behind)
            return
        self.mismatches, self._confirmed = 0, True
        if self._matcher.tells_time(reference, time, distance):
            self._seen = stamp, time
        if self._stamped and self.keeps_pace and abs(stamp - time - self.start) < _EXACT:
            return
        if self._seen[0] == stamp:
            if self._start is None:
                self._anchor = stamp - time
                monitor.max_offset = min(monitor.max_offset, self._anchor - self._sent)
            drift = _CLOCK_DRIFT * elapsed
            self._anchor += min(max(stamp - time - self._anchor, -drift), drift)
            self._start, self.uncertainty = stamp - time, 0.0

    def _follow_scaled(self, reference: Reference) -> bool:
        """Whether a setpoint shows a controller that runs the trajectory slowly. If so, keep its time."""
        monitor, stamp = self._monitor, reference.stamp
        if not monitor.may_scale or reference.speed_scaling > 1:
            return False
        clock = self.scaled or ScaledTime(*self._seen)
        time = clock.at(stamp)
        distance = float(self._matcher.distances(np.array([time]), reference, velocities=True)[0])
        if located := distance > EXACT_SETPOINT:
            time, distance = self._matcher.locate(reference, *clock.window(stamp, _CYCLE), velocities=True)
        if distance >= SAME_SETPOINT:
            return False
        if located or self._matcher.tells_time(reference, time, distance):
            clock.advance(stamp, time, reference.speed_scaling)
        # One that does not report its scaling may have a clock of its own, which stays behind for good.
        monitor.ignores_stamps |= not self.scaled and reference.speed_scaling == 1
        self.scaled, self.uncertainty, self.mismatches, self._confirmed = clock, 0.0, 0, True
        return True

    def _find(self, reference: Reference) -> tuple[float, float]:
        """The nearest time to a setpoint, of those at which the controller may have been; and how near."""
        stamp = reference.stamp
        if self._start is None:
            since_accepted = stamp - self.command.accepted_at - max(self._monitor.clock_offset, 0.0)
            low, high = since_accepted - _START_DELAY, stamp - self._sent_after + _CYCLE
        else:
            expected, margin = np.array([stamp - self._anchor]), _CYCLE + self.uncertainty
            if (distance := float(self._matcher.distances(expected, reference, False)[0])) < EXACT_SETPOINT:
                return float(expected[0]), distance
            low, high = expected[0] - margin, expected[0] + margin
        return self._matcher.locate(reference, max(low, 0.0), max(low, high, 0.0))


def _since(trajectory: Trajectory, time: float) -> tuple[Trajectory, float]:
    """The points from the last one before a time, on a clock that starts there; and that point's time."""
    first = max(int(trajectory.times.searchsorted(time, "right")) - 1, 0)
    rows = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    begin = trajectory.times[first]
    times = trajectory.times[first:] - begin
    return Trajectory.unchecked(trajectory.joint_names, times, *(row[first:] for row in rows)), float(begin)
