"""Turn a request's goals into valid joint positions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    DeadlineExceeded,
    GoalOutOfBounds,
    LineBlocked,
    PlanningError,
    Unreachable,
)
from stride_ros.planning.clock import Clock
from stride_ros.planning.costs import BOUND_MARGIN
from stride_ros.planning.goals import Goal, JointGoal
from stride_ros.planning.pose_goals import PoseTarget
from stride_ros.planning.states import flaw, joint_goal_positions, reachable
from stride_ros.trajectory.limits import least_durations
from stride_ros.trajectory.trajectory import Trajectory, joined

_IK_ROUNDS = 40
_ROOMY = 0.015  # m of clearance, past which one IK solution is as good as another
_SECONDS_PER_METRE = 30.0  # what a lack of that clearance is worth
_SECONDS_PER_RADIAN = 0.1  # so that the elbow does not swing out to save a few milliseconds
_BURIED = 0.01  # m: of the solutions whose spheres are this deep, only the best two are checked
_DISTINCT = 0.3  # rad


@dataclass(frozen=True, eq=False)
class End:
    """Joint positions that meet the request's goal number `index`, or from which `approach` does."""

    q: Floats
    index: int
    approach: Trajectory | None = None


class Ends:
    """The valid ends found so far, quickest first. `approach` gives the straight move into a goal.

    `steering` is the cell that IK keeps away from, where that is stricter than the one that decides.
    """

    def __init__(
        self,
        cell: Workcell,
        goals: Sequence[Goal],
        random: np.random.Generator,
        clock: Clock,
        approach: Callable[[Floats], Trajectory] | None = None,
        steering: Workcell | None = None,
    ) -> None:
        self._cell, self._random, self._start, self._rounds = cell, random, np.array(cell.start.q), 0
        self._clock, self._approach = clock, approach
        self._ways_in: list[Callable[[Floats], Trajectory | None]] = []
        self._errors: dict[int, PlanningError] = {}
        self._count = len(goals)
        self.poses: dict[int, PoseTarget] = {}
        for index, goal in enumerate(goals):
            if not isinstance(goal, JointGoal):
                clock.enter("checking")
                self.poses[index] = PoseTarget(steering or cell, goal)
        self._tried: dict[int, list[Floats]] = {index: [] for index in self.poses}
        self.found: list[End] = []
        for index, goal in enumerate(goals):
            if isinstance(goal, JointGoal):
                clock.enter("checking")
                try:
                    self.admit(joint_goal_positions(cell, goal), index)
                except GoalOutOfBounds as error:
                    self._errors[index] = error
        self._sort()

    @property
    def has_poses(self) -> bool:
        return bool(self.poses)

    def first(self) -> End:
        """The best end, after as much IK as it takes to find one. Raises why there is none."""
        for number in range(_IK_ROUNDS * self.has_poses):
            try:
                self.solve_poses(1)
            except DeadlineExceeded:
                if number < 4:  # Too soon to blame the goal.
                    raise
                break
            if self.found:
                break
        if not self.found:
            raise self._error()
        return self.found[0]

    def solve_poses(self, keep: int) -> None:
        """Run one more batch of IK for each pose goal, and keep that many of its best new solutions."""
        joints = self._cell.space.arm.joints.copy()
        lower, upper = reachable(joints)
        joints["lower"] = np.maximum(joints["lower"], lower) + BOUND_MARGIN * (self._rounds < 4)
        joints["upper"] = np.minimum(joints["upper"], upper) - BOUND_MARGIN * (self._rounds < 4)
        stuck = self._rounds >= 3 and not self.found
        for index, target in self.poses.items():
            self._clock.enter("checking")
            if not self._rounds and target.is_met(self._start) and self.admit(self._start, index):
                continue
            solutions, clearances = target.solve(joints, self._random, self._rounds % 4 >= 2, stuck)
            scores = least_durations(joints, self._start, solutions) + _SECONDS_PER_METRE * np.maximum(
                _ROOMY - clearances, 0
            )
            scores += _SECONDS_PER_RADIAN * np.linalg.norm(solutions - self._start, axis=1)
            wanted, known = len(self.found) + keep, self._tried[index]
            best = scores.argsort()[:16]
            chosen = [*best[:2], *best[2:][clearances[best[2:]] > -_BURIED]]
            if self._rounds and not self.found:  # The spheres may have misjudged the rest.
                rest = scores.argsort()
                chosen += [*rest[hull_clearances(self._cell.space, solutions[rest], 0.001) > 0]]
            for q in solutions[chosen]:
                if not any(abs(q - other).max() < _DISTINCT for other in known) and target.is_met(q):
                    if self.admit(q, index):
                        known.append(q)
                    if len(self.found) == wanted:
                        break
        self._rounds += 1
        self._sort()

    def add_long_ways(self) -> bool:
        """Add each end again with one continuous joint going the long way round. Return whether any was."""
        before = list(self.found)
        for end in before:
            goal = end.approach.positions[-1] if end.approach else end.q
            for joint in np.flatnonzero(self._cell.start.robot.continuous & (goal != self._start)):
                other = goal.copy()
                other[joint] -= np.copysign(2 * np.pi, goal[joint] - self._start[joint])
                self.admit(other, end.index)
        return len(self.found) > len(before)

    def ease(self, way_in: Callable[[Floats], Trajectory | None]) -> None:
        """From now on, come to each end by the move that `way_in` offers, if any."""
        self._ways_in.append(way_in)
        self.found = [self._eased(end, [way_in]) for end in self.found]

    def _eased(self, end: End, ways_in: Sequence[Callable[[Floats], Trajectory | None]]) -> End:
        for way_in in ways_in:
            if motion := way_in(end.q):
                whole = joined([motion, end.approach]) if end.approach else motion
                end = End(motion.positions[0].copy(), end.index, whole)
        return end

    def _error(self) -> PlanningError:
        """Why none was found."""
        errors = {
            index: Unreachable(
                f"no joint positions put {target.link} at the goal pose;"
                f" the nearest found is {target.miss:.3g} m off, counting 0.3 m to the radian"
            )
            for index, target in self.poses.items()
        } | self._errors
        if self._count == 1:
            return errors[0]
        reasons = "; ".join(f"goal {index}: {errors[index]}" for index in range(min(self._count, 5)))
        errors[0].args = (f"none of the {self._count} goals is valid. {reasons}",)
        return errors[0]

    def admit(self, q: Floats, index: int) -> End | None:
        """Add joint positions that meet the goal number `index` to those found, if they are valid."""
        if error := flaw(self._cell, q, "goal"):
            self._errors.setdefault(index, error)
            return None
        try:
            approach = self._approach(q) if self._approach else None
        except LineBlocked as blocked:
            self._errors[index] = blocked
            return None
        end = End(approach.positions[0].copy() if approach else q, index, approach)
        self.found.append(self._eased(end, self._ways_in))
        return self.found[-1]

    def _sort(self) -> None:
        if len(self.found) > 1:
            times = least_durations(
                self._cell.space.arm.joints, self._start, np.array([e.q for e in self.found])
            )
            self.found = [self.found[i] for i in times.argsort(kind="stable")]
