"""Detours: motions that are planned leg by leg through waypoints, where guidance would run into a wall."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.errors import NoPathFound
from stride_ros.planning.goal_states import GoalStates
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.result import Source
from stride_ros.trajectory.limits import minimum_durations
from stride_ros.trajectory.trajectory import Trajectory, joined, standing

Solver = Callable[[PlanningProblem, int], Solution]
"""`pipeline.solve`, with its schedule."""

_IK_BATCHES, _RRT_ITERATIONS = 4, 64  # for each waypoint, and each leg
_THERE = 0.005  # m


def detours(
    problem: PlanningProblem, solver: Solver, waypoints: Floats, places: Floats, goal: Floats, number: int
) -> Iterator[tuple[Trajectory, Source]]:
    """Up to `number` free motions, in different postures, that stop with the tool at each place in reach.

    Each place has a waypoint: a configuration to take there, or to stay near.
    """
    postures = (_postures(problem, *pair, number + 1) for pair in zip(waypoints, places, strict=True))
    layers = [found for found in postures if len(found)]
    planned: dict[bytes, Solution | None] = {}  # The ways share many legs.
    for stops in _quickest(problem, [problem.start[None], *layers, goal[None]], number):
        legs, q = [], problem.start
        for stop in stops[1:]:
            if (ends := q.tobytes() + stop.tobytes()) not in planned:
                planned[ends] = _leg(problem, solver, q, stop)
            if leg := planned[ends]:
                legs.append(leg)
                q = stop
        if leg:
            sampled = {leg.source for leg in legs} - {"direct"} == {"diffusion"}
            yield joined([leg.trajectory for leg in legs]), "diffusion" if sampled else "search"


def is_at(problem: PlanningProblem, waypoints: Floats, places: Floats) -> bool:
    """Whether the tool is at each of (N, 3) places in the configuration that goes with it."""
    return all(
        np.linalg.norm(problem.cell.link_pose("", q)[:3, 3] - place) < _THERE
        for q, place in zip(waypoints, places, strict=True)
    )


def _postures(problem: PlanningProblem, waypoint: Floats, place: Floats, number: int) -> Floats:
    """A waypoint itself if it will do; else valid configurations near it that have the tool at the place."""
    cell = problem.cell
    is_free = clearances(cell.space, waypoint[None].copy(), 2 * problem.clearance)[0] > problem.clearance
    if is_free and is_at(problem, waypoint[None], place[None]):
        return waypoint[None]
    goals = GoalStates(cell, [PoseGoal(place.tolist())], problem.random, problem.clock, start=waypoint)
    for _ in range(_IK_BATCHES):
        if len(goals.found) < number:
            goals.sample_poses(number)
    return np.array([goal.q for goal in goals.found])


def _quickest(problem: PlanningProblem, layers: Sequence[Floats], number: int) -> list[list[Floats]]:
    """The ways through one configuration of each layer that would be quickest without obstacles."""
    ways = [(0.0, [layers[0][0]])]
    for layer in layers[1:]:
        longer = [
            (seconds + more, [*way, q])
            for seconds, way in ways
            for q, more in zip(
                layer, minimum_durations(problem.cell.space.arm.joints, way[-1], layer), strict=True
            )
        ]
        ways = sorted(longer, key=lambda way: way[0])[: number**2]
    return [way for _, way in ways[:number]]


def _leg(problem: PlanningProblem, solver: Solver, start: Floats, stop: Floats) -> Solution | None:
    goals = GoalStates(problem.cell, [JointGoal(stop.tolist())], problem.random, problem.clock, start=start)
    if goals.found:
        at_start = standing(problem.cell.start.robot.joint_names, start)
        with suppress(NoPathFound):
            return solver(replace(problem, retreat=at_start, goals=goals, samples=[]), _RRT_ITERATIONS)
    return None
