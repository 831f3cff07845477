"""Clouds as obstacles, taken as given."""

import numpy as np
import oracle
import pytest
import trimesh
from scipy.spatial import KDTree
from trials import LEFT, MIDWAY, READY, SWING, WALL, mounted_planner, planner, table_below

from stride_ros import (
    Box,
    Cloud,
    JointGoal,
    Mesh,
    Obstacle,
    Plane,
    Pose,
    Request,
    Scene,
    Sphere,
)
from stride_ros.errors import GoalInCollision, InvalidInput, StartInCollision
from stride_ros.planning.states import check_start, start_cell
from stride_ros.scene.shapes import moved
from stride_ros.scene.surfaces import surface_points

TURNED = Pose((3.0, -2.0, 0.5), (0.1, 0.5, -0.3, 0.8))


def as_spheres(points, radius):
    return Scene([Obstacle("cloud", [Sphere(radius, Pose(point)) for point in np.array(points, float)])])


def faults(true_scene, request, scene):
    return oracle.Problem(oracle.panda(), true_scene, request).faults(
        planner().plan(scene, request).trajectory
    )


def collides(scene, q):
    try:
        check_start(start_cell(planner().robot, scene, q, ()))
    except StartInCollision:
        return True
    return False


def test_a_cloud_of_one_point_is_avoided():
    point = np.add(MIDWAY, (0, 0, 0.08))
    scene = Scene.from_points([point, (np.nan, 0, 0), (0, np.inf, 0)])
    assert planner().plan(scene, SWING).source != "direct"
    assert faults(as_spheres([point], scene.obstacles[0].shapes[0].radius), SWING, scene) == []


@pytest.mark.parametrize(
    ("points", "text"),
    [
        ([], "no finite point"),
        (np.zeros((0, 3)), "no finite point"),
        (np.full((40, 3), np.nan), "no finite point"),
        (np.ones((3, 40)), "shape"),
        ([1, 2, 3], "shape"),
        ([["a", "b", "c"]], "numbers"),
        (None, "shape"),
        ([[1e9, 0, 0]], "metres"),
    ],
)
def test_unusable_points_are_not_an_empty_scene(points, text):
    with pytest.raises(InvalidInput, match=text):
        Scene.from_points(points)


def test_a_cloud_keeps_its_own_points():
    points = np.ones((4, 5, 3), np.float32)
    cloud = Cloud(points)
    points[:] = 0
    assert cloud.points.tolist() == [[1, 1, 1]] * 20


@pytest.mark.parametrize("pose", [Pose(), TURNED])
@pytest.mark.parametrize("outliers", [[], [(40, 3, -7)], [(9e5, 9e5, 9e5)], [(-7e5, 3e5, 1), (5, 5, -8e5)]])
def test_the_check_agrees_with_brute_force(pose, outliers):
    random, arm, checked = np.random.default_rng(1), oracle.panda(), []
    for _ in range(60):
        points = arm.link_pose("panda_hand", READY, (0.04, 0.04)).translation + random.normal(0, 0.09, (3, 3))
        local = [pose.inverse().apply(point) for point in points]
        scene = Scene([Obstacle("cloud", Cloud([*local, *outliers], 0.003, pose))])
        truth = oracle.Problem(arm, as_spheres(points, 0.003), Request(READY, JointGoal(READY)))
        truth.pairs = [pair for pair in truth.pairs if pair[0].name == "cloud"]
        hulls = truth.gap(READY)
        if abs(hulls) > 0.002:
            checked.append(hulls < 0)
            assert collides(scene, READY) == checked[-1]
    assert 10 < sum(checked) < 50


@pytest.mark.parametrize("seed", range(3))
def test_motions_keep_clear_of_every_point(seed):
    points = MIDWAY + np.random.default_rng(seed).uniform(-1, 1, (60, 3)) * (0.25, 0.1, 0.25)
    local = [TURNED.inverse().apply(point) for point in points]
    scene = Scene([Obstacle("cloud", Cloud([*local, (9e5, 0, 9e5)], 0.004, TURNED))])
    assert faults(as_spheres(points, 0.004), SWING, scene) == []


@pytest.mark.parametrize("count", [3000, 100_000])
def test_an_end_a_centimetre_from_a_clean_cloud_is_planned(count):
    true_scene = Scene([table_below(LEFT, 0.01), WALL])
    shapes = [item.shapes[0] for item in true_scene.obstacles]
    scene = Scene.from_points(surface_points(shapes, count, np.random.default_rng(0)))
    problem = oracle.Problem(oracle.panda(), true_scene, SWING)
    assert problem.faults(planner().plan(scene, SWING).trajectory, clearance=0.001) == []


def test_a_goal_in_the_cloud_names_it():
    points = surface_points(table_below(LEFT, -0.01).shapes, 30_000, np.random.default_rng(0))
    with pytest.raises(GoalInCollision, match="collides with cloud"):
        planner().plan(Scene.from_points(points), SWING)


def test_a_far_outlier_does_not_hide_a_point_by_rounding():
    hand = oracle.panda().link_pose("panda_hand", READY, (0.04, 0.04)).translation
    just_inside = hand + np.array([0.018, 0.08, -0.03])
    for far in np.random.default_rng(0).uniform(1e5, 1e6, 30):
        assert collides(Scene.from_points([just_inside, (far, *just_inside[1:])], 0.002), READY)


def plate(kind, spacing):
    """Points on a level square of 0.6 m about the origin; for a board, on the face 2 cm under it too."""
    random = np.random.default_rng(0)
    if kind in ("random", "board"):
        faces = [
            np.c_[random.uniform(-0.3, 0.3, (n := round(0.36 / spacing**2), 2)), np.full(n, z)]
            for z in (0, -0.02)
        ]
        return np.concatenate(faces[: 1 + (kind == "board")])
    along = 0.001 if "lines" in kind else spacing
    points = np.mgrid[-0.3:0.3001:along, -0.3:0.3001:spacing, 0:1].reshape(3, -1).T
    if kind == "mixed":
        dense = plate("grid", 0.002)
        return np.r_[dense[dense[:, 0] < 0], points[points[:, 0] > spacing / 2]]
    return points + (kind == "noisy lines") * random.normal(0, 0.002, (len(points), 1)) * (0, 0, 1)


def under_fingertips(points, shift, gap):
    """A scene of the points, with their origin `gap` under the fingertips at LEFT and moved by `shift`."""
    [top] = table_below(LEFT, gap).shapes
    return Scene.from_points(points + np.add(top.pose.position, (*shift, 0.05)))


@pytest.mark.parametrize("spacing", [0.02, 0.03, 0.05])
@pytest.mark.parametrize("kind", ["grid", "lines", "noisy lines", "random", "board", "mixed"])
def test_a_sparse_table_is_closed_and_no_thicker(kind, spacing):
    points = plate(kind, spacing)
    [sunk], [clear] = (under_fingertips(points, (0, 0), gap).obstacles[0].shapes for gap in (-0.003, 0.013))
    for shift in np.random.default_rng(1).uniform(-0.1, 0.1, (25, 2)):
        assert collides(Scene([Obstacle("cloud", moved(sunk, Pose((*shift, 0))))]), LEFT)
        assert not collides(Scene([Obstacle("cloud", moved(clear, Pose((*shift, 0))))]), LEFT)


@pytest.mark.parametrize("spacing", [0.04, 0.05])
@pytest.mark.parametrize("noise", [0.002, 0.003, 0.005])
@pytest.mark.parametrize("kind", ["lines", "grid"])
def test_noise_does_not_make_sparse_samples_pass_for_dense_ones(kind, noise, spacing):
    random = np.random.default_rng(2)
    points = np.repeat(plate(kind, spacing), 20 if kind == "grid" else 1, axis=0)
    cloud = Cloud(points + random.normal(0, noise, points.shape))
    from_above = KDTree((cloud.index.tree.triangles.reshape(-1, 3) + cloud.index.centre)[:, :2])
    assert from_above.query(random.uniform(-0.2, 0.2, (5000, 2)))[0].max() < cloud.radius + 0.003


@pytest.mark.parametrize(
    ("kind", "spacing", "width"),
    [
        ("grid", 0.002, 0.03),
        ("random", 0.003, 0.04),
        ("grid", 0.01, 0.04),
        ("grid", 0.03, 0.09),
        ("grid", 0.05, 0.15),
    ],
)
def test_an_opening_of_several_spacings_stays_open(kind, spacing, width):
    points = plate(kind, spacing)
    cloud = Cloud(points[(points[:, 0] < 1e-6) | (points[:, 0] > width - 1e-6)])
    across = cloud.index.tree.triangles[..., 0] + cloud.index.centre[0]
    assert not (abs(across - width / 2) < width / 4).any()


def test_a_dense_cloud_is_not_joined_to_stray_points():
    points = np.r_[plate("grid", 0.002), [(0, 0, 0.04), (0.2, 0.1, 0.03)]]
    cloud = Cloud(points)
    assert cloud.radius < 0.0025
    indexed = np.unique(cloud.index.tree.triangles.reshape(-1, 3), axis=0) + cloud.index.centre
    assert (abs(indexed[:, 2]) > 1e-6).sum() == 2


@pytest.mark.parametrize("xyz", [(1.2, 0.6, 0.8), (-40.0, 7.0, 0.0)])
@pytest.mark.parametrize("kind", ["dense", "sparse", "room mesh"])
def test_an_arm_far_from_the_root_frame_plans_as_it_does_at_it(xyz, kind):
    shapes = [*WALL.shapes, Box((4, 4, 0.02), Pose((0, 0, -0.03)))]
    if kind == "room mesh":
        mesh = trimesh.util.concatenate([trimesh.creation.box(s.size, s.pose.matrix()) for s in shapes])
        scene = Scene([Obstacle("room", Mesh(mesh.vertices + xyz, mesh.faces))])
    else:
        wall = np.mgrid[0.4:0.8:11j, 0:1, -0.05:0.35:11j].reshape(3, -1).T
        points = wall if kind == "sparse" else surface_points(WALL.shapes, 30_000, np.random.default_rng(0))
        scene = Scene.from_points(points + xyz)
    sheet = Obstacle("wall", Box((0.4, 0.001, 0.4), WALL.shapes[0].pose))
    result = mounted_planner(xyz).plan(scene, SWING)
    assert oracle.Problem(oracle.panda(), Scene([sheet]), SWING).faults(result.trajectory) == []


def test_a_plane_reaches_an_arm_far_from_the_root_frame():
    with pytest.raises(StartInCollision, match="ceiling"):
        mounted_planner((-40.0, 7.0, 0.0)).plan(Scene([Obstacle("ceiling", Plane(Pose((0, 0, 0.4))))]), SWING)


@pytest.mark.parametrize("count", [1, 6, 7, 13, 100, 769, 1535, 1536])
def test_a_cloud_s_tree_leads_to_every_point_but_to_few_of_the_copies_that_pad_it(count):
    index = Cloud(np.random.default_rng(count).uniform(-1, 1, (count, 3)), 0.001).index
    (leaves, nodes), waiting, reached = index.tree, [1], []
    while waiting:
        if (node := waiting.pop()) >= len(leaves):
            reached += leaves[node - len(leaves)].tolist()
        elif (nodes[node, 1] >= 0).all():
            waiting += [2 * node, 2 * node + 1]
    assert len(np.unique(reached, axis=0)) == count and len(reached) < count + 6
