"""The nodes that each launch file starts, as plain data.

`ros2 launch` runs on the system's Python, which lacks Stride's libraries, so this imports none.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from stride_arguments import CANONICALIZER, CONFIG, EXECUTOR, FRANKAS, PLANNER, SHARE

DEMO_NAMESPACE = "/stride_demo"

# Keeps discovery on this host. Humble reads the first and Jazzy the second; the others would override them.
LOCALHOST = {
    "ROS_LOCALHOST_ONLY": "1",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}

_SIM_ARM, _SIM_CAMERA = str(CONFIG / "sim_arm.yaml"), str(CONFIG / "sim_camera.yaml")
_DEMO_MOUNT = "base 1.3 0 1.3 0.6533 0.6533 -0.2706 -0.2706"  # Facing the arm, and 45 degrees down.
_GRIPPERS = {"fr3": "franka_gripper", "panda": "panda_gripper"}


@dataclass(frozen=True)
class Driver:
    """What a running driver shows: its controllers' joints, its root link and its grippers' actions."""

    joints: Sequence[str]
    root: str
    grippers: Sequence[str]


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
    example, world = robot in FRANKAS and not task, "" if robot in FRANKAS else "world"
    has_ball = values["ball"] == "true" or (values["ball"] == values["scene"] == "auto" and example)
    default = {
        name: str(SHARE / f"examples/workcell/{name}.yaml") if example else ""
        for name in ("scene", "undeclared")
    }
    values = {**values, **{name: path for name, path in default.items() if values[name] == "auto"}}
    states = {"robot": robot, "joint_state_topics": ["franka/joint_states", "franka_gripper/joint_states"]}
    driver = {
        "controller": "",
        "gripper_action": "franka_gripper/gripper_action,franka_gripper_2/gripper_action",
    }
    has_camera = values["camera"] == "true" or (values["camera"] == "auto" and example)
    prior = _prior(values)
    planner = {"scene_file": _file(values, "scene"), "use_cloud": has_camera, "max_cloud_age": 2.0}
    camera = {"mount": _DEMO_MOUNT, "undeclared": _file(values, "undeclared")}
    # With shadows, one camera would close most of the rack, although all of it is declared.
    perception = {"mounts": [_DEMO_MOUNT], "unseen": "free"}
    cameras = [
        NodeSpec("sim_camera_node", states | camera, _SIM_CAMERA),
        NodeSpec("canonicalizer_node", states | perception | prior, CANONICALIZER),
    ]
    processes = [
        NodeSpec(
            "sim_arm_node", {"robot": robot, "moving_ball": has_ball, "world_frame": world} | task, _SIM_ARM
        ),
        NodeSpec("planner_node", states | planner | prior | task, PLANNER),
        NodeSpec(
            "executor_node",
            {**states, **driver, **prior, **task, **_recording(values), "simulated": True},
            EXECUTOR,
        ),
        *(cameras if has_camera else []),
        NodeSpec("marker_node", {"robot": robot}, required=False),
        *_rviz(values, world or f"{robot}_link0", {}),
    ]
    private = {f"/{name}": f"{DEMO_NAMESPACE}/{name}" for name in ("tf", "tf_static", "diagnostics")}
    return NodeGroup(processes, DEMO_NAMESPACE, private, LOCALHOST)


def franka(values: Mapping[str, str]) -> NodeGroup:
    """The nodes for a Franka, under the names that its drivers use."""
    robot = values["robot"]
    controller = _unless_auto(values, "controller", f"{robot}_arm_controller")
    hands = [] if (gripper := _unless_auto(values, "gripper", _GRIPPERS[robot])) == "none" else [gripper]
    states = [values["arm_states"], *(f"{hand}/joint_states" for hand in hands)]
    grippers = [f"{hand}/gripper_action" for hand in hands]
    frame = _unless_auto(values, "fixed_frame", f"{robot}_link0")
    return _beside_driver(values, {}, [controller], grippers, states, frame)


def arm(values: Mapping[str, str], find_driver: Callable[[str, Sequence[str]], Driver]) -> NodeGroup:
    """The nodes for any ros2_control arm. `find_driver` is given the namespace and the controllers."""
    controllers = [name.removesuffix("/follow_joint_trajectory") for name in _listed(values["controller"])]
    if not controllers:
        raise ValueError("controller: give the name of the arm's joint trajectory controller")
    driver = find_driver(_in_driver_namespace(values, "").rstrip("/") or "/", controllers)
    model = {name: values[name] for name in ("tool", "srdf", "limits")}
    model["group"] = _unless_auto(values, "group", ",".join(driver.joints))
    # Which hand an action moves is never guessed.
    sole = driver.grippers[0] if len(driver.grippers) == len(controllers) == 1 else "none"
    grippers = ["" if name == "none" else name for name in _listed(_unless_auto(values, "gripper", sole))]
    frame = _unless_auto(values, "fixed_frame", driver.root or "world")
    return _beside_driver(values, model, controllers, grippers, _listed(values["joint_states"]), frame)


def _beside_driver(
    values: Mapping[str, str],
    model: Mapping[str, str],
    controllers: Sequence[str],
    grippers: Sequence[str],
    states: Sequence[str],
    frame: str,
) -> NodeGroup:
    """The nodes for a real arm. The driver is left out, so that it outlives Ctrl-C and the arm can brake."""
    root, beside_move_group = "/" + values["namespace"].strip("/"), values["move_group"] == "true"
    in_driver_namespace = partial(_in_driver_namespace, values)
    clock = {"use_sim_time": values["use_sim_time"] == "true"}
    topics = [in_driver_namespace(name) for name in states]
    common = {**clock, **model, "robot": values["model"], "joint_state_topics": topics}
    cameras = [in_driver_namespace(name) for name in _listed(values["cameras"])]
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
        "controller": ",".join(
            f"{in_driver_namespace(name)}/follow_joint_trajectory" for name in controllers
        ),
        "gripper_action": ",".join(name and in_driver_namespace(name) for name in grippers),
        **_prior(values),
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
        *_rviz(values, frame, clock),
    ]
    shared = ("robot_description", "robot_description_semantic", "trajectory_execution_event")
    if beside_move_group:
        return NodeGroup(
            processes, in_driver_namespace("stride"), {name: in_driver_namespace(name) for name in shared}
        )
    return NodeGroup(processes, root, {})


def _unless_auto(values: Mapping[str, str], name: str, default: str) -> str:
    return default if values[name] == "auto" else values[name]


def _in_driver_namespace(values: Mapping[str, str], name: str) -> str:
    return (
        name if name.startswith("/") else "/".join(["", *filter(None, values["namespace"].split("/")), name])
    )


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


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
