"""Geometry whose size or place shows that it is not in metres."""

import numpy as np
import pytest
import trimesh
from trimesh.creation import annulus, box, cylinder

from stride_ros import HeldObject, Mesh, Robot, Scene
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.scene.cloud_files import pcd_bytes


def room(x, y, z, thickness=0.2):
    """A floor and four walls."""
    parts = [box((x, y, thickness))]
    for side in -0.5, 0.5:
        parts.append(box((thickness, y, z)).apply_translation((side * x, 0, z / 2)))
        parts.append(box((x, thickness, z)).apply_translation((0, side * y, z / 2)))
    return trimesh.util.concatenate(parts)


NOT_METRES = {
    "wall in mm": box((2000, 20, 1000)),
    "wall in cm": box((200, 2, 100)),
    "wall in inches": box((79, 1, 40)),
    "40 mm cube": box((40, 40, 40)),
    "40 mm plate": box((40, 20, 3)),
    "12 mm cube": box((12, 12, 12)),
    "30 mm pin": cylinder(3, 30),
    "far screw": cylinder(1, 5).apply_translation((450, 0, 300)),
}
METRES = {
    "part": box((0.04, 0.02, 0.003)).apply_translation((3, 2, 1)),
    "room as one box": box((12, 9, 3.5)),
    "room": room(8, 6, 3),
    "hall": room(45, 25, 9),
    "floor": box((40, 40, 0.1)),
    "turned room": box((8, 6, 3)).apply_transform(trimesh.transformations.rotation_matrix(0.5, (0, 0, 1))),
    "tank": cylinder(1.5, 5),
    "round room": trimesh.Trimesh((drum := cylinder(5, 3)).vertices, drum.faces[:, ::-1]),
}
SMALL_PARTS = {
    "M6 nut": annulus(3, 5.8, 5, sections=6),
    "washer": annulus(3.2, 6, 1.6),
    "dowel": cylinder(3, 18),
    "shim": box((15, 10, 1)),
}


def scene_of(mesh):
    return Scene.from_message({"world": {"collision_objects": [{"id": "thing", "meshes": [mesh]}]}})


def load(path, mesh, **scale):
    mesh.export(path)
    return scene_of({"resource": str(path), **scale}).obstacles[0].shapes[0]


def scan(path, mesh, count, **scale):
    path.write_bytes(pcd_bytes(trimesh.sample.sample_surface(mesh, count, seed=0)[0]))
    return Scene.load(path, **scale).obstacles[0].shapes[0]


@pytest.mark.parametrize("name", NOT_METRES)
def test_a_file_that_is_not_in_metres_is_refused_until_it_has_a_scale(tmp_path, name):
    mesh = NOT_METRES[name]
    for path in (tmp_path / f"a.{suffix}" for suffix in ("stl", "ply", "obj", "dae", "glb")):
        with pytest.raises(MalformedFile, match="not in metres"):
            load(path, mesh)
    assert np.allclose(load(path, mesh, dimensions=[0.001] * 3).vertices.max(axis=0), mesh.bounds[1] / 1000)
    with pytest.raises(MalformedFile, match="not in metres"):
        scan(tmp_path / "a.pcd", mesh, 3000)
    assert scan(tmp_path / "a.pcd", mesh, 3000, cloud_scale=0.001).points.max() <= 1


@pytest.mark.parametrize("name", METRES)
def test_rooms_and_parts_in_metres_need_no_scale(tmp_path, name):
    assert np.allclose(load(tmp_path / "a.stl", METRES[name]).vertices.max(axis=0), METRES[name].bounds[1])
    assert len(scan(tmp_path / "a.pcd", METRES[name], 200_000).points) == 200_000


@pytest.mark.parametrize("name", SMALL_PARTS)
def test_a_small_part_in_millimetres_does_not_pass_for_a_room(tmp_path, name):
    with pytest.raises(MalformedFile, match="not in metres"):
        load(tmp_path / "a.stl", SMALL_PARTS[name])
    assert load(tmp_path / "a.stl", SMALL_PARTS[name], dimensions=[0.001] * 3).vertices.max() < 0.01


def test_a_message_with_a_files_millimetres_is_refused():
    for mesh in *SMALL_PARTS.values(), box((150, 80, 40)), annulus(35, 40, 95):
        with pytest.raises(MalformedFile, match="not in metres"):
            scene_of({"vertices": mesh.vertices, "triangles": mesh.faces})
    for mesh in METRES.values():
        assert scene_of({"vertices": mesh.vertices, "triangles": mesh.faces}).obstacles


def test_a_scale_of_one_settles_a_doubt_but_not_a_certainty(tmp_path):
    assert load(tmp_path / "a.stl", box((30, 20, 10)), dimensions=[1, 1, 1]).vertices.max() == 15
    wall = box((500, 20, 400))
    with pytest.raises(MalformedFile, match="not in metres"):
        load(tmp_path / "a.stl", wall, dimensions=[1, 1, 1])
    with pytest.raises(MalformedFile, match="not in metres"):
        scene_of({"vertices": wall.vertices.tolist(), "triangles": wall.faces.tolist()})


def test_a_few_stray_points_do_not_condemn_a_cloud(tmp_path):
    points = np.random.default_rng(0).uniform(0.3, 1, (1000, 3))
    points[:5] *= 100
    (path := tmp_path / "a.pcd").write_bytes(pcd_bytes(points))
    assert len(Scene.load(path).obstacles[0].shapes[0].points) == 1000


def test_what_an_arm_holds_or_is_made_of_must_be_smaller_than_a_room(tmp_path):
    (tip := box((15, 6, 4))).export(tmp_path / "tip.stl")
    with pytest.raises(InvalidInput, match="not in metres"):
        HeldObject("tip", "hand", Mesh(tip.vertices, tip.faces))
    (urdf := tmp_path / "arm.urdf").write_text(
        """<robot name="arm"><link name="base"/><link name="tip">
        <collision><geometry><mesh filename="tip.stl" scale="1 1 1"/></geometry></collision></link>
        <joint name="turn" type="revolute"><parent link="base"/><child link="tip"/>
        <limit lower="-1" upper="1" effort="1" velocity="1"/></joint></robot>"""
    )
    (tmp_path / "arm_joint_limits.yaml").write_text(
        "joint_limits: {turn: {has_acceleration_limits: true, max_acceleration: 1}}"
    )
    with pytest.raises(MalformedFile, match=r"tip\.stl.*not in metres"):
        Robot.load(str(urdf))
