"""Fitting each link's collision model to a URDF, and caching the result by content."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element
from zipfile import BadZipFile

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, MalformedFile, Unsupported
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.files.documents import read_bytes
from stride_ros.formats.files.meshes import MAX_BYTES, find_mesh, read_mesh
from stride_ros.locations import cache_folder
from stride_ros.robot.decomposition import convex_parts
from stride_ros.robot.geometry import LinkGeometry
from stride_ros.robot.hulls import box_hull, cylinder_hull, sphere_hull
from stride_ros.robot.spheres import fit_spheres
from stride_ros.robot.urdf import Urdf

_FITTING_CODE = ("fitting.py", "../formats/files/meshes.py", "hulls.py", "decomposition.py", "spheres.py")
_DIMENSIONS = {"box": ("size",), "sphere": ("radius",), "cylinder": ("radius", "length"), "mesh": ("scale",)}


@dataclass(frozen=True)
class _Shape:
    """One <collision> of a link. A mesh's dimensions are its scale."""

    kind: str
    dimensions: tuple[float, ...]
    xyz: tuple[float, ...]
    rpy: tuple[float, ...]
    mesh: Path | None


def link_geometry(urdf: Urdf, folder: Path, packages: Sequence[Path]) -> dict[str, LinkGeometry]:
    """The model of every link that has collision geometry, from the root outward."""
    elements = {link.attrib["name"]: link.findall("collision") for link in urdf.xml.findall("link")}
    shapes = {
        link: [_shape(element, folder, packages, f"{urdf.source}, link {link}") for element in elements[link]]
        for link in urdf.links
        if elements[link]
    }
    if not shapes:
        raise InvalidInput(f"{urdf.source} has no <collision> geometry, so no motion could be checked")
    path = cache_folder() / "robots" / f"{_content_key(shapes)}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile, NotImplementedError):
        return dict(zip(shapes, _unpack(path.read_bytes()), strict=True))
    models = [_fit(parts) for parts in shapes.values()]
    with suppress(InvalidInput):  # A read-only home only costs the time to fit again.
        made_folder(path.parent)
        write_atomically(path, _pack(models))
    return dict(zip(shapes, models, strict=True))


def _shape(collision: Element, folder: Path, packages: Sequence[Path], place: str) -> _Shape:
    def floats(text: str) -> tuple[float, ...]:
        return tuple(map(float, text.split()))

    if len(found := collision.findall("geometry/*")) != 1:
        raise MalformedFile(f"{place}: each <collision> needs exactly one shape; found {len(found)}")
    if (shape := found[0]).tag not in _DIMENSIONS:
        raise Unsupported(f"{place}: the shape <{shape.tag}> is not one of {', '.join(_DIMENSIONS)}")
    origin = next((element.attrib for element in collision.findall("origin")), {})
    return _Shape(
        shape.tag,
        floats(" ".join(shape.get(name, "1 1 1") for name in _DIMENSIONS[shape.tag])),
        floats(origin.get("xyz", "0 0 0")),
        floats(origin.get("rpy", "0 0 0")),
        find_mesh(shape.attrib["filename"], folder, packages, place) if shape.tag == "mesh" else None,
    )


def _fit(shapes: list[_Shape]) -> LinkGeometry:
    hulls = tuple(
        hull @ pin.rpy.rpyToMatrix(*shape.rpy).T + shape.xyz for shape in shapes for hull in _hulls(shape)
    )
    return LinkGeometry(hulls, fit_spheres(hulls, samples=3000, swaps=1500))


def _hulls(shape: _Shape) -> tuple[Floats, ...]:
    if shape.mesh:
        return convex_parts(*read_mesh(shape.mesh, shape.dimensions))
    if shape.kind == "box":
        return (box_hull(shape.dimensions),)
    return (sphere_hull(*shape.dimensions) if shape.kind == "sphere" else cylinder_hull(*shape.dimensions),)


def _content_key(shapes: Mapping[str, list[_Shape]]) -> str:
    """It changes with the shapes, the bytes of their meshes and the code that fits them."""
    digest = hashlib.sha256()
    for name in _FITTING_CODE:
        digest.update((Path(__file__).parent / name).read_bytes())
    for index, parts in enumerate(shapes.values()):
        for shape in parts:
            digest.update(repr((index, shape.kind, shape.dimensions, shape.xyz, shape.rpy)).encode())
            digest.update(read_bytes(shape.mesh, MAX_BYTES) if shape.mesh else b"")
    return digest.hexdigest()[:32]


def _pack(models: list[LinkGeometry]) -> bytes:
    hulls = [hull for model in models for hull in model.hulls]
    buffer = io.BytesIO()
    np.savez(
        buffer,
        vertices=np.concatenate(hulls),
        hull_ends=np.cumsum([len(hull) for hull in hulls]),
        spheres=np.concatenate([model.spheres for model in models]),
        counts=[(len(model.hulls), len(model.spheres)) for model in models],
    )
    return buffer.getvalue()


def _unpack(data: bytes) -> list[LinkGeometry]:
    """The archive's checksums make a damaged file raise."""
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        hulls = iter(np.split(stored["vertices"], stored["hull_ends"][:-1]))
        hull_counts, sphere_counts = stored["counts"].T
        spheres = np.split(stored["spheres"], np.cumsum(sphere_counts)[:-1])
    return [
        LinkGeometry(tuple(next(hulls) for _ in range(count)), link_spheres)
        for count, link_spheres in zip(hull_counts, spheres, strict=True)
    ]
