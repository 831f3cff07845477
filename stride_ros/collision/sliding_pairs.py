"""Keep links that only ever slide past each other out of the collision cost.

The few spheres of a long rail stand out of it by centimetres, so a carriage that runs just above it seems to
collide again and again. That would bend every path, to no purpose. The certificate still checks such pairs.
"""

from __future__ import annotations

import numpy as np

from stride_ros.collision.arm import Arm
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import clearances
from stride_ros.robot.kinematics import moving_joints
from stride_ros.scene.packed import pack

_SAMPLES = 256
_NEAR = 0.008  # m
_OFTEN = 0.05  # of the samples


def without_sliding_pairs(arm: Arm) -> Arm:
    """Leave out the pairs across a prismatic joint whose spheres often meet and whose hulls never do."""
    joints, frames = arm.joints, arm.bodies["frame"]
    if not joints["prismatic"].any():
        return arm
    reach = np.where(joints["prismatic"], np.inf, 2 * np.pi)
    low, high = np.maximum(joints["lower"], -reach), np.minimum(joints["upper"], reach)
    samples = np.random.default_rng(0).uniform(low, high, (_SAMPLES, len(joints)))
    empty = CollisionSpace(arm.without_self_collision(), pack([]), np.zeros((len(frames), 0), int))
    steered = np.ones(len(arm.pairs), bool)
    for n, pair in enumerate(arm.pairs):
        if joints["prismatic"][np.not_equal(*(moving_joints(joints, frame) for frame in frames[pair]))].any():
            alone = empty._replace(arm=empty.arm._replace(pairs=pair[None], steered_pairs=pair[None]))
            if (clearances(alone, samples, 2 * _NEAR) < _NEAR).mean() > _OFTEN:
                steered[n] = hull_clearances(alone, samples, _NEAR).min() <= 0
    return arm._replace(steered_pairs=arm.pairs[steered])
