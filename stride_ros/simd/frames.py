"""Rigid frames and angles inside kernels.

A frame is a tuple of four vectors: its x, y and z axes and its origin. In an array it is (4, 3).
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.simd.jit import inline
from stride_ros.simd.lanes import Lanes, lane, larger, rounded, smaller, where
from stride_ros.simd.vectors import Vector, dot, read, vector

Frame: TypeAlias = Any


def frame_rows(transforms: Floats) -> Floats:
    """Map (..., 4, 4) homogeneous transforms to the (..., 4, 3) layout that `read_frame` takes."""
    return np.ascontiguousarray(np.swapaxes(transforms[..., :3, :], -1, -2))


@inline
def read_frame(rows: Floats) -> Frame:
    return read(rows, 0), read(rows, 1), read(rows, 2), read(rows, 3)


@inline
def rotate(frame: Frame, direction: Vector) -> Vector:
    """Take a direction out of the frame."""
    return frame[0] * direction.x + frame[1] * direction.y + frame[2] * direction.z


@inline
def unrotate(frame: Frame, direction: Vector) -> Vector:
    """Take a direction into the frame."""
    return vector(dot(frame[0], direction), dot(frame[1], direction), dot(frame[2], direction))


@inline
def place(frame: Frame, point: Vector) -> Vector:
    """Take a point out of the frame."""
    return frame[3] + frame[0] * point.x + frame[1] * point.y + frame[2] * point.z


@inline
def compose(outer: Frame, frame: Frame) -> Frame:
    """Take a frame out of `outer`."""
    return rotate(outer, frame[0]), rotate(outer, frame[1]), rotate(outer, frame[2]), place(outer, frame[3])


@inline
def relative(outer: Frame, frame: Frame) -> Frame:
    """Take a frame into `outer`."""
    origin = unrotate(outer, frame[3] - outer[3])
    return unrotate(outer, frame[0]), unrotate(outer, frame[1]), unrotate(outer, frame[2]), origin


@inline
def vector_lane(value: Vector, index: int) -> Vector:
    return vector(lane(value.x, index), lane(value.y, index), lane(value.z, index))


@inline
def frame_lane(frame: Frame, index: int) -> Frame:
    x, y, z, origin = frame
    return vector_lane(x, index), vector_lane(y, index), vector_lane(z, index), vector_lane(origin, index)


@inline
def sin_cos(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Taylor series on [-pi/2, pi/2], good to 2e-7."""
    half_turns = rounded(angle * (1 / math.pi))
    x = (angle - half_turns * 3.140625) - half_turns * (math.pi - 3.140625)
    sign = 1.0 - 2.0 * abs(half_turns - 2.0 * rounded(0.5 * half_turns))
    s = x * x
    sin = 1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880 - s * (1 / 39916800)))))
    cos = -1 / 720 + s * (1 / 40320 + s * (-1 / 3628800 + s * (1 / 479001600)))
    return sign * x * sin, sign * (1 + s * (-1 / 2 + s * (1 / 24 + s * cos)))


@inline
def angle_of(sin: Lanes, cos: Lanes) -> Lanes:
    """The angle in [0, pi] with this sine, which is not negative, and cosine."""
    ratio = smaller(sin, abs(cos)) / larger(sin, abs(cos))
    guess = ratio / (1.0 + 0.28 * ratio * ratio)
    guess = where(sin > abs(cos), math.pi / 2 - guess, guess)
    guess = where(cos < 0.0, math.pi - guess, guess)
    guess_sin, guess_cos = sin_cos(guess)
    return guess + sin * guess_cos - cos * guess_sin
