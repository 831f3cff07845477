"""A bag's tf, at any of its times."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from operator import itemgetter

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import UnusableCloud
from stride_ros.formats.files.bags import Bag, header_seconds
from stride_ros.formats.files.tracks import Tracks
from stride_ros.formats.scene.world import Anchor
from stride_ros.perception.frame_tree import anchor_of
from stride_ros.perception.history import SLACK
from stride_ros.perception.mounts import Mount
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose

_TYPES = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
_LONGEST_GAP = 0.5  # [s] Between two different transforms, for the time between them to be known.
_STAMP, _PARENT, _POSE = 0, 1, slice(2, 9)  # A sample's columns. The parent is an index.


class RecordedTransforms:
    """Places frames as the robot stood. `base` is the bag's frame for the robot's base, if that is another.

    A frame under one of the robot's links follows the joints, whether or not tf has that link.
    """

    def __init__(self, bag: Bag, robot: Robot, base: str = "") -> None:
        self._robot, self._base = robot, base.lstrip("/")
        tracks, parents = Tracks[tuple[str, bool]](bag.path, "transforms", 9), dict[str, int]()
        topics = [topic for topic in bag.topics_of(*_TYPES) if topic.endswith(("/tf", "/tf_static"))]
        for topic, received, message in bag.records(topics):
            for item in message.transforms:
                shift, turn = item.transform.translation, item.transform.rotation
                stamp = header_seconds(item.header) or received
                parent = parents.setdefault(item.header.frame_id.lstrip("/"), len(parents))
                row = stamp, parent, shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
                tracks.add((item.child_frame_id.lstrip("/"), topic.endswith("_static")), row)
        self._parents, tables = list(parents), tracks.tables().items()
        self._static = {child: samples[-1] for (child, static), samples in tables if static}
        self._moving = {child: samples for (child, static), samples in tables if not static}
        for child, samples in self._moving.items():
            samples[:] = samples[samples[:, _STAMP].argsort(kind="stable")]
            if len(samples) > 1 and (samples[:, _PARENT:] == samples[0, _PARENT:]).all():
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
        if (sample := self._static.get(frame)) is None:
            if frame not in self._moving:
                return None
            sample = _between(frame, self._moving[frame], stamp)
        values = sample[_POSE].tolist()
        return self._parents[int(sample[_PARENT])], Pose(values[:3], values[3:])


def _between(frame: str, samples: Floats, stamp: float) -> Floats:
    after = bisect_left(samples, stamp, key=itemgetter(_STAMP))
    early, late = samples[max(after - 1, 0)], samples[min(after, len(samples) - 1)]
    nearest: Floats = min(early, late, key=lambda sample: abs(sample[_STAMP] - stamp))
    gap = late[_STAMP] - early[_STAMP]
    covered = early[_STAMP] < stamp <= late[_STAMP] and early[_PARENT] == late[_PARENT]
    if covered and (gap <= _LONGEST_GAP or (early[_POSE] == late[_POSE]).all()):
        late = np.r_[late[:-4], late[-4:] * np.copysign(1, early[-4:] @ late[-4:])]
        return np.asarray(early + (stamp - early[_STAMP]) / gap * (late - early))
    if (distance := abs(nearest[_STAMP] - stamp)) > SLACK:
        raise UnusableCloud(f"the nearest transform of {frame!r} is {distance:.3f} s from the view's stamp")
    return nearest
