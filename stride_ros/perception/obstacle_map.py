"""The obstacle map, which fuses depth cameras' views of the workcell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from threading import RLock

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.collision.workspace import workspace_of
from stride_ros.errors import InvalidInput, StaleCloud, UnusableCloud
from stride_ros.formats.files import values
from stride_ros.perception.declared import WIDEST_NOISE
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.known import with_cloud
from stride_ros.perception.outlines import DOUBTFUL, FLYING, flying_points, measured_points
from stride_ros.perception.patches import SpeckleFilter, bin_counts, far_apart, raised_patches
from stride_ros.perception.range_image import (
    FARTHEST,
    ONE_VIEW,
    DepthView,
    RangeImages,
    make_view,
    range_images,
)
from stride_ros.perception.self_filter import SelfFilter, all_shapes, on_shapes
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
from stride_ros.scene.shapes import Box, Shape
from stride_ros.simd.frames import frame_rows

LEAST_POINTS = 50
MOST_SPECKLE = 0.25
"""The share of a cloud. With more, it is not one camera's view from the origin of its frame."""
MOST_REACH = 4.0  # m
MOST_CAMERAS = 14

_WORKING_MEMORY = 30 * 2**20  # bytes
_STILL = 0.005  # m, or rad: a camera that has moved less stands where it stood
_STEADY = 0.0002  # m, or rad: its pixels also look along the same rays
_ARM_STILL = 0.001  # m, or rad: links that have moved less hide what they hid
_GAP_RADIUS = 0.0055  # m: a little over a voxel's ball, which a third fewer points close well enough

_NOTHING, _DEFAULTS = Scene(), Sensing()


@dataclass
class _Camera:
    """`pose` is where it has stood since the map's view number `since`.

    `exact_pose` is where it has stood since it last `stirred`, by as little as a tenth of a pixel.
    """

    number: int
    pose: Floats
    since: int
    exact_pose: Floats
    stirred: bool = False
    speckle: SpeckleFilter = field(default_factory=SpeckleFilter)


class ObstacleMap:
    """The surfaces that any number of cameras have seen about an arm, and the space that they have not.

    Its kernels are loaded when it is built. Threads may share it. Each view is filtered by these rules:

    - Points that are NaN, infinite, zero or past 50 m are holes, and prove nothing.
    - Points on the arm or its load are dropped, and what was seen there earlier stays.
    - A point within four standard deviations, at most 3 cm, of a remembered one along its ray adds nothing,
      unless its whole patch has risen.
    - A pixel between an outline and what lies behind it is dropped. That works best on images.
    - The rest become 5 mm voxels, each covered by a ball, and the gaps between pixels are closed.
    - Space that a camera has seen through is free, until a still camera sees something arrive in front of it.
    - A shadow lasts as long as the map has a surface that casts it.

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
        self._voxels = VoxelMap(self._centre, self._reach)
        self._gaps = VoxelMap(self._centre, self._reach, self._voxels)
        self.clear()
        self._warm_up()

    def clear(self) -> None:
        """Forget everything. The map is stale until the next usable cloud."""
        with self._lock:
            self._voxels.clear()
            self._gaps.clear()
            self._shadows = ShadowMap(self._centre, self._reach, self.sensing)
            self._held: set[str] = set()
            self._arm_frames: Floats | float = np.inf
            self._arm_since = 0
            self._last_scene: tuple[Floats, Scene, dict[str, float], Scene] | None = None
            self._cameras, self._views = dict[str, _Camera](), 0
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
        farthest = float(np.linalg.norm(camera_pose.position - self._centre)) + self._reach
        points, verdicts = measured_points(points_camera, self.sensing.noise, farthest)
        if len(points) < LEAST_POINTS:
            raise UnusableCloud(
                f"the cloud of {camera!r} has {len(points)} points within {FARTHEST:g} m,"
                " which does not show that nothing is there"
            )
        self_filter, pose = SelfFilter(self.robot, scene, joints), frame_rows(camera_pose.matrix())
        view = make_view(points, pose, self.sensing.noise)
        on_arm = self_filter.on_arm(view.points, self.sensing.padding)
        on_arm = on_shapes(view.points, tracked, self.sensing.padding, on_arm, workspace_of(self.robot))
        images = range_images(view, on_arm)
        ignored = on_arm | self._smeared(view, images, verdicts, self_filter)
        with self._lock:
            if stamp < self.stamps.get(camera, stamp):
                raise UnusableCloud(
                    f"the cloud of {camera!r} is older than its last; clear the map after a clock reset"
                )
            source = self._cameras.get(camera) or _Camera(len(self._cameras), pose, self._views, pose)
            if source.number == MOST_CAMERAS:
                raise InvalidInput(f"a map takes {MOST_CAMERAS} cameras at most, and {camera!r} is one more")
            usable, candidates = self._candidates(view, ignored)
            new, waiting, newest = source.speckle.split(view, candidates)
            if (
                share := np.count_nonzero(speckle := candidates & ~new & ~waiting) / len(points)
            ) > MOST_SPECKLE:
                raise UnusableCloud(
                    f"{share:.0%} of the cloud of {camera!r} is speckle or lies behind the rest; {ONE_VIEW}"
                )
            stamps, picked, changed = {**self.stamps, camera: stamp}, self._picked_up(self_filter), True
            if moved := bool(abs(source.pose - pose).max() > _STILL):
                source.pose, source.since = pose, self._views
            if tracked or picked or abs(self._arm_frames - self_filter.arm.frames).max() > _ARM_STILL:
                self._arm_frames, self._arm_since = self_filter.arm.frames, self._views
            source.stirred = bool(abs(source.exact_pose - pose).max() > _STEADY)
            source.exact_pose = pose if source.stirred else source.exact_pose
            self._cameras[camera], self._views, number = source, self._views + 1, source.number
            try:
                vacated = self._vacated.observe(self_filter.declared, camera, stamps)
                if resensed := self._forget_vacated(vacated, number):
                    candidates = self._candidates(view, ignored | speckle)[1]
                    new, waiting, newest = source.speckle.split(view, candidates)
                source.speckle.remember(view, waiting)
                forgot = self._forget_disproved(view, images, source, picked)
                if resensed or forgot:
                    self._shadows.recheck()
                added = self._add(view, images, usable & ~speckle & ~waiting, new, number)
                shadowed = self.sensing.unseen != "free" and self._shadows.update(
                    number, moved, view, images, newest, self._voxels.points, self_filter, picked
                )
                changed = added or resensed or shadowed or forgot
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
        last = self._last_scene
        if last and last[0] is points and last[1] is declared and last[2] == joints:
            return last[3]
        padding, error = self.sensing.padding, self.sensing.calibration_error
        scene = with_cloud(
            self.robot, declared, points, joints, padding=padding, noise=noise, calibration_error=error
        )
        self._last_scene = points, declared, dict(joints), scene
        return scene

    def _smeared(
        self, view: DepthView, images: RangeImages, verdicts: Ints | None, known: SelfFilter
    ) -> Bools:
        """The flying points. A doubtful one counts as that only beside a declared surface."""
        if verdicts is None:
            return flying_points(view, images)
        smeared, doubtful = verdicts == FLYING, np.flatnonzero(verdicts == DOUBTFUL)
        smeared[doubtful] = on_shapes(
            view.points[doubtful], all_shapes(known.declared), WIDEST_NOISE, workspace=known.workspace
        )
        return np.asarray(smeared)

    def _candidates(self, view: DepthView, ignored: Bools) -> tuple[Bools, Bools]:
        """The usable points, and those of them that the map lacks or that lie in a patch which has risen."""
        usable, new, maybe_ahead = self._voxels.classify(view, ignored)
        if len(maybe_ahead):  # Fewer points raise no more patches, so only those in one need a closer look.
            counts = bin_counts(view)
            ahead = self._voxels.ahead(view, raised_patches(view, counts, maybe_ahead))
            new[raised_patches(view, counts, ahead)] = True
        return usable, new

    def _picked_up(self, self_filter: SelfFilter) -> list[Shape]:
        """What the arm has taken since the last view: where it is, and where it was declared."""
        names, declared = self_filter.held.keys() - self._held, self._vacated.declared
        return [shape for name in names for shape in (*self_filter.held[name], *declared.get(name, ()))]

    def _forget_vacated(self, shapes: Sequence[Shape], camera: int) -> bool:
        """Drop what this camera saw of shapes that have gone. Return whether it saw any."""
        if not shapes:
            return False
        seen, count = self.points[: len(self.points) - len(self.shadow)], len(self.surfaces)
        gone = self._vacated.points_of(shapes, seen, self.noise[: len(seen)])
        gone &= np.concatenate([self._voxels.evidence["camera"], self._gaps.evidence["camera"]]) == camera
        return self._voxels.forget(gone[:count]) | self._gaps.forget(gone[count:])

    def _forget_disproved(
        self, view: DepthView, images: RangeImages, source: _Camera, picked: Sequence[Shape]
    ) -> bool:
        """Drop what is seen through or picked up, and speckle that never came again."""
        changed, still_for = False, (self._views - source.since - 1, self._views - self._arm_since - 1)
        for voxels in self._voxels, self._gaps:
            gone = voxels.weigh(view, images, source.number, still_for, source.stirred)
            changed |= voxels.forget(on_shapes(voxels.points, picked, self.sensing.padding, gone))
        return changed

    def _add(self, view: DepthView, images: RangeImages, usable: Bools, new: Bools, camera: int) -> bool:
        """Add the new points, and close the gaps between them and the other usable ones."""
        if not (new.any() and self._voxels.add(select_rows(view.points, new), view, images, camera)):
            return False
        if count := int(np.count_nonzero(sparse := far_apart(view, images.nearest, new))):
            box, eye = (self._centre - self._reach, self._centre + self._reach), view.projection.frame[3]
            points = np.concatenate(
                [select_rows(view.points, sparse), select_rows(view.points, usable & ~sparse)]
            )
            self._gaps.add(gap_points(points, _GAP_RADIUS, box, count, eye), view, images, camera)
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
        for module in "scipy.sparse.csgraph", "scipy.spatial":  # Or the first speckle would hold up a view.
            import_module(module)
        wall = np.mgrid[-0.1:0.1:20j, -0.1:0.1:10j, 0.3:0.3:1j].reshape(3, -1).T
        joints = dict.fromkeys(self.robot.joint_names, 0.0)
        held = [HeldObject("warm-up parcel", self.robot.tool_link, Box((0.01, 0.01, 0.01)))]
        for height in 0.0, 0.1:
            camera = Pose(self._centre + np.array([0.25, 0.25, height]))
            scene = Scene([Obstacle("warm-up box", Box((0.1, 0.1, 0.6), camera))], held)
            self.update(wall, camera, joints, scene)
        self._shadows.recheck()
        self.update(DepthImage(np.ones((9, 9)), (99, 99, 4, 4)), camera, joints)
        self.scene(scene, joints)
        self.clear()
        # After the first, malloc keeps blocks of this size, with their pages, for the views.
        for _ in range(2):
            np.ones(_WORKING_MEMORY, np.uint8)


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
