"""executor_node against a controller that misbehaves."""

import os
import re
import signal

import numpy as np
import pytest
from ros_nodes import PATIENCE, START_UP, Graph, needs, refusal, started

needs("control_msgs", "moveit_msgs")

from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from executor_client import PATIENT, Code, await_readiness, line, result_of, under_way
from mock_controller import MockController
from ros_problems import JOINTS
from stride_interfaces.action import RunTrajectory

from stride_ros import Box, Obstacle, Pose, Scene
from stride_ros.nodes.scene.publisher import ScenePublisher


@pytest.fixture(scope="module")
def rig():
    with Graph() as graph:
        mock = MockController(graph)
        graph.scenes = ScenePublisher(graph.node)
        graph.scenes.publish(Scene())
        graph.start("executor_node", {"/diagnostics": "diagnostics"}, **PATIENT)
        await_readiness(graph, lambda: mock.position)
        yield graph, mock


def health(graph):
    """The level and the text of the executor's next diagnostics."""
    (status,) = graph.latest(DiagnosticArray, "diagnostics").status
    return "ERROR" if status.level == status.ERROR else "", status.message


def test_the_default_cap_is_a_quarter_and_silent_fingers_are_reported(rig):
    graph, mock = rig
    result = result_of(graph, line(mock.position, -0.7, 1))
    assert result.code == Code.SUCCESS and "have not been heard" in result.message
    log = graph.processes["executor_node"].log
    assert "panda_finger_joint1" in log and "has no parameters, so it gets no feedforward" in log
    sent = mock.goals[-1][1]
    assert 0.15 < abs(sent.sample(np.arange(0, sent.duration, 0.001), 1)).max() / 2.175 <= 0.25


def test_a_cancel_continues_the_motion_into_a_brake_and_needs_no_answer_for_the_displaced_goal(rig):
    graph, mock = rig
    handle, _ = under_way(graph, line(mock.position, 1.0, 5), 0.2)
    handle.cancel_goal_async()
    reply = graph.finish(handle)
    assert (reply.status, reply.result.code) == (GoalStatus.STATUS_CANCELED, Code.PREEMPTED), reply
    (began, motion, _, withheld), (stamp, brake, _, _) = mock.goals[-2:]
    assert not withheld.done() and not mock.velocity.any()
    times = np.linspace(0, PATIENT["command_delay"], 50)
    for order in range(2):
        assert abs(brake.sample(times, order) - motion.sample(times + stamp - began, order)).max() < 1e-3
    assert stamp + brake.duration < began + motion.duration - 1


def test_success_with_joint_2_off_is_a_failure_that_names_it(rig):
    graph, mock = rig
    mock.offset = 0.1 * np.eye(7)[1]
    result = result_of(graph, line(mock.position, 0.1, 1))
    assert result.code == Code.CONTROL_FAILED and "panda_joint2 is 0.100" in result.message


def test_cancelled_with_code_0_is_no_success(rig):
    graph, mock = rig
    handle, _ = under_way(graph, line(mock.position, -0.5, 5))
    count = len(mock.goals)
    mock.end("canceled")
    reply = graph.finish(handle)
    assert (reply.status, reply.result.code) == (GoalStatus.STATUS_ABORTED, Code.CONTROL_FAILED)
    assert "cancelled" in reply.result.message and len(mock.goals) == count


def test_a_dead_driver_is_noticed_behind_merged_states_and_nothing_resumes(rig):
    graph, mock = rig
    handle, _ = under_way(graph, line(mock.position, 0.05, 10), 0.02)
    mock.silent = True
    result = graph.finish(handle).result
    assert result.code == Code.CONTROL_FAILED and "NOT seen to come to rest" in result.message
    graph.until(mock.goals[-1][3].done)
    count, position, mock.silent = len(mock.goals), mock.position, False
    graph.until(lambda: health(graph) == ("ERROR", result.message))
    assert len(mock.goals) == count and (mock.position == position).all()


def test_malformed_states_are_dropped_with_a_warning(rig):
    graph, mock = rig
    mock.names = [*JOINTS, "panda_finger_joint1", "panda_finger_joint2"]
    graph.until(lambda: "s old" in health(graph)[1])
    graph.until(lambda: "malformed" in graph.processes["executor_node"].log)
    assert result_of(graph, line(mock.position, 0.1, 1)).code == Code.ROBOT_STATE_STALE
    mock.names = JOINTS
    assert result_of(graph, line(mock.position, 0.1, 1)).code == Code.SUCCESS


def test_a_malformed_trajectory_is_refused_with_its_fault(rig):
    graph, mock = rig
    count, result = len(mock.goals), result_of(graph, line(mock.position, np.nan, 1))
    assert result.code == Code.INVALID_MOTION_PLAN and "finite" in result.message and len(mock.goals) == count


def test_nothing_moves_while_a_restarted_planner_lacks_an_obstacle(rig):
    graph, mock = rig

    def stand_still(version):
        trajectory = line(mock.position, 0.0, 1)
        return graph.finish(
            graph.begin(RunTrajectory, "run_trajectory", trajectory=trajectory, scene_version=version)
        ).result

    furnished = Scene([Obstacle("shelf", Box((0.1, 0.1, 0.1), Pose((2, 0, 0))))])
    assert stand_still(graph.scenes.publish(furnished)).code == Code.SUCCESS
    restarted = ScenePublisher(graph.node)
    version = restarted.publish(Scene())
    graph.until(lambda: "restarted" in health(graph)[1])
    result = stand_still(version)
    assert result.code == Code.SENSOR_INFO_STALE and "restarted without shelf" in result.message
    for scene in furnished, Scene():
        assert stand_still(restarted.publish(scene)).code == Code.SUCCESS


def test_last_a_crash_in_mid_motion_brakes_and_answers_before_the_node_exits(rig, tmp_path):
    graph, mock = rig
    old = graph.processes.pop("executor_node").process
    old.terminate()
    old.wait(PATIENCE)
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "def spoil_the_diagnostics(*_):\n"
        "    sys.modules['stride_ros.nodes.executor.node'].Health = lambda *_: 1 / 0\n"
        "signal.signal(signal.SIGUSR1, spoil_the_diagnostics)\n"
    )
    env = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    graph.scenes.publish(Scene())
    executor = graph.enter_context(started(PATIENT, "executor_node", graph.namespace, env=env))
    graph.until(lambda: "Ready" in executor.log, START_UP)
    await_readiness(graph, lambda: mock.position)
    reply = under_way(graph, line(mock.position, -1.0, 10), 0.05)[0].get_result_async()
    executor.process.send_signal(signal.SIGUSR1)
    result = graph.wait(reply).result
    assert result.code == Code.PREEMPTED and "braked along the path" in result.message
    assert executor.process.wait(PATIENCE) == 1 and "ZeroDivisionError" in executor.log


def test_a_brake_is_timed_on_the_clock_of_a_controller_that_is_behind():
    with Graph() as graph:
        mock = MockController(graph, behind=0.24)
        ScenePublisher(graph.node).publish(Scene())
        graph.start("executor_node", **PATIENT)
        await_readiness(graph, lambda: mock.position)
        handle, _ = under_way(graph, line(mock.position, 1.0, 5), 0.2)
        handle.cancel_goal_async()
        graph.until(lambda: mock.goals[-1][2].request.trajectory.header.stamp.sec)
        received, (stamp, brake, _, _) = mock.now().nanoseconds / 1e9, mock.goals[-1]
        message = graph.finish(handle).result.message
        braking = float(re.search(r"braked along the path for (\S+) s", message)[1])
        assert stamp + brake.duration - braking - received < PATIENT["command_delay"] + 0.12


@pytest.mark.parametrize("bad", [{"max_speed": 1.5}, {"stiffness": [600.0]}])
def test_a_bad_parameter_stops_the_node(bad):
    assert next(iter(bad)) in refusal({"robot": "panda", **bad}, executable="executor_node")
