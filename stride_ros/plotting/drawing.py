"""The drawing list: what a picture shows, as plain items that RViz, a browser and a PNG all render.

Positions are in metres, in the robot's base frame unless an item names a link. An item's `group` names
what it belongs to; a viewer can hide a group, or put it in a legend.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stride_ros.arrays import Floats
from stride_ros.formats.files.values import Triple
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Shape

ANIMATIONS = ".html", ".gif"
"""The suffixes of the files that show a drawing list for each instant."""

Colour = tuple[float, float, float, float]
"""Red, green, blue and opacity, each from 0 to 1."""


def colour(code: str, opacity: float = 1.0) -> Colour:
    """The colour of a code such as "#ff8800"."""
    red, green, blue = (value / 255 for value in bytes.fromhex(code.removeprefix("#")))
    return red, green, blue, opacity


def as_bytes(shade: Colour) -> tuple[int, int, int]:
    """Red, green and blue, each from 0 to 255."""
    red, green, blue = (round(255 * value) for value in shade[:3])
    return red, green, blue


def faded(shade: Colour, opacity: float) -> Colour:
    return *shade[:3], opacity


@dataclass(frozen=True, eq=False)
class SolidItem:
    """Shapes that make one body: where they overlap, a translucent colour is laid down once.

    With a `link`, the shapes are given in its frame, and a live viewer moves them with it.
    """

    shapes: Sequence[Shape]
    colour: Colour
    group: str = ""
    link: str = ""


@dataclass(frozen=True, eq=False)
class LineItem:
    """A line through (N, 3) points, or (N, 2, 3) separate segments, given in the frame at `pose`."""

    points: Floats
    width: float
    colour: Colour
    group: str = ""
    pose: Pose = IDENTITY


@dataclass(frozen=True, eq=False)
class PointItem:
    """A place that is marked by a dot."""

    position: Triple
    colour: Colour
    group: str = ""


@dataclass(frozen=True, eq=False)
class TextItem:
    """Words that face the viewer."""

    text: str
    position: Triple
    colour: Colour
    group: str = ""


Item = SolidItem | LineItem | PointItem | TextItem
