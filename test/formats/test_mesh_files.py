"""Mesh files, whole and damaged."""

import json
import struct

import numpy as np
import pytest
import trimesh

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.meshes import MAX_BYTES, read_mesh

BOX = trimesh.creation.box([0.5, 0.25, 1.5])
FORMS = {
    "text.stl": BOX.export(file_type="stl_ascii").encode(),
    "binary.stl": BOX.export(file_type="stl"),
    "text.ply": BOX.export(file_type="ply", encoding="ascii"),
    "binary.ply": BOX.export(file_type="ply"),
    "box.dae": BOX.export(file_type="dae"),
    "box.glb": BOX.export(file_type="glb"),
}


def read(path, content, scale=(1, 1, 1)):
    path.write_bytes(content)
    return trimesh.Trimesh(*read_mesh(path, scale))


@pytest.mark.parametrize("name", FORMS)
def test_a_file_that_is_cut_short_never_gives_part_of_its_mesh(tmp_path, name):
    content = FORMS[name]
    assert read(tmp_path / name, content).volume == pytest.approx(BOX.volume)
    for size in range(0, len(content) - 10, len(content) // 50):
        with pytest.raises(MalformedFile, match=name):
            read(tmp_path / name, content[:size])


def test_a_ply_may_mix_triangles_and_quads_among_other_properties(tmp_path):
    header = (
        "ply\nformat binary_big_endian 1.0\ncomment a pyramid\nelement vertex 5\nproperty uchar red\n"
        "property double x\nproperty double y\nproperty double z\n"
        "element face 5\nproperty list uint8 uint32 vertex_index\nproperty float quality\nend_header\n"
    )
    corners = (0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 3)
    faces = (0, 1, 4), (3, 2, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)
    rows = [struct.pack(">B3d", 255, *corner) for corner in corners]
    rows += [struct.pack(f">B{len(face)}If", len(face), *face, 0.5) for face in faces]
    pyramid = read(tmp_path / "pyramid.ply", header.encode() + b"".join(rows))
    assert pyramid.is_watertight and pyramid.volume == pytest.approx(1)
    assert np.array_equal(pyramid.vertices, corners)


@pytest.mark.parametrize(
    ("name", "old", "new", "text"),
    [
        ("text.ply", b"\n3 1 3 0", b"\n3 1 3 8", "none of its 8 vertices"),
        ("text.ply", b"\n3 1 3 0", b"\n3 1 3 0\n3 1 3 0", "more data"),
        ("text.ply", b"face 12", b"face 4000000000", "cut short"),
        ("box.dae", b"<p>", b"<p>0.5 ", "whole numbers"),
        pytest.param("box.dae", b"</node>", b"<node>" * 256 + b"</node>" * 257, "256 levels", id="deep"),
        ("text.ply", b"-0.25000000", b"nan", "not finite"),
        ("box.glb", b'"mode":4', b'"mode":6', "uncompressed triangles"),
    ],
)
def test_damage_is_named(tmp_path, name, old, new, text):
    with pytest.raises(MalformedFile, match=text):
        read(tmp_path / name, FORMS[name].replace(old, new))


def test_a_cut_is_found_behind_a_long_name(tmp_path):
    content = FORMS["text.stl"].replace(b"solid ", b"solid " + b"C:/parts" * 40, 1)
    with pytest.raises(MalformedFile, match="cut short"):
        read(tmp_path / "text.stl", content[:1200])


def test_a_collada_file_in_other_units_needs_a_scale(tmp_path):
    content = FORMS["box.dae"].replace(b"<up_axis>", b'<unit name="inch" meter="0.0254"/><up_axis>')
    with pytest.raises(MalformedFile, match=r"give the mesh the scale 0\.0254"):
        read(tmp_path / "box.dae", content)
    mirrored = read(tmp_path / "box.dae", content, (0.0254, -0.0254, 0.0254))
    assert mirrored.volume == pytest.approx(BOX.volume * 0.0254**3)


def test_a_gltf_root_places_and_scales_its_children(tmp_path):
    model = json.loads(BOX.scene().export(file_type="gltf", embed_buffers=True)["model.gltf"])
    model["nodes"] = [{"children": [1], "translation": [1, 0, 0], "scale": [2, 2, 2]}, {"mesh": 0}]
    model["scenes"] = [{"nodes": [0]}]
    bounds = read(tmp_path / "box.gltf", json.dumps(model).encode()).bounds
    assert bounds.tolist() == [[0.5, -0.25, -1.5], [1.5, 0.25, 1.5]]


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(MalformedFile, match=r"must end in \.stl"):
        read(tmp_path / "box.off", BOX.export(file_type="off").encode())


def test_a_file_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "big.stl", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(MalformedFile, match="256 MiB"):
        read_mesh(tmp_path / "big.stl")


def test_a_binary_stl_keeps_each_triangle_and_shares_their_corners(tmp_path):
    ball = trimesh.creation.icosphere(3)
    ball.export(tmp_path / "ball.stl")
    vertices, triangles = read_mesh(tmp_path / "ball.stl")
    assert np.array_equal(vertices[triangles], ball.triangles.astype(np.float32))
    assert len(vertices) == len(ball.vertices)
