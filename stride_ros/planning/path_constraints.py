"""Put a request's orientation path constraint into a workcell, and project configurations onto it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.orientation import (
    EULER,
    FREE,
    ORIENTATION_CONSTRAINT,
    ROTATION_VECTOR,
    TILT,
    error_frames,
    orientation_distance,
)
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.constraints import PathConstraint, Upright
from stride_ros.robot.kinematics import base_frame, forward, gather, joint_twist, moves
from stride_ros.scene.pose import Pose
from stride_ros.simd.frames import frame_rows
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, lane, larger, smaller, spread, stack
from stride_ros.simd.vectors import dot


def with_path_constraint(cell: Workcell, keep: PathConstraint | None) -> Workcell:
    """The same cell, in which motions have to keep this constraint."""
    if keep is None:
        return cell
    links = cell.tools if isinstance(keep, Upright) else ()
    rows = [row for link in links or [""] if (row := _constraint_row(cell, keep, link))]
    if not rows:
        return cell
    return replace(cell, space=cell.space._replace(orientations=np.array(rows, ORIENTATION_CONSTRAINT)))


def _constraint_row(cell: Workcell, keep: PathConstraint, tool: str) -> tuple[object, ...] | None:
    """None if the tolerances leave every axis free."""
    if isinstance(keep, Upright):
        frame, placement = cell.mount(tool)
        link = placement @ np.linalg.inv(cell.link_pose(tool, np.array(cell.start.q)))
        wanted, tolerance, kind = Pose().matrix(), np.array([keep.max_tilt, np.pi, np.pi]), TILT
    else:
        frame, link = cell.mount(keep.link)
        axes, turn = cell.start.frame(cell.scene, keep.frame), Pose(quat_xyzw=keep.quat_xyzw)
        link, wanted = error_frames(link, axes.matrix(), turn.matrix(), keep.euler)
        tolerance, kind = np.array(keep.tolerance), EULER if keep.euler else ROTATION_VECTOR
    if tolerance.min() >= FREE:
        return None
    return frame, frame_rows(link), frame_rows(wanted), np.where(tolerance < FREE, tolerance, np.inf), kind


@kernel
def project_onto_constraint(joints: Records, orientations: Records, rows: Floats) -> None:
    """Move (N, dof) configurations in place towards the first orientation constraint, by Newton's method."""
    dof, orientation = len(joints), orientations[0]
    q, slopes, frames = stack(spread(0.0), dof), stack(spread(0.0), dof), stack(base_frame(), dof + 1)
    for first in range(0, len(rows), WIDTH):
        gather(rows, first, q)
        for _ in range(12):
            forward(joints, q, frames)
            distance, turn = orientation_distance(orientation, frames[orientation.frame])
            square = spread(1e-9)
            for j in range(orientation.frame):
                slopes[j] = dot(joint_twist(joints[j].prismatic, frames[j + 1], frames[j + 1][3])[1], turn)
                slopes[j] *= 1.0 if moves(joints, j, orientation.frame) and not joints[j].idle else 0.0
                square += slopes[j] * slopes[j]
            for j in range(orientation.frame):
                change = smaller(larger(slopes[j] * larger(0.04 - distance, 0.0) / square, -0.7), 0.7)
                q[j] = smaller(larger(q[j] + change, joints[j].lower), joints[j].upper)
        for k in range(min(WIDTH, len(rows) - first)):
            for j in range(dof):
                rows[first + k, j] = lane(q[j], k)
