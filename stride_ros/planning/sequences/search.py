"""Plan each step of a sequence from rest to rest, in configurations from which the steps after it succeed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    DeadlineExceeded,
    InCollision,
    LineBlocked,
    NoPathFound,
    OutOfBounds,
    PlanningError,
    Unreachable,
)
from stride_ros.planning.active_arms import straight_moves
from stride_ros.planning.batch_ik import travel_times
from stride_ros.planning.blending.end_moves import legs_of
from stride_ros.planning.blending.legs import Leg
from stride_ros.planning.clock import Clock
from stride_ros.planning.combined_sampler import goal_sampler
from stride_ros.planning.constraints import Arc, Line
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.lookahead import Choices, goal_states, is_free, look_ahead
from stride_ros.planning.sequences.plan import GripperMove
from stride_ros.planning.sequences.state import SequenceState, blaming, goals_of
from stride_ros.planning.sequences.steps import Dwell, GraspObject, MoveTo, ReleaseObject, SequenceStep
from stride_ros.planning.states import joint_goal_positions, sampling_box
from stride_ros.planning.tool_moves import link_of, tool_move
from stride_ros.trajectory.trajectory import Trajectory

SolveFree = Callable[[Request, Workcell, Trajectory | None, int | None], Solution]
"""Plans a request's free motion in a cell, after a retreat, within so many iterations of RRT-Connect."""

_FIRST_EFFORT = 24  # iterations of RRT-Connect towards the best configuration, before others compete
_RESAMPLINGS, _MAX_TRIED, _RIVALS = 12, 64, 6
_SAME = 0.15  # rad
_AVOIDABLE = LineBlocked, InCollision, OutOfBounds  # Another configuration of the arm may not meet these.


class StepOutcome(NamedTuple):
    """A planned step: a move's legs, or the gripper's move, or neither for a dwell."""

    number: int
    before: SequenceState
    after: SequenceState
    legs: Sequence[Leg] = ()
    gripper: GripperMove | None = None
    goal_index: int = 0


@dataclass(frozen=True)
class SequenceSearch:
    """Plans a sequence's steps. A run is a free move with the other steps up to the next one.

    Attributes:
        iterations: Of RRT-Connect, after which a move to a joint goal is given up; None for no limit.
    """

    steps: Sequence[SequenceStep]
    solve_free: SolveFree
    clearance: float
    clock: Clock
    random: np.random.Generator
    iterations: int | None = None

    def outcomes(self, state: SequenceState) -> list[StepOutcome]:
        """Every step from a state. An error names the step that failed."""
        choices = look_ahead(state, self.steps, self.random, self.clock)
        done = self._following(0, state)
        while (number := len(done)) < len(self.steps):
            with blaming(self.steps, number):
                done += self._run(number, done[-1].after if done else state, choices.get(number))
        return done

    def _following(self, first: int, state: SequenceState) -> list[StepOutcome]:
        """The steps from this one up to the next free move."""
        done = []
        for number, step in enumerate(self.steps[first:], first):
            if is_free(step):
                break
            with blaming(self.steps, number):
                self.clock.enter("checking")
                if isinstance(step, Dwell):
                    done.append(StepOutcome(number, state, state))
                elif isinstance(step, MoveTo):
                    cell, arc = state.cell_for(step), step.path if isinstance(step.path, Arc) else None
                    goal = step.goal if isinstance(step.goal, Line) else goals_of(step)[0]
                    leg = tool_move(cell, goal, arc, self.clearance, self.clock)
                    done.append(
                        StepOutcome(
                            number, state, state.moved(leg.trajectory.positions[-1], step, cell), [leg]
                        )
                    )
                else:
                    assert isinstance(step, GraspObject | ReleaseObject)
                    move, after = state.gripped(step, self.clock)
                    done.append(StepOutcome(number, state, after, gripper=move))
            state = done[-1].after
        return done

    def _run(self, number: int, state: SequenceState, choices: Choices | None) -> list[StepOutcome]:
        step = self.steps[number]
        assert isinstance(step, MoveTo)
        cell, goals = state.cell_for(step), goals_of(step)
        retreat = None
        if step.retreat:
            retreat = straight_moves(cell, state.q, step.retreat, False, self.clearance, self.clock)
        failures: list[PlanningError] = []

        def viable() -> Iterator[tuple[GoalState, list[StepOutcome]]]:
            for each in islice(self._candidates(cell, step, choices), _MAX_TRIED):
                try:
                    yield each, self._following(number + 1, state.moved(each.q, step, cell))
                except _AVOIDABLE as error:
                    failures.append(error)

        def solved(wanted: Sequence[Goal], effort: int | None) -> Solution:
            return self.solve_free(Request(None, wanted, approach=step.approach), cell, retreat, effort)

        options, is_fixed = viable(), isinstance(step.goal, JointGoal)
        try:
            for best, rest in options:
                try:
                    effort = self.iterations if is_fixed else _FIRST_EFFORT
                    solution = solved([JointGoal(best.q.tolist())], effort)
                except _AVOIDABLE as error:
                    failures.append(error)
                    continue
                except NoPathFound as error:
                    if is_fixed or isinstance(error, DeadlineExceeded):
                        raise
                    rivals = [(best, rest), *islice(options, _RIVALS)]
                    solution = solved([JointGoal(each.q.tolist()) for each, _ in rivals], None)
                    best, rest = rivals[solution.goal.index]
                end = state.moved(solution.trajectory.positions[-1], step, cell)
                if abs(end.q - best.q).max() > 1e-9:  # A continuous joint went the other way round.
                    rest = self._following(number + 1, end)
                legs = legs_of(cell, solution)
                if legs[-1].poses is None:
                    goal = goals[best.index]
                    legs[-1] = replace(
                        legs[-1], link=link_of(goal), joint_waypoint=isinstance(goal, JointGoal)
                    )
                return [StepOutcome(number, state, end, legs, goal_index=best.index), *rest]
        except DeadlineExceeded as error:
            if failures:
                error.note(f"another configuration failed: {failures[0]}")
            raise
        raise max(failures, key=lambda error: (error.step or 0, getattr(error, "share", 0.0)))

    def _candidates(self, cell: Workcell, step: MoveTo, choices: Choices | None) -> Iterator[GoalState]:
        """Distinct configurations at a free move's goals: the best for the whole sequence first."""
        goals, joints, start = goals_of(step), cell.space.arm.joints, np.array(cell.start.q)
        if isinstance(step.goal, JointGoal):
            yield GoalState(joint_goal_positions(cell, step.goal), 0)
            return
        tried: list[Floats] = []
        if choices:
            for k in (travel_times(joints, choices.q - start) + choices.remaining).argsort().tolist():
                if _still_meets(cell, goals[(each := choices.states[k]).index], each.q):
                    tried.append(each.q)
                    yield each
        low, high = sampling_box(joints, start[None])
        for attempt in range(1 + _RESAMPLINGS * any(not isinstance(goal, JointGoal) for goal in goals)):
            try:
                near = self.random.uniform(low, high) if attempt else None
                found = goal_states(cell, step, self.random, self.clock, near)
            except (InCollision, OutOfBounds, Unreachable):
                if tried:
                    return
                raise
            for each in found:
                if all(abs(each.q - other).max() > _SAME for other in tried) or isinstance(
                    goals[each.index], JointGoal
                ):
                    tried.append(each.q)
                    yield each


def _still_meets(cell: Workcell, goal: Goal, q: Floats) -> bool:
    """Whether a configuration that was found ahead of time meets the goal, given where the arm has got to."""
    if (q != cell.start.q)[cell.space.arm.joints["idle"]].any():
        return False
    if isinstance(goal, JointGoal):
        return bool(abs(joint_goal_positions(cell, goal) - q).max() < 1e-9)
    is_fixed = isinstance(goal, PoseGoal) and not (goal.frame or goal.link or goal.orientation_frame)
    return is_fixed or goal_sampler(cell, goal).is_met(q)
