"""Convex decomposition: encloses any triangle mesh in a few convex parts.

Axis-aligned cuts divide space into cells. Within a cell, the solid's extreme points are corners of the
clipped triangles or corners of the cell, so the hull of those encloses it, whatever cuts are chosen.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.robot.hulls import directions, hull_vertices

_DEPTH = 4  # At most 2 ** _DEPTH parts.
_WORTH_CUTTING = 0.88  # Parts must shrink to this share of the volume of the hull that they replace.
_CUTS = (0.5, 0.3, 0.7, 0.12, 0.88)  # As shares of a piece's extent; ties go to the first.
_SCORED_TRIANGLES, _MEASURED_POINTS = 1500, 6000
_DIRECTIONS = directions(64)

Corner = tuple[float, ...]


def convex_parts(vertices: Floats, triangles: Ints) -> tuple[Floats, ...]:
    """Up to 16 hulls, as (n, 3) vertices, whose union encloses the mesh. A convex mesh gives its own hull."""
    surface = np.asarray(vertices, float)[np.asarray(triangles, int)]
    if not surface.size or not np.isfinite(surface).all():
        raise InvalidInput("a mesh needs at least one triangle, and finite vertices")
    points = surface.reshape(-1, 3)
    rays = np.ascontiguousarray(surface.transpose(1, 2, 0))
    if abs(_determinants(rays - rays.mean(axis=(0, 2))[:, None]).sum()) / 6 >= _WORTH_CUTTING * _volume(
        points
    ):
        return (hull_vertices(points),)
    low, high = rays.min(axis=(0, 2)), rays.max(axis=(0, 2))

    @cache
    def is_inside(point: Corner) -> bool:
        return bool((low <= point).all() and (point <= high).all() and _encloses(rays, point))

    return tuple(map(hull_vertices, _parts(surface, np.array([low - 1, high + 1]), is_inside, _DEPTH)[0]))


def _parts(
    piece: Floats, cell: Floats, is_inside: Callable[[Corner], bool], depth: int
) -> tuple[list[Floats], float]:
    """The points of each part of the (t, 3, 3) triangles within a (2, 3) cell, and the parts' volume."""
    corners = [corner for corner in product(*cell.T) if is_inside(corner)]
    points = np.concatenate([piece.reshape(-1, 3), np.reshape(corners, (-1, 3))])
    if not len(points):
        return [], 0.0
    whole = _volume(points)
    # One cut through a cup or a ring gains nothing, so cut to the full depth before judging.
    if depth and len(piece):
        axis, level = _best_cut(piece)
        parts: list[Floats] = []
        volume = 0.0
        for side, half in enumerate(split_triangles(piece, axis, level)):
            half_cell = cell.copy()
            half_cell[1 - side, axis] = level
            half_parts, half_volume = _parts(half, half_cell, is_inside, depth - 1)
            parts, volume = parts + half_parts, volume + half_volume
        if volume < _WORTH_CUTTING * whole:
            return parts, volume
    return [points], whole


def _volume(points: Floats) -> float:
    """Roughly that of the points' hull: of the outermost in a few directions. It only chooses the cuts."""
    from scipy.spatial import ConvexHull

    if len(points) < 4:
        return 0.0
    columns = np.ascontiguousarray(points[:: -(-len(points) // _MEASURED_POINTS)].T)
    outermost = ((_DIRECTIONS / (np.ptp(columns, axis=1) + 1e-9)) @ columns).argmax(axis=1)
    return float(ConvexHull(columns.T[outermost], qhull_options="QJ").volume)


def _best_cut(piece: Floats) -> tuple[int, float]:
    """The axis and level that leave the least volume; without a clear gain, halve the longest side."""
    low, extent = piece.min(axis=(0, 1)), np.ptp(piece, axis=(0, 1))
    sample = piece[:: -(-len(piece) // _SCORED_TRIANGLES)]
    cuts = [
        (int(axis), float(low[axis] + share * extent[axis]))
        for share in _CUTS
        for axis in np.argsort(-extent)
    ]
    volumes = np.array(
        [sum(_volume(half.reshape(-1, 3)) for half in split_triangles(sample, *cut)) for cut in cuts]
    )
    return cuts[int(np.argmax(volumes <= 1.03 * volumes.min()))]


def split_triangles(piece: Floats, axis: int, level: float) -> tuple[Floats, Floats]:
    """The triangles below and above a plane, those that cross it being cut in three."""
    above = piece[:, :, axis] > level
    count = above.sum(axis=1)
    crossing = (count == 1) | (count == 2)
    tip_above = count[crossing] == 1
    tip_index = np.argmax(above[crossing] == tip_above[:, None], axis=1)
    tip, b, c = (piece[crossing][np.arange(len(tip_index)), (tip_index + k) % 3] for k in range(3))
    p, q = (tip + (end - tip) * ((level - tip[:, axis]) / (end - tip)[:, axis])[:, None] for end in (b, c))
    made = np.concatenate([np.stack(corners, axis=1) for corners in ((tip, p, q), (p, b, c), (p, c, q))])
    made_above = np.concatenate([tip_above, ~tip_above, ~tip_above])
    return (
        np.concatenate([piece[count == 0], made[~made_above]]),
        np.concatenate([piece[count == 3], made[made_above]]),
    )


def _determinants(rays: Floats) -> Floats:
    """The determinant of each triangle's corners, which are laid out as (corner, axis, triangle)."""
    spans: Floats = (rays[0] * np.cross(rays[1], rays[2], axis=0)).sum(axis=0)
    return spans


def _encloses(corners: Floats, point: Corner) -> bool:
    """By winding number, so that a mesh with small holes still has an inside."""
    rays = corners - np.array(point)[:, None]
    rays /= np.maximum(np.sqrt(np.einsum("cat,cat->ct", rays, rays)), 1e-12)[:, None]
    cosines = np.einsum("cat,cat->t", rays, np.roll(rays, 1, axis=0))
    return bool(abs(np.arctan2(_determinants(rays), 1 + cosines).sum()) > 0.9 * 2 * np.pi)
