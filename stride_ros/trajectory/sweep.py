"""Continuous collision checking: prove that a trajectory keeps its clearance at every instant.

Over a short interval dt, no point of a part leaves the chord between its two end positions by more than its
acceleration times dt² / 8. So the part stays within that distance of the convex hull of its two poses, and
one distance query covers the interval. An interval that this cannot prove is subdivided.
A moving obstacle is checked where it will be, in the frame in which it stands still.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from stride_ros.arrays import Records
from stride_ros.collision.exact import carrier, distance, rough_distance, seen_from, shape_distance
from stride_ros.collision.separation import next_instant, separation
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.supports import is_supported, support_at
from stride_ros.robot.kinematics import base_frame, forward, moves, zero_vector
from stride_ros.scene.sdf import enclosing_box, moving_shapes, overlapping
from stride_ros.simd.frames import Frame, frame_lane, place, read_frame, unrotate
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    bits,
    first_bit,
    following,
    lane,
    lane_numbers,
    larger,
    skip,
    smaller,
    spread,
    sqrt,
    stack,
    where,
    with_lane,
)
from stride_ros.simd.vectors import Vector, dot, read, vector, widen
from stride_ros.trajectory.quintics import Quintics, quintic, travel
from stride_ros.trajectory.straight_runs import StraightRun, gap_beside, straight_run

TOUCHING = 1e-4
"""A gap narrower than this [m] counts as contact."""
NEAR_AN_END = 0.25
"""A pair is near an end while the joints between its two members are within this of it [rad or m]."""
END_SHARE = 0.8
"""A pair that is closer than the clearance at an end keeps this share of its gap there: near that end, and
for as long as the tool runs straight from it."""

_ROUNDING = 2e-5  # m: twenty times what float32 kinematics lose
_INTERVALS = WIDTH - 1
_FIRST_STEP = 0.06  # rad
_DEPTH = 4


class _Window(NamedTuple):
    """Sixteen instants: joint positions, frames, and bounds over the fifteen intervals between them."""

    q: Stack
    frames: Stack
    speed: Stack
    acceleration: Stack


class _Ends(NamedTuple):
    """The two ends of a curve, in the first and last lanes, and the straight runs that begin and end it.

    The last frame of each arm has a pair of `runs`, at the frame's index.
    """

    q: Stack
    frames: Stack
    runs: Stack


@inner
def _sample_window(
    space: CollisionSpace, curve: Quintics, begin: float, step: float, window: _Window
) -> None:
    """Fill a window with sixteen instants `step` apart. Its speed bounds are per step, not per second."""
    times, last, dof = curve.times, len(curve.times) - 2, len(space.arm.joints)
    for j in range(dof):
        window.q[j] = window.speed[j] = window.acceleration[j] = spread(0.0)
    n = 0
    for k in range(WIDTH):
        while n < last and times[n + 1] <= begin + k * step:
            n += 1
        u = min(1.0, (begin + k * step - times[n]) / (times[n + 1] - times[n]))
        for j in range(dof):
            m, speed, acceleration = n, curve.bounds[n, j, 2], curve.bounds[n, j, 3]
            while m < last and times[m + 1] < begin + (k + 1) * step:
                m += 1
                speed, acceleration = (
                    max(speed, curve.bounds[m, j, 2]),
                    max(acceleration, curve.bounds[m, j, 3]),
                )
            window.q[j] = with_lane(window.q[j], k, quintic(curve.coefficients[n, j], u)[0])
            window.speed[j] = with_lane(window.speed[j], k, speed * step)
            window.acceleration[j] = with_lane(window.acceleration[j], k, acceleration * step * step)
    forward(space.arm.joints, window.q, window.frames)


@inline
def _through_joint(
    joints: Records, window: _Window, i: int, lever: float, bounds: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """Bounds on a point's speed and acceleration beyond a joint at `lever` from it, given those before."""
    (carried, acceleration), speed = bounds, window.speed[i]
    if joints[i].prismatic:
        return carried + speed, acceleration + window.acceleration[i]
    added = lever * (window.acceleration[i] + speed * speed) + 2.0 * speed * carried
    return carried + lever * speed, acceleration + added


@inner
def _chord_error(space: CollisionSpace, window: _Window, part: Any, seen_from_frame: int) -> Lanes:
    """How far a point of the part can leave its chord in each interval."""
    joints, centre = space.arm.joints, read(part.centre, 0)
    lever = dot(centre, centre) ** 0.5 + part.radius
    # Joint by joint from the part to the other frame: down its own arm, and then up the other's, if any.
    bounds, frame = (spread(0.0), spread(0.0)), part.frame
    while frame and not moves(joints, frame - 1, seen_from_frame):
        bounds = _through_joint(joints, window, frame - 1, lever, bounds)
        lever, frame = lever + joints[frame - 1].length, joints[frame - 1].parent
    for i in range(frame, seen_from_frame):
        if moves(joints, i, seen_from_frame):
            lever += joints[i].length
            bounds = _through_joint(joints, window, i, lever, bounds)
    return bounds[1] / 8 + _ROUNDING


@inline
def _swept_ball(centre: Vector, radius: float) -> tuple[Vector, Lanes]:
    """A ball about another's positions at each two successive instants."""
    half = (next_instant(centre) - centre) * 0.5
    return centre + half, sqrt(dot(half, half)) + radius


@inline
def _run_of(joints: Records, ends: _Ends, frame: int, end: int) -> StraightRun:
    """The straight run of the arm that a frame belongs to."""
    first, last = ends.runs[joints[max(frame - 1, 0)].last_frame]
    run: StraightRun = last if end else first
    return run


@inline
def _within(run: StraightRun, times: Lanes) -> Lanes:
    """Positive at the times of a run."""
    return smaller(times - run.begin, run.end - times)


@inner
def _required(
    space: CollisionSpace, ends: _Ends, window: _Window, times: Lanes, pair: tuple[int, int], clearance: float
) -> tuple[Lanes, Lanes]:
    """The gap that the pair must keep at each instant, and throughout each interval.

    An interval is near an end only if all of it is. Its two instants may be near different ends.
    """
    part, other = space.arm.parts[pair[0]], pair[1]
    joints, other_frame = space.arm.joints, carrier(space, other)
    required, throughout = spread(clearance), spread(clearance)
    for end in 0, WIDTH - 1:
        run, away, furthest = _run_of(joints, ends, part.frame, end), spread(0.0), spread(0.0)
        other_run = _run_of(joints, ends, other_frame, end) if other_frame else run
        own, others = _within(run, times), _within(other_run, times)
        straight = larger(own, others) > 0.0
        stays_straight = larger(smaller(own, following(own)), smaller(others, following(others))) > 0.0
        for j in range(max(part.frame, other_frame)):
            if moves(joints, j, part.frame) != moves(joints, j, other_frame):
                offset = abs(window.q[j] - lane(ends.q[j], end))
                away = larger(offset, away)
                furthest = larger(larger(offset, following(offset)) + window.acceleration[j] / 8, furthest)
        near = where(straight, 0.0, away) < NEAR_AN_END
        stays_near = where(stays_straight, 0.0, furthest) < NEAR_AN_END
        if bits(near):
            pose = frame_lane(seen_from(space, other, ends.frames, part.frame), end)
            support = support_at(space, pair[0], other, pose, clearance)
            if support < 0:
                gap = distance(space, other, part, pose, pose, 0.0, clearance + 2 * _ROUNDING)
            else:
                gap = shape_distance(
                    space, other, part, pose, pose, 0.0, clearance + 3 * _ROUNDING, support, 0
                )
            if TOUCHING <= gap < clearance + 2 * _ROUNDING:
                kept = min(END_SHARE * gap, gap - 2 * _ROUNDING)
                required = where(near, smaller(required, kept), required)
                throughout = where(stays_near, smaller(throughout, kept), throughout)
            elif bits(straight) and other < len(space.world.shapes):
                gap = gap_beside(space, part, frame_lane(ends.frames[part.frame], end), run, clearance)
                if gap < clearance:
                    required = where(straight, smaller(required, END_SHARE * gap), required)
                    throughout = where(stays_straight, smaller(throughout, END_SHARE * gap), throughout)
    return required, throughout


@inline
def _keeps_gap(
    space: CollisionSpace,
    pair: tuple[int, int],
    early: Frame,
    late: Frame,
    gap: float,
    stray: float,
    clearance: float,
) -> bool:
    """Whether a pair is proven to keep a gap between two poses, outright or by a support contact."""
    wanted = gap + stray
    if distance(space, pair[1], space.arm.parts[pair[0]], early, late, wanted, wanted) >= wanted:
        return True
    return is_supported(space, pair, early, late, gap, stray, clearance)


@inner
def _unproven(
    space: CollisionSpace,
    ends: _Ends,
    window: _Window,
    span: tuple[float, float, int],
    pair: tuple[int, int],
    clearance: float,
) -> int:
    """Which of the span's intervals need subdividing, as bits; or ~k if instant k is too close."""
    part, other, (begin, step, count) = space.arm.parts[pair[0]], pair[1], span
    poses = seen_from(space, other, window.frames, part.frame)
    moving = other < len(space.world.shapes) and space.world.shapes[other].moving != 0
    margin, growth, times = spread(0.0), 0.0, lane_numbers() * step + begin
    if moving:  # Seen from the shape, its constant velocity adds nothing to the part's acceleration.
        shape = space.world.shapes[other]
        drift = unrotate(read_frame(shape.frame), read(shape.velocity, 0))
        poses = poses[0], poses[1], poses[2], poses[3] - widen(drift) * times
        margin, growth = times * shape.margin_rate + shape.margin, shape.margin_rate * step
    stray = _chord_error(space, window, part, carrier(space, other))
    centre, radius = _swept_ball(place(poses, read(part.centre, 0)), part.radius)
    ample = stray + margin + (clearance + growth)
    suspects = ~bits(rough_distance(space, other, centre) > radius + ample) & ((1 << count) - 1)
    if suspects:
        suspects &= ~bits(separation(space, other, part, poses, centre) > ample)
    if not suspects:
        return 0
    if moving:
        required, between = margin + clearance, following(margin) + clearance
    else:
        required, between = _required(space, ends, window, times, pair, clearance)
    unproven = 0
    while suspects:
        k = first_bit(suspects)
        suspects &= suspects - 1
        early, late, least = frame_lane(poses, k), frame_lane(poses, k + 1), float(lane(required, k))
        throughout = float(lane(between, k))
        if not _keeps_gap(space, pair, early, late, throughout, float(lane(stray, k)), clearance):
            if not _keeps_gap(space, pair, early, early, least, _ROUNDING, clearance):
                return int(~k)
            unproven |= 1 << k
    return unproven


@inner
def _pair_contact(
    space: CollisionSpace,
    curve: Quintics,
    windows: tuple[_Ends, _Window, _Window],
    span: tuple[float, float, int],
    pair: tuple[int, int],
    clearance: float,
) -> float:
    """A time in the span's window at which the pair is not proven clear, or -1."""
    ends, window, closer = windows
    begin, step, count = span
    waiting, depth = stack((0, 0.0, 0.0), _DEPTH), 0
    while True:
        unproven = _unproven(space, ends, window, (begin, step, count), pair, clearance)
        if unproven < 0:
            return begin + ~unproven * step
        if unproven and depth == _DEPTH - 1:
            return begin + float(first_bit(unproven)) * step
        while not unproven:
            if depth == 0:
                return -1.0
            depth -= 1
            unproven, begin, step = waiting[depth]
        waiting[depth] = unproven & (unproven - 1), begin, step
        begin, step = begin + first_bit(unproven) * step, step / _INTERVALS
        depth, window, count = depth + 1, closer, _INTERVALS
        _sample_window(space, curve, begin, step, window)


@inline
def _may_meet(centres: Stack, radii: Stack, first: int, second: int, clearance: float) -> bool:
    """Whether the balls about two parts come within the clearance in any interval."""
    apart, reach = centres[first] - centres[second], radii[first] + radii[second] + clearance
    return bool(bits(dot(apart, apart) > reach * reach) != (1 << WIDTH) - 1)


@kernel
def first_contact(space: CollisionSpace, curve: Quintics, clearance: float) -> tuple[float, int, int]:
    """A time at which the clearance is not proven, with the part and the `other` (see `exact`); or -1."""
    arm, world, dof, duration = space.arm, space.world, len(space.arm.joints), curve.times[-1]
    q, frames = stack(spread(0.0), 9 * dof), stack(base_frame(), 3 * (dof + 1))
    no_run = StraightRun(0.0, 0.0, vector(0, 0, 0))
    runs = stack((no_run, no_run), dof + 1)
    for tip in range(1, dof + 1):
        if arm.joints[tip - 1].last_frame == tip:
            runs[tip] = (
                straight_run(arm.joints, curve, tip, False),
                straight_run(arm.joints, curve, tip, True),
            )
    windows = (
        _Ends(q, frames, runs),
        _Window(skip(q, 3 * dof), skip(frames, dof + 1), skip(q, 4 * dof), skip(q, 5 * dof)),
        _Window(skip(q, 6 * dof), skip(frames, 2 * dof + 2), skip(q, 7 * dof), skip(q, 8 * dof)),
    )
    _sample_window(
        space, curve, 0.0, duration / _INTERVALS, _Window(q, frames, skip(q, dof), skip(q, 2 * dof))
    )
    length = 0.0
    for segment in range(len(curve.bounds)):
        length += travel(curve, segment)
    count = int(length / _FIRST_STEP) + 1
    step, window = duration / count, windows[1]
    # For each part, a ball in the base frame that holds it throughout each interval.
    centres, radii = stack(zero_vector(), len(arm.parts)), stack(spread(0.0), len(arm.parts))
    for first in range(0, count, _INTERVALS):
        span = first * step, step, min(_INTERVALS, count - first)
        _sample_window(space, curve, first * step, step, window)
        for p in range(len(arm.parts)):
            part = arm.parts[p]
            centre, radius = _swept_ball(place(window.frames[part.frame], read(part.centre, 0)), part.radius)
            centres[p], radii[p] = centre, radius + _chord_error(space, window, part, 0)
            if part.body < 0:
                continue
            low, high = enclosing_box(centre, radii[p] + clearance)
            for block in range(len(world.bounds)):
                near = overlapping(world, block, low, high) | moving_shapes(world, block)
                near &= space.checked_pairs[part.body, block]
                while near:
                    other = block * WIDTH + first_bit(near)
                    near &= near - 1
                    time = _pair_contact(space, curve, windows, span, (p, other), clearance)
                    if time >= 0:
                        return time, p, other
        for pair in range(len(arm.pairs)):
            still, moving = arm.bodies[arm.pairs[pair, 0]], arm.bodies[arm.pairs[pair, 1]]
            for p in range(moving.first_part, moving.last_part):
                for s in range(still.first_part, still.last_part):
                    if not _may_meet(centres, radii, p, s, clearance):
                        continue
                    other = len(world.shapes) + s
                    time = _pair_contact(space, curve, windows, span, (p, other), clearance)
                    if time >= 0:
                        return time, p, other
        for pair in range(len(arm.capsule_pairs)):
            s, p = arm.capsule_pairs[pair, 0], arm.capsule_pairs[pair, 1]
            if _may_meet(centres, radii, p, s, clearance):
                time = _pair_contact(space, curve, windows, span, (p, len(world.shapes) + s), clearance)
                if time >= 0:
                    return time, p, len(world.shapes) + s
    return -1.0, 0, 0
