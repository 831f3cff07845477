"""Prove that a pose is out of an arm's reach, from the lengths of its links."""

from __future__ import annotations

from math import hypot

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.robot.kinematics import moving_joints


class Reach:
    """How far a point of a chain frame, and the joints before it, can get from the first of those joints.

    Args:
        link: The point's axes and position in the frame, as `frame_rows`.

    Attributes:
        shoulder: Where the first of those joints is.
        rings: (R, 3, 3) circles on which the last joints lie, in the point's axes: the step from the centre
            to the point; the axis; and the radius, followed by how far from the shoulder that joint can get.
        levers: (R,) the farthest that each ring is from the point.
    """

    def __init__(self, joints: Records, frame: int, link: Floats) -> None:
        chain = joints[moving_joints(joints, frame)]
        origins, slides = chain["origin"].astype(float), [*chain["prismatic"].tolist(), False]
        self.shoulder = origins[0, 3]
        # The step to each joint, in its own axes; and that to the next joint or the point, in the same.
        arriving = (origins[:, :3] @ origins[:, 3, :, None])[..., 0].tolist()
        leaving = [*origins[1:, 3].tolist(), link[3].tolist()]
        lengths = [*chain["length"].tolist(), hypot(*leaving[-1])]
        self._reaches = reaches = [lengths[0] - hypot(*arriving[0])]
        for j, ((x, y, z), (u, v, w)) in enumerate(zip(arriving, leaving, strict=True)):
            reach = reaches[j] + lengths[j + 1]
            if j and not (slides[j] or slides[j + 1]):  # A hinge can seldom lay its two links end to end.
                reach = min(reach, reaches[j - 1] + hypot(hypot(x, y) + hypot(u, v), z + w))
            reaches.append(reach)
        # The last joint's place follows from the pose, and the one before lies on a ring about its axis.
        lever, axis, (x, y, z) = link[:3] @ link[3], link[:3, 2], arriving[-1]
        rings = [(lever, axis, (0.0, reaches[-2], 0.0))]
        if len(reaches) > 2 and not slides[-2]:
            rings.append((lever + z * axis, axis, (hypot(x, y), reaches[-3], 0.0)))
        self.rings = np.array(rings)
        self.levers = np.linalg.norm(self.rings[:, 0], axis=1) + self.rings[:, 2, 0]

    def shortfall(self, position: Floats) -> float:
        """At least so far [m] does the point stay from a position in the base frame, if that is above 0."""
        return float(hypot(*(position - self.shoulder)) - self._reaches[-1])

    def swings(self, angles: Floats) -> Floats:
        """How far turns of up to so much about the point's x, y and z can move each ring."""
        return np.array(
            [_swing(to, angles) + sizes[0] * _swing(axis, angles) for to, axis, sizes in self.rings]
        )


def _swing(lever: Floats, angles: Floats) -> float:
    """How far turns of up to so much about x, y and z can move the end of a lever."""
    x, y, z = lever.tolist()
    return float(angles @ (hypot(y, z), hypot(x, z), hypot(x, y)))
