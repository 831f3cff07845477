"""Read and replace a scene's obstacles by name, and its joints."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace

from stride_ros.errors import UnknownName, Unsupported
from stride_ros.formats.files import values
from stride_ros.scene.objects import MOST_OBSTACLES, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape, moved


def shapes_of(scene: Scene, name: str) -> list[Shape]:
    """An obstacle's shapes in the base frame."""
    for obstacle in scene.obstacles:
        if obstacle.name == name:
            if obstacle.frame in scene.anchored_frames:
                raise Unsupported(f"{name} is placed by a link; give it in the base frame")
            pose = scene.frames.get(obstacle.frame)
            return [moved(shape, pose) for shape in obstacle.shapes] if pose else list(obstacle.shapes)
    raise UnknownName("obstacle in the scene named", name, [item.name for item in scene.obstacles])


def frames_of(frames: Iterable[str], objects: Collection[str]) -> list[str]:
    """Those frames that are an object's own, or its subframes such as "box/lid"."""
    return [name for name in frames if name in objects or name.rpartition("/")[0] in objects]


def with_shapes(scene: Scene, changes: Mapping[str, Sequence[Shape]]) -> Scene:
    """The scene with these obstacles as given in the base frame. One with no shapes is taken away."""
    obstacles = [item for item in scene.obstacles if item.name not in changes]
    obstacles += [Obstacle(name, shapes) for name, shapes in changes.items() if shapes]
    # An object's frames would be left behind, unless something else is placed in them.
    used = {item.frame for item in obstacles} | {item.frame for item in scene.held}
    frames = {k: pose for k, pose in scene.frames.items() if k in used or k.partition("/")[0] not in changes}
    return replace(scene, obstacles=obstacles, frames=frames)


def with_joints(scene: Scene, joints: Mapping[str, float]) -> Scene:
    """The scene with the robot at rest at these joint positions. It shares what has been packed."""
    scene = copy(scene)
    vars(scene).update(joints={**scene.joints, **joints}, moving_joints=())
    return scene


def with_checked_parts(scene: Scene, obstacles: tuple[Obstacle, ...], frames: Mapping[str, Pose]) -> Scene:
    """The scene with other obstacles, known to have distinct names, and other frames, known to be poses.

    `replace` would check each of them again, which in a large scene is most of the cost of a change.
    """
    values.at_most(obstacles, MOST_OBSTACLES, "obstacles")
    result = object.__new__(Scene)
    kept = {part.name: getattr(scene, part.name) for part in fields(Scene)}
    vars(result).update(kept, obstacles=obstacles, frames=frames, packed={})
    return result
