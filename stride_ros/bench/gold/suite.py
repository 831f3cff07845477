"""Run every method on the same episodes, and score them as the paper does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench import intervals
from stride_ros.bench.gold.aggregation import aggregated
from stride_ros.bench.gold.mazes import CELL, SETTINGS, STEP, Maze, MazeEpisode
from stride_ros.bench.objectives.methods import DEFAULT, METHODS, Outcomes, mcss_at_equal_time
from stride_ros.errors import NoPathFound
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.objectives.objective import Objective
from stride_ros.planning.objectives.points import PassThrough
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

_TREES = "Diffuser", "MCSS, guided between steps", "TDP", "TDP, guided between steps", DEFAULT
_TIMEOUT = 60.0  # s: no result is to depend on the machine's speed

Method = Callable[[Scene, Request, Objective], Trajectory]


def run(priors: Mapping[Maze, Path], seeds: int) -> dict[str, Any]:
    """Each method's figures in each setting, over all mazes; and the routes of each maze's first episodes."""
    found, routes = dict[str, list[Outcomes]](), {}
    for maze, prior in priors.items():
        episodes = [
            (name, each) for seed in range(seeds) for name in SETTINGS for each in maze.episodes(name, seed)
        ]
        rows = _rows(maze, prior, episodes)
        routes[maze.name] = {
            name: row.pop("routes")[: len(episodes) // seeds].tolist() for name, row in rows.items()
        }
        for name, row in rows.items():
            found.setdefault(name, []).append(row)
    figures = {
        name: _figures({key: np.concatenate([row[key] for row in rows]) for key in rows[0]})
        for name, rows in found.items()
    }
    return {
        "episodes": sum(len(row["score"]) for row in found[DEFAULT]),
        "methods": figures,
        "routes": routes,
    }


def score(maze: Maze, gold: Floats, motion: Trajectory) -> float:
    """100 on the gold and 0 at its radius, at the nearest of the maze's steps; 0 if the goal comes late."""
    nearest = np.linalg.norm(
        motion.sample(np.arange(0, motion.duration + STEP, STEP)) / CELL - gold, axis=1
    ).min()
    return 100 * max(0.0, 1 - float(nearest) / maze.radius) * (motion.duration <= maze.max_duration)


def _rows(maze: Maze, prior: Path, episodes: Sequence[tuple[str, MazeEpisode]]) -> dict[str, Outcomes]:
    planner = Planner(maze.robot, prior, warm_for=["objectives"])

    def searched(tree: Tree, using: Planner = planner) -> Outcomes:
        return _outcomes(
            maze, episodes, lambda *task: using.plan(*task[:2], objective=task[2], tree=tree).trajectory
        )

    outcomes = cache(searched)
    mcss, rows = mcss_at_equal_time(outcomes), {name: outcomes(METHODS[name]) for name in _TREES}
    voting = partial(aggregated, planner, replace(mcss, parents=mcss.parents * (1 + mcss.rounds), rounds=0))
    return {
        "Diffuser": rows["Diffuser"],
        "TAT": _outcomes(maze, episodes, voting),
        "MCSS": outcomes(mcss),
        **rows,
        "detours without RRT-Connect": searched(Tree(), Planner(maze.robot, prior, False, warm_for=())),
        "detours without a prior": searched(Tree(), Planner(maze.robot, None, warm_for=())),
    }


def _outcomes(maze: Maze, episodes: Sequence[tuple[str, MazeEpisode]], method: Method) -> Outcomes:
    rows = []
    for setting, episode in episodes:
        start, goal = (CELL * np.array([episode.start, episode.goal])).tolist()
        request = Request(start, JointGoal(goal), timeout=_TIMEOUT)
        began, points, route = process_time(), 0.0, np.tile(episode.start, (100, 1))
        try:
            motion = method(maze.scene, request, PassThrough((*CELL * episode.gold, 0)))
        except NoPathFound:
            seconds = process_time() - began
        else:
            seconds, points = process_time() - began, score(maze, episode.gold, motion)
            route = motion.sample(np.linspace(0, motion.duration, len(route))) / CELL
        rows.append((setting, points, points > 0, seconds, route))
    names = "setting", "score", "success", "seconds", "routes"
    return {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}


def _figures(found: Outcomes) -> dict[str, Any]:
    return {
        **{setting: intervals.mean(found["score"][found["setting"] == setting]) for setting in SETTINGS},
        "picked": intervals.proportion(found["success"] > 0),
        "mean_ms": 1e3 * float(found["seconds"].mean()),
    }
