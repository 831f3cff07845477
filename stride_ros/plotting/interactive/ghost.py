"""The ghost: the arm as it would stand at the goal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InCollision, PlanningError
from stride_ros.planning.goals import CombinedGoal, Goal, JointGoal, PoseGoal, parts_of
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import check_state, solve_pose
from stride_ros.planning.states import named_joints
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene

_IK_TIMEOUT = 5.0  # [s] IK gives up after a number of tries, long before this, however slow the computer.


@dataclass(frozen=True)
class Ghost:
    """The wanted `pose` of a `tool`, the planned joints' positions, and why they are no valid goal, if so.

    Where the pose is out of reach, `joints` are those of the last pose that was not. `pair` names the two
    bodies of a collision.
    """

    pose: Pose
    tool: str
    joints: Mapping[str, float]
    problem: str = ""
    at_pose: bool = True
    pair: tuple[str, ...] = ()


@dataclass(frozen=True)
class GhostSolver:
    """Solves IK and checks collisions for ghosts.

    `others` holds the positions of the unplanned joints, and `held` what the arm holds besides the scene's.
    """

    planner: Planner
    scene: Scene
    others: Mapping[str, float]
    held: Sequence[HeldObject] = ()

    def at_joints(self, positions: Mapping[str, float], tool: str = "") -> Ghost:
        robot = self.planner.robot
        joints, tool = {name: positions[name] for name in robot.joint_names}, tool or robot.tool_link
        ghost = Ghost(self.pose_of(joints, tool), tool, joints)
        try:
            check_state(self.planner, self.scene, {**self.others, **joints}, self.held)
        except PlanningError as error:
            return replace(ghost, problem=_cause(error), pair=getattr(error, "pair", ()))
        return ghost

    def at_pose(self, pose: Pose, near: Ghost, tool: str = "") -> Ghost:
        """The ghost at a pose. IK starts from `near`, so that the elbow stays put during a drag."""
        tool = tool or near.tool
        return replace(
            self._solve(PoseGoal(pose.position, pose.quat_xyzw, tool), near.joints, tool), pose=pose
        )

    def at_goal(self, goal: Goal, start: Mapping[str, float]) -> Ghost:
        """The ghost at a request's goal. If that is out of reach, only its pose is there."""
        robot, first = self.planner.robot, parts_of(goal)[0]
        if isinstance(goal, JointGoal):
            with suppress(PlanningError):  # Planning reports a name that is unknown.
                start = {**start, **named_joints(robot, goal.positions, "the goal")}
            return self.at_joints(start)
        link = first.link if isinstance(first, PoseGoal) else ""
        ghost = self._solve(goal, start, link if link in robot.tool_links else "")
        if not ghost.at_pose and isinstance(first, PoseGoal) and first.position:
            with suppress(PlanningError):
                frame = RobotState.of(robot, start).frame(self.scene, first.frame)
                return replace(
                    ghost, pose=frame * Pose(first.position, first.quat_xyzw or ghost.pose.quat_xyzw)
                )
        return ghost

    def recheck(self, ghost: Ghost) -> Ghost:
        """The same ghost, checked in this scene."""
        return replace(self.at_joints(ghost.joints, ghost.tool), pose=ghost.pose) if ghost.at_pose else ghost

    def pose_of(self, joints: Mapping[str, float], tool: str) -> Pose:
        return RobotState.of(self.planner.robot, {**self.others, **joints}).frame(self.scene, tool)

    def _solve(self, goal: PoseGoal | CombinedGoal, near: Mapping[str, float], tool: str) -> Ghost:
        """Where every solution collides, one of them shows with what."""
        seed, names = {**self.others, **near}, self.planner.robot.joint_names
        for avoid_collisions in True, False:
            try:
                q = solve_pose(self.planner, self.scene, seed, goal, avoid_collisions, _IK_TIMEOUT, self.held)
                return self.at_joints(dict(zip(names, q.tolist(), strict=True)), tool)
            except PlanningError as error:
                problem = _cause(error)
        return replace(self.at_joints(near, tool), problem=problem, at_pose=False, pair=())


def _cause(error: PlanningError) -> str:
    return " collides with ".join(error.pair) if isinstance(error, InCollision) else str(error)
