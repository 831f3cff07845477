"""Where a camera and the arm were at a cloud's stamp."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, JointState

from stride_ros.errors import InvalidInput, UnusableCloud
from stride_ros.nodes.canonicalizer.settings import TF, CanonicalizerSettings
from stride_ros.nodes.clocks import seconds_of
from stride_ros.nodes.joint_states import JointStates
from stride_ros.perception.history import JointHistory
from stride_ros.perception.mounts import Mount
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import round_other_joints
from stride_ros.scene.pose import Pose


class LocatedCloud(NamedTuple):
    """A cloud or an image with its stamp [s], and the camera's pose and the joints at that time."""

    camera: str
    cloud: Any
    info: CameraInfo | None
    stamp: float
    pose: Pose
    joints: Mapping[str, float]


class CloudLocator:
    """Finds the camera's pose and the arm's joints at a cloud's stamp. Any thread may ask; it never waits."""

    def __init__(self, node: Node, robot: Robot, settings: CanonicalizerSettings) -> None:
        self._robot, self._history, self._log = robot, JointHistory(robot), node.get_logger()
        self._mounts = {
            node.resolve_topic_name(topic): Mount.parse(text, robot)
            for topic, text in zip(settings.cameras, settings.mounts, strict=False)
            if text != TF
        }
        if TF in settings.mounts:
            try:
                import tf2_ros
            except ImportError:
                raise InvalidInput(
                    "placing a camera by tf needs the package tf2_ros; install it, or give the mounts"
                ) from None
            self._buffer, self._untransformable = tf2_ros.Buffer(), tf2_ros.TransformException
            self._listener = tf2_ros.TransformListener(self._buffer, node)
        JointStates(node, robot, settings.joint_state_topics, max_age=1.0, record=self._record)

    def locate(self, camera: str, cloud: Any, info: CameraInfo | None) -> LocatedCloud:
        """Raises `UnusableCloud` until the joints and tf have been heard up to the cloud's stamp."""
        stamp = seconds_of(cloud.header.stamp)
        joints = round_other_joints(self._robot, self._history.at(stamp))
        mount = self._mounts.get(camera)
        pose = mount.at(self._robot, joints) if mount else self._look_up(cloud)
        return LocatedCloud(camera, cloud, info, stamp, pose, joints)

    def _look_up(self, cloud: Any) -> Pose:
        base, frame = self._robot.base_frame, cloud.header.frame_id.lstrip("/")
        try:
            found = self._buffer.lookup_transform(base, frame, Time.from_msg(cloud.header.stamp)).transform
        except self._untransformable as error:
            raise UnusableCloud(f"tf cannot place {frame!r} in {base!r} at its stamp: {error}") from None
        shift, turn = found.translation, found.rotation
        return Pose((shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w))

    def _record(self, stamp: float, message: JointState) -> None:
        try:
            self._history.add(stamp, dict(zip(message.name, message.position, strict=True)))
        except InvalidInput as error:
            self._log.warning(f"Dropped a joint state: {error}", throttle_duration_sec=5.0)
