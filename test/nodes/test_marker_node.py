"""marker_node with the real planner, executor and simulated arm, used as RViz would use it."""

from contextlib import contextmanager

import numpy as np
import pytest
from ros_nodes import START_UP, Graph, needs

needs("control_msgs", "moveit_msgs")

from action_msgs.msg import GoalStatus, GoalStatusArray
from executor_client import PATIENT
from rviz_user import HANDLES, ROOT, Feedback, User, stand_in
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import FollowTarget

from stride_ros import Pose, Robot
from stride_ros.nodes.drawing import read_pose, write_pose

DOWN = (1, 0, 0, 0)
OVER_BIN, BEHIND = Pose((0.45, -0.4, 0.3), DOWN), Pose((-0.3, -0.4, 0.5), DOWN)
PANDA = Robot.load("panda")


@contextmanager
def running(marker_node):
    with Graph() as graph:
        graph.start("sim_arm_node", robot="panda")
        graph.start(
            "planner_node", robot="panda", max_state_age=5.0, scene_file=ROOT / "examples/workcell/scene.yaml"
        )
        graph.start("executor_node", simulated=True, max_speed=0.4, **PATIENT)
        graph.start(marker_node, robot="panda")
        yield User(graph)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with running(stand_in(tmp_path_factory.mktemp("marker"))) as user:
        yield user


@contextmanager
def hung(user, flag):
    """marker_node's main thread does nothing meanwhile."""
    publisher = user.graph.node.create_publisher(String, "hang", 1)
    user.graph.until(publisher.get_subscription_count)
    publisher.publish(String(data=str(flag)))
    user.graph.until(flag.exists)
    try:
        yield
    finally:
        flag.unlink()


def tool(user):
    q = np.array([user.joints[name] for name in PANDA.joint_names])
    return PANDA.link_pose(PANDA.tool_link, q, PANDA.other_positions({}))[:3, 3]


def distance(user, place):
    return np.linalg.norm(tool(user) - place)


def await_rest(user):
    """The tool's position once the simulator has reported the same one many times."""
    with user.graph.listening(JointState, "joint_states") as states:
        user.graph.until(
            lambda: len(states) > 15 and np.ptp([s.position for s in states[-15:]], axis=0).max() < 1e-4
        )
    return tool(user)


def plan_and_execute(user):
    start = await_rest(user)
    user.drag("goal", OVER_BIN)
    user.choose("Plan", expect="Planned")
    user.graph.until(lambda: user.pictures["Preview"])
    *arm, trace = user.pictures["Preview"]
    ends = [(point.x, point.y, point.z) for point in (trace.points[0], trace.points[-1])]
    assert np.allclose(ends, [start, OVER_BIN.position], atol=3e-3)
    user.graph.until(lambda: user.pictures["Preview"][len(arm) - 1].pose != arm[-1].pose)
    assert distance(user, start) < 1e-3

    user.choose("Execute", expect="Done")
    user.graph.until(lambda: distance(user, OVER_BIN.position) < 0.01 and not user.pictures["Preview"])
    user.choose("Execute", expect="no preview")


def test_plan_previews_and_execute_runs_once(user):
    plan_and_execute(user)
    user.drag("goal", Pose((0.55, 0.25, 0.25), DOWN))  # Past the divider: a straight move has no candidates.
    user.choose("Plan", expect="Planned")
    user.graph.until(lambda: user.pictures["Candidate paths"])


def test_the_ghost_turns_red_with_the_cause_and_nothing_moves(user):
    start = await_rest(user)
    for place, cause in ((0.6, 0, 0.25), "collides with divider"), ((2, 0, 0.5), "no joint positions"):
        user.drag("goal", Pose(place, DOWN))
        user.graph.until(lambda cause=cause: user.ghost_is_red and cause in user.flaw)
        assert cause in user.choose("Plan", expect="Not planned")

    user.choose("folded")
    user.graph.until(lambda: not user.ghost_is_red and not user.flaw)
    user.choose("Put goal at the arm")
    user.graph.until(lambda: distance(user, read_pose(user.handles()["goal"].pose).position) < 1e-3)
    assert distance(user, start) < 1e-3


def test_senseless_feedback_is_survived(user):
    nowhere = write_pose(Pose())
    nowhere.position.x = float("nan")
    user.send("goal", Feedback.MENU_SELECT, menu_entry_id=9999)
    user.send("obstacle/table", Feedback.MOUSE_UP, pose=write_pose(Pose((0, 0, 5))))
    user.send("goal", Feedback.POSE_UPDATE, pose=nowhere)
    user.told("Ignored")
    user.choose("Execute", expect="no preview")
    assert [marker.pose.position.z for marker in user.pictures["Scene"] if marker.ns == "table"] == [-0.03]


def test_a_joint_state_that_is_not_finite_is_survived(user):
    graph, start = user.graph, await_rest(user)
    states = graph.node.create_publisher(JointState, "joint_states", 10)
    broken = JointState(name=["panda_joint1"], position=[float("nan")])
    user.drag("goal", BEHIND)
    timer = graph.node.create_timer(0.002, lambda: states.publish(broken))
    graph.sync("marker_node")
    for _ in range(3):  # The simulator's sound states come in between.
        user.choose("Put goal at the arm")
        user.choose("Execute", expect="no preview")
    graph.until(lambda: np.allclose(read_pose(user.handles()["goal"].pose).position, start, atol=1e-3))
    graph.node.destroy_timer(timer)
    graph.until(lambda: np.isfinite(user.joints["panda_joint1"]))


@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder"])
def test_an_obstacle_is_added_dragged_and_removed(user, kind):
    handle = f"obstacle/{kind}_1"
    user.drag("goal", BEHIND)
    user.choose(kind)
    user.graph.until(lambda: handle in user.handles() and not user.ghost_is_red)
    user.drag(handle, BEHIND)
    user.graph.until(lambda: f"collides with {kind}_1" in user.flaw)
    user.choose("Remove", handle)
    user.graph.until(lambda: handle not in user.handles() and not user.ghost_is_red)
    user.graph.until(lambda: all(marker.ns != f"{kind}_1" for marker in user.pictures["Scene"]))


def test_an_unlocked_obstacle_that_blocks_the_preview_keeps_it_from_running(user):
    start = await_rest(user)
    user.drag("goal", BEHIND)
    user.choose("Plan", expect="Planned")
    user.choose("can")
    user.graph.until(lambda: "obstacle/can" in user.handles())
    home = read_pose(user.handles()["obstacle/can"].pose)
    user.drag("obstacle/can", BEHIND)
    user.graph.until(lambda: user.ghost_is_red)
    assert "can" in user.choose("Execute", expect="Execution ended")
    assert distance(user, start) < 1e-3

    user.drag("obstacle/can", home)
    user.choose("Lock", "obstacle/can")
    user.graph.until(lambda: "obstacle/can" not in user.handles() and not user.ghost_is_red)


def test_stop_after_a_waiting_execute_wins(user, tmp_path):
    start = await_rest(user)
    user.drag("goal", BEHIND)
    user.choose("Plan", expect="Planned")
    entries = [user.entry("Execute"), user.entry("Stop")]
    with user.graph.listening(String, "trajectory_execution_event") as events, hung(user, tmp_path / "hung"):
        for entry in entries:
            user.send("goal", Feedback.MENU_SELECT, menu_entry_id=entry)
        user.graph.until(lambda: events)
        # The answer to the node's own Stop comes before this one's, and so cannot replace the status below.
        assert user.graph.call(Trigger, "stop").success
    user.told("Stop came first")
    assert np.linalg.norm(await_rest(user) - start) < 1e-3


def test_stop_passes_a_hung_node_and_a_flood_of_drags(user, tmp_path):
    start = await_rest(user)
    user.drag("goal", Pose((-0.45, 0.3, 0.6), DOWN))
    user.choose("Plan", expect="Planned")
    user.choose("Execute", expect="Executing: moving")
    with hung(user, tmp_path / "hung"):
        user.graph.until(lambda: distance(user, start) > 0.02)
        user.send("stop", Feedback.MOUSE_DOWN, client_id="another RViz")
        for _ in range(50):
            user.send("goal", Feedback.POSE_UPDATE, pose=write_pose(OVER_BIN))
        assert np.linalg.norm(await_rest(user) - (-0.45, 0.3, 0.6)) > 0.05
    user.told("Execution ended")


def test_the_release_of_the_stop_button_stops_only_if_its_press_was_lost(user):
    await_rest(user)
    for events in [Feedback.MOUSE_DOWN, Feedback.BUTTON_CLICK], [Feedback.BUTTON_CLICK]:
        user.statuses.clear()
        for event in events:
            user.send("stop", event)
        user.told("Stop:")
        user.send("goal", Feedback.MENU_SELECT, menu_entry_id=user.entry("Execute"))
        user.told("no preview")
        assert user.statuses.count("Stopping") <= 1


def follow_to(user, pose):
    user.drag("goal", pose)
    user.graph.until(lambda: distance(user, pose.position) < 0.01)


def begin_following(user):
    await_rest(user)
    user.choose("Put goal at the arm")
    user.choose("Follow", expect="Following")


def test_follow_chases_the_marker_past_a_dragged_obstacle_until_stop(user):
    begin_following(user)
    follow_to(user, OVER_BIN)
    user.choose("sphere")
    user.graph.until(lambda: "obstacle/sphere_1" in user.handles())
    shown = user.handles()["obstacle/sphere_1"].pose
    in_the_way = Pose((0.1, -0.55, 0.52))
    user.send("obstacle/sphere_1", Feedback.POSE_UPDATE, pose=write_pose(in_the_way))  # It is not released.
    user.graph.until(
        lambda: any(
            np.allclose(read_pose(m.pose).position, in_the_way.position) for m in user.pictures["Scene"]
        )
    )
    assert user.handles()["obstacle/sphere_1"].pose == shown  # Sending it again would break off the drag.

    gaps = []
    user.drag("goal", BEHIND)
    user.graph.until(
        lambda: gaps.append(distance(user, in_the_way.position)) or distance(user, BEHIND.position) < 0.01
    )
    assert min(gaps) > 0.08
    user.choose("Remove", "obstacle/sphere_1")

    user.choose("Stop", expect="Execution ended")
    user.drag("goal", OVER_BIN)
    user.choose("Plan", expect="Planned")
    assert np.linalg.norm(await_rest(user) - BEHIND.position) < 0.01


def test_follow_feeds_no_other_clients_goal(user):
    start, feedback = await_rest(user), []
    other = user.graph.begin(FollowTarget, "follow_target", feedback)
    user.graph.until(lambda: feedback)
    user.drag("goal", Pose((0.3, 0.0, 0.6), DOWN))
    user.choose("Follow", expect="Execution ended")
    assert np.linalg.norm(await_rest(user) - start) < 1e-3
    user.choose("Stop", expect="Stop:")
    assert user.graph.finish(other).result.code == FollowTarget.Result.PREEMPTED


def test_follow_ends_with_rviz(user):
    mouse = user.graph.publisher(Feedback, f"{HANDLES}/feedback")
    user.graph.sync("marker_node")
    begin_following(user)
    user.graph.node.destroy_publisher(mouse)
    user.told("Execution ended")


def test_follow_ends_when_the_node_falls_silent(user, tmp_path):
    begin_following(user)
    with (
        user.graph.listening(GoalStatusArray, "follow_target/_action/status") as statuses,
        hung(user, tmp_path / "hung"),
    ):
        user.graph.until(
            lambda: statuses and statuses[-1].status_list[-1].status == GoalStatus.STATUS_ABORTED
        )
    user.told("no target has come")


def test_stop_is_repeated_until_an_executor_answers(user):
    executor = user.graph.processes["executor_node"].process
    executor.terminate()
    user.graph.until(lambda: executor.poll() is not None)
    user.choose("Stop", expect="has not answered")
    user.graph.start("executor_node", robot="panda", simulated=True, max_scene_backlog=1.0)
    user.told("Stop:", START_UP)


def test_with_the_real_interactive_marker_server():
    needs("interactive_markers")
    with running("marker_node") as user:

        def is_dragged():  # The server ignores feedback on a marker that is newer than a second.
            user.drag("goal", BEHIND)
            return read_pose(user.handles()["goal"].pose) == BEHIND

        user.graph.until(is_dragged)
        plan_and_execute(user)
        assert read_pose(user.handles()["goal"].pose) == OVER_BIN
        marker_node = user.graph.processes["marker_node"]
    assert marker_node.process.returncode == 0
