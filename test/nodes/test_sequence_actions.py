"""Sequences over DDS, on the simulated arm: Stride's action, and those of MoveIt's Pilz pipeline."""

import moveit_messages as mm
import numpy as np
import oracle
import pytest
from ros_harness import Code, Status, as_trajectory, connected
from ros_nodes import needs

needs("control_msgs")

from executor_client import PATIENT
from geometry_msgs.msg import Quaternion
from moveit_msgs import msg
from moveit_msgs.action import MoveGroup, MoveGroupSequence
from moveit_msgs.srv import GetMotionSequence
from ros_problems import JOINTS, READY
from sensor_msgs.msg import JointState
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import String
from stride_interfaces.action import Grip, PlanSequence, PlanTask
from stride_interfaces.msg import GraspCandidate, SequenceStep
from trials import tool_pose

from stride_ros import JointGoal, Request, Scene
from stride_ros.nodes.qos import LATCHED

DOWN, HOME = [1.0, 0.0, 0.0, 0.0], tool_pose(READY).translation
PICK, PLACE = [0.4, -0.1, 0.35], [0.4, 0.15, 0.35]
CYCLE = [
    SequenceStep(position=PICK, quat_xyzw=DOWN, approach=[0.0, 0.0, -0.08]),
    SequenceStep(kind="grasp", object_id="block", width=0.04, mass=0.1),
    SequenceStep(kind="line", shift=[0.0, 0.0, 0.08], blend_radius=0.02),
    SequenceStep(position=PLACE, quat_xyzw=DOWN, approach=[0.0, 0.0, -0.08], name="carry"),
    SequenceStep(kind="dwell", duration=0.1),
    SequenceStep(kind="release"),
    SequenceStep(named_state="ready", retreat=[0.0, 0.0, 0.08]),
]


@pytest.fixture(scope="module")
def cell():
    with connected(robot="panda", max_state_age=2.0) as client:
        client.start("sim_arm_node", start_positions=READY, object_width=0.04)
        client.start("executor_node", simulated=True, max_speed=0.7, **PATIENT).await_log("Ready")
        client.until(lambda: client.plan(joint_positions=READY, execute=True).code == Code.SUCCESS)
        yield client


@pytest.fixture
def client(cell):
    assert cell.finish(cell.begin(Grip, "grip", command="open")).result.code == Code.SUCCESS
    assert mm.apply(cell, mm.scene_of(is_diff=False))
    result = cell.plan(joint_positions=READY, execute=True)
    assert result.code == Code.SUCCESS, result.message
    assert mm.apply(cell, mm.scene_of(mm.box("block", (0.04, 0.04, 0.04), PICK)))
    yield cell
    assert cell.latest(String, "franka/reflex", LATCHED).data == ""


def ask(client, steps, feedback=None, **fields):
    return client.finish(client.begin(PlanSequence, "plan_sequence", feedback, steps=steps, **fields)).result


def tool_now(client):
    state = client.latest(JointState, "franka/joint_states")
    order = [state.name.index(name) for name in JOINTS]
    assert abs(np.array(state.velocity)[order]).max() < 0.05
    return tool_pose(np.array(state.position)[order]).translation


def held(client):
    return [item.object.id for item in mm.get_scene(client).robot_state.attached_collision_objects]


def placed(position, **fields):
    region = msg.BoundingVolume(primitive_poses=[mm.pose(*position)], **fields)
    return msg.PositionConstraint(link_name="panda_hand_tcp", constraint_region=region)


def pilz(planner_id, position, via=None, **fields):
    ball = [SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[0.001])]
    turn = msg.OrientationConstraint(link_name="panda_hand_tcp", orientation=Quaternion(x=1.0, w=0.0))
    goal = msg.Constraints(
        position_constraints=[placed(position, primitives=ball)], orientation_constraints=[turn]
    )
    if via:
        fields["path_constraints"] = msg.Constraints(name="interim", position_constraints=[placed(via)])
    fields |= {"pipeline_id": "pilz_industrial_motion_planner", "group_name": "panda_arm"}
    return msg.MotionPlanRequest(planner_id=planner_id, goal_constraints=[goal], **fields)


def program(*requests, radius=0.02):
    items = [msg.MotionSequenceItem(req=each, blend_radius=radius) for each in requests]
    items[-1].blend_radius = 0.0
    return msg.MotionSequenceRequest(items=items)


def trace(message):
    motion = as_trajectory(message)
    return np.array([tool_pose(q).translation for q in motion.sample(np.arange(0, motion.duration, 0.002))])


SEAM = (
    pilz("PTP", (0.4, 0, 0.5)),
    pilz("LIN", (0.5, 0, 0.5), max_cartesian_speed=0.25),
    pilz("CIRC", (0.5, 0.1, 0.5), via=(0.55, 0.05, 0.5), max_cartesian_speed=0.25),
)


def test_a_sequence_is_only_planned_unless_it_is_to_be_executed(client):
    result = ask(client, CYCLE)
    assert (result.code, result.failed_step) == (Code.SUCCESS, -1), result.message
    assert [move.move for move in result.moves] == ["move", "grasp", "move", "dwell", "open", "move"]
    assert list(result.moves[2].steps) == [2, 3]
    assert tool_now(client) == pytest.approx(HOME, abs=0.01)


def test_a_cycle_runs_as_one_goal_and_moves_the_block_in_the_scene(client):
    feedback = []
    result = ask(client, CYCLE, feedback, execute=True)
    assert (result.code, len(result.moves)) == (Code.SUCCESS, 6), result.message
    numbers = [item.step for item in feedback]
    assert numbers == sorted(numbers) and {0, 1, 3, 4, 5, 6} <= set(numbers)
    [block] = mm.get_scene(client).world.collision_objects
    at = [
        getattr(block.pose.position, key) + getattr(block.primitive_poses[0].position, key) for key in "xyz"
    ]
    assert (at, held(client)) == (pytest.approx(PLACE, abs=0.01), [])


@pytest.mark.parametrize("stage", ["moving", "dwell"])
def test_a_cancel_stops_a_sequence_anywhere_and_the_load_stays_held(client, stage):
    slow = SequenceStep(kind="line", shift=[0.0, 0.2, 0.0], speed=0.02)
    last, feedback = slow if stage == "moving" else SequenceStep(kind="dwell", duration=300.0), []
    handle = client.begin(
        PlanSequence, "plan_sequence", feedback, steps=[*CYCLE[:2], last, CYCLE[5]], execute=True
    )
    client.until(lambda: any((item.stage, item.step) == (stage, 2) for item in feedback))
    assert client.plan(joint_positions=READY, execute=True).code == Code.CONTROL_FAILED
    handle.cancel_goal_async()
    reply = client.finish(handle)
    assert (reply.status, reply.result.code, reply.result.failed_step) == (
        Status.STATUS_CANCELED,
        Code.PREEMPTED,
        2,
    ), reply.result.message
    assert ([move.move for move in reply.result.moves], held(client)) == (["move", "grasp"], ["block"])
    assert tool_now(client)[1] < PICK[1] + 0.19


def test_a_missed_grasp_ends_the_sequence_with_the_fingers_open(client):
    client.set_parameter("missed_grasp", True, "sim_arm_node")
    result = ask(client, CYCLE, execute=True)
    client.set_parameter("missed_grasp", False, "sim_arm_node")
    assert (result.code, result.failed_step, held(client)) == (PlanTask.Result.GRASP_MISSED, 1, [])


@pytest.mark.parametrize(
    ("step", "code", "cause"),
    [
        (SequenceStep(position=[2.0, 0.0, 0.0]), Code.NO_IK_SOLUTION, "step 1 (free move): no joint"),
        (SequenceStep(kind="line", shift=[0.0, 0.0, -0.2]), Code.PLANNING_FAILED, "too close to block"),
        (SequenceStep(kind="spline"), Code.INVALID_GOAL_CONSTRAINTS, "no kind of step 'spline'"),
        (SequenceStep(object_id="block"), Code.INVALID_GOAL_CONSTRAINTS, "'free' has no object_id"),
        (SequenceStep(kind="arc", position=PLACE), Code.INVALID_GOAL_CONSTRAINTS, "via point or a center"),
    ],
)
def test_a_step_that_cannot_be_planned_is_named_and_nothing_moves(cell, step, code, cause):
    assert mm.apply(cell, mm.scene_of(mm.box("block", (0.04, 0.04, 0.04), PICK), is_diff=False))
    result = ask(cell, [CYCLE[0], step], execute=True)
    assert (result.code, result.failed_step, list(result.moves)) == (code, 1, [])
    assert cause in result.message


@pytest.mark.parametrize("radius", [0.0, 0.02])
def test_plan_sequence_path_gives_one_trajectory_as_pilz_does(cell, radius):
    first = pilz("PTP", (0.4, 0, 0.5), start_state=mm.state(READY))
    response = cell.call(
        GetMotionSequence, "plan_sequence_path", request=program(first, *SEAM[1:], radius=radius)
    ).response
    assert response.error_code.val == Code.SUCCESS
    [planned] = response.planned_trajectories
    motion, points = as_trajectory(planned.joint_trajectory), trace(planned.joint_trajectory)
    problem = oracle.Problem(oracle.panda(), Scene(), Request(READY, JointGoal(motion.positions[-1])))
    assert problem.faults(motion) == []
    assert (abs(motion.velocities[1:-1]).max(axis=1) == 0).sum() == (0 if radius else 2)
    for point in (0.45, 0, 0.5), (0.55, 0.05, 0.5), (0.5, 0.1, 0.5):
        assert np.linalg.norm(points - point, axis=1).min() < 0.001
    assert np.linalg.norm(np.diff(points[points[:, 0] > 0.43], axis=0), axis=1).max() <= 0.25 * 0.002


def test_sequence_move_group_moves_the_arm_unless_it_only_plans(client):
    def send(request, **options):
        fields = {"request": request, "planning_options": msg.PlanningOptions(**options)}
        return client.finish(client.begin(MoveGroupSequence, "sequence_move_group", **fields)).result.response

    assert send(msg.MotionSequenceRequest()).error_code.val == Code.SUCCESS
    assert send(program(*SEAM), plan_only=True).error_code.val == Code.SUCCESS
    post = mm.scene_of(mm.box("post", (0.02, 0.02, 0.02), (0.55, 0.05, 0.5)))
    assert send(program(*SEAM), planning_scene_diff=post).error_code.val == Code.PLANNING_FAILED
    assert tool_now(client) == pytest.approx(HOME, abs=0.01)
    response = send(program(*SEAM))
    assert response.error_code.val == Code.SUCCESS
    run = as_trajectory(response.planned_trajectories[0].joint_trajectory)
    assert 0.4 < (abs(run.accelerations) / oracle.panda().acceleration).max() <= 0.7
    assert tool_now(client) == pytest.approx((0.5, 0.1, 0.5), abs=0.01)


def test_a_lone_lin_or_circ_goes_through_moveit_s_usual_interfaces(client):
    start = mm.state(READY)
    line = mm.plan(
        client, pilz("LIN", HOME + np.array([0.2, 0, 0]), start_state=start, max_velocity_scaling_factor=0.2)
    )
    points = trace(line.trajectory.joint_trajectory)
    assert abs(points[:, 1:] - HOME[1:]).max() < 0.001
    assert 0.1 < np.diff(points[:, 0]).max() / 0.002 <= 0.2
    via = HOME + np.array([0.05, 0.05, 0])
    arc = pilz("CIRC", HOME + np.array([0, 0.1, 0]), via=tuple(via))
    result = client.finish(client.begin(MoveGroup, "move_action", request=arc)).result
    assert result.error_code.val == Code.SUCCESS
    assert np.linalg.norm(trace(result.planned_trajectory.joint_trajectory) - via, axis=1).min() < 0.002
    assert tool_now(client) == pytest.approx(HOME + np.array([0, 0.1, 0]), abs=0.01)


def test_a_pick_and_place_is_chosen_and_carried_out(client):
    poses = [mm.pose(0, 0, height) for height in (2.0, 0.0)]
    for pose in poses:
        pose.orientation = Quaternion(x=1.0, w=0.0)
    step = SequenceStep(
        kind="pick_and_place",
        object_id="block",
        grasps=[GraspCandidate(pose=pose, width=0.04) for pose in poses],
        grasp_frame="block",
        places=[mm.pose(2, 0, 0), mm.pose(0.3, -0.55, 0.2), mm.pose(*PLACE)],
    )
    result = ask(client, [step], execute=True)
    assert result.code == Code.SUCCESS, result.message
    assert (list(result.chosen_grasps), list(result.chosen_places)) == ([1], [2])
    assert [move.move for move in result.moves][-5:] == ["move", "grasp", "move", "open", "move"]
    assert tool_now(client) == pytest.approx(np.add(PLACE, (0, 0, 0.1)), abs=0.01) and not held(client)
    step.grasps = step.grasps[:1]
    refused = ask(client, [step])
    assert refused.failed_step == 0 and "block cannot be picked: grasp 0" in refused.message
