"""Prove that no orientation within a pose goal's tolerances will do, by branch and bound.

The orientations are a box of rotation vectors or Euler angles. A cell of it is ruled out if, all over it, the
wrist is out of reach or a core of the hand is in an obstacle. The others are halved, until none is left.
"""

from __future__ import annotations

from functools import cache
from itertools import product
from threading import Event

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.cores import link_cores
from stride_ros.planning.reach import Reach
from stride_ros.scene.packed import CYLINDER, World
from stride_ros.scene.sdf import overlapping, signed_distance
from stride_ros.simd.frames import Frame, compose, place, read_frame, relative, sin_cos, unrotate
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, first_bit, lane, larger, spread, sqrt, store, with_lane
from stride_ros.simd.vectors import Vector, cross, dot, read, vector

CORE = np.dtype([("centre", "f4", 3), ("radius", "f4"), ("lever", "f4"), ("body", "i4")])
"""A ball inside a body, in the frame of the goal's point, and its distance from that point."""
NO_CORES = np.zeros(0, CORE)

_LOADED = Event()
_MOST_CELLS = 12_000
_ROUNDING = 0.0005  # m, for single precision and for pieces that stand out of their hull


def load_kernel(cell: Workcell) -> None:
    """Compile or load the kernel, once in a process."""
    if not _LOADED.is_set():
        pose = np.eye(4, 3)
        is_ruled_out(cell, Reach(cell.space.arm.joints, 1, pose), NO_CORES, pose, np.zeros(3), False, np.inf)
        _LOADED.set()


def hand_cores(cell: Workcell, carrier: int, point: Floats) -> Records:
    """The cores of the links on a chain frame, seen from a point's (4, 3) pose there.

    A load has none, as it may sink into what it rests on.
    """
    found = [NO_CORES]
    for body, (name, shape) in enumerate(cell.start.robot.geometry.items()):
        if cell.space.arm.bodies[body]["frame"] == carrier:
            balls, placement = link_cores(shape), cell.mount(name)[1]
            found.append(rows := np.empty(len(balls), CORE))
            centres = (balls[:, :3] @ placement[:3, :3].T + placement[:3, 3] - point[3]) @ point[:3].T
            rows["centre"], rows["lever"] = centres, np.linalg.norm(centres, axis=1)
            rows["radius"], rows["body"] = balls[:, 3], body
    return np.concatenate(found)


def is_ruled_out(
    cell: Workcell, reach: Reach, cores: Records, pose: Floats, tolerance: Floats, euler: bool, slack: float
) -> bool:
    """Whether it is proven that the point cannot be within tolerances of a (4, 3) pose.

    Args:
        tolerance: The (3,) largest Euler angles, or else the largest coordinates of the rotation vector.
        slack: How far the point may be from the pose's position [m].
    """
    fixed = cell.space.world, cell.space.checked_pairs, cores, reach.rings, reach.shoulder, pose, euler
    turns, half, spent = np.zeros((1, 3)), tolerance, 0
    while len(turns) and (spent := spent + max(len(turns), 16 * WIDTH)) <= _MOST_CELLS:
        angle = float(half.sum() if euler else np.sqrt(half @ half))
        swings = reach.swings(half) if half is tolerance else angle * reach.levers
        middle, everywhere = _misses(*fixed, turns, angle, swings)[:, : len(turns)]
        if not middle.min() > slack + _ROUNDING:
            return False
        split = half >= half.max() / 2
        half = half / (1 + split)
        left = turns[~(everywhere > slack + _ROUNDING)]
        turns = (left[:, None] + half * _corners(*split.tolist())).reshape(-1, 3)
        if not euler:  # No rotation vector is longer than half a turn.
            nearest = np.maximum(abs(turns) - half, 0)
            turns = turns[np.einsum("ij,ij->i", nearest, nearest) <= np.pi**2]
    return not len(turns)


@cache
def _corners(*split: bool) -> Floats:
    return np.array([*product(*((-1.0, 1.0) if each else (0.0,) for each in split))])


@inner
def _rotation(turn: Vector) -> Frame:
    """The frames of sixteen rotation vectors."""
    angle = sqrt(dot(turn, turn)) + 1e-12
    (sin, cos), axis, zero = sin_cos(angle), turn * (1.0 / angle), spread(0.0)
    s, c = axis * sin, axis * (1.0 - cos)
    return (
        c * axis.x + vector(cos, s.z, -s.y),
        c * axis.y + vector(-s.z, cos, s.x),
        c * axis.z + vector(s.y, -s.x, cos),
        vector(zero, zero, zero),
    )


@inner
def _depths(
    world: World, checked: Ints, cores: Records, frame: Frame, angle: float, middle: Lanes, everywhere: Lanes
) -> tuple[Lanes, Lanes]:
    """Raise both to how deep a core is in a box, a sphere or a cylinder: as it is, and however it turns."""
    size = 0.0
    for n in range(len(cores)):
        size = max(size, cores[n].lever + cores[n].radius)
    point = vector(lane(frame[3].x, 0), lane(frame[3].y, 0), lane(frame[3].z, 0))
    for block in range(len(world.bounds)):
        near = overlapping(world, block, point - size, point + size)
        while near:
            bit = first_bit(near)
            shape, near = world.shapes[block * WIDTH + bit], near & (near - 1)
            local = relative(read_frame(shape.frame), frame)
            for n in range(len(cores) if shape.kind <= CYLINDER else 0):
                core = cores[n]
                if checked[core.body, block] >> bit & 1:
                    centre = place(local, read(core.centre, 0))
                    depth = core.radius - signed_distance(shape, world.cells, centre)[0]
                    middle, everywhere = larger(depth, middle), larger(depth - angle * core.lever, everywhere)
    return middle, everywhere


@kernel
def _misses(
    world: World,
    checked: Ints,
    cores: Records,
    rings: Floats,
    shoulder: Floats,
    pose: Floats,
    euler: bool,
    turns: Floats,
    angle: float,
    swings: Floats,
) -> Floats:
    """By how much each of (N, 3) turns of the pose fails [m]; and in a second row, all within `angle` of it.

    `swings` are how far each ring may move within that angle.
    """
    found = np.empty((2, len(turns) + WIDTH), np.float32)
    for first in range(0, len(turns), WIDTH):
        x = y = z = zero = spread(0.0)
        for k in range(WIDTH):
            n = min(first + k, len(turns) - 1)
            x, y, z = with_lane(x, k, turns[n, 0]), with_lane(y, k, turns[n, 1]), with_lane(z, k, turns[n, 2])
        turned = _rotation(vector(x, zero, zero) if euler else vector(x, y, z))
        if euler:
            turned = compose(
                compose(turned, _rotation(vector(zero, y, zero))), _rotation(vector(zero, zero, z))
            )
        frame = compose(read_frame(pose), turned)
        middle = everywhere = spread(-1.0)
        for n in range(len(rings)):
            apart = unrotate(frame, frame[3] - read(shoulder, 0)) - read(rings, n, 0)
            axis, radius, reach = read(rings, n, 1), rings[n, 2, 0], rings[n, 2, 1]
            along, across = dot(apart, axis), cross(apart, axis)
            aside = sqrt(dot(across, across)) - radius
            short = sqrt(along * along + aside * aside) - reach
            middle, everywhere = larger(short, middle), larger(short - swings[n], everywhere)
        middle, everywhere = _depths(world, checked, cores, frame, angle, middle, everywhere)
        store(middle, found, 0, first)
        store(everywhere, found, 1, first)
    return found
