"""The obstacle map, which fuses depth cameras' views of the workcell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from threading import RLock

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Bools, Floats
from stride_ros.collision.workspace import workspace_of
from stride_ros.errors import InvalidInput, StaleCloud, UnusableCloud
from stride_ros.formats.files import values
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.known import with_cloud
from stride_ros.perception.range_image import (
    FARTHEST,
    ONE_VIEW,
    DepthView,
    drop_speckle,
    make_view,
    pixel_ranges,
    range_images,
    valid_points,
)
from stride_ros.perception.self_filter import SelfFilter, on_shapes
from stride_ros.perception.settings import Sensing
from stride_ros.perception.shadows import ShadowMap
from stride_ros.perception.vacated import VacatedPlaces
from stride_ros.perception.voxels import VoxelMap, select_rows
from stride_ros.robot.kinematics import frame_reaches, joint_table
from stride_ros.robot.robot import Robot
from stride_ros.scene.closing import gap_points
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape, point_rows
from stride_ros.simd.frames import frame_rows

LEAST_POINTS = 50
MOST_SPECKLE = 0.25
"""The share of a cloud. With more, it is not one camera's view from the origin of its frame."""
MOST_REACH = 4.0  # m

_GAP_RADIUS = 0.0055  # m: a little over a voxel's ball, which a third fewer points close well enough

_NOTHING, _DEFAULTS = Scene(), Sensing()


class ObstacleMap:
    """The surfaces that any number of cameras have seen about an arm, and the space that they have not.

    Its kernels are loaded when it is built. Threads may share it.

    Args:
        robot: The arm, which is removed from every view.
        sensing: The settings.

    Attributes:
        points: (N, 3) read-only points in the base frame, for `with_cloud`: `surfaces`, the points that close
            the gaps between those, and `shadow`. The array is replaced when the map changes, and only then.
        surfaces: The points that were measured.
        shadow: The boundary of the unseen space that counts as occupied.
        noise: (N, 3) each point's standard deviation, as a vector along its camera's ray [m]. It is NaN for
            the points that close gaps, and zero for the shadow.
        version: Counts the changes.
        stamps: The time of each camera's last usable cloud [s].
    """

    def __init__(self, robot: Robot, sensing: Sensing = _DEFAULTS) -> None:
        self.robot, self.sensing, self.version, self._lock = robot, sensing, 0, RLock()
        joints = joint_table(robot, robot.posture(robot.other_positions({})))
        self._centre = robot.origins[robot.parents == 0, :3, 3].mean(axis=0)
        self._reach = float(frame_reaches(joints, self._centre).max() + sensing.overhang)
        if not self._reach <= MOST_REACH:
            raise InvalidInput(f"a map can reach {MOST_REACH:g} m, and this arm needs {self._reach:.1f} m")
        self.clear()
        self._warm_up()

    def clear(self) -> None:
        """Forget everything. The map is stale until the next usable cloud."""
        with self._lock:
            self._voxels, self._gaps = (
                VoxelMap(self._centre, self._reach),
                VoxelMap(self._centre, self._reach),
            )
            self._shadows = ShadowMap(self._centre, self._reach, self.sensing)
            self._held: set[str] = set()
            self._vacated = VacatedPlaces(workspace_of(self.robot), self.sensing)
            self.stamps: Mapping[str, float] = {}
            self._publish()

    def update(
        self,
        points_camera: DepthImage | ArrayLike,
        camera_pose: Pose | ArrayLike,
        joints: Mapping[str, float],
        scene: Scene = _NOTHING,
        *,
        stamp: float = 0.0,
        camera: str = "camera",
        tracked: Sequence[Shape] = (),
    ) -> bool:
        """Add one raw view, and return whether the map changed.

        Args:
            points_camera: A `DepthImage`; or points with the camera at their origin, holes and all, as
                (N, 3), (height, width, 3) or Open3D's cloud.
            camera_pose: The pose of that frame in the base frame, at the stamp: a `Pose` or a 4 x 4 matrix.
            joints: The arm's positions at the stamp.
            scene: The declared and held objects. The place that a declared one has left is sensed anew.
            stamp: When the cloud was taken [s].
            camera: The camera's name.
            tracked: Where moving declared objects may be in this view. Like the arm, they are left out of
                the map, where they would leave a trail.

        Raises:
            UnusableCloud: The cloud shows nothing, or is older than the camera's last. Nothing is forgotten.
        """
        stamp = values.number(stamp, "the cloud's stamp")
        if not isinstance(camera_pose, Pose):
            camera_pose = Pose.from_matrix(camera_pose)
        is_image = isinstance(points_camera, DepthImage)
        points = valid_points(point_rows(points_camera.points() if is_image else points_camera))
        if len(points) < LEAST_POINTS:
            raise UnusableCloud(
                f"the cloud of {camera!r} has {len(points)} points within {FARTHEST:g} m,"
                " which does not show that nothing is there"
            )
        self_filter, pose = SelfFilter(self.robot, scene, joints), frame_rows(camera_pose.matrix())
        view = make_view(points, pose, self.sensing.noise)
        on_arm = self_filter.on_arm(view.points, self.sensing.padding)
        on_arm = on_shapes(view.points, tracked, self.sensing.padding, on_arm, workspace_of(self.robot))
        with self._lock:
            if stamp < self.stamps.get(camera, stamp):
                raise UnusableCloud(
                    f"the cloud of {camera!r} is older than its last; clear the map after a clock reset"
                )
            usable, new = self._voxels.classify(view, on_arm)
            candidates, images = new.copy(), range_images(view, on_arm, new)
            drop_speckle(view, images[2], new)
            if (share := np.count_nonzero(speckle := candidates & ~new) / len(points)) > MOST_SPECKLE:
                raise UnusableCloud(
                    f"{share:.0%} of the cloud of {camera!r} is speckle or lies behind the rest; {ONE_VIEW}"
                )
            stamps, picked, changed = {**self.stamps, camera: stamp}, self._picked_up(self_filter), True
            number = list(stamps).index(camera)
            try:
                resensed = self._forget_vacated(
                    self._vacated.observe(self_filter.declared, camera, stamps), view, number
                )
                if resensed:
                    new = self._voxels.classify(view, on_arm | speckle)[1]
                    images = range_images(view, on_arm, new)
                    drop_speckle(view, images[2], new)
                shadowed = self.sensing.unseen != "free" and self._shadows.update(
                    camera, pose, view, images, self_filter, picked
                )
                forgot = self._forget_seen_through(view, images[0], picked)
                changed = self._add(view, usable & ~speckle, new, number) or resensed or shadowed or forgot
            finally:
                if changed:
                    self._publish()
            self._held, self.stamps = set(self_filter.held), stamps
            return changed

    def scene(self, declared: Scene, joints: Mapping[str, float]) -> Scene:
        """The declared scene with the map as its cloud, for planning from `joints`.

        Raises:
            StaleCloud: The map has had no usable cloud.
        """
        with self._lock:
            points, noise, stamps = self.points, self.noise, self.stamps
        require_fresh(stamps, 0.0, np.inf)
        padding, error = self.sensing.padding, self.sensing.calibration_error
        return with_cloud(
            self.robot, declared, points, joints, padding=padding, noise=noise, calibration_error=error
        )

    def _picked_up(self, self_filter: SelfFilter) -> list[Shape]:
        """What the arm has taken since the last view: where it is, and where it was declared."""
        names, declared = self_filter.held.keys() - self._held, self._vacated.declared
        return [shape for name in names for shape in (*self_filter.held[name], *declared.get(name, ()))]

    def _forget_vacated(self, shapes: Sequence[Shape], view: DepthView, camera: int) -> bool:
        """Drop what this camera saw of shapes that have gone, and their shadow. Return whether it saw any."""
        if not shapes:
            return False
        seen, count = self.points[: len(self.points) - len(self.shadow)], len(self.surfaces)
        gone = self._vacated.points_of(shapes, seen, self.noise[: len(seen)])
        gone &= np.concatenate([self._voxels.cameras, self._gaps.cameras]) == camera
        self._shadows.remove_behind(view, seen[gone])
        return self._voxels.forget(gone[:count]) | self._gaps.forget(gone[count:])

    def _forget_seen_through(self, view: DepthView, nearest: Floats, picked: Sequence[Shape]) -> bool:
        pixels, changed = pixel_ranges(view), False
        for voxels in self._voxels, self._gaps:
            gone = voxels.seen_through(view, nearest, pixels)
            changed |= voxels.forget(on_shapes(voxels.points, picked, self.sensing.padding, gone))
        return changed

    def _add(self, view: DepthView, usable: Bools, new: Bools, camera: int) -> bool:
        """Add the new points, and close the gaps between them and the other usable ones."""
        if not self._voxels.add(added := select_rows(view.points, new), view, camera):
            return False
        box = self._centre - self._reach, self._centre + self._reach
        points = np.concatenate([added, select_rows(view.points, usable & ~new)])
        self._gaps.add(
            gap_points(points, _GAP_RADIUS, box, len(added), view.projection.frame[3]), view, camera
        )
        return True

    def _publish(self) -> None:
        points = np.concatenate([self._voxels.points, self._gaps.points, self._shadows.points])
        noise = np.zeros_like(points)
        noise[: len(points) - len(self._shadows.points)] = np.nan
        noise[: len(self._voxels.noise)] = self._voxels.noise
        points.flags.writeable = False
        self.points: Floats = points
        self.noise: Floats = noise
        self.surfaces: Floats = points[: len(self._voxels.points)]
        self.shadow: Floats = points[len(points) - len(self._shadows.points) :]
        self.version += 1

    def _warm_up(self) -> None:
        wall = np.mgrid[-0.1:0.1:20j, -0.1:0.1:10j, 0.3:0.3:1j].reshape(3, -1).T
        joints = dict.fromkeys(self.robot.joint_names, 0.0)
        held = [HeldObject("warm-up parcel", self.robot.tool_link, Box((0.01, 0.01, 0.01)))]
        for height in 0.0, 0.1:
            camera = Pose(self._centre + np.array([0.25, 0.25, height]))
            scene = Scene([Obstacle("warm-up box", Box((0.1, 0.1, 0.6), camera))], held)
            self.update(wall, camera, joints, scene)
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
