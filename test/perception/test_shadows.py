"""A shadow lasts as long as what cast it, and no longer."""

from functools import cache

import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree
from trials import changed, planner

from stride_ros import Box, DepthImage, Obstacle, ObstacleMap, Pose, Scene
from stride_ros.sim.camera import DepthCamera, looking_at

FLOOR = Obstacle("floor", Box((12, 12, 0.02), Pose((0, 0, -0.3))))
FRONT, SIDE = looking_at((1.3, 0, 1.3), (0.3, 0, 0.3)), looking_at((0.2, 1.3, 1.0), (0, 0, 0.1))
EXACT = DepthCamera(240, 180, noise=0, holes=0, speckle=0)

shared_map = cache(lambda: ObstacleMap(planner().robot))


@pytest.fixture
def obstacles():
    shared_map().clear()
    return shared_map()


def joints(turn):
    return dict(zip(planner().robot.joint_names, changed(j1=turn), strict=True))


@cache
def depth(*things, pose=FRONT, turn=1.2):
    return EXACT.image(Scene(things), pose, np.random.default_rng(0), planner().robot, joints(turn)).depth


def show(obstacles, pixels, views=1, pose=FRONT, turn=1.2, camera="front"):
    for _ in range(views):
        obstacles.update(DepthImage(pixels, EXACT.intrinsics), pose, joints(turn), camera=camera)


def in_air(points):
    return points[points[:, 2] > -0.2]


def with_strays(seed, least, most):
    """The bare floor, and blobs at depths in that range which straddle the arm's outline."""
    pixels, random = depth(FLOOR).copy(), np.random.default_rng(seed)
    is_arm = np.isfinite(depth())
    outline = np.argwhere(is_arm[:, 1:] != is_arm[:, :-1])
    for row, column in outline[random.choice(len(outline), 6, replace=False)]:
        pixels[row - 2 : row + 2, column - 1 : column + 3] = random.uniform(least, most)
    return pixels


@pytest.mark.parametrize("then", ["nothing", "the arm turns", "the camera moves", "another camera looks"])
def test_strays_in_front_of_the_arms_outline_leave_no_shadow(obstacles, then):
    show(obstacles, with_strays(0, 0.6, 0.9))
    assert len(in_air(obstacles.shadow)) > 100
    turn = 0.8 if then == "the arm turns" else 1.2
    pose = FRONT * Pose((0.02, 0, 0)) if then == "the camera moves" else FRONT
    for _ in range(24):
        show(obstacles, depth(FLOOR, pose=pose, turn=turn), pose=pose, turn=turn)
        if then == "another camera looks":
            show(obstacles, depth(FLOOR, pose=SIDE), pose=SIDE, camera="side")
    assert not len(in_air(obstacles.points))


def test_a_false_depth_behind_a_still_arm_goes_with_its_shadow(obstacles):
    pixels = depth(FLOOR).copy()
    row, column = np.argwhere(binary_erosion(np.isfinite(depth()), np.ones((11, 11))))[-1]
    pixels[row - 2 : row + 2, column - 2 : column + 2] += 0.2
    show(obstacles, pixels)
    assert len(in_air(obstacles.surfaces)) and len(in_air(obstacles.shadow))
    show(obstacles, depth(FLOOR), views=24)
    assert not len(in_air(obstacles.points))


def test_a_small_thing_that_is_seen_once_stays_while_the_arm_hides_it(obstacles):
    crate = Obstacle("crate", Box((0.04, 0.04, 0.04), Pose((-0.36, 0, 0.42))))
    show(obstacles, depth(FLOOR, crate, turn=0.7), turn=0.7)
    seen = in_air(obstacles.surfaces)
    assert np.array_equal(depth(FLOOR, crate, turn=0), depth(FLOOR, turn=0), equal_nan=True)
    show(obstacles, depth(FLOOR, turn=0), views=24, turn=0)
    assert len(seen) and np.array_equal(in_air(obstacles.surfaces), seen)


def test_strays_that_the_arms_outline_half_hides_go_with_their_shadows(obstacles):
    show(obstacles, with_strays(1, 1.95, 2.0))
    assert len(in_air(obstacles.surfaces)) > 20 and len(in_air(obstacles.shadow))
    show(obstacles, depth(FLOOR), views=24)
    assert not len(in_air(obstacles.points))


NEAR = Obstacle("within reach", Box((0.1, 0.3, 0.3), Pose((0.7, 0, 0.8))))
FAR = Obstacle("out of reach", Box((0.02, 0.06, 0.06), Pose((1.18, 0, 1.21))))


@pytest.mark.parametrize("thing", [NEAR, FAR], ids=lambda thing: thing.name)
def test_what_passes_in_front_of_the_arm_leaves_no_shadow_behind_it(obstacles, thing):
    show(obstacles, depth(FLOOR, thing), views=3)
    assert len(in_air(obstacles.shadow)) > 1000
    assert bool(len(in_air(obstacles.surfaces))) == (thing is NEAR)
    show(obstacles, depth(FLOOR), views=6)
    assert not len(obstacles.shadow[obstacles.shadow[:, 2] > -0.15])


@pytest.mark.parametrize(("thing", "views", "stays"), [(NEAR, 1, True), (FAR, 2, True), (FAR, 1, False)])
def test_where_only_holes_follow_a_shadow_stays_unless_it_was_of_a_glimpse_out_of_reach(
    obstacles, thing, views, stays
):
    show(obstacles, depth(FLOOR, thing), views)
    before = in_air(obstacles.shadow)
    show(obstacles, np.where(depth(FLOOR, thing) < depth(FLOOR), np.nan, depth(FLOOR)), views=16)
    assert np.array_equal(in_air(obstacles.shadow), before if stays else before[:0])


def true_shadow(nodes, box, eye):
    """Those of the points that the box hides from the eye."""
    half = np.array(box.size) / 2
    ends = (np.array([-half, half])[:, None] + box.pose.position - eye) / (nodes - eye + 1e-12)
    enters, leaves = ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)
    return nodes[(enters < leaves) & (enters < 1)]


def test_a_real_shadow_that_the_arm_has_come_to_hide_outlasts_a_stray_in_front_of_it(obstacles):
    crate = Obstacle("crate", Box((0.06, 0.06, 0.06), Pose((-0.36, 0, 0.42))))
    shows = depth(FLOOR, crate) < depth(FLOOR)
    assert np.array_equal(depth(FLOOR, crate, turn=0), depth(FLOOR, turn=0), equal_nan=True)
    show(obstacles, depth(FLOOR, crate), views=3)
    before = true_shadow(in_air(obstacles.shadow), crate.shapes[0], FRONT.position)
    show(obstacles, np.where(shows, 0.8, depth(FLOOR, turn=0)), views=2, turn=0)
    show(obstacles, np.where(shows, np.nan, depth(FLOOR, turn=0)), views=24, turn=0)
    show(obstacles, depth(FLOOR, turn=0), views=4, turn=0)
    assert obstacles.points[:, 0].max(where=obstacles.points[:, 2] > -0.2, initial=-1) < -0.3
    assert len(before) > 20 and KDTree(obstacles.shadow).query(before)[0].max() < 0.03


def test_a_moving_camera_keeps_the_shadows_from_all_the_places_that_it_has_left(obstacles):
    board = Obstacle("board", Box((0.02, 0.6, 0.3), Pose((0.8, 0, 0.2))))
    for y in np.linspace(-0.1, 0.1, 14):
        pose = looking_at((1.2, y, 0.5), (0.8, 0, 0.2))
        show(obstacles, depth(FLOOR, board, pose=pose), pose=pose)
    before = true_shadow(in_air(obstacles.shadow), board.shapes[0], pose.position)
    away = looking_at((1.2, 0.1, 0.5), (1.6, 0.1, -0.3))
    show(obstacles, depth(FLOOR, pose=away), views=20, pose=away)
    assert len(before) > 1000 and not KDTree(obstacles.shadow).query(before)[0].any()


def test_a_camera_neither_shades_nor_sees_through_what_is_behind_it(obstacles):
    lamp = Obstacle("lamp", Box((0.04, 0.04, 0.04), Pose((0.6, 0, 0.9))))
    up, down = looking_at((0.6, 0, 0.5), (0.6, 0, 1)), looking_at((0.6, 0, 0.5), (0.6, 0, 0))
    show(obstacles, depth(FLOOR, lamp, pose=down), pose=down)
    assert not len(in_air(obstacles.points))
    show(obstacles, depth(FLOOR, lamp, pose=up), views=3, pose=up)
    seen = in_air(obstacles.surfaces)
    show(obstacles, depth(FLOOR, lamp, pose=down), views=4, pose=down)
    assert len(seen) > 50 and np.array_equal(in_air(obstacles.surfaces), seen)
