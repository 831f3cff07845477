"""Queries for more than one motion: sequences, process paths, tasks, and work in bulk."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.breadth.jobs import TASK_FILE, Motions, ProcessPath, PythonCall, Steps, TaskGoal
from stride_ros.bench.breadth.loops import SKILL_FILE
from stride_ros.bench.breadth.query import BreadthQuery
from stride_ros.bench.breadth.tabletop import DOWN, Tabletop
from stride_ros.bench.cycles.cluttered_table import CAN_HEIGHT, CAN_RADIUS, can_grasps
from stride_ros.bench.tasks.problems import ProblemGenerator
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.scene_writer import write_pose
from stride_ros.planning.bulk.queries import BulkQueries
from stride_ros.planning.constraints import ToolPath
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cylinder
from stride_ros.tasks.skill.skill import Skill
from stride_ros.tasks.task import Task

_BLEND, _PLACES = 0.03, 10  # m
_LOOP, _NOISE, _SPEED = 0.04, 0.0002, 0.05  # m, m, m/s


def waypoints(tabletop: Tabletop, count: int, path: ToolPath) -> BreadthQuery:
    """Lines keep to one side of the divider, and free moves cross it each time."""
    sides = [1] * count if path == "line" else [(-1) ** (n + 1) for n in range(count)]
    requests = [Request(None, PoseGoal(tabletop.place(side), DOWN), path=path) for side in sides]
    requests[0] = replace(requests[0], start=tabletop.ends[0])
    items = [{"req": write_request(each, tabletop.robot), "blend_radius": _BLEND} for each in requests]
    items[-1]["blend_radius"] = 0.0
    return BreadthQuery(tabletop.scene(), Steps({"items": items}))


def picks(tabletop: Tabletop, cycles: int = 1, grasps: int = 50) -> BreadthQuery:
    """A can goes across the divider and back, each time to any of ten places. Most grasps meet the table."""

    def standing(side: int) -> Pose:
        return Pose((*tabletop.place(side)[:2], CAN_HEIGHT / 2 - 0.009))

    candidates = [
        {"pose": write_pose(each.pose), "width": each.width, "score": each.score}
        for each in can_grasps((0, 0, -CAN_HEIGHT / 2), grasps, tabletop.random)
    ]
    can = Obstacle("can", Cylinder(CAN_RADIUS, CAN_HEIGHT, standing(1)))
    items: list[dict[str, Any]] = []
    for cycle in range(cycles):
        places = [write_pose(standing((-1) ** (cycle + 1))) for _ in range(_PLACES)]
        step = {"object_id": can.name, "grasp_frame": can.name, "grasps": candidates, "places": places}
        items.append({"pick_and_place": step | {"mass": 0.3}})
    scene = Scene([*tabletop.scene(clear=0.75).obstacles, can], joints=tabletop.robot.named_states["ready"])
    return BreadthQuery(scene, Steps({"items": items}))


def process_path(tabletop: Tabletop, length: float, count: int) -> BreadthQuery:
    """So many noisy poses, on loops that climb 10 cm from the start."""
    share = np.linspace(0, 1, count + 1)[1:]
    angle = share * length / _LOOP
    shifts = np.c_[_LOOP * (np.cos(angle) - 1), _LOOP * np.sin(angle), 0.1 * share]
    places = tabletop.random.normal(tabletop.start_place + shifts, _NOISE)
    message = {
        "start_state": write_request(tabletop.request, tabletop.robot)["start_state"],
        "link_name": tabletop.robot.tool_link,
        "waypoints": [write_pose(Pose(place, DOWN)) for place in places],
        "max_cartesian_speed": _SPEED,
    }
    return BreadthQuery(tabletop.scene(), ProcessPath(message))


def task(tabletop: Tabletop, objects: str) -> BreadthQuery:
    task = Task.load(TASK_FILE)
    problems = ProblemGenerator(task, GripperModel(tabletop.robot))
    if objects == "1":
        jobs = (problems.demonstrations(1, tabletop.random)[0].states for _ in range(100))
        start, *_, end = next(states for states in jobs if len(states) > 2)
        goal = task.named(end)
    else:
        start, goal, _ = problems.episode(tabletop.random)
    text = ", ".join(f"{name}: {place}" for name, place in goal.items())
    return BreadthQuery(task.arranged(task.named(start)), TaskGoal(text))


def many_plans(tabletop: Tabletop, count: int) -> BreadthQuery:
    goals = [PoseGoal(tabletop.place(), DOWN) for _ in range(count)]
    return BreadthQuery(tabletop.scene(), Motions([replace(tabletop.request, goal=goal) for goal in goals]))


def in_bulk(tabletop: Tabletop, method: str, count: int, objects: int = 10) -> BreadthQuery:
    """A method of `BulkQueries`, on random configurations or on the poses that they give."""
    robot, limits = tabletop.robot, tabletop.robot.limits
    rows: Floats = tabletop.random.uniform(limits.lower, limits.upper, (count, len(limits.lower)))
    if method == "inverse_kinematics":
        rows = BulkQueries(robot).link_poses(rows)
    call = PythonCall(lambda scene: len(getattr(BulkQueries(robot, scene), method)(rows)))
    return BreadthQuery(tabletop.scene(objects), call)


def skill_plans(tabletop: Tabletop, count: int) -> BreadthQuery:
    """The pushing example's skill, on random observations."""
    skill = Skill.load(SKILL_FILE)
    observations = tabletop.random.normal(skill.scaling.mean, 0.05, (count, skill.observed))
    return BreadthQuery(Scene(), PythonCall(lambda _: len(skill.plan(observations, tabletop.random))))
