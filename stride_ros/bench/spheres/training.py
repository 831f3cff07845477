"""Train the baseline diffusion models on Stride's expert paths, caching paths and weights in a folder."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from stride_ros.arrays import Floats
from stride_ros.bench.spheres.models import EuclideanDiffusion
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.training.expert import expert_examples
from stride_ros.training.workcell import TrainingCell

_KIND, _VERSION = "part of the spheres benchmark", 1
_BATCH, _RATE = 128, 4e-3
_SHARD = 2500
_EXPERT_STREAM = 77  # Keeps the expert's problems apart from the queries.


@dataclass(frozen=True)
class BaselineTrainer:
    """Trains each baseline on the same number of `examples`, for the same `steps`, from the same seed."""

    robot: Robot
    scene: Scene
    folder: Path
    examples: int
    steps: int
    announce: Callable[[str], None]

    def trained(self, kind: type[EuclideanDiffusion], negatives: bool) -> EuclideanDiffusion:
        torch.manual_seed(0)
        model = kind(self.robot)
        name = f"{kind.name}-{_branches(negatives)}-{self.examples}-{self.steps}"
        weights = self._cached(name, partial(self._fit, model, negatives))
        try:
            model.network.load_state_dict({key: torch.from_numpy(array) for key, array in weights.items()})
        except RuntimeError:
            raise MalformedFile(f"{self.folder}: its {name} is for another network; delete it") from None
        return model

    def _cached(self, name: str, make: Callable[[], Tensors]) -> Tensors:
        path = self.folder / f"{name}.safetensors"
        if not path.exists():
            self.announce(f"making {name}")
            save_tensors(path, _KIND, _VERSION, {}, make())
        return load_tensors(path, _KIND, _VERSION)[1]

    def _paths(self, negatives: bool) -> Floats:
        """The expert's paths in the bare, canonical scene, each both ways."""
        workcell = TrainingCell(self.robot, self.scene, negatives=negatives, randomised=False)
        shards = []
        for number, first in enumerate(range(0, self.examples, _SHARD)):
            size, seed = min(_SHARD, self.examples - first), (_EXPERT_STREAM, negatives, number)
            make = partial(expert_examples, self.robot, workcell.problems, seed, size)
            shards.append(self._cached(f"paths-{_branches(negatives)}-{number}-{size}", make)["paths"])
        return np.concatenate([*shards, *(shard[:, ::-1] for shard in shards)])

    def _fit(self, model: EuclideanDiffusion, negatives: bool) -> Tensors:
        states, random = model.states(self._paths(negatives)).astype(np.float32), np.random.default_rng(0)
        weights = list(model.network.parameters())
        optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), fused=True)
        native = bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        for step in range(self.steps):
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 100, 1 - step / self.steps)
            with torch.autocast("cpu", torch.bfloat16, enabled=native):
                loss = model.loss(states[random.integers(len(states), size=_BATCH)], random)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
        return {name: weight.numpy() for name, weight in model.network.state_dict().items()}


def _branches(negatives: bool) -> str:
    return "both" if negatives else "positive"
