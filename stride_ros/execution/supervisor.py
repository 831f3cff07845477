"""Run one job at a time, and give each exactly one outcome."""

from __future__ import annotations

import traceback
from collections.abc import Callable

import numpy as np

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.execution.job import Job, Steps
from stride_ros.execution.motion import Motion
from stride_ros.execution.ports import Code, Outcome, Refusal
from stride_ros.execution.rules import Rules
from stride_ros.execution.tracking import Forecast
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.retiming import TimedWaypoints


class Supervisor:
    """Call `step` about every 10 ms while there is a `job`, and at once after news. It is not thread-safe."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._running: tuple[Steps[Outcome], Callable[[Outcome], object]] | None = None
        self._closed = False

    def submit(self, job: Job, on_outcome: Callable[[Outcome], object]) -> None:
        """Begin a job. One that comes during another is refused, and leaves that undisturbed."""
        if self._closed:
            on_outcome(Outcome(Code.PREEMPTED, "the executor is shutting down"))
        elif self.job:
            on_outcome(
                Outcome(Code.CONTROL_FAILED, "another goal is running; wait for its result, or stop it")
            )
        else:
            self.job, self._running = job, (job.steps(), on_outcome)
            self.step()

    def stop(self, why: str) -> None:
        if self.job:
            self.job.stop(Code.PREEMPTED, why)
            self.step()

    def close(self) -> None:
        """Stop, and refuse all further jobs."""
        self._closed = True
        self.stop("the executor is shutting down")

    def step(self) -> None:
        if not (self.job and self._running):
            return
        steps, on_outcome = self._running
        try:
            next(steps)
            return
        except StopIteration as end:
            outcome = end.value
        except Refusal as refusal:
            outcome = refusal.outcome
        except PlanningError as error:
            outcome = Outcome(Code.INVALID_GOAL, str(error))
        except Exception as error:
            self.job.rig.warn(traceback.format_exc())
            outcome = Outcome(Code.FAILURE, f"internal error: {error!r}")
        self.job = self._running = None
        on_outcome(outcome)


def warm_up(robot: Robot, rules: Rules) -> None:
    """Check that the rules suit the robot, and run every kernel, so that no brake waits for a compiler."""
    names = robot.joint_names
    if len(rules.stiffness) not in (0, len(names)):
        raise InvalidInput(
            f"{robot.name} needs {len(names)} gains each in stiffness and damping, or position_control"
        )
    start = np.clip(0, robot.limits.lower + 0.2, robot.limits.upper - 0.2)
    cell = build_workcell(robot, Scene(), dict(zip(names, start, strict=True)))
    trajectory = TimedWaypoints(names, np.array([0.0, 1.0]), np.array([start, start + 0.01])).smoothed(0.01)
    motion = Motion(trajectory, 0.0, Forecast.of(cell.space.arm.joints, rules, trajectory), rules)
    motion.fault(cell)
    motion.forecast.contact(cell)
    motion.forecast.excess(cell)
    motion.brake(cell, cell, 0.5)
