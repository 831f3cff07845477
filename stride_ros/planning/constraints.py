"""What a motion has to do on the way."""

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
    """A straight move of the tool by `shift` [m], without turning, along the axes of `frame`."""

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
    """Keep `link` (by default the tool) at an orientation in `frame`: MoveIt's orientation path constraint.

    Attributes:
        tolerance: The largest rotation from it about x, y and z [rad], as one figure or three; 3.1 or more
            leaves an axis free. They bound a rotation vector along the axes of `frame`.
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
    """Tilt the tool by at most `max_tilt` [rad] from how it starts. It may turn about the vertical."""

    max_tilt: float

    def __post_init__(self) -> None:
        self.__dict__["max_tilt"] = _angle(values.number(self.max_tilt, "max_tilt"), "max_tilt")


def _angle(value: float, what: str) -> float:
    if value < _LEAST_TOLERANCE:
        raise values.wrong(f"{what} along a path", f"{_LEAST_TOLERANCE:g} rad or more", value)
    return min(value, pi)


Keep = Attitude | Upright
