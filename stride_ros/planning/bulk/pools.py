"""Where bulk work is done: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING, Any

from joblib import Parallel, delayed

from stride_ros.errors import InvalidInput, PlanningError, Unsupported
from stride_ros.formats.files import values

if TYPE_CHECKING:
    from distributed import Client

Pool = Callable[[Callable[..., Any], Iterator[tuple[Any, ...]]], Iterator[Any]]
"""Calls a function with each tuple of arguments, and yields the results as they come.

It draws a tuple only when a worker is free, so the iterator can decide by the time then.
"""

_CONNECT_TIMEOUT = 10  # s


def local_pool(jobs: int) -> Pool:
    """So many processes; 0 is one for each core."""
    # Arrays are not memory-mapped, as the kernels would compile anew for read-only ones.
    parallel = Parallel(
        jobs or -1, return_as="generator_unordered", pre_dispatch="n_jobs", batch_size=1, max_nbytes=None
    )
    return lambda function, tasks: parallel(delayed(function)(*task) for task in tasks)


def client_pool(client: Client) -> Pool:
    """The workers of a Dask client, later ones too. They need Stride installed, but none of your files."""
    from distributed import Client, KilledWorker, as_completed

    [client] = values.instances(client, (Client,), "the client")
    if not client.nthreads():
        raise InvalidInput(
            f"{client.scheduler.address}: the cluster has no workers; start some with `dask worker`,"
            " or wait for them with `wait_for_workers`"
        )

    def pool(function: Callable[..., Any], tasks: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
        futures, running = (client.submit(function, *task, pure=False) for task in tasks), as_completed()

        def fill() -> None:
            threads = max(sum(client.nthreads().values()), 1)
            running.update([*islice(futures, max(threads - running.count(), 0))])

        try:
            fill()
            for future in running:
                yield future.result()
                fill()
        except (KilledWorker, CancelledError, OSError) as error:
            raise PlanningError(f"the cluster gave up the work: {error}") from error

    return pool


@contextmanager
def cluster_client(address: str) -> Iterator[Client]:
    """A client of the Dask scheduler at this address."""
    if not find_spec("distributed"):
        raise Unsupported("a cluster needs Dask: pip install distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{address}: is not the address of a running Dask scheduler: {error}") from None
    with client:
        yield client


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    """`client_pool`, for the address of a Dask scheduler."""
    with cluster_client(address) as client:
        yield client_pool(client)
