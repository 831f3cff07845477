"""A client of the real planner_node."""

from contextlib import contextmanager

from ros_nodes import PATIENCE, START_UP, Graph, started  # isort: skip

import rclpy
from action_msgs.msg import GoalStatus
from sensor_msgs.msg import JointState
from stride_interfaces.action import PlanTrajectory

from stride_ros import Trajectory

__all__ = ["PATIENCE", "START_UP", "Client", "Code", "Status", "as_trajectory", "connected", "started"]

Code, Status = PlanTrajectory.Result, GoalStatus


@contextmanager
def connected(**parameters):
    """A client of a new planner_node that is ready for goals."""
    with Client() as client:
        client.server = client.start("planner_node", **parameters)
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        yield client


class Client(Graph):
    """`connected` gives it its `server`, a process, and its `action`."""

    def send(self, stages=None, **fields):
        """A future of the goal's handle. Its feedback is appended to `stages`."""
        on_feedback = None if stages is None else lambda message: stages.append(message.feedback.stage)
        return self.action.send_goal_async(PlanTrajectory.Goal(**fields), on_feedback)

    def plan(self, **fields):
        """The result, once its code is seen to agree with the goal's status and the trajectory."""
        reply = self.wait(self.wait(self.send(**fields)).get_result_async())
        solved = reply.result.code == Code.SUCCESS
        assert reply.status == (Status.STATUS_SUCCEEDED if solved else Status.STATUS_ABORTED)
        assert bool(reply.result.trajectory.points) == solved
        return reply.result

    @contextmanager
    def publishing(self, positions, velocity=(), age=0.0, topic="joint_states", period=0.02):
        """Act as a driver, with stamps `age` seconds old, or none."""
        publisher = self.node.create_publisher(JointState, topic, 10)
        message = JointState(name=list(positions), position=list(positions.values()), velocity=velocity)

        def publish():
            if age is not None:
                now = self.node.get_clock().now()
                message.header.stamp = (now - rclpy.duration.Duration(seconds=age)).to_msg()
            publisher.publish(message)

        timer = self.node.create_timer(period, publish)
        self.until(publisher.get_subscription_count)
        self.sync()
        publish()
        self.sync()
        try:
            yield
        finally:
            self.node.destroy_timer(timer)
            self.node.destroy_publisher(publisher)


def as_trajectory(message):
    points = message.points
    return Trajectory(
        message.joint_names,
        [point.time_from_start.sec + point.time_from_start.nanosec / 1e9 for point in points],
        *([list(getattr(p, key)) for p in points] for key in ("positions", "velocities", "accelerations")),
    )
