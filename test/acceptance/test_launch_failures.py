"""What is missing or wrong ends a launch whole, or not at all."""

import os
import shutil
import signal
from pathlib import Path

from ros2_launch import ros2_launch  # isort: skip

import pytest
from real_programs import prefix_of
from ros_nodes import START_UP, Graph


@pytest.fixture
def graph():
    with Graph() as graph:
        yield graph


def installed_alone(folder, without=()):
    """An environment in which stride_ros, less these executables, is the only ROS package."""
    prefix, index = prefix_of("stride_ros"), "share/ament_index/resource_index/packages/stride_ros"
    executables = [path for path in prefix.glob("lib/stride_ros/*") if path.name not in without]
    for path in prefix / index, prefix / "share/stride_ros", *executables:
        (link := folder / path.relative_to(prefix)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    # ROS finds its middleware and its message types through the index too.
    for other in map(Path, os.environ["AMENT_PREFIX_PATH"].split(":")):
        for kind in other.glob("share/ament_index/resource_index/r*"):
            shutil.copytree(kind, folder / kind.relative_to(other), dirs_exist_ok=True)
    return os.environ | {"AMENT_PREFIX_PATH": str(folder)}


def test_without_rviz_the_launch_goes_on_and_ctrl_c_ends_it(graph, tmp_path):
    arguments = {"namespace": graph.namespace, "model": "fr3"}
    with ros2_launch("franka.launch.py", installed_alone(tmp_path), **arguments) as launch:
        graph.until(lambda: "Warming up" in launch.log or launch.process.poll() is not None, START_UP)
        assert "rviz2 is not installed" in launch.log
        assert launch.process.poll() is None and {"planner_node", "executor_node"} <= launch.pids.keys()
        launch.signal_group(signal.SIGINT)
        graph.until(lambda: launch.has_ended)


def test_without_one_of_its_nodes_the_launch_starts_none(graph, tmp_path):
    environment = installed_alone(tmp_path, without=["executor_node"])
    with ros2_launch("franka.launch.py", environment, namespace=graph.namespace) as launch:
        graph.until(lambda: launch.has_ended)
        assert launch.process.returncode and not launch.pids and "executor_node" in launch.log


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("max_speed", "2", "between 0.01 and 1"),
        ("namespace", "left arm", "namespace"),
        ("model", "pnada", "choose from fr3, panda"),
        ("executor_params", "/**: {ros__parameters: {clearence: 0.1}}", "clearence"),
        ("executor_params", "/**:\n\tros__parameters: {}", "bad.yaml"),
    ],
)
def test_a_bad_argument_leaves_no_node(graph, tmp_path, name, value, cause):
    if name.endswith("_params"):
        (tmp_path / "bad.yaml").write_text(value)
        value = tmp_path / "bad.yaml"
    arguments = {"namespace": graph.namespace, "model": "fr3", "rviz": "false", name: value}
    with ros2_launch("franka.launch.py", **arguments) as launch:
        graph.until(lambda: launch.has_ended, START_UP)
        assert cause in launch.log
