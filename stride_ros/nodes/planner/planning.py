"""The way from every planning interface to `Planner.plan`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Semaphore
from typing import TypeVar

from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import Cancelled, NotReady, PlanningError
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.nodes.codes import Failed, error_code
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.displays import Displays
from stride_ros.nodes.planner.jobs import Job
from stride_ros.nodes.planner.start import PlanningContext, StartResolver, StartState
from stride_ros.planning.clock import Clock
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result

T = TypeVar("T")

_MOST_PLANS = 4  # More at once would starve the executor, and cancels would go unheard.
_POLL = 0.02  # [s]


@dataclass(frozen=True)
class Plan:
    """A request as it was planned, from its situation's joints, and the outcome."""

    situation: PlanningContext
    request: Request
    wish: Wish
    result: Result
    trajectory: JointTrajectory

    @property
    def workcell(self) -> str:
        """What a workcell's prior made of the scene; empty for any other prior."""
        if not (frame := self.result.frame):
            return ""
        turn = f" at {frame.angle:.3f} rad" * (frame.status == "found")
        return (
            f"workcell {frame.status}{turn}, with a confidence of {frame.confidence:.2f},"
            f" so the {self.result.prior} prior was used"
        )


def patiently(job: Job, attempt: Callable[[], T]) -> T:
    """Try again for as long as a `NotReady` says is worthwhile."""
    began, patience = time.monotonic(), 0.0
    while True:
        try:
            return attempt()
        except NotReady as error:
            job.check()
            patience = max(patience, error.patience) if error.patience else 0.0
            if time.monotonic() - began > patience:
                raise
        time.sleep(0.005)


class Planning:
    """Its methods wait and compute, so call them through `Jobs.on_thread`."""

    def __init__(
        self, planner: Planner, situations: StartResolver, displays: Displays, failures: FailureFolder | None
    ) -> None:
        self.planner, self.situations, self.displays, self._failures = planner, situations, displays, failures
        self._turns = Semaphore(_MOST_PLANS)

    def context(self, job: Job, start: StartState) -> PlanningContext:
        return patiently(job, lambda: self.situations.resolve(start, job.moves))

    def plan_from(
        self, job: Job, start: StartState, request: Request, seed: int = 0, wish: Wish = PLAIN
    ) -> Plan:
        return self.plan(job, self.context(job, start), request, seed, wish)

    def plan(
        self, job: Job, situation: PlanningContext, request: Request, seed: int = 0, wish: Wish = PLAIN
    ) -> Plan:
        request, scene, began = replace(request, start=situation.joints), situation.scene, time.perf_counter()
        try:
            with self.turn(job, request.timeout) as timeout:
                result = self.planner.plan(
                    scene,
                    request if timeout == request.timeout else replace(request, timeout=timeout),
                    seed,
                    objective=wish.objective,
                    best=wish.best,
                    should_stop=job.should_stop,
                    on_stage=lambda stage: job.report(stage, 0.0),
                    frame=situation.frame,
                )
        except PlanningError as error:
            job.planning_time += time.perf_counter() - began
            if not self._failures or isinstance(error, Cancelled):
                raise
            try:
                script = self._failures.save(scene, request, seed, error, situation.frame, wish)
                note = f"replay it with: sh {script}"
            except (PlanningError, OSError) as trouble:
                note = f"it could not be saved: {trouble}"
            raise Failed(error_code(error), f"{error}; {note}") from None
        job.planning_time += result.planning_time
        trajectory = from_dict(JointTrajectory, result.trajectory.to_message())
        self.displays.show(situation, trajectory, (request, wish, result))
        return Plan(situation, request, wish, result, trajectory)

    @contextmanager
    def turn(self, job: Job, timeout: float) -> Iterator[float]:
        """Wait until few enough plans are running, and give what is then left of the timeout."""
        if not self._turns.acquire(blocking=False):
            waiting = Clock(timeout, job.should_stop)
            while not self._turns.acquire(timeout=_POLL):
                waiting.enter("checking")
            timeout = max(timeout - waiting.timings()["checking"], 1e-9)
        try:
            yield timeout
        finally:
            self._turns.release()
