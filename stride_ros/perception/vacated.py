"""The places that declared objects have left. The map drops what it had there, and senses them anew.

Seeing through those points is not enough: where only holes lie behind them, they would stay for good.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.perception.declared import WIDEST_NOISE, on_declared
from stride_ros.perception.self_filter import all_shapes, on_shapes
from stride_ros.perception.settings import Sensing
from stride_ros.scene.meshes import Workspace
from stride_ros.scene.shapes import Mesh, Shape

VIEWS_TO_SETTLE = 10
"""For how many of each camera's views a place is sensed anew: the first may still show the object."""

_SPECKLE_REACH, _SPECKLE_SIZE, _MOST_SPECKLE = 0.08, 0.03, 2  # m, m, points


class VacatedPlaces:
    """Follows the declared objects from view to view.

    Attributes:
        declared: Each object's shapes in the base frame, as of the last view.
    """

    def __init__(self, workspace: Workspace, sensing: Sensing) -> None:
        self._workspace, self._sensing = workspace, sensing
        self.declared: Mapping[str, Sequence[Shape]] = {}
        self._places: list[tuple[list[Shape], Counter[str]]] = []

    def observe(
        self, declared: Mapping[str, Sequence[Shape]], camera: str, cameras: Collection[str]
    ) -> list[Shape]:
        """Take the objects as of a view by one of the cameras. Return the shapes that it must sense anew."""
        left = [
            shape
            for name, shapes in self.declared.items()
            if list(map(_identity, shapes)) != list(map(_identity, declared.get(name, ())))
            for shape in shapes
        ]
        if left:
            self._places.append((left, Counter(dict.fromkeys(cameras, VIEWS_TO_SETTLE))))
        due = [shape for shapes, views in self._places if views[camera] > 0 for shape in shapes]
        self._places = [
            (shapes, rest) for shapes, views in self._places if (rest := views - Counter([camera]))
        ]
        self.declared = declared
        return due

    def points_of(self, shapes: Sequence[Shape], points: Floats, noise: Floats) -> Bools:
        """Which of the map's points the shapes account for, speckle included. Things beside them are not."""
        from scipy.spatial import KDTree

        found, sensing = np.zeros(len(points), bool), self._sensing
        within = partial(on_shapes, shapes=shapes, workspace=self._workspace)
        rows = np.flatnonzero(within(points, padding=_SPECKLE_REACH + _SPECKLE_SIZE))
        near, everything = points[rows], [*shapes, *all_shapes(self.declared)]
        known = on_declared(
            near, noise[rows], everything, self._workspace, sensing.padding, sensing.calibration_error
        )
        found[rows] = known & within(near, padding=max(sensing.padding, WIDEST_NOISE))
        rest = near[~known]
        alone = KDTree(rest).query(rest, [_MOST_SPECKLE + 1])[0][:, 0] > _SPECKLE_SIZE
        found[rows[~known]] = alone & within(rest, padding=_SPECKLE_REACH)
        return found


def _identity(shape: Shape) -> object:
    """Meshes do not compare equal, but one that has only been placed again shares its vertices."""
    return (id(shape.vertices), shape.pose) if isinstance(shape, Mesh) else shape
