"""The ghost: the arm as it would stand at the goal."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InCollision, PlanningError
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import check_state, solve_pose
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene


@dataclass(frozen=True)
class Ghost:
    """The tool's wanted `pose`, the planned joints' positions, and why they are no valid goal, if so.

    Where the pose is out of reach, `joints` are those of the last pose that was not.
    """

    pose: Pose
    joints: Mapping[str, float]
    problem: str = ""
    at_pose: bool = True


@dataclass(frozen=True)
class GhostSolver:
    """Solves IK and checks collisions for ghosts. `others` holds the positions of the unplanned joints."""

    planner: Planner
    scene: Scene
    others: Mapping[str, float]

    def at_joints(self, positions: Mapping[str, float]) -> Ghost:
        robot = self.planner.robot
        joints = {name: positions[name] for name in robot.joint_names}
        pose = RobotState.of(robot, {**self.others, **joints}).frame(Scene(), robot.tool_link)
        try:
            check_state(self.planner, self.scene, {**self.others, **joints})
        except PlanningError as error:
            return Ghost(pose, joints, _cause(error))
        return Ghost(pose, joints)

    def at_pose(self, pose: Pose, near: Ghost) -> Ghost:
        """The ghost at a pose. IK starts from `near`, so that the elbow stays put during a drag."""
        try:
            return self._solve(pose, near, avoid_collisions=True)
        except PlanningError as error:
            problem = _cause(error)
        with suppress(PlanningError):
            return self._solve(pose, near, avoid_collisions=False)
        return Ghost(pose, near.joints, problem, at_pose=False)

    def recheck(self, ghost: Ghost) -> Ghost:
        """The same ghost, checked in this scene."""
        return replace(self.at_joints(ghost.joints), pose=ghost.pose) if ghost.at_pose else ghost

    def _solve(self, pose: Pose, near: Ghost, avoid_collisions: bool) -> Ghost:
        goal, seed = PoseGoal(pose.position, pose.quat_xyzw), {**self.others, **near.joints}
        q = solve_pose(self.planner, self.scene, seed, goal, avoid_collisions, timeout=0.05)
        joints = dict(zip(self.planner.robot.joint_names, q.tolist(), strict=True))
        return replace(self.at_joints(joints), pose=pose)


def _cause(error: PlanningError) -> str:
    return " collides with ".join(error.pair) if isinstance(error, InCollision) else str(error)
