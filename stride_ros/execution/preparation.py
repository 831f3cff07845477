"""Turn any planner's waypoints into a certified trajectory from where the arm rests."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.limits import gentleness
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.limits import ACCELERATION, limit_shares
from stride_ros.trajectory.retiming import LONGEST, TimedWaypoints, eased, resampled, within_limits
from stride_ros.trajectory.trajectory import Trajectory

_SMOOTHING = 0.05, 0.012  # [rad]
_ROUGH = 1.5  # Quintics that must run this much longer than their smoothed copy are not worth keeping.
_LEAD_IN = 0.02  # [s] At least.
_THERE = 1e-7  # [rad] A first point this near needs no lead-in.
_EASING = 0.4  # [s] From a tight end, over which the motion is slower.
_GAP, _MOST_ADDED = 0.08, 100  # [s] between points, unless that would take more than so many
_SHIFT_TIME, _SHIFT_SPEED = 0.3, 0.05  # [s] At least, and [rad/s] on average at most.


def prepare(
    cell: Workcell, joints: Records, start: Floats, waypoints: TimedWaypoints, clearance: float
) -> list[Trajectory]:
    """A lead-in from `start` if one is needed, and the motion through the waypoints, no faster than they ask.

    Each is certified by itself, so that a first point which is closer than the clearance counts as an end.

    Args:
        joints: The joint table with the limits to keep.

    Raises:
        CertificationFailed: No retiming makes the waypoints safe.
    """
    pieces, errors = [], []
    if abs(waypoints.positions[0] - start).max() > _THERE:
        pieces.append(straight_move(joints, waypoints.joint_names, start, waypoints.positions[0], _LEAD_IN))
        certify(cell, pieces[0], clearance)
        cell = cell.after(pieces[0].duration)
    else:
        waypoints = replace(waypoints, positions=np.vstack([start, waypoints.positions[1:]]))
    for retimed in _retimings(joints, waypoints):
        try:
            trajectory = _refined(_with_gentle_ends(cell, joints, _require(retimed)))
            certify(cell, trajectory, clearance)
            return [*pieces, trajectory]
        except CertificationFailed as error:
            errors.append(error)
    raise errors[0]


def straight_move(
    joints: Records, names: tuple[str, ...], start: Floats, end: Floats, duration: float
) -> Trajectory:
    """One quintic from rest to rest within the limits, which takes at least `duration` [s]."""
    points = TimedWaypoints(names, np.array([0, duration]), np.array([start, end]))
    return _require(within_limits(joints, points.stopping()))


def setpoint_shift(names: tuple[str, ...], start: Floats, end: Floats) -> Trajectory:
    """Move a resting arm's setpoint gently by as little as a load's sag."""
    duration = max(_SHIFT_TIME, float(abs(end - start).max()) / _SHIFT_SPEED)
    return TimedWaypoints(names, np.array([0, duration]), np.array([start, end])).stopping()


def _require(trajectory: Trajectory | None) -> Trajectory:
    if not trajectory:
        text = f"no pace that takes under {LONGEST:g} s keeps the arm and its load within its limits"
        raise CertificationFailed(text)
    return trajectory


def _retimings(joints: Records, waypoints: TimedWaypoints) -> Iterator[Trajectory | None]:
    """Ways to run the waypoints within the limits, the most faithful of the quick ones first."""
    if len(waypoints.times) == 1:
        yield waypoints.stopping()
        return
    given = waypoints.as_given()
    exact = given and within_limits(joints, given)
    if exact and exact is given:
        yield exact
        return
    smooth = within_limits(joints, waypoints.smoothed(_SMOOTHING[0]))
    if exact and (not smooth or exact.duration <= _ROUGH * smooth.duration):
        yield exact
        return
    yield smooth
    yield within_limits(joints, waypoints.smoothed(_SMOOTHING[1]))
    if exact or waypoints.velocities is None:
        yield exact or within_limits(joints, waypoints.stopping())


def _with_gentle_ends(cell: Workcell, joints: Records, trajectory: Trajectory) -> Trajectory:
    """Slow the trajectory near each end that has little room for tracking error."""
    allowed = gentleness(cell, trajectory.positions[[0, -1]])
    if allowed.min() >= 1 or not trajectory.duration:
        return trajectory
    used = limit_shares(cell.space.arm.joints, trajectory.curve)[ACCELERATION].max()
    first, last = np.sqrt(used / allowed).tolist()
    if last > 1:
        trajectory = eased(trajectory, trajectory.duration, _EASING, last)
    if first > 1:
        trajectory = eased(trajectory, 0.0, _EASING, first)
    return _require(within_limits(joints, trajectory))


def _refined(trajectory: Trajectory) -> Trajectory:
    """The same curve with more points where it has few, since the feedforward is given at the points."""
    times = trajectory.times
    pieces = np.floor(np.diff(times) / max(_GAP, trajectory.duration / _MOST_ADDED)) + 1
    cuts = np.r_[0, pieces.cumsum()]
    at = np.interp(np.arange(cuts[-1] + 1), cuts, times)
    if len(at) > 1 and at[1] > 2 * _GAP:  # A load is taken up in the first segment.
        at = np.insert(at, 1, _GAP)
    if len(at) == len(times):
        return trajectory
    return resampled(trajectory, at.round(9), at.round(9))
