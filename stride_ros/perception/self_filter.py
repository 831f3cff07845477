"""The self-filter: which points lie on the arm, on what it holds, or on declared objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.collision.workspace import workspace_of
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.perception.declared import on_declared
from stride_ros.perception.occupancy import RADIUS
from stride_ros.perception.range_image import load_points
from stride_ros.robot.hulls import solid_hull
from stride_ros.robot.robot import Robot
from stride_ros.scene.meshes import ABOUT_ORIGIN, Workspace
from stride_ros.scene.packed import World, pack
from stride_ros.scene.scene import Scene
from stride_ros.scene.sdf import enclosing_box, into_shape, overlapping, signed_distance
from stride_ros.scene.shapes import Cloud, Shape, moved
from stride_ros.simd.frames import frame_rows, read_frame, unrotate
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, bits, first_bit, spread
from stride_ros.simd.vectors import dot, read

TOUCHING = RADIUS + 0.001
"""A point this near the arm would put it in collision where it stands [m]."""

_BEVELS = np.array(
    [way / np.linalg.norm(way) for way in np.array([*product((-1, 0, 1), repeat=3)]) if way.any()]
)


class HalfSpaces(NamedTuple):
    """Convex parts: (P, 4) enclosing balls, (P, 4, 3) frames, and in those their spans of (F, 4) faces."""

    balls: Floats
    frames: Floats
    spans: Ints
    faces: Floats


class SelfFilter:
    """Tests (N, 3) float32 points against the arm and the scene. The scene's joints fill in for `joints`.

    Attributes:
        held, declared: Each object's shapes in the base frame. Clouds are not among them.
        workspace: Where the arm can move.
    """

    def __init__(self, robot: Robot, scene: Scene, joints: Mapping[str, float]) -> None:
        joints = {**scene.joints, **values.joint_positions(joints, "the joints")}
        if missing := [name for name in robot.joint_names if name not in joints]:
            raise InvalidInput(f"the arm cannot be removed without a position for {missing[0]}")
        self.cell: Workcell = build_workcell(robot, scene, joints)
        self.workspace = workspace_of(robot, tuple(self.cell.held))
        state, q = self.cell.start, np.array(self.cell.start.q)
        poses = [robot.link_pose(link, q, state.others) for link in robot.geometry]
        counts = [len(shape.hulls) for shape in robot.geometry.values()]
        frames, (balls, spans, faces) = frame_rows(np.repeat(poses, counts, axis=0)), _faces(robot)
        centres = np.einsum("pi,pij->pj", balls[:, :3], frames[:, :3]) + frames[:, 3]
        self.arm = HalfSpaces(np.hstack([centres, balls[:, 3:]], dtype=np.float32), frames, spans, faces)
        self.held = {
            item.name: [moved(shape, state.frame(scene, item.link)) for shape in item.shapes]
            for item in self.cell.held
        }
        self.declared: dict[str, list[Shape]] = {}
        for name, shape in zip(self.cell.shape_names, self.cell.shapes, strict=True):
            if not isinstance(shape, Cloud):
                self.declared.setdefault(name, []).append(shape)

    def on_arm(self, points: Floats, padding: float, link_padding: float | None = None) -> Bools:
        """Which points are within `padding` [m] of a held object, or of a link unless that has its own."""
        on_links = _on_hulls(points, self.arm, padding if link_padding is None else link_padding)
        return on_shapes(points, all_shapes(self.held), padding, on_links)

    def on_declared(
        self, points: Floats, noise: Floats | None, padding: float, calibration_error: float
    ) -> Bools:
        """Which of a map's points the declared objects account for, as `declared.on_declared` judges."""
        return on_declared(
            points, noise, all_shapes(self.declared), self.workspace, padding, calibration_error
        )

    def bounds(self) -> tuple[Floats, Floats]:
        """The corners of an upright box about the links and the held objects."""
        centres, radii = self.arm.balls[:, :3], self.arm.balls[:, 3:]
        held = pack(all_shapes(self.held)).bounds.swapaxes(1, 2).reshape(-1, 3)
        corners = np.vstack([centres - radii, centres + radii, held[np.isfinite(held[:, 0])]])
        return corners.min(axis=0), corners.max(axis=0)


def all_shapes(objects: Mapping[str, Sequence[Shape]]) -> list[Shape]:
    return [shape for shapes in objects.values() for shape in shapes]


def on_shapes(
    points: Floats,
    shapes: Sequence[Shape],
    padding: float,
    found: Bools | None = None,
    workspace: Workspace = ABOUT_ORIGIN,
) -> Bools:
    """Which points are in the shapes or within `padding` of them, besides those already `found`."""
    found = np.zeros(len(points), bool) if found is None else found
    if shapes:
        _mark_on_world(points, pack(shapes, workspace), padding, found)
    return found


@lru_cache(maxsize=4)
def _faces(robot: Robot) -> tuple[Floats, Ints, Floats]:
    """The links' hulls as `HalfSpaces` has them, less the frames.

    Bevels come first: they rule most points out, and keep padded edges from growing into spikes.
    """
    balls, faces = [], []
    for corners in (hull for shape in robot.geometry.values() for hull in shape.hulls):
        centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
        balls.append([*centre, np.linalg.norm(corners - centre, axis=1).max()])
        normals = np.vstack([_BEVELS, solid_hull(corners).equations[:, :3]])
        normals = normals[np.sort(np.unique(np.rint(8 * normals), axis=0, return_index=True)[1])]
        faces.append(np.c_[normals, (normals @ corners.T).max(axis=1)])
    return np.array(balls), np.cumsum([0, *map(len, faces)]), np.concatenate(faces, dtype=np.float32)


@kernel
def _on_hulls(points: Floats, hulls: HalfSpaces, padding: float) -> Bools:
    flat, found = points.reshape(-1), np.zeros(len(points) + WIDTH, np.bool_)
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for ball in hulls.balls:
        low, high = (
            np.minimum(low, ball[:3] - ball[3] - padding),
            np.maximum(high, ball[:3] + ball[3] + padding),
        )
    middle, half = read((high + low) / 2, 0), read((high - low) / 2, 0)
    for first in range(0, len(points), WIDTH):
        point, marked = load_points(flat, first), 0
        off = point - middle
        if not bits((abs(off.x) <= half.x) & (abs(off.y) <= half.y) & (abs(off.z) <= half.z)):
            continue
        for part in range(len(hulls.balls)):
            apart = point - read(hulls.balls, part)
            inside = bits(dot(apart, apart) <= (hulls.balls[part, 3] + padding) ** 2) & ~marked
            if not inside:
                continue
            frame = read_frame(hulls.frames[part])
            local, face = unrotate(frame, point - frame[3]), hulls.spans[part]
            while inside and face < hulls.spans[part + 1]:
                inside &= bits(dot(local, read(hulls.faces, face)) <= hulls.faces[face, 3] + padding)
                face += 1
            marked |= inside
        while marked:
            found[first + first_bit(marked)] = True
            marked &= marked - 1
    return found[: len(points)]


@kernel
def _mark_on_world(points: Floats, world: World, padding: float, found: Bools) -> None:
    flat = points.reshape(-1)
    for first in range(0, len(points), WIDTH):
        point, marked = load_points(flat, first), 0
        low, high = enclosing_box(point, spread(padding))
        for block in range(len(world.bounds)):
            near = overlapping(world, block, low, high)
            while near:
                shape = world.shapes[block * WIDTH + first_bit(near)]
                marked |= bits(signed_distance(shape, world.cells, into_shape(shape, point))[0] <= padding)
                near &= near - 1
        while marked:
            found[min(first + first_bit(marked), len(points) - 1)] = True
            marked &= marked - 1
