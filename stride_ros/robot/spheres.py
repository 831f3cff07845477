"""Approximating convex parts by few spheres, for the optimiser's cost.

The candidates are the largest balls inside a part that touch its surface, grown by a tolerance, so none
sticks out by more than that. Of these, few are chosen that leave the surface within the same tolerance.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.robot.hulls import directions, outermost, solid_hull

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

_MOST_SPHERES = 30
_TOLERANCE_PER_SIZE = 0.055  # Of the cube root of the volume.
_LEAST_TOLERANCE = 0.0022  # m
_UNCOVERED = 0.01  # This share of the surface may be further out: sharp corners would take a sphere each.
_OUTLINE = directions(200)


def outline(hull: Floats) -> Floats:
    """Enough of a hull's corners to fit spheres to. A scan's thousands would take longer than a plan."""
    return outermost(hull, _OUTLINE) if len(hull) > len(_OUTLINE) else hull


def fit_spheres(hulls: Sequence[Floats], samples: int = 800, swaps: int = 0) -> Floats:
    """(m, 4) centres and radii that approximate the union of these hulls, the same on every call.

    The defaults are quick enough for planning time. More surface `samples` measure the fit more finely,
    and `swaps` are steps of a search for a smaller set.
    """
    solids = [solid_hull(np.asarray(hull, float)) for hull in hulls]
    points, balls = _surface_and_balls(solids, samples)
    origin = points.mean(axis=0)
    near, far = (balls[:, :3] - origin).astype(np.float32), (points - origin).astype(np.float32)
    squared = (near**2).sum(axis=1)[:, None] - 2 * near @ far.T + (far**2).sum(axis=1)
    gaps = np.sqrt(np.maximum(squared, 0)) - balls[:, 3:].astype(np.float32)

    tolerance = max(_TOLERANCE_PER_SIZE * sum(solid.volume for solid in solids) ** (1 / 3), _LEAST_TOLERANCE)
    uncovered = int(_UNCOVERED * len(points))
    while (chosen := _greedy_cover(covers := gaps <= 2 * tolerance, uncovered)) is None:
        tolerance *= 1.3
    chosen = _smaller_cover(covers, chosen, uncovered, swaps)
    # A set that fits better than it must, as one sphere does a ball, need not grow by the whole tolerance.
    growth = min(tolerance, max(float(gaps[chosen].min(axis=0).max()) / 2, 0.0))
    return np.column_stack([balls[chosen, :3], balls[chosen, 3] + growth])


def _surface_and_balls(solids: list[ConvexHull], samples: int) -> tuple[Floats, Floats]:
    """(n, 3) points on the union's surface, and (k, 4) balls inside its parts."""
    rng = np.random.default_rng(0)
    total_area = sum(solid.area for solid in solids)
    points, outside, balls = [], [], []
    for solid in solids:
        count = max(int(samples * solid.area / total_area), 8)
        triangles = solid.points[solid.simplices]
        edges = triangles[:, 1:] - triangles[:, :1]
        areas = np.cumsum(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1))
        faces = np.searchsorted(areas, (np.arange(count) + 0.5) / count * areas[-1])
        # The weights lean toward edges and corners, where the error is largest.
        on_faces = np.einsum("nk,nkd->nd", rng.dirichlet([0.7] * 3, count), triangles[faces])
        normals = solid.equations[faces, :3]
        balls.append(_touching_balls(solid, on_faces[::2], normals[::2]))
        points.append(on_faces)
        outside.append(on_faces + 1e-6 * normals)
    owners, probes = np.repeat(np.arange(len(solids)), list(map(len, points))), np.concatenate(outside)
    exposed = np.ones(len(probes), bool)
    for number, solid in enumerate(solids):
        boxed = ((probes >= solid.min_bound) & (probes <= solid.max_bound)).all(axis=1)
        near = np.flatnonzero(boxed & (owners != number))
        exposed[near] &= _depths(solid, probes[near]).min(axis=1) < 0
    return np.concatenate(points)[exposed], np.concatenate(balls)


def _depths(solid: ConvexHull, points: Floats) -> Floats:
    """(n, faces): how far each point is inside each face's plane."""
    slack: Floats = -(points @ solid.equations[:, :3].T + solid.equations[:, 3])
    return slack


def _touching_balls(solid: ConvexHull, points: Floats, normals: Floats) -> Floats:
    """The largest ball inside the solid at its middle, then at each surface point."""
    # Faces that are nearly parallel to the touched one are facets of the same curve; they do not stop it.
    closing = 1 - normals @ solid.equations[:, :3].T
    reach = np.where(closing > 0.1, _depths(solid, points) / np.maximum(closing, 0.1), np.inf).min(axis=1)
    centres = np.vstack([solid.points[solid.vertices].mean(axis=0), points - reach[:, None] * normals])
    return np.column_stack([centres, np.maximum(_depths(solid, centres).min(axis=1), 0)])


def _greedy_cover(covers: Bools, uncovered: int) -> list[int] | None:
    """Rows of (balls, points) that cover all but `uncovered` points, or None if that takes too many."""
    matrix = covers.astype(np.float32)
    # Points that few balls reach count for more: the balls they force also cover easy ones.
    weights = 1 / np.maximum(matrix.sum(axis=0), 1)
    chosen: list[int] = []
    while np.count_nonzero(weights) > uncovered:
        if len(chosen) == _MOST_SPHERES:
            return None
        chosen.append(int(np.argmax(matrix @ weights)))
        weights[covers[chosen[-1]]] = 0
    return chosen


def _smaller_cover(covers: Bools, chosen: list[int], uncovered: int, swaps: int) -> list[int]:
    """Local search for a smaller set cover: drop a ball, then swap balls until all is covered again."""
    best, trial = chosen, list(chosen)
    by_point = np.ascontiguousarray(covers.T, dtype=np.float32) if swaps else covers.T
    weights = np.ones(covers.shape[1], np.float32)
    for _ in range(swaps):
        layers = covers[trial].sum(axis=0)
        complete = np.count_nonzero(layers == 0) <= uncovered
        if complete:
            best = list(trial)
        if len(trial) == 1:
            break
        losses = np.einsum("bp,p->b", covers[trial[:-1]], weights * (layers == 1))  # The newest ball stays.
        dropped = trial.pop(int(np.argmin(losses)))
        if not complete:
            missed = layers - covers[dropped] == 0
            # Not by BLAS, whose threads make these small products several times slower on a busy machine.
            gains = np.einsum("p,pb->b", weights[missed], by_point[missed])
            gains[dropped] = -1
            trial.append(int(np.argmax(gains)))
            weights[missed & ~covers[trial[-1]]] += 1
    return best
