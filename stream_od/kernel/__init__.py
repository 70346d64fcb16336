"""The decorators that compile and cache every kernel. With NUMBA_DISABLE_JIT=1, kernels run as plain Python."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba

from stream_od.kernel.cache import Cache
from stream_od.kernel.interpreter import interpreted
from stream_od.kernel.linking import as_part, as_program

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba


class _Kernel:
    """Compiles twice over, each only if needed: bare for other kernels, and wrapped and cached for Python."""

    def __init__(self, function: Any, allocates: bool, inlining: str | None) -> None:
        update_wrapper(self, function)
        self.py_func, self.targetoptions = function, {"allocates": allocates, "inlining": inlining}
        """Named as on numba's own dispatchers, so that the cache key reads both alike."""
        self._allocates, self._inlining = allocates, inlining
        self.title: str | None = None

    def __call__(self, *args: Any) -> Any:
        return self.for_python(*args)

    @cached_property
    def _numba_type_(self) -> Any:
        return as_part(self.py_func, self._allocates, self._inlining)

    @cached_property
    def for_python(self) -> Any:
        return as_program(self.py_func, self._allocates, Cache(self, self.title))


def _kernel(function: Function, allocates: bool = False, inlining: str | None = None) -> Function:
    made = interpreted(function) if _numba.config.DISABLE_JIT else _Kernel(function, allocates, inlining)
    return cast(Function, made)


def kernel(function: Function) -> Function:
    """It may not allocate: counting references to arrays would cost more than most kernels' arithmetic."""
    return _kernel(function)


def inlined_kernel(function: Function) -> Function:
    """For a step that every record takes: handing it the arrays would cost as much as its work."""
    return _kernel(function, inlining="alwaysinline")


def rare_kernel(function: Function) -> Function:
    """For a step that few records take. Inlined, part of its work would be moved out of the loop and done for all."""
    return _kernel(function, inlining="noinline")


def allocating_kernel(function: Function) -> Function:
    return _kernel(function, allocates=True)


def accessor(function: Function) -> Function:
    """A compiled function returns a copy of a struct, so one that hands out a reference has to be inlined."""
    if _numba.config.DISABLE_JIT:
        return _kernel(function)
    return cast(Function, _numba.njit(function, _nrt=False, inline="always"))


def entry_point(title: str) -> Callable[[Function], Function]:
    """For a detector's whole loop. It says when it compiles, and its arguments must always have the same types.

    numba would work those out anew at every call.
    """

    def decorate(function: Function) -> Function:
        if _numba.config.DISABLE_JIT:
            return function
        loop, compiled = cast(_Kernel, function), list[Any]()
        loop.title = title

        def call(*args: Any) -> Any:
            if not compiled:
                compiled.append(loop.for_python.compile(tuple(map(numba.typeof, args))))
            return compiled[0](*args)

        return cast(Function, update_wrapper(call, function, updated=()))

    return decorate
