"""Check a trajectory, send it, and monitor it to its end."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from dataclasses import replace
from math import inf

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    CertificationFailed,
    ControlFailed,
    ControllerUnavailable,
    InternalError,
    NotAtStart,
    PathBlocked,
    PlanningError,
    StaleScene,
    StaleState,
)
from stride_ros.execution.active_trajectory import SAME_SETPOINT, ActiveTrajectory
from stride_ros.execution.interface import ArmState
from stride_ros.execution.job import SETTLING_TIME, Job, Progress
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.preparation import prepare
from stride_ros.execution.scene_check import SceneCheck
from stride_ros.execution.stopping import ControlledStop
from stride_ros.formats.live.extras import read_extras
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.trajectory.retiming import TimedWaypoints
from stride_ros.trajectory.trajectory import Trajectory

_CATCH_UP = 0.004  # [s] For whatever came during the checks to be read.
_CONFIRMING = 0.03  # [s] A silence must outlast its discovery, in case it was this process that stalled.
_CREEPING = 0.3  # [s] An arm at rest is given this to creep into the goal's tolerance.


class TrajectoryJob(Job):
    """Its states are: `begin` (wait for the inputs, and prepare), send, track, and on any fault, stop.

    Args:
        version: The least version of the scene to check against.
        extras: The goal's own obstacles, for `read_extras`.
        constraint: A further check of the prepared trajectory, which raises to refuse it.
    """

    def __init__(
        self,
        monitor: ArmMonitor,
        waypoints: TimedWaypoints,
        version: int = 0,
        extras: str = "",
        constraint: Callable[[Workcell, Trajectory], None] | None = None,
    ) -> None:
        super().__init__(monitor)
        self._waypoints, self._version, self._extras, self._constraint = (
            waypoints,
            version,
            extras,
            constraint,
        )
        self._note, self._corrected = "", False
        self._silent_since = self._ended = inf

    def begin(self) -> str | None:
        self._own_objects = read_extras(self._extras)  # Not sooner: that could hold up another goal's brake.
        return self.enter(self._prepare)

    def _prepare(self) -> str | None:
        if not (state := self.when_ready(self._check_inputs)):
            return None
        monitor, others = self.monitor, self.robot.other_joints
        if others and not self.interface.other_joints():
            text = f"{', '.join(others)} have not been heard, so any opening is allowed for"
            self.interface.warn(f"{text}. Check joint_state_topics.")
            self._note = f"; {text}"
        self._scene = scene = SceneCheck(monitor, self._own_objects)
        setpoint = None
        if monitor.reference and monitor.is_recent(monitor.reference):
            setpoint = self.robot.nearest_turns(monitor.reference.q, state.q)
        try:
            self._motion = prepare(scene.cell, self.settings, self._waypoints, setpoint)
        except CertificationFailed as error:
            if error.time is not None and 0 < self._version < scene.snapshot.version:
                raise PathBlocked(f"the scene changed: {error}") from None
            raise
        if self._constraint:
            self._constraint(scene.cell, self._motion.trajectory)
        return self.enter(self._send)

    def _check_inputs(self) -> ArmState:
        """The arm's state, if the motion can begin from it. Raises `NotReady`."""
        state, names, allowed = (
            self.monitor.require_state(),
            self.robot.joint_names,
            self.settings.start_tolerance,
        )
        self.interface.other_joints()
        if abs(speed := state.v[j := abs(state.v).argmax()]) > RESTING_SPEED:
            raise NotAtStart(f"{names[j]} is moving, with a velocity of {speed:.3g}")
        positions = self._waypoints.positions
        if (turns := self.robot.nearest_turns(positions[0], state.q) - positions[0]).any():
            self._waypoints = replace(self._waypoints, positions=positions + turns)
        gaps = abs(state.q - self._waypoints.positions[0])
        if gaps[j := gaps.argmax()] > allowed:
            text = f"{names[j]} is {gaps[j]:.3f} rad from the first point, and start_tolerance is {allowed:g}"
            raise NotAtStart(text)
        if (version := self.interface.scene().version) < self._version:
            raise StaleScene(f"the scene is at version {version}, not yet {self._version}")
        self.interface.require_controller()
        reference = self.monitor.reference
        if reference and self.monitor.is_recent(reference) and (scaling := reference.speed_scaling) != 1:
            raise ControllerUnavailable(f"the controller's speed scaling is {scaling:g}; set it to 1")
        return state

    def _send(self) -> str | None:
        if self.waited < _CATCH_UP or not self.when_ready(self._check_inputs):
            return None
        # From here to the sending nothing waits, so no stop and no new scene can slip in between.
        self._scene.require_same_start()
        self._scene.recheck(self._motion, 0.0)
        self._active, self.in_control = ActiveTrajectory(self.monitor, self._motion), True
        self._step = self._track
        return None

    def _track(self) -> str | None:
        try:
            self._active.update()
            if not self.stop_cause and self._arrived():
                return f"arrived after {self._motion.trajectory.duration:.3f} s{self._note}"
        except PlanningError as error:
            self.stop(error)
        except Exception as error:  # The arm is moving, so nothing may get past the brake.
            self.interface.warn(traceback.format_exc())
            self.stop(InternalError(f"internal error: {error!r}"))
        if not self.stop_cause:
            return None
        self.progress = self.progress._replace(stage="braking")
        return ControlledStop(self, self._active, self._scene).begin()

    def _arrived(self) -> bool:
        """Take one look at the motion, and raise whatever is wrong with it."""
        active, state = self._active, self.monitor.state
        command, duration = active.command, active.motion.trajectory.duration
        if command.accepted is False or command.succeeded is False:
            raise ControlFailed(f"the controller {command.report}")
        if self.monitor.clock_jumped:
            raise ControlFailed("the clock jumped back")
        self._check_silences()
        if command.accepted is None:
            self._scene.recheck(active.motion, 0.0)
            return False
        if active.diverged and not command.succeeded:
            raise active.divergence()
        if active.time < duration:
            since = active.time - active.uncertainty - self.settings.command_delay
            self._scene.recheck(active.motion, max(since, 0.0))
        if not state:
            return False
        if state.stamp >= active.end or (command.succeeded and not active.on_schedule):
            self._ended = min(self._ended, state.stamp)
        if not self._corrected:
            share, error = float(np.clip(active.time / duration, 0, 1)), float(active.error(state).max())
            self.progress = Progress("settling" if self._ended < inf else "moving", share, duration, error)
        if not command.succeeded:
            active.check_tracking(state)
        self._scene.check_measured_contact(active, state)
        return self._ended < inf and self._settled(state)

    def _settled(self, state: ArmState) -> bool:
        active, at_rest, waited = self._active, self.monitor.at_rest, state.stamp - self._ended
        succeeded = active.command.succeeded
        overdue = waited > (_CREEPING if at_rest and succeeded else SETTLING_TIME)
        try:
            active.check_goal(state)
        except ControlFailed as miss:
            if at_rest and self._correct_payload(state):
                return False
            if not overdue:
                return False
            if succeeded:
                miss.note("the controller reported success")
            raise
        # A result that is lost or held back does not undo an arrival.
        if at_rest and (succeeded or waited > self.settings.controller_timeout):
            return True
        if overdue and not at_rest:
            raise ControlFailed("the arm does not come to rest")
        return False

    def _correct_payload(self, state: ArmState) -> bool:
        """Lower an arm that has ended high, because it feels less mass than was compensated for."""
        active, motion = self._active, self._active.motion
        if self._corrected or not motion.payload.unconfirmed or not active.on_schedule:
            return False
        corrected = motion.corrected(self._scene.cell, state.q)
        if abs(corrected.setpoints.positions[-1] - motion.setpoints.positions[-1]).max() < SAME_SETPOINT:
            return False
        self._active, self._corrected, self._ended = ActiveTrajectory(self.monitor, corrected), True, inf
        return True

    def _check_silences(self) -> None:
        timeout, now = self.settings.controller_timeout, self.interface.steady()
        try:
            try:
                self.monitor.require_state()
                self.interface.other_joints()
            except StaleState as error:
                raise ControlFailed(f"the arm cannot be monitored: {error}") from None
            if self._active.silence > timeout and self._ended == inf:
                raise ControlFailed(f"the controller has been silent for over {timeout:g} s")
            self.interface.scene()
        except (ControlFailed, StaleScene):
            self._silent_since = min(self._silent_since, now)
            if now - self._silent_since >= _CONFIRMING:
                raise
        else:
            self._silent_since = inf
