"""Orientation tolerances mean what they do in MoveIt, as SciPy works that out."""

import numpy as np
import pytest
from oracle_motion import orientation_errors
from scipy.spatial.transform import Rotation
from trials import READY, WALL, changed, plan, planner, tool_pose

from stride_ros import JointGoal, Pose, Request, Scene, errors
from stride_ros.formats.request.verdicts import verdicts

EULER, ROTATION_VECTOR = 0, 1
BENCH = Rotation.from_rotvec([0.4, -0.7, 1.1])
SCENE = Scene(frames={"bench": Pose((1, 2, 3), BENCH.as_quat())})
LEVEL = (-0.9, 0.1, 0.0, -2.0, 0.0, 2.1 + np.pi / 2, 0.785)
"""The gripper points outward, as when it carries a cup."""


def rotation(q):
    return Rotation.from_matrix(tool_pose(q).rotation)


def constraints(wanted, tolerances, parameterization, frame=""):
    constraint = {
        "header": {"frame_id": frame},
        "link_name": "panda_hand_tcp",
        "orientation": wanted.as_quat().tolist(),
        "parameterization": parameterization,
        **{f"absolute_{axis}_axis_tolerance": float(t) for axis, t in zip("xyz", tolerances, strict=True)},
    }
    return {"orientation_constraints": [constraint]}


def request(start, goal, path=None):
    names = planner().robot.joint_names
    if not isinstance(goal, dict):
        goal = {
            "joint_constraints": [{"joint_name": n, "position": q} for n, q in zip(names, goal, strict=True)]
        }
    state = {"joint_state": {"name": names, "position": start}}
    return Request.from_message(
        {"start_state": state, "goal_constraints": [goal], "path_constraints": path or {}}
    )


@pytest.mark.parametrize("parameterization", [EULER, ROTATION_VECTOR])
def test_verdicts_are_moveits(parameterization):
    random, robot, met = np.random.default_rng(1), planner().robot, []
    for _ in range(300):
        q = random.uniform(robot.limits.lower, robot.limits.upper)
        tolerances, actual = random.choice([0.3, 1.0, 3.14], 3), BENCH.inv() * rotation(q)
        turn = Rotation.from_euler("XYZ", random.uniform(-1.1, 1.1, 3) * tolerances)
        wanted = actual * turn.inv()
        angles = orientation_errors(actual.as_matrix(), wanted.as_quat(), parameterization == EULER)
        message = constraints(wanted, tolerances, parameterization, "bench")
        met += verdicts(robot, SCENE, dict(zip(robot.joint_names, q, strict=True)), message)
        assert met[-1] == (angles < tolerances).all()
    assert 20 < sum(met) < 280


def test_a_level_gripper_turns_about_the_vertical_and_does_not_roll():
    level = constraints(rotation(LEVEL), (0.1, 0.1, 3.14), ROTATION_VECTOR)
    motion = plan(request(LEVEL, changed(LEVEL, j1=0.9), level), Scene([WALL])).trajectory
    for q in motion.sample(np.linspace(0, motion.duration, 200)):
        assert (rotation(q) * rotation(LEVEL).inv()).apply([0, 0, 1])[2] > np.cos(0.15)
    with pytest.raises(errors.GoalTilted):
        planner().plan(Scene(), request(LEVEL, changed(LEVEL, j7=0.785 + 1.6), level))


@pytest.mark.parametrize("parameterization", [EULER, ROTATION_VECTOR])
@pytest.mark.parametrize("free", ["x", "y", "z", "xy", "yz", "xz"])
def test_goals_end_within_their_tolerances(parameterization, free):
    tolerances = [3.14 if axis in free else 0.05 for axis in "xyz"]
    for wanted in Rotation.random(6, random_state=2):
        plan(request(READY, constraints(wanted, tolerances, parameterization, "bench")), SCENE)


def test_a_free_y_axis_ends_at_a_quarter_turn_for_euler_angles_alone():
    wanted = rotation(READY) * Rotation.from_euler("y", 2.0)
    euler = constraints(wanted, (0.1, 3.14, 0.1), EULER)
    assert plan(request(READY, euler)).trajectory.duration > 0.1
    with pytest.raises(errors.StartTilted):
        planner().plan(Scene(), request(READY, READY, euler))
    vector = constraints(wanted, (0.1, 3.14, 0.1), ROTATION_VECTOR)
    assert plan(request(READY, vector)).trajectory.positions[-1] == pytest.approx(READY)
    plan(Request(READY, JointGoal(changed(j6=3.0)), keep=request(READY, READY, vector).keep))
