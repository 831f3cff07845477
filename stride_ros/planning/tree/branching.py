"""New leaves from the prior: parents that repel each other, and children that keep a parent's beginning."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.diffusion.sampler import Sampler
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.tree.guidance import random_bends
from stride_ros.trajectory.splines import PINNED, refitted

PARENT_LEVELS, CHILD_LEVELS = (0.9, 0.55), (0.5, 0.25)
_RAMP = 3  # control points over which a child leaves its parent
_UNLEARNED = 0.15  # rad: what stands in for the prior's noise where there is no prior


def repulsion(paths: Floats) -> Floats:
    """Minus the gradient of the paths' summed Gaussian kernel, each with a bandwidth of its own, in that unit."""
    if len(paths) < 3:
        return np.zeros_like(paths)
    apart = paths[:, None] - paths
    squares = (apart**2).sum((2, 3))
    medians = np.median(np.sort(squares)[:, 1:], axis=1, keepdims=True)
    widths = np.maximum(medians / np.log(len(paths) - 1), 1e-9)
    pushes: Floats = np.einsum("ac,acij->aij", 2 / np.sqrt(widths) * np.exp(-squares / widths), apart)
    return pushes


def parents(
    samplers: Sequence[Sampler | None],
    lines: Floats,
    push: float,
    observed: Bools,
    random: np.random.Generator,
) -> Floats:
    """Denoise one sample about each (count, dof) line, pushing them apart after every step.

    The push acts on the joints that the objective does not observe, or on all if those are the fewer.
    """
    joints = ~observed if 2 * observed.sum() <= len(observed) else True
    paths, noise = refitted(lines, CONTROL_POINTS), None
    straight = paths.copy()
    for level in PARENT_LEVELS:
        paths, noise = _denoised(samplers, paths, noise, level, random)
        paths += push * np.sqrt(CONTROL_POINTS) * level * joints * repulsion(paths - straight)
    return lines + refitted(paths - straight, lines.shape[1])


def branch_sites(number: int, count: int, random: np.random.Generator) -> Floats:
    """(number, count, 1): 0 on the control points that a child keeps from its parent, and rising to 1 after."""
    sites = random.integers(PINNED - _RAMP, count - PINNED - _RAMP, (number, 1))
    return np.clip((np.arange(count) - sites) / _RAMP, 0, 1)[..., None]


def children(
    samplers: Sequence[Sampler | None], paths: Floats, freedom: Floats, random: np.random.Generator
) -> Floats:
    """Noise each path part of the way and denoise it, holding all before its branch site."""
    noise = None
    for level in CHILD_LEVELS:
        coarse = refitted(paths, CONTROL_POINTS)
        clean, noise = _denoised(samplers, coarse, noise, level, random)
        paths = paths + freedom * refitted(clean - coarse, paths.shape[1])
    return paths


def _denoised(
    samplers: Sequence[Sampler | None],
    paths: Floats,
    noise: Floats | None,
    level: float,
    random: np.random.Generator,
) -> tuple[Floats, Floats | None]:
    """One step for each path, by the sampler of its own ends."""
    first = samplers[0]
    if not first:
        return paths + _UNLEARNED * level * random_bends(random, *paths.shape), None
    clean, noise = np.empty_like(paths), first.noise(len(paths), random) if noise is None else noise
    for sampler in dict.fromkeys(samplers):
        assert sampler
        own = [n for n, other in enumerate(samplers) if other is sampler]
        tangents, noise[own] = sampler.denoised(sampler.tangents(paths[own]), noise[own], level)
        clean[own] = sampler.paths(tangents)
    return clean, noise
