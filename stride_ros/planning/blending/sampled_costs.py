"""The costs of a blended motion that need the arm's kinematics: obstacles, guides and the links' speeds."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from stride_ros.arrays import Floats, Records
from stride_ros.collision.moving import moving_cost
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import collision_cost
from stride_ros.planning.blending.costs import BlendProblem
from stride_ros.planning.blending.guides import guide_cost
from stride_ros.planning.blending.segments import Segments, add_position_term, add_speed_term, position, slope
from stride_ros.planning.costs.duration import flange_load
from stride_ros.planning.kinodynamic.banded import NormalEquations
from stride_ros.planning.kinodynamic.costs import Barrier, smooth_ramp, speed_cost
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, Stack, lane, spread, stack, with_lane


class CostBuffers(NamedTuple):
    """What one evaluation of the cost fills. `gradient` and `hessian` are by the joints at one sample."""

    segments: Segments
    system: NormalEquations
    gradient: Floats
    hessian: Floats


class _Chunk(NamedTuple):
    """Up to sixteen samples, from `first` on, with their positions, velocities, frames and times."""

    first: int
    size: int
    q: Stack
    v: Stack
    frames: Stack
    times: Stack  # Not by value: LLVM misaligns lanes that no register is left to pass.


@inner
def _chunk_size(samples: Records, first: int) -> int:
    """How many samples from this one on have the same penalty, and fit the lanes."""
    size, most = 1, min(WIDTH, len(samples) - first)
    while size < most and samples[first + size].careful == samples[first].careful:
        size += 1
    return size


@inner
def _add_delay(system: NormalEquations, gaps: Floats, sample: Any, cost: float, by_time: float) -> None:
    """Add a cost's dependence on every earlier gap. A diagonal bound stands in for its dense Hessian."""
    block = system.band.shape[1] // 4
    for g in range(sample.gap + 1):
        by_gap = by_time * gaps[g + 2] * (sample.share if g == sample.gap else 1.0)
        system.gradient[(g + 2) * block] += by_gap
        system.band[(g + 2) * block, 0] += (sample.gap + 1) * by_gap * by_gap / (2 * cost)


@inner
def _place_cost(
    space: CollisionSpace,
    problem: BlendProblem,
    firmness: float,
    gaps: Floats,
    chunk: _Chunk,
    row: int,
    work: CostBuffers,
) -> tuple[float, int]:
    """The cost of obstacles and guides, and the row of the guides' points that the last sample is near."""
    (segments, system, gradient, hessian), joints, zero = work, space.arm.joints, spread(0.0)
    dof, cost, avoids = len(joints), 0.0, 0.0
    pushed, dodged, clearances = stack(zero, dof), stack(zero, dof), stack(zero, dof + 1)
    for j in range(dof):
        pushed[j] = dodged[j] = zero
    for k in range(chunk.size):
        avoids += problem.samples[chunk.first + k].avoids
    hinge = problem.tight if problem.samples[chunk.first].careful else problem.still
    near = collision_cost(space, chunk.frames, hinge, pushed, clearances)[0] if avoids else zero
    passing, by_time = moving_cost(space, chunk.frames, chunk.times[0], problem.moving, dodged)
    for k in range(chunk.size):
        sample = problem.samples[chunk.first + k]
        weight, crossed = sample.avoids * sample.span, sample.span * float(lane(passing, k))
        close = weight * float(lane(near, k)) + crossed
        cost += close
        if crossed > 1e-8:
            _add_delay(system, gaps, sample, crossed, sample.span * lane(by_time, k))
        if close > 1e-8 or sample.guide >= 0:
            for j in range(dof):
                gradient[j] = weight * lane(pushed[j], k) + sample.span * lane(dodged[j], k)
            for j in range(dof):
                for i in range(dof):
                    hessian[j, i] = gradient[j] * gradient[i] / (2 * close + 1e-8)
            if sample.guide >= 0:
                guide, at = problem.guides[sample.guide], (chunk.q, chunk.frames, k)
                value, row = guide_cost(joints, guide, problem.points, at, row, firmness, gradient, hessian)
                cost += value
            add_position_term(system, segments, sample.gap, sample.share, gradient, hessian)
    return cost, row


@inner
def _speeds_cost(
    problem: BlendProblem, barrier: Barrier, gaps: Floats, chunk: _Chunk, work: CostBuffers
) -> float:
    """The cost of the flange's speed and the envelopes, and a barrier at the speed of a capped link."""
    dof, zero, cost, leg = problem.tables.shape[1], spread(0.0), 0.0, -1
    by_q, by_v, cap_by_q, cap_by_v = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    speeding = spread(0.0)
    powers = spread(0.0)
    for k in range(chunk.size):
        sample = problem.samples[chunk.first + k]
        if sample.leg != leg:
            leg = sample.leg
            speeding = speed_cost(problem.tables[leg], chunk.frames, chunk.q, chunk.v, by_q, by_v)
            powers = flange_load(problem.caps[leg], chunk.frames, chunk.v, 1.0, cap_by_q, cap_by_v)
        span, gap, fast, power = (
            sample.span,
            gaps[sample.gap + 2],
            float(lane(speeding, k)),
            float(lane(powers, k)),
        )
        cost += span * fast
        if fast > 1e-7:
            add_speed_term(
                work.system, work.segments, sample, gap, (by_q, by_v, k), (span, span / (2 * fast), 0.0)
            )
        if power > 0:
            share, stiffness, width = power**0.125, barrier.stiffness * span, barrier.width
            excess, rise = smooth_ramp(share - 1, width)
            least = smooth_ramp(-1.0, width)[0]  # At rest, as if there were no cap.
            cost += stiffness * (0.5 * ((share - 1) * excess + least) + width**2 * math.log(excess / least))
            per_power, square = share / (8 * power), 0.0
            for j in range(dof):
                square += (lane(cap_by_v[j], k) * per_power) ** 2
            # A speed also curves across the way of travel, as a norm does.
            push, bend = stiffness * excess * per_power, stiffness * excess * square / max(share, 0.1)
            factors = push, stiffness * rise * per_power**2, bend
            add_speed_term(work.system, work.segments, sample, gap, (cap_by_q, cap_by_v, k), factors)
    return cost


@inner
def sampled_cost(
    space: CollisionSpace,
    problem: BlendProblem,
    barrier: Barrier,
    firmness: float,
    gaps: Floats,
    work: CostBuffers,
) -> float:
    """The sum of those costs at all the samples. `firmness` scales the guides' stiffness."""
    joints, samples, cubics, zero = space.arm.joints, problem.samples, work.segments.cubics, spread(0.0)
    dof, cost, row = len(joints), 0.0, 0
    q, v, frames, clock = (
        stack(zero, dof),
        stack(zero, dof),
        stack(base_frame(), dof + 1),
        stack(0.0, len(gaps)),
    )
    times = stack(zero, 1)
    for g in range(len(gaps) - 4):
        clock[g] = clock[g - 1] + gaps[g + 1] if g else 0.0
    first = 0
    while first < len(samples):
        chunk = _Chunk(first, _chunk_size(samples, first), q, v, frames, times)
        times[0] = zero
        for j in range(dof):
            place = speed = zero
            for k in range(WIDTH):
                sample = samples[first + min(k, chunk.size - 1)]
                g, u = sample.gap, sample.share
                place = with_lane(place, k, position(cubics, g, 0, j, u))
                speed = with_lane(speed, k, slope(cubics, g, 0, j, u, sample.reach) / gaps[g + 2])
                if not j:
                    times[0] = with_lane(times[0], k, clock[g] + u * gaps[g + 2])
            q[j], v[j] = place, speed
        forward(joints, q, frames)
        value, row = _place_cost(space, problem, firmness, gaps, chunk, row, work)
        cost += value + _speeds_cost(problem, barrier, gaps, chunk, work)
        first += chunk.size
    return cost
