"""Which of a bag's topics are its cameras, their intrinsics, and the arm's joints."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from os.path import commonpath
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.bags import Bag
from stride_ros.formats.files.tracks import Tracks
from stride_ros.perception.camera_messages import CLOUD, COMPRESSED, IMAGE, INFO, info_topic, shows_depth
from stride_ros.perception.history import JointHistory
from stride_ros.robot.robot import Robot

_AGREEMENT = 0.05  # [rad or m] Two topics whose joint usually differs by more are not of the same arm.


def camera_topics(bag: Bag, given: Sequence[str]) -> list[str]:
    """Those that are given, or else the bag's only depth image or cloud."""
    if given:
        return [bag.require(topic, CLOUD, IMAGE, COMPRESSED) for topic in given]
    images = [topic for topic in bag.topics_of(IMAGE, COMPRESSED) if shows_depth(_first(bag, topic))]
    # An infrared image has a depth image's encoding.
    found = bag.topics_of(CLOUD) + [topic for topic in images if "depth" in topic.lower()]
    if len(found) != 1:
        choices = ", ".join(sorted({*found, *images}))
        raise InvalidInput(
            f"{bag.path}: name the cameras to use, from {choices}"
            if choices
            else f"{bag.path}: has no depth image and no cloud; its topics are {[*bag.types]}"
        )
    return found


def info_topic_in(bag: Bag, topic: str) -> str:
    """An image's CameraInfo topic: the usual one, or else the nearest in name of those in the same frame."""
    if (usual := info_topic(topic)) in (infos := bag.topics_of(INFO)):
        return usual
    frame = _first(bag, topic).header.frame_id
    if not (infos := [info for info in infos if _first(bag, info).header.frame_id == frame]):
        raise InvalidInput(f"{bag.path}: has no CameraInfo for {topic}, on {usual} or in the frame {frame!r}")
    return max(infos, key=lambda info: len(commonpath([info, topic])))


def joint_history(bag: Bag, robot: Robot, topics: Sequence[str]) -> JointHistory:
    """Each joint from the topic that has it most often. One named joint_states goes before any other."""
    tracks: dict[str, dict[str, Floats]] = {name: {} for name in (*robot.joint_names, *robot.other_joints)}
    heard = Tracks[tuple[str, str]](bag.path, "joint states", 2)
    for topic, stamp, positions in bag.joint_states(topics):
        for name in tracks.keys() & positions:
            if isfinite(positions[name]):
                heard.add((name, topic), (stamp, positions[name]))
    for (name, topic), rows in heard.tables().items():
        tracks[name][topic] = rows
    if missing := [name for name in robot.joint_names if not tracks[name]]:
        raise InvalidInput(
            f"{bag.path}: has no joint state for {missing[0]}; name the robot that it recorded,"
            " or give the joints at which the arm stood"
        )
    chosen = {}
    for name, by_topic in tracks.items():
        if not by_topic:
            continue
        usual = [topic for topic in by_topic if topic.endswith("/joint_states")]
        choices = sorted(usual or by_topic, key=lambda topic: -len(by_topic[topic]))
        rows = by_topic[choices[0]]
        chosen[name] = best = rows[np.unique(rows[:, 0], return_index=True)[1]]
        for other in choices[1:] if name in robot.joint_names else ():
            stamps, others = np.transpose(by_topic[other])
            if np.median(abs(np.interp(stamps, *np.transpose(best)) - others)) > _AGREEMENT:
                raise InvalidInput(
                    f"{bag.path}: {choices[0]} and {other} disagree about {name}; name the joint topics"
                )
    return JointHistory.recorded(robot, chosen)


def _first(bag: Bag, topic: str) -> Any:
    for record in bag.records([topic]):
        return record.message
    raise InvalidInput(f"{bag.path}: lists {topic}, but holds none of its messages")
