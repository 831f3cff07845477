"""A bag's views, each placed as the camera and the arm stood, fused into a scene."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from stride_ros.errors import InvalidInput, StaleCloud
from stride_ros.formats.files import values
from stride_ros.formats.files.bags import Bag
from stride_ros.formats.files.documents import FilePath
from stride_ros.perception.camera_messages import CLOUD, read_view
from stride_ros.perception.mounts import Mount
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.perception.replay.topics import camera_topics, info_topic_in, joint_history
from stride_ros.perception.replay.transforms import RecordedTransforms
from stride_ros.perception.settings import Sensing
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene

_OLDEST = 1.0  # [s] How long before a camera's last view the last usable one may be.
_NOTHING, _DEFAULTS = Scene(), Sensing()


@dataclass(frozen=True)
class Replay:
    """What a bag showed.

    Attributes:
        scene: The declared objects, the map as the obstacle "cloud", and the joints at the last view.
        map: The map, which can take more views.
        used: How many of each camera's views it holds.
        skipped: How many could not be used.
        problems: Why the middle one of those could not; a recording often begins and ends raggedly.
    """

    scene: Scene
    map: ObstacleMap
    used: Mapping[str, int]
    skipped: Mapping[str, int]
    problems: Mapping[str, str]


def replay_bag(
    path: FilePath,
    robot: Robot,
    declared: Scene = _NOTHING,
    *,
    cameras: Sequence[str] = (),
    mounts: Sequence[str | Mount] = (),
    base: str = "",
    joints: Mapping[str, float] | None = None,
    joint_topics: Sequence[str] = (),
    start: float = 0.0,
    end: float = inf,
    max_rate: float = 10.0,
    scale: float | None = None,
    sensing: Sensing = _DEFAULTS,
) -> Replay:
    """Fuse the depth images and clouds of a ROS 1 or ROS 2 bag. It needs no ROS.

    Args:
        path: A `.bag`, `.mcap` or `.db3` file, or a ROS 2 bag's folder.
        robot: The arm, which is removed from every view.
        declared: The objects that are known.
        cameras: `Image`, `CompressedImage` or `PointCloud2` topics. A bag with only one needs none.
        mounts: For each camera, "tf" or its frame as "LINK x y z qx qy qz qw". By default tf places all.
        base: The frame of tf in which the robot's base stands, if tf has none of its links.
        joints: Where the arm stood throughout, in place of the bag's joint states.
        joint_topics: The `JointState` topics, where several disagree.
        start: Leave out what was recorded before this, from the bag's beginning [s].
        end: And what was recorded after this [s].
        max_rate: How many of each camera's views to use for each second, at most.
        scale: Metres for each unit of the depth images, if that is not ROS's.
        sensing: The map's settings.

    Raises:
        InvalidInput: The bag cannot be read, or lacks a camera, its intrinsics or the joints.
        StaleCloud: A camera has no usable view in its last second.
    """
    start, end = values.number(start, "start"), values.real(end, "end")
    if not (rate := values.real(max_rate, "max_rate")) > 0:
        raise values.wrong("max_rate", "above 0", max_rate)
    with Bag(path) as bag:
        topics = camera_topics(bag, values.instances(cameras, (str,), "cameras"))
        values.distinct(topics, "cameras")
        fixed = _mounts(
            robot,
            topics,
            values.instances([mounts] if isinstance(mounts, Mount) else mounts, (str, Mount), "mounts"),
        )
        tf = RecordedTransforms(bag, robot, base)
        joint_topics = values.instances(joint_topics, (str,), "joint_topics")
        history = joint_history(bag, robot, joint_topics) if joints is None else None
        info_of = {topic: info_topic_in(bag, topic) for topic in topics if bag.types[topic] != CLOUD}
        infos = {topic: next(bag.records([topic])).message for topic in info_of.values()}
        obstacles, used, faults = ObstacleMap(robot, sensing), Counter[str](), dict[str, list[str]]()
        last_seen, last_used, last_joints = dict.fromkeys(topics, inf), dict.fromkeys(topics, -inf), {}
        for record in bag.records([*topics, *infos]):
            topic, time = record.topic, record.received - bag.start
            if time > end:
                break
            if topic in infos:
                infos[topic] = record.message
            elif time >= max(start, last_used[topic] + 0.9 / rate):  # A steady camera jitters.
                last_seen[topic] = time
                try:
                    arm = history.at(record.stamp) if history else dict(joints or {})
                    mount, frame = fixed.get(topic), record.message.header.frame_id
                    pose = mount.at(robot, arm) if mount else tf.pose(frame, record.stamp, arm)
                    view = read_view(topic, record.message, infos.get(info_of.get(topic, "")), scale)
                    obstacles.update(view, pose, arm, declared, stamp=record.stamp, camera=topic)
                except InvalidInput as error:
                    faults.setdefault(topic, []).append(str(error))
                else:
                    used[topic], last_used[topic], last_joints = used[topic] + 1, time, arm
    problems = {topic: texts[len(texts) // 2] for topic, texts in faults.items()}
    for topic in topics:
        if last_seen[topic] - last_used[topic] > _OLDEST:
            since = f" after {last_used[topic]:.2f} s" if used[topic] else ""
            cause = problems.get(topic, "none was recorded between the start and the end")
            raise StaleCloud(f"{path}: no view of {topic}{since} can be used: {cause}")
    scene = replace(obstacles.scene(declared, last_joints), joints={**declared.joints, **last_joints})
    return Replay(
        scene, obstacles, dict(used), {topic: len(texts) for topic, texts in faults.items()}, problems
    )


def _mounts(robot: Robot, topics: Sequence[str], mounts: Sequence[str | Mount]) -> dict[str, Mount]:
    if mounts and len(mounts) != len(topics):
        raise InvalidInput(f"there are {len(mounts)} mounts for {len(topics)} cameras")
    return {
        topic: Mount.parse(mount, robot) if isinstance(mount, str) else mount
        for topic, mount in zip(topics, mounts, strict=False)
        if mount != "tf"
    }
