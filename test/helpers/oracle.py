"""An independent check of a planned motion, on pinocchio, coal and the arms' true meshes.

It reads Stride's plain input types and the returned points, and calls none of Stride's geometry,
dynamics or interpolation. Every millisecond of the controller's quintic is covered.
"""

from functools import cached_property
from itertools import combinations

import coal
import numpy as np
import pinocchio as pin
from oracle_arms import fr3, panda, read_arm, solid
from oracle_motion import Mechanism, goes_straight, keeps, orientation_errors, quintics, straight_run

from stride_ros import Attitude, Box, CombinedGoal, Cone, Cylinder, JointGoal, Mesh, Plane, Sphere, State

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


def _transform(pose):
    return coal.Transform3s(pose[:3, :3], pose[:3, 3])


def _between(*shapes_and_transforms):
    return coal.distance(*shapes_and_transforms, coal.DistanceRequest(), coal.DistanceResult())


def _distance(first, second, pose):
    """With `second` at the (4, 4) `pose` in the frame of `first`."""
    return _between(first, coal.Transform3s(), second, _transform(pose))


class Problem:
    """An arm in a scene, with a request whose joints are given by name or in order."""

    def __init__(self, arm, scene, request):
        self.arm, self.scene, self.request, self.model = arm, scene, request, arm.model.copy()
        state = request.start if isinstance(request.start, State) else State(request.start or {})
        joints = {**scene.joints, **self._named(state.positions)}
        rates = map(self._named, (state.velocities, state.accelerations))
        self.start_rates = np.array([[rate.get(name, 0) for name in arm.joint_names] for rate in rates])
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
                self.pairs += [(p, part) for p in moving[len(arm.solids) :] if p.joint != part.joint]
                moving.append(part)
        for item in obstacles.values():
            for shape in item.shapes:
                part = solid(item.name, 0, self.frame(item.frame) * se3(shape.pose), _geometry(shape))
                self.pairs += [(part, other) for other in moving]
        allowed = set(map(frozenset, scene.allowed))
        self.pairs = [(a, b) for a, b in self.pairs if {a.name, b.name} not in allowed]
        self.pairs += arm.capsule_pairs

    @cached_property
    def mechanism(self):
        return Mechanism(self.model)

    def _named(self, joints):
        return joints if isinstance(joints, dict) else dict(zip(self.arm.joint_names, joints, strict=True))

    def frame(self, name):
        """A frame of the scene, or a link at the start, in the base frame."""
        if name in self.scene.frames:
            return se3(self.scene.frames[name])
        return (
            pin.SE3.Identity() if name in ("", "world") else self.arm.link_pose(name, self.start, self.others)
        )

    def gap(self, q, ceiling=np.inf):
        """The least distance between any checked pair, or `ceiling` if that is less."""
        model, data, solids = self.model, self.model.createData(), {id(s): s for p in self.pairs for s in p}
        pin.forwardKinematics(
            model, data, pin.integrate(model, pin.neutral(model), np.append(q, self.others))
        )
        placed = {key: _transform((data.oMi[s.joint] * s.pose).homogeneous) for key, s in solids.items()}
        hulls = [_between(a.hull, placed[id(a)], b.hull, placed[id(b)]) for a, b in self.pairs]
        for n in np.argsort(hulls):
            if hulls[n] > max(ceiling, 0):
                break
            a, b = self.pairs[n]
            ceiling = min(ceiling, _between(a.shape, placed[id(a)], b.shape, placed[id(b)]))
        return ceiling

    def faults(self, trajectory, goal_index=0, clearance=0.005):
        """Every way in which the trajectory breaks the promise; empty if it keeps it."""
        times, arm, found = trajectory.times, self.arm, []
        points = np.stack([trajectory.positions, trajectory.velocities, trajectory.accelerations], axis=1)
        ends = points[[0, -1], 0]
        for text, good in {
            "wrong joints": list(trajectory.joint_names) == arm.joint_names,
            "points under 1 ms apart": times[0] == 0 and (np.diff(times) > 0.999999 * PERIOD).all(),
            "not at rest at an end": abs(points[[0, -1], 1:] - [self.start_rates, 0 * self.start_rates]).max()
            < 1e-9,
            "wrong start": abs(ends[0] - self.start).max() < 1e-9,
            "goal missed": self._reaches(self.request.goals[goal_index], ends[1]),
        }.items():
            found += [text] * (not good)
        if len(times) == 1:
            times, points = np.array([0, PERIOD]), points[[0, 0]]
        curve = quintics(times, points)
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
        for low, high, gain, offset in arm.envelopes:
            room = np.maximum(np.where(v > 0, high - q, q - low), 0)
            share = abs(v) / np.maximum(np.sqrt(gain * room) - offset, 1e-9)
            shares["speed envelope"] = np.maximum(shares.get("speed envelope", 0), share)
        self.peaks = {kind: abs(share).max() for kind, share in shares.items()}
        found += [
            f"{kind} at {peak:.2%} of its limit" for kind, peak in self.peaks.items() if peak > 1 + 1e-5
        ]
        for pair, bound in zip(self.pairs, _lower_bounds(frames, self.pairs), strict=True):
            if len(near := np.flatnonzero(bound < clearance + 2 * ROUND_EXCESS)):
                found += self._too_close(*pair, q, frames, near, clearance)
        return found + self._broken_constraints(frames)

    def _motion(self, q, v, a):
        """Joint frames (N, joints, 4, 4), torques and the share of the flange's speed limit."""
        flange, speed = self.arm.flange or (self.arm.tool, np.inf)
        q = np.c_[q, np.tile(self.others, (len(q), 1))]
        v, a = (np.pad(rate, ((0, 0), (0, len(self.others)))) for rate in (v, a))
        frames, torque = self.mechanism.frames(q), self.mechanism.torques(q, v, a)[:, : self.arm.dof]
        return frames, torque, self.mechanism.link_speeds(frames, v, flange) / speed

    def _broken_constraints(self, frames):
        request, found = self.request, []
        for name, line, order in ("retreat", request.retreat, 1), ("approach", request.approach, -1):
            if line:
                poses = self.mechanism.link_poses(frames[::order], self.arm.tool)
                axes = poses[0, :3, :3] if line.frame == "tool" else self.frame(line.frame).rotation
                found += [f"crooked {name}"] * (not goes_straight(poses, order * axes @ line.shift))
        if keep := request.keep:
            link, frame = (keep.link, keep.frame) if isinstance(keep, Attitude) else ("", "")
            poses = self.mechanism.link_poses(frames, link or self.arm.tool)
            found += ["orientation not kept"] * (not keeps(keep, poses, self.frame(frame).rotation))
        return found

    def _too_close(self, first, second, q, frames, samples, clearance):
        """Visit the `samples` in order, skipping only those that the last distance proves clear."""
        poses = _relative(frames, first, second, samples)
        steps = np.diff(poses, axis=0)
        turns = np.linalg.norm(steps[:, :3, :3], axis=(1, 2)) / np.sqrt(2)
        travel = np.r_[0, np.cumsum(np.linalg.norm(steps[:, :3, 3], axis=1) + second.reach * turns)]
        joints = {*self.model.supports[first.joint]} ^ {*self.model.supports[second.joint]}
        between = q[:, [j - 1 for j in joints if j <= self.arm.dof]]
        required = np.full(len(samples), clearance)
        for end in [0] * (int(samples[0]) == 0) + [-1] * (int(samples[-1]) == len(q) - 1):
            gap = _distance(first.hull, second.hull, poses[end])
            if isinstance(first.shape, coal.BVHModelBase) and not first.joint:
                gap = _distance(first.shape, second.hull, poses[end])
            gap -= ROUND_EXCESS * isinstance(second.shape, coal.Sphere | coal.Cylinder | coal.Cone)
            if gap < clearance + 5e-5:
                near = abs(between[samples] - between[end]).max(axis=1, initial=0) < NEAR_AN_END
                near |= straight_run(frames[:, self.arm.dof], end)[samples]
                required[near] = np.minimum(required[near], max(END_SHARE * gap, 2e-5))
        i = 0
        while i < len(samples):
            gap = _distance(first.hull, second.hull, poses[i])
            if gap < required[i] and (first.hull, second.hull) != (first.shape, second.shape):
                gap = max(gap, _distance(first.shape, second.shape, poses[i]))
            if gap < required[i] - 1e-5:
                time = samples[i] * PERIOD
                return [f"{first.name} and {second.name} are {1e3 * gap:.2f} mm apart at {time:.3f} s"]
            i = max(i + 1, np.searchsorted(travel, travel[i] + gap - required[i:].max()))
        return []

    def _reaches(self, goal, q, unnamed=None):
        if isinstance(goal, CombinedGoal):
            return all(self._reaches(part, q, q) for part in goal.goals)
        if isinstance(goal, JointGoal):
            wanted, unnamed = self._named(goal.positions), self.start if unnamed is None else unnamed
            for name, now, value in zip(self.arm.joint_names, unnamed, q, strict=True):
                below, above = (
                    goal.tolerance[name] if isinstance(goal.tolerance, dict) else [goal.tolerance] * 2
                )
                error = value - wanted.get(name, now)
                if np.isinf(self.arm.upper[self.arm.joint_names.index(name)]):
                    error = (error + np.pi) % (2 * np.pi) - np.pi
                if not -below <= error <= above:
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
        rotation = self.frame(goal.orientation_frame or goal.frame).rotation.T @ link.rotation
        return bool(
            (orientation_errors(rotation, goal.quat_xyzw, goal.euler) <= goal.orientation_tolerance).all()
        )


def _lower_bounds(frames, pairs):
    """For each pair, (N,) distances from a box about the first to a ball about the second."""
    centres = {}
    for first, second in pairs:
        if id(second) not in centres:
            centre = np.append(second.pose.act(second.hull.aabb_center), 1)
            centres[id(second)] = (
                (frames[:, second.joint].reshape(-1, 4) @ centre).reshape(-1, 4)[:, :3].copy()
            )
        local, outer, box = centres[id(second)], frames[:, first.joint, :3], first.hull.aabb_local
        if first.joint:
            local = np.einsum("nji,nj->ni", outer[..., :3], local - outer[..., 3])
        local = first.pose.rotation.T @ local.T - (first.pose.translation @ first.pose.rotation)[:, None]
        outside = np.maximum(abs(local - box.center()[:, None]) - (box.max_ - box.min_)[:, None] / 2, 0)
        yield np.sqrt((outside * outside).sum(axis=0)) - second.hull.aabb_radius


def _relative(frames, first, second, samples=slice(None)):
    """The (N, 4, 4) poses of `second` in the frame of `first`."""
    outer = frames[samples, first.joint] @ first.pose.homogeneous
    poses = frames[samples, second.joint] @ second.pose.homogeneous
    poses[:, :3, 3] -= outer[:, :3, 3]
    poses[:, :3] = outer[:, :3, :3].swapaxes(1, 2) @ poses[:, :3]
    return poses
