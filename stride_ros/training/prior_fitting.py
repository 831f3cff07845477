"""Trains the diffusion prior's denoiser on the expert's paths, in torch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from stride_ros.arrays import Floats
from stride_ros.diffusion.conditioning import condition_count
from stride_ros.diffusion.denoiser import Denoiser
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.schedule import add_noise, velocity_target
from stride_ros.diffusion.torus import centre_first_joint, exp_map, log_map, sine_modes
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.formats.files.tensors import Tensors
from stride_ros.robot.robot import Robot
from stride_ros.training.loop import adamw, best_device, has_bfloat16, random_weights, train_loop
from stride_ros.trajectory.splines import PINNED, progress

BATCH = 512
RATE, _TUNING_RATE = 1.5e-3, 1.5e-4
DROPOUT = 0.1
_MOST_HELD_OUT = 1024


def fit_prior(
    robots: Sequence[Robot],
    data: Tensors,
    steps: int,
    checkpoint: Path,
    seed: int,
    report: Callable[[float, float], None],
    start: Prior | None = None,
    seconds: float = math.inf,
    viewpoints: Viewpoints | None = None,
    *,
    rate: float | None = None,
    dropout: float | None = None,
) -> tuple[Prior, Floats]:
    """Train, on CUDA if there is one. `train_loop` explains `checkpoint`, `report` and `seconds`.

    Args:
        start: A prior to tune, in place of random weights.
        viewpoints: Those that the data were made with; by default the start's, or else the robot's own.
        rate: The highest learning rate, in place of the usual one.
        dropout: The share of the conditions that each step hides; by default none when tuning.

    Returns:
        The prior, and rows of a step, the loss until then, and the loss on paths that were held out.
    """
    device = best_device()
    viewpoints = viewpoints or (start.viewpoints if start else Viewpoints.of(robots[0]))
    trainer = PriorTrainer(data, viewpoints, device, seed, start)
    if dropout is not None:
        trainer.dropout = dropout
    count = len(trainer.clean)
    training_rows = count - min(_MOST_HELD_OUT, count // 20)
    losses = train_loop(
        trainer.weights,
        adamw(trainer.weights.values()),
        rate or (_TUNING_RATE if start else RATE),
        lambda _: trainer.loss(torch.randint(training_rows, (BATCH,), device=device)),
        lambda: trainer.loss(torch.arange(training_rows, count, device=device)).item(),
        {"steps": steps, "seed": seed, "examples": count, "network": asdict(trainer.network)},
        checkpoint,
        report,
        seconds,
    )
    names, first = tuple(robot.name for robot in robots), robots[0]
    return Prior(
        names, first.origins, viewpoints, trainer.network, trainer.scales, trainer.exported()
    ), losses


class PriorTrainer:
    """Holds the dataset on the device, the weights being trained, and the loss.

    The weights begin at random, or as those of `start`, with zeros for any conditions that it did not have.
    """

    def __init__(
        self, data: Tensors, viewpoints: Viewpoints, device: torch.device, seed: int, start: Prior | None
    ) -> None:
        paths = centre_first_joint(data["paths"]) if viewpoints.centred else data["paths"]
        lines = paths[:, :1] + progress(paths.shape[1]).astype(np.float32) * (paths[:, -1:] - paths[:, :1])
        tangents = log_map(lines, paths, np.ones(paths.shape[1] - 2 * PINNED))
        spreads = np.sqrt((tangents**2).mean(axis=(0, 2))) + 1e-6
        # Only half-way to white: the fine modes matter less, as refinement redraws them.
        self.scales = start.scales if start else np.sqrt(spreads * spreads[0])
        sizes = start.network if start else Denoiser(0, paths.shape[2], len(spreads))
        self.network = replace(sizes, conditions=data["conditions"].shape[1])
        modes = (sine_modes(paths.shape[1]) * self.scales)[PINNED:-PINNED]
        self.conditions = torch.from_numpy(data["conditions"]).to(device)
        self.lines, self.clean, self.modes = (
            torch.from_numpy(array).to(device, torch.float32)
            for array in (lines[:, PINNED:-PINNED], tangents / self.scales[:, None], modes)
        )
        some = self.conditions[:50_000].float()
        self.mean, self.spread = some.mean(dim=0), some.std(dim=0, correction=0) + 0.2
        self.dropout = 0.0 if start else DROPOUT
        self.weights = random_weights(self.network.layer_sizes(), device, seed)
        if start:
            known = start.weights["scene.weight"]
            if start.viewpoints.detailed != viewpoints.detailed:
                known = known[: condition_count(replace(viewpoints, detailed=False))]
            self._adopt(start.weights | {"scene.weight": known})
        for weight in self.weights.values():
            weight.requires_grad_()

    def _adopt(self, weights: Tensors) -> None:
        """The inverse of `exported`."""
        for name, array in weights.items():
            self.weights[name].zero_()[: len(array)] = torch.from_numpy(array)
        self.weights["scene.bias"] += self.mean @ self.weights["scene.weight"]
        self.weights["scene.weight"] *= self.spread[:, None]

    def layer(self, name: str, inputs: torch.Tensor, added: torch.Tensor | None) -> torch.Tensor:
        outputs = torch.addmm(self.weights[f"{name}.bias"], inputs, self.weights[f"{name}.weight"])
        if name.endswith("up"):
            return outputs.relu()
        return outputs if added is None else outputs + added

    def loss(self, rows: torch.Tensor) -> torch.Tensor:
        clean = self.clean[rows]
        # Planning takes few, long steps, so the high noise levels get most of the training.
        angle = torch.rand(len(rows), 1, 1, device=rows.device) ** 0.7 * (math.pi / 2)
        signal, noise, random = angle.cos(), angle.sin(), torch.randn_like(clean)
        noisy = add_noise(clean, random, signal, noise)
        angles = exp_map(self.lines[rows], noisy, self.modes)
        conditions = (self.conditions[rows] - self.mean) / self.spread
        conditions = torch.dropout(conditions, self.dropout, torch.is_grad_enabled())
        with torch.autocast(rows.device.type, torch.bfloat16, enabled=has_bfloat16(rows)):
            scene = self.network.encode(self.layer, conditions)
            predicted = self.network.predict(
                torch, self.layer, scene, noisy, angles, torch.cat([signal, noise], 1)[..., 0]
            )
        loss: torch.Tensor = (
            (predicted.float() - velocity_target(clean, random, signal, noise)).square().mean()
        )
        return loss

    def exported(self) -> Tensors:
        """The weights, with the standardising of the conditions folded into the first layer."""
        weights = {name: weight.detach() for name, weight in self.weights.items()}
        weights["scene.weight"] = weights["scene.weight"] / self.spread[:, None]
        weights["scene.bias"] = weights["scene.bias"] - self.mean @ weights["scene.weight"]
        return {name: weight.cpu().numpy() for name, weight in weights.items()}
