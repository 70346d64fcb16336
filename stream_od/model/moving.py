"""Gives a large array another shape without holding both copies in memory."""

import math
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHUNK_BYTES = 1 << 20
"""How much is copied at a time, and so how far a move goes beyond the larger of the two arrays."""
HUGE_PAGE = 2 << 20
LEAST_MAPPED = 1 << 15
"""A larger array gets pages of its own, and so starts on a cache line."""


def fresh(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros, which take no memory until they are written. NumPy's own cannot be given back a part at a time."""
    size = math.prod(shape) * dtype.itemsize
    if size < LEAST_MAPPED or not hasattr(mmap, "MADV_DONTNEED"):
        return np.zeros(shape, dtype)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    if size >= HUGE_PAGE:  # With small pages, most records would miss the TLB.
        with suppress(AttributeError, OSError):  # Only Linux has it.
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, memory)


def opaque(array: NDArray[Any]) -> NDArray[Any]:
    """A view to copy through: NumPy would copy a struct member by member, many times slower."""
    return array.view(np.dtype((np.void, array.itemsize)))


def rows_in_a_chunk(array: NDArray[Any]) -> int:
    return max(CHUNK_BYTES // max(array[:1].nbytes, 1), 1)


def moved(array: NDArray[Any], shape: tuple[int, ...], rows: int) -> NDArray[Any]:
    """The first `rows` of `array` in a new one that is no narrower. `array` must not be read again."""
    result, step = fresh(shape, array.dtype), rows_in_a_chunk(array)
    shared = tuple(map(slice, array.shape[1:]))
    rows, released = min(rows, len(array), len(result)), 0
    memory = array.base.base if isinstance(array.base, np.ndarray) else array.base  # it may be a view of another type
    for start in range(0, rows, step):
        chunk = slice(start, min(start + step, rows))
        opaque(result)[(chunk, *shared)] = opaque(array)[chunk]
        copied = chunk.stop * array.strides[0] // mmap.PAGESIZE * mmap.PAGESIZE
        if isinstance(memory, mmap.mmap) and copied > released:
            memory.madvise(mmap.MADV_DONTNEED, released, copied - released)
            released = copied
    return result
