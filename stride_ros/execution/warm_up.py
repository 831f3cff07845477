"""Load a `Replanner`'s kernels before it is given an arm, so that no cycle waits for them."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.errors import PlanningError
from stride_ros.execution.overshoot import warm_up_guard
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.states import home_positions
from stride_ros.planning.warm_up import warm_up
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.retiming import TimedWaypoints

if TYPE_CHECKING:
    from stride_ros.execution.replanner import Replanner

_warm: WeakKeyDictionary[Planner, set[bool]] = WeakKeyDictionary()


def warm_up_cycles(planner: Planner, controller: ControllerProfile, kind: type[Replanner]) -> None:
    """Compile or load the kernels of every kind of cycle, once, by running a few."""
    if (shaped := bool(controller.stiffness)) in (done := _warm.setdefault(planner, set())):
        return
    done.add(shaped)
    robot = planner.robot
    q = np.array([home_positions(robot)[name] for name in robot.joint_names])
    rest = np.zeros(len(robot.joint_names))
    warm_up(robot, planner.prior, ["holding", "moving"])
    scene = Scene(joints=dict.fromkeys(robot.required_joints, 0.0))
    replanner = kind(planner, scene, controller=controller)
    tool = robot.link_pose(robot.tool_link, q, robot.other_positions({}))[:3, 3]
    goals: tuple[tuple[Goal | None, ArrayLike | None], ...] = (
        (JointGoal((q + 0.05).tolist()), None),
        (PoseGoal(tool.tolist()), (0.01, 0, 0)),
        (None, None),
    )
    for cycle, (goal, velocity) in enumerate(goals * 2):
        replanner.set_goal(goal, velocity)
        replanner.update(0.01 * cycle, q, rest)
    replanner.update(100.0, q, rest)
    if model := replanner.supervisor.model:
        warm_up_guard(model)
    with suppress(PlanningError):  # This pose may touch itself.
        replanner.set_trajectory(
            TimedWaypoints(robot.joint_names, np.array([0, 1.0]), np.array([q, q + 0.01]))
        )
    replanner.update(100.0, q, rest)
