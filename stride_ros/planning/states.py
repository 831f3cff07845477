"""Robot states: joint positions from a request, and whether the arm can rest at them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import (
    GoalInCollision,
    GoalOutOfBounds,
    GoalTilted,
    InvalidInput,
    StartInCollision,
    StartOutOfBounds,
    StartTilted,
    UnknownName,
    Unsupported,
)
from stride_ros.planning.goals import EXACT, JointGoal, Joints
from stride_ros.planning.start_state import State
from stride_ros.robot.kinematics import joint_table
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import ROUNDING, colliding_pair, violates_orientation
from stride_ros.trajectory.limits import FLANGE_SPEED, VELOCITY, limit_shares, overloaded_joint
from stride_ros.trajectory.quintics import interpolate

_SLOWEST_ARRIVAL = 0.005  # rad/s: where a speed envelope allows less, the joint cannot get there
_INSTANT, _AT_THE_LIMIT = 1e-6, 1.0001  # s, and the share of a limit that rounding can give


@lru_cache(maxsize=8)
def _movable_joints(robot: Robot) -> frozenset[str]:
    return frozenset((*robot.joint_names, *robot.other_joints))


def named_joints(robot: Robot, joints: Joints | State, what: str) -> Mapping[str, float]:
    """Joint positions by name, however they were given. Errors call them `what`."""
    if type(joints) is dict and _movable_joints(robot).issuperset(joints):
        return joints
    if isinstance(joints, State):
        joints = joints.positions
    if isinstance(joints, str):
        if joints not in robot.named_states:
            raise UnknownName("named state", joints, robot.named_states)
        return robot.named_states[joints]
    names = robot.joint_names
    if isinstance(joints, Mapping):
        movable = {name: q for name, q in joints.items() if name not in robot.fixed_joints}
        for name in movable:
            if name not in names and name not in robot.other_joints:
                known = *names, *robot.other_joints
                # A whole robot's state may have more joints, such as wheels. None can be a misspelling then.
                if what == "the start" and movable.keys() >= set(known):
                    return {name: movable[name] for name in known}
                raise UnknownName("joint", name, known)
        return movable
    if len(joints) != len(names):
        raise InvalidInput(f"{what} has {len(joints)} positions for {len(names)} joints: {', '.join(names)}")
    return dict(zip(names, joints, strict=True))


def home_positions(robot: Robot) -> Mapping[str, float]:
    """The arm's first named state, or else zero, by joint name."""
    return {**dict.fromkeys(robot.joint_names, 0.0), **next(iter(robot.named_states.values()), {})}


def start_joints(robot: Robot, scene: Scene, start: Joints | State | None) -> dict[str, float]:
    """The request's start, filled in from the scene, and within the joint bounds."""
    given = {} if start is None else named_joints(robot, start, "the start")
    joints = {**scene.joints, **given}
    for name in (*robot.required_joints, *robot.joint_names):
        if name not in joints:
            raise InvalidInput(f"neither the start nor the scene gives a position for {name}")
    for name, lower, upper, _, _ in _bounds(robot):
        if name in scene.moving_joints and name not in given:
            raise Unsupported(
                f"{name} is moving in the scene's state; give its position and velocity as the start"
            )
        if not lower - ROUNDING <= joints[name] <= upper + ROUNDING:
            raise StartOutOfBounds(_past_bound("start", name, joints[name], lower, upper))
    return joints


def start_cell(
    robot: Robot, scene: Scene, start: Joints | State | None, held: Sequence[HeldObject]
) -> Workcell:
    """The workcell of a scene, with the arm at a request's start."""
    return build_workcell(robot, scene, start_joints(robot, scene, start), held)


def start_rates(cell: Workcell, start: State) -> Floats:
    """A start's (2, dof) velocities and accelerations. Raises `StartOutOfBounds` past the limits."""
    robot, rates = cell.start.robot, np.zeros((2, len(cell.start.q)))
    for row, given, kind in zip(
        rates, (start.velocities, start.accelerations), ("velocity", "acceleration"), strict=True
    ):
        named = named_joints(robot, given or {}, f"the start's {kind}")
        for name in robot.carrying_joints:
            if named.get(name):
                raise Unsupported(f"{name} carries the arm and is not planned, so it must be at rest")
        row[:], most = [named.get(name, 0.0) for name in robot.joint_names], cell.space.arm.joints[kind]
        if abs(row[j := int((abs(row) / most).argmax())]) > most[j]:
            text = f"the start's {kind} of {robot.joint_names[j]} is {row[j]:g}, past its limit {most[j]:g}"
            raise StartOutOfBounds(text)
    _check_start_speed(cell, rates[0])
    return rates


def _check_start_speed(cell: Workcell, velocities: Floats) -> None:
    """Raise `StartOutOfBounds` past a speed limit that depends on where the arm is."""
    times, steady = np.array([0.0, _INSTANT]), np.array([velocities, velocities])
    curve = interpolate(times, cell.start.q + times[:, None] * steady, steady, 0 * steady)
    shares = limit_shares(cell.space.arm.joints, curve)
    if shares[VELOCITY, j := shares[VELOCITY].argmax()] > _AT_THE_LIMIT:
        raise StartOutOfBounds(
            f"the start's velocity of {cell.start.robot.joint_names[j]} is {velocities[j]:g},"
            " past the lower limit that holds this near its bound"
        )
    if (share := shares[FLANGE_SPEED, 0]) > _AT_THE_LIMIT:
        limit = "max_cartesian_speed" if cell.is_capped else "the flange's speed limit"
        raise StartOutOfBounds(f"at the start, the arm moves at {share:.0%} of {limit}")


def check_start(cell: Workcell) -> None:
    """`validate_state` for the cell's start."""
    validate_state(cell, np.array(cell.start.q), "start")


def _past_bound(end: str, name: str, value: float, lower: float, upper: float) -> str:
    side, bound = ("lower", lower) if value < lower else ("upper", upper)
    return f"the {end} puts {name} at {value:.6g}, past its {side} bound of {bound:.6g}"


def _collision_text(robot: Robot, first: str, second: str) -> str:
    if any(capsule.name == first for capsule in robot.self_collision.capsules):
        return f"{first} overlaps {second}, which would trip the arm's self-collision reflex"
    if (second, first) in robot.self_collision.mandatory_pairs:
        return f"{first} collides with {second}"
    return f"{first} collides with {second}; if they may touch, allow that pair in the scene"


def validate_state(cell: Workcell, q: Floats, end: Literal["start", "goal"]) -> None:
    """Raise that end's kind of `InCollision` or `OutOfBounds` if the arm cannot rest at `q`."""
    if pair := colliding_pair(cell, q):
        text = f"at the {end}, {_collision_text(cell.start.robot, *pair)}"
        raise (StartInCollision if end == "start" else GoalInCollision)(text, pair)
    if violates_orientation(cell, q):
        text = f"at the {end}, the orientation is already outside the tolerance that the motion has to keep"
        raise StartTilted(text) if end == "start" else GoalTilted(text)
    check_torques(cell, q, end)


def check_torques(cell: Workcell, q: Floats, end: Literal["start", "goal"]) -> None:
    """Raise that end's kind of `OutOfBounds` if the joints cannot hold the arm and its load at `q`."""
    joints = cell.space.arm.joints
    j, torque = overloaded_joint(joints, np.array(q))  # A read-only array would be another kernel.
    if j >= 0:
        text = (
            f"at the {end}, {cell.start.robot.joint_names[j]} needs {torque:.1f} N m"
            f" to hold the arm and its load, past its limit of {joints['torque'][j]:g}"
        )
        if not any(item.weight for item in cell.held):
            text += "; if springs bear some of that, raise its max_effort in the limits file"
        raise StartOutOfBounds(text) if end == "start" else GoalOutOfBounds(text)


def reachable_bounds(joints: Records) -> tuple[Floats, Floats]:
    """The joint limits, less the strips beside them in which a speed envelope falls to zero."""
    strip = (joints["envelope_offset"] + _SLOWEST_ARRIVAL) ** 2 / joints["envelope_gain"]
    return joints["envelope_lower"] + strip, joints["envelope_upper"] - strip


def sampling_box(joints: Records, ends: Floats) -> tuple[Floats, Floats]:
    """The box to sample configurations in: the joint limits, cut to half a turn beyond (N, dof) ends."""
    reach = np.where(joints["idle"], 0.0, np.where(joints["prismatic"], np.inf, np.pi))
    low = np.maximum(joints["lower"], ends.min(axis=0) - reach)
    return low, np.maximum(np.minimum(joints["upper"], ends.max(axis=0) + reach), low)


def with_idle_locked(joints: Records, q: Floats) -> Records:
    """The joint table, with the range of each idle joint narrowed to its position in `q`."""
    if (idle := joints["idle"]).any():
        joints = joints.copy()
        joints["lower"][idle] = joints["upper"][idle] = q[idle]
    return joints


@lru_cache(maxsize=8)
def _bounds(robot: Robot) -> list[tuple[str, float, float, float, float]]:
    """Each joint's name, its limits, and its `reachable_bounds`."""
    joints = joint_table(robot, robot.posture(robot.other_positions({})))
    limits = np.array([joints["lower"], joints["upper"], *reachable_bounds(joints)]).tolist()
    return list(zip(robot.joint_names, *limits, strict=True))


def joint_goal_positions(cell: Workcell, goal: JointGoal) -> Floats:
    """Where a joint goal puts the planned joints. A continuous one goes the short way."""
    state = cell.start
    robot, wanted = state.robot, named_joints(state.robot, goal.positions, "the goal")

    def tolerance(name: str) -> tuple[float, float]:
        if isinstance(goal.tolerance, Mapping):
            return goal.tolerance.get(name, (EXACT, EXACT))
        return goal.tolerance, goal.tolerance

    for name, now in zip(robot.other_joints, state.others, strict=True):
        if name in wanted and abs(wanted[name] - now) > max(ROUNDING, *tolerance(name)):
            raise Unsupported(f"the goal moves {name}, but only {', '.join(robot.joint_names)} are planned")
    q = []
    for (name, lower, upper, least, most), now in zip(_bounds(robot), state.q, strict=True):
        value = wanted.get(name, now)
        least, most = now if now < least else least, now if now > most else most
        if not (lower <= value <= upper and least <= value <= most) and value != now:
            # Come back inside as far as the tolerance lets us.
            below, above = (0.999 * side for side in tolerance(name))
            value = min(max(min(max(value, lower, least), upper, most), value - below), value + above)
            if not lower - ROUNDING <= value <= upper + ROUNDING:
                raise GoalOutOfBounds(_past_bound("goal", name, wanted[name], lower, upper))
            if not least <= value <= most:
                text = _past_bound("goal", name, wanted[name], least, most)
                raise GoalOutOfBounds(f"{text}, where the arm's speed envelope falls to zero")
        q.append(value)
    return robot.nearest_turns(np.array(q), state.q)
