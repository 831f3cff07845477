"""Teach the denoiser the expert's paths."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from stride_ros.diffusion.network import Network
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.schedule import noised, velocity
from stride_ros.diffusion.torus import about_midpoint, exponential, logarithm, sine_modes
from stride_ros.errors import InvalidInput
from stride_ros.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.training.problems import reach
from stride_ros.trajectory.splines import PINNED, progress

BATCH = 512
_RATE, _DECAY = 1.5e-3, 0.05
_SAVE_EVERY = 1000
_KIND, _VERSION = "checkpoint", 1


class _Lesson:
    """The dataset on the device, with the weights being trained on it."""

    def __init__(self, data: Tensors, device: torch.device, seed: int) -> None:
        paths = about_midpoint(data["paths"])
        lines = paths[:, :1] + progress(paths.shape[1]).astype(np.float32) * (paths[:, -1:] - paths[:, :1])
        tangents = logarithm(lines, paths, np.ones(paths.shape[1] - 2 * PINNED))
        spreads = np.sqrt((tangents**2).mean(axis=(0, 2))) + 1e-6
        # Only half-way to white: the fine modes matter less, as refinement redraws them.
        self.scales = np.sqrt(spreads * spreads[0])
        self.network = Network(data["conditions"].shape[1], paths.shape[2], len(spreads))
        modes = (sine_modes(paths.shape[1]) * self.scales)[PINNED:-PINNED]
        self.conditions = torch.from_numpy(data["conditions"]).to(device)
        self.lines, self.clean, self.modes = (
            torch.from_numpy(array).to(device, torch.float32)
            for array in (lines[:, PINNED:-PINNED], tangents / self.scales[:, None], modes)
        )
        some = self.conditions[:50_000].float()
        self.mean, self.spread = some.mean(dim=0), some.std(dim=0, correction=0) + 0.2
        torch.manual_seed(seed)
        self.weights: dict[str, torch.Tensor] = {}
        for name, (inputs, outputs) in self.network.layer_sizes().items():
            size = 0.1 if name.endswith(("down", "out")) else 1.0
            self.weights[f"{name}.weight"] = torch.randn(inputs, outputs, device=device) * size / inputs**0.5
            self.weights[f"{name}.bias"] = torch.zeros(outputs, device=device)
        for weight in self.weights.values():
            weight.requires_grad_()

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


def fit_prior(
    robots: Sequence[Robot],
    data: Tensors,
    steps: int,
    checkpoint: Path,
    seed: int,
    report: Callable[[int, float], None],
) -> Prior:
    """Train, on CUDA if there is one, going on from any `checkpoint`. `report` gets each step and loss."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    lesson = _Lesson(data, device, seed)
    optimiser = torch.optim.AdamW(lesson.weights.values(), betas=(0.9, 0.98), weight_decay=_DECAY, fused=True)
    run = {"steps": steps, "seed": seed, "examples": len(lesson.clean), "network": asdict(lesson.network)}
    done = _resume(checkpoint, run, lesson, optimiser) if checkpoint.exists() else 0
    for step in range(done, steps):
        torch.manual_seed(seed * steps + step + 1)
        optimiser.param_groups[0]["lr"] = _RATE * min(
            (step + 1) / min(300, steps / 4), 1, 1.5 * (1 - step / steps)
        )
        optimiser.zero_grad()
        loss = lesson.loss(torch.randint(len(lesson.clean), (BATCH,), device=device))
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if (step + 1) % _SAVE_EVERY == 0:
            state = {
                f"{name}/{key}": value
                for name, w in lesson.weights.items()
                for key, value in optimiser.state[w].items()
            }
            arrays = {name: value.detach().cpu().numpy() for name, value in (lesson.weights | state).items()}
            save_tensors(checkpoint, _KIND, _VERSION, {"run": run, "done": step + 1}, arrays)
        report(step + 1, loss.item())
    names = tuple(robot.name for robot in robots)
    return Prior(names, robots[0].origins, reach(robots[0]), lesson.network, lesson.scales, lesson.exported())


def _resume(checkpoint: Path, run: object, lesson: _Lesson, optimiser: torch.optim.Optimizer) -> int:
    notes, arrays = load_tensors(checkpoint, _KIND, _VERSION)
    if notes["run"] != run:
        raise InvalidInput(f"{checkpoint}: belongs to a run with other settings; delete it to start afresh")
    for name, weight in lesson.weights.items():
        weight.data.copy_(torch.from_numpy(arrays[name]))
        state = {
            key: torch.from_numpy(arrays[f"{name}/{key}"]).to(weight.device)
            for key in ("step", "exp_avg", "exp_avg_sq")
        }
        optimiser.state[weight] = state | {"step": state["step"].reshape(())}
    return int(notes["done"])
