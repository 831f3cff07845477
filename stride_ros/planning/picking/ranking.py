"""Rank the pairs of a grasp and a place, each in several postures, by inverse kinematics alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import GoalInCollision, PlanningError, Unreachable
from stride_ros.planning.batch_ik import BatchIK, crowding, hand_only, travel_times
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import TOOL, Line
from stride_ros.planning.picking.refusals import Refusals
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.scene.editing import shapes_of
from stride_ros.trajectory.certify import colliding_pair

_DISTINCT = 0.3  # rad between two postures at one pose
_MOST_PAIRS = 2000  # of a posture at a grasp and a place, to rank at once


class Effort(NamedTuple):
    """IK seeds for each grasp, the postures kept at any pose, and seeds for each place from each posture."""

    grasp_seeds: int
    postures: int
    place_seeds: int


class Cycle(NamedTuple):
    """A grasp and a place, with the arm's postures for them.

    Attributes:
        cost: The estimated time, less what the grasp's score is worth [s].
        picking: (M, dof) at the grasp, and then back along the approach.
        placing: (M, dof) at the place, and then up the line that lowers it, and along the withdrawal.
    """

    cost: float
    grasp: int
    place: int
    picking: Floats
    placing: Floats


def collision(cell: Workcell, postures: Floats, where: str) -> PlanningError | None:
    """The first collision at (M, dof) postures: at the grasp or the place, and then on its straight moves."""
    for number, q in enumerate(postures):
        if pair := colliding_pair(cell, q):
            place = f"on a line to or from the {where}" if number else f"at the {where}"
            return GoalInCollision(f"{place}, {pair[0]} collides with {pair[1]}", pair)
    return None


class Ranking:
    """The cycles of one step, from the start of a cell whose fingers are open.

    Attributes:
        withdrawals: (G, 3) each grasp's approach, reversed and along the tool's axes.
    """

    def __init__(
        self,
        cell: Workcell,
        step: PickAndPlace,
        refusals: Refusals,
        random: np.random.Generator,
        clock: Clock,
    ) -> None:
        self._cell, self._step, self._refusals, self._clock = cell, step, refusals, clock
        self._ik, self._joints, scene = BatchIK(cell, random), cell.space.arm.joints, cell.scene
        own = scene.frames.get(step.object_id) or shapes_of(scene, step.object_id)[0].pose
        grasp_frame, place_frame = (
            (own if name == step.object_id else cell.start.frame(scene, name)).matrix()
            for name in (step.grasp_frame, step.place_frame)
        )
        self._grasps = grasp_frame @ np.array([grasp.pose.matrix() for grasp in step.grasps])
        places = place_frame @ np.array([place.matrix() for place in step.places])
        self._carries = places @ own.inverse().matrix()
        lines = zip(step.grasps, self._grasps, strict=True)
        self._backs = -np.array([self._shifts(grasp.approach, pose[None])[0] for grasp, pose in lines])
        self.withdrawals: Floats = np.einsum("nij,ni->nj", self._grasps[:, :3, :3], self._backs)

    def cycles(self, effort: Effort) -> Iterator[Cycle]:
        """The soonest first, less those that are ruled out meanwhile."""
        grasps, picking, lifted, costs = self._pickings(effort)
        places = np.array([n for n in range(len(self._carries)) if n not in self._refusals.hopeless_places])
        if not (len(grasps) and len(places)):
            return
        # Among very many pairs, those of the quickest grasps compete first.
        for chosen in np.array_split(
            costs.argsort(), min(len(costs), -(-len(costs) * len(places) // _MOST_PAIRS))
        ):
            self._clock.enter("checking")
            rows, columns = chosen.repeat(len(places)), np.tile(places, len(chosen))
            found, placings, seconds = self._placings(grasps[rows], columns, lifted[rows], effort.place_seeds)
            rows, columns, totals = rows[found], columns[found], costs[rows[found]] + seconds
            order = totals.argsort(kind="stable")[: np.isfinite(totals).sum()]
            for place in set(places.tolist()).difference(columns[order].tolist(), self._refusals.places):
                error = Unreachable("the arm cannot reach it, or move straight there, with a usable grasp")
                self._refusals.refuse_place(place, error, False)
            tried: dict[tuple[int, int], list[Floats]] = {}
            for n, row, place in zip(order, rows[order].tolist(), columns[order].tolist(), strict=True):
                known, q = tried.setdefault((row, place), []), placings[n, 0]
                if (
                    self._refusals.rules_out(grasp := int(grasps[row]), place)
                    or len(known) >= effort.postures
                ):
                    continue
                if all(abs(q - other).max() > _DISTINCT for other in known):
                    known.append(q)
                    yield Cycle(float(totals[n]), grasp, place, picking[row], placings[n])

    def _shifts(self, line: Line, poses: Floats) -> Floats:
        """A line's (N, 3) displacement in the base frame, at the tool's (N, 4, 4) poses."""
        cell = self._cell
        axes = poses if line.frame == TOOL else cell.start.frame(cell.scene, line.frame).matrix()
        return np.broadcast_to(axes[..., :3, :3] @ line.shift, (len(poses), 3))

    def _pickings(self, effort: Effort) -> tuple[Ints, Floats, Floats, Floats]:
        """For each posture worth trying: its grasp, `Cycle.picking`, where the lift ends, and its cost."""
        step, refusals, start, hand = self._step, self._refusals, self._cell.start, hand_only(self._cell)
        numbers = np.array([n for n in range(len(step.grasps)) if n not in refusals.hopeless_grasps], int)
        near = np.tile(start.q, (len(numbers), 1))
        q, solved = self._ik.solutions(self._grasps[numbers], near, effort.grasp_seeds)
        for row, number in enumerate(numbers.tolist()):
            self._clock.enter("checking")
            if not solved[row].any():
                refusals.refuse_grasp(number, Unreachable("no joint positions put the tool there"), False)
            elif error := collision(hand, q[row, solved[row].argmax(), None], "grasp"):
                refusals.refuse_grasp(number, error, True)
                solved[row] = False
        grasps, q = numbers[solved.nonzero()[0]], q[solved]
        poses = self._grasps[grasps]
        back = self._ik.along(poses, q, self._backs[grasps], self._joints)
        lift = self._ik.along(poses, q, self._shifts(step.lift, poses), self._joints)
        costs = travel_times(self._joints, back.q[-1] - start.q) + back.seconds + lift.seconds
        costs += (
            crowding(self._cell, q) - step.score_weight * np.array([g.score for g in step.grasps])[grasps]
        )
        kept: list[int] = []
        for number in dict.fromkeys(grasps.tolist()):
            left = np.where(grasps == number, costs, np.inf)
            if left.min() == np.inf and number not in refusals.grasps:
                error = Unreachable("a joint's limit or a singularity stops the approach or the lift")
                refusals.refuse_grasp(number, error, False)
            for _ in range(effort.postures):
                if left[best := int(left.argmin())] < np.inf:
                    kept.append(best)
                    left[abs(q - q[best]).max(axis=1) < _DISTINCT] = np.inf
        picking = np.concatenate([q[None], back.q]).swapaxes(0, 1)
        return grasps[kept], picking[kept], lift.q[-1, kept], costs[kept]

    def _placings(
        self, grasps: Ints, places: Ints, lifted: Floats, seeds: int
    ) -> tuple[Ints, Floats, Floats]:
        """For each posture found: its row of the arguments, `Cycle.placing`, and its time from the lift."""
        poses = self._carries[places] @ self._grasps[grasps]
        q, solved = self._ik.solutions(poses, lifted, seeds)
        rows, q = solved.nonzero()[0], q[solved]
        poses = poses[rows]
        above = self._ik.along(poses, q, -self._shifts(self._step.lower, poses), self._joints)
        backs = np.einsum("nij,nj->ni", poses[:, :3, :3], self.withdrawals[grasps[rows]])
        away = self._ik.along(poses, q, backs, self._joints)
        seconds = travel_times(self._joints, above.q[-1] - lifted[rows]) + above.seconds + away.seconds
        placing = np.concatenate([q[None], above.q, away.q]).swapaxes(0, 1)
        return rows, placing, seconds + crowding(self._cell, q)
