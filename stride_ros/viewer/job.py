"""What the viewer opens."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.states import start_cell
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import colliding_pair
from stride_ros.viewer.editing import fixed_scene, removed
from stride_ros.viewer.starts import free_start, resting_joints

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
        """Without a start, the robot is where the scene has it, or else near home. So is a missing goal."""
        if isinstance(request, TaskRequest) or (request and request.start):
            return cls(scene, request)
        start = free_start(robot, scene) or resting_joints(robot, scene)
        if request is None:
            return cls(scene, Request(start, JointGoal({name: start[name] for name in robot.joint_names})))
        return cls(scene, replace(request, start=start))

    @classmethod
    def for_another(cls, robot: Robot, scene: Scene, goal: PoseGoal | None) -> Problem:
        """A scene that was made for another robot, less what leaves this one no room.

        The goal goes to the tool that is nearest to it.
        """
        cell = start_cell(robot, scene, resting_joints(robot, scene), ())
        while not free_start(robot, scene) and (pair := colliding_pair(cell, np.array(cell.start.q))):
            if pair[1] not in cell.shape_names:
                break
            cell = start_cell(robot, scene := removed(scene, pair[1]), resting_joints(robot, scene), ())
        if goal and goal.position:
            tools = {tool: cell.start.frame(scene, tool).position for tool in robot.tool_links}
            gaps = {tool: math.dist(position, goal.position) for tool, position in tools.items()}
            goal = replace(goal, link=min(gaps, key=gaps.__getitem__))
        return cls.completed(robot, scene, Request(None, goal) if goal else None)

    def cell(self, robot: Robot) -> Workcell:
        """The robot at the start. Raises if the scene or the request does not fit it."""
        if isinstance(self.request, TaskRequest):
            return start_cell(robot, self.scene, resting_joints(robot, self.scene), ())
        return start_cell(robot, self.scene, self.request.start, self.request.held)


@dataclass(frozen=True)
class ViewerJob:
    """A problem as it was opened, and how to plan it.

    Attributes:
        source: What `robot` was made from. `prior` is the same for the planner's prior.
        make_planner: Builds the planner, which is slow enough to wait until the scene is on show.
        request_file: The absolute path of a sequence's or a task's file.
    """

    source: RobotSource
    robot: Robot
    problem: Problem
    make_planner: Callable[[Robot], Planner]
    prior: str = "general"
    seed: int = 0
    wish: Wish = PLAIN
    frame: FrameEstimate | None = None
    request_file: str = ""

    def with_robot(self, name: str, cell: Workcell, goal: PoseGoal | None) -> ViewerJob:
        """Another robot among a cell's obstacles, holding nothing."""
        robot = Robot.load(name)
        problem = Problem.for_another(robot, fixed_scene(cell), goal)
        return replace(self, source=RobotSource(name), robot=robot, problem=problem, frame=None)
