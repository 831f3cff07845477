"""Run the `Replanner` on the controller's clock, and send it only commands that can take over smoothly."""

from __future__ import annotations

from math import inf

from stride_ros.arrays import Floats
from stride_ros.execution.active_trajectory import ActiveTrajectory
from stride_ros.execution.command import Motion, presumed_setpoints
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.payload import expected_load
from stride_ros.execution.setpoint_matching import SAME_SETPOINT

ATTEMPTS = 3
"""How many commands in a row may be late or refused."""

_FROM_REST = 0.002  # [s] A command that starts on receipt cannot be late.
_SURE, _USABLE = 0.01, 0.05  # [s] Uncertainty about where in the trajectory the controller is.
_ALIGNING = 0.2  # [s] To wait for a setpoint that removes the uncertainty.
_STREAM = 0.25  # [s] Commands that follow each other this closely are not worth a goal each.
_TELLING = 0.15  # [s] For the setpoints to show whether the controller has taken another client's trajectory.
_TAKING_UP = 0.04  # [s] For new setpoints to carry the load.
_RECOVERY = 0.95  # With each command in time, a delay that has been raised falls by this.


class Commander:
    """Commands the arm from rest until it is at rest again, for one job or several in turn.

    Attributes:
        active: The trajectory that the controller was sent last; None until there is one.
        brake: The last one that was a brake.
        failures: How many commands in a row were late, refused or lost.
        withheld_since: Since when, on the steady clock, the controller is not known to be on our trajectory
            while there is a command for it.
    """

    def __init__(self, monitor: ArmMonitor) -> None:
        self._monitor, self._interface, self.replanner = monitor, monitor.interface, monitor.replanner()
        self.replanner.reset()
        self.active: ActiveTrajectory | None = None
        self.brake: ActiveTrajectory | None = None
        self._judged: ActiveTrajectory | None = None
        self._epoch, self._time, self._delay = monitor.now, 0.0, monitor.settings.command_delay
        self.failures, self.withheld_since, self._sent_at = 0, inf, -inf
        self._load: float | None = None
        self._strayed_at = -inf
        self.replanner.command_delay = self.delay

    @property
    def epoch(self) -> float:
        """The controller's time at the replanner's time 0. It shifts whenever a motion starts from rest."""
        return self.active.epoch if self.active else self._epoch

    @property
    def time(self) -> float:
        """The replanner's time."""
        self._time = max(self._time, self._monitor.now - self.epoch)
        return self._time

    @property
    def delay(self) -> float:
        """How long from now the next command would take effect [s]."""
        active = self.active
        if active and self.time < active.motion.end:
            return self._delay + active.uncertainty
        return self._delay if self._interface.controller_count() > 1 else _FROM_REST

    @property
    def moving(self) -> bool:
        """Whether the plan is still under way."""
        return bool(self.active and self.time < self.active.motion.arrival)

    @property
    def ready(self) -> bool:
        """False while the controller has yet to answer, or is about to show what it runs, and since when."""
        if not (active := self.active):
            return True
        if active.command.accepted is None:
            return False
        if self._interface.steady() - self._interface.overheard() < _TELLING and not active.diverged:
            return False  # A command would undo the other's before it shows.
        reference = self._monitor.reference
        if reference and reference.stamp < self._strayed_at and self._monitor.is_recent(reference):
            return False  # The arm may have strayed because the controller has.
        aligning = active.time - active.uncertainty < _ALIGNING and self._monitor.state
        return not (aligning and active.is_unsure(_SURE))

    def observe(self) -> None:
        """Show the replanner the measured state, if there is one."""
        if state := self._monitor.state:
            active, stamp = self.active, min(state.stamp - self.epoch, self.time)
            held, doubt = (None, active.doubt) if active else (self._held(state.q), 0.0)
            self.replanner.observe(stamp, state.q, state.v, held, doubt)
            strays = self.replanner.supervisor.strays
            self._strayed_at = (
                (state.stamp if self._strayed_at == -inf else self._strayed_at) if strays else -inf
            )

    def weigh(self) -> float:
        """Find the load that the first command has to carry. Returns how much of that is in doubt [kg]."""
        monitor, cell, supervisor = self._monitor, self.replanner.cell, self.replanner.supervisor
        supervisor.carry(cell)
        if not (model := supervisor.model):
            return 0.0
        q = monitor.require_state().q
        self._load, doubt = expected_load(cell, model, q, self._held(q), monitor.carried == cell.held)
        return doubt

    def update(self) -> None:
        """Read the controller's answers. If it has not taken a replacement, the trajectory before stands."""
        if not (active := self.active):
            return
        active.update()
        if active.earlier and (active.behind or active.command.accepted is False):
            chain, self.active = [*active.earlier, active], active.behind or active.earlier[-1]
            self.replanner.withdraw(chain[chain.index(self.active) + 1].motion.command)
            self._monitor.last_setpoint, self._sent_at = self.active.setpoints.positions[-1], -inf
            self.active.behind, self.active.mismatches = None, 0
            self._allow_longer(0.0)
            self.active.update()
        elif active.command.accepted and active is not self._judged:
            self._judged, self.failures = active, 0
            self._delay = max(_RECOVERY * self._delay, self._monitor.settings.command_delay)
            if active.earlier and not active.streamed and (late := self.time - active.motion.splice) > 0:
                self._interface.warn(
                    f"A command was accepted {late:.3f} s after its start; raise command_delay."
                )

    def cycle(self) -> bool:
        """Let the replanner decide, and send its command. Returns False if there is one that was not sent."""
        active, replanner, now = self.active, self.replanner, self.time
        replanner.command_delay, running = self.delay, active if active and now < active.motion.end else None
        if not active and self._load is not None:
            replanner.supervisor.assume_load(self._load, now + _TAKING_UP)
        if not (command := replanner.command(now)):
            self.withheld_since = inf
            return True
        motion = replanner.motion
        assert motion
        if active and replanner.reshaped and (not active.keeps_pace or _alike(active.motion, motion)):
            replanner.withdraw(command)
            return True
        if active and (not active.on_schedule or active.is_unsure(_USABLE)):
            self.withheld_since = min(self.withheld_since, self._interface.steady())
        elif running and (spare := motion.splice - self.time) < self._delay / 2:
            self._allow_longer(-spare)
        else:
            self._send(motion, running)
            return True
        replanner.withdraw(command)
        return False

    def cancel(self) -> None:
        """Cancel the controller's goal, which halts it with no ramp."""
        assert self.active
        self._interface.cancel(self.active.command)
        if self.active.earlier and not self.active.command.accepted:
            self._interface.cancel(self.active.earlier[-1].command)
        self.forget_setpoint()

    def forget_setpoint(self) -> None:
        """The controller no longer holds what it was sent."""
        self._monitor.last_setpoint = self._monitor.last_setpoint + inf

    def _send(self, motion: Motion, running: ActiveTrajectory | None) -> None:
        steady, replanner = self._interface.steady(), self.replanner
        braking = replanner.status.phase == "braking" and not replanner.reshaped
        # A brake needs an answer. So does whatever could cross the end of the open goal.
        streamed = bool(running and not running.command.ended and running.motion.end > motion.splice)
        streamed &= steady - self._sent_at < _STREAM and not braking
        if not running:  # Time that went into planning is not part of the motion.
            self._time = motion.command.start
        self.active = ActiveTrajectory(self._monitor, motion, running, streamed)
        self.brake = self.active if braking else self.brake
        self._monitor.carried, self._sent_at, self.withheld_since = replanner.cell.held, steady, inf

    def _allow_longer(self, late: float) -> None:
        self._delay = min(self._delay + self._monitor.settings.command_delay + max(late, 0.0), 1.0)
        self.failures += 1

    def _held(self, q: Floats) -> Floats:
        """The setpoint of the resting arm, as far as it is known."""
        monitor, last = self._monitor, self._monitor.last_setpoint
        if monitor.reference and monitor.is_recent(monitor.reference):
            return monitor.robot.nearest_turns(monitor.reference.q, q)
        return presumed_setpoints(last, q)


def _alike(old: Motion, new: Motion) -> bool:
    """Whether better feedforward would change the setpoints by too little to be worth sending."""
    setpoints, start = new.command
    return bool(
        abs(old.setpoints(*(start + setpoints.times))[0] - setpoints.positions).max() < SAME_SETPOINT / 2
    )
