"""The baseline TAT, the trajectory aggregation tree: a majority vote among guided samples."""

from __future__ import annotations

from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.gold.mazes import CELL
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalStates
from stride_ros.planning.objectives.objective import Objective
from stride_ros.planning.objectives.tree.search import TreeSearch
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.pipeline import solve
from stride_ros.planning.planner import Planner
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.request import Request
from stride_ros.planning.states import start_cell
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.splines import evaluate, fit_path, path_knots
from stride_ros.trajectory.trajectory import Trajectory

_ALIKE = 0.0005  # The TDP paper's cosine distance, below which two states are one node.
_STATES = 256


def heaviest_branch(states: Floats) -> Floats:
    """Merge (B, T, n) sequences into a tree, and return the (T, n) nodes that the most of them pass.

    TAT weighs a visit by its depth, which is the same for all children of a node, so they are only counted.
    """
    group, branch = np.arange(len(states)), []
    for step in states.swapaxes(0, 1):
        members, sums = list[list[int]](), np.empty((0, step.shape[1]))
        for n in group.tolist():
            cosines = sums @ step[n] / (np.linalg.norm(sums, axis=1) * np.linalg.norm(step[n]) + 1e-12)
            if cosines.max(initial=0) > 1 - _ALIKE:
                members[cosines.argmax()].append(n)
                sums[cosines.argmax()] += step[n]
            else:
                members, sums = [*members, [n]], np.vstack([sums, step[n]])
        group = np.array(max(members, key=len))
        branch.append(step[group].mean(0))
    return np.array(branch)


def aggregated(
    planner: Planner, tree: Tree, scene: Scene, request: Request, objective: Objective
) -> Trajectory:
    """The heaviest branch of a tree's guided samples, refined and certified as their best would be."""
    cell, clock = start_cell(planner.robot, scene, request.start, ()), Clock(request.timeout)
    goals = GoalStates(cell, request.goals, random := np.random.default_rng(0), clock)
    problem = PlanningProblem(cell, None, goals, planner.prior, 0.0, planner.clearance, clock, random)
    solver = partial(solve, schedule=planner.schedule, fallback=True, polish=False)
    search = TreeSearch(solver(problem), objective, tree, solver)
    search.grow(1)
    states = []
    for leaf in search.leaves[1:]:
        places, slopes, _ = evaluate(path_knots(len(leaf.path)), leaf.path, np.linspace(0, 1, _STATES))
        states.append(np.hstack([places, slopes / leaf.seconds]) / CELL)
    path = fit_path(CELL * heaviest_branch(np.array(states))[:, :2], len(leaf.path))
    path[:2], path[-2:] = leaf.path[0], leaf.path[-1]
    search.selection.refined(search.growth.guided(path[None], [leaf.goal], [leaf.source])[0])
    return search.selection.best(1)[0].trajectory
