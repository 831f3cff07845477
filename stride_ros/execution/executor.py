"""The executor's core: it runs one job at a time, and gives each exactly one result."""

from __future__ import annotations

import traceback
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import (
    Cancelled,
    CertificationFailed,
    ControlFailed,
    InternalError,
    InvalidInput,
    PlanningError,
)
from stride_ros.execution.halt_job import HaltJob
from stride_ros.execution.interface import RobotInterface
from stride_ros.execution.job import Job
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.payload import Payload
from stride_ros.execution.preparation import PreparedMotion
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.execution.tracking import TrackingPrediction
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import colliding_pair
from stride_ros.trajectory.retiming import TimedWaypoints

_CLOSING = "the executor is shutting down"


class ArmExecutor:
    """Call `update` about every 10 ms while it is `busy`, and at once after news. It is not thread-safe.

    Each result is a future of the job's summary, or of the `PlanningError` that ended it.

    Attributes:
        monitor: What jobs are made with.
    """

    def __init__(self, interface: RobotInterface, robot: Robot, settings: ExecutionSettings) -> None:
        self.monitor = ArmMonitor(interface, robot, settings)
        self._running: tuple[Job, Future[str]] | None = None
        self._halting: tuple[Job, Future[str]] | None = None
        self._held_back = self._closed = False

    @property
    def job(self) -> Job | None:
        return self._running[0] if self._running else None

    @property
    def busy(self) -> bool:
        return bool(self._running or self._halting)

    def submit(self, job: Job) -> Future[str]:
        """Begin a job. One that comes during another is refused, and leaves that undisturbed."""
        result = Future[str]()
        if self._closed:
            result.set_exception(Cancelled(_CLOSING))
        elif self._running:
            result.set_exception(ControlFailed("another goal is running; wait for its result, or stop it"))
        else:
            if not self._halting:
                self.monitor.reset()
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
        self._halting = halting = self._halting or (HaltJob(self.monitor, self._running), Future[str]())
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
        if self._running and not self._held_back and self._advance(*self._running):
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


def warm_up(robot: Robot, settings: ExecutionSettings) -> None:
    """Check that the settings suit the robot, and run every kernel, so that no brake waits for a compiler."""
    names = robot.joint_names
    if len(settings.stiffness) not in (0, len(names)):
        raise InvalidInput(
            f"{robot.name} needs {len(names)} gains each in stiffness and damping, or position_control"
        )
    start = np.clip(0, robot.limits.lower + 0.2, robot.limits.upper - 0.2)
    cell = build_workcell(robot, Scene(), dict(zip(names, start, strict=True)))
    trajectory = TimedWaypoints(names, np.array([0.0, 1.0]), np.array([start, start + 0.01])).smoothed(0.01)
    payload = Payload.of(cell, settings)
    prediction = TrackingPrediction.of(cell.space.arm.joints, settings, payload, trajectory)
    motion = PreparedMotion(trajectory, trajectory, 0.0, prediction, payload, settings)
    payload.sag(start)
    colliding_pair(cell, start)
    for check in motion.certify, prediction.check_contact, prediction.check_limits:
        with suppress(CertificationFailed):  # This pose may well touch itself.
            check(cell)
    motion.braked(cell, cell, 0.4, 0.5)
