"""MotionPlanRequest messages."""

from pathlib import Path

import pytest
import yaml

from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.planning.request import JointGoal, PoseGoal, Request
from stride_ros.planning.start_state import State
from stride_ros.scene.scene import HeldObject

JOINT = "joint_constraints: [{joint_name: a, position: 1}]"
GOAL = f"goal_constraints: [{{{JOINT}}}]\n"
TURN = "orientation_constraints: [{link_name: hand, header: {frame_id: bench}, orientation: {w: 1}}]"


def position(primitives="{type: 2, dimensions: [0.01]}", poses="{position: {z: 1}}", link="hand"):
    region = f"{{primitives: [{primitives}], primitive_poses: [{poses}]}}"
    return f"position_constraints: [{{link_name: {link}, constraint_region: {region}}}]"


def goal(*parts):
    return f"goal_constraints: [{{{', '.join(parts)}}}]"


def read(text):
    return Request.from_message(yaml.safe_load(text))


def test_reads_a_whole_request():
    assert Request.load(Path(__file__).parents[1] / "samples/reach.yaml") == Request(
        {"shoulder": 0, "elbow": -0.75},
        [
            JointGoal({"shoulder": 1.25, "elbow": -2}, {"shoulder": (1e-4, 0.01)}),
            PoseGoal(
                (0.1, 0.2, 0.3),
                (1, 0, 0, 0),
                link="hand",
                frame="table",
                position_tolerance=0.005,
                orientation_tolerance=(0.01, 0.02, 3),
                offset=(0, 0, 0.1),
                orientation_frame="world",
            ),
        ],
        velocity_scale=0.5,
        timeout=2.5,
        held=[HeldObject("can", "hand", touch_links=["left_finger", "right_finger"], weight=0.35)],
        group="arm",
    )


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "start_state: {is_diff: true, joint_state: {name: [], position: []}}",
        "max_velocity_scaling_factor: 0\nmax_acceleration_scaling_factor: 1\nallowed_planning_time: -1",
        "smoothness_level: 0.0\nplanner_id: PTP\npipeline_id: pilz_industrial_motion_planner",
        "path_constraints: {name: '', joint_constraints: []}\ntrajectory_constraints: {constraints: []}",
        "cartesian_speed_limited_link: hand\nmax_cartesian_speed: 0.0\npipeline_id: ompl",
    ],
)
def test_unset_fields_give_the_defaults(rest):
    assert read(GOAL + rest) == Request(None, JointGoal({"a": 1}))


def test_each_region_is_an_alternative():
    shapes = "{type: sphere, dimensions: [0.01]}, {type: box, dimensions: [0.2, 0.4, 0.6]}"
    poses = "{position: [1, 0, 0]}, {position: [0, 1, 0], orientation: [0, 0, 1, 0]}"
    assert read(goal(position(shapes, poses))).goals == (
        PoseGoal((1, 0, 0), link="hand", position_tolerance=0.01),
        PoseGoal((0, 1, 0), link="hand", position_tolerance=(0.1, 0.2, 0.3), region_quat_xyzw=(0, 0, 1, 0)),
    )


def test_an_orientation_alone():
    expected = PoseGoal(None, (0, 0, 0, 1), "hand", "bench", orientation_tolerance=1e-4, euler=True)
    assert read(goal(TURN)).goal == expected


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "goal_constraints is missing"),
        ("world: {}", "a scene, not a request"),
        (goal(), r"goal_constraints\[0\]: the goal has no constraints"),
        (GOAL + "max_velocity_scaling: 0.1", "did you mean 'max_velocity_scaling_factor'"),
        (GOAL + "max_velocity_scaling_factor: .nan", "max_velocity_scaling_factor"),
        (GOAL + "max_velocity_scaling_factor: 10", "from 0 to 1"),
        (GOAL + "max_acceleration_scaling_factor: -0.1", "from 0 to 1"),
        (GOAL + "max_velocity_scaling_factor: 10%", "must be a number"),
        (GOAL.replace("1", ".inf"), r"joint_constraints\[0\] \('a'\): position must be finite"),
        (GOAL.replace("1", "1, tolerance_above: -1"), "tolerance_above"),
        (GOAL.replace("1}", "1}, {joint_name: a}"), "'a' appears more than once"),
        (goal(position(poses="")), "primitive_poses"),
        (goal(position("", "")), "needs a sphere or a box"),
        (goal(TURN.replace("w: 1", "w: 0")), "quaternion"),
    ],
)
def test_refuses_faults(text, error):
    with pytest.raises(MalformedFile, match=error):
        read(text)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (GOAL + f"path_constraints: {{{JOINT}}}", "path_constraints.joint_constraints"),
        (GOAL + f"trajectory_constraints: {{constraints: [{{{JOINT}}}]}}", "trajectory_constraints"),
        (GOAL + "planner_id: POLYLINE\nsmoothness_level: 0.5", "POLYLINE is not supported"),
        (goal(JOINT, "visibility_constraints: [{}]"), "visibility"),
        (goal(TURN.replace("}]", "}, {link_name: hand, orientation: {w: 1}}]")), "at most"),
        (goal(position("{type: cylinder, dimensions: [1, 1]}")), "not a cylinder"),
    ],
)
def test_refuses_what_it_would_ignore(text, error):
    with pytest.raises(Unsupported, match=error):
        read(text)


@pytest.mark.parametrize(("speed", "start"), [(0.3, State({"a": 0.0}, {"a": 0.3})), (0.01, {"a": 0.0})])
def test_a_start_moves_unless_its_speed_is_noise(speed, start):
    state = {"joint_state": {"name": ["a"], "position": [0], "velocity": [speed]}}
    goal = {"joint_constraints": [{"joint_name": "a", "position": 1}]}
    assert Request.from_message({"start_state": state, "goal_constraints": [goal]}).start == start
