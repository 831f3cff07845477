"""The topics on which `follow_target`'s targets are streamed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from stride_interfaces.msg import MovingPose

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.execution.executor import ArmExecutor
from stride_ros.execution.follow_job import FollowJob, Target, Twist
from stride_ros.formats.files import values
from stride_ros.nodes.clocks import now_on, seconds_of
from stride_ros.nodes.qos import NEWEST
from stride_ros.planning.goals import JointGoal


class TargetTopics:
    """Hands each target to the running `FollowJob`, and then calls `on_target`. With none, it is dropped."""

    def __init__(self, node: Node, executor: ArmExecutor, on_target: Callable[[], object]) -> None:
        self._clock, self._executor, self._on_target = node.get_clock(), executor, on_target
        self._log = node.get_logger()
        for kind, name, read in (
            (PoseStamped, "pose", _read_pose),
            (MovingPose, "moving_pose", _read_pose),
            (TwistStamped, "twist", _read_twist),
            (JointState, "joints", _read_joints),
        ):
            node.create_subscription(kind, f"follow_target/{name}", partial(self._hear, read), NEWEST)

    def _hear(self, read: Callable[[FollowJob, Any], Target | Twist], message: Any) -> None:
        if not isinstance(job := self._executor.job, FollowJob):
            return
        stamp = seconds_of(message.header.stamp)
        age = now_on(self._clock) - stamp if stamp else 0.0
        try:
            if not job.hear(read(job, message)._replace(age=age)):
                self._log.warning(f"Dropped a target that is {age:.3g} s old.", throttle_duration_sec=5.0)
        except PlanningError as error:
            job.stop(error)
        self._on_target()


def _read_pose(job: FollowJob, message: PoseStamped | MovingPose) -> Target:
    p, q = message.pose.position, message.pose.orientation
    goal = replace(
        job.template, position=(p.x, p.y, p.z), quat_xyzw=(q.x, q.y, q.z, q.w), frame=message.header.frame_id
    )
    return Target(goal, _velocity(message.twist) if isinstance(message, MovingPose) else None)


def _read_twist(_: FollowJob, message: TwistStamped) -> Twist:
    return Twist(_velocity(message.twist), message.header.frame_id)


def _velocity(twist: Any) -> Floats:
    v, w = twist.linear, twist.angular
    return values.array([v.x, v.y, v.z, w.x, w.y, w.z], "the twist")


def _read_joints(job: FollowJob, message: JointState) -> Target:
    """Without names, they are all of the arm's, base to tip. Fingers and the like are ignored."""
    robot, positions, velocities = job.robot, message.position, message.velocity
    names = list(message.name or robot.joint_names)
    if not len(set(names)) == len(names) == len(positions) == (len(velocities) or len(names)):
        raise InvalidInput(
            f"a joint target needs a position, and any velocity, for each of {', '.join(names)}"
        )
    goal = JointGoal(
        {name: q for name, q in zip(names, positions, strict=True) if name not in robot.other_joints}
    )
    rates = dict(zip(names, velocities, strict=False))
    return Target(goal, np.array([rates.get(name, 0.0) for name in robot.joint_names]))
