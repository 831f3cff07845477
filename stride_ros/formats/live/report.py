"""A live scene as the moveit_msgs/PlanningScene that MoveIt's clients ask for."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import replace
from enum import IntFlag
from functools import partial
from itertools import combinations

from stride_ros.formats.scene import scene_writer as writer
from stride_ros.formats.scene.octomaps import OCTOMAP_NAME
from stride_ros.formats.scene.scene_writer import Fields
from stride_ros.scene.live.scene import LiveScene


class SceneComponents(IntFlag):
    """The bits of moveit_msgs/PlanningSceneComponents."""

    SETTINGS = 1
    STATE = 2
    ATTACHED = 4
    NAMES = 8
    GEOMETRY = 16
    OCTOMAP = 32
    TRANSFORMS = 64
    MATRIX = 128
    PADDING = 256
    COLORS = 512
    ALL = 1023


def write_planning_scene(
    live: LiveScene, joints: Mapping[str, float], parts: int = SceneComponents.ALL
) -> Fields:
    """The chosen parts of the scene, with the arm at `joints`."""
    robot, message = live.robot, Fields()
    if parts & SceneComponents.SETTINGS:
        message.update(name=live.name, robot_model_name=robot.name)
    if parts & (SceneComponents.STATE | SceneComponents.ATTACHED):
        message["robot_state"] = robot_state(live, joints, attached=bool(parts & SceneComponents.ATTACHED))
    if parts & SceneComponents.GEOMETRY:
        message["world"] = {"collision_objects": [_object(live, name) for name in _names(live)]}
    elif parts & SceneComponents.NAMES:
        # With those that are missing, so that a client which removes all by name clears them too.
        names = dict.fromkeys([*live.world.names, *(name for kind, name in live.gaps if kind == "object")])
        message["world"] = {"collision_objects": [{"id": name} for name in names if name != OCTOMAP_NAME]}
    if parts & SceneComponents.OCTOMAP and (octomap := live.world.obstacle(OCTOMAP_NAME)):
        message.setdefault("world", {})["octomap"] = writer.write_octomap(
            robot.base_frame, octomap.shapes, partial(array, "b")
        )
    if parts & SceneComponents.PADDING:
        message["link_padding"] = writer.write_padding(dict.fromkeys(robot.geometry, 0.0) | live.padding)
    if parts & SceneComponents.TRANSFORMS:
        message["fixed_frame_transforms"] = [
            writer.write_frame(name, parent or robot.base_frame, pose)
            for name, (parent, pose) in live.world.fixed.items()
        ]
    if parts & SceneComponents.MATRIX:
        unchecked = {
            tuple(sorted(pair)) for pair in combinations(robot.geometry, 2) if pair not in robot.checked_pairs
        }
        rules = replace(live.rules, allowed=live.rules.allowed | unchecked)  # type: ignore[arg-type]
        message["allowed_collision_matrix"] = writer.write_matrix(rules, robot.geometry)
    if parts & SceneComponents.COLORS:
        message["object_colors"] = _colors(live)
    return message


def write_planning_scene_diff(old: LiveScene, new: LiveScene, joints: Mapping[str, float]) -> Fields:
    """A diff if only the joints and the world's objects have changed, and otherwise the whole scene."""
    if _beyond_objects(old) != _beyond_objects(new):
        return write_planning_scene(new, joints)
    before, after = old.world, new.world
    objects: list[Fields] = [
        {"id": name, "operation": b"\1"} for name in before.names if name not in after.names
    ]
    objects += [
        _object(new, name)
        for name in _names(new)
        if name not in before.names or before.parts(name) != after.parts(name)
    ]
    return write_planning_scene(new, joints, SceneComponents.SETTINGS | SceneComponents.COLORS) | {
        "is_diff": True,
        "robot_state": robot_state(new, joints, attached=False) | {"is_diff": True},
        "world": {"collision_objects": objects},
    }


def robot_state(live: LiveScene, joints: Mapping[str, float], attached: bool = True) -> Fields:
    """A RobotState. With the arm's joints it also has all the others, since MoveIt expects every one."""
    robot = live.robot
    if joints:
        joints = {**joints, **dict(zip(robot.other_joints, robot.other_positions(joints), strict=True))}
    return writer.write_state(joints, [writer.write_held(*entry) for entry in live.held.values() if attached])


def _beyond_objects(live: LiveScene) -> tuple[object, ...]:
    return live.held, live.rules, live.world.fixed, live.padding, live.world.obstacle(OCTOMAP_NAME)


def _names(live: LiveScene) -> list[str]:
    return [name for name in live.world.names if name != OCTOMAP_NAME]


def _object(live: LiveScene, name: str) -> Fields:
    frame, pose, shapes, subframes = live.world.parts(name)
    frame = live.robot.base_frame if frame in live.robot.base_aliases else frame
    return writer.write_object(name, frame, shapes, pose, subframes)


def _colors(live: LiveScene) -> list[Fields]:
    return [{"id": name, "color": color} for name, color in live.colors.items()]
