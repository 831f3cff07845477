"""Which objects of the live scene are moving, going by their successive poses."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress, count
from math import dist
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stride_ros.formats.files.values import Triple
from stride_ros.scene.editing import with_checked_parts
from stride_ros.scene.live.velocity import FEWEST_POSES, LEAST_TRAVEL, estimate_velocity
from stride_ros.scene.live.world import LiveWorld
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh, Plane, Shape, moved

_LONGEST_GAP = 0.6  # [s] Poses that are further apart are separate edits.
_SHORTEST_GAP = 0.008  # [s] Poses that are closer are thinned out.
_SILENCE, _LEAST_SILENCE = 2.5, 0.1  # Usual gaps, and [s], after which the updates have ceased.
_STAMP_AGES = -0.05, 1.0  # [s] A stamp of any other age is from another clock, or is being reused.
_STAMP_ERRORS = np.arange(-0.32, 0.05, 0.04)  # [s] Mostly backward, where the object is known to have been.
_MEMORY = 64
_VERTICES = 64


class ObstacleMotion(NamedTuple):
    """How an obstacle moves on from where it was at `stamp` [s]. The rest is as in `Obstacle`."""

    obstacle: Obstacle
    velocity: Triple
    margin_rate: float
    stamp: float


Motions = Mapping[str, ObstacleMotion]
NO_MOTIONS: Motions = {}


def with_motions(scene: Scene, motions: Motions) -> tuple[Scene, float]:
    """The scene as of its newest pose, and that time. An obstacle that has been replaced stands still."""
    if not motions:
        return scene, 0.0
    stamp = max(motion.stamp for motion in motions.values())
    obstacles = list(scene.obstacles)
    for number in compress(count(), map(motions.__contains__, map(attrgetter("name"), scene.obstacles))):
        item, velocity, rate, seen = motions[obstacles[number].name]
        if item is obstacles[number]:
            obstacles[number] = replace(item, velocity=velocity, margin_rate=rate, age=stamp - seen)
    return with_checked_parts(scene, tuple(obstacles), scene.frames), stamp


def shapes_around(scene: Scene, time: float) -> list[Shape]:
    """The moving obstacles' shapes about `time` [s] after the scene's instant, if that is near it.

    They are repeated along the way, since the stamps of a tracker and of a camera never quite agree.
    """
    return [
        moved(shape, Pose(np.multiply(item.velocity, item.age + time + offset)))
        for item in scene.obstacles
        if item.moving and abs(time) <= _STAMP_AGES[1]
        for offset in _STAMP_ERRORS
        for shape in item.shapes
    ]


@dataclass
class _Track:
    """One object's recent poses, as rows of time, x, y and z, and when the last of them arrived."""

    obstacle: Obstacle
    heard: float
    poses: deque[tuple[float, ...]] = field(default_factory=lambda: deque(maxlen=_MEMORY))

    def continues_with(self, obstacle: Obstacle, time: float) -> bool:
        alike = len(obstacle.shapes) == len(self.obstacle.shapes)
        return alike and 0 <= time - self.poses[-1][0] <= _LONGEST_GAP

    def add(self, obstacle: Obstacle, time: float, now: float) -> None:
        self.obstacle, poses = obstacle, self.poses
        if poses and poses[-1][0] == time:  # A message that is repeated is no sign of life.
            poses.pop()
        else:
            self.heard = now
            if len(poses) > 1 and poses[-1][0] - poses[-2][0] < _SHORTEST_GAP:
                poses.pop()
        poses.append((time, *_centre(obstacle)))

    def motion(self) -> ObstacleMotion | None:
        poses, last = self.poses, self.poses[-1][1:]
        if len(poses) < FEWEST_POSES or all(dist(pose[1:], last) < LEAST_TRAVEL / 2 for pose in poses):
            return None
        rows = np.array(poses)
        if not (estimate := estimate_velocity(rows[:, 0], rows[:, 1:])):
            return None
        return ObstacleMotion(self.obstacle, tuple(estimate[0].tolist()), estimate[1], poses[-1][0])

    def has_ceased(self, now: float) -> bool:
        gap = (self.poses[-1][0] - self.poses[-FEWEST_POSES][0]) / (FEWEST_POSES - 1)
        return not 0 <= now - self.heard <= min(max(_SILENCE * gap, _LEAST_SILENCE), _LONGEST_GAP)


class ObstacleTracker:
    """Estimates objects' velocities. Its work grows with the updates, not with the scene."""

    def __init__(self) -> None:
        self._tracks = OrderedDict[str, _Track]()  # In the order in which they were last heard.
        self._updated: set[str] = set()
        self._motions = NO_MOTIONS

    def observe(self, obstacle: Obstacle, stamp: float, now: float) -> None:
        """Note an object's new pose, which arrived `now` and was measured at `stamp`; 0 if unknown."""
        name, track = obstacle.name, self._tracks.pop(obstacle.name, None)
        self._updated.add(name)
        if any(type(shape) is Plane for shape in obstacle.shapes):
            return
        time = stamp if stamp and _STAMP_AGES[0] <= now - stamp <= _STAMP_AGES[1] else now
        if not (track and track.continues_with(obstacle, time)):
            track = _Track(obstacle, now)
        self._tracks[name] = track
        track.add(obstacle, time, now)

    def motions(self, now: float, world: LiveWorld) -> Motions:
        """The world's objects that are moving. It is the same mapping for as long as nothing changes."""
        tracks, old = self._tracks, self._motions
        while tracks and not 0 <= now - next(iter(tracks.values())).heard <= 2 * _LONGEST_GAP:
            tracks.popitem(last=False)
        new = {name: motion for name, motion in old.items() if name not in self._updated}
        for name in self._updated & tracks.keys():
            if motion := tracks[name].motion():
                new[name] = motion
        new = {
            name: motion
            for name, motion in new.items()
            if world.obstacle(name) is motion.obstacle and name in tracks and not tracks[name].has_ceased(now)
        }
        if new.keys() != old.keys() or not self._updated.isdisjoint(new):
            self._motions = new
        self._updated = set()
        return self._motions


def _centre(obstacle: Obstacle) -> Triple:
    """A point amid the shapes. An object's own pose may stay at the origin while they move."""
    x, y, z = (sum(axis) / len(axis) for axis in zip(*map(_middle, obstacle.shapes), strict=True))
    return x, y, z


def _middle(shape: Shape) -> Triple:
    if type(shape) is not Mesh:
        return shape.pose.position
    vertices = shape.vertices[:: len(shape.vertices) // _VERTICES + 1]
    x, y, z, _ = (shape.pose.matrix() @ (*vertices.mean(axis=0), 1.0)).tolist()
    return x, y, z
