"""The legs of a motion that is to be blended, and the waypoints between them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.blending.guides import POSE_SIZE
from stride_ros.simd.frames import frame_rows
from stride_ros.trajectory.constraint_checks import AXIS_LENGTH
from stride_ros.trajectory.trajectory import Trajectory

_MOST_OF_A_LEG = 0.48
_LEAST_RADIUS = 0.001  # m
_LEVER = 0.2  # m/rad
_QUICK_PACE, _SHORT_TRAVEL = 1.0, 0.01  # s/rad; rad
_WEIGHTS = np.array([[AXIS_LENGTH]] * 3 + [[1.0]])


def pose_points(poses: Floats) -> Floats:
    """(..., 4, 3) poses as (N, 12) points, whose distances count 0.1 m to the radian."""
    points: Floats = (poses * _WEIGHTS).reshape(-1, POSE_SIZE)
    return points


@dataclass(frozen=True, eq=False)
class Leg:
    """A certified motion that ends at rest, and what must remain true of it once it is blended.

    Attributes:
        cell: Its limits, its path constraint and the pairs that it keeps apart.
        poses: (N, 4, 3) poses of the link, a few millimetres apart, if it is to stay on them. Otherwise the
            leg is free.
        radius: How near the link must pass to where the leg ends [m]. With 0 it passes through.
        joint_waypoint: Whether the joints, too, must pass near their positions there.
        tight: Whether a free leg should keep its path, because the spheres cannot steer there.
    """

    cell: Workcell
    trajectory: Trajectory
    link: str = ""
    poses: Floats | None = None
    radius: float = 0.0
    joint_waypoint: bool = False
    tight: bool = False

    @cached_property
    def mount(self) -> tuple[int, Floats]:
        """The frame of the chain that carries the link, and the link's (4, 3) pose there."""
        frame, placement = self.cell.mount(self.link)
        return frame, frame_rows(placement)

    @cached_property
    def points(self) -> Floats:
        """`poses` as `pose_points`. A free leg has none."""
        return np.empty((0, POSE_SIZE)) if self.poses is None else pose_points(self.poses)

    @cached_property
    def steps(self) -> Floats:
        """The distances between those points."""
        steps: Floats = np.sqrt(np.square(self.points[1:] - self.points[:-1]).sum(axis=1))
        return steps

    @cached_property
    def ends(self) -> Floats:
        """The link's (2, 4, 3) first and last poses."""
        if self.poses is not None:
            return self.poses[[0, -1]]
        return np.array([self.pose(q) for q in self.trajectory.positions[[0, -1]]])

    @property
    def length(self) -> float:
        """The length of its poses; or for a free leg, the distance between its ends [m]."""
        if self.poses is not None:
            return float(self.steps.sum())
        return float(np.linalg.norm(pose_points(self.ends[1] - self.ends[0])))

    @cached_property
    def travel(self) -> float:
        """How far the fastest joint goes [rad]."""
        q = self.trajectory.positions
        return float(abs(q[1:] - q[:-1]).max(axis=1).sum()) if len(q) > 1 else 0.0

    @property
    def slowness(self) -> float:
        """How many times more a shortcut would save here than in a quick motion; at least 1."""
        return max(self.trajectory.duration / max(self.travel, _SHORT_TRAVEL) / _QUICK_PACE, 1.0)

    @property
    def is_still(self) -> bool:
        """Whether it leaves the arm where it is."""
        return self.travel < 1e-7

    def pose(self, q: Floats) -> Floats:
        """The link's (4, 3) pose at these joint positions."""
        return frame_rows(self.cell.link_pose(self.link, q))


@dataclass(frozen=True, eq=False)
class Waypoint:
    """Where one leg meets the next.

    Attributes:
        q: The joint positions at which the first would stop.
        radius: The first leg's, but less than half of the leg on either side.
        centres: Each leg whose link must pass within the radius, with that link's (4, 3) pose at `q`.
        joint_radius: How near the joints must pass [rad].
        enclosed: Whether both legs are lines or arcs, so that the motion between them is within the radius.
        outward: Where a line meets a free leg with no radius, the unit direction out of the line's end.
        slowness: The greater of the two legs'.
    """

    q: Floats
    radius: float
    centres: list[tuple[Leg, Floats]]
    joint_radius: float
    enclosed: bool
    outward: Floats | None
    slowness: float

    @classmethod
    def between(cls, before: Leg, after: Leg) -> Waypoint:
        q, guided = before.trajectory.positions[-1], [leg for leg in (before, after) if leg.poses is not None]
        radius = before.radius and min(before.radius, _MOST_OF_A_LEG * min(before.length, after.length))
        centres = [(before, before.ends[1])]
        if after.poses is not None and after.link != before.link:
            centres.append((after, after.ends[0]))
        radius *= radius >= _LEAST_RADIUS
        joint_radius = max(radius, _LEAST_RADIUS) / _LEVER if before.joint_waypoint else np.inf
        outward = None
        if len(guided) == 1 and not radius:
            inner, end = before.points[-2:] if after.poses is None else after.points[1::-1]
            outward = (end - inner) / np.linalg.norm(end - inner)
        slowness = max(before.slowness, after.slowness)
        return cls(q, radius, centres, joint_radius, len(guided) == 2, outward, slowness)
