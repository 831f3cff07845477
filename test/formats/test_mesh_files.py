"""Mesh files, whole and damaged."""

import json
import struct

import numpy as np
import pytest
import trimesh

from stride_ros.errors import MalformedFile
from stride_ros.formats.mesh.prepared import MAX_BYTES
from stride_ros.formats.mesh.reader import read_mesh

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
    assert sorted(map(tuple, pyramid.vertices)) == sorted(corners)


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
        ("box.dae", b'<triangles count="12"', b'<triangles count="13"', "13 triangles, of which 12"),
        ("box.dae", b'url="#geometry0"', b'url="other.dae#wall"', "other.dae#wall"),
        ("box.dae", b"-0.25", b"NaN", "finite numbers"),
        ("box.dae", b"<instance_geometry", b'<instance_node url="#node0"/><instance_geometry', "itself"),
        ("text.stl", b"endloop", b"vertex 0 0 0\nvertex 0 0 1\nvertex 0 1 0\nendloop", "damaged"),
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
    with pytest.raises(MalformedFile, match=r"must end in one of \.stl"):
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


def collada(
    nodes, library="", surface='<triangles count="1">{}<p>0 1 2</p></triangles>', points="0 0 0 1 0 0 0 1 0"
):
    """A file whose one geometry is #part. Its material is broken, which is no fault of its shape."""
    surface = surface.format('<input semantic="VERTEX" source="#corners" offset="0"/>')
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
      <asset><up_axis>Y_UP</up_axis></asset>
      <library_materials><material id="paint"><instance_effect url="#lost"/></material></library_materials>
      <library_geometries><geometry id="part"><mesh>
        <source id="points"><float_array id="numbers" count="{len(points.split())}">{points}</float_array>
          <technique_common><accessor source="#numbers" count="{len(points.split()) // 3}" stride="3">
            <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
          </accessor></technique_common></source>
        <vertices id="corners"><input semantic="POSITION" source="#points"/></vertices>{surface}
      </mesh></geometry></library_geometries>{library}
      <library_visual_scenes><visual_scene id="all">{nodes}</visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#all"/></scene></COLLADA>""".encode()


PART = '<instance_geometry url="#part"/>'


def test_every_collada_part_stands_where_its_nodes_put_it(tmp_path):
    skin = '<controller id="rigged"><skin source="#part"/></controller>'
    nodes = f"""
      <node><translate>0 0 1</translate>
        <node id="inner"><rotate>0 0 1 90</rotate><scale>2 2 2</scale>{PART}</node>
        <node><lookat>1 0 0 0 0 0 0 0 1</lookat><instance_camera url="#none"/></node></node>
      <node><translate>0 0 2,5</translate><instance_node url="#inner"/></node>
      <node><translate>0 0 3</translate><instance_controller url="#rigged"/></node>"""
    mesh = read(tmp_path / "a.dae", collada(nodes, f"<library_controllers>{skin}</library_controllers>"))
    turned, plain = [(0, 0), (0, 2), (-2, 0)], [(0, 0), (1, 0), (0, 1)]
    expected = [[(*xy, z) for xy in outline] for outline, z in ((turned, 1), (turned, 2.5), (plain, 3))]
    assert np.allclose(sorted(mesh.triangles.tolist(), key=lambda t: t[0][2]), expected, atol=1e-6)


def test_nodes_that_multiply_are_refused_before_they_are_spelt_out(tmp_path):
    levels = "".join(
        f"""<node id="n{n}">{2 * f'<instance_node url="#n{n + 1}"/>'}</node>""" for n in range(60)
    )
    library = f'<library_nodes>{levels}<node id="n60">{PART}</node></library_nodes>'
    with pytest.raises(MalformedFile, match="20,000 nodes"):
        read(tmp_path / "a.dae", collada('<node><instance_node url="#n0"/></node>', library))


def test_a_polygon_with_a_hole_is_not_left_out(tmp_path):
    surface = '<polygons count="2">{}<p>0 1 2</p><ph><p>0 1 2</p><h>0 1 2</h></ph></polygons>'
    with pytest.raises(MalformedFile, match="holes"):
        read(tmp_path / "a.dae", collada(f"<node>{PART}</node>", surface=surface))


@pytest.mark.parametrize("name", ["a.obj", "a.ply", "a.dae"])
def test_a_concave_face_keeps_its_notch(tmp_path, name):
    rows, face = ["2 0 0", "2 1 0", "1 1 0", "1 2 0", "0 2 0", "0 0 0"], "0 1 2 3 4 5"
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    content = {
        "a.obj": ("".join(f"v {row}\n" for row in rows) + "f 1 2 3 4 5 6").encode(),
        "a.ply": (
            f"ply\nformat ascii 1.0\nelement vertex 6\n{properties}element face 1\n"
            "property list uchar int vertex_indices\nend_header\n" + "\n".join([*rows, f"6 {face}"])
        ).encode(),
        "a.dae": collada(
            f"<node><scale>1 1 -1</scale>{PART}</node>",
            surface=f'<polylist count="1">{{}}<vcount>6</vcount><p>{face}</p></polylist>',
            points=" ".join(rows),
        ),
    }
    assert read(tmp_path / name, content[name]).area == pytest.approx(3)


def test_an_obj_may_indent_and_count_back_from_its_latest_vertex(tmp_path):
    part = "o caf\xe9\r\n  v 0 0 {0}\r\nv\t1 0 {0}\r\nv 0 1 {0} # last\r\n\tf -3/1 -2/1 \\\r\n-1/1\r\n"
    mesh = read(tmp_path / "a.obj", (part.format(1) + part.format(2)).encode("latin-1"))
    assert mesh.triangles[:, :, 2].tolist() == [[1, 1, 1], [2, 2, 2]] and mesh.area == 1


def test_a_gltf_node_may_have_a_camera_or_two_parents_but_not_hold_itself(tmp_path):
    model = json.loads(BOX.scene().export(file_type="gltf", embed_buffers=True)["model.gltf"])
    model["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "aspectRatio": 1}}]
    model["nodes"] = [
        {"mesh": 0, "camera": 0},
        *({"children": [0], "translation": [x, 0, 0]} for x in (1, 3)),
    ]
    model["scenes"] = [{"nodes": [1, 2]}]
    assert read(tmp_path / "a.gltf", json.dumps(model).encode()).bounds[:, 0].tolist() == [0.75, 3.25]
    model["nodes"][0]["children"] = [1]
    with pytest.raises(MalformedFile, match="contains itself"):
        read(tmp_path / "a.gltf", json.dumps(model).encode())
