"""The training loop that all networks share: AdamW, a learning-rate schedule and checkpoints."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.tensors import DAMAGE, check_layers, load_tensors, save_tensors

_DECAY = 0.05
_SAVE_EVERY, _MEASURE_EVERY = 1000, 50
_MOMENTS = "/exp_avg", "/exp_avg_sq"
_KIND, _VERSION = "checkpoint", 3

Weights = dict[str, torch.Tensor]


def random_weights(layers: dict[str, tuple[int, int]], device: torch.device, seed: int) -> Weights:
    torch.manual_seed(seed)
    weights = {}
    for name, (inputs, outputs) in layers.items():
        size = 0.1 if name.endswith(("down", "out")) else 1.0
        weights[f"{name}.weight"] = torch.randn(inputs, outputs, device=device) * size / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs, device=device)
    return weights


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(tensor: torch.Tensor) -> bool:
    """Whether the tensor's device computes in bfloat16 natively."""
    return tensor.is_cuda or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def adamw(weights: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
    return torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=_DECAY, fused=True)


def train_loop(
    weights: Weights,
    optimiser: torch.optim.Optimizer,
    peak_rate: float,
    batch_loss: Callable[[int], torch.Tensor],
    measure: Callable[[], float],
    run: dict[str, Any],
    checkpoint: Path | None,
    report: Callable[[float, float], None],
    seconds: float,
) -> Floats:
    """Step the optimiser, with its first group on the rate's schedule, going on from any `checkpoint`.

    Args:
        batch_loss: Gets the step's number.
        run: The "steps", the "seed", and whatever else a checkpoint has to share with this run.
        report: Gets the share of the work that is done, and the loss.
        seconds: If the steps would take longer, the rate's schedule is run through in this time instead.

    Returns:
        Rows of a step, the loss until then, and what `measure` gave.
    """
    steps, seed = run["steps"], run["seed"]
    state: dict[str, Any] = {"run": run, "done": 0, "share": 0.0, "seconds": 0.0, "losses": []}
    if checkpoint and checkpoint.exists():
        state = _resume(checkpoint, run, weights, optimiser)
    step, share, began, recent = state["done"], state["share"], time.monotonic() - state["seconds"], []
    while share < 1:
        step += 1
        torch.manual_seed(seed * steps + step)
        rate = min(step / min(300, steps / 4), 1, 1.5 * (1 - share))
        optimiser.param_groups[0]["lr"] = peak_rate * rate
        optimiser.zero_grad()
        loss = batch_loss(step)
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        recent.append(loss.item())
        spent = time.monotonic() - began
        share = min(1.0, max(step / steps, spent / seconds))
        if step == 1 or step % _MEASURE_EVERY == 0 or share == 1:
            torch.manual_seed(seed)
            with torch.no_grad():
                state["losses"].append((step, float(np.mean(recent[-_MEASURE_EVERY:])), measure()))
        if checkpoint and (step % _SAVE_EVERY == 0 or share == 1):
            _save(checkpoint, state | {"done": step, "share": share, "seconds": spent}, weights, optimiser)
        report(share, recent[-1])
    return np.array(state["losses"])


def _save(
    checkpoint: Path, notes: dict[str, Any], weights: Weights, optimiser: torch.optim.Optimizer
) -> None:
    state = {
        f"{name}/{key}": value for name, w in weights.items() for key, value in optimiser.state[w].items()
    }
    arrays = {name: value.detach().cpu().numpy() for name, value in (weights | state).items()}
    save_tensors(checkpoint, _KIND, _VERSION, notes, arrays)


def _resume(
    checkpoint: Path, run: object, weights: Weights, optimiser: torch.optim.Optimizer
) -> dict[str, Any]:
    notes, arrays = load_tensors(checkpoint, _KIND, _VERSION)
    if notes.get("run") != run:
        raise InvalidInput(f"{checkpoint}: belongs to a run with other settings; delete it to start afresh")
    shapes = {name + part: tuple(w.shape) for name, w in weights.items() for part in ("", *_MOMENTS)}
    try:
        check_layers(arrays, {}, **shapes, **{f"{name}/step": (1,) for name in weights})
        if not (type(notes["done"]) is int and notes["done"] > 0 <= min(notes["share"], notes["seconds"])):
            raise ValueError("it does not say how far it got")
        np.reshape(np.array(notes["losses"], float), (-1, 3))
    except DAMAGE as error:
        raise MalformedFile(f"{checkpoint}: is a damaged checkpoint: {error}; delete it") from None
    for name, weight in weights.items():
        weight.data.copy_(torch.from_numpy(arrays[name]))
        state = {
            key: torch.from_numpy(arrays[f"{name}/{key}"]).to(weight.device)
            for key in ("step", "exp_avg", "exp_avg_sq")
        }
        optimiser.state[weight] = state | {"step": state["step"].reshape(())}
    return notes
