"""The arguments of each launch file and the nodes that it starts, as plain data.

`ros2 launch` runs on the system's Python, which lacks Stride's libraries, so this imports none.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SHARE = Path(__file__).absolute().parent.parent
CONFIG = SHARE / "config"
DEMO_NAMESPACE = "/stride_demo"

# Keeps discovery on this host. Humble reads the first and Jazzy the second; the others would override them.
LOCALHOST = {
    "ROS_LOCALHOST_ONLY": "1",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}

_PLANNER, _EXECUTOR, _SIM_ARM = (str(CONFIG / f"{name}.yaml") for name in ("planner", "executor", "sim_arm"))
_CANONICALIZER, _SIM_CAMERA = str(CONFIG / "canonicalizer.yaml"), str(CONFIG / "sim_camera.yaml")
_DEMO_MOUNT = "base 1.3 0 1.3 0.6533 0.6533 -0.2706 -0.2706"  # Facing the arm, and 45 degrees down.
_PRIOR = ("", "general, none, a bundled prior or the path of a trained one; empty leaves the parameter", None)
_TASK = ("", "A task file for plan_task, or the name of an example: drawer_shelf; empty means none", None)
_DEMONSTRATIONS = ("", "The file that recorded demonstrations of the task are added to", None)
_SWITCH = ["true", "false"]
_ROBOTS = ["fr3", "panda"]
_GRIPPERS = {"fr3": "franka_gripper", "panda": "panda_gripper"}

# Each argument's default, description and choices
DEMO = {
    "robot": ("panda", "The simulated arm", _ROBOTS),
    "task": _TASK,
    "demonstrations": _DEMONSTRATIONS,
    "scene": ("auto", "A scene file; auto is the task's, or else the example workcell", None),
    "camera": (
        "auto",
        "Whether a simulated camera feeds the planner; auto is no with a task",
        ["auto", *_SWITCH],
    ),
    "undeclared": (
        "auto",
        "A scene file that only the camera sees; auto is a carton, or with a task nothing",
        None,
    ),
    "ball": (
        "auto",
        "Whether a ball goes to and fro as a moving obstacle; auto is only in the example workcell",
        ["auto", *_SWITCH],
    ),
    "prior": _PRIOR,
    "rviz": ("true", "Whether to start RViz, if it is installed", _SWITCH),
}
FRANKA = {
    "robot": ("fr3", "fr3 for franka_ros2, panda for the community drivers", _ROBOTS),
    "model": (
        "description",
        "description (the driver's robot_description), fr3, panda or a URDF's path",
        None,
    ),
    "namespace": ("/", "The driver's namespace. The names below are relative to it.", None),
    "controller": ("auto", "The joint_trajectory_controller; auto is <robot>_arm_controller", None),
    "arm_states": ("franka/joint_states", "The controller's own joint states, not the merged ones", None),
    "gripper": ("auto", "The gripper's node, or none; auto is franka_gripper or panda_gripper", None),
    "max_speed": ("", "The share of full speed, from 0.01 to 1; empty is executor_params' or 0.25", None),
    "scene": ("", "A scene file; empty is planner_params', or the task's if there is one", None),
    "task": _TASK,
    "demonstrations": _DEMONSTRATIONS,
    "mounting_plane": ("true", "Whether to keep out of the plane that the arm stands on", _SWITCH),
    "move_group": (
        "false",
        "Whether move_group runs too: take the namespace stride, follow its scene",
        _SWITCH,
    ),
    "cameras": ("", "The cameras' PointCloud2 topics, with commas between; empty means none", None),
    "prior": _PRIOR,
    "camera_params": (_CANONICALIZER, "canonicalizer_node's other parameters", None),
    "planner_params": (_PLANNER, "planner_node's other parameters", None),
    "executor_params": (_EXECUTOR, "executor_node's other parameters", None),
    "rviz": ("true", "Whether to start RViz, if it is installed", _SWITCH),
    "fixed_frame": ("auto", "RViz's fixed frame; auto is <robot>_link0", None),
    "use_sim_time": ("false", "Whether time comes from /clock", _SWITCH),
}


@dataclass(frozen=True)
class NodeSpec:
    """A node to start. `parameters` override those in `file`. A `required` one's exit ends the launch."""

    executable: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""
    required: bool = True
    package: str = "stride_ros"
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class NodeGroup:
    """The nodes of one launch, with the namespace, remappings and environment that they share."""

    processes: list[NodeSpec]
    namespace: str
    remappings: Mapping[str, str]
    environment: Mapping[str, str] = field(default_factory=dict)


def demo(values: Mapping[str, str]) -> NodeGroup:
    """The demo's nodes. No argument sets a namespace or a controller, so none can reach a real arm."""
    robot, task = values["robot"], _task(values)
    has_ball = values["ball"] == "true" or (values["ball"] == values["scene"] == "auto" and not task)
    default = {
        name: "" if task else str(SHARE / f"examples/workcell/{name}.yaml")
        for name in ("scene", "undeclared")
    }
    values = {**values, **{name: path for name, path in default.items() if values[name] == "auto"}}
    states = {"robot": robot, "joint_state_topics": ["franka/joint_states", "franka_gripper/joint_states"]}
    driver = {
        "controller": f"{robot}_arm_controller/follow_joint_trajectory",
        "gripper_action": "franka_gripper/gripper_action",
    }
    has_camera, prior = (
        values["camera"] == "true" or (values["camera"] == "auto" and not task),
        _prior(values),
    )
    planner = {"scene_file": _file(values, "scene"), "use_cloud": has_camera, "max_cloud_age": 2.0}
    camera = {"mount": _DEMO_MOUNT, "undeclared": _file(values, "undeclared")}
    # With shadows, one camera would close most of the rack, although all of it is declared.
    perception = {"mounts": [_DEMO_MOUNT], "unseen": "free"}
    cameras = [
        NodeSpec("sim_camera_node", states | camera, _SIM_CAMERA),
        NodeSpec("canonicalizer_node", states | perception | prior, _CANONICALIZER),
    ]
    processes = [
        NodeSpec("sim_arm_node", {"robot": robot, "moving_ball": has_ball} | task, _SIM_ARM),
        NodeSpec("planner_node", states | planner | prior | task, _PLANNER),
        NodeSpec(
            "executor_node", {**states, **driver, **task, **_recording(values), "simulated": True}, _EXECUTOR
        ),
        *(cameras if has_camera else []),
        NodeSpec("marker_node", {"robot": robot}, required=False),
        *_rviz(values, f"{robot}_link0", {}),
    ]
    private = {f"/{name}": f"{DEMO_NAMESPACE}/{name}" for name in ("tf", "tf_static", "diagnostics")}
    return NodeGroup(processes, DEMO_NAMESPACE, private, LOCALHOST)


def franka(values: Mapping[str, str]) -> NodeGroup:
    """The nodes for a real arm. The driver is left out, so that it outlives Ctrl-C and the arm can brake."""
    robot, root = values["robot"], "/" + values["namespace"].strip("/")
    beside_move_group = values["move_group"] == "true"

    def unless_auto(name: str, default: str) -> str:
        return default if values[name] == "auto" else values[name]

    def in_driver_namespace(name: str) -> str:
        return name if name.startswith("/") else f"{root.rstrip('/')}/{name}"

    controller = unless_auto("controller", f"{robot}_arm_controller")
    gripper = unless_auto("gripper", _GRIPPERS[robot])
    fingers = [] if gripper == "none" else [in_driver_namespace(f"{gripper}/joint_states")]
    clock = {"use_sim_time": values["use_sim_time"] == "true"}
    common = {
        **clock,
        "robot": values["model"],
        "joint_state_topics": [in_driver_namespace(values["arm_states"]), *fingers],
    }
    cameras = [in_driver_namespace(name) for name in values["cameras"].replace(",", " ").split()]
    perception = common | _prior(values) | {"cameras": cameras}
    canonicalizer = NodeSpec("canonicalizer_node", perception, _file(values, "camera_params"))
    planner = {
        **_prior(values),
        **_task(values),
        **({"use_cloud": True} if cameras else {}),
        **({"scene_file": _file(values, "scene")} if values["scene"] else {}),
        "mounting_plane": values["mounting_plane"] == "true",
        "follow_namespace": root if beside_move_group else "",
    }
    executor = {
        "controller": in_driver_namespace(f"{controller}/follow_joint_trajectory"),
        "gripper_action": in_driver_namespace(f"{gripper}/gripper_action") if fingers else "",
        **_task(values),
        **_recording(values),
        "simulated": False,
        **({"max_speed": _speed(values["max_speed"])} if values["max_speed"] else {}),
    }
    processes = [
        NodeSpec("planner_node", common | planner, _file(values, "planner_params")),
        NodeSpec("executor_node", common | executor, _file(values, "executor_params")),
        *([canonicalizer] if cameras else []),
        NodeSpec("marker_node", common, required=False),
        *_rviz(values, unless_auto("fixed_frame", f"{robot}_link0"), clock),
    ]
    shared = ("robot_description", "robot_description_semantic", "trajectory_execution_event")
    if beside_move_group:
        return NodeGroup(
            processes, in_driver_namespace("stride"), {name: in_driver_namespace(name) for name in shared}
        )
    return NodeGroup(processes, root, {})


def _rviz(values: Mapping[str, str], frame: str, parameters: Mapping[str, Any]) -> list[NodeSpec]:
    arguments = ("-d", str(CONFIG / "stride.rviz"), "-f", frame)
    rviz = NodeSpec("rviz2", parameters, required=False, package="rviz2", arguments=arguments)
    return [rviz] if values["rviz"] == "true" else []


def _file(values: Mapping[str, str], name: str) -> str:
    """The absolute path of a file argument, which must exist: launch_ros would only warn."""
    if not values[name]:
        return ""
    path = Path(values[name]).expanduser().absolute()
    if not path.is_file():
        raise ValueError(f"{name}: there is no file {path}")
    return str(path)


def _prior(values: Mapping[str, str]) -> dict[str, str]:
    """The `prior` parameter. A name with no folder or suffix is a bundled prior, which the nodes check."""
    name = values["prior"]
    is_path = "/" in name or Path(name).suffix
    return {"prior": _file(values, "prior") if is_path else name} if name else {}


def _task(values: Mapping[str, str]) -> dict[str, str]:
    examples = {path.parent.name: str(path) for path in SHARE.glob("examples/*/task.yaml")}
    path = examples.get(values["task"]) or _file(values, "task")
    return {"task_file": path} if path else {}


def _recording(values: Mapping[str, str]) -> dict[str, str]:
    if not (path := values["demonstrations"]):
        return {}
    if not values["task"]:
        raise ValueError(f"demonstrations: {path} can only be recorded with a task")
    return {"demonstration_file": str(Path(path).expanduser().absolute())}


def _speed(text: str) -> float:
    try:
        if 0.01 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"max_speed must be between 0.01 and 1, not {text!r}")
