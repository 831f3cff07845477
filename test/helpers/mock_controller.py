"""A trajectory controller that tracks exactly and misbehaves to order, served by the test's own node."""

import numpy as np
from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future
from ros_harness import as_trajectory
from ros_problems import JOINTS, READY
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectoryPoint

ACTION = "panda_arm_controller/follow_joint_trajectory"


class MockController:
    """It never answers a goal that another has displaced, and has no fingers.

    Args:
        behind: By how much its clock is behind the executor's [s].

    Attributes:
        goals: Each goal's start time, trajectory, handle and future ending.
        offset: Added to the positions at a goal's end.
        silent: Whether it and its raw states have died. The merged states go on.
        names: The names in its raw states, which always have seven positions.
    """

    def __init__(self, graph, behind=0.0):
        self._behind, self._clock, node = Duration(seconds=behind), graph.node.get_clock(), graph.node
        self.position, self.velocity, self.offset = np.array(READY), np.zeros(7), np.zeros(7)
        self.goals, self.silent, self.names = [], False, JOINTS
        self._raw, self._merged = (
            node.create_publisher(JointState, t, 10) for t in ("franka/joint_states", "joint_states")
        )
        node.create_timer(0.02, self._tick)
        self._canceller = node.create_client(CancelGoal, f"{ACTION}/_action/cancel_goal")
        server = ActionServer(
            node,
            FollowJointTrajectory,
            ACTION,
            self._execute,
            cancel_callback=self._cancel,
            callback_group=ReentrantCallbackGroup(),
        )
        graph.callback(server.destroy)

    def now(self):
        return self._clock.now() - self._behind

    def end(self, how):
        """End the latest goal, always with error code 0."""
        self.velocity = np.zeros(7)
        if not (ending := self.goals[-1][3]).done():
            ending.set_result(how)

    def _cancel(self, handle):
        if handle is self.goals[-1][2]:
            self.end("canceled")
        return CancelResponse.ACCEPT

    async def _execute(self, handle):
        message, ending = handle.request.trajectory, Future()
        start = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        self.goals.append((start or self.now().nanoseconds / 1e9, as_trajectory(message), handle, ending))
        if (how := await ending) == "canceled" and not handle.is_cancel_requested:
            await self._canceller.call_async(CancelGoal.Request(goal_info=GoalInfo(goal_id=handle.goal_id)))
        getattr(handle, how)()
        return FollowJointTrajectory.Result()

    def _tick(self):
        now = self.now()
        if self.goals and not self.goals[-1][3].done() and not self.silent:
            start, trajectory, handle, _ = self.goals[-1]
            time = now.nanoseconds / 1e9 - start
            self.position, self.velocity = trajectory.sample(time), trajectory.sample(time, 1)
            desired = JointTrajectoryPoint(positions=self.position.tolist())
            feedback = FollowJointTrajectory.Feedback(joint_names=JOINTS, desired=desired)
            feedback.header.stamp = now.to_msg()
            handle.publish_feedback(feedback)
            if time > trajectory.duration:
                self.position, self.offset = self.position + self.offset, np.zeros(7)
                self.end("succeed")
        state = JointState(name=self.names, position=self.position.tolist(), velocity=self.velocity.tolist())
        state.header.stamp = now.to_msg()
        self._merged.publish(state)
        if not self.silent:
            self._raw.publish(state)
