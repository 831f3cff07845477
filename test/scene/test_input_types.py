"""Scenes and requests that are built in code."""

from dataclasses import replace
from math import inf, nan, pi

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from stride_ros.errors import InvalidInput
from stride_ros.planning.request import JointGoal, PoseGoal, Request
from stride_ros.scene.scene import HeldObject, Obstacle, Scene
from stride_ros.scene.shapes import Box, Cone, Cylinder, Mesh, Plane, Pose, Sphere

COORDINATE = st.floats(-2, 2)
POSES = st.builds(
    Pose, st.tuples(*[COORDINATE] * 3), st.tuples(*[COORDINATE] * 4).filter(lambda q: np.linalg.norm(q) > 0.1)
)
BALL, GOAL = Obstacle("ball", Sphere(1)), JointGoal("ready")


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(POSES, POSES)
def test_poses_agree_with_scipy_and_with_matrices(a, b):
    np.testing.assert_allclose(a.matrix()[:3, :3], Rotation.from_quat(a.quat_xyzw).as_matrix(), atol=1e-12)
    np.testing.assert_allclose((a * b).matrix(), a.matrix() @ b.matrix(), atol=1e-12)
    np.testing.assert_allclose(a.inverse().matrix(), np.linalg.inv(a.matrix()), atol=1e-12)
    assert Pose(a.position, a.quat_xyzw) == a


def test_arrays_and_lists_become_hashable_tuples_of_floats():
    box = Box(np.array([1, 2, 3]), Pose(np.float32([0.5, 0, 0]), [0, 0, 0, 2]))
    assert box.size == (1, 2, 3) and box.pose == Pose((0.5, 0, 0))
    assert {type(x) for x in (*box.size, *box.pose.position, *box.pose.quat_xyzw)} == {float}
    assert len({HeldObject("a", "hand", box, "finger"), HeldObject("a", "hand", [box], ["finger"])}) == 1
    assert Scene([Obstacle("table", box)]).obstacles[0].shapes == (box,)
    assert replace(box, size=[2, 2, 2]) == Box((2, 2, 2), box.pose)
    assert Cone(1, 2) != Cylinder(1, 2)


def test_a_mesh_owns_its_arrays():
    vertices = np.eye(3)
    mesh = Mesh(vertices, [[0, 1, 2]])
    vertices[0, 0] = 9
    assert mesh.vertices[0, 0] == 1 and mesh.triangles.dtype == np.int64
    assert not mesh.vertices.flags.writeable and not mesh.triangles.flags.writeable
    assert len({mesh, mesh, Mesh(np.eye(3), [[0, 1, 2]])}) == 2


def test_requests_are_normalised():
    request = Request(np.arange(2), [JointGoal({"a": np.float32(1)}, 0), PoseGoal([0, 0, 1], None)])
    assert request.start == (0.0, 1.0)
    assert request.goals == (JointGoal({"a": 1.0}, 1e-4), PoseGoal((0.0, 0.0, 1.0)))
    assert PoseGoal(quat_xyzw=(2, 0, 0, 0), orientation_tolerance=inf).orientation_tolerance == (pi, pi, pi)
    assert JointGoal({"a": 0, "b": 0}, {"a": (0.1, 0)}).tolerance == {"a": (0.1, 1e-4), "b": (1e-4, 1e-4)}


def test_contact_rules_are_equal_for_equal_rules():
    first, second = Scene(allowed=[("b", "a")]), Scene(allowed={("a", "b")}, forbidden=[("a", "c")])
    assert len({first.allowed_collisions, second.allowed_collisions, Scene().allowed_collisions}) == 2
    assert first.allows("a", "b") and first.allows("b", "a") and not first.allows("a", "c")
    assert "b" in first.allowed_collisions.names and "c" not in first.allowed_collisions.names
    assert replace(Scene(contact_defaults={"a": True}), obstacles=[BALL]).allows("ball", "a")


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (lambda: Pose((0, nan, 0)), "finite"),
        (lambda: Pose((0.0, 1e300, 0.0)), "within"),
        (lambda: Pose((0, 0)), "3 numbers"),
        (lambda: Pose({1.0, 2.0, 3.0}), "3 numbers"),
        (lambda: Pose(np.zeros((3, 1))), "a number"),
        (lambda: Pose(quat_xyzw=(0, 0, 0, 0)), "quaternion"),
        (lambda: Box((1, -1, 1)), "positive"),
        (lambda: Box((1, 0, 0)), "positive"),
        (lambda: Box((1, True, 1)), "a number"),
        (lambda: Box((1, 1, 1), (0, 0, 1)), "a Pose"),
        (lambda: Sphere(inf), "radius"),
        (lambda: Cylinder(1, 0), "height"),
        (lambda: Plane(None), "a Pose"),
        (lambda: Mesh(np.eye(3), [[0, 1, 3]]), "names vertex 3"),
        (lambda: Mesh(np.eye(3), [[0, 1, -1]]), "names vertex -1"),
        (lambda: Mesh(np.eye(3), [[0, 1, 1.5]]), "names vertex 1.5"),
        (lambda: Mesh(np.eye(3), []), "shape"),
        (lambda: Mesh(np.diag([1, nan, 1]), [[0, 1, 2]]), r"vertices\[1, 1\]"),
        (lambda: Obstacle("", Sphere(1)), "name"),
        (lambda: Obstacle("a", []), "no shapes"),
        (lambda: HeldObject("a", "hand", weight=-1), "weight"),
        (lambda: Scene([BALL, BALL]), "'ball' appears more than once"),
        (lambda: Scene([Sphere(1)]), "Obstacle"),
        (lambda: Scene(joints={"a": nan}), "'a'.*finite"),
        (lambda: Scene(allowed=("ab", "cd")), "two names"),
        (lambda: Scene(allowed=[("a", "b")], forbidden=[("b", "a")]), "both"),
        (lambda: Scene(frames={"a": (0, 0, 1)}), "Pose"),
        (lambda: JointGoal({}), "at least one"),
        (lambda: JointGoal([0], -1), "tolerance"),
        (lambda: JointGoal({"a": 0}, {"b": (1, 1)}), "'b'; choose from a"),
        (lambda: PoseGoal(), "position, an orientation"),
        (lambda: PoseGoal((0, 0, 1), position_tolerance=(1, 1)), "position_tolerance"),
        (lambda: Request([nan], GOAL), "finite"),
        (lambda: Request(None, []), "at least one goal"),
        (lambda: Request(None, [0.1, 0.2]), "JointGoal or PoseGoal"),
        (lambda: Request(None, GOAL, velocity_scale=0), "velocity_scale"),
        (lambda: Request(None, GOAL, acceleration_scale=1.5), "acceleration_scale"),
        (lambda: Request(None, GOAL, timeout=nan), "timeout"),
        (lambda: Request(None, GOAL, held=[HeldObject("a", "hand")] * 2), "more than once"),
    ],
)
def test_refuses(build, text):
    with pytest.raises(InvalidInput, match=text):
        build()
