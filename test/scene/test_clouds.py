"""Clouds as obstacles, taken as given."""

import numpy as np
import oracle
import pytest
from trials import LEFT, MIDWAY, READY, SWING, WALL, planner, table_below

from stride_ros import Cloud, JointGoal, Obstacle, Pose, Request, Scene, Sphere
from stride_ros.errors import GoalInCollision, InvalidInput, StartInCollision
from stride_ros.planning.states import check_start, start_cell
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
        gap = oracle.Problem(arm, as_spheres(points, 0.003), Request(READY, JointGoal(READY)))
        hulls = min(
            oracle._distance(a.hull, b.hull, oracle._relative(frames, a, b)[0])
            for frames in [gap._motion(np.array([READY]), np.zeros((1, 7)), np.zeros((1, 7)))[0]]
            for a, b in gap.pairs
            if a.name == "cloud"
        )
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
