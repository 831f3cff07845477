"""A bag's tf, at any of its times."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from stride_ros.errors import UnusableCloud
from stride_ros.formats.files.bags import Bag, header_seconds
from stride_ros.formats.scene.world import Anchor
from stride_ros.perception.frame_tree import anchor_of
from stride_ros.perception.history import SLACK
from stride_ros.perception.mounts import Mount
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose

_TYPES = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
_LONGEST_GAP = 0.5  # [s] Between two different transforms, for the time between them to be known.


class _Sample(NamedTuple):
    stamp: float
    parent: str
    values: tuple[float, ...]


class RecordedTransforms:
    """Places frames as the robot stood. `base` is the bag's frame for the robot's base, if that is another.

    A frame under one of the robot's links follows the joints, whether or not tf has that link.
    """

    def __init__(self, bag: Bag, robot: Robot, base: str = "") -> None:
        self._robot, self._base = robot, base.lstrip("/")
        self._static: dict[str, _Sample] = {}
        self._moving: dict[str, list[_Sample]] = defaultdict(list)
        topics = [topic for topic in bag.topics_of(*_TYPES) if topic.endswith(("/tf", "/tf_static"))]
        for topic, received, message in bag.records(topics):
            for item in message.transforms:
                shift, turn = item.transform.translation, item.transform.rotation
                values = shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
                sample = _Sample(
                    header_seconds(item.header) or received, item.header.frame_id.lstrip("/"), values
                )
                if topic.endswith("_static"):
                    self._static[item.child_frame_id.lstrip("/")] = sample
                else:
                    self._moving[item.child_frame_id.lstrip("/")].append(sample)
        for child, samples in self._moving.items():
            samples.sort()
            if all(sample[1:] == samples[0][1:] for sample in samples) and len(samples) > 1:
                self._static[child] = samples[0]  # As ROS 1's static_transform_publisher repeats one.

    def pose(self, frame: str, stamp: float, joints: Mapping[str, float]) -> Pose:
        """The frame's pose in the robot's base frame. Raises `UnusableCloud` where tf does not tell."""
        robot, frame = self._robot, frame.lstrip("/")
        bases = (
            [self._base] if self._base else [link for link in robot.link_names if link in robot.base_aliases]
        )
        links = bases if self._base else robot.link_names
        link, pose = anchor_of(frame, partial(self._parent, stamp), links, bases) or (frame, Pose())
        if link in bases:
            return pose
        if self._base or not link or link not in (*links, *robot.base_aliases):
            raise UnusableCloud(
                f"tf does not join {frame!r} to {self._base or robot.base_frame!r}:"
                f" its tree ends at {link!r}; give the camera's mount, or the bag's frame for the base"
            )
        return Mount(link, pose).at(robot, joints)

    def _parent(self, stamp: float, frame: str) -> Anchor | None:
        if not (sample := self._static.get(frame)):
            if not (samples := self._moving.get(frame)):
                return None
            sample = _between(frame, samples, stamp)
        return sample.parent, Pose(sample.values[:3], sample.values[3:])


def _between(frame: str, samples: list[_Sample], stamp: float) -> _Sample:
    after = bisect_left(samples, (stamp,))
    early, late = samples[max(after - 1, 0)], samples[min(after, len(samples) - 1)]
    nearest = min(early, late, key=lambda sample: abs(sample.stamp - stamp))
    covered = early.stamp < stamp <= late.stamp and early.parent == late.parent
    if covered and (late.stamp - early.stamp <= _LONGEST_GAP or early.values == late.values):
        first, second = np.array(early.values), np.array(late.values)
        second[3:] *= np.copysign(1, first[3:] @ second[3:])
        share = (stamp - early.stamp) / (late.stamp - early.stamp)
        return _Sample(stamp, early.parent, tuple(first + share * (second - first)))
    if abs(nearest.stamp - stamp) > SLACK:
        raise UnusableCloud(
            f"the nearest transform of {frame!r} is {abs(nearest.stamp - stamp):.3f} s from the view's stamp"
        )
    return nearest
