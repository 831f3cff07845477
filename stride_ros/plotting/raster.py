"""The rasteriser, for pictures and for the simulated camera. It orders translucent bodies pixel by pixel.

Matplotlib sorts whole polygons, and so paints a shelf's board over an arm that is in front of it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.simd.jit import kernel

_LAYERS = 8
_LIGHT = np.array([-0.35, -0.6, -0.72])
_CREASE = 0.6  # The cosine of the angle between two faces, below which their edge is drawn.


@dataclass(frozen=True)
class Body:
    """(T, 3, 3) triangles of one RGB colour. Only the nearest surface shows. `outline` darkens edges."""

    triangles: Floats
    colour: tuple[float, float, float]
    opacity: float = 1.0
    outline: float = 0.5


def render(bodies: Sequence[Body], view: Floats, height: int, width: int) -> Floats:
    """An (height, width, 3) picture on white. The (4, 4) `view` gives a point's column, row and depth."""
    corners = np.concatenate([body.triangles for body in bodies]) @ view[:3, :3].T + view[:3, 3]
    owners = np.repeat(np.arange(len(bodies)), [len(body.triangles) for body in bodies])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= -np.copysign(np.linalg.norm(normals, axis=1) + 1e-30, normals[:, 2])[:, None]
    shades = 0.62 + 0.38 * np.maximum(normals @ _LIGHT, 0)
    colours = np.array([body.colour for body in bodies])[owners] * shades[:, None]
    styles = np.array([(body.opacity, body.outline) for body in bodies])
    return _blend(nearest_faces(corners, owners, height, width, _LAYERS)[0], owners, normals, colours, styles)


@kernel
def nearest_faces(corners: Floats, owners: Ints, height: int, width: int, layers: int) -> tuple[Ints, Floats]:
    """For each pixel, the nearest triangle of each of the nearest bodies, and its depth, nearest first.

    Args:
        corners: (T, 3, 3) triangles, each corner as its column, row and depth.
        owners: (T,) the number of each triangle's body.

    Returns:
        Two (height, width, layers) arrays, with -1 and infinity where there are no more bodies.
    """
    faces = np.full((height, width, layers), -1, np.int32)
    depths = np.full((height, width, layers), np.inf, np.float32)
    for t in range(len(corners)):
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = corners[t, 0], corners[t, 1], corners[t, 2]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        for y in range(int(max(0, min(ay, by, cy))), int(min(height, max(ay, by, cy) + 1))):
            for x in range(int(max(0, min(ax, bx, cx))), int(min(width, max(ax, bx, cx) + 1))):
                u = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                v = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                if not (u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9):
                    continue
                depth, k = az + u * (bz - az) + v * (cz - az), 0
                while k < layers - 1 and faces[y, x, k] >= 0 and owners[faces[y, x, k]] != owners[t]:
                    k += 1
                if depth < depths[y, x, k]:
                    while k and depth < depths[y, x, k - 1]:
                        faces[y, x, k], depths[y, x, k] = faces[y, x, k - 1], depths[y, x, k - 1]
                        k -= 1
                    faces[y, x, k], depths[y, x, k] = t, depth
    return faces, depths


@kernel
def _blend(faces: Ints, owners: Ints, normals: Floats, colours: Floats, styles: Floats) -> Floats:
    """Lay the faces down from the back, darker where a neighbouring pixel has no face that continues them."""
    height, width, _ = faces.shape
    image = np.ones((height, width, 3), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            for k in range(_LAYERS - 1, -1, -1):
                face = faces[y, x, k]
                if face < 0:
                    continue
                continued = 0
                for row, column in (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1):
                    for layer in range(_LAYERS):
                        other, cosine = faces[row, column, layer], 0.0
                        if other >= 0 and owners[other] == owners[face]:
                            for axis in range(3):
                                cosine += normals[face, axis] * normals[other, axis]
                            continued += cosine > _CREASE
                opacity, ink = styles[owners[face], 0], styles[owners[face], 1] * (continued < 4)
                for channel in range(3):
                    blend = (1 - opacity) * image[y, x, channel] + opacity * colours[face, channel]
                    image[y, x, channel] = (1 - ink) * blend + 0.15 * ink
    return image
