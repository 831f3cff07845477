"""Prove that a link keeps an orientation constraint, or stays on a Cartesian path, at every instant.

Both sample the curve so densely that the link can only move a known amount between samples, and allow for it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.orientation import orientation_slack
from stride_ros.robot.kinematics import base_frame, forward, moves
from stride_ros.simd.frames import Frame, compose, read_frame
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    bits,
    highest,
    lane,
    lane_numbers,
    larger,
    smaller,
    spread,
    stack,
)
from stride_ros.simd.vectors import dot, read
from stride_ros.trajectory.quintics import Quintics, quintic

AXIS_LENGTH = 0.07
"""On a Cartesian path, a pose is its position and its axes at this length [m], so 1 mm is about 0.01 rad."""

SAMPLE_STEP = 2e-4  # m
_LOOK_AHEAD = 8


@inner
def _sample(joints: Records, curve: Quintics, segment: int, chunk: int, chunks: int, frames: Stack) -> None:
    q, u = stack(spread(0.0), len(joints)), (lane_numbers() + (chunk * WIDTH + 0.5)) / (chunks * WIDTH)
    for j in range(len(joints)):
        q[j] = quintic(curve.coefficients[segment, j], u)[0]
    forward(joints, q, frames)


@inner
def _travel(joints: Records, curve: Quintics, segment: int, frame: int, lever: float) -> tuple[float, float]:
    """Bounds on how far a frame turns in a segment, and a point at `lever` from it moves."""
    turn = shift = 0.0
    for j in range(frame - 1, -1, -1):
        if not moves(joints, j, frame):
            continue
        moved = curve.bounds[segment, j, 2] * (curve.times[segment + 1] - curve.times[segment])
        turn, shift = (turn, shift + moved) if joints[j].prismatic else (turn + moved, shift + moved * lever)
        lever += joints[j].length
    return turn, shift


@kernel
def first_orientation_violation(joints: Records, orientations: Records, curve: Quintics) -> float:
    """A time at which an orientation constraint is not proven to hold, or -1."""
    frames = stack(base_frame(), len(joints) + 1)
    for n in range(len(orientations)):
        orientation: Any = orientations[n]
        step = min(0.04, orientation.tolerance[0], orientation.tolerance[1], orientation.tolerance[2]) / 20
        for segment in range(len(curve.bounds)):
            turn = _travel(joints, curve, segment, orientation.frame, 0.0)[0]
            chunks = int(turn / (WIDTH * step)) + 1
            for chunk in range(chunks):
                _sample(joints, curve, segment, chunk, chunks, frames)
                left, rate = orientation_slack(orientation, frames[orientation.frame])
                if bits(left >= rate * (turn / (2 * WIDTH * chunks) + 2e-6)) != (1 << WIDTH) - 1:
                    return float(curve.times[segment])
    return -1.0


@inline
def _squared_offset(pose: Frame, poses: Floats, k: int) -> Lanes:
    """The squared distance from a pose to the path's k-th segment, over twelve coordinates."""
    along, square, length = spread(0.0), spread(0.0), 1e-30
    for i in range(4):
        weight = 1.0 if i == 3 else AXIS_LENGTH
        apart, piece = (
            (pose[i] - read(poses, k, i)) * weight,
            (read(poses, k + 1, i) - read(poses, k, i)) * weight,
        )
        along, square, length = (
            along + dot(apart, piece),
            square + dot(apart, apart),
            length + dot(piece, piece),
        )
    share = smaller(larger(along / length, 0.0), 1.0)
    return square - share * (2.0 * along - share * length)


@kernel
def path_deviation(
    joints: Records, curve: Quintics, frame: int, link: Floats, poses: Floats, step: float = SAMPLE_STEP
) -> float:
    """A bound on a link's distance from a path of (N, 4, 3) poses, sampled at least every `step` [m].

    The poses are a few millimetres apart at most, and two steps at least.
    """
    frames, worst, first = stack(base_frame(), len(joints) + 1), 0.0, 0
    lever = dot(read(link, 3), read(link, 3)) ** 0.5 + 2 * AXIS_LENGTH
    for segment in range(len(curve.bounds)):
        chunks = int(_travel(joints, curve, segment, frame, lever)[1] / (WIDTH * step)) + 1
        for chunk in range(chunks):
            _sample(joints, curve, segment, chunk, chunks, frames)
            pose, least, nearest = compose(frames[frame], read_frame(link)), spread(np.inf), first
            for k in range(max(first - 2, 0), min(first + _LOOK_AHEAD, len(poses) - 1)):
                square = _squared_offset(pose, poses, k)
                if lane(square, WIDTH - 1) < lane(least, WIDTH - 1):
                    nearest = k
                least = smaller(square, least)
            worst, first = max(worst, highest(least)), nearest
    return float(worst**0.5 + step / 2)
