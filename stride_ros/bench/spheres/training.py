"""Train the comparison models, on CUDA if there is one, keeping their paths and weights in a folder."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from stride_ros.arrays import Floats
from stride_ros.bench.spheres.models import EuclideanDiffusion
from stride_ros.bench.spheres.teacher import free_paths
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.training.loop import adamw, best_device, train_loop
from stride_ros.training.workcell import TrainingCell

_KIND, _VERSION = "part of the spheres benchmark", 1
_BATCHES, _RATE = {"cpu": 128, "cuda": 2048}, 4e-3
_SHARD = 5000
_TEACHER_STREAM = 77  # Keeps the training problems apart from the queries.


@dataclass(frozen=True)
class BaselineTrainer:
    """Trains each model on as many `examples`, for as many `steps`, from the same seed."""

    robot: Robot
    scene: Scene
    folder: Path
    examples: int
    steps: int
    announce: Callable[[str], None]

    def trained(self, kind: type[EuclideanDiffusion], negatives: bool) -> EuclideanDiffusion:
        name = f"model-{kind.name}-{_branches(negatives)}-{self.examples}-{self.steps}"
        return _loaded(self._untrained(kind), self._made(name, partial(self._fit, kind, negatives, name)))

    def _untrained(self, kind: type[EuclideanDiffusion]) -> EuclideanDiffusion:
        torch.manual_seed(0)
        return kind(TrainingCell(self.robot, self.scene).cell.space.arm)

    def paths(self, negatives: bool) -> Floats:
        """Paths in the bare, canonical scene, each both ways."""
        workcell = TrainingCell(self.robot, self.scene, negatives=negatives, randomised=False)

        def shard(number: int, size: int) -> Tensors:
            paths = free_paths(workcell, np.random.default_rng((_TEACHER_STREAM, negatives, number)))
            return {"paths": np.array(list(islice(paths, size)), np.float32)}

        shards = []
        for number, first in enumerate(range(0, self.examples, _SHARD)):
            size = min(_SHARD, self.examples - first)
            path = self._made(f"clear-{_branches(negatives)}-{number}-{size}", partial(shard, number, size))
            shards.append(load_tensors(path, _KIND, _VERSION)[1]["paths"])
        return np.concatenate([*shards, *(each[:, ::-1] for each in shards)])

    def _made(self, name: str, make: Callable[[], Tensors]) -> Path:
        path = self.folder / f"{name}.safetensors"
        if not path.exists():
            self.announce(f"making {name}")
            save_tensors(path, _KIND, _VERSION, {}, make())
        return path

    def _fit(self, kind: type[EuclideanDiffusion], negatives: bool, name: str) -> Tensors:
        model, device, checkpoint = self._untrained(kind), best_device(), self.folder / f"{name}.checkpoint"
        paths = self.paths(negatives)
        model.fit_statistics(paths)
        weights: dict[str, torch.Tensor] = dict(model.to(device).named_parameters())
        optimiser = adamw(weights.values())

        def clip(*_: object) -> None:
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)

        def loss(step: int) -> torch.Tensor:
            random = np.random.default_rng(step)
            return model.loss(random.choice(paths, _BATCHES[device.type]), random)

        optimiser.register_step_pre_hook(clip)
        run = {"steps": self.steps, "seed": 0}
        step, last, _ = train_loop(
            weights, optimiser, _RATE, loss, lambda: 0.0, run, checkpoint, lambda *_: None, math.inf
        )[-1]
        self.announce(f"{name}: loss {last:.4f} after {step:.0f} steps")
        return {key: weight.numpy() for key, weight in model.cpu().state_dict().items()}


def _loaded(model: EuclideanDiffusion, path: Path) -> EuclideanDiffusion:
    weights = load_tensors(path, _KIND, _VERSION)[1]
    try:
        model.load_state_dict({key: torch.from_numpy(array) for key, array in weights.items()})
    except RuntimeError:
        raise MalformedFile(f"{path}: is for another network; delete it") from None
    return model.eval()


def _branches(negatives: bool) -> str:
    return "both" if negatives else "positive"
