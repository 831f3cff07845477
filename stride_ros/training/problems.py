"""Random planning problems in random scenes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.diffusion.conditioning import limb_space
from stride_ros.diffusion.viewpoints import Limb
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.states import home_positions, sampling_box
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape
from stride_ros.training.random_scenes import random_scene
from stride_ros.training.scene_builder import ToolTarget
from stride_ros.training.stance import stance_of
from stride_ros.trajectory.limits import overloaded_joint

_END_CLEARANCE = 0.003
"""The clearance that an end's spheres must have [m]."""

Problem = tuple[Workcell, Floats, Floats]
"""A cell, a start and a goal."""

_TRIES, _PLACED, _BETWEEN = 30, 5, 6
_LOADED = 0.25  # of the scenes have a load


def reach(robot: Robot) -> float:
    """The length of an arm from its second joint on [m]."""
    return stance_of(robot).viewpoints.reach


def random_problems(robot: Robot, random: np.random.Generator) -> Iterator[Problem]:
    """A few starts and goals in one new scene. Of several arms, one moves at a time.

    The ways between open space and each target come first, since they help to find those between targets.
    """
    cell, targets, heading = _furnished(robot, random)
    for number in range(len(robot.tool_links)):
        own, opened, placed = _ends(cell, number, targets, heading, random)
        for q in placed * bool(opened):
            yield own, opened[int(random.integers(len(opened)))], q
        pairs = [*combinations(placed, 2), *combinations(opened[-2:], 2)]
        for n in random.permutation(len(pairs))[:_BETWEEN]:
            yield own, pairs[n][0], pairs[n][1]
        for q in placed[:1]:
            for near in nearby(own, q, 10 ** random.uniform(-2, 0), random)[:1]:
                yield own, q, near


def whole_problems(robot: Robot, random: np.random.Generator, count: int) -> Iterator[Problem]:
    """Up to `count` problems in one new scene, in which every arm moves to a target."""
    cell, targets, heading = _furnished(robot, random)
    limbs = stance_of(robot).viewpoints.limbs
    ends = [_ends(cell, number, targets, heading, random)[1:] for number in range(len(limbs))]
    for _ in range(count * all(opened and placed for opened, placed in ends)):
        pair = np.empty((2, len(robot.joint_names)))
        for limb, (opened, placed) in zip(limbs, ends, strict=True):
            goal, *others = random.permutation(placed)
            pair[:, limb.joints] = np.array([random.choice([*opened, *others]), goal])[:, limb.joints]
        if len(collision_free(cell, pair)) == 2:
            yield cell, pair[0], pair[1]


def general_problems(robots: Sequence[Robot], random: np.random.Generator) -> Iterator[Problem]:
    return random_problems(robots[int(random.integers(len(robots)))], random)


def _furnished(robot: Robot, random: np.random.Generator) -> tuple[Workcell, list[ToolTarget], float]:
    """The robot in a new scene, the scene's targets, and the heading [rad] of its first furniture."""
    stance = stance_of(robot)
    builder = stance.builder(random)
    heading = random.uniform(-2.2, 2.2) if stance.viewpoints.centred else random.choice(stance.headings)
    scene = random_scene(builder, heading, 0.9 * max(stance.scale / builder.scale - 1, 0))
    return random_cell(robot, scene, random), builder.targets, heading


def _ends(
    cell: Workcell, number: int, targets: Sequence[ToolTarget], heading: float, random: np.random.Generator
) -> tuple[Workcell, list[Floats], list[Floats]]:
    """The cell in which one limb moves, its ends at rest or anywhere, and its ends at the targets."""
    robot, stance = cell.start.robot, stance_of(cell.start.robot)
    named = np.array([[*state.values()] for state in robot.named_states.values()] or [[*cell.start.q]])
    if len(stance.viewpoints.limbs) > 1:
        places = named if random.random() < 0.5 else random.choice(stance.free, 8)
        parked = random.choice([*_held_up(cell, places)] or places)
        cell = _with_one_limb(cell, stance.viewpoints.limbs[number], robot.tool_links[number], parked)
    low, high = sampling_box(cell.space.arm.joints, np.array([cell.start.q]))
    rests = named[random.integers(len(named), size=8) * (random.random(8) < 0.3)]
    rests += (
        random.normal(size=rests.shape) * random.choice([0.0, 0.1, 0.5], (8, 1)) * stance.viewpoints.scale
    )
    folded = random.random(8) < (0.15 if robot.named_states else 0.7)
    rests[folded] = random.choice(stance.folded[number], folded.sum())
    if stance.viewpoints.centred:
        turn = heading + random.normal(size=8) * random.choice([0.4, 1.2], 8)
        rests[:, 0] += np.where(folded, 0, _turn_to(robot, named[0], turn))
    opened = [
        *collision_free(cell, np.clip(rests, low, high))[:2],
        *collision_free(cell, random.uniform(low, high, (8, len(low))))[:1],
    ]
    return cell, opened, _placed(cell, number, targets, random) if targets else []


def _placed(
    cell: Workcell, number: int, targets: Sequence[ToolTarget], random: np.random.Generator
) -> list[Floats]:
    """A limb's ends at the targets. Most tries fail, so they go to the targets that it may well reach."""
    robot, stance, placed = cell.start.robot, stance_of(cell.start.robot), list[Floats]()
    chances = stance.reachability(number, np.array([position for position, _ in targets]))
    for tries in range(_TRIES):
        if len(placed) == _PLACED or tries > _TRIES / 3 * (1 + len(placed)):
            break
        n = random.choice(len(targets), p=chances / chances.sum())
        found = solve_target(cell, targets[n], random, robot.tool_links[number], stance.grips[number])
        placed += found
        chances[n] *= 0.15 if found else 0.5
    return placed


def _turn_to(robot: Robot, q: Floats, headings: Floats) -> Floats:
    """The turns of the first joint that bring the tool from where it is at `q` to these headings [rad]."""
    x, y = robot.link_pose(robot.tool_link, q, robot.other_positions({}))[:2, 3] - robot.origins[0, :2, 3]
    turns: Floats = ((headings - np.arctan2(y, x) + np.pi) % (2 * np.pi) - np.pi) * robot.origins[0, 2, 2]
    return turns


def _with_one_limb(cell: Workcell, limb: Limb, tool: str, parked: Floats) -> Workcell:
    """The other arms stand at `parked`. They are in this one's way, but pass through the obstacles."""
    joints = cell.space.arm.joints.copy()
    joints["idle"] = idle = ~np.isin(np.arange(len(joints)), limb.joints)
    joints["lower"][idle] = joints["upper"][idle] = parked[idle]
    arm, start = cell.space.arm, replace(cell.start, q=tuple(parked.tolist()))
    moving = np.append(False, ~idle)[arm.bodies["frame"]]
    pairs, steered = (each[moving[each].any(axis=1)] for each in (arm.pairs, arm.steered_pairs))
    space = limb_space(cell.space, limb)._replace(
        arm=arm._replace(joints=joints, pairs=pairs, steered_pairs=steered)
    )
    return replace(cell, space=space, start=start, tools=(tool,))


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
    return _held_up(cell, configurations[clearances(cell.space, configurations, 0.01) > _END_CLEARANCE])


def _held_up(cell: Workcell, configurations: Floats) -> Floats:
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
    return list(random.permutation(_held_up(cell, solutions[room > _END_CLEARANCE]))[:1])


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
