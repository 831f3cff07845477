"""planner_node's interfaces, for the bundled pair of arms."""

import numpy as np
import oracle
import pytest
from ros_nodes import needs

needs("moveit_msgs")

from moveit_msgs import msg, srv
from ros_harness import as_trajectory, connected
from ros_problems import READY
from stride_interfaces.action import PlanSequence
from stride_interfaces.msg import SequenceStep

from stride_ros.nodes.messages import from_dict

MOUNTS = {"left": 0.45, "right": -0.45}
PLACES = {"left": (0.45, 0.15, 0.4), "right": (0.5, -0.2, 0.3)}
NAMES = [f"{side}_fr3_joint{n}" for side in MOUNTS for n in range(1, 8)]
START = {"joint_state": {"name": NAMES, "position": [*READY, *READY]}}
DOWN = {"x": 1.0, "w": 0.0}


def point(side):
    return dict(zip("xyz", PLACES[side], strict=True))


def assert_reached(joints, side):
    q = [joints[name] for name in NAMES if name.startswith(side)]
    place = oracle.fr3().link_pose("fr3_hand_tcp", q).translation + np.array([0, MOUNTS[side], 0])
    assert place == pytest.approx(PLACES[side], abs=1e-3)


def planned(client, group, links):
    ball = {"type": 2, "dimensions": [0.001]}
    places = [
        {
            "link_name": link,
            "constraint_region": {"primitives": [ball], "primitive_poses": [{"position": point(side)}]},
        }
        for side, link in links.items()
    ]
    fields = {
        "group_name": group,
        "start_state": START,
        "goal_constraints": [{"position_constraints": places}],
    }
    request = from_dict(msg.MotionPlanRequest, fields | {"allowed_planning_time": 60.0})
    answer = client.call(
        srv.GetMotionPlan, "plan_kinematic_path", motion_plan_request=request
    ).motion_plan_response
    assert answer.error_code.val == msg.MoveItErrorCodes.SUCCESS
    return as_trajectory(answer.trajectory.joint_trajectory).positions


@pytest.fixture(scope="module")
def client():
    with connected(robot="dual_fr3") as client:
        yield client


def test_a_sequence_takes_a_pose_for_each_hand_and_names_the_hand_of_a_step(client):
    tools = [f"{side}_fr3_hand_tcp" for side in MOUNTS]
    poses = [{"position": point(side), "orientation": DOWN} for side in MOUNTS]
    steps = [
        {"links": tools, "poses": poses},
        {"kind": "release", "tool": tools[1], "width": 0.03},
        {"kind": "line", "group": "right_fr3_arm", "shift": [0, 0, 0.05]},
    ]
    start = {"start_joint_positions": [*READY, *READY], "timeout": 60.0}
    steps = [from_dict(SequenceStep, step) for step in steps]
    result = client.finish(client.begin(PlanSequence, "plan_sequence", steps=steps, **start)).result
    assert result.code == result.SUCCESS, result.message
    both, opening, line = result.moves
    for side in MOUNTS:
        assert_reached(dict(zip(NAMES, both.trajectory.points[-1].positions, strict=True)), side)
    ways = np.ptp(as_trajectory(line.trajectory).positions, axis=0)
    assert opening.tool == tools[1] and ways[:7].max() < 1e-9 and ways[7:].max() > 0.01


def test_both_arms_or_one_are_planned_and_solved_for(client):
    both = planned(client, "both_arms", {side: f"{side}_fr3_hand_tcp" for side in MOUNTS})
    one = planned(client, "right_fr3_arm", {"right": ""})
    poses = [{"pose": {"position": point(side), "orientation": DOWN}} for side in MOUNTS]
    fields = {"robot_state": START, "pose_stamped_vector": poses, "timeout": {"sec": 5}}
    solved = client.call(srv.GetPositionIK, "compute_ik", ik_request=from_dict(msg.PositionIKRequest, fields))
    state = solved.solution.joint_state
    for side in MOUNTS:
        assert_reached(dict(zip(NAMES, both[-1], strict=True)), side)
        assert_reached(dict(zip(state.name, state.position, strict=True)), side)
    assert_reached(dict(zip(NAMES, one[-1], strict=True)), "right")
    assert abs(one[:, :7] - READY).max() < 1e-9
