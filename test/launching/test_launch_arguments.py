"""What the launch files make of their arguments. This needs neither ROS nor launch."""

import subprocess
import sys

import pytest
from launch_groups import LAUNCH, arguments, arm, demo, franka, processes


def parameters(group, node):
    return next(process.parameters for process in group.processes if process.executable == node)


def test_the_launch_files_need_none_of_strides_libraries():
    subprocess.run([sys.executable, "-E", "-S", LAUNCH / "stride_nodes.py"], check=True)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_the_demo_names_nothing_outside_its_namespace_or_host(robot):
    group = demo(robot=robot)
    assert group.namespace == "/stride_demo"
    assert group.remappings["/tf"] == "/stride_demo/tf"
    assert group.remappings["/tf_static"] == "/stride_demo/tf_static"
    assert group.environment["ROS_LOCALHOST_ONLY"] == "1"
    assert group.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    executor = parameters(group, "executor_node")
    names = executor["controller"], executor["gripper_action"], *executor["joint_state_topics"]
    assert not any(name.startswith("/") for name in names)
    assert arguments.DEMO.keys() == {
        "robot",
        "scene",
        "camera",
        "undeclared",
        "ball",
        "prior",
        "rviz",
        "task",
        "demonstrations",
    }


@pytest.mark.parametrize(("robot", "gripper"), [("fr3", "franka_gripper"), ("panda", "panda_gripper")])
def test_a_real_arm_gets_its_drivers_names_and_safe_defaults(robot, gripper):
    group = franka(robot=robot)
    executor = parameters(group, "executor_node")
    assert executor["controller"] == f"/{robot}_arm_controller/follow_joint_trajectory"
    assert executor["joint_state_topics"] == ["/franka/joint_states", f"/{gripper}/joint_states"]
    assert executor["simulated"] is False
    # These would override a lower cap, and a scene, in the user's parameter files.
    assert "max_speed" not in executor and "scene_file" not in parameters(group, "planner_node")
    assert parameters(group, "planner_node")["mounting_plane"]
    assert "sim_arm_node" not in [process.executable for process in group.processes]


def test_any_arm_needs_only_its_controllers_name():
    def find_driver(namespace, controllers):
        assert (namespace, controllers) == ("/cell", ["scaled"])
        return processes.Driver(["pan", "lift"], "base", ["/cell/hand/gripper_cmd"])

    group = arm(find_driver, controller="scaled", namespace="cell")
    executor = parameters(group, "executor_node")
    assert executor["controller"] == "/cell/scaled/follow_joint_trajectory" and not executor["simulated"]
    assert executor["gripper_action"] == "/cell/hand/gripper_cmd"
    assert executor["joint_state_topics"] == ["/cell/joint_states"]
    assert {parameters(group, f"{node}_node")["group"] for node in ("planner", "executor", "marker")} == {
        "pan,lift"
    }
    assert group.processes[-1].arguments[-2:] == ("-f", "base")


def test_which_of_two_arms_has_a_gripper_is_not_guessed():
    group = arm(lambda *_: processes.Driver(["a", "b"], "", ["/hand/gripper_cmd"]), controller="left, right")
    executor = parameters(group, "executor_node")
    assert executor["controller"] == "/left/follow_joint_trajectory,/right/follow_joint_trajectory"
    assert executor["gripper_action"] == ""


def test_a_hand_without_a_gripper_keeps_its_place_in_the_list():
    group = arm(lambda *_: processes.Driver(["a", "b"], "", []), controller="left,right", gripper="none,hand")
    assert parameters(group, "executor_node")["gripper_action"] == ",/hand"


def test_the_demo_keeps_the_example_workcell_from_other_robots():
    planner = parameters(demo(robot="dual_fr3"), "planner_node")
    assert planner["robot"] == "dual_fr3" and not planner["scene_file"] and not planner["use_cloud"]


def test_arguments_reach_the_nodes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cell.yaml").touch()
    group = franka(
        namespace="left/",
        controller="jtc",
        arm_states="/raw",
        gripper="none",
        max_speed="1",
        scene="cell.yaml",
    )
    executor, planner = parameters(group, "executor_node"), parameters(group, "planner_node")
    assert group.namespace == "/left"
    assert executor["controller"] == "/left/jtc/follow_joint_trajectory"
    assert executor["joint_state_topics"] == planner["joint_state_topics"] == ["/raw"]
    assert type(executor["max_speed"]) is float and executor["max_speed"] == 1
    assert planner["scene_file"] == str(tmp_path / "cell.yaml") and planner["mounting_plane"]


def test_a_task_reaches_the_nodes_and_brings_its_own_scene():
    group, path = demo(task="drawer_shelf"), str(LAUNCH.parent / "examples/drawer_shelf/task.yaml")
    for node in "planner_node", "executor_node", "sim_arm_node":
        assert parameters(group, node)["task_file"] == path
    assert parameters(group, "planner_node")["scene_file"] == ""
    assert not parameters(group, "planner_node")["use_cloud"]
    assert parameters(demo(task=path, camera="true"), "sim_camera_node")["undeclared"] == ""
    executor = parameters(franka(task=path, demonstrations="/shown.jsonl"), "executor_node")
    assert (executor["task_file"], executor["demonstration_file"]) == (path, "/shown.jsonl")


def test_the_ball_crosses_only_the_example_workcell_unless_asked():
    asked = {}, {"task": "drawer_shelf", "ball": "true"}
    unasked = {"ball": "false"}, {"task": "drawer_shelf"}, {"scene": __file__}
    for given in *asked, *unasked:
        assert parameters(demo(**given), "sim_arm_node")["moving_ball"] == (given in asked)


def test_cameras_and_a_prior_reach_both_nodes():
    group = franka(namespace="left", move_group="true", cameras="wrist/points, /top", prior="panda_spheres")
    sensing, planner = parameters(group, "canonicalizer_node"), parameters(group, "planner_node")
    assert sensing["cameras"] == ["/left/wrist/points", "/top"] and planner["use_cloud"]
    assert sensing["prior"] == planner["prior"] == "panda_spheres"
    assert parameters(group, "executor_node")["prior"] == "panda_spheres"
    for blind in franka(), demo(camera="false"):
        assert "canonicalizer_node" not in [process.executable for process in blind.processes]
        planner = parameters(blind, "planner_node")
        assert not planner.get("use_cloud") and "prior" not in planner


@pytest.mark.parametrize(("namespace", "own"), [("/", "/stride"), ("left", "/left/stride")])
def test_beside_move_group_only_strides_names_move(namespace, own):
    group, alone = franka(namespace=namespace, move_group="true"), franka(namespace=namespace)
    assert group.namespace == own
    assert parameters(group, "executor_node") == parameters(alone, "executor_node")
    assert group.remappings["robot_description"] == own.replace("stride", "robot_description")


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_speed", text) for text in ("0", "25", "-1", "nan", "fast")]
    + [
        (name, "missing.yaml")
        for name in (
            "scene",
            "task",
            "demonstrations",
            "planner_params",
            "executor_params",
            "camera_params",
            "prior",
        )
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name}.*{value}"):
        franka(**{name: value})
