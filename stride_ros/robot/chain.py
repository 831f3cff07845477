"""The planned joints as a chain, which may branch, and in which every joint moves about or along +z.

Frame 0 is the base frame, and frame i + 1 = frame parents[i] @ origins[i] @ (Rz(q_i) or Tz(q_i)).
The joints are numbered depth first, so the frames that one joint moves follow each other.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from threading import get_ident

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.formats.robot.urdf import Urdf


@dataclass(frozen=True, eq=False)
class Posture:
    """The robot with its unplanned joints locked, so that every link is rigid on one frame of the chain.

    Attributes:
        mounts: For every link, the index of its chain frame and its (4, 4) placement in that frame.
        inertias: (dof, 10). Row i is all the mass on frame i + 1, in that frame: m, m c, then Ixx, Ixy, Iyy,
            Ixz, Iyz and Izz about the frame's origin.
        origins: (dof, 4, 4) joint origins. An unplanned joint moves those of the next planned ones.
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
        above = {name for joint in joints for name in urdf.path_to(urdf.joints[joint].parent)}
        self.carrying_joints = tuple(name for name in self.other_joints if name in above)
        self.prismatic = np.array([urdf.joints[name].kind == "prismatic" for name in joints])
        self._other_columns = [whole.idx_vs[whole.getJointId(name)] for name in self.other_joints]
        self._frame_ids = {link: whole.getFrameId(link, pin.BODY) for link in urdf.links}
        self._planned = planned = [whole.getJointId(name) for name in joints]
        self._carriers = [
            max((planned.index(j) + 1 for j in support if j in planned), default=0)
            for support in whole.supports
        ]
        self.frames: dict[str, int] = {
            link: self._carriers[whole.frames[n].parentJoint] for link, n in self._frame_ids.items()
        }
        """The chain frame that carries each link."""
        self.parents: Ints = np.array([self._carriers[whole.parents[joint]] for joint in planned])
        self.paths: list[tuple[int, ...]] = [()]
        """The joints that move each frame, from the base outward."""
        for joint, parent in enumerate(self.parents):
            self.paths.append((*self.paths[parent], joint))
        self.branches = [path for frame, path in enumerate(self.paths) if frame not in self.parents]
        """The paths to the frames that carry no further joint: one for each arm."""

        self._turns = []  # From each joint's frame in the URDF to its chain frame.
        data = whole.createData()
        for joint, slides in zip(planned, self.prismatic, strict=True):
            twist = pin.computeJointJacobian(whole, data, pin.neutral(whole), joint).reshape(6, -1)
            axis = twist[slice(3) if slides else slice(3, 6), whole.idx_vs[joint]]
            self._turns.append(pin.SE3(_turn_z_onto(axis), np.zeros(3)))
        self.origins = self.posture((0.0,) * len(self.other_joints)).origins

    def joints_between(self, first: int, second: int) -> list[int]:
        """The joints that move one of two frames and not the other."""
        return sorted({*self.paths[first]} ^ {*self.paths[second]})

    def posture(self, others: tuple[float, ...]) -> Posture:
        """Place every link and its mass, with `other_joints` at these positions."""
        if len(others) != len(self.other_joints) or not np.isfinite(others).all():
            raise InvalidInput(f"{self.other_joints} each need a finite position; got {others}")
        whole, data = self._whole, self._whole.createData()
        positions = np.zeros(whole.nv)
        positions[self._other_columns] = others
        pin.framesForwardKinematics(whole, data, pin.integrate(whole, pin.neutral(whole), positions))
        at_zero = [data.oMi[joint] * turn for joint, turn in zip(self._planned, self._turns, strict=True)]
        from_base, mounts = [pin.SE3.Identity(), *(frame.inverse() for frame in at_zero)], {}
        origins = [(from_base[n] * frame).homogeneous for n, frame in zip(self.parents, at_zero, strict=True)]
        for link, frame_id in self._frame_ids.items():
            index = self.frames[link]
            mounts[link] = index, (from_base[index] * data.oMf[frame_id]).homogeneous
        inertias = np.zeros((len(from_base), 10))
        for joint, index in enumerate(self._carriers):
            placement = from_base[index] * data.oMi[joint]
            inertias[index] += placement.act(whole.inertias[joint]).toDynamicParameters()
        return Posture(mounts, inertias[1:], np.array(origins))

    def link_pose(self, link: str, q: Floats, posture: Posture) -> Floats:
        """The link's (4, 4) pose in the base frame."""
        if link not in posture.mounts:
            raise UnknownName("link", link, posture.mounts)
        if len(q) != len(self.origins):
            raise InvalidInput(f"the arm has {len(self.origins)} joints; got {len(q)} positions")
        index, placement = posture.mounts[link]
        model, data = _workspace(self, posture.origins.tobytes(), get_ident())
        pin.forwardKinematics(model, data, np.ascontiguousarray(q, dtype=float))
        pose: Floats = data.oMi[index].homogeneous.dot(placement)
        return pose


@lru_cache(maxsize=32)
def _workspace(chain: KinematicChain, origins: bytes, thread: int) -> tuple[pin.Model, pin.Data]:
    """The chain with these origins. pinocchio writes its results into a Data, so each thread gets its own."""
    model = pin.Model()
    for n, origin in enumerate(np.frombuffer(origins).reshape(-1, 4, 4)):
        motion = pin.JointModelPZ() if chain.prismatic[n] else pin.JointModelRZ()
        model.addJoint(int(chain.parents[n]), motion, pin.SE3(origin.copy()), chain.joints[n])
    return model, model.createData()


def _turn_z_onto(axis: Floats) -> Floats:
    helper = np.eye(3)[np.argmin(abs(axis))]
    x = helper - axis * (helper @ axis)
    x /= np.linalg.norm(x)
    return np.column_stack([x, np.cross(axis, x), axis])
