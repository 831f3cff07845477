"""A simulated depth camera."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.intrinsics import Intrinsics
from stride_ros.perception.self_filter import SelfFilter, all_shapes
from stride_ros.plotting.raster import nearest_faces
from stride_ros.plotting.surfaces import link_meshes, plane_patch, shape_triangles, transformed
from stride_ros.robot.decomposition import split_triangles
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud, Plane, Shape, moved
from stride_ros.settings import between, positive, settings
from stride_ros.sim.depth_faults import add_noise, add_speckle_and_holes, smear_edges

_PLANE_SIDE, _CLIPPING_PLANE = 60.0, 0.001  # m


def looking_at(eye: values.Vector, target: values.Vector) -> Pose:
    """The optical frame (z forward, y down) of a level camera at `eye`."""
    ahead = np.subtract(values.triple(target, "the target"), values.triple(eye, "the eye"))
    if not ahead.any():
        raise InvalidInput("a camera cannot look at its own place")
    right = np.cross(ahead, (0, 0, 1)) if ahead[:2].any() else np.array([0.0, -1.0, 0.0])
    axes = np.column_stack([right, np.cross(ahead, right), ahead])
    return Pose(eye, pin.Quaternion(axes / np.linalg.norm(axes, axis=0)).coeffs())


@settings
class DepthCamera:
    """A pinhole camera with a stereo camera's faults. The defaults are near a RealSense D435's, but smaller.

    Attributes:
        width: Of the image [pixels].
        height: Of the image [pixels].
        field_of_view: Across the width [rad].
        near: The least depth that it can measure [m].
        far: The greatest [m].
        noise: The standard deviation of a depth of 1 m, which grows with the depth's square [m].
        correlation: The angle over which pixels share most of their noise, and one speckle extends [rad].
        smear: The share of the pixels along an outline that lie between it and what is behind. A camera
            without noise has none.
        holes: The share of pixels that give nothing.
        speckle: The share of pixels that give a random nearer depth.
    """

    width: Annotated[int, between(1, 4096)] = 320
    height: Annotated[int, between(1, 4096)] = 240
    field_of_view: Annotated[float, positive(3)] = 1.5
    near: Annotated[float, positive()] = 0.1
    far: Annotated[float, positive()] = 6.0
    noise: Annotated[float, between(0, 1)] = 0.002
    holes: Annotated[float, between(0, 1)] = 0.01
    speckle: Annotated[float, between(0, 1)] = 0.001
    correlation: Annotated[float, between(0, 0.1)] = 0.006
    smear: Annotated[float, between(0, 1)] = 0.5

    def __post_init__(self) -> None:
        if self.near >= self.far:
            raise values.wrong("the camera's near", "less than far", self.near)

    @property
    def intrinsics(self) -> Intrinsics:
        """Its focal lengths and principal point."""
        focal = self.width / 2 / math.tan(self.field_of_view / 2)
        return Intrinsics(
            focal, focal, (self.width - 1) / 2, (self.height - 1) / 2, (self.width, self.height)
        )

    def render(
        self,
        scene: Scene,
        pose: Pose,
        random: np.random.Generator,
        robot: Robot | None = None,
        joints: Mapping[str, float] | None = None,
    ) -> Floats:
        """The `image` as (height, width, 3) float32 points in the optical frame, with NaN for holes."""
        return self.image(scene, pose, random, robot, joints).points()

    def image(
        self,
        scene: Scene,
        pose: Pose,
        random: np.random.Generator,
        robot: Robot | None = None,
        joints: Mapping[str, float] | None = None,
    ) -> DepthImage:
        """What it sees with its optical frame at `pose`.

        It sees the scene's obstacles, except clouds. Given a robot, it also sees the arm and what that holds;
        without one, every obstacle is taken to be in the base frame.
        """
        if robot is None:
            shapes, links = [shape for item in scene.obstacles for shape in item.shapes], []
        else:
            known = SelfFilter(robot, scene, joints or {})
            shapes, state = all_shapes(known.declared) + all_shapes(known.held), known.cell.start
            links = [moved(mesh, state.frame(scene, link)) for link, mesh in link_meshes(robot).items()]
        eye = np.array(pose.position)
        solids = [plane_patch(s, eye, _PLANE_SIDE) if isinstance(s, Plane) else s for s in shapes]
        parts = [*map(shape_triangles, links), *(_triangles(s) for s in solids if not isinstance(s, Cloud))]
        triangles = transformed(np.concatenate([np.zeros((0, 3, 3)), *parts]), pose.inverse().matrix())
        focal = self.intrinsics.fx
        depth = _depth_image(triangles, self.height, self.width, focal)
        depth[(depth < self.near) | (depth > self.far)] = np.nan
        pixels = self.correlation * focal
        if self.noise and self.smear:
            smear_edges(depth, self.smear, pixels, random)
        add_noise(depth, self.noise, pixels, random)
        add_speckle_and_holes(depth, self.speckle, self.holes, self.near, 1 + round(2 * pixels), random)
        return DepthImage(depth, self.intrinsics)


@lru_cache(maxsize=256)
def _triangles(shape: Shape) -> Floats:
    return shape_triangles(shape)


def _depth_image(triangles: Floats, height: int, width: int, focal: float) -> Floats:
    """The depth of the nearest of (T, 3, 3) triangles in the optical frame, at each pixel; else infinity."""
    ahead = split_triangles(triangles, 2, _CLIPPING_PLANE)[1]
    # The inverse of the depth is linear across the image, as the rasteriser needs.
    corners = ahead * (focal, focal, 0) / ahead[..., 2:] + ((width - 1) / 2, (height - 1) / 2, 0)
    corners[..., 2] = -1 / ahead[..., 2]
    inverse = nearest_faces(corners, np.zeros(len(corners), int), height, width, 1)[1][..., 0]
    return np.where(inverse < 0, -1 / inverse, np.float32(np.inf))
