"""The two baseline diffusion models: DDPMs on waypoints and their velocities.

A state is (batch, waypoints, 2 dof): the angles from the middles of their ranges, then the velocities. The
waypoints are a spline's control points, so that Stride's costs, timing and certificate apply to them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from stride_ros.arrays import Floats, Ints
from stride_ros.bench.spheres.denoiser import Denoiser
from stride_ros.collision.arm import Arm
from stride_ros.diffusion.schedule import add_noise
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.trajectory.splines import PINNED, progress

STEPS = 25
_BETAS = np.geomspace(1e-4, 0.9, STEPS)  # MPD's, which end at 1; no clean estimate exists there.
_ALPHA_BAR = np.cumprod(1 - _BETAS)
_ALPHA_BAR_BEFORE = np.append(1.0, _ALPHA_BAR[:-1])
SIGNAL, NOISE = np.sqrt(_ALPHA_BAR), np.sqrt(1 - _ALPHA_BAR)
FROM_CLEAN = np.sqrt(_ALPHA_BAR_BEFORE) * _BETAS / (1 - _ALPHA_BAR)
FROM_NOISY = np.sqrt(1 - _BETAS) * (1 - _ALPHA_BAR_BEFORE) / (1 - _ALPHA_BAR)
POSTERIOR_STD = np.sqrt(_BETAS * (1 - _ALPHA_BAR_BEFORE) / (1 - _ALPHA_BAR))

_FASTEST = 0.6  # rad between waypoints: the unit of velocity
_ENDS = [*range(PINNED), *range(-PINNED, 0)]
_ARCS = 32  # round the first joint, in which paths are counted by their ends


def wrap(angles: Floats) -> Floats:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def _velocities(paths: Floats) -> Floats:
    velocities = np.gradient(paths, axis=1) / _FASTEST
    velocities[:, _ENDS] = 0
    return np.asarray(velocities)


def _lines(paths: Floats) -> Floats:
    return np.asarray(paths[:, :1] + progress(CONTROL_POINTS) * (paths[:, -1:] - paths[:, :1]))


class EuclideanDiffusion(torch.nn.Module):
    """Motion Planning Diffusion's process, with each joint's range scaled to [-1, 1]."""

    name = "euclidean"
    temperature = 0.5  # MPD halves the noise that it adds.

    def __init__(self, arm: Arm) -> None:
        super().__init__()
        self.dof = len(arm.joints)
        self.middle = (arm.joints["upper"] + arm.joints["lower"]) / 2
        self.unit = (arm.joints["upper"] - arm.joints["lower"]) / 2
        self.denoiser = Denoiser(arm, STEPS)

    def states(self, paths: Floats) -> Floats:
        return self.wrapped(self._changes(paths - self.middle))

    def _changes(self, bends: Floats) -> Floats:
        """How bends [rad] change a state."""
        return np.concatenate([bends / self.unit, _velocities(bends)], axis=-1)

    def wrapped(self, states: Floats) -> Floats:
        """Map states into the diffusion's domain, which for this model changes nothing."""
        return states

    def feasible_share(self, line: Floats) -> float:
        """The share of the samples between the line's ends that turn the first joint the way it does."""
        return 1.0

    def fit_statistics(self, paths: Floats) -> None:
        """Learn what has a closed form from the training paths: here, the denoiser's Wiener filters."""
        bends, errors = paths - _lines(paths), np.zeros(STEPS)
        units = self._changes(np.eye(CONTROL_POINTS)[:, :, None].repeat(self.dof, axis=2))
        for joint in range(self.dof):
            covariance = bends[..., joint].T @ bends[..., joint] / len(bends)
            changes = np.hstack([units[..., joint], units[..., self.dof + joint]]).T
            for step in range(STEPS):
                seen = SIGNAL[step] * changes
                noisy = seen @ covariance @ seen.T + NOISE[step] ** 2 * np.eye(len(seen))
                gain = np.linalg.solve(noisy, seen @ covariance).T
                self.denoiser.filters[step, joint] = torch.from_numpy(gain)
                errors[step] += np.trace(covariance - gain @ seen @ covariance)
        self.denoiser.errors[:] = torch.from_numpy(np.sqrt(errors / self.dof / (CONTROL_POINTS - len(_ENDS))))

    def bends(self, lines: Floats, noisy: Floats, steps: Ints) -> Tensor:
        """The estimates of how the clean paths bend away from their straight lines [rad]."""
        offsets = self.wrapped(noisy - SIGNAL[steps, None, None] * self.states(lines))
        bends: Tensor = self.denoiser(self._tensor(lines), self._tensor(offsets), self._tensor(steps).long())
        return bends

    def _tensor(self, array: Floats | Ints) -> Tensor:
        return torch.from_numpy(array).to(self.denoiser.errors)

    def loss(self, paths: Floats, random: np.random.Generator) -> Tensor:
        """The squared error of a batch's denoised paths, as a share of the Wiener filters'."""
        errors = self.denoiser.errors.cpu().double().numpy()
        # Steps at which little is left to learn are seldom drawn.
        steps = random.choice(STEPS, len(paths), p=errors / errors.sum())
        clean, lines = self.states(paths), _lines(paths)
        noise = random.standard_normal(clean.shape, np.float32)
        noisy = add_noise(clean, noise, SIGNAL[steps, None, None], NOISE[steps, None, None])
        missed = self.bends(lines, noisy, steps) - self._tensor(paths - lines)
        return (missed / self.denoiser.errors[steps, None, None])[:, PINNED:-PINNED].square().mean()

    @torch.inference_mode()
    def sample(
        self,
        line: Floats,
        count: int,
        guided: int,
        guide: Callable[[Floats], None],
        random: np.random.Generator,
    ) -> list[Floats]:
        """Up to `count` paths with the ends of `line`. `guide` adjusts the last `guided` steps' means."""
        lines = np.repeat(line[None], random.binomial(count, self.feasible_share(line)), axis=0)
        if not len(lines):
            return []
        x = self.wrapped(random.standard_normal((len(lines), len(line), 2 * self.dof)))
        for step in reversed(range(STEPS)):
            bends = self.bends(lines, x, np.full(len(x), step)).numpy()
            bends[:, _ENDS] = 0
            clean = self.states(lines + bends)
            # On the torus the posterior is a mixture; this is its term for the nearest copy of x.
            nearest = SIGNAL[step] * clean + self.wrapped(x - SIGNAL[step] * clean)
            x = FROM_CLEAN[step] * clean + FROM_NOISY[step] * nearest
            if step < guided:
                before = self._paths(x, lines)
                after = before.copy()
                for path in after:
                    guide(path)
                x += self._changes(after - before)
            x = self.wrapped(x + self.temperature * POSTERIOR_STD[step] * random.standard_normal(x.shape))
        return list(self._paths(x, lines))

    def _paths(self, states: Floats, lines: Floats) -> Floats:
        bends = self.wrapped(states - self.states(lines))[..., : self.dof] * self.unit
        bends[:, _ENDS] = 0
        return np.asarray(lines + bends)


class WrappedDiffusion(EuclideanDiffusion):
    """StRiDE's process as published: wrapped noise on the angles, so ends that do not name the branch.

    Attributes:
        crossing: For each pair of arcs that the first joint starts and ends in, the share of the training
            paths that go round through ±π. Samples take that branch as often.
    """

    name = "wrapped"
    temperature = 1.0
    crossing: Tensor

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        self.unit = np.ones(self.dof)
        self.register_buffer("crossing", torch.zeros(_ARCS**2))

    def wrapped(self, states: Floats) -> Floats:
        return np.concatenate([wrap(states[..., : self.dof]), states[..., self.dof :]], axis=-1)

    def feasible_share(self, line: Floats) -> float:
        [arcs], [crosses] = self._branches(line[None])
        return float(self.crossing[arcs] if crosses else 1 - self.crossing[arcs])

    def fit_statistics(self, paths: Floats) -> None:
        super().fit_statistics(paths)
        arcs, crosses = self._branches(paths)
        counts = np.bincount(arcs, minlength=_ARCS**2).clip(1)
        self.crossing[:] = torch.from_numpy(np.bincount(arcs, crosses, _ARCS**2) / counts)

    def _branches(self, paths: Floats) -> tuple[Ints, Floats]:
        """The number of each path's pair of arcs, and 1 where its first joint passes ±π."""
        turns, shares = np.divmod((paths[:, [0, -1], 0] - self.middle[0]) / (2 * np.pi) + 0.5, 1)
        return (shares * _ARCS).astype(int) @ (_ARCS, 1), abs(turns[:, 1] - turns[:, 0])
