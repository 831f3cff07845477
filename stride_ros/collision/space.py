"""One arm among one set of obstacles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Ints, Records
from stride_ros.collision.arm import Arm
from stride_ros.collision.attitude import ATTITUDE
from stride_ros.scene.packed import World


class Space(NamedTuple):
    """What a motion has to keep clear of.

    Attributes:
        watched: (bodies, blocks) bits for the shapes of each block that the body must not touch.
        attitudes: None or one of `attitude.ATTITUDE`.
    """

    arm: Arm
    world: World
    watched: Ints
    attitudes: Records = np.zeros(0, ATTITUDE)
