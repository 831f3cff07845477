"""The cost of a path, in seconds: how long it would take, plus penalties. It guides and refines samples."""

from __future__ import annotations

from typing import NamedTuple

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import Space
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.robot.kinematics import base_frame, forward, joint_twist, zero_vector
from stride_ros.simd.frames import place
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import WIDTH, Lanes, Stack, highest, load, smaller, spread, sqrt, stack, total
from stride_ros.simd.vectors import cross, dot, read
from stride_ros.trajectory.splines import PINNED, Basis, sample_path

BOUND_MARGIN = 0.005
"""How far inside the joint bounds a path's free control points are kept [rad]."""


class Weights(NamedTuple):
    """`duration` is a guess at the motion's time [s]; it makes the other figures independent of speed."""

    hinge: Hinge
    smoothness: float
    bounds: float
    duration: float


@inline
def _flange_load(
    joints: Records, frames: Stack, slope: Stack, duration: float, by_q: Stack, by_slope: Stack
) -> Lanes:
    """The eighth power of the flange's share of its speed limit, and that power's derivatives."""
    for j in range(len(joints)):
        by_q[j] = by_slope[j] = spread(0.0)
    for last in range(len(joints)):
        if joints[last].flange_speed < 1e30:
            point, moving = place(frames[last + 1], read(joints[last].flange, 0)), zero_vector()
            for j in range(last + 1):
                moving += joint_twist(joints[j].prismatic, frames[j + 1], point)[0] * slope[j]
            scale = 1 / (joints[last].flange_speed * duration) ** 2
            square = dot(moving, moving) * scale
            pull, spin = moving * (8 * scale * square * square * square), zero_vector()
            for j in range(last + 1):
                linear, axis = joint_twist(joints[j].prismatic, frames[j + 1], point)
                by_slope[j], by_q[j] = dot(pull, linear), dot(pull, cross(axis, moving) + cross(spin, linear))
                moving, spin = moving - linear * slope[j], spin + axis * slope[j]
            return square * square * square * square
    return spread(0.0)


@inline
def _time_cost(
    joints: Records,
    frames: Stack,
    slope: Stack,
    bend: Stack,
    weights: Weights,
    by: tuple[Stack, Stack, Stack],
) -> Lanes:
    """The squared factor by which the arm would have to slow down here, in an 8-norm, plus smoothness."""
    by_q, by_slope, by_bend = by
    powers, rough = _flange_load(joints, frames, slope, weights.duration, by_q, by_slope) + 1e-12, spread(0.0)
    for j in range(len(joints)):
        per_speed, per_push = (
            1 / (joints[j].velocity * weights.duration),
            1 / (joints[j].acceleration * weights.duration**2),
        )
        speed, push = slope[j] * per_speed, bend[j] * per_push
        speed_4, push_2 = speed * speed * (speed * speed), push * push
        powers, rough = powers + speed_4 * speed_4 + push_2 * push_2, rough + push_2
        by_slope[j] += speed_4 * speed * speed * speed * (8 * per_speed)
        by_bend[j] = push_2 * push * (4 * per_push)
    slowdown = sqrt(sqrt(powers))
    outer = 0.125 * slowdown / powers
    for j in range(len(joints)):
        per_push = 1 / (joints[j].acceleration * weights.duration**2)
        by_q[j], by_slope[j] = by_q[j] * outer, by_slope[j] * outer
        by_bend[j] = by_bend[j] * outer + bend[j] * (2 * weights.smoothness * per_push**2)
    return 0.5 * slowdown + weights.smoothness * rough


@inner
def path_cost(
    space: Space, basis: Basis, weights: Weights, path: Floats, gradient: Floats
) -> tuple[float, float]:
    """Return the cost and the spheres' least clearance, and fill in the gradient by the control points."""
    joints, table, zero = space.arm.joints, basis.weights, spread(0.0)
    count, dof, samples = len(path), len(joints), table.shape[2]
    q, slope, bend, pushed = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    by = stack(zero, dof), stack(zero, dof), stack(zero, dof)
    frames, clearances, sums = stack(base_frame(), dof + 1), stack(zero, dof + 1), stack(zero, count * dof)
    for i in range(count * dof):
        sums[i] = zero
    costs, least = zero, spread(weights.hinge.soft)
    for chunk in range(samples // WIDTH):
        sample_path(basis, path, chunk, q, slope, bend)
        forward(joints, q, frames)
        value, clearance = collision_cost(space, frames, weights.hinge, pushed, clearances)
        costs += value + _time_cost(joints, frames, slope, bend, weights, by)
        least = smaller(clearance, least)
        for i in range(basis.bands[chunk, 0], basis.bands[chunk, 1]):
            at = chunk * WIDTH
            on_q, on_slope, on_bend = load(table, i, 0, at), load(table, i, 1, at), load(table, i, 2, at)
            for j in range(dof):
                sums[i * dof + j] += (pushed[j] + by[0][j]) * on_q + by[1][j] * on_slope + by[2][j] * on_bend
    scale = weights.duration / samples
    cost = total(costs) * scale
    for i in range(count):
        for j in range(dof):
            gradient[i, j] = 0.0
            if PINNED <= i < count - PINNED:
                lower, upper = joints[j].lower + BOUND_MARGIN, joints[j].upper - BOUND_MARGIN
                past = path[i, j] - min(upper, max(lower, path[i, j]))
                cost += 0.5 * weights.bounds * past * past
                gradient[i, j] = total(sums[i * dof + j]) * scale + weights.bounds * past
    return cost, -float(highest(-least))
