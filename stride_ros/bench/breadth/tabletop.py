"""A table with a divider, and a motion from one side of it to the other. No prior was trained on these."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import PlanningError
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import solve_pose
from stride_ros.planning.request import Request
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cylinder, Mesh

DOWN = 1.0, 0.0, 0.0, 0.0


class Tabletop:
    """A random table with a divider, and a `request` to cross it."""

    def __init__(self, planner: Planner, random: np.random.Generator) -> None:
        self._planner, self.robot, self.random = planner, planner.robot, random
        self.height = random.uniform(0.3, 0.45)
        self.fixtures = [
            Obstacle("table", Box((2.2, 2.2, 0.04), Pose((0, 0, -0.03)))),
            Obstacle("divider", Box((0.5, 0.03, self.height), Pose((0.6, 0, self.height / 2 - 0.01)))),
        ]

    @cached_property
    def ends(self) -> list[list[float]]:
        """The joint positions at the start and at the goal, with the tool pointing down."""
        ends: list[list[float]] = []
        limits = self.robot.limits
        near: Any = self.robot.named_states.get("ready") or (limits.lower + limits.upper) / 2 - 1
        while len(ends) < 2:
            with suppress(PlanningError):
                goal = PoseGoal(self.place(-1 if ends else 1), DOWN)
                near = solve_pose(self._planner, self.scene(2), near, goal, timeout=60).tolist()
                ends.append(near)
        return ends

    @property
    def start_place(self) -> Floats:
        """The tool's position at the start."""
        robot = self.robot
        return robot.link_pose(robot.tool_link, np.array(self.ends[0]), robot.other_positions({}))[:3, 3]

    @property
    def request(self) -> Request:
        return Request(self.ends[0], JointGoal(self.ends[1]))

    def place(self, side: int = -1) -> list[float]:
        radius, angle, height = self.random.uniform((0.45, 0.6, 0.22), (0.6, 1.2, 0.3)).tolist()
        return [radius * float(np.cos(angle)), side * radius * float(np.sin(angle)), height]

    def scene(self, count: int = 10, clear: float = 0.3) -> Scene:
        """Besides the fixtures, boxes and cans: most on the table, and every third on a rack round it.

        None is within `clear` of the middle [m].
        """
        things = []
        for n in range(count - len(self.fixtures)):
            (x, y, z), angle, turn = (
                self.random.uniform(0.03, 0.09, 3),
                *self.random.uniform(-np.pi, np.pi, 2),
            )
            radius, level = self.random.uniform(
                *(((clear, 0), (0.95, 0)) if n % 3 else ((0.95, 0), (1.05, 1)))
            )
            place = radius * np.cos(angle), radius * np.sin(angle), level + z / 2 - 0.01
            pose = Pose(place, (0, 0, np.sin(turn), np.cos(turn)))
            things.append(Obstacle(f"thing {n}", Box((x, y, z), pose) if n % 2 else Cylinder(x / 2, z, pose)))
        return Scene([*self.fixtures, *things])

    def terrain(self, triangles: int) -> Mesh:
        """A mesh that stands for a scan of the table: rough ground, with a ridge for the divider."""
        side = round((triangles / 2) ** 0.5) + 1
        x, y = np.meshgrid(np.linspace(0.15, 1, side), np.linspace(-0.8, 0.8, side))
        ridge = self.height * np.exp(-((y / 0.06) ** 2)) * np.clip(8 * (x - 0.3), 0, 1)
        return _sheet(x, y, ridge + 0.02 * np.sin(25 * x + self.random.uniform(0, 6)) * np.sin(20 * y))

    def cup(self, triangles: int, pose: Pose) -> Mesh:
        """A hollow cup, 6 cm tall and about 5 cm across, whose mouth is at the pose."""
        side = round((triangles / 2) ** 0.5) + 1
        angle, along = np.meshgrid(np.linspace(0, 2 * np.pi, side), np.linspace(0, 5, side))
        radius = np.interp(along, range(6), (0, 0.9, 1, 0.9, 0.8, 0)) * self.random.uniform(0.022, 0.028)
        depth = np.interp(along, range(6), (0.06, 0.06, 0, 0, 0.055, 0.055))
        sheet = _sheet(radius * np.cos(angle), radius * np.sin(angle), depth)
        return Mesh(sheet.vertices, sheet.triangles, pose)


def _sheet(*coordinates: Floats) -> Mesh:
    side = len(coordinates[0])
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    halves = corners + np.array([[0, 1, side], [1, side + 1, side]])
    return Mesh(np.stack(coordinates, axis=-1).reshape(-1, 3), halves.reshape(-1, 3))
