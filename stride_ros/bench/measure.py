"""Time the planning of one problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

from stride_ros.errors import PlanningError
from stride_ros.formats.files.fields import Message
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.robot.kinematics import joint_table
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.limits import minimum_durations


@dataclass(frozen=True)
class PlanRecord:
    """The outcome of planning one problem.

    Attributes:
        seconds: The time from the parsed messages to the outcome.
        floor: A lower bound on the motion's duration, from speed and acceleration limits alone [s].
    """

    family: str
    number: str
    seconds: float
    outcome: Result | PlanningError
    floor: float = 0.0


def measure(
    planner: Planner, family: str, number: str, scene: Callable[[], Scene], request: Message, seed: int
) -> PlanRecord:
    """Plan one problem. Calling `scene` to build the scene counts as planning time."""
    began = perf_counter()
    try:
        result = planner.plan(scene(), wanted := Request.from_message(request), seed)
    except PlanningError as error:
        # The traceback would keep the failed plan's search trees alive.
        error.__context__ = None
        return PlanRecord(family, number, perf_counter() - began, error.with_traceback(None))
    seconds, robot, q = perf_counter() - began, planner.robot, result.trajectory.positions
    joints = joint_table(robot, robot.posture(robot.other_positions({})))
    joints["velocity"] *= wanted.velocity_scale
    joints["acceleration"] *= wanted.acceleration_scale
    floor = float(minimum_durations(joints, q[0].copy(), q[-1:].copy())[0])
    # With their packed scenes, the records of a suite of clouds would take gigabytes.
    return PlanRecord(family, number, seconds, replace(result, _setting=None), floor)
