"""The mazes and their gold, as a scene and a robot.

The point is that of D4RL's maze2d: its size, its speed and what its motors can do. Places are (row, column)
in cells, as there.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.bench.scenes import scene_of
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import convert
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box

CELL = 0.25
"""The side of a cell [m], which makes a maze about as wide as an arm's joints travel."""
STEP = 0.01  # s
WALL_SHIFT = -0.2  # cells: where D4RL's walls stand, seen from the point's joints
SETTINGS = {"single": "maze2d", "multi": "multi2d"}
_RADIUS, _SPEED, _ACCELERATION = 0.1, 5.0, 22.5  # in cells; the last is what damping leaves at that speed
_JITTER = 0.1  # cells, of a start or a random goal
_MAX_SIDE, _MAX_GOLD = 32, 1000


@dataclass(frozen=True)
class MazeEpisode:
    """Go from the start to the goal, by the gold."""

    start: Floats
    goal: Floats
    gold: Floats


@dataclass(frozen=True, eq=False)
class Maze:
    """One maze and its tasks.

    Attributes:
        rows: "#" is a wall, "O" is free, and "G" is the goal of the setting "single".
        gold: Each setting's (N, 2) places.
        radius: The distance from the gold at which the score falls to 0 [cells].
        max_duration: By when the goal must be reached [s].
    """

    name: str
    rows: tuple[str, ...]
    gold: Mapping[str, Floats]
    radius: float
    max_duration: float

    def cells(self, kinds: str) -> Floats:
        return np.argwhere(self.holds(kinds)).astype(float)

    def holds(self, kinds: str) -> Bools:
        return np.array([[cell in kinds for cell in row] for row in self.rows])

    @cached_property
    def scene(self) -> Scene:
        return scene_of(Box([CELL] * 3, Pose((*CELL * (wall + WALL_SHIFT), 0))) for wall in self.cells("#"))

    @cached_property
    def robot(self) -> Robot:
        urdf = '<robot name="point"><link name="floor"/><link name="x"/><link name="y"><collision>'
        urdf += f'<geometry><sphere radius="{_RADIUS * CELL}"/></geometry></collision></link>'
        joints = ("x", "floor", "1 0 0", len(self.rows)), ("y", "x", "0 1 0", len(self.rows[0]))
        for name, parent, axis, cells in joints:
            urdf += f"""<joint name="{name}" type="prismatic"><parent link="{parent}"/><child link="{name}"/>
              <axis xyz="{axis}"/><limit lower="0" upper="{(cells - 1) * CELL}" velocity="{_SPEED * CELL}"
              effort="1000"/></joint>"""
        limits = {name: {"max_acceleration": _ACCELERATION * CELL} for name in "xy"}
        return Robot.from_text(urdf + "</robot>", limits={"joint_limits": limits}, tool="y")

    def episodes(self, setting: str, seed: int) -> Iterator[MazeEpisode]:
        """One for each gold, from a random start."""
        random, free = np.random.default_rng([seed, list(SETTINGS).index(setting)]), self.cells("OG")
        for gold in self.gold[setting]:
            start, goal = random.choice(free, 2) + random.uniform(-_JITTER, _JITTER, (2, 2))
            yield MazeEpisode(start, goal if setting == "multi" else self.cells("G")[0], gold)


def read_mazes(path: FilePath) -> list[Maze]:
    """Read the JSON file that `stride bench gold --help` describes. Raises `MalformedFile`."""
    return convert(_mazes, read_yaml(path), path)


def _mazes(document: Any) -> list[Maze]:
    steps = _entry(document, "gold", "max_steps")
    if not (isinstance(steps, Mapping) and steps):
        raise values.wrong("gold.max_steps", "a number for each maze's name", steps)
    return [_maze(document, values.name(name, "a maze's name")) for name in steps]


def _maze(document: Any, name: str) -> Maze:
    rows = values.names(_entry(document, "mazes", name), f"the rows of {name}")
    if len(set(map(len, rows))) != 1 or set(text := "".join(rows)) - set("#OG") or text.count("G") != 1:
        raise InvalidInput(f"the rows of {name} must be equally long, of # and O with one G")
    for side in rows, rows[0]:
        values.at_most(side, _MAX_SIDE, f"cells on a side of {name}")
    gold = {
        setting: values.array(_entry(document, "gold", "positions", f"{prefix}-{name}"), f"{prefix}-{name}")
        for setting, prefix in SETTINGS.items()
    }
    radius = values.length(_entry(document, "gold", "radius"), "gold.radius")
    steps = values.whole(_entry(document, "gold", "max_steps", name), f"gold.max_steps.{name}")
    maze = Maze(name, rows, gold, radius, STEP * steps)
    for places in gold.values():
        if places.shape[1:] != (2,) or not 1 <= len(places) <= _MAX_GOLD:
            raise InvalidInput(f"the gold of {name} must be 1 to {_MAX_GOLD} pairs of a row and a column")
        for place in places:
            if not (place == maze.cells("OG")).all(1).any():
                raise InvalidInput(f"the gold at {place.tolist()} is not in a free cell of {name}")
    return maze


def _entry(value: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, Mapping) or key not in value:
            raise InvalidInput(f"{'.'.join(keys)} is missing")
        value = value[key]
    return value
