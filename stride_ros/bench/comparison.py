"""Compare Stride with another planner on the same problems, checking both with the same test."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.bench import mbm, peer
from stride_ros.bench.measure import PlanRecord
from stride_ros.bench.report import align_columns, format_cells
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import GoalOutOfBounds, InvalidInput, StartOutOfBounds, Unsupported
from stride_ros.formats.files.atomic import made_folder
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.states import joint_goal_positions, start_cell
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.limits import limit_shares, minimum_durations
from stride_ros.trajectory.sweep import TOUCHING, first_contact
from stride_ros.trajectory.trajectory import Trajectory

_COLUMNS = {
    "solved": ("solved", "d"),
    "median_ms": ("median ms", ".2f"),
    "p95_ms": ("p95 ms", ".2f"),
    "motion_over_floor": ("motion/floor", ".3f"),
    "touching": ("touch", "d"),
    "over_a_limit": ("over a limit", "d"),
}


@dataclass(frozen=True)
class _Evaluation:
    seconds: float
    solved: bool = False
    duration: float = 0.0
    floor: float = 0.0
    touches: bool = False
    exceeds: bool = False


def run(
    planner: Planner, problems: Sequence[mbm.MbmProblem], seed: int, save: Path | None
) -> tuple[list[PlanRecord], dict[str, Any]]:
    """Stride's runs, and the figures of each planner. The peer's trajectories go into `save` / "roboplan"."""
    runs, ours, theirs = [], [], []
    for problem, own in _by_family(planner, problems, seed, save):
        runs.append(own)
        scene, request, outcome = Scene.load(problem.scene), Request.load(problem.request), own.outcome
        if not isinstance(request.goal, JointGoal) or request.keep or request.retreat or request.approach:
            raise Unsupported(f"{problem.request}: the peer takes one joint goal, and no constraints")
        try:
            cell = start_cell(planner.robot, scene, request.start, request.held)
            goal = joint_goal_positions(cell, request.goal)
        except (StartOutOfBounds, GoalOutOfBounds):  # No planner can be given this one.
            continue
        cell = cell.slowed(request.velocity_scale, request.acceleration_scale)
        seconds, motion = peer.plan(cell, goal, request.timeout, seed)
        ours.append(_evaluate(cell, own.seconds, outcome.trajectory if isinstance(outcome, Result) else None))
        theirs.append(_evaluate(cell, seconds, motion))
        if save:
            file = made_folder(save / "roboplan" / problem.family) / f"trajectory{problem.number}.json"
            motion.save(file) if motion else file.unlink(missing_ok=True)
    if not ours:
        raise InvalidInput("every problem has an end past the arm's bounds")
    return runs, {"stride": _figures(ours), "roboplan": _figures(theirs)}


def _by_family(
    planner: Planner, problems: Sequence[mbm.MbmProblem], seed: int, save: Path | None
) -> Iterator[tuple[mbm.MbmProblem, PlanRecord]]:
    """The planners take turns at whole families, so that a machine whose speed drifts slows both."""
    for members in mbm.families(problems):
        yield from zip(members, mbm.run(planner, members, seed, save=save), strict=True)


def _evaluate(cell: Workcell, seconds: float, motion: Trajectory | None) -> _Evaluation:
    """Check the curve that a controller would run for collisions and limits, requiring no clearance."""
    if not motion:
        return _Evaluation(seconds)
    joints, q, curve = cell.space.arm.joints, motion.positions, motion.curve
    floor = float(minimum_durations(joints, q[0].copy(), q[-1:].copy())[0])
    touches = first_contact(cell.space, curve, TOUCHING)[0] >= 0
    return _Evaluation(
        seconds, True, motion.duration, floor, touches, not limit_shares(joints, curve).max() <= 1
    )


def _figures(evaluations: Sequence[_Evaluation]) -> dict[str, Any]:
    median, p95 = np.percentile([1e3 * evaluation.seconds for evaluation in evaluations], [50, 95]).tolist()
    floor = sum(evaluation.floor for evaluation in evaluations)
    return {
        "solved": sum(evaluation.solved for evaluation in evaluations),
        "median_ms": median,
        "p95_ms": p95,
        "motion_over_floor": sum(evaluation.duration for evaluation in evaluations) / floor
        if floor
        else None,
        "touching": sum(evaluation.touches for evaluation in evaluations),
        "over_a_limit": sum(evaluation.exceeds for evaluation in evaluations),
    }


def table(figures: dict[str, Any]) -> str:
    rows = [["planner", *(title for title, _ in _COLUMNS.values())]]
    rows += [[name, *format_cells(own, _COLUMNS)] for name, own in figures.items()]
    median, p95 = (figures["roboplan"][key] / figures["stride"][key] for key in ("median_ms", "p95_ms"))
    return "\n".join(
        [*align_columns(rows), f"Stride is {median:.0f} times faster at the median, and {p95:.0f} at p95."]
    )
