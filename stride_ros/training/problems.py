"""Random planning problems in random scenes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.states import home_positions, sampling_box
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape
from stride_ros.training.random_scenes import random_scene
from stride_ros.training.scene_builder import ToolTarget

_END_CLEARANCE = 0.003
"""The clearance that an end's spheres must have [m]."""

Problem = tuple[Workcell, Floats, Floats]
"""A cell, a start and a goal."""

_TARGETS, _PAIRS = 8, 12


def reach(robot: Robot) -> float:
    """The length of the chain from its second joint on [m]."""
    return max(float(np.linalg.norm(robot.origins[2:, :3, 3], axis=1).sum()), 0.3)


def random_problems(robot: Robot, random: np.random.Generator) -> Iterator[Problem]:
    """A few starts and goals in one new scene: at its targets, near a resting pose, or anywhere."""
    scene, targets, heading = random_scene(random, reach(robot))
    cell = random_cell(robot, scene, random)
    home = np.array(cell.start.q)
    low, high = sampling_box(cell.space.arm.joints, home[None])
    homes = home + random.normal(size=(8, len(home))) * random.choice([0.0, 0.1, 0.5], (8, 1))
    homes[:, 0] = heading + random.normal(size=8) * random.choice([0.4, 1.2], 8)
    homes, anywhere = (
        collision_free(cell, np.clip(q, low, high))[:most]
        for q, most in ((homes, 2), (random.uniform(low, high, (8, len(home))), 1))
    )
    placed = [
        q for n in random.permutation(len(targets))[:_TARGETS] for q in solve_target(cell, targets[n], random)
    ]
    pairs = list(combinations([*homes, *anywhere, *placed[:6]], 2))[len(homes) == 2 :]
    for n in random.permutation(len(pairs))[:_PAIRS]:
        yield cell, pairs[n][0], pairs[n][1]


def general_problems(robots: Sequence[Robot], random: np.random.Generator) -> Iterator[Problem]:
    return random_problems(robots[int(random.integers(len(robots)))], random)


def random_cell(robot: Robot, scene: Scene, random: np.random.Generator) -> Workcell:
    """The arm at rest in the scene, with its fingers anywhere, and sometimes holding a box."""
    opening = random.choice([1.0, 1.0, 0.5, 0.0])
    others = {
        name: opening * value
        for name, value in zip(robot.other_joints, robot.other_positions({}), strict=True)
    }
    held = [_held_box(robot, int(random.integers(32)))] if random.random() < 0.15 else []
    return build_workcell(robot, scene, {**home_positions(robot), **others}, held)


def collision_free(cell: Workcell, configurations: Floats) -> Floats:
    return configurations[clearances(cell.space, configurations, 0.01) > _END_CLEARANCE]


def solve_target(cell: Workcell, target: ToolTarget, random: np.random.Generator) -> list[Floats]:
    """One configuration, or none, with the tool at the target and its z axis near the approach."""
    approach = target[1] + random.normal(size=3) * random.choice([0.02, 0.2, 0.5])
    approach /= np.linalg.norm(approach)
    side = np.cross(approach, (0, 0, 1) if abs(approach[2]) < 0.8 else random.normal(size=3))
    side /= np.linalg.norm(side)
    roll = (
        random.uniform(-np.pi, np.pi)
        if random.random() < 0.3
        else random.choice([0, 0, 2, 2, 1, 3]) * np.pi / 2
    )
    axes = np.column_stack([np.cross(side, approach), side, approach]) @ pin.rpy.rpyToMatrix(0.0, 0.0, roll)
    solver = PoseSampler(cell, PoseGoal(target[0].tolist(), pin.Quaternion(axes).coeffs()))
    solutions, room = solver.solve(cell.space.arm.joints, random, relaxed=False)
    return list(random.permutation(solutions[room > _END_CLEARANCE])[:1])


@cache
def _held_box(robot: Robot, number: int) -> HeldObject:
    sides = np.random.default_rng(number).uniform((0.03, 0.03, 0.04), (0.25, 0.08, 0.2))
    return in_hand(robot, Box(sides, Pose((0, 0, sides[2] / 2 - 0.02))))


def in_hand(robot: Robot, shape: Shape) -> HeldObject:
    """A shape in the tool's frame, which may touch the links that move with the tool."""
    return HeldObject("parcel", robot.tool_link, shape, robot.hand_links())
