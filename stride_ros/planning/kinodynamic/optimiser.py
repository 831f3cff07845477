"""From a rough motion to a certified trajectory that leaves a moving state and avoids moving obstacles."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.spheres import Hinge
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.planning.clock import Clock
from stride_ros.planning.kinodynamic.aims import Aims
from stride_ros.planning.kinodynamic.newton import SplineProblem, optimise_spline
from stride_ros.planning.kinodynamic.spline import fit, greville_times, lay_gaps, spline_points
from stride_ros.robot.dynamics import mass_matrices
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.certify import CLEARANCE, certify
from stride_ros.trajectory.limits import limit_shares
from stride_ros.trajectory.trajectory import Trajectory

SHORTEST = 0.06
"""The least duration of a motion [s]."""

# Each pass goes closer to the obstacles than the last: its samples for each gap, and its penalty.
_PASSES = (
    (2.5, Hinge(0.04, 150.0, 0.02, 12_000.0)),
    (4.0, Hinge(0.04, 150.0, 0.024, 60_000.0)),
    (6.0, Hinge(0.025, 300.0, 0.013, 600_000.0)),
)
_MOVING = Hinge(0.07, 100.0, 0.035, 12_000.0)
_HOPELESS = -0.02  # m of the spheres' clearance
_AIM = np.array([0.993, 0.99, 0.95])[:, None]  # of the limits on velocity, acceleration and jerk
_BOUND_MARGIN = 0.003  # rad
_PLAY = 1e-6  # rad that an idle joint may move, and the rates below which it is at rest
_RAMP = 0.016  # s: the least time to reach full acceleration
_FINEST = 0.025  # s: the gaps at a long motion's ends
_GAPS, _MOST_GAPS, _STEPS, _ATTEMPTS = 14, 48, 10, 6
_LONGEST_GAP = 0.25  # rad of the fastest joint: with more, a post could slip between the samples
_WORK = 4  # of the first pass, for the clock


def stopping_time(joints: Records, velocities: Floats) -> float:
    """How long the slowest joint needs to come to rest, with time for its acceleration to ramp."""
    return float((abs(velocities) / joints["acceleration"]).max()) + 3 * _RAMP


def planned_rates(cell: Workcell, joints: Records, q: Floats) -> Floats:
    """The (3, dof) velocities, accelerations and jerks to plan for, near (N, dof) joint positions."""
    # A joint's jerk must leave room for the torque rate that it causes, in itself and in the others.
    jerk = joints["torque_rate"] / (abs(mass_matrices(joints, q)).sum(axis=2).max(axis=0) + 1e-9)
    jerk = np.minimum(np.minimum(jerk, joints["jerk"]), cell.space.arm.joints["acceleration"] / _RAMP)
    rates: Floats = _AIM * [joints["velocity"], joints["acceleration"], jerk]
    return rates


def penalties(level: int, clearance: float) -> tuple[Hinge, Hinge]:
    """The penalties for nearing still and moving obstacles, in a pass and for a clearance."""
    extra = max(clearance - CLEARANCE, 0.0)
    still, moving = (
        h._replace(soft=h.soft + extra, hard=h.hard + extra) for h in (_PASSES[level][1], _MOVING)
    )
    return still, moving


class SplineOptimiser:
    """Optimises motions from one state, in space and in time at once.

    Args:
        state: (3, dof) positions, velocities and accelerations, at the cell's time 0.
        aim: The joint table whose limits to plan for, if tighter than the cell's, which are certified.
        waiting: For how long the goal must stay clear of moving obstacles, and how long to wait for that [s].
        direct: Whether to leave it to the certificate alone to mind the obstacles that stand still.
    """

    def __init__(
        self,
        cell: Workcell,
        state: Floats,
        clearance: float,
        clock: Clock,
        aim: Records | None = None,
        waiting: tuple[float, float] = (0.05, 30.0),
        direct: bool = False,
    ) -> None:
        self.cell, self.state, self.clearance, self.clock = cell, state, clearance, clock
        self.waiting, self._direct, self._dodging = waiting, direct, False
        self.joints = joints = cell.space.arm.joints if aim is None else aim
        self._space = cell.with_limits(joints).space
        self._rates = planned_rates(cell, joints, state[:1])
        # The first gap must be over before a joint that is speeding up could pass its limit.
        room, push = cell.space.arm.joints["velocity"] - abs(state[1]), state[2] * np.sign(state[1])
        self._first = max(float((1.8 * room / np.maximum(push, 1e-9)).min()), 0.002)

    def reach(
        self,
        goal: Floats,
        seed: Trajectory,
        duration: float,
        earliest: float = 0.0,
        warm: bool = False,
        tether: float = 0.0,
    ) -> Trajectory:
        """The quickest motion to `goal` near `seed`, arriving no sooner than `earliest`.

        Args:
            seed: It need not begin in the state nor end at the goal.
            duration: The time over which to run the seed at first.
            warm: Whether the seed is nearly optimal already.
            tether: How much it counts to stay on the seed's path [1/rad²].

        Raises:
            CertificationFailed: Why the last attempt failed.
        """
        return self._certified(seed, max(duration, earliest, SHORTEST), goal, earliest, None, warm, tether)

    def follow(
        self, reference: Callable[[Floats], tuple[Floats, Floats]], seed: Trajectory, duration: float
    ) -> Trajectory:
        """A motion of this duration that ends at rest anywhere, and stays near a reference.

        `reference` maps N times to (N, dof) positions, and how much each counts [1/rad²].
        """
        return self._certified(seed, duration, None, 0.0, reference, True)

    def dodge(self, threat: CertificationFailed) -> bool:
        """Let idle joints move if it is their arm that an obstacle would hit. Return whether that is new."""
        cell, idle = self.cell, self.joints["idle"]
        if self._dodging or not (cell.scene.moving and idle.any() and threat.pair):
            return False
        body, other = threat.pair
        if other in cell.shape_names:
            self._dodging = bool(idle[cell.space.arm.bodies["frame"][cell.body_names.index(body)] - 1])
        return self._dodging

    def _certified(
        self,
        seed: Trajectory,
        duration: float,
        goal: Floats | None,
        earliest: float,
        reference: Callable[[Floats], tuple[Floats, Floats]] | None,
        warm: bool,
        tether: float = 0.0,
    ) -> Trajectory:
        aims, level, end = Aims(self._rates.copy(), self._first), 0, self.state[0] if goal is None else goal
        bounds, standing = self._bounds(end)
        travel = abs(np.diff(seed.positions, axis=0)).max(axis=1).sum()
        count = min(max(int(travel / _LONGEST_GAP), _GAPS), _MOST_GAPS)
        for _ in range(_ATTEMPTS):
            self.clock.enter("refining", _WORK * (1 + level))
            gaps = lay_gaps(
                duration, aims.first_gap, min(_FINEST, max(duration / 12, 0.012)), count + 4 * level
            )
            times = greville_times(gaps)
            control = self._fitted(gaps, times, seed, goal)
            positions, pull = reference(times) if reference else (control.copy(), np.full(len(times), tether))
            density, hinges = _PASSES[level][0], penalties(level, self.clearance)
            if self._direct:
                hinges = hinges[0]._replace(soft_weight=0.0, hard_weight=0.0), hinges[1]
            bounds[1, 1:], pull = aims.rates, pull * np.append(gaps, gaps[-1])
            shortest = max(earliest, SHORTEST)
            problem = SplineProblem(
                gaps,
                self.state,
                bounds,
                positions,
                pull,
                shortest,
                goal is None,
                *hinges,
                aims.firmness,
                aims.torque,
            )
            samples = WIDTH * int(density * len(gaps) / WIDTH + 0.7)
            log_scale, room = optimise_spline(
                self._space, problem, control, samples, 2 if warm else 1, _STEPS
            )
            points = spline_points(gaps, log_scale, self.state, control)
            if len(standing):  # The least drift would count as motion in the next plan, and so free them.
                for rows, value in zip(points[1:], (self.state[0, standing], 0.0, 0.0), strict=True):
                    rows[:, standing] = value
            seed = Trajectory.unchecked(seed.joint_names, *points)
            self.clock.enter("certifying")
            try:
                certify(self.cell, seed, self.clearance, moving_start=True)
                if abs(log_scale) < 0.5 or warm:
                    return seed
                failure = CertificationFailed("the optimiser did not settle")
                warm = True
            except CertificationFailed as error:
                failure, warm = error, error.time is not None
                if error.time is None:
                    aims.tighten(limit_shares(self.cell.space.arm.joints, seed.curve).max(axis=1))
                    duration = seed.duration * (1.3 if goal is None else 1.03)
                    continue
                if self.dodge(error):
                    bounds, standing = self._bounds(end)
                elif self._direct or room < _HOPELESS or (level := level + 1) == len(_PASSES):
                    break
            duration = seed.duration
        raise failure

    def _bounds(self, end: Floats) -> tuple[Floats, Ints]:
        """(2, 4, dof) middles and half widths, with only the positions' filled in; and the joints to hold."""
        joints, bounds, start = self.joints, np.zeros((2, 4, len(end))), self.state[0]
        low, high = np.minimum(start, end), np.maximum(start, end)
        lower = np.minimum(np.maximum(joints["lower"] + _BOUND_MARGIN, low - 10), low)
        upper = np.maximum(np.minimum(joints["upper"] - _BOUND_MARGIN, high + 10), high)
        still = joints["idle"] & (abs(self.state[1:]).max(axis=0) < _PLAY) & (not self._dodging)
        lower, upper = np.where(still, low - _PLAY, lower), np.where(still, high + _PLAY, upper)
        bounds[0, 0], bounds[1, 0] = (upper + lower) / 2, (upper - lower) / 2 + 1e-9
        return bounds, np.flatnonzero(still & (high - low < _PLAY))

    def _fitted(self, gaps: Floats, times: Floats, seed: Trajectory, goal: Floats | None) -> Floats:
        """Control points that follow the seed, bent to leave from the state and to end at the goal."""
        duration, (q, v, _) = times[-1] + gaps[-1], self.state
        pace = seed.duration / gaps.sum() if goal is not None else 1.0
        control: Floats = fit(gaps, seed.curve, 0.0, pace)
        early = np.minimum(times / min(1.5 * stopping_time(self.joints, v), duration), 1)[:, None]
        control += (1 - early) ** 2 * (
            (1 + 2 * early) * (q - seed.positions[0]) + times[:, None] * (v - pace * seed.velocities[0])
        )
        if goal is not None:
            late = times[:, None] / times[-1]
            control += late * late * (3 - 2 * late) * (goal - control[-1])
            control[-1] = goal
        return control
