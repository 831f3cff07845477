"""What every goal that moves the arm does: wait for the inputs, run the replanner, and watch for faults."""

from __future__ import annotations

import traceback
from abc import abstractmethod
from collections.abc import Callable
from math import inf

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    ControlFailed,
    ControllerUnavailable,
    InternalError,
    NotAtStart,
    NotReady,
    PlanningError,
    StaleScene,
    StaleState,
)
from stride_ros.execution.commander import ATTEMPTS, Commander
from stride_ros.execution.interface import ArmState
from stride_ros.execution.job import Job
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.payload import check_rise
from stride_ros.execution.replanner import Replanner
from stride_ros.execution.scene_check import DRIFT, SceneCheck
from stride_ros.execution.stopping import ControlledStop
from stride_ros.formats.live.extras import read_extras
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.scene.live.fingers import fingers_unheard
from stride_ros.trajectory.trajectory import Trajectory

Constraint = Callable[[Workcell, Trajectory], None]
"""A further check of each plan, which raises to refuse it."""

_CATCH_UP = 0.004  # [s] For whatever came during the checks to be read.
_RESENDING = 4.0  # [s] How long an arm at rest waits for a newer scene: DDS may take 3 s to send it again.
_CONFIRMING = 0.03  # [s] A silence must outlast its discovery, in case it was this process that stalled.


class MotionJob(Job):
    """Its states are: `begin` (wait for the inputs, and prepare), send, track, and on any fault, stop.

    Args:
        version: The least version of the scene to check against.
        extras: The goal's own obstacles, for `read_extras`.
    """

    commander: Commander
    replanner: Replanner
    scene: SceneCheck

    def __init__(
        self, monitor: ArmMonitor, version: int = 0, extras: str = "", constraint: Constraint | None = None
    ) -> None:
        super().__init__(monitor)
        self._version, self._extras, self._constraint = version, extras, constraint
        self._note, self._silent_since, self._doubtful_mass = "", inf, 0.0
        self._joining = False

    @abstractmethod
    def aim(self, at_rest: ArmState | None) -> None:
        """Give the replanner its goal: for an arm that rests in this state, or for one that is moving."""

    @abstractmethod
    def review(self) -> str | None:
        """After each cycle, set `progress`, and return a summary once the goal is met."""

    def check_start(self, state: ArmState) -> None:
        """Raises `NotAtStart` unless the motion can begin from this state of rest."""

    def before_cycle(self) -> None:
        """Pass on any news of the goal."""

    def check_plan(self, cell: Workcell, plan: Trajectory) -> None:
        """The replanner's `constraint`."""
        if self._constraint:
            self._constraint(cell, plan)
        model = self.replanner.supervisor.model if self._doubtful_mass and not self.commander.active else None
        if model:
            check_rise(cell, model, plan, self._doubtful_mass)

    @property
    def may_have_arrived(self) -> bool:
        """Whether a controller that has ended its goal and left the trajectory is for `review` to judge."""
        return False

    def take_over(self, other: Job) -> bool:
        if not (isinstance(other, MotionJob) and other.in_control and not other.stop_cause):
            return False
        if not other.commander.moving:
            return False
        self.commander, self.replanner, self.scene = other.commander, other.replanner, other.scene
        self.in_control, self._joining, self._silent_since = True, True, other._silent_since
        self._step = lambda: self.enter(self._track)
        return True

    def begin(self) -> str | None:
        self._own_objects = read_extras(self._extras)  # Not sooner: that could hold up another goal's brake.
        return self.enter(self._prepare)

    def _prepare(self) -> str | None:
        if not (state := self.when_ready(self._check_inputs)):
            return None
        if fingers_unheard(self.robot, heard := self.interface.other_joints()):
            unheard = (name for name in self.robot.other_joints if name not in heard)
            text = f"{', '.join(unheard)} have not been heard, so any opening is allowed for"
            self.interface.warn(f"{text}. Check joint_state_topics.")
            self._note = f"; {text}"
        self.commander, self._start = Commander(self.monitor), state.q
        self.replanner = self.commander.replanner
        self.replanner.constraint = self.check_plan
        self.scene = SceneCheck(self.monitor, self.commander, self._own_objects)
        self.commander.observe()
        self._doubtful_mass = self.commander.weigh()
        self.aim(state)
        return self.enter(self._send)

    def _check_inputs(self) -> ArmState:
        """The arm's state, if the motion can begin from it. Raises `NotReady`."""
        state = self.monitor.require_state()
        self.interface.other_joints()
        if abs(speed := state.v[j := abs(state.v).argmax()]) > RESTING_SPEED:
            raise NotAtStart(f"{self.robot.joint_names[j]} is moving, with a velocity of {speed:.3g}")
        self.check_start(state)
        self._require_scene(_RESENDING)
        self.interface.require_controller()
        self.interface.controller_profile()
        reference = self.monitor.reference
        scaling = reference.speed_scaling if reference and self.monitor.is_recent(reference) else 1
        if scaling > 1 or (scaling < 1 and not self.monitor.may_scale):
            raise ControllerUnavailable(f"the controller's speed scaling is {scaling:g}; set it to 1")
        return state

    def _require_scene(self, patience: float) -> None:
        if (version := self.interface.scene().version) < self._version:
            raise StaleScene(f"the scene is at version {version}, not yet {self._version}", patience)

    def _send(self) -> str | None:
        if self.waited < _CATCH_UP or not (state := self.when_ready(self._check_inputs)):
            return None
        if (drift := abs(state.q - self._start)).max() > DRIFT:
            raise NotAtStart(
                f"{self.robot.joint_names[drift.argmax()]} moved while the goal was being checked"
            )
        # From here to the sending nothing waits, so no stop and no new scene can slip in between.
        return self.enter(self._track)

    def _join(self) -> None:
        """Replace the goal of the job that was taken over, once the scene is as new as this one needs."""
        try:
            self._require_scene(self.settings.max_scene_backlog)
            self.interface.other_joints()
        except NotReady as error:
            if self.waited > error.patience:
                raise
            return
        self.scene = SceneCheck(self.monitor, self.commander, read_extras(self._extras))
        self.replanner.constraint, self._joining = self.check_plan, False
        self.aim(None)

    def _track(self) -> str | None:
        try:
            self.commander.update()
            if not self.stop_cause and (summary := self._cycle()):
                return summary + self._note
        except PlanningError as error:
            self.stop(error)
        except Exception as error:  # The arm may be moving, so nothing may get past the brake.
            self.interface.warn(traceback.format_exc())
            self.stop(InternalError(f"internal error: {error!r}"))
        self.in_control = self.commander.active is not None
        if not self.stop_cause:
            return None
        if not self.in_control:
            raise self.stop_cause
        self.progress = self.progress._replace(stage="braking")
        return ControlledStop(self, self.commander).begin()

    def _cycle(self) -> str | None:
        """Take one look at the motion, raise whatever is wrong with it, and replan."""
        commander, active, state = self.commander, self.commander.active, self.monitor.state
        if active and (active.command.accepted is False or active.command.succeeded is False):
            raise ControlFailed(f"the controller {active.command.report}")
        if self.monitor.clock_jumped:
            raise ControlFailed("the clock jumped back")
        self._check_silences()
        if self._joining:
            self._join()
        if active and active.diverged:
            if not (active.command.succeeded and self.may_have_arrived):
                raise active.divergence()
            return self.review()
        if self.scene.update() and active and commander.moving:
            self.check_new_scene()
        # Nothing new begins while an input is in doubt, but a running motion is kept clear.
        if commander.ready and (self._silent_since == inf or commander.moving):
            commander.observe()
            if not self._joining:
                self.before_cycle()
            if commander.ready:
                commander.cycle()
        if self.replanner.status.phase in ("braking", "failed") and self.replanner.status.error:
            raise self.replanner.status.error
        withheld = self.interface.steady() - commander.withheld_since
        if commander.failures >= ATTEMPTS or withheld > ATTEMPTS * self.settings.command_delay:
            raise ControlFailed("no new command could take over the motion in time")
        if active and state:
            self.scene.check_measured_contact(active, state)
        return None if self._joining else self.review()

    def check_new_scene(self) -> None:
        """Raises if a scene that has come during the motion ends the goal, whatever the replanner finds."""

    def _check_silences(self) -> None:
        timeout = self.settings.controller_timeout
        now = self.interface.steady()
        active = self.commander.active
        try:
            try:
                self.monitor.require_state()
                self.interface.other_joints()
            except StaleState as error:
                raise ControlFailed(f"the arm cannot be monitored: {error}") from None
            if active and active.silence > timeout and (self.commander.moving or not active.command.accepted):
                raise ControlFailed(f"the controller has been silent for over {timeout:g} s")
            self.interface.scene()
        except (ControlFailed, StaleScene):
            self._silent_since = min(self._silent_since, now)
            if now - self._silent_since >= _CONFIRMING:
                raise
        else:
            self._silent_since = inf
