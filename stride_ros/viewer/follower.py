"""Follow: a simulated arm that the `Replanner` keeps on its way to the goal."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from stride_ros.execution.replanner import Replanner
from stride_ros.planning.goals import JointGoal
from stride_ros.plotting.drawing import LineItem
from stride_ros.plotting.plans import BEST_WIDTH, TOOL_COLOUR
from stride_ros.plotting.playback import Clip, Playback
from stride_ros.plotting.traces import tool_traces
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.pose import Pose
from stride_ros.trajectory.trajectory import standing
from stride_ros.viewer.outcome import Outcome
from stride_ros.viewer.workbench import Workbench

_CYCLE, _MOST_CYCLES = 0.02, 5  # s; on a computer that falls further behind, the simulation slows down
_LET_GO = 0.2  # [s] After which an obstacle that is not moved again stands still.
# A mouse is exact but jerky, so its velocity is the mean over a few poses, and the gap to it grows fast.
_REMEMBERED, _FASTEST, _DOUBT = 5, 2.0, 0.25  # poses; m/s; of its speed


class Follower:
    """The arm is under position control, and runs its commands exactly. So any robot can be simulated.

    Times are on the caller's clock [s].
    """

    def __init__(self, bench: Workbench, now: float) -> None:
        self._bench, self._time, self._lost = bench, now, 0.0
        self._q, self._velocities = np.array(bench.cell.start.q), np.zeros(len(bench.cell.start.q))
        self._replanner = Replanner(bench.planner, bench.cell.scene, controller=ControllerProfile())
        self._dragged, self._track = "", deque[tuple[float, ...]](maxlen=_REMEMBERED)
        self._scene: object = None

    @property
    def joints(self) -> dict[str, float]:
        return dict(zip(self._bench.job.robot.joint_names, self._q.tolist(), strict=True))

    def dragged(self, name: str, pose: Pose, now: float) -> None:
        """Note where an obstacle has been dragged to, so as to tell where it is going."""
        if name != self._dragged:
            self._dragged = name
            self._track.clear()
        if not self._track or now > self._track[-1][0]:
            self._track.append((now, *pose.position))

    def advance(self, now: float) -> Outcome:
        """Run the cycles until `now`. The outcome is the arm where it then is, with its remaining path."""
        bench, replanner = self._bench, self._replanner
        self._update_scene(now)
        assert bench.request and bench.ghost
        replanner.set_goal(
            JointGoal(bench.ghost.joints),
            velocity_scale=bench.request.velocity_scale,
            acceleration_scale=bench.request.acceleration_scale,
            keep=bench.request.keep,
        )
        self._lost = max(self._lost, now - self._time - _MOST_CYCLES * _CYCLE)
        while self._time + _CYCLE <= now - self._lost:
            self._time += _CYCLE
            if replanner.motion:
                self._q, self._velocities, _ = replanner.motion.setpoints(self._time)[:, 0]
            replanner.update(self._time, self._q, self._velocities)
        status, plan, cell = replanner.status, replanner.remaining_plan, bench.cell
        traces = tool_traces(cell.start, plan, 40) if plan and plan.duration else []
        paths = [LineItem(trace, BEST_WIDTH, TOOL_COLOUR, "best") for trace in traces]
        playback = Playback("", [Clip(cell, standing(cell.start.robot.joint_names, self._q), paths)])
        pair = getattr(status.error, "pair", None) or ()
        return Outcome(
            playback, f"Following: {status.phase}", str(status.error or ""), bool(status.error), pair
        )

    def _update_scene(self, now: float) -> None:
        """Only the dragged obstacle moves: the others stand still, as they are drawn."""
        bench = self._bench
        if self._track and now - self._track[-1][0] > _LET_GO:
            self._track.clear()
            self._scene = None
        if self._scene is bench.problem.scene:
            return
        self._scene, track = bench.problem.scene, np.array(self._track)
        obstacles = bench.problem.scene.standing.obstacles
        if len(track) > 1:
            change = track[-1] - track[0]
            velocity = (change[1:] / max(change[0], _CYCLE)).clip(-_FASTEST, _FASTEST)
            moving: dict[str, Any] = {"velocity": velocity, "margin_rate": _DOUBT * np.linalg.norm(velocity)}
            obstacles = [replace(x, **moving) if x.name == self._dragged else x for x in obstacles]
        scene = replace(bench.problem.scene, obstacles=obstacles, held=bench.cell.held)
        others = {name: bench.start[name] for name in bench.job.robot.other_joints}
        self._replanner.set_scene(scene, self._time, others)
