"""Choose the arm's configuration at each waypoint for the whole sequence, by dynamic programming.

Only a free move leaves a choice, since lines and arcs go on from wherever the arm is. This looks ahead with
inverse kinematics alone. What it finds is advice: every motion is planned and certified afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import GraspMissed, InCollision, InvalidInput, OutOfBounds, Unreachable, Unsupported
from stride_ros.planning.active_arms import for_goals
from stride_ros.planning.batch_ik import travel_times
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Line
from stride_ros.planning.goal_states import GoalState, GoalStates
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.sequences.state import SequenceState, blaming, goals_of
from stride_ros.planning.sequences.steps import GraspObject, MoveTo, ReleaseObject, SequenceStep
from stride_ros.planning.states import joint_goal_positions
from stride_ros.planning.tool_moves import link_of, target_pose
from stride_ros.simd.lanes import WIDTH

_KEPT = 5  # solutions of each pose goal
_DOUBT = 2.0  # s against a configuration from which local IK does not follow the next lines


def is_free(step: SequenceStep) -> bool:
    """Whether the step is a free move."""
    return isinstance(step, MoveTo) and step.path == "free"


def goal_states(
    cell: Workcell, step: MoveTo, random: np.random.Generator, clock: Clock, near: Floats | None = None
) -> list[GoalState]:
    """Valid configurations at a free move's goals, by default near the start. Raises why there are none."""
    states = GoalStates(cell, goals_of(step), random, clock, start=near)
    states.sample_poses(_KEPT)
    if not states.found:
        states.first()
    return states.found


@dataclass
class Choices:
    """The configurations in which a free move may end.

    Attributes:
        exits: (N, dof) where the arm is, from each, when the next free move begins.
        remaining: (N,) the estimated time from each until the sequence ends [s].
    """

    states: list[GoalState]
    joints: Records
    exits: Floats
    remaining: Floats

    @property
    def q(self) -> Floats:
        return np.array([state.q for state in self.states])


def look_ahead(
    state: SequenceState, steps: Sequence[SequenceStep], random: np.random.Generator, clock: Clock
) -> dict[int, Choices]:
    """The choices of each free move, by its number, as far as the steps seem possible."""
    free = [n for n, step in enumerate(steps) if is_free(step)]
    moves = [step for step in steps if isinstance(step, MoveTo) and is_free(step)]
    if all(isinstance(step.goal, JointGoal) for step in moves[:-1]):
        return {}
    found: dict[int, Choices] = {}
    last: Choices | None = None
    with suppress(GraspMissed, InCollision, InvalidInput, OutOfBounds, Unreachable, Unsupported):
        for number, step in enumerate(steps[: free[-1] + 1]):
            with blaming(steps, number):
                if isinstance(step, MoveTo) and is_free(step):
                    cell = state.cell_for(step)
                    states = goal_states(cell, step, random, clock)
                    exits = np.array([each.q for each in states])
                    found[number] = last = Choices(
                        states, cell.space.arm.joints, exits, np.zeros(len(states))
                    )
                    state = state.moved(exits[0], step, cell)
                elif isinstance(step, MoveTo):
                    state = _after_line(state, step, last)
                elif isinstance(step, GraspObject | ReleaseObject):
                    state = state.gripped(step, clock)[1]
    chain = list(found.values())
    for earlier, later in zip(chain[-2::-1], chain[:0:-1], strict=True):
        q = later.q
        earlier.remaining += [
            (travel_times(later.joints, q - each) + later.remaining).min() for each in earlier.exits
        ]
    return found


def _after_line(state: SequenceState, step: MoveTo, choices: Choices | None) -> SequenceState:
    """Take the arm, and the exits of the last free move's choices, to the end of a line or an arc."""
    goal, cell = step.goal if isinstance(step.goal, Line) else goals_of(step)[0], state.cell
    cell = for_goals(cell, goals_of(step), step.group)
    starts, joints = state.q[None] if choices is None else choices.exits, cell.space.arm.joints
    if isinstance(goal, JointGoal):
        ends = np.tile(joint_goal_positions(cell, goal), (len(starts), 1))
        followed = np.ones(len(starts), bool)
    else:
        pose = pin.SE3ToXYZQUAT(pin.SE3(target_pose(cell, goal)))
        seeds = starts[np.minimum(np.arange(-len(starts) // WIDTH * -WIDTH), len(starts) - 1)]
        solved = PoseSampler(cell, PoseGoal(pose[:3], pose[3:], link_of(goal))).slide(
            joints, seeds, np.zeros((len(seeds), 3))
        )
        ends = seeds[: len(starts)]
        followed = (ends[:, None] == solved).all(axis=2).any(axis=1)
    if choices:
        choices.remaining += (abs(ends - starts) / joints["velocity"]).max(axis=1) + _DOUBT * ~followed
        choices.exits = ends
    return state.moved(ends[followed.argmax()])
