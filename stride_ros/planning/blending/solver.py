"""Set up the optimiser's problem for a layout, and turn its answer into a trajectory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from stride_ros.arrays import Bools, Floats, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.blending.costs import BlendProblem
from stride_ros.planning.blending.layout import KnotLayout
from stride_ros.planning.blending.legs import Leg
from stride_ros.planning.blending.mending import BlendSpline, windows, within
from stride_ros.planning.blending.newton import optimise_blend
from stride_ros.planning.clock import Clock
from stride_ros.planning.kinodynamic.optimiser import penalties, planned_rates
from stride_ros.planning.kinodynamic.spline import FIXED, fit, spline_points
from stride_ros.trajectory.trajectory import Trajectory, joined

STAGES = np.array(
    [
        (6.0, 0.12, 0.02, 0.03, 12),
        (40.0, 0.026, 0.07, 0.012, 12),
        (250.0, 0.0055, 0.27, 0.005, 12),
        (1600.0, 0.0012, 1.0, 0.002, 40),
    ]
)
"""The barrier and the guides harden in stages. See `optimise_blend`. The gains are for each leg."""

_GAP_DAMPING, _DAMPING = 0.05, 0.08  # s; s/rad²
_MANY_LEGS = 10
_BOUND_MARGIN = 0.003  # rad
_LINK_SPEED_AIM, _TORQUE_AIM = 0.997, 0.97  # of the limits


def optimised(
    cell: Workcell,
    legs: Sequence[Leg],
    layout: KnotLayout,
    easing: Floats,
    clearance: float,
    clock: Clock,
    aim: Records | None,
    last: tuple[BlendSpline, Bools] | None = None,
) -> tuple[Trajectory, BlendSpline]:
    """The quickest motion that the optimiser finds near the legs, and its spline. It is not checked.

    Args:
        easing: (legs, 4) the fractions of each leg's velocity, acceleration, jerk and torque limits to use.
        last: An earlier attempt, and which legs have changed since. It is kept where none of those is near.
    """
    seed, count = joined([leg.trajectory for leg in legs]), len(layout.gaps)
    state = np.array([seed.positions[0], seed.velocities[0], seed.accelerations[0]])
    control, gaps = np.empty((count + 3, state.shape[1])), np.zeros(count + 4)
    control[:-2], control[-2:] = fit(layout.gaps, seed.curve, 0.0, 1.0), seed.positions[-1]
    gaps[2:-2], joints = layout.gaps, cell.space.arm.joints if aim is None else aim
    lower = np.minimum(joints["lower"] + _BOUND_MARGIN, seed.positions.min(axis=0))
    upper = np.maximum(joints["upper"] - _BOUND_MARGIN, seed.positions.max(axis=0))
    problem = _problem(legs, layout, easing, clearance, aim, gaps.copy(), np.array([lower, upper]))
    spline, space = BlendSpline(gaps, control, layout.spans), _steering(cell, legs)
    runs = whole = [range(len(legs))]
    # Among moving obstacles, a change in one leg's duration concerns all the later ones.
    if last and not cell.scene.moving and (runs := windows(legs, *last)) != whole:
        for leg in np.flatnonzero(~last[1]).tolist():
            spline.take_leg(leg, last[0])
    for run in runs:
        first, end = layout.spans[run[0]].first, layout.spans[run[-1]].last
        part, start = problem if runs == whole else within(problem, first, end), state[:0] if first else state
        for stage in STAGES * (1, 1, 1, min(len(run), _MANY_LEGS), 1):
            clock.enter("refining", (end - first) // 12)
            optimise_blend(space, part, stage[None], start, gaps[first : end + 4], control[first : end + 3])
    control[FIXED:].clip(
        np.minimum(joints["lower"], lower), np.maximum(joints["upper"], upper), out=control[FIXED:]
    )
    points = spline_points(gaps[2:-2], 0.0, state, control[:-2])
    return Trajectory.unchecked(seed.joint_names, *points), spline


def _problem(
    legs: Sequence[Leg],
    layout: KnotLayout,
    easing: Floats,
    clearance: float,
    aim: Records | None,
    gaps: Floats,
    bounds: Floats,
) -> BlendProblem:
    joints, first, count = legs[0].cell.space.arm.joints, legs[0].trajectory, len(layout.gaps)
    damping = np.full((count + 4, len(joints) + 1), _DAMPING)
    damping[:FIXED, 1:] = damping[count:, 1:] = damping[:, 0] = np.inf
    moving = first.velocities[0].any() or first.accelerations[0].any()
    damping[4 if moving else 2 : -2, 0] = _GAP_DAMPING  # A moving start fixes the first two gaps.
    damping[:, 1:][:, joints["idle"]] = np.inf
    tables = np.empty((len(legs), len(joints)), joints.dtype)
    for table, leg in zip(tables, legs, strict=True):
        table[:] = leg.cell.space.arm.joints if aim is None else aim
    caps = tables.copy()
    caps["link_speed"] *= _LINK_SPEED_AIM * easing[:, :1]
    for limit, power in ("flange_speed", 1), ("envelope_offset", 1), ("envelope_gain", 2):
        tables[limit] *= easing[:, :1] ** power
    caps["flange_speed"] = tables["link_speed"] = np.inf
    return BlendProblem(
        gaps,
        layout.ties,
        _rates(legs, layout, easing, tables),
        _TORQUE_AIM * easing[:, 3].repeat([span.last - span.first for span in layout.spans]),
        bounds,
        tables,
        caps,
        layout.samples,
        layout.guides,
        layout.points,
        damping.reshape(-1),
        *penalties(0, clearance),
        penalties(2, clearance)[0],
    )


def _rates(legs: Sequence[Leg], layout: KnotLayout, easing: Floats, tables: Records) -> Floats:
    """(G, 3, dof) limits. Beside a slower leg its limits apply, as control points reach across the border."""
    each = [
        planned_rates(leg.cell, table, leg.trajectory.positions[[0, -1]])
        for leg, table in zip(legs, tables, strict=True)
    ]
    rates: Floats = (each * easing[:, :3, None]).repeat(
        [span.last - span.first for span in layout.spans], axis=0
    )
    own = rates.copy()
    np.minimum(rates[1:], own[:-1], out=rates[1:])
    np.minimum(rates[:-1, 0], own[1:, 0], out=rates[:-1, 0])
    return rates


def _steering(cell: Workcell, legs: Sequence[Leg]) -> CollisionSpace:
    """What steers the free legs: whatever any of them avoids, and a path constraint that they all keep."""
    spaces = [leg.cell.space for leg in legs if leg.poses is None] or [cell.space]
    kept = spaces[0].orientations
    return cell.space._replace(
        checked_pairs=reduce(np.bitwise_or, [space.checked_pairs for space in spaces]),
        orientations=kept if all(space.orientations is kept for space in spaces) else kept[:0],
    )
