"""Plan from a moving state, or among moving obstacles.

The path planner finds a route among the obstacles that stand still, from where the arm would stop. That
seeds the optimiser in time. Stopping first and then taking the route is the fallback.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed, GoalInCollision, NoPathFound
from stride_ros.planning.kinodynamic.optimiser import SplineOptimiser, stopping_time
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.states import reachable_bounds
from stride_ros.trajectory.certify import certify, check_clearance, colliding_pair
from stride_ros.trajectory.trajectory import Trajectory, joined, standing

SolveStatic = Callable[[Workcell, Trajectory], Solution]
"""Plans from rest in a cell, after a given trajectory that leads out of the cell's start."""

_ROUTES = 6
_DELAYS = 0.0, 0.35, 0.9, 2.0  # s by which a seed lets moving obstacles go by first
_STEP = 0.1  # s
_ON_ROUTE = 60.0  # 1/rad²: holds a motion to a recorded route


def earliest_rest(
    cell: Workcell, q: Floats, clearance: float, times: tuple[float, float], stay: float
) -> float:
    """The first time within `times` from which no moving obstacle comes near `q` for `stay` seconds.

    Raises:
        GoalInCollision: There is none.
    """
    (time, latest), curve = times, standing(cell.start.robot.joint_names, q, stay).curve
    while cell.scene.moving:
        try:
            check_clearance(cell.after(time).resting_at(q), curve, clearance)
            break
        except CertificationFailed as failure:
            assert failure.pair and failure.time is not None
            if (time := time + failure.time + _STEP) > latest:
                text = f"at the goal, {failure.pair[1]} will not leave room for {failure.pair[0]}"
                raise GoalInCollision(text, failure.pair) from None
    return time


def arriving(
    optimiser: SplineOptimiser,
    goal: Floats,
    seed: Trajectory,
    duration: float,
    warm: bool = False,
    tether: float = 0.0,
) -> Trajectory:
    """`optimiser.reach`, late enough for moving obstacles to leave the arm alone at the goal."""
    cell, clearance, (stay, patience) = optimiser.cell, optimiser.clearance, optimiser.waiting
    since, latest = 0.8 * duration, duration + patience
    for _ in range(2):
        earliest = earliest_rest(cell, goal, clearance, (since, latest), stay)
        trajectory = optimiser.reach(
            goal, seed, duration, earliest + _STEP if earliest > since else 0.0, warm, tether
        )
        since = trajectory.duration
        if earliest_rest(cell, goal, clearance, (since, latest + since), stay) == since:
            return trajectory
    raise CertificationFailed("a moving obstacle would reach the arm at the goal")


def solve_in_time(
    optimiser: SplineOptimiser, solve_static: SolveStatic, retreat: Trajectory | None = None
) -> Solution:
    """A motion from the optimiser's state, which is that at the end of `retreat` if there is one.

    Raises:
        NoPathFound: With the reason why the last trajectory failed.
    """
    cell, (q, v, _) = optimiser.cell, optimiser.state
    static, names = cell.static().with_limits(optimiser.joints), cell.start.robot.joint_names
    lower, upper = reachable_bounds(optimiser.joints)
    stop = q + v * stopping_time(optimiser.joints, v) / 2
    stop = np.clip(
        stop, np.maximum(lower, optimiser.joints["lower"]), np.minimum(upper, optimiser.joints["upper"])
    )
    if not v.any() or colliding_pair(static, stop):
        stop = q
    whole_cell = cell.after(-retreat.duration) if retreat else cell
    for _ in range(_ROUTES):
        solution = solve_static(static, standing(names, stop))
        for attempt in _attempts(optimiser, solution):
            try:
                pieces = [piece for piece in (retreat, *attempt()) if piece]
                trajectory = joined(pieces)
                if len(pieces) > 1:
                    certify(whole_cell, trajectory, optimiser.clearance, moving_start=True)
                return _flowing(whole_cell, optimiser, solution._replace(trajectory=trajectory), retreat)
            except CertificationFailed as error:
                failure = error.with_traceback(None)
    raise NoPathFound(f"no motion from this state was certified; on the last try, {failure}", failure.pair)


def _flowing(
    cell: Workcell, optimiser: SplineOptimiser, solution: Solution, retreat: Trajectory | None
) -> Solution:
    """The solution without the stops at its end moves, unless a moving obstacle makes it wait."""
    if not (retreat or solution.has_end_moves):
        return solution
    from stride_ros.planning.blending.end_moves import flowing, legs_of

    # From rest, the route's own way out of a tight start may still be there.
    own = solution.problem.retreat if not optimiser.state[1:].any() else None
    legs = legs_of(cell, solution, sum(move.duration for move in (retreat, own) if move))
    if any(leg.is_still for leg in legs):
        return solution
    aim = None if optimiser.joints is optimiser.cell.space.arm.joints else optimiser.joints
    motion = flowing(cell, solution, legs, aim)
    with suppress(GoalInCollision):
        times = motion.duration, motion.duration
        earliest_rest(cell, solution.goal.final, optimiser.clearance, times, optimiser.waiting[0])
        return solution._replace(trajectory=motion)
    return solution


def _attempts(
    optimiser: SplineOptimiser, solution: Solution
) -> Iterator[Callable[[], list[Trajectory | None]]]:
    """Ways to use a route from rest, the quickest first. Each gives the pieces of a trajectory."""
    route, goal, cell = solution.trajectory, solution.goal, optimiser.cell
    start, moving = route.positions[0], bool(optimiser.state[1:].any())
    stopping = stopping_time(optimiser.joints, optimiser.state[1])
    free = _head(route, route.duration - goal.approach.duration) if goal.approach else route

    def delayed(trajectory: Trajectory, delay: float) -> Trajectory:
        return joined([standing(route.joint_names, start, delay), trajectory]) if delay else trajectory

    def stop_and_go(delay: float) -> list[Trajectory | None]:
        brake = optimiser.reach(start, standing(route.joint_names, start), stopping) if moving else None
        whole = joined([piece for piece in (brake, delayed(route, delay)) if piece])
        certify(cell, whole, optimiser.clearance, moving_start=True)
        with suppress(GoalInCollision):
            times = whole.duration, whole.duration
            earliest_rest(cell, goal.final, optimiser.clearance, times, optimiser.waiting[0])
            return [whole]
        raise CertificationFailed("a moving obstacle would reach the arm at the goal")

    def optimised(delay: float) -> list[Trajectory | None]:
        seed = delayed(free, delay)
        duration = seed.duration + stopping / 2
        tether = _ON_ROUTE * bool(solution.problem.recording)
        return [arriving(optimiser, goal.q, seed, duration, tether=tether), goal.approach]

    delays = _DELAYS if cell.scene.moving else _DELAYS[:1]
    if not moving:
        yield lambda: stop_and_go(0.0)
    for delay in delays:
        yield partial(optimised, delay)
    for delay in delays[not moving :]:
        yield partial(stop_and_go, delay)


def _head(trajectory: Trajectory, end: float) -> Trajectory:
    """A trajectory's points up to one of them."""
    rows = trajectory.times, trajectory.positions, trajectory.velocities, trajectory.accelerations
    count = int(trajectory.times.searchsorted(end + 1e-6))
    return Trajectory.unchecked(trajectory.joint_names, *(row[:count] for row in rows))
