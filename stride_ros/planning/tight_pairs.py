"""Say which two things were in the way when a plan fails."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import NoPathFound
from stride_ros.planning.problem import PlanningProblem
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.quintics import interpolate
from stride_ros.trajectory.sweep import first_contact


def explained(problem: PlanningProblem, error: NoPathFound) -> NoPathFound:
    """Note on the error why the last try failed and what is tight at an end; or else what lies between."""
    cell, clearance, goals = problem.cell, problem.clearance, problem.goals.found
    if failure := problem.last_failure:
        error.note(f"on the last try, {failure}")
        error.pair = failure.pair
    ends = {"goal": goals[0].final} if goals else {}
    for end, q in (ends | {"start": np.array(cell.start.q)}).items():
        if tight := tightest_pair(cell, q, clearance):
            pair, gap = tight
            error.note(
                f"at the {end}, {pair[0]} is {1e3 * gap:.1f} mm from {pair[1]},"
                f" less than the clearance of {1e3 * clearance:g} mm"
            )
            error.pair = error.pair or pair
    if goals and not error.pair:
        line = np.array([problem.start, goals[0].q])
        rates = np.array([line[1] - line[0]] * 2)
        curve = interpolate(np.arange(2.0), line, rates, 0 * rates)
        time, part, other = first_contact(cell.resting_at(*line).space, curve, clearance)
        if time >= 0:
            error.pair = cell.pair_names(part, other)
            error.note("on the direct way, {} comes too close to {}".format(*error.pair))
    return error


def tightest_pair(cell: Workcell, q: Floats, clearance: float) -> tuple[tuple[str, str], float] | None:
    """The body and the obstacle that are closest at `q`, and their gap, if it is under the clearance.

    What a held object rests on does not count.
    """
    space = cell.space._replace(arm=cell.space.arm.without_self_collision())
    checked = cell.space.checked_pairs.copy()
    for part, shape in cell.supports_at(q)[["part", "shape"]].tolist():
        checked[space.arm.parts["body"][part], shape // WIDTH] &= ~(1 << shape % WIDTH)
    space = space._replace(orientations=space.orientations[:0])

    def closest(choices: Iterable[Ints]) -> tuple[int, float]:
        masked = (space._replace(checked_pairs=checked & mask) for mask in choices)
        gaps = [float(hull_clearances(each, np.array([q]), 2 * clearance)[0]) for each in masked]
        return int(np.argmin(gaps)), min(gaps)

    if not len(cell.shape_names) or closest([checked])[1] >= clearance:
        return None
    bodies, blocks = (np.arange(count) for count in checked.shape)
    body = closest(-(bodies == n).astype(int)[:, None] for n in bodies)[0]
    checked[bodies != body] = 0
    block = closest(-(blocks == n).astype(int) for n in blocks)[0]
    checked[:, blocks != block] = 0
    bit, gap = closest(np.array(1 << n) for n in range(WIDTH))
    return (cell.body_names[body], cell.shape_names[block * WIDTH + bit]), gap
