"""Whatever is done to a message or a file, a reader returns or raises one of Stride's errors."""

import os
import random
import re
import subprocess
import sys
from contextlib import suppress
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from stride_ros.errors import InvalidInput, MalformedFile, Unsupported
from stride_ros.formats.files.documents import read_text, read_yaml
from stride_ros.formats.robot.srdf import parse_srdf
from stride_ros.formats.robot.urdf import parse_urdf
from stride_ros.locations import DATA
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.request import Request
from stride_ros.scene.scene import HeldObject, Scene
from stride_ros.trajectory.trajectory import Trajectory

SAMPLES = Path(__file__).parents[1] / "samples"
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


PANDA = parse_urdf(read_text(DATA / "urdf/panda.urdf"), "panda")
WORDS = ["", "0", "-1", "1e308", "nan", "9" * 5000, "[]", "{}", "*a", "&a", "!!set", '"', "<", ".", "²", "\0"]


@pytest.mark.parametrize(
    ("sample", "read"),
    [
        (SAMPLES / "workcell.scene", Scene.load),
        (SAMPLES / "reach.yaml", Request.load),
        (DATA / "urdf/panda.urdf", lambda path: parse_urdf(read_text(path), "urdf")),
        (DATA / "urdf/panda.srdf", lambda path: parse_srdf(read_text(path), "srdf", PANDA)),
    ],
)
def test_only_typed_errors_escape_from_damaged_text(tmp_path, sample, read):
    chance, parts, refused = random.Random(0), re.split(r"([\w.-]+)", sample.read_text()), 0
    for _ in range(150):
        damaged = parts.copy()
        damaged[chance.randrange(1, len(parts), 2)] = chance.choice(chance.choice([WORDS, parts]))
        (tmp_path / sample.name).write_text("".join(damaged))
        try:
            read(tmp_path / sample.name)
        except (MalformedFile, Unsupported):
            refused += 1
    assert 0 < refused < 150


def test_no_kind_of_file_crashes_its_reader_when_damaged():
    command = [
        sys.executable,
        SAMPLES.parent / "scripts/fuzz_files.py",
        "--read-only",
        "--count=5",
        "--seconds=300",
    ]
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert not run.returncode, run.stdout + run.stderr
    refused = [int(count) for count in re.findall(r"(\d+) refused", run.stdout)]
    assert len(refused) > 50 and 0 < sum(refused) < 5 * len(refused)


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (lambda: Scene.from_message({"world": {"collision_objects": [{}] * 100_001}}), "100,000"),
        (lambda: Scene(held=[HeldObject(f"tube {n}", "hand") for n in range(257)]), "256"),
        (lambda: Request("ready", [PoseGoal((0, 0, 1))] * 10_001), "10,000"),
    ],
)
def test_too_many_are_refused(build, text):
    with pytest.raises(InvalidInput, match=f"limit of {text}"):
        build()
