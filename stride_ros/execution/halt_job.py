"""Stop the arm whoever is moving it, and find out whether it has stopped."""

from __future__ import annotations

from concurrent.futures import Future

from stride_ros.errors import ControlFailed, InternalError, NotReady
from stride_ros.execution.interface import CommandHandle
from stride_ros.execution.job import SETTLING_TIME, Job
from stride_ros.execution.monitor import ArmMonitor

_STILL = 1e-6  # [rad/s] A setpoint may move an arm too slowly for that to be measured.


class HaltJob(Job):
    """Runs beside the job that is being stopped, if any, and succeeds once the arm is measured at rest.

    A job that is in control brakes the arm itself. Any other motion, such as one that an executor left behind
    when it was killed, has no known path to brake along, so the controller's goal is cancelled.
    """

    def __init__(self, monitor: ArmMonitor, stopping: tuple[Job, Future[str]] | None) -> None:
        super().__init__(monitor)
        self._stopping = stopping
        self._cancel: CommandHandle | None = None

    def begin(self) -> str | None:
        if self._stopping and self._stopping[0].in_control:
            return self._summary() if self._stopping[1].done() else None
        return self.enter(self._await_rest)

    def _await_rest(self) -> str | None:
        monitor, reference = self.monitor, self.monitor.reference
        try:
            if not self._cancel:
                self.interface.require_controller()
                self._cancel = self.interface.cancel_all()
        except NotReady as error:  # It may only have yet to be discovered.
            if self.waited < error.patience:
                return None
        speeds = reference.v if reference and monitor.is_recent(reference) else None
        commanded = speeds is not None and abs(speeds).max() > _STILL
        if monitor.at_rest and not commanded and (not self._cancel or self._cancel.ended):
            return self._summary() if not self._stopping or self._stopping[1].done() else None
        if self.waited < SETTLING_TIME:
            return None
        if not monitor.state:
            raise ControlFailed(f"the arm was NOT seen to come to rest: {monitor.error}")
        if monitor.at_rest and not commanded:
            raise ControlFailed("the controller does not answer, so the arm may move again")
        raise ControlFailed("the arm is still moving, and not for a goal that can be cancelled")

    def _summary(self) -> str:
        if not self._stopping:
            cancelled = self._cancel and self._cancel.succeeded
            return "no goal was running" + "; the controller's goal was cancelled" * bool(cancelled)
        result = self._stopping[1]
        if isinstance(error := result.exception(), ControlFailed | InternalError):
            raise error
        return str(error or result.result())
