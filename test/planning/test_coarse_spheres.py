"""Spheres steer and hulls decide: what the hulls pass is planned, however badly the spheres fit."""

from functools import cache

import numpy as np
import oracle
import pytest
from trials import FINGERS, READY, changed, plan, planner, tool_pose

from stride_ros import (
    Box,
    HeldObject,
    JointGoal,
    Line,
    Obstacle,
    PassThrough,
    Place,
    Planner,
    Pose,
    PoseGoal,
    Request,
    Robot,
    Scene,
)
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.spheres import clearances
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.planning.states import start_cell

GAP = 0.01
LINKS = {
    "rail": ("4 0.4 0.2", "0 0 -0.1"),
    "sled": ("0.3 0.3 0.02", f"0 0 {GAP + 0.01}"),
    "turret": ("0.1 0.1 0.4", "0 0 0.2"),
    "boom": ("0.4 0.05 0.05", "0.3 0 0"),
    "jib": ("0.3 0.04 0.04", "0.15 0.06 0"),
}
JOINTS = (
    ("slide", "prismatic", "0 0 0", "1 0 0", 1.8),
    ("slew", "revolute", "0 0 0.04", "0 0 1", 3),
    ("luff", "revolute", "0 0 0.38", "0 -1 0", 1.5),
    ("nod", "revolute", "0.5 0 0", "0 -1 0", 2),
)
NEIGHBOURS = [("sled", "turret"), ("turret", "boom"), ("boom", "jib")]
POST = Obstacle("post", Box((0.1, 0.1, 1.5), Pose((0, 0.5, 0.75))))
WEST, EAST = (-1.3, 1.57, 0, 0), (1.2, 1.57, 0, 0)


@cache
def on_a_rail():
    urdf = '<robot name="crane"><link name="tip"/>'
    for name, (size, centre) in LINKS.items():
        urdf += f"""<link name="{name}">
          <collision><origin xyz="{centre}"/><geometry><box size="{size}"/></geometry></collision>
          <inertial><mass value="2"/>
            <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
        </link>"""
    for (name, kind, origin, axis, bound), parent, child in zip(JOINTS, LINKS, list(LINKS)[1:], strict=False):
        urdf += f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
          <origin xyz="{origin}"/><axis xyz="{axis}"/>
          <limit lower="{-bound}" upper="{bound}" velocity="1.5" effort="200"/></joint>"""
    urdf += """<joint name="end" type="fixed"><parent link="jib"/><child link="tip"/>
      <origin xyz="0.3 0.06 0"/></joint></robot>"""
    pairs = "".join(f'<disable_collisions link1="{a}" link2="{b}"/>' for a, b in NEIGHBOURS)
    limits = {"joint_limits": {name: {"max_acceleration": 4} for name, *_ in JOINTS}}
    robot = Robot.from_text(urdf, f'<robot name="crane">{pairs}</robot>', limits, tool="tip")
    return {"using": Planner(robot), "arm": oracle.read_arm(urdf, "tip", NEIGHBOURS, acceleration=4.0)}


def test_the_rails_spheres_overlap_the_sleds_where_the_hulls_are_apart():
    space = start_cell(on_a_rail()["using"].robot, Scene(), WEST, ()).space
    along = np.linspace(WEST, EAST, 100)
    every_pair = space._replace(arm=space.arm._replace(steered_pairs=space.arm.pairs))
    assert clearances(every_pair, along, 0.1).min() < -0.01
    assert hull_clearances(space, along, 0.1) == pytest.approx(GAP, abs=1e-4)


def test_hull_clearances_are_coals():
    scene, random = (
        Scene([Obstacle("ball", Box((0.3, 0.2, 0.4), Pose((0.5, 0.1, 0.3))))]),
        np.random.default_rng(0),
    )
    states = np.add(READY, random.uniform(-0.5, 0.5, (40, 7)))
    space = start_cell(planner().robot, scene, READY, ()).space
    problem = oracle.Problem(oracle.panda(), scene, Request(READY, JointGoal(READY)))
    problem.pairs = [pair for pair in problem.pairs if pair[0].name == "ball"]
    found = hull_clearances(space._replace(arm=space.arm.without_self_collision()), states, 0.1)
    assert np.maximum(found, 0) == pytest.approx([max(problem.gap(q, 0.1), 0) for q in states], abs=0.003)


@pytest.mark.parametrize("start", np.linspace(-1.7, 0.9, 6))
def test_an_arm_slides_straight_along_its_rail(start):
    assert plan(Request((start, 0, 0, 0), JointGoal(EAST)), **on_a_rail()).source == "direct"


@pytest.mark.parametrize("seed", range(4))
def test_it_slides_past_a_post(seed):
    motion = plan(Request(WEST, JointGoal(EAST)), Scene([POST]), seed=seed, **on_a_rail()).trajectory
    assert motion.duration < 1.5 * 2.5 / 1.5 + 0.4


@pytest.mark.parametrize("x", np.linspace(-1.4, 1.4, 5))
def test_it_reaches_a_place_just_above_the_rail(x):
    plan(Request(WEST, PoseGoal((x, 0.1, 0.035))), Scene([POST]), **on_a_rail())


def test_it_follows_lines_along_the_rail():
    plan(Request(WEST, JointGoal(EAST), retreat=Line((0.4, 0, 0))), Scene([POST]), **on_a_rail())


def test_it_pursues_objectives():
    point, request = (0.6, -0.4, 0.6), Request(WEST, JointGoal(EAST), timeout=60)
    assert plan(request, Scene([POST]), objective=PassThrough(point), **on_a_rail()).score > -0.03
    region = Request(WEST, PoseGoal((0.5, 0, 0.6), position_tolerance=(1, 0.1, 0.1)), timeout=60)
    assert plan(region, objective=Place(lambda places: -abs(places[:, 0] - 1.1)), **on_a_rail()).score > -0.03


PLATE = HeldObject("plate", "panda_hand_tcp", Box((0.5, 0.5, 0.004), Pose((0.15, 0, 0))), FINGERS)


def slot(gap):
    """Two boards, through which the plate's outer edge passes when the base turns."""
    height = tool_pose(READY).translation[2]
    sides = [Pose((0.75, 0, height + side * (0.002 + gap + 0.5))) for side in (-1, 1)]
    return Obstacle("slot", [Box((0.3, 0.02, 1), pose) for pose in sides])


def test_a_plate_passes_a_slot_that_its_spheres_do_not():
    request, scene = Request(changed(j1=-1), JointGoal(changed(j1=1))), Scene([slot(0.007)], [PLATE])
    assert clearances(start_cell(planner().robot, scene, READY, ()).space, np.array([READY]), 0.1) < -0.004
    plan(request, scene)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_a_gap_that_only_the_hulls_fit(seed):
    """The boom has to swing in line with the rail, through a door that clears the sled by 7 mm."""
    jambs = [Box((0.05, 2, 3), Pose((0, side * (1 + 0.15 + 0.007), 1.51))) for side in (-1, 1)]
    load = HeldObject("board", "sled", Box((0.5, 0.3, 0.3), Pose((0, 0, 0.17))), ["turret"])
    scene = Scene([Obstacle("door", jambs)], [load])
    space = start_cell(on_a_rail()["using"].robot, scene, WEST, ()).space
    for clearance, finds in (None, False), (0.005, True):
        search = RRTConnect(space, np.array(WEST), [np.array(EAST)], np.random.default_rng(seed), clearance)
        assert any(search.grow(50) for _ in range(40)) == finds
    plan(Request(WEST, JointGoal(EAST), timeout=60), scene, seed=seed, **on_a_rail())
