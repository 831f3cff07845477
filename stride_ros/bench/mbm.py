"""Problems in MotionBenchMaker's layout: FAMILY/sceneN.yaml and FAMILY/requestN.yaml."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin
import yaml

from stride_ros.bench.measure import PlanRecord, measure
from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.files.documents import read_bytes, read_yaml
from stride_ros.formats.files.fields import Message
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import JointGoal, Request
from stride_ros.planning.states import named_joints, start_cell
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.scene.surfaces import surface_points

POSITION_TOLERANCE = 0.001  # m
ORIENTATION_TOLERANCE = 0.001  # rad about each axis
_PROBLEMS = "problems"


@dataclass(frozen=True)
class MbmProblem:
    family: str
    number: str
    scene: Path
    request: Path


def find_problems(path: Path, per_family: int | None = None) -> list[MbmProblem]:
    """The problems in a folder, or in its `problems`, and in the folders of that, in order of name."""
    problems, path = [], path / _PROBLEMS if (path / _PROBLEMS).is_dir() else path
    for folder in path, *sorted(path.glob("*/")):
        for scene in sorted(folder.glob("scene*.yaml"))[:per_family]:
            number = scene.stem.removeprefix("scene")
            problems.append(
                MbmProblem(folder.resolve().name, number, scene, folder / f"request{number}.yaml")
            )
    if not problems:
        raise InvalidInput(f"{path}: found no sceneN.yaml there or one folder down")
    return problems


def robot_for(problem: MbmProblem, given: RobotSource) -> RobotSource:
    """The robot to plan a problem with, in the group that the request names unless one is given.

    For a problem under ARM/problems, the default robot gives way to ARM/ARM.urdf.
    """
    arms = [folder.parent for folder in problem.scene.resolve().parents[:2] if folder.name == _PROBLEMS]
    urdfs = [urdf for arm in arms if (urdf := arm / f"{arm.name}.urdf").exists()]
    if given.robot == RobotSource().robot:
        if not urdfs:
            return given
        given = replace(given, robot=urdfs[0])
    if given.group or not given.read().srdf:
        return given
    return replace(given, group=Request.load(problem.request).group or None)


def families(problems: Sequence[MbmProblem]) -> list[list[MbmProblem]]:
    """The problems, split by family."""
    return [list(members) for _, members in groupby(problems, lambda problem: problem.family)]


def run(
    planner: Planner,
    problems: Sequence[MbmProblem],
    seed: int = 0,
    pose_goals: bool = False,
    save: Path | None = None,
    clouds: int | None = None,
) -> list[PlanRecord]:
    """Plan each problem once. With `pose_goals`, `save` also gets the problems as they were posed.

    With `clouds`, the planner gets that many points on each scene's surfaces in place of its shapes.
    """
    if save:
        _make_folders(save, problems, pose_goals)
    runs = []
    for problem in problems:
        scene, request = read_yaml(problem.scene), read_yaml(problem.request)
        if pose_goals:
            request = with_pose_goals(planner.robot, problem, request)
        build = (
            _as_cloud(planner.robot, problem, clouds, seed) if clouds else partial(Scene.from_message, scene)
        )
        runs.append(measure(planner, problem.family, problem.number, build, request, seed))
        if not save:
            continue
        folder, outcome = save / problem.family, runs[-1].outcome
        trajectory = folder / f"trajectory{problem.number}.json"
        if isinstance(outcome, PlanningError):
            trajectory.unlink(missing_ok=True)
        else:
            outcome.trajectory.save(trajectory)
        if pose_goals:
            write_atomically(folder / problem.scene.name, read_bytes(problem.scene))
            write_atomically(folder / problem.request.name, yaml.safe_dump(request).encode())
    return runs


def _as_cloud(robot: Robot, problem: MbmProblem, count: int, seed: int) -> Callable[[], Scene]:
    """What builds the scene from points alone. Its joints and its rules for contact stay."""
    scene, request = Scene.load(problem.scene), Request.load(problem.request)
    shapes = start_cell(robot, scene, request.start, request.held).shapes
    points = surface_points(shapes, count, np.random.default_rng(seed))
    return lambda: replace(scene, obstacles=Scene.from_points(points).obstacles)


def _make_folders(save: Path, problems: Sequence[MbmProblem], pose_goals: bool) -> None:
    for family, source in {problem.family: problem.scene.parent for problem in problems}.items():
        made_folder(save / family)
        if pose_goals and source.samefile(save / family):
            raise InvalidInput(f"{save}: saving pose goals there would replace the suite's own requests")


def with_pose_goals(robot: Robot, problem: MbmProblem, message: Message) -> Message:
    """The request, with each joint goal replaced by the pose that each tool has there."""
    request, goals = Request.load(problem.request), []
    start = {**Scene.load(problem.scene).joints, **named_joints(robot, request.start or {}, "the start")}
    for goal in request.goals:
        if not isinstance(goal, JointGoal):
            raise InvalidInput(f"{problem.request}: has a pose goal already")
        joints = {**start, **named_joints(robot, goal.positions, "the goal")}
        q = np.array([joints.get(name, 0.0) for name in robot.joint_names])
        poses = {tool: robot.link_pose(tool, q, robot.other_positions(joints)) for tool in robot.tool_links}
        hands = [_pose_goal(tool, pin.SE3ToXYZQUAT(pin.SE3(pose)).tolist()) for tool, pose in poses.items()]
        goals.append({key: [hand[key] for hand in hands] for key in hands[0]})
    return {**message, "goal_constraints": goals}


def _pose_goal(tool: str, pose: list[float]) -> dict[str, Any]:
    region = {
        "primitives": [{"type": "sphere", "dimensions": [POSITION_TOLERANCE]}],
        "primitive_poses": [{"position": pose[:3]}],
    }
    turn = {f"absolute_{axis}_axis_tolerance": ORIENTATION_TOLERANCE for axis in "xyz"}
    return {
        "position_constraints": {"link_name": tool, "constraint_region": region},
        "orientation_constraints": {"link_name": tool, "orientation": pose[3:], **turn},
    }
