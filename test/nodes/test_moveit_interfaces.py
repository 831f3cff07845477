"""MoveIt's actions, services and topics that move nothing."""

import runpy
import subprocess
import sys
from pathlib import Path

import moveit_messages as mm
import numpy as np
import oracle
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Quaternion
from moveit_msgs import msg, srv
from moveit_msgs.action import ExecuteTrajectory, MoveGroup
from moveit_msgs.msg import MoveItErrorCodes as Code
from octrees import block, octomap
from rclpy.signals import SignalHandlerOptions
from ros_harness import Status, as_trajectory, connected
from ros_problems import ACROSS, JOINTS, LEFT, READY, RIGHT, wall_scene
from std_msgs.msg import Header
from std_srvs.srv import Empty
from trajectory_msgs.msg import JointTrajectory
from trials import LEFT as SWING_END
from trials import SWING, planner, violation
from visualization_msgs.msg import MarkerArray

from stride_ros import Box, JointGoal, Obstacle, Planner, Pose, Request, Scene
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.planner.request_server import BURST
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.nodes.teardown import destroy
from stride_ros.planning.states import start_cell
from stride_ros.scene.objects import MOST_HELD

ACTION = "cumotion/move_group"
AT_LEFT = dict(zip(JOINTS, LEFT, strict=True)) | {"panda_finger_joint1": 0.04}
DOWN = Quaternion(x=1.0, w=0.0)
IN_THE_WAY = mm.box("blocker", (0.1, 0.1, 0.1), (0.11, -0.29, 0.55))  # Of the hand at RIGHT.


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with connected(
        robot="panda", move_action=ACTION, failure_folder=tmp_path_factory.mktemp("failed")
    ) as client:
        yield client


@pytest.fixture
def client(node):
    assert mm.apply(node, msg.PlanningScene())
    return node


def move(client, request, diff=None, plan_only=True):
    options = msg.PlanningOptions(plan_only=plan_only, planning_scene_diff=diff or msg.PlanningScene())
    return client.finish(client.begin(MoveGroup, ACTION, request=request, planning_options=options))


def publish(client, topic, message):
    publisher = client.node.create_publisher(type(message), topic, 10)
    client.until(publisher.get_subscription_count)
    client.sync()
    publisher.publish(message)


def test_what_the_rviz_panel_does(client):
    client.action_client(ExecuteTrajectory, "execute_trajectory")
    (planner,) = client.call(srv.QueryPlannerInterfaces, "query_planner_interface").planner_interfaces
    client.call(srv.GetPlannerParams, "get_planner_params", planner_config=planner.planner_ids[0])
    with (
        client.listening(msg.PlanningScene, "monitored_planning_scene") as scenes,
        client.listening(msg.DisplayTrajectory, "display_planned_path") as shown,
        client.listening(JointTrajectory, "planned_trajectory") as plain,
        client.listening(MarkerArray, "candidate_paths") as traces,
    ):
        client.until(lambda: scenes)
        edited = mm.get_scene(client)
        edited.world.collision_objects = [mm.box()]
        publish(client, "planning_scene", edited)
        client.until(lambda: any(scene.world.collision_objects for scene in scenes))
        reply = move(client, mm.request(max_velocity_scaling_factor=0.1, pipeline_id=planner.pipeline_id))
        client.until(lambda: shown and plain and traces)
    assert (reply.status, reply.result.error_code.val) == (Status.STATUS_SUCCEEDED, Code.SUCCESS)
    assert shown[0].trajectory == [reply.result.planned_trajectory]
    assert list(reply.result.trajectory_start.joint_state.position) == [*LEFT, 0.04, 0.04]
    assert len(traces[0].markers) > 1
    post = Scene([Obstacle("post", Box((0.1, 0.1, 0.55), Pose((0.35, 0, 0.275))))])
    expected = Planner().plan(post, Request(LEFT, JointGoal(RIGHT), velocity_scale=0.1)).trajectory
    np.testing.assert_array_equal(as_trajectory(plain[0]).positions, expected.positions)


def test_a_goals_own_scene_holds_for_that_goal_alone(client):
    whole = mm.scene_of(IN_THE_WAY, is_diff=False)  # As cuMotion's plugin sends it.
    reply = move(client, mm.request(), whole)
    assert (reply.status, reply.result.error_code.val) == (Status.STATUS_ABORTED, Code.GOAL_IN_COLLISION)
    assert move(client, mm.request()).result.error_code.val == Code.SUCCESS
    assert (
        move(client, mm.request(), mm.unreadable_octomap()).result.error_code.val
        == Code.COLLISION_CHECKING_UNAVAILABLE
    )
    assert not mm.object_names(client)


def test_the_moveit_py_example_plans_from_its_own_scene(client):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/ros/moveit_py_execute.py")
    scene = mm.scene_of(mm.box(), is_diff=False)
    scene.robot_state = mm.state(LEFT)
    goal = example["stride_goal"](scene, example["GROUP"], {"panda_joint1": -1.2})
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # The example spins on the default context.
    node = rclpy.create_node("example")
    try:
        planned = example["plan"](node, goal, f"{client.namespace}/{ACTION}")
    finally:
        destroy(node)
        rclpy.shutdown()
    np.testing.assert_allclose(as_trajectory(planned.joint_trajectory).positions[[0, -1]], [LEFT, RIGHT])


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        (mm.request(group_name="hand"), "INVALID_GROUP_NAME"),
        (msg.MotionPlanRequest(start_state=mm.state(LEFT)), "INVALID_GOAL_CONSTRAINTS"),
        (mm.request(planner_id="POLYLINE"), "INVALID_GOAL_CONSTRAINTS"),
        (mm.request(max_velocity_scaling_factor=10.0), "INVALID_GOAL_CONSTRAINTS"),
        (mm.request(goal=[0.0] * 7), "GOAL_STATE_INVALID"),
        (mm.request(start=[0.0] * 7), "START_STATE_INVALID"),
        (mm.request(start=[np.nan] * 7), "INVALID_ROBOT_STATE"),
        (mm.request(start_state=mm.state(LEFT, velocity=[5.0] * 7)), "START_STATE_INVALID"),
        (mm.request(path_constraints=mm.joint_constraints([0.0])), "INVALID_GOAL_CONSTRAINTS"),
    ],
)
def test_a_refusal_has_moveits_code(client, wanted, code):
    error = mm.plan(client, wanted).error_code
    assert (error.val, bool(error.message)) == (getattr(Code, code), True)


def test_a_failure_is_saved_for_stride_plan(client):
    mm.apply(client, mm.scene_of(IN_THE_WAY, mm.floor_mesh(3)))
    cause, _, command = mm.plan(client, mm.request()).error_code.message.partition("; replay it with: ")
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    replay = subprocess.run(f"PATH={path} {command}", shell=True, capture_output=True, text=True)
    assert "blocker" in cause
    assert cause in replay.stderr


def test_nothing_runs_without_an_executor(client):
    with client.publishing(AT_LEFT):
        error = move(client, mm.request(), plan_only=False).result.error_code
    assert (error.val, "start executor_node" in error.message) == (Code.CONTROL_FAILED, True)


def test_an_object_is_attached_and_detached_at_the_current_state(client):
    publish(client, "collision_object", mm.box("cup", (0.02, 0.02, 0.02), (0.11, 0.29, 0.45)))
    client.until(lambda: mm.object_names(client))
    held = msg.AttachedCollisionObject(link_name="panda_hand", object=msg.CollisionObject(id="cup"))
    with client.publishing(AT_LEFT):
        publish(client, "attached_collision_object", held)
        client.until(lambda: not mm.object_names(client))
        start = mm.plan(client, mm.request(start_state=msg.RobotState(is_diff=True))).trajectory_start
    assert [item.object.id for item in start.attached_collision_objects] == ["cup"]
    assert mm.plan(client, mm.request(start_state=start)).error_code.val == Code.SUCCESS
    held.object.operation = msg.CollisionObject.REMOVE
    with client.publishing(AT_LEFT | {"panda_joint1": 1.2 - np.pi}):
        assert mm.apply(client, mm.scene_of(attached=[held]))
    place = mm.get_scene(client).world.collision_objects[0].pose.position
    assert (place.x, place.y, place.z) == pytest.approx((-0.11, -0.29, 0.45))


def test_a_change_that_makes_the_scene_unusable_is_still_answered(client):
    def held(name):
        return msg.AttachedCollisionObject(
            link_name="panda_hand", object=mm.box(name, (0.02,) * 3, (0, 0, 0.2), "panda_hand")
        )

    assert mm.apply(
        client, mm.scene_of(mm.box("ground", (2000, 2000, 1), (0, 0, -1)), attached=[held("cup")])
    )
    assert "over 1000 m across" in client.plan(**ACROSS).message
    assert not mm.apply(client, mm.scene_of(attached=[held(f"bead {n}") for n in range(MOST_HELD)]))
    result = client.plan(**ACROSS)
    assert result.code == Code.COLLISION_CHECKING_UNAVAILABLE and "held objects" in result.message


def test_an_unreadable_octomap_stops_every_plan_and_copy_until_it_is_cleared(client):
    copy = SceneSubscriber(client.node)
    client.until(lambda: not copy.problem)
    assert not mm.apply(client, mm.unreadable_octomap())
    result = client.plan(**ACROSS)
    assert (result.code, "octomap" in result.message) == (Code.COLLISION_CHECKING_UNAVAILABLE, True)
    client.until(lambda: "octomap" in copy.problem)
    with client.listening(DiagnosticArray, "/diagnostics") as heard:
        ours = f"{client.namespace}/planner_node"
        client.until(
            lambda: any(
                (m.status[0].name, m.status[0].level) == (ours, DiagnosticStatus.ERROR) for m in heard
            )
        )
    client.call(Empty, "clear_octomap")
    assert client.plan(**ACROSS).code == Code.SUCCESS
    client.until(lambda: not copy.problem)


def test_an_octomap_and_padding_reach_plans_copies_and_reports(client):
    copy, cells = SceneSubscriber(client.node), block((20, -1, 0), (40, 1, 18))
    placed = octomap(cells, 0.02, header={"frame_id": "panda_link0"}, origin={"position": [0, 0, -0.05]})
    padding = [{"link_name": "panda_hand", "padding": 0.02}]
    message = {"is_diff": True, "world": {"octomap": placed}, "link_padding": padding}
    assert mm.apply(client, from_dict(msg.PlanningScene, message))
    client.until(lambda: not copy.problem and copy.latest.scene.link_padding == {"panda_hand": 0.02})
    reported = Scene.from_message(to_dict(client.call(srv.GetPlanningScene, "get_planning_scene").scene))
    motion = as_trajectory(
        client.plan(start_joint_positions=SWING.start, joint_positions=SWING_END).trajectory
    )
    truth = Scene([Obstacle("wall", Box((0.4, 0.04, 0.36), Pose((0.6, 0, 0.13))))])
    assert oracle.Problem(oracle.panda(), truth, SWING).faults(motion) == []
    for scene in copy.latest.scene, reported:
        assert scene.link_padding == {"panda_hand": 0.02}
        cell = start_cell(planner().robot, scene, SWING.start, ())
        assert not violation(cell, motion)
        assert "<octomap>" in violation(cell, planner().plan(Scene(), SWING).trajectory).pair
    client.call(Empty, "clear_octomap")
    client.until(lambda: all(item.name != "<octomap>" for item in copy.latest.scene.obstacles))


def test_a_copy_keeps_its_mesh_through_other_changes(client):
    mm.apply(client, mm.scene_of(mm.floor_mesh(20)))
    copy = SceneSubscriber(client.node)
    client.until(lambda: not copy.problem)
    first = copy.current()
    mm.apply(client, mm.scene_of())
    mm.apply(client, mm.scene_of(mm.box()))
    client.until(lambda: copy.latest is not first)
    assert copy.latest.version == first.version + 1
    assert copy.latest.scene.obstacles[0].shapes[0] is first.scene.obstacles[0].shapes[0]
    assert copy.latest.scene.locate("post")[1].position == (0.35, 0, 0.275)
    assert mm.get_scene(client).world.collision_objects[0].meshes == mm.floor_mesh(20).meshes


def test_inverse_and_forward_kinematics_agree(client):
    target = PoseStamped(header=Header(frame_id="world"), pose=mm.pose(0.4, 0.1, 0.5))
    target.pose.orientation = DOWN
    wanted = msg.PositionIKRequest(group_name="panda_arm", robot_state=mm.state(READY), pose_stamped=target)
    wanted.timeout.sec = 1

    def solve():
        return client.call(srv.GetPositionIK, "compute_ik", ik_request=wanted)

    def forward(*links):
        return client.call(srv.GetPositionFK, "compute_fk", robot_state=solution, fk_link_names=links)

    mm.apply(client, mm.scene_of(mm.box(size=(0.1, 0.1, 0.1), at=(0.4, 0.1, 0.5))))
    solution = solve().solution
    place = forward("panda_link8").pose_stamped[0].pose.position  # The tip of panda_arm.
    assert (place.x, place.y, place.z) == pytest.approx((0.4, 0.1, 0.5), abs=1e-3)
    assert forward("panda_link9").error_code.val == Code.INVALID_LINK_NAME
    wanted.avoid_collisions, wanted.timeout.sec = True, 0
    assert solve().error_code.val == Code.NO_IK_SOLUTION
    target.header.frame_id = "map"
    assert solve().error_code.val == Code.FRAME_TRANSFORM_FAILURE


def test_a_burst_of_calls_is_answered_in_full(client):
    service = client.node.create_client(srv.GetPositionFK, "compute_fk", qos_profile=BURST)
    client.until(service.service_is_ready)
    call = srv.GetPositionFK.Request(robot_state=mm.state(READY), fk_link_names=["panda_hand"])
    replies = [service.call_async(call) for _ in range(100)]
    assert {client.wait(reply).error_code.val for reply in replies} == {Code.SUCCESS}


def test_goals_that_search_for_long_hold_up_no_query(client, tmp_path):
    client.set_parameter("scene_file", str(wall_scene(tmp_path)))
    handles = [client.wait(client.send(**ACROSS, timeout=600.0)) for _ in range(20)]
    try:
        assert client.call(srv.GetStateValidity, "check_state_validity", robot_state=mm.state(LEFT)).valid
    finally:
        for handle in handles:
            handle.cancel_goal_async()
        assert {client.finish(handle).result.code for handle in handles} == {Code.PREEMPTED}


def test_state_validity_names_the_pair_and_judges_constraints(client):
    def check(positions, **fields):
        return client.call(
            srv.GetStateValidity, "check_state_validity", robot_state=mm.state(positions), **fields
        )

    mm.apply(client, mm.scene_of(IN_THE_WAY))
    assert check(LEFT).valid
    assert not check([0.0] * 7).valid
    (contact,) = check(RIGHT).contacts
    assert (contact.contact_body_2, contact.body_type_2) == ("blocker", contact.WORLD_OBJECT)
    judged = check(LEFT, constraints=mm.joint_constraints([1.0, 0.0], 0.3))
    assert (judged.valid, [item.result for item in judged.constraint_result]) == (False, [True, False])


def test_a_cartesian_path_ends_before_an_obstacle(client):
    def follow():
        steps = {"header": Header(frame_id="panda_hand_tcp"), "waypoints": [mm.pose(0, 0, 0.1)] * 2}
        fields = {"start_state": mm.state(READY), "link_name": "panda_hand_tcp", "max_step": 0.01}
        return client.call(srv.GetCartesianPath, "compute_cartesian_path", **steps, **fields)

    free = follow()
    robot, end = Planner().robot, as_trajectory(free.solution.joint_trajectory).positions[-1]
    assert (free.error_code.val, free.fraction) == (Code.SUCCESS, 1.0)
    np.testing.assert_allclose(
        robot.link_pose("panda_hand_tcp", end, (0, 0))[:3, 3], [0.307, 0, 0.287], atol=1e-3
    )
    mm.apply(client, mm.scene_of(mm.box(size=(0.3, 0.3, 0.02), at=(0.3, 0, 0.35))))
    blocked = follow()
    assert 0.3 < blocked.fraction < 0.65
    assert "comes too close to" in blocked.error_code.message


def test_a_cartesian_path_takes_a_corner_at_its_max_cartesian_speed(client):
    steps = {
        "header": Header(frame_id="panda_hand_tcp"),
        "waypoints": [mm.pose(0, 0, 0.1), mm.pose(0.1, 0, 0)],
    }
    fields = {"start_state": mm.state(READY), "link_name": "panda_hand_tcp", "max_cartesian_speed": 0.05}
    response = client.call(srv.GetCartesianPath, "compute_cartesian_path", **steps, **fields)
    motion, robot = as_trajectory(response.solution.joint_trajectory), Planner().robot
    times = np.arange(0.2, motion.duration - 0.2, 0.005)
    points = [robot.link_pose("panda_hand_tcp", q, (0, 0))[:3, 3] for q in motion.sample(times)]
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) / 0.005
    assert response.fraction == 1
    assert 0.049 < speeds.min() <= speeds.max() <= 0.05


def test_plan_trajectory_retreats_approaches_and_keeps_upright(client):
    result = client.plan(
        **ACROSS, retreat=[0, 0, 0.1], approach=[0, 0, 0.1], approach_frame="tool", max_tilt=0.05
    )
    motion, robot = as_trajectory(result.trajectory), Planner().robot
    tools = np.array(
        [
            robot.link_pose("panda_hand_tcp", q, (0, 0))
            for q in motion.sample(np.linspace(0, motion.duration, 200))
        ]
    )
    assert tools[:, 2, 2].max() < -np.cos(0.05)
    for end in tools[0], tools[-1]:
        near = tools[np.linalg.norm(tools[:, :3, 3] - end[:3, 3], axis=1) < 0.08]
        assert abs(near[:, :2, 3] - end[:2, 3]).max() < 2e-3
    for bad in {"retreat": [0.1]}, {"approach_frame": "tool"}, {"max_tilt": -1.0}, {"replan": True}:
        assert client.plan(**ACROSS, **bad).code == Code.INVALID_GOAL_CONSTRAINTS


def test_fields_of_another_distribution_are_read_and_left_out():
    humble = to_dict(mm.request())
    humble["cartesian_speed_end_effector_link"] = humble.pop("cartesian_speed_limited_link")
    assert Request.from_message(humble).group == "panda_arm"
    assert from_dict(Code, {"val": 1, "not_in_this_distribution": "x"}) == Code(val=1)
