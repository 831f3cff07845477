"""The orientation path constraint, measured like a clearance so that the costs can treat it as one."""

from __future__ import annotations

from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.simd.frames import Frame, angle_of, compose, read_frame, relative
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import Lanes, bits, copysign, larger, smaller, spread, sqrt, where
from stride_ros.simd.vectors import Vector, cross, dot, read, vector

ROTATION_VECTOR, EULER, TILT = range(3)
ORIENTATION_CONSTRAINT = np.dtype(
    [
        ("frame", "i8"),  # The frame of the chain that carries the link.
        ("link", "f8", (4, 3)),  # The link's axes in that frame.
        ("wanted", "f8", (4, 3)),
        ("tolerance", "f8", 3),  # Infinite for a free axis. A tilt of the z axis has only the first.
        ("kind", "i8"),
    ]
)
FREE = 3.1
"""A tolerance this wide leaves its axis free [rad]: people type pi as 3.14."""

_NUDGE = 2e-3  # rad


def error_frames(link: Floats, frame: Floats, wanted: Floats, euler: bool) -> tuple[Floats, Floats]:
    """The moving and the fixed frame whose relative rotation is the error that MoveIt's tolerances bound.

    Euler angles are about the wanted orientation's axes, and a rotation vector is along those of the
    constraint's frame. All are (4, 4): `link` in its chain frame, and the rotation `wanted` in `frame`.
    """
    return (link, frame @ wanted) if euler else (link @ wanted.T, frame)


@inline
def _either(mask: Any, yes: Vector, no: Vector) -> Vector:
    return vector(where(mask, yes.x, no.x), where(mask, yes.y, no.y), where(mask, yes.z, no.z))


@inline
def rotation_vector(frame: Frame) -> Vector:
    """The axis times the angle of a frame's rotation."""
    x, y, z, _ = frame
    axis = vector(y.z - z.y, z.x - x.z, x.y - y.x + 1e-12) * 0.5
    sin, cos = sqrt(dot(axis, axis)) + 1e-20, (x.x + y.y + z.z - 1.0) * 0.5
    angle = angle_of(sin, cos)
    turn, half_turn = axis * (angle / sin), cos < -0.99
    if bits(half_turn):  # That axis is lost in rounding, but each column of R + R' - 2 cos I lies along it.
        xy, xz, yz = x.y + y.x, x.z + z.x, y.z + z.y
        column = _either(x.x > y.y, vector(2.0 * (x.x - cos), xy, xz), vector(xy, 2.0 * (y.y - cos), yz))
        column = _either(z.z > larger(x.x, y.y), vector(xz, yz, 2.0 * (z.z - cos)), column)
        scale = copysign(angle, dot(column, axis)) / sqrt(dot(column, column))
        turn = _either(half_turn, column * scale, turn)
    return turn


@inline
def euler_angles(frame: Frame) -> Vector:
    """Intrinsic XYZ angles. As in MoveIt, the one about y is at most a quarter turn either way."""
    x, y, z, _ = frame
    cos = sqrt(z.y * z.y + z.z * z.z) + 1e-9
    return vector(
        copysign(angle_of(abs(z.y) / cos, z.z / cos), -z.y),
        copysign(angle_of(abs(z.x), cos), z.x),
        copysign(angle_of(abs(y.x) / cos, x.x / cos), -y.x),
    )


@inner
def orientation_slack(orientation: Any, carrier: Frame) -> tuple[Lanes, Lanes]:
    """The angle left before a tolerance is broken, and a bound on how fast rotating the link uses it up."""
    turn = relative(read_frame(orientation.wanted), compose(carrier, read_frame(orientation.link)))
    z = turn[2]
    if orientation.kind == TILT:
        return orientation.tolerance[0] - angle_of(sqrt(z.x * z.x + z.y * z.y), z.z), spread(1.0)
    if orientation.kind == EULER:
        angles, rate = euler_angles(turn), 1.0 / larger(sqrt(z.y * z.y + z.z * z.z) - 0.01, 1e-6)
    else:
        angles, rate = rotation_vector(turn), spread(np.pi / 2)
    left = read(orientation.tolerance, 0) - vector(abs(angles.x), abs(angles.y), abs(angles.z))
    return smaller(left.x, smaller(left.y, left.z)), rate


@inline
def _slack_turned(orientation: Any, carrier: Frame, turn: Vector) -> Lanes:
    x, y, z, origin = carrier
    return orientation_slack(
        orientation, (x + cross(turn, x), y + cross(turn, y), z + cross(turn, z), origin)
    )[0]


@inner
def orientation_distance(orientation: Any, carrier: Frame) -> tuple[Lanes, Vector]:
    """The slack scaled to a length [m], and its gradient by a rotation in the base frame."""
    scale = 0.06 / min(0.3, orientation.tolerance[0], orientation.tolerance[1], orientation.tolerance[2])
    here = orientation_slack(orientation, carrier)[0]
    turned = vector(
        _slack_turned(orientation, carrier, vector(_NUDGE, 0, 0)),
        _slack_turned(orientation, carrier, vector(0, _NUDGE, 0)),
        _slack_turned(orientation, carrier, vector(0, 0, _NUDGE)),
    )
    return here * scale, (turned - here) * (scale / _NUDGE)
