"""Time one problem."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from stride_ros.errors import PlanningError
from stride_ros.formats.files.fields import Message
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.robot.kinematics import joint_table
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.limits import least_durations


@dataclass(frozen=True)
class Run:
    """`seconds` run from the parsed messages to the outcome. `floor` is the motion's least duration [s]."""

    family: str
    number: str
    seconds: float
    outcome: Result | PlanningError
    floor: float = 0.0


def measure(
    planner: Planner, family: str, number: str, scene: Callable[[], Scene], request: Message, seed: int
) -> Run:
    """`scene` builds the scene, which is part of the time."""
    began = perf_counter()
    try:
        result = planner.plan(scene(), wanted := Request.from_message(request), seed)
    except PlanningError as error:
        # The traceback would keep the failed plan's search trees alive.
        error.__context__ = None
        return Run(family, number, perf_counter() - began, error.with_traceback(None))
    seconds, robot, q = perf_counter() - began, planner.robot, result.trajectory.positions
    joints = joint_table(robot, robot.posture(robot.other_positions({})))
    joints["velocity"] *= wanted.velocity_scale
    joints["acceleration"] *= wanted.acceleration_scale
    return Run(family, number, seconds, result, float(least_durations(joints, q[0].copy(), q[-1:].copy())[0]))
