"""A scene and its parts as MoveIt's messages, held as dicts and lists.

A mesh stays a `Mesh` in these, since a large one is costly to spell out; the readers take it back as it is.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from stride_ros.errors import Unsupported
from stride_ros.formats.scene.octomaps import OCTOMAP_NAME
from stride_ros.scene.contacts import AllowedCollisionMatrix
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cloud, Cylinder, Mesh, OctoMap, Plane, Shape, Sphere

Fields = dict[str, Any]

BOX, SPHERE, CYLINDER, CONE = 1, 2, 3, 4


def write_scene(scene: Scene) -> Fields:
    """A moveit_msgs/PlanningScene from which `Scene.from_message` makes the same scene again.

    Objects have no poses of their own; the frames that they define are among the fixed ones.
    """
    anchors = {name: scene.locate(name) for name in (*scene.frames, *scene.anchored_frames)}
    objects, world = [], Fields()
    for item in scene.obstacles:
        if item.name == OCTOMAP_NAME and isinstance(item.shapes[0], OctoMap):
            world["octomap"] = write_octomap(
                item.frame, item.shapes, lambda data: base64.b64encode(data).decode()
            )
        else:
            objects.append(write_object(item.name, item.frame, item.shapes) | _motion(item))
    padding = {"link_padding": write_padding(scene.link_padding)} if scene.link_padding else {}
    return padding | {
        "robot_state": write_state(scene.joints, [write_held(item) for item in scene.held]),
        "fixed_frame_transforms": [write_frame(name, *anchor) for name, anchor in anchors.items()],
        "allowed_collision_matrix": write_matrix(scene.allowed_collisions),
        "world": {"collision_objects": objects} | world,
    }


def write_octomap(frame: str, shapes: Sequence[Shape], write_data: Callable[[bytes], Any]) -> Fields:
    """An OctomapWithPose."""
    if len(shapes) != 1 or not isinstance(shape := shapes[0], OctoMap) or not shape.source:
        raise Unsupported("a PlanningScene can only hold one octomap, as it was read")
    tree = shape.source._asdict() | {"data": write_data(shape.source.data)}
    return {"header": {"frame_id": frame}, "origin": write_pose(shape.pose), "octomap": tree}


def write_padding(padding: Mapping[str, float]) -> list[Fields]:
    return [{"link_name": link, "padding": length} for link, length in padding.items()]


def _motion(item: Obstacle) -> Fields:
    motion = {"velocity": list(item.velocity), "margin_rate": item.margin_rate, "age": item.age}
    return motion if item.moving else {}


def to_json(message: Fields, write_mesh: Callable[[Mesh], Any] | None = None) -> str:
    """The message as JSON, with its meshes spelt out unless `write_mesh` stands something in for them."""
    return json.dumps(message, default=write_mesh or spell_mesh)


def spell_mesh(mesh: Mesh) -> Fields:
    return {"vertices": mesh.vertices.tolist(), "triangles": mesh.triangles.tolist()}


def write_pose(pose: Pose) -> Fields:
    return {"position": list(pose.position), "orientation": list(pose.quat_xyzw)}


def write_frame(name: str, parent: str, pose: Pose) -> Fields:
    transform = {"translation": list(pose.position), "rotation": list(pose.quat_xyzw)}
    return {"header": {"frame_id": name}, "child_frame_id": parent, "transform": transform}


def write_object(
    name: str,
    frame: str,
    shapes: Iterable[Shape],
    pose: Pose = IDENTITY,
    subframes: Mapping[str, Pose] | None = None,
) -> Fields:
    """A CollisionObject. `pose` and the shapes are in `frame`, the subframes in `pose`."""
    message: Fields = {"id": name, "header": {"frame_id": frame}}
    if pose != IDENTITY:
        message["pose"] = write_pose(pose)
    for shape in shapes:
        key, poses_key, content = _shape(shape)
        message.setdefault(key, []).append(content)
        inner = shape.pose if pose == IDENTITY else pose.inverse() * shape.pose
        message.setdefault(poses_key, []).append(write_pose(inner))
    if subframes:
        message.update(subframe_names=list(subframes), subframe_poses=[*map(write_pose, subframes.values())])
    return message


def _shape(shape: Shape) -> tuple[str, str, Any]:
    if isinstance(shape, Cloud):
        raise Unsupported("a PlanningScene cannot hold a point cloud; in ROS, those come from cameras")
    if isinstance(shape, Mesh):
        return "meshes", "mesh_poses", shape
    if isinstance(shape, Plane):
        return "planes", "plane_poses", {"coef": [0.0, 0.0, 1.0, 0.0]}
    if isinstance(shape, Box):
        kind, size = BOX, list(shape.size)
    elif isinstance(shape, Sphere):
        kind, size = SPHERE, [shape.radius]
    else:
        kind, size = CYLINDER if isinstance(shape, Cylinder) else CONE, [shape.height, shape.radius]
    return "primitives", "primitive_poses", {"type": kind, "dimensions": size}


def write_held(
    item: HeldObject, pose: Pose = IDENTITY, subframes: Mapping[str, Pose] | None = None
) -> Fields:
    """An AttachedCollisionObject."""
    return {
        "link_name": item.link,
        "object": write_object(item.name, item.frame or item.link, item.shapes, pose, subframes),
        "touch_links": list(item.touch_links),
        "weight": item.weight,
    }


def write_state(joints: Mapping[str, float], attached: Sequence[Fields] = ()) -> Fields:
    """A RobotState."""
    return {
        "joint_state": {"name": list(joints), "position": list(joints.values())},
        "attached_collision_objects": list(attached),
    }


def write_matrix(rules: AllowedCollisionMatrix, names: Iterable[str] = ()) -> Fields:
    """An AllowedCollisionMatrix with a row for each of `names`, and for each body of a pair in the rules."""
    rows = sorted(set(names).union(*rules.allowed, *rules.forbidden))
    defaults = dict(sorted(rules.defaults))
    return {
        "entry_names": rows,
        "entry_values": [{"enabled": [a != b and rules.allows(a, b) for b in rows]} for a in rows],
        "default_entry_names": list(defaults),
        "default_entry_values": list(defaults.values()),
    }
