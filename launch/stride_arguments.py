"""The arguments of each launch file: their defaults, descriptions and choices. None marks a required one."""

from pathlib import Path

SHARE = Path(__file__).absolute().parent.parent
CONFIG = SHARE / "config"
PLANNER, EXECUTOR, CANONICALIZER = (
    str(CONFIG / f"{name}.yaml") for name in ("planner", "executor", "canonicalizer")
)

_PRIOR = ("", "general, none, a bundled prior or the path of a trained one; empty leaves the parameter", None)
_TASK = ("", "A task file for plan_task, or the name of an example: drawer_shelf; empty means none", None)
_DEMONSTRATIONS = ("", "The file that recorded demonstrations of the task are added to", None)
_SWITCH = ["true", "false"]
FRANKAS = ["fr3", "panda"]

DEMO = {
    "robot": (
        "panda",
        "The simulated robot: a built-in one, a MoveIt config package, or a URDF or xacro",
        None,
    ),
    "task": _TASK,
    "demonstrations": _DEMONSTRATIONS,
    "scene": ("auto", "A scene file; auto is the task's, or for one Franka the example workcell", None),
    "camera": (
        "auto",
        "Whether a simulated camera feeds the planner; auto is yes for one Franka with no task",
        ["auto", *_SWITCH],
    ),
    "undeclared": (
        "auto",
        "A scene file that only the camera sees; auto is a carton where the camera is on by default",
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
_REAL = {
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
    "cameras": ("", "The cameras' Image or PointCloud2 topics, with commas between; empty means none", None),
    "prior": _PRIOR,
    "camera_params": (CANONICALIZER, "canonicalizer_node's other parameters", None),
    "planner_params": (PLANNER, "planner_node's other parameters", None),
    "executor_params": (EXECUTOR, "executor_node's other parameters", None),
    "rviz": ("true", "Whether to start RViz, if it is installed", _SWITCH),
    "use_sim_time": ("false", "Whether time comes from /clock", _SWITCH),
}
FRANKA = {
    "robot": ("fr3", "fr3 for franka_ros2, panda for the community drivers", FRANKAS),
    "model": (
        "description",
        "description (the driver's robot_description), fr3, panda or a URDF's path",
        None,
    ),
    "namespace": ("/", "The driver's namespace. The names below are relative to it.", None),
    "controller": ("auto", "The joint_trajectory_controller; auto is <robot>_arm_controller", None),
    "arm_states": ("franka/joint_states", "The controller's own joint states, not the merged ones", None),
    "gripper": ("auto", "The gripper's node, or none; auto is franka_gripper or panda_gripper", None),
    "fixed_frame": ("auto", "RViz's fixed frame; auto is <robot>_link0", None),
    **_REAL,
}
ARM = {
    "controller": (None, "The joint trajectory controller, or each arm's with commas between", None),
    "namespace": FRANKA["namespace"],
    "model": (
        "description",
        "description (the driver's robot_description), a MoveIt config package, or a URDF or xacro file",
        None,
    ),
    "group": ("auto", "The SRDF group to plan; auto is the controllers' joints", None),
    "tool": ("", "The link that pose goals move; empty is the end effector's", None),
    "srdf": ("", "An SRDF, as a path or a package:// address; empty is the model's", None),
    "limits": ("", "A joint_limits.yaml, as a path or a package:// address; empty is the model's", None),
    "joint_states": ("joint_states", "The drivers' own joint states, with commas between", None),
    "gripper": (
        "auto",
        "Each hand's action or none, with commas between, in the URDF's order; auto is the only one served",
        None,
    ),
    "fixed_frame": ("auto", "RViz's fixed frame; auto is the root link of robot_description", None),
    **_REAL,
}
