"""A spelt-out mesh's numbers skip the YAML parser, and must be those that it would have read."""

import json

import numpy as np
import pytest
import trimesh
import yaml

from stride_ros import Scene
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import parse_yaml
from stride_ros.formats.scene.mesh_tables import parse_scene_yaml

BALL = trimesh.creation.icosphere(1, 0.05)
SHAPES = [
    (scale * BALL.vertices, BALL.faces[:count]) for scale, count in [(1, 40), (1, 80), (1e-5, 80), (1, 80)]
]
WRITERS = {
    "JSON": json.dumps,
    "tight JSON": lambda message: json.dumps(message, separators=(",", ":")),
    "indented JSON": lambda message: json.dumps(message, indent=2),
    "block": lambda message: yaml.safe_dump(message, sort_keys=False),
    "rows": lambda message: yaml.safe_dump(message, default_flow_style=None, width=200),
    "Windows": lambda message: yaml.safe_dump(message).replace("\n", "\r\n"),
}


def message(axes=None):
    def mesh(vertices, triangles):
        if not axes:
            return {"vertices": vertices.tolist(), "triangles": triangles.tolist()}
        return {
            "triangles": [{"vertex_indices": row} for row in triangles.tolist()],
            "vertices": [{axis: row["xyz".index(axis)] for axis in axes} for row in vertices.tolist()],
        }

    objects = [{"id": f"ball {n}", "meshes": [mesh(*shape)]} for n, shape in enumerate(SHAPES)]
    return {"world": {"collision_objects": objects}}


def contents(scene):
    return [(x.name, x.shapes[0].vertices.tolist(), x.shapes[0].triangles.tolist()) for x in scene.obstacles]


@pytest.mark.parametrize("axes", [None, "xyz", "yzx"])
@pytest.mark.parametrize("writer", WRITERS)
def test_every_layout_is_read_exactly_and_without_the_parser(tmp_path, writer, axes):
    (path := tmp_path / "a.yaml").write_text(text := WRITERS[writer](message(axes)))
    for item in parse_scene_yaml(text, path)["world"]["collision_objects"]:
        assert {*map(type, item["meshes"][0].values())} == {np.ndarray}
    expected = [(f"ball {n}", *(table.tolist() for table in shape)) for n, shape in enumerate(SHAPES)]
    assert contents(Scene.load(path)) == expected


ROWS = "[[0, 1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 5], [4, 5, 6]]"


@pytest.mark.parametrize(
    "text",
    [
        f"# triangles: {ROWS}\nname: a",
        f"name: 'triangles: {ROWS}'",
        f"a: [{{triangles: {ROWS}, vertices: {ROWS}, dimensions: [1, 1, 1]}}]",
        f"a: [{{triangles: {ROWS[:-1]},  [5, 6, 7]], vertices: []}}]",
        f"a: [{{triangles: {ROWS.replace('6', '010')}, vertices: []}}]",
        f"a: [{{triangles: {ROWS.replace('6', '1e9')}, vertices: []}}]",
        f"a: [{{triangles: {ROWS.replace('6', '6.5_5')}, vertices: []}}]",
        f"a: [{{triangles: {ROWS.replace('6', '6 m')}, vertices: []}}]",
        f"a: [{{triangles: {ROWS.replace('], [', ', ')}, vertices: []}}]",
        f"a: &a [{{triangles: {ROWS}, vertices: []}}]\nb: *a",
        f"a: {{triangles: {ROWS}, vertices: {ROWS}}}",
        "triangles: " + ("1" + "-" * 190 + " ") * 3,
    ],
)
def test_what_only_looks_like_a_table_is_left_to_the_parser(text):
    assert parse_scene_yaml(text, "a") == parse_yaml(text, "a")


def test_a_fault_after_a_table_is_given_its_own_line():
    text = WRITERS["block"](message("xyz")) + "world: again"
    with pytest.raises(MalformedFile, match=f"line {len(text.splitlines())},"):
        parse_scene_yaml(text, "a")


def test_damaged_text_is_read_or_refused_as_by_the_parser():
    def outcome(parse, text):
        try:
            return contents(Scene.from_message(parse(text, "a")))
        except MalformedFile as error:
            return str(error)

    random = np.random.default_rng(0)
    whole = message("xyz")
    del whole["world"]["collision_objects"][1:]
    for write in WRITERS.values():
        text = write(whole)
        for at in random.integers(len(text), size=40):
            damaged = text[:at] + random.choice(["", *"-.e0 ,\n#]x"]) + text[at + random.integers(2) :]
            assert outcome(parse_scene_yaml, damaged) == outcome(parse_yaml, damaged)
