"""Scenes with many objects: those past the limit, and those that repeat one mesh."""

import json
from itertools import count

import numpy as np
import pytest
import trimesh
import yaml

from stride_ros import Box, Obstacle, Robot, Scene
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.live.updates import apply_update
from stride_ros.formats.mesh import reader
from stride_ros.formats.scene import object_count, scene_text
from stride_ros.scene.live.scene import LiveScene

BOX = {"primitives": [{"type": "box", "dimensions": [1, 1, 1]}]}
RING = trimesh.creation.torus(0.04, 0.01, major_sections=6, minor_sections=4)
WRITERS = {
    "json": json.dumps,
    "tight json": lambda scene: json.dumps(scene, separators=(",", ":")),
    "block yaml": lambda scene: yaml.dump(json.loads(json.dumps(scene)), sort_keys=False),
    "flow yaml": lambda scene: yaml.dump(scene, default_flow_style=True, sort_keys=False),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_file_is_refused_before_parsing_only_if_its_objects_pass_the_limit(write, tmp_path, monkeypatch):
    def load(objects):
        held = [{"link_name": "hand", "object": {"id": "cup", **BOX}}]
        items = [{"id": f"box {n}", "header": {"frame_id": "world"}, **BOX} for n in range(objects)]
        scene = {
            "robot_state": {"attached_collision_objects": held},
            "world": {"collision_objects": items},
            "object_colors": [{"id": item["id"]} for item in items],
        }
        (tmp_path / "scene.yaml").write_text(write(scene).replace("objects:\n", "objects:\n# - id: old\n"))
        return Scene.load(tmp_path / "scene.yaml")

    monkeypatch.setattr(object_count, "MOST_OBSTACLES", 5)
    assert len(load(5).obstacles) == 5
    monkeypatch.setattr("stride_ros.scene.scene.parse_scene_yaml", pytest.fail)
    with pytest.raises(MalformedFile, match=r"scene\.yaml: 6 collision_objects are more than the limit of 5"):
        load(6)


def test_scene_text_past_the_limit_is_refused_before_any_object_is_read(tmp_path, monkeypatch):
    (tmp_path / "big.scene").write_text("big\n" + "* box\n0\n" * 100_001 + ".\n")
    monkeypatch.setattr(scene_text, "_object", pytest.fail)
    with pytest.raises(MalformedFile, match="100,001 objects are more than the limit of 100,000"):
        Scene.load(tmp_path / "big.scene")


def test_an_endless_generator_is_refused():
    box = Obstacle("box", Box((1, 1, 1)))
    with pytest.raises(InvalidInput, match="more than the limit of 100,000"):
        Scene(box for _ in count())


def test_a_file_that_many_objects_name_is_parsed_once_for_each_load(tmp_path, monkeypatch):
    loads, real, scales = [], reader.load_prepared, [(1, 1, 1), (2, 1, 0.5), (1, 1, 1), (-1, 1, 1)]
    monkeypatch.setattr(reader, "load_prepared", lambda prepared: loads.append(1) or real(prepared))
    objects = [
        {"id": n, "meshes": [{"resource": "ring.stl", "dimensions": s}], "pose": {"position": [n, 0, 0]}}
        for n, s in enumerate(scales)
    ]
    (tmp_path / "scene.json").write_text(json.dumps({"world": {"collision_objects": objects}}))
    for size in 1, 2:
        trimesh.Trimesh(size * RING.vertices, RING.faces).export(tmp_path / "ring.stl")
        meshes = [item.shapes[0] for item in Scene.load(tmp_path / "scene.json").obstacles]
        assert len(loads) == size and meshes[0].index is meshes[2].index
        for n, (mesh, scale) in enumerate(zip(meshes, scales, strict=True)):
            assert mesh.pose.position == (n, 0, 0)
            np.testing.assert_allclose(
                np.ptp(mesh.vertices, axis=0), size * RING.extents * np.abs(scale), 1e-6
            )


def test_repeated_triangles_are_one_mesh_in_every_spelling(tmp_path):
    vertices, triangles = RING.vertices.tolist(), RING.faces.tolist()
    lists = {"vertices": vertices, "triangles": triangles}
    maps = {
        "vertices": [dict(zip("zyx", point[::-1], strict=True)) for point in vertices],
        "triangles": [{"vertex_indices": row} for row in triangles],
    }
    texts = {"vertices": [list(map(repr, point)) for point in vertices], "triangles": triangles}
    objects = [{"id": n, "meshes": [mesh]} for n, mesh in enumerate([lists, lists, maps, texts])]
    (tmp_path / "scene.yaml").write_text(yaml.dump({"world": {"collision_objects": objects}}))
    rows = [" ".join(map(repr, row)) for row in vertices + triangles]
    shapes = [f"1\nmesh\n{len(vertices)} {len(triangles)}\n{gap.join(rows)}" for gap in ("\n", "\n", "\n\n")]
    parts = [f"* {n}\n{shape}\n{n} 0 0\n0 0 0 1\n0 0 0 0\n" for n, shape in enumerate(shapes)]
    (tmp_path / "rings.scene").write_text(f"rings\n{''.join(parts)}.\n")
    scenes = [Scene.load(tmp_path / name) for name in ("scene.yaml", "rings.scene")]
    meshes = [item.shapes[0] for scene in scenes for item in scene.obstacles]
    assert len(meshes) == 7 and len({mesh.index for mesh in meshes}) == 1
    assert (meshes[0].vertices.tolist(), meshes[0].triangles.tolist()) == (vertices, triangles)


def test_a_missing_object_among_many_gets_a_short_error():
    objects = [
        {"id": f"box {n}", "subframe_names": ["a/b"], "subframe_poses": [{}], **BOX} for n in range(500)
    ]
    live = LiveScene.of(Robot.load("panda"), Scene.from_message({"world": {"collision_objects": objects}}))
    assert list(live.world.parts("box 7")[3]) == ["a/b"] and not live.world.fixed
    removal = {"is_diff": True, "world": {"collision_objects": [{"id": "cup", "operation": "remove"}]}}
    (fault,) = apply_update(live, removal, dict)[1]
    assert fault.endswith("box 28, box 29, 470 more")
