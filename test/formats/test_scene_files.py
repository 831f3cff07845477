"""PlanningScene messages and `.scene` text."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.scene.scene import HeldObject, Scene
from stride_ros.scene.shapes import Box, Cone, Cylinder, Pose, Sphere

SAMPLES = Path(__file__).parents[1] / "samples"
BALL = "primitives: [{type: sphere, dimensions: [0.1]}]"
QUARTER_TURN = "[0, 0, 1, 1]"
TEXT = (SAMPLES / "workcell.scene").read_text()


def objects(*items):
    return "world: {collision_objects: [" + ", ".join(f"{{{item}}}" for item in items) + "]}"


def read(text):
    return Scene.from_message(yaml.safe_load(text))


def centres(scene):
    return {o.name: [np.round(s.pose.position, 9).tolist() for s in o.shapes] for o in scene.obstacles}


@pytest.mark.parametrize("name", ["workcell.yaml", "workcell_echo.yaml", "workcell.scene"])
def test_every_form_gives_the_same_shapes(name):
    scene = Scene.load(SAMPLES / name)
    assert {o.name: o.shapes for o in scene.obstacles} == {
        "table": (Box((1.2, 0.8, 0.04), Pose((0.5, 0, -0.02), (0, 0, 0.6, 0.8))),),
        "can": (Cylinder(radius=0.03, height=0.12, pose=Pose((0.4, 0.1, 0.06))),),
    }
    assert scene.frames["table"] == Pose((0.5, 0, -0.02), (0, 0, 0.6, 0.8))
    if name.endswith("yaml"):
        assert scene.joints == {"shoulder": 0.25, "elbow": -1.5}
        assert scene.allowed == {("can", "hand")}
    else:
        assert scene.frames["can/lid"] == Pose((0.4, 0.1, 0.12))


def test_old_scene_text(tmp_path):
    rest = "\n1 2 3\n0 0 0 1\n0 0 0 0\n"
    shapes = ["sphere\n0.1", "cone\n0.1 0.5", "plane\n0 0 2 -1", "mesh\n3 1\n0 0 0\n1 0 0\n0 1 0\n2 0 1"]
    (tmp_path / "old.txt").write_text("(noname)+\n* odd parts\n4\n" + rest.join(shapes) + rest + ".\n")
    (obstacle,) = Scene.load(tmp_path / "old.txt").obstacles
    sphere, cone, plane, mesh = obstacle.shapes
    assert obstacle.name == "odd parts"
    assert (sphere, cone) == (Sphere(0.1, Pose((1, 2, 3))), Cone(0.1, 0.5, Pose((1, 2, 3))))
    assert plane.pose == Pose((1, 2, 3.5)) and mesh.triangles.tolist() == [[2, 0, 1]]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "ends before"),
        (TEXT[:-2], "line 24: the file ends before the '.'"),
        (TEXT + TEXT, "line 26: there is more"),
        (TEXT.replace("1.2 0.8", "1,2 0,8"), r"line 7 \('table'\).*'1,2'"),
        (TEXT.replace("cylinder", "tube"), r"line 16 \('can'\).*'tube'"),
        (TEXT.replace("* can", "* table"), "line 12.*earlier object"),
        (TEXT.replace("box\n1.2 0.8 0.04", "mesh\n9999999999 1"), "a vertex"),
        (TEXT.replace("1.2 0.8 0.04", "1.2 0.8"), "line 7.*3 numbers, not '1.2 0.8'"),
    ],
)
def test_refuses_scene_text(tmp_path, text, error):
    (tmp_path / "a.scene").write_text(text)
    with pytest.raises(MalformedFile, match=f"a.scene: .*{error}"):
        Scene.load(tmp_path / "a.scene")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.floats(-2, 2), min_size=4, max_size=4).filter(lambda c: np.linalg.norm(c[:3]) > 0.01))
def test_a_plane_satisfies_its_equation(coef):
    scene = Scene.from_message({"world": {"collision_objects": [{"id": "a", "planes": [{"coef": coef}]}]}})
    matrix = scene.obstacles[0].shapes[0].pose.matrix()
    np.testing.assert_allclose(coef @ matrix, [0, 0, np.linalg.norm(coef[:3]), 0], atol=1e-9)


def test_meshes_in_both_spellings_and_from_a_file(tmp_path):
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "crate.stl")
    meshes = (
        "{vertices: [[0, 0, 0], [1, 0, 0], [0, 1e-1, 0]], triangles: [[0, 1, 2]]},"
        "{vertices: [{x: 0}, {x: 1}, {y: 0.1}], triangles: [{vertex_indices: [0, 1, 2]}]},"
        "{resource: crate.stl, dimensions: [2, 1, 1]}"
    )
    (tmp_path / "a.yaml").write_text(objects(f"id: a, meshes: [{meshes}]"))
    lists, maps, file = Scene.load(tmp_path / "a.yaml").obstacles[0].shapes
    assert lists.vertices.tolist() == maps.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [0, 0.1, 0]]
    assert np.ptp(file.vertices, axis=0).tolist() == [2, 2, 3] and len(file.triangles) == 12


def test_operations_apply_in_order():
    scene = read(
        objects(
            f"id: cleared, {BALL}",
            "operation: remove",
            f"id: a, {BALL}, primitive_poses: [{{position: [1, 0, 0]}}]",
            f"id: a, {BALL}, primitive_poses: [{{position: [2, 0, 0]}}], operation: append",
            f"id: a, pose: {{position: [0, 0, 5], orientation: {QUARTER_TURN}}}, operation: 3",
            f"id: 7, {BALL}",
            f"id: 7, {BALL}, pose: {{position: [0, 3, 0]}}, operation: ADD",
            f"id: gone, {BALL}",
            'id: gone, operation: "\\x01"',
        )
    )
    assert centres(scene) == {"a": [[0, 0, 5], [0, 1, 5]], "7": [[0, 3, 0]]}
    assert scene.frames.keys() == {"a", "7"}


def test_objects_subframes_and_fixed_transforms_are_frames():
    fixed = "{header: {frame_id: bench}, child_frame_id: world, transform: {translation: [1, 0, 0]}}"
    scene = read(
        f"fixed_frame_transforms: [{fixed}]\n"
        + objects(
            f"id: a, header: {{frame_id: /bench}}, pose: {{orientation: {QUARTER_TURN}}}, {BALL},"
            "subframe_names: [tip], subframe_poses: [{position: [2, 0, 0]}]",
            f"id: b, header: {{frame_id: a/tip}}, pose: {{position: [0, 0, 3]}}, {BALL}",
            f"id: c, header: {{frame_id: wrist}}, pose: {{position: [0, 0, 4]}}, {BALL}",
            f"id: world, pose: {{position: [9, 9, 9]}}, {BALL}",
            f"id: d, header: {{frame_id: world}}, {BALL}",
        )
    )
    assert [*centres(scene).values()] == [[[1, 0, 0]], [[1, 2, 3]], [[0, 0, 4]], [[9, 9, 9]], [[0, 0, 0]]]
    assert [o.frame for o in scene.obstacles] == ["world", "world", "wrist", "", "world"]
    assert scene.frames["a/tip"].position == pytest.approx((1, 2, 0))
    assert scene.locate("bench") == ("", Pose((1, 0, 0)))
    assert scene.locate("c") == ("wrist", Pose((0, 0, 4)))
    assert scene.locate("world") == ("world", Pose())


def test_held_objects_and_moving_joints():
    scene = read(f"""robot_state:
      joint_state: {{name: [a, b, c], position: [0, 0, 0], velocity: [0.001, -0.5, .nan]}}
      attached_collision_objects:
        - {{link_name: hand, weight: 2, object: {{id: ball, pose: {{position: [0, 0, 1]}}, {BALL}}}}}""")
    assert scene.held == (HeldObject("ball", "hand", Sphere(0.1, Pose((0, 0, 1))), weight=2),)
    assert scene.moving_joints == ("b",)


def test_entries_go_before_defaults_and_a_false_default_before_a_true_one():
    scene = read("""allowed_collision_matrix:
      entry_names: [soft, hand, glass]
      entry_values: [[false, false, false], [false, false, true], [false, true, false]]
      default_entry_names: [soft, glass, blade]
      default_entry_values: [true, false, false]""")
    assert scene.allows("other", "soft") and scene.allows("hand", "glass")
    assert not any(scene.allows(*pair) for pair in [("soft", "hand"), ("soft", "blade"), ("hand", "other")])
    assert "blade" in scene.allowed_collisions.names and "other" not in scene.allowed_collisions.names


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "empty"),
        ("[1]", "must be a mapping"),
        ("goal_constraints: []", "a request, not a scene"),
        ("world: {colision_objects: []}", "world: .*did you mean 'collision_objects'"),
        ("world: {collision_objects: {id: a}}", "must be a list"),
        ("world: {collision_objects: ['...']}", "--full-length"),
        (objects(BALL), r"\[0\]: id is missing"),
        (objects("id: a"), "no primitives"),
        (objects(f"id: a, {BALL}", f"id: a, {BALL}"), r"\[1\] \('a'\): an earlier object"),
        (objects(f"id: a, {BALL}", "id: b, operation: remove"), "'b'; choose from a"),
        (objects(f"id: a, {BALL}, primitive_poses: [{{}}, {{}}]"), "primitive_poses has 2"),
        (objects(f"id: a, {BALL}, primitive_poses: [null]"), r"primitive_poses\[0\].*empty"),
        (objects(f"id: a, {BALL}, pose: {{position: {{x: .nan}}}}"), "pose: .*finite"),
        (objects(f"id: a, {BALL}, pose: {{position: null}}"), "pose: position"),
        (objects(f"id: a, {BALL}, pose: {{orientation: {{z: 1}}}}"), "needs its w"),
        (objects("id: a, primitives: [{type: tube}]"), r"box \(1\)"),
        (
            objects("id: shelf, primitives: [{type: 1, dimensions: [1, 1]}]"),
            r"^scene: world.collision_objects\[0\] \('shelf'\).primitives\[0\].dimensions: .*3 numbers",
        ),
        (objects("id: a, planes: [{coef: [0, 0, 0, 1]}]"), "normal"),
        (
            objects("id: a, meshes: [{vertices: [[0, 0, 0], '...']}]"),
            r"meshes\[0\].vertices: .*--full-length",
        ),
        (objects("id: a, meshes: [{resource: absent.stl}]"), "cannot find the mesh absent.stl"),
        ("robot_state: {joint_state: {name: [a, a], position: [1, 2]}}", "'a' appears more than once"),
        ("robot_state: {joint_state: {name: [a], position: []}}", "name has 1 entries but position has 0"),
        ("allowed_collision_matrix: {entry_names: [a, b], entry_values: [[0, 1], [0, 0]]}", "disagree"),
        ("allowed_collision_matrix: {entry_names: [a], entry_values: [['false']]}", "true or false"),
        ("fixed_frame_transforms: [{child_frame_id: a, transform: {translation: [1, 0, 0]}}]", "must name"),
    ],
)
def test_refuses_faults(text, error):
    with pytest.raises(MalformedFile, match=error):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "world: {octomap: {octomap: {data: [1]}}}",
        "link_scale: [{link_name: hand, scale: 1.1}]",
        "is_diff: true",
        "robot_state: {multi_dof_joint_state: {transforms: [{translation: [1, 0, 0]}]}}",
        "robot_state: {multi_dof_joint_state: {twist: [{linear: {x: 1}}]}}",
        "robot_state: {attached_collision_objects: [{link_name: a, object: {id: b, operation: 1}}]}",
        objects("id: a, primitives: [{type: 5}]"),
    ],
)
def test_refuses_what_it_would_ignore(text):
    with pytest.raises(Unsupported):
        read(text)


def test_a_picture_is_told_what_it_is_not(tmp_path):
    (path := tmp_path / "cell.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with pytest.raises(MalformedFile, match=r"cell\.png: is not a scene in YAML.*binary data"):
        Scene.load(path)
