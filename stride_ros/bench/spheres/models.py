"""The two baseline diffusion models: DDPMs that predict the noise on waypoints and their velocities.

A state is (batch, waypoints, 2 dof): the angles from the middles of their ranges, then the velocities. The
waypoints are a spline's control points, so that Stride's costs, timing and certificate apply to them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from stride_ros.arrays import Bools, Floats
from stride_ros.bench.spheres.unet import UNet
from stride_ros.diffusion.schedule import add_noise
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.robot.robot import Robot
from stride_ros.trajectory.splines import PINNED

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


def wrap(angles: Floats) -> Floats:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def _velocities(paths: Floats) -> Floats:
    velocities = np.gradient(paths, axis=1) / _FASTEST
    velocities[:, _ENDS] = 0
    return np.asarray(velocities)


class EuclideanDiffusion:
    """Motion Planning Diffusion's model: 14 channels, with each joint's range scaled to [-1, 1]."""

    name = "euclidean"
    channels_per_joint = 2
    temperature = 0.5  # MPD halves the noise that it adds.

    def __init__(self, robot: Robot) -> None:
        self.dof = len(robot.joint_names)
        self.middle = (robot.limits.upper + robot.limits.lower) / 2
        self.half = (robot.limits.upper - robot.limits.lower) / 2
        self.network = UNet(self.channels_per_joint * self.dof, CONTROL_POINTS, STEPS)

    @property
    def unit(self) -> Floats:
        return np.asarray(self.half)

    def states(self, paths: Floats) -> Floats:
        return self.wrapped(np.concatenate([(paths - self.middle) / self.unit, _velocities(paths)], axis=-1))

    def wrapped(self, states: Floats) -> Floats:
        """Map states into the diffusion's domain, which for this model changes nothing."""
        return states

    def paths(self, states: Floats, line: Floats) -> tuple[Floats, Bools]:
        """The states as paths with the line's ends, and which turn the first joint as the line does."""
        paths = states[..., : self.dof] * self.unit + self.middle
        paths[:, _ENDS] = line[_ENDS]
        return paths, np.ones(len(paths), bool)

    def predict_noise(self, noisy: Tensor, step: Tensor) -> Tensor:
        predicted: Tensor = self.network(noisy, step)
        return predicted.float()

    def errors(self, predicted: Tensor, noise: Tensor) -> Tensor:
        return (predicted - noise).square()

    def bounds(self, line: Floats) -> Floats:
        """How far from 0 a clean state can lie. Turned back, an end may be past its joint's range."""
        reach = np.maximum(self.half, abs(line - self.middle).max(axis=0))
        return np.append(reach / self.unit, np.ones(self.dof))

    def loss(self, clean: Tensor, shares: Tensor) -> Tensor:
        """The error in the noise predicted for a batch. `shares` is `SIGNAL` and `NOISE` on its device."""
        step, noise = torch.randint(STEPS, (len(clean),), device=clean.device), torch.randn_like(clean)
        noisy = add_noise(clean, noise, *shares[:, step, None, None])
        noisy[:, :PINNED], noisy[:, -PINNED:] = clean[:, :PINNED], clean[:, -PINNED:]
        return self.errors(self.predict_noise(noisy, step), noise)[:, PINNED:-PINNED].mean()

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
        ends, bounds = self.states(line[None])[:, _ENDS], self.bounds(line)
        x = self.wrapped(random.standard_normal((count, len(line), 2 * self.dof)))
        for step in reversed(range(STEPS)):
            x[:, _ENDS] = ends
            noise = self.predict_noise(torch.from_numpy(x).float(), torch.full((count,), step)).numpy()
            clean = np.clip(self.wrapped(x - NOISE[step] * noise) / SIGNAL[step], -bounds, bounds)
            # On the torus the posterior is a mixture; this is its term for the nearest copy of x.
            nearest = SIGNAL[step] * clean + self.wrapped(x - SIGNAL[step] * clean)
            x = FROM_CLEAN[step] * clean + FROM_NOISY[step] * nearest
            if step < guided:
                before, feasible = self.paths(x, line)
                after = before.copy()
                for row in np.flatnonzero(feasible):
                    guide(after[row])
                x += np.concatenate([(after - before) / self.unit, _velocities(after - before)], axis=-1)
            x = self.wrapped(x + self.temperature * POSTERIOR_STD[step] * random.standard_normal(x.shape))
        paths, feasible = self.paths(x, line)
        return list(paths[feasible])


class WrappedDiffusion(EuclideanDiffusion):
    """StRiDE as published: 21 channels, with wrapped noise on the angles, predicted as cosine and sine."""

    name = "wrapped"
    channels_per_joint = 3
    temperature = 1.0

    @property
    def unit(self) -> Floats:
        return np.ones(self.dof)

    def wrapped(self, states: Floats) -> Floats:
        return np.concatenate([wrap(states[..., : self.dof]), states[..., self.dof :]], axis=-1)

    def paths(self, states: Floats, line: Floats) -> tuple[Floats, Bools]:
        paths = super().paths(states, line)[0]
        paths[..., 0] = np.unwrap(paths[..., 0])
        feasible = abs(paths[:, -1, 0] - line[-1, 0]) < np.pi
        paths[:, _ENDS] = line[_ENDS]
        return paths, feasible

    def predict_noise(self, noisy: Tensor, step: Tensor) -> Tensor:
        angles, velocities = noisy.chunk(2, dim=-1)
        outputs = self.network(torch.cat([angles.cos(), angles.sin(), velocities], dim=-1), step)
        cosines, sines, rest = outputs.float().chunk(3, dim=-1)
        # The offset starts training away from the origin, where the angle is singular.
        return torch.cat([torch.atan2(sines, cosines + 1), rest], dim=-1)

    def errors(self, predicted: Tensor, noise: Tensor) -> Tensor:
        angles, velocities = (predicted - noise).chunk(2, dim=-1)
        return torch.cat([2 - 2 * angles.cos(), velocities.square()], dim=-1)

    def bounds(self, line: Floats) -> Floats:
        return np.concatenate([[np.pi], self.half[1:], np.ones(self.dof)])
