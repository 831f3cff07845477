"""Sample new leaves from the prior: parents that repel each other, and children that branch off a leaf."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.diffusion.sampler import Sampler
from stride_ros.planning.objectives.tree.bends import random_bends
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.trajectory.splines import PINNED, evaluate, path_knots, progress, refitted

ROOT = PINNED - 1
"""The branch site of a parent, which keeps only the start."""
_FIRST_LEVEL = 0.9
_RAMP = 3  # control points over which a child leaves its parent
_NOISE_WITHOUT_PRIOR = 0.15  # rad: what stands in for the prior's noise where there is no prior


def repulsion(paths: Floats) -> Floats:
    """Minus the gradient of the paths' summed Gaussian kernel, in units of each one's own bandwidth."""
    if len(paths) < 3:
        return np.zeros_like(paths)
    apart = paths[:, None] - paths
    squares = (apart**2).sum((2, 3))
    medians = np.median(np.sort(squares)[:, 1:], axis=1, keepdims=True)
    widths = np.maximum(medians / np.log(len(paths) - 1), 1e-9)
    pushes: Floats = np.einsum("ac,acij->aij", 2 / np.sqrt(widths) * np.exp(-squares / widths), apart)
    return pushes


def branch_sites(number: int, count: int, random: np.random.Generator) -> Ints:
    """The last control point that each child keeps from its parent."""
    return random.integers(ROOT, count - PINNED - _RAMP, number)


def freedom(sites: Ints, count: int) -> Floats:
    """(B, count, 1): 0 up to each branch site, and rising to 1 after it."""
    return np.clip((np.arange(count) - sites[:, None]) / _RAMP, 0, 1)[..., None]


def _at(path: Floats, shares: Floats) -> Floats:
    """A B-spline's points at these fractions of the way."""
    points: Floats = evaluate(path_knots(len(path)), path, shares)[0]
    return points


def branch_state(path: Floats, site: int) -> Floats:
    """The configuration at which a child leaves a path."""
    state: Floats = _suffix_maps(len(path), site)[0][0] @ path
    return state


def denoised(
    samplers: Sequence[Sampler | None],
    paths: Floats,
    sites: Ints,
    steps: int,
    adjust: Callable[[Floats, float, bool], Floats],
    random: np.random.Generator,
) -> Floats:
    """Keep each path up to its branch site. Noise the rest, and denoise it as a path of its own.

    Args:
        samplers: The prior for each path, from its `branch_state` to its end.
        adjust: Changes the paths after each step, given its noise level and whether it is the last.
    """
    take, put = map(np.array, zip(*(_suffix_maps(paths.shape[1], site) for site in sites), strict=True))
    held, first, noise = ~put.any(2, keepdims=True), paths, None
    for left in range(steps, 0, -1):
        level = _FIRST_LEVEL * left / steps
        clean, noise = _step(samplers, take @ paths, noise, level, random)
        paths = np.where(held, first, adjust(np.where(held, first, put @ clean), level, left == 1))
    return paths


@cache
def _suffix_maps(count: int, site: int) -> tuple[Floats, Floats]:
    """The matrices that take the rest of a path after a site as a path, and put its free points back."""
    whole, own, along = np.eye(count), np.eye(CONTROL_POINTS), progress(count)[:, 0]
    if site == ROOT:
        take, put = refitted(whole, CONTROL_POINTS), refitted(own, count)
    else:
        take = _at(whole, along[site] + (1 - along[site]) * progress(CONTROL_POINTS)[:, 0])
        put = _at(own, np.maximum(along - along[site], 0) / (1 - along[site]))
    put[: site + 1] = put[-PINNED:] = 0
    return take, put


def _step(
    samplers: Sequence[Sampler | None],
    paths: Floats,
    noise: Floats | None,
    level: float,
    random: np.random.Generator,
) -> tuple[Floats, Floats | None]:
    """One denoising step for each path, by its own sampler; without a prior, a smooth random bend."""
    first = samplers[0]
    if not first:
        return paths + _NOISE_WITHOUT_PRIOR * level * random_bends(random, *paths.shape), None
    clean, noise = np.empty_like(paths), first.noise(len(paths), random) if noise is None else noise
    for sampler in dict.fromkeys(samplers):
        assert sampler
        own = [n for n, other in enumerate(samplers) if other is sampler]
        tangents, noise[own] = sampler.denoised(sampler.tangents(paths[own]), noise[own], level)
        clean[own] = sampler.paths(tangents)
    return clean, noise
