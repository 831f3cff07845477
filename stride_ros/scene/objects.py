"""Named groups of shapes: those that stand still and those that the arm carries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import hypot
from typing import Any

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.mesh.units import check_mesh_size
from stride_ros.scene.shapes import Cloud, Mesh, Plane, Shape, as_shapes

MOST_OBSTACLES, MOST_HELD = 100_000, 256

FASTEST = 100.0  # m/s

_OLDEST = 3600.0  # s
_STILL = 0.0, 0.0, 0.0


@dataclass(frozen=True, init=False)
class Obstacle:
    """An object that the arm must keep clear of, like MoveIt's collision object.

    Args:
        name: Its id, by which allowed pairs, held objects and errors refer to it.
        shapes: One shape or several. Those of Open3D and trimesh are converted.
        frame: The frame that their poses are given in; by default the robot's base.
        velocity: Its constant velocity in the base frame [m/s]. The poses are those at the motion's start.
        margin_rate: How fast the gap to keep from it grows with time [m/s]: the doubt in its velocity.
        age: How long before the motion's start a moving one had these poses [s]. Its gap grows from then.
    """

    name: str
    shapes: tuple[Shape, ...]
    frame: str
    velocity: values.Triple = _STILL
    margin_rate: float = 0.0
    age: float = 0.0
    moving: bool = field(default=False, init=False, repr=False, compare=False)
    """Whether the space to keep out of changes with time."""

    def __init__(
        self,
        name: str,
        shapes: Shape | Iterable[Shape],
        frame: str = "",
        velocity: values.Vector = _STILL,
        margin_rate: float = 0.0,
        age: float = 0.0,
    ) -> None:
        fields = self.__dict__
        fields["name"] = name if type(name) is str and name else values.name(name, "an obstacle's name")
        fields["shapes"] = parts = as_shapes(shapes, "an obstacle's shapes")
        fields["frame"] = frame if type(frame) is str else values.text(frame, "an obstacle's frame")
        if velocity is not _STILL or margin_rate or age:
            fields["velocity"] = values.triple(velocity, "an obstacle's velocity")
            fields["margin_rate"] = values.number(margin_rate, "an obstacle's margin_rate")
            fields["age"] = values.number(age, "an obstacle's age")
            if not 0 <= self.age <= _OLDEST:
                raise values.wrong("an obstacle's age", f"from 0 to {_OLDEST:g} s", age)
            if hypot(*self.velocity) > FASTEST:
                raise values.wrong("an obstacle's velocity", f"at most {FASTEST:g} m/s", velocity)
            if not 0 <= self.margin_rate <= FASTEST:
                raise values.wrong("an obstacle's margin_rate", f"from 0 to {FASTEST:g} m/s", margin_rate)
            fields["moving"] = self.velocity != _STILL or self.margin_rate > 0
        if not parts:
            raise InvalidInput(f"the obstacle {name!r} has no shapes")
        for part in parts:
            if type(part) is Mesh:
                _ = part.index  # Built now, so that no request's deadline pays for it.


@dataclass(frozen=True, init=False)
class HeldObject:
    """An object that the arm carries, like MoveIt's attached collision object.

    Args:
        name: Its id. It takes the place of an obstacle with the same name.
        link: The link that it moves with.
        shapes: With none, it picks up the obstacle of the same name from where that stands.
        touch_links: The links that may touch it, such as the fingers.
        weight: Its mass [kg], which counts towards the torque limits.
        frame: The frame that the shapes' poses are given in; by default `link`.

    Raises:
        Unsupported: A shape is a plane or a cloud.
        InvalidInput: A mesh is too large to be in metres.
    """

    name: str
    link: str
    shapes: tuple[Shape, ...]
    touch_links: tuple[str, ...]
    weight: float
    frame: str

    def __init__(
        self,
        name: str,
        link: str,
        shapes: Shape | Iterable[Shape] = (),
        touch_links: str | Iterable[str] = (),
        weight: float = 0.0,
        frame: str = "",
    ) -> None:
        if isinstance(touch_links, set | frozenset):
            touch_links = sorted(touch_links, key=str)
        self.__dict__.update(
            name=values.name(name, "a held object's name"),
            link=values.name(link, "a held object's link"),
            shapes=as_shapes(shapes, "a held object's shapes"),
            touch_links=values.names(
                [touch_links] if isinstance(touch_links, str) else touch_links, "touch_links"
            ),
            weight=values.number(weight, "weight"),
            frame=values.text(frame, "a held object's frame"),
        )
        if self.weight < 0:
            raise values.wrong("weight", "0 kg or more", weight)
        if any(isinstance(shape, Plane) for shape in self.shapes):
            raise Unsupported(f"the held object {name!r} has an endless plane; use a thin box")
        if any(isinstance(shape, Cloud) for shape in self.shapes):
            raise Unsupported(f"the held object {name!r} is a cloud; declare its shape")
        for shape in self.shapes:
            if type(shape) is Mesh:
                check_mesh_size(shape.vertices - shape.vertices[0], shape.triangles, None, on_robot=True)
                _ = shape.convex_parts  # Found now, so that no request's deadline pays for them.


def scene_obstacles(value: Any) -> tuple[Obstacle, ...]:
    """Check the `obstacles` argument of a scene. A generator is not followed past the limit."""
    if isinstance(value, Iterator):
        value = tuple(islice(value, MOST_OBSTACLES + 1))
    obstacles: tuple[Obstacle, ...] = values.instances(value, (Obstacle,), "a scene's obstacles")
    values.at_most(obstacles, MOST_OBSTACLES, "obstacles")
    values.distinct([item.name for item in obstacles], "the scene's obstacles")
    return obstacles


def held_objects(value: object) -> tuple[HeldObject, ...]:
    """Check the `held` argument of a scene or a request."""
    held: tuple[HeldObject, ...] = values.instances(value, (HeldObject,), "held objects")
    if held:
        values.at_most(held, MOST_HELD, "held objects")
        values.distinct([item.name for item in held], "the held objects")
    return held
