"""Why a workcell cannot be trained on, found before any time is spent on it."""

from __future__ import annotations

from collections import Counter

import numpy as np

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.planning.search import sampling_box
from stride_ros.scene.surfaces import REACH
from stride_ros.training.problems import at_spot, free
from stride_ros.training.site import Site, unbounded
from stride_ros.trajectory.certify import touching

_CONFIGURATIONS, _EXACT, _SPOTS = 4096, 50, 300


def check_site(site: Site) -> None:
    robot, random = site.robot, np.random.default_rng(0)
    if robot.prismatic[0] or abs(robot.origins[0, :2, 2:]).max() > 1e-3 or robot.origins[0, 2, 2] < 0:
        raise Unsupported(
            f"a workcell's prior needs a first joint that turns about the base's z axis, which"
            f" {robot.joint_names[0]} does not; train a general prior, without a workcell"
        )
    if not len(site.points):
        raise InvalidInput(f"the workcell has nothing within {REACH} m of the base; lengths are in metres")
    cell = unbounded(site.cell)
    low, high = sampling_box(cell.space.arm.joints, np.array([cell.start.q]))
    configurations = random.uniform(low, high, (_CONFIGURATIONS, len(low)))
    # The spheres leave out the base, so the exact check has to agree.
    pairs = [touching(cell, q) for q in [*free(cell, configurations), *configurations][:_EXACT]]
    if all(pairs):
        cause = " touches ".join(Counter(filter(None, pairs)).most_common(1)[0][0])
        raise InvalidInput(
            f"the arm has no room in the workcell: {cause}; keep the scene 5 mm from the base"
            " or allow that pair, and remove the arm's own points from a cloud"
        )
    for region in site.regions:
        if not any(at_spot(cell, region.spot(random), random) for _ in range(_SPOTS)):
            raise InvalidInput(
                f"the tool cannot reach the region {region.name!r} without a collision;"
                " lengths are in metres, in the base frame"
            )
