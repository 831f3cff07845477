"""What training problems are made of: a cell with a load, and ends at which the arm can rest."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.states import home_positions
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape
from stride_ros.training.scene_builder import ToolTarget
from stride_ros.training.stance import stance_of
from stride_ros.trajectory.limits import overloaded_joint

_END_CLEARANCE = 0.003
"""The clearance that an end's spheres must have [m]."""

Problem = tuple[Workcell, Floats, Floats]
"""A cell, a start and a goal."""

_LOADED = 0.25  # of the scenes have a load


def reach(robot: Robot) -> float:
    """The length of an arm from its second joint on [m]."""
    return stance_of(robot).viewpoints.reach


def random_cell(robot: Robot, scene: Scene, random: np.random.Generator) -> Workcell:
    """The arm at rest in the scene, with its fingers anywhere, and sometimes holding a box or a long load."""
    opening = random.choice([1.0, 1.0, 0.5, 0.0])
    others = {
        name: value if name in robot.carrying_joints else opening * value
        for name, value in zip(robot.other_joints, robot.other_positions({}), strict=True)
    }
    held = [_load(robot, random)] if random.random() < _LOADED else []
    return build_workcell(robot, scene, {**home_positions(robot), **others}, held)


def collision_free(cell: Workcell, configurations: Floats) -> Floats:
    """Those in which the arm can rest: clear of everything, and with joints that hold it up."""
    return held_up(cell, configurations[clearances(cell.space, configurations, 0.01) > _END_CLEARANCE])


def held_up(cell: Workcell, configurations: Floats) -> Floats:
    """Those in which no joint is overloaded by gravity."""
    joints = cell.space.arm.joints
    held: Floats = configurations[
        np.array([overloaded_joint(joints, q)[0] < 0 for q in configurations], bool)
    ]
    return held


def nearby(cell: Workcell, q: Floats, spread: float, random: np.random.Generator) -> Floats:
    """Free configurations about `q`, from `spread` [rad] away down to a thirtieth of that."""
    joints, sizes = cell.space.arm.joints, spread * 0.8 ** np.arange(16)[:, None]
    steps = random.normal(size=(16, len(q))) * sizes * stance_of(cell.start.robot).viewpoints.scale
    return collision_free(cell, np.clip(q + steps, joints["lower"], joints["upper"]))


def solve_target(
    cell: Workcell, target: ToolTarget, random: np.random.Generator, tool: str = "", grip: Pose = IDENTITY
) -> list[Floats]:
    """One configuration, or none, with the tool's `grip` at the target and its z axis near the approach."""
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
    pose = Pose(target[0], pin.Quaternion(axes).coeffs()) * grip.inverse()
    solver = PoseSampler(cell, PoseGoal(pose.position, pose.quat_xyzw, tool))
    solutions, room = solver.solve(cell.space.arm.joints, random, relaxed=False)
    return list(random.permutation(held_up(cell, solutions[room > _END_CLEARANCE]))[:1])


def _load(robot: Robot, random: np.random.Generator) -> HeldObject:
    """A parcel; or more often a rod or a plank, mostly held across the hand."""
    hand = int(random.integers(len(robot.tool_links)))
    if random.random() < 0.65:
        sides = random.uniform((0.3, 0.015, 0.015), (0.9, 0.12 if random.random() < 0.3 else 0.05, 0.05))
        sides = np.roll(sides, random.choice(3, p=[0.7, 0.2, 0.1]))
        sides[2] = min(sides[2], 0.45)
    else:
        sides = random.uniform((0.03, 0.03, 0.04), (0.25, 0.08, 0.2))
    x, y = sides[:2] * random.uniform(-0.3, 0.3, 2) * (random.random() < 0.4)
    box = Box(sides, stance_of(robot).grips[hand] * Pose((x, y, sides[2] / 2 - 0.02)))
    return in_hand(robot, box, robot.tool_links[hand])


def in_hand(robot: Robot, shape: Shape, tool: str = "") -> HeldObject:
    """A shape in a tool's frame, which may touch the links that move with that tool."""
    return HeldObject("parcel", tool or robot.tool_link, shape, robot.hand_links(tool))
