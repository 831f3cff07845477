"""Torques and speed limits of sixteen states at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.robot.kinematics import (
    base_frame,
    forward,
    gather,
    joint_load,
    joint_twist,
    moves,
    zero_vector,
)
from stride_ros.simd.frames import Frame, place, rotate, unrotate
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, Stack, lane, larger, smaller, spread, sqrt, stack, where
from stride_ros.simd.vectors import Vector, cross, dot, read, vector, widen

GRAVITY = 9.81  # m/s², along the base frame's -z


@inline
def _times_tensor(inertia: Floats, frame: Frame, value: Vector) -> Vector:
    local = unrotate(frame, value)
    xx, xy, yy, xz, yz, zz = inertia[4], inertia[5], inertia[6], inertia[7], inertia[8], inertia[9]
    return rotate(
        frame, vector(xx, xy, xz) * local.x + vector(xy, yy, yz) * local.y + vector(xz, yz, zz) * local.z
    )


@inner
def inverse_dynamics(
    joints: Records, frames: Stack, velocity: Stack, acceleration: Stack, gravity: float, torque: Stack
) -> None:
    """The recursive Newton-Euler algorithm, in the base frame. It fills `torque`."""
    forces, moments = stack(zero_vector(), len(joints)), stack(zero_vector(), len(joints))
    spin, spin_rate, linear = zero_vector(), zero_vector(), widen(vector(0.0, 0.0, gravity))
    motions = stack((spin, spin_rate, linear), len(joints))  # Of the frames, for the arms that branch off.
    for i in range(len(joints)):
        frame, inertia, parent = frames[i + 1], joints[i].inertia, joints[i].parent
        motions[i] = spin, spin_rate, linear
        spin, spin_rate, linear = motions[parent]
        step = frame[3] - frames[parent][3]
        linear += cross(spin_rate, step) + cross(spin, cross(spin, step))
        swept = cross(spin, frame[2]) * velocity[i]
        if joints[i].prismatic:
            linear += frame[2] * acceleration[i] + swept * 2.0
        else:
            spin_rate += frame[2] * acceleration[i] + swept
            spin += frame[2] * velocity[i]
        lever = rotate(frame, read(inertia, 1))
        forces[i] = linear * inertia[0] + cross(spin_rate, lever) + cross(spin, cross(spin, lever))
        turning = _times_tensor(inertia, frame, spin_rate) + cross(spin, _times_tensor(inertia, frame, spin))
        moments[i] = turning + cross(lever, linear) + cross(frame[3], forces[i])
    for i in range(len(joints) - 1, -1, -1):
        force, moment, parent = forces[i], moments[i], joints[i].parent
        torque[i] = joint_load(joints[i].prismatic, frames[i + 1], force, moment)
        if parent:
            forces[parent - 1] += force
            moments[parent - 1] += moment


@inline
def limited_point(joint: Any, number: int) -> tuple[float, Vector]:
    """The top speed and the place, in a joint's frame, of the flange (0) or of a request's link (1)."""
    if number:
        return joint.link_speed, read(joint.link, 0)
    return joint.flange_speed, read(joint.flange, 0)


@inline
def point_velocity(joints: Records, frames: Stack, velocity: Stack, frame: int, point: Vector) -> Vector:
    """The velocity of a point that a chain frame carries. Both are in the base frame."""
    moving = zero_vector()
    for i in range(frame):
        if moves(joints, i, frame):
            moving += joint_twist(joints[i].prismatic, frames[i + 1], point)[0] * velocity[i]
    return moving


@inner
def flange_share(joints: Records, frames: Stack, velocity: Stack) -> Lanes:
    """The flange's speed as a share of its limit; or that of a request's link, if its share is larger."""
    share = spread(0.0)
    for last in range(len(joints)):
        for number in range(2):
            limit, point = limited_point(joints[last], number)
            if limit < 1e30:
                moving = point_velocity(joints, frames, velocity, last + 1, place(frames[last + 1], point))
                share = larger(share, sqrt(dot(moving, moving)) / limit)
    return share


@inline
def speed_limit(joint: Any, position: Lanes, velocity: Lanes) -> Lanes:
    """The joint's top speed here in the direction of `velocity`: less near a bound, if it has an envelope."""
    room = where(velocity > 0.0, joint.envelope_upper - position, position - joint.envelope_lower)
    braking = sqrt(larger(room, 0.0) * joint.envelope_gain) - joint.envelope_offset
    return smaller(larger(braking, 1e-9), joint.velocity)


@kernel
def joint_torques(joints: Records, q: Floats, v: Floats, a: Floats, gravity: float) -> Floats:
    """Map (N, dof) states to the (N, dof) torques of the rigid bodies."""
    dof, zero, result = len(joints), spread(0.0), np.empty(q.shape)
    angles, speeds, pushes, torques = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    frames = stack(base_frame(), dof + 1)
    for first in range(0, len(q), WIDTH):
        gather(q, first, angles)
        gather(v, first, speeds)
        gather(a, first, pushes)
        forward(joints, angles, frames)
        inverse_dynamics(joints, frames, speeds, pushes, gravity, torques)
        for k in range(min(WIDTH, len(q) - first)):
            for j in range(dof):
                result[first + k, j] = lane(torques[j], k)
    return result


def mass_matrices(joints: Records, configurations: Floats) -> Floats:
    """Map (N, dof) positions to (N, dof, dof) mass matrices."""
    count, dof = configurations.shape
    q, pushes = configurations.repeat(dof, axis=0), np.concatenate([np.eye(dof)] * count)
    return joint_torques(joints, q, np.zeros(q.shape), pushes, 0.0).reshape(count, dof, dof)
