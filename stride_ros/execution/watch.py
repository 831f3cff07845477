"""The arm as it is measured, and a trajectory as the controller runs it."""

from __future__ import annotations

from math import inf

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.execution.ports import ArmState, Rig
from stride_ros.execution.rules import Rules
from stride_ros.execution.tracking import DOUBT, Forecast
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.trajectory.retiming import from_zero
from stride_ros.trajectory.trajectory import Trajectory

_STILL = 0.1  # s at rest: a swinging arm is slow for less than this at each turn
_SKEW = 0.25  # s by which the driver's clock may be ahead
_FROZEN = 1.0  # s
_JUMP = 0.05  # s
_RESTAMPING = 0.04  # s by which a state may be older than its stamp
_CYCLE = 0.012  # s that a controller may take to start on a goal that it has accepted
_GRID = np.linspace(0, 1, 33)


class Watch:
    """The arm's state, or the `problem` with it, as of the last `update`.

    Attributes:
        now: The time on the driver's clock, which is taken to be at least that of its stamps.
        still: Whether the arm has been at rest for a while.
        jumped: Whether the clock has ever gone back.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.state: ArmState | None = None
        self.problem, self.still, self.jumped = "", False, False
        self._skew, self._last = 0.0, -inf
        self._stamp, self._advanced = -inf, inf
        self._resting: ArmState | None = None

    @property
    def now(self) -> float:
        return self.rig.now() + self._skew

    def update(self) -> None:
        now, state = self.rig.now(), self.rig.arm()
        self.jumped, self._last = self.jumped or now < self._last - _JUMP, now
        self.problem = state if isinstance(state, str) else self._flaw(state, now)
        if self.problem or isinstance(state, str):
            self.state, self._resting, self.still = None, None, False
            return
        self.state, self._skew = state, max(self._skew, state.stamp - now)
        # Positions count too, since a driver need not report speeds.
        if abs(state.v).max() > RESTING_SPEED:
            self._resting = None
        elif not self._resting or abs(state.q - self._resting.q).max() > RESTING_SPEED * _STILL:
            self._resting = state
        self.still = self._resting is not None and state.stamp - self._resting.stamp >= _STILL

    def _flaw(self, state: ArmState, now: float) -> str:
        if state.stamp != self._stamp:
            self._stamp, self._advanced = state.stamp, self.rig.steady()
        if not np.isfinite([state.q, state.v]).all():
            return "the joint states hold a number that is not finite"
        if (ahead := state.stamp - now) > _SKEW:
            return f"the joint states are stamped {ahead:.3g} s ahead; check the clocks and use_sim_time"
        if self.rig.steady() - self._advanced > _FROZEN:
            return "the joint states' time stands still; check the clocks and use_sim_time"
        return ""


class Leg:
    """Sends a trajectory, and keeps track of where in it the controller is.

    A first leg starts on receipt, so that no delay can make the controller leap into its middle. Its
    `origin`, the driver's time at the trajectory's time 0, is learnt afterwards. A later leg shares it.

    Attributes:
        doubt: How far off the origin may be [s].
    """

    def __init__(
        self, watch: Watch, rules: Rules, trajectory: Trajectory, forecast: Forecast, after: Leg | None = None
    ) -> None:
        self._watch, self._rules, self.trajectory = watch, rules, trajectory
        self._allowed: Floats = rules.tracking_tolerance + DOUBT * forecast.largest
        self._setpoint: tuple[float, Floats] | None = None
        if after:
            self._allowed = np.maximum(self._allowed, after._allowed)
        self.origin: float = after.origin if after else watch.now
        self.doubt: float = after.doubt if after else inf
        self._sent, self._fixed = watch.rig.now(), after is not None
        self._earliest = watch.state.stamp if watch.state else self.origin
        stamp = self.origin + trajectory.times[0] if after else None
        self.command = watch.rig.follow(from_zero(trajectory), stamp)

    @property
    def time(self) -> float:
        return self._watch.now - self.origin

    @property
    def end(self) -> float:
        """On the driver's clock."""
        return self.origin + self.trajectory.duration

    @property
    def silence(self) -> float:
        """For how long the controller has said nothing of a goal that is still open [s]."""
        return self._watch.rig.steady() - self.command.heard if self.command.succeeded is None else 0.0

    def update(self) -> None:
        command = self.command
        if self._fixed:
            return
        if command.accepted and self.doubt == inf:
            self.doubt = max(command.accepted_at - self._sent, 0.0) / 2
            self.origin += self.doubt
        if command.setpoint is not None and command.setpoint is not self._setpoint:
            self._setpoint = command.setpoint
            self._align(*command.setpoint)

    def error(self, state: ArmState) -> Floats:
        """Each joint's distance from the nearest that it should have been at about the state's time."""
        time, doubt = state.stamp - self.origin, self.doubt + _CYCLE
        early = max(time - doubt - _RESTAMPING, 0.0)
        desired = self.trajectory.sample(np.linspace(early, min(time + doubt, self.time + _CYCLE), 5))
        return np.asarray(abs(state.q - np.clip(state.q, desired.min(axis=0), desired.max(axis=0))))

    def stray(self, state: ArmState) -> str:
        """Name a joint that is farther from the trajectory than the forecast explains."""
        error = self.error(state)
        if error[j := int((error - self._allowed).argmax())] <= self._allowed[j]:
            return ""
        name = self.trajectory.joint_names[j]
        return f"{name} is {error[j]:.3f} rad off the trajectory, where {self._allowed[j]:.3f} is allowed"

    def miss(self, state: ArmState) -> str:
        """Name a joint that is not at the last point."""
        error, allowed = abs(state.q - self.trajectory.positions[-1]), self._rules.goal_tolerance
        if error[j := int(error.argmax())] <= allowed:
            return ""
        name = self.trajectory.joint_names[j]
        return f"{name} is {error[j]:.3f} rad from the last point, and goal_tolerance is {allowed:g}"

    def _align(self, stamp: float, desired: Floats) -> None:
        """Find the time at which the trajectory passes the controller's setpoint."""
        low, high = (0.0, stamp - self._earliest) if self.doubt else (stamp - self.origin,) * 2
        if self.doubt and self.command.accepted:
            low = stamp - (self.command.accepted_at + self._watch.now - self._watch.rig.now())
        low, high = max(low - _CYCLE, 0.0), high + _CYCLE
        for _ in range(3):
            times = low + (high - low) * _GRID
            misses = abs(self.trajectory.sample(times) - desired).max(axis=1)
            best = int(misses.argmin())
            low, high = times[max(best - 1, 0)], times[min(best + 1, len(times) - 1)]
        speed = abs(self.trajectory.sample(times[best], 1)).max()
        # A setpoint that hardly moves does not tell the time.
        if speed > 0.002 and misses[best] < 0.001 * speed:
            self.origin, self.doubt = stamp - times[best], 0.0
