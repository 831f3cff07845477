"""Random planning problems in generated scenes, for any arm or pair."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.conditioning import limb_space
from stride_ros.diffusion.viewpoints import Limb
from stride_ros.planning.states import sampling_box
from stride_ros.robot.robot import Robot
from stride_ros.training.problems import Problem, collision_free, held_up, nearby, random_cell, solve_target
from stride_ros.training.random_scenes import random_scene
from stride_ros.training.scene_builder import ToolTarget
from stride_ros.training.stance import stance_of

_TRIES, _PLACED, _BETWEEN = 30, 5, 6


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
        parked = random.choice([*held_up(cell, places)] or places)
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
