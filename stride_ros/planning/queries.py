"""Questions about one state of the arm, answered by the planner's own checks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.clock import Clock
from stride_ros.planning.ends import Ends
from stride_ros.planning.goals import Joints, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.states import check_start, start_cell
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene


def check_state(
    planner: Planner, scene: Scene, joints: Joints | None, held: Sequence[HeldObject] = ()
) -> None:
    """Raise what `Planner.plan` would for this start: `StartInCollision`, `StartOutOfBounds` and so on."""
    check_start(start_cell(planner.robot, scene, joints, held))


def solve_pose(
    planner: Planner,
    scene: Scene,
    joints: Joints | None,
    goal: PoseGoal,
    avoid_collisions: bool = True,
    timeout: float = 0.1,
    held: Sequence[HeldObject] = (),
) -> Floats:
    """Joint positions at the goal that are quick to reach from `joints`.

    Raises:
        Unreachable, GoalInCollision: None was found within `timeout` [s].
    """
    cell = start_cell(planner.robot, scene, joints, held)
    if not avoid_collisions:
        space = cell.space
        blind = space._replace(arm=space.arm.without_self_collision(), watched=0 * space.watched)
        cell = replace(cell, space=blind)
    return Ends(cell, [goal], np.random.default_rng(0), Clock(timeout)).first().q
