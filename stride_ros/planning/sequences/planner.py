"""Plan a sequence: choose its configurations, plan each step from rest to rest, and blend them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import PlanningError
from stride_ros.planning.clock import Clock
from stride_ros.planning.picking.own_points import without_own_points
from stride_ros.planning.picking.search import CycleSearch, Planned
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.planning.sequences.assembly import assembled
from stride_ros.planning.sequences.plan import PickChoice, SequencePlan
from stride_ros.planning.sequences.search import SequenceSearch, SolveFree
from stride_ros.planning.sequences.state import SequenceState
from stride_ros.planning.sequences.steps import SequenceStep, label_of


def plan_steps(
    cell: Workcell,
    steps: Sequence[SequenceStep],
    solve_free: SolveFree,
    clearance: float,
    clock: Clock,
    random: np.random.Generator,
) -> SequencePlan:
    """The certified moves for the steps, from a cell's start."""
    state, picks = SequenceState.first(cell), [step for step in steps if isinstance(step, PickAndPlace)]
    if picks:
        state = SequenceState(without_own_points(replace(state.cell, scene=state.scene), picks))
    search = SequenceSearch(steps, solve_free, clearance, clock, random)
    planned: Planned = []
    choices: dict[int, PickChoice] = {}
    for first, group in _groups(steps):
        try:
            if isinstance(group[0], PickAndPlace):
                choices[first], cycle = CycleSearch(search, group[0], state).best()
                planned += [(step, outcome._replace(number=first)) for step, outcome in cycle]
            else:
                outcomes = replace(search, steps=group).outcomes(state)
                planned += [(group[o.number], o._replace(number=first + o.number)) for o in outcomes]
        except PlanningError as error:
            error.step = first + min(error.step or 0, len(group) - 1)
            error.step_name = label_of(steps[error.step])
            raise
        state = planned[-1][1].after
    plain, outcomes = [step for step, _ in planned], [outcome for _, outcome in planned]
    moves = tuple(assembled(plain, outcomes, clearance, clock))
    goal_indices = {outcome.number: outcome.goal_index for outcome in outcomes}
    return SequencePlan(moves, tuple(goal_indices.values()), clock.timings(), choices)


def _groups(steps: Sequence[SequenceStep]) -> list[tuple[int, Sequence[SequenceStep]]]:
    """Each pick and place alone, and the runs of other steps between them, with their first numbers."""
    cuts = {n + side for n, step in enumerate(steps) if isinstance(step, PickAndPlace) for side in (0, 1)}
    return [(first, steps[first:last]) for first, last in pairwise(sorted({0, len(steps), *cuts}))]
