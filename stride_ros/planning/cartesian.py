"""Cartesian paths: move a link in straight lines between poses, certified to the millimetre."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed, LineBlocked
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import TOOL, Line
from stride_ros.planning.ik import follow_poses
from stride_ros.planning.pose_paths import interpolated, lengths
from stride_ros.planning.states import reachable_bounds, with_idle_locked
from stride_ros.simd.frames import frame_rows
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.constraint_checks import AXIS_LENGTH, SAMPLE_STEP, path_deviation
from stride_ros.trajectory.limits import FLANGE_SPEED, limit_shares
from stride_ros.trajectory.link_speed import top_speed
from stride_ros.trajectory.quintics import interpolate
from stride_ros.trajectory.splines import clamped_knots, evaluate
from stride_ros.trajectory.sweep import first_contact
from stride_ros.trajectory.timing import STRIDE, time_path
from stride_ros.trajectory.trajectory import Trajectory, joined, standing

TOLERANCE = 0.001
"""How far the link may stray from its path [m], with 1 mm standing for 0.01 rad."""

_CORNER, _BEND = np.cos(0.35), np.cos(0.05)  # The arm stops at a corner, and at a bend if it must.
_WEIGHTS = np.array([[AXIS_LENGTH]] * 3 + [[1]])
_FEWEST_STEPS = 8
# Closer points, and then a lower speed, keep closer to the path.
_TIMINGS = (0.5 * STRIDE, 1.0), (0.2 * STRIDE, 1.0), (0.2 * STRIDE, 0.92), (0.1 * STRIDE, 0.75)


def bounded_joints(cell: Workcell, start: Floats, margin: float = 0.0) -> Records:
    """The joint table with the bounds that a path from `start` keeps, `margin` inside the limits."""
    joints = cell.space.arm.joints.copy()
    # Where a speed envelope falls to zero, the last milliradians before a bound would take hours.
    lower, upper = reachable_bounds(joints)
    joints["lower"] = np.maximum(
        joints["lower"], np.minimum(np.maximum(lower, joints["lower"]) + margin, start)
    )
    joints["upper"] = np.minimum(
        joints["upper"], np.maximum(np.minimum(upper, joints["upper"]) - margin, start)
    )
    return with_idle_locked(joints, start) if cell.tools else joints


class CartesianPath:
    """A collision-free joint path that takes a link through closely spaced poses, as far as it can get.

    Args:
        start: (M, dof) joint positions for the first M poses; as a rule, for the first alone.
        poses: (N, 4, 4) poses, at most 3 mm apart.
        tolerance: How far the link may stray from the lines between them [m].
        swing: Whether to try swinging the elbow, where moving the joints least gets stuck.
        screen: Whether to look for collisions now. Otherwise only the certificate of a timing finds them.

    Attributes:
        q: Joint positions for each pose that is reached.
        poses: (N, 4, 3) all the poses, as kernels read them.
        failure: Why it ends early, if it does.
    """

    def __init__(
        self,
        cell: Workcell,
        link: str,
        start: Floats,
        poses: Floats,
        clearance: float,
        clock: Clock,
        tolerance: float = TOLERANCE,
        swing: bool = True,
        screen: bool = True,
    ) -> None:
        self.cell, self.clock, self._clearance, self._tolerance = cell, clock, clearance, tolerance
        self.frame, placement = cell.mount(link)
        self.link, self.poses = frame_rows(placement), frame_rows(poses)
        self._points = (self.poses * _WEIGHTS).reshape(-1, 12)
        self._along = lengths(self._points)
        self.failure: CertificationFailed | None = None
        given, joints = len(start) - 1, bounded_joints(cell, start[0])
        routes, counts = follow_poses(joints, self.frame, self.link, self.poses[given:], start[-1])
        # The first route moves the joints least. The others swing the elbow, in case that one is stopped.
        self.q = start[:1]
        if not screen and counts[0] == len(routes[0]):
            self.q = np.concatenate([start[:-1], routes[0]])
            return
        for route, count in zip(routes if swing else routes[:1], counts, strict=False):
            if given + count > len(self.q) or not self.failure:
                clock.enter("checking")
                free, failure = self._collision_free_prefix(np.concatenate([start[:-1], route[:count]]))
                if not failure and count < len(route):
                    failure = self._stalled(joints, route[count])
                if len(free) > len(self.q) or not self.failure:
                    self.q, self.failure = free, failure
                if not failure or self.blocks_the_link(failure):
                    break

    def fraction(self, count: int) -> float:
        """The fraction of the whole path's length that its first `count` poses cover."""
        return float(self._along[count - 1] / self._along[-1]) if count < len(self.poses) else 1.0

    def timed(self, backwards: bool = False) -> tuple[Trajectory, int]:
        """The quickest certified trajectory, which stops at sharp corners, and how many poses it covers."""
        units = np.diff(self._points[: len(self.q)], axis=0) / np.diff(self._along[: len(self.q)])[:, None]
        cosines = (units[1:] * units[:-1]).sum(axis=1)
        corners = np.flatnonzero(cosines < _CORNER) + 1
        waiting = list(pairwise([0, *corners, len(self.q) - 1]))[::-1] if len(self.q) > 1 else []
        pieces, count = [], 1
        while waiting:
            first, last = waiting.pop()
            try:
                pieces.append(self.timed_segment(first, last, -1 if backwards else 1))
                count = last + 1
            except CertificationFailed as failure:
                if last - first == 1:
                    self.failure = failure
                    break
                sharpest = first + int(cosines[first : last - 1].argmin())
                middle = sharpest + 1 if cosines[sharpest] < _BEND else (first + last) // 2
                waiting += (middle, last), (first, middle)
        rest = standing(self.cell.start.robot.joint_names, self.q[0])
        return joined(pieces[::-1] if backwards else pieces) if pieces else rest, count

    def check(self, motion: Trajectory, poses: Floats) -> None:
        """Raise `CertificationFailed` unless a motion is certified and keeps to these of `poses`."""
        self.clock.enter("certifying")
        spacing = self._along[-1] / len(self._along)
        joints = self.cell.space.arm.joints
        step = min(SAMPLE_STEP, self._tolerance / 4, max(spacing / 2, 1e-5))
        offset = path_deviation(
            joints, motion.curve, self.frame, self.link, np.ascontiguousarray(poses), step
        )
        if not offset <= self._tolerance:
            raise CertificationFailed("the joints cannot keep to the line, so near a singularity")
        certify(self.cell, motion, self._clearance)

    def blocks_the_link(self, failure: CertificationFailed) -> bool:
        """Whether an obstacle stops a body that moves with the link, which no swing of the elbow changes."""
        names, frames = self.cell.body_names, self.cell.space.arm.bodies["frame"]
        body, other = failure.pair or ("", "")
        return other not in names and body in names and bool(frames[names.index(body)] == self.frame)

    def _stalled(self, joints: Records, attempt: Floats) -> CertificationFailed:
        """Why inverse kinematics got no further than `attempt`."""
        for side in "lower", "upper":
            for j in np.flatnonzero(abs(attempt - joints[side]) < 1e-3):
                name = self.cell.start.robot.joint_names[j]
                return CertificationFailed(f"{name} reaches its {side} bound of {joints[side][j]:.4g}")
        return CertificationFailed("the arm reaches a singularity, or the edge of its reach")

    def _collision_free_prefix(self, route: Floats) -> tuple[Floats, CertificationFailed | None]:
        # Moving obstacles are left to the certificate: the route has no times yet.
        failure, space = None, self.cell.static().resting_at(route[0], route[-1]).space
        while len(route) > 1:
            path = np.concatenate([route[:1], route, route[-1:]])
            knots = clamped_knots(len(path)) * (len(route) - 1)
            curve = interpolate(knots[3:-3], *evaluate(knots, path, knots[3:-3]))
            time, part, other = first_contact(space, curve, self._clearance)
            if time < 0:
                break
            pair = self.cell.pair_names(part, other)
            failure = CertificationFailed(f"{pair[0]} comes too close to {pair[1]}", pair=pair)
            route = route[: max(int(time) - 1, 1)]
        return route, failure

    def timed_segment(self, first: int, last: int, order: int) -> Trajectory:
        """The certified motion between two of the poses, backwards if `order` is -1."""
        names = self.cell.start.robot.joint_names
        q, poses = self.q[first : last + 1][::order], self.poses[first : last + 1][::order]
        while len(q) <= _FEWEST_STEPS:
            q = q.repeat(2, axis=0)
            q = (q[1:] + q[:-1]) / 2
        path = np.concatenate([q[:1], q, q[-1:]])
        failure = CertificationFailed("the joints cannot hold the arm and its load up")
        for stride, pace in _TIMINGS:
            self.clock.enter("timing")
            joints = self.cell.slowed(pace, pace**2).space.arm.joints
            if not (motion := time_path(names, joints, path, stride, exact=True)):
                break
            try:
                self.check(motion, poses)
                return motion
            except CertificationFailed as error:
                failure = error
                if error.pair and stride < _TIMINGS[0][0]:
                    break
        raise failure


def cartesian_move(
    cell: Workcell,
    link: str,
    q: Floats,
    poses: Sequence[Floats] | Floats,
    clearance: float,
    clock: Clock,
    speed: float | None = None,
) -> tuple[Trajectory, Floats]:
    """A link's motion from `q`, where it is at the first of the (4, 4) poses, in lines through the rest.

    Args:
        speed: The link's top speed [m/s].

    Returns:
        The certified trajectory, and the (N, 4, 3) closely spaced poses that it keeps to.

    Raises:
        LineBlocked: It cannot go all the way.
    """
    path, motion = _whole(cell.capped(speed, link), link, q, poses, clearance, clock, False, "path")
    if speed and cell.is_capped:  # The cell's own cap holds too.
        share = limit_shares(cell.space.arm.joints, motion.curve)[FLANGE_SPEED, 0]
        if share > 1:
            return cartesian_move(
                cell,
                link,
                q,
                poses,
                clearance,
                clock,
                0.99 * top_speed(cell.space.arm.joints, motion.curve, path.frame, path.link[3]) / share,
            )
    return motion, path.poses


def line_end(cell: Workcell, pose: Floats, line: Line, way: int = 1) -> Floats:
    """Where a line takes the tool from a (4, 4) pose; or with `way` -1, where it comes from."""
    axes = pose if line.frame == TOOL else cell.start.frame(cell.scene, line.frame).matrix()
    other = pose.copy()
    other[:3, 3] += axes[:3, :3] @ line.shift * way
    return other


def straight_move(
    cell: Workcell, q: Floats, line: Line, into: bool, clearance: float, clock: Clock, name: str = ""
) -> Trajectory:
    """The tool's motion along a line that leads out of `q`, or `into` it.

    Raises:
        LineBlocked: Its text calls the line `name`, by default a retreat or an approach.
    """
    pose = cell.link_pose("", q)
    other = line_end(cell, pose, line, -1 if into else 1)
    name = name or ("approach" if into else "retreat")
    return _whole(cell, "", q, [pose, other], clearance, clock, into, name)[1]


def _whole(
    cell: Workcell,
    link: str,
    q: Floats,
    poses: Sequence[Floats] | Floats,
    clearance: float,
    clock: Clock,
    backwards: bool,
    name: str,
) -> tuple[CartesianPath, Trajectory]:
    """The path through the poses and the motion along all of it, or `LineBlocked`."""
    new_path = partial(CartesianPath, cell, link, np.array([q]), interpolated(poses), clearance, clock)
    # Beside a mesh or a cloud, checking costs far more than timing, so a free line is only checked once.
    if len(poses) == 2 and len(cell.space.world.triangles):
        path = new_path(screen=False)
        with suppress(CertificationFailed):
            if not path.failure and len(path.q) > 1:
                return path, path.timed_segment(0, len(path.q) - 1, -1 if backwards else 1)
    path = new_path()
    count = len(path.q)
    if not path.failure:
        motion, count = path.timed(backwards)
        if not path.failure:
            return path, motion
    along, unit, end = 1e3 * lengths(path.poses[:, 3]), " mm", "goal" if backwards else "start"
    if along[-1] < 0.5:  # It only turns.
        along, unit = np.degrees(lengths(path.poses[:, :3].reshape(-1, 9)) / 2**0.5), "°"
    whole, gone = (f"{along[n]:.0f}{unit}" for n in (-1, count - 1))
    text = f"the {whole} {name} is blocked {gone} from the {end}: {path.failure}"
    raise LineBlocked(text, path.failure.pair, str(path.failure), path.fraction(count))
