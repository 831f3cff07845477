"""Builds furniture from primitive shapes, and records tool targets in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box, Cylinder, Shape, Sphere

AHEAD, DOWN = (1.0, 0.0, 0.0), (0.0, 0.0, -1.0)
SLIM_BASE = np.array([(0, 0, 0.16, 0.17), (0, 0, 0.35, 0.17)])

ToolTarget = tuple[Floats, Floats]
"""A position that the tool might go to, and the direction of its approach, in the base frame."""
Point = Sequence[float]


@dataclass
class SceneBuilder:
    """Collects a scene's shapes and tool targets.

    Lengths are given in `frame`, for an arm of 0.9 m reach; `scale` fits them to another. `keep_out` holds
    the (n, 4) centres and radii of the balls in which the robot stands; by default, a slim base's.
    """

    random: np.random.Generator
    scale: float
    frame: Pose = field(default_factory=Pose)
    shapes: list[Shape] = field(default_factory=list)
    targets: list[ToolTarget] = field(default_factory=list)
    keep_out: Floats | None = None

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def move(self, position: Point, rpy: Point = (0, 0, 0)) -> None:
        turn = pin.Quaternion(pin.rpy.rpyToMatrix(*map(float, rpy))).coeffs()
        self.frame *= Pose([self.scale * value for value in position], turn)

    def add_shape(self, centre: Point, sides: Point, kind: type = Box) -> None:
        """Add a shape that fills these sides, unless it would stand where the arm's base does."""
        pose, (x, y, z) = self.frame * Pose([self.scale * c for c in centre]), (self.scale * s for s in sides)
        balls, frame = self.scale * SLIM_BASE if self.keep_out is None else self.keep_out, pose.matrix()
        outside = np.maximum(abs((balls[:, :3] - frame[:3, 3]) @ frame[:3, :3]) - (x / 2, y / 2, z / 2), 0)
        if ((outside * outside).sum(axis=1) < balls[:, 3] ** 2).any():
            return
        sizes: dict[type, list[object]] = {Box: [(x, y, z)], Cylinder: [x / 2, z], Sphere: [x / 2]}
        self.shapes.append(kind(*sizes[kind], pose))

    def add_target(self, position: Point, approach: Point) -> None:
        place = np.array(self.frame.apply([self.scale * value for value in position]))
        self.targets.append((place, np.subtract(self.frame.apply(approach), self.frame.position)))

    def add_clutter(
        self, x: Point, y: Point, z: float, headroom: float, count: int, from_above: float
    ) -> None:
        """Things that stand on a surface, with a target at or beside each, and one more anywhere over it."""
        for _ in range(count):
            width = self.uniform(0.03, 0.08) if self.chance(0.7) else self.uniform(0.02, 0.25)
            height = min(self.uniform(0.05, 0.4 if self.chance(0.4) else 0.18), headroom)
            at = self.uniform(*x), self.uniform(*y)
            kind = Cylinder if self.chance(0.4) and width < 0.12 else Box
            breadth = width if kind is Cylinder else self.uniform(0.02, 0.25)
            self.add_shape((*at, z + height / 2), (width, breadth, height), kind)
            gap = self.uniform(-0.04, 0.08)
            if self.chance(from_above):
                self.add_target((*at, z + height + gap), DOWN)
            else:
                self.add_target(
                    (at[0] - width / 2 - gap, at[1], z + self.uniform(0.05, max(height, 0.06))), AHEAD
                )
        above = z + self.uniform(0.04, min(max(headroom - 0.05, 0.05), 0.3))
        self.add_target(
            (self.uniform(*x), self.uniform(*y), above), DOWN if self.chance(from_above) else AHEAD
        )
