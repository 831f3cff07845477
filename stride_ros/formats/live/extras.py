"""The obstacles and held objects that only one goal knows, on their way from the planner to the executor."""

from __future__ import annotations

import json
from dataclasses import replace
from itertools import product

from stride_ros.errors import MalformedFile
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene


def write_extras(shared: Scene, own: Scene) -> str:
    """The JSON of a scene with what `own` adds to `shared`, or has moved; empty if there is nothing."""
    standing = {item.name: item for item in shared.obstacles}
    weights = {x.name: x.weight for x in shared.held}
    obstacles = [item for item in own.obstacles if standing.get(item.name) != item]
    # The executor keeps the shared object too, whose weight must not count twice.
    held = [
        replace(item, weight=max(item.weight - weights.get(item.name, 0.0), 0.0))
        for item in own.held
        if item not in shared.held
    ]
    if not (obstacles or held) and own.link_padding == shared.link_padding:
        return ""
    return to_json(write_scene(replace(own, obstacles=obstacles, held=held)))


def read_extras(text: str) -> Scene:
    try:
        message = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise MalformedFile(f"extra_obstacles is not JSON: {error}") from None
    return Scene.from_message(message)


def with_extras(robot: Robot, scene: Scene, extras: Scene) -> Scene:
    """The scene with the objects of `extras` too, whose rules say what those, and only those, may touch.

    Nothing is taken away: an object that only the goal holds may touch its namesake, which stays.
    """
    if not (extras.obstacles or extras.held or extras.link_padding):
        return scene
    obstacles = {item.name: replace(item, name=f"the goal's {item.name}") for item in extras.obstacles}
    held = {item.name: replace(item, name=f"the goal's {item.name}") for item in extras.held}
    arm = [*robot.link_names, *(item.name for item in scene.held)]
    verdicts = {
        (item.name, other): extras.allows(name, other)
        for (name, item), other in product(obstacles.items(), arm)
    }
    for name, item in held.items():
        for other in *arm, *(obstacle.name for obstacle in scene.obstacles):
            verdicts[item.name, other] = other == name or extras.allows(name, other)
        for other, twin in (obstacles | held).items():
            if other != name:
                verdicts[item.name, twin.name] = extras.allows(name, other)
    wider = {link: m for link, m in extras.link_padding.items() if m > scene.link_padding.get(link, 0.0)}
    return replace(
        scene,
        obstacles=[*scene.obstacles, *obstacles.values()],
        held=[*scene.held, *held.values()],
        allowed={*scene.allowed, *(pair for pair, allowed in verdicts.items() if allowed)},
        forbidden={*scene.forbidden, *(pair for pair, allowed in verdicts.items() if not allowed)},
        link_padding={**scene.link_padding, **wider},
    )
