"""The faults of a real camera: the simulated one has them, and the map keeps none."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree
from trials import READY, planner

from stride_ros import Box, DepthImage, Obstacle, ObstacleMap, Pose, Scene
from stride_ros.sim.camera import DepthCamera, looking_at

TABLE = Obstacle("table", Box((2.4, 2.4, 0.04), Pose((0.3, 0, -0.022))))
BOX = Obstacle("box", Box((0.1, 0.3, 0.3), Pose((0.65, 0, 0.15))))
FRONT = looking_at((1.3, 0.1, 0.7), (0.4, 0, 0.2))
CAMERA, EXACT = DepthCamera(), DepthCamera(noise=0, holes=0, speckle=0)
JOINTS = dict(zip(planner().robot.joint_names, READY, strict=True))

shared_map = cache(lambda: ObstacleMap(planner().robot))


@pytest.fixture
def obstacles():
    shared_map().clear()
    return shared_map()


def image(*things, camera=CAMERA, seed=0):
    return camera.image(Scene(things), FRONT, np.random.default_rng(seed), planner().robot, JOINTS)


def in_base(view):
    return view.points()[np.isfinite(view.depth)] @ FRONT.matrix()[:3, :3].T + FRONT.position


def distance_to(points, *things):
    boxes = [thing.shapes[0] for thing in things]
    outside = [np.maximum(abs(points - box.pose.position) - np.array(box.size) / 2, 0) for box in boxes]
    return np.linalg.norm(outside, axis=2).min(axis=0)


def test_the_simulated_noise_has_its_size_and_is_shared_between_neighbours():
    truth = image(TABLE, camera=EXACT).depth[190:]
    error = (image(TABLE, camera=DepthCamera(holes=0, speckle=0, smear=0)).depth[190:] - truth) / truth**2
    assert error.std() == pytest.approx(0.002, rel=0.1)
    near, far = (np.corrcoef(error[:, :-step].ravel(), error[:, step:].ravel())[0, 1] for step in (1, 10))
    assert near > 0.45 and abs(far) < 0.1


def test_smeared_outlines_put_points_in_the_air_and_the_map_takes_none(obstacles):
    view = image(TABLE, BOX, camera=DepthCamera(speckle=0))
    exact, seen = image(TABLE, BOX, camera=EXACT), view.points().reshape(-1, 3)
    assert np.count_nonzero(exact.depth - view.depth > 0.1) > 100
    truth = in_base(exact)
    on_box = truth[distance_to(truth, BOX) < 1e-3]
    for form, strays in (view, 0), (view.points(), 0), (seen, 30):
        obstacles.clear()
        obstacles.update(form, FRONT, JOINTS)
        assert np.count_nonzero(distance_to(obstacles.surfaces, TABLE, BOX) > 0.04) <= strays
        assert KDTree(obstacles.points).query(on_box)[0].max() < 0.01


def test_a_steep_surface_and_a_wire_past_an_outline_are_not_taken_for_smear(obstacles):
    shelf = Obstacle("shelf", Box((0.5, 0.2, 0.01), Pose((0.65, 0.45, 0.58))))  # Seen at 10° or less.
    wire = Obstacle("wire", Box((0.006, 0.5, 0.006), Pose((0.5, 0.35, 0.3))))
    obstacles.update(image(TABLE, BOX, shelf, wire), FRONT, JOINTS)
    truth = in_base(image(TABLE, BOX, shelf, wire, camera=EXACT))
    assert KDTree(obstacles.points).query(truth[distance_to(truth, shelf) < 1e-3])[0].max() < 0.02
    assert KDTree(obstacles.surfaces).query(np.linspace((0.5, 0.2, 0.3), (0.5, 0.58, 0.3)))[0].max() < 0.015


def with_blob(view, row, column, depth, side=3):
    pixels = view.depth.copy()
    pixels[row : row + side, column : column + side] = depth
    return DepthImage(pixels, view.intrinsics)


@pytest.mark.parametrize(("row", "depth"), [(10, 0.8), (200, 1.3)], ids=["against holes", "under the table"])
def test_speckle_that_no_view_can_see_through_goes_with_its_shadow(obstacles, row, depth):
    clean = image(TABLE, camera=EXACT)
    obstacles.update(clean, FRONT, JOINTS)
    expected = {*map(tuple, obstacles.points)}
    obstacles.clear()
    obstacles.update(with_blob(clean, row, 40, depth, side=6), FRONT, JOINTS)
    assert distance_to(obstacles.surfaces, TABLE).max() > 0.1
    for _ in range(24):
        obstacles.update(clean, FRONT, JOINTS)
    assert distance_to(obstacles.surfaces, TABLE).max() < 0.01
    assert {*map(tuple, obstacles.points[obstacles.points[:, 2] > 0.05])} <= expected


@pytest.mark.parametrize(("side", "views"), [(6, 3), (40, 1)], ids=["small but confirmed", "large"])
def test_a_thing_stays_when_only_holes_follow(obstacles, side, views):
    clean = image(TABLE, camera=EXACT)
    for view in [with_blob(clean, 10, 40, 0.8, side)] * views + [clean] * 24:
        obstacles.update(view, FRONT, JOINTS)
    assert distance_to(obstacles.surfaces, TABLE).max() > 0.1


def test_a_later_blob_counts_once_it_shows_twice(obstacles):
    clean = image(TABLE, camera=EXACT)
    for view in clean, with_blob(clean, 200, 40, 0.5), with_blob(clean, 200, 90, 0.5):
        obstacles.update(view, FRONT, JOINTS)
        assert obstacles.surfaces[:, 2].max() < 0.01
    obstacles.update(view, FRONT, JOINTS)
    assert obstacles.surfaces[:, 2].max() > 0.1


def test_under_all_faults_the_air_clears_and_a_book_is_seen_to_arrive(obstacles):
    for seed in range(24):
        obstacles.update(image(TABLE, BOX, seed=seed), FRONT, JOINTS)
    assert distance_to(obstacles.surfaces, TABLE, BOX).max() < 0.04
    book = Obstacle("book", Box((0.15, 0.2, 0.015), Pose((0.7, 0.4, 0.0055))))
    obstacles.update(image(TABLE, BOX, book), FRONT, JOINTS)
    [cloud] = obstacles.scene(Scene([TABLE, BOX]), JOINTS).obstacles[-1].shapes
    cover = np.mgrid[0.63:0.77:15j, 0.31:0.49:19j, 0.013:0.013:1j].reshape(3, -1).T
    assert KDTree(cloud.points).query(cover)[0].max() < 0.01


@pytest.mark.parametrize("has_rows", [True, False])
def test_a_thing_that_the_rim_of_the_view_cut_leaves_no_point_and_no_shadow(obstacles, has_rows):
    clean, exact = image(TABLE, camera=EXACT), np.s_[200:, 30:130]
    pixels = clean.depth.copy()
    pixels[exact] = 0.35
    views = [DepthImage(pixels, clean.intrinsics), clean]
    there, gone = views if has_rows else [view.points().reshape(-1, 3) for view in views]
    for _ in range(12):
        obstacles.update(there, FRONT, JOINTS)
    thing = views[0].points()[exact].reshape(-1, 3) @ FRONT.matrix()[:3, :3].T + FRONT.position
    assert KDTree(obstacles.surfaces).query(thing)[0].max() < 0.005
    for _ in range(8):
        obstacles.update(gone, FRONT, JOINTS)
    assert obstacles.points[:, 2].max() < 0.05


def beside_a_board(depth):
    """A board 0.5 m away, and the pixels along its edge at some depth."""
    view = image(TABLE, camera=EXACT)
    view.depth[150:200, 40:81] = 0.5
    if depth:
        view.depth[160:190, 81:84] = depth
    return view


def behind_the_board(obstacles):
    depths = (obstacles.surfaces - FRONT.position) @ FRONT.matrix()[:3, 2]
    return np.count_nonzero((abs(depths - 0.62) < 0.01) & (obstacles.surfaces[:, 2] > 0.05))


def test_smear_that_lasted_some_views_goes_though_the_outline_half_hides_it(obstacles):
    for view in [beside_a_board(0.62)] * 3:
        obstacles.update(view, FRONT, JOINTS)
    assert behind_the_board(obstacles) > 10
    for view in [beside_a_board(None)] * 8:
        obstacles.update(view, FRONT, JOINTS)
    assert behind_the_board(obstacles) <= 1  # Its ray cannot be told from one that meets the board.
    for view in [image(TABLE, camera=EXACT)] * 3:
        obstacles.update(view, FRONT, JOINTS)
    assert not behind_the_board(obstacles)


def test_a_thing_beside_an_outline_stays_if_it_shows_now_and_then(obstacles):
    shown, missed = beside_a_board(0.62), beside_a_board(None)
    obstacles.update(shown, FRONT, JOINTS)
    count = behind_the_board(obstacles)
    for view in [shown, missed, missed] * 12:
        obstacles.update(view, FRONT, JOINTS)
        assert behind_the_board(obstacles) == count


@pytest.mark.parametrize("doubt", ["another camera saw it", "the camera has stirred"])
def test_a_half_hidden_voxel_stays_unless_the_only_ray_that_saw_it_passes(obstacles, doubt):
    stirred = Pose(np.add(FRONT.position, (0, 0, 0.0005)), FRONT.quat_xyzw)
    shown = beside_a_board(0.62)
    for name in "camera", "camera", "other" if doubt == "another camera saw it" else "camera":
        obstacles.update(shown, FRONT, JOINTS, camera=name)
    for view in [beside_a_board(None)] * 16:
        obstacles.update(view, stirred if doubt == "the camera has stirred" else FRONT, JOINTS)
    assert behind_the_board(obstacles)
