"""The messages of the controller's and the gripper's actions."""

from __future__ import annotations

from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import JointTrajectoryControllerState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from stride_ros.arrays import Floats
from stride_ros.nodes.clocks import header_at, seconds_of
from stride_ros.sim.controller import Controller
from stride_ros.sim.goals import GoalResult, SimulatedGoal
from stride_ros.sim.gripper import SimulatedGripper
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.tolerances import JointTolerance, ToleranceOverrides
from stride_ros.sim.waypoints import Point, Waypoints


def _point(positions: Floats, velocities: Floats, **more: list[float]) -> JointTrajectoryPoint:
    return JointTrajectoryPoint(positions=positions.tolist(), velocities=velocities.tolist(), **more)


def read_trajectory(message: JointTrajectory) -> tuple[Waypoints, float]:
    """The points, and the stamp [s]."""
    points = [
        Point(seconds_of(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
        for p in message.points
    ]
    return Waypoints(message.joint_names, points), seconds_of(message.header.stamp)


class FollowAction:
    """A controller's FollowJointTrajectory action, and its state."""

    kind = FollowJointTrajectory

    def __init__(self, sim: Simulator, controller: Controller) -> None:
        self._sim, self._controller = sim, controller

    def begin(self, request: FollowJointTrajectory.Goal) -> SimulatedGoal:
        path, goal = (
            [JointTolerance(entry.name, entry.position, entry.velocity) for entry in entries]
            for entries in (request.path_tolerance, request.goal_tolerance)
        )
        overrides = ToleranceOverrides(path, goal, seconds_of(request.goal_time_tolerance))
        return self._sim.follow(*read_trajectory(request.trajectory), overrides, self._controller)

    def feedback(self, goal: SimulatedGoal) -> FollowJointTrajectory.Feedback | None:
        controller = self._controller
        if not (controller.active and controller.run and controller.run.goal is goal):
            return None
        state = self.state()
        return FollowJointTrajectory.Feedback(
            header=state.header,
            joint_names=state.joint_names,
            desired=state.reference,
            actual=state.feedback,
            error=state.error,
        )

    def result(self, outcome: GoalResult) -> FollowJointTrajectory.Result:
        return FollowJointTrajectory.Result(error_code=outcome.code, error_string=outcome.message)

    def state(self) -> JointTrajectoryControllerState:
        controller, wanted = self._controller, self._controller.reference
        position, velocity = controller.position, controller.velocity
        state = JointTrajectoryControllerState(
            header=header_at(self._sim.time),
            joint_names=controller.joints,
            reference=_point(wanted.position, wanted.velocity, accelerations=wanted.acceleration.tolist()),
            feedback=_point(position, velocity),
            error=_point(wanted.position - position, wanted.velocity - velocity),
        )
        if hasattr(state, "speed_scaling_factor"):  # Since Jazzy.
            state.speed_scaling_factor = controller.speed_scaling
        return state


class GripAction:
    """Takes the driven joint's position. A built-in hand reports the whole width, and never `stalled`."""

    kind = GripperCommand

    def __init__(self, gripper: SimulatedGripper) -> None:
        self._gripper = gripper

    def begin(self, request: GripperCommand.Goal) -> SimulatedGoal:
        return self._gripper.command(request.command.position)

    def feedback(self, goal: SimulatedGoal) -> GripperCommand.Feedback | None:
        gripper = self._gripper
        return GripperCommand.Feedback(position=gripper.reported) if goal is gripper.goal else None

    def result(self, outcome: GoalResult) -> GripperCommand.Result:
        stalled = self._gripper.stalled
        reached = outcome.status == "succeeded" and not stalled
        return GripperCommand.Result(position=self._gripper.reported, stalled=stalled, reached_goal=reached)
