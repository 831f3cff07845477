"""Run a trajectory to its end; or, if the goal allows, reach that end by another way."""

from __future__ import annotations

import json
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import (
    CertificationFailed,
    ControlFailed,
    MalformedFile,
    NoPathFound,
    NotAtStart,
    PathBlocked,
    Unsupported,
)
from stride_ros.execution.active_trajectory import ActiveTrajectory
from stride_ros.execution.interface import ArmState
from stride_ros.execution.job import SETTLING_TIME, Progress
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.motion_job import Constraint, MotionJob
from stride_ros.execution.replanning import can_replan_in_motion, goal_of
from stride_ros.formats.files import values
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.request import Request
from stride_ros.trajectory.retiming import LONGEST, TimedWaypoints

_CREEPING = 0.5  # [s] An arm at rest is given this to creep into the goal's tolerance.
_SEARCHING = 0.5  # [s] However little a goal will wait.
_SLOWEST = 0.05  # Of the limits, for a way round.


class Freedom(NamedTuple):
    """When the arm may leave a trajectory for a way of its own to the same goal.

    Attributes:
        replan: When the trajectory is blocked.
        preempt: When the arm is not at rest at its first point.
        max_wait: How long the arm may then stand with no way to the goal [s].
        request: The MotionPlanRequest that the trajectory answers, as JSON. Empty means its last point.
    """

    replan: bool = False
    preempt: bool = False
    max_wait: float = 5.0
    request: str = ""

    def checked(self) -> Freedom:
        """Itself, or `InvalidInput`."""
        if not 0 <= self.max_wait <= LONGEST:
            raise values.wrong("max_wait", f"from 0 to {LONGEST:g} s", self.max_wait)
        return self


class TrajectoryJob(MotionJob):
    """Succeeds once the arm is measured at rest at the goal. The other arguments are a `MotionJob`'s."""

    def __init__(
        self,
        monitor: ArmMonitor,
        waypoints: TimedWaypoints,
        version: int = 0,
        extras: str = "",
        constraint: Constraint | None = None,
        freedom: Freedom = Freedom(),  # noqa: B008
    ) -> None:
        super().__init__(monitor, version, extras, constraint)
        self._waypoints, self._freedom = waypoints, freedom.checked()
        self._request = _read_request(freedom.request) if freedom.request else None
        self._began = self._stuck_since = self._ended = inf

    @property
    def may_have_arrived(self) -> bool:
        return self.replanner.status.phase in ("moving", "arrived")

    def check_start(self, state: ArmState) -> None:
        gaps, allowed = self._gaps(state), self.settings.start_tolerance
        if gaps[j := gaps.argmax()] > allowed and not self._freedom.preempt:
            name = self.robot.joint_names[j]
            raise NotAtStart(
                f"{name} is {gaps[j]:.3f} rad from the first point, and start_tolerance is {allowed:g}"
            )

    def check_new_scene(self) -> None:
        assert self.commander.active
        self.scene.check_committed(self.commander.active)

    def aim(self, at_rest: ArmState | None) -> None:
        replan, request = self._freedom.replan, self._request or self._to_last_point(at_rest)
        if at_rest and self._gaps(at_rest).max() <= self.settings.start_tolerance:
            try:
                self.replanner.set_trajectory(self._waypoints, request if replan else None)
                return
            except CertificationFailed as error:
                if error.time is None:
                    raise
                if not replan:
                    newer = 0 < self._version < self.scene.snapshot.version
                    raise PathBlocked(f"the scene changed: {error}") if newer else error from None
        self.replanner.set_goal(
            request.goal,
            velocity_scale=request.velocity_scale,
            acceleration_scale=request.acceleration_scale,
            approach=request.approach,
            keep=request.keep,
            group=request.group,
            replan=replan,
        )

    def review(self) -> str | None:
        commander, status, state = self.commander, self.replanner.status, self.monitor.state
        active, error = commander.active, float(abs(self.replanner.tracking_error).max())
        if status.phase == "waiting":
            self._ended = inf
            self.progress = self.progress._replace(stage="waiting", tracking_error=error)
            self._require_patience()
        if status.phase == "waiting" or not (active and state and active.command.accepted):
            return None
        self._began, self._stuck_since = min(self._began, active.motion.splice), inf
        duration = max(active.motion.arrival - self._began, 0.0)
        over = state.stamp >= active.epoch + active.motion.arrival
        over = over or bool(active.command.succeeded and not active.on_schedule)
        self._ended = min(self._ended, state.stamp) if over else inf
        share = float(
            np.clip((commander.time - self._began) / max(duration, 1e-9), self.progress.progress, 1)
        )
        self.progress = Progress("settling" if over else "moving", share, duration, error)
        return f"arrived after {duration:.3f} s" if over and self._settled(active, state) else None

    def _gaps(self, state: ArmState) -> Floats:
        """Each joint's distance from the first point, once continuous joints count the same turns."""
        positions = self._waypoints.positions
        if (turns := self.robot.nearest_turns(positions[0], state.q) - positions[0]).any():
            self._waypoints = replace(self._waypoints, positions=positions + turns)
        return np.asarray(abs(state.q - self._waypoints.positions[0]))

    def _to_last_point(self, at_rest: ArmState | None) -> Request:
        """No faster than the trajectory is."""
        points = self._waypoints
        speeds = abs(np.diff(points.positions, axis=0)) / np.diff(points.times)[:, None]
        scale = float(np.clip((speeds / self.robot.limits.velocity).max(initial=0), _SLOWEST, 1))
        if not at_rest:
            return Request(None, JointGoal(points.positions[-1].tolist()), scale, scale)
        return Request(None, goal_of(self.robot, np.vstack([at_rest.q, points.positions])), scale, scale)

    def _require_patience(self) -> None:
        now, allowed = self.interface.steady(), max(self._freedom.max_wait, _SEARCHING)
        if not self.commander.moving:
            self._stuck_since = min(self._stuck_since, now)
        if now - self._stuck_since > allowed:
            error = self.replanner.status.error or NoPathFound("no motion to the goal has been found")
            error = PathBlocked(str(error)) if isinstance(error, CertificationFailed) else error
            error.note(f"the arm has waited for {allowed:g} s")
            raise error

    def _settled(self, active: ActiveTrajectory, state: ArmState) -> bool:
        at_rest, waited, succeeded = self.monitor.at_rest, state.stamp - self._ended, active.command.succeeded
        overdue = waited > (_CREEPING if at_rest and succeeded else SETTLING_TIME)
        error, allowed = abs(state.q - active.motion.plan.positions[-1]), self.settings.goal_tolerance
        if error[j := int(error.argmax())] > allowed:
            if not overdue:
                return False
            name = self.robot.joint_names[j]
            miss = ControlFailed(
                f"{name} is {error[j]:.3f} rad from the last point, and goal_tolerance is {allowed:g}"
            )
            if succeeded:
                miss.note("the controller reported success")
            raise miss
        # A result that is lost or held back does not undo an arrival.
        if at_rest and (succeeded or state.stamp - active.end > self.settings.controller_timeout):
            return True
        if overdue and not at_rest:
            raise ControlFailed("the arm does not come to rest")
        return False


def _read_request(text: str) -> Request:
    try:
        message = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise MalformedFile(f"request is not JSON: {error}") from None
    if not can_replan_in_motion(request := Request.from_message(message)):
        raise Unsupported("the executor plans only free motions, with no cap on a link's speed")
    return request
