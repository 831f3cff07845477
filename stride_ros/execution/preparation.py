"""Turn a requested trajectory into one that is safe to send, and find its brakes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.payload import Payload
from stride_ros.execution.settings import ExecutionSettings, braking_limits
from stride_ros.execution.tracking import TrackingPrediction
from stride_ros.trajectory.braking import brakes, spliced
from stride_ros.trajectory.certify import ROUNDING, certify, check_clearance
from stride_ros.trajectory.retiming import LONGEST, TimedWaypoints, eased, from_zero, portion, within_limits
from stride_ros.trajectory.sweep import TOUCHING
from stride_ros.trajectory.trajectory import Trajectory, joined

_SMOOTHING = 0.05, 0.012  # [rad]
_ROUGH = 1.5  # Quintics that must run this much longer than their smoothed copy are not worth keeping.
_LEAD_IN = 0.02  # [s] At least.
_SLOWDOWN, _SLOWDOWNS = 1.2, 60
_SHIFT_TIME, _SHIFT_SPEED = 0.3, 0.05  # [s] At least, and [rad/s] on average at most.
_OVERLAP = 0.3  # [s] A brake repeats this much of the past, so that it does not matter when it arrives.


@dataclass(frozen=True, eq=False)
class PreparedMotion:
    """A certified trajectory, with all that is needed to send, monitor and brake it.

    Attributes:
        trajectory: What the arm is to do. Until the time `lead_in` it goes to the requested first point.
        setpoints: What the controller is given, so that it does: the trajectory, compensated for the payload.
    """

    trajectory: Trajectory
    setpoints: Trajectory
    lead_in: float
    prediction: TrackingPrediction
    payload: Payload
    settings: ExecutionSettings

    def certify(self, cell: Workcell) -> None:
        """Raises `CertificationFailed` unless the trajectory keeps every limit, and the clearance."""
        # Apart, so that a first point which is closer than the clearance still counts as an end.
        for begin, end in (0.0, self.lead_in), (self.lead_in, self.trajectory.duration):
            certify(cell, from_zero(portion(self.trajectory, begin, end)), self.settings.clearance)

    def check_remainder(self, cell: Workcell, since: float) -> None:
        """Raises `CertificationFailed` unless the motion can go on from the time `since` in another cell."""
        resting, duration = self.in_cell(cell), self.trajectory.duration
        try:
            self.certify(cell)
        except CertificationFailed as error:
            if error.time is None or since <= 0:
                raise
            # What the arm has passed no longer matters.
            remainder = portion(self.trajectory, min(since, duration), duration)
            check_clearance(resting, remainder.curve, self.settings.clearance, remainder.times[0])
        self.prediction.check_contact(resting, since)

    def in_cell(self, cell: Workcell) -> Workcell:
        """The cell in which a held object may rest on something at either end of the motion."""
        return cell.resting_at(*self.trajectory.positions[[0, -1]])

    def braked(self, cell: Workcell, certified: Workcell, now: float, begin: float) -> PreparedMotion | None:
        """The motion from just before the time `now`, with the shortest stop from `begin` that has room.

        None means that the motion's own end is the shortest stop. `certified` is the last cell that the
        motion fitted, and `cell` may have a new obstacle. If no stop has room in that, the result falls short
        of the obstacle and had room before, or else is the shortest.
        """
        # During the lead-in, the setpoints are still taking the load up.
        begin = max(begin, self.lead_in) if self.payload.mass else begin
        if not (found := self._find_brake(cell, certified, begin)):
            return None
        (brake, prediction), times = found, self.trajectory.times
        since = times[max(int(np.searchsorted(times, now - _OVERLAP)) - 1, 0)]
        trajectory = setpoints = spliced(self.trajectory, since, brake)
        if self.payload.mass:
            setpoints = spliced(self.setpoints, since, self.payload.compensated(brake))
        return replace(self, trajectory=trajectory, setpoints=setpoints, prediction=prediction)

    def corrected(self, cell: Workcell, q: Floats) -> PreparedMotion:
        """For an arm that rests at `q` after this motion: go on to compensate only for the mass it feels."""
        payload, goal, setpoint = self.payload, self.trajectory.positions[-1], self.setpoints.positions[-1]
        mass = np.clip(payload.felt_mass(q, setpoint), payload.mass - payload.unconfirmed, payload.mass)
        shift = setpoint_shift(self.trajectory.joint_names, setpoint, goal + mass * payload.sag(goal))
        standing = replace(shift, positions=np.array([goal, goal]))
        prediction = TrackingPrediction.of(cell.space.arm.joints, self.settings, payload, standing)
        return PreparedMotion(standing, shift, shift.duration, prediction, payload, self.settings)

    def _find_brake(
        self, cell: Workcell, certified: Workcell, begin: float
    ) -> tuple[Trajectory, TrackingPrediction] | None:
        joints, changed, shortest, fallback = cell.space.arm.joints, cell is not certified, None, None
        cell = self.in_cell(cell)
        for brake in brakes(braking_limits(joints), self.trajectory, begin):
            prediction = TrackingPrediction.of(joints, self.settings, self.payload, brake, self.prediction)
            shortest = shortest or (brake, prediction)
            if not _passes(check_clearance, cell, brake.curve, TOUCHING):
                break
            if not _passes(prediction.check_limits, cell):
                continue
            if _passes(prediction.check_contact, cell):
                return brake, prediction
            if changed and not fallback and _passes(prediction.check_contact, self.in_cell(certified)):
                fallback = brake, prediction
        return (fallback or shortest) if changed else None


def prepare(
    cell: Workcell, settings: ExecutionSettings, waypoints: TimedWaypoints, setpoint: Floats | None = None
) -> PreparedMotion:
    """The motion from the cell's start through the waypoints, never faster than they ask.

    Args:
        setpoint: The controller's present one, if it is known. It shows what load the arm feels.

    Raises:
        CertificationFailed: No retiming makes the waypoints safe.
    """
    joints, q, first = (
        settings.motion_limits(cell.space.arm.joints),
        np.array(cell.start.q),
        waypoints.positions[0],
    )
    payload, errors = Payload.of(cell, settings, setpoint), []
    offset = payload.mass * payload.sag(q)
    held_at = q + offset
    if payload.mass and setpoint is not None:
        held_at = payload.holding(q, setpoint, settings.goal_tolerance)
    lead_in = straight_move(joints, waypoints.joint_names, q, first, _LEAD_IN)
    if payload.mass:
        taking_up = straight_move(joints, waypoints.joint_names, held_at, first + offset, lead_in.duration)
        lead_in = straight_move(joints, waypoints.joint_names, q, first, taking_up.duration)
    for trajectory in _retimings(joints, waypoints):
        try:
            motion = _slowed_to_fit(cell, settings, payload, joined([lead_in, _require(trajectory)]))
            return _with_setpoints(motion, joints, held_at) if payload.mass else motion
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


def _slowed_to_fit(
    cell: Workcell, settings: ExecutionSettings, payload: Payload, whole: Trajectory
) -> PreparedMotion:
    """Slow the trajectory wherever its tracking error does not fit, and certify the result."""
    joints, width = cell.space.arm.joints, max(0.3, 0.12 * whole.duration)
    resting, trajectory, at, places = cell.resting_at(whole.positions[-1]), whole, whole.times, list[float]()
    while True:
        lead_in = float(np.interp(whole.times[1], at, trajectory.times))
        prediction = TrackingPrediction.of(joints, settings, payload, trajectory)
        motion = PreparedMotion(trajectory, trajectory, lead_in, prediction, payload, settings)
        try:
            prediction.check_contact(resting)
            prediction.check_limits(cell)
        except CertificationFailed as error:
            if not places and error.pair and not _passes(prediction.check_static_contact, resting):
                motion.certify(cell)
                prediction.check_static_contact(resting)
            places.append(float(np.interp(error.time or 0, trajectory.times, at)))
            slower, at = eased(whole, np.array(places), width, _SLOWDOWN)
            hopeless = len(places) >= _SLOWDOWNS or slower.duration > LONGEST
            if hopeless or not (limited := within_limits(settings.motion_limits(joints), slower)):
                motion.certify(cell)
                error.note(f"that is after slowing it to {trajectory.duration:.3g} s")
                raise
            trajectory = limited
        else:
            motion.certify(cell)
            return motion


def _with_setpoints(motion: PreparedMotion, joints: Records, held_at: Floats) -> PreparedMotion:
    """Compensate for the payload, blending in from the controller's present setpoint over the lead-in."""
    loaded, names = motion.payload.compensated(motion.trajectory), motion.trajectory.joint_names
    gaps = np.array([held_at - loaded.positions[0], 0 * held_at])
    blend = Trajectory(names, np.array([0, motion.lead_in]), gaps, 0 * gaps, 0 * gaps)
    rows = loaded.positions, loaded.velocities, loaded.accelerations
    q, v, a = (row + blend.sample(loaded.times, order) for order, row in enumerate(rows))
    outside = (q < joints["lower"] - ROUNDING) | (q > joints["upper"] + ROUNDING)
    if outside[1:].any():
        name = names[outside[1:].any(axis=0).argmax()]
        raise CertificationFailed(f"{name} is too near its bound for the setpoint to carry the load")
    return replace(motion, setpoints=Trajectory(names, loaded.times, q, v, a))


def _passes(check: Callable[..., None], *arguments: object) -> bool:
    try:
        check(*arguments)
    except CertificationFailed:
        return False
    return True
