"""The launch files' nodes, parameters and names, and config/, against the real nodes."""

import os
import signal
import subprocess
import sys
from dataclasses import asdict
from importlib import import_module

import pytest
import yaml
from ros_nodes import PATIENCE, START_UP, Graph, needs, started

needs("control_msgs", "moveit_msgs")

from executor_client import PATIENT
from launch_groups import LAUNCH, demo, franka, processes
from moveit_msgs.msg import PlanningScene
from moveit_msgs.srv import GetPlanningScene
from rclpy.qos import QoSCompatibility, qos_check_compatible
from rviz_user import DISPLAYS, MANAGER, ROOT, User, qos_of, stand_in
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from stride_interfaces.action import PlanTrajectory
from tf2_msgs.msg import TFMessage

from stride_ros import Pose
from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.scene.subscriber import SceneSubscriber

LAUNCH_ONE = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
service = LaunchService(noninteractive=True)
included = IncludeLaunchDescription(sys.argv[1], launch_arguments=[("rviz", "false")])
service.include_launch_description(LaunchDescription([included]))
sys.exit(service.run())
"""
# A busy machine's stalls are not to be taken for faults.
STALLS = {
    "executor_node": {name: value for name, value in PATIENT.items() if name != "robot"},
    "planner_node": {"max_state_age": 5.0, "max_cloud_age": 30.0},
}


def start(graph, group, namespace, folder):
    """Do as launch would, with a stand-in for the interactive marker server, and patient nodes."""
    for process in group.processes:
        executable = stand_in(folder) if process.executable == "marker_node" else process.executable
        given = {**process.parameters, **STALLS.get(process.executable, {})}
        values = {name: repr(value) for name, value in given.items()}
        arguments = ["--params-file", process.file] if process.file else []
        node = started(
            values, executable, namespace, group.remappings, os.environ | group.environment, arguments
        )
        graph.processes[process.executable] = graph.enter_context(node)
    graph.until(lambda: all("Ready" in node.log for node in graph.processes.values()), START_UP)


def interrupt_a_motion(graph, prefix, interrupt):
    """Ctrl-C in mid-motion must end in a brake, and in a result."""
    assert graph.latest(PointCloud2, f"{prefix}obstacle_cloud", LATCHED).width
    with graph.listening(JointState, f"{prefix}franka/joint_states") as states:
        goal = {"joint_names": ["panda_joint1"], "joint_positions": [-2.7], "velocity_scale": 0.3}
        handle = graph.begin(PlanTrajectory, f"{prefix}plan_trajectory", execute=True, **goal)
        result = handle.get_result_async()
        graph.until(lambda: result.done() or (states and states[-1].velocity[0] < -0.4))
        assert not result.done(), result.result().result.message
        interrupt()
        outcome = graph.wait(result).result
        assert outcome.code == outcome.PREEMPTED, outcome.message
        graph.until(lambda: abs(states[-1].velocity[0]) < 0.02)
    assert states[-1].position[0] > -2.5


@pytest.mark.parametrize("name", ["planner", "executor", "sim_arm", "canonicalizer", "sim_camera"])
def test_a_parameter_file_holds_its_nodes_defaults(name):
    given = yaml.safe_load((ROOT / f"config/{name}.yaml").read_text())["/**"]["ros__parameters"]
    settings = getattr(
        import_module(f"stride_ros.nodes.{name}.settings"), f"{name.title()}Settings".replace("_", "")
    )
    assert given.items() <= asdict(settings()).items()


def test_rviz_needs_no_plugin():
    items = *MANAGER["Displays"], *MANAGER["Tools"], MANAGER["Views"]["Current"]
    assert all(item["Class"].startswith("rviz_default_plugins/") for item in items)


def test_the_demo_feeds_rviz_keeps_to_its_namespace_and_brakes_on_ctrl_c(tmp_path):
    group = demo(rviz="false")
    with Graph() as graph:
        start(graph, group, graph.namespace, tmp_path)
        user = User(graph)
        graph.until(lambda: {"table", "bin"} <= {marker.ns for marker in user.pictures["Scene"]})
        scenes = SceneSubscriber(graph.node, cloud=False)
        graph.until(lambda: scenes.latest and scenes.latest.scene.moving)
        [ball] = [item for item in scenes.latest.scene.obstacles if item.moving]
        assert (ball.name, ball.velocity[0]) == ("moving_ball", pytest.approx(0, abs=1e-9))
        for topic in (d.get("Topic") or d.get("Description Topic") for d in DISPLAYS.values()):
            if topic:
                name = f"{graph.namespace}/{topic['Value']}"
                graph.until(lambda name=name: graph.node.get_publishers_info_by_topic(name))
                [source] = graph.node.get_publishers_info_by_topic(name)
                assert qos_check_compatible(source.qos_profile, qos_of(topic))[0] != QoSCompatibility.ERROR

        user.drag("goal", Pose((0.1, -0.55, 0.15), (1, 0, 0, 0)))  # Into the undeclared carton.
        graph.until(lambda: user.ghost_is_red and "collides with cloud" in user.flaw)

        fixed_frame = demo().processes[-1].arguments[-1]
        frames = graph.latest(TFMessage, group.remappings["/tf"]).transforms
        assert user.pictures["Goal"][0].header.frame_id == frames[0].header.frame_id == fixed_frame

        node, own = graph.node, (graph.namespace, processes.DEMO_NAMESPACE, "/rosout", "/parameter_events")
        for name, namespace in node.get_node_names_and_namespaces():
            if namespace == graph.namespace:
                for kind in "publisher", "subscriber", "client":
                    found = getattr(node, f"get_{kind}_names_and_types_by_node")(name, namespace)
                    assert [topic for topic, _ in found if not topic.startswith(own)] == []

        def ctrl_c():
            for started_node in graph.processes.values():
                started_node.process.send_signal(signal.SIGINT)

        interrupt_a_motion(graph, "", ctrl_c)
        assert [item.process.wait(PATIENCE) for item in graph.processes.values()] == [0] * 6


def test_a_real_arms_nodes_run_capped_beside_move_group(tmp_path):
    with Graph() as graph:
        graph.start("sim_arm_node", robot="fr3")
        graph.node.create_publisher(PlanningScene, "monitored_planning_scene", 1)
        graph.node.create_service(GetPlanningScene, "get_planning_scene", lambda _, response: response)
        group = franka(namespace=graph.namespace, move_group="true", rviz="false")
        start(graph, group, group.namespace, tmp_path)
        user = User(graph, "stride/")
        graph.until(lambda: "mounting_plane" in {marker.ns for marker in user.pictures["Scene"]})

        with graph.listening(JointState, "franka/joint_states") as states:
            user.choose("folded")
            user.choose("Plan", expect="Planned")
            user.choose("Execute", expect="Done")
        assert 0.1 < max(abs(state.velocity[3]) for state in states) < 0.3 * 2.62
        assert not graph.latest(String, "franka/reflex", LATCHED).data

        with graph.listening(String, "trajectory_execution_event") as events:
            user.choose("Stop")
            graph.until(lambda: events)


def test_the_real_launch_starts_the_demo_and_lets_it_brake(tmp_path):
    needs("launch_ros", "interactive_markers")
    log = tmp_path / "log"
    with Graph() as graph, log.open("w") as output:
        command = [sys.executable, "-c", LAUNCH_ONE, LAUNCH / "demo.launch.py"]
        launch = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=tmp_path)
        graph.callback(launch.wait, PATIENCE)
        graph.callback(launch.send_signal, signal.SIGINT)
        graph.until(lambda: log.read_text().count("Ready") == 6 or launch.poll() is not None, START_UP)
        assert launch.poll() is None, log.read_text()
        interrupt_a_motion(graph, f"{processes.DEMO_NAMESPACE}/", lambda: launch.send_signal(signal.SIGINT))
    assert log.read_text().count("process has finished cleanly") == 6, log.read_text()
