"""What the viewer opens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.goals import Goal, JointGoal
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.states import home_positions, start_cell
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.viewer.editing import fixed_scene

if TYPE_CHECKING:
    from stride_ros.tasks.task import Task


class TaskRequest(NamedTuple):
    """A task, and its goal in words."""

    task: Task
    goal: str


class Problem(NamedTuple):
    """All that can be edited, and undone."""

    scene: Scene
    request: Request | SequenceRequest | TaskRequest

    @classmethod
    def completed(
        cls, robot: Robot, scene: Scene, request: Request | SequenceRequest | TaskRequest | None
    ) -> Problem:
        """Without a start, the robot is where the scene has it, or else at home. So is a missing goal."""
        start = _resting(robot, scene)
        if request is None:
            request = Request(None, JointGoal({name: start[name] for name in robot.joint_names}))
        if not isinstance(request, TaskRequest) and not request.start:
            request = replace(request, start=start)
        return cls(scene, request)

    def cell(self, robot: Robot) -> Workcell:
        """The robot at the start. Raises if the scene or the request does not fit it."""
        if isinstance(self.request, TaskRequest):
            return start_cell(robot, self.scene, _resting(robot, self.scene), ())
        return start_cell(robot, self.scene, self.request.start, self.request.held)


@dataclass(frozen=True)
class Job:
    """A problem as it was opened, and how to plan it.

    Attributes:
        source: What `robot` was made from. `prior` is the same for the planner's prior.
        make_planner: Builds the planner, which is slow enough to wait until the scene is on show.
    """

    source: RobotSource
    robot: Robot
    problem: Problem
    make_planner: Callable[[Robot], Planner]
    prior: str = "general"
    seed: int = 0
    wish: Wish = PLAIN
    frame: FrameEstimate | None = None

    def with_robot(self, name: str, cell: Workcell, goal: Goal | None) -> Job:
        """Another robot among a cell's obstacles, at home and holding nothing."""
        robot = Robot.load(name)
        problem = Problem.completed(robot, fixed_scene(cell), goal and Request(None, goal))
        return replace(self, source=RobotSource(name), robot=robot, problem=problem, frame=None)


def _resting(robot: Robot, scene: Scene) -> dict[str, float]:
    others = dict(zip(robot.other_joints, robot.other_positions({}), strict=True))
    joints = {**home_positions(robot), **{name: others[name] for name in robot.carrying_joints}}
    return {name: scene.joints.get(name, q) for name, q in joints.items()}
