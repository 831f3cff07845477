"""Plan many problems on all cores, or on a cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache
from time import perf_counter
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.formats.files import values
from stride_ros.planning.bulk.forking import BATCH_TIME, Batch, Value, forked_batches, pack, unpack
from stride_ros.planning.bulk.pools import client_pool
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.warm_up import warm_up
from stride_ros.scene.scene import Scene

if TYPE_CHECKING:
    from distributed import Client

Problem = tuple[Scene, Request]
Outcome = Result | PlanningError

_FEATURES = "holding", "moving", "sequences"
_OVERRUN = 5.0  # s past its timeout, by when any plan has ended
_SHARED_SCENES = 100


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
        jobs: The most processes to use, this one included; 0 means one for each core. The others are forked
            once about 70 ms of work are left.
        client: A Dask client, whose workers plan instead. If one dies, another repeats its work.
        progress: Whether to show a progress bar, on a terminal or in a notebook.

    Returns:
        In the problems' order, each one's `Result`, or the `PlanningError` that says why it has none.
    """
    [planner], listed = values.instances(planner, (Planner,), "the planner"), list(problems)
    for number, each in enumerate(listed):
        if not (isinstance(each, Sequence) and [*map(type, each)] == [Scene, Request]):
            raise values.wrong(f"problem number {number}", "a (Scene, Request) pair", each)
        listed[number] = each[0], each[1]  # A pair that is a list could change before `Result.show`.
    if (jobs := values.whole(jobs, "jobs")) < 0 or (seed := values.whole(seed, "seed")) < 0:
        raise InvalidInput("jobs and seed must be 0 or more")
    found: list[Any] = [None] * len(listed)
    with (
        progress_bar(len(listed), progress) as advance,
        closing(outcome_batches(planner, listed, seed, jobs, client, _without_setting)) as batches,
    ):
        for batch in batches:
            for number, outcome in batch:
                if isinstance(outcome, Result):
                    vars(outcome)["_setting"] = _Setting(planner, listed[number], seed)
                found[number] = outcome
            advance(len(batch))
    return found


@contextmanager
def progress_bar(total: int, shown: bool = True, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Gives what advances a bar on standard error. Only a terminal or a notebook shows it."""
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    shown = shown and (console.is_terminal or console.is_jupyter)
    # With no thread to refresh it, there is none whose locks a fork could inherit.
    with Progress(*columns, console=console, auto_refresh=False, disable=not shown) as bar:
        task = bar.add_task("Planning", total=total, completed=done)
        yield lambda count: bar.update(task, advance=count, refresh=True)


def outcome_batches(
    planner: Planner,
    problems: Sequence[Problem],
    seed: int,
    jobs: int,
    client: Client | None,
    finish: Callable[[Outcome], Value],
) -> Generator[Batch[Value], None, None]:
    """Yield the problems' numbers, with what `finish` has made of their outcomes where they were planned.

    They come as they are done, in batches of about a quarter of a second.
    """
    if client is not None:
        yield from _cluster_batches(planner, problems, seed, client, finish)
    else:
        patience = max((request.timeout for _, request in problems), default=0.0) + _OVERRUN
        yield from forked_batches(
            lambda number: finish(_outcome(planner, *problems[number], seed)), len(problems), jobs, patience
        )


class _Setting:
    """Stands for the workcell that `Result.show` needs, which is too large to send or keep for each plan."""

    def __init__(self, planner: Planner, problem: Problem, seed: int) -> None:
        # Not the scene itself: counting a reference to it would copy a page that the helpers share.
        self._planner, self._problem, self._seed = planner, problem, seed

    @cached_property
    def _found(self) -> Any:
        return self._planner.plan(*self._problem, self._seed)._setting

    def __getitem__(self, index: int) -> Any:
        return self._found[index]


def _outcome(planner: Planner, scene: Scene, request: Request, seed: int) -> Outcome:
    try:
        return planner.plan(scene, request, seed)
    except PlanningError as error:
        error.__context__ = error.__cause__ = None  # Tracebacks would keep the search's trees alive.
        return error.with_traceback(None)


def _without_setting(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Result):
        vars(outcome)["_setting"] = None
    return outcome


def _cluster_batches(
    planner: Planner,
    problems: Sequence[Problem],
    seed: int,
    client: Client,
    finish: Callable[[Outcome], Value],
) -> Iterator[Batch[Value]]:
    """The planner and the commonest scenes go to each worker once, and stay prepared there."""
    pool, answered, pace = client_pool(client), 0, BATCH_TIME
    uses = Counter(scene for scene, _ in problems).most_common(_SHARED_SCENES)
    places = {scene: place for place, (scene, count) in enumerate(uses) if count > 1}
    # Unlike scattered data, a task's result is made again if the workers that hold it die.
    common = client.submit(bytes, pack((planner, [*places], seed, finish)), pure=False)

    def tasks() -> Iterator[tuple[Any, int, bytes]]:
        first = 0
        # Batches start small, until the first few have shown how long a problem takes.
        while part := problems[first : first + 1 + min(int(BATCH_TIME / pace), 4 * answered)]:
            yield common, first, pack([(places.get(scene, scene), request) for scene, request in part])
            first += len(part)

    for answer in pool(_plan_remotely, tasks()):
        seconds, batch = unpack(answer)
        pace = (pace + seconds / len(batch)) / 2 if answered else seconds / len(batch)
        answered += len(batch)
        yield batch


def _plan_remotely(common: bytes, first: int, problems: bytes) -> bytes:
    (planner, scenes, seed, finish), began = _warmed(common), perf_counter()
    batch = [
        (number, finish(_outcome(planner, scenes[scene] if type(scene) is int else scene, request, seed)))
        for number, (scene, request) in enumerate(unpack(problems), first)
    ]
    return pack((perf_counter() - began, batch))


@lru_cache(maxsize=2)
def _warmed(common: bytes) -> Any:
    planner, *_ = content = unpack(common)
    warm_up(planner.robot, planner.prior, _FEATURES)  # So that no request's deadline pays for it.
    return content
