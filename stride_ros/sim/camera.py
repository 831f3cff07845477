"""A simulated depth camera."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.perception.self_filter import SelfFilter, all_shapes
from stride_ros.plotting.surfaces import hull_triangles, placed, shape_triangles
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cloud, Plane, Shape
from stride_ros.simd.jit import kernel
from stride_ros.simd.vectors import cross, dot, read

_PLANE_SIDE = 60.0  # m


def looking_at(eye: values.Vector, target: values.Vector) -> Pose:
    """The optical frame (z forward, y down) of a level camera at `eye`."""
    ahead = np.subtract(values.triple(target, "the target"), values.triple(eye, "the eye"))
    if not ahead.any():
        raise InvalidInput("a camera cannot look at its own place")
    right = np.cross(ahead, (0, 0, 1)) if ahead[:2].any() else np.array([0.0, -1.0, 0.0])
    axes = np.column_stack([right, np.cross(ahead, right), ahead])
    return Pose(eye, pin.Quaternion(axes / np.linalg.norm(axes, axis=0)).coeffs())


@dataclass(frozen=True)
class DepthCamera:
    """A pinhole camera with a stereo camera's faults. The defaults are near a RealSense D435's, but smaller.

    Attributes:
        field_of_view: Across the width [rad].
        near, far: The depths that it can measure [m].
        noise: The standard deviation of a depth of 1 m, which grows with the depth's square [m].
        holes, speckle: The shares of pixels that give nothing, and that give a random nearer depth.
    """

    width: int = 320
    height: int = 240
    field_of_view: float = 1.5
    near: float = 0.1
    far: float = 6.0
    noise: float = 0.002
    holes: float = 0.01
    speckle: float = 0.001

    def __post_init__(self) -> None:
        for name in "width", "height":
            self.__dict__[name] = values.whole(getattr(self, name), name)
        for name, (wanted, good) in {
            "width": ("from 1 to 4096", 1 <= self.width <= 4096),
            "height": ("from 1 to 4096", 1 <= self.height <= 4096),
            "field_of_view": ("between 0 and 3 rad", 0 < self.field_of_view < 3),
            "near": ("between 0 and far", 0 < self.near < self.far),
            "noise": ("from 0 to 1 m", 0 <= self.noise <= 1),
            "holes": ("from 0 to 1", 0 <= self.holes <= 1),
            "speckle": ("from 0 to 1", 0 <= self.speckle <= 1),
        }.items():
            if not good:
                raise values.wrong(f"the camera's {name}", wanted, getattr(self, name))

    def render(
        self,
        scene: Scene,
        pose: Pose,
        random: np.random.Generator,
        robot: Robot | None = None,
        joints: Mapping[str, float] | None = None,
    ) -> Floats:
        """The (height, width, 3) float32 points in the optical frame at `pose`, with NaN for holes.

        It sees the scene's obstacles, except clouds. Given a robot, it also sees the arm and what that holds;
        without one, every obstacle is taken to be in the base frame.
        """
        if robot is None:
            shapes, links = [shape for item in scene.obstacles for shape in item.shapes], []
        else:
            self_filter = SelfFilter(robot, scene, joints or {})
            shapes, state = all_shapes(self_filter.declared) + all_shapes(self_filter.held), self_filter.cell.start
            links = [
                placed(triangles, robot.link_pose(link, np.array(state.q), state.others))
                for link, triangles in _link_triangles(robot).items()
            ]
        solids = [_triangles(shape) for shape in shapes if not isinstance(shape, Cloud)]
        corners = np.concatenate([np.zeros((0, 3, 3)), *links, *solids]).reshape(-1, 3)
        focal = self.width / 2 / math.tan(self.field_of_view / 2)
        seen = placed(corners, pose.inverse().matrix()).reshape(-1, 3, 3)
        depth = _depths(seen, self.height, self.width, focal)
        depth[(depth < self.near) | (depth > self.far)] = np.nan
        depth += self.noise * depth**2 * random.standard_normal(depth.shape, np.float32)
        fate = random.random(depth.shape, np.float32)
        wild = fate > 1 - self.speckle
        depth[wild] -= (depth[wild] - self.near) * random.random(np.count_nonzero(wild))
        depth[fate < self.holes] = np.nan
        across, down = (
            (np.arange(n, dtype=np.float32) - (n - 1) / 2) / focal for n in (self.width, self.height)
        )
        return np.stack([depth * across, depth * down[:, None], depth], axis=-1)


@lru_cache(maxsize=4)
def _link_triangles(robot: Robot) -> dict[str, Floats]:
    return {link: hull_triangles(shape.hulls) for link, shape in robot.geometry.items()}


@lru_cache(maxsize=256)
def _triangles(shape: Shape) -> Floats:
    solid = Box((_PLANE_SIDE, _PLANE_SIDE, 1e-4), shape.pose) if isinstance(shape, Plane) else shape
    return shape_triangles(solid, np.zeros(3))


@kernel
def _depths(triangles: Floats, height: int, width: int, focal: float) -> Floats:
    """Meet each triangle with the rays in its bounding box, or with all if it reaches behind the camera."""
    depths, middle_x, middle_y = (
        np.full((height, width), np.inf, np.float32),
        (width - 1) / 2,
        (height - 1) / 2,
    )
    for t in range(len(triangles)):
        a, b, c = read(triangles, t, 0), read(triangles, t, 1), read(triangles, t, 2)
        volume = dot(a, cross(b, c))
        if max(a.z, b.z, c.z) <= 0 or volume == 0:
            continue
        left, right, top, bottom = 0.0, width - 1.0, 0.0, height - 1.0
        if min(a.z, b.z, c.z) > 1e-6:
            xs, ys = (a.x / a.z, b.x / b.z, c.x / c.z), (a.y / a.z, b.y / b.z, c.y / c.z)
            left, right = max(left, min(xs) * focal + middle_x), min(right, max(xs) * focal + middle_x)
            top, bottom = max(top, min(ys) * focal + middle_y), min(bottom, max(ys) * focal + middle_y)
        # A ray's products with these are the corners' weights, over the depth.
        u, v, w = cross(b, c) * (1 / volume), cross(c, a) * (1 / volume), cross(a, b) * (1 / volume)
        for row in range(math.ceil(top), math.floor(bottom) + 1):
            for column in range(math.ceil(left), math.floor(right) + 1):
                x, y = (column - middle_x) / focal, (row - middle_y) / focal
                weights = u.x * x + u.y * y + u.z, v.x * x + v.y * y + v.z, w.x * x + w.y * y + w.z
                if min(weights) >= -1e-12:
                    depths[row, column] = min(depths[row, column], 1 / (weights[0] + weights[1] + weights[2]))
    return depths
