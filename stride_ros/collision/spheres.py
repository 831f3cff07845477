"""The collision cost of the arm's spheres. It steers paths, and never decides that one is safe."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.arm import Arm
from stride_ros.collision.capsules import closest_points
from stride_ros.collision.orientation import orientation_distance
from stride_ros.collision.space import CollisionSpace
from stride_ros.robot.kinematics import base_frame, forward, gather, joint_load, moves, zero_vector
from stride_ros.scene.packed import CYLINDER
from stride_ros.scene.sdf import enclosing_box, into_shape, overlapping, signed_distance
from stride_ros.simd.frames import Frame, place, read_frame, relative, rotate
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    bits,
    first_bit,
    highest,
    larger,
    smaller,
    spread,
    sqrt,
    stack,
    store,
    where,
)
from stride_ros.simd.vectors import Vector, cross, dot, read

_DEEP = 0.015  # m: the hard cost grows only linearly past this depth
_NEIGHBOURS = 0.008  # m
_CAPSULE_WEIGHT = 3.0  # A pair of capsules counts as this many spheres.
_ORIENTATION_WEIGHT = 3.0  # It counts as this many spheres.


class Hinge(NamedTuple):
    """A hinge loss on a sphere's clearance: gentle below the `soft` distance [m], steep below the `hard`."""

    soft: float
    soft_weight: float
    hard: float
    hard_weight: float


@inline
def _penalty(hinge: Hinge, distance: Lanes) -> tuple[Lanes, Lanes]:
    """The cost and its derivative by distance."""
    soft, hard = larger(hinge.soft - distance, 0.0), larger(hinge.hard - distance, 0.0)
    soft_slope, hard_slope = smaller(soft, hinge.soft), smaller(hard, _DEEP)
    soft_push, hard_push = hinge.soft_weight * soft_slope, hinge.hard_weight * hard_slope
    return soft_push * (soft - 0.5 * soft_slope) + hard_push * (hard - 0.5 * hard_slope), -(
        soft_push + hard_push
    )


@inline
def _add_wrench(wrenches: Stack, index: int, frame: Frame, force: Vector, moment: Vector) -> None:
    """Add a force and a moment, given in `frame`, to those on a frame of the chain."""
    push = rotate(frame, force)
    wrenches[index] = (
        wrenches[index][0] + push,
        wrenches[index][1] + rotate(frame, moment) + cross(frame[3], push),
    )


@inline
def _is_far(shape: Any, point: Vector, reach: float) -> bool:
    """Whether all points are beyond `reach` of a primitive's bounding box."""
    half = read(shape.half, 0)
    outside = larger(abs(point.x) - half.x, larger(abs(point.y) - half.y, abs(point.z) - half.z))
    return bool(shape.kind <= CYLINDER and not bits(outside < reach))


@inline
def shape_cost(
    space: CollisionSpace, body: Any, shape: Any, frame: Frame, centre: Vector, hinge: Hinge, margin: Lanes
) -> tuple[Lanes, Lanes, Vector, Vector]:
    """The cost and clearance of one body beside one shape, which `margin` grows.

    It also gives the cost's gradient, as a force and a moment in the shape's frame.
    """
    margin += body.margin
    spheres, cells, soft = space.arm.spheres, space.world.cells, hinge.soft + highest(margin)
    cost, clearance, force, moment = spread(0.0), spread(hinge.soft), zero_vector(), zero_vector()
    point, reach = into_shape(shape, centre), body.radius + soft
    if _is_far(shape, point, reach) or not bits(signed_distance(shape, cells, point)[0] < reach):
        return cost, clearance, force, moment
    local = relative(read_frame(shape.frame), frame)
    for s in range(np.uint64(body.first), np.uint64(body.last)):  # Unsigned, so no index has to wrap round.
        point = place(local, read(spheres, s))
        if _is_far(shape, point, spheres[s, 3] + np.float32(soft)):
            continue
        distance, normal = signed_distance(shape, cells, point)
        distance -= spheres[s, 3] + margin
        if bits(distance < hinge.soft):
            value, slope = _penalty(hinge, distance)
            cost, clearance = cost + value, smaller(distance, clearance)
            force, moment = force + normal * slope, moment + cross(point, normal * slope)
    return cost, clearance, force, moment


@inline
def _body_cost(
    space: CollisionSpace, number: int, frame: Frame, centre: Vector, hinge: Hinge, wrenches: Stack
) -> tuple[Lanes, Lanes]:
    """The cost and least clearance of one body's spheres against the obstacles."""
    body, world = space.arm.bodies[number], space.world
    cost, clearance = spread(0.0), spread(hinge.soft)
    low, high = enclosing_box(centre, spread(body.radius + hinge.soft))
    for block in range(len(world.bounds)):
        near = overlapping(world, block, low, high) & space.checked_pairs[number, block]
        while near:
            shape = world.shapes[block * WIDTH + first_bit(near)]
            near &= near - 1
            value, gap, force, moment = shape_cost(space, body, shape, frame, centre, hinge, spread(0.0))
            if bits(gap < hinge.soft):
                cost, clearance = cost + value, smaller(gap, clearance)
                _add_wrench(wrenches, body.frame, read_frame(shape.frame), force, moment)
    return cost, clearance


@inline
def _pair_cost(
    arm: Arm, near: Any, far: Any, frames: Stack, hinge: Hinge, wrenches: Stack
) -> tuple[Lanes, Lanes]:
    """The cost and least clearance of two bodies' spheres against each other."""
    spheres, cost, clearance = arm.spheres, spread(0.0), spread(hinge.soft)
    centre = read(near.centre, 0)
    local = relative(frames[near.frame], frames[far.frame])
    force, moment = zero_vector(), zero_vector()
    for s in range(np.uint64(far.first), np.uint64(far.last)):
        point, reach = place(local, read(spheres, s)), spheres[s, 3] + np.float32(hinge.soft)
        if not bits(dot(point - centre, point - centre) < (reach + near.radius) ** 2):
            continue
        for t in range(np.uint64(near.first), np.uint64(near.last)):
            apart = point - read(spheres, t)
            if bits(dot(apart, apart) < (reach + spheres[t, 3]) ** 2):
                length = sqrt(dot(apart, apart)) + 1e-9
                distance = length - (spheres[s, 3] + spheres[t, 3])
                value, slope = _penalty(hinge, distance)
                cost, clearance = cost + value, smaller(distance, clearance)
                force, moment = (
                    force + apart * (slope / length),
                    moment + cross(point, apart * (slope / length)),
                )
    if bits(clearance < hinge.soft):
        _add_wrench(wrenches, far.frame, frames[near.frame], force, moment)
        _add_wrench(wrenches, near.frame, frames[near.frame], -force, -moment)
    return cost, clearance


@inline
def _pair_margin(joints: Records, near: int, far: int, margin: float) -> float:
    """The margin between bodies on two frames. Links that are only two joints apart are close by design."""
    steps = joints[far - 1].depth - (joints[near - 1].depth if near else 0)
    return min(margin, _NEIGHBOURS) if steps <= 2 and (not near or moves(joints, near - 1, far)) else margin


@inline
def _capsule_cost(arm: Arm, frames: Stack, hinge: Hinge, wrenches: Stack, clearances: Stack) -> Lanes:
    """The cost of nearing the self-collision reflex. Capsules are exact, so only the hard margin applies."""
    first, cost = arm.bodies[-1].last_part, spread(0.0)
    centres = stack(zero_vector(), len(arm.parts) - first)
    for n in range(first, len(arm.parts)):
        centres[n - first] = place(frames[arm.parts[n].frame], read(arm.parts[n].centre, 0))
    for pair in range(len(arm.capsule_pairs)):
        i, j = arm.capsule_pairs[pair, 0], arm.capsule_pairs[pair, 1]
        near, far, apart = arm.parts[i], arm.parts[j], centres[j - first] - centres[i - first]
        if not bits(dot(apart, apart) < (near.radius + far.radius + hinge.hard) ** 2):
            continue
        one, other = closest_points(near, far, arm.vertices, frames[near.frame], frames[far.frame])
        length = sqrt(dot(other - one, other - one)) + 1e-9
        distance = length - (near.padding + far.padding)
        if not bits(distance < hinge.hard):
            continue
        value, slope = _penalty(
            Hinge(hinge.hard, 0.0, hinge.hard, _CAPSULE_WEIGHT * hinge.hard_weight), distance
        )
        force = (other - one) * (slope / length)
        moment = cross(other, force)
        wrenches[far.frame] = wrenches[far.frame][0] + force, wrenches[far.frame][1] + moment
        wrenches[near.frame] = wrenches[near.frame][0] - force, wrenches[near.frame][1] - moment
        clearances[far.frame] = smaller(
            where(distance < hinge.hard, distance, hinge.soft), clearances[far.frame]
        )
        cost += value
    return cost


@inner
def collision_cost(
    space: CollisionSpace, frames: Stack, hinge: Hinge, gradient: Stack, clearances: Stack
) -> tuple[Lanes, Lanes]:
    """Return the cost and the least clearance of sixteen configurations, which is at most `hinge.soft`.

    It fills `gradient` by joint and `clearances` by frame of the chain.
    """
    arm, dof = space.arm, len(space.arm.joints)
    wrenches = stack((zero_vector(), zero_vector()), dof + 1)
    for i in range(dof + 1):
        wrenches[i], clearances[i] = (zero_vector(), zero_vector()), spread(hinge.soft)
    cost, centres = spread(0.0), stack(zero_vector(), len(arm.bodies))
    for number in range(len(arm.bodies)):
        frame = arm.bodies[number].frame
        centres[number] = place(frames[frame], read(arm.bodies[number].centre, 0))
        if frame > 0:
            value, clearance = _body_cost(space, number, frames[frame], centres[number], hinge, wrenches)
            cost, clearances[frame] = cost + value, smaller(clearance, clearances[frame])
    for pair in range(len(arm.steered_pairs)):
        first, second = np.uint64(arm.steered_pairs[pair, 0]), np.uint64(arm.steered_pairs[pair, 1])
        near, far, apart = arm.bodies[first], arm.bodies[second], centres[second] - centres[first]
        reach = near.radius + far.radius + np.float32(hinge.hard)
        if not bits(dot(apart, apart) < reach * reach) or near.frame == far.frame:
            continue
        margin = _pair_margin(arm.joints, near.frame, far.frame, hinge.hard)
        own = Hinge(margin, 0.0, margin, hinge.hard_weight)
        value, clearance = _pair_cost(arm, near, far, frames, own, wrenches)
        cost += value
        clearances[far.frame] = smaller(
            where(clearance < own.soft, clearance, hinge.soft), clearances[far.frame]
        )
    cost += _capsule_cost(arm, frames, hinge, wrenches, clearances)
    for n in range(len(space.orientations)):
        frame = space.orientations[n].frame
        clearance, turn = orientation_distance(space.orientations[n], frames[frame])
        value, slope = _penalty(hinge, clearance)
        cost, clearances[frame] = cost + _ORIENTATION_WEIGHT * value, smaller(clearance, clearances[frame])
        wrenches[frame] = wrenches[frame][0], wrenches[frame][1] + turn * (_ORIENTATION_WEIGHT * slope)
    least = spread(hinge.soft)
    for i in range(dof, 0, -1):
        (force, moment), parent, least = wrenches[i], arm.joints[i - 1].parent, smaller(clearances[i], least)
        wrenches[parent] = wrenches[parent][0] + force, wrenches[parent][1] + moment
        gradient[i - 1] = joint_load(arm.joints[i - 1].prismatic, frames[i], force, moment)
    return cost, least


@inner
def least_clearance(space: CollisionSpace, q: Stack, ceiling: float) -> Lanes:
    """The spheres' least clearance at sixteen configurations, or `ceiling` if that is less."""
    dof = len(space.arm.joints)
    frames, gradient, by_frame = stack(base_frame(), dof + 1), stack(q[0], dof), stack(q[0], dof + 1)
    forward(space.arm.joints, q, frames)
    return collision_cost(space, frames, Hinge(ceiling, 0.0, ceiling, 0.0), gradient, by_frame)[1]


@kernel
def clearances(space: CollisionSpace, configurations: Floats, ceiling: float) -> Floats:
    """`least_clearance` of (N, dof) configurations."""
    found = np.empty(len(configurations) + WIDTH, np.float32)
    q = stack(spread(0.0), configurations.shape[1])
    for first in range(0, len(configurations), WIDTH):
        gather(configurations, first, q)
        store(least_clearance(space, q, ceiling), found, first)
    return found[: len(configurations)]
