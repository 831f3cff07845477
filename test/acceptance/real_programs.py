"""The installed ros2_control, robot_state_publisher and move_group, under the names of Franka's driver.

Only the hardware is a stand-in: ros2_control's own mock, which goes where it is commanded.
"""

import json
from pathlib import Path

import pytest
from ros_nodes import START_UP, needs, started
from ros_problems import READY

from stride_ros.locations import DATA

needs("moveit_msgs")

from ament_index_python import PackageNotFoundError, get_package_prefix
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject
from shape_msgs.msg import SolidPrimitive

MOCK = '<plugin>mock_components/GenericSystem</plugin><param name="calculate_dynamics">true</param>'
UPDATE_RATE = 100  # Hz


def prefix_of(package):
    """Where a ROS package is installed. Without it, the calling test or module is skipped."""
    try:
        return Path(get_package_prefix(package))
    except PackageNotFoundError:
        pytest.skip(f"no {package}", allow_module_level=True)


def joints_of(robot):
    return [f"{robot}_joint{number}" for number in range(1, 8)]


def box(name, position, size=(0.1, 0.1, 0.1)):
    """A CollisionObject in the FR3's base frame."""
    item = CollisionObject(id=name, primitives=[SolidPrimitive(type=SolidPrimitive.BOX, dimensions=size)])
    item.header.frame_id, item.primitive_poses = "fr3_link0", [Pose()]
    item.pose.position.x, item.pose.position.y, item.pose.position.z = map(float, position)
    return item


def bundled_description(robot):
    """Stride's own URDF and SRDF."""
    urdf, srdf = ((DATA / f"urdf/{robot}.{kind}").read_text() for kind in ("urdf", "srdf"))
    return urdf.replace('filename="', f'filename="file://{DATA}/urdf/'), srdf


def franka_description(robot, **options):
    """Franka's URDF and SRDF, expanded with these xacro arguments."""
    folder = prefix_of("franka_description") / "share/franka_description/robots" / robot
    import xacro

    files = (str(folder / f"{robot}.{kind}.xacro") for kind in ("urdf", "srdf"))
    return [xacro.process_file(file, mappings={"hand": "true", **options}).toxml() for file in files]


def hardware(name, positions):
    """A `ros2_control` element for mock joints that start at these positions."""
    joints = "".join(
        f'<joint name="{joint}"><command_interface name="position"/><state_interface name="velocity"/>'
        f'<state_interface name="position"><param name="initial_value">{position}</param></state_interface>'
        "</joint>"
        for joint, position in positions.items()
    )
    return f'<ros2_control name="{name}" type="system"><hardware>{MOCK}</hardware>{joints}</ros2_control>'


def controller_parameters(robot):
    interfaces = {"command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]}
    return {"joints": joints_of(robot), **interfaces}


def start_driver(graph, folder, robot, urdf):
    """Start the controller and the broadcasters, and wait until they are active."""
    controller, finger = f"{robot}_arm_controller", f"{robot}_finger_joint1"
    arm = hardware("arm", dict(zip(joints_of(robot), READY, strict=True)))
    description = {
        "robot_description": urdf.replace("</robot>", f"{arm}{hardware('hand', {finger: 0.04})}</robot>")
    }
    own = {"use_local_topics": True, "interfaces": ["position", "velocity"]}
    broadcasters = {
        "franka": {"joints": joints_of(robot), **own},
        "franka_gripper" if robot == "fr3" else "panda_gripper": {"joints": [finger], **own},
        "merged": {"use_local_topics": False},
    }
    types = {name: {"type": "joint_state_broadcaster/JointStateBroadcaster"} for name in broadcasters}
    types[controller] = {"type": "joint_trajectory_controller/JointTrajectoryController"}
    nodes = {
        "controller_manager": {"update_rate": UPDATE_RATE, **types, **description},
        controller: controller_parameters(robot),
        **broadcasters,
    }
    _start(
        graph,
        folder,
        "robot_state_publisher",
        "robot_state_publisher",
        {"robot_state_publisher": description},
    )
    _start(graph, folder, "controller_manager", "ros2_control_node", nodes)
    patience = ["--controller-manager-timeout", str(START_UP), "-c", f"{graph.namespace}/controller_manager"]
    spawner = prefix_of("controller_manager") / "lib/controller_manager/spawner"
    graph.run([spawner, *types, *patience])


def start_move_group(graph, folder, urdf, srdf):
    """A move_group that keeps and publishes a planning scene."""
    published = "planning_scene", "geometry_updates", "state_updates", "robot_description_semantic"
    parameters = {
        "robot_description": urdf,
        "robot_description_semantic": srdf,
        "allow_trajectory_execution": False,
        "planning_pipelines": ["ompl"],
        "default_planning_pipeline": "ompl",
        "ompl": {
            "planning_plugin": "ompl_interface/OMPLPlanner",
            "planning_plugins": ["ompl_interface/OMPLPlanner"],
        },
        **{f"publish_{name}": True for name in published},
    }
    _start(graph, folder, "moveit_ros_move_group", "move_group", {"move_group": parameters})


def _start(graph, folder, package, executable, nodes):
    file = folder / f"{executable}.yaml"
    # As JSON, since ROS cannot read the aliases that a YAML writer makes of repeated values.
    file.write_text(json.dumps({f"/**/{name}": {"ros__parameters": own} for name, own in nodes.items()}))
    path = prefix_of(package) / "lib" / package / executable
    node = started({}, path, graph.namespace, arguments=["--params-file", file])
    graph.processes[executable] = graph.enter_context(node)
