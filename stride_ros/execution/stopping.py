"""Bring a motion to rest: along its path wherever the controller is known to be still running it."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from stride_ros.errors import ControlFailed
from stride_ros.execution.active_trajectory import ActiveTrajectory
from stride_ros.execution.commander import ATTEMPTS, Commander
from stride_ros.execution.interface import CommandHandle
from stride_ros.execution.job import SETTLING_TIME, Job, Step
from stride_ros.execution.payload import holding
from stride_ros.trajectory.retiming import TimedWaypoints

_FEEDBACK_GAP = 0.15  # [s] Three periods of a controller's feedback.
_HOLD = 0.02  # [s]
_PAUSED = "the controller had all but paused, so its goal was cancelled"


class ControlledStop:
    """The last states of a motion's job: brake, come to rest, hold. It ends by raising the job's cause.

    A brake or a hold is sent only while the controller's setpoint is on our trajectory at the expected time,
    since otherwise it would yank the arm there.
    """

    def __init__(self, job: Job, commander: Commander) -> None:
        self._job, self._commander = job, commander
        self._monitor, self._interface, self._settings = job.monitor, job.interface, job.settings
        self._supervisor = commander.replanner.supervisor
        self._braking, self._how = False, ""  # Whether a trajectory of ours is bringing the arm to rest.
        self._looked, self._watched = self._interface.steady(), 0.0

    @property
    def _active(self) -> ActiveTrajectory:
        assert self._commander.active
        return self._commander.active

    def begin(self) -> str | None:
        self._commander.replanner.set_goal(None)
        self._commander.failures = 0
        return self._enter(self._brake)

    def _enter(self, step: Step) -> str | None:
        def guarded() -> str | None:
            try:
                self._commander.update()
                return step()
            except Exception as error:
                if error is not self._job.stop_cause:
                    self._commander.cancel()
                raise

        return self._job.enter(guarded)

    def _brake(self) -> str | None:
        commander, active = self._commander, self._active
        if (accepted := self._answer(active.command)) is None:
            return None
        if not accepted:
            return self._rest_without_brake("the controller has not taken the trajectory")
        if active.paused and not active.command.ended:
            return self._rest_without_brake(_PAUSED)
        if active is commander.brake:
            return self._rest_under_brake(f"braked along the path for {active.motion.plan.duration:.3f} s")
        if not active.on_schedule:
            return self._await_evidence()
        if not commander.ready:
            return None
        while commander.failures < ATTEMPTS:
            failures = commander.failures
            if commander.cycle():
                if commander.active is not active:
                    return self._enter(self._brake)
                return self._rest_under_brake("the trajectory's own end was the shortest stop")
            if commander.failures == failures:
                return self._give_up() if active.on_schedule else self._await_evidence()
        return self._give_up()

    def _await_evidence(self) -> str | None:
        """Wait `command_delay` for feedback that shows the controller on schedule, and then give up.

        That feedback may only be unread, so a stall of this process counts for half of the wait at most.
        """
        active, now, patience = self._active, self._interface.steady(), self._settings.command_delay
        self._looked, self._watched = now, self._watched + min(now - self._looked, patience / 2)
        decided = active.diverged or active.command.ended or self._monitor.clock_jumped
        return self._give_up() if decided or self._watched > patience else None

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

    def _give_up(self) -> str | None:
        running = self._active
        if running.command.succeeded is not None:
            self._job.in_control = False
            return self._rest_without_brake("the controller had ended the goal, so no brake was sent")
        if running.diverged:
            self._job.stop(divergence := running.divergence())
            if (cause := self._job.stop_cause) and cause.args != divergence.args:
                cause.note(str(divergence))
            if not running.runs_at_another_time():
                self._job.in_control, self._how = False, "no brake was sent"
                self._stop_other_controllers()
                return self._await_rest_from(self._monitor.now)
        self._job.stop(ControlFailed("no brake could take over the motion"))
        return self._rest_without_brake("the controller was told to cancel, which halts with no ramp")

    def _stop_other_controllers(self) -> None:
        """Once one arm has left the motion, the others' part in it is not certified any more."""
        if self._interface.controller_count() > 1:
            self._commander.cancel()

    def _rest_without_brake(self, how: str) -> str | None:
        self._commander.cancel()
        self._how = how
        return self._await_rest_from(self._monitor.now)

    def _rest_under_brake(self, how: str) -> str | None:
        self._braking, self._how, self._stopping = True, how, self._active
        return self._await_rest_from(max(self._active.epoch + self._active.motion.arrival, self._monitor.now))

    def _await_rest_from(self, time: float) -> str | None:
        self._until, self._patience = time, time - self._monitor.now + self._settings.controller_timeout
        return self._enter(self._await_rest)

    def _await_rest(self) -> str | None:
        monitor, active, job = self._monitor, self._active, self._job
        if self._braking and active is not self._stopping:  # An earlier trajectory has overtaken it.
            self._braking = False
            return self._enter(self._brake)
        if self._braking and active.scaled and self._commander.moving:
            if active.paused:  # The rest of the brake must not wait to be run.
                self._braking = False
                return self._rest_without_brake(_PAUSED)
            self._until = active.epoch + active.motion.arrival
        if self._braking and active.command.succeeded is False:
            job.stop(ControlFailed(f"the controller {active.command.report} while it was braking"))
        if active.diverged and not active.command.ended:
            job.stop(active.divergence())
            self._braking, job.in_control = False, active.runs_at_another_time()
            if job.in_control:
                self._commander.cancel()
            self._stop_other_controllers()
        if monitor.clock_jumped:
            self._until = min(self._until, monitor.now)
        if not (state := monitor.state):
            if job.waited > self._patience:
                job.stop(ControlFailed(f"the arm cannot be monitored: {monitor.error}"))
                self._finish(rested=False)
            return None
        if state.stamp >= self._until:
            error, allowed = abs(state.q - active.motion.plan.positions[-1]), self._supervisor.allowed
            if self._braking and error[j := int((error - allowed).argmax())] > allowed[j]:
                job.stop(
                    ControlFailed(f"{job.robot.joint_names[j]} is {error[j]:.3f} rad from the brake's end")
                )
            if monitor.at_rest and not (self._braking and state.stamp < active.end):
                return self._hold()
        if state.stamp > self._until + SETTLING_TIME:
            job.stop(ControlFailed("the arm does not come to rest"))
            self._finish(rested=False)
        return None

    def _hold(self) -> str | None:
        """Stop pushing against whatever blocks the arm, so that it does not leap when freed."""
        active, state = self._active, self._monitor.require_state()
        if isinstance(self._job.stop_cause, ControlFailed):
            self._supervisor.forget_model(self._commander.replanner.cell)
            self._monitor.carried = None
        succeeded, setpoint = active.command.succeeded, active.setpoints.positions[-1]
        if active.mismatches or not (
            succeeded or (succeeded is None and self._braking and active.on_schedule)
        ):
            self._commander.forget_setpoint()
            self._finish(rested=True)
        held = holding(self._supervisor.model, state.q, setpoint, self._settings.goal_tolerance)
        if (held == setpoint).all():
            self._finish(rested=True)
        hold = TimedWaypoints(self._job.robot.joint_names, np.array([0, _HOLD]), np.array([held] * 2))
        command, self._monitor.last_setpoint = self._interface.send_trajectory(hold.stopping(), None), held
        return self._job.enter(lambda: None if self._answer(command) is None else self._raise(rested=True))

    def _finish(self, rested: bool) -> NoReturn:
        active = self._active
        if (
            self._job.in_control
            and (active.silence > _FEEDBACK_GAP or not rested)
            and self._monitor.now > active.end
        ):
            self._commander.cancel()  # A controller that wakes up must find nothing left to do.
        self._raise(rested)

    def _raise(self, rested: bool) -> NoReturn:
        cause = self._job.stop_cause
        assert cause
        cause.note(self._how)
        if not rested:
            cause.note("the arm was NOT seen to come to rest")
        raise cause
