"""Avoid the obstacles that the scene allows the arm to touch, wherever a motion can do without touching them.

Sets of body and shape pairs are bit masks, shaped like `CollisionSpace.checked_pairs`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from operator import or_

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import NoPathFound
from stride_ros.planning.active_arms import each_arm
from stride_ros.planning.escape_moves import exit_move
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.problem import PlanningProblem
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.quintics import Quintics, at_rest
from stride_ros.trajectory.sweep import TOUCHING, first_contact
from stride_ros.trajectory.trajectory import Trajectory

_MAX_ITERATIONS, _RETRY_ITERATIONS = 400, 100  # of RRT-Connect, before some contact counts as unavoidable
_MAX_RETRIES = 4
_JOG = 0.02  # rad or m: a motion this short does not first back out of a contact


def solve_avoiding_contacts(
    cell: Workcell,
    new_problem: Callable[[Workcell], PlanningProblem],
    solve: Callable[..., Solution],
    max_iterations: int | None = None,
) -> Solution:
    """Solve with as few of the allowed contacts as can be found.

    Args:
        new_problem: Makes a fresh problem in `cell`, given the stricter cell that is to steer its IK.
        solve: `pipeline.solve`, with its schedule.
        max_iterations: As in `pipeline.solve`.
    """
    allowed = cell.allowed_pairs()
    if allowed is None:
        return solve(new_problem(cell), max_iterations)
    with suppress(NoPathFound):
        problem = _problem_avoiding(cell, new_problem, allowed)
        is_stricter = (problem.cell.space.checked_pairs != cell.space.checked_pairs).any()
        return solve(problem, _MAX_ITERATIONS if is_stricter else max_iterations)
    best = solve(new_problem(cell), max_iterations)
    # Some contact is needed. Take back the permissions that this motion uses, one shape at a time.
    used = _contacts(cell, allowed, best.trajectory.curve, best.problem.clearance)
    avoided = allowed & ~used
    shapes = [(block, 1 << bit) for block in np.flatnonzero(used.any(axis=0)) for bit in range(WIDTH)]
    shapes = [(block, bit) for block, bit in shapes if (used[:, block] & bit).any()]
    for block, bit in shapes[: _MAX_RETRIES * (len(shapes) > 1)]:
        stricter = avoided.copy()
        stricter[:, block] |= allowed[:, block] & bit
        with suppress(NoPathFound):
            best, avoided = solve(_problem_avoiding(cell, new_problem, stricter), _RETRY_ITERATIONS), stricter
    return best


def _problem_avoiding(
    cell: Workcell, new_problem: Callable[[Workcell], PlanningProblem], avoided: Ints
) -> PlanningProblem:
    """The problem with these pairs forbidden, but for contacts at an end that the hand cannot back out of."""
    hand = reduce(or_, (cell.space.arm.bodies["frame"] == arm.mount("")[0] for arm in each_arm(cell)))[
        :, None
    ]

    def contacts(q: Floats) -> Ints:
        return _contacts(cell, avoided, at_rest(np.array(q)), TOUCHING, q)

    def back_out(arm: Workcell, q: Floats, into: bool) -> Trajectory | None:
        touched, on_arm = contacts(q), cell.space.arm.bodies["frame"] == arm.mount("")[0]
        if not (touched[on_arm] if cell.tools else touched).any():
            return None
        free = forbidding(arm, avoided)
        return exit_move(forbidding(arm, avoided & ~touched), free, q, into, problem.clearance, problem.clock)

    avoided = avoided & ~(contacts(np.array(cell.start.q)) * ~hand)
    problem = new_problem(forbidding(cell, avoided))
    goal = problem.goals.first().q
    avoided = avoided & ~((contacts(problem.start) | contacts(goal)) * ~hand)
    if abs(goal - problem.start).max() > _JOG:
        for arm in each_arm(cell):
            problem.add_end_moves(partial(back_out, arm))
    avoided = avoided & ~(contacts(problem.start) | contacts(problem.goals.found[0].q))
    problem.cell = forbidding(cell, avoided)
    return problem


def forbidding(cell: Workcell, pairs: Ints) -> Workcell:
    """The same cell, in which these pairs are checked too."""
    return replace(cell, space=cell.space._replace(checked_pairs=cell.space.checked_pairs | pairs))


def _contacts(cell: Workcell, pairs: Ints, curve: Quintics, clearance: float, *rests: Floats) -> Ints:
    """Which of the allowed pairs come closer than the clearance along a curve that is valid in the cell."""
    space, found = forbidding(cell, pairs).resting_at(*rests).space, np.zeros_like(pairs)
    while True:
        time, part, shape = first_contact(space._replace(checked_pairs=pairs & ~found), curve, clearance)
        if time < 0 or shape >= len(space.world.shapes):
            return found
        found[space.arm.parts["body"][part], shape // WIDTH] |= 1 << shape % WIDTH
