"""A client of `follow_target`."""

from contextlib import contextmanager

from geometry_msgs.msg import PoseStamped, TwistStamped
from sensor_msgs.msg import JointState
from stride_interfaces.action import FollowTarget
from stride_interfaces.msg import MovingPose

TOPICS = {PoseStamped: "pose", MovingPose: "moving_pose", TwistStamped: "twist", JointState: "joints"}


def pointing_down(position, kind=PoseStamped):
    message = kind()
    message.pose.position.x, message.pose.position.y, message.pose.position.z = map(float, position)
    message.pose.orientation.x, message.pose.orientation.w = 1.0, 0.0
    return message


def twist(x=0.0, y=0.0, z=0.0):
    message = TwistStamped()
    message.twist.linear.x, message.twist.linear.y, message.twist.linear.z = x, y, z
    return message


def follow(graph, **fields):
    """The handle of a goal that is ready for targets, and its feedback."""
    feedback = []
    handle = graph.begin(FollowTarget, "follow_target", feedback, **{"target_timeout": 2.0, **fields})
    reply = handle.get_result_async()
    graph.until(lambda: reply.done() or any(item.stage != "checking" for item in feedback))
    assert not reply.done(), reply.result()
    return handle, feedback


@contextmanager
def streaming(graph, target, rate=25):
    """Publish what `target` returns, for as long as the client waits inside this block."""
    publisher = graph.publisher(type(target()), f"follow_target/{TOPICS[type(target())]}")
    timer = graph.node.create_timer(1 / rate, lambda: publisher.publish(target()))
    try:
        yield
    finally:
        graph.node.destroy_timer(timer)
