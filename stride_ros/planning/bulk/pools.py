"""Where bulk work is done: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING, Any

from joblib import Parallel, delayed

from stride_ros.errors import InvalidInput, Unsupported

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
    """The workers of a Dask client. They need Stride installed, but not this machine's disk."""
    from distributed import as_completed

    if not (threads := sum(client.nthreads().values())):
        raise InvalidInput(
            f"{client.scheduler.address}: the cluster has no workers; start some with `dask worker`"
        )

    def pool(function: Callable[..., Any], tasks: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
        futures = (client.submit(function, *task, pure=False) for task in tasks)
        running = as_completed([*islice(futures, threads)])
        for future in running:
            yield future.result()
            running.update([*islice(futures, 1)])

    return pool


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    """`client_pool`, for the address of a Dask scheduler."""
    if not find_spec("distributed"):
        raise Unsupported("a cluster needs Dask: pip install distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{address}: is not the address of a running Dask scheduler: {error}") from None
    with client:
        yield client_pool(client)
