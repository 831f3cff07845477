"""Of a robot with several arms, move only those that a request is about. The others stand still."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import InvalidInput
from stride_ros.planning.cartesian import straight_move
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Line
from stride_ros.planning.goals import Goal, JointGoal, parts_of
from stride_ros.planning.states import named_joints
from stride_ros.robot.kinematics import moving_joints
from stride_ros.trajectory.certify import ROUNDING
from stride_ros.trajectory.trajectory import Trajectory, joined


def for_goals(cell: Workcell, goals: Sequence[Goal], group: str = "") -> Workcell:
    """The cell with the `tools` that the goals move, and with all other joints idle.

    A pose goal frees the joints that move its link. A joint goal frees those that it names, and the rest of
    their arms. No joint outside `group` is freed. Without goals, the default tool moves.
    """
    robot = cell.start.robot
    default = robot.group_tool(group)
    if len(robot.arms) == 1:
        return cell
    cell = replace(cell, tools=(default,))
    joints, names = cell.space.arm.joints.copy(), robot.joint_names
    in_group = np.isin(names, robot.subgroups.get(group, names))
    active = np.zeros(len(names), bool) if goals else moving_joints(joints, cell.mount("")[0])
    going = active.copy()  # An arm that is to end where it starts may make way, but is none of the tools.
    for part in (part for goal in goals for part in parts_of(goal)):
        if isinstance(part, JointGoal):
            wanted = named_joints(robot, part.positions, "the goal")
            shifts = [wanted.get(name, now) - now for name, now in zip(names, cell.start.q, strict=True)]
            moved, named = np.abs(shifts) > ROUNDING, set(wanted)
            named.update(*(own for own in robot.arms.values() if not named.isdisjoint(own)))
            active |= np.isin(names, list(named))
        else:
            frame = cell.mount(part.link)[0]
            moved = np.arange(len(names)) == frame - 1
            active |= moving_joints(joints, frame)
        going |= moved
        if (outside := moved & ~in_group).any():
            raise InvalidInput(
                f"the goal moves {names[outside.argmax()]}, which is not in the group {group!r}"
            )
    joints["idle"] = ~(active & in_group)
    tools = [tool for tool in robot.arms if going[_own_joints(cell, tool)].any()]
    tools.sort(key=lambda tool: tool != cell.tool)
    return replace(cell.with_limits(joints), tools=tuple(tools) or cell.tools)


def _own_joints(cell: Workcell, tool: str) -> Bools:
    robot = cell.start.robot
    return np.isin(robot.joint_names, robot.arms[tool])


def each_arm(cell: Workcell) -> Iterator[Workcell]:
    """For each of the `tools`, the cell in which it alone moves."""
    if len(cell.tools) < 2:
        yield cell
        return
    for tool in cell.tools:
        joints = cell.space.arm.joints.copy()
        joints["idle"] |= ~moving_joints(joints, cell.mount(tool)[0])
        yield replace(cell.with_limits(joints), tools=(tool,))


def straight_moves(
    cell: Workcell, q: Floats, line: Line, into: bool, clearance: float, clock: Clock
) -> Trajectory:
    """`straight_move` for one tool after another. An arm that ends where it starts makes no approach."""
    arms, pieces = list(each_arm(cell)), list[Trajectory]()
    if into and len(arms) > 1:
        moved = abs(q - cell.start.q) > ROUNDING
        arms = [arm for arm in arms if moved[_own_joints(cell, arm.tool)].any()] or arms[:1]
    for arm in arms:
        pieces.append(straight_move(arm, q, line, into, clearance, clock))
        q = np.array(pieces[-1].positions[0 if into else -1])
    return joined(pieces[::-1] if into else pieces) if len(pieces) > 1 else pieces[0]
