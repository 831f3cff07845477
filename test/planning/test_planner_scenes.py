"""Every kind of thing in a scene is honoured."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from random_problems import ring
from trials import FINGERS, LEFT, MIDWAY, READY, RIGHT, SWING, WALL, changed, plan, planner, tool_pose

from stride_ros import (
    Box,
    Cone,
    Cylinder,
    HeldObject,
    JointGoal,
    Mesh,
    Obstacle,
    Plane,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
)
from stride_ros.errors import StartInCollision

AT, ALONG_X = Pose(MIDWAY), (0, 0.5**0.5, 0, 0.5**0.5)
BLOCKS = {
    "box": Box((0.2, 0.1, 0.2), Pose(MIDWAY, (0.1, 0.2, 0.3, 0.9))),
    "sphere": Sphere(0.12, AT),
    "cylinder": Cylinder(0.05, 0.4, AT),
    "cone": Cone(0.15, 0.4, AT),
    "ring": ring(0.1, 0.02, Pose(MIDWAY, ALONG_X)),
    "triangle": Mesh([(-0.2, 0, -0.2), (0.2, 0, -0.2), (0, 0, 0.2)], [(0, 1, 2)], AT),
    "plate": Box((0.3, 0.0001, 0.3), AT),
    "sheet": Box((0.3, 0, 0.3), AT),
    "wire": Cylinder(0.0001, 0.6, Pose(MIDWAY, ALONG_X)),
    "speck": Sphere(0.0001, Pose((MIDWAY[0], 0, 0.3))),
    "plane": Plane(Pose((0.57, 0, 0), ALONG_X)),
}


def test_free_space_gives_the_straight_line():
    result = plan(SWING)
    assert result.source == "direct"
    assert result.trajectory.length == pytest.approx(1.8, abs=1e-3)
    assert result.trajectory.duration < 1.1 * (1.8 / 2.175 + 2.175 / 15)


@pytest.mark.parametrize("kind", BLOCKS)
def test_each_shape_is_avoided(kind):
    result = plan(SWING, Scene([Obstacle(kind, BLOCKS[kind])]))
    assert result.source != "direct"
    assert result.trajectory.duration < 1.6


def test_the_hand_reaches_into_a_bin_that_is_one_mesh():
    box = trimesh.creation.box((0.36, 0.36, 0.2))
    bin_ = Mesh(box.vertices, box.faces[box.face_normals[:, 2] < 0.5], Pose((MIDWAY[0], 0, 0.26)))
    plan(Request(RIGHT, PoseGoal(MIDWAY, (1, 0, 0, 0))), Scene([Obstacle("bin", bin_)]))


def test_the_arm_stands_in_a_room_that_is_one_closed_mesh():
    room = trimesh.creation.box((2.4, 2.4, 1.4))
    plan(SWING, Scene([WALL, Obstacle("room", Mesh(room.vertices, room.faces, Pose((0, 0, 0.68))))]))


def test_hundreds_of_obstacles():
    beads = [
        Sphere(0.01, Pose((x, 0, z))) for x in np.linspace(0.4, 0.8, 15) for z in np.linspace(0, 0.3, 14)
    ]
    plan(SWING, Scene([Obstacle("beads", beads)]))


@pytest.mark.parametrize(
    "shape",
    [
        Box((0.04, 0.04, 0.2), Pose((0, 0, 0.08))),
        Sphere(0.07, Pose((0, 0, 0.1))),
        Cylinder(0.002, 0.3, Pose((0, 0, 0.14))),
        Cone(0.03, 0.2, Pose((0, 0, 0.1))),
        ring(0.08, 0.01, Pose((0, 0, 0.08), ALONG_X)),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_a_held_object_clears_what_the_hand_alone_would_pass(shape):
    scene = Scene([Obstacle("kerb", Box((0.4, 0.02, 0.15), Pose((0.6, 0, 0.075))))])
    assert plan(SWING, scene).source == "direct"
    held = [HeldObject("load", "panda_hand_tcp", shape, FINGERS, weight=1)]
    assert plan(replace(SWING, held=held), scene).source != "direct"
    assert plan(SWING, Scene(scene.obstacles, held)).source != "direct"


def test_a_held_object_touches_only_its_touch_links():
    block = Box((0.03, 0.09, 0.03))
    plan(replace(SWING, held=[HeldObject("block", "panda_hand_tcp", block, FINGERS)]))
    with pytest.raises(StartInCollision, match="block collides with panda_rightfinger"):
        plan(replace(SWING, held=[HeldObject("block", "panda_hand_tcp", block, FINGERS[0])]))


def test_a_long_held_object_keeps_off_the_arm():
    pole = HeldObject("pole", "panda_hand_tcp", Cylinder(0.01, 0.6, Pose((0.28, 0, 0), ALONG_X)), FINGERS)
    start, goal = changed(j7=-1.0), changed(j7=2.6)
    scene = Scene(held=[pole])
    plan(Request(changed(start, j2=0, j4=-1.8), JointGoal(goal)), scene)
    plan(Request(changed(j1=0.5, j7=-2.85), JointGoal(changed(j7=-1.6))), scene)


def test_an_obstacle_is_picked_up_from_where_it_stands():
    can = Obstacle("can", Cylinder(0.041, 0.15, Pose(tool_pose(RIGHT).act(np.array([0, 0, 0.06])))))
    scene = Scene([WALL, can])
    with pytest.raises(StartInCollision, match="can"):
        plan(SWING, scene)
    plan(replace(SWING, held=[HeldObject("can", "panda_hand", touch_links=FINGERS, weight=0.5)]), scene)


def test_an_allowed_pair_may_touch_and_no_other_may():
    grass = Obstacle("grass", Box((0.6, 2, 0.2), Pose((0.55, 0, MIDWAY[2] - 0.09))))
    plan(SWING, Scene([grass], allowed=[("grass", finger) for finger in FINGERS]))
    with pytest.raises(StartInCollision, match="panda_rightfinger collides with grass"):
        plan(SWING, Scene([grass], allowed=[("grass", FINGERS[0])]))
    allowed = [("wall", finger) for finger in FINGERS]
    assert plan(SWING, Scene([WALL], allowed=allowed)).source != "direct"
    in_the_wall = Request(changed(LEFT, j1=0), JointGoal(LEFT))
    assert planner().plan(Scene([WALL], contact_defaults={"wall": True}), in_the_wall).trajectory.duration


def test_the_base_may_stand_on_a_floor_that_is_allowed():
    plan(SWING, Scene([WALL, Obstacle("floor", Plane())], allowed=[("floor", "panda_link0")]))


@pytest.mark.parametrize("frame", ["world", "panda_link0", "bench", "panda_hand_tcp"])
def test_obstacles_are_placed_by_their_frames(frame):
    bench = Pose((1, 2, 3), (0.3, 0.1, 0.5, 0.8))
    local = {
        "bench": bench.inverse().apply(MIDWAY),
        "panda_hand_tcp": tool_pose(RIGHT).actInv(np.array(MIDWAY)),
    }
    ball = Obstacle("ball", Sphere(0.1, Pose(local.get(frame, MIDWAY))), frame)
    assert plan(SWING, Scene([ball], frames={"bench": bench})).source != "direct"


def test_fingers_are_taken_as_given():
    middle = changed(LEFT, j1=0)
    scene = Scene([Obstacle("block", Box((0.05, 0.1, 0.04), Pose((MIDWAY[0], 0, MIDWAY[2] - 0.01))))])
    joints = dict(zip(planner().robot.joint_names, middle, strict=True))
    plan(Request({**joints, "panda_finger_joint1": 0.065}, JointGoal(READY)), scene)
    with pytest.raises(StartInCollision, match="finger collides with block"):
        plan(Request(joints, JointGoal(READY)), scene)


def test_the_scene_gives_the_start_that_a_request_leaves_out():
    scene = Scene(joints=dict(zip(planner().robot.joint_names, RIGHT, strict=True)))
    plan(Request(None, JointGoal(LEFT)), scene)
    plan(Request({"panda_joint7": 0.0}, JointGoal(LEFT)), scene)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "wall.scene",
            "cell\n* wall\n0.6 0 0.15\n0 0 0 1\n1\nbox\n0.4 0.02 0.4\n0 0 0\n0 0 0 1\n0 0 0 0\n0\n.\n",
        ),
        (
            "robowflex.yaml",
            """world: {collision_objects: [{id: wall, primitives: [{type: box, dimensions: [0.4, 0.02, 0.4]}],
              primitive_poses: [{position: [0.6, 0, 0.15], orientation: [0, 0, 0, 1]}]}]}""",
        ),
        (
            "echo.yaml",
            """world: {collision_objects: [{id: wall, primitives: [{type: 1, dimensions: [0.4, 0.02, 0.4]}],
              primitive_poses: [{position: {x: 0.6, y: 0, z: 0.15},
                                 orientation: {x: 0, y: 0, z: 0, w: 1}}]}]}""",
        ),
    ],
    ids=["text", "robowflex", "echo"],
)
def test_each_file_form_gives_the_motion_of_the_scene_built_in_code(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    loaded, built = (planner().plan(scene, SWING) for scene in (Scene.load(tmp_path / name), Scene([WALL])))
    assert loaded.trajectory.to_message() == built.trajectory.to_message()


def test_a_held_mesh_is_cut_into_parts_once_and_before_the_deadline_runs(monkeypatch):
    request = replace(SWING, held=[HeldObject("hoop", "panda_hand_tcp", ring(0.031, 0.005, Pose()), FINGERS)])
    monkeypatch.setattr("stride_ros.scene.mesh_geometry.convex_parts", pytest.fail)
    plan(request)
    hoop = Obstacle("hoop", ring(0.031, 0.005, Pose(tool_pose(RIGHT).translation)))
    plan(replace(SWING, held=[HeldObject("hoop", "panda_hand_tcp", touch_links=FINGERS)]), Scene([hoop]))


@pytest.mark.parametrize("side", [4, 12, 100])
def test_furniture_is_steered_round_inside_the_mesh_of_a_whole_hall(side):
    hall = trimesh.creation.box((side, side, 4)).apply_translation((1, -0.5, 1.5))
    wall = trimesh.creation.box((0.4, 0.02, 0.4)).apply_translation((0.6, 0, 0.15))
    both = trimesh.util.concatenate([hall, wall])
    scene = Scene([Obstacle("hall", Mesh(both.vertices, both.faces))])
    assert plan(SWING, scene, using=planner(fallback=False)).source == "diffusion"


def test_a_large_mesh_out_of_reach_is_no_obstacle():
    far = trimesh.creation.box((1, 9, 9)).apply_translation((5, 0, 0))
    assert plan(SWING, Scene([Obstacle("hall", Mesh(far.vertices, far.faces))])).source == "direct"


@pytest.mark.parametrize("gap", [0.001, 0.002])
def test_a_tight_grasp_is_entered_and_left_without_a_line(gap):
    table = Obstacle("table", Box((2, 2, 0.1), Pose((0, 0, -0.052))))
    scene = Scene([table, Obstacle("block", Box((0.05, 0.08 - 2 * gap, 0.1), Pose((0.41, 0.18, 0.048))))])
    grasp = plan(Request(READY, PoseGoal((0.41, 0.18, 0.075), (1, 0, 0, 0))), scene).trajectory.positions[-1]
    plan(Request(grasp.tolist(), JointGoal(READY)), scene)


def test_an_obstacle_stands_in_the_scenes_own_world_frame():
    wall = Obstacle("wall", Box((0.4, 0.02, 0.4), Pose((0.6, 0, 0.95))), "world")
    assert plan(SWING, Scene([wall], frames={"world": Pose((0, 0, -0.8))})).source != "direct"


def test_a_copy_that_moves_into_the_way_among_many_is_avoided():
    def copy(number, scale, pose):
        return Obstacle(f"ring {number}", Mesh(scale * hoop.vertices, hoop.triangles, pose))

    hoop = BLOCKS["ring"]
    rings = [copy(n, 0.6 + n / 100, Pose((-1.5, n / 4 - 7, 0))) for n in range(60)]
    assert plan(SWING, Scene(rings)).source == "direct"
    for number, scale in (7, 0.8), (40, 1.1):
        assert (
            plan(SWING, Scene([*rings[:number], copy(number, scale, hoop.pose), *rings[number + 1 :]])).source
            != "direct"
        )
    assert plan(SWING, Scene(rings[1:])).source == "direct"
