"""Bring a motion to rest: along its path wherever the controller is known to be still running it."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from stride_ros.errors import ControlFailed
from stride_ros.execution.active_trajectory import SAME_SETPOINT, ActiveTrajectory
from stride_ros.execution.interface import CommandHandle
from stride_ros.execution.job import SETTLING_TIME, Job, Step
from stride_ros.execution.scene_check import SceneCheck
from stride_ros.trajectory.retiming import TimedWaypoints

_SURE, _USABLE = 0.01, 0.05  # [s] Uncertainty about where in the trajectory the controller is.
_ALIGNING = 0.2  # [s] To wait for a setpoint that removes the uncertainty.
_FEEDBACK_GAP = 0.15  # [s] Three periods of a controller's feedback.
_ATTEMPTS = 3
_HOLD = 0.02  # [s]


class ControlledStop:
    """The last states of a trajectory's job: brake, come to rest, hold. It ends by raising the job's cause.

    A brake or a hold is sent only while the controller's setpoint is on our trajectory at the expected time,
    since otherwise it would yank the arm there.
    """

    def __init__(self, job: Job, active: ActiveTrajectory, scene: SceneCheck) -> None:
        self._job, self._scene, self._running, self._active = job, scene, active, active
        self._monitor, self._interface, self._settings = job.monitor, job.interface, job.settings
        self._delay, self._attempts = job.settings.command_delay, 0
        self._braking, self._how = False, ""  # Whether a trajectory of ours is bringing the arm to rest.

    def begin(self) -> str | None:
        return self._enter(self._brake)

    def _enter(self, step: Step) -> str | None:
        def guarded() -> str | None:
            try:
                self._active.update()
                return step()
            except Exception as error:
                if error is not self._job.stop_cause:
                    self._interface.cancel(self._active.command)
                raise

        return self._job.enter(guarded)

    def _brake(self) -> str | None:
        running, delay = self._running, self._settings.command_delay
        if (accepted := self._answer(running.command)) is None:
            return None
        if not accepted:
            return self._rest_without_brake("the controller has not taken the trajectory")
        if not running.on_schedule:
            # The evidence may only be waiting to be read, if it was this process that stalled.
            decided = running.diverged or running.command.ended or self._monitor.clock_jumped
            return self._give_up() if decided or self._job.waited > delay else None
        if self._unsure(_SURE) and running.time - running.uncertainty < _ALIGNING and self._monitor.state:
            return None
        while self._attempts < _ATTEMPTS and not self._unsure(_USABLE):
            self._attempts += 1
            self._begin = max(running.time, 0.0) + running.uncertainty + self._delay
            motion = running.motion.braked(self._scene.cell, self._scene.certified, running.time, self._begin)
            if not motion:
                return self._rest_under_brake("the trajectory's own end was the shortest stop")
            if self._begin - running.time > delay / 2:  # Unless finding it took too long.
                self._brake_sent = ActiveTrajectory(self._monitor, motion, running)
                return self._enter(self._await_brake)
            self._allow_longer()
        return self._give_up()

    def _await_brake(self) -> str | None:
        brake = self._brake_sent
        if (accepted := self._answer(brake.command)) is None:
            return None
        if not accepted:
            self._allow_longer()
            return self._give_up() if brake.command.accepted is None else self._enter(self._brake)
        if (late := self._running.time - self._begin) > 0:
            self._interface.warn(f"A brake was accepted {late:.3f} s after its start; raise command_delay.")
        self._active, duration = brake, brake.motion.trajectory.duration - self._begin
        return self._rest_under_brake(f"braked along the path for {duration:.3f} s")

    def _allow_longer(self) -> None:
        self._delay += self._settings.command_delay + max(self._running.time - self._begin, 0.0)

    def _answer(self, command: CommandHandle) -> bool | None:
        """Whether the controller accepts, or None while it still may. A late one is told to drop the goal."""
        if (
            command.accepted is None
            and self._interface.steady() - command.heard > self._settings.controller_timeout
        ):
            self._interface.cancel(command)
            self._job.stop(ControlFailed("the controller does not answer"))
            return False
        return command.accepted

    def _unsure(self, allowed: float) -> bool:
        """Whether the controller's place in the trajectory is more uncertain than this, and that matters."""
        running = self._running
        if running.uncertainty <= allowed:
            return False
        times = running.time + self._settings.command_delay + running.uncertainty * np.linspace(0, 2, 5)
        return bool(np.ptp(running.motion.setpoints.sample(times), axis=0).max() > SAME_SETPOINT)

    def _give_up(self) -> str | None:
        running = self._running
        if running.command.succeeded is not None:
            self._job.in_control = False
            return self._rest_without_brake("the controller had ended the goal, so no brake was sent")
        if running.diverged:
            self._job.stop(running.divergence())
            if not running.runs_at_another_time():
                self._job.in_control, self._how = False, "no brake was sent"
                return self._await_rest_from(self._monitor.now)
        self._job.stop(ControlFailed("no brake could take over the motion"))
        return self._rest_without_brake("the controller was told to cancel, which halts with no ramp")

    def _rest_without_brake(self, how: str) -> str | None:
        self._interface.cancel(self._running.command)
        self._how = how
        return self._await_rest_from(self._monitor.now)

    def _rest_under_brake(self, how: str) -> str | None:
        self._braking, self._how = True, how
        return self._await_rest_from(max(self._active.end, self._monitor.now))

    def _await_rest_from(self, time: float) -> str | None:
        self._until, self._patience = time, time - self._monitor.now + self._settings.controller_timeout
        return self._enter(self._await_rest)

    def _await_rest(self) -> str | None:
        monitor, active, job = self._monitor, self._active, self._job
        if self._braking and active.command.succeeded is False:
            job.stop(ControlFailed(f"the controller {active.command.report} while it was braking"))
        if active.diverged and not active.command.ended:
            job.stop(active.divergence())
            self._braking, job.in_control = False, active.runs_at_another_time()
            if job.in_control:
                self._interface.cancel(active.command)
        if monitor.clock_jumped:
            self._until = min(self._until, monitor.now)
        if not (state := monitor.state):
            if job.waited > self._patience:
                job.stop(ControlFailed(f"the arm cannot be monitored: {monitor.error}"))
                self._finish(rested=False)
            return None
        if state.stamp >= self._until:
            if self._braking:
                try:
                    active.check_tracking(state)
                except ControlFailed as error:
                    job.stop(error)
            if monitor.at_rest:
                return self._hold()
        if state.stamp > self._until + SETTLING_TIME:
            job.stop(ControlFailed("the arm does not come to rest"))
            self._finish(rested=False)
        return None

    def _hold(self) -> str | None:
        """Stop pushing against whatever blocks the arm, so that it does not leap when freed."""
        active, state = self._active, self._monitor.require_state()
        succeeded, setpoint = active.command.succeeded, active.motion.setpoints.positions[-1]
        if active.mismatches or not (
            succeeded or (succeeded is None and self._braking and active.on_schedule)
        ):
            self._finish(rested=True)
        holding = active.motion.payload.holding(state.q, setpoint, self._settings.goal_tolerance)
        if (holding == setpoint).all():
            self._finish(rested=True)
        hold = TimedWaypoints(self._job.robot.joint_names, np.array([0, _HOLD]), np.array([holding] * 2))
        command, self._monitor.last_setpoint = self._interface.send_trajectory(hold.stopping(), None), holding
        return self._job.enter(lambda: None if self._answer(command) is None else self._raise(rested=True))

    def _finish(self, rested: bool) -> NoReturn:
        active = self._active
        if (
            self._job.in_control
            and (active.silence > _FEEDBACK_GAP or not rested)
            and self._monitor.now > active.end
        ):
            self._interface.cancel(active.command)  # A controller that wakes up must find nothing left to do.
        self._raise(rested)

    def _raise(self, rested: bool) -> NoReturn:
        cause = self._job.stop_cause
        assert cause
        cause.note(self._how)
        if not rested:
            cause.note("the arm was NOT seen to come to rest")
        raise cause
