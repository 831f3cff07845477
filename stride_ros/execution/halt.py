"""Bring a motion to rest: along its path wherever the controller is known to be still running it."""

from __future__ import annotations

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.execution.job import Job, Steps
from stride_ros.execution.motion import Motion
from stride_ros.execution.ports import Code, Command, Outcome
from stride_ros.execution.tracking import Forecast
from stride_ros.execution.watch import Leg, Watch
from stride_ros.trajectory.braking import spliced
from stride_ros.trajectory.retiming import TimedWaypoints
from stride_ros.trajectory.trajectory import Trajectory

SETTLING = 2.0
"""How long the arm may take to come to rest once its setpoint has [s]."""

_SURE, _USABLE = 0.01, 0.05  # s of doubt about where in the trajectory the controller is
_SLIP = 0.001  # rad
_ALIGNING = 0.2  # s to wait for feedback that removes the doubt
_RECENT = 0.15  # s: three periods of a controller's feedback
_OVERLAP = 0.3  # s of the past that a replacement repeats, for a controller whose clock is behind
_HOLD = 0.02  # s


class Halt:
    """Ends `leg`, for the job's `reason`, which a fault along the way may replace."""

    def __init__(self, job: Job, watch: Watch, motion: Motion, leg: Leg) -> None:
        self._job, self._rig, self._watch, self._motion, self._leg = job, job.rig, watch, motion, leg
        self._rules, self._first = motion.rules, leg
        self._following = False

    def steps(self, cell: Workcell, certified: Workcell) -> Steps[Outcome]:
        self._job.progress = self._job.progress._replace(stage="braking")
        how = yield from self._brake(cell, certified)
        if not self._following:
            self._rig.cancel(self._first.command)
        rested = yield from self._rest()
        command, state = self._leg.command, self._watch.state
        if (self._leg.silence > _RECENT or not rested) and self._watch.now > self._leg.end:
            self._rig.cancel(command)  # A controller that wakes up must find nothing left to do.
        if rested and state and command.accepted and command.succeeded is not False and self._leg.miss(state):
            # Otherwise the controller would go on pushing, and the arm would leap once it is freed.
            hold = TimedWaypoints(
                self._leg.trajectory.joint_names, np.array([0, _HOLD]), np.array([state.q] * 2)
            )
            yield from self._answered(self._rig.follow(hold.stopping(), None))
        assert self._job.reason
        code, cause = self._job.reason
        return Outcome(code, f"{cause}; {how}" + ("" if rested else "; the arm was NOT seen to come to rest"))

    def _tick(self) -> Steps[None]:
        yield
        self._watch.update()
        self._leg.update()

    def _answered(self, command: Command) -> Steps[bool]:
        """Whether the controller accepts in time. If it is late, it is told to drop the goal."""
        while command.accepted is None:
            if self._rig.steady() - command.heard > self._rules.controller_timeout:
                self._rig.cancel(command)
                self._job.stop(Code.CONTROL_FAILED, "the controller does not answer")
                return False
            yield from self._tick()
        return command.accepted

    def _brake(self, cell: Workcell, certified: Workcell) -> Steps[str]:
        first = self._first
        if not (yield from self._answered(first.command)):
            return "the controller has not taken the trajectory"
        first.update()
        while self._unsure(_SURE) and first.time - first.doubt < _ALIGNING and self._in_command():
            if not self._watch.state:
                break
            yield from self._tick()
        delay = self._rules.command_delay
        for _ in range(3):
            if not self._in_command() or self._unsure(_USABLE):
                break
            begin = max(first.time, 0.0) + first.doubt + delay
            if not (found := self._motion.brake(cell, certified, begin)):
                self._following = True
                return "the trajectory's own end was the shortest stop"
            if begin - first.time > self._rules.command_delay / 2:  # Unless finding it took too long.
                leg = self._replacement(*found)
                if (yield from self._answered(leg.command)):
                    self._leg, self._following = leg, True
                    if (late := first.time - begin) > 0:
                        self._rig.warn(
                            f"A brake was accepted {late:.3f} s after its start; raise command_delay."
                        )
                    return f"braked along the path for {found[0].duration - begin:.3f} s"
                if leg.command.accepted is None:
                    break
            delay += self._rules.command_delay + max(first.time - begin, 0.0)
        if first.command.succeeded is not None:
            return "the controller had ended the goal, so no brake was sent"
        self._job.stop(Code.CONTROL_FAILED, "no brake could take over the motion")
        return "the controller was told to cancel, which halts with no ramp"

    def _unsure(self, doubt: float) -> bool:
        """Whether the controller's place in the trajectory is in more doubt than this, and that matters."""
        leg = self._first
        if leg.doubt <= doubt:
            return False
        times = leg.time + self._rules.command_delay + leg.doubt * np.linspace(0, 2, 5)
        return bool(np.ptp(leg.trajectory.sample(times), axis=0).max() > _SLIP)

    def _in_command(self) -> bool:
        """Whether the setpoint is still on the first leg. If not, a brake would yank the arm back to it."""
        leg, state = self._first, self._watch.state
        if leg.command.succeeded is False or self._watch.jumped:
            return False
        heard = leg.command.succeeded is None and leg.silence < _RECENT
        return heard or not (state and leg.stray(state))

    def _replacement(self, brake: Trajectory, forecast: Forecast) -> Leg:
        """Repeat the running trajectory up to the brake, so that it does not matter when the switch comes."""
        whole = self._first.trajectory
        since = whole.times[max(int(np.searchsorted(whole.times, self._first.time - _OVERLAP)) - 1, 0)]
        return Leg(self._watch, self._rules, spliced(whole, since, brake), forecast, self._first)

    def _rest(self) -> Steps[bool]:
        watch, leg, job = self._watch, self._leg, self._job
        until = max(leg.end, watch.now) if self._following else watch.now
        give_up = self._rig.steady() + until - watch.now + self._rules.controller_timeout
        while True:
            if self._following and leg.command.succeeded is False:
                job.stop(Code.CONTROL_FAILED, f"the controller {leg.command.report} while it was braking")
            if watch.jumped:
                until = min(until, watch.now)
            if not (state := watch.state):
                if self._rig.steady() > give_up:
                    job.stop(Code.CONTROL_FAILED, watch.problem)
                    return False
            else:
                ended = state.stamp >= until
                if self._following and (ended or leg is self._first) and (stray := leg.stray(state)):
                    job.stop(Code.CONTROL_FAILED, stray)
                    self._rig.cancel(leg.command)
                if ended and watch.still:
                    return True
                if state.stamp > until + SETTLING:
                    job.stop(Code.CONTROL_FAILED, "the arm does not come to rest")
                    return False
            yield from self._tick()
