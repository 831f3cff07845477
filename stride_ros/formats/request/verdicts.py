"""Whether one state of the arm meets a moveit_msgs/Constraints message."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from stride_ros.collision.workcell import build_workcell
from stride_ros.formats.files.fields import Message, convert, listed
from stride_ros.formats.request.goal_message import read_goals
from stride_ros.planning.combined_sampler import goal_sampler
from stride_ros.planning.goals import EXACT, Goal, JointGoal
from stride_ros.planning.states import named_joints
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene

_KINDS = "joint_constraints", "position_constraints", "orientation_constraints", "visibility_constraints"


def verdicts(robot: Robot, scene: Scene, joints: Mapping[str, float], constraints: Message) -> list[bool]:
    """One for each constraint, in MoveIt's order. `joints` names every joint."""

    def is_met(goal: Goal) -> bool:
        if isinstance(goal, JointGoal):
            ((name, wanted),) = named_joints(robot, goal.positions, "a constraint").items()
            below, above = goal.tolerance[name] if isinstance(goal.tolerance, Mapping) else (EXACT, EXACT)
            return wanted - below <= joints[name] <= wanted + above
        cell = build_workcell(robot, scene, joints)
        return goal_sampler(cell, goal).is_met(np.array(cell.start.q))

    singles = [{kind: [item]} for kind in _KINDS for item in listed(constraints, kind)]
    return [any(map(is_met, convert(read_goals, single, "constraints"))) for single in singles]
