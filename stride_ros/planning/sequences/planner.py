"""Plan a sequence: choose its configurations, plan each step from rest to rest, and blend them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.sequences.assembly import assembled
from stride_ros.planning.sequences.plan import SequencePlan
from stride_ros.planning.sequences.search import SequenceSearch, SolveFree
from stride_ros.planning.sequences.state import SequenceState
from stride_ros.planning.sequences.steps import SequenceStep


def plan_steps(
    cell: Workcell,
    steps: Sequence[SequenceStep],
    solve_free: SolveFree,
    clearance: float,
    clock: Clock,
    random: np.random.Generator,
) -> SequencePlan:
    """The certified moves for the steps, from a cell's start."""
    outcomes = SequenceSearch(steps, solve_free, clearance, clock, random).outcomes(SequenceState.first(cell))
    moves = tuple(assembled(steps, outcomes, clearance, clock))
    return SequencePlan(moves, tuple(outcome.goal_index for outcome in outcomes), clock.timings())
