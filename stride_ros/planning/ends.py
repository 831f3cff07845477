"""Check the two ends of a request, and turn its goals into joint positions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import (
    DeadlineExceeded,
    GoalInCollision,
    GoalOutOfBounds,
    GoalTilted,
    InvalidInput,
    LineBlocked,
    PlanningError,
    StartInCollision,
    StartOutOfBounds,
    StartTilted,
    UnknownName,
    Unreachable,
    Unsupported,
)
from stride_ros.planning.clock import Clock
from stride_ros.planning.costs import BOUND_MARGIN
from stride_ros.planning.goals import EXACT, Goal, JointGoal, Joints
from stride_ros.planning.pose_goals import PoseTarget
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import ROUNDING, tilted, touching
from stride_ros.trajectory.limits import holding_torques, least_durations
from stride_ros.trajectory.trajectory import Trajectory

_IK_ROUNDS = 40
_SLOWEST_ARRIVAL = 0.005  # rad/s: where a speed envelope allows less, the joint cannot get there
_ROOMY = 0.015  # m of clearance, past which one IK solution is as good as another
_SECONDS_PER_METRE = 30.0  # what a lack of that clearance is worth
_SECONDS_PER_RADIAN = 0.1  # so that the elbow does not swing out to save a few milliseconds
_DISTINCT = 0.3  # rad


@dataclass(frozen=True, eq=False)
class End:
    """Valid joint positions that meet the request's goal number `index`, or from which `approach` leads to it."""

    q: Floats
    index: int
    approach: Trajectory | None = None


def named_joints(robot: Robot, joints: Joints, what: str) -> Mapping[str, float]:
    if isinstance(joints, str):
        if joints not in robot.named_states:
            raise UnknownName("named state", joints, robot.named_states)
        return robot.named_states[joints]
    names = robot.joint_names
    if isinstance(joints, Mapping):
        for name in joints:
            if name not in names and name not in robot.other_joints:
                raise UnknownName("joint", name, (*names, *robot.other_joints))
        return joints
    if len(joints) != len(names):
        raise InvalidInput(f"{what} has {len(joints)} positions for {len(names)} joints: {', '.join(names)}")
    return dict(zip(names, joints, strict=True))


def start_joints(robot: Robot, scene: Scene, start: Joints | None) -> dict[str, float]:
    """The request's start, filled in from the scene, and within the joint bounds."""
    given = {} if start is None else named_joints(robot, start, "the start")
    joints = {**scene.joints, **given}
    for name, lower, upper in zip(
        robot.joint_names, robot.limits.lower.tolist(), robot.limits.upper.tolist(), strict=True
    ):
        if name not in joints:
            raise InvalidInput(f"neither the start nor the scene gives a position for {name}")
        if name in scene.moving_joints and name not in given:
            raise Unsupported(f"{name} is moving in the scene's state, and a plan starts at rest")
        if not lower - ROUNDING <= joints[name] <= upper + ROUNDING:
            raise StartOutOfBounds(_past_bound("start", name, joints[name], lower, upper))
    return joints


def start_cell(robot: Robot, scene: Scene, start: Joints | None, held: Sequence[HeldObject]) -> Workcell:
    return build_workcell(robot, scene, start_joints(robot, scene, start), held)


def check_start(cell: Workcell) -> None:
    if error := _flaw(cell, np.array(cell.start.q), "start"):
        raise error


def _past_bound(end: str, name: str, value: float, lower: float, upper: float) -> str:
    side, bound = ("lower", lower) if value < lower else ("upper", upper)
    return f"the {end} puts {name} at {value:.6g}, past its {side} bound of {bound:.6g}"


def _flaw(cell: Workcell, q: Floats, end: str) -> PlanningError | None:
    """Why the arm cannot rest at `q`."""
    if pair := touching(cell, q):
        text = (
            f"at the {end}, {pair[0]} collides with {pair[1]};"
            " if they may touch, allow that pair in the scene"
        )
        return (StartInCollision if end == "start" else GoalInCollision)(text, pair)
    if tilted(cell, q):
        text = f"at the {end}, the orientation is already outside the tolerance that the motion has to keep"
        return StartTilted(text) if end == "start" else GoalTilted(text)
    joints = cell.space.arm.joints
    torques = holding_torques(joints, q)
    if (spare := joints["torque"] - torques).min() < 0:
        j = int(spare.argmin())
        text = (
            f"at the {end}, {cell.start.robot.joint_names[j]} needs {torques[j]:.1f} N m"
            f" to hold the arm and its load, past its limit of {joints['torque'][j]:g}"
        )
        return StartOutOfBounds(text) if end == "start" else GoalOutOfBounds(text)
    return None


def _reachable(joints: Records) -> tuple[Floats, Floats]:
    """The bounds, less the strips in which a speed envelope lets a joint go no nearer."""
    strip = (joints["envelope_offset"] + _SLOWEST_ARRIVAL) ** 2 / joints["envelope_gain"]
    return joints["envelope_lower"] + strip, joints["envelope_upper"] - strip


class Ends:
    """The valid ends found so far, quickest first. `approach` gives the straight move into a goal."""

    def __init__(
        self,
        cell: Workcell,
        goals: Sequence[Goal],
        random: np.random.Generator,
        clock: Clock,
        approach: Callable[[Floats], Trajectory] | None = None,
    ) -> None:
        self._cell, self._random, self._start, self._rounds = cell, random, np.array(cell.start.q), 0
        self._clock, self._approach = clock, approach
        self._errors: dict[int, PlanningError] = {}
        self._count = len(goals)
        self._poses = {i: PoseTarget(cell, g) for i, g in enumerate(goals) if not isinstance(g, JointGoal)}
        self._tried: dict[int, list[Floats]] = {index: [] for index in self._poses}
        self.found: list[End] = []
        for index, goal in enumerate(goals):
            if isinstance(goal, JointGoal):
                clock.enter("checking")
                try:
                    self._admit(self._joint_end(goal), index)
                except GoalOutOfBounds as error:
                    self._errors[index] = error
        self._sort()

    @property
    def has_poses(self) -> bool:
        return bool(self._poses)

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
        lower, upper = _reachable(joints)
        joints["lower"] = np.maximum(joints["lower"], lower) + BOUND_MARGIN * (self._rounds < 4)
        joints["upper"] = np.minimum(joints["upper"], upper) - BOUND_MARGIN * (self._rounds < 4)
        stuck = self._rounds >= 3 and not self.found
        for index, target in self._poses.items():
            self._clock.enter("checking")
            if not self._rounds and target.is_met(self._start) and self._admit(self._start, index):
                continue
            solutions, clearances = target.solve(joints, self._random, self._rounds % 4 >= 2, stuck)
            scores = least_durations(joints, self._start, solutions) + _SECONDS_PER_METRE * np.maximum(
                _ROOMY - clearances, 0
            )
            scores += _SECONDS_PER_RADIAN * np.linalg.norm(solutions - self._start, axis=1)
            wanted, known = len(self.found) + keep, self._tried[index]
            for q in solutions[scores.argsort()[:16]]:
                if not any(abs(q - other).max() < _DISTINCT for other in known) and target.is_met(q):
                    if self._admit(q, index):
                        known.append(q)
                    if len(self.found) == wanted:
                        break
        self._rounds += 1
        self._sort()

    def _error(self) -> PlanningError:
        """Why none was found."""
        errors = {
            index: Unreachable(
                f"no joint positions put {target.link} at the goal pose;"
                f" the nearest found is {target.miss:.3g} m off, counting 0.3 m to the radian"
            )
            for index, target in self._poses.items()
        } | self._errors
        if self._count == 1:
            return errors[0]
        reasons = "; ".join(f"goal {index}: {errors[index]}" for index in range(min(self._count, 5)))
        errors[0].args = (f"none of the {self._count} goals is valid. {reasons}",)
        return errors[0]

    def _admit(self, q: Floats, index: int) -> bool:
        if error := _flaw(self._cell, q, "goal"):
            self._errors.setdefault(index, error)
            return False
        try:
            approach = self._approach(q) if self._approach else None
        except LineBlocked as blocked:
            self._errors[index] = blocked
            return False
        self.found.append(End(approach.positions[0].copy() if approach else q, index, approach))
        return True

    def _sort(self) -> None:
        if len(self.found) > 1:
            times = least_durations(
                self._cell.space.arm.joints, self._start, np.array([e.q for e in self.found])
            )
            self.found = [self.found[i] for i in times.argsort(kind="stable")]

    def _joint_end(self, goal: JointGoal) -> Floats:
        state, joints = self._cell.start, self._cell.space.arm.joints
        robot, wanted = state.robot, named_joints(state.robot, goal.positions, "the goal")

        def tolerance(name: str) -> tuple[float, float]:
            if isinstance(goal.tolerance, Mapping):
                return goal.tolerance.get(name, (EXACT, EXACT))
            return goal.tolerance, goal.tolerance

        for name, now in zip(robot.other_joints, state.others, strict=True):
            if abs(wanted.get(name, now) - now) > max(ROUNDING, *tolerance(name)):
                raise Unsupported(
                    f"the goal moves {name}, but only {', '.join(robot.joint_names)} are planned"
                )
        q = []
        limits = np.array([joints["lower"], joints["upper"], *_reachable(joints)]).T.tolist()
        for name, now, (lower, upper, least, most) in zip(robot.joint_names, state.q, limits, strict=True):
            value, least, most = wanted.get(name, now), min(least, now), max(most, now)
            if value != now and not max(lower, least) <= value <= min(upper, most):
                # Come back inside as far as the tolerance lets us.
                below, above = (0.999 * side for side in tolerance(name))
                value = min(max(min(max(value, lower, least), upper, most), value - below), value + above)
                if not lower - ROUNDING <= value <= upper + ROUNDING:
                    raise GoalOutOfBounds(_past_bound("goal", name, wanted[name], lower, upper))
                if not least <= value <= most:
                    text = _past_bound("goal", name, wanted[name], least, most)
                    raise GoalOutOfBounds(f"{text}, where the arm's speed envelope falls to zero")
            q.append(value)
        return np.array(q)
