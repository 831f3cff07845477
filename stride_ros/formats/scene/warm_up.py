"""Load the kernels that index meshes, clouds and octomaps, so that a node's first does not wait."""

from __future__ import annotations

import numpy as np

from stride_ros.formats.scene.octree import occupied_cubes
from stride_ros.robot.cut_volumes import rough_volume
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.shapes import Cloud, Mesh, OctoMap

_SIDE = 6  # Vertices, which make enough triangles to be sorted into a tree.


def warm_up_shapes() -> None:
    """Index one small shape of each kind."""
    sheet = 0.02 * np.indices((_SIDE, _SIDE, 1)).reshape(3, -1).T
    triangles = [(n, n + 1, n + _SIDE) for n in range(len(sheet) - _SIDE)]
    Obstacle("warm-up sheet", Mesh(sheet, triangles))
    rough_volume(sheet)
    Cloud(sheet)
    Cloud(sheet, 0.01)
    occupied_cubes(bytes(2), 0, 0.1)  # A binary tree with no children.
    OctoMap(sheet, 0.02)
