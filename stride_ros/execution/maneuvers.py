"""The trajectories that can replace the running one: to a goal, after a target, aside, or to a stop."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.limits import accelerations_toward, gentleness
from stride_ros.execution.preparation import prepare
from stride_ros.execution.search import Search, SlicedClock
from stride_ros.planning.kinodynamic.optimiser import SplineOptimiser, stopping_time
from stride_ros.planning.kinodynamic.planner import arriving
from stride_ros.trajectory.braking import brakes, spliced
from stride_ros.trajectory.certify import check_clearance
from stride_ros.trajectory.limits import limit_shares, minimum_durations
from stride_ros.trajectory.quintics import states_at
from stride_ros.trajectory.retiming import TimedWaypoints, slowing
from stride_ros.trajectory.trajectory import Trajectory, joined, standing

LOOKAHEAD = 0.7
"""For how long after a trajectory's end moving obstacles must leave the arm alone [s]."""
EXTRAPOLATION = 0.12
"""For how long a target is taken to keep its velocity [s]."""

_PATIENCE = 1.0  # s by which a motion may be drawn out for its goal to clear
_TRACKING = 3000.0  # 1/rad²
_STAYING = 1.0  # 1/rad²
_RAMPS = 0.2, 0.4, 0.8  # s over which to halve the pace
_EVASIONS = 1.2, 2.4, 0.6  # s
_EVASION_WORK = 6
_SHORT_OF_CONTACT = 0.15  # s along the blocked trajectory


class Maneuvers:
    """Every trajectory here begins at the splice, in the running trajectory's state, and ends at rest.

    Args:
        cell: The workcell as it will be at the splice, with the limits of any command.
        splice: That moment on the caller's clock.
        running: The rest of the running trajectory.
        cruising: The joint table with the limits to plan for.
    """

    def __init__(
        self, cell: Workcell, splice: float, running: Trajectory, cruising: Records, clearance: float
    ) -> None:
        self.cell, self.splice, self.running = cell, splice, running
        self._cruising, self._clearance = cruising, clearance
        self.state = np.array([running.positions[0], running.velocities[0], running.accelerations[0]])

    @cached_property
    def optimiser(self) -> SplineOptimiser:
        return self._optimiser(direct=False)

    def _optimiser(self, direct: bool) -> SplineOptimiser:
        clock, waiting = SlicedClock(), (LOOKAHEAD, _PATIENCE)
        return SplineOptimiser(self.cell, self.state, self._clearance, clock, self._cruising, waiting, direct)

    def ease_for(self, goal: Floats) -> bool:
        """Accelerate less if an end has little room for tracking error. Return whether that is new."""
        ends = np.array([goal] if self.state[1].any() else [goal, self.state[0]])
        joints = self.cell.space.arm.joints
        gentle = np.minimum(
            joints["acceleration"] * gentleness(self.cell, ends).min(), accelerations_toward(joints, goal)
        )
        if (gentle > 0.9 * self._cruising["acceleration"]).all():
            return False
        self._cruising = self._cruising.copy()
        self._cruising["acceleration"] = np.minimum(self._cruising["acceleration"], gentle)
        vars(self).pop("optimiser", None)
        return True

    def conflict(
        self, trajectory: Trajectory, static: bool = False, stay: bool = True
    ) -> CertificationFailed | None:
        """Why a trajectory, or the `stay` after it, is not clear: of any obstacle, or of a `static` one."""
        cell = self.cell.static() if static else self.cell
        if self.cell.scene.moving and stay and not static:
            trajectory = joined(
                [trajectory, standing(trajectory.joint_names, trajectory.positions[-1], LOOKAHEAD)]
            )
        try:
            ends = trajectory.positions[0], trajectory.positions[-1]
            check_clearance(cell.resting_at(*ends), trajectory.curve, self._clearance)
        except CertificationFailed as failure:
            return failure.with_traceback(None)
        return None

    def crowding(self, plan: Trajectory, earlier: Workcell) -> CertificationFailed | None:
        """The failure, if a plan ends with under half the clearance where `earlier` left all of it."""
        end = plan.positions[-1]
        gaps = (
            hull_clearances(each.static().resting_at(end).space, np.array([end]), 2 * self._clearance)[0]
            for each in (self.cell, earlier)
        )
        if (gap := next(gaps)) >= self._clearance / 2 or next(gaps) < self._clearance:
            return None
        return CertificationFailed(
            f"something has come within {1e3 * max(gap, 0):.1f} mm of the arm at the goal", plan.duration
        )

    def time_to(self, goal: Floats) -> float:
        """A first guess at the duration of a motion to joint positions."""
        q, v, _ = self.state
        stopping = stopping_time(self._cruising, v)
        return stopping + self._least_time(q + v * stopping / 2, goal)

    def _least_time(self, start: Floats, goal: Floats) -> float:
        # Copies, since for a read-only array Numba would compile the kernel again, in mid-motion.
        return float(minimum_durations(self._cruising, np.array(start), np.array([goal]))[0])

    def adjusted(self, seed: Trajectory, goal: Floats, direct: bool = False) -> Trajectory:
        """A trajectory from about this state to about the goal, optimised again."""
        shift = self._least_time(seed.positions[-1], goal)
        duration = max(seed.duration + shift / 4, 0.8 * self.time_to(goal))
        return arriving(self._optimiser(True) if direct else self.optimiser, goal, seed, duration, warm=True)

    def tracking(self, target: Floats, velocity: Floats, direct: bool = False) -> Trajectory:
        """Catch up with joint positions that move, stay with them briefly, and stop.

        Raises:
            CertificationFailed: Something is in the way.
        """
        gap = abs(target - self.state[0]) / self._cruising["acceleration"]
        change = abs(velocity - self.state[1]) / self._cruising["acceleration"]
        until = EXTRAPOLATION + float((2 * np.sqrt(gap) + change).max())

        def reference(times: Floats) -> tuple[Floats, Floats]:
            return target + times[:, None] * velocity, _TRACKING * (times <= until)

        duration = until + 1.3 * stopping_time(self._cruising, velocity)
        return (self._optimiser(True) if direct else self.optimiser).follow(reference, self.running, duration)

    def through(self, waypoints: TimedWaypoints) -> list[Trajectory]:
        """From rest: the pieces of a motion through another planner's waypoints, as `prepare` gives them."""
        return prepare(self.cell, self._cruising, self.state[0], waypoints, self._clearance)

    def slower(self) -> Trajectory | None:
        """The running trajectory along the same path at half the pace, if the limits allow that."""
        tries = (slowing(self.running, ramp, 2.0) for ramp in _RAMPS if ramp < self.running.duration)
        return next((t for t in tries if limit_shares(self.cell.space.arm.joints, t.curve).max() <= 1), None)

    def brake(self, begin: float = 0.0) -> Trajectory:
        """The running trajectory until about `begin`, and then the shortest stop along its path."""
        running = self.running
        brake = next(brakes(self.cell.space.arm.joints, running, begin), None)
        if not brake:
            return running
        return spliced(running, 0.0, brake) if brake.times[0] else brake

    def brake_before(self, time: float) -> Trajectory:
        """A late stop along the running trajectory's path, short of where that is at `time`."""
        begin = (
            time - _SHORT_OF_CONTACT - stopping_time(self.cell.space.arm.joints, self._cruising["velocity"])
        )
        if begin > 0 and not self.conflict(late := self.brake(begin), static=True):
            return late
        return self.brake()

    def evasion(self, stop: Trajectory, attempt: int) -> Trajectory | None:
        """One try at a way to rest that stays as near `stop` as the obstacles allow. Each try differs."""

        def reference(times: Floats) -> tuple[Floats, Floats]:
            return states_at(stop.curve, times)[0], np.full(len(times), _STAYING)

        duration = max(_EVASIONS[attempt % len(_EVASIONS)], stop.duration)
        with suppress(CertificationFailed):
            return Search(partial(self.optimiser.follow, reference, stop, duration)).advance(_EVASION_WORK)
        return None
