"""Keep the arm away from a region, as far as the motion allows."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.formats.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import Objective, Term
from stride_ros.robot.kinematics import base_frame, forward, gather
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.packed import pack
from stride_ros.scene.shapes import Shape
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, spread, stack, store

_ROUNDING = 0.001  # m: smooths the score where it reaches zero


class KeepAway(Objective):
    """Keep the moving links, and what they hold, away from a region.

    The score is minus the root mean square, along the motion, of the shortfall in distance [m]. It is a
    preference: space that must never be entered belongs in the scene.

    Args:
        region: Shapes in the base frame.
        distance: How far from them to stay [m].
    """

    def __init__(self, region: Shape | Iterable[Shape], distance: float = 0.1) -> None:
        self.shapes = Obstacle("the region", region).shapes
        self._world, self._distance = pack(self.shapes), values.length(distance, "distance")
        self.terms = (Term(self._score, self._smooth, self._slope, ceiling=0.0),)

    def _intrusion(self, motions: Motions) -> Floats:
        """(2 + dof, B, T): the least distance, the spheres' cost and its gradient."""
        arm, (count, length, dof) = motions.cell.space.arm, motions.joints.shape
        checked_pairs = np.full((len(arm.bodies), len(self._world.bounds)), (1 << WIDTH) - 1)
        space = CollisionSpace(arm.without_self_collision(), self._world, checked_pairs)
        found = _costs(space, Hinge(self._distance, 1.0, 0.0, 0.0), motions.joints.reshape(-1, dof))
        return found[:, : count * length].astype(float).reshape(-1, count, length)

    def _score(self, motions: Motions) -> Floats:
        short = np.float32(self._distance) - self._intrusion(motions)[0]
        scores: Floats = -np.sqrt((short**2).mean(1))
        return scores

    def _smooth(self, motions: Motions) -> Floats:
        return self._slope(motions)[0]

    def _slope(self, motions: Motions) -> tuple[Floats, Floats]:
        found = self._intrusion(motions)
        smooth = -np.sqrt(found[1].mean(1) + _ROUNDING**2)
        return smooth, found[2:].transpose(1, 2, 0) / (2 * found.shape[2] * smooth[:, None, None])


@kernel
def _costs(space: CollisionSpace, hinge: Hinge, rows: Floats) -> Floats:
    joints, zero = space.arm.joints, spread(0.0)
    found = np.empty((2 + len(joints), len(rows) + WIDTH), np.float32)
    q, gradient, by_frame = stack(zero, len(joints)), stack(zero, len(joints)), stack(zero, len(joints) + 1)
    frames = stack(base_frame(), len(joints) + 1)
    for first in range(0, len(rows), WIDTH):
        gather(rows, first, q)
        forward(joints, q, frames)
        cost, least = collision_cost(space, frames, hinge, gradient, by_frame)
        store(least, found, 0, first)
        store(cost, found, 1, first)
        for j in range(len(joints)):
            store(gradient[j], found, 2 + j, first)
    return found
