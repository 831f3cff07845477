"""Sample new leaves from the prior: parents that repel each other, and children that branch off a leaf."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.diffusion.sampler import Sampler
from stride_ros.planning.objectives.tree.guidance import random_bends
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.trajectory.splines import PINNED, evaluate, path_knots, progress, refitted

_PARENT_LEVELS, _CHILD_LEVELS = (0.9, 0.55), (0.8, 0.45)
_TIGHT, _END_SHARE = 0.035, 0.3  # m; and the share of a path that can count as one of its ends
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


def parents(
    samplers: Sequence[Sampler | None],
    lines: Floats,
    push: Floats,
    observed: Bools,
    random: np.random.Generator,
) -> Floats:
    """Denoise one sample about each (count, dof) line, pushing them apart after every step.

    The push acts on the joints that the objective does not observe, or on all if those are the fewer.
    """
    joints = ~observed if 2 * observed.sum() <= len(observed) else True
    paths, noise, push = refitted(lines, CONTROL_POINTS), None, refitted(push, CONTROL_POINTS)
    straight = paths.copy()
    for level in _PARENT_LEVELS:
        paths, noise = _denoised(samplers, paths, noise, level, random)
        paths += push * np.sqrt(CONTROL_POINTS) * level * joints * repulsion(paths - straight)
    return lines + refitted(paths - straight, lines.shape[1])


def bendable(clearances: Floats) -> Floats:
    """(count, 1) weights from a path's clearances: 0 where it leaves or enters a tight place, 1 between."""
    count, tight = len(clearances), np.flatnonzero(clearances < _TIGHT)
    first = tight[tight < _END_SHARE * count].max(initial=-_RAMP)
    last = tight[tight >= (1 - _END_SHARE) * count].min(initial=count + _RAMP)
    inside: Floats = np.minimum(np.arange(count) - first, last - np.arange(count))[:, None] / _RAMP
    return np.clip(inside, 0, 1)


def branch_sites(number: int, count: int, random: np.random.Generator) -> Ints:
    """The last control point that each child keeps from its parent."""
    return random.integers(PINNED - 1, count - PINNED - _RAMP, number)


def freedom(sites: Ints, count: int) -> Floats:
    """(B, count, 1): 0 up to each branch site, and rising to 1 after it."""
    return np.clip((np.arange(count) - sites[:, None]) / _RAMP, 0, 1)[..., None]


def child(
    sampler_from: Callable[[Floats], Sampler | None], path: Floats, site: int, random: np.random.Generator
) -> Floats:
    """Keep a path up to a branch site. Partly noise the rest, and denoise it as a path of its own."""
    along = progress(len(path))[:, 0]
    rest = at(path, along[site] + (1 - along[site]) * progress(CONTROL_POINTS)[:, 0])
    samplers, clean, noise = [sampler_from(rest[0])], rest[None], None
    for level in _CHILD_LEVELS:
        clean, noise = _denoised(samplers, clean, noise, level, random)
    grown = path.copy()
    grown[site + 1 : -PINNED] += at(
        clean[0] - rest, (along[site + 1 : -PINNED] - along[site]) / (1 - along[site])
    )
    return grown


def at(path: Floats, shares: Floats) -> Floats:
    """A B-spline's points at these fractions of the way."""
    points: Floats = evaluate(path_knots(len(path)), path, shares)[0]
    return points


def _denoised(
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
