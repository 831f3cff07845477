"""An independent check of a planned motion, on pinocchio, coal and the arms' true meshes.

It reads Stride's plain input types and the returned points, and calls none of Stride's geometry,
dynamics or interpolation. Every millisecond of the controller's quintic is covered.
"""

import numpy as np
import pinocchio as pin
from oracle_arms import dual_fr3, fr3, panda, read_arm
from oracle_boxes import BoxPairs
from oracle_clearance import PERIOD, Sweep
from oracle_motion import goes_straight, keeps, orientation_errors, quintics, torques
from oracle_solids import gap_between, placed, se3

from stride_ros import Attitude, CombinedGoal, JointGoal, Mesh, PoseGoal, State

__all__ = ["Problem", "dual_fr3", "fr3", "panda", "read_arm", "se3"]

ROUNDING = 0.001  # rad past a bound


class Problem:
    """An arm in a scene, with a request whose joints are given by name or in order.

    `truth` maps an obstacle's name to what it really is, where Stride has only a reading of that.
    """

    def __init__(self, arm, scene, request, truth=None):
        self.arm, self.scene, self.request, self.model = arm, scene, request, arm.model.copy()
        state = request.start if isinstance(request.start, State) else State(request.start or {})
        joints = {**scene.joints, **self._named(state.positions)}
        rates = map(self._named, (state.velocities, state.accelerations))
        self.start_rates = np.array([[rate.get(name, 0) for name in arm.joint_names] for rate in rates])
        self.start = np.array([joints[name] for name in arm.joint_names])
        fingers = [arm.model.names[n + 1] for n in arm.fingers]
        self.others = [joints.get(name, joints.get(name[:-1] + "1", 0.04)) for name in fingers]
        obstacles = {item.name: item for item in scene.obstacles}
        self.carried, self.pairs, self.drifting, self._boxes = [], list(arm.link_pairs), [], BoxPairs([])
        for item in (*scene.held, *request.held):
            source = obstacles.pop(item.name, None)
            shapes, frame = (
                (item.shapes, item.frame or item.link) if item.shapes else (source.shapes, source.frame)
            )
            link = arm.link(item.link)
            mount = link.placement * self.frame(item.link).actInv(self.frame(frame))
            for shape in shapes:
                part = placed(item.name, link.parentJoint, mount, shape)
                centre = part.pose.act(part.hull.aabb_center if isinstance(shape, Mesh) else np.zeros(3))
                self.model.inertias[part.joint] += pin.Inertia(
                    item.weight / len(shapes), centre, np.zeros((3, 3))
                )
                self.pairs += [(p, part) for p in arm.solids if p.name not in (item.link, *item.touch_links)]
                self.pairs += [(p, part) for p in self.carried if p.joint != part.joint]
                self.carried.append(part)
        for item in obstacles.values():
            joint = 0
            if any(item.velocity) or item.margin_rate:  # It gets a frame of its own, after the joints'.
                joint = self.model.njoints + len(self.drifting)
                self.drifting.append(item)
            self.pairs += self.pairs_with(
                item.name, (truth or {}).get(item.name, item.shapes), item.frame, joint
            )
        if allowed := set(map(frozenset, scene.allowed)):
            self.pairs = [(a, b) for a, b in self.pairs if {a.name, b.name} not in allowed]
        self.pairs += arm.capsule_pairs

    def pairs_with(self, name, shapes, frame="", joint=0):
        """An obstacle's shapes against the arm and all that it holds."""
        parts = [placed(name, joint, self.frame(frame), shape) for shape in shapes]
        return [(part, other) for part in parts for other in (*self.arm.solids, *self.carried)]

    @property
    def boxes(self):
        if self._boxes.pairs is not self.pairs:
            self._boxes = BoxPairs(self.pairs)
        return self._boxes

    def frames(self, q, times=0.0):
        """(N, frames, 4, 4): those of the joints, and then of the moving obstacles."""
        frames = self.arm.mechanism.frames(self.arm.full(q, self.others))
        if not self.drifting:
            return frames
        drifts = np.tile(np.eye(4), (len(self.drifting), len(q), 1, 1))
        for drift, item in zip(drifts, self.drifting, strict=True):
            drift[:, :3, 3] = np.outer(times + item.age, item.velocity)
        return np.concatenate([frames.swapaxes(0, 1), drifts]).swapaxes(0, 1)

    def _named(self, joints):
        return joints if isinstance(joints, dict) else dict(zip(self.arm.joint_names, joints, strict=True))

    def frame(self, name):
        """A frame of the scene, or a link at the start, in the base frame."""
        if name in self.scene.frames:
            return se3(self.scene.frames[name])
        return (
            pin.SE3.Identity() if name in ("", "world") else self.arm.link_pose(name, self.start, self.others)
        )

    def gap(self, q, ceiling=np.inf, time=0.0):
        """The least distance between any checked pair, or `ceiling` if that is less."""
        frames = self.frames([q], time)
        for reach in (0.02, ceiling) if ceiling > 0.02 else (ceiling,):
            for n in np.flatnonzero(self.boxes.within(frames, max(min(reach, ceiling), 0))):
                a, b = self.pairs[n]
                pose = (pin.SE3(frames[0, a.joint]) * a.pose).actInv(pin.SE3(frames[0, b.joint]) * b.pose)
                ceiling = min(ceiling, gap_between(a, b, pose.homogeneous, max(ceiling, 0)))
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
            "an arm moves unasked": not points[:, 1:, self._idle(goal_index)].any(),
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
        frames, torque, flange_share = self._motion(q, v, a, clock)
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
        found += Sweep(self, q, frames, clock, clearance).faults()
        return found + self._broken_constraints(frames)

    def _motion(self, q, v, a, times=0.0):
        """`frames`, torques and the share of the flanges' speed limits."""
        arm, frames, v = self.arm, self.frames(q, times), self.arm.full(v)
        torque = torques(self.model, arm.full(q, self.others), v, arm.full(a))[:, arm.planned]
        shares = [arm.mechanism.link_speeds(frames, v, link) / speed for link, speed in arm.flanges]
        return frames, torque, np.array(shares or [0.0])

    def _idle(self, goal_index):
        """The joints of other arms than a pose goal's. They stand still, unless they have to dodge."""
        arm, goal = self.arm, self.request.goals[goal_index]
        if len(arm.tools) == 1 or not isinstance(goal, PoseGoal) or self.drifting or self.start_rates.any():
            return []
        return list({*range(len(arm.planned))} - arm.movers[arm.link(goal.link or arm.tool).parentJoint])

    def _broken_constraints(self, frames):
        request, found = self.request, []
        for name, line, order in ("retreat", request.retreat, 1), ("approach", request.approach, -1):
            if line:
                poses = self.arm.mechanism.link_poses(frames[::order], self.arm.tool)
                axes = poses[0, :3, :3] if line.frame == "tool" else self.frame(line.frame).rotation
                found += [f"crooked {name}"] * (not goes_straight(poses, order * axes @ line.shift))
        if keep := request.keep:
            link, frame = (keep.link, keep.frame) if isinstance(keep, Attitude) else ("", "")
            poses = self.arm.mechanism.link_poses(frames, link or self.arm.tool)
            found += ["orientation not kept"] * (not keeps(keep, poses, self.frame(frame).rotation))
        return found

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
