"""Goals, scalings, deadlines and seeds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
import oracle
import pinocchio as pin
import pytest
from random_problems import pose_goal
from trials import LEFT, MIDWAY, READY, RIGHT, SWING, WALL, changed, plan, planner, tool_pose

from stride_ros import Box, JointGoal, Obstacle, Pose, PoseGoal, Request, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import Cancelled, DeadlineExceeded, NoPathFound, Unreachable
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalStates

DOWN = (1, 0, 0, 0)
SEALED = Scene([Obstacle("wall", Box((4, 0.01, 4)))], allowed=[("wall", f"panda_link{n}") for n in range(5)])


def end(result):
    return result.trajectory.positions[-1]


def test_a_joint_goal_is_met_exactly_even_where_the_tool_is_there_already():
    elbow_out = end(plan(Request(changed(j1=1, j3=-1), pose_goal(tool_pose(READY)))))
    assert abs(elbow_out - READY).max() > 0.3
    assert end(plan(Request(READY, JointGoal(elbow_out)))) == pytest.approx(elbow_out, abs=1e-12)


def test_joints_that_a_goal_leaves_out_end_where_they_start():
    assert end(plan(Request(RIGHT, JointGoal({"panda_joint1": 0.9})), Scene([WALL]))) == pytest.approx(LEFT)


def test_named_states():
    result = planner().plan(Scene(), Request("extended", JointGoal("ready")))
    assert end(result) == pytest.approx(READY, abs=1e-3)


@pytest.mark.parametrize(
    "link",
    ["", "panda_hand_tcp", "panda_link8", "panda_hand", "panda_leftfinger", "panda_link4", "panda_link1"],
)
def test_a_pose_goal_for_any_link(link):
    plan(Request(RIGHT, pose_goal(tool_pose(LEFT, link or "panda_hand_tcp"), link=link)), Scene([WALL]))


@pytest.mark.parametrize(
    "goal",
    [
        PoseGoal((0.3, 0.5, 0.3)),
        PoseGoal(quat_xyzw=(0, 0.7, 0, 0.7)),
        PoseGoal((0.3, 0.5, 0.3), DOWN, position_tolerance=0, orientation_tolerance=0),
        PoseGoal((0.3, 0.5, 0.3), DOWN, position_tolerance=1e-5, orientation_tolerance=1e-5),
        PoseGoal((0.3, 0.5, 0.3), DOWN, orientation_tolerance=(0.01, 0.01, np.pi)),
        PoseGoal((0.3, 0.5, 0.1), DOWN, offset=(0.05, 0, 0.2)),
        PoseGoal((0, 0, -0.1), (0, 0, 0, 1), frame="panda_hand_tcp"),
        PoseGoal((0.1, 0, 0.2), DOWN, frame="tray"),
    ],
    ids=["position", "orientation", "exact", "fine", "free yaw", "offset", "own frame", "scene frame"],
)
def test_pose_goals(goal):
    plan(Request(RIGHT, goal), Scene([WALL], frames={"tray": Pose((0.3, 0.4, 0.1), (0, 0, 0.6, 0.8))}))


@pytest.mark.parametrize(
    "loose",
    [
        {"position_tolerance": 0.45},
        {"position_tolerance": (0.01, 0.45, 0.01), "region_quat_xyzw": (0, 0, 1, 1)},
    ],
)
def test_a_tolerance_brings_a_far_goal_within_reach(loose):
    with pytest.raises(Unreachable):
        plan(Request(READY, PoseGoal((1.2, 0, 0.4))))
    plan(Request(READY, PoseGoal((1.2, 0, 0.4), **loose)))


def test_a_tolerance_takes_a_goal_out_of_an_obstacle():
    plan(Request(RIGHT, PoseGoal(MIDWAY, DOWN, position_tolerance=0.25)), Scene([WALL]))


def test_a_near_pose_gets_a_near_solution():
    goal = pose_goal(pin.SE3(np.eye(3), np.array([0.05, 0, 0])) * tool_pose(READY))
    for seed in range(5):
        assert plan(Request(READY, goal), seed=seed).trajectory.length < 0.35


@pytest.mark.parametrize("seed", range(3))
def test_ik_finds_the_one_elbow_that_fits_a_window(seed):
    at = Pose((0.15, 0.08, 0.65), (0, 0.07, 0, 1))
    frame = [Box((0.3, 0.9, 0.02), at * Pose((x, 0, 0))) for x in (0.28, -0.28)]
    frame += [Box((0.9, 0.3, 0.02), at * Pose((0, y, 0))) for y in (0.28, -0.28)]
    scene, robot = Scene([Obstacle("window", frame)]), planner().robot
    cell = build_workcell(robot, scene, dict(zip(robot.joint_names, READY, strict=True)))
    goal = pose_goal(tool_pose((-2.6, -0.8, 0.1, -0.9, 0.5, 0.5, -2.6)))
    end = GoalStates(cell, [goal], np.random.default_rng(seed), Clock()).first()
    assert oracle.Problem(oracle.panda(), scene, Request(READY, goal)).gap(end.q) > 0


def test_a_pose_that_is_met_already_needs_no_motion():
    assert plan(Request(READY, pose_goal(tool_pose(READY)))).trajectory.length == 0


def test_the_quickest_valid_alternative_is_taken():
    goals = [
        JointGoal(changed(RIGHT, j1=2.5)),
        JointGoal(changed(j4=0.0)),
        JointGoal(changed(RIGHT, j1=0.0)),
        PoseGoal((3, 0, 0)),
        JointGoal(LEFT),
    ]
    assert plan(Request(RIGHT, goals), Scene([WALL])).goal_index == 4
    assert (
        plan(
            Request(RIGHT, [*goals, pose_goal(tool_pose(changed(RIGHT, j1=-1.2)))]), Scene([WALL])
        ).goal_index
        == 5
    )


def test_an_alternative_is_taken_when_the_quickest_cannot_be_got_to():
    goals = [JointGoal(LEFT), JointGoal(changed(RIGHT, j7=-2.8))]
    assert plan(Request(RIGHT, goals), SEALED).goal_index == 1


@pytest.mark.parametrize(("velocity", "acceleration"), [(0.5, 0.5), (0.1, 1), (1, 0.1), (1, 0.01)])
def test_scalings_are_kept_and_used(velocity, acceleration):
    request = replace(SWING, velocity_scale=velocity, acceleration_scale=acceleration)
    speed = min(2.175 * velocity, (1.8 * 15 * acceleration) ** 0.5)
    floor = 1.8 / speed + speed / (15 * acceleration)
    assert plan(request).trajectory.duration < 1.1 * floor
    assert plan(request, Scene([WALL])).trajectory.duration < 1.8 * floor


@pytest.mark.parametrize("acceleration", [0.01, 1])
def test_a_hundredth_of_the_speed(acceleration):
    request = Request(READY, JointGoal(changed(j1=0.1)), 0.01, acceleration)
    assert plan(request).trajectory.duration < 1.1 * (0.1 / 0.02175 + 0.145)


@pytest.mark.parametrize("past", [0, 1e-7, 0.0009])
def test_ends_on_a_bound_or_a_rounding_error_past_it(past):
    start, goal = (
        changed(RIGHT, j5=-2.8973 - past, j7=2.8973 + past),
        changed(LEFT, j5=2.8973 + past, j7=2.8973 + past),
    )
    for scene in Scene(), Scene([WALL]):
        plan(Request(start, JointGoal(goal)), scene)
    plan(Request(start, PoseGoal((0.3, 0.5, 0.3), DOWN)), Scene([WALL]))


def test_a_goal_past_a_bound_is_met_within_its_tolerance():
    assert end(plan(Request(READY, JointGoal(changed(j7=2.95), tolerance=0.1))))[6] == pytest.approx(2.8973)


@pytest.mark.parametrize("step", [0, 1e-12, 1e-9, 1e-6, 1e-4, 1e-2])
def test_tiny_moves(step):
    assert plan(Request(READY, JointGoal(np.add(READY, step)))).trajectory.duration < 0.15


def test_the_same_seed_gives_the_same_motion_on_any_thread():
    def points(seed):
        request = Request(RIGHT, pose_goal(tool_pose(LEFT)))
        return planner().plan(Scene([WALL]), request, seed).trajectory.to_message()

    alone = [points(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(points, [*range(4)] * 3)) == alone * 3
    assert alone[0] != alone[1]


def test_sources_are_named_truly():
    assert plan(SWING, Scene([WALL]), using=planner(fallback=False)).source == "diffusion"
    assert plan(SWING, Scene([WALL]), using=planner(prior=None)).source == "search"
    with pytest.raises(NoPathFound, match="fallback search is off"):
        planner(prior=None, fallback=False).plan(Scene([WALL]), SWING)


def test_stages_are_reported_once_each_and_timed():
    stages = []
    result = planner().plan(Scene([WALL]), SWING, on_stage=stages.append)
    assert stages == list(result.timings)
    assert (stages[0], stages[-1]) == ("checking", "certifying")


@pytest.mark.parametrize("goal", [JointGoal(LEFT), pose_goal(tool_pose(LEFT))], ids=["joints", "pose"])
def test_a_hopeless_search_ends_at_its_deadline(goal):
    with pytest.raises(DeadlineExceeded, match=r"within the 0\.2 s allowed"):
        planner().plan(SEALED, Request(RIGHT, goal, timeout=0.2))


@pytest.mark.parametrize("checks", [0, 3, 100])
def test_cancelling_stops_at_the_next_check(checks):
    calls = count()
    with pytest.raises(Cancelled):
        planner().plan(SEALED, replace(SWING, timeout=60), should_stop=lambda: next(calls) >= checks)
    assert next(calls) == checks + 1


def test_hints_and_an_identity_virtual_joint_are_accepted():
    message = {
        "planner_id": "RRTConnect",
        "num_planning_attempts": 10,
        "group_name": "panda_arm",
        "workspace_parameters": {"min_corner": [-1, -1, -1], "max_corner": [1, 1, 1]},
        "start_state": {
            "joint_state": {"name": oracle.panda().joint_names, "position": list(READY)},
            "multi_dof_joint_state": {
                "joint_names": ["virtual_joint"],
                "transforms": [{"translation": [0, 0, 0], "rotation": [0, 0, 0, 1]}],
            },
        },
        "goal_constraints": [{"joint_constraints": [{"joint_name": "panda_joint1", "position": 1}]}],
    }
    plan(Request.from_message(message))
