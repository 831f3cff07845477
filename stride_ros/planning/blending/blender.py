"""Blend legs into one certified trajectory: optimise, check, and try again with more care where it failed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed, DeadlineExceeded
from stride_ros.planning.blending.checks import (
    between_knots,
    check_stricter_cells,
    near_misses,
    straying_legs,
)
from stride_ros.planning.blending.layout import LEVELS, KnotLayout
from stride_ros.planning.blending.legs import Leg, Waypoint
from stride_ros.planning.blending.solver import optimised
from stride_ros.planning.clock import Clock
from stride_ros.trajectory import limits
from stride_ros.trajectory.certify import CLEARANCE, certify
from stride_ros.trajectory.quintics import states_at
from stride_ros.trajectory.retiming import stretched
from stride_ros.trajectory.trajectory import Trajectory, standing

_LOADED = Event()
_KEPT = next(level for level, care in enumerate(LEVELS) if care.keeps_path)
_MAX_STRETCH = 1.015  # Slowing the whole motion by this much is better than optimising it again.
_POWERS = np.array(
    [1, 1 / 2, 1 / 3, 1, 1 / 2, 1]
)  # Each share of a limit to this power is the stretch it needs.
_EASING = 1.01, 1.02, 1.15, 1.02  # beyond the excess in velocity, acceleration, jerk and torque
_MOST_EASED = 0.2  # of a leg's limits
_LAG, _LAG_SHARE = 0.1, 0.05  # s; and of its duration, by which a blended leg may be slower
_SHRINKING = 0.4  # of a radius within which the corner was cut into something


class Blended(NamedTuple):
    """A certified trajectory along some legs, and the time at which each of them ends."""

    trajectory: Trajectory
    ends: tuple[float, ...]


class _StuckAt(Exception):
    """The arm has to stop after a leg."""

    def __init__(self, leg: int) -> None:
        self.leg = leg


def load_kernels(cell: Workcell) -> None:
    """Compile or load the optimiser, once in a process."""
    if not _LOADED.is_set():
        legs = [Leg(cell, standing(cell.start.robot.joint_names, np.array(cell.start.q), 0.1))]
        optimised(
            cell, legs, KnotLayout(legs, [], LEVELS[:1], None), np.ones((1, 4)), CLEARANCE, Clock(), None
        )
        states_at(legs[0].trajectory.curve, np.zeros(1))
        _LOADED.set()


def blend(
    cell: Workcell, legs: Sequence[Leg], clearance: float, clock: Clock, aim: Records | None = None
) -> list[Blended]:
    """One trajectory along all the legs; or several, if a waypoint cannot be passed without stopping.

    Once the time has run out, the legs stay as they are.

    Args:
        cell: Where the result is certified. The legs' own cells may be stricter.
        aim: The joint table whose limits to plan for, in place of the legs'.
    """
    alone = [Blended(leg.trajectory, (leg.trajectory.duration,)) for leg in legs]
    if len(legs) < 2:
        return alone
    try:
        for n, (before, after) in enumerate(pairwise(legs)):
            # An arm that is done would have to pass through its waypoint and come back.
            if (before.cell.space.arm.joints["idle"] != after.cell.space.arm.joints["idle"]).any():
                raise _StuckAt(n)
        return [_Blender(cell, legs, clearance, clock, aim).certified()]
    except DeadlineExceeded:
        return alone
    except _StuckAt as stuck:
        count = stuck.leg + 1
    first = blend(cell, legs[:count], clearance, clock, aim)
    later = cell.after(sum(each.trajectory.duration for each in first))
    return first + blend(later, legs[count:], clearance, clock, aim)


def reshaped(leg: Leg, clearance: float, clock: Clock) -> Leg:
    """A line or an arc between the leg's ends, from a trajectory that is only a rough guess at it.

    Raises:
        CertificationFailed: None was found.
    """
    try:
        return replace(
            leg, trajectory=_Blender(leg.cell, [leg], clearance, clock, None).certified().trajectory
        )
    except _StuckAt:
        raise CertificationFailed("no motion between these ends keeps to the path") from None


class _Blender:
    def __init__(
        self, cell: Workcell, legs: Sequence[Leg], clearance: float, clock: Clock, aim: Records | None
    ) -> None:
        self._cell, self._legs, self._clearance, self._clock, self._aim = (
            cell,
            list(legs),
            clearance,
            clock,
            aim,
        )
        first = legs[0].trajectory
        self._moving = bool(first.velocities[0].any() or first.accelerations[0].any())
        self._levels = [_KEPT * leg.tight for leg in legs]
        with clock.paused():  # A plan cannot know beforehand that it will add moves at a tight end.
            load_kernels(cell)
        self._easing = np.ones((len(legs), 4))

    def certified(self) -> Blended:
        legs, clock, last = self._legs, self._clock, None
        while True:
            waypoints = [Waypoint.between(*pair) for pair in pairwise(legs)]
            first_gaps = np.diff(legs[0].trajectory.times[:3]) if self._moving else None
            layout = KnotLayout(legs, waypoints, [LEVELS[level] for level in self._levels], first_gaps)
            settings = self._settings()
            motion, spline = optimised(
                self._cell, legs, layout, self._easing, self._clearance, clock, self._aim, last
            )
            clock.enter("certifying")
            straying = straying_legs(motion, legs, waypoints, layout.spans) | self._lagging(motion, layout)
            if straying:
                for leg in straying:
                    self._take_care(leg, min(leg, len(legs) - 2))
            elif passed := self._checked(motion, layout):
                return Blended(passed, tuple(passed.times[[span.last for span in layout.spans]].tolist()))
            last = spline, (self._settings() != settings).any(axis=1)

    def _settings(self) -> Floats:
        """A row for each leg, of all that one attempt may change for the next."""
        radii = [leg.radius for leg in self._legs]
        return np.column_stack([self._levels, self._easing, radii, [0.0, *radii[:-1]]])

    def _lagging(self, motion: Trajectory, layout: KnotLayout) -> set[int]:
        """The free legs that take clearly longer than from rest to rest.

        A leg that already keeps its joint path counts only if the whole motion is slow too.
        """
        if self._cell.scene.moving:  # A leg may have to wait.
            return set()
        taken = np.diff(motion.times[[0, *(span.last for span in layout.spans)]])
        allowed = np.array([leg.trajectory.duration for leg in self._legs]) * (1 + _LAG_SHARE)
        is_slow = motion.duration > allowed.sum() + _LAG
        return {
            n
            for n in np.flatnonzero(taken > allowed + _LAG).tolist()
            if self._legs[n].poses is None and (is_slow or self._levels[n] < _KEPT)
        }

    def _checked(self, motion: Trajectory, layout: KnotLayout) -> Trajectory | None:
        """The motion, slowed a little if need be; or None after preparing a more careful attempt."""
        curve, joints = motion.curve, self._cell.space.arm.joints
        tables = [joints if self._aim is not None else leg.cell.space.arm.joints for leg in self._legs]
        shares = np.array(
            [
                limits.limit_shares(table, between_knots(curve, span.first, span.last)).max(axis=1)
                for table, span in zip(tables, layout.spans, strict=True)
            ]
        )
        if not shares.max() <= 1:
            stretch = 1.0005 * float((shares**_POWERS).max())
            if self._moving or not stretch <= _MAX_STRETCH or shares[:, limits.TORQUE].max() > 1:
                self._ease(shares)
                return None
            motion = stretched(motion, stretch)
        try:
            certify(self._cell, motion, self._clearance, moving_start=self._moving)
            check_stricter_cells(self._cell, motion, self._legs, layout.spans, self._clearance)
        except CertificationFailed as failure:
            self._avoid(motion, layout, failure.time)
            return None
        return motion

    def _ease(self, shares: Floats) -> None:
        """Tighten the rates of each leg that broke a limit."""
        for n in np.flatnonzero(~(shares.max(axis=1) <= 1)).tolist():
            velocity, acceleration, jerk, torque, torque_rate, flange = np.nan_to_num(shares[n], nan=9.0)
            excesses = np.array([max(velocity, flange), acceleration, max(jerk, torque_rate), torque])
            self._easing[n] /= np.where(excesses > 1, np.minimum(excesses * _EASING, 2.0), 1.0)
            if torque > 1 or excesses.max() > 1.5 or self._easing[n].min() < _MOST_EASED:
                self._take_care(n, min(n, len(self._legs) - 2))

    def _avoid(self, motion: Trajectory, layout: KnotLayout, time: float | None) -> None:
        """Take more care where the motion came too close to something; everywhere, if that is not known."""
        last = len(self._legs) - 2
        if time is None:
            for n in range(len(self._legs)):
                self._take_care(n, min(n, last))
            return
        shrunk = None
        for n, gap in near_misses(self._cell, motion, layout.spans, self._clearance, time):
            span = layout.spans[n]
            if (waypoint := min(max(n - (2 * gap < span.first + span.last), 0), last)) == shrunk:
                continue
            before = self._legs[waypoint]
            radius = before.radius and Waypoint.between(before, self._legs[waypoint + 1]).radius
            at_corner = not span.joins <= gap < span.leaves
            if radius and (at_corner or self._levels[n] >= _KEPT):
                self._legs[shrunk := waypoint] = replace(before, radius=_SHRINKING * radius)
            else:
                self._take_care(n, waypoint)

    def _take_care(self, leg: int, waypoint: int) -> None:
        """Raise a leg's level of care. Past the last, give up on a waypoint."""
        if self._levels[leg] == len(LEVELS) - 1:
            raise _StuckAt(waypoint)
        self._levels[leg] += 1
