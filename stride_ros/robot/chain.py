"""The planned joints as a chain in which every joint moves about or along +z.

Frame 0 is the base frame, and frame i + 1 = frame i @ origins[i] @ (Rz(q_i) or Tz(q_i)).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from threading import get_ident

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.formats.robot.urdf import Urdf


@dataclass(frozen=True, eq=False)
class Posture:
    """The robot with its unplanned joints locked, so that every link is rigid on one frame of the chain.

    Attributes:
        mounts: For every link, the index of its chain frame and its (4, 4) placement in that frame.
        inertias: (dof, 10). Row i is all the mass on frame i + 1, in that frame: m, m c, then Ixx, Ixy, Iyy,
            Ixz, Iyz and Izz about the frame's origin.
        origins: (dof, 4, 4) joint origins. A joint that carries the whole arm moves the first.
    """

    mounts: Mapping[str, tuple[int, Floats]]
    inertias: Floats
    origins: Floats


class KinematicChain:
    """Separates a URDF's planned joints from the rest, which only move links within a chain frame."""

    def __init__(self, urdf: Urdf, joints: tuple[str, ...]) -> None:
        self._whole = whole = urdf.model
        self.joints = joints
        self.other_joints = tuple(name for name in urdf.movable if name not in joints)
        self.carrying_joints = urdf.movable_path_to(urdf.joints[joints[0]].parent)
        self.prismatic = np.array([urdf.joints[name].kind == "prismatic" for name in joints])
        self._other_columns = [whole.idx_vs[whole.getJointId(name)] for name in self.other_joints]
        self._frame_ids = {link: whole.getFrameId(link, pin.BODY) for link in urdf.links}
        planned = [whole.getJointId(name) for name in joints]
        self._first = planned[0]
        self._carriers = [sum(j in planned for j in support) for support in whole.supports]
        self.frames = {
            link: self._carriers[whole.frames[n].parentJoint] for link, n in self._frame_ids.items()
        }
        """The chain frame that carries each link."""

        self._model = pin.Model()
        self._from_base = [pin.SE3.Identity()]  # The inverse of each chain frame, with the arm at zero.
        data = whole.createData()
        for index, (joint, slides) in enumerate(zip(planned, self.prismatic, strict=True)):
            twist = pin.computeJointJacobian(whole, data, pin.neutral(whole), joint).reshape(6, -1)
            axis = twist[slice(3) if slides else slice(3, 6), whole.idx_vs[joint]]
            pin.forwardKinematics(whole, data, pin.neutral(whole))
            frame = data.oMi[joint] * pin.SE3(_turn_z_onto(axis), np.zeros(3))
            motion = pin.JointModelPZ() if slides else pin.JointModelRZ()
            self._model.addJoint(index, motion, self._from_base[-1] * frame, joints[index])
            self._from_base.append(frame.inverse())
        self._first_at_zero = data.oMi[self._first].copy()
        self.origins = np.array([origin.homogeneous for origin in self._model.jointPlacements][1:])

    def posture(self, others: tuple[float, ...]) -> Posture:
        """Place every link and its mass, with `other_joints` at these positions."""
        if len(others) != len(self.other_joints) or not np.isfinite(others).all():
            raise InvalidInput(f"{self.other_joints} each need a finite position; got {others}")
        whole, data = self._whole, self._whole.createData()
        positions = np.zeros(whole.nv)
        positions[self._other_columns] = others
        pin.framesForwardKinematics(whole, data, pin.integrate(whole, pin.neutral(whole), positions))
        from_base, origins, mounts = self._from_base, self.origins, {}
        if self.carrying_joints:
            shift = data.oMi[self._first] * self._first_at_zero.inverse()
            from_base = [from_base[0], *(frame * shift.inverse() for frame in from_base[1:])]
            origins = np.array([shift.homogeneous @ origins[0], *origins[1:]])
        for link, frame_id in self._frame_ids.items():
            index = self.frames[link]
            mounts[link] = index, (from_base[index] * data.oMf[frame_id]).homogeneous
        inertias = np.zeros((len(self._from_base), 10))
        for joint, index in enumerate(self._carriers):
            placement = from_base[index] * data.oMi[joint]
            inertias[index] += placement.act(whole.inertias[joint]).toDynamicParameters()
        return Posture(mounts, inertias[1:], origins)

    def link_pose(self, link: str, q: Floats, posture: Posture) -> Floats:
        """The link's (4, 4) pose in the base frame."""
        if link not in posture.mounts:
            raise UnknownName("link", link, posture.mounts)
        if len(q) != len(self.origins):
            raise InvalidInput(f"the arm has {len(self.origins)} joints; got {len(q)} positions")
        index, placement = posture.mounts[link]
        data = _workspace(self, get_ident())
        pin.forwardKinematics(self._model, data, np.ascontiguousarray(q, dtype=float))
        pose: Floats = data.oMi[index].homogeneous.dot(placement)
        if index and self.carrying_joints:
            pose = posture.origins[0] @ np.linalg.inv(self.origins[0]) @ pose
        return pose


@lru_cache(maxsize=32)
def _workspace(chain: KinematicChain, thread: int) -> pin.Data:
    """pinocchio writes its results into a Data, so each thread gets its own."""
    return chain._model.createData()


def _turn_z_onto(axis: Floats) -> Floats:
    helper = np.eye(3)[np.argmin(abs(axis))]
    x = helper - axis * (helper @ axis)
    x /= np.linalg.norm(x)
    return np.column_stack([x, np.cross(axis, x), axis])
