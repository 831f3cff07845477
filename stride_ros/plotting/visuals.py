"""A robot's visual meshes, with the colours of their materials."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.errors import PlanningError
from stride_ros.formats.files.documents import read_bytes
from stride_ros.formats.mesh.prepared import MAX_BYTES
from stride_ros.formats.mesh.reader import parser_errors
from stride_ros.plotting.drawing import Colour, colour
from stride_ros.plotting.surfaces import decimated, hull_mesh, link_meshes, transformed
from stride_ros.robot.cache import cached_arrays
from stride_ros.robot.robot import Robot
from stride_ros.robot.visuals import Visual, visual_elements
from stride_ros.scene.shapes import Box, Cylinder, Mesh, Shape, Sphere

_PLAIN = colour("#e4e7eb")
_MOST_TRIANGLES = 20_000  # Of one colour in one file.


@lru_cache(maxsize=8)
def link_looks(robot: Robot) -> Mapping[str, Sequence[tuple[Mesh, Colour]]]:
    """Each link's coloured meshes in its own frame: its <visual>s, or its hulls if those cannot be read."""
    looks = {link: [(mesh, _PLAIN)] for link, mesh in link_meshes(robot).items()}
    for link, visuals in visual_elements(robot.description).items():
        with suppress(PlanningError):
            looks[link] = [part for visual in visuals for part in _parts(visual)] or looks.get(link, [])
    return looks


def _parts(visual: Visual) -> Iterator[tuple[Mesh, Colour]]:
    """As in RViz, a mesh's own materials come before the URDF's."""
    kind, size, pose = visual.shape.kind, visual.shape.dimensions, visual.shape.pose
    given = _opaque(visual.colour or _PLAIN)
    if path := visual.mesh:
        inputs = read_bytes(path, MAX_BYTES), Path(__file__).read_bytes()
        arrays = cached_arrays(inputs, lambda: _read(path))
        for n, shade in enumerate(arrays["colours"]):
            mesh = Mesh(transformed(arrays[f"vertices{n}"] * size, pose), arrays[f"triangles{n}"])
            yield mesh, _opaque(shade) if shade[0] >= 0 else given
    else:
        shape: Shape = Box(size) if kind == "box" else Sphere(size[0])
        mesh = hull_mesh(shape_hulls(Cylinder(size[0], size[1]) if kind == "cylinder" else shape))
        yield Mesh(transformed(mesh.vertices, pose), mesh.triangles), given


def _read(path: Path) -> dict[str, Any]:
    """A file's `colours`, with the vertices [m] and triangles that have each. A negative colour is none."""
    import trimesh

    pieces: dict[tuple[float, ...], list[Any]] = {}
    arrays: dict[str, Any] = {}
    with parser_errors(path.suffix):
        scene = trimesh.load_scene(path)
        for piece in scene.dump():
            if isinstance(piece, trimesh.Trimesh) and len(piece.faces):
                metres = trimesh.units.unit_conversion(piece.units, "m") if piece.units else 1.0
                bare = trimesh.Trimesh(piece.vertices * metres, piece.faces, process=False)
                pieces.setdefault(_material_colour(piece.visual), []).append(bare)
        for n, same in enumerate(pieces.values()):
            whole: Any = trimesh.util.concatenate(same)
            whole.merge_vertices()
            mesh = decimated(Mesh(whole.vertices, whole.faces), _MOST_TRIANGLES)
            arrays |= {f"vertices{n}": mesh.vertices, f"triangles{n}": mesh.triangles}
    return arrays | {"colours": np.array(list(pieces))}


def _material_colour(visual: Any) -> tuple[float, ...]:
    """One colour for a piece of a mesh. A texture gives its mean."""
    if not visual.defined:
        return -1.0, -1.0, -1.0
    if visual.kind != "texture":
        return tuple(visual.main_color[:3] / 255)
    image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
    mean = image.convert("RGB").resize((1, 1)).getpixel((0, 0)) if image else visual.material.main_color[:3]
    return tuple(np.array(mean) / 255)


def _opaque(channels: Sequence[float] | Floats) -> Colour:
    """Pure white and black show no shading, and a white link is lost on a white page."""
    red, green, blue = np.clip(channels[:3], 0.12, 0.9).tolist()
    return red, green, blue, 1.0
