"""Take one request to the solver that it needs: for a line, from rest, in time, or by an objective."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import Unsupported
from stride_ros.planning.active_arms import straight_moves
from stride_ros.planning.checked_cell import checked_cell
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Arc
from stride_ros.planning.from_rest import choose_prior, route_turn, solve_from_rest
from stride_ros.planning.kinodynamic.optimiser import SplineOptimiser
from stride_ros.planning.objectives.objective import NO_OBJECTIVE, Objective
from stride_ros.planning.objectives.tree.results import best_result
from stride_ros.planning.objectives.tree.search import TreeSearch
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.pipeline import solve
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.start_state import State
from stride_ros.planning.states import start_rates
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

if TYPE_CHECKING:
    from stride_ros.planning.planner import Planner


class Ranking(NamedTuple):
    """A search for the `best` few motions: by an objective, or else by their duration."""

    objective: Objective | None
    best: int
    tree: Tree


def plan_motion(
    planner: Planner,
    scene: Scene,
    request: Request,
    ranking: Ranking | None,
    frame: FrameEstimate | None,
    clock: Clock,
    random: np.random.Generator,
) -> Result:
    """`Planner.plan`, once its arguments have been checked."""
    cell, clearance = _cell_for(planner, scene, request, clock), planner.clearance
    rates = start_rates(cell, request.start) if isinstance(request.start, State) else None
    moving = rates is not None and rates.any()
    if moving and (request.retreat or ranking):
        raise Unsupported("a retreat, an objective and `best` need a start at rest")
    if request.path != "free":
        if moving or ranking:
            raise Unsupported("a line or an arc needs a start at rest, and takes no objective or `best`")
        from stride_ros.planning.tool_moves import tool_move

        arc = request.path if isinstance(request.path, Arc) else None
        leg = tool_move(cell, request.goals[0], arc, clearance, clock)
        return Result(leg.trajectory, "direct", 0, clock.timings(), _setting=(cell, request.goals))
    frame, retreat = (frame or planner.locate(scene)) if planner.frames else None, None
    if request.retreat:
        start = np.array(cell.start.q)
        retreat = straight_moves(cell.static(), start, request.retreat, False, clearance, clock)
    if (moving or scene.moving) and not ranking:
        optimiser = _optimiser_after(cell, rates, retreat, clearance, clock)
        solution = planner.solve(optimiser, request, random, retreat, frame)
    else:
        solution = solve_from_rest(planner, random, clock, frame, request, cell.static(), retreat)
        if solution.has_end_moves and not ranking:
            from stride_ros.planning.blending.end_moves import flowing, legs_of

            solution = solution._replace(trajectory=flowing(cell, solution, legs_of(cell, solution)))
    (problem, trajectory, source, goal), (_, kind, angle) = solution, choose_prior(planner, frame)
    result = Result(
        trajectory,
        source,
        goal.index,
        clock.timings(),
        angle,
        frame,
        kind,
        _samples=problem.samples,
        _setting=(cell, request.goals),
    )
    if ranking:
        solver = partial(solve, schedule=planner.schedule, fallback=planner.fallback, polish=False)
        search = TreeSearch(solution, ranking.objective or NO_OBJECTIVE, ranking.tree, solver)
        return best_result(search, ranking.best, result, problem, cell, scored=bool(ranking.objective))
    if problem.recording:
        return replace(result, recording=problem.recording, prior="workcell", frame_angle=route_turn(frame))
    return result


def _cell_for(planner: Planner, scene: Scene, request: Request, clock: Clock) -> Workcell:
    scales = request.velocity_scale, request.acceleration_scale
    cell = checked_cell(
        planner.robot,
        scene,
        request.start,
        request.held,
        clock,
        scales,
        request.keep,
        request.goals,
        request.group,
    )
    return cell.capped(request.max_cartesian_speed, request.speed_limited_link)


def _optimiser_after(
    cell: Workcell, rates: Floats | None, retreat: Trajectory | None, clearance: float, clock: Clock
) -> SplineOptimiser:
    """The optimiser in time, from the cell's start or from the end of a retreat."""
    state = np.zeros((3, len(cell.start.q)))
    state[0], state[1:] = retreat.positions[-1] if retreat else cell.start.q, 0 if rates is None else rates
    return SplineOptimiser(cell.after(retreat.duration) if retreat else cell, state, clearance, clock)
