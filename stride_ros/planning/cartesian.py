"""Cartesian paths: move a link in straight lines between poses, certified to the millimetre."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed, InvalidInput, LineBlocked
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import TOOL, Line
from stride_ros.planning.ik import follow_poses
from stride_ros.planning.states import reachable_bounds
from stride_ros.simd.frames import frame_rows
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.constraint_checks import AXIS_LENGTH, path_deviation
from stride_ros.trajectory.splines import fit_path
from stride_ros.trajectory.sweep import first_contact
from stride_ros.trajectory.timing import STRIDE, time_path
from stride_ros.trajectory.trajectory import Trajectory, joined, standing

TOLERANCE = 0.001
"""How far the link may stray from its path [m], with 1 mm standing for 0.01 rad."""

_SPACING = 0.003  # m
_CORNER = np.cos(0.35)  # The arm stops where the path turns by more than this.
_MAX_POSES = 10_000


class CartesianPath:
    """A collision-free joint path that takes a link through (4, 4) poses, as far as it can get.

    Attributes:
        q: (N, dof) joint positions, from `start` at the first pose, at steps of 3 mm.
    """

    def __init__(
        self,
        cell: Workcell,
        link: str,
        start: Floats,
        poses: Sequence[Floats],
        clearance: float,
        clock: Clock,
    ) -> None:
        self._cell, self._clearance, self._clock = cell, clearance, clock
        self._frame, placement = cell.mount(link)
        self._link, self._poses = frame_rows(placement), frame_rows(_interpolated(poses))
        points = (self._poses * np.array([[AXIS_LENGTH]] * 3 + [[1]])).reshape(-1, 12)
        self._steps = np.diff(points, axis=0)
        self._along = np.concatenate([[0], np.cumsum(np.linalg.norm(self._steps, axis=1))])
        self.failure: CertificationFailed | None = None
        """Why it ends early, if it does."""
        # Where a speed envelope falls to zero, the last milliradians before a bound would take hours.
        self._bounded = joints = cell.space.arm.joints.copy()
        lower, upper = reachable_bounds(joints)
        joints["lower"] = np.maximum(joints["lower"], np.minimum(lower, start))
        joints["upper"] = np.minimum(joints["upper"], np.maximum(upper, start))
        routes, lengths = follow_poses(joints, self._frame, self._link, self._poses, start)
        # The first route moves the joints least. The others swing the elbow, in case that one is stopped.
        self.q = start[None]
        for route, length in zip(routes, lengths, strict=True):
            if length > len(self.q):
                clock.enter("checking")
                free, failure = self._collision_free_prefix(route[:length])
                if len(free) > len(self.q) or not self.failure:
                    self.q, self.failure = free, failure
                if failure and failure.pair and self._blocks_every_route(*failure.pair):
                    break
        if len(self.q) < len(self._poses) and not self.failure:
            self.failure = CertificationFailed("the joints reach a bound or a singularity")

    def fraction(self, count: int) -> float:
        """The fraction of the whole path's length that its first `count` steps cover."""
        return float(self._along[count - 1] / self._along[-1]) if count < len(self._poses) else 1.0

    def timed(self, backwards: bool = False) -> tuple[Trajectory, int]:
        """The certified trajectory, which stops at sharp corners, and how many steps it covers."""
        units = self._steps / np.diff(self._along)[:, None]
        corners = np.flatnonzero((units[1:] * units[:-1]).sum(axis=1)[: len(self.q) - 2] < _CORNER) + 1
        waiting = list(pairwise([0, *corners, len(self.q) - 1]))[::-1] if len(self.q) > 1 else []
        pieces, count = [], 1
        while waiting:
            first, last = waiting.pop()
            try:
                pieces.append(self._timed_segment(first, last, -1 if backwards else 1))
                count = last + 1
            except CertificationFailed as failure:
                if last - first == 1:
                    self.failure = failure
                    break
                waiting += ((first + last) // 2, last), (first, (first + last) // 2)
        rest = standing(self._cell.start.robot.joint_names, self.q[0])
        return joined(pieces[::-1] if backwards else pieces) if pieces else rest, count

    def _blocks_every_route(self, body: str, other: str) -> bool:
        """Whether an obstacle stops a body that moves with the link, which no swing of the elbow changes."""
        names, frames = self._cell.body_names, self._cell.space.arm.bodies["frame"]
        return other not in names and body in names and bool(frames[names.index(body)] == self._frame)

    def _collision_free_prefix(self, route: Floats) -> tuple[Floats, CertificationFailed | None]:
        failure, space = None, self._cell.resting_at(route[0], route[-1]).space
        while len(route) > 1:
            names, still = self._cell.start.robot.joint_names, np.zeros_like(route)
            curve = Trajectory(names, np.arange(len(route), dtype=float), route, still, still).curve
            time, part, other = first_contact(space, curve, self._clearance)
            if time < 0:
                break
            pair = self._cell.pair_names(part, other)
            failure = CertificationFailed(f"{pair[0]} comes too close to {pair[1]}", pair=pair)
            route = route[: max(int(time) - 1, 1)]
        return route, failure

    def _timed_segment(self, first: int, last: int, order: int) -> Trajectory:
        cell, joints = self._cell, self._cell.space.arm.joints
        q, poses, along = (a[first : last + 1][::order] for a in (self.q, self._poses, order * self._along))
        size = 16 + 2 * min((last - first) // 30, 56)
        even = np.linspace(along[0], along[-1], 4 * size)
        waypoints = np.column_stack([np.interp(even, along, column) for column in q.T])
        waypoints[[0, -1]] = q[[0, -1]]
        path = np.clip(
            fit_path(waypoints, size),
            np.minimum(self._bounded["lower"], q.min(axis=0)),
            np.maximum(self._bounded["upper"], q.max(axis=0)),
        )
        failure = CertificationFailed("the joints cannot hold the arm and its load up")
        for stride in 0.5 * STRIDE, 0.2 * STRIDE:
            self._clock.enter("timing")
            if not (motion := time_path(cell.start.robot.joint_names, joints, path, stride)):
                break
            self._clock.enter("certifying")
            offset = path_deviation(
                joints, motion.curve, self._frame, self._link, np.ascontiguousarray(poses)
            )
            if offset > TOLERANCE:
                failure = CertificationFailed("the joints cannot keep to the line, so near a singularity")
                continue
            try:
                certify(cell, motion, self._clearance)
                return motion
            except CertificationFailed as error:
                failure = error
        raise failure


def follow_waypoints(
    cell: Workcell, link: str, waypoints: Sequence[Floats], clearance: float, clock: Clock
) -> tuple[Trajectory, float]:
    """A link's certified motion from the start through (4, 4) poses, and the fraction that it covers."""
    q = np.array(cell.start.q)
    path = CartesianPath(cell, link, q, [cell.link_pose(link, q), *waypoints], clearance, clock)
    trajectory, count = path.timed()
    try:
        certify(cell, trajectory, clearance)
    except CertificationFailed as failure:
        raise LineBlocked(str(failure), failure.pair, str(failure)) from None
    return trajectory, path.fraction(count)


def straight_move(
    cell: Workcell, q: Floats, line: Line, into: bool, clearance: float, clock: Clock, name: str = ""
) -> Trajectory:
    """The tool's motion along a line that leads out of `q`, or `into` it.

    Raises:
        LineBlocked: Its text calls the line `name`, by default a retreat or an approach.
    """
    pose = cell.link_pose("", q)
    axes = pose if line.frame == TOOL else cell.start.frame(cell.scene, line.frame).matrix()
    other = pose.copy()
    other[:3, 3] += axes[:3, :3] @ line.shift * (-1 if into else 1)
    path = CartesianPath(cell, "", q, [pose, other], clearance, clock)
    count = len(path.q)
    if path.fraction(count) == 1:
        motion, count = path.timed(backwards=into)
        if path.fraction(count) == 1:
            return motion
    gone, length = (1e3 * share * float(np.linalg.norm(line.shift)) for share in (path.fraction(count), 1))
    assert path.failure
    kind, end = ("approach", "goal") if into else ("retreat", "start")
    text = f"the {length:.0f} mm {name or kind} is blocked {gone:.0f} mm from the {end}: {path.failure}"
    raise LineBlocked(text, path.failure.pair, str(path.failure), path.fraction(count))


def _interpolated(poses: Sequence[Floats]) -> Floats:
    """Interpolate between poses, linearly and by slerp, until neighbours are close."""
    spaced = [poses[0]]
    for pose in poses[1:]:
        before = spaced[-1]
        shift, turn = pose[:3, 3] - before[:3, 3], pin.log3(before[:3, :3].T @ pose[:3, :3])
        length = float(np.hypot(np.linalg.norm(shift), 2**0.5 * AXIS_LENGTH * np.linalg.norm(turn)))
        count = int(length / _SPACING) + 1 if length > 1e-6 else 0
        if len(spaced) + count > _MAX_POSES:
            raise InvalidInput(
                f"a Cartesian path can be at most {_MAX_POSES * _SPACING:g} m long, with {_MAX_POSES} poses"
            )
        for share in np.arange(1, count + 1) / max(count, 1):
            between = before.copy()
            between[:3, :3], between[:3, 3] = (
                before[:3, :3] @ pin.exp3(share * turn),
                before[:3, 3] + share * shift,
            )
            spaced.append(between)
    return np.array(spaced)
