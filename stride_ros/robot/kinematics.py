"""Forward kinematics of sixteen configurations at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.arrays import Bools, Floats, Records
from stride_ros.simd.frames import Frame, compose, frame_rows, read_frame, sin_cos
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import WIDTH, Lanes, Stack, spread, with_lane
from stride_ros.simd.vectors import Vector, cross, dot, vector, widen

if TYPE_CHECKING:
    from stride_ros.robot.robot import Posture, Robot

_LIMITS = (
    *("lower", "upper", "velocity", "acceleration", "jerk", "torque", "torque_rate"),
    *("envelope_lower", "envelope_upper", "envelope_gain", "envelope_offset"),
)
JOINT = np.dtype(
    [
        *((name, "f8") for name in _LIMITS),
        ("flange_speed", "f8"),  # Finite only on the joint whose frame carries a flange.
        ("link_speed", "f8"),  # Likewise for the link that a request holds to a speed.
        ("flange", "f4", 3),
        ("link", "f4", 3),
        ("origin", "f4", (4, 3)),
        ("inertia", "f4", 10),
        ("length", "f4"),  # The farthest that this joint's frame gets from its parent.
        ("parent", "i4"),  # The frame that carries this joint.
        ("last_frame", "i4"),  # It moves the frames from its own up to this one, which ends an arm.
        ("depth", "i4"),  # How many joints move its frame.
        ("prismatic", "?"),
        ("idle", "?"),  # Whether it belongs to an arm that the request leaves standing.
    ],
    align=True,
)


def joint_table(robot: Robot, posture: Posture) -> Records:
    """All that kernels need to know about each joint. Joint i moves frame i + 1; frame 0 is the base."""
    joints = np.zeros(len(robot.joint_names), JOINT)
    for name in _LIMITS:
        joints[name] = getattr(robot.limits, name)
    joints["origin"] = frame_rows(posture.origins)
    joints["inertia"] = posture.inertias
    joints["prismatic"] = robot.prismatic
    joints["parent"] = robot.parents
    for frame, path in enumerate(robot.frame_paths[1:], 1):
        joints["last_frame"][list(path)], joints["depth"][frame - 1] = frame, len(path)
    travel = np.where(robot.prismatic, np.maximum(abs(joints["lower"]), abs(joints["upper"])), 0)
    joints["length"] = np.linalg.norm(posture.origins[:, :3, 3], axis=1) + travel
    joints["flange_speed"] = joints["link_speed"] = np.inf
    for frame, placement in (posture.mounts[link] for link in robot.flange_links):
        joints["flange_speed"][frame - 1] = robot.limits.flange_speed
        joints["flange"][frame - 1] = placement[:3, 3]
    return joints


def moving_joints(joints: Records, frame: int) -> Bools:
    """Which joints move a frame."""
    moving: Bools = (np.arange(len(joints)) < frame) & (frame <= joints["last_frame"])
    return moving


def frame_reaches(joints: Records, centre: Floats) -> Floats:
    """The farthest that each joint's frame can get from a point in the base frame [m]."""
    reaches = joints["length"].astype(float)
    for j, joint in enumerate(joints):
        if joint["parent"]:
            reaches[j] += reaches[joint["parent"] - 1]
        else:
            reaches[j] += np.linalg.norm(joint["origin"][3] - centre) - np.linalg.norm(joint["origin"][3])
    return reaches


def with_link_speed(joints: Records, points: Mapping[int, Floats], speed: float) -> Records:
    """A copy of the table in which a point of each of these frames, and no other, has a top speed [m/s]."""
    joints = joints.copy()
    joints["link_speed"] = np.inf
    for frame in filter(None, points):
        joints["link_speed"][frame - 1], joints["link"][frame - 1] = speed, points[frame]
    return joints


@inline
def zero_vector() -> Vector:
    return widen(vector(0.0, 0.0, 0.0))


@inline
def base_frame() -> Frame:
    return widen(vector(1, 0, 0)), widen(vector(0, 1, 0)), widen(vector(0, 0, 1)), zero_vector()


@inline
def moves(joints: Records, joint: int, frame: int) -> bool:
    """Whether a joint lies between the base and a frame."""
    return bool(joint < frame <= joints[joint].last_frame)


@inner
def forward(joints: Records, q: Stack, frames: Stack) -> None:
    """Fill dof + 1 frames from dof lanes of joint positions."""
    frames[0] = frame = base_frame()
    for i in range(len(joints)):
        if joints[i].parent != i:
            frame = frames[joints[i].parent]
        x, y, z, origin = compose(frame, read_frame(joints[i].origin))
        if joints[i].prismatic:
            frame = x, y, z, origin + z * q[i]
        else:
            sin, cos = sin_cos(q[i])
            frame = x * cos + y * sin, y * cos - x * sin, z, origin
        frames[i + 1] = frame


@inner
def gather(rows: Floats, first: int, q: Stack) -> None:
    """Load sixteen rows of joint positions into SIMD lanes, repeating the last row past the end."""
    for j in range(rows.shape[1]):
        values = spread(0.0)
        for k in range(WIDTH):
            values = with_lane(values, k, rows[min(first + k, len(rows) - 1), j])
        q[j] = values


@inline
def joint_twist(prismatic: bool, frame: Frame, point: Vector) -> tuple[Vector, Vector]:
    """The linear velocity of a point, and the angular one, for a unit speed of the frame's joint."""
    if prismatic:
        return frame[2], zero_vector()
    return cross(frame[2], point - frame[3]), frame[2]


@inline
def joint_load(prismatic: bool, frame: Frame, force: Vector, moment: Vector) -> Lanes:
    """The joint torque (or force) that a force and a moment about the base origin exert."""
    if prismatic:
        return dot(frame[2], force)
    return dot(frame[2], moment - cross(frame[3], force))
