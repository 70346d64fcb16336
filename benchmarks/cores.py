"""Keeping what is measured on one core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def on_one_core(number: int = 0) -> Iterator[None]:
    """Holds for this thread meanwhile, and for good for the threads and processes that it starts."""
    cores = sorted(os.sched_getaffinity(0), reverse=True)
    os.sched_setaffinity(0, [cores[number % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
