"""Curves that are given as (points, dimensions) arrays."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.objectives.motions import Motions


def tool_curves(cell: Workcell, joints: Floats) -> Floats:
    """Map (curves, points, dof) joint positions to (curves, points, 3) positions of the tool [m]."""
    positions: Floats = Motions(cell, joints).tool_positions
    return positions


def tool_jacobians(cell: Workcell, joints: Floats) -> Floats:
    """Map (points, dof) joint positions to the (points, 3, dof) Jacobians of the tool's position."""
    axes = np.eye(3)[:, None].repeat(len(joints), axis=1)
    return Motions(cell, np.tile(joints, (3, 1, 1))).by_joints(axes).swapaxes(0, 1)


def arc_lengths(curve: Floats) -> Floats:
    """The distance along a curve to each of its points."""
    return np.append(0.0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())


def resampled(curve: Floats, count: int) -> Floats:
    """So many points at equal distances along a curve, from its first to its last."""
    along = arc_lengths(curve)
    wanted = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(wanted, along, column) for column in curve.T])


def separations(curve: Floats, others: Floats) -> Floats:
    """The Hausdorff distance from a curve to each of (N, points, dimensions) others, between points."""
    squares = (curve**2).sum(axis=-1) + (others**2).sum(axis=-1)[..., None] - 2 * others @ curve.T
    worst = np.maximum(squares.min(axis=1).max(axis=1), squares.min(axis=2).max(axis=1))
    distances: Floats = np.sqrt(np.maximum(worst, 0))
    return distances
