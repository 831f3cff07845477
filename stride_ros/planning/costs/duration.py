"""The cost term for the motion's duration and smoothness."""

from __future__ import annotations

from math import inf
from typing import Any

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
def _per_speed(joint: Any, weights: CostWeights) -> float:
    return float(1 / (joint.velocity * weights.duration))


@inline
def _per_push(joint: Any, weights: CostWeights) -> float:
    return float(1 / (joint.acceleration * weights.duration**2))


@inline
def duration_term(
    space: CollisionSpace, weights: CostWeights, samples: PathSamples, gradient: SampleGradient
) -> tuple[Lanes, Lanes]:
    """The squared factor by which the arm would have to slow down here, in an 8-norm, plus smoothness."""
    joints, (_, slope, bend, frames), (by_q, by_slope, by_bend) = space.arm.joints, samples, gradient[:3]
    flange = flange_load(joints, frames, slope, weights.duration, by_q, by_slope) + 1e-12
    powers, rough = flange, spread(0.0)
    for j in range(len(joints)):
        speed, push = slope[j] * _per_speed(joints[j], weights), bend[j] * _per_push(joints[j], weights)
        speed_4, push_2 = speed * speed * (speed * speed), push * push
        powers, rough = powers + speed_4 * speed_4 + push_2 * push_2, rough + push_2
    slowdown, share = sqrt(sqrt(powers)), 1.0 / powers
    outer = slowdown * share
    flange_curvature = outer * (7.0 - 6.0 * flange * share) / (64.0 * flange)
    for j in range(len(joints)):
        per_speed, per_push = _per_speed(joints[j], weights), _per_push(joints[j], weights)
        speed_2, push_2 = slope[j] * slope[j] * per_speed**2, bend[j] * bend[j] * per_push**2
        on_slope, on_bend = outer * speed_2 * speed_2 * speed_2, 0.5 * outer * push_2
        gradient.slope_curvature[j] = flange_curvature * by_slope[j] * by_slope[j] + per_speed**2 * (
            7.0 * on_slope - 6.0 * on_slope * (speed_2 * speed_2 * share) * (speed_2 * speed_2)
        )
        gradient.bend_curvature[j] = per_push**2 * (
            on_bend * (3.0 - 2.0 * push_2 * push_2 * share) + 2 * weights.smoothness
        )
        by_q[j] *= 0.125 * outer
        by_slope[j] = by_slope[j] * (0.125 * outer) + on_slope * slope[j] * per_speed**2
        by_bend[j] = (on_bend + 2 * weights.smoothness) * bend[j] * per_push**2
    return 0.5 * slowdown + weights.smoothness * rough, spread(inf)
