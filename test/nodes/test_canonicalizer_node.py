"""`canonicalizer_node` alone, with this test as its cameras and its arm."""

from array import array
from importlib.util import find_spec

import numpy as np
import pytest
from ros_nodes import Graph, needs, refusal

needs("tf2_msgs")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from ros_problems import JOINTS, LEFT, RIGHT
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2, PointField
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from stride_ros import Box, Obstacle, Pose, Robot, Scene
from stride_ros.collision.workcell import RobotState
from stride_ros.formats.scene.scene_writer import write_frame
from stride_ros.nodes.clouds import write_image
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.qos import LATCHED
from stride_ros.sim.camera import DepthCamera, looking_at

PANDA = Robot.load("panda")
FIXED, ON_WRIST = looking_at((1.2, 0, 1.0), (0.3, 0, 0.2)), Pose((0.08, 0, 0.05))
BOXES = {"front": ((0.6, 0, 0.1), 0.1), "wrist": ((0.11, 0.3, 0.05), 0.08)}  # Centres and half sizes.


def mount(link, pose):
    return " ".join(map(str, (link, *pose.position, *pose.quat_xyzw)))


def view(name, camera, pose, seconds):
    """Its own box and the arm at LEFT, laid out as a RealSense does with `ordered_pc`."""
    centre, half = BOXES[name]
    world = Scene([Obstacle(name, Box([2 * half] * 3, Pose(centre)))])
    points = camera.render(world, pose, np.random.default_rng(0), PANDA, dict(zip(JOINTS, LEFT, strict=True)))
    rows = np.zeros((camera.height, camera.width, 5), np.float32)
    rows[..., :3] = np.nan_to_num(points)
    offsets = {"x": 0, "y": 4, "z": 8, "rgb": 16}
    return PointCloud2(
        header=Header(frame_id=name, stamp=Time(seconds=seconds).to_msg()),
        fields=[PointField(name=key, offset=at, datatype=7, count=1) for key, at in offsets.items()],
        width=camera.width,
        height=camera.height,
        point_step=20,
        row_step=20 * camera.width,
        data=array("B", rows.tobytes()),
    )


def boxes_in(cloud):
    """The boxes that the cloud shows. It must show nothing else, such as the arm."""
    points = np.frombuffer(cloud.data, np.float32).reshape(-1, 3)
    on = {name: abs(abs(points - at).max(axis=1) - half) < 0.02 for name, (at, half) in BOXES.items()}
    assert np.any([*on.values()], axis=0).mean() > 0.995
    return {name for name, found in on.items() if found.sum() > 200}


@pytest.mark.parametrize("by_tf", [False, True], ids=["mounts", "tf"])
def test_two_cameras_are_placed_at_their_stamps_and_bad_clouds_clear_nothing(by_tf):
    if by_tf:
        needs("tf2_ros")
    hand = {
        seconds: RobotState.of(PANDA, dict(zip(JOINTS, q, strict=True))).frame(Scene(), "panda_hand")
        for seconds, q in {100: LEFT, 101: RIGHT}.items()
    }
    clouds = {
        "front": view("front", DepthCamera(640, 480), FIXED, 100),
        "wrist": view("wrist", DepthCamera(120, 90, speckle=0), hand[100] * ON_WRIST, 100),
    }
    mounts = ["tf"] if by_tf else [mount("panda_link0", FIXED), mount("panda_hand", ON_WRIST)]
    with Graph() as graph:
        settings = {"robot": "panda", "cameras": [*clouds], "mounts": mounts, "unseen": "free"}
        node = graph.start("canonicalizer_node", {"/tf": "tf"}, **settings)
        arm, tf = (
            graph.node.create_publisher(*x, 10) for x in [(JointState, "joint_states"), (TFMessage, "tf")]
        )
        front = graph.node.create_publisher(PointCloud2, "front", 1)
        wrist = graph.node.create_publisher(PointCloud2, "wrist", qos_profile_sensor_data)
        node.await_log("Ready")

        def send(done, *pairs):
            """Repeat the clouds until they have had their effect. The arm has moved on since their stamp."""

            def again():
                for seconds, q in {100: LEFT, 101: RIGHT}.items():
                    stamp = Time(seconds=seconds).to_msg()
                    arm.publish(JointState(header=Header(stamp=stamp), name=JOINTS, position=q))
                    poses = {"front": FIXED, "wrist": hand[seconds] * ON_WRIST}
                    links = from_dict(
                        TFMessage, [write_frame("panda_link0", *item) for item in poses.items()]
                    )
                    for link in links.transforms:
                        link.header.stamp = stamp
                    tf.publish(links)
                for publisher, cloud in pairs:
                    publisher.publish(cloud)

            timer = graph.node.create_timer(0.25, again)
            graph.until(done)
            graph.node.destroy_timer(timer)

        with graph.listening(PointCloud2, "obstacle_cloud", LATCHED) as maps:
            send(lambda: maps, (front, clouds["front"]), (wrist, clouds["wrist"]))
            assert boxes_in(maps[0]) == {"front", "wrist"}
            assert (maps[0].header.frame_id, maps[0].header.stamp.sec) == ("panda_link0", 100)

            empty, unplaced = (
                PointCloud2(header=clouds["wrist"].header),
                view("wrist", DepthCamera(60, 45), FIXED, 50),
            )
            for cloud, cause in (empty, "has 0 points"), (unplaced, "must share a clock"):
                with graph.listening(DiagnosticArray, "/diagnostics") as reports:
                    send(lambda: cause in str(reports), (wrist, cloud))  # noqa: B023
            assert boxes_in(maps[-1]) == {"front", "wrist"}

            graph.sync("canonicalizer_node")
            assert graph.call(Trigger, "clear_map").success
            elsewhere = view("front", DepthCamera(120, 90, speckle=0), FIXED, 100)
            send(lambda: maps[-1].width != maps[0].width, (front, elsewhere), (wrist, clouds["wrist"]))


def test_a_depth_image_is_used_once_its_latched_camera_info_has_come():
    world = Scene([Obstacle("front", Box([0.2] * 3, Pose(BOXES["front"][0])))])
    seen = DepthCamera().image(
        world, FIXED, np.random.default_rng(0), PANDA, dict(zip(JOINTS, LEFT, strict=True))
    )
    image, info = write_image(seen, "front", 100 * 10**9)
    with Graph() as graph:
        settings = {"cameras": ["depth/image_raw"], "mounts": [mount("panda_link0", FIXED)], "unseen": "free"}
        graph.start("canonicalizer_node", robot="panda", **settings)
        arm = graph.node.create_publisher(JointState, "joint_states", 10)
        images = graph.node.create_publisher(Image, "depth/image_raw", qos_profile_sensor_data)
        state = JointState(header=image.header, name=JOINTS, position=LEFT)
        graph.node.create_timer(0.1, lambda: (arm.publish(state), images.publish(image)))
        with graph.listening(DiagnosticArray, "/diagnostics") as reports:
            graph.until(lambda: "no CameraInfo has come" in str(reports))
        graph.node.create_publisher(CameraInfo, "depth/camera_info", LATCHED).publish(info)
        with graph.listening(PointCloud2, "obstacle_cloud", LATCHED) as maps:
            graph.until(lambda: maps)
            assert boxes_in(maps[0]) == {"front"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mounts": ["nowhere 0 0 0 0 0 0 1"]}, "no frame 'nowhere'"),
        ({"mounts": ["panda_hand 0 0 0"]}, "LINK x y z"),
        ({"mounts": ["tf", "tf"]}, "2 mounts for 1 cameras"),
        *([] if find_spec("tf2_ros") else [({}, "needs the package tf2_ros")]),
    ],
)
def test_a_camera_that_cannot_be_placed_is_refused(settings, cause):
    assert cause in refusal({"robot": "panda", **settings}, executable="canonicalizer_node")
