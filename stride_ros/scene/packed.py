"""Shapes as the flat arrays that kernels read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.formats.files.values import Triple
from stride_ros.scene.mesh_table import MESH_FIELDS, NO_MESHES, MeshTable
from stride_ros.scene.meshes import ABOUT_ORIGIN, MeshIndex, Workspace
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, OctoMap, Plane, Shape, Sphere
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH

BOX, SPHERE, CYLINDER, CONE, MESH, CLOUD, CUBES = range(7)
PLANE_HALF_SIDE = 30.0  # m: a plane is a box of no thickness, this far each way from the arm

SHAPE = np.dtype(
    [
        ("frame", "f4", (4, 3)),
        ("half", "f4", 3),  # Half sides of the bounding box: for round shapes, the radius first.
        ("kind", "i4"),
        *MESH_FIELDS,
        ("velocity", "f4", 3),
        ("margin", "f4"),  # Kept beyond the clearance at time 0,
        ("margin_rate", "f4"),  # and its growth.
        ("moving", "i4"),
        ("unused", "i4"),  # It keeps each row's wider fields aligned.
    ]
)


class World(NamedTuple):
    """The obstacles in the base frame.

    Attributes:
        bounds: (blocks, 6, 16) low and high corners of upright boxes about the shapes, sixteen to a block.
            A moving shape's are both minus infinity, so that only code which knows the time meets it.
        cells, triangles, nodes: Those of every mesh and cloud, end to end.
    """

    shapes: Records
    bounds: Floats
    cells: Floats
    triangles: Floats
    nodes: Floats


_REINDEXED: WeakKeyDictionary[MeshIndex, MeshIndex] = WeakKeyDictionary()


def _index_for(shape: Mesh | Cloud, workspace: Workspace) -> MeshIndex:
    """The shape's own index if that serves the workspace, or else another, which is cached."""
    local = workspace.seen_from(shape.pose)
    if not ((index := shape.index).serves(local) or (index := _REINDEXED.get(index, index)).serves(local)):
        _REINDEXED[shape.index] = index = shape.build_index(workspace)
    # A surface about the arm may be a room or an enclosure, and its inside is then free.
    return index.hollow if index.encloses(local.centre) else index


def pack(shapes: Sequence[Shape], workspace: Workspace = ABOUT_ORIGIN) -> World:
    """Pack shapes for an arm in a workspace. All are given in the base frame."""
    world, indices = pack_shapes(shapes, workspace)
    return with_meshes(world, indices, NO_MESHES.holding(indices))


def with_meshes(world: World, indices: Sequence[MeshIndex | None], meshes: MeshTable) -> World:
    """Complete a world that has just been packed, from a table that holds its shapes' indices."""
    meshes.write(world.shapes, indices)
    return World(world.shapes, world.bounds, *meshes.arrays)


def pack_shapes(shapes: Sequence[Shape], workspace: Workspace) -> tuple[World, list[MeshIndex | None]]:
    """A world that still needs `with_meshes`, and the index of each shape that has one."""
    values: list[float] = []
    indices: list[MeshIndex | None] = [None] * len(shapes)
    for number, shape in enumerate(shapes):
        position = shape.pose.position
        if isinstance(shape, Box):
            values += BOX, *shape.size
        elif isinstance(shape, (Cylinder, Cone)):
            values += (
                CONE if isinstance(shape, Cone) else CYLINDER,
                2 * shape.radius,
                2 * shape.radius,
                shape.height,
            )
        elif isinstance(shape, Sphere):
            values += SPHERE, *[2 * shape.radius] * 3
        elif isinstance(shape, Plane):
            normal = shape.pose.matrix()[:3, 2]
            position = tuple(workspace.centre + normal * (normal @ np.subtract(position, workspace.centre)))
            values += BOX, 2 * PLANE_HALF_SIDE, 2 * PLANE_HALF_SIDE, 0.0
        else:
            index = indices[number] = _index_for(shape, workspace)
            position = shape.pose.apply(index.centre.tolist())
            kind = MESH if isinstance(shape, Mesh) else CUBES if isinstance(shape, OctoMap) else CLOUD
            values += kind, *(2 * index.half).tolist()
        values += position
        values += shape.pose.quat_xyzw
    table = np.zeros(len(shapes), SHAPE)
    bounds = np.empty((-(-len(shapes) // WIDTH), 6, WIDTH), np.float32)
    _fill(np.array(values, float).reshape(-1, 11), table, bounds)
    return World(table, bounds, *NO_MESHES.arrays), indices


def set_motion(world: World, number: int, velocity: Triple, margin_rate: float) -> None:
    """Make one shape of a world that has just been packed a moving one."""
    row = world.shapes[number]
    row["velocity"], row["margin_rate"], row["moving"] = velocity, margin_rate, 1
    world.bounds[number // WIDTH, :, number % WIDTH] = -np.inf


@kernel
def advanced(shapes: Records, seconds: float) -> Records:
    """The table of shapes as it is predicted to be after so many seconds."""
    later = shapes.copy()
    for shape in later:
        shape.margin += shape.margin_rate * max(seconds, 0.0)
        for i in range(3):
            shape.frame[3, i] += shape.velocity[i] * seconds
    return later


@kernel
def _fill(rows: Floats, shapes: Records, bounds: Floats) -> None:
    """Each row is a kind, three full sides, a position and a unit quaternion."""
    for n in range(len(rows), len(bounds) * WIDTH):
        for i in range(6):
            bounds[n // WIDTH, i, n % WIDTH] = np.inf
    for n in range(len(rows)):
        shape, x, y, z, w = shapes[n], rows[n, 7], rows[n, 8], rows[n, 9], rows[n, 10]
        rotation = (
            (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
            (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
            (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
        )
        shape.kind = int(rows[n, 0])
        for i in range(3):
            shape.half[i], shape.frame[3, i], reach = rows[n, 1 + i] / 2, rows[n, 4 + i], 0.0
            for axis in range(3):
                shape.frame[axis, i] = rotation[i][axis]
                reach += abs(rotation[i][axis]) * rows[n, 1 + axis] / 2
            bounds[n // WIDTH, i, n % WIDTH] = rows[n, 4 + i] - reach
            bounds[n // WIDTH, 3 + i, n % WIDTH] = rows[n, 4 + i] + reach
