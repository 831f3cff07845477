"""The batch of motions that an objective scores, with the arm's kinematics along them."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.robot.kinematics import base_frame, forward, gather, joint_twist, moves
from stride_ros.simd.frames import compose, frame_rows, read_frame
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, spread, stack, store
from stride_ros.simd.vectors import dot, vector


class Motions:
    """B motions, each as T points from the start to a goal, roughly evenly spaced in time.

    Attributes:
        joints: (B, T, dof) joint positions.
        joint_names: The joints along the last axis.
    """

    def __init__(self, cell: Workcell, joints: Any) -> None:
        self.cell, self.joints, self.joint_names = cell, joints, cell.start.robot.joint_names

    def __len__(self) -> int:
        return len(self.joints)

    @cached_property
    def tool_positions(self) -> Any:
        """(B, T, 3) positions of the tool's centre point in the base frame [m]."""
        return self._unstacked(link_frames(*link_mount(self.cell, ""), self._rows(), 3))

    def link_poses(self, link: str = "") -> Any:
        """(B, T, 4, 4) poses of a link, by default the tool, in the base frame."""
        poses = np.zeros((*self.joints.shape[:2], 4, 4))
        columns = self._unstacked(link_frames(*link_mount(self.cell, link), self._rows(), 0))
        poses[..., :3, :], poses[..., 3, 3] = columns.reshape(*poses.shape[:3], 3).swapaxes(-1, -2), 1
        return poses

    def by_joints(self, by_tool: Floats) -> Floats:
        """Turn a gradient by `tool_positions` into one by `joints`."""
        forces = np.ascontiguousarray(by_tool, float).reshape(-1, 3)
        return self._unstacked(joint_loads(*link_mount(self.cell, ""), self._rows(), forces))

    def _rows(self) -> Floats:
        return np.ascontiguousarray(self.joints, float).reshape(-1, len(self.joint_names))

    def _unstacked(self, columns: Floats) -> Floats:
        count, length = self.joints.shape[:2]
        return columns[:, : count * length].astype(float).reshape(-1, count, length).transpose(1, 2, 0)


@lru_cache(maxsize=8)
def link_mount(cell: Workcell, link: str) -> tuple[Records, int, Floats]:
    """The first three arguments of `link_frames` and `joint_loads`."""
    carrier, placement = cell.mount(link)
    return cell.space.arm.joints, carrier, frame_rows(placement)


@kernel
def link_frames(joints: Records, carrier: int, link: Floats, rows: Floats, skipped: int) -> Floats:
    """The coordinates of a link's three axes and origin, less the first `skipped` of those, a row each."""
    found = np.empty((12 - 3 * skipped, len(rows) + WIDTH), np.float32)
    q, frames = stack(spread(0.0), len(joints)), stack(base_frame(), len(joints) + 1)
    for first in range(0, len(rows), WIDTH):
        gather(rows, first, q)
        forward(joints, q, frames)
        pose = compose(frames[carrier], read_frame(link))
        for i in range(4 - skipped):
            store(pose[skipped + i].x, found, 3 * i, first)
            store(pose[skipped + i].y, found, 3 * i + 1, first)
            store(pose[skipped + i].z, found, 3 * i + 2, first)
    return found


@kernel
def joint_loads(joints: Records, carrier: int, link: Floats, rows: Floats, forces: Floats) -> Floats:
    """The Jacobian's transpose times (N, 3) forces at a link's origin, with a row for each joint."""
    found = np.zeros((len(joints), len(rows) + WIDTH), np.float32)
    q, frames = stack(spread(0.0), len(joints)), stack(base_frame(), len(joints) + 1)
    force = stack(spread(0.0), 3)
    for first in range(0, len(rows), WIDTH):
        gather(rows, first, q)
        gather(forces, first, force)
        forward(joints, q, frames)
        point = compose(frames[carrier], read_frame(link))[3]
        for j in range(carrier):
            if not moves(joints, j, carrier):
                continue
            moving = joint_twist(joints[j].prismatic, frames[j + 1], point)[0]
            store(dot(moving, vector(force[0], force[1], force[2])), found, j, first)
    return found
