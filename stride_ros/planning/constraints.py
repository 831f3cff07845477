"""Path constraints, and the straight moves at the ends of a motion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import dist, pi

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
