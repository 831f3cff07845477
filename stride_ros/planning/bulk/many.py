"""Plan many problems on all cores, or on a cluster."""

from __future__ import annotations

import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console
from rich.progress import Progress

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.formats.files import values
from stride_ros.planning.bulk.pools import Pool, client_pool, local_pool
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.warm_up import warm_up
from stride_ros.scene.scene import Scene

if TYPE_CHECKING:
    from distributed import Client

Problem = tuple[Scene, Request]
Outcome = Result | PlanningError
Value = TypeVar("Value")

_BATCH = 0.25  # s of planning that is sent to a worker at once
_WORTH_WORKERS = 5.0  # s of planning, below which starting processes would take longer
_FEATURES = "holding", "moving", "sequences"

_worker_planner: dict[str, Planner] = {}


def plan_many(
    planner: Planner,
    problems: Iterable[Problem],
    seed: int = 0,
    *,
    jobs: int = 0,
    client: Client | None = None,
    progress: bool = True,
) -> list[Outcome]:
    """Plan each (scene, request) as `planner.plan(scene, request, seed)` would, on many cores.

    Args:
        jobs: How many processes to use; 0 means one for each core. A job of a few seconds uses this one.
        client: A Dask client, whose workers plan instead. If one dies, another repeats its work.
        progress: Whether to show a progress bar on a terminal.

    Returns:
        In the problems' order, each one's `Result`, or the `PlanningError` that says why it has none.
    """
    [planner], listed = values.instances(planner, (Planner,), "the planner"), list(problems)
    for number, each in enumerate(listed):
        if not (isinstance(each, Sequence) and [*map(type, each)] == [Scene, Request]):
            raise values.wrong(f"problem number {number}", "a (Scene, Request) pair", each)
    if values.whole(jobs, "jobs") < 0 or values.whole(seed, "seed") < 0:
        raise InvalidInput("jobs and seed must be 0 or more")
    batches = outcome_batches(
        planner, listed, seed, jobs, client_pool(client) if client else None, _unchanged
    )
    found: dict[int, Outcome] = {}
    with progress_bar(len(listed), progress) as advance:
        for batch in batches:
            found.update(batch)
            advance(len(batch))
    return [found[number] for number in range(len(listed))]


@contextmanager
def progress_bar(total: int, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives what advances a bar on standard error. Only a terminal or a notebook shows it."""
    console = Console(stderr=True)
    with Progress(
        console=console, disable=not (shown and (console.is_terminal or console.is_jupyter))
    ) as bar:
        yield partial(bar.advance, bar.add_task("Planning", total=total))


def outcome_batches(
    planner: Planner,
    problems: Sequence[Problem],
    seed: int,
    jobs: int,
    cluster: Pool | None,
    finish: Callable[[Outcome], Value],
) -> Iterator[list[tuple[int, Value]]]:
    """Yield the problems' numbers, with what `finish` has made of their outcomes where they were planned.

    They come as they are done, in batches of about a quarter of a second.
    """
    done, pace = 0, _BATCH

    def batch_size() -> int:
        return max(round(_BATCH / pace), 1)

    # The first few show how long a problem takes.
    while done < len(problems):
        size, began = min(batch_size(), 4 * done + 1), time.perf_counter()
        batch = _plan_each(planner, done, problems[done : done + size], seed, finish)
        done, pace = done + len(batch), (time.perf_counter() - began) / len(batch)
        yield batch
        if cluster or (jobs != 1 and done > 5 and pace * (len(problems) - done) > _WORTH_WORKERS):
            break
    else:
        return
    # Protocol 5 keeps arrays read-only, for which the kernels have been compiled.
    key, packed = uuid.uuid4().hex, pickle.dumps(planner, 5)

    def tasks() -> Iterator[tuple[str, bytes, bytes]]:
        first = done
        while part := problems[first : first + batch_size()]:
            yield key, packed, pickle.dumps((first, part, seed, finish), 5)
            first += len(part)

    for answer in (cluster or local_pool(jobs))(_plan_remotely, tasks()):
        seconds, batch = _unpacked(answer)
        pace = (pace + seconds / len(batch)) / 2
        yield batch


def _plan_each(
    planner: Planner, first: int, problems: Sequence[Problem], seed: int, finish: Callable[[Outcome], Value]
) -> list[tuple[int, Value]]:
    outcomes = []
    for number, (scene, request) in enumerate(problems, first):
        try:
            outcome: Outcome = planner.plan(scene, request, seed)
        except PlanningError as error:
            outcome = error.with_traceback(None)
        outcomes.append((number, finish(outcome)))
    return outcomes


def _plan_remotely(key: str, packed_planner: bytes, packed_batch: bytes) -> bytes:
    if not (planner := _worker_planner.get(key)):
        planner = _unpacked(packed_planner)
        warm_up(planner.robot, planner.prior, _FEATURES)  # So that no request's deadline pays for it.
        _worker_planner.clear()
        _worker_planner[key] = planner
    began = time.perf_counter()
    outcomes = _plan_each(planner, *_unpacked(packed_batch))
    return pickle.dumps((time.perf_counter() - began, outcomes), 5)


def _unpacked(data: bytes) -> Any:
    return pickle.loads(data)  # noqa: S301  It has only travelled between this job's own processes.


def _unchanged(outcome: Outcome) -> Outcome:
    return outcome
