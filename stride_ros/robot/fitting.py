"""Fitting each link's collision model to a URDF, and caching the result by content."""

from collections.abc import Collection, Iterator, Mapping, Sequence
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
from stride_ros.robot.cache import cached_arrays
from stride_ros.robot.decomposition import convex_parts
from stride_ros.robot.geometry import LinkGeometry
from stride_ros.robot.hulls import box_hull, cylinder_hull, sphere_hull
from stride_ros.robot.spheres import fit_spheres

_FITTING_CODE = ("fitting.py", "../formats/mesh/*.py", "hulls.py", "decomposition.py", "spheres.py")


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
    hulls = tuple(
        hull @ element.pose[:3, :3].T + element.pose[:3, 3]
        for element, mesh in shapes
        for hull in _hulls(element, mesh)
    )
    return LinkGeometry(hulls, fit_spheres(hulls, samples=3000, swaps=1500))


def _hulls(element: CollisionElement, mesh: Path | None) -> tuple[Floats, ...]:
    if mesh:
        return convex_parts(*read_mesh(mesh, element.dimensions, on_robot=True))
    if element.kind == "box":
        return (box_hull(element.dimensions),)
    return (
        sphere_hull(*element.dimensions) if element.kind == "sphere" else cylinder_hull(*element.dimensions),
    )


def _inputs(shapes: Mapping[str, list[_Shape]]) -> Iterator[bytes]:
    """All that the fit depends on: the code, the shapes and the bytes of their meshes."""
    for name in _FITTING_CODE:
        yield from map(Path.read_bytes, sorted(Path(__file__).parent.glob(name)))
    for index, parts in enumerate(shapes.values()):
        for element, mesh in parts:
            yield repr((index, element.kind, element.dimensions, element.pose.tolist())).encode()
            yield read_bytes(mesh, MAX_BYTES) if mesh else b""


def _pack(models: list[LinkGeometry]) -> dict[str, Any]:
    hulls = [hull for model in models for hull in model.hulls]
    return {
        "vertices": np.concatenate(hulls),
        "hull_ends": np.cumsum([len(hull) for hull in hulls]),
        "spheres": np.concatenate([model.spheres for model in models]),
        "counts": np.array([(len(model.hulls), len(model.spheres)) for model in models]),
    }


def _unpack(stored: Mapping[str, Any]) -> list[LinkGeometry]:
    hulls = iter(np.split(stored["vertices"], stored["hull_ends"][:-1]))
    hull_counts, sphere_counts = stored["counts"].T
    spheres = np.split(stored["spheres"], np.cumsum(sphere_counts)[:-1])
    return [
        LinkGeometry(tuple(next(hulls) for _ in range(count)), link_spheres)
        for count, link_spheres in zip(hull_counts, spheres, strict=True)
    ]
