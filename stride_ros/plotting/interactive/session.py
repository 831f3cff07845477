"""Goal, preview, execution: the order in which a user may do things."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.plotting.interactive.ghost import Ghost, Poser
from stride_ros.scene.pose import Pose
from stride_ros.trajectory.trajectory import Trajectory

_STILL = 1e-5  # RViz reports a pose with every click, rounded to single precision.
_PAUSE = 0.5  # [s] At each end of the preview.

Planned = Callable[[Trajectory | None, str], None]
"""Takes a trajectory and its source, or None and the cause."""


class Status(NamedTuple):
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


class Session:
    """Only `execute` moves the arm: along the preview, which that uses up.

    Args:
        plan: Asks for a motion from the current state to these joints.
        run: Takes the trajectory to run, and the time of the click that asked for it.
    """

    def __init__(
        self,
        poser: Poser,
        joints: Mapping[str, float],
        plan: Callable[[Mapping[str, float], Planned], None],
        run: Callable[[Trajectory, float], None],
        report: Callable[[Status], None],
    ) -> None:
        self._poser, self._plan, self._run, self._report = poser, plan, run, report
        self._ghost = poser.at_joints(joints)
        self._dragged: Pose | None = None
        self._asked: object | None = None
        self._prompted = False
        self.preview: Preview | None = None
        self._report(Status("Drag the marker, then right-click it and choose Plan."))

    @property
    def ghost(self) -> Ghost:
        """Solved when it is asked for, so that a burst of drags costs one solution."""
        if self._dragged:
            self._ghost, self._dragged = self._poser.at_pose(self._dragged, self._ghost), None
        return self._ghost

    def observe(self, poser: Poser) -> None:
        """Take a new scene or new finger positions. The executor checks the preview against them."""
        self._poser, self._ghost = poser, poser.again(self._ghost)

    def drag(self, pose: Pose) -> None:
        if abs(pose.matrix() - (self._dragged or self._ghost.pose).matrix()).max() > _STILL:
            self._dragged = pose
            self._moved()

    def put(self, joints: Mapping[str, float]) -> None:
        self._ghost, self._dragged = self._poser.at_joints(joints), None
        self._moved()

    def plan(self) -> None:
        """Plan to the ghost's own joints: a pose goal could end with another elbow than the one shown."""
        self.forget()
        if flaw := self.ghost.flaw:
            self._report(Status(f"Not planned: {flaw}", failed=True))
            return
        self._asked = asked = object()
        self._report(Status("Planning"))

        def planned(trajectory: Trajectory | None, text: str) -> None:
            if self._asked is not asked:
                return
            self._asked = None
            if trajectory is None:
                self._report(Status(f"Planning failed: {text}", failed=True))
            else:
                self.preview = Preview(trajectory, time.monotonic())
                self._report(Status(f"Planned {trajectory.duration:.2f} s ({text}). Choose Execute."))

        self._plan(self.ghost.joints, planned)

    def execute(self, clicked: float) -> None:
        """A click from before the preview appeared was not meant for it."""
        self._prompted = False
        if self.preview is None or clicked < self.preview.since:
            self._report(Status("Not executed: there was no preview. Choose Plan first.", failed=True))
            return
        trajectory, self.preview = self.preview.trajectory, None
        self._report(Status("Executing"))
        self._run(trajectory, clicked)

    def forget(self) -> None:
        """Discard the preview, and any plan that is on its way."""
        self.preview, self._asked, self._prompted = None, None, False

    def _moved(self) -> None:
        """Prompt once, so that a drag does not fight a running motion for the status line."""
        if not self._prompted:
            self._report(Status("The goal has moved. Choose Plan."))
        self.preview, self._asked, self._prompted = None, None, True
