"""The node's parameters, its start and its end."""

import os
import signal
from pathlib import Path

import pytest
from ros_harness import PATIENCE, START_UP, Code, Status, connected, started
from ros_nodes import refusal
from ros_problems import ACROSS, post_scene, wall_scene


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("robot", "pnada", "choose from fr3, panda"),
        ("prior", "missing.safetensors", "missing.safetensors"),
        ("fallback", "sometimes", "fallback"),
        ("clearance", -0.01, "clearance"),
        ("scene_file", "missing.yaml", "missing.yaml"),
        ("scene", "cell.yaml", "scene_file"),
        ("joint_state_topics", "[joint states]", "joint_state_topics"),
        ("max_state_age", 0.0, "max_state_age"),
        ("result_lifetime", 0, "result_lifetime"),
        ("follow_namespace", "moveit", "follow_namespace"),
    ],
)
def test_a_bad_parameter_stops_the_node(name, value, cause):
    assert cause in refusal({"robot": "panda", name: value})


def test_a_parameter_file_that_ros_cannot_parse_stops_the_node(tmp_path):
    (path := tmp_path / "tabs.yaml").write_text("/**:\n\tros__parameters: {}")
    assert "tabs.yaml" in refusal({}, arguments=["--params-file", path])


def test_colcons_copy_runs_and_has_its_data():
    install = Path(__file__).parents[2] / "install"
    (packages,) = install.glob("lib/python*/site-packages")
    env = {**os.environ, "PYTHONPATH": str(packages)}
    executable = install / "lib/stride_ros/planner_node"
    assert "choose from fr3, panda" in refusal({"robot": "pnada"}, executable=executable, env=env)
    for folder in (install.parent / "stride_ros/data").iterdir():
        for path in folder.rglob("*.*"):
            copy = packages / path.relative_to(install.parent)
            assert copy.exists() or "__pycache__" in path.parts


def test_parameters_are_described_and_only_the_scene_can_change(tmp_path):
    with connected(robot="panda") as client:
        ours = [item for item in client.descriptors() if item.description]
        assert {"robot", "prior", "fallback", "clearance", "scene_file"} <= {item.name for item in ours}
        assert not client.set_parameter("clearance", 0.02).successful
        assert client.plan(**ACROSS).source == "direct"

        assert client.set_parameter("scene_file", str(post_scene(tmp_path))).successful
        assert client.plan(**ACROSS).source in ("diffusion", "search")

        refused = client.set_parameter("scene_file", str(post_scene(tmp_path, frame="map")))
        assert (refused.successful, "no frame 'map'" in refused.reason) == (False, True)
        assert client.plan(**ACROSS).source in ("diffusion", "search")


def test_parameters_reach_the_planner():
    with connected(robot="fr3", prior="none", fallback="false") as client:
        result = client.plan(start_named_state="ready", joint_names=["fr3_joint1"], joint_positions=[1.0])
        assert (result.code, result.trajectory.joint_names[0]) == (Code.SUCCESS, "fr3_joint1")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_answers_the_open_goal_and_ends_the_node(tmp_path, number):
    with connected(robot="panda", scene_file=wall_scene(tmp_path)) as client:
        stages = []
        future = client.wait(client.send(stages, **ACROSS, timeout=600.0)).get_result_async()
        client.until(lambda: "searching" in stages)
        client.server.process.send_signal(number)
        reply = client.wait(future)
        assert (reply.status, reply.result.code) == (Status.STATUS_ABORTED, Code.PREEMPTED)
        assert "shutting down" in reply.result.message
        assert client.server.process.wait(PATIENCE) == 0
        assert "Traceback" not in client.server.log


def test_a_signal_during_the_first_warm_up(tmp_path):
    with started({}, env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)}) as node:
        node.await_log("Warming up")
        node.process.send_signal(signal.SIGINT)
        assert node.process.wait(START_UP) == 0
