"""The arm and what it holds, as the flat arrays that kernels read."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.pieces import PackedPieces
from stride_ros.robot.geometry import NO_PIECES, LinkGeometry
from stride_ros.robot.hulls import box_hull, cone_hull, cylinder_hull, sphere_hull
from stride_ros.robot.kinematics import joint_table
from stride_ros.robot.robot import Posture, Robot
from stride_ros.robot.self_collision import SelfCollision
from stride_ros.robot.spheres import fit_spheres, outline
from stride_ros.scene.contacts import AllowedCollisionMatrix
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.shapes import Box, Cone, Cylinder, Mesh, Shape, Sphere
from stride_ros.simd.lanes import WIDTH

_BOUNDING_SPHERE = [("frame", "i8"), ("centre", "f4", 3), ("radius", "f4"), ("margin", "f4")]
BODY = np.dtype(
    [*_BOUNDING_SPHERE, ("first", "i8"), ("last", "i8"), ("first_part", "i8"), ("last_part", "i8")]
)
"""A link or held object: its chain frame, its bounding sphere, and its ranges of spheres and parts.

Against obstacles it counts as larger by `margin`, which the bounding sphere includes.
"""
_RANGES = [("first", "i8"), ("last", "i8"), ("first_piece", "i8"), ("last_piece", "i8")]
PART = np.dtype([*_BOUNDING_SPHERE, *_RANGES, ("body", "i8"), ("padding", "f4")])
"""A convex part of a body: its bounding sphere, its range of vertex blocks, and that of the pieces below it.

A self-collision capsule is a part of no body (-1): the two ends of its axis, with its radius as `padding`.
"""


class Arm(NamedTuple):
    """The arm's joints and collision model, packed for the kernels. Each shape is in its chain frame.

    Attributes:
        spheres: (S, 4) centres and radii. They only approximate the bodies.
        vertices: (blocks, 3, 16) corners of the parts. These enclose the bodies.
        pieces: The tighter convex pieces below the parts, as `PART` rows in depth-first order.
        pairs: (P, 2) bodies that must not touch, the one nearer the base first.
        steered_pairs: Those of `pairs` that the spheres' collision cost counts.
        capsule_pairs: (C, 2) parts that are capsules and must not overlap, likewise. They follow the bodies'
            parts, in the order of `SelfCollision.capsules`, and never count against an obstacle.
    """

    joints: Records
    bodies: Records
    spheres: Floats
    parts: Records
    vertices: Floats
    pieces: Records
    pairs: Records
    steered_pairs: Records
    capsule_pairs: Records

    def without_self_collision(self) -> Arm:
        return self._replace(
            pairs=self.pairs[:0], steered_pairs=self.pairs[:0], capsule_pairs=self.capsule_pairs[:0]
        )


@dataclass(frozen=True, eq=False)
class _Body:
    frame: int
    spheres: Floats
    bound: tuple[Floats, float]
    part_bounds: list[tuple[Floats, float]]
    part_blocks: Sequence[Floats]
    pieces: PackedPieces


def build_arm(
    robot: Robot,
    others: tuple[float, ...],
    held: tuple[HeldObject, ...],
    rules: AllowedCollisionMatrix,
    padding: Collection[tuple[str, float]] = (),
) -> tuple[Arm, tuple[str, ...]]:
    """Return the arm and the names of its bodies. Held shapes are given in the frame of their link.

    Args:
        padding: The margin of each link that has one, and of what it holds [m].
    """
    posture = robot.posture(others)
    joints, bodies = joint_table(robot, posture), {}
    for link, shape in robot.geometry.items():
        frame, placement = posture.mounts[link]
        bodies[link] = _placed_body(shape, frame, placement.tobytes())
    pairs = list(robot.checked_pairs)
    for item in held:
        frame, placement = posture.mounts[item.link]
        shape, inertia = _held_geometry(item.shapes)
        bodies[item.name] = _placed_body(shape, frame, placement.tobytes())
        if frame:
            joints["inertia"][frame - 1] += item.weight * _inertia_parameters(
                placement @ inertia @ placement.T
            )
        pairs += [(link, item.name) for link in robot.geometry if link not in (item.link, *item.touch_links)]
    pairs += [
        (a.name, b.name) for a, b in combinations(held, 2) if bodies[a.name].frame != bodies[b.name].frame
    ]
    numbers = {name: number for number, name in enumerate(bodies)}
    checked = [
        [numbers[name] for name in sorted(pair, key=lambda name: bodies[name].frame)]
        for pair in pairs
        if pair in robot.self_collision.mandatory_pairs or not rules.allows(*pair)
    ]
    arm = _packed(joints, list(bodies.values()), np.array(checked, int).reshape(-1, 2))
    for link, margin in padding:
        for name in {link, *(item.name for item in held if item.link == link)} & numbers.keys():
            body = arm.bodies[numbers[name] : numbers[name] + 1]
            for rows in body, arm.parts[body["first_part"][0] : body["last_part"][0]]:
                rows["margin"] = margin
                rows["radius"] += margin
    return _with_capsules(arm, robot.self_collision, posture), tuple(bodies)


def _with_capsules(arm: Arm, model: SelfCollision, posture: Posture) -> Arm:
    parts, blocks = np.zeros(len(model.capsules), PART), np.zeros((len(model.capsules), 3, WIDTH), np.float32)
    for n, capsule in enumerate(model.capsules):
        frame, placement = posture.mounts[capsule.link]
        ends, block = capsule.placed("", placement).ends, len(arm.vertices) + n
        radius = np.linalg.norm(ends[1] - ends[0]) / 2 + capsule.radius
        parts[n] = frame, ends.mean(axis=0), radius, 0.0, block, block + 1, 0, 0, -1, capsule.radius
        blocks[n] = np.resize(ends, (WIDTH, 3)).T
    return arm._replace(
        parts=np.concatenate([arm.parts, parts]),
        vertices=np.concatenate([arm.vertices, blocks]),
        capsule_pairs=np.array(model.capsule_pairs, int).reshape(-1, 2) + len(arm.parts),
    )


def _packed(joints: Records, bodies: Sequence[_Body], pairs: Records) -> Arm:
    part_rows: list[tuple[object, ...]] = []
    body_rows, spheres, blocks, pieces = [], 0, 0, np.zeros(sum(len(b.pieces.rows) for b in bodies), PART)
    placed = 0
    for number, body in enumerate(bodies):
        first_part = len(part_rows)
        below = pairwise((placed + body.pieces.ends).tolist())
        for bound, vertices, tree in zip(body.part_bounds, body.part_blocks, below, strict=True):
            part_rows.append((body.frame, *bound, 0.0, blocks, blocks + len(vertices), *tree, number, 0.0))
            blocks += len(vertices)
        if len(body.pieces.rows):
            body.pieces.write(pieces[placed:], placed, blocks)
            placed, blocks = placed + len(body.pieces.rows), blocks + len(body.pieces.blocks)
        body_rows.append(
            (body.frame, *body.bound, 0.0, spheres, spheres + len(body.spheres), first_part, len(part_rows))
        )
        spheres += len(body.spheres)
    return Arm(
        joints,
        np.array(body_rows, BODY),
        np.concatenate([body.spheres for body in bodies], dtype=np.float32),
        np.array(part_rows, PART),
        np.ascontiguousarray(
            np.concatenate(
                [v for body in bodies for v in (*body.part_blocks, body.pieces.blocks)], dtype=np.float32
            )
        ),
        pieces,
        pairs,
        pairs,
        pairs[:0],
    )


@lru_cache(maxsize=256)
def _placed_body(shape: LinkGeometry, frame: int, placement_bytes: bytes) -> _Body:
    placement = np.frombuffer(placement_bytes).reshape(4, 4)
    centres, *hulls = (
        p @ placement[:3, :3].T + placement[:3, 3] for p in (shape.spheres[:, :3], *shape.hulls)
    )
    blocks = [np.resize(hull, (-(-len(hull) // WIDTH), WIDTH, 3)).swapaxes(1, 2) for hull in hulls]
    radii = shape.spheres[:, 3:]
    spheres = np.hstack([centres, radii])
    return _Body(
        frame,
        spheres,
        _bounding_sphere(centres, radii),
        [_bounding_sphere(hull, np.zeros(1)) for hull in hulls],
        blocks,
        PackedPieces.of(shape.pieces, placement),
    )


def _bounding_sphere(centres: Floats, radii: Floats) -> tuple[Floats, float]:
    centre = ((centres - radii).min(axis=0) + (centres + radii).max(axis=0)) / 2
    return centre, float((np.linalg.norm(centres - centre, axis=1, keepdims=True) + radii).max())


@lru_cache(maxsize=64)
def _held_geometry(shapes: tuple[Shape, ...]) -> tuple[LinkGeometry, Floats]:
    """The geometry, and the (4, 4) second moments of 1 kg shared equally among the shapes' centres."""
    hulls, centres = [], []
    for shape in shapes:
        pose = shape.pose.matrix()
        placed = [hull @ pose[:3, :3].T + pose[:3, 3] for hull in shape_hulls(shape)]
        hulls += placed
        centres.append(
            [*_bounding_sphere(np.concatenate(placed), np.zeros(1))[0], 1]
            if isinstance(shape, Mesh)
            else pose[:, 3]
        )
    if len(shapes) == 1:
        own = shape_spheres(shape)
        spheres = np.hstack([own[:, :3] @ pose[:3, :3].T + pose[:3, 3], own[:, 3:]])
    else:
        spheres = fit_spheres(hulls)
    return LinkGeometry(tuple(hulls), spheres, (NO_PIECES,) * len(hulls)), np.array(centres).T @ np.array(
        centres
    ) / len(shapes)


def shape_spheres(shape: Shape) -> Floats:
    """A shape's spheres in its own frame. They are kept, as each grasp holds it a little differently."""
    return _cached_spheres(tuple(hull.tobytes() for hull in shape_hulls(shape)), type(shape) is Mesh)


@lru_cache(maxsize=64)
def _cached_spheres(hulls: tuple[bytes, ...], is_mesh: bool) -> Floats:
    corners = [np.frombuffer(hull).reshape(-1, 3) for hull in hulls]
    return fit_spheres([*map(outline, corners)] if is_mesh else corners)


def shape_hulls(shape: Shape) -> Sequence[Floats]:
    """Convex parts that enclose any shape but a plane, in its own frame."""
    match shape:
        case Box():
            return [box_hull(shape.size)]
        case Sphere():
            return [sphere_hull(shape.radius)]
        case Cylinder():
            return [cylinder_hull(shape.radius, shape.height)]
        case Cone():
            return [cone_hull(shape.radius, shape.height)]
    assert isinstance(shape, Mesh)
    return shape.convex_parts


def _inertia_parameters(moments: Floats) -> Floats:
    tensor = np.trace(moments[:3, :3]) * np.eye(3) - moments[:3, :3]
    return np.concatenate([moments[3, [3, 0, 1, 2]], tensor[np.tril_indices(3)]])
