"""The cost of leaving a guide: a polyline of poses or of joint positions, or a ball about a single one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.planning.kinodynamic.costs import smooth_ramp
from stride_ros.robot.kinematics import moves
from stride_ros.simd.frames import compose, frame_lane, read_frame, vector_lane
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import Stack, lane, stack
from stride_ros.simd.vectors import cross
from stride_ros.trajectory.constraint_checks import AXIS_LENGTH

POSE_SIZE = 12
"""As a point of a guide, a pose is its three axes at `AXIS_LENGTH` and then its position."""

GUIDE = np.dtype(
    [
        ("first", "i8"),  # Its rows in the table of points. With one row, it is a ball.
        ("last", "i8"),
        ("frame", "i8"),  # The frame of the chain that carries the link; -1 for a guide in joint space.
        ("link", "f8", (4, 3)),
        ("radius", "f8"),  # Within this distance there is no cost.
        ("width", "f8"),  # Over this distance the cost sets in.
        ("stiffness", "f8"),  # s/m² or s/rad²
    ]
)


@inner
def _coordinates(
    joints: Records, guide: Any, q: Stack, frames: Stack, k: int, point: Stack, jacobian: Stack
) -> int:
    """Fill in lane k as a point of the guide's space, with its derivative by each joint. Return its size."""
    dof = len(joints)
    size = dof if guide.frame < 0 else POSE_SIZE
    for n in range(dof * size):
        jacobian[n] = 0.0
    if guide.frame < 0:
        for j in range(dof):
            point[j], jacobian[j * size + j] = lane(q[j], k), 1.0
        return size
    pose = compose(frame_lane(frames[guide.frame], k), read_frame(guide.link))
    for i in range(4):
        part = pose[i] * (1.0 if i == 3 else AXIS_LENGTH)
        point[3 * i], point[3 * i + 1], point[3 * i + 2] = part.x, part.y, part.z
        for j in range(guide.frame):
            if not moves(joints, j, guide.frame):
                continue
            axis, at = vector_lane(frames[j + 1][2], k), j * size + 3 * i
            if not joints[j].prismatic:
                rate = cross(axis, part - vector_lane(frames[j + 1][3], k) * (1.0 if i == 3 else 0.0))
                jacobian[at], jacobian[at + 1], jacobian[at + 2] = rate.x, rate.y, rate.z
            elif i == 3:
                jacobian[at], jacobian[at + 1], jacobian[at + 2] = axis.x, axis.y, axis.z
    return size


@inner
def _nearest(points: Floats, guide: Any, point: Stack, size: int, row: int, tangent: Stack) -> int:
    """Walk from `row` to the nearest piece, and return it. `point` becomes the offset from that piece.

    `tangent` becomes the unit direction in which the point may slide for free, or zero.
    """
    row, way, share, square = min(max(row, guide.first), max(guide.last - 1, guide.first)), 0, 0.0, 1.0
    while True:
        along, square, following = 0.0, 1e-24, min(row + 1, guide.last)
        for i in range(size):
            tangent[i] = points[following, i] - points[row, i]
            along, square = along + (point[i] - points[row, i]) * tangent[i], square + tangent[i] ** 2
        share = along / square
        if (share > 1 or square < 1e-18) and way >= 0 and following < guide.last:
            row, way = row + 1, 1
        elif share < 0 and way <= 0 and row > guide.first:
            row, way = row - 1, -1
        else:
            break
    slides = (
        guide.last > guide.first and (share > 0 or row > guide.first) and (share < 1 or row + 1 < guide.last)
    )
    share, scale = min(max(share, 0.0), 1.0), slides / math.sqrt(square)
    for i in range(size):
        point[i] -= points[row, i] + share * tangent[i]
        tangent[i] *= scale
    return row


@inner
def guide_cost(
    joints: Records,
    guide: Any,
    points: Floats,
    sample: tuple[Stack, Stack, int],
    row: int,
    firmness: float,
    gradient: Floats,
    hessian: Floats,
) -> tuple[float, int]:
    """The cost of one lane of positions and frames, and the nearest row of `points`, sought from `row`.

    It adds to the gradient and the Hessian by the joints. `firmness` scales the guide's stiffness.
    """
    dof, most = len(joints), points.shape[1]
    offset, tangent, jacobian = stack(0.0, most), stack(0.0, most), stack(0.0, dof * most)
    outward, sliding = stack(0.0, dof), stack(0.0, dof)
    size = _coordinates(joints, guide, sample[0], sample[1], sample[2], offset, jacobian)
    row, square = _nearest(points, guide, offset, size, row, tangent), 1e-18
    for i in range(size):
        square += offset[i] ** 2
    distance, stiffness = math.sqrt(square), firmness * guide.stiffness
    excess, rise, cost = distance, 1.0, 0.5 * stiffness * square
    if guide.radius > 0:
        width = guide.width / math.sqrt(firmness)
        excess, rise = smooth_ramp(distance - guide.radius, width)
        cost = stiffness * (
            0.5 * (distance - guide.radius) * excess + width * width * math.log(excess / width)
        )
    across = stiffness * min(excess / distance, rise)
    for j in range(dof):
        out, along = 0.0, 0.0
        for i in range(size):
            out, along = out + jacobian[j * size + i] * offset[i], along + jacobian[j * size + i] * tangent[i]
        outward[j], sliding[j] = out / distance, along
        gradient[j] += stiffness * excess * outward[j]
        for k in range(j + 1):
            value = -along * sliding[k]
            for i in range(size):
                value += jacobian[j * size + i] * jacobian[k * size + i]
            hessian[j, k] += across * value + (stiffness * rise - across) * outward[j] * outward[k]
            hessian[k, j] = hessian[j, k]
        hessian[j, j] += 1e-6 * across  # Single precision must not make it indefinite.
    return cost, row
