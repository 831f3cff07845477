"""Fitting each link's collision model to a URDF, and caching the result by content."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import read_bytes
from stride_ros.formats.mesh.prepared import MAX_BYTES
from stride_ros.formats.mesh.reader import read_mesh
from stride_ros.formats.mesh.resources import find_mesh
from stride_ros.formats.robot.urdf import Urdf
from stride_ros.formats.robot.urdf_shapes import CollisionElement, collision_elements
from stride_ros.robot.bundled_pieces import bundled_files, bundled_pieces
from stride_ros.robot.cache import cached_arrays
from stride_ros.robot.geometry import NO_PIECES, LinkGeometry, Pieces
from stride_ros.robot.hulls import box_hull, cylinder_hull, sphere_hull
from stride_ros.robot.refinement import refined_parts
from stride_ros.robot.spheres import fit_spheres

_FITTING_CODE = (
    "fitting.py",
    "../formats/mesh/*.py",
    "hulls.py",
    "decomposition.py",
    "cut_volumes.py",
    "refinement.py",
    "spheres.py",
)


_FINENESS = 6  # A cylinder's one piece stands off it by about 0.01 mm.

_Shape = tuple[CollisionElement, Path | None]


def link_geometry(
    urdf: Urdf, folder: Path, packages: Sequence[Path], without: Collection[str] = ()
) -> dict[str, LinkGeometry]:
    """The model of every link that has collision geometry, but for those in `without`, root first."""
    shapes: dict[str, list[_Shape]] = {}
    for link in urdf.links:
        for element in () if link in without else collision_elements(urdf, link):
            place = f"{urdf.source}, link {link}"
            mesh = find_mesh(element.filename, folder, packages, place) if element.kind == "mesh" else None
            shapes.setdefault(link, []).append((element, mesh))
    if not shapes:
        raise InvalidInput(f"{urdf.source} has no <collision> geometry, so no motion could be checked")
    stored = cached_arrays(_inputs(shapes), lambda: _pack([_fit(parts) for parts in shapes.values()]))
    return dict(zip(shapes, _unpack(stored), strict=True))


def _fit(shapes: list[_Shape]) -> LinkGeometry:
    hulls, trees = [], []
    for element, mesh in shapes:
        turn, shift = element.pose[:3, :3].T, element.pose[:3, 3]
        for hull, pieces in _parts(element, mesh):
            hulls.append(hull @ turn + shift)
            trees.append(pieces._replace(corners=pieces.corners @ turn + shift))
    return LinkGeometry(tuple(hulls), fit_spheres(hulls, samples=3000, swaps=1500), tuple(trees))


def _parts(element: CollisionElement, mesh: Path | None) -> list[tuple[Floats, Pieces]]:
    if mesh:
        parts = refined_parts(*read_mesh(mesh, element.dimensions, on_robot=True))
        if len(parts) == 1 and (known := bundled_pieces(read_bytes(mesh, MAX_BYTES))):
            return [(parts[0][0], known._replace(corners=known.corners * element.dimensions))]
        return parts
    if element.kind == "box":
        return [(box_hull(element.dimensions), NO_PIECES)]
    if element.kind == "sphere":
        return [(sphere_hull(*element.dimensions), NO_PIECES)]
    radius, length = element.dimensions
    finer = cylinder_hull(radius, length, _FINENESS)
    return [(cylinder_hull(radius, length), Pieces(finer, np.array([len(finer)]), np.zeros(1, int)))]


def _inputs(shapes: Mapping[str, list[_Shape]]) -> Iterator[bytes]:
    """All that the fit depends on: the code, the shapes and the bytes of their meshes."""
    for name in _FITTING_CODE:
        yield from map(Path.read_bytes, sorted(Path(__file__).parent.glob(name)))
    yield from map(Path.read_bytes, bundled_files())
    for index, parts in enumerate(shapes.values()):
        for element, mesh in parts:
            yield repr((index, element.kind, element.dimensions, element.pose.tolist())).encode()
            yield read_bytes(mesh, MAX_BYTES) if mesh else b""


def _pack(models: list[LinkGeometry]) -> dict[str, Any]:
    hulls = [hull for model in models for hull in model.hulls]
    trees = [pieces for model in models for pieces in model.pieces]
    columns = {"hulls": hulls, "spheres": [model.spheres for model in models]}
    columns |= {name: [getattr(pieces, name) for pieces in trees] for name in Pieces._fields}
    packed = {name: np.concatenate(arrays) for name, arrays in columns.items()}
    ends = {f"{name}_ends": np.cumsum([len(array) for array in arrays]) for name, arrays in columns.items()}
    return packed | ends | {"counts": np.array([len(model.hulls) for model in models])}


def _unpack(stored: Mapping[str, Any]) -> list[LinkGeometry]:
    def split(name: str) -> Iterator[Any]:
        return iter(np.split(stored[name], stored[f"{name}_ends"][:-1]))

    hulls, trees = split("hulls"), map(Pieces, *map(split, Pieces._fields))
    return [
        LinkGeometry(tuple(islice(hulls, count)), spheres, tuple(islice(trees, count)))
        for count, spheres in zip(stored["counts"], split("spheres"), strict=True)
    ]
