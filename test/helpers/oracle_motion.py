"""A motion as the oracle sees it: the controller's curve, and where that puts each joint of the model."""

import numpy as np
import pinocchio as pin
from scipy.interpolate import BPoly, PPoly
from scipy.spatial.transform import Rotation

from stride_ros import Upright

OFF_A_LINE, TURNED_ON_A_LINE = 0.001, 0.0102  # m, rad
FREE_TURN = 3.1  # rad


def quintics(times, points):
    """The curve through (N, 3, dof) positions, velocities and accelerations."""
    spans, sides = np.diff(times)[:, None], []
    for (q, v, a), span in (points[:-1].swapaxes(0, 1), spans), (points[1:].swapaxes(0, 1), -spans):
        sides.append([q, q + v * span / 5, q + 2 * v * span / 5 + a * span**2 / 20])
    return PPoly.from_bernstein_basis(BPoly(np.array(sides[0] + sides[1][::-1]), times))


class Mechanism:
    """A pinocchio model at (N, nv) positions at once."""

    def __init__(self, model):
        self.model, data, neutral = model, model.createData(), pin.neutral(model)
        joints, self.parents = range(1, model.njoints), list(model.parents)
        self.twists = np.array([pin.computeJointJacobian(model, data, neutral, j)[:, j - 1] for j in joints])
        steps = np.zeros((model.nv, 4, 4))
        steps[:, :3, :3], steps[:, :3, 3] = [pin.skew(t[3:]) for t in self.twists], self.twists[:, :3]
        placed = np.array([model.jointPlacements[j].homogeneous for j in joints])
        self.terms = np.stack([placed, placed @ steps, placed @ steps @ steps], axis=1).reshape(-1, 3, 16)

    def frames(self, q):
        """(N, joints, 4, 4), by Rodrigues' formula. The first is the base's."""
        sines = np.where(self.twists[:, 3:].any(axis=1), np.sin(q), q)
        shares = np.stack([np.ones(q.T.shape), sines.T, 1 - np.cos(q.T)], axis=2)
        local = (shares @ self.terms).reshape(len(shares), -1, 4, 4)
        frames = np.empty((len(self.parents), len(q), 4, 4))
        frames[0] = np.eye(4)
        for j in range(1, len(frames)):
            np.matmul(frames[self.parents[j]], local[j - 1], out=frames[j])
        return frames.swapaxes(0, 1)

    def link_poses(self, frames, link):
        frame = self.model.frames[self.model.getFrameId(link, pin.BODY)]
        return frames[:, frame.parentJoint] @ frame.placement.homogeneous

    def link_speeds(self, frames, v, link):
        place, total = self.link_poses(frames, link)[:, :3, 3].T, 0
        j = self.model.frames[self.model.getFrameId(link, pin.BODY)].parentJoint
        while j:
            moved = (frames[:, j].reshape(-1, 4)[:, :3] @ self.twists[j - 1].reshape(2, 3).T).reshape(
                -1, 4, 2
            )
            (linear, angular), lever = moved[:, :3].T, place - frames[:, j, :3, 3].T
            turning = angular[[1, 2, 0]] * lever[[2, 0, 1]] - angular[[2, 0, 1]] * lever[[1, 2, 0]]
            total, j = total + v[:, j - 1] * (linear + turning), self.parents[j]
        return np.linalg.norm(total, axis=0)


def torques(model, q, v, a):
    """(N, nv). To pinocchio, a continuous joint's position is a cosine and a sine."""
    columns = [
        [angle] if joint.nq == 1 else [np.cos(angle), np.sin(angle)]
        for joint, angle in zip(list(model.joints)[1:], q.T, strict=True)
    ]
    rows = (np.asfortranarray(each) for each in (np.concatenate(columns), v.T, a.T))
    return pin.rneaInParallel(1, pin.ModelPool(model, 1), *rows).reshape(v.T.shape).T


def goes_straight(poses, shift):
    """Whether (N, 4, 4) poses leave the first along `shift`, and do not turn until they get to its end."""
    offsets, length = poses[:, :3, 3] - poses[0, :3, 3], np.linalg.norm(shift)
    arrived = offsets @ shift >= length * (length - 1e-4)
    count = max(arrived.argmax(), 1)
    along = np.clip(offsets[:count] @ shift / max(length**2, 1e-12), 0, 1)
    turns = Rotation.from_matrix(poses[0, :3, :3].T @ poses[:count, :3, :3]).magnitude()
    strayed = np.linalg.norm(offsets[:count] - along[:, None] * shift, axis=1)
    return arrived.any() and strayed.max() < OFF_A_LINE and turns.max() < TURNED_ON_A_LINE


def straight_run(poses, end):
    """Which (N, 4, 4) poses lie on a straight move of 4 cm or more, without a turn, from the end 0 or -1."""
    order = -1 if end else 1
    poses = poses[::order]
    shifts = poses[:, :3, 3] - poses[0, :3, 3]
    far = np.linalg.norm(shifts, axis=1)
    way = shifts[(far > 0.02).argmax()] / 0.02
    turns = np.linalg.norm(poses[:, :3, :3] - poses[0, :3, :3], axis=(1, 2)) / np.sqrt(2)
    off = np.linalg.norm(np.cross(shifts, way), axis=1) / max(np.linalg.norm(way), 1e-9)
    run = np.logical_and.accumulate((turns < 0.021) & ((far < 0.02) | (off < 0.0025 + 0.02 * far)))
    return (run & (far[run].max() > 0.039))[::order]


def orientation_errors(rotations, quat_xyzw, euler):
    """What MoveIt's `OrientationConstraint::decide` bounds, for (..., 3, 3) rotations in its frame."""
    wanted = Rotation.from_quat(quat_xyzw)
    turns = wanted.inv() * Rotation.from_matrix(rotations)
    return abs(turns.as_euler("XYZ") if euler else wanted.apply(turns.as_rotvec()))


def keeps(keep, poses, frame):
    """Whether (N, 4, 4) poses stay upright, or at an attitude in the (3, 3) `frame`."""
    if isinstance(keep, Upright):
        return (poses[:, 2, :3] @ poses[0, 2, :3]).min() >= np.cos(keep.max_tilt)
    angles = orientation_errors(frame.T @ poses[:, :3, :3], keep.quat_xyzw, keep.euler).max(axis=0)
    return ((angles <= keep.tolerance) | (np.array(keep.tolerance) >= FREE_TURN)).all()
