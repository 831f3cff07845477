"""Expert examples on disk, in shards that are made in parallel and survive a kill."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, parallel_config

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.robot.robot import Robot
from stride_ros.training.expert import Problems, expert_examples
from stride_ros.training.problems import general_problems

_KIND, _VERSION = "dataset", 1
_SHARD = 5000
_CONNECT_TIMEOUT = 10  # s


def expert_dataset(
    robots: Sequence[Robot],
    examples: int,
    folder: Path,
    seed: int,
    jobs: int,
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
        delayed(_make_shard)(robots[0], source, (seed, number), sizes[number], seconds - elapsed())
        for number in takewhile(lambda number: not number or elapsed() < seconds, missing)
    )
    tell()
    # Each shard is sent just as a worker falls free, with the time left then. Arrays are not memory-mapped,
    # as kernels would compile anew for read-only ones. Workers need not share this machine's disk.
    pool = Parallel(
        jobs, return_as="generator_unordered", pre_dispatch="n_jobs", batch_size=1, max_nbytes=None
    )
    for number, shard in pool(work):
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


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within this, shards are made by the workers of the Dask scheduler at `address`."""
    if not find_spec("distributed"):
        raise Unsupported("a cluster needs Dask: pip install distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{address}: is not the address of a running Dask scheduler: {error}") from None
    with client:
        if not client.nthreads():  # type: ignore[no-untyped-call]
            raise InvalidInput(f"{address}: the cluster has no workers; start some with `dask worker`")
        with parallel_config(backend="dask"):
            yield
