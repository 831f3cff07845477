"""Expert examples on disk, in shards that are made in parallel and survive a kill."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from stride_ros.errors import InvalidInput
from stride_ros.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.training.expert import expert_examples
from stride_ros.training.problems import general_problems

_KIND, _VERSION = "dataset", 1
_SHARD = 5000


def expert_dataset(
    robots: Sequence[Robot], examples: int, folder: Path, seed: int, jobs: int, advance: Callable[[int], None]
) -> Tensors:
    """Make the shards that `folder` lacks, and return them all as "conditions" and "paths"."""
    sizes = [min(_SHARD, examples - first) for first in range(0, examples, _SHARD)]
    paths = [folder / f"examples-{seed}-{number:04}-{size}.safetensors" for number, size in enumerate(sizes)]
    missing = [number for number, path in enumerate(paths) if not path.exists()]
    advance(examples - sum(sizes[number] for number in missing))
    work = (delayed(_make_shard)(robots, paths[number], (seed, number), sizes[number]) for number in missing)
    for size in Parallel(jobs, return_as="generator_unordered")(work):
        advance(size)
    shards = []
    for path in paths:
        notes, shard = load_tensors(path, _KIND, _VERSION)
        if notes["robots"] != [robot.name for robot in robots]:
            raise InvalidInput(
                f"{path}: was made for {', '.join(notes['robots'])}; choose another work folder"
            )
        shards.append(shard)
    return {name: np.concatenate([shard[name] for shard in shards]) for name in ("conditions", "paths")}


def _make_shard(robots: Sequence[Robot], path: Path, seed: tuple[int, int], size: int) -> int:
    notes = {"robots": [robot.name for robot in robots]}
    save_tensors(path, _KIND, _VERSION, notes, expert_examples(robots[0], partial(general_problems, robots), seed, size))
    return size
