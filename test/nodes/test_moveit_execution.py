"""Goals that move the simulated arm through the real executor, from pymoveit2 and from our own client."""

import signal
import threading

import moveit_messages as mm
import numpy as np
import pytest
from ros_harness import PATIENCE, Code, Status, connected
from ros_nodes import needs

needs("control_msgs", "pymoveit2")

import rclpy
from control_msgs.action import GripperCommand
from executor_client import PATIENT
from geometry_msgs.msg import Point
from moveit_msgs.action import ExecuteTrajectory, MoveGroup
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningOptions, PlanningScene
from pymoveit2 import MoveIt2
from pymoveit2.robots import panda
from rclpy.executors import SingleThreadedExecutor
from ros_problems import JOINTS, LEFT, READY, RIGHT, wall_scene
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import Grip, PlanTrajectory
from stride_interfaces.msg import Objective

from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.teardown import destroy

FAR_POST = mm.box(size=(0.06, 0.06, 0.5), at=(0.235, -0.197, 0.25))  # Under the hand at joint 1 = -0.7.


@pytest.fixture(scope="module")
def cell():
    with connected(robot="panda", max_state_age=5.0) as client:
        client.start("sim_arm_node", start_positions=LEFT)
        client.start("executor_node", simulated=True, **PATIENT).await_log("Ready")
        client.until(lambda: client.plan(joint_positions=LEFT, execute=True).code == Code.SUCCESS)
        yield client


@pytest.fixture
def client(cell):
    assert mm.apply(cell, PlanningScene())
    result = cell.plan(joint_positions=LEFT, execute=True)
    assert result.code == Code.SUCCESS, result.message
    yield cell
    assert cell.latest(String, "franka/reflex", LATCHED).data == ""


def resting_at(client):
    state = client.latest(JointState, "franka/joint_states")
    order = [state.name.index(name) for name in JOINTS]
    assert abs(np.array(state.velocity)[order]).max() < 0.05
    return np.array(state.position)[order]


def finished(client, future):
    client.wait(future)
    return future


def under_way(client, **fields):
    """The handle of a slow goal from LEFT to RIGHT that has begun to move."""
    feedback = []
    goal = {"joint_positions": RIGHT, "velocity_scale": 0.25, "execute": True} | fields
    handle = client.begin(PlanTrajectory, "plan_trajectory", feedback, **goal)
    client.until(lambda: any(item.stage == "moving" and item.progress > 0.03 for item in feedback))
    return handle


@pytest.fixture(params=[False, True], ids=["services", "move_action"])
def moveit2(client, request):
    node = rclpy.create_node("pymoveit2", namespace=client.namespace, context=client.context)
    executor, ending = SingleThreadedExecutor(context=client.context), threading.Event()
    executor.add_node(node)
    names = panda.joint_names(), panda.base_link_name(), panda.end_effector_name()
    moveit2 = MoveIt2(node, *names, "panda_arm", use_move_group_action=request.param)
    moveit2.allowed_planning_time = 10.0

    def spin():
        while not ending.is_set():
            executor.spin_once(0.05)

    thread = threading.Thread(target=spin)
    thread.start()
    client.until(lambda: moveit2.joint_state and moveit2.update_planning_scene())
    client.sync()
    yield moveit2
    ending.set()
    thread.join()
    moveit2.destroy()
    destroy(node)


def test_pymoveit2_plans_adds_obstacles_and_executes(client, moveit2):
    direct = moveit2.plan(joint_positions=RIGHT)
    moveit2.add_collision_box("post", (0.1, 0.1, 0.55), position=(0.35, 0.0, 0.275), quat_xyzw=(0, 0, 0, 1))
    client.until(lambda: mm.object_names(client) == {"post"})
    moveit2.execute(direct)
    assert not moveit2.wait_until_executed(PATIENCE)
    np.testing.assert_allclose(resting_at(client), LEFT, atol=0.01)

    moveit2.move_to_pose(position=(0.3, -0.3, 0.4), quat_xyzw=(1.0, 0.0, 0.0, 0.0))
    assert moveit2.wait_until_executed(PATIENCE), moveit2.last_failure()
    moveit2.move_to_pose(position=(0.3, -0.3, 0.3), quat_xyzw=(1.0, 0.0, 0.0, 0.0), cartesian=True)
    assert moveit2.wait_until_executed(PATIENCE), moveit2.last_failure()
    place = moveit2.compute_fk(list(resting_at(client))).pose.position
    assert (place.x, place.y, place.z) == pytest.approx((0.3, -0.3, 0.3), abs=0.01)

    moveit2.move_collision("post", (0.11, 0.29, 0.3), (0, 0, 0, 1))
    client.until(lambda: moveit2.plan(joint_positions=LEFT) is None)
    assert moveit2.process_allow_collision_future(
        finished(client, moveit2.allow_collisions("post", True, PATIENCE))
    )
    assert moveit2.plan(joint_positions=LEFT)
    cleared = finished(client, moveit2.clear_all_collision_objects(PATIENCE))
    assert moveit2.process_clear_all_collision_objects_future(cleared)
    assert moveit2.compute_ik((0.3, 0.3, 0.5), (1.0, 0.0, 0.0, 0.0), wait_for_server_timeout_sec=PATIENCE)


@pytest.mark.parametrize("how", ["cancel", "stop", "event"])
def test_a_goal_that_is_ended_answers_once_the_arm_rests(client, how):
    events = client.node.create_publisher(String, "trajectory_execution_event", 1)
    client.until(lambda: events.get_subscription_count() >= 2)
    handle = under_way(client, replan=True)
    assert client.plan(named_state="ready", execute=True).code == Code.CONTROL_FAILED
    if how == "cancel":
        handle.cancel_goal_async()
    elif how == "stop":
        client.call(Trigger, "stop")
    else:
        events.publish(String(data="stop"))
    reply = client.finish(handle)
    status = Status.STATUS_CANCELED if how == "cancel" else Status.STATUS_ABORTED
    assert (reply.status, reply.result.code) == (status, Code.PREEMPTED)
    assert RIGHT[0] + 0.1 < resting_at(client)[0] < LEFT[0]


def test_cancelling_execute_trajectory_stops_the_arm(client):
    trajectory, states = mm.plan(client, mm.request(max_velocity_scaling_factor=0.25)).trajectory, []
    handle = client.begin(ExecuteTrajectory, "execute_trajectory", states, trajectory=trajectory)
    client.until(lambda: len(states) > 10)
    handle.cancel_goal_async()
    reply = client.finish(handle)
    assert (reply.status, reply.result.error_code.val) == (Status.STATUS_CANCELED, Code.PREEMPTED)
    assert resting_at(client)[0] > RIGHT[0] + 0.1


@pytest.mark.parametrize("replan", [False, True])
def test_a_blocked_motion_goes_on_only_if_the_goal_asked(client, replan):
    place = Objective(name=Objective.PLACE, points=[Point()], widths=[10.0])  # About 1 anywhere.
    handle = under_way(client, replan=replan, objectives=[place] * replan)
    mm.apply(client, mm.scene_of(FAR_POST))
    result = client.finish(handle).result
    if replan:
        assert result.code == Code.SUCCESS, result.message
        np.testing.assert_allclose(resting_at(client), RIGHT, atol=0.01)
        assert result.score == pytest.approx(1, abs=0.01)
    else:
        assert result.code == Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE
        assert resting_at(client)[0] > -0.6


def blocked_on_the_way(client, obstacle, wanted, options):
    """The result of a MoveGroup goal from LEFT, for which the obstacle appears once the arm has left."""
    reply = client.begin(
        MoveGroup, "move_action", request=wanted, planning_options=options
    ).get_result_async()
    with client.listening(JointState, "franka/joint_states") as states:
        client.until(lambda: reply.done() or (states and states[-1].position[0] < LEFT[0] - 0.1))
    mm.apply(client, mm.scene_of(obstacle))
    return client.wait(reply).result


def test_move_group_starts_where_the_arm_is_and_replans_with_the_load_that_it_left_with(client):
    mm.apply(client, mm.scene_of(mm.box("cup", (0.02,) * 3, (0.111, 0.286, 0.387))))  # 0.1 m below the tool.
    wanted = mm.request(start=READY, max_velocity_scaling_factor=0.25)
    wanted.start_state.attached_collision_objects = [
        AttachedCollisionObject(link_name="panda_hand_tcp", object=CollisionObject(id="cup"))
    ]
    options = PlanningOptions(replan=True, replan_attempts=1, replan_delay=0.1)
    result = blocked_on_the_way(client, FAR_POST, wanted, options)
    assert result.error_code.val == Code.SUCCESS, result.error_code.message
    np.testing.assert_allclose(resting_at(client), RIGHT, atol=0.01)
    assert result.trajectory_start.joint_state.position[0] == pytest.approx(LEFT[0], abs=0.01)
    place = result.trajectory_start.attached_collision_objects[0].object.pose.position
    assert (place.x, place.y, place.z) == pytest.approx((0, 0, 0.1), abs=0.01)


def test_the_executor_minds_a_goals_own_load(client):
    stick = mm.box("stick", (0.02, 0.02, 0.3), (0, 0, 0.17), "panda_hand_tcp")
    diff = mm.scene_of(attached=[AttachedCollisionObject(link_name="panda_hand_tcp", object=stick)])
    stump = mm.box("stump", (0.06, 0.06, 0.3), (0.235, -0.197, 0.15))  # The hand would pass over it.
    wanted = mm.request(max_velocity_scaling_factor=0.25)
    error = blocked_on_the_way(client, stump, wanted, PlanningOptions(planning_scene_diff=diff)).error_code
    assert error.val == Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE
    assert "the goal's stick" in error.message and resting_at(client)[0] > -0.6


def test_the_executor_minds_a_goals_own_obstacles(client):
    bead = mm.box("bead", (0.004,) * 3, (0.307 * np.cos(LEFT[0]), 0.307 * np.sin(LEFT[0]), 0.487))
    options, states = PlanningOptions(planning_scene_diff=mm.scene_of(bead)), []
    twist = mm.request(goal=[*LEFT[:6], 0.0], max_velocity_scaling_factor=0.02)
    handle = client.begin(MoveGroup, "move_action", states, request=twist, planning_options=options)
    client.until(lambda: any(item.state == "MONITOR" for item in states))
    client.finish(client.begin(GripperCommand, "franka_gripper/gripper_action"))
    assert "the goal's bead" in client.finish(handle).result.error_code.message
    assert client.finish(client.begin(Grip, "grip", command="open")).result.code == Code.SUCCESS


def test_a_stop_ends_a_goal_that_is_still_planning(client, tmp_path):
    client.set_parameter("scene_file", str(wall_scene(tmp_path)))
    stages = []
    handle = client.wait(client.send(stages, joint_positions=RIGHT, timeout=600.0, execute=True))
    client.until(lambda: "searching" in stages)
    client.call(Trigger, "stop")
    assert client.finish(handle).result.code == Code.PREEMPTED


def test_last_a_signal_to_the_planner_brakes_the_arm_first(client):
    reply = under_way(client).get_result_async()
    client.server.process.send_signal(signal.SIGINT)
    assert client.wait(reply).result.code == Code.PREEMPTED
    assert resting_at(client)[0] > RIGHT[0] + 0.1
    assert client.server.process.wait(PATIENCE) == 0
    assert "Traceback" not in client.server.log
