"""What stands around the arm, and what it holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stride_ros.scene.shapes import Pose, Shape


@dataclass(frozen=True)
class Obstacle:
    """Named shapes. Their poses are given in `frame`; the empty frame is the robot's base."""

    name: str
    shapes: Sequence[Shape]
    frame: str = ""


@dataclass(frozen=True)
class HeldObject:
    """Shapes that move with `link`, given in `frame` (by default that link), weighing `weight` kg."""

    name: str
    link: str
    shapes: Sequence[Shape]
    touch_links: Sequence[str] = ()
    weight: float = 0.0
    frame: str = ""


@dataclass(frozen=True, eq=False)
class Scene:
    """A snapshot of the workcell; it does not change once built.

    Attributes:
        allowed: Pairs of link or object names that may touch.
        joints: The robot's present joint positions; they fill in what a request's start leaves out.
        frames: Named frames, as poses in the base frame.
    """

    obstacles: Sequence[Obstacle] = ()
    held: Sequence[HeldObject] = ()
    allowed: frozenset[tuple[str, str]] = frozenset()
    joints: Mapping[str, float] = field(default_factory=dict)
    frames: Mapping[str, Pose] = field(default_factory=dict)

    def allows(self, first: str, second: str) -> bool:
        return (first, second) in self.allowed or (second, first) in self.allowed
