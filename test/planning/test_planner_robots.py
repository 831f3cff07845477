"""Arms other than the Panda."""

from dataclasses import replace

import numpy as np
import oracle
import pinocchio as pin
import pytest
from gantry import gantry
from random_problems import pose_goal, random_problem
from trials import READY, SWING, WALL, changed, plan, planner
from ur5 import UR5_URDF, ur5_robot

from stride_ros import (
    Box,
    HeldObject,
    JointGoal,
    Line,
    Obstacle,
    Planner,
    Pose,
    PoseGoal,
    Request,
    Robot,
    Scene,
    Trajectory,
)
from stride_ros.errors import GoalInCollision, GoalOutOfBounds, InvalidInput
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA


def link(name, size, centre):
    return f"""<link name="{name}">
      <collision><origin xyz="{centre}"/><geometry><box size="{size}"/></geometry></collision>
      <inertial><origin xyz="{centre}"/><mass value="2"/>
        <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial></link>"""


def joint(name, kind, parent, child, origin, axis="0 0 1", bounds=""):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
      <origin xyz="{origin}"/><axis xyz="{axis}"/><limit {bounds} velocity="1.5" effort="60"/></joint>"""


CRANE = f"""<robot name="crane">
  {link("track", "2.2 0.1 0.04", "0 0 0")} {link("sled", "0.15 0.15 0.1", "0 0 0")}
  {link("mast", "0.06 0.06 0.4", "0 0 0.2")} {link("boom", "0.5 0.04 0.04", "0.25 0 0")} <link name="hook"/>
  {joint("rail", "prismatic", "track", "sled", "0 0 0.07", "1 0 0", 'lower="-1" upper="1"')}
  {joint("slew", "continuous", "sled", "mast", "0 0 0.05")}
  {joint("luff", "revolute", "mast", "boom", "0 0 0.4", "0 -1 0", 'lower="-0.5" upper="1.5"')}
  {joint("tip", "fixed", "boom", "hook", "0.5 0 0")}
</robot>"""
POST = Obstacle("post", Box((0.1, 0.1, 0.7), Pose((0, 0.4, 0.35))))


@pytest.fixture(scope="module")
def crane():
    limits = {"joint_limits": {name: {"max_acceleration": 4} for name in ("rail", "slew", "luff")}}
    return {
        "using": Planner(Robot.from_text(CRANE, limits=limits)),
        "arm": oracle.read_arm(CRANE, "hook", acceleration=4.0),
    }


@pytest.fixture(scope="module")
def ur5(tmp_path_factory):
    return {
        "using": Planner(ur5_robot(tmp_path_factory.mktemp("ur5"))),
        "arm": oracle.read_arm(UR5_URDF.read_text(), "tool0", acceleration=5.0),
    }


def test_the_fr3_at_full_speed_keeps_its_own_limits():
    result = plan(Request(READY, JointGoal(changed(j1=1.5))), using=planner("fr3"))
    assert abs(result.trajectory.velocities).max() > 2.5


def test_the_fr3_slows_toward_a_bound():
    motion = plan(Request(changed(j4=-1.5), JointGoal(changed(j4=-0.17))), using=planner("fr3")).trajectory
    times = np.linspace(0, motion.duration, 5000)
    assert np.interp(-0.2, motion.sample(times)[:, 3], motion.sample(times, 1)[:, 3]) <= 0.358


def test_the_fr3_leaves_a_bound_that_it_could_not_reach():
    plan(Request(changed(j1=2.7437, j4=-0.1518), JointGoal(READY)), using=planner("fr3"))
    with pytest.raises(GoalOutOfBounds, match=r"fr3_joint4 .* envelope"):
        planner("fr3").plan(Scene(), Request(READY, JointGoal(changed(j4=-0.1518))))


def test_the_fr3_refuses_what_only_the_panda_can_do():
    plan(Request(READY, JointGoal(changed(j6=0.3))))
    with pytest.raises(GoalOutOfBounds, match=r"fr3_joint6 at 0\.3, past its lower bound of 0\.5445"):
        planner("fr3").plan(Scene(), Request(READY, JointGoal(changed(j6=0.3))))


def test_the_fr3_uses_the_general_prior():
    assert plan(SWING, Scene([WALL]), using=planner("fr3", fallback=False)).source == "diffusion"


def test_a_ur5_goes_round_a_wall(ur5):
    start, goal = ((angle, -1.0, 1.6, -2.17, -1.57, 0.0) for angle in (-1.1, 0.8))
    parcel = HeldObject("parcel", "tool0", Box((0.1, 0.1, 0.1), Pose((0, 0, 0.06))), weight=3)
    for end in JointGoal(goal), pose_goal(ur5["arm"].link_pose("tool0", goal)):
        assert plan(Request(start, end, held=[parcel]), Scene([WALL]), **ur5).source == "search"


@pytest.mark.parametrize("seed", range(6))
def test_a_ur5_in_random_clutter(ur5, seed):
    problem = random_problem(ur5["arm"], seed)
    plan(problem.request, problem.scene, **ur5)


def test_a_rail_carries_the_arm_past_a_post(crane):
    request = Request((-0.8, np.pi / 2, 0), JointGoal((0.8, np.pi / 2, 0)))
    assert plan(request, **crane).source == "direct"
    assert plan(request, Scene([POST]), **crane).source == "search"
    plan(Request(request.start, PoseGoal((0.7, 0.45, 0.6))), Scene([POST]), **crane)
    with pytest.raises(GoalOutOfBounds, match=r"rail at 1\.1, past its upper bound of 1"):
        plan(Request(request.start, JointGoal({"rail": 1.1})), **crane)


def test_a_continuous_joint_has_no_bounds(crane):
    assert plan(Request((0, 20, 0), JointGoal((0, 27, 0))), **crane).trajectory.length == pytest.approx(
        7 - 2 * np.pi
    )
    near = crane["arm"].link_pose("hook", (0, 20.3, 0))
    assert plan(Request((0, 20, 0), pose_goal(near)), **crane).trajectory.length < 0.31


@pytest.mark.parametrize("side", [1, -1])
def test_a_continuous_joint_goes_the_short_way_unless_that_is_blocked(crane, side):
    goal = (0, -3.1 * side, 0)
    for wanted in JointGoal(goal), pose_goal(crane["arm"].link_pose("hook", goal)):
        assert plan(Request((0, 3.1 * side, 0), wanted), **crane).trajectory.length < 0.09
    wall = Obstacle("wall", Box((4, 0.02, 3), Pose((-2.15, 0, 1.65))))
    planner = Planner(gantry())
    result = planner.plan(
        Scene([wall]), Request((1.9 * side, 0.2, 0, 0), JointGoal((-1.9 * side, 0.2, 0, 0)))
    )
    assert result.trajectory.positions[-1, 0] == pytest.approx(-1.9 * side)


def test_a_group_may_leave_out_the_joint_that_carries_it(crane):
    srdf = '<robot name="crane"><group name="jib"><chain base_link="sled" tip_link="hook"/></group>'
    srdf += '<disable_collisions link1="sled" link2="mast"/>'
    srdf += '<disable_collisions link1="mast" link2="boom"/></robot>'
    limits = {"joint_limits": {name: {"max_acceleration": 4} for name in ("slew", "luff")}}
    using = Planner(Robot.from_text(CRANE, srdf, limits))
    goal, scene = pose_goal(crane["arm"].link_pose("hook", (-0.1, 2.5, 0))), Scene([POST])
    jib = using.plan(scene, Request({"rail": -0.1, "slew": 0, "luff": 0}, goal)).trajectory
    rows = [
        np.c_[np.full(len(jib.times), rail), values]
        for rail, values in ((-0.1, jib.positions), (0, jib.velocities), (0, jib.accelerations))
    ]
    whole = Trajectory(("rail", *jib.joint_names), jib.times, *rows)
    assert oracle.Problem(crane["arm"], scene, Request((-0.1, 0, 0), goal)).faults(whole) == []
    with pytest.raises(InvalidInput, match="position for rail"):
        using.plan(scene, Request((0, 0), goal))


def test_a_state_may_name_a_fixed_joint():
    start = {f"panda_joint{n}": q for n, q in enumerate(READY, 1)} | {"panda_joint8": 0.3}
    goal = JointGoal({"panda_joint1": 1.0, "panda_hand_joint": 0.0})
    named = planner().plan(Scene(joints={"panda_hand_tcp_joint": 1.0}), Request(start, goal))
    plain = plan(Request(READY, JointGoal({"panda_joint1": 1.0})))
    assert np.array_equal(named.trajectory.positions, plain.trajectory.positions)


def test_a_shelf_that_is_a_link_of_the_urdf_is_avoided():
    shelf = link("shelf", "0.4 0.02 0.4", "0 0 0") + joint(
        "bolt", "fixed", "panda_link0", "shelf", "0.6 0 0.15"
    )
    urdf = (DATA / "urdf/panda.urdf").read_text().replace("hulls/", f"{DATA}/urdf/hulls/")
    limits = read_yaml(DATA / "config/panda_joint_limits.yaml")
    srdf = (DATA / "urdf/panda.srdf").read_text()
    using = Planner(Robot.from_text(urdf.replace("</robot>", f"{shelf}</robot>"), srdf, limits))
    result = using.plan(Scene(), SWING)
    assert oracle.Problem(oracle.panda(), Scene([WALL]), SWING).faults(result.trajectory) == []
    with pytest.raises(GoalInCollision, match="shelf"):
        using.plan(Scene(), replace(SWING, goal=JointGoal({"panda_joint1": 0})))


def test_the_fr3_following_towards_a_bound_takes_seconds():
    start, arm = (-0.16, -1.19, 0.33, -1.72, 2.76, 1.21, 0.81), oracle.fr3()
    pose = pin.SE3ToXYZQUAT(arm.link_pose(arm.tool, start, (0.04, 0.04)))
    waypoint = Pose((-0.12, 0.07, 0.29)) * Pose(pose[:3], pose[3:])
    trajectory, share = planner("fr3").follow(Scene(), start, [waypoint])
    assert share > 0
    assert trajectory.duration < 10


def test_the_fr3s_retreat_along_a_bound_takes_seconds():
    start = 2.3, -1.34, -1.2, -1.32, 2.64, 3.12, -0.21
    request = Request(start, JointGoal(READY), retreat=Line((-0.08, 0.01, 0.17)))
    assert planner("fr3").plan(Scene(), request).trajectory.duration < 10
    plan(request, using=planner("fr3"))
