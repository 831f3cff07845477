"""One arm among one set of obstacles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Ints, Records
from stride_ros.collision.arm import Arm
from stride_ros.collision.attitude import ATTITUDE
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


class Space(NamedTuple):
    """What a motion has to keep clear of.

    Attributes:
        watched: (bodies, blocks) bits for the shapes of each block that the body must not touch.
        attitudes: None or one of `attitude.ATTITUDE`.
        supports: Where held objects rest on obstacles, as rows of `SUPPORT`.
    """

    arm: Arm
    world: World
    watched: Ints
    attitudes: Records = np.zeros(0, ATTITUDE)
    supports: Records = np.zeros(0, SUPPORT)
