"""Turn a requested trajectory into one that is safe to send, and find its brakes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.rules import Rules, braking
from stride_ros.execution.tracking import Forecast
from stride_ros.trajectory.braking import brakes
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.retiming import (
    LONGEST,
    TimedWaypoints,
    eased,
    from_zero,
    portion,
    within_limits,
)
from stride_ros.trajectory.sweep import TOUCHING, first_contact
from stride_ros.trajectory.trajectory import Trajectory, joined

_SMOOTHING = 0.05, 0.012  # rad
_ROUGH = 1.5  # Quintics that must run this much longer than their smoothed copy are not worth keeping.
_LEAD_IN = 0.02  # s, at least
_EASING, _EASINGS = 1.2, 60
_TOO_HEAVY = CertificationFailed(
    f"no pace that takes under {LONGEST:g} s keeps the arm and its load within its limits"
)


@dataclass(frozen=True, eq=False)
class Motion:
    """A certified trajectory. Until the time `join` it leads from the measured state to the first point."""

    trajectory: Trajectory
    join: float
    forecast: Forecast
    rules: Rules

    def obstruction(self, cell: Workcell, since: float = 0.0) -> CertificationFailed | None:
        """Why the motion cannot go on from the time `since` in another scene, or with another load."""
        fault = self.fault(cell)
        if fault and fault.time is not None and since > 0:
            # What the arm has passed no longer matters.
            rest = portion(self.trajectory, min(since, self.trajectory.duration), self.trajectory.duration)
            fault = _contact(cell, rest, self.rules.clearance)
        return fault or self.forecast.contact(cell, since)

    def brake(self, cell: Workcell, certified: Workcell, begin: float) -> tuple[Trajectory, Forecast] | None:
        """The shortest stop from the time `begin` with room for its tracking error; None to run to the end.

        `certified` is the last cell that the motion fitted, and `cell` may have a new obstacle. If no stop
        has room now, it is one that falls short of the obstacle and had room before, or else the shortest.
        """
        joints, shortest, fallback = cell.space.arm.joints, None, None
        for brake in brakes(braking(joints), self.trajectory, begin):
            forecast = Forecast.of(joints, self.rules, brake, self.forecast)
            shortest = shortest or (brake, forecast)
            if _contact(cell, brake, TOUCHING):
                break
            if forecast.excess(cell):
                continue
            if not forecast.contact(cell):
                return brake, forecast
            if cell is not certified and not fallback and not forecast.contact(certified):
                fallback = brake, forecast
        return None if cell is certified else fallback or shortest

    def fault(self, cell: Workcell) -> CertificationFailed | None:
        """Certify the trajectory itself."""
        # Apart, so that a first point which is closer than the clearance still counts as an end.
        for begin, end in (0.0, self.join), (self.join, self.trajectory.duration):
            part = from_zero(portion(self.trajectory, begin, end))
            try:
                certify(cell, part, self.rules.clearance)
            except CertificationFailed as failure:
                return failure
        return None


def prepare(cell: Workcell, rules: Rules, waypoints: TimedWaypoints) -> Motion | CertificationFailed:
    """The motion from the cell's start through the waypoints, never faster than they ask; or why not."""
    joints = rules.cruising(cell.space.arm.joints)
    ends = np.array([cell.start.q, waypoints.positions[0]])
    lead_in = within_limits(
        joints, TimedWaypoints(waypoints.joint_names, np.array([0, _LEAD_IN]), ends).stopping()
    )
    faults = []
    for trajectory in _versions(joints, waypoints):
        found: Motion | CertificationFailed = _TOO_HEAVY
        if lead_in and trajectory:
            found = _fitted(cell, rules, joined([lead_in, trajectory]))
        if isinstance(found, Motion):
            return found
        faults.append(found)
    return faults[0]


def _versions(joints: Records, waypoints: TimedWaypoints) -> Iterator[Trajectory | None]:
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


def _fitted(cell: Workcell, rules: Rules, whole: Trajectory) -> Motion | CertificationFailed:
    """Certify the trajectory, slowing it wherever its tracking error does not fit."""
    joints, width = cell.space.arm.joints, max(0.3, 0.12 * whole.duration)
    places: list[float] = []
    trajectory, at, fault = whole, whole.times, _TOO_HEAVY
    for _ in range(_EASINGS):
        join = float(np.interp(whole.times[1], at, trajectory.times))
        motion = Motion(trajectory, join, Forecast.of(joints, rules, trajectory), rules)
        if not places and (flaw := motion.fault(cell)):
            return flaw
        if not (misfit := motion.forecast.contact(cell) or motion.forecast.excess(cell)):
            return (places and motion.fault(cell)) or motion
        fault = CertificationFailed(f"even slowed to {trajectory.duration:.3g} s, {misfit}", misfit.time)
        places.append(float(np.interp(misfit.time or 0, trajectory.times, at)))
        slower, at = eased(whole, np.array(places), width, _EASING)
        if slower.duration > LONGEST or not (held := within_limits(rules.cruising(joints), slower)):
            break
        trajectory = held
    return fault


def _contact(cell: Workcell, trajectory: Trajectory, clearance: float) -> CertificationFailed | None:
    """As `certify` checks the clearance, for a trajectory that may begin at any time and speed."""
    time, part, other = first_contact(cell.space, trajectory.curve, clearance)
    if time < 0:
        return None
    time += trajectory.times[0]
    return CertificationFailed(
        "{} comes too close to {} at {:.3f} s".format(*cell.pair_names(part, other), time), time
    )
