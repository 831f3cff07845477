"""The surfaces that cameras have seen, as small cubes that stay until a view sees through them."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import UnusableCloud
from stride_ros.perception.clearing import count_misses, count_near_misses
from stride_ros.perception.occupancy import VOXEL, OccupancyBits, classify_points, clear_voxels, set_voxels
from stride_ros.perception.range_image import DepthView, project, raised_patches
from stride_ros.simd.jit import kernel

MOST_VOXELS = 2_000_000
VIEWS_TO_FORGET = 3
"""Fewer would lose a wire that the camera catches only now and then."""
NEAR_VIEWS_TO_FORGET = 6
"""For a voxel within the noise of the surface behind it: speckle, or a thin thing that has gone."""

_NEAR_BATCH = 8  # views: noise gives a few near misses in each, and every change costs a new index
_BORDER = 0.05  # m: more than a ray is followed past its point


class VoxelMap:
    """The occupied voxels within `reach` of `centre`.

    Attributes:
        points: (N, 3) centres.
        noise: (N, 3) the standard deviation of the range at which each was seen, along the camera's ray [m].
        cameras: (N,) the number of the camera that saw each.
    """

    def __init__(self, centre: Floats, reach: float) -> None:
        tiles = math.ceil(2 * (reach + _BORDER) / (8 * VOXEL))
        corner = (np.rint(centre / VOXEL) - 4 * tiles) * VOXEL
        self._bits = OccupancyBits(np.zeros(8 * tiles**3, np.int64), tiles, corner, centre, reach)
        self.points: Floats = np.zeros((0, 3), np.float32)
        self.noise: Floats = np.zeros((0, 3), np.float32)
        self.cameras: Ints = np.zeros(0, np.int32)
        self._views = 0
        self._misses, self._near_misses = np.zeros(0, np.uint8), np.zeros(0, np.uint8)

    def classify(self, view: DepthView, ignored: Bools) -> tuple[Bools, Bools]:
        """Which of the view's points that are not `ignored` are in reach, and which of those are new.

        A new point is not within the noise of a voxel along its ray, or lies in a patch that has risen.
        """
        usable, ahead, new = classify_points(self._bits, view, ignored, len(self.points) > 0)
        return usable, new | raised_patches(view, ahead)

    def seen_through(self, view: DepthView, nearest: Floats, pixels: Floats) -> Bools:
        """Count this view against each voxel that it sees through. Return those due to be forgotten.

        `nearest` and `pixels` are the view's least ranges in each bin and in each pixel.
        """
        places = project(self.points, view.projection)
        count_misses(places, view, nearest, self._misses)
        count_near_misses(places, view, pixels, self._near_misses)
        self._views += 1
        near = (self._near_misses >= NEAR_VIEWS_TO_FORGET) & (self._views % _NEAR_BATCH == 0)
        return (self._misses >= VIEWS_TO_FORGET) | near

    def forget(self, gone: Bools) -> bool:
        """Return whether there were any."""
        if not gone.any():
            return False
        clear_voxels(self._bits, select_rows(self.points, gone))
        kept = ~gone
        self.points, self.noise, self.cameras = (
            select_rows(self.points, kept),
            select_rows(self.noise, kept),
            self.cameras[kept],
        )
        self._misses, self._near_misses = self._misses[kept], self._near_misses[kept]
        return True

    def add(self, points: Floats, view: DepthView, camera: int) -> bool:
        """Occupy the voxels of points that a view shows. Return whether any is new."""
        added = set_voxels(self._bits, points)
        if len(self.points) + len(added) > MOST_VOXELS:
            clear_voxels(self._bits, added)
            raise UnusableCloud(f"the map would pass its limit of {MOST_VOXELS:,} points; clear it")
        if len(added):
            rays, fresh = added - view.projection.frame[3].astype(np.float32), np.zeros(len(added), np.uint8)
            rays *= np.float32(view.noise) * np.sqrt(np.einsum("ij,ij->i", rays, rays))[:, None]
            self.points, self.noise = np.concatenate([self.points, added]), np.concatenate([self.noise, rays])
            self.cameras = np.concatenate([self.cameras, np.full(len(added), camera, np.int32)])
            self._misses, self._near_misses = (
                np.append(self._misses, fresh),
                np.append(self._near_misses, fresh),
            )
        return len(added) > 0


@kernel
def select_rows(points: Floats, wanted: Bools) -> Floats:
    """`points[wanted]`, several times as fast."""
    kept, count = np.empty((len(points) + 1, 3), np.float32), 0
    for n in range(len(points)):
        kept[count, 0], kept[count, 1], kept[count, 2] = points[n, 0], points[n, 1], points[n, 2]
        count += wanted[n]
    return kept[:count]
