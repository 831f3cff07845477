"""The collision space: one arm among one set of obstacles, as the arrays that kernels read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Ints, Records
from stride_ros.collision.arm import Arm
from stride_ros.collision.orientation import ORIENTATION_CONSTRAINT
from stride_ros.scene.packed import World

SUPPORT = np.dtype(
    [
        ("part", "i8"),  # Of a held object.
        ("shape", "i8"),  # What it rests on. The rest is in this shape's frame.
        ("pose", "f8", (4, 3)),  # Of the part's chain frame, at rest.
        ("normal", "f8", 3),  # The direction of the shortest shift that frees the part,
        ("lift", "f8"),  # and its length.
        ("level", "f8"),  # How far along the normal the freed part's lowest point lies.
    ]
)


class CollisionSpace(NamedTuple):
    """Everything that a motion is checked against.

    Attributes:
        checked_pairs: (bodies, blocks) bit masks of the shapes, sixteen to a block, that a body must not
            touch.
        orientations: The path constraint, as a row for each link of `orientation.ORIENTATION_CONSTRAINT`.
        supports: Where held objects rest on obstacles, as rows of `SUPPORT`.
    """

    arm: Arm
    world: World
    checked_pairs: Ints
    orientations: Records = np.zeros(0, ORIENTATION_CONSTRAINT)
    supports: Records = np.zeros(0, SUPPORT)
