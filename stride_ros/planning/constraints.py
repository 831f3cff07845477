"""Path constraints, and the straight moves at the ends of a motion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import dist, pi
from typing import Literal

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values

TOOL = "tool"
"""As the frame of a `Line`: the tool's own axes at that end of the motion."""

_LEAST_TOLERANCE = 0.001  # rad
_LONGEST_LINE = 10.0  # m


@dataclass(frozen=True)
class Line:
    """A straight move of the tool, without rotation, as a request's retreat or approach.

    Attributes:
        shift: The tool's displacement [m].
        frame: The frame along whose axes that is given: by default the base, or "tool" for the tool's own.
    """

    shift: Sequence[float]
    frame: str = ""

    def __post_init__(self) -> None:
        self.__dict__.update(
            shift=values.triple(self.shift, "a line's shift"), frame=values.text(self.frame, "frame")
        )
        if dist(self.shift, (0, 0, 0)) > _LONGEST_LINE:
            raise values.wrong("a line's shift", f"at most {_LONGEST_LINE:g} m long", self.shift)


@dataclass(frozen=True)
class Arc:
    """A circular path from where a link starts to its goal, while it turns evenly. Give one of the points.

    Attributes:
        via: A point that the arc passes through [m].
        center: The circle's centre [m]. The arc then takes the short way round.
        frame: The frame of that point; by default the base.
    """

    via: Sequence[float] | None = None
    center: Sequence[float] | None = None
    frame: str = ""

    def __post_init__(self) -> None:
        if (self.via is None) == (self.center is None):
            raise InvalidInput("an arc needs either a via point or a center")
        key = "center" if self.via is None else "via"
        self.__dict__[key] = values.triple(getattr(self, key), f"an arc's {key}")
        self.__dict__["frame"] = values.text(self.frame, "frame")


ToolPath = Literal["free", "line"] | Arc


def checked_path(path: ToolPath) -> ToolPath:
    """A user's `ToolPath`, or `InvalidInput`."""
    if not (isinstance(path, Arc) or (isinstance(path, str) and path in ("free", "line"))):
        raise values.wrong("path", '"free", "line" or an Arc', path)
    return path


@dataclass(frozen=True)
class Attitude:
    """Keep a link at an orientation throughout the motion: MoveIt's orientation path constraint.

    Attributes:
        quat_xyzw: The orientation, in `frame`.
        tolerance: The largest rotation from it about x, y and z [rad], as one figure or three; 3.1 or more
            leaves an axis free. They bound a rotation vector along the axes of `frame`.
        link: The link to constrain; by default the tool.
        frame: A link or a frame of the scene, as it lies at the start; by default the base.
        euler: Bound XYZ Euler angles about the orientation's own axes instead, as in `PoseGoal`.
    """

    quat_xyzw: Sequence[float]
    tolerance: float | Sequence[float]
    link: str = ""
    frame: str = ""
    euler: bool = False

    def __post_init__(self) -> None:
        given = self.tolerance if values.is_list(self.tolerance) else (self.tolerance,) * 3
        self.__dict__.update(
            quat_xyzw=values.quaternion(self.quat_xyzw, "the orientation to keep"),
            tolerance=tuple(_angle(value, "tolerance") for value in values.numbers(given, "tolerance", 3)),
            link=values.text(self.link, "link"),
            frame=values.text(self.frame, "frame"),
            euler=values.flag(self.euler, "euler"),
        )


@dataclass(frozen=True)
class Upright:
    """Keep what the tool carries upright, while it may turn freely about the vertical.

    Attributes:
        max_tilt: The largest tilt from how it starts [rad].
    """

    max_tilt: float

    def __post_init__(self) -> None:
        self.__dict__["max_tilt"] = _angle(values.number(self.max_tilt, "max_tilt"), "max_tilt")


def _angle(value: float, what: str) -> float:
    if value < _LEAST_TOLERANCE:
        raise values.wrong(f"{what} along a path", f"{_LEAST_TOLERANCE:g} rad or more", value)
    return min(value, pi)


PathConstraint = Attitude | Upright
