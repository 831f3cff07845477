"""Refuses a workcell that cannot be trained on, before any time is spent on it."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.planning.states import sampling_box
from stride_ros.robot.robot import Robot
from stride_ros.scene.surfaces import REACH
from stride_ros.training.problems import collision_free, solve_target
from stride_ros.training.workcell import TrainingCell, without_first_joint_bounds
from stride_ros.trajectory.certify import colliding_pair

_CONFIGURATIONS, _EXACT, _TARGETS = 4096, 50, 300


def turns_about_base(robot: Robot) -> bool:
    """Whether the first joint undoes a turn of the scene about the base's z axis."""
    upright = abs(robot.origins[0, :2, 2:]).max() <= 1e-3 and robot.origins[0, 2, 2] > 0
    return bool(upright and not robot.prismatic[0] and robot.parents[1:].all())


def workcell_viewpoints(robot: Robot) -> Viewpoints:
    """A cell is learned at every turn, so the conditions leave out the joint that undoes one."""
    return replace(Viewpoints.of(robot), centred=turns_about_base(robot))


def check_workcell(workcell: TrainingCell) -> None:
    robot = workcell.robot
    if not turns_about_base(robot):
        raise Unsupported(
            f"a workcell's prior needs a first joint that turns about the base's z axis, which"
            f" {robot.joint_names[0]} does not; train a general prior, without a workcell"
        )
    if not len(workcell.points):
        raise InvalidInput(f"the workcell has nothing within {REACH} m of the base; lengths are in metres")
    cell, random = without_first_joint_bounds(workcell.cell), np.random.default_rng(0)
    check_room(cell, random)
    for region in workcell.regions:
        if not any(solve_target(cell, region.sample_target(random), random) for _ in range(_TARGETS)):
            raise InvalidInput(
                f"the tool cannot reach the region {region.name!r} without a collision;"
                " lengths are in metres, in the base frame"
            )


def check_room(cell: Workcell, random: np.random.Generator) -> None:
    """Refuse a scene that the arm touches wherever it is."""
    low, high = sampling_box(cell.space.arm.joints, np.array([cell.start.q]))
    configurations = random.uniform(low, high, (_CONFIGURATIONS, len(low)))
    # The spheres leave out the base, so the exact check has to agree.
    pairs = [
        colliding_pair(cell, q) for q in [*collision_free(cell, configurations), *configurations][:_EXACT]
    ]
    if all(pairs):
        cause = " touches ".join(Counter(filter(None, pairs)).most_common(1)[0][0])
        raise InvalidInput(
            f"the arm has no room in the workcell: {cause}; keep the scene 5 mm from the base"
            " or allow that pair, and remove the arm's own points from a cloud"
        )
