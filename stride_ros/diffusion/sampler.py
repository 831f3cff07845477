"""Draw paths from a prior: deterministic denoising steps (DDIM) in the tangent space, with guidance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.diffusion.conditioning import condition_vector
from stride_ros.diffusion.headings import heading_features
from stride_ros.diffusion.inference import denoise, encode
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.torus import exp_map, is_reversed, log_map
from stride_ros.formats.files import values
from stride_ros.trajectory.splines import straight_path

_MOST = 64
_LOW_MODES = 3

Guide = Callable[[Floats, int], float]
"""Moves a path down a cost in place, by so many evaluations of it, and returns the cost."""


@dataclass(frozen=True)
class Sampling:
    """How to draw one batch of paths from the prior.

    Attributes:
        samples: The batch size, from 1 to 64.
        levels: The noise level of each denoising step, falling from at most 1.
        between: Cost evaluations spent on guiding each sample between two denoising steps.
        after: Cost evaluations spent on guiding each finished sample; with 1, they are only ranked.

    Raises:
        InvalidInput: A value is out of its range.
    """

    samples: int
    levels: tuple[float, ...]
    between: int
    after: int

    def __post_init__(self) -> None:
        levels = self.__dict__["levels"] = values.numbers(self.levels, "levels")
        if not (0 < len(levels) <= _MOST and all(0 < b < a for a, b in pairwise((1.001, *levels)))):
            raise values.wrong("levels", f"1 to {_MOST} numbers that fall from at most 1 to above 0", levels)
        for name, least in ("samples", 1), ("between", 0), ("after", 1):
            if not least <= values.whole(getattr(self, name), name) <= _MOST:
                raise values.wrong(name, f"between {least} and {_MOST}", getattr(self, name))


class Sampler:
    """Samples for one pair of ends. `end_clearances` is the clearance at each.

    A workcell's prior samples in its canonical scene, from which the real one is turned by `frame_angle`.
    The ends stay unwrapped there, so every sample is on the branch that the real first joint can take.
    """

    def __init__(
        self,
        prior: Prior,
        space: CollisionSpace,
        start: Floats,
        goal: Floats,
        end_clearances: Floats,
        frame_angle: float = 0.0,
    ) -> None:
        self._prior, self._order = prior, -1 if is_reversed(end_clearances) else 1
        start, goal = (start, goal)[:: self._order]
        self._line = straight_path(start, goal, len(prior.modes))
        conditions = condition_vector(space, prior.probes, start, goal)
        if prior.frame:
            features = heading_features(start[0] - frame_angle, goal[0] - frame_angle)
            conditions = np.concatenate([conditions, features], dtype=np.float32)
        self._scene = encode(prior.layers[0], conditions[None])

    def sample(
        self, sampling: Sampling, guide: Guide, random: np.random.Generator, scatter: float = 0.0
    ) -> list[Floats]:
        """(control points, dof) paths from the start to the goal, the cheapest first.

        `scatter` is the noise left on their lowest modes, to find routes that the prior thinks unlikely.
        """
        noise = self.noise(sampling.samples, random)
        clean: Floats = np.zeros(noise.shape)
        for step, level in enumerate(sampling.levels):
            if step and sampling.between:
                clean = self.tangents(self._guided(clean, guide, sampling.between)[0])
            clean, noise = self.denoised(clean, noise, level)
        if scatter:
            clean[:, :_LOW_MODES] += scatter * random.standard_normal(clean[:, :_LOW_MODES].shape)
        paths, costs = self._guided(clean, guide, sampling.after)
        return [paths[n] for n in sorted(range(len(paths)), key=costs.__getitem__)]

    def noise(self, count: int, random: np.random.Generator) -> Floats:
        return random.standard_normal((count, self._prior.network.modes, self._prior.network.dof))

    def denoised(self, clean: Floats, noise: Floats, level: float) -> tuple[Floats, Floats]:
        """One DDIM step: add the noise at a level, and return the new clean estimate and its noise."""
        prior, shares = self._prior, (math.cos(level * math.pi / 2), math.sin(level * math.pi / 2))
        parts = np.array((clean, noise), float)
        denoise(prior.layers[1], self._scene, self._line, prior.modes, parts, shares)
        return parts[0], parts[1]

    def paths(self, tangents: Floats) -> Floats:
        return np.ascontiguousarray(exp_map(self._line, tangents, self._prior.modes)[:, :: self._order])

    def tangents(self, paths: Floats) -> Floats:
        return log_map(self._line, paths[:, :: self._order], self._prior.scales)

    def _guided(self, tangents: Floats, guide: Guide, evaluations: int) -> tuple[Floats, list[float]]:
        paths = self.paths(tangents)
        return paths, [guide(path, evaluations) for path in paths]
