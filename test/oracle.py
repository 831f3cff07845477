"""An independent check of a planned motion, on pinocchio, coal and the arms' true meshes.

It reads Stride's plain input types and the returned points, and calls none of Stride's geometry,
dynamics or interpolation. Every millisecond of the controller's quintic is covered.
"""

from itertools import combinations

import coal
import numpy as np
import pinocchio as pin
from oracle_arms import fr3, panda, read_arm, solid
from scipy.interpolate import BPoly

from stride_ros import Box, Cone, Cylinder, JointGoal, Mesh, Plane, Sphere

__all__ = ["Problem", "fr3", "panda", "read_arm"]

PERIOD = 0.001  # s
ROUNDING = 0.001  # rad past a bound
NEAR_AN_END, END_SHARE = 0.25, 0.8
ROUND_EXCESS = 0.0005  # m by which the hull of a carried round shape may overstate it


def se3(pose):
    return pin.XYZQUATToSE3(np.array([*pose.position, *pose.quat_xyzw]))


def _geometry(shape):
    match shape:
        case Box():
            return coal.Box(*shape.size)
        case Sphere():
            return coal.Sphere(shape.radius)
        case Cylinder():
            return coal.Cylinder(shape.radius, shape.height)
        case Cone():
            return coal.Cone(shape.radius, shape.height)
        case Plane():
            return coal.Box(20, 20, 0)
    mesh = coal.BVHModelOBBRSS()
    mesh.beginModel(len(shape.triangles), len(shape.vertices))
    mesh.addVertices(np.array(shape.vertices))
    mesh.addTriangles(np.array(shape.triangles))
    mesh.endModel()
    return mesh


def _distance(first, second, pose):
    """With `second` at the (4, 4) `pose` in the frame of `first`."""
    placed = coal.Transform3s(pose[:3, :3], pose[:3, 3])
    return coal.distance(
        first, coal.Transform3s(), second, placed, coal.DistanceRequest(), coal.DistanceResult()
    )


class Problem:
    """An arm in a scene, with a request whose joints are given by name or in order."""

    def __init__(self, arm, scene, request):
        self.arm, self.scene, self.request, self.model = arm, scene, request, arm.model.copy()
        joints = {**scene.joints, **self._named(request.start or {})}
        self.start = np.array([joints[name] for name in arm.joint_names])
        fingers = list(arm.model.names)[arm.dof + 1 :]
        self.others = [joints.get(name, joints.get(fingers[0], 0.04)) for name in fingers]
        obstacles = {item.name: item for item in scene.obstacles}
        moving = list(arm.solids)
        self.pairs = [pair for pair in combinations(moving, 2) if {p.name for p in pair} in arm.pairs]
        for item in (*scene.held, *request.held):
            source = obstacles.pop(item.name, None)
            shapes, frame = (
                (item.shapes, item.frame or item.link) if item.shapes else (source.shapes, source.frame)
            )
            link = self.model.frames[self.model.getFrameId(item.link, pin.BODY)]
            mount = link.placement * self.frame(item.link).actInv(self.frame(frame))
            for shape in shapes:
                part = solid(item.name, link.parentJoint, mount * se3(shape.pose), _geometry(shape))
                centre = part.pose.act(part.hull.aabb_center if isinstance(shape, Mesh) else np.zeros(3))
                self.model.inertias[part.joint] += pin.Inertia(
                    item.weight / len(shapes), centre, np.zeros((3, 3))
                )
                self.pairs += [(p, part) for p in arm.solids if p.name not in (item.link, *item.touch_links)]
                moving.append(part)
        for item in obstacles.values():
            for shape in item.shapes:
                part = solid(item.name, 0, self.frame(item.frame) * se3(shape.pose), _geometry(shape))
                self.pairs += [(part, other) for other in moving]
        allowed = set(map(frozenset, scene.allowed))
        self.pairs = [(a, b) for a, b in self.pairs if {a.name, b.name} not in allowed]

    def _named(self, joints):
        return joints if isinstance(joints, dict) else dict(zip(self.arm.joint_names, joints, strict=True))

    def frame(self, name):
        """A frame of the scene, or a link at the start, in the base frame."""
        if name in self.scene.frames:
            return se3(self.scene.frames[name])
        return (
            pin.SE3.Identity() if name in ("", "world") else self.arm.link_pose(name, self.start, self.others)
        )

    def gap(self, q):
        """The least distance between any checked pair."""
        frames = self._motion(np.array([q]), np.zeros((1, len(q))), np.zeros((1, len(q))))[0]
        return min(_distance(a.shape, b.shape, _relative(frames, a, b)[0]) for a, b in self.pairs)

    def faults(self, trajectory, goal_index=0, clearance=0.005):
        """Every way in which the trajectory breaks the promise; empty if it keeps it."""
        times, arm, found = trajectory.times, self.arm, []
        points = np.stack([trajectory.positions, trajectory.velocities, trajectory.accelerations], axis=1)
        ends = points[[0, -1], 0]
        for text, good in {
            "wrong joints": list(trajectory.joint_names) == arm.joint_names,
            "points under 1 ms apart": times[0] == 0 and (np.diff(times) > 0.999999 * PERIOD).all(),
            "not at rest at an end": abs(points[[0, -1], 1:]).max() < 1e-9,
            "wrong start": abs(ends[0] - self.start).max() < 1e-9,
            "goal missed": self._reaches(self.request.goals[goal_index], ends[1]),
        }.items():
            found += [text] * (not good)
        if len(times) == 1:
            times, points = np.array([0, PERIOD]), points[[0, 0]]
        curve = BPoly.from_derivatives(times, points)
        clock = np.minimum(np.arange(0, times[-1] + PERIOD, PERIOD), times[-1])
        q, v, a, jerk = (curve(clock, order) for order in range(4))
        lower = np.clip(ends.min(axis=0), arm.lower - ROUNDING, arm.lower)
        upper = np.clip(ends.max(axis=0), arm.upper, arm.upper + ROUNDING)
        if (beyond := np.maximum(lower - q, q - upper).max()) > 1e-8:
            found.append(f"{beyond:.2g} past a bound")
        frames, torque, flange_share = self._motion(q, v, a)
        shares = {
            "velocity": v / (arm.velocity * self.request.velocity_scale),
            "acceleration": a / (arm.acceleration * self.request.acceleration_scale),
            "jerk": jerk / arm.jerk,
            "torque": torque / arm.torque,
            "torque rate": np.diff(torque, axis=0) / PERIOD / arm.torque_rate,
            "flange speed": flange_share,
        }
        if arm.envelope is not None:
            low, high, gain, offset = arm.envelope
            room = np.maximum(np.where(v > 0, high - q, q - low), 0)
            shares["speed envelope"] = v / np.maximum(np.sqrt(gain * room) - offset, 1e-9)
        self.peaks = {kind: abs(share).max() for kind, share in shares.items()}
        found += [
            f"{kind} at {peak:.2%} of its limit" for kind, peak in self.peaks.items() if peak > 1 + 1e-5
        ]
        return found + [text for pair in self.pairs if (text := self._too_close(*pair, q, frames, clearance))]

    def _motion(self, q, v, a):
        """Joint frames (N, joints, 4, 4), torques and the share of the flange's speed limit."""
        model, data, dof, zero = self.model, self.model.createData(), self.arm.dof, pin.neutral(self.model)
        flange, speed = self.arm.flange or (self.arm.tool, np.inf)
        flange = model.getFrameId(flange)
        q = np.c_[q, np.tile(self.others, (len(q), 1))]
        v, a = (np.pad(rate, ((0, 0), (0, len(self.others)))) for rate in (v, a))
        frames, torques, speeds = [], [], []
        for position, velocity, acceleration in zip(q, v, a, strict=True):
            position = pin.integrate(model, zero, position)
            torques.append(pin.rnea(model, data, position, velocity, acceleration)[:dof].copy())
            pin.forwardKinematics(model, data, position, velocity)
            speeds.append(pin.getFrameVelocity(model, data, flange).linear.copy())
            frames.append([data.oMi[joint].homogeneous for joint in range(model.njoints)])
        return np.array(frames), np.array(torques), np.linalg.norm(speeds, axis=1) / speed

    def _too_close(self, first, second, q, frames, clearance):
        """Visit the samples in order, skipping only those that the last distance proves clear."""
        poses = _relative(frames, first, second)
        steps = np.diff(poses, axis=0)
        turns = np.linalg.norm(steps[:, :3, :3], axis=(1, 2)) / np.sqrt(2)
        travel = np.r_[0, np.cumsum(np.linalg.norm(steps[:, :3, 3], axis=1) + second.reach * turns)]
        between = q[:, slice(*sorted((first.joint, second.joint)))]
        required = np.full(len(q), clearance)
        for end in 0, -1:
            gap = _distance(first.hull, second.hull, poses[end])
            if isinstance(first.shape, coal.BVHModelBase) and not first.joint:
                gap = _distance(first.shape, second.hull, poses[end])
            gap -= ROUND_EXCESS * isinstance(second.shape, coal.Sphere | coal.Cylinder | coal.Cone)
            if gap < clearance + 5e-5:
                near = abs(between - between[end]).max(axis=1, initial=0) < NEAR_AN_END
                required[near] = np.minimum(required[near], max(END_SHARE * gap, 2e-5))
        i = 0
        while i < len(q):
            gap = _distance(first.hull, second.hull, poses[i])
            if gap < 2 * clearance and (first.hull, second.hull) != (first.shape, second.shape):
                gap = max(gap, _distance(first.shape, second.shape, poses[i]))
            if gap < required[i] - 1e-5:
                return f"{first.name} and {second.name} are {1e3 * gap:.2f} mm apart at {i * PERIOD:.3f} s"
            i = max(i + 1, np.searchsorted(travel, travel[i] + gap - required[i:].max()))
        return None

    def _reaches(self, goal, q):
        if isinstance(goal, JointGoal):
            wanted = self._named(goal.positions)
            for name, now, value in zip(self.arm.joint_names, self.start, q, strict=True):
                below, above = (
                    goal.tolerance[name] if isinstance(goal.tolerance, dict) else [goal.tolerance] * 2
                )
                if not -below <= value - wanted.get(name, now) <= above:
                    return False
            return True
        link = self.arm.link_pose(goal.link or self.arm.tool, q, self.others)
        if goal.position is not None:
            region = self.frame(goal.frame) * pin.XYZQUATToSE3(
                np.array([*goal.position, *goal.region_quat_xyzw])
            )
            error = region.actInv(link.act(np.array(goal.offset)))
            if np.any(
                (abs(error) if np.ndim(goal.position_tolerance) else np.linalg.norm(error))
                > goal.position_tolerance
            ):
                return False
        if goal.quat_xyzw is None:
            return True
        wanted = (
            self.frame(goal.orientation_frame or goal.frame).rotation
            @ pin.Quaternion(np.array(goal.quat_xyzw)).matrix()
        )
        return bool((abs(pin.log3(wanted.T @ link.rotation)) <= goal.orientation_tolerance).all())


def _relative(frames, first, second):
    """The (N, 4, 4) poses of `second` in the frame of `first`."""
    outer = frames[:, first.joint] @ first.pose.homogeneous
    poses = frames[:, second.joint] @ second.pose.homogeneous
    poses[:, :3, 3] -= outer[:, :3, 3]
    poses[:, :3] = outer[:, :3, :3].swapaxes(1, 2) @ poses[:, :3]
    return poses
