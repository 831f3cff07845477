"""Prove that a pose is out of an arm's reach, from the lengths of its links."""

from __future__ import annotations

from math import hypot

from stride_ros.arrays import Floats, Records
from stride_ros.robot.kinematics import moving_joints


class Reach:
    """How far a point of a chain frame, and the joints before it, can get from the first of those joints.

    Args:
        link: The point's axes and position in the frame, as `frame_rows`.
    """

    def __init__(self, joints: Records, frame: int, link: Floats) -> None:
        chain, self._link = joints[moving_joints(joints, frame)], link
        origins, slides = chain["origin"].astype(float), [*chain["prismatic"].tolist(), False]
        self._shoulder, self._last_slides = origins[0, 3], slides[-2]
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
        self._last_step = arriving[-1]

    def shortfall(self, position: Floats) -> float:
        """At least so far [m] does the point stay from a position in the base frame, if that is above 0."""
        return float(hypot(*(position - self._shoulder)) - self._reaches[-1])

    def shortfall_when_turned(self, position: Floats, rotation: Floats, tolerance: Floats) -> float:
        """The same, with the point's axes within (3,) angles about those of a (3, 3) rotation."""
        link, (x, y, z) = self._link, self._last_step
        lever, axis = link[:3] @ link[3], link[:3, 2]
        # The last joint's place follows from the pose, and the one before lies on a ring about its axis.
        rings = [(lever, 0.0, self._reaches[-2])]
        if len(self._reaches) > 2 and not self._last_slides:
            rings.append((lever + z * axis, hypot(x, y), self._reaches[-3]))
        shortfalls = []
        for centre, radius, reach in rings:
            apart = (position - self._shoulder) @ rotation - centre
            along = apart @ axis
            nearest = hypot(along, hypot(*(apart - along * axis)) - radius)
            shortfalls.append(nearest - _swing(centre, tolerance) - radius * _swing(axis, tolerance) - reach)
        return float(max(shortfalls))


def _swing(lever: Floats, angles: Floats) -> float:
    """How far turns of up to so much about x, y and z can move the end of a lever."""
    x, y, z = lever.tolist()
    return float(angles @ (hypot(y, z), hypot(x, z), hypot(x, y)))
