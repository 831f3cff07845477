"""Plan a task's feasible steps again as one sequence, in which the arm stops only to grasp and to release."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import TypeGuard

import numpy as np

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import GraspMissed, InCollision, NoPathFound, OutOfBounds
from stride_ros.planning.blending.end_moves import rest_to_rest
from stride_ros.planning.constraints import Line
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.sequences.plan import ArmMove, GripperMove, Move, Purpose, SequencePlan
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.sequences.steps import (
    MAX_STEPS,
    THROUGH,
    GraspObject,
    MoveTo,
    ReleaseObject,
    SequenceStep,
)
from stride_ros.tasks.domain import State
from stride_ros.tasks.plan import PlannedStep
from stride_ros.tasks.postures import StopPostures, quickest_postures
from stride_ros.tasks.skill_planner import MOTION_TIMEOUT, SkillPlanner

_ATTEMPTS = 6
_CORNER = 0.003  # m: the blend radius between a short lift or descent and the line beside it
_SIMILAR = 0.25  # rad from a posture that has failed, within which others are not tried


def blended(
    skills: SkillPlanner, start: State, steps: Sequence[PlannedStep], time_left: float
) -> list[PlannedStep]:
    """The steps with quicker motions; or as they are, if none are certified in the time left [s].

    Each withdrawal but the last becomes the beginning of the next step's reach.
    """
    states = accumulate((step.step for step in steps), skills.task.domain.successor, initial=start)
    scripts = [list(_script(skills, state, step)) for state, step in zip(states, steps, strict=False)]
    script = [(number, *entry) for number, entries in enumerate(scripts) for entry in entries]
    if not 0 < len(script) <= MAX_STEPS or time_left <= 0:
        return list(steps)
    timeout = min(time_left / _ATTEMPTS, MOTION_TIMEOUT * len(steps))
    plan = _quickest(skills, steps, [[step for _, step in entries] for entries in scripts], timeout)
    if not plan or plan.duration > sum(step.duration for step in steps):
        return list(steps)
    moves: list[tuple[int, Move]] = []
    for move in plan.moves:
        number, purpose, _ = script[move.steps[-1]]
        move = replace(move, before=moves[-1][1].after if moves else steps[0].before, steps=())
        moves.append(
            (number, replace(move, purpose=purpose, arrivals=()) if isinstance(move, ArmMove) else move)
        )
    groups = groupby(moves, lambda entry: entry[0])
    return [replace(steps[number], moves=[move for _, move in group]) for number, group in groups]


def _quickest(
    skills: SkillPlanner, steps: Sequence[PlannedStep], scripts: list[list[SequenceStep]], timeout: float
) -> SequencePlan | None:
    """Try the best postures, less any that fail; and at last those that are known to work."""
    robot, random, scene = skills.planner.robot, np.random.default_rng(skills.seed), steps[0].before
    scales, stops = (skills.velocity_scale, skills.acceleration_scale), []
    for step, script in zip(steps, scripts, strict=True):
        skills.check_stop()
        reach = next(move for move in step.moves if isinstance(move, ArmMove))
        cell = build_workcell(robot, reach.before, reach.before.joints)
        stops.append(StopPostures.find(cell, reach.trajectory.positions[-1], script, random))
    start = build_workcell(robot, scene, scene.joints).slowed(*scales)
    for attempt in range(_ATTEMPTS):
        chosen = quickest_postures(start, stops) if attempt < _ATTEMPTS - 1 else [0] * len(stops)
        posed = [
            (n, replace(step, goal=JointGoal(stops[n].q[chosen[n]].tolist())) if _is_reach(step) else step)
            for n, script in enumerate(scripts)
            for step in script
        ]
        request = SequenceRequest(None, [step for _, step in posed], timeout)
        try:
            return skills.planner.plan_sequence(scene, request, skills.seed, should_stop=skills.stopped)
        except (GraspMissed, InCollision, NoPathFound, OutOfBounds) as error:
            stop = stops[n := posed[error.step or 0][0]]
            stop.seconds[1:][abs(stop.q[1:] - stop.q[chosen[n]]).max(axis=1) < _SIMILAR] = np.inf
    return None


def _gripping(move: GripperMove) -> SequenceStep:
    if move.command == "open":
        return ReleaseObject()
    return GraspObject(move.object_id, move.width, force=move.force, mass=move.mass, riders=move.riders)


def _is_reach(step: SequenceStep) -> TypeGuard[MoveTo]:
    return isinstance(step, MoveTo) and step.path == "free"


def _script(skills: SkillPlanner, state: State, step: PlannedStep) -> Iterator[tuple[Purpose, SequenceStep]]:
    """A step's moves as those of a sequence, each with its purpose."""
    task, reached = skills.task, False
    drawer = task.drawers.get(task.domain.entities[task.domain.moved_entity(state, step.step)])
    approach = Line((drawer or task.stations[task.domain.station(state, step.step)]).approach)
    for move in step.moves:
        if isinstance(move, GripperMove):
            yield "move", _gripping(move)
            continue
        share = drawer.speed if drawer and move.purpose == "slide" else 1.0
        scales = min(share, skills.velocity_scale), min(share, skills.acceleration_scale)
        if reached:
            cell = build_workcell(skills.planner.robot, move.before, move.before.joints)
            corners = [piece.positions[0] for _, piece in rest_to_rest(move.trajectory)]
            points = [cell.link_pose("", q)[:3, 3] for q in (*corners, move.trajectory.positions[-1])]
            *firsts, last = [MoveTo(Line(shift)) for shift in np.diff(points, axis=0)]
            moves = [*(replace(m, blend_radius=_CORNER) for m in firsts), replace(last, blend_radius=THROUGH)]
        else:
            goal = JointGoal(move.trajectory.positions[-1].tolist())
            moves, reached = [MoveTo(goal, approach=approach, blend_radius=_CORNER)], True
        for each in moves:
            yield move.purpose, replace(each, velocity_scale=scales[0], acceleration_scale=scales[1])
