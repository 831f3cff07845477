"""The baseline: stop whenever the goal changes or the path is blocked, and plan again from rest."""

from __future__ import annotations

from dataclasses import replace

from stride_ros.arrays import Floats
from stride_ros.errors import CertificationFailed
from stride_ros.execution.command import Command
from stride_ros.execution.replanner import Replanner
from stride_ros.planning.goals import Goal
from stride_ros.planning.planner import Planner
from stride_ros.planning.states import start_cell
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import check_clearance


class StopAndReplan:
    """It has the Replanner's feedforward and brakes, but sees each obstacle only where it is now."""

    def __init__(self, planner: Planner, scene: Scene) -> None:
        self._planner, self._inner = planner, Replanner(planner, scene)
        self._goal: Goal | None = None

    def set_goal(self, goal: Goal, velocity: Floats | None = None) -> None:
        """A stream of targets is followed one motion at a time, since stopping for each would go nowhere."""
        self._goal = goal

    def stop(self) -> None:
        self._inner.set_goal(None)

    def set_scene(self, scene: Scene, stamp: float) -> None:
        scene = replace(scene, obstacles=[replace(item, velocity=(0, 0, 0)) for item in scene.obstacles])
        if (plan := self._inner.remaining_plan) and plan.duration:
            cell = start_cell(self._planner.robot, scene, plan.positions[0].tolist(), ())
            try:
                check_clearance(cell, plan.curve, self._planner.clearance)
            except CertificationFailed:
                self.stop()
        self._inner.set_scene(scene, stamp)

    def update(self, now: float, positions: Floats, velocities: Floats) -> Command | None:
        if self._inner.status.phase not in ("moving", "braking"):
            self._inner.set_goal(self._goal)
        return self._inner.update(now, positions, velocities)
