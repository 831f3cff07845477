"""The surfaces that cameras have seen, as small cubes that stay until a view sees through them."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints, Records
from stride_ros.errors import UnusableCloud
from stride_ros.perception.clearing import CONFIRMED, DOUBTED, EVIDENCE, mark_past_arm, weigh_view
from stride_ros.perception.occupancy import (
    VOXEL,
    OccupancyBits,
    ahead_of_map,
    classify_points,
    clear_voxels,
    set_voxels,
)
from stride_ros.perception.range_image import DepthView, RangeImages, project
from stride_ros.perception.witnesses import RETRACTED, Voxels, question_witnesses
from stride_ros.simd.jit import kernel

MOST_VOXELS = 2_000_000
VIEWS_TO_FORGET = 3
"""Fewer would lose a wire that the camera catches only now and then."""
NEAR_VIEWS_TO_FORGET = 6
"""For a voxel within the noise of the surface behind it: speckle, or a thin thing that has gone."""

_NEAR_BATCH = 8  # views: noise gives a few near misses in each, and every change costs a new index
_WIDEST_SPECKLE, _TOUCHING = 0.06, 0.012  # m
_RESIDENT_WORDS = 1 << 22
_BORDER = 0.05  # m: more than a ray is followed past its point


class VoxelMap:
    """The occupied voxels within `reach` of `centre`. With `sources`, they close the gaps of that map.

    Attributes:
        points: (N, 3) centres.
        noise: (N, 3) the standard deviation of the range at which each was seen, along the camera's ray [m].
        evidence: (N,) rows of `EVIDENCE`.
    """

    def __init__(self, centre: Floats, reach: float, sources: VoxelMap | None = None) -> None:
        tiles = math.ceil(2 * (reach + _BORDER) / (8 * VOXEL))
        corner = (np.rint(centre / VOXEL) - 4 * tiles) * VOXEL
        self._bits = OccupancyBits(np.zeros(8 * tiles**3, np.int64), tiles, corner, centre, reach)
        self._bits.words[:_RESIDENT_WORDS] = (
            0  # Else the first view would wait for the system to find the pages.
        )
        self.points: Floats = np.zeros((0, 3), np.float32)
        self.noise: Floats = np.zeros((0, 3), np.float32)
        self.evidence: Records = np.zeros(0, EVIDENCE)
        self._views, self._sources = 0, sources

    @property
    def voxels(self) -> Voxels:
        return Voxels(self.points, self.noise, self.evidence)

    def clear(self) -> None:
        self.forget(np.ones(len(self.points), bool))
        self._views = 0

    def classify(self, view: DepthView, ignored: Bools) -> tuple[Bools, Bools, Ints]:
        """Of the points that are not `ignored`: those in reach, the new ones, and indices for `ahead`.

        A point is ahead if no voxel is within its noise before it, and new if none is behind it either.
        """
        return classify_points(self._bits, view, ignored, len(self.points) > 0)

    def ahead(self, view: DepthView, indices: Ints) -> Ints:
        """Those of the indices from `classify` whose points are ahead. It follows each ray, slowly."""
        return ahead_of_map(self._bits, view, indices)

    def weigh(
        self, view: DepthView, images: RangeImages, camera: int, still_for: tuple[int, int], stirred: bool
    ) -> Bools:
        """Count a view for or against each voxel. Return those that have gone, or were speckle.

        The camera, and the arm, have not moved during the map's last `still_for` views, though the camera may
        have `stirred`.
        """
        self._views += 1
        evidence, places = self.evidence, project(self.points, view.projection)
        since, arm_since = (self._views - views for views in still_for)
        unseen = weigh_view(places, view, images, evidence, camera, since, arm_since, stirred)
        sources = self._sources or self
        question_witnesses(unseen, places, view, images, self.voxels, sources.voxels, sources is self)
        gone: Bools = evidence["misses"] >= VIEWS_TO_FORGET
        if self._views % _NEAR_BATCH == 0:
            gone |= evidence["near_misses"] >= NEAR_VIEWS_TO_FORGET
            if len(doubted := np.flatnonzero(evidence["trust"] <= DOUBTED)):
                pixel = view.projection.step * float(np.median(places[2, doubted]))
                gone[doubted] |= _in_small_clusters(self.points[doubted], max(_TOUCHING, 2.5 * pixel))
                evidence["trust"][doubted] = CONFIRMED
        gone[unseen] |= evidence["retractions"][unseen] >= RETRACTED
        return gone

    def forget(self, gone: Bools) -> bool:
        """Return whether there were any."""
        if not gone.any():
            return False
        clear_voxels(self._bits, select_rows(self.points, gone))
        kept = ~gone
        self.points, self.noise = select_rows(self.points, kept), select_rows(self.noise, kept)
        self.evidence = select_rows(_as_rows(self.evidence), kept).ravel().view(EVIDENCE)
        return True

    def add(self, points: Floats, view: DepthView, images: RangeImages, camera: int) -> bool:
        """Occupy the voxels of points that a view shows. Return whether any is new."""
        added, noise = set_voxels(self._bits, points, view)
        if len(self.points) + len(added) > MOST_VOXELS:
            clear_voxels(self._bits, added)
            raise UnusableCloud(f"the map would pass its limit of {MOST_VOXELS:,} points; clear it")
        if len(added):
            fresh = np.array([(self._views, camera, 0, 0, 0, 0, 1, 0)], EVIDENCE)
            rows = np.concatenate([_as_rows(self.evidence), _as_rows(fresh).repeat(len(added), 0)])
            self.evidence = rows.ravel().view(EVIDENCE)
            mark_past_arm(project(added, view.projection), view, images.arm, self.evidence[-len(added) :])
            self.points = np.concatenate([self.points, added])
            self.noise = np.concatenate([self.noise, noise])
        return len(added) > 0


def _in_small_clusters(points: Floats, touching: float) -> Bools:
    """Which points touch too few others to be anything but speckle. A thing seen once is not forgotten."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    first, second = KDTree(points).query_pairs(touching, output_type="ndarray").T
    links = coo_array((np.ones(len(first), bool), (first, second)), (len(points),) * 2)
    count, labels = connected_components(links, directed=False)
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, labels, points)
    np.maximum.at(high, labels, points)
    return np.asarray(((high - low).max(axis=1) < _WIDEST_SPECKLE)[labels])


def _as_rows(evidence: Records) -> Floats:
    """The same bytes as (N, 3) numbers, which are copied many times as fast as records."""
    return evidence.view(np.float32).reshape(-1, 3)


@kernel
def select_rows(points: Floats, wanted: Bools) -> Floats:
    """`points[wanted]`, several times as fast."""
    kept, count = np.empty((len(points) + 1, 3), np.float32), 0
    for n in range(len(points)):
        kept[count, 0], kept[count, 1], kept[count, 2] = points[n, 0], points[n, 1], points[n, 2]
        count += wanted[n]
    return kept[:count]
