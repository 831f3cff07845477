"""Messages that are read from their bytes, against rclpy's own reading."""

import struct
from array import array

import numpy as np
import pytest
from ros_nodes import Graph

import moveit_messages as mm  # isort: skip
from moveit_msgs.msg import CollisionObject, PlanningScene
from moveit_msgs.srv import ApplyPlanningScene
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from rosidl_parser import definition as idl
from shape_msgs import msg as shapes

from stride_ros.errors import InvalidInput
from stride_ros.nodes.messages import _layout, to_dict
from stride_ros.nodes.raw_services import create_raw_service
from stride_ros.nodes.serialized import read_serialized


def filled(kind, random):
    """A message with something random in every field."""

    def value(slot, inner):
        if isinstance(slot, idl.AbstractNestedType):
            count = slot.size if isinstance(slot, idl.Array) else random.integers(4)
            return [value(slot.value_type, inner) for _ in range(count)]
        if inner:
            return filled(inner, random)
        if isinstance(slot, idl.AbstractString):
            return "aé b/"[: random.integers(6)]
        makers = {"boolean": lambda n: n > 50, "octet": lambda n: bytes([n]), "double": lambda n: n / 7}
        return (makers | {"float": float}).get(slot.typename, int)(int(random.integers(100)))

    fields = zip(_layout(kind).items(), kind.SLOT_TYPES, strict=True)
    return kind(**{key: value(slot, inner) for (key, (inner, *_)), slot in fields})


def plain(value):
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in sorted(value.items())}
    if isinstance(value, list | array | np.ndarray):
        return [plain(inner) for inner in value]
    return value.item() if isinstance(value, np.generic) else value


@pytest.mark.parametrize("seed", range(10))
def test_every_field_of_a_scene_is_read_as_rclpy_reads_it(seed):
    data = serialize_message(filled(PlanningScene, np.random.default_rng(seed)))
    expected = to_dict(deserialize_message(data, PlanningScene))
    assert repr(plain(read_serialized(PlanningScene, data))) == repr(plain(expected))


def test_big_endian_bytes():
    data = bytes(4) + struct.pack(">4I I 4x 3d", 1, 0, 1, 2, 1, 0.5, 1.5, 2.5)
    assert plain(read_serialized(shapes.Mesh, data)) == plain(to_dict(deserialize_message(data, shapes.Mesh)))


def test_damaged_bytes_and_too_many_objects_are_refused():
    data = serialize_message(mm.floor_mesh(3))
    for end in range(len(data) - 3):
        with pytest.raises(InvalidInput, match="damaged"):
            read_serialized(CollisionObject, data[:end])
    world = type(PlanningScene().world)
    with pytest.raises(InvalidInput, match="100,001 collision_objects are more than the limit"):
        read_serialized(world, b"\0\1\0\0" + struct.pack("<I", 100_001) + bytes(200_000))


def test_a_raw_service_gets_the_requests_bytes():
    scene, heard = mm.scene_of(mm.box(), mm.floor_mesh(4)), []

    def respond(data, response):
        heard.append(plain(read_serialized(ApplyPlanningScene.Request, data)["scene"]))
        response.success = True
        return response

    with Graph() as graph:
        create_raw_service(
            graph.node, ApplyPlanningScene, "apply_planning_scene", respond, QoSProfile(depth=9)
        )
        assert all(mm.apply(graph, scene) for _ in range(20))
    assert heard == [plain(to_dict(scene))] * 20
