"""Walks that lead out of a narrow place: the hands go straight, while the arm slides along what is near.

Few straight lines in joint space leave a shelf, since turning any one joint swings the hand into a board.
"""

from __future__ import annotations

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.planning.seeds.validity import Margin, needed_clearance
from stride_ros.robot.kinematics import base_frame, forward, gather, joint_twist, moves, zero_vector
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    bits,
    first_bit,
    lane,
    larger,
    smaller,
    spread,
    sqrt,
    stack,
    where,
    with_lane,
)
from stride_ros.simd.vectors import Vector, cross, dot, vector

_STEPS = 36
_STRIDE, _LONGEST_STRIDE = 0.02, 0.06  # m of the hand in a step: with no room to spare, and with plenty
_LONGEST_TURN = 0.2  # rad in a step
_DRIFT = 0.6  # rad in a step, four times the most
_SPACING = 0.5  # rad between the nodes of a walk
_SOFT, _HARD, _HARD_WEIGHT = 0.045, 0.012, 5.0  # The penalty that pushes the arm off obstacles.
_PUSH = 4.0  # rad for each metre of clearance that is lacking, at most
_DAMPING = 0.004  # m²
_DEEPEST, _MISSES = 0.015, 4.0  # A walk ends this far past its margin [m], or after so many steps past it.
_RECENCY = 0.12  # Walks begin at the node whose share of the count is a uniform number to this power.


@inline
def _unit(way: Vector) -> Vector:
    return way * (1.0 / sqrt(dot(way, way) + 1e-9))


@inline
def _steer_hand(
    joints: Records, mobility: Floats, frames: Stack, hand: int, shift: Vector, step: Stack
) -> None:
    """Change a step of the joints, by damped least squares, so that it gives a frame's origin this shift."""
    columns, damping, zero = stack(zero_vector(), hand), spread(_DAMPING), spread(0.0)
    x, y, z = vector(damping, zero, zero), vector(zero, damping, zero), vector(zero, zero, damping)
    for j in range(hand):
        columns[j] = zero_vector()
        if moves(joints, j, hand):
            column = joint_twist(joints[j].prismatic, frames[j + 1], frames[hand][3])[0]
            columns[j] = moved = column * mobility[j]
            shift -= column * step[j]
            x, y, z = x + moved * column.x, y + moved * column.y, z + moved * column.z
    pull = vector(dot(cross(y, z), shift), dot(cross(z, x), shift), dot(cross(x, y), shift))
    pull *= 1.0 / dot(x, cross(y, z))
    for j in range(hand):
        step[j] += dot(columns[j], pull)


@inner
def _step(
    space: CollisionSpace,
    margin: Margin,
    mobility: Floats,
    course: tuple[Stack, Stack],
    q: Stack,
    after: Stack,
) -> Lanes:
    """Fill `after` with the next step of sixteen walks, and return by how much `q` exceeds its margin [m]."""
    joints, dof, zero = space.arm.joints, len(space.arm.joints), spread(0.0)
    headings, drifts = course
    frames, slopes, by_frame = stack(base_frame(), dof + 1), stack(zero, dof), stack(zero, dof + 1)
    forward(joints, q, frames)
    cost, clearance = collision_cost(space, frames, Hinge(_SOFT, 1.0, _HARD, _HARD_WEIGHT), slopes, by_frame)
    room = clearance - needed_clearance(margin, q)
    stride = smaller(larger(room + _STRIDE, 0.0), _LONGEST_STRIDE)
    square, longest = spread(1e-9), spread(_LONGEST_TURN)
    for j in range(dof):
        after[j], square = drifts[j] * mobility[j], square + slopes[j] * slopes[j] * mobility[j]
    for hand in range(1, dof + 1):
        if joints[hand - 1].last_frame == hand:
            _steer_hand(joints, mobility, frames, hand, headings[hand] * stride, after)
    push = smaller(2.0 * cost / square, (_SOFT - clearance) * _PUSH / sqrt(square))  # Newton's step, capped.
    for j in range(dof):
        after[j] -= slopes[j] * push * mobility[j]
        longest = larger(abs(after[j]), longest)
    for j in range(dof):
        moved = smaller(larger(q[j] + after[j] * (_LONGEST_TURN / longest), joints[j].lower), joints[j].upper)
        after[j] = moved if mobility[j] > 0 else q[j]
    return room


@inner
def _choose_course(joints: Records, q: Stack, randoms: Floats, headings: Stack, drifts: Stack) -> None:
    """A direction for each hand, at its frame's index: at random, but mostly back along the arm.

    Half of the walks also drift in the joints, which turns the hand and swings the elbow.
    """
    frames, drawn = stack(base_frame(), len(joints) + 1), stack(spread(0.0), randoms.shape[1])
    forward(joints, q, frames)
    gather(randoms, 0, drawn)
    for j in range(len(joints)):
        drifts[j] = (drawn[3 * len(joints) + 3 + j] - 0.5) * larger(drawn[2] - 0.5, 0.0) * _DRIFT
    for hand in range(1, len(joints) + 1):
        wrist = joints[hand - 1].parent
        back = _unit(frames[joints[wrist - 1].parent if wrist else 0][3] - frames[hand][3])
        way = vector(drawn[3 * hand] - 0.5, drawn[3 * hand + 1] - 0.5, drawn[3 * hand + 2] - 0.5)
        headings[hand] = _unit(way + back * (1.3 * drawn[1]))


@inner
def add_walks(
    space: CollisionSpace,
    margin: Margin,
    mobility: Floats,
    tree: tuple[Floats, Ints, int],
    randoms: Floats,
    tips: Ints,
) -> int:
    """Add sixteen walks to a tree, as a rule from its newest nodes, and return its new count of nodes.

    Args:
        mobility: (dof,) how readily each joint moves.
        tree: Its (dof, capacity) nodes, their parents and their count.
        randoms: (16, 4 dof + 3) uniform numbers.
        tips: It is filled with the last node of each walk.
    """
    (nodes, parents, count), dof, zero = tree, len(mobility), spread(0.0)
    q, after, headings = stack(zero, dof), stack(zero, dof), stack(zero_vector(), dof + 1)
    for k in range(WIDTH):
        tips[k] = min(int(count * randoms[k, 0] ** _RECENCY), count - 1)
    for j in range(dof):
        q[j] = zero
        for k in range(WIDTH):
            q[j] = with_lane(q[j], k, nodes[j, tips[k]])
    drifts = stack(zero, dof)
    _choose_course(space.arm.joints, q, randoms, headings, drifts)
    going, misses = (1 << WIDTH) - 1, zero
    for _ in range(_STEPS):
        room = _step(space, margin, mobility, (headings, drifts), q, after)
        misses = where(room < 0.0, misses + 1.0, 0.0)
        going &= bits((misses < _MISSES) & (room > -_DEEPEST))
        valid = going & bits(room >= 0.0)
        while valid and count < len(parents) - WIDTH:
            k, square = first_bit(valid), 0.0
            valid &= valid - 1
            for j in range(dof):
                nodes[j, count] = lane(q[j], k)
                square += (nodes[j, count] - nodes[j, tips[k]]) ** 2
            if square > _SPACING**2:
                parents[count], tips[k], count = tips[k], count, count + 1
        if not going:
            break
        for j in range(dof):
            q[j] = after[j]
    return count
