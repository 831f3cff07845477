"""Keep Python's garbage collector out of work that builds many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Searching a growing heap for cycles can take longer than the work itself."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def long_lived() -> Iterator[None]:
    """What is built within, such as modules, joins the oldest generation without a search on the way."""
    with collector_paused():
        yield
        if not gc.get_freeze_count():  # What the program has frozen is to stay so.
            gc.freeze()
            gc.unfreeze()
