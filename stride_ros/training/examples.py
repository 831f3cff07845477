"""Turns a path in a scene into the rows that a prior is trained on."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import clearances
from stride_ros.diffusion.conditioning import is_reversed, limb_conditions
from stride_ros.diffusion.viewpoints import Viewpoints


def examples_of(viewpoints: Viewpoints, space: CollisionSpace, path: Floats) -> list[tuple[Floats, Floats]]:
    """For each limb that is not idle: its conditions, and its control points as the network sees them."""
    ends, rows = path[[0, -1]], list[tuple[Floats, Floats]]()
    end_clearances = clearances(space, ends, 0.1)
    for number, limb in enumerate(viewpoints.limbs):
        if not space.arm.joints["idle"][limb.joints[-1]]:
            seen = path[::-1] if is_reversed(viewpoints, limb, space, ends, end_clearances) else path
            conditions = limb_conditions(viewpoints, number, space, seen[0].copy(), seen[-1].copy())
            rows.append((conditions.astype(np.float16), (seen / viewpoints.scale)[:, limb.joints]))
    return rows
