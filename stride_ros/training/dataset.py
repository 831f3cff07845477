"""The expert's dataset on disk, in shards that are made in parallel. An interrupted run resumes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.diffusion.conditioning import condition_count
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files import values
from stride_ros.formats.files.tensors import DAMAGE, Tensors, check_layers, load_tensors, save_tensors
from stride_ros.planning.bulk.pools import Pool
from stride_ros.robot.robot import Robot
from stride_ros.training.expert import Problems, expert_examples
from stride_ros.training.general_problems import general_problems

_KIND, _VERSION = "dataset", 2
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
    viewpoints: Viewpoints | None = None,
    helper: Prior | None = None,
) -> Tensors:
    """Make the shards that `folder` lacks, and return them all as "conditions" and "paths".

    Args:
        report: Gets the share of the work that is done, and the number of examples.
        problems: By default, those in generated scenes.
        seconds: Stop short of `examples` after this long, counting what earlier runs spent.
        viewpoints: As for `expert_examples`, and so is `helper`.
    """
    viewpoints = viewpoints or Viewpoints.of(robots[0])
    names, source = [robot.name for robot in robots], problems or partial(general_problems, robots)
    sizes = [min(_SHARD, examples - first) for first in range(0, examples, _SHARD)]
    paths = [folder / f"examples-{seed}-{number:04}-{size}.safetensors" for number, size in enumerate(sizes)]
    shards: dict[int, Tensors] = {}
    spent = 0.0
    for number, path in enumerate(paths):
        if path.exists():
            notes, shards[number] = load_tensors(path, _KIND, _VERSION)
            if notes.get("robots") != names:
                theirs = ", ".join(values.names(notes.get("robots"), f"{path}: its robots"))
                raise InvalidInput(f"{path}: was made for {theirs}; choose another work folder")
            if _viewpoints(path, notes, robots[0]) != viewpoints:
                raise InvalidInput(f"{path}: was made for other joints or links; choose another work folder")
            _check_shard(path, notes, shards[number], viewpoints)
            spent = max(spent, notes.get("seconds", 0.0))
    began = time.monotonic() - spent

    def elapsed() -> float:
        return time.monotonic() - began

    def tell() -> None:
        count = sum(len(shard["paths"]) for shard in shards.values())
        report(min(1.0, max(count / examples, elapsed() / seconds)), count)

    missing = [number for number in range(len(paths)) if number not in shards]
    work = (
        (robots[0], source, (seed, number), sizes[number], seconds - elapsed(), viewpoints, helper)
        for number in takewhile(lambda number: not number or elapsed() < seconds, missing)
    )
    tell()
    for number, shard in pool(_make_shard, work):
        notes = {"robots": names, "seconds": elapsed(), "viewpoints": asdict(viewpoints)}
        save_tensors(paths[number], _KIND, _VERSION, notes, shard)
        shards[number] = shard
        tell()
    return {
        name: np.concatenate([shards[n][name] for n in sorted(shards)]) for name in ("conditions", "paths")
    }


def whole_shards(examples: int) -> int:
    """The most of so many examples that a larger dataset can take over."""
    return examples - examples % _SHARD


def resumed_viewpoints(folder: Path, robot: Robot, wanted: Viewpoints) -> Viewpoints:
    """Those to go on with: `wanted`, unless the folder's shards are of format version 1, which had others."""
    for path in sorted(folder.glob("examples-*.safetensors"))[:1]:
        if not (stored := _viewpoints(path, load_tensors(path, _KIND, _VERSION)[0], robot)).detailed:
            return stored
    return wanted


def _viewpoints(path: Path, notes: dict[str, Any], robot: Robot) -> Viewpoints:
    if "viewpoints" not in notes:
        reach = max(float(np.linalg.norm(robot.origins[2:, :3, 3], axis=1).sum()), 0.3)
        return Viewpoints.plain(len(robot.joint_names), reach)
    try:
        return Viewpoints.from_notes(notes["viewpoints"])
    except DAMAGE as error:
        raise MalformedFile(f"{path}: is a damaged dataset: {error}") from None


def _check_shard(path: Path, notes: dict[str, Any], shard: Tensors, views: Viewpoints) -> None:
    try:
        values.number(notes.get("seconds", 0.0), "seconds")
        count, points, _ = shard["paths"].shape
        check_layers(
            shard, {}, conditions=(count, condition_count(views)), paths=(count, points, views.width)
        )
    except DAMAGE as error:
        raise MalformedFile(f"{path}: is a damaged dataset ({error}); delete it") from None


def _make_shard(robot: Robot, problems: Problems, seed: tuple[int, int], *rest: Any) -> tuple[int, Tensors]:
    return seed[1], expert_examples(robot, problems, seed, *rest)
