"""State validity and inverse kinematics, by the planner's own checks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.active_arms import for_goals
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalStates
from stride_ros.planning.goals import CombinedGoal, Joints, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.states import check_start, start_cell
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene


def check_state(
    planner: Planner, scene: Scene, joints: Joints | None, held: Sequence[HeldObject] = ()
) -> None:
    """Check that the arm can rest at these joint positions, as `Planner.plan` checks a start.

    Raises:
        StartInCollision: Its `pair` names the two bodies.
        StartOutOfBounds: A joint is past a limit, or cannot hold the load.
    """
    check_start(start_cell(planner.robot, scene, joints, held))


def solve_pose(
    planner: Planner,
    scene: Scene,
    joints: Joints | None,
    goal: PoseGoal | CombinedGoal,
    avoid_collisions: bool = True,
    timeout: float = 0.1,
    held: Sequence[HeldObject] = (),
    group: str = "",
) -> Floats:
    """Inverse kinematics: joint positions that meet a pose goal and are quick to reach from `joints`.

    Of several arms, only those that the goal is about move, and no joint outside `group`.

    Raises:
        Unreachable: No solution was found within `timeout` [s].
        GoalInCollision: Every solution that was found collides.
    """
    cell = for_goals(start_cell(planner.robot, scene, joints, held), [goal], group)
    if not avoid_collisions:
        space = cell.space
        blind = space._replace(arm=space.arm.without_self_collision(), checked_pairs=0 * space.checked_pairs)
        cell = replace(cell, space=blind)
    return GoalStates(cell, [goal], np.random.default_rng(0), Clock(timeout)).first().q
