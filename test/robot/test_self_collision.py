"""The arm keeps clear of itself and of its reflex, whichever description it comes from."""

from functools import cache
from itertools import combinations

import numpy as np
import oracle
import pytest
from described_arms import flange_srdf, published_urdf, with_capsules_only, with_link, with_sc_links
from random_problems import pose_goal
from trials import READY, changed, plan, planner

from stride_ros import Box, JointGoal, Obstacle, Plane, Planner, Pose, PoseGoal, Request, Robot, Scene, Sphere
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import GoalInCollision, StartInCollision
from stride_ros.robot.description import RobotDescription
from stride_ros.trajectory.certify import colliding_pair

ARMS = ["panda", "fr3"]
DOWN = (1, 0, 0, 0)
FOLDED = changed(j4=-2.8, j6=1.2)  # Inside the capsules, with every link clear.


def problem(name):
    return oracle.Problem(getattr(oracle, name)(), Scene(), Request(READY, JointGoal(READY)))


def contact(robot, q, scene=None):
    return colliding_pair(
        build_workcell(robot, scene or Scene(), dict(zip(robot.joint_names, q, strict=True))), q
    )


@cache
def configurations(name):
    """Often at a bound, where links come nearest."""
    arm = getattr(oracle, name)()
    return (
        np.random.default_rng(0)
        .uniform(arm.lower - 0.6, arm.upper + 0.6, (400, 7))
        .clip(arm.lower, arm.upper)
    )


@pytest.mark.parametrize("name", ARMS)
def test_contact_is_found_wherever_the_oracle_finds_it_and_nowhere_else(name):
    robot, truth = Robot.load(name), problem(name)
    gaps = np.array([truth.gap(q, 0.02) for q in configurations(name)])
    found = np.array([bool(contact(robot, q)) for q in configurations(name)])
    assert found[gaps <= 0].all() and not found[gaps > 0.001].any()
    assert 50 < found.sum() < 300


@pytest.mark.parametrize("name", ARMS)
def test_the_pairs_that_are_not_checked_stay_apart(name):
    robot, truth = Robot.load(name), problem(name)
    assert (f"{name}_link2", f"{name}_link6") in robot.checked_pairs
    links = [(a, b) for a, b in truth.pairs if a.name in robot.geometry]
    truth.pairs = [(a, b) for a, b in links if (a.name, b.name) not in robot.checked_pairs]
    assert min(truth.gap(q, 0.1) for q in configurations(name)) > 0.01


def test_neither_an_srdf_nor_a_scene_lets_the_arms_own_links_touch():
    built_in = Robot.load("panda")
    pairs = list(combinations(built_in.geometry, 2))
    disabled = "".join(f'<disable_collisions link1="{a}" link2="{b}" reason="User"/>' for a, b in pairs)
    robot = Robot.from_text(published_urdf("panda", "panda_"), flange_srdf("panda_", disabled))
    assert robot.checked_pairs == built_in.checked_pairs
    wrist = changed(j6=0.0, j5=1.2, j4=-1.0)
    assert contact(built_in, wrist, Scene(allowed=pairs)) == contact(built_in, wrist) is not None
    assert "reflex" in contact(robot, FOLDED, Scene(allowed=pairs))[0]


@pytest.mark.parametrize(("reason", "checked"), [("Never", True), ("User", False)])
def test_a_long_tool_is_checked_against_links_that_the_hand_cannot_reach(reason, checked):
    urdf = with_link(
        published_urdf("panda", "panda_"), "lance", "panda_hand", '<box size="0.02 0.02 0.5"/>', "0 0 0.3"
    )
    disabled = f'<disable_collisions link1="lance" link2="panda_link3" reason="{reason}"/>'
    pairs = Robot.from_text(urdf, flange_srdf("panda_", disabled)).checked_pairs
    assert (("panda_link3", "lance") in pairs) == checked
    assert ("panda_link4", "lance") in pairs and ("panda_link6", "lance") not in pairs


@pytest.mark.parametrize("name", ARMS)
def test_an_end_inside_the_capsules_is_refused_by_the_reflexs_name(name):
    with pytest.raises(GoalInCollision, match="self-collision reflex"):
        planner(name).plan(Scene(), Request(READY, JointGoal(FOLDED)))
    with pytest.raises(StartInCollision, match="self-collision reflex"):
        planner(name).plan(Scene(), Request(FOLDED, JointGoal(READY)))


@pytest.mark.parametrize("name", ARMS)
@pytest.mark.parametrize("position", [(0.137, 0.039, 0.086), (0.25, 0, 0.1), (0.27, 0, 0.2)])
def test_a_pose_near_the_base_is_reached_outside_the_capsules_or_refused(name, position):
    request = Request(READY, PoseGoal(position, DOWN))
    try:
        trajectory = planner(name).plan(Scene(), request).trajectory
    except GoalInCollision:
        assert position[0] < 0.26
    else:
        assert oracle.Problem(getattr(oracle, name)(), Scene(), request).faults(trajectory) == []


@pytest.mark.parametrize("name", ARMS)
@pytest.mark.parametrize("gap", [0.0003, 0.004])
def test_ends_that_graze_the_capsules_are_left_and_reached(name, gap):
    truth, ends = problem(name), []
    truth.pairs = truth.arm.capsule_pairs
    for q in [q for q in configurations(name)[:80] if truth.gap(q) < 0][:6]:
        inside, outside = q + 0.03 * (READY - q), np.array(READY)
        for _ in range(16):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if truth.gap(middle) < gap else (inside, middle)
        ends.append(outside)
    ends = [q for q in ends if problem(name).gap(q) > 0]
    assert len(ends) >= 4
    for start, goal in zip(ends, np.roll(ends, 1, axis=0), strict=True):
        plan(Request(start, JointGoal(goal)), using=planner(name), arm=truth.arm)
    plan(
        Request(READY, pose_goal(truth.arm.link_pose(truth.arm.tool, ends[0]))),
        using=planner(name),
        arm=truth.arm,
    )


def test_capsules_do_not_count_against_obstacles():
    ball = Obstacle("ball", Sphere(0.005, Pose((0.307, 0.0, 0.46))))
    beside_the_shoulder = Obstacle("post", Box((0.01, 0.01, 0.1), Pose((0.085, 0, 0.2))))
    plan(Request(READY, JointGoal(changed(j2=-0.9, j4=-2.2))), Scene([ball, beside_the_shoulder]))


def assert_same_model(robot, name):
    built_in = Robot.load(name)
    assert (robot.checked_pairs, robot.tool_link) == (built_in.checked_pairs, built_in.tool_link)
    assert len(robot.self_collision.capsule_pairs) == len(built_in.self_collision.capsule_pairs)
    for link, geometry in built_in.geometry.items():
        np.testing.assert_allclose(
            np.vstack(robot.geometry[link].hulls), np.vstack(geometry.hulls), atol=1e-9
        )
    assert list(robot.geometry) == list(built_in.geometry)


@pytest.mark.parametrize(
    "srdf", [None, flange_srdf("panda_", '<group name="eye"><link name="camera"/></group>')]
)
def test_a_driver_that_publishes_only_capsules_gets_the_true_shapes(srdf):
    robot = Robot(
        RobotDescription.completed(with_capsules_only(published_urdf("panda", "panda_", masses=False)), srdf)
    )
    assert_same_model(robot, "panda")
    floor = Scene([Obstacle("floor", Plane(Pose((0, 0, -0.001))))], allowed=[("floor", "panda_link0")])
    plan(Request(READY, PoseGoal((0.5, 0, 0.03), DOWN)), floor, using=Planner(robot))


def test_a_shape_of_the_users_own_survives_beside_the_capsules():
    rod = '<collision><origin xyz="0 0 0.3"/><geometry><cylinder radius="0.01" length="0.1"/>'
    rod += "</geometry></collision>"
    urdf = with_capsules_only(published_urdf("panda", "panda_")).replace(
        '"panda_link8">', f'"panda_link8">{rod}'
    )
    (hull,) = Robot.from_text(urdf).geometry["panda_link8"].hulls
    assert hull[:, 2].max() == pytest.approx(0.35)


@pytest.mark.parametrize("srdf", [None, flange_srdf("fr3_")])
def test_sc_links_are_capsules_and_the_tool_is_the_same_with_any_srdf(srdf):
    urdf = with_sc_links(published_urdf("fr3", "fr3_"), "fr3")
    assert_same_model(Robot(RobotDescription.completed(urdf, srdf)), "fr3")
    assert_same_model(Robot.from_text(urdf, srdf), "fr3")


def test_another_arms_sc_links_are_paired_as_its_srdf_says():
    urdf = with_sc_links(published_urdf("panda", "panda_"), "panda").replace("0 -0.316 0", "0 -0.33 0")
    limits = {"joint_limits": {f"panda_joint{n}": {"max_acceleration": 5} for n in range(1, 8)}}
    links = {capsule.link for capsule in Robot.load("panda").self_collision.capsules}
    rules = "".join(f'<disable_default_collisions link="{link}_sc"/>' for link in links)
    rules += '<enable_collisions link1="panda_hand_sc" link2="panda_link1_sc"/>'
    model = Robot.from_text(urdf, flange_srdf("panda_", rules), limits).self_collision
    assert [[model.capsules[n].link for n in pair] for pair in model.capsule_pairs] == [
        ["panda_link1", "panda_hand"]
    ] * 2
    robot = Robot.from_text(urdf, None, limits)
    assert not robot.recognised_as and contact(robot, READY) is None
    assert "reflex" in contact(robot, FOLDED)[0]


def test_a_franka_on_a_rail_keeps_its_capsules_and_limits():
    rail = (
        '<link name="rail"/><joint name="slide" type="prismatic"><parent link="rail"/><child link="base"/>'
        '<limit lower="0" upper="1" velocity="1" effort="500"/></joint></robot>'
    )
    urdf = published_urdf("fr3", "fr3_").replace("</robot>", rail)
    robot = Robot.from_text(urdf, None, {"joint_limits": {"slide": {"max_acceleration": 2}}})
    assert robot.limits.acceleration.tolist() == [2] + [10] * 7
    assert contact(robot, (0.5, *READY)) is None and "reflex" in contact(robot, (0.5, *FOLDED))[0]
