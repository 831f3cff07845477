"""Check that a blended trajectory keeps what each of its legs promised."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.planning.blending.layout import Span
from stride_ros.planning.blending.legs import Leg, Waypoint, pose_points
from stride_ros.planning.cartesian import TOLERANCE
from stride_ros.trajectory.certify import check_clearance
from stride_ros.trajectory.constraint_checks import SAMPLE_STEP, first_orientation_violation, path_deviation
from stride_ros.trajectory.quintics import Quintics
from stride_ros.trajectory.trajectory import Trajectory


def between_knots(curve: Quintics, first: int, last: int) -> Quintics:
    """Part of a curve, on a clock that starts at 0."""
    times = curve.times[first : last + 1]
    return Quintics(times - times[0], curve.coefficients[first:last], curve.bounds[first:last])


def straying_legs(
    motion: Trajectory, legs: Sequence[Leg], waypoints: Sequence[Waypoint], spans: Sequence[Span]
) -> set[int]:
    """The legs that leave their line or arc, break their path constraint, or pass too far from a waypoint."""
    curve, q, found = motion.curve, motion.positions, set()
    for n, (leg, span) in enumerate(zip(legs, spans, strict=True)):
        joints, orientations = leg.cell.space.arm.joints, leg.cell.space.orientations
        whole = between_knots(curve, span.first, span.last)
        if len(orientations) and first_orientation_violation(joints, orientations, whole) >= 0:
            found.add(n)
        if leg.poses is not None:
            begin = 0
            if span.joins and waypoints[n - 1].radius:
                near = int(leg.steps.cumsum().searchsorted(2 * waypoints[n - 1].radius)) + 2
                offsets = leg.points[:near] - pose_points(leg.pose(q[span.joins]))
                begin = max(int(np.square(offsets).sum(axis=1).argmin()) - 1, 0)
            held = between_knots(curve, span.joins, span.leaves)
            if not path_deviation(joints, held, *leg.mount, leg.poses[begin:], SAMPLE_STEP) <= TOLERANCE:
                found.add(n)
    for n, waypoint in enumerate(waypoints):
        if not _passes(waypoint, curve, q, spans[n], spans[n + 1]):
            found |= {n, n + 1}
    return found


def _passes(waypoint: Waypoint, curve: Quintics, q: Floats, before: Span, after: Span) -> bool:
    if not np.linalg.norm(q[before.last] - waypoint.q) <= waypoint.joint_radius:
        return False
    for leg, centre in waypoint.centres:
        if waypoint.enclosed and after.joins > before.leaves:
            corner = between_knots(curve, before.leaves, after.joins)
            distance = path_deviation(
                leg.cell.space.arm.joints,
                corner,
                *leg.mount,
                np.array([centre, centre]),
                max(SAMPLE_STEP, waypoint.radius / 50),
            )
        else:
            offset = pose_points(leg.pose(q[before.last]) - centre)[0]
            distance = float(np.linalg.norm(offset))
            if (
                waypoint.outward is not None
                and leg is waypoint.centres[-1][0]
                and offset @ waypoint.outward < 0
            ):
                return False
        if not distance <= max(waypoint.radius, TOLERANCE):
            return False
    return True


def check_stricter_cells(
    cell: Workcell, motion: Trajectory, legs: Sequence[Leg], spans: Sequence[Span], clearance: float
) -> None:
    """Raise `CertificationFailed` if a leg comes near what its own cell avoids and `cell` allows."""
    for leg, span in zip(legs, spans, strict=True):
        if (leg.cell.space.checked_pairs & ~cell.space.checked_pairs).any():
            ends, curve = motion.positions[[span.first, span.last]], motion.curve
            part = between_knots(curve, span.first, span.last)
            check_clearance(leg.cell.resting_at(*ends), part, clearance, float(curve.times[span.first]))


def near_misses(
    cell: Workcell, motion: Trajectory, spans: Sequence[Span], clearance: float, time: float
) -> Iterator[tuple[int, int]]:
    """The leg and the gap of the certificate's failure at this time, and of each later leg's first.

    Mending one leg in each attempt would take a time that grows as the square of their number.
    """
    curve, end = motion.curve, spans[-1].last

    def gap_at(time: float) -> int:
        return min(int(motion.times.searchsorted(time, "right")), end) - 1

    gap = gap_at(time)
    first = next(n for n, span in enumerate(spans) if gap < span.last)
    yield first, gap
    for n, span in enumerate(spans[first + 1 :], first + 1):
        begin = float(curve.times[span.first])
        there = cell.after(begin).resting_at(motion.positions[-1])
        try:
            check_clearance(there, between_knots(curve, span.first, span.last), clearance, begin)
        except CertificationFailed as failure:
            if (gap := gap_at(failure.time or 0.0)) > span.first:  # Or else it is the last leg's, going on.
                yield n, min(gap, span.last - 1)
