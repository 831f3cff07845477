"""The expert's dataset on disk, in shards that are made in parallel. An interrupted run resumes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.training.expert import Problems, expert_examples
from stride_ros.training.pools import Pool
from stride_ros.training.problems import general_problems

_KIND, _VERSION = "dataset", 1
_SHARD = 5000


def expert_dataset(
    robots: Sequence[Robot],
    examples: int,
    folder: Path,
    seed: int,
    pool: Pool,
    report: Callable[[float, int], None],
    problems: Problems | None = None,
    seconds: float = math.inf,
) -> Tensors:
    """Make the shards that `folder` lacks, and return them all as "conditions" and "paths".

    Args:
        report: Gets the share of the work that is done, and the number of examples.
        problems: By default, those in generated scenes.
        seconds: Stop short of `examples` after this long, counting what earlier runs spent.
    """
    names, source = [robot.name for robot in robots], problems or partial(general_problems, robots)
    sizes = [min(_SHARD, examples - first) for first in range(0, examples, _SHARD)]
    paths = [folder / f"examples-{seed}-{number:04}-{size}.safetensors" for number, size in enumerate(sizes)]
    shards: dict[int, Tensors] = {}
    spent = 0.0
    for number, path in enumerate(paths):
        if path.exists():
            notes, shards[number] = load_tensors(path, _KIND, _VERSION)
            if notes["robots"] != names:
                raise InvalidInput(
                    f"{path}: was made for {', '.join(notes['robots'])}; choose another work folder"
                )
            spent = max(spent, notes.get("seconds", 0.0))
    began = time.monotonic() - spent

    def elapsed() -> float:
        return time.monotonic() - began

    def tell() -> None:
        count = sum(len(shard["paths"]) for shard in shards.values())
        report(min(1.0, max(count / examples, elapsed() / seconds)), count)

    missing = [number for number in range(len(paths)) if number not in shards]
    work = (
        (robots[0], source, (seed, number), sizes[number], seconds - elapsed())
        for number in takewhile(lambda number: not number or elapsed() < seconds, missing)
    )
    tell()
    for number, shard in pool(_make_shard, work):
        save_tensors(paths[number], _KIND, _VERSION, {"robots": names, "seconds": elapsed()}, shard)
        shards[number] = shard
        tell()
    return {
        name: np.concatenate([shards[n][name] for n in sorted(shards)]) for name in ("conditions", "paths")
    }


def _make_shard(
    robot: Robot, problems: Problems, seed: tuple[int, int], size: int, seconds: float
) -> tuple[int, Tensors]:
    return seed[1], expert_examples(robot, problems, seed, size, seconds)
