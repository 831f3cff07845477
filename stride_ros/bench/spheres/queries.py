"""Motion Planning Diffusion's queries, each posed in the canonical scene and in a rotated copy of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.scenes import scene_of, turned
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.planning.states import home_positions
from stride_ros.robot.robot import Robot
from stride_ros.scene.shapes import Shape, Sphere
from stride_ros.training.problems import collision_free

SCENES = "canonical", "turned"
_CLEARANCE = 0.05  # m from each end to the spheres
_MIN_DISTANCE = 1.83  # rad between the ends


@dataclass(frozen=True)
class SpheresQuery:
    """A start and a goal in a scene rotated by `angle` [rad] about the base. No method is told the angle.

    Attributes:
        trained: The cell with only those spheres that the models were trained among.
    """

    cell: Workcell
    trained: Workcell
    start: Floats
    goal: Floats
    angle: float

    @property
    def negative(self) -> bool:
        """Whether the first joint's start or goal is out of its range, seen in the canonical scene."""
        first = np.array([self.start[0], self.goal[0]]) - self.canonical_shift(self.angle)[0]
        limits = self.cell.start.robot.limits
        return bool(first.min() < limits.lower[0] or first.max() > limits.upper[0])

    def canonical_shift(self, angle: float) -> Floats:
        """The offset to subtract from a path to express it in the canonical scene, centred within ±π."""
        shift = np.zeros_like(self.start)
        shift[0] = angle + 2 * np.pi * round(((self.start[0] + self.goal[0]) / 2 - angle) / (2 * np.pi))
        return shift


def query_pairs(
    robot: Robot, trained: Sequence[Shape], unseen: Sequence[Shape], seed: int
) -> Iterator[tuple[SpheresQuery, SpheresQuery]]:
    """Endless pairs in the order of `SCENES`. The arm has the same two poses among the spheres in both."""
    random, (lower, upper) = np.random.default_rng([seed, 0]), (robot.limits.lower, robot.limits.upper)
    spheres = [*trained, *unseen]
    grown = [Sphere(shape.radius + _CLEARANCE, shape.pose) for shape in spheres if isinstance(shape, Sphere)]

    def cell(shapes: Sequence[Shape], angle: float) -> Workcell:
        return build_workcell(robot, scene_of(turned(shapes, angle)), home_positions(robot))

    canonical, bare, roomy = cell(spheres, 0.0), cell(trained, 0.0), cell(grown, 0.0)
    while True:
        ends = collision_free(roomy, random.uniform(lower, upper, (32, len(lower))))[:2]
        angle = random.uniform(-np.pi, np.pi)
        moved = ends.copy()
        moved[:, 0] = (ends[:, 0] + angle + np.pi) % (2 * np.pi) - np.pi
        if (
            len(collision_free(cell(grown, angle), moved)) == 2
            and ((lower <= moved) & (moved <= upper)).all()
            and min(np.linalg.norm(pair[1] - pair[0]) for pair in (ends, moved)) > _MIN_DISTANCE
        ):
            yield (
                SpheresQuery(canonical, bare, ends[0], ends[1], 0.0),
                SpheresQuery(cell(spheres, angle), cell(trained, angle), moved[0], moved[1], angle),
            )
