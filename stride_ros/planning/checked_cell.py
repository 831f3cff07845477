"""The workcell in which a plan begins."""

from __future__ import annotations

from collections.abc import Sequence

from stride_ros.collision.workcell import Workcell
from stride_ros.planning.active_arms import for_goals
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import PathConstraint
from stride_ros.planning.goals import Goal, Joints
from stride_ros.planning.held_meshes import wait_for_convex_parts
from stride_ros.planning.path_constraints import with_path_constraint
from stride_ros.planning.start_state import State
from stride_ros.planning.states import check_start, start_cell
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene


def checked_cell(
    robot: Robot,
    scene: Scene,
    start: Joints | State | None,
    held: Sequence[HeldObject],
    clock: Clock,
    scales: tuple[float, float] = (1.0, 1.0),
    keep: PathConstraint | None = None,
    goals: Sequence[Goal] = (),
    group: str = "",
) -> Workcell:
    """The workcell with the limits scaled and the path constraint set. Raises if the start is invalid."""
    clock.enter("checking")
    wait_for_convex_parts(scene, held, clock)
    cell = start_cell(robot, scene, start, held).slowed(*scales)
    cell = with_path_constraint(for_goals(cell, goals, group) if goals else cell, keep)
    check_start(cell)
    return cell
