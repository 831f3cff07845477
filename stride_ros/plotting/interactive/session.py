"""The steps of interactive planning: set a goal, plan, preview, execute."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.goals import Goal
from stride_ros.plotting.interactive.ghost import Ghost, GhostSolver
from stride_ros.scene.pose import Pose
from stride_ros.trajectory.trajectory import Trajectory

_STILL = 1e-5  # RViz reports a pose with every click, rounded to single precision.
_PAUSE = 0.5  # [s] At each end of the preview.

PlanFunction = Callable[[Mapping[str, float], Callable[[Trajectory, str], None], Callable[[str], None]], None]
"""Starts planning to some joints. It calls back with the trajectory and its source, or with a cause."""


class StatusLine(NamedTuple):
    """The message that the viewer shows above the arm."""

    text: str
    failed: bool = False


@dataclass(frozen=True)
class Preview:
    """A trajectory, on show since a time on the monotonic clock."""

    trajectory: Trajectory
    since: float

    def positions(self, now: float) -> Floats:
        """Where the looping animation is."""
        played = (now - self.since) % (self.trajectory.duration + 2 * _PAUSE) - _PAUSE
        positions: Floats = self.trajectory.sample(np.array([played]))[0]
        return positions


class GoalSession:
    """One user's goal, as the ghost that RViz and the browser both show."""

    def __init__(self, solver: GhostSolver, joints: Mapping[str, float]) -> None:
        self._solver, self._ghost = solver, solver.at_joints(joints)
        self._dragged: tuple[Pose, str] | None = None

    @property
    def ghost(self) -> Ghost:
        """The arm at the goal. IK runs on demand, so that a burst of drags costs one solution."""
        if dragged := self._dragged:
            self._dragged = None
            self._ghost = self._solver.at_pose(dragged[0], self._ghost, dragged[1])
        return self._ghost

    def set_scene(self, solver: GhostSolver) -> None:
        """Take a new scene or new finger positions."""
        self._solver, self._ghost = solver, solver.recheck(self._ghost)

    def drag(self, pose: Pose, tool: str = "") -> None:
        """Move the goal of a tool, by default the one that was moved last."""
        before, moved = self._dragged or (self._ghost.pose, self._ghost.tool)
        if (tool or moved) != moved:
            _ = self.ghost  # The other arm's drag is not dropped.
        elif abs(pose.matrix() - before.matrix()).max() <= _STILL:
            return
        self._dragged = pose, tool or moved
        self._goal_moved()

    def put(self, joints: Mapping[str, float]) -> None:
        self._ghost, self._dragged = self._solver.at_joints(joints, self._ghost.tool), None
        self._goal_moved()

    def aim(self, goal: Goal, start: Mapping[str, float]) -> None:
        """Put the ghost at the goal of a request that has this start."""
        self._ghost, self._dragged = self._solver.at_goal(goal, start), None
        self._goal_moved()

    def _goal_moved(self) -> None:
        """For a session that has more than a goal."""


class PlanningSession(GoalSession):
    """A goal and its previewed plan. Only `execute` moves the arm, along the preview, and only once.

    Args:
        plan: Asks for a motion from the current state to these joints.
        run: Takes the trajectory to run, and the time of the click that asked for it.
    """

    def __init__(
        self,
        solver: GhostSolver,
        joints: Mapping[str, float],
        plan: PlanFunction,
        run: Callable[[Trajectory, float], None],
        report: Callable[[StatusLine], None],
    ) -> None:
        super().__init__(solver, joints)
        self._plan, self._run, self._report = plan, run, report
        self._asked: object | None = None
        self._prompted = False
        self.preview: Preview | None = None
        self._report(StatusLine("Drag the marker, then right-click it and choose Plan."))

    def plan(self) -> None:
        """Plan to the ghost's own joints: a pose goal could end with another elbow than the one shown."""
        self.discard_plan()
        if problem := self.ghost.problem:
            self._report(StatusLine(f"Not planned: {problem}", failed=True))
            return
        self._asked = asked = object()
        self._report(StatusLine("Planning"))

        def succeeded(trajectory: Trajectory, source: str) -> None:
            if self._asked is asked:
                self._asked, self.preview = None, Preview(trajectory, time.monotonic())
                self._report(StatusLine(f"Planned {trajectory.duration:.2f} s ({source}). Choose Execute."))

        def failed(cause: str) -> None:
            if self._asked is asked:
                self._asked = None
                self._report(StatusLine(f"Planning failed: {cause}", failed=True))

        self._plan(self.ghost.joints, succeeded, failed)

    def execute(self, clicked: float) -> None:
        """Run the preview, unless the click [monotonic s] came before it appeared."""
        self._prompted = False
        if self.preview is None or clicked < self.preview.since:
            self._report(StatusLine("Not executed: there was no preview. Choose Plan first.", failed=True))
            return
        trajectory, self.preview = self.preview.trajectory, None
        self._report(StatusLine("Executing"))
        self._run(trajectory, clicked)

    def discard_plan(self) -> None:
        """Discard the preview, and any plan that is on its way."""
        self.preview, self._asked, self._prompted = None, None, False

    def _goal_moved(self) -> None:
        """Prompt once, so that a drag does not fight a running motion for the status line."""
        if not self._prompted:
            self._report(StatusLine("The goal has moved. Choose Plan."))
        self.preview, self._asked, self._prompted = None, None, True
