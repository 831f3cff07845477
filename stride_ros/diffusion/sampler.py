"""Draw paths from a prior: deterministic denoising steps (DDIM) in the tangent space, with guidance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.diffusion.conditioning import is_reversed, limb_conditions
from stride_ros.diffusion.headings import heading_features
from stride_ros.diffusion.inference import denoise, encode
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.torus import log_map
from stride_ros.formats.files import values
from stride_ros.simd.jit import kernel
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
        views, ends, self._prior = prior.viewpoints, np.array((start, goal)), prior
        orders = [-1 if is_reversed(views, limb, space, ends, end_clearances) else 1 for limb in views.limbs]
        self._order, self._joints = orders[0], space.arm.joints
        first, last = (start, goal)[:: self._order]
        self._line = straight_path(first, last, len(prior.modes))
        self._limbs: list[tuple[Floats, Floats, bool]] = []
        """Each limb's encoded scene and straight path, and whether that runs against the first limb's."""
        for number, order in enumerate(orders):
            first, last = (start, goal)[::order]
            conditions = limb_conditions(views, number, space, first, last)
            if prior.frame:
                features = heading_features(first[0] - frame_angle, last[0] - frame_angle)
                conditions = np.concatenate([conditions, features], dtype=np.float32)
            joints = np.array(views.limbs[number].joints)
            line = _seen_line(self._line, order * self._order, joints, views.scale, views.centred)
            self._limbs.append((encode(prior.layers[0], conditions[None]), line, order != self._order))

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
        if sampling.samples == sampling.after == 1:  # There is nothing to rank.
            return [self.paths(clean)[0]]
        paths, costs = self._guided(clean, guide, sampling.after)
        return [paths[n] for n in sorted(range(len(paths)), key=costs.__getitem__)]

    def noise(self, count: int, random: np.random.Generator) -> Floats:
        return random.standard_normal((count, self._prior.network.modes, self._line.shape[1]))

    def denoised(self, clean: Floats, noise: Floats, level: float) -> tuple[Floats, Floats]:
        """One DDIM step: add the noise at a level, and return the new clean estimate and its noise."""
        prior, shares = self._prior, (math.cos(level * math.pi / 2), math.sin(level * math.pi / 2))
        parts, views = np.array((clean, noise), float), prior.viewpoints
        if len(self._limbs) == 1:
            denoise(prior.layers[1], *self._limbs[0][:2], prior.modes, parts, shares)
            return parts[0], parts[1]
        whole = np.zeros(parts.shape)
        for limb, joints, (scene, line, opposed) in zip(views.limbs, views.shares, self._limbs, strict=True):
            # Reversing a path changes the sign of every other sine mode.
            signs = (-1.0 if opposed else 1.0) ** np.arange(prior.network.modes)[:, None]
            own = parts.take(limb.joints, axis=-1) * signs
            denoise(prior.layers[1], scene, line, prior.modes, own, shares)
            whole += (own * signs) @ joints
        return whole[0], whole[1]

    def paths(self, tangents: Floats) -> Floats:
        prior, tangents = self._prior, np.array(tangents, float, order="C")
        return _paths(self._line, self._order, self._joints, prior.viewpoints.scale, prior.modes, tangents)

    def tangents(self, paths: Floats) -> Floats:
        return (
            log_map(self._line, paths[:, :: self._order], self._prior.scales) / self._prior.viewpoints.scale
        )

    def _guided(self, tangents: Floats, guide: Guide, evaluations: int) -> tuple[Floats, list[float]]:
        paths = self.paths(tangents)
        return paths, [guide(path, evaluations) for path in paths]


@kernel
def _seen_line(line: Floats, order: int, chain: Ints, units: Floats, centred: bool) -> Floats:
    """A straight path as the network sees it: a limb's joints in their units, reversed if `order` is -1."""
    seen = np.empty((len(line), len(chain)))
    for i in range(len(line)):
        for n, j in enumerate(chain):
            seen[i, n] = line[i if order > 0 else -1 - i, j] / units[j]
        seen[i, 0] -= centred * (line[0, 0] + line[-1, 0]) / 2
    return seen


@kernel
def _paths(
    line: Floats, order: int, joints: Records, units: Floats, modes: Floats, tangents: Floats
) -> Floats:
    """`torus.exp_map` of (B, modes, dof) tangents, reversed if `order` is -1. Idle joints do not bend."""
    paths = np.empty((len(tangents), *line.shape))
    for n in range(len(tangents)):
        for i in range(len(line)):
            for j in range(len(joints)):
                offset = 0.0
                for k in range(0 if joints[j].idle else modes.shape[1]):
                    offset += modes[i, k] * tangents[n, k, j]
                paths[n, i if order > 0 else -1 - i, j] = line[i, j] + offset * units[j]
    return paths
