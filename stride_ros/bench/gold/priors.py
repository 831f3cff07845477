"""Train a prior for one maze, on quick routes between random places. It never sees the gold."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from stride_ros.bench.gold.mazes import CELL, WALL_SHIFT, Maze
from stride_ros.formats.files.atomic import made_folder
from stride_ros.planning.bulk.pools import local_pool
from stride_ros.planning.states import start_cell
from stride_ros.training.dataset import expert_dataset
from stride_ros.training.prior_fitting import fit_prior
from stride_ros.training.problems import Problem, collision_free

_ENDS = 32


def trained_prior(maze: Maze, work: Path, examples: int, steps: int) -> Path:
    """The prior's file in `work`. What is there already is not made again."""
    folder = made_folder(work / f"{hashlib.sha256(repr(maze.rows).encode()).hexdigest()[:12]}-{examples}")
    if not (path := folder / f"prior-{steps}.safetensors").exists():
        print(f"Training a prior for the {maze.name} maze in {folder}", file=sys.stderr)
        robots, checkpoint = [maze.robot], folder / f"checkpoint-{steps}.safetensors"
        data = expert_dataset(robots, examples, folder, 0, local_pool(1), _quiet, partial(_problems, maze))
        fit_prior(robots, data, steps, checkpoint, 0, _quiet)[0].save(path)
    return path


def _problems(maze: Maze, random: np.random.Generator) -> Iterator[Problem]:
    cell = start_cell(maze.robot, maze.scene, CELL * maze.cells("G")[0], ())
    places = random.choice(maze.cells("OG"), _ENDS) + WALL_SHIFT + random.uniform(-0.5, 0.5, (_ENDS, 2))
    ends = collision_free(cell, CELL * places)
    for start, goal in zip(ends[::2], ends[1::2], strict=False):
        yield cell, start, goal


def _quiet(share: float, figure: float) -> None:
    pass
