"""Keep a running motion checked against the scene, as that and the fingers change."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import (
    CertificationFailed,
    ControlFailed,
    NotAtStart,
    NotReady,
    PathBlocked,
    PlanningError,
    StaleScene,
)
from stride_ros.execution.active_trajectory import ActiveTrajectory
from stride_ros.execution.interface import ArmState
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.preparation import PreparedMotion
from stride_ros.formats.live.extras import with_extras
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import round_other_joints, with_finger_sweeps
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import check_clearance
from stride_ros.trajectory.quintics import at_rest
from stride_ros.trajectory.sweep import TOUCHING

_DRIFT = 0.002  # [rad or m] A joint may move this far after the checks.


def measured_cell(robot: Robot, scene: Scene, joints: Mapping[str, float]) -> Workcell:
    """The cell at measured joints. Fingers that are not among them may be at any opening."""
    heard = joints.keys() & robot.other_joints
    return build_workcell(
        robot, scene if heard else with_finger_sweeps(robot, scene), round_other_joints(robot, joints)
    )


class SceneCheck:
    """It begins with the scene and the joints as they are, and adds the goal's `own_objects` to each scene.

    Attributes:
        cell: The latest scene, with the arm at the motion's start.
        certified: The latest cell that the motion fitted.
    """

    def __init__(self, monitor: ArmMonitor, own_objects: Scene) -> None:
        self._monitor, self._interface, self._robot = monitor, monitor.interface, monitor.robot
        self._own_objects, self.snapshot = own_objects, self._interface.scene()
        self._joints = {**self._interface.other_joints(), **self._arm_joints()}
        self.cell = self.certified = self._build()

    def require_same_start(self) -> None:
        """Raises `NotAtStart` if the arm has moved since the cell was built."""
        if moved := self._moved(self._arm_joints()):
            raise NotAtStart(f"{moved[0]} moved while the trajectory was being checked")

    def recheck(self, motion: PreparedMotion, since: float) -> None:
        """Raises `PathBlocked` if a new scene, or moved fingers, leave the motion no room after `since`."""
        try:
            snapshot = self._interface.scene()
        except NotReady:  # The job times each silence.
            return
        try:
            fingers = self._interface.other_joints()
        except NotReady:
            fingers = {}
        if snapshot is self.snapshot and not self._moved(fingers):
            return
        self.snapshot, self._joints = snapshot, {**self._joints, **fingers}
        try:
            self.cell = self._build()
        except PlanningError as error:
            raise StaleScene(f"the new scene cannot be used: {error}") from None
        try:
            motion.check_remainder(self.cell, since)
        except CertificationFailed as error:
            raise PathBlocked(f"the scene changed: {error}") from None
        self.certified = self.cell

    def check_measured_contact(self, active: ActiveTrajectory, state: ArmState) -> None:
        """Raises `ControlFailed` if the arm has used up its clearance and touches something.

        An unknown load can do that well within the joints' tolerances.
        """
        try:
            check_clearance(active.motion.in_cell(self.cell), at_rest(np.array(state.q)), TOUCHING)
        except CertificationFailed as contact:
            on_path = active.motion.trajectory.sample(state.stamp - active.start)
            places = [self.cell.link_pose(self._robot.tool_link, q)[:3, 3] for q in (state.q, on_path)]
            if (off := float(np.linalg.norm(places[0] - places[1]))) > self._monitor.settings.clearance:
                touches = " touches ".join(contact.pair or ())
                raise ControlFailed(
                    f"the tool is {1e3 * off:.0f} mm off the trajectory, and {touches}"
                ) from None

    def _arm_joints(self) -> dict[str, float]:
        return dict(zip(self._robot.joint_names, self._monitor.require_state().q.tolist(), strict=True))

    def _moved(self, joints: Mapping[str, float]) -> list[str]:
        return [name for name, q in joints.items() if abs(q - self._joints.get(name, q)) > _DRIFT]

    def _build(self) -> Workcell:
        scene = with_extras(self._robot, self.snapshot.scene, self._own_objects)
        return measured_cell(self._robot, scene, self._joints)
