"""Whatever one value of a message is replaced by, a reader returns or raises one of Stride's errors."""

from contextlib import suppress
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.files.documents import read_yaml
from stride_ros.planning.request import Request
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

SAMPLES = Path(__file__).with_name("samples")
SCALARS = [None, True, 0, -1, 10**400, 1e308, nan, inf, "", "...", "text", b"\xff"]
COLLECTIONS = [[], [[]], [None], [{}], [1, 2], [[1], 2, 3], {}, {1: 2}, {"a"}, np.zeros(3), np.zeros((2, 2))]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def scene_with_everything():
    message = read_yaml(SAMPLES / "workcell_echo.yaml")
    message["allowed_collision_matrix"].update(default_entry_names=["can"], default_entry_values=[True])
    mesh = {"vertices": [[0, 0, 0], [0.01, 0, 0], {"y": 0.01}], "triangles": [{"vertex_indices": [0, 1, 2]}]}
    message["world"]["collision_objects"] += [
        {"id": "a", "meshes": [mesh], "subframe_names": ["tip"], "subframe_poses": [{}]},
        {"id": "b", "header": {"frame_id": "a/tip"}, "planes": [{"coef": [0, 0, 1, 0]}]},
        {"id": "a", "operation": "move", "pose": {"position": [1, 0, 0]}},
        {"id": "b", "operation": "remove"},
    ]
    return message


@pytest.mark.parametrize(
    ("kind", "build"),
    [
        (Scene, lambda: read_yaml(SAMPLES / "workcell.yaml")),
        (Scene, scene_with_everything),
        (Request, lambda: read_yaml(SAMPLES / "reach.yaml")),
        (Trajectory, lambda: Trajectory(["a"], [0, 1], *np.zeros((3, 2, 1))).to_message()),
    ],
)
@pytest.mark.filterwarnings("error")
def test_only_typed_errors_escape(kind, build):
    root = [build()]
    kind.from_message(root[0])
    for parent, key in list(places(root)):
        original = parent[key]
        for damage in SCALARS + COLLECTIONS:
            parent[key] = damage
            with suppress(MalformedFile, Unsupported):
                kind.from_message(root[0])
        parent[key] = original
