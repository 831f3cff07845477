"""One arm among one set of obstacles."""

from __future__ import annotations

from typing import NamedTuple

from stride_ros.arrays import Ints
from stride_ros.collision.arm import Arm
from stride_ros.scene.packed import World


class Space(NamedTuple):
    """`watched` is (bodies, blocks): bits for the shapes of each block that the body must not touch."""

    arm: Arm
    world: World
    watched: Ints
