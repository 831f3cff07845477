"""A pose is refused early only on a proof."""

import numpy as np
import pytest
from gantry import gantry
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from trials import LEFT, READY, TABLE, plan, planner, table_below, tool_pose

from stride_ros import Box, CombinedGoal, Cylinder, Obstacle, Pose, PoseGoal, Request, Scene, Sphere, errors
from stride_ros.collision.workcell import build_workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.cores import link_cores
from stride_ros.planning.pose_sampler import PoseSampler

DOWN, LEVEL = (1, 0, 0, 0), (1, 0, 1, 0)


@pytest.mark.parametrize(
    ("goal", "error"),
    [
        (PoseGoal((0.5, 0, -0.03), DOWN), errors.GoalInCollision),
        (PoseGoal((0.5, 0, -0.03), DOWN, orientation_tolerance=(0.01, 0.01, np.pi)), errors.GoalInCollision),
        (PoseGoal((0.9, 0, 0.3), DOWN), errors.Unreachable),
        (PoseGoal((0.96, 0, 0.3)), errors.Unreachable),
        (PoseGoal((0.83, 0, 0.2), DOWN, orientation_tolerance=(0.01, 0.01, np.pi)), errors.Unreachable),
        (PoseGoal((0.5, 0, -0.03)), errors.GoalInCollision),
        (PoseGoal((0.5, 0, -0.03), LEVEL, orientation_tolerance=(0.01, 0.01, np.pi)), errors.GoalInCollision),
        (PoseGoal((0.5, 0, -0.03), DOWN, orientation_tolerance=1.0, euler=True), errors.GoalInCollision),
        (PoseGoal((0.6, 0, 0.9), DOWN, orientation_tolerance=(0.2, 0.2, np.pi)), errors.Unreachable),
    ],
)
def test_one_batch_of_ik_refuses_a_hopeless_pose(goal, error, monkeypatch):
    using, batches, solve = planner(), [], PoseSampler.solve
    monkeypatch.setattr(PoseSampler, "solve", lambda *given: batches.append(given) or solve(*given))
    with pytest.raises(error):
        using.plan(Scene([TABLE]), Request(READY, goal))
    assert len(batches) == 1


@pytest.mark.parametrize("name", ["panda", "gantry"])
def test_no_pose_that_the_arm_can_meet_is_too_far(name):
    robot, random = planner().robot if name == "panda" else gantry(), np.random.default_rng(0)
    cell = build_workcell(robot, Scene(), dict.fromkeys(robot.joint_names, 0.0))
    for _ in range(300):
        q = random.uniform(*np.clip([robot.limits.lower, robot.limits.upper], -3, 3))
        if name == "panda":  # Stretched out, where the bound is tight.
            q[3:5] = random.normal((-0.467, 0), 0.1)
        pose, offset = cell.link_pose("", q), random.uniform(-0.3, 0.3, 3)
        shift, turn = random.uniform(-0.3, 0.3, (2, 3)) * random.choice([0, 1], (2, 3))
        goal = PoseGoal(
            pose[:3] @ [*offset, 1] + shift,
            (Rotation.from_rotvec(turn) * Rotation.from_matrix(pose[:3, :3])).as_quat(),
            offset=offset,
            position_tolerance=abs(shift) + 1e-6,
            orientation_tolerance=abs(turn) + 1e-6,
        )
        sampler = PoseSampler(cell, goal)
        assert sampler.is_met(q) and not sampler.is_hopeless(cell, Clock(), False)


@pytest.mark.parametrize("name", ["panda", "fr3"])
def test_each_core_lies_within_a_hull_of_its_link(name):
    for shape in planner(name).robot.geometry.values():
        cores, faces = link_cores(shape), [ConvexHull(hull).equations for hull in shape.hulls]
        depths = [-(cores[:, :3] @ each[:, :3].T + each[:, 3]).max(axis=1) for each in faces]
        assert (np.max(depths, axis=0) >= cores[:, 3] - 2e-4).all()


def snug_obstacles(cell, random):
    """Shapes all round the hand, each a hair's breadth from it."""
    q, robot, carrier = np.array(cell.start.q), cell.start.robot, cell.mount("")[0]
    corners = np.vstack(
        [
            np.c_[hull, np.ones(len(hull))] @ cell.link_pose(link, q)[:3].T
            for link, shape in robot.geometry.items()
            if cell.mount(link)[0] == carrier
            for hull in shape.hulls
        ]
    )
    for n, turn in enumerate(Rotation.random(24, random)):
        way = turn.apply((0, 0, 1))
        pose = Pose(corners[(corners @ way).argmax()] + 0.2002 * way, turn.as_quat())
        yield Obstacle(f"{n}", (Box((1, 1, 0.4), pose), Cylinder(0.5, 0.4, pose), Sphere(0.2, pose))[n % 3])


@pytest.mark.parametrize("name", ["panda", "fr3"])
@pytest.mark.parametrize("kind", ["position", "rotation vector", "Euler angles"])
def test_the_one_pose_in_which_the_hand_fits_is_never_ruled_out(name, kind):
    robot, random, euler = planner(name).robot, np.random.default_rng(1), kind == "Euler angles"
    for _ in range(25):
        q = random.uniform(robot.limits.lower, robot.limits.upper)
        joints = dict(zip(robot.joint_names, q, strict=True))
        bare = build_workcell(robot, Scene(), joints)
        cell, pose = (
            build_workcell(robot, Scene([*snug_obstacles(bare, random)]), joints),
            bare.link_pose("", q),
        )
        offset, shift = random.uniform(-0.05, 0.05, 3), random.uniform(-0.002, 0.002, 3)
        angles, held = (
            random.uniform(-1.5, 1.5, 3) * random.choice([0, 1], 3),
            Rotation.from_matrix(pose[:3, :3]),
        )
        wanted = (
            held * Rotation.from_euler("XYZ", angles).inv() if euler else Rotation.from_rotvec(-angles) * held
        )
        goal = PoseGoal(
            pose[:3] @ [*offset, 1] + shift,
            None if kind == "position" else wanted.as_quat(),
            offset=offset,
            position_tolerance=abs(shift) + 1e-6,
            orientation_tolerance=abs(angles) * random.uniform(1, 1.2) + 1e-6,
            euler=euler,
        )
        sampler = PoseSampler(cell, goal)
        assert sampler.is_met(q) and not sampler.is_hopeless(cell, Clock(), True)


def test_what_the_hand_may_touch_buries_nothing():
    links, goal = planner().robot.geometry, PoseGoal((0.5, 0, -0.03), DOWN)
    cell = build_workcell(
        planner().robot,
        Scene([TABLE], allowed=[(TABLE.name, link) for link in links]),
        dict(zip(planner().robot.joint_names, READY, strict=True)),
    )
    assert not PoseSampler(cell, goal).is_hopeless(cell, Clock(), True)


def test_one_hopeless_pose_refuses_a_goal_for_two_arms(monkeypatch):
    using, batches, solve = planner("dual_fr3"), [], PoseSampler.solve
    monkeypatch.setattr(PoseSampler, "solve", lambda *given: batches.append(given) or solve(*given))
    places = (0.4, 0.3, 0.4), (2, -0.3, 0.4)
    goal = CombinedGoal(
        [PoseGoal(at, DOWN, link) for at, link in zip(places, using.robot.tool_links, strict=True)]
    )
    with pytest.raises(errors.Unreachable):
        using.plan(Scene(), Request("ready", goal))
    assert len(batches) == 2


def test_a_pose_whose_tolerance_reaches_out_of_the_obstacle_is_planned():
    pose = Pose.from_matrix(tool_pose(LEFT).homogeneous)
    surface = table_below(LEFT, 0.002).shapes[0].pose.position
    table = Obstacle("table", Box((0.3, 0.3, 0.1), Pose(np.add(surface, (0, 0, 0.012)))))
    plan(Request(READY, PoseGoal(pose.position, pose.quat_xyzw, position_tolerance=0.03)), Scene([table]))


def test_a_hand_that_fits_a_slot_only_when_turned_is_not_buried():
    walls = [Obstacle(f"wall {y}", Box((0.4, 0.1, 0.1), Pose((0.5, y, 0.25)))) for y in (-0.1, 0.1)]
    scene, goal = Scene(walls), PoseGoal((0.5, 0, 0.22), DOWN, orientation_tolerance=(0.001, 0.001, np.pi))
    cell = build_workcell(planner().robot, scene, dict(zip(planner().robot.joint_names, READY, strict=True)))
    exact = PoseSampler(cell, PoseGoal(goal.position, DOWN))
    loose = PoseSampler(cell, goal)
    assert exact.is_hopeless(cell, Clock(), True) and not loose.is_hopeless(cell, Clock(), True)
    plan(Request(READY, goal), scene)
