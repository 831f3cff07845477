"""The cost term for the motion's duration and smoothness."""

from __future__ import annotations

from math import inf

from stride_ros.arrays import Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.costs.term import CostWeights, PathSamples, SampleGradient
from stride_ros.robot.dynamics import limited_point, point_velocity
from stride_ros.robot.kinematics import joint_twist, moves, zero_vector
from stride_ros.simd.frames import place
from stride_ros.simd.jit import inline
from stride_ros.simd.lanes import Lanes, Stack, spread, sqrt
from stride_ros.simd.vectors import cross, dot


@inline
def flange_load(
    joints: Records, frames: Stack, slope: Stack, duration: float, by_q: Stack, by_slope: Stack
) -> Lanes:
    """The sum of the eighth powers of what `flange_share` compares. It fills in that sum's derivatives."""
    load = spread(0.0)
    for j in range(len(joints)):
        by_q[j] = by_slope[j] = spread(0.0)
    for number in range(2 * len(joints)):
        last = number // 2
        limit, local = limited_point(joints[last], number % 2)
        if limit < 1e30:
            point = place(frames[last + 1], local)
            moving, scale = (
                point_velocity(joints, frames, slope, last + 1, point),
                1 / (limit * duration) ** 2,
            )
            square = dot(moving, moving) * scale
            pull, spin = moving * (8 * scale * square * square * square), zero_vector()
            for j in range(last + 1):
                if not moves(joints, j, last + 1):
                    continue
                linear, axis = joint_twist(joints[j].prismatic, frames[j + 1], point)
                by_slope[j] += dot(pull, linear)
                by_q[j] += dot(pull, cross(axis, moving) + cross(spin, linear))
                moving, spin = moving - linear * slope[j], spin + axis * slope[j]
            load += square * square * square * square
    return load


@inline
def duration_term(
    space: CollisionSpace, weights: CostWeights, samples: PathSamples, gradient: SampleGradient
) -> tuple[Lanes, Lanes]:
    """The squared factor by which the arm would have to slow down here, in an 8-norm, plus smoothness."""
    joints, (_, slope, bend, frames), (by_q, by_slope, by_bend) = space.arm.joints, samples, gradient
    powers, rough = flange_load(joints, frames, slope, weights.duration, by_q, by_slope) + 1e-12, spread(0.0)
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
    return 0.5 * slowdown + weights.smoothness * rough, spread(inf)
