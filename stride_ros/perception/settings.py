"""What can be chosen about perception."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from stride_ros.errors import UnknownName
from stride_ros.formats.files import values

Unseen = Literal["free", "shadows", "occupied"]

PADDING = 0.02  # m


@dataclass(frozen=True)
class Sensing:
    """Lengths are in metres.

    Attributes:
        unseen: Which of the space that no camera has seen is an obstacle: none of it, what lies behind
            seen surfaces other than the arm's, or all of it.
        shadow_depth: How far behind a surface its shadow reaches.
        padding: Points this near the arm, a held object or a declared one are taken to lie on it.
        noise: The standard deviation of a range of 1 m. It is taken to grow with the range's square.
        overhang: How far past the arm's last joint the hand and its load can reach. Nothing beyond is kept.
    """

    unseen: Unseen = "shadows"
    shadow_depth: float = 10.0
    padding: float = PADDING
    noise: float = 0.002
    overhang: float = 0.5

    def __post_init__(self) -> None:
        if self.unseen not in get_args(Unseen):
            raise UnknownName("policy for unseen space", self.unseen, get_args(Unseen))
        for name, most in {"shadow_depth": 100, "padding": 0.2, "noise": 0.02, "overhang": 2}.items():
            self.__dict__[name] = value = values.number(getattr(self, name), name)
            if not 0 < value <= most:
                raise values.wrong(name, f"above 0 and at most {most} m", value)
