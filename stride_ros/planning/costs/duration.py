"""The cost term for the motion's duration and smoothness."""

from __future__ import annotations

from math import inf

from stride_ros.arrays import Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.costs.term import CostWeights, PathSamples, SampleGradient
from stride_ros.robot.kinematics import joint_twist, zero_vector
from stride_ros.simd.frames import place
from stride_ros.simd.jit import inline
from stride_ros.simd.lanes import Lanes, Stack, spread, sqrt
from stride_ros.simd.vectors import cross, dot, read


@inline
def flange_load(
    joints: Records, frames: Stack, slope: Stack, duration: float, by_q: Stack, by_slope: Stack
) -> Lanes:
    """The eighth power of the flange's speed over its limit. It fills in that power's derivatives."""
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
