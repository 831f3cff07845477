"""Each kind of job, as what a client sends to `planner_node`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from moveit_msgs.msg import MotionPlanRequest, MotionSequenceRequest, MoveItErrorCodes
from moveit_msgs.srv import GetCartesianPath, GetMotionPlan, GetMotionSequence
from stride_interfaces.action import PlanSequence, PlanTask, PlanTrajectory
from stride_interfaces.msg import Objective, SequenceStep

from stride_ros.bench.breadth.jobs import Motion, ProcessPath, Steps, TaskGoal
from stride_ros.bench.breadth.ros_client import RosClient
from stride_ros.formats.request.request_writer import write_request
from stride_ros.nodes.messages import from_dict
from stride_ros.planning.constraints import Upright
from stride_ros.planning.goals import CombinedGoal, JointGoal
from stride_ros.planning.start_state import State
from stride_ros.robot.robot import Robot

ACTIONS = {"plan_trajectory": PlanTrajectory, "plan_sequence": PlanSequence, "plan_task": PlanTask}
SERVICES = {
    "plan_kinematic_path": GetMotionPlan,
    "plan_sequence_path": GetMotionSequence,
    "compute_cartesian_path": GetCartesianPath,
}


def sender(client: RosClient, robot: Robot, job: object) -> Callable[[], int]:
    """A function that sends the job, and returns the result's code. The messages are made beforehand."""

    def action(name: str, **fields: object) -> Callable[[], int]:
        return lambda: int(client.act(ACTIONS[name], name, **fields).code)

    def service(name: str, **fields: object) -> Callable[[], Any]:
        return partial(client.call, SERVICES[name], name, **fields)

    if isinstance(job, TaskGoal):
        return action("plan_task", goal=job.text, start_named_state="ready")
    if isinstance(job, ProcessPath):
        message = from_dict(GetCartesianPath.Request, job.message)
        given = {key: getattr(message, key) for key in job.message if hasattr(message, key)}
        call = service("compute_cartesian_path", **given)
        return lambda: int(MoveItErrorCodes.SUCCESS if call().fraction == 1 else MoveItErrorCodes.FAILURE)
    if isinstance(job, Steps) and "req" in job.message["items"][0]:
        call = service("plan_sequence_path", request=from_dict(MotionSequenceRequest, job.message))
        return lambda: int(call().response.error_code.val)
    if isinstance(job, Steps):  # MoveIt's sequences have no picks.
        steps = [{"kind": kind, **step} for item in job.message["items"] for kind, step in item.items()]
        messages = [from_dict(SequenceStep, step) for step in steps]
        return action("plan_sequence", steps=messages, start_named_state="ready")
    assert isinstance(job, Motion)
    request = job.request
    special = request.held or request.path != "free" or request.max_cartesian_speed
    if special or len(request.goals) > 1 or isinstance(request.goals[0], CombinedGoal):
        message = from_dict(MotionPlanRequest, write_request(request, robot))
        call = service("plan_kinematic_path", motion_plan_request=message)
        return lambda: int(call().motion_plan_response.error_code.val)
    return action("plan_trajectory", **_goal_fields(job))


def _goal_fields(job: Motion) -> dict[str, Any]:
    request, goal = job.request, job.request.goals[0]
    fields: dict[str, Any] = {key: getattr(request, key) for key in ("velocity_scale", "timeout")}
    fields |= {key: line.shift for key in ("retreat", "approach") if (line := getattr(request, key))}
    fields |= {"start_joint_positions": request.start, "best": job.best}
    fields["objectives"] = [from_dict(Objective, entry) for entry in job.objectives]
    if isinstance(start := request.start, State):
        fields |= {"start_joint_positions": start.positions, "start_joint_velocities": start.velocities}
    if isinstance(request.keep, Upright):
        fields["max_tilt"] = request.keep.max_tilt
    if isinstance(goal, JointGoal):
        return fields | {"joint_positions": goal.positions}
    assert not isinstance(goal, CombinedGoal)
    return fields | {"position": goal.position, "quat_xyzw": goal.quat_xyzw}
