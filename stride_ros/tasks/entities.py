"""The stations, objects and drawers of a task. Poses and displacements are in the base frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import atan2, cos, dist, pi, remainder, sin

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.values import Triple
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Shape, moved

HAND, OPEN, SHUT, AJAR = "hand", "open", "shut", "ajar"
STATION_TOLERANCE = 0.025
"""How far an object may stand from its station, and a drawer from its line [m]."""

_AT_AN_END = 0.005  # m
_UPRIGHT = cos(0.2)


@dataclass(frozen=True)
class Station:
    """A place for one object. The hand faces along the x axis of `pose`, and comes in by `approach`.

    Attributes:
        area: A name that it shares with its neighbours, or "".
        pose: The middle of the object's underside. For a station in a drawer, with the drawer open.
    """

    name: str
    area: str
    drawer: str
    pose: Pose
    approach: Triple


@dataclass(frozen=True)
class Grasp:
    """The `pose` of the hand's grasp frame, the gap between the fingers [m], and their force [N]."""

    pose: Pose
    width: float
    force: float


@dataclass(frozen=True)
class TaskObject:
    """An object that can be picked up.

    Attributes:
        rest: The pose of its first shape in the frame of a station that it stands on.
        grasp: In that frame too.
        round: Whether it is symmetric about the vertical.
    """

    name: str
    kind: str
    mass: float
    rest: Pose
    round: bool
    grasp: Grasp

    def footprint(self, shapes: Sequence[Shape]) -> Pose:
        """The frame under the object, given its shapes: a station's frame if it stood there exactly."""
        return shapes[0].pose * self.rest.inverse()

    def stands_at(self, shapes: Sequence[Shape], station: Pose) -> bool:
        footprint = self.footprint(shapes)
        return (
            dist(footprint.position, station.position) < STATION_TOLERANCE
            and footprint.matrix()[2, 2] > _UPRIGHT
        )

    def standing(self, shapes: Sequence[Shape], station: Pose) -> list[Shape]:
        """Its shapes, moved to stand exactly on a station."""
        by = station * self.footprint(shapes).inverse()
        return [moved(shape, by) for shape in shapes]

    def picking(self, shapes: Sequence[Shape], station: Pose) -> Pose:
        """The grasp frame's pose for grasping the object where it is, maybe a little off the station."""
        footprint = self.footprint(shapes)
        askew = 0.0 if self.round else remainder(heading(footprint) - heading(station), pi)
        return facing(footprint.position, heading(station) + askew) * self.grasp.pose

    def placing(self, held: Sequence[Shape], station: Pose) -> Pose:
        """The grasp frame's pose that stands it on a station, given its shapes in that frame."""
        tool = self.footprint(held).inverse()
        x, y, _ = tool.matrix()[:3, 1]
        return station * facing((0, 0, 0), -atan2(x, -y)) * tool


@dataclass(frozen=True)
class Drawer:
    """An obstacle that slides along a line.

    Attributes:
        travel: Its displacement from shut to open [m].
        shut: The position of its first shape when it is shut.
        handle: The grasp of its handle when it is shut.
        approach: The tool's straight move onto the handle.
        speed: The share of the arm's limits at which it is moved.
    """

    name: str
    travel: Triple
    shut: Triple
    handle: Grasp
    approach: Triple
    speed: float

    def offset(self, shapes: Sequence[Shape]) -> Floats:
        """How far these shapes of it are from where they are when it is shut."""
        return np.asarray(np.subtract(shapes[0].pose.position, self.shut))

    def share(self, shifts: Floats) -> Floats:
        """How much of its travel each of (..., 3) displacements covers."""
        travel = np.array(self.travel)
        return np.asarray(shifts @ travel / (travel @ travel))

    def way_to(self, shapes: Sequence[Shape], end: str) -> Floats:
        """The displacement along its line that leaves it open or shut."""
        return np.asarray(np.array(self.travel) * ((end == OPEN) - self.share(self.offset(shapes))))

    def state(self, shapes: Sequence[Shape]) -> str:
        if (
            off := float(np.linalg.norm(self.offset(shapes) + self.way_to(shapes, SHUT)))
        ) > STATION_TOLERANCE:
            raise InvalidInput(f"{self.name} is {1e3 * off:.0f} mm off the line that it slides along")
        ends = [end for end in (OPEN, SHUT) if np.linalg.norm(self.way_to(shapes, end)) < _AT_AN_END]
        return ends[0] if ends else AJAR


def facing(position: Sequence[float], angle: float) -> Pose:
    """An upright frame whose x axis is turned by `angle` about the vertical."""
    return Pose(position, (0, 0, sin(angle / 2), cos(angle / 2)))


def heading(pose: Pose) -> float:
    """The angle of a pose's x axis about the vertical [rad]."""
    x, y, _ = pose.matrix()[:3, 0]
    return atan2(y, x)


def pointing(position: Sequence[float], pitch: float) -> Pose:
    """A tool that points along x, dipped by `pitch`, with its fingers to either side."""
    half = (pitch - pi / 2) / 2
    return Pose(position, (cos(half), 0, -sin(half), 0))
