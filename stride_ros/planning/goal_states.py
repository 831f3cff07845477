"""Turn a request's goals into valid goal states."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    DeadlineExceeded,
    GoalOutOfBounds,
    InCollision,
    LineBlocked,
    OutOfBounds,
    PlanningError,
    Unreachable,
)
from stride_ros.planning.clock import Clock
from stride_ros.planning.combined_sampler import CombinedSampler, goal_sampler
from stride_ros.planning.costs.term import BOUND_MARGIN
from stride_ros.planning.goals import Goal, JointGoal
from stride_ros.planning.pose_sampler import PoseSampler, ranking_scores
from stride_ros.planning.states import (
    joint_goal_positions,
    reachable_bounds,
    validate_state,
    with_idle_locked,
)
from stride_ros.trajectory.limits import minimum_durations
from stride_ros.trajectory.trajectory import Trajectory, joined

_MAX_IK_BATCHES = 40
_CAUTIOUS_IK_BATCHES = 4  # These keep a margin from the joints' bounds.
_RETRY_WORK = 3  # for the clock: a batch whose solutions are all checked on the hulls
_DEEP_OVERLAP = 0.01  # m: of the solutions whose spheres are this deep, only the best two are checked
_DISTINCT = 0.3  # rad


@dataclass(frozen=True, eq=False)
class GoalState:
    """Where the free motion ends.

    Attributes:
        q: Joint positions that meet the goal, or from which `approach` leads to it.
        index: The goal's number in the request.
    """

    q: Floats
    index: int
    approach: Trajectory | None = None

    @property
    def final(self) -> Floats:
        """The joint positions at which the arm comes to rest, after any approach."""
        final: Floats = self.approach.positions[-1] if self.approach else self.q
        return final


class GoalStates:
    """The valid goal states found so far. Pose goals give more with each batch of inverse kinematics.

    Args:
        approach: Gives the request's straight move into joint positions, or raises `LineBlocked`.
        steering: The cell whose obstacles IK steers away from, where that is stricter than `cell`.
        start: The joint positions from which goal states should be quick to reach, if not the cell's start.

    Attributes:
        found: The goal states, the quickest to reach first.
        samplers: That of each goal with a pose, by its number in the request.
        poses: Those of `samplers` that are for one pose alone.
    """

    def __init__(
        self,
        cell: Workcell,
        goals: Sequence[Goal],
        random: np.random.Generator,
        clock: Clock,
        approach: Callable[[Floats], Trajectory] | None = None,
        steering: Workcell | None = None,
        start: Floats | None = None,
    ) -> None:
        self._cell, self._random, self._ik_batches = cell, random, 0
        self._start = np.array(cell.start.q if start is None else start)
        self._clock, self._approach = clock, approach
        self._approach_makers: list[Callable[[Floats], Trajectory | None]] = []
        self._errors: dict[int, PlanningError] = {}
        self._count = len(goals)
        self.samplers: dict[int, PoseSampler | CombinedSampler] = {}
        for index, goal in enumerate(goals):
            if not isinstance(goal, JointGoal):
                clock.enter("checking")
                self.samplers[index] = goal_sampler(steering or cell, goal, self._start)
        self.poses = {n: each for n, each in self.samplers.items() if isinstance(each, PoseSampler)}
        self._known_solutions: dict[int, list[Floats]] = {index: [] for index in self.samplers}
        self.found: list[GoalState] = []
        for index, goal in enumerate(goals):
            if isinstance(goal, JointGoal):
                clock.enter("checking")
                try:
                    self.add(joint_goal_positions(cell, goal), index)
                except GoalOutOfBounds as error:
                    self._errors[index] = error
        self._sort()

    def first(self) -> GoalState:
        """The best goal state, after as much IK as it takes to find one. Raises why there is none."""
        errors = -1
        for number in range(_MAX_IK_BATCHES * bool(self.samplers)):
            try:
                self.sample_poses(1)
            except DeadlineExceeded:
                if number < 4:  # Too soon to blame the goal.
                    raise
                break
            if self.found or (len(self._errors) > errors and all(map(self._is_hopeless, self.samplers))):
                break
            errors = len(self._errors)
        if not self.found:
            raise self._error()
        return self.found[0]

    def _is_hopeless(self, index: int) -> bool:
        """Whether a pose is proven to be out of reach; or inside an obstacle, once an error says which."""
        return self.samplers[index].is_hopeless(self._cell, self._clock, index in self._errors)

    def sample_poses(self, keep: int) -> None:
        """Run one more batch of IK for each pose goal, and keep that many of its best new solutions."""
        if not self.samplers:
            return
        if self._ik_batches in (0, _CAUTIOUS_IK_BATCHES):
            self._ik_joints = self._bounded(0.0 if self._ik_batches else BOUND_MARGIN)
        joints, stuck = self._ik_joints, self._ik_batches >= 3 and not self.found
        for index, sampler in self.samplers.items():
            self._clock.enter("checking", _RETRY_WORK if self._ik_batches and not self.found else 1)
            if not self._ik_batches and sampler.is_met(self._start) and self.add(self._start, index):
                continue
            solutions, clearances = sampler.solve(joints, self._random, self._ik_batches % 4 >= 2, stuck)
            if not len(solutions):
                continue
            scores = ranking_scores(joints, self._start, solutions, clearances)
            wanted, known = len(self.found) + keep, self._known_solutions[index]
            best = scores.argsort()[:16]
            chosen = [*best[:2], *best[2:][clearances[best[2:]] > -_DEEP_OVERLAP]]
            if self._ik_batches and not self.found:  # The spheres may have misjudged the rest.
                rest = scores.argsort()
                chosen += [*rest[hull_clearances(self._cell.space, solutions[rest], 0.001) > 0]]
            for q in solutions[chosen]:
                if (not known or abs(q - known).max(axis=1).min() >= _DISTINCT) and sampler.is_met(q):
                    if self.add(q, index):
                        known.append(q)
                    if len(self.found) == wanted:
                        break
        self._ik_batches += 1
        self._sort()

    def _bounded(self, margin: float) -> Records:
        """The joints with the bounds that IK has to keep to."""
        joints = self._cell.space.arm.joints.copy()
        lower, upper = reachable_bounds(joints)
        joints["lower"] = np.maximum(joints["lower"], lower) + margin
        joints["upper"] = np.minimum(joints["upper"], upper) - margin
        return with_idle_locked(joints, self._start) if self._cell.tools else joints

    def add_long_way_round(self) -> bool:
        """Add each goal state again with a continuous joint going the long way. Return whether any was."""
        before = list(self.found)
        for state in before:
            goal = state.final
            for joint in np.flatnonzero(self._cell.start.robot.continuous & (goal != self._start)):
                other = goal.copy()
                other[joint] -= np.copysign(2 * np.pi, goal[joint] - self._start[joint])
                self.add(other, state.index)
        return len(self.found) > len(before)

    def add_approach(self, make_approach: Callable[[Floats], Trajectory | None]) -> None:
        """Reach every goal state, found or yet to be found, by the move that `make_approach` offers."""
        self._approach_makers.append(make_approach)
        self.found = [self._with_approach(state, [make_approach]) for state in self.found]

    def _with_approach(
        self, state: GoalState, makers: Sequence[Callable[[Floats], Trajectory | None]]
    ) -> GoalState:
        for make_approach in makers:
            if motion := make_approach(state.q):
                whole = joined([motion, state.approach]) if state.approach else motion
                state = GoalState(motion.positions[0].copy(), state.index, whole)
        return state

    def _error(self) -> PlanningError:
        """The error that says why there is no goal state."""
        errors = {
            index: Unreachable(
                f"no joint positions put {sampler.link} at the goal pose;"
                f" the nearest found is {sampler.miss:.3g} m off, counting 0.3 m to the radian"
            )
            for index, sampler in self.samplers.items()
        } | self._errors
        if self._count == 1:
            return errors[0]
        reasons = "; ".join(f"goal {index}: {errors[index]}" for index in range(min(self._count, 5)))
        combined = type(errors[0])(f"none of the {self._count} goals is valid. {reasons}")
        vars(combined).update(vars(errors[0]))
        return combined

    def add(self, q: Floats, index: int) -> GoalState | None:
        """Add joint positions that meet the goal number `index` to those found, if they are valid."""
        if self._cell.tools:
            q = np.where(self._cell.space.arm.joints["idle"], self._start, q)
        try:
            validate_state(self._cell, q, "goal")
            approach = self._approach(q) if self._approach else None
        except (InCollision, OutOfBounds) as error:
            self._errors.setdefault(index, error)
            return None
        except LineBlocked as blocked:
            self._errors[index] = blocked
            return None
        state = GoalState(approach.positions[0].copy() if approach else q, index, approach)
        self.found.append(self._with_approach(state, self._approach_makers))
        return self.found[-1]

    def _sort(self) -> None:
        if len(self.found) > 1:
            times = minimum_durations(
                self._cell.space.arm.joints, self._start, np.array([e.q for e in self.found])
            )
            self.found = [self.found[i] for i in times.argsort(kind="stable")]
