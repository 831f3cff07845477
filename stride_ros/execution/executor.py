"""The executor's core: it runs one job at a time, and gives each exactly one result."""

from __future__ import annotations

import traceback
from concurrent.futures import Future

from stride_ros.errors import Cancelled, ControlFailed, InternalError, PlanningError
from stride_ros.execution.halt_job import HaltJob
from stride_ros.execution.interface import RobotInterface
from stride_ros.execution.job import Job
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.replanner import Replanner
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.planning.planner import Planner
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.scene import Scene

PREEMPTED = "another goal has taken over"
_CLOSING = "the executor is shutting down"


class ArmExecutor:
    """Call `update` about every 10 ms while it is `busy`, and at once after news. It is not thread-safe.

    Each result is a future of the job's summary, or of the `PlanningError` that ended it.

    Attributes:
        monitor: What jobs are made with.
    """

    def __init__(self, interface: RobotInterface, planner: Planner, settings: ExecutionSettings) -> None:
        self.monitor = ArmMonitor(interface, planner, settings)
        self._running: tuple[Job, Future[str]] | None = None
        self._halting: tuple[Job, Future[str]] | None = None
        self._yielding: tuple[Job, Future[str]] | None = None  # Has to end before the running one begins.
        self._held_back = self._closed = False

    @property
    def job(self) -> Job | None:
        return self._running[0] if self._running else None

    @property
    def busy(self) -> bool:
        return bool(self._running or self._halting or self._yielding)

    def submit(self, job: Job, preempt: bool = False) -> Future[str]:
        """Begin a job. One that comes during another is refused and leaves that undisturbed, unless it may
        `preempt` it: in mid-motion if it can, and else once the other has stopped.
        """
        result = Future[str]()
        if self._closed:
            result.set_exception(Cancelled(_CLOSING))
        elif job.stop_cause:
            result.set_exception(job.stop_cause)
        elif self._running and not preempt:
            result.set_exception(ControlFailed("another goal is running; wait for its result, or stop it"))
        else:
            if not self.busy:
                self.monitor.reset()
            if running := self._running:
                unbegun = self._yielding or (self._held_back and self._halting)
                if unbegun or job.take_over(running[0]):
                    running[1].set_exception(running[0].stop_cause or Cancelled(PREEMPTED))
                else:
                    running[0].stop(Cancelled(PREEMPTED))
                    self._yielding = running
            # A halt cancels every goal of the controller, so it has to end before the next one is sent.
            self._running, self._held_back = (job, result), bool(self._halting)
            self.update()
        return result

    def cancel(self, why: str) -> None:
        """Stop the running job, if there is one."""
        if self.job:
            self.job.stop(Cancelled(why))
            self.update()

    def halt(self, why: str) -> Future[str]:
        """Stop the job, and any other motion of the arm. It succeeds once the arm is measured at rest."""
        if not self.busy:
            self.monitor.reset()
        self._halting = halting = self._halting or (
            HaltJob(self.monitor, self._yielding or self._running),
            Future[str](),
        )
        if self.job:
            self.job.stop(Cancelled(why))
        self.update()
        return halting[1]

    def close(self) -> None:
        """Stop the running job, and refuse all further ones."""
        self._closed = True
        self.cancel(_CLOSING)

    def update(self) -> None:
        if not self.busy:
            return
        self.monitor.update()
        if self._yielding and self._advance(*self._yielding):
            error, self._yielding = self._yielding[1].exception(), None
            if self.job and isinstance(error, ControlFailed | InternalError):
                self.job.stop(ControlFailed(f"the goal before has failed: {error}"))
        if self._running and not (self._held_back or self._yielding) and self._advance(*self._running):
            self._running = None
        if self._halting and self._advance(*self._halting):
            self._halting, self._held_back = None, False

    def _advance(self, job: Job, result: Future[str]) -> bool:
        """Run a job's present state, and return whether the job has ended."""
        try:
            if (summary := job.update()) is not None:
                result.set_result(summary)
        except PlanningError as error:
            result.set_exception(error)
        except Exception as error:
            job.interface.warn(traceback.format_exc())
            result.set_exception(InternalError(f"internal error: {error!r}"))
        return result.done()


def warm_up(planner: Planner) -> None:
    """Run every kernel, with and without feedforward, so that no brake waits for a compiler."""
    gains = (1.0,) * len(planner.robot.joint_names)
    for profile in (
        ControllerProfile(),
        ControllerProfile.stock(planner.robot, [100 * x for x in gains], gains),
    ):
        Replanner(planner, Scene(), controller=profile)
