"""Avoid the obstacles that the scene allows the arm to touch, wherever a motion can do without touching them.

An allowed pair is a permission, not a route. Pairs are held as bit masks shaped like `Space.watched`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import NoPathFound
from stride_ros.planning.attempts import Attempts, Success
from stride_ros.planning.clock import Clock
from stride_ros.planning.easing import exit_move
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.quintics import Quintics, at_rest
from stride_ros.trajectory.sweep import TOUCHING, first_contact
from stride_ros.trajectory.trajectory import Trajectory

_GROWTHS, _RETRY_GROWTHS = 400, 100  # of RRT-Connect, before some contact counts as unavoidable
_MAX_RETRIES = 4
_JOG = 0.02  # rad or m: a motion this short does not first back out of a contact


def plan_avoiding_contacts(
    cell: Workcell, new_attempts: Callable[[Workcell], Attempts], clearance: float, clock: Clock
) -> tuple[Attempts, Success]:
    """Plan with as few allowed contacts as can be found. `new_attempts` takes the cell that steers its IK."""
    allowed = cell.allowed_pairs()
    if allowed is None:
        attempts = new_attempts(cell)
        return attempts, attempts.first_success()
    trial = partial(_plan_clear_of, cell, new_attempts, clearance, clock)
    with suppress(NoPathFound):
        return trial(allowed, _GROWTHS)
    attempts = new_attempts(cell)
    best = attempts, attempts.first_success()
    # Some contact is needed. Take back the permissions that this motion uses, one shape at a time.
    used = _contacts(cell, allowed, best[1][0].curve, clearance)
    avoided = allowed & ~used
    shapes = [(block, 1 << bit) for block in np.flatnonzero(used.any(axis=0)) for bit in range(WIDTH)]
    shapes = [(block, bit) for block, bit in shapes if (used[:, block] & bit).any()]
    for block, bit in shapes[: _MAX_RETRIES * (len(shapes) > 1)]:
        stricter = avoided.copy()
        stricter[:, block] |= allowed[:, block] & bit
        with suppress(NoPathFound):
            best, avoided = trial(stricter, _RETRY_GROWTHS), stricter
    return best


def _plan_clear_of(
    cell: Workcell,
    new_attempts: Callable[[Workcell], Attempts],
    clearance: float,
    clock: Clock,
    avoided: Ints,
    growths: int,
) -> tuple[Attempts, Success]:
    """The hand backs out of the contacts at an end in a straight line. Those that remain stay allowed."""
    hand = (cell.space.arm.bodies["frame"] == cell.mount("")[0])[:, None]

    def contacts(q: Floats) -> Ints:
        return _contacts(cell, avoided, at_rest(np.array(q)), TOUCHING, q)

    def back_out(q: Floats, into: bool) -> Trajectory | None:
        if not (touched := contacts(q)).any():
            return None
        free = _forbidding(cell, avoided)
        return exit_move(_forbidding(cell, avoided & ~touched), free, q, into, clearance, clock)

    avoided = avoided & ~(contacts(np.array(cell.start.q)) * ~hand)
    attempts = new_attempts(_forbidding(cell, avoided))
    goal = attempts.ends.first().q
    avoided = avoided & ~((contacts(attempts.start) | contacts(goal)) * ~hand)
    if abs(goal - attempts.start).max() > _JOG:
        attempts.add_end_moves(back_out)
    avoided = avoided & ~(contacts(attempts.start) | contacts(attempts.ends.found[0].q))
    attempts.cell = _forbidding(cell, avoided)
    return attempts, attempts.first_success(growths if avoided.any() else None)


def _forbidding(cell: Workcell, pairs: Ints) -> Workcell:
    return replace(cell, space=cell.space._replace(watched=cell.space.watched | pairs))


def _contacts(cell: Workcell, pairs: Ints, curve: Quintics, clearance: float, *rests: Floats) -> Ints:
    """Which of the allowed pairs come closer than the clearance along a curve that is valid in the cell."""
    space, found = _forbidding(cell, pairs).resting_at(*rests).space, np.zeros_like(pairs)
    while True:
        time, part, shape = first_contact(space._replace(watched=pairs & ~found), curve, clearance)
        if time < 0 or shape >= len(space.world.shapes):
            return found
        found[space.arm.parts["body"][part], shape // WIDTH] |= 1 << shape % WIDTH
