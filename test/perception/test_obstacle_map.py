"""Raw clouds to obstacles, seen by the simulated camera and judged on the true shapes."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from camera_rig import BEHIND_BOX, BOX, CLEAN, FRONT, SIDE, TABLE, Rig, named, white_noise_camera, within
from scipy.spatial import KDTree
from trials import (
    FINGERS,
    LEFT,
    READY,
    RIGHT,
    SWING,
    WALL,
    changed,
    planner,
    table_below,
    tool_pose,
    violation,
)

from stride_ros import (
    Box,
    Cylinder,
    HeldObject,
    JointGoal,
    Obstacle,
    Plane,
    Pose,
    Request,
    Scene,
    Sphere,
)
from stride_ros.collision.workcell import RobotState
from stride_ros.errors import GoalInCollision, InvalidInput, StaleCloud, StartInCollision, UnusableCloud
from stride_ros.perception import occupancy, voxels
from stride_ros.perception.history import JointHistory
from stride_ros.perception.known import with_cloud
from stride_ros.perception.obstacle_map import require_fresh
from stride_ros.perception.settings import Sensing
from stride_ros.planning.states import check_start, start_cell
from stride_ros.scene.live.tracker import shapes_around
from stride_ros.scene.surfaces import surface_points
from stride_ros.sim.camera import looking_at


def test_the_camera_measures_true_depths():
    ball, pose = Sphere(0.2, Pose((0.5, 0, 0.3))), looking_at((1.2, 0.3, 0.6), (0, 0, 0.3))
    image = CLEAN.render(Scene([Obstacle("all", [ball, Plane()])]), pose, np.random.default_rng(0))
    points = image[np.isfinite(image[..., 0])] @ pose.matrix()[:3, :3].T + pose.position
    on_ball = abs(np.linalg.norm(points - ball.pose.position, axis=1) - 0.2) < 0.002
    assert (on_ball | (abs(points[:, 2]) < 0.001)).all()
    assert np.isnan(image[0]).all()
    assert np.isfinite(image[-1]).all()
    assert 1000 < on_ball.sum() < len(points) / 2


def test_the_arm_is_removed_and_a_box_six_centimetres_away_is_kept():
    def box(x):
        return Obstacle("box", Box((0.05, 0.05, 0.05), Pose((x, 0, 0.56))))

    still = Request(READY, JointGoal(READY))
    near = box(0.38 + 0.06 - oracle.Problem(oracle.panda(), Scene([box(0.38)]), still).gap(READY))
    rig = Rig(white_noise_camera(640, 480, noise=0.005), noise=0.005)
    rig.see(near, pose=looking_at((0.5, 0.85, 0.7), (0.2, 0, 0.45)), views=3)
    assert within(rig.map.surfaces, near).all()
    assert len(rig.map.surfaces) > 150


def test_the_true_meshes_with_noise_are_removed_from_any_points():
    arm, random, parts = oracle.panda(), np.random.default_rng(0), []
    for part in arm.solids:
        link = arm.model.frames[arm.model.getFrameId(part.name)]
        pose = arm.link_pose(part.name, READY, (0.04, 0.04)) * link.placement.actInv(part.pose)
        if hasattr(part.hull, "points"):
            parts.append(np.array(part.hull.points()) @ pose.rotation.T + pose.translation)
    points = np.concatenate(parts)
    points += random.normal(0, 0.005 / np.sqrt(3), points.shape)
    kept = surface_points(BOX.shapes, 500, random)
    scene = with_cloud(planner().robot, Scene(), np.r_[points, kept], named(READY), arm_padding=0.02)
    assert np.array_equal(scene.obstacles[0].shapes[0].points, kept.astype(np.float32))


def test_a_moving_arm_is_removed_as_it_stood_at_the_stamp():
    history, rig = JointHistory(planner().robot), Rig()
    for stamp in np.arange(0, 1, 0.1):
        history.add(stamp, named(changed(j1=2 * stamp)))
    points = rig.camera.render(Scene([TABLE]), FRONT, rig.random, rig.map.robot, named(changed(j1=0.9)))
    rig.map.update(points, FRONT, history.at(0.45))
    assert not len(rig.raised())
    rig.map.update(points, FRONT, history.at(0.6))
    assert len(rig.raised())


def test_the_history_refuses_times_that_it_does_not_cover():
    history = JointHistory(planner().robot)
    with pytest.raises(UnusableCloud, match="has not been heard"):
        history.at(10)
    for stamp in 10.0, 10.1, 10.05, 11.0:
        history.add(stamp, named([stamp - 10] * 7) | {"another robot's": np.nan})
    history.add(3.0, {"panda_finger_joint1": 0.01})
    assert history.at(10.025) == pytest.approx(named([0.025] * 7) | {"panda_finger_joint1": 0.01})
    for stamp in 9.9, 10.5, 11.1:
        with pytest.raises(UnusableCloud, match="from the cloud's stamp"):
            history.at(stamp)
    history.add(0.0, named(READY))
    assert history.at(0.0).items() >= named(READY).items()


def test_a_cup_is_seen_declared_attached_and_planned_from_at_once():
    q = changed(j2=0.2, j4=-2.0, j6=2.2)
    x, y, z = tool_pose(q).translation
    stand = Obstacle("stand", Box((0.3, 0.3, 0.1), Pose((x, y, z - 0.152))))
    cup, rig = Obstacle("cup", Cylinder(0.035, 0.12, Pose((x, y, z - 0.04)))), Rig()
    rig.see(TABLE, stand, cup)
    rig.see(TABLE, stand, cup, q=q)
    held = HeldObject("cup", "panda_hand", touch_links=FINGERS)
    request = Request(q, JointGoal(READY))
    shaped = HeldObject("cup", "panda_hand", cup.shapes, FINGERS, frame="world")
    with pytest.raises(StartInCollision, match="cloud"):
        planner().plan(rig.map.scene(Scene(), named(q)), replace(request, held=[shaped]))
    result = planner().plan(rig.map.scene(Scene([cup], [held]), named(q)), request)
    truth = oracle.Problem(oracle.panda(), Scene([stand, cup], [held]), request)
    assert truth.faults(result.trajectory, clearance=0.001) == []


def test_what_is_picked_up_leaves_nothing_behind_and_is_not_seen_in_the_hand():
    rig, cup = Rig(), Obstacle("cup", Cylinder(0.03, 0.12, Pose((0.5, 0.2, 0.06))))
    rig.see(TABLE, cup, declared=[cup])
    assert len(rig.raised())
    rig.see(TABLE, held=[HeldObject("cup", "panda_hand", Cylinder(0.03, 0.12, Pose((0, 0, 0.15))))])
    assert not len(rig.raised())


def test_speckle_is_dropped_and_a_wire_is_kept():
    wire = Obstacle("wire", Box((0.003, 0.6, 0.003), Pose((0.7, 0, 0.35))))
    rig = Rig(white_noise_camera(640, 480, speckle=0.003))
    rig.see(TABLE, wire, pose=FRONT * Pose(quat_xyzw=(0, 0, 0.15, 1)), views=5)
    assert within(rig.raised(), wire).all()
    assert KDTree(rig.raised()).query(np.linspace((0.7, -0.29, 0.35), (0.7, 0.29, 0.35)))[0].max() < 0.01


def test_a_tracked_object_leaves_no_trail_and_hides_nothing_beside_it():
    def ball(y):
        return Obstacle("ball", Sphere(0.06, Pose((0.8, y, 0.5))), velocity=(0, 0.3, 0))

    rig, beside = Rig(unseen="free"), Obstacle("beside", Box((0.06, 0.06, 0.06), Pose((0.8, 0, 0.35))))
    for y in np.arange(-0.2, 0.2, 0.1):  # Each view is 0.2 s older than the pose, and is stamped 0.05 s late.
        points = rig.camera.render(Scene([TABLE, ball(y), beside]), FRONT, rig.random)
        declared = Scene([TABLE, ball(y + 0.06)])
        rig.map.update(points, FRONT, named(READY), declared.standing, tracked=shapes_around(declared, -0.15))
    assert within(rig.raised(), beside, 0.04).all() and len(rig.raised()) > 20


def test_what_the_arm_hides_is_remembered_and_what_is_removed_goes():
    hidden, rig = Obstacle("hidden", Box((0.04, 0.04, 0.04), Pose((-0.3, 0, 0.45)))), Rig()
    back = Obstacle("back", Box((0.02, 3, 3), Pose((-0.6, 0, 0))))
    pose, aside = looking_at((1.0, 0, 0.7), (0, 0, 0.5)), changed(j1=1.6, j2=1.2, j4=-1.0)
    rig.see(back, hidden, q=aside, pose=pose)
    count = within(rig.map.surfaces, hidden).sum()
    rig.see(back, pose=pose, views=5)
    assert within(rig.map.surfaces, hidden).sum() == count > 20
    rig.see(back, q=aside, pose=pose, views=3)
    assert not within(rig.map.points, hidden).any()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda points: points[:0],
        lambda points: points * np.nan,
        lambda points: points * 0,
        lambda points: points * np.inf,
        lambda points: points * 1000,
        lambda points: points[120, 160:161],
        lambda points: np.random.default_rng(0).uniform(-0.5, 0.5, (20_000, 3)),
    ],
)
def test_unusable_clouds_clear_nothing(spoil):
    rig = Rig()
    rig.see(TABLE, BOX)
    before, points = rig.map.points, spoil(rig.camera.render(Scene([TABLE]), FRONT, rig.random))
    for stamp in range(1, 5):
        with pytest.raises(UnusableCloud):
            rig.map.update(points, FRONT, named(READY), stamp=stamp)
    assert rig.map.points is before
    assert rig.map.stamps == {"camera": 0}


def test_holes_and_late_clouds_clear_nothing():
    rig = Rig()
    rig.see(TABLE, BOX)
    before, points = len(rig.raised()), rig.camera.render(Scene([TABLE]), FRONT, rig.random)
    with pytest.raises(UnusableCloud, match="older"):
        rig.map.update(points, FRONT, named(READY), stamp=-1)
    points[:, 90:230] = np.nan
    for _ in range(4):
        rig.map.update(points, FRONT, named(READY))
    assert len(rig.raised()) == before


def test_planning_on_no_cloud_or_an_old_one_is_refused():
    with pytest.raises(StaleCloud, match="no usable cloud"):
        Rig().map.scene(Scene(), named(READY))
    require_fresh({"front": 9.8, "wrist": 9.6}, 10, 0.5)
    for stamp in 9.4, 12, np.nan:
        with pytest.raises(StaleCloud, match="wrist"):
            require_fresh({"front": 9.8, "wrist": stamp}, 10, 0.5)


def test_a_full_map_refuses_and_keeps_what_it_has(monkeypatch):
    rig = Rig()
    rig.see(BOX)
    before = rig.map.surfaces
    with monkeypatch.context() as patch, pytest.raises(UnusableCloud, match="limit"):
        patch.setattr(voxels, "MOST_VOXELS", len(before) + 100)
        rig.see(TABLE, BOX)
    assert np.array_equal(rig.map.surfaces, before)
    rig.see(TABLE, BOX)
    assert len(rig.map.surfaces) > 2 * len(before)


def test_an_x_forward_frame_gives_the_same_map():
    rig = Rig(CLEAN)
    rig.see(TABLE, BOX)
    optical, turn = rig.map.points, Pose(quat_xyzw=(0.5, -0.5, 0.5, 0.5))
    points = CLEAN.render(Scene([TABLE, BOX]), FRONT, rig.random, rig.map.robot, named(READY))
    rig.map.clear()
    rig.map.update(points[..., [2, 0, 1]] * (1, -1, -1), FRONT * turn, named(READY))
    assert np.quantile(KDTree(optical).query(rig.map.points)[0], 0.99) < 0.006


def test_a_clean_view_is_covered_and_an_end_a_centimetre_from_it_is_planned():
    rig, table = Rig(CLEAN), table_below(LEFT, 0.01)
    pose = looking_at((0.5, 0.6, 1.0), (0.4, 0.4, 0.2))
    rig.see(table, q=RIGHT, pose=pose)
    points = CLEAN.render(Scene([table]), pose, rig.random).reshape(-1, 3)
    points = points[np.isfinite(points[:, 0])] @ pose.matrix()[:3, :3].T + pose.position
    assert KDTree(rig.map.surfaces).query(points)[0].max() <= occupancy.RADIUS + 1e-6
    assert not rig.see(table, q=RIGHT, pose=pose)
    result = planner().plan(rig.map.scene(Scene(), named(RIGHT)), SWING)
    assert oracle.Problem(oracle.panda(), Scene([table]), SWING).faults(result.trajectory) == []


def test_a_path_stays_open_under_noise_and_closes_when_a_box_arrives():
    rig, pose = Rig(), looking_at((1.1, 0.1, 1.1), (0.4, 0, 0.1))
    rig.see(TABLE, WALL, q=RIGHT, pose=pose)
    first, motion = (
        len(rig.map.surfaces),
        planner().plan(rig.map.scene(Scene(), named(RIGHT)), SWING).trajectory,
    )
    assert oracle.Problem(oracle.panda(), Scene([TABLE, WALL]), SWING).faults(motion, clearance=0.001) == []

    def fault(q):
        return violation(start_cell(rig.map.robot, rig.map.scene(Scene(), named(q)), RIGHT, ()), motion)

    rig.see(TABLE, WALL, q=RIGHT, pose=pose, views=30)
    assert abs(len(rig.map.surfaces) - first) < 0.01 * first
    for q in motion.sample(np.linspace(0, 0.3 * motion.duration, 6)):
        rig.see(TABLE, WALL, q=q, pose=pose)
        assert not fault(q)
    ahead = tool_pose(motion.sample([0.8 * motion.duration])[0]).translation
    rig.see(TABLE, WALL, Obstacle("box", Box((0.06, 0.06, 0.06), Pose(ahead))), q=q, pose=pose)
    assert fault(q)


@pytest.mark.parametrize(
    ("settings", "behind_box"), [({}, True), ({"unseen": "free"}, False), ({"shadow_depth": 0.05}, False)]
)
def test_policies_for_unseen_space(settings, behind_box):
    rig = Rig(**settings)
    rig.see(TABLE, BOX)
    assert rig.blocks(BEHIND_BOX) == behind_box
    assert not rig.blocks((1.0, 0.7, 0.3))  # Outside the view.
    assert not rig.blocks((-0.4, 0, 0.4))  # Behind the arm.


def test_the_strictest_policy_refuses_a_goal_outside_the_view():
    request = Request(READY, JointGoal(changed(j1=2.0, j2=0.5, j4=-1.2)))
    loose, strict = (
        Rig(white_noise_camera(field_of_view=0.6)),
        Rig(white_noise_camera(field_of_view=0.6), unseen="occupied"),
    )
    for rig in loose, strict:
        rig.see(TABLE)
    planner().plan(loose.map.scene(Scene(), named(READY)), request)
    with pytest.raises(GoalInCollision, match="cloud"):
        planner().plan(strict.map.scene(Scene(), named(READY)), request)


@pytest.mark.parametrize("unseen", ["shadows", "occupied"])
def test_the_arm_at_rest_is_never_in_collision_with_unseen_space(unseen):
    rig, screen = Rig(unseen=unseen), Obstacle("screen", Box((0.02, 0.3, 0.25), Pose((1.0, 0, 0.6))))
    for q in READY, LEFT, changed(j2=0.4, j4=-1.5), changed(j1=2.5):
        rig.see(TABLE, screen, q=q)
        for now in q, RIGHT:
            check_start(start_cell(rig.map.robot, rig.map.scene(Scene(), named(now)), now, ()))


def test_a_second_camera_frees_a_shadow_and_an_arrival_casts_one():
    rig = Rig()
    rig.see(TABLE)
    assert not rig.blocks(BEHIND_BOX)
    rig.see(TABLE, BOX)
    assert rig.blocks(BEHIND_BOX)
    for _ in range(3):
        rig.see(TABLE, BOX, pose=SIDE, name="side")
        rig.see(TABLE, BOX)
        assert not rig.blocks(BEHIND_BOX)
    rig.see(TABLE, views=3)
    rig.see(TABLE, views=3, pose=SIDE, name="side")
    assert not len(rig.raised())
    assert not rig.blocks((0.65, 0, 0.1))


def test_a_wrist_camera_builds_a_map_as_it_moves():
    rig, boxes = (
        Rig(),
        [Obstacle(f"{y}", Box((0.08, 0.08, 0.1), Pose((0.4, y, 0.05)))) for y in (-0.45, 0.45)],
    )
    for angle in np.linspace(-0.9, 0.9, 10):
        q = changed(j1=angle)
        hand = RobotState.of(rig.map.robot, named(q)).frame(Scene(), "panda_hand")
        rig.see(TABLE, *boxes, q=q, pose=hand * Pose((0.06, 0, 0.02)))
    first, second = (within(rig.raised(), box) for box in boxes)
    assert (first | second).all()
    assert min(first.sum(), second.sum()) > 200


@pytest.mark.parametrize("settings", [{"unseen": "all"}, {"padding": 2}, {"noise": np.nan}, {"overhang": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InvalidInput, match=next(iter(settings))):
        Sensing(**settings)
