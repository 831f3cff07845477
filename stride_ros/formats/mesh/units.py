"""Refusing geometry that is probably not in metres.

Few mesh or cloud formats state a unit, and CAD programs and scanners mostly write millimetres. Read as
metres, such a part lies outside the workcell or all around it, and the arm would go through the real one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput

ROOM = 20.0, 8.0
"""The longest and the shortest side [m] up to which anything is taken to be in metres."""
HALL = 60.0, 20.0
"""The same for what is built like a building: thin walls, or points that are close together."""
SOLID = 6.0
"""The longest side [m] of a thick, closed body that is not a square-cornered room, such as a machine."""
LINK = 4.0, 4.0
"""`ROOM` for a robot's link or a held object."""
FARTHEST = 20.0
"""How far [m] geometry may begin from its own origin."""
VOUCHED = 200.0
"""The longest side and distance [m] of an obstacle with a scale of 1, which exporters write for any unit."""

_THICKEST_WALL, _WIDEST_SPACING, _LOWEST_ROOM = 0.5, 0.1, 2.0  # m
_MILLIMETRES = "give it a scale, such as 0.001 for millimetres"
_STRAYS = 0.02  # The share of a cloud's points, at each end of an axis, that its size leaves out.


def check_declared_unit(unit: float, scale: Sequence[float] | None) -> None:
    """RViz applies a COLLADA file's unit [m] and MoveIt does not, so a scale has to settle it."""
    if abs(unit - 1) > 1e-6 and _keeps_size(scale):
        raise InvalidInput(
            f"its unit is {unit:g} m, which MoveIt would take for 1 m; give the mesh the scale {unit:g},"
            " or export it in metres"
        )


def check_mesh_size(
    vertices: Floats, triangles: Ints, scale: Sequence[float] | None, on_robot: bool = False
) -> None:
    """Raise `InvalidInput` if a mesh, which has been scaled, is too large or too far away to be in metres."""

    def has_thin_walls() -> bool:
        return _has_thin_walls(vertices, triangles)

    if not _keeps_size(scale):
        return
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    if on_robot:
        _check(low, high, LINK, FARTHEST, has_thin_walls, _MILLIMETRES)
    elif scale is None:
        remedy = f"{_MILLIMETRES}, in its dimensions"
        _check(low, high, ROOM, FARTHEST, has_thin_walls, remedy)
        check_solid_size(vertices, triangles, f"{remedy}; a scale of 1 confirms metres")
    else:
        _check(low, high, (VOUCHED, VOUCHED), VOUCHED, has_thin_walls, _MILLIMETRES)


def check_solid_size(vertices: Floats, triangles: Ints, remedy: str) -> None:
    """Raise `InvalidInput` for a solid as large as a building, which is a small part in millimetres."""
    sides = np.ptp(vertices, axis=0)
    if sides.max() <= SOLID or _has_thin_walls(vertices, triangles):
        return
    a, b, c = vertices[triangles.T]
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1)
    is_closed = np.linalg.norm(normals.sum(axis=0)) < 1e-4 * areas.sum()
    facing = np.unique(np.rint(20 * normals[areas > 0] / areas[areas > 0, None]).astype(int) @ (1, 41, 41**2))
    is_room = len(facing) <= 6 and _LOWEST_ROOM <= sides.min() <= ROOM[1] and sides.max() <= ROOM[0]
    if is_closed and not is_room:
        raise InvalidInput(f"is a solid of {_size_text(sides)}, so it is probably not in metres; {remedy}")


def check_cloud_size(points: Floats) -> None:
    """The same for (N, 3) points without a scale. Depth cameras write NaN or zeros where they see nothing."""

    def is_dense() -> bool:
        from scipy.spatial import KDTree

        distances = KDTree(seen, balanced_tree=False).query(sample[:: len(sample) // 500 + 1], 8)[0]
        return bool(np.median(np.where(distances > 0, distances, np.inf).min(axis=1)) < _WIDEST_SPACING)

    seen = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if len(sample := seen[:: len(seen) // 50_000 + 1]):
        low, high = np.quantile(sample, (_STRAYS, 1 - _STRAYS), axis=0)
        _check(low, high, ROOM, FARTHEST, is_dense, f"{_MILLIMETRES}, as cloud_scale or --cloud-scale")


def _has_thin_walls(vertices: Floats, triangles: Ints) -> bool:
    a, b, c = (vertices - vertices.mean(axis=0))[triangles.T]
    normals = np.cross(b - a, c - a)
    volume, area = (a * normals).sum() / 6, np.linalg.norm(normals, axis=1).sum() / 2
    return bool(2 * volume < _THICKEST_WALL * area)  # A surface that faces inward has a negative volume.


def _size_text(sides: Floats) -> str:
    return f"{' x '.join(f'{side:.4g}' for side in sides)} m"


def _keeps_size(scale: Sequence[float] | None) -> bool:
    return scale is None or all(abs(factor) == 1 for factor in scale)


def _check(
    low: Floats,
    high: Floats,
    largest: tuple[float, float],
    farthest: float,
    is_building: Callable[[], bool],
    remedy: str,
) -> None:
    sides, distance = high - low, float(np.linalg.norm(np.clip(0, low, high)))
    size = np.array([sides.max(), sides.min()])
    if not ((size <= largest).all() or ((size <= HALL).all() and is_building())):
        fault = f"measures {_size_text(sides)}"
    elif distance > farthest:
        fault = f"lies {distance:.4g} m from its origin"
    else:
        return
    if largest == ROOM and max(size[0], distance) <= VOUCHED:
        remedy += "; a scale of 1 confirms metres"
    raise InvalidInput(f"{fault}, so it is probably not in metres; {remedy}")
