"""Keep the replanner up to date as the scene and the fingers change, and look for contacts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import inf

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    CertificationFailed,
    ControlFailed,
    NotReady,
    PathBlocked,
    PlanningError,
    StaleScene,
)
from stride_ros.execution.active_trajectory import ActiveTrajectory
from stride_ros.execution.commander import Commander
from stride_ros.execution.interface import ArmState
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.scaled_time import SLOWEST
from stride_ros.formats.live.extras import with_extras
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import fingers_unheard, round_other_joints, with_finger_sweeps
from stride_ros.scene.objects import FASTEST, Obstacle
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import check_clearance
from stride_ros.trajectory.quintics import at_rest, interpolate
from stride_ros.trajectory.sweep import TOUCHING

DRIFT = 0.002
"""How far a joint may move after the checks [rad or m]."""

_SHIFT = 0.005  # [s] Of the replanner's clock, after which moving obstacles are stamped again.


def with_fingers(robot: Robot, scene: Scene, joints: Mapping[str, float]) -> tuple[Scene, dict[str, float]]:
    """The scene and the joints to check with. Fingers that are not among those may be at any opening."""
    return with_finger_sweeps(robot, scene) if fingers_unheard(robot, joints) else scene, round_other_joints(
        robot, joints
    )


class SceneCheck:
    """Gives the replanner each new scene, with the goal's `own_objects` and the measured fingers."""

    def __init__(self, monitor: ArmMonitor, commander: Commander, own_objects: Scene) -> None:
        self._monitor, self._interface, self._robot = monitor, monitor.interface, monitor.robot
        self._commander, self._own_objects = commander, own_objects
        self.snapshot, self._fingers = self._interface.scene(), dict(self._interface.other_joints())
        self._show()

    def update(self) -> bool:
        """Return whether the scene or the fingers have changed.

        Raises:
            StaleScene: It is unusable.
            ControlFailed: An unplanned joint has moved the whole arm.
        """
        try:
            snapshot = self._interface.scene()
        except NotReady:  # The job times each silence.
            return False
        try:
            fingers = self._interface.other_joints()
        except NotReady:
            fingers = {}
        moved = {name for name, q in fingers.items() if abs(q - self._fingers.get(name, inf)) > DRIFT}
        if carrying := moved.intersection(self._robot.carrying_joints, self._fingers):
            raise ControlFailed(f"{min(carrying)}, which carries the arm, has moved")
        shifted = snapshot.scene.moving and abs(self._commander.epoch - self._epoch) > _SHIFT
        if snapshot is self.snapshot and not (moved or shifted):
            return False
        self.snapshot, self._fingers = snapshot, {**self._fingers, **fingers}
        try:
            self._show()
        except PlanningError as error:
            raise StaleScene(f"the new scene cannot be used: {error}") from None
        return True

    def check_committed(self, active: ActiveTrajectory) -> None:
        """Raises `PathBlocked` if the arm touches something before any new command could take over."""
        commander, delay = self._commander, self._monitor.settings.command_delay
        times = np.linspace(commander.time - delay, commander.time + delay, 7)
        try:
            check_clearance(self._cell(active), interpolate(times, *active.motion.intended(*times)), TOUCHING)
        except CertificationFailed as contact:
            raise PathBlocked(f"the scene changed: {' touches '.join(contact.pair or ())}") from None

    def check_measured_contact(self, active: ActiveTrajectory, state: ArmState) -> None:
        """Raises `ControlFailed` if the arm has used up its clearance and touches something.

        An unknown load can do that well within the joints' tolerances.
        """
        cell = self._cell(active)
        try:
            check_clearance(cell, at_rest(np.array(state.q)), TOUCHING)
        except CertificationFailed as contact:
            on_path = active.motion.intended(state.stamp - active.epoch)[0, 0]
            tools = self._robot.tool_links
            errors = [
                (cell.link_pose(tool, state.q) - cell.link_pose(tool, on_path))[:3, 3] for tool in tools
            ]
            if (off := float(np.linalg.norm(errors, axis=1).max())) > self._monitor.settings.clearance:
                touches = " touches ".join(contact.pair or ())
                raise ControlFailed(
                    f"the tool is {1e3 * off:.0f} mm off the trajectory, and {touches}"
                ) from None

    def _cell(self, active: ActiveTrajectory) -> Workcell:
        """What stands still. A held object may rest on it where the goal began, and where the motion ends."""
        return self._commander.replanner.cell.static().resting_at(active.motion.plan.positions[-1])

    def _show(self) -> None:
        scene = with_extras(self._robot, self.snapshot.scene, self._own_objects)
        self._epoch = self._commander.epoch
        stamp = self.snapshot.stamp + self._monitor.clock_offset - self._epoch
        if scene.moving and (active := self._commander.active) and active.scaled:
            # To a controller whose time runs slow, the obstacles move faster.
            pace, now = max(active.pace, SLOWEST), self._monitor.now - self._epoch
            scene = replace(scene, obstacles=[_sped_up(each, 1 / pace) for each in scene.obstacles])
            stamp = now + (stamp - now) * pace
        scene, fingers = with_fingers(self._robot, scene, self._fingers)
        self._commander.replanner.set_scene(scene, stamp, fingers)


def _sped_up(obstacle: Obstacle, factor: float) -> Obstacle:
    if not obstacle.moving:
        return obstacle
    velocity, rate = np.array(obstacle.velocity), obstacle.margin_rate
    factor = min(factor, 0.99 * FASTEST / max(float(np.linalg.norm(velocity)), rate))
    return replace(obstacle, velocity=(factor * velocity).tolist(), margin_rate=factor * rate)
