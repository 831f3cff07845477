"""Plan from rest among obstacles that stand still, with whichever of a planner's priors suits the scene."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.planning.active_arms import for_goals, straight_moves
from stride_ros.planning.allowed_contacts import solve_avoiding_contacts
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalStates
from stride_ros.planning.pipeline import Solution, solve
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.request import Request
from stride_ros.planning.result import PriorKind
from stride_ros.planning.routes.follower import RouteFollower
from stride_ros.trajectory.trajectory import Trajectory

if TYPE_CHECKING:
    from stride_ros.planning.planner import Planner


def solve_from_rest(
    planner: Planner,
    random: np.random.Generator,
    clock: Clock,
    frame: FrameEstimate | None,
    request: Request,
    cell: Workcell,
    retreat: Trajectory | None,
    max_iterations: int | None = None,
) -> Solution:
    """Reach a request's goal from the end of `retreat`, or else from the cell's start."""
    cell = cell if cell.tools else for_goals(cell, request.goals, request.group)
    clearance, approach = planner.clearance, None
    if request.approach:
        approach = partial(
            straight_moves, cell, line=request.approach, into=True, clearance=clearance, clock=clock
        )
    (prior, _, angle), start = choose_prior(planner, frame), retreat.positions[0] if retreat else None

    def new_problem(steering: Workcell) -> PlanningProblem:
        goals = GoalStates(cell, request.goals, random, clock, approach, steering, start)
        return PlanningProblem(cell, retreat, goals, prior, angle, clearance, clock, random)

    solver = partial(solve, schedule=planner.schedule, fallback=planner.fallback)
    if planner.prior and planner.prior.routes:
        follower = RouteFollower(planner.prior, planner.prior.routes, route_turn(frame), planner.fallback)
        solver = partial(follower.solve, solver)
    return solve_avoiding_contacts(cell, new_problem, solver, max_iterations)


def choose_prior(
    planner: Planner, frame: FrameEstimate | None
) -> tuple[Prior | None, PriorKind | None, float]:
    """The workcell's prior if the scene is recognised or there is no general one; else the general."""
    general = planner.general_prior
    if planner.prior and planner.prior.routes:  # It knows its routes, and nothing else.
        return general, "general" if general else None, 0.0
    if frame and (frame.status == "found" or not general):
        return planner.prior, "workcell", frame.angle
    prior = general or planner.prior
    return prior, "general" if prior else None, 0.0


def route_turn(frame: FrameEstimate | None) -> float:
    """How far recorded routes turn with the scene. In one that is not recognised, they stay as shown."""
    return frame.angle if frame and frame.status == "found" else 0.0
