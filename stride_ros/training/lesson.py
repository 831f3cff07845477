"""The denoiser in torch, and its loss on the expert's paths."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import torch

from stride_ros.diffusion.network import Network
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.schedule import noised, velocity
from stride_ros.diffusion.torus import about_midpoint, exponential, logarithm, sine_modes
from stride_ros.formats.files.tensors import Tensors
from stride_ros.trajectory.splines import PINNED, progress

Weights = dict[str, torch.Tensor]


def random_weights(layers: dict[str, tuple[int, int]], device: torch.device, seed: int) -> Weights:
    torch.manual_seed(seed)
    weights = {}
    for name, (inputs, outputs) in layers.items():
        size = 0.1 if name.endswith(("down", "out")) else 1.0
        weights[f"{name}.weight"] = torch.randn(inputs, outputs, device=device) * size / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs, device=device)
    return weights


class Lesson:
    """The dataset on the device, with the weights being trained on it.

    They begin at random, or as those of `start`, which then ignores any conditions beyond its own.
    """

    def __init__(self, data: Tensors, device: torch.device, seed: int, start: Prior | None) -> None:
        paths = about_midpoint(data["paths"])
        lines = paths[:, :1] + progress(paths.shape[1]).astype(np.float32) * (paths[:, -1:] - paths[:, :1])
        tangents = logarithm(lines, paths, np.ones(paths.shape[1] - 2 * PINNED))
        spreads = np.sqrt((tangents**2).mean(axis=(0, 2))) + 1e-6
        # Only half-way to white: the fine modes matter less, as refinement redraws them.
        self.scales = start.scales if start else np.sqrt(spreads * spreads[0])
        sizes = start.network if start else Network(0, paths.shape[2], len(spreads))
        self.network = replace(sizes, conditions=data["conditions"].shape[1])
        modes = (sine_modes(paths.shape[1]) * self.scales)[PINNED:-PINNED]
        self.conditions = torch.from_numpy(data["conditions"]).to(device)
        self.lines, self.clean, self.modes = (
            torch.from_numpy(array).to(device, torch.float32)
            for array in (lines[:, PINNED:-PINNED], tangents / self.scales[:, None], modes)
        )
        some = self.conditions[:50_000].float()
        self.mean, self.spread = some.mean(dim=0), some.std(dim=0, correction=0) + 0.2
        self.weights = random_weights(self.network.layer_sizes(), device, seed)
        if start:
            self._adopt(start.weights)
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
        # Planning takes few, long steps, so the high noise levels get most of the lessons.
        angle = torch.rand(len(rows), 1, 1, device=rows.device) ** 0.7 * (math.pi / 2)
        signal, noise, random = angle.cos(), angle.sin(), torch.randn_like(clean)
        noisy = noised(clean, random, signal, noise)
        angles = exponential(self.lines[rows], noisy, self.modes)
        native = rows.is_cuda or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        with torch.autocast(rows.device.type, torch.bfloat16, enabled=native):
            scene = self.network.encode(self.layer, (self.conditions[rows] - self.mean) / self.spread)
            predicted = self.network.predict(
                torch, self.layer, scene, noisy, angles, torch.cat([signal, noise], 1)[..., 0]
            )
        loss: torch.Tensor = (predicted.float() - velocity(clean, random, signal, noise)).square().mean()
        return loss

    def exported(self) -> Tensors:
        """The weights, with the standardising of the conditions folded into the first layer."""
        weights = {name: weight.detach() for name, weight in self.weights.items()}
        weights["scene.weight"] = weights["scene.weight"] / self.spread[:, None]
        weights["scene.bias"] = weights["scene.bias"] - self.mean @ weights["scene.weight"]
        return {name: weight.cpu().numpy() for name, weight in weights.items()}
