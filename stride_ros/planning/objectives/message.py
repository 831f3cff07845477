"""Lists of stride_interfaces/Objective, as dicts from a message, a file or the command line."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, parse_yaml, read_yaml
from stride_ros.formats.files.fields import Layout, Message, convert, each, listed
from stride_ros.formats.scene.shape_messages import read_placed, read_primitive, xyz
from stride_ros.planning.objectives import installed
from stride_ros.planning.objectives.keep_away import KeepAway
from stride_ros.planning.objectives.objective import MAX_TERMS, Objective
from stride_ros.planning.objectives.placing import Peaks, Place
from stride_ros.planning.objectives.points import PassThrough, VisitInOrder
from stride_ros.scene.shapes import Shape

_FILE = Layout("list of objectives", "objectives")
_OBJECTIVE = Layout(
    "Objective", "name weight points heights widths primitives primitive_poses distance parameters"
)
_DISTANCE = 0.1  # [m] The message's default.
_MAX_ITEMS, _MAX_TEXT = 1000, 2**16


@dataclass(frozen=True)
class Marks:
    """What a picture shows of objectives: points to pass, a reward's peaks, and regions to keep away from."""

    points: tuple[values.Triple, ...] = ()
    peaks: tuple[values.Triple, ...] = ()
    avoided: tuple[Shape, ...] = ()


NO_MARKS = Marks()


@dataclass(frozen=True)
class Wish:
    """Objectives as they were read from a file, a goal or the command line.

    Attributes:
        objective: Their sum, for `Planner.plan`.
        marks: What a picture shows of them.
        entries: The messages that they were read from.
        best: How many distinct motions to look for.
    """

    objective: Objective | None = None
    marks: Marks = NO_MARKS
    entries: tuple[Message, ...] = ()
    best: int = 1

    @classmethod
    def load(cls, path: FilePath) -> Wish:
        """Read YAML or JSON: a list under `objectives`, a bare list, or one objective alone."""
        content = read_yaml(path)
        if not (isinstance(content, Mapping) and ("objectives" in content or "name" not in content)):
            content = {"objectives": content if values.is_list(content) else [content]}
        wish = convert(_sum, content, path)
        if not wish.objective:
            raise InvalidInput(f"{path}: lists no objective")
        return wish

    @classmethod
    def from_message(cls, entries: Sequence[Message], source: str = "the goal") -> Wish:
        """This may import and run an installed objective's code.

        Raises:
            MalformedFile: The text names `source`, the place and the cause.
        """
        return convert(_sum, {"objectives": entries}, source)

    def __add__(self, other: Wish) -> Wish:
        mine, theirs = self.objective, other.objective
        marks = Marks(*map(add, vars(self.marks).values(), vars(other.marks).values()))
        objective = mine + theirs if mine and theirs else mine or theirs
        return Wish(objective, marks, self.entries + other.entries, max(self.best, other.best))

    @property
    def resumable(self) -> bool:
        """Whether it means the same for the rest of a motion as for the whole."""
        return all(entry["name"] in ("place", "keep_away") for entry in self.entries)


PLAIN = Wish()
"""One motion, with no objective."""


def _sum(message: Any) -> Wish:
    message = _FILE.check(message)
    if len(listed(message, "objectives")) > MAX_TERMS:
        raise InvalidInput(f"there can be {MAX_TERMS} objectives at most")
    return reduce(add, each(message, "objectives", _term), PLAIN)


def _term(message: Any) -> Wish:
    message = _OBJECTIVE.check(message)
    name = values.name(message.get("name"), "name")
    if name not in BUILT_IN and name not in installed.registered():
        raise UnknownName("objective", name, BUILT_IN | installed.registered())
    read, used = BUILT_IN.get(name, (_own, ("parameters",)))
    for key, value in message.items():
        count = len(value) if values.is_list(value) else value not in (None, "", {})
        if count > _MAX_ITEMS:
            raise InvalidInput(f"{key} can have {_MAX_ITEMS} entries at most")
        if count and key not in ("name", "weight", *used) and (key, value) != ("distance", _DISTANCE):
            raise InvalidInput(f"{name} takes no {key}, only {', '.join(used)} and weight")
    weight = values.number(message.get("weight", 1.0), "weight")
    if not 1e-9 <= abs(weight) <= 1e9:
        raise values.wrong("weight", "from 1e-9 to 1e9 in size", weight)
    wish = read(message)
    assert wish.objective
    return replace(wish, objective=weight * wish.objective, entries=(message,))


def _points(message: Message) -> tuple[values.Triple, ...]:
    """One point needs no list around it."""
    given = message.get("points")
    if isinstance(given, Mapping) or not all(
        isinstance(item, Mapping) or values.is_list(item) for item in listed(message, "points")[:1]
    ):
        message = {"points": [given]}
    if not (points := each(message, "points", lambda point: values.triple(xyz(point), "a point"))):
        raise InvalidInput("points is missing or empty")
    return tuple(points)


def _tour(kind: type[PassThrough | VisitInOrder]) -> Callable[[Message], Wish]:
    return lambda message: Wish(kind(points := _points(message)), Marks(points))


def _place(message: Message) -> Wish:
    sizes = {}
    for key in "heights", "widths":
        given = [] if message.get(key) is None else message[key]
        if numbers := values.numbers(given if values.is_list(given) else [given], key):
            sizes[key] = numbers
    points = _points(message)
    return Wish(Place(Peaks(points, **sizes)), Marks(peaks=points))


def _keep_away(message: Message) -> Wish:
    shapes = read_placed(message, "primitives", "primitive_poses", read_primitive)
    if not shapes or len(shapes) != len(listed(message, "primitive_poses")):
        raise InvalidInput("keep_away needs primitives, each with its place in primitive_poses")
    return Wish(KeepAway(shapes, message.get("distance", _DISTANCE)), Marks(avoided=tuple(shapes)))


def _own(message: Message) -> Wish:
    parameters = message.get("parameters")
    if isinstance(parameters, str):
        if len(parameters) > _MAX_TEXT:
            raise InvalidInput(f"parameters can have {_MAX_TEXT:,} characters at most")
        parameters = parse_yaml(parameters, "parameters") if parameters.strip() else None
    if not isinstance(parameters, Mapping | None):
        raise values.wrong("parameters", "a mapping, such as {ceiling: 0.4}", parameters)
    return Wish(installed.make(str(message["name"]), parameters or {}))


BUILT_IN: dict[str, tuple[Callable[[Message], Wish], tuple[str, ...]]] = {
    "pass_through": (_tour(PassThrough), ("points",)),
    "visit_in_order": (_tour(VisitInOrder), ("points",)),
    "place": (_place, ("points", "heights", "widths")),
    "keep_away": (_keep_away, ("primitives", "primitive_poses", "distance")),
}
"""Each one's reader, and the fields that it takes."""
