"""Convex decomposition: encloses any triangle mesh in a few convex parts.

Axis-aligned cuts divide space into cells. Within a cell, the solid's extreme points are corners of the
clipped triangles or corners of the cell, so the hull of those encloses it, whatever cuts are chosen.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.robot.cut_volumes import DIRECTIONS, cut_volumes, rough_volume
from stride_ros.robot.hulls import hull_vertices, outermost

_DEPTH = 4  # At most 2 ** _DEPTH parts.
_WORTH_CUTTING = 0.88  # Parts must shrink to this share of the volume of the hull that they replace.
_CUTS = (0.5, 0.3, 0.7, 0.12, 0.88)  # As shares of a piece's extent; ties go to the first.
_SCORED_TRIANGLES, _MEASURED_POINTS = 1500, 6000
_ASKEW = np.sqrt([2.0, 3.0, 5.0])  # Along this, few distinct points are level.

Corner = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Cell:
    """The part of a solid within a box.

    Attributes:
        triangles: (t, 3, 3) its surface, clipped to the box.
        bounds: (2, 3) the box's low and high corners.
        is_inside: Whether a point is within the solid.
    """

    triangles: Floats
    bounds: Floats
    is_inside: Callable[[Corner], bool]

    @cached_property
    def points(self) -> Floats:
        """(n, 3) points whose hull encloses it; none if it is empty."""
        corners = [corner for corner in product(*self.bounds.T) if self.is_inside(corner)]
        surface = self.triangles.reshape(-1, 3)
        return np.concatenate([surface, corners]) if corners else surface

    def halves(self, axis: int, level: float) -> Iterator[Cell]:
        for side, half in enumerate(split_triangles(self.triangles, axis, level)):
            bounds = self.bounds.copy()
            bounds[1 - side, axis] = level
            yield Cell(half, bounds, self.is_inside)


def convex_parts(vertices: Floats, triangles: Ints) -> tuple[Floats, ...]:
    """Up to 16 hulls, as (n, 3) vertices, whose union encloses the mesh. A convex mesh gives its own hull."""
    return tuple(hull_vertices(_distinct(cell.points)) for cell in convex_cells(vertices, triangles))


def convex_cells(vertices: Floats, triangles: Ints) -> list[Cell]:
    """The cells whose hulls are `convex_parts`."""
    surface = np.asarray(vertices, float).take(np.asarray(triangles, int), axis=0)
    if not surface.size or not np.isfinite(surface).all():
        raise InvalidInput("a mesh needs at least one triangle, and finite vertices")
    rays = np.ascontiguousarray(surface.transpose(1, 2, 0))
    low, high = rays.min(axis=(0, 2)), rays.max(axis=(0, 2))

    @cache
    def is_inside(point: Corner) -> bool:
        return bool((low <= point).all() and (point <= high).all() and _encloses(rays, point))

    whole = Cell(surface, np.array([low - 1, high + 1]), is_inside)
    volume = abs(_determinants(rays - rays.mean(axis=(0, 2))[:, None]).sum()) / 6
    return [whole] if volume >= _WORTH_CUTTING * _volume(whole.points) else _parts(whole, _DEPTH)[0]


def _parts(cell: Cell, depth: int) -> tuple[list[Cell], float]:
    """The parts of a cell, and their volume."""
    if not len(cell.points):
        return [], 0.0
    whole = rough_volume(_sample(cell.points))
    # One cut through a cup or a ring gains nothing, so cut to the full depth before judging.
    if depth and len(cell.triangles):
        halves = [_parts(half, depth - 1) for half in cell.halves(*_best_cut(cell.triangles))]
        if (volume := sum(volume for _, volume in halves)) < _WORTH_CUTTING * whole:
            return [part for parts, _ in halves for part in parts], volume
    return [cell], whole


def _distinct(points: Floats) -> Floats:
    """Most repeats are left out. A vertex comes with about six triangles, and Qhull is slowed by each."""
    ranked = points.take((points @ _ASKEW).argsort(), axis=0)
    x, y, z = (ranked[1:] != ranked[:-1]).T
    return ranked.compress(np.r_[True, x | y | z], axis=0)


def _sample(points: Floats) -> Floats:
    return points[:: -(-len(points) // _MEASURED_POINTS)]


def _volume(points: Floats) -> float:
    """`rough_volume` by Qhull, so that a robot whose links are convex waits for no kernel to compile."""
    from scipy.spatial import ConvexHull

    if len(points) < 4:
        return 0.0
    return float(ConvexHull(outermost(_sample(points), DIRECTIONS), qhull_options="QJ").volume)


def _best_cut(piece: Floats) -> tuple[int, float]:
    """The axis and level that leave the least volume; without a clear gain, halve the longest side."""
    columns = np.ascontiguousarray(piece.reshape(-1, 3).T)  # NumPy finds their extremes ten times as fast.
    low, extent = columns.min(axis=1), np.ptp(columns, axis=1)
    sample = piece[:: -(-len(piece) // _SCORED_TRIANGLES)]
    axes = np.tile(np.argsort(-extent), len(_CUTS))
    levels = low[axes] + np.repeat(_CUTS, 3) * extent[axes]
    volumes = cut_volumes(sample, axes, levels)
    best = np.argmax(volumes <= 1.03 * volumes.min())
    return int(axes[best]), float(levels[best])


def split_triangles(piece: Floats, axis: int, level: float) -> tuple[Floats, Floats]:
    """The triangles below and above a plane, those that cross it being cut in three."""
    above = piece[:, :, axis] > level
    count = np.add(above[:, 0], above[:, 1], dtype=np.int8) + above[:, 2]
    crossing = np.flatnonzero((count == 1) | (count == 2))
    tip_above = count[crossing] == 1
    tip_index = np.argmax(above[crossing] == tip_above[:, None], axis=1)
    tip, b, c = (piece[crossing, (tip_index + k) % 3] for k in range(3))
    p, q = (tip + (end - tip) * ((level - tip[:, axis]) / (end - tip)[:, axis])[:, None] for end in (b, c))
    made = np.concatenate([np.stack(corners, axis=1) for corners in ((tip, p, q), (p, b, c), (p, c, q))])
    made_above = np.concatenate([tip_above, ~tip_above, ~tip_above])
    return (
        np.concatenate([piece.compress(count == 0, axis=0), made[~made_above]]),
        np.concatenate([piece.compress(count == 3, axis=0), made[made_above]]),
    )


def _determinants(rays: Floats) -> Floats:
    """The determinant of each triangle's corners, which are laid out as (corner, axis, triangle)."""
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = rays
    spans: Floats = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx)
    return spans


def _encloses(corners: Floats, point: Corner) -> bool:
    """By winding number, so that a mesh with small holes still has an inside."""
    rays = corners - np.array(point)[:, None]
    rays /= np.maximum(np.sqrt(np.einsum("cat,cat->ct", rays, rays)), 1e-12)[:, None]
    cosines = np.einsum("cat,cat->t", rays, np.roll(rays, 1, axis=0))
    return bool(abs(np.arctan2(_determinants(rays), 1 + cosines).sum()) > 0.9 * 2 * np.pi)
