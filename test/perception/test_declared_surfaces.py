"""What the obstacle map keeps of a view that also shows objects which the scene declares."""

import numpy as np
import oracle
import pytest
import trimesh
from camera_rig import BOX, TABLE, Rig, named, white_noise_camera, within
from scipy.spatial import KDTree
from trials import (
    LEFT,
    READY,
    RIGHT,
    SWING,
    WALL,
    changed,
    mounted_planner,
    planner,
    table_below,
)

from stride_ros import (
    Box,
    Mesh,
    Obstacle,
    Plane,
    Pose,
    Scene,
)
from stride_ros.errors import GoalInCollision
from stride_ros.locations import DATA
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.scene.shapes import moved
from stride_ros.sim.camera import looking_at


def cloud_points(rig, *declared):
    """The points that planning sees, less the shadows' points past the table's edge and under it."""
    scene = rig.map.scene(Scene(declared), named(READY))
    points = np.concatenate(
        [np.zeros((0, 3)), *(o.shapes[0].points for o in scene.obstacles if o.name == "cloud")]
    )
    return points[(points[:, 2] > -0.01) & (abs(points[:, :2] - (0.3, 0)) < 1.2).all(axis=1)]


def assert_kept_alone(points, thing, face):
    """Nowhere is the thing's face, a 0.15 x 0.2 m rectangle about its centre, a fingertip from a point."""
    assert KDTree(points).query(np.add(thing.shapes[0].pose.position, face))[0].max() < 0.01
    assert within(points, thing, 0.04).all()


BOOK = Obstacle("book", Box((0.15, 0.2, 0.015), Pose((0.55, 0.25, 0.0055))))
COVER = np.mgrid[-0.07:0.07:15j, -0.095:0.095:20j, 0.0075:0.0075:1j].reshape(3, -1).T
ABOVE = looking_at((1.2, 0.2, 1.1), (0.35, 0, 0.1))
_SLAB = trimesh.creation.box(TABLE.shapes[0].size)
TABLES = {
    "box": TABLE,
    "plane": Obstacle("table", Plane(Pose((0, 0, -0.002)))),
    "mesh": Obstacle("table", Mesh(_SLAB.vertices, _SLAB.faces, TABLE.shapes[0].pose)),
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("size", [(240, 180), (640, 480)])
def test_a_book_on_a_declared_table_is_kept_and_the_table_is_not(table, size):
    rig = Rig(white_noise_camera(*size, speckle=0))
    rig.see(TABLES[table], BOOK, pose=ABOVE)
    assert_kept_alone(cloud_points(rig, TABLES[table]), BOOK, COVER)
    assert not len(cloud_points(rig, TABLES[table], BOOK))


def test_a_book_is_seen_to_arrive_and_to_go():
    rig = Rig()
    rig.see(TABLE, pose=ABOVE, views=10, declared=[TABLE])
    assert not len(cloud_points(rig, TABLE))
    rig.see(TABLE, BOOK, pose=ABOVE, declared=[TABLE])
    assert_kept_alone(cloud_points(rig, TABLE), BOOK, COVER)
    rig.see(TABLE, pose=ABOVE, views=21, declared=[TABLE])
    assert not len(cloud_points(rig, TABLE))


def test_a_goal_in_a_book_is_refused_and_one_on_the_bare_table_is_planned():
    rig, table = Rig(), table_below(LEFT, 0.008)
    x, y, z = table.shapes[0].pose.position
    book, pose = (
        Obstacle("book", Box((0.15, 0.2, 0.015), Pose((x, y, z + 0.0575)))),
        looking_at((1, 0.7, 1.1), (x, y, z)),
    )
    rig.see(table, q=RIGHT, pose=pose, views=8)
    result = planner().plan(rig.map.scene(Scene([table]), named(RIGHT)), SWING)
    assert oracle.Problem(oracle.panda(), Scene([table]), SWING).faults(result.trajectory) == []
    rig.see(table, book, q=RIGHT, pose=pose)
    with pytest.raises(GoalInCollision, match="cloud"):
        planner().plan(rig.map.scene(Scene([table]), named(RIGHT)), SWING)


def test_a_near_camera_keeps_a_thin_panel_on_a_declared_wall():
    wall = Obstacle("wall", Box((0.01, 0.8, 0.8), Pose((0.7, 0, 0.4))))
    panel, rig = (
        Obstacle("panel", Box((0.008, 0.2, 0.15), Pose((0.709, 0, 0.4)))),
        Rig(white_noise_camera(speckle=0)),
    )
    rig.see(wall, panel, pose=looking_at((1.3, 0.1, 0.5), (0.7, 0, 0.4)))
    points = cloud_points(rig, wall)
    assert_kept_alone(points[points[:, 0] > 0.7], panel, COVER[:, ::-1] - (0.0035, 0, 0))


@pytest.mark.parametrize(("error", "is_clean"), [(0.002, False), (0.012, True)])
def test_the_calibration_error_says_how_far_off_a_declared_surface_may_be(error, is_clean):
    rig = Rig(white_noise_camera(speckle=0), calibration_error=error)
    rig.see(Obstacle("table", Box((2.4, 2.4, 0.04), Pose((0.3, 0, -0.01)))), pose=ABOVE)
    assert (not len(cloud_points(rig, TABLE))) == is_clean


def test_a_coarse_camera_closes_the_table():
    rig = Rig(white_noise_camera(64, 48, noise=0.001, speckle=0), unseen="free")
    rig.see(TABLE, pose=ABOVE, q=changed(j1=2.5))
    top = np.mgrid[0.4:0.8:60j, -0.3:0.3:60j, -0.002:-0.002:1j].reshape(3, -1).T
    assert KDTree(rig.map.surfaces).query(top)[0].max() > 0.02
    assert KDTree(rig.map.points).query(top)[0].max() < 0.008
    assert rig.map.points[:, 2].max() < 0.015


def test_speckle_near_a_surface_fades():
    rig = Rig()
    rig.see(TABLE, pose=ABOVE)
    assert len(cloud_points(rig, TABLE))
    rig.see(TABLE, pose=ABOVE, views=15)
    assert not len(cloud_points(rig, TABLE))


@pytest.mark.parametrize("unseen", ["shadows", "free"])
@pytest.mark.parametrize("moved_to", [[], [Obstacle("box", Box((0.15,) * 3, Pose((0.4, -0.4, 0.8))))]])
def test_a_declared_object_leaves_no_phantom_against_the_sky(unseen, moved_to):
    box, rig = Obstacle("box", Box((0.15,) * 3, Pose((0.4, 0.35, 0.8)))), Rig(unseen=unseen)
    rig.see(TABLE, box, declared=[TABLE, box], views=3)
    rig.see(TABLE, box, declared=[TABLE, *moved_to], views=2)  # Views that were taken before the change
    assert within(cloud_points(rig, TABLE, *moved_to), box).any()
    rig.see(TABLE, *moved_to, declared=[TABLE, *moved_to])
    points = rig.map.points
    assert not ((points[:, 2] > 0.1) & (points[:, 1] > 0)).any()


def test_what_is_only_undeclared_stays_and_so_does_what_is_hidden_beside_it():
    mug, rig = Obstacle("mug", Box((0.04, 0.04, 0.1), Pose((0.65, 0.2, 0.05)))), Rig()
    screen = Obstacle("screen", Box((0.01, 0.15, 0.6), Pose((0.9, 0.16, 0.3))))
    rig.see(TABLE, BOX, mug, declared=[TABLE, BOX])
    before = within(cloud_points(rig, TABLE, BOX), mug, 0.005).sum()
    for _ in range(12):
        rig.see(TABLE, BOX, mug, screen, declared=[TABLE])
        assert within(cloud_points(rig, TABLE), BOX).sum() > 1000
    assert within(cloud_points(rig, TABLE, BOX), mug, 0.005).sum() > 0.9 * before > 50


@pytest.mark.parametrize("size", [(160, 120), (240, 180), (640, 480)])
def test_nothing_is_left_of_a_workcell_that_is_all_declared(size):
    rig, cell = (
        Rig(white_noise_camera(*size, speckle=0), unseen="free"),
        Scene.load(DATA / "examples/workcell/scene.yaml"),
    )
    for _ in range(10):
        rig.see(*cell.obstacles, pose=looking_at((1.3, 0, 1.3), (0.3, 0, 0)))
        assert rig.map.scene(cell, named(READY)) is cell


@pytest.mark.parametrize("xyz", [(1.2, 0.6, 0.8), (-40.0, 7.0, 0.0)])
def test_an_arm_far_from_the_root_frame_sees_and_plans_as_it_does_at_it(xyz):
    mounted, shift = mounted_planner(xyz), Pose(xyz)
    table, wall, book = (Obstacle(item.name, moved(item.shapes[0], shift)) for item in (TABLE, WALL, BOOK))
    obstacles, pose, declared = ObstacleMap(mounted.robot), shift * ABOVE, Scene([table])
    view = white_noise_camera().render(
        Scene([table, wall, book]), pose, np.random.default_rng(0), mounted.robot, named(RIGHT)
    )
    obstacles.update(view, pose, named(RIGHT), declared)
    scene = obstacles.scene(declared, named(RIGHT))
    assert within(scene.obstacles[-1].shapes[0].points, book, 0.005).sum() > 200
    result = mounted.plan(scene, SWING)
    assert (
        oracle.Problem(oracle.panda(), Scene([TABLE, WALL]), SWING).faults(result.trajectory, clearance=0.001)
        == []
    )
