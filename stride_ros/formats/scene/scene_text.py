"""MoveIt's `.scene` text, with object poses and subframes or, in old files, without."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import MAX_VALUES
from stride_ros.formats.files.fields import FieldError
from stride_ros.formats.scene.mesh_message import mesh_in_metres
from stride_ros.formats.scene.shape_messages import plane_from_equation
from stride_ros.formats.scene.world import CollisionWorld
from stride_ros.scene.objects import MOST_OBSTACLES
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Box, Cone, Cylinder, Shape, Sphere, moved


class _Words:
    """The words after the first line, which is the scene's name."""

    def __init__(self, text: str) -> None:
        self._all = text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        self._at = self._lines_read = 0
        self._table = lru_cache(maxsize=4)(lambda rows: np.loadtxt(rows.split("\n"), comments=None, ndmin=2))
        self._words: list[str] = []
        self._text = ""
        self.line = 1
        if not text.startswith("* "):
            self._next_line()

    def _next_line(self) -> str:
        start, self._lines_read = self._at, self._lines_read + 1
        self._at = self._all.find("\n", start) + 1 or len(self._all)
        return self._all[start : self._at]

    def ahead(self) -> list[str]:
        """The words that are left on this line or, if there are none, those of the next; last first."""
        while not self._words and self._at < len(self._all):
            if words := (text := self._next_line()).split():
                self.line, self._text, self._words = self._lines_read, text, words[::-1]
        return self._words

    def word(self, what: str) -> str:
        if not self.ahead():
            raise InvalidInput(f"the file ends before {what}")
        return self._words.pop()

    def name(self) -> str:
        """What follows the line's asterisk."""
        self._words = []
        return values.name(self._text.partition("*")[2].strip(), "the object's name")

    def numbers(self, count: int, what: str) -> list[float]:
        """Numbers that share a line. Were they free to run on, one left out would shift all the rest."""
        if 0 < len(self.ahead()) < count:
            raise values.wrong(what, f"{count} numbers", " ".join(reversed(self._words)))
        return [values.number(self.word(what), f"each value of {what}") for _ in range(count)]

    def triples(self, count: int, what: str) -> Any:
        """Rows of three numbers. Whole lines of them, as MoveIt writes, are read together, and only once."""
        whole_lines = not self._words and count <= MAX_VALUES and re.compile(f"(?:.*\n){{{count}}}")
        if whole_lines and (found := whole_lines.match(self._all, self._at)) and found[0].strip():
            with suppress(ValueError):
                if (rows := self._table(found[0])).shape == (count, 3) and np.isfinite(rows).all():
                    self._at, self._lines_read = found.end(), self._lines_read + count
                    self.line = self._lines_read
                    return rows
        return [self.numbers(3, what) for _ in range(count)]

    def count(self, what: str) -> int:
        return values.whole(self.word(what), what)

    def pose(self) -> Pose:
        position, quat = self.numbers(3, "a position"), self.numbers(4, "an orientation")
        return Pose(position, quat) if any(quat) else Pose(position)


def read_scene_text(text: str) -> dict[str, Any]:
    """The file as keyword arguments of `Scene`."""
    if text.count("\n") > MAX_VALUES:
        raise InvalidInput(f"has more than the limit of {MAX_VALUES:,} lines")
    values.at_most(range(text.count("\n*")), MOST_OBSTACLES, "objects")
    words, world, seen, name = _Words(text), CollisionWorld(), set(), ""
    try:
        while (marker := words.word("the '.' that ends a scene")) != ".":
            if not marker.startswith("*"):
                raise values.wrong("the next line", "'* name' or '.'", marker)
            name = words.name()
            if name in seen:
                raise InvalidInput("an earlier object has this name")
            seen.add(name)
            world.add(name, "", *_object(words))
            name = ""
        if words.ahead():
            raise InvalidInput("there is more after the '.' that ends the scene")
    except PlanningError as error:
        raise FieldError(f"line {words.line}" + (f" ({name!r})" if name else ""), error) from None
    return world.contents()


def _object(words: _Words) -> tuple[Pose, list[Shape], dict[str, Pose]]:
    has_pose = len(words.ahead()) > 1  # An old file goes straight on to the number of shapes.
    pose = words.pose() if has_pose else IDENTITY
    shapes = []
    for _ in range(words.count("the number of shapes")):
        shape = _shape(words)
        shapes.append(moved(shape, pose * words.pose()))
        words.numbers(4, "a colour")
    subframes = {}
    if has_pose and words.ahead() and words.ahead()[-1][0] not in "*.":
        for _ in range(words.count("the number of subframes")):
            name = words.word("a subframe's name")
            if name in subframes:
                raise InvalidInput(f"the subframe {name!r} is given twice")
            subframes[name] = words.pose()
    return pose, shapes, subframes


def _shape(words: _Words) -> Shape:
    kind = words.word("a shape's type").lower()
    if kind == "box":
        return Box(words.numbers(3, "a box's size"))
    if kind == "sphere":
        return Sphere(words.numbers(1, "a sphere's radius")[0])
    if kind in ("cylinder", "cone"):
        radius, height = words.numbers(2, f"a {kind}'s radius and length")
        return (Cylinder if kind == "cylinder" else Cone)(radius, height)
    if kind == "plane":
        return plane_from_equation(words.numbers(4, "a plane's equation"), IDENTITY)
    if kind == "mesh":
        vertices, triangles = words.count("the number of vertices"), words.count("the number of triangles")
        return mesh_in_metres(words.triples(vertices, "a vertex"), words.triples(triangles, "a triangle"))
    raise values.wrong("a shape's type", "box, sphere, cylinder, cone, plane or mesh", kind)
