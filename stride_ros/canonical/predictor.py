"""Find a scene's frame: a learned, equivariant score proposes angles, and registration settles on one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.canonical.harmonics import SHAPE, Complexes, best_angles
from stride_ros.canonical.registration import MOST_SURFELS, build_surfel_map, distances, register
from stride_ros.canonical.subsampling import LAYER, subsample
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.tensors import Tensors
from stride_ros.scene.surfaces import REACH

FrameStatus = Literal["found", "symmetric", "unrecognised"]

_PROPOSALS = 6
_FIRST_POINTS = 400  # for sorting the proposals out
_COARSE, _FINE = np.array([0.07, 0.06, 0.05, 0.04, 0.03]), np.array([0.04, 0.03, 0.02, 0.02, 0.02])  # m
_ON_SURFACE, _NEAR = 0.025, 0.06  # m
_RIVAL = math.radians(10)  # An angle this far from the best is another answer.
_CONTROL_ANGLES = np.arange(1, 8) * (2 * math.pi * 0.381966)  # No symmetry of few folds repeats these turns.
_LEAST_POINTS = 20
_PER_MISS, _PER_NEAR_MISS = 0.15, 2.0
_LEAST_EXPLAINED, _MOSTLY = 0.45, 0.7
_LEAST_LEAD, _LEAD_SHARE = 6.0, 0.03


@dataclass(frozen=True)
class FrameEstimate:
    """The scene is the canonical scene turned by `angle` [rad, -pi to pi] about the base's z axis.

    Attributes:
        angle: The turn [rad].
        confidence: From 0 to 1, and above a half exactly when the frame is found. It rises with how well the
            angle explains the cloud, and with its lead over every other angle. It is not a probability.
        status: "symmetric" if what is seen fits another angle as well; "unrecognised" if it fits none. The
            angle is then only the best guess.
        residual: The root mean square distance [m] of the matched points from the canonical surfaces.
    """

    angle: float
    confidence: float
    status: FrameStatus
    residual: float


class FramePredictor:
    """Finds the angle by which a workcell is turned, from points on its surfaces. Threads may share one.

    `Planner.frames` is a workcell prior's, and `training.frame_fitting.fit_frame_predictor` trains one.
    """

    def __init__(self, template: Complexes, surfels: Floats) -> None:
        # Rounded as they are stored, so that a predictor gives the same answers once it is loaded.
        self._stored = {
            "template": np.stack([template.real, template.imag], axis=-1).astype(np.float16),
            "surfels": surfels.astype(np.float16),
        }
        self._template = self._stored["template"].astype(np.float32).view(np.complex64)[..., 0]
        self._model = build_surfel_map(self._stored["surfels"])
        self.locate(surfels[:, :3])  # Loads the kernels.

    def tensors(self) -> Tensors:
        """The arrays that a prior's file stores."""
        return dict(self._stored)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> FramePredictor:
        """The inverse of `tensors`. Raises `MalformedFile`."""
        template, surfels = (tensors.get(name, np.empty(0)) for name in ("template", "surfels"))
        if template.shape != (*SHAPE, 2) or surfels.shape[1:] != (6,) or len(surfels) > MOST_SURFELS:
            raise MalformedFile("the frame predictor's arrays are missing or have the wrong shapes")
        if not (np.isfinite(template).all() and (abs(surfels) < 2 * REACH).all()):
            raise MalformedFile("the frame predictor's arrays hold impossible numbers")
        return cls(template[..., 0] + 1j * template[..., 1].astype(np.float32), surfels)

    def predict(self, points_base: ArrayLike) -> float:
        """The angle [rad] of (N, 3) points before registration. Turning them adds exactly that turn."""
        return math.remainder(best_angles(self._template, subsample(points_base), 1)[0], math.tau)

    def locate(self, points_base: ArrayLike) -> FrameEstimate:
        """The frame of (N, 3) points in the base frame. Those not finite or out of reach are ignored."""
        points, model = subsample(points_base), self._model
        if len(points) < _LEAST_POINTS:
            return FrameEstimate(0.0, 0.0, "unrecognised", 0.0)
        some = points[:_FIRST_POINTS]
        proposals = best_angles(self._template, points, _PROPOSALS)
        angles = np.array([register(model, some, angle, _COARSE) for angle in proposals])
        angles = angles[np.argsort(-_closeness(distances(model, some, angles)).sum(axis=1), kind="stable")]
        best = register(model, points, angles[0], _FINE)
        others = angles[np.cos(angles - best) < math.cos(_RIVAL)][:1]
        rivals = [best - _RIVAL, best + _RIVAL, *(register(model, points, a, _FINE[2:]) for a in others)]
        return _estimate(
            best, points, distances(model, points, np.array([best, *rivals, *(best + _CONTROL_ANGLES)]))
        )


def _closeness(gaps: Floats) -> Floats:
    return np.asarray(np.maximum(0, 1 - (gaps / _ON_SURFACE) ** 2))


def _estimate(angle: float, points: Floats, gaps: Floats) -> FrameEstimate:
    """Score the fit. `gaps` has a row for the angle, then for its rivals, then for `_CONTROL_ANGLES`."""
    closeness = _closeness(gaps)
    fit, chance = closeness[0], closeness[-len(_CONTROL_ANGLES) :].mean(axis=0)
    matched = fit > 0
    evidence = max(0.0, float((fit - chance)[matched].sum()))  # What matches at any angle is none.
    # Surfaces that cross by accident leave as many near misses as matches. Far misses may be added things,
    # so they count for little, and for nothing on the level that has most of them: a new floor, say.
    levels = np.bincount(((points[~matched, 2] + REACH) / LAYER).astype(int), minlength=2)
    misses = levels.sum() - (levels[1:] + levels[:-1]).max()
    against = _LEAST_POINTS + _PER_MISS * misses + _PER_NEAR_MISS * (gaps[0, ~matched] < _NEAR).sum()
    explained = evidence / (evidence + against)
    lead = max(0.0, fit.sum() - closeness[1:].sum(axis=1).max()) / (_LEAST_LEAD + _LEAD_SHARE * evidence)
    weakest = float(min(explained / _LEAST_EXPLAINED, lead))
    fits = explained > _LEAST_EXPLAINED or fit.sum() > _MOSTLY * (fit.sum() + misses + _LEAST_POINTS)
    return FrameEstimate(
        math.remainder(angle, math.tau),
        weakest**4 / (1 + weakest**4),
        "found" if weakest > 1 else "symmetric" if fits else "unrecognised",
        float(np.sqrt((gaps[0, matched] ** 2).sum() / max(1, matched.sum()))),
    )
