"""The obstacles that only one goal knows, on their way from the planner to the executor."""

from __future__ import annotations

import json
from dataclasses import replace

from stride_ros.errors import MalformedFile
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.scene.scene_writer import to_json, write_scene


def write_extras(shared: Scene, own: Scene) -> str:
    """The JSON of a scene with what `own` adds to `shared`, or has moved; empty if there is nothing."""
    known = {item.name: item for item in shared.obstacles}
    extras = [item for item in own.obstacles if known.get(item.name) != item]
    return to_json(write_scene(replace(own, obstacles=extras, held=()))) if extras else ""


def read_extras(text: str) -> Scene:
    try:
        message = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise MalformedFile(f"extra_obstacles is not JSON: {error}") from None
    return Scene.from_message(message)


def with_extras(robot: Robot, scene: Scene, extras: Scene) -> Scene:
    """The scene with the obstacles of `extras`, whose rules say what those, and only those, may touch."""
    if not extras.obstacles:
        return scene
    obstacles, allowed, forbidden = [*scene.obstacles], {*scene.allowed}, {*scene.forbidden}
    for item in extras.obstacles:
        obstacles.append(replace(item, name=(name := f"the goal's {item.name}")))
        for body in *robot.link_names, *(held.name for held in scene.held):
            (allowed if extras.allows(body, item.name) else forbidden).add((body, name))
    return replace(scene, obstacles=obstacles, allowed=allowed, forbidden=forbidden)
