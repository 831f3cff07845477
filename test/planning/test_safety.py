"""The promise, under an independent oracle: a returned trajectory is one that the arm can run."""

from dataclasses import replace

import numpy as np
import oracle
import pinocchio as pin
import pytest
from random_problems import TWISTS, random_problem
from trials import LEFT, MIDWAY, READY, RIGHT, SWING, WALL, changed, plan, planner, table_below, violation

from stride_ros import (
    Attitude,
    Box,
    Cylinder,
    HeldObject,
    JointGoal,
    Line,
    Obstacle,
    Pose,
    Request,
    Scene,
    Sphere,
    Trajectory,
    Upright,
)
from stride_ros.planning.states import start_cell


def faults(trajectory, request=SWING, scene=None, arm=None):
    return " ".join(oracle.Problem(arm or oracle.panda(), scene or Scene(), request).faults(trajectory))


def quintic(start, goal, duration, names=None):
    rest = np.zeros((2, 7))
    return Trajectory(names or oracle.panda().joint_names, [0, duration], [start, goal], rest, rest)


def test_the_oracle_passes_a_gentle_motion_and_faults_a_hasty_one():
    assert faults(quintic(RIGHT, LEFT, 3)) == ""
    found = faults(quintic(RIGHT, LEFT, 0.1))
    for kind in "velocity", "acceleration", "jerk", "torque at", "torque rate", "flange speed":
        assert kind in found


def test_the_oracle_sees_wrong_ends_and_loads():
    gentle = quintic(RIGHT, LEFT, 3)
    assert faults(quintic(LEFT, RIGHT, 3)) == "wrong start goal missed"
    assert "not at rest" in faults(replace(gentle, velocities=np.full((2, 7), 0.01)))
    assert "past a bound" in faults(quintic(RIGHT, changed(LEFT, j7=2.9), 3))
    anvil = HeldObject("anvil", "panda_hand_tcp", Sphere(0.02), weight=15)
    assert "torque at" in faults(gentle, replace(SWING, held=[anvil]))
    start, goal = changed(j4=-0.4), changed(j4=-0.155)
    rush = quintic(start, goal, 0.45, oracle.fr3().joint_names)
    assert "speed envelope" in faults(rush, Request(start, JointGoal(goal)), arm=oracle.fr3())


def test_the_oracle_sees_wires_near_misses_and_the_arm_itself():
    wire = Obstacle("wire", Cylinder(0.0002, 1, Pose(MIDWAY)))
    assert "wire and panda_" in faults(quintic(RIGHT, LEFT, 3), scene=Scene([wire]))
    for gap, expected in (0.0049, True), (0.0051, False):
        scene = Scene([table_below(changed(LEFT, j1=0), gap)])
        assert ("table" in faults(quintic(RIGHT, LEFT, 3), scene=scene)) == expected
    folded = changed(j2=0.5, j4=-3.0, j6=0.5)
    assert "panda_link1 and" in faults(quintic(READY, folded, 3), Request(READY, JointGoal(folded)))


def test_the_oracle_sees_crooked_lines_and_tilts():
    gentle, nod = quintic(RIGHT, LEFT, 3), Request(RIGHT, JointGoal(changed(LEFT, j6=2.5)))
    lines = replace(SWING, retreat=Line((0, 0, 0.05)), approach=Line((0, 0, 0.05), "tool"))
    assert faults(gentle, lines) == "crooked retreat crooked approach"
    assert faults(gentle, replace(SWING, keep=Upright(0.01))) == ""
    assert faults(gentle, replace(SWING, keep=Attitude((1, 0, 0, 0), (0.01, 0.01, 0.91)))) == ""
    assert "not kept" in faults(gentle, replace(SWING, keep=Attitude((1, 0, 0, 0), 0.89)))
    assert "not kept" in faults(quintic(RIGHT, nod.goals[0].positions, 3), replace(nod, keep=Upright(0.29)))


def test_the_oracle_moves_many_samples_as_pinocchio_moves_one():
    model = oracle.panda().model
    q, v = np.random.default_rng(0).normal(size=(2, 1, model.nv))
    data, mechanism = model.createData(), oracle.panda().mechanism
    pin.forwardKinematics(model, data, q[0], v[0])
    frames, speed = mechanism.frames(q), pin.getFrameVelocity(model, data, model.getFrameId("panda_link8"))
    np.testing.assert_allclose(frames[0], [pose.homogeneous for pose in data.oMi], atol=1e-12)
    assert mechanism.link_speeds(frames, v, "panda_link8") == pytest.approx(np.linalg.norm(speed.linear))


@pytest.mark.parametrize("twist", TWISTS[1:])
@pytest.mark.parametrize(("robot", "seed"), [("panda", 1), ("panda", 2), ("fr3", 3)])
def test_random_clutter_with_a_twist(robot, seed, twist):
    problem = random_problem(getattr(oracle, robot)(), seed, twist)
    plan(problem.request, problem.scene, using=planner(robot))


@pytest.mark.parametrize(
    ("robot", "seed"), [*(("panda", n) for n in range(30)), *(("fr3", n) for n in range(12))]
)
def test_random_clutter(robot, seed):
    problem = random_problem(getattr(oracle, robot)(), seed)
    plan(problem.request, problem.scene, using=planner(robot))


@pytest.mark.parametrize("gap", [0.0005, 0.002, 0.0049, 0.0051, 0.008])
def test_tight_ends_are_left_and_reached(gap):
    scene = Scene([WALL, Obstacle("bench", table_below(RIGHT, gap).shapes), table_below(LEFT, gap)])
    plan(SWING, scene)


@pytest.mark.parametrize("turn", [0.499, 0.503, 0.52, 0.55])
def test_the_clearance_holds_between_two_tight_ends_however_short_that_stretch(turn):
    start, goal = changed(LEFT, j1=0, j7=0), changed(LEFT, j1=0, j7=turn)
    top = table_below(start, 0.0048).shapes[0].pose.position[2]
    scene, skim = (
        Scene([Obstacle("table", Box((0.6, 2, 0.1), Pose((0.65, 0, top))))]),
        quintic(start, goal, 1),
    )
    refused = violation(start_cell(planner().robot, scene, start, ()), skim)
    assert bool(refused) == bool(faults(skim, Request(start, JointGoal(goal)), scene)) == (turn > 0.5)


def test_a_tight_start_is_no_licence_to_skim_the_whole_table():
    top = table_below(RIGHT, 0.001).shapes[0].pose.position[2]
    plan(SWING, Scene([Obstacle("table", Box((0.6, 2, 0.1), Pose((0.55, 0, top))))]))


@pytest.mark.parametrize("gap", [0.0055, 0.003])
def test_fingers_slide_down_either_side_of_a_block(gap):
    middle = changed(LEFT, j1=0)
    block = Obstacle("block", Box((0.05, 0.08 - 2 * gap, 0.06), Pose((MIDWAY[0], 0, MIDWAY[2] - 0.015))))
    plan(Request(READY, JointGoal(middle)), Scene([block]))
    plan(Request(middle, JointGoal(LEFT)), Scene([block]))


@pytest.mark.parametrize("clearance", [0.001, 0.02, 0.05])
def test_the_chosen_clearance_is_kept(clearance):
    plan(SWING, Scene([WALL]), using=planner(clearance=clearance))


@pytest.mark.parametrize("weight", [3, 5])
def test_a_heavy_load_keeps_the_torque_limits(weight):
    load = HeldObject("load", "panda_hand_tcp", Sphere(0.02), weight=weight)
    start, goal = changed(j1=-1, j2=0.9, j4=-1.0, j6=1.9), changed(j1=1)
    plan(Request(start, JointGoal(goal), held=[load]))


def test_the_flange_of_an_outstretched_arm_keeps_its_speed_limit():
    start = changed(j1=-2, j2=1.5, j4=-0.2, j6=2.5)
    plan(Request(start, JointGoal(changed(start, j1=2, j2=1.0))))


def test_a_line_through_the_arm_itself_is_bent():
    start, goal = (changed(j2=0.3, j4=-2.9, j5=turn, j6=1.2) for turn in (-2, 2))
    request = Request(start, JointGoal(goal))
    assert "apart" in faults(quintic(start, goal, 4), request)
    plan(request)
