"""Reading a task file: a workcell's stations, objects, drawers and skills."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import dist, pi
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from stride_ros.collision.arm import shape_hulls
from stride_ros.errors import InvalidInput, UnknownName, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, Message, each, field, frame_name, listed
from stride_ros.formats.scene.shape_messages import xyz
from stride_ros.scene.editing import shapes_of
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cloud, Mesh, Plane
from stride_ros.tasks import entities
from stride_ros.tasks.domain import SKILLS
from stride_ros.tasks.entities import (
    OPEN,
    SHUT,
    STATION_TOLERANCE,
    Drawer,
    Grasp,
    Station,
    TaskObject,
)

T = TypeVar("T", Station, TaskObject, Drawer)

VERSION = 1
LIMITS = {"stations": 32, "objects": 12, "drawers": 4}

_FILE = Layout("task file", "version scene skills stations objects drawers")
_STATION = Layout("station", "id area drawer frame position heading approach")
_OBJECT = Layout("object", "id kind mass width force height pitch")
_DRAWER = Layout("drawer", "id frame travel starts handle heading pitch width force approach speed")
_FORCE = 20.0  # N
_LONGEST = 2.0  # m


def read_task(message: Any, folder: Path) -> dict[str, Any]:
    """The file's content as keyword arguments of `Task`."""
    if isinstance(message, Mapping):
        check_version(message)
        if "world" in message:
            raise InvalidInput("this is a scene, not a task file")
    message = _filled_fields(_FILE, message, "scene")
    skills = field(message, "skills", _skills, SKILLS)
    scene_path = folder / values.name(message["scene"], "scene")
    scene = field(message, "scene", lambda _: Scene.load(scene_path), Scene())
    starts: dict[str, str] = {}
    drawers = _named(message, "drawers", partial(_drawer, scene, starts))
    in_scene = _named(message, "stations", partial(_station, scene, drawers))
    stations = dict(in_scene)
    for name, station in in_scene.items():
        if starts.get(station.drawer) == SHUT:
            stations[name] = replace(station, pose=Pose(drawers[station.drawer].travel) * station.pose)
        for other in in_scene.values():
            if other.name < name and dist(other.pose.position, station.pose.position) < 2 * STATION_TOLERANCE:
                raise InvalidInput(
                    f"the stations {other.name} and {name} are under {2 * STATION_TOLERANCE:g} m apart"
                )
    objects = _named(message, "objects", partial(_object, scene, in_scene))
    if not (objects or drawers):
        raise InvalidInput("names no objects and no drawers")
    named = {"stations": stations, "objects": objects, "drawers": drawers}
    return {"scene_path": scene_path, "scene": scene, "skills": skills, **named}


def check_version(message: Message) -> None:
    if (version := values.whole(message.get("version", VERSION), "version")) != VERSION:
        raise Unsupported(f"is of format version {version}, and this Stride reads version {VERSION}")


def _filled_fields(layout: Layout, message: Any, *needed: str) -> Message:
    """The fields that are not blank."""
    given = {key: value for key, value in layout.check(message).items() if value is not None}
    if missing := [key for key in needed if key not in given]:
        raise InvalidInput(f"needs its {' and '.join(missing)}")
    return given


def _named(message: Message, key: str, read: Callable[[Any], T]) -> dict[str, T]:
    if (count := len(listed(message, key))) > LIMITS[key]:
        raise InvalidInput(f"has {count} {key}, past the limit of {LIMITS[key]}")
    found = each(message, key, read)
    values.distinct([part.name for part in found], f"the {key}")
    return {part.name: part for part in sorted(found, key=lambda part: part.name)}


def _skills(value: Any) -> tuple[str, ...]:
    names = [name.lower() for name in values.names(value, "skills")]
    for name in names:
        if name not in SKILLS:
            raise UnknownName("skill", name, SKILLS)
    return tuple(skill for skill in SKILLS if skill in names)


def _bounded(message: Message, key: str, default: float, least: float, most: float, unit: str = "") -> float:
    if not least <= (value := values.number(message.get(key, default), key)) <= most:
        raise values.wrong(key, f"between {least:.3g} and {most:.3g} {unit}".rstrip(), value)
    return value


def _frame(scene: Scene, message: Message) -> Pose:
    if (name := frame_name(message.get("frame"))) in ("", "world"):
        return IDENTITY
    if name not in scene.frames:
        raise UnknownName("frame", name, ["world", *scene.frames])
    return scene.frames[name]


def _station_frame(frame: Pose, message: Message, key: str) -> Pose:
    turn = entities.heading(frame) + _bounded(message, "heading", 0, -2 * pi, 2 * pi, "rad")
    return entities.facing(frame.apply(values.triple(xyz(message[key]), key)), turn)


def _shift(frame: Pose, message: Message, key: str, default: values.Triple) -> values.Triple:
    if key not in message:
        return default
    shift = values.triple(xyz(message[key]), key)
    if not STATION_TOLERANCE <= dist(shift, (0, 0, 0)) <= _LONGEST:
        raise values.wrong(key, f"from {STATION_TOLERANCE:g} to {_LONGEST:g} m long", message[key])
    return Pose(quat_xyzw=frame.quat_xyzw).apply(shift)


def _grasp(message: Message, frame: Pose) -> Grasp:
    pose = frame * entities.pointing((0, 0, 0), _bounded(message, "pitch", pi / 2, -1.6, 1.6, "rad"))
    return Grasp(
        pose, _bounded(message, "width", 0, 0.002, 1, "m"), _bounded(message, "force", _FORCE, 1, 999, "N")
    )


def _station(scene: Scene, drawers: Mapping[str, Drawer], message: Any) -> Station:
    message = _filled_fields(_STATION, message, "id", "position")
    frame, drawer = _frame(scene, message), values.text(message.get("drawer", ""), "drawer")
    if drawer and drawer not in drawers:
        raise UnknownName("drawer", drawer, drawers)
    name, area = values.name(message["id"], "id"), values.text(message.get("area", ""), "area")
    approach = _shift(frame, message, "approach", (0.0, 0.0, -0.1))
    return Station(name, area, drawer, _station_frame(frame, message, "position"), approach)


def _drawer(scene: Scene, starts: dict[str, str], message: Any) -> Drawer:
    message = _filled_fields(_DRAWER, message, "id", "travel", "handle", "width")
    name, frame = values.name(message["id"], "id"), _frame(scene, message)
    starts[name] = values.text(message.get("starts", SHUT), "starts").lower().replace("closed", SHUT)
    if starts[name] not in (OPEN, SHUT):
        raise values.wrong("starts", "open or shut", message["starts"])
    travel = _shift(frame, message, "travel", IDENTITY.position)
    back = Pose(travel).inverse() if starts[name] == OPEN else IDENTITY
    handle = _grasp(message, back * _station_frame(frame, message, "handle"))
    approach = _shift(frame, message, "approach", Pose(quat_xyzw=handle.pose.quat_xyzw).apply((0, 0, 0.08)))
    shut = back.apply(shapes_of(scene, name)[0].pose.position)
    return Drawer(name, travel, shut, handle, approach, _bounded(message, "speed", 0.15, 0.01, 1))


def _object(scene: Scene, stations: Mapping[str, Station], message: Any) -> TaskObject:
    message = _filled_fields(_OBJECT, message, "id", "width")
    shapes = shapes_of(scene, name := values.name(message["id"], "id"))
    if any(isinstance(shape, Plane | Cloud) for shape in shapes):
        raise Unsupported("a plane or a cloud cannot be picked up")
    heights = [
        hull @ shape.pose.matrix()[2, :3] + shape.pose.position[2]
        for shape in shapes
        for hull in shape_hulls(shape)
    ]
    low, high = np.concatenate(heights).min(), np.concatenate(heights).max()
    first = shapes[0]
    middle = first.pose.apply(
        first.vertices.min(0) / 2 + first.vertices.max(0) / 2 if isinstance(first, Mesh) else (0, 0, 0)
    )
    underside = (*middle[:2], low)
    near = [
        station for station in stations.values() if dist(station.pose.position, underside) < STATION_TOLERANCE
    ]
    if not near:
        raise InvalidInput(
            "stands at no station: its underside is at [{:.3f}, {:.3f}, {:.3f}]".format(*underside)
        )
    rest = entities.facing(underside, entities.heading(near[0].pose)).inverse() * first.pose
    is_round = all(
        not isinstance(shape, Box | Mesh)
        and abs(shape.pose.matrix()[2, 2]) > 0.999
        and dist(shape.pose.position[:2], underside[:2]) < 0.001
        for shape in shapes
    )
    grasp = _grasp(message, Pose((0, 0, _bounded(message, "height", (high - low) / 2, 0, high - low, "m"))))
    kind, mass = values.text(message.get("kind", ""), "kind"), _bounded(message, "mass", 0, 0, 99, "kg")
    return TaskObject(name, kind, mass, rest, is_round, grasp)
