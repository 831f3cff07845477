"""What a camera at `CAMERA` sees, and how that gets into a scene from Python and by commands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import numpy as np
from PIL import Image
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from stride_ros.arrays import Floats
from stride_ros.bench.breadth.query import written
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.perception.replay.player import replay_bag
from stride_ros.perception.settings import Sensing
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.sim.camera import looking_at

CAMERA = looking_at((1.2, 0.3, 1.2), (0.4, 0, 0.1))
MOUNT = " ".join(map(str, (*CAMERA.position, *CAMERA.quat_xyzw)))
UNSEEN: Final = "free"

_FRAME_TIME = 10**8  # ns


@dataclass(frozen=True)
class View:
    """A depth image, taken with the arm at `joints`."""

    image: DepthImage
    joints: Mapping[str, float]

    def added_to(self, scene: Scene, robot: Robot) -> Scene:
        obstacles = ObstacleMap(robot, Sensing(unseen=UNSEEN))
        obstacles.update(self.image, CAMERA, self.joints, scene)
        return obstacles.scene(scene, self.joints)

    def commands(self, job: list[str], scene: str, folder: Path) -> list[list[str]]:
        """The commands that take the place of a `job` in the declared `scene`."""
        seen, joints = str(folder / "seen.yaml"), " ".join(map(str, self.joints.values()))
        options = ["--scene", scene, f"--pose={MOUNT}", f"--joints={joints}", "--unseen", UNSEEN]
        return [["map", *self._files(folder), *options, "--out", seen], [job[0], seen, *job[2:]]]

    def _files(self, folder: Path) -> list[str]:
        Image.fromarray(self._millimetres()).save(path := folder / "depth.png", compress_level=1)
        lens = self.image.intrinsics
        return [str(path), "--intrinsics", f"{lens.fx} {lens.fy} {lens.cx} {lens.cy}"]

    def _millimetres(self) -> Floats:
        return np.asarray(np.rint(1000 * np.nan_to_num(self.image.depth)), np.uint16)


class CloudView(View):
    """The image's points. Only in ROS are they filtered."""

    def __init__(self, image: DepthImage, joints: Mapping[str, float]) -> None:
        super().__init__(image, joints)
        pose = CAMERA.matrix().astype(np.float32)
        self._points = image.points().reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]

    def added_to(self, scene: Scene, robot: Robot) -> Scene:
        return replace(scene, obstacles=[*scene.obstacles, *Scene.from_points(self._points).obstacles])

    def commands(self, job: list[str], scene: str, folder: Path) -> list[list[str]]:
        return [[*job, "--cloud", written(folder / "cloud.pcd", pcd_bytes(self._points))]]


class BagView(View):
    """A ROS 2 bag with so many `frames` of the image, ten a second, each with noise of its own."""

    def __init__(self, view: View, frames: int, random: np.random.Generator) -> None:
        super().__init__(view.image, view.joints)
        self._folder, store = TemporaryDirectory(), get_typestore(Stores.ROS2_HUMBLE)
        self._path, depth, lens = Path(self._folder.name, "bag"), self._millimetres(), view.image.intrinsics
        kinds = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
        matrix = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
        calibration = "plumb_bob", np.zeros(5), matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
        whole = 0, 0, kinds["RegionOfInterest"](0, 0, 0, 0, False)
        with Writer(self._path, version=9) as bag:
            topics = [
                bag.add_connection(f"/camera/{name}", f"sensor_msgs/msg/{kind}", typestore=store)
                for name, kind in (("camera_info", "CameraInfo"), ("depth", "Image"))
            ]
            for stamp in range(_FRAME_TIME, (frames + 1) * _FRAME_TIME, _FRAME_TIME):
                common = kinds["Header"](kinds["Time"](*divmod(stamp, 10**9)), "camera"), *depth.shape
                data = (depth + (depth > 0) * random.integers(0, 4, depth.shape, np.uint16)).view(np.uint8)
                info = kinds["CameraInfo"](*common, *calibration, *whole)
                image = kinds["Image"](*common, "16UC1", 0, data.shape[1], data.ravel())
                for topic, message in zip(topics, (info, image), strict=True):
                    bag.write(topic, stamp, store.serialize_cdr(message, topic.msgtype))

    def added_to(self, scene: Scene, robot: Robot) -> Scene:
        sensing = Sensing(unseen=UNSEEN)
        return replay_bag(self._path, robot, scene, mounts=[MOUNT], joints=self.joints, sensing=sensing).scene

    def _files(self, folder: Path) -> list[str]:
        return [str(self._path)]
