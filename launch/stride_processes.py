"""What each launch file starts, as plain data.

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

# Humble reads the first, Jazzy the second. The other two would reach past this host in spite of those.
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
    "prior": _PRIOR,
    "rviz": ("true", "Whether to start RViz", _SWITCH),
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
    "rviz": ("true", "Whether to start RViz", _SWITCH),
    "fixed_frame": ("auto", "RViz's fixed frame; auto is <robot>_link0", None),
    "use_sim_time": ("false", "Whether time comes from /clock", _SWITCH),
}


@dataclass(frozen=True)
class Process:
    """A node, with `parameters` that override those in `file`. An `essential` one's end ends the launch."""

    executable: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""
    essential: bool = True
    package: str = "stride_ros"
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Group:
    """Processes, and what they share."""

    processes: list[Process]
    namespace: str
    remappings: Mapping[str, str]
    environment: Mapping[str, str] = field(default_factory=dict)


def demo(given: Mapping[str, str]) -> Group:
    """No argument names a namespace, a controller or a parameter file, so none can reach a real arm."""
    robot, task = given["robot"], _task(given)
    usual = {
        name: "" if task else str(SHARE / f"examples/workcell/{name}.yaml")
        for name in ("scene", "undeclared")
    }
    given = {**given, **{name: path for name, path in usual.items() if given[name] == "auto"}}
    states = {"robot": robot, "joint_state_topics": ["franka/joint_states", "franka_gripper/joint_states"]}
    driver = {
        "controller": f"{robot}_arm_controller/follow_joint_trajectory",
        "gripper_action": "franka_gripper/gripper_action",
    }
    seeing, prior = given["camera"] == "true" or (given["camera"] == "auto" and not task), _prior(given)
    planner = {"scene_file": _file(given, "scene"), "use_cloud": seeing, "max_cloud_age": 2.0}
    camera = {"mount": _DEMO_MOUNT, "undeclared": _file(given, "undeclared")}
    # With shadows, one camera would close most of the rack, although all of it is declared.
    sensing = {"mounts": [_DEMO_MOUNT], "unseen": "free"}
    cameras = [
        Process("sim_camera_node", states | camera, _SIM_CAMERA),
        Process("canonicalizer_node", states | sensing | prior, _CANONICALIZER),
    ]
    processes = [
        Process("sim_arm_node", {"robot": robot} | task, _SIM_ARM),
        Process("planner_node", states | planner | prior | task, _PLANNER),
        Process(
            "executor_node", {**states, **driver, **task, **_recording(given), "simulated": True}, _EXECUTOR
        ),
        *(cameras if seeing else []),
        Process("marker_node", {"robot": robot}, essential=False),
        *_rviz(given, f"{robot}_link0", {}),
    ]
    private = {f"/{name}": f"{DEMO_NAMESPACE}/{name}" for name in ("tf", "tf_static", "diagnostics")}
    return Group(processes, DEMO_NAMESPACE, private, LOCALHOST)


def franka(given: Mapping[str, str]) -> Group:
    """The driver is not among these: the Ctrl-C that ends them must leave a controller to brake with."""
    robot, root = given["robot"], "/" + given["namespace"].strip("/")
    beside = given["move_group"] == "true"

    def chosen(name: str, usual: str) -> str:
        return usual if given[name] == "auto" else given[name]

    def of_driver(name: str) -> str:
        return name if name.startswith("/") else f"{root.rstrip('/')}/{name}"

    gripper = chosen("gripper", _GRIPPERS[robot])
    fingers = [] if gripper == "none" else [of_driver(f"{gripper}/joint_states")]
    clock = {"use_sim_time": given["use_sim_time"] == "true"}
    common = {
        **clock,
        "robot": given["model"],
        "joint_state_topics": [of_driver(given["arm_states"]), *fingers],
    }
    cameras = [of_driver(name) for name in given["cameras"].replace(",", " ").split()]
    sensing = common | _prior(given) | {"cameras": cameras}
    canonicalizer = Process("canonicalizer_node", sensing, _file(given, "camera_params"))
    planner = {
        **_prior(given),
        **_task(given),
        **({"use_cloud": True} if cameras else {}),
        **({"scene_file": _file(given, "scene")} if given["scene"] else {}),
        "mounting_plane": given["mounting_plane"] == "true",
        "follow_namespace": root if beside else "",
    }
    executor = {
        "controller": of_driver(f"{chosen('controller', f'{robot}_arm_controller')}/follow_joint_trajectory"),
        "gripper_action": of_driver(f"{gripper}/gripper_action") if fingers else "",
        **_task(given),
        **_recording(given),
        "simulated": False,
        **({"max_speed": _speed(given["max_speed"])} if given["max_speed"] else {}),
    }
    processes = [
        Process("planner_node", common | planner, _file(given, "planner_params")),
        Process("executor_node", common | executor, _file(given, "executor_params")),
        *([canonicalizer] if cameras else []),
        Process("marker_node", common, essential=False),
        *_rviz(given, chosen("fixed_frame", f"{robot}_link0"), clock),
    ]
    shared = ("robot_description", "robot_description_semantic", "trajectory_execution_event")
    if beside:
        return Group(processes, of_driver("stride"), {name: of_driver(name) for name in shared})
    return Group(processes, root, {})


def _rviz(given: Mapping[str, str], frame: str, parameters: Mapping[str, Any]) -> list[Process]:
    arguments = ("-d", str(CONFIG / "stride.rviz"), "-f", frame)
    rviz = Process("rviz2", parameters, essential=False, package="rviz2", arguments=arguments)
    return [rviz] if given["rviz"] == "true" else []


def _file(given: Mapping[str, str], name: str) -> str:
    """launch_ros only warns of a missing parameter file, and goes on without it."""
    if not given[name]:
        return ""
    path = Path(given[name]).expanduser().absolute()
    if not path.is_file():
        raise ValueError(f"{name}: there is no file {path}")
    return str(path)


def _prior(given: Mapping[str, str]) -> dict[str, str]:
    """A bare name is a bundled prior's, which only the nodes know."""
    name = given["prior"]
    is_path = "/" in name or Path(name).suffix
    return {"prior": _file(given, "prior") if is_path else name} if name else {}


def _task(given: Mapping[str, str]) -> dict[str, str]:
    examples = {path.parent.name: str(path) for path in SHARE.glob("examples/*/task.yaml")}
    path = examples.get(given["task"]) or _file(given, "task")
    return {"task_file": path} if path else {}


def _recording(given: Mapping[str, str]) -> dict[str, str]:
    if not (path := given["demonstrations"]):
        return {}
    if not given["task"]:
        raise ValueError(f"demonstrations: {path} can only be recorded with a task")
    return {"demonstration_file": str(Path(path).expanduser().absolute())}


def _speed(text: str) -> float:
    try:
        if 0.01 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"max_speed must be between 0.01 and 1, not {text!r}")
