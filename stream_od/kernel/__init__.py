"""The decorators that compile and cache every kernel."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba

from stream_od.kernel.cache import Cache
from stream_od.kernel.linking import WholeProgram, as_part

Function = TypeVar("Function", bound=Callable[..., Any])

_jit: Any = numba.njit


class _Kernel:
    """Compiles twice over, each only if needed: bare for other kernels, and wrapped and cached for Python."""

    def __init__(self, function: Any, allocates: bool = False, inlined: bool = False) -> None:
        update_wrapper(self, function)
        self._function, self._allocates, self._inlined = function, allocates, inlined

    def __call__(self, *args: Any) -> Any:
        return self._for_python(*args)

    @cached_property
    def _numba_type_(self) -> Any:
        return as_part(self._function, self._allocates, self._inlined)

    @cached_property
    def _for_python(self) -> Any:
        options = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": self._allocates}
        dispatcher = _jit(self._function, pipeline_class=WholeProgram, **options)
        dispatcher._cache = Cache(self._function)
        return dispatcher


def kernel(function: Function) -> Function:
    """It may not allocate: counting references to arrays would cost more than most kernels' arithmetic."""
    return cast(Function, _Kernel(function))


def inlined_kernel(function: Function) -> Function:
    """For a step that every record takes: handing it the arrays would cost as much as its work."""
    return cast(Function, _Kernel(function, inlined=True))


def entry_point(title: str) -> Callable[[Function], Function]:
    """For a detector's whole loop. It says when it compiles, and its arguments must always have the same types.

    numba would work those out anew at every call.
    """

    def decorate(function: Function) -> Function:
        dispatcher, compiled = cast(Any, function)._for_python, list[Any]()
        dispatcher._cache.title = title

        def call(*args: Any) -> Any:
            if not compiled:
                compiled.append(dispatcher.compile(tuple(map(dispatcher.typeof_pyval, args))))
            return compiled[0](*args)

        return cast(Function, update_wrapper(call, function, updated=()))

    return decorate


def allocating_kernel(function: Function) -> Function:
    return cast(Function, _Kernel(function, allocates=True))


def accessor(function: Function) -> Function:
    """A compiled function returns a copy of a struct, so one that hands out a reference has to be inlined."""
    return cast(Function, _jit(function, _nrt=False, inline="always"))
