"""RRT-Connect's walks, and joints that are much slower than the rest."""

import numpy as np
import oracle
import pytest
from trials import planner
from two_arms import limits, srdf, urdf

from stride_ros import Box, JointGoal, Obstacle, Planner, Pose, PoseGoal, Request, Robot, Scene
from stride_ros.planning.queries import solve_pose
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.planning.states import start_cell

SIDES = [((0.3, 0.34, 0.02), (0, 0, z)) for z in (-0.13, 0.19)] + [
    ((0.3, 0.02, 0.3), (0, y, 0.03)) for y in (-0.17, 0.17)
]
CUBBY = Scene([Obstacle("cubby", [Box(size, Pose(np.add(place, (0.68, 0, 0.45)))) for size, place in SIDES])])


@pytest.mark.parametrize("seed", range(3))
def test_a_few_iterations_lead_out_of_a_deep_cubby(seed):
    goal = solve_pose(
        planner(), CUBBY, "ready", PoseGoal((0.75, 0, 0.45), (0.7071, 0, 0.7071, 0)), timeout=600
    )
    cell = start_cell(planner().robot, CUBBY, "ready", ())
    search = RRTConnect(cell.space, np.array(cell.start.q), [goal], np.random.default_rng(seed))
    waypoints, _ = next(filter(None, (search.grow() for _ in range(20))))
    assert waypoints[[0, -1]] == pytest.approx(np.array([cell.start.q, goal]))
    problem = oracle.Problem(oracle.panda(), CUBBY, Request(cell.start.q, JointGoal(goal)))
    assert min(problem.gap(q, 0.01) for q in waypoints[::4]) > -0.015  # The optimiser mends as much.


def test_a_detour_leaves_a_slow_lift_nearly_alone():
    slow = limits()
    slow["joint_limits"]["lift_joint"]["max_velocity"] = 0.02
    robot = Robot.from_text(urdf(), srdf(), slow, group="left_torso")
    wall = Scene([Obstacle("wall", Box((0.4, 0.02, 0.5), Pose((0.8, 0.25, 0.6))))])
    start, goal = ((0, 0, turn, 0, 0, 0, 0, 0) for turn in (-0.3, 1.0))
    others = {f"right{n}_joint": -1.5 * (n == 0) for n in range(6)}
    request = Request(dict(zip(robot.joint_names, start, strict=True)) | others, JointGoal(goal), timeout=600)
    result = Planner(robot, None, warm_for=()).plan(wall, request)
    assert result.source == "search"
    assert result.trajectory.duration < 3  # Lifting the arm over the wall and back would take 28 s.
