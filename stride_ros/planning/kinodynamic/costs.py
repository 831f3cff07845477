"""The cost of a spline in time, in seconds: its duration, plus penalties for limits and for obstacles."""

from __future__ import annotations

import math
from typing import NamedTuple

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.moving import moving_cost
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.planning.costs.duration import flange_load
from stride_ros.planning.kinodynamic.banded import NormalEquations, add_joint_term, add_square
from stride_ros.planning.kinodynamic.spline import ORDERS
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    highest,
    lane,
    larger,
    spread,
    sqrt,
    stack,
    where,
    with_lane,
)

_SMOOTHNESS = 0.02  # s for each second at the acceleration or jerk limit
_SPEED_AIM, _ENVELOPE_AIM = 0.975, 0.925  # of the flange's limit and of the envelope, which are only sampled
_CREEP = 0.05  # rad/s
_SPEED_WEIGHT = 1500.0
_DAMPING = 0.3  # s/rad², for each second


class Table(NamedTuple):
    """What `spline.tabulate` fills, with the derivatives of `rows` and `times` by the log of the scale."""

    rows: Floats
    firsts: Ints
    times: Floats
    rows_by_scale: Floats
    times_by_scale: Floats


class Barrier(NamedTuple):
    """A logarithmic barrier inside a limit that becomes a quadratic penalty outside it.

    Attributes:
        stiffness: The penalty's second derivative by the fraction of the limit.
        width: The fraction of the limit over which the one turns into the other.
    """

    stiffness: float
    width: float


@inline
def weighted_sum(rows: Floats, row: int, control: Floats, first: int, joint: int) -> float:
    value = 0.0
    for k in range(4):
        value += rows[row, k] * control[first + k, joint]
    return value


@inline
def smooth_ramp(excess: float, width: float) -> tuple[float, float]:
    """A smooth max(excess, 0), and its slope."""
    root = math.sqrt(excess * excess + 4 * width * width)
    value = 0.5 * (excess + root)
    return value, value / root


@inner
def limit_cost(
    bounds: Floats,
    barrier: Barrier,
    gaps: Floats,
    table: Table,
    control: Floats,
    system: NormalEquations,
    linearise: bool,
) -> float:
    """The cost of nearing the (2, ORDERS, dof) bounds, given as their middles and half widths."""
    dof, (stiffness, width), cost = control.shape[1], barrier, 0.0
    for row in range(ORDERS * len(gaps)):
        order, first, product = row % ORDERS, table.firsts[row], 1.0
        smoothness = _SMOOTHNESS * gaps[row // ORDERS] if order >= 2 else 0.0
        for j in range(dof):
            per_unit = 1 / bounds[1, order, j]
            share = (weighted_sum(table.rows, row, control, first, j) - bounds[0, order, j]) * per_unit
            (up, up_slope), (down, down_slope) = smooth_ramp(share - 1, width), smooth_ramp(-share - 1, width)
            cost += 0.5 * stiffness * ((share - 1) * up - (share + 1) * down) + smoothness * share * share
            product *= up * down / width**4
            if linearise:
                slope = (stiffness * (up - down) + 2 * smoothness * share) * per_unit
                curvature = (stiffness * (up_slope + down_slope) + 2 * smoothness) * per_unit**2
                by_scale = weighted_sum(table.rows_by_scale, row, control, first, j)
                if order == 0:
                    curvature += _DAMPING * gaps[row // ORDERS]
                add_joint_term(system, first * dof + j, table.rows[row], by_scale, slope, curvature)
                system.border[-1] += order * abs(slope * by_scale)
        cost += stiffness * width * width * math.log(product)
    return cost


@inline
def speed_cost(joints: Records, frames: Stack, q: Stack, v: Stack, by_q: Stack, by_v: Stack) -> Lanes:
    """The penalty for the flange's speed and for the joints' envelopes, and its derivatives."""
    power = flange_load(joints, frames, v, _SPEED_AIM, by_q, by_v) + 1e-12
    share = sqrt(sqrt(sqrt(power)))
    excess = larger(share - 1.0, 0.0)
    cost, outer = excess * excess, _SPEED_WEIGHT * excess * share / (8.0 * power)
    for j in range(len(joints)):
        joint, by_q[j], by_v[j] = joints[j], by_q[j] * outer, by_v[j] * outer
        if joint.envelope_offset > 0:
            side = where(v[j] > 0.0, spread(1.0), -1.0)
            room = where(v[j] > 0.0, joint.envelope_upper - q[j], q[j] - joint.envelope_lower)
            braking = sqrt(larger(room, 1e-4) * joint.envelope_gain)
            allowed = larger(braking - joint.envelope_offset, 0.0) * _ENVELOPE_AIM
            # The excess counts as a share of what is allowed, which near a bound is very little.
            per_unit = 1.0 / (allowed + _CREEP)
            excess = larger(abs(v[j]) - allowed, 0.0) * per_unit
            cost, push = cost + excess * excess, side * excess * (_SPEED_WEIGHT * per_unit)
            by_v[j] += push
            narrowing = 0.5 * _ENVELOPE_AIM * joint.envelope_gain / braking
            by_q[j] += where(allowed > 0.0, push * (1.0 + excess) * narrowing, 0.0)
    return cost * (0.5 * _SPEED_WEIGHT)


@inline
def _add_sample(
    system: NormalEquations,
    table: Table,
    control: Floats,
    row: int,
    k: int,
    term: tuple[float, float, Stack, Stack],
    scratch: Floats,
) -> None:
    """Add lane k of a term at the sample of `row`: cost, weight, and derivatives by q and by v."""
    (cost, weight, by_q, by_v), dof, first = term, control.shape[1], table.firsts[row]
    for j in range(dof):
        push, drag = weight * lane(by_q[j], k), weight * lane(by_v[j], k)
        for i in range(4):
            scratch[i * dof + j] = push * table.rows[row, i] + drag * table.rows[row + 1, i]
        scratch[-1] += push * weighted_sum(table.rows_by_scale, row, control, first, j)
        scratch[-1] += drag * weighted_sum(table.rows_by_scale, row + 1, control, first, j)
    add_square(system, first * dof, scratch, weight * cost)


@inner
def sampled_cost(
    space: CollisionSpace,
    hinges: tuple[Hinge, Hinge],
    firmness: float,
    gaps: Floats,
    table: Table,
    control: Floats,
    system: NormalEquations,
    scratch: Floats,
    linearise: bool,
) -> tuple[float, float]:
    """The cost of obstacles and of speeds, and the spheres' least clearance from what stands still."""
    joints, dof, zero, samples = space.arm.joints, control.shape[1], spread(0.0), len(table.times)
    q, v, pushed, none = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    by_q, by_v, frames, clearances = (
        stack(zero, dof),
        stack(zero, dof),
        stack(base_frame(), dof + 1),
        stack(zero, dof + 1),
    )
    cost, least = 0.0, math.inf
    for chunk in range(0, samples, WIDTH):
        times = zero
        for j in range(dof):
            q[j] = v[j] = none[j] = zero
        for k in range(WIDTH):
            row, times = ORDERS * len(gaps) + 2 * (chunk + k), with_lane(times, k, table.times[chunk + k])
            for j in range(dof):
                q[j] = with_lane(q[j], k, weighted_sum(table.rows, row, control, table.firsts[row], j))
                v[j] = with_lane(v[j], k, weighted_sum(table.rows, row + 1, control, table.firsts[row], j))
        forward(joints, q, frames)
        still, clearance = collision_cost(space, frames, hinges[0], pushed, clearances)
        moving, by_time = moving_cost(space, frames, times, hinges[1], pushed)
        speeding, least = speed_cost(joints, frames, q, v, by_q, by_v), min(least, -highest(-clearance))
        for k in range(WIDTH):
            n, near, fast = chunk + k, float(lane(still + moving, k)), float(lane(speeding, k))
            row, weight = (
                ORDERS * len(gaps) + 2 * n,
                gaps[int((n + 0.5) * len(gaps) / samples)] * len(gaps) / samples,
            )
            cost += weight * (near + firmness * fast)
            if linearise and near > 1e-6:
                scratch[-1] = weight * lane(by_time, k) * table.times_by_scale[n]
                _add_sample(system, table, control, row, k, (near, weight, pushed, none), scratch)
            if linearise and fast > 1e-6:
                scratch[-1] = 0.0
                _add_sample(system, table, control, row, k, (fast, firmness * weight, by_q, by_v), scratch)
    return cost, least
