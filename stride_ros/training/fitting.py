"""The training loop, and teaching the denoiser the expert's paths with it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stride_ros.arrays import Floats
from stride_ros.diffusion.prior import Prior
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.training.lesson import Lesson, Weights
from stride_ros.training.problems import reach

BATCH = 512
_RATE, _TUNING_RATE, _DECAY = 1.5e-3, 1.5e-4, 0.05
_SAVE_EVERY, _MEASURE_EVERY = 1000, 50
_MOST_HELD_OUT = 1024
_KIND, _VERSION = "checkpoint", 3


def fit_prior(
    robots: Sequence[Robot],
    data: Tensors,
    steps: int,
    checkpoint: Path,
    seed: int,
    report: Callable[[float, float], None],
    start: Prior | None = None,
    seconds: float = math.inf,
) -> tuple[Prior, Floats]:
    """Train, on CUDA if there is one. `descend` explains `checkpoint`, `report` and `seconds`.

    Args:
        start: A prior to tune, in place of random weights.

    Returns:
        The prior, and rows of a step, the loss until then, and the loss on paths that were held out.
    """
    device = best_device()
    lesson = Lesson(data, device, seed, start)
    count = len(lesson.clean)
    taught = count - min(_MOST_HELD_OUT, count // 20)
    losses = descend(
        lesson.weights,
        adamw(lesson.weights.values()),
        _TUNING_RATE if start else _RATE,
        lambda _: lesson.loss(torch.randint(taught, (BATCH,), device=device)),
        lambda: lesson.loss(torch.arange(taught, count, device=device)).item(),
        {"steps": steps, "seed": seed, "examples": count, "network": asdict(lesson.network)},
        checkpoint,
        report,
        seconds,
    )
    names, first = tuple(robot.name for robot in robots), robots[0]
    return Prior(names, first.origins, reach(first), lesson.network, lesson.scales, lesson.exported()), losses


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def adamw(weights: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
    return torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=_DECAY, fused=True)


def descend(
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
    if notes["run"] != run:
        raise InvalidInput(f"{checkpoint}: belongs to a run with other settings; delete it to start afresh")
    for name, weight in weights.items():
        weight.data.copy_(torch.from_numpy(arrays[name]))
        state = {
            key: torch.from_numpy(arrays[f"{name}/{key}"]).to(weight.device)
            for key in ("step", "exp_avg", "exp_avg_sq")
        }
        optimiser.state[weight] = state | {"step": state["step"].reshape(())}
    return notes
