"""Collision-aware inverse kinematics, sixteen seeds at a time.

Damped least squares reach the pose. In the null space the joints first move towards the start, the slowest
one most, and then away from obstacles.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.orientation import euler_angles, rotation_vector
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.robot.kinematics import base_frame, forward, gather, joint_twist, moves, zero_vector
from stride_ros.simd.frames import Frame, compose, read_frame, relative, rotate, sin_cos, unrotate
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    bits,
    lane,
    lane_numbers,
    larger,
    rounded,
    smaller,
    spread,
    sqrt,
    stack,
    where,
)
from stride_ros.simd.vectors import Vector, cross, dot, read, vector

TARGET = np.dtype(
    [
        ("frame", "i8"),  # The frame of the chain that carries the link.
        ("link", "f8", (4, 3)),  # The link's axes, and the point on it, in that frame.
        ("region", "f8", (4, 3)),  # The axes and centre of the place to reach.
        ("orientation", "f8", (4, 3)),
        ("half", "f8", 3),  # Half sides of a box in the region within which any position is accepted.
        ("turn", "f8", 3),  # Likewise for the rotation vector from the orientation.
        ("ball", "f8"),  # The radius of a ball about that box which is accepted too.
        ("weights", "f8", 2),  # Of position and orientation; 0 leaves one free.
        ("euler", "i8"),  # Whether `turn` bounds XYZ Euler angles instead.
    ]
)
_APPROACH, _AVOID, _POLISH, _PROJECT = 14, 8, 6, 7
_MARGIN = 0.03  # m
TURN_WEIGHT = 0.3  # m / rad
_DRIFT, _JUMP = 0.02, 0.1  # rad from one pose of a Cartesian path to the next


@inline
def _clamp(value: Vector, half: Vector) -> Vector:
    return vector(
        smaller(larger(value.x, -half.x), half.x),
        smaller(larger(value.y, -half.y), half.y),
        smaller(larger(value.z, -half.z), half.z),
    )


@inner
def _pose_error(target: Any, pose: Frame) -> tuple[Vector, Vector]:
    """The translation and rotation, in the base frame, to the nearest pose within the tolerances."""
    region, orientation = read_frame(target.region), read_frame(target.orientation)
    place = unrotate(region, pose[3] - region[3])
    shift = _clamp(place, read(target.half, 0)) - place
    shift *= larger(1.0 - target.ball / (sqrt(dot(shift, shift)) + 1e-12), 0.0)
    error = relative(orientation, pose)
    if target.euler:
        angles = euler_angles(error)
        change = _clamp(angles, read(target.turn, 0)) - angles
        sin, cos = sin_cos(angles.x)
        turn = vector(change.x, cos * change.y, sin * change.y) + error[2] * change.z
    else:
        turned = rotation_vector(error)
        turn, angle = _clamp(turned, read(target.turn, 0)) - turned, sqrt(dot(turned, turned)) + 1e-3
        sin, cos = sin_cos(angle)
        # The left Jacobian of the rotation group takes a change of rotation vector to a turn.
        across = cross(turned, turn) * (1.0 / (angle * angle))
        turn += across * (1.0 - cos) + cross(turned, across) * (1.0 - sin / angle)
    return rotate(region, shift) * target.weights[0], rotate(orientation, turn) * target.weights[1]


@inline
def _solve(matrix: Stack, values: Stack, size: int) -> None:
    """Solve symmetric positive definite equations in place, given the upper triangle."""
    for i in range(size):
        for row in range(i + 1, size):
            factor = matrix[size * i + row] / matrix[size * i + i]
            values[row] -= factor * values[i]
            for column in range(row, size):
                matrix[size * row + column] -= factor * matrix[size * i + column]
    for i in range(size - 1, -1, -1):
        for column in range(i + 1, size):
            values[i] -= matrix[size * i + column] * values[column]
        values[i] /= matrix[size * i + i]


@inline
def _moves_any(joints: Records, joint: int, targets: Records) -> bool:
    found = False
    for n in range(len(targets)):
        found |= moves(joints, joint, targets[n].frame)
    return found


@inline
def _put(stacked: Stack, first: int, linear: Vector, angular: Vector) -> None:
    stacked[first], stacked[first + 1], stacked[first + 2] = linear.x, linear.y, linear.z
    stacked[first + 3], stacked[first + 4], stacked[first + 5] = angular.x, angular.y, angular.z


@inline
def _least_squares_step(
    joints: Records, targets: Records, count: int, frames: Stack, null_step: Stack, mobility: Stack, q: Stack
) -> Lanes:
    dof, zero, size = len(joints), spread(0.0), 6 * count
    columns, matrix, values = stack(zero, size * dof), stack(zero, size * size), stack(zero, size)
    error = zero
    for n in range(count):
        target = targets[n]
        pose = compose(frames[target.frame], read_frame(target.link))
        shift, turn = _pose_error(target, pose)
        error += dot(shift, shift) + dot(turn, turn)
        _put(values, 6 * n, shift, turn)
        for j in range(dof):
            linear, angular = zero_vector(), zero_vector()
            if moves(joints, j, target.frame):
                linear, angular = joint_twist(joints[j].prismatic, frames[j + 1], pose[3])
            _put(columns, size * j + 6 * n, linear * target.weights[0], angular * target.weights[1])
    for i in range(size):
        for k in range(size):
            matrix[size * i + k] = 0.05 * error + 1e-5 if k == i else zero
    for j in range(dof):
        for i in range(size):
            value = columns[size * j + i] * mobility[j]
            values[i] -= value * null_step[j]
            for k in range(i + 1):
                matrix[size * k + i] += value * columns[size * j + k]
    _solve(matrix, values, size)
    for j in range(dof):
        if _moves_any(joints, j, targets):
            change, lower, upper = null_step[j], joints[j].lower, joints[j].upper
            for i in range(size):
                change += columns[size * j + i] * values[i]
            moved = q[j] + smaller(larger(change * mobility[j], -0.7), 0.7)
            q[j] = smaller(larger(moved, lower), upper)
            # A joint that has just run into a bound leaves the next step to the others.
            mobility[j] = where(abs(q[j] - moved) > 0.0, 0.01, 1.0) if lower < upper else zero
    return error


@inner
def _step(
    joints: Records, targets: Records, frames: Stack, null_step: Stack, mobility: Stack, q: Stack
) -> Lanes:
    """Step towards the targets, with `null_step` in the null space. Return the squared error before."""
    if len(targets) == 1:  # With a constant size, the loops are unrolled.
        return _least_squares_step(joints, targets, 1, frames, null_step, mobility, q)
    return _least_squares_step(joints, targets, len(targets), frames, null_step, mobility, q)


@inner
def _step_toward_start(joints: Records, start: Floats, q: Stack, null_step: Stack) -> None:
    """Fill `null_step` with a move towards the start, largest for the joint that would take longest."""
    longest = spread(1e-6)
    for j in range(len(joints)):
        longest = larger(abs(start[j] - q[j]) / joints[j].velocity, longest)
    for j in range(len(joints)):
        share = (start[j] - q[j]) / (longest * joints[j].velocity)
        null_step[j] = smaller(larger((start[j] - q[j]) * (0.05 + 0.35 * share * share), -0.3), 0.3)


@kernel
def solve_ik(
    space: CollisionSpace, joints: Records, targets: Records, start: Floats, seeds: Floats
) -> tuple[Floats, Floats]:
    """Move (N, dof) seeds in place, within the bounds of `joints`, to all the targets; N is a multiple of 16.

    Joints that move none of them keep their seeds.

    Returns:
        Each one's distance from the targets, and its spheres' clearance.
    """
    dof, zero = len(joints), spread(0.0)
    q, null_step, mobility, by_frame = (
        stack(zero, dof),
        stack(zero, dof),
        stack(zero, dof),
        stack(zero, dof + 1),
    )
    frames, errors, clearances = stack(base_frame(), dof + 1), np.empty(len(seeds)), np.empty(len(seeds))
    steps = _APPROACH + _AVOID + _POLISH
    for first in range(0, len(seeds), WIDTH):
        gather(seeds, first, q)
        error = clearance = zero
        for j in range(dof):
            mobility[j] = spread(1.0)
        for step in range(steps):
            forward(joints, q, frames)
            _step_toward_start(joints, start, q, null_step)
            scale = spread(1.0 if step < _APPROACH - 3 else 0.0)
            last = step == steps - 1
            if (_APPROACH <= step < _APPROACH + _AVOID or last) and bits(error < 0.01):
                clearance, size = (
                    collision_cost(space, frames, Hinge(_MARGIN, 1.0, 0.01, 10.0), null_step, by_frame)[1],
                    zero,
                )
                for j in range(dof):
                    size += null_step[j] * null_step[j]
                scale = (
                    smaller(6 * (_MARGIN - clearance), 0.25) * (0.0 if last else -1.0) / (sqrt(size) + 1e-9)
                )
            for j in range(dof):
                null_step[j] *= scale
            error = _step(joints, targets, frames, null_step, mobility, q)
        for j in range(dof):
            if not _moves_any(joints, j, targets):
                continue
            if not joints[j].prismatic:  # Of the angles a whole turn apart, take the one nearest the start.
                nearest = q[j] + rounded((start[j] - q[j]) / math.tau) * math.tau
                q[j] = where((nearest >= joints[j].lower) & (nearest <= joints[j].upper), nearest, q[j])
            for k in range(WIDTH):
                seeds[first + k, j] = min(joints[j].upper, max(joints[j].lower, lane(q[j], k)))
        for k in range(WIDTH):
            errors[first + k], clearances[first + k] = lane(error, k) ** 0.5, lane(clearance, k)
    return errors, clearances


@kernel
def solve_shifted_ik(joints: Records, targets: Records, seeds: Floats, shifts: Floats) -> Floats:
    """Move (N, dof) seeds in place, each to the targets plus its own shift, and return their distances.

    N is a multiple of 16. Obstacles play no part.
    """
    dof, zero = len(joints), spread(0.0)
    q, null_step, mobility, shift = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, 3)
    frames, errors = stack(base_frame(), dof + 1), np.empty(len(seeds))
    for first in range(0, len(seeds), WIDTH):
        gather(seeds, first, q)
        gather(shifts, first, shift)
        error = zero
        for j in range(dof):
            null_step[j], mobility[j] = zero, spread(1.0)
        for _ in range(_APPROACH):
            forward(joints, q, frames)
            for i in range(dof + 1):  # Moving the arm the other way leaves the target the same for all.
                x, y, z, origin = frames[i]
                frames[i] = x, y, z, origin - vector(shift[0], shift[1], shift[2])
            error = _step(joints, targets, frames, null_step, mobility, q)
        for k in range(WIDTH):
            errors[first + k] = lane(error, k) ** 0.5
            for j in range(dof):
                if _moves_any(joints, j, targets):
                    seeds[first + k, j] = lane(q[j], k)
    return errors


@kernel
def project_onto_poses(joints: Records, frame: int, link: Floats, poses: Floats, seeds: Floats) -> Floats:
    """Move (N, dof) seeds in place by the least that puts a link at their own (N, 12) poses, as `frame_rows`.

    Returns:
        Each one's distance from its pose.
    """
    dof, zero, targets = len(joints), spread(0.0), np.zeros(1, TARGET)
    target = targets[0]  # A record does not keep its array alive: the last use has to name the array.
    q, null_step, mobility, rows = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, 12)
    frames, errors = stack(base_frame(), dof + 1), np.empty(len(seeds))
    target.frame, target.weights[0], target.weights[1] = frame, 1.0, TURN_WEIGHT
    for i in range(4):
        for axis in range(3):
            target.link[i, axis] = link[i, axis]
            target.region[i, axis] = target.orientation[i, axis] = i == axis
    for first in range(0, len(seeds), WIDTH):
        gather(seeds, first, q)
        gather(poses, first, rows)
        x, y = vector(rows[0], rows[1], rows[2]), vector(rows[3], rows[4], rows[5])
        pose = x, y, vector(rows[6], rows[7], rows[8]), vector(rows[9], rows[10], rows[11])
        error = zero
        for j in range(dof):
            null_step[j], mobility[j] = zero, spread(1.0)
        for _ in range(_PROJECT):
            forward(joints, q, frames)
            for i in range(dof + 1):  # Seen from its own pose, each seed has the same target.
                frames[i] = relative(pose, frames[i])
            error = _step(joints, targets, frames, null_step, mobility, q)
        for k in range(min(WIDTH, len(seeds) - first)):
            errors[first + k] = lane(error, k) ** 0.5
            for j in range(frame):
                if moves(joints, j, frame):
                    seeds[first + k, j] = min(joints[j].upper, max(joints[j].lower, lane(q[j], k)))
    return errors


@kernel
def follow_poses(
    joints: Records, frame: int, link: Floats, poses: Floats, start: Floats
) -> tuple[Floats, Ints]:
    """Differential IK along (N, 4, 3) closely spaced poses, from the configuration `start`.

    Returns:
        Sixteen (N, dof) joint paths, and how many poses each reaches. The first moves the joints as little as
            it can, and each of the others also drifts one joint one way in the null space.
    """
    dof, zero, targets = len(joints), spread(0.0), np.zeros(1, TARGET)
    target = targets[0]  # A record does not keep its array alive: the last use has to name the array.
    q, null_step, mobility, frames = (
        stack(zero, dof),
        stack(zero, dof),
        stack(zero, dof),
        stack(base_frame(), dof + 1),
    )
    paths, lengths = np.empty((WIDTH, len(poses), dof)), np.ones(WIDTH, np.int64)
    target.frame, target.weights[0], target.weights[1] = frame, 1.0, TURN_WEIGHT
    for j in range(dof):
        q[j], mobility[j] = spread(start[j]), spread(1.0)
        for k in range(WIDTH):
            paths[k, 0, j] = start[j]
    for n in range(1, len(poses)):
        for i in range(4):
            for axis in range(3):
                target.link[i, axis] = link[i, axis]
                target.region[i, axis] = target.orientation[i, axis] = poses[n, i, axis]
        error = zero
        for step in range(6):
            for j in range(dof):
                side = lane_numbers() - (2 * j + 1.5)
                null_step[j] = where(abs(side) < 1.0, side * (0.0 if step else 2 * _DRIFT), 0.0)
            forward(joints, q, frames)
            error = _step(joints, targets, frames, null_step, mobility, q)
        for k in range(WIDTH):
            good = lengths[k] == n and lane(error, k) < 1e-9
            for j in range(dof):
                paths[k, n, j] = (
                    min(joints[j].upper, max(joints[j].lower, lane(q[j], k)))
                    if moves(joints, j, frame)
                    else start[j]
                )
                good = good and abs(paths[k, n, j] - paths[k, n - 1, j]) < _JUMP
            lengths[k] += good
    return paths, lengths
