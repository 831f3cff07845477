"""What the cameras have shown of the workcell."""

from __future__ import annotations

from collections.abc import Mapping
from threading import RLock

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, StaleCloud, UnusableCloud
from stride_ros.formats.files import values
from stride_ros.perception.known import Known, on_shapes, with_cloud
from stride_ros.perception.settings import Sensing
from stride_ros.perception.shadows import Shadows
from stride_ros.perception.views import FARTHEST, ONE_VIEW, drop_speckle, look, range_images, without_holes
from stride_ros.perception.voxels import Voxels
from stride_ros.robot.kinematics import joint_table
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape, point_rows
from stride_ros.simd.frames import frame_rows

LEAST_POINTS = 50
MOST_SPECKLE = 0.25
"""The share of a cloud. With more, it is not one camera's view from the origin of its frame."""
MOST_REACH = 4.0  # m

_NOTHING, _DEFAULTS = Scene(), Sensing()


class ObstacleMap:
    """The surfaces that any number of cameras have seen about an arm, and the space that they have not.

    It is warm on return. Threads may share it.

    Attributes:
        points: (N, 3) read-only points in the base frame, for `with_cloud`: `surfaces`, then the skin of
            unseen space. The array is replaced when the map changes, and only then.
        surfaces: The points that were seen.
        version: Counts the changes.
        stamps: The time of each camera's last usable cloud [s].
    """

    def __init__(self, robot: Robot, sensing: Sensing = _DEFAULTS) -> None:
        self.robot, self.sensing, self.version, self._lock = robot, sensing, 0, RLock()
        lengths = joint_table(robot, robot.posture(robot.other_positions({})))["length"]
        self._centre = robot.origins[0, :3, 3].copy()
        self._reach = float(lengths.sum() - np.linalg.norm(self._centre) + sensing.overhang)
        if not self._reach <= MOST_REACH:
            raise InvalidInput(f"a map can reach {MOST_REACH:g} m, and this arm needs {self._reach:.1f} m")
        self.clear()
        self._warm_up()

    def clear(self) -> None:
        """Forget everything. The map is stale until the next usable cloud."""
        with self._lock:
            self._voxels = Voxels(self._centre, self._reach)
            self._shadows = Shadows(self._centre, self._reach, self.sensing)
            self._held: set[str] = set()
            self._declared: dict[str, list[Shape]] = {}
            self.stamps: Mapping[str, float] = {}
            self._publish()

    def update(
        self,
        points_camera: ArrayLike,
        camera_pose: Pose,
        joints: Mapping[str, float],
        scene: Scene = _NOTHING,
        *,
        stamp: float = 0.0,
        camera: str = "camera",
    ) -> bool:
        """Take in one raw cloud, and return whether the map changed.

        Args:
            points_camera: (N, 3) or (height, width, 3), holes and all, with the camera at the origin.
            camera_pose: That frame in the base frame, and `joints` the arm's positions, at `stamp` [s].
            scene: Tells what the arm holds.

        Raises:
            UnusableCloud: The cloud shows nothing, or is older than the camera's last. Nothing is forgotten.
        """
        stamp = values.number(stamp, "the cloud's stamp")
        if not isinstance(camera_pose, Pose):
            raise values.wrong("the camera's pose", "a Pose", camera_pose)
        points = without_holes(point_rows(points_camera))
        if len(points) < LEAST_POINTS:
            raise UnusableCloud(
                f"the cloud of {camera!r} has {len(points)} points within {FARTHEST:g} m,"
                " which does not show that nothing is there"
            )
        known, pose = Known(self.robot, scene, joints), frame_rows(camera_pose.matrix())
        view = look(points, pose, self.sensing.noise)
        on_arm = known.on_arm(view.points, self.sensing.padding)
        with self._lock:
            if stamp < self.stamps.get(camera, stamp):
                raise UnusableCloud(
                    f"the cloud of {camera!r} is older than its last; clear the map after a clock reset"
                )
            new = self._voxels.news(view, on_arm)
            candidates, images = np.count_nonzero(new), range_images(view, on_arm, new)
            drop_speckle(view, images[2], new)
            if (share := (candidates - np.count_nonzero(new)) / len(points)) > MOST_SPECKLE:
                raise UnusableCloud(
                    f"{share:.0%} of the cloud of {camera!r} is speckle or lies behind the rest; {ONE_VIEW}"
                )
            picked, changed = self._picked_up(known), True
            try:
                changed = self.sensing.unseen != "free" and self._shadows.update(
                    camera, pose, view, images, known, picked
                )
                gone = self._voxels.seen_through(view, images[0])
                changed |= self._voxels.forget(
                    on_shapes(self._voxels.points, picked, self.sensing.padding, gone)
                )
                changed |= self._voxels.add(view.points, new)
            finally:
                if changed:
                    self._publish()
            self._held, self._declared = set(known.held), known.declared
            self.stamps = {**self.stamps, camera: stamp}
            return changed

    def scene(self, declared: Scene, joints: Mapping[str, float]) -> Scene:
        """The declared scene with the map as its cloud, for planning from `joints`.

        Raises:
            StaleCloud: The map has had no usable cloud.
        """
        with self._lock:
            points, stamps = self.points, self.stamps
        require_fresh(stamps, 0.0, np.inf)
        return with_cloud(self.robot, declared, points, joints, padding=self.sensing.padding)

    def _picked_up(self, known: Known) -> list[Shape]:
        """What the arm has taken since the last view: where it is, and where it was declared."""
        names = known.held.keys() - self._held
        return [shape for name in names for shape in (*known.held[name], *self._declared.get(name, ()))]

    def _publish(self) -> None:
        points = np.concatenate([self._voxels.points, self._shadows.points])
        points.flags.writeable = False
        self.points: Floats = points
        self.surfaces: Floats = points[: len(self._voxels.points)]
        self.version += 1

    def _warm_up(self) -> None:
        wall = np.mgrid[-0.05:0.05:20j, -0.05:0.05:20j, 0.3:0.3:1j].reshape(3, -1).T
        joints = dict.fromkeys(self.robot.joint_names, 0.0)
        scene = Scene(held=[HeldObject("warm-up parcel", self.robot.tool_link, Box((0.01, 0.01, 0.01)))])
        for height in 0.0, 0.1:
            self.update(wall, Pose(self._centre + np.array([0.25, 0.25, height])), joints, scene)
        self.scene(scene, joints)
        self._voxels.forget(np.ones(len(self.surfaces), bool))
        self.clear()


def require_fresh(stamps: Mapping[str, float], now: float, max_age: float) -> None:
    """Raise `StaleCloud` unless there are stamps, and every camera's is within `max_age` of `now` [s]."""
    if not stamps:
        raise StaleCloud("no usable cloud has arrived, so the obstacles are not known")
    for camera, stamp in stamps.items():
        if not abs(now - stamp) <= max_age:
            raise StaleCloud(
                f"the last usable cloud of {camera!r} is {now - stamp:.2f} s old,"
                f" and the limit is {max_age:g} s"
            )
