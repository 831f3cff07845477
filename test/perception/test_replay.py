"""Bags and depth images to scenes, from Python and with `stride map`."""

from functools import cache

import numpy as np
import oracle
import pytest
from bag_files import KINDS, header, joint_state, write_bag
from PIL import Image
from trials import READY, RIGHT, SWING, WALL, changed, planner, stride, tool_pose

from stride_ros import Box, Obstacle, Pose, Scene, replay_bag
from stride_ros.errors import InvalidInput, StaleCloud
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.perception.camera_messages import CLOUD, IMAGE, INFO
from stride_ros.perception.cloud_message import encode_cloud
from stride_ros.perception.settings import Sensing
from stride_ros.sim.camera import DepthCamera, looking_at

CAMERA = DepthCamera(160, 120, noise=0.001, speckle=0, smear=0)
TABLE = Obstacle("table", Box((2.4, 2.4, 0.04), Pose((0.3, 0, -0.022))))
BOXES = [Obstacle(f"{y}", Box((0.08, 0.08, 0.1), Pose((0.35, y, 0.05)))) for y in (-0.35, 0.35)]
ON_HAND, BASE_IN_ROOM = Pose((0.06, 0, 0.02)), Pose((3, -1, 0.8), (0, 0, 0.6, 0.8))
TOPIC, FREE, EPOCH = "/camera/depth/image_rect_raw", Sensing(unseen="free"), 1.7e9


def named(q):
    return dict(zip(planner().robot.joint_names, q, strict=True))


def turning(time):
    return changed(j1=2 * time - 0.8)


def sliding(time):
    return looking_at((1.1, time - 0.4, 0.9), (0.3, 0, 0.1))


def millimetres(world, pose, q):
    image = CAMERA.image(Scene(world), pose, np.random.default_rng(0), planner().robot, named(q))
    return np.rint(1000 * np.nan_to_num(image.depth)).astype("<u2")


def transform(topic, time, parent, child, pose):
    placed = {"translation": dict(zip("xyz", pose.position, strict=True))}
    placed["rotation"] = dict(zip("xyzw", pose.quat_xyzw, strict=True))
    item = {"header": header(EPOCH + time, parent), "child_frame_id": child, "transform": placed}
    return topic, "tf2_msgs/msg/TFMessage", EPOCH + time, {"transforms": [item]}


@cache
def wrist_records():
    """A wrist camera that sweeps over the boxes. Its images are recorded 0.15 s after their stamps."""
    lens, size = CAMERA.intrinsics, {"width": CAMERA.width, "height": CAMERA.height}
    info = size | {"p": [lens.fx, 0, lens.cx, 0, 0, lens.fy, lens.cy, 0, 0, 0, 1, 0]}
    records = [joint_state(EPOCH + time, named(turning(time))) for time in np.arange(0, 0.85, 0.1)]
    records.append(transform("/tf_static", 0, "/panda_hand", "optical", ON_HAND))
    records.append(("/camera/depth/camera_info", INFO, EPOCH + 0.5, info))
    for time in 0.05, 0.35, 0.75, 0.95:
        pose = Pose.from_matrix(tool_pose(turning(time), "panda_hand").homogeneous) * ON_HAND
        data = millimetres([TABLE, *BOXES], pose, turning(time)).view(np.uint8).ravel()
        image = size | {
            "header": header(EPOCH + time, "optical"),
            "encoding": "16UC1",
            "step": 320,
            "data": data,
        }
        records.append((TOPIC, IMAGE, EPOCH + time + 0.15, image))
    return records


def assert_shows_only_the_boxes(scene):
    points = scene.obstacles[-1].shapes[0].points
    on = [(abs(points - box.shapes[0].pose.position) < (0.08, 0.08, 0.07)).all(axis=1) for box in BOXES]
    assert np.any(on, axis=0).all() and min(found.sum() for found in on) > 100


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrist_camera_is_placed_by_the_joints_at_each_stamp(tmp_path, kind):
    replay = replay_bag(
        write_bag(tmp_path, kind, wrist_records()), planner().robot, Scene([TABLE]), sensing=FREE
    )
    assert_shows_only_the_boxes(replay.scene)
    assert (replay.used, replay.skipped) == ({TOPIC: 3}, {TOPIC: 1})
    assert "0.150 s from" in replay.problems[TOPIC]
    assert replay.scene.joints == pytest.approx(named(turning(0.75)), abs=1e-5)


def test_a_moving_cameras_clouds_are_placed_by_tf_through_a_common_root(tmp_path):
    records = [transform("/tf", time, "world", "panda_link0", BASE_IN_ROOM) for time in (0.3, 0.4)]
    records += [
        transform("/tf", t, "world", "lens", BASE_IN_ROOM * sliding(t)) for t in np.arange(0, 0.85, 0.1)
    ]
    for time in 0.05, 0.75:
        world, random = Scene([TABLE, *BOXES]), np.random.default_rng(0)
        cloud = encode_cloud(CAMERA.render(world, sliding(time), random, planner().robot, named(READY)))
        cloud["fields"] = [
            dict(zip(("name", "offset", "datatype", "count"), f, strict=True)) for f in cloud["fields"]
        ]
        cloud |= {"header": header(EPOCH + time, "lens"), "data": np.frombuffer(cloud["data"], np.uint8)}
        records.append(("/points", CLOUD, EPOCH + time, cloud))
    path = write_bag(tmp_path, "mcap", records)
    assert_shows_only_the_boxes(
        replay_bag(path, planner().robot, Scene([TABLE]), joints=named(READY), sensing=FREE).scene
    )
    with pytest.raises(InvalidInput, match="no joint state for panda_joint1"):
        replay_bag(path, planner().robot)


@pytest.mark.parametrize(
    ("without", "more", "options", "error", "cause"),
    [
        ("/tf_static", [], {}, StaleCloud, "does not join 'optical' to"),
        ("/camera/depth/camera_info", [], {}, InvalidInput, "no CameraInfo"),
        (TOPIC, [], {}, InvalidInput, "no depth image and no cloud"),
        ("", [("/points", CLOUD, EPOCH, {})], {}, InvalidInput, "name the cameras"),
        (
            "",
            [joint_state(EPOCH, {"panda_joint1": 1.0}, "/other/joint_states")],
            {},
            InvalidInput,
            "disagree",
        ),
        ("", [(TOPIC, IMAGE, EPOCH + 5, {"encoding": "16UC1"})], {}, StaleCloud, "after 0.90 s"),
        ("", [], {"start": 9}, StaleCloud, "none was recorded"),
    ],
)
def test_a_bag_that_does_not_show_the_scene_is_refused(tmp_path, without, more, options, error, cause):
    path = write_bag(tmp_path, "mcap", [record for record in wrist_records() if record[0] != without] + more)
    with pytest.raises(error, match=cause):
        replay_bag(path, planner().robot, **options)


def test_the_command_writes_a_scene_from_a_bag(tmp_path, capsys):
    (table := tmp_path / "table.json").write_text(to_json(write_scene(Scene([TABLE]))))
    path = write_bag(tmp_path, "sqlite3", [record for record in wrist_records() if record[0] != "/tf_static"])
    options = "--scene", table, "--unseen", "free", "--pose", "panda_hand 0.06 0 0.02 0 0 0 1", "--out"
    code, output, _ = stride(capsys, "map", path, *options, tmp_path / "seen.yaml")
    assert (code, f"3 of {TOPIC}; 1 skipped" in output) == (0, True)
    assert_shows_only_the_boxes(Scene.load(tmp_path / "seen.yaml"))
    assert stride(capsys, "map", path, *options, table)[0] == 2


def test_the_command_writes_a_scene_from_a_png_that_a_motion_then_avoids(tmp_path, capsys):
    pose, lens = looking_at((1.1, 0.1, 1.1), (0.4, 0, 0.1)), CAMERA.intrinsics
    Image.fromarray(millimetres([TABLE, WALL], pose, RIGHT)).save(tmp_path / "depth.png")
    np.savetxt(tmp_path / "pose.txt", pose.matrix())
    arguments = (
        "map",
        tmp_path / "depth.png",
        "--out",
        tmp_path / "seen.json",
        "--pose",
        tmp_path / "pose.txt",
    )
    arguments += "--intrinsics", f"{lens.fx} {lens.fy} {lens.cx} {lens.cy}"
    assert stride(capsys, *arguments)[0] == 2
    assert stride(capsys, *arguments, "--joints", str(RIGHT))[0] == 0
    motion = planner().plan(Scene.load(tmp_path / "seen.json"), SWING).trajectory
    assert oracle.Problem(oracle.panda(), Scene([TABLE, WALL]), SWING).faults(motion, clearance=0.001) == []
