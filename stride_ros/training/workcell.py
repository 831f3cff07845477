"""Training problems in one workcell, as they would arise with the cell rotated by any angle about the base.

They are posed in the cell's own, canonical frame. There the arc that the first joint cannot enter may lie
anywhere, so that joint has no bounds. A "positive" path is one that the arm can take in the cell as given. A
"negative" one crosses that arc, and is the only way round once the cell is rotated far enough.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.planning.scene_frame import fixed_shapes, workcell_shapes
from stride_ros.planning.states import home_positions, sampling_box
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import moved
from stride_ros.scene.surfaces import surface_points
from stride_ros.training.problems import Problem, collision_free, random_cell, reach, solve_target
from stride_ros.training.random_scenes import random_clutter
from stride_ros.training.regions import Region
from stride_ros.training.scene_builder import ToolTarget

_CLUTTERED = 0.6  # of the scenes have things added
_ENDS, _PAIRS = 10, 12
_UNBOUNDED = 100.0  # rad


@dataclass(frozen=True, eq=False)
class TrainingCell:
    """An arm and the scene that a workcell's prior is trained for.

    Attributes:
        regions: Where the tool works. Without them, it goes anywhere, and up to any surface.
        negatives: Whether to include negative paths. False keeps to the first joint's bounds.
        randomised: Whether to add clutter and held objects. False also draws the ends uniformly.
    """

    robot: Robot
    scene: Scene
    regions: Sequence[Region] = ()
    negatives: bool = True
    randomised: bool = True

    @cached_property
    def cell(self) -> Workcell:
        return build_workcell(self.robot, self.scene, home_positions(self.robot))

    @cached_property
    def points(self) -> Floats:
        """Points on the scene's surfaces."""
        return surface_points(workcell_shapes(self.robot, self.scene), 20_000, np.random.default_rng(0))

    def turned(self, angle: float) -> TrainingCell:
        """The real workcell, with the arm's own bounds, once the cell is turned by `angle` [rad]."""
        turn = Pose(quat_xyzw=(0, 0, np.sin(angle / 2), np.cos(angle / 2)))
        obstacles = [
            Obstacle(item.name, [moved(shape, turn) for shape in shapes])
            if (shapes := fixed_shapes(self.robot, self.scene, item))
            else item
            for item in self.scene.obstacles
        ]
        regions = [
            Region(r.name, moved(r.box, turn), r.approach and turn.apply(r.approach)) for r in self.regions
        ]
        return replace(self, scene=replace(self.scene, obstacles=obstacles), regions=regions, negatives=False)

    def problems(self, random: np.random.Generator) -> Iterator[Problem]:
        """A few starts and goals. The first joint's angles are unwrapped, so they name the branch."""
        cell = random_cell(self.robot, self.cluttered(random), random) if self.randomised else self.cell
        if self.negatives:
            cell = without_first_joint_bounds(cell)
        ends = self.ends(cell, random)
        lower, upper = self.robot.limits.lower[0], self.robot.limits.upper[0]
        for _ in range(min(_PAIRS, len(ends) * (len(ends) - 1) // 2)):
            pair = ends[random.choice(len(ends), 2, replace=False)]
            if self.negatives:
                angle = random.uniform(-np.pi, np.pi)
                real = pair[:, 0] + angle
                real -= _turns(real - (lower + upper) / 2 if upper - lower < 2 * np.pi else real)
                if real.min() < lower or real.max() > upper:
                    continue
                pair[:, 0] = real - angle - _turns(real.mean() - angle)
            yield cell, pair[0], pair[1]

    def cluttered(self, random: np.random.Generator) -> Scene:
        """The scene, often with things added, so that the prior goes on looking at what is really there."""
        shapes = random_clutter(random, reach(self.robot)) if random.random() < _CLUTTERED else []
        added = [Obstacle("added in training", shapes)] if shapes else []
        return replace(self.scene, obstacles=[*self.scene.obstacles, *added]) if added else self.scene

    def ends(self, cell: Workcell, random: np.random.Generator) -> Floats:
        """Free configurations in a cell that has this workcell's scene: at work, near rest, and anywhere."""
        home = np.array(cell.start.q)
        low, high = sampling_box(cell.space.arm.joints, home[None])
        anywhere = collision_free(cell, random.uniform(low, high, (3 * _ENDS, len(home))))[:_ENDS]
        if not self.randomised:
            return anywhere
        homes = home + random.normal(size=(4, len(home))) * random.choice([0.0, 0.1, 0.5], (4, 1))
        homes[:, 0] = random.uniform(low[0], high[0], 4)
        placed = [q for _ in range(_ENDS) for q in solve_target(cell, self._sample_target(random), random)]
        others = *collision_free(cell, np.clip(homes, low, high))[:1], *anywhere[: 1 if self.regions else 5]
        return np.array([*placed, *others])

    def _sample_target(self, random: np.random.Generator) -> ToolTarget:
        if self.regions:
            return self.regions[int(random.integers(len(self.regions)))].sample_target(random)
        approach = random.normal(size=3)
        approach /= np.linalg.norm(approach)
        surface = self.points[random.integers(len(self.points))]
        return surface - random.uniform(0.02, 0.15) * approach, approach


def _turns(angles: Floats) -> Floats:
    """The whole turns in each angle [rad]."""
    turns: Floats = 2 * np.pi * np.round(angles / (2 * np.pi))
    return turns


def without_first_joint_bounds(cell: Workcell) -> Workcell:
    joints = cell.space.arm.joints.copy()
    for bound in "lower", "envelope_lower":
        joints[bound][0] = -_UNBOUNDED
    for bound in "upper", "envelope_upper":
        joints[bound][0] = _UNBOUNDED
    return replace(cell, space=cell.space._replace(arm=cell.space.arm._replace(joints=joints)))
