"""Objects and goals in frames that `fixed_frame_transforms` or tf define."""

from math import pi

import numpy as np
import pytest
from ros_nodes import needs

needs("moveit_msgs", "tf2_msgs")

import moveit_messages as mm
from geometry_msgs.msg import TransformStamped
from moveit_msgs.msg import CollisionObject
from moveit_msgs.srv import GetPositionFK
from ros_harness import Client, Code, as_trajectory
from ros_problems import JOINTS, LEFT, READY
from std_msgs.msg import Header
from stride_interfaces.action import PlanTrajectory
from tf2_msgs.msg import TFMessage

from stride_ros import Pose, Robot
from stride_ros.formats.scene.scene_writer import write_frame
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.qos import LATCHED

PANDA = Robot.load("panda")
QUARTER_TURN = 0, 0, np.sin(pi / 4), np.cos(pi / 4)


@pytest.fixture(scope="module")
def node():
    with Client() as client:
        client.start("planner_node", {"/tf": "tf", "/tf_static": "tf_static"}, robot="panda", prior="none")
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        yield client


@pytest.fixture
def client(node):
    assert mm.apply(node, mm.scene_of(is_diff=False))
    return node


def transform(header, child, pose):
    return from_dict(TransformStamped, write_frame(header, child, pose))


def broadcast(client, topic, *edges):
    """Each edge is a parent, a child and the child's pose. This returns once the last child is known."""
    publisher = client.node.create_publisher(TFMessage, topic, LATCHED)
    message = TFMessage(transforms=[transform(*edge) for edge in edges])
    question = {"header": Header(frame_id=edges[-1][1]), "robot_state": mm.state(READY)}
    client.until(
        lambda: (
            publisher.publish(message)
            or client.call(GetPositionFK, "compute_fk", **question).error_code.val == Code.SUCCESS
        )
    )


def placed(client, frame, at):
    """Where the planner puts a box, in the base frame."""
    assert mm.apply(client, mm.scene_of(mm.box("probe", (0.01,) * 3, at, frame)))
    (item,) = mm.get_scene(client).world.collision_objects
    assert item.header.frame_id in ("panda_link0", "base")
    assert mm.apply(client, mm.scene_of(CollisionObject(id="probe", operation=CollisionObject.REMOVE)))
    return pytest.approx((item.pose.position.x, item.pose.position.y, item.pose.position.z), abs=2e-3)


def reached(client, frame, position):
    """Where a goal takes the tool, in the base frame."""
    result = client.plan(start_joint_positions=READY, position=position, frame=frame)
    assert result.code == Code.SUCCESS, result.message
    end = as_trajectory(result.trajectory).positions[-1]
    return pytest.approx(PANDA.link_pose(PANDA.tool_link, end, (0, 0))[:3, 3], abs=2e-3)


@pytest.mark.parametrize(
    "edge", [("world", "panda_link0", Pose((0, 0, -0.75))), ("panda_link0", "world", Pose((0, 0, 0.75)))]
)
def test_a_world_below_the_base_places_objects_and_goals(client, edge):
    scene = mm.scene_of()
    scene.fixed_frame_transforms = [transform(*edge)]
    assert mm.apply(client, scene)
    assert placed(client, "world", (0.4, 0, 1.0)) == (0.4, 0, 0.25)
    assert reached(client, "world", [0.4, 0.0, 1.0]) == (0.4, 0, 0.25)
    assert mm.apply(client, mm.scene_of(is_diff=False))
    assert placed(client, "world", (0.4, 0, 1.0)) == (0.4, 0, 1.0)


def test_a_frame_that_nobody_knows_is_never_planned_around(client):
    goal = {"start_joint_positions": READY, "position": [0.4, 0.0, 0.3]}
    assert client.plan(**goal, frame="nowhere").code == Code.FRAME_TRANSFORM_FAILURE
    broadcast_apart = TFMessage(transforms=[transform("island", "nowhere", Pose())])
    client.node.create_publisher(TFMessage, "tf_static", LATCHED).publish(broadcast_apart)
    publisher = client.node.create_publisher(CollisionObject, "collision_object", 1)
    client.until(lambda: publisher.publish(mm.box(frame="nowhere")) or mm.object_names(client))
    assert client.plan(**goal).code == Code.COLLISION_CHECKING_UNAVAILABLE


def test_a_frame_on_the_wrist_follows_the_measured_joints(client):
    broadcast(client, "tf", ("panda_hand_tcp", "lens", Pose((0, 0, 0.1))))
    with client.publishing(dict(zip(JOINTS, LEFT, strict=True))):
        assert placed(client, "lens", (0, 0, 0.1)) == (0.307 * np.cos(1.2), 0.307 * np.sin(1.2), 0.287)


def test_last_tf_places_the_world_and_what_hangs_from_it(client):
    base, bench = Pose((1, 0, 0.75), QUARTER_TURN), Pose((1, 0.4, 0.75))
    broadcast(client, "tf_static", ("world", "panda_link0", base), ("world", "bench", bench))
    for frame, at in ("bench", [0.1, 0.0, 0.3]), ("world", [1.1, 0.4, 1.05]):
        assert placed(client, frame, at) == (0.4, -0.1, 0.3)
        assert reached(client, frame, at) == (0.4, -0.1, 0.3)
