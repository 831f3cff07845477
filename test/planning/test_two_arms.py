"""A torso with two arms, planned as one and judged by the oracle."""

import json
from dataclasses import replace

import numpy as np
import oracle
import pinocchio as pin
import pytest
from oracle_motion import Mechanism, goes_straight
from trials import stride
from two_arms import READY, limits, srdf, torso, torso_oracle, torso_planner, urdf

from stride_ros import (
    Box,
    CombinedGoal,
    HeldObject,
    JointGoal,
    Line,
    MoveTo,
    Obstacle,
    Pose,
    PoseGoal,
    Replanner,
    Request,
    Scene,
    SequenceRequest,
    Sphere,
    State,
    Trajectory,
    Upright,
)
from stride_ros.collision.workcell import RobotState, build_workcell
from stride_ros.errors import (
    CertificationFailed,
    GoalInCollision,
    GoalTilted,
    InvalidInput,
    UnknownName,
    Unreachable,
    Unsupported,
)
from stride_ros.execution.replanning import remaining_request
from stride_ros.formats.request.request_writer import write_request
from stride_ros.plotting.traces import describe_misses
from stride_ros.trajectory.braking import brakes
from stride_ros.trajectory.certify import check_clearance
from stride_ros.trajectory.quintics import interpolate

TORSO, LEFT, RIGHT = slice(2), slice(2, 8), slice(8, 14)
APART = (0.0, 0.3, 0.9, -0.2, 0.9, 0.4, 0.3, 0.2, -0.9, -0.6, 1.0, -0.3, 0.5, 0.1)
LEFT_OVER = (0.1, 0, -0.6, -0.5, 0.4, 0, 0, 0, 0.6, 0.3, 0.2, 0, 0, 0)
RIGHT_OVER = (0.1, 0, -0.6, 0.3, 0.2, 0, 0, 0, 0.6, -0.5, 0.4, 0, 0, 0)
POST = Scene([Obstacle("post", Box((0.05, 0.05, 0.3), Pose((0.55, -0.62, 0.6))))])
EMPTY = Scene()


def pose_at(q, side):
    pose = pin.SE3ToXYZQUAT(torso_oracle().link_pose(f"{side}_tool", q))
    return PoseGoal(pose[:3], pose[3:], f"{side}_tool")


def both_at(q):
    return CombinedGoal([pose_at(q, "left"), pose_at(q, "right")])


def planned(request, scene=EMPTY):
    request = replace(request, timeout=600)
    result = torso_planner().plan(scene, request)
    plain = replace(request, retreat=None, approach=None)  # The oracle knows the lines of one tool.
    assert oracle.Problem(torso_oracle(), scene, plain).faults(result.trajectory, result.goal_index) == []
    return result.trajectory


def tool_poses(motion, side):
    mechanism, q = Mechanism(torso_oracle().model), motion.sample(np.linspace(0, motion.duration, 3000))
    return mechanism.link_poses(mechanism.frames(q), f"{side}_tool")


def rod(side):
    return HeldObject(
        f"{side} rod", f"{side}_tool", Box((0.02, 0.02, 0.4), Pose((0.03, 0, 0))), [f"{side}5"], 1
    )


def test_crossed_arms_change_places_around_each_other():
    middle = np.mean([LEFT_OVER, RIGHT_OVER], axis=0)
    request = Request(LEFT_OVER, JointGoal(RIGHT_OVER))
    assert oracle.Problem(torso_oracle(), EMPTY, request).gap(middle) <= 0
    planned(request)


def test_what_one_hand_holds_avoids_what_the_other_holds():
    request = Request(LEFT_OVER, JointGoal(RIGHT_OVER), held=[rod("left"), rod("right")])
    planned(request)
    touching = (0, 0, -0.2, -0.2, 0.2, 1.57, 0, 0, 0.2, -0.2, 0.2, 1.57, 0, 0)
    with pytest.raises(GoalInCollision) as caught:
        planned(replace(request, goal=JointGoal(touching)))
    assert any(name.endswith("rod") for name in caught.value.pair)


def test_the_certificate_agrees_with_the_oracle_on_arms_that_sweep_past_each_other():
    robot, random, verdicts = torso(), np.random.default_rng(0), []
    problem = oracle.Problem(torso_oracle(), EMPTY, Request(LEFT_OVER, JointGoal(LEFT_OVER)))
    cell = build_workcell(robot, EMPTY, dict(zip(robot.joint_names, READY, strict=True)))
    for _ in range(12):
        ends = np.array([READY, READY]) + random.uniform(-0.15, 0.15, (2, 14))
        ends[1, [2, 8]] = np.array([-1, 1]) * random.uniform(0.1, 0.6)
        gap = min(problem.gap(q, 0.1) for q in np.linspace(*ends, 60))
        try:
            check_clearance(cell, interpolate(np.arange(2.0), ends, 0 * ends, 0 * ends), 0.02)
            verdicts.append(True)
        except CertificationFailed:
            verdicts.append(False)
        required = min(0.02, *(0.8 * problem.gap(q, 0.1) for q in ends))
        assert gap > required - 1e-4 if verdicts[-1] else gap < 0.03
    assert len(set(verdicts)) == 2


@pytest.mark.parametrize("end", [APART, LEFT_OVER])
def test_each_hand_reaches_its_pose(end):
    planned(Request(READY, both_at(end)), POST)


def test_an_alternative_past_a_bound_is_passed_over():
    motion = planned(Request(READY, [JointGoal({"left0_joint": 9}), JointGoal({"right0_joint": -0.8})]))
    assert motion.positions[-1, 8] == -0.8


def test_poses_that_need_the_torso_are_reached():
    assert planned(Request(READY, both_at((-0.25, 1.2, *APART[2:])))).positions[-1, 1] > 0.6


def test_one_hand_reaches_a_pose_while_other_joints_reach_positions():
    joints = JointGoal({"waist_joint": APART[1], "left0_joint": 1.0})
    planned(Request(READY, CombinedGoal([joints, pose_at(APART, "right")])))


@pytest.mark.parametrize(
    ("asked", "still"),
    [
        (Request(READY, pose_at(APART, "right"), approach=Line((0.05, 0, 0), "tool")), [LEFT]),
        (Request(READY, JointGoal({"right0_joint": -1.5})), [TORSO, LEFT]),
        (
            Request(READY, replace(pose_at((*READY[:2], *APART[2:]), "right"), link=""), group="right"),
            [TORSO, LEFT],
        ),
        (Request(State(READY, np.eye(14)[8] / 2), JointGoal({"right0_joint": -1.5})), [TORSO, LEFT]),
    ],
)
def test_an_arm_that_the_request_leaves_out_stands_still(asked, still):
    beside = torso_oracle().link_pose("left_tool", READY).translation + np.array([0, 0.065, 0])
    scene = Scene([*POST.obstacles, Obstacle("near", Box((0.05, 0.05, 0.05), Pose(beside)))])
    motion = torso_planner().plan(scene, replace(asked, timeout=600)).trajectory
    assert np.ptp(motion.positions[:, RIGHT], axis=0).max() > 0.3
    for joints in still:
        assert abs(motion.positions[:, joints] - READY[joints]).max() < 2e-6


def test_lines_speed_caps_and_upright_hold_for_each_moving_hand():
    end, shift = np.add(READY, np.eye(14)[2] * 0.5 - np.eye(14)[8] * 0.5), np.array([0, 0, -0.05])
    motion = planned(
        Request(READY, both_at(end), approach=Line(shift), keep=Upright(0.1), max_cartesian_speed=0.2)
    )
    for side in "left", "right":
        poses = tool_poses(motion, side)
        speeds = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1) * 2999 / motion.duration
        assert 0.1 < speeds.max() <= 0.2
        assert (poses[:, 2, :3] @ poses[0, 2, :3]).min() >= np.cos(0.1)
        assert goes_straight(poses[::-1], -shift)


def test_both_arms_leave_a_moving_state_and_can_brake():
    motion = planned(Request(State(READY, np.linspace(-0.3, 0.6, 14)), both_at(APART)), POST)
    robot = torso()
    cell = build_workcell(robot, POST, dict(zip(robot.joint_names, READY, strict=True)))
    brake = next(brakes(cell.space.arm.joints, motion, motion.duration / 3))
    assert not brake.velocities[-1].any()
    assert (
        abs(motion.sample(np.linspace(0, motion.duration, 4000)) - brake.positions[-1]).max(axis=1).min()
        < 1e-3
    )


def test_a_sequence_moves_one_arm_and_then_the_other():
    steps = [
        MoveTo(JointGoal({"left0_joint": 1.0}), blend_radius=0.05),
        MoveTo(pose_at((*READY[:8], *APART[8:]), "right")),
        MoveTo(both_at(READY)),
    ]
    first, second, third = (
        move.trajectory
        for move in torso_planner().plan_sequence(EMPTY, SequenceRequest(READY, steps, timeout=600)).moves
    )
    assert (
        np.ptp(first.positions[:, RIGHT], axis=0).max()
        < 1e-9
        > np.ptp(second.positions[:, LEFT], axis=0).max()
    )
    assert (
        oracle.Problem(torso_oracle(), EMPTY, Request(third.positions[0], steps[2].goal)).faults(third) == []
    )


def test_a_line_moves_the_tool_of_the_sequences_group():
    request = SequenceRequest(READY, [MoveTo(Line((0, 0, 0.05)))], timeout=600, group="right")
    [move] = torso_planner().plan_sequence(EMPTY, request).moves
    assert goes_straight(tool_poses(move.trajectory, "right"), np.array([0, 0, 0.05]))
    assert np.ptp(move.trajectory.positions[:, :8], axis=0).max() < 1e-9


def test_an_arm_that_ends_where_it_starts_makes_way_but_no_retreat():
    end = (*READY[:8], *APART[8:])
    motion = planned(Request(READY, JointGoal(end), retreat=Line((0, 0, 0.05))))
    assert goes_straight(tool_poses(motion, "right"), np.array([0, 0, 0.05]))
    assert np.ptp(motion.positions[:, LEFT], axis=0).max() < 0.05


def test_the_replanner_takes_a_pose_for_each_hand():
    replanner = Replanner(torso_planner(), POST, max_speed=1.0)
    replanner.set_goal(both_at(APART))
    commands = (replanner.update(0.01 * cycle, READY, np.zeros(14)) for cycle in range(5000))
    end = next(filter(None, commands)).trajectory.positions[-1]
    for tool in torso().tool_links:
        reached, wanted = (torso_oracle().link_pose(tool, q).homogeneous for q in (end, APART))
        assert reached == pytest.approx(wanted, abs=2e-3)


def followed(replanner, goals, cycles=400):
    """The joints in each cycle of an ideal arm that is given one goal after another."""
    q, v, path = np.array(READY, float), np.zeros(14), []
    for cycle in range(cycles):
        if replanner.motion:
            q, v, _ = replanner.motion.setpoints(0.02 * cycle)[:, 0]
        if cycle in goals:
            goals[cycle]()
        replanner.update(0.02 * cycle, q, v)
        path.append(q)
        if cycle > max(goals) and replanner.status.phase in ("arrived", "failed"):
            break
    return np.array(path)


def beside(side, gap):
    """A ball that is nearer to a hand than the optimiser likes."""
    place = torso_oracle().link_pose(f"{side}_tool", READY).translation
    return Obstacle("ball", Sphere(0.02, Pose(place + np.array([0, 0, gap]))))


@pytest.mark.parametrize("by_pose", [False, True])
@pytest.mark.parametrize("passer_by", [False, True])
def test_the_replanner_leaves_the_other_arm_and_the_torso_still(by_pose, passer_by):
    far = Obstacle("cart", Sphere(0.1, Pose((3, 3, 0))), velocity=(0.1, 0, 0))
    replanner = Replanner(torso_planner(), Scene([beside("left", 0.11), *[far] * passer_by]))

    def aim(share):
        q = np.array(READY) + share * np.subtract(APART, READY) * (np.arange(14) >= 8)
        joints = JointGoal(dict(zip(torso().joint_names[RIGHT], q[RIGHT], strict=True)))
        goal = replace(pose_at(q, "right"), link="") if by_pose else joints
        return lambda: replanner.set_goal(goal, group="right")

    path = followed(replanner, {3 * n: aim(0.1 + 0.05 * n) for n in range(5)})
    assert replanner.status.phase == "arrived" and np.ptp(path[:, RIGHT], axis=0).max() > 0.1
    assert np.ptp(path[:, :8], axis=0).max() < 1e-9


def test_an_idle_arm_dodges_what_would_hit_it():
    ball = replace(beside("left", 0.5), velocity=(0, 0, -0.3))
    replanner = Replanner(torso_planner(), Scene([ball]))
    goal = JointGoal({torso().joint_names[8]: READY[8] - 0.2})
    path = followed(replanner, {0: lambda: replanner.set_goal(goal), 150: lambda: None}, 150)
    tools = np.array([torso_oracle().link_pose("left_tool", q).translation for q in path])
    centres = ball.shapes[0].pose.position + 0.02 * np.arange(len(path))[:, None] * ball.velocity
    assert np.linalg.norm(tools - centres, axis=1).min() > 0.04


def test_the_replanner_keeps_the_moving_hand_upright():
    replanner = Replanner(torso_planner(), EMPTY)
    goal = JointGoal({torso().joint_names[9]: READY[9] + 0.4})
    path = followed(replanner, {0: lambda: replanner.set_goal(goal, keep=Upright(0.05))}, 20)
    assert isinstance(replanner.status.error, GoalTilted) and not np.ptp(path, axis=0).any()


def test_the_replanner_refuses_a_goal_outside_its_group():
    replanner = Replanner(torso_planner(), EMPTY)
    path = followed(replanner, {0: lambda: replanner.set_goal(JointGoal(APART), group="right")})
    assert "not in the group" in str(replanner.status.error) and not np.ptp(path, axis=0).any()


def test_the_rest_of_a_request_is_about_the_same_arm():
    start = dict(zip(torso().joint_names, READY, strict=True))
    request = Request(start, JointGoal({torso().joint_names[9]: READY[9] + 0.2}), keep=Upright(0.5))
    motion = torso_planner().plan(EMPTY, replace(request, timeout=600)).trajectory
    now = dict(zip(start, motion.positions[-1], strict=True))
    rest = remaining_request(torso(), EMPTY, request, motion, now)
    assert tuple(rest.goal.positions) == torso().joint_names[RIGHT]
    assert rest.keep.max_tilt == pytest.approx(0.3, abs=0.005)


def test_the_points_that_were_passed_are_measured_on_the_hand_that_moved():
    goal = JointGoal({torso().joint_names[8]: READY[8] - 0.3})
    result = torso_planner().plan(EMPTY, Request(READY, goal, timeout=600))
    start = RobotState.of(torso(), dict(zip(torso().joint_names, READY, strict=True)))
    point = tuple(torso_oracle().link_pose("right_tool", READY).translation)
    assert describe_misses(start, result, [point]) == "passed within 0.0 mm"


def test_a_start_may_name_joints_that_the_urdf_lacks_only_if_it_gives_all_the_others():
    start = dict(zip(torso().joint_names, READY, strict=True)) | {"wheel": 1.0}
    scene, goal = Scene(joints=start), JointGoal(APART)
    assert torso_planner().plan(scene, Request(start, goal, timeout=600)).trajectory.positions[
        0
    ].tolist() == list(READY)
    del start["left0_joint"]
    with pytest.raises(UnknownName, match="no joint 'wheel'"):
        torso_planner().plan(scene, Request(start, goal))


def test_the_benchmark_takes_an_arms_folder(capsys, tmp_path):
    family = tmp_path / "torso/problems/open"
    family.mkdir(parents=True)
    request = write_request(Request(READY, JointGoal(APART), timeout=600, group="all"), torso())
    for name, text in {
        "torso.urdf": urdf(),
        "torso.srdf": srdf(),
        "joint_limits.yaml": json.dumps(limits()),
        "problems/open/scene0001.yaml": "world: {}",
        "problems/open/request0001.yaml": json.dumps(request),
    }.items():
        (tmp_path / "torso" / name).write_text(text)
    out = tmp_path / "out/open"
    assert stride(capsys, "bench", "mbm", tmp_path / "torso", "--pose-goals", "--save", out.parent)[0] == 0
    posed = Request.load(out / "request0001.yaml")
    assert [part.link for part in posed.goal.goals] == ["left_tool", "right_tool"]
    assert (
        oracle.Problem(torso_oracle(), EMPTY, posed).faults(Trajectory.load(out / "trajectory0001.json"))
        == []
    )


def test_a_combined_goal_is_one_constraints_message():
    goal = CombinedGoal([JointGoal({"waist_joint": 0.2}), *both_at(APART).goals])
    message = write_request(Request(READY, goal), torso())
    [constraints] = message["goal_constraints"]
    assert [each["link_name"] for each in constraints["position_constraints"]] == ["left_tool", "right_tool"]
    assert Request.from_message(message).goal == goal


@pytest.mark.parametrize(
    ("goal", "group", "error", "text"),
    [
        (
            CombinedGoal([pose_at(APART, "left"), PoseGoal((3, 0, 0), link="right_tool")]),
            "",
            Unreachable,
            "put right_tool at",
        ),
        (
            CombinedGoal([pose_at(APART, "left"), PoseGoal((0, 0, 1), link="left2")]),
            "",
            Unsupported,
            "on one arm",
        ),
        (pose_at(APART, "left"), "right", InvalidInput, "left5_joint, which is not in the group 'right'"),
        (JointGoal({"waist_joint": 1}), "arms", InvalidInput, "waist_joint, which is not in the group"),
    ],
)
def test_a_refusal_names_the_arm(goal, group, error, text):
    with pytest.raises(error, match=text):
        planned(Request(READY, goal, group=group))
