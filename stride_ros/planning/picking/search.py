"""Plan a pick and place: try its cycles, the soonest first, and learn from each that fails."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import (
    DeadlineExceeded,
    GraspMissed,
    InCollision,
    InvalidInput,
    LineBlocked,
    NoPathFound,
    OutOfBounds,
    PlanningError,
    Unsupported,
)
from stride_ros.planning.batch_ik import hand_only, travel_times
from stride_ros.planning.constraints import TOOL, Line
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.picking.ranking import Cycle, Effort, Ranking, collision
from stride_ros.planning.picking.refusals import Refusals
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.planning.sequences.gripper import OPENING_MARGIN, GripperModel
from stride_ros.planning.sequences.plan import PickChoice
from stride_ros.planning.sequences.search import SequenceSearch, StepOutcome
from stride_ros.planning.sequences.state import SequenceState
from stride_ros.planning.sequences.steps import THROUGH, GraspObject, MoveTo, ReleaseObject, SequenceStep
from stride_ros.scene.editing import shapes_of, with_shapes
from stride_ros.scene.shapes import Cloud, Plane

Planned = list[tuple[SequenceStep, StepOutcome]]

_EFFORTS = Effort(12, 2, 3), Effort(64, 4, 12)
_ITERATIONS = 24  # of RRT-Connect for one free move, while other cycles wait
_MAX_SEARCHES = 6  # free moves that are given up on, before the best of them gets all the time left
_MAX_RIVALS = 3  # cycles to plan after one that takes a detour
_DETOUR = 0.3  # s by which a cycle's free moves may exceed their estimate before others compete
_FAILURES = GraspMissed, InCollision, NoPathFound, OutOfBounds


class _Done(NamedTuple):
    cost: float
    choice: PickChoice
    planned: Planned


class CycleSearch:
    """Plans one `PickAndPlace` from a state, with the means of a `SequenceSearch`."""

    def __init__(self, search: SequenceSearch, step: PickAndPlace, state: SequenceState) -> None:
        self._search, self._step, self._refusals = search, step, Refusals()
        robot, scene = state.cell.start.robot, state.scene
        self._robot, gripper = robot, GripperModel(robot)
        if load := gripper.load(scene):
            raise InvalidInput(f"the tool holds {load[0].name!r} already; release it first")
        if any(isinstance(shape, Cloud | Plane) for shape in shapes_of(scene, step.object_id)):
            raise Unsupported(f"{step.object_id!r} is a cloud or a plane; declare the object's shape")
        opening, self._release = min(step.opening or np.inf, gripper.opening), ReleaseObject(step.opening)
        is_open = gripper.gap(scene) >= opening - OPENING_MARGIN / 2
        self._opened = [] if is_open else self._planned([self._release], state, None)
        self._state = self._opened[0][1].after if self._opened else state
        for number, grasp in enumerate(step.grasps):
            if gripper.widest and not 0 < grasp.width < opening:
                error = InvalidInput(f"its width is not between 0 and the fingers' opening of {opening:g} m")
                self._refusals.refuse_grasp(number, error, True)
        self._cell = self._state.cell.slowed(step.velocity_scale, step.acceleration_scale)
        self._ranking = Ranking(self._cell, step, self._refusals, search.random, search.clock)
        emptied = with_shapes(scene, {step.object_id: ()})
        self._emptied = build_workcell(robot, emptied, {**scene.joints, **gripper.fingers(opening)})
        self._pickings: dict[bytes, Planned | None] = {}
        self._postponed: list[Cycle] = []

    def best(self) -> tuple[PickChoice, Planned]:
        """The chosen pair, and the plain steps that carry it out. Raises `PickFailed` if there is none."""
        try:
            for effort in _EFFORTS:
                if done := self._soonest(effort):
                    return done.choice, done.planned
            for cycle in list(self._postponed):
                self._pickings.clear()
                if done := self._tried(cycle, None):
                    return done.choice, done.planned
        except DeadlineExceeded as error:
            if causes := self._refusals.causes():
                error.note(f"until then, {causes}")
            raise
        raise self._refusals.error(self._step.object_id, len(self._step.grasps))

    def _soonest(self, effort: Effort) -> _Done | None:
        found: list[_Done] = []
        limit = len(self._postponed) + _MAX_SEARCHES
        try:
            for cycle in self._ranking.cycles(effort):
                if len(self._postponed) >= limit or len(found) > _MAX_RIVALS:
                    break
                if any(cycle.cost > done.cost - _DETOUR for done in found):
                    break
                if all(done.choice != (cycle.grasp, cycle.place) for done in found):
                    found += filter(None, [self._tried(cycle, _ITERATIONS)])
        except DeadlineExceeded:
            if not found:
                raise
        return min(found, key=lambda done: done.cost, default=None)

    def _tried(self, cycle: Cycle, iterations: int | None) -> _Done | None:
        """Plan a cycle, the cheapest checks first; or note why it fails."""
        self._search.clock.enter("checking")
        key, refusals = cycle.picking[0].tobytes(), self._refusals
        if key not in self._pickings and (error := collision(self._cell, cycle.picking, "grasp")):
            refusals.refuse_grasp(cycle.grasp, error, self._stops_the_hand(error))
            self._pickings[key] = None
        if self._pickings.get(key, True) is None:
            return None
        if error := collision(self._emptied, cycle.placing, "place"):
            self._refuse_place(cycle, error)
            return None
        if key not in self._pickings:
            self._pickings[key] = self._picked(cycle, iterations)
        if not (picked := self._pickings[key]) or not (placed := self._placed(cycle, picked, iterations)):
            return None
        delay = sum(self._delay(outcome) for _, outcome in (picked[0], placed[0]))
        return _Done(cycle.cost + delay, PickChoice(cycle.grasp, cycle.place), self._opened + picked + placed)

    def _picked(self, cycle: Cycle, iterations: int | None) -> Planned | None:
        step, grasp = self._step, self._step.grasps[cycle.grasp]
        steps: list[SequenceStep] = [
            self._move(MoveTo(self._goal(cycle.picking[0]), approach=grasp.approach)),
            GraspObject(step.object_id, grasp.width, force=step.force, mass=step.mass),
            self._move(MoveTo(step.lift, blend_radius=THROUGH, keep=step.keep)),
        ]
        try:
            planned = self._planned(steps, self._state, iterations)
        except _FAILURES as error:
            self._postpone(cycle, error)
            stuck = error.step and self._stops_the_object(error) and step.lift.frame != TOOL
            hopeless = isinstance(error, GraspMissed) or self._stops_the_hand(error)
            for number in {
                cycle.grasp,
                *range(len(step.grasps) * bool(stuck)),
            } - self._refusals.hopeless_grasps:
                self._refusals.refuse_grasp(number, error, hopeless)
            return None
        self._refusals.accept_grasp(cycle.grasp)
        return planned

    def _placed(self, cycle: Cycle, picked: Planned, iterations: int | None) -> Planned | None:
        step, back = self._step, Line(self._ranking.withdrawals[cycle.grasp].tolist(), TOOL)
        steps: list[SequenceStep] = [
            self._move(MoveTo(self._goal(cycle.placing[0]), approach=step.lower, keep=step.keep)),
            self._release,
            self._move(MoveTo(back, blend_radius=THROUGH)),
        ]
        state = picked[-1][1].after
        # Before the release is modelled, so that a taken place is blamed on the object and not on the hand.
        if error := collision(hand_only(state.cell), cycle.placing[:1], "place"):
            self._refuse_place(cycle, error)
            return None
        try:
            return self._planned(steps, state, iterations)
        except _FAILURES as failure:
            self._postpone(cycle, failure)
            self._refuse_place(cycle, failure)
            return None

    def _refuse_place(self, cycle: Cycle, error: PlanningError) -> None:
        taken = self._stops_the_object(error) and (
            isinstance(error, InCollision) or self._step.lower.frame != TOOL
        )
        self._refusals.refuse_place(cycle.place, error, taken)
        if self._stops_the_hand(error):
            self._refusals.hopeless_pairs.add((cycle.grasp, cycle.place))

    def _postpone(self, cycle: Cycle, error: PlanningError) -> None:
        if isinstance(error, DeadlineExceeded):
            raise error
        if type(error) is NoPathFound:
            self._postponed.append(cycle)

    def _goal(self, q: Floats) -> JointGoal:
        """It names the joints of the arm that picks, so that any other stands still."""
        robot = self._robot
        return JointGoal({robot.joint_names[j]: float(q[j]) for j in robot.joints_to(robot.tool_link)})

    def _move(self, move: MoveTo) -> MoveTo:
        step = self._step
        return replace(move, velocity_scale=step.velocity_scale, acceleration_scale=step.acceleration_scale)

    def _planned(
        self, steps: Sequence[SequenceStep], state: SequenceState, iterations: int | None
    ) -> Planned:
        search = replace(self._search, steps=steps, iterations=iterations)
        return list(zip(steps, search.outcomes(state), strict=True))

    def _delay(self, outcome: StepOutcome) -> float:
        """How much longer than its estimate a free move takes to reach its approach [s]."""
        legs = [leg.trajectory for leg in outcome.legs[:-1]]
        change = outcome.legs[-1].trajectory.positions[0] - outcome.before.q
        estimate = float(travel_times(self._cell.space.arm.joints, change[None])[0])
        return max(sum(leg.duration for leg in legs) - estimate, 0.0)

    def _obstructed(self, error: PlanningError) -> str:
        """The body that an obstacle stops at a pose or on a line, or ""."""
        body, other = (error.pair if isinstance(error, InCollision | LineBlocked) else None) or ("", "")
        return "" if other in self._cell.body_names else body

    def _stops_the_object(self, error: PlanningError) -> bool:
        return self._obstructed(error) == self._step.object_id

    def _stops_the_hand(self, error: PlanningError) -> bool:
        """Whether no other posture would help."""
        cell, body = self._cell, self._obstructed(error)
        if body not in cell.body_names:
            return body == self._step.object_id
        return bool(cell.space.arm.bodies["frame"][cell.body_names.index(body)] == cell.mount("")[0])
