"""The arm's measured state, the controller's setpoint, and the time on the controller's clock."""

from __future__ import annotations

from math import inf

import numpy as np

from stride_ros.errors import StaleState
from stride_ros.execution.interface import ArmState, Reference, RobotInterface
from stride_ros.execution.replanner import Replanner
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.planning.planner import Planner
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.scene import Scene

MAX_CLOCK_OFFSET = 0.25
"""How far the driver's clock may be ahead of ours, or behind it [s]."""
STATE_LAG = 0.04
"""How much older than its stamp a state may be [s]."""

_REST_TIME = 0.1  # [s] A swinging arm is slow for less than this at each turn.
_FROZEN = 1.0  # [s]
_JUMP = 0.05  # [s]
_RECENT = 3  # Command delays. By default that is three periods of a controller's feedback.


class ArmMonitor:
    """What is known of the arm, as of the last `update`.

    The controller's clock is ours plus an offset. No message arrives before it is stamped, which bounds the
    offset from below. No trajectory starts before it is sent, which bounds it from above.

    Attributes:
        state: The measured state; or None, and then `error` says why.
        reference: The controller's newest setpoint, if it has reported any.
        at_rest: Whether the arm has been measured at rest for 0.1 s.
        clock_jumped: Whether the clock has gone back since `reset`.
        max_offset: The upper bound on the clock offset, once one is known [s].
        last_setpoint: Where the last trajectory that was sent leaves the controller's setpoint.
        carried: What the arm held during its last motion.
        latency: How long the last goal took to reach the controller [s].
        ignores_stamps: Whether the controller has scaled its time without saying so.
    """

    def __init__(self, interface: RobotInterface, planner: Planner, settings: ExecutionSettings) -> None:
        self.interface, self.robot, self.settings, self._planner = interface, planner.robot, settings, planner
        self.last_setpoint = np.full(len(self.robot.joint_names), inf)
        self.carried: object = None
        self.latency, self.ignores_stamps = 0.0, False
        self._replanner: tuple[ControllerProfile, Replanner] | None = None
        self.reset()

    def replanner(self) -> Replanner:
        """The one that has learned the arm under this controller. Raises `ControllerUnavailable`."""
        profile, settings = self.interface.controller_profile(), self.settings
        if not self._replanner or self._replanner[0] != profile:
            replanner = Replanner(
                self._planner,
                Scene(),
                settings.max_speed,
                settings.command_delay,
                controller=profile,
                tracking_tolerance=settings.tracking_tolerance,
                goal_tolerance=settings.goal_tolerance,
                state_lag=STATE_LAG,
            )
            self._replanner, self.carried = (profile, replanner), None
        return self._replanner[1]

    def reset(self) -> None:
        """Forget the past. Call it after a time without updates."""
        self.state: ArmState | None = None
        self.error: StaleState | None = None
        self.reference: Reference | None = None
        self.at_rest = self.clock_jumped = False
        self.max_offset, self._min_offset = inf, -inf
        self._last_time, self._stamp, self._stamp_changed = -inf, -inf, inf
        self._resting: ArmState | None = None

    @property
    def may_scale(self) -> bool:
        """Whether a slower time does no harm. It would spoil feedforward, and part several controllers."""
        return not self.interface.controller_profile().stiffness and self.interface.controller_count() == 1

    @property
    def clock_offset(self) -> float:
        """The controller's clock less ours [s]. Within both bounds, the clocks are taken to agree."""
        if self.max_offset < inf:
            return min(max(self._min_offset, 0.0), self.max_offset)
        return self._min_offset if self._min_offset > -inf else 0.0

    @property
    def now(self) -> float:
        """The time on the controller's clock."""
        return self.interface.now() + self.clock_offset

    def is_recent(self, sample: ArmState | Reference | None) -> bool:
        """Whether a state or a setpoint is new enough to act on."""
        return sample is not None and abs(self.now - sample.stamp) < _RECENT * self.settings.command_delay

    def require_state(self) -> ArmState:
        """The measured state. Raises `StaleState`."""
        if self.error:
            raise self.error.with_traceback(None)
        assert self.state
        return self.state

    def update(self) -> None:
        now, self.reference = self.interface.now(), self.interface.reference()
        self.clock_jumped, self._last_time = self.clock_jumped or now < self._last_time - _JUMP, now
        try:
            self.state, self.error = self._checked(self.interface.arm_state(), now), None
        except StaleState as error:
            self.state, self.error, self._resting, self.at_rest = None, error, None, False
            return
        state = self.state
        for sample in state, self.reference:
            if sample and self._min_offset < sample.stamp - now <= MAX_CLOCK_OFFSET:
                self._min_offset = sample.stamp - now
        # Positions count too, since a driver need not report speeds.
        if abs(state.v).max() > RESTING_SPEED:
            self._resting = None
        elif not self._resting or abs(state.q - self._resting.q).max() > RESTING_SPEED * _REST_TIME:
            self._resting = state
        self.at_rest = self._resting is not None and state.stamp - self._resting.stamp >= _REST_TIME

    def _checked(self, state: ArmState, now: float) -> ArmState:
        if state.stamp != self._stamp:
            self._stamp, self._stamp_changed = state.stamp, self.interface.steady()
        advice = "check the clocks and use_sim_time"
        if not np.isfinite([state.q, state.v]).all():
            raise StaleState("the joint states hold a number that is not finite")
        if (ahead := state.stamp - now) > MAX_CLOCK_OFFSET:
            raise StaleState(f"the joint states are stamped {ahead:.3g} s ahead; {advice}")
        if self.interface.steady() - self._stamp_changed > _FROZEN:
            raise StaleState(f"the joint states' time stands still; {advice}")
        # A driver may wrap a continuous joint's angle, while the trajectory counts whole turns.
        return state._replace(q=self.robot.nearest_turns(state.q, self.state.q)) if self.state else state
