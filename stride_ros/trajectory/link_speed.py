"""The speed of a point on a link, for speed caps and for process paths."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.robot.dynamics import point_velocity
from stride_ros.robot.kinematics import base_frame, forward, gather, with_link_speed
from stride_ros.simd.frames import place
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, spread, sqrt, stack, store
from stride_ros.simd.vectors import dot, vector
from stride_ros.trajectory.limits import FLANGE_SPEED, limit_shares
from stride_ros.trajectory.quintics import Quintics

_DETOUR = 0.2  # m


@kernel
def link_speeds(joints: Records, frame: int, point: Floats, q: Floats, v: Floats) -> Floats:
    """Map (N, dof) positions and velocities to the (N,) speeds of a point of a chain frame [m/s]."""
    dof, speeds = len(joints), np.empty(len(q) + WIDTH, np.float32)
    angles, rates, frames = stack(spread(0.0), dof), stack(spread(0.0), dof), stack(base_frame(), dof + 1)
    for first in range(0, len(q), WIDTH):
        gather(q, first, angles)
        gather(v, first, rates)
        forward(joints, angles, frames)
        placed = place(frames[frame], vector(point[0], point[1], point[2]))
        moving = point_velocity(joints, frames, rates, frame, placed)
        store(sqrt(dot(moving, moving)), speeds, first)
    return speeds[: len(q)]


def top_speed(joints: Records, curve: Quintics, frame: int, point: Floats) -> float:
    """A bound on the speed of a point of a chain frame along a curve [m/s], as the certificate takes it."""
    joints = with_link_speed(joints, {frame: point}, 1.0)
    joints["flange_speed"] = np.inf
    return float(limit_shares(joints, curve)[FLANGE_SPEED, 0])


def _cap_share(joints: Records, q: Floats, v: Floats) -> float:
    """The fastest capped link's mean speed over (N, dof) states, as a share of its cap."""
    return max(
        float(link_speeds(joints, j + 1, joints["link"][j].astype(float), q, v).mean() / cap)
        for j, cap in enumerate(joints["link_speed"].tolist())
        if cap < np.inf
    )


def capped_duration(joints: Records, start: Floats, goal: Floats) -> float:
    """Roughly how long the capped link needs for the straight line in joint space, or for a short detour."""
    line = _cap_share(joints, np.linspace(start, goal, WIDTH), np.tile(goal - start, (WIDTH, 1)))
    return max(line, _DETOUR / float(joints["link_speed"].min()))
