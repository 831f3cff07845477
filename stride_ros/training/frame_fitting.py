"""Learn a workcell's frame predictor from its surface points, or from one cloud of it."""

from __future__ import annotations

import time

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from stride_ros.arrays import Floats
from stride_ros.canonical.harmonics import ANGLES, ORDERS, SHAPE, WAVES, harmonics
from stride_ros.canonical.predictor import FramePredictor
from stride_ros.canonical.registration import MOST_SURFELS, PATCH
from stride_ros.canonical.subsampling import poisson_disk_sample, subsample
from stride_ros.errors import InvalidInput
from stride_ros.scene.shapes import Cloud
from stride_ros.scene.surfaces import REACH
from stride_ros.training.synthetic_views import synthetic_views

SURFACE_POINTS = 200_000
"""Enough of `surface_points` to train on."""

_STEPS, _BATCH = 250, 16
_LEAST_SURFELS = 20
_BLUR = np.radians(1.5)  # of the angle that the score is taught to give


def fit_frame_predictor(canonical_points: ArrayLike, seconds: float = 20.0, seed: int = 0) -> FramePredictor:
    """Train on (N, 3) points in the base frame. The seed decides the result, unless `seconds` cut it short.

    Raises:
        InvalidInput: Next to nothing lies within reach.
    """
    deadline, random = time.monotonic() + seconds, np.random.default_rng(seed)
    points = random.permutation(Cloud(canonical_points).points).astype(float)
    surfels = _surfels(points)
    surface = surfels[:, :3]
    examples = synthetic_views(surface, random)
    # The template starts as the scene's own harmonics, the matched filter. Training weighs its orders
    # and its rings, and corrects it, so that the true angle wins in partial and cluttered views.
    own = harmonics(np.ascontiguousarray(surface)).conj()
    size = np.linalg.norm(own, axis=-1, keepdims=True)
    own /= np.sqrt(size * size.max()) + 1e-3 * size.max()
    used = size[..., 0] > 0
    start = torch.view_as_real(torch.from_numpy(own[used]))
    correction, by_order, by_ring = (
        torch.zeros(shape, requires_grad=True) for shape in (start.shape, (ORDERS, 1), (len(start), 1, 1))
    )
    optimiser = torch.optim.Adam([by_order, by_ring], lr=0.03)
    optimiser.add_param_group({"params": [correction], "lr": 0.002})
    waves = torch.from_numpy(WAVES.astype(np.complex64))
    wanted = torch.softmax(torch.from_numpy(np.cos(ANGLES) / _BLUR**2), 0).float()

    def template() -> torch.Tensor:
        return torch.view_as_complex((start + correction) * (by_order + by_ring).exp())

    for _ in range(_STEPS):
        if time.monotonic() > deadline:
            break
        batch = torch.from_numpy(
            np.stack([harmonics(subsample(next(examples)))[used] for _ in range(_BATCH)])
        )
        scores = ((batch * template()).sum(1) @ waves).real
        optimiser.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(scores, wanted.expand_as(scores)))
        optimiser.step()
    learned = np.zeros(SHAPE, np.complex64)
    learned[used] = template().detach().numpy()
    return FramePredictor(learned, surfels)


def _surfels(points: Floats) -> Floats:
    """Evenly spaced points with the normals of the planes through their neighbours, in the points' order."""
    spacing = 0.6 * PATCH
    while (
        len(kept := poisson_disk_sample(points, spacing, len(points), len(points), MOST_SURFELS))
        == MOST_SURFELS
    ):
        spacing *= 1.2
    if len(kept) < _LEAST_SURFELS:
        raise InvalidInput(
            f"the workcell has too little surface within {REACH} m of the base to find a frame by"
        )
    around = kept[KDTree(kept).query(kept, 12)[1]]
    offsets = around - around.mean(axis=1, keepdims=True)
    return np.hstack([kept, np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1][..., 0]])
