"""The decorators that compile and cache every kernel."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.core.types import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])


def _feeds_kernels(path: tuple[str, ...], source: bytes) -> bool:
    return path[0] in ("state", "detectors", "kernel.py") or b"@kernel" in source or b" = struct(" in source


def _cache_folder() -> Path:
    """A private folder named by all kernel sources.

    numba alone checks only a kernel's own file, so it would run stale code after an edit to a callee or a layout.
    """
    package = Path(__file__).parent
    sources = {path.relative_to(package).parts: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    digest = hashlib.sha256(b"".join(source for path, source in sources.items() if _feeds_kernels(path, source)))
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stream-od"))
    folder = root / digest.hexdigest()[:16]
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


CACHE_FOLDER = _cache_folder()


class _Locator:
    """Tells numba where a kernel is cached. Its own locators refuse a folder that can only be read."""

    def __init__(self, function: Any) -> None:
        self._function = function

    @classmethod
    def from_function(cls, function: Any, _: str) -> Self:
        return cls(function)

    def ensure_cache_path(self) -> None:
        """`_cache_folder` has seen to it."""

    def get_cache_path(self) -> str:
        return str(CACHE_FOLDER)

    def get_source_stamp(self) -> str:
        return CACHE_FOLDER.name

    def get_disambiguator(self) -> str:
        return str(self._function.__module__)


class _Entry(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Cache(caching.FunctionCache):
    _impl_class = _Entry

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)  # type: ignore[no-untyped-call]

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # without a cache, every start compiles
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]


def _jit(function: Any, **options: bool | str) -> Any:
    jit: Any = numba.njit
    compiled = jit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    # Left alone, numba compiles another copy of a kernel for each constant that it is called with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    return compiled


class _Kernel:
    """Compiles twice over, each only if needed: bare for other kernels, and wrapped and cached for Python."""

    def __init__(self, function: Any, allocates: bool = False, inlined: bool = False) -> None:
        update_wrapper(self, function)
        self._for_kernels = _jit(function, _nrt=allocates, no_cpython_wrapper=True, forceinline=inlined)
        self._numba_type_ = self._for_kernels._numba_type_
        self._for_python = _jit(function, _nrt=allocates, nogil=True)
        self._for_python._cache = _Cache(function)  # type: ignore[no-untyped-call]

    def __call__(self, *args: Any) -> Any:
        return self._for_python(*args)


def kernel(function: Function) -> Function:
    """It may not allocate: counting references to arrays would cost more than most kernels' arithmetic."""
    return cast(Function, _Kernel(function))


def inlined_kernel(function: Function) -> Function:
    """For a step that every record takes: handing it the arrays would cost as much as its work."""
    return cast(Function, _Kernel(function, inlined=True))


def pinned(function: Function) -> Function:
    """For a kernel whose arguments always have the same types, which numba would work out anew at every call."""
    dispatcher, entry_points = cast(Any, function)._for_python, list[Any]()

    def call(*args: Any) -> Any:
        if not entry_points:
            entry_points.append(dispatcher.compile(tuple(map(dispatcher.typeof_pyval, args))))
        return entry_points[0](*args)

    return cast(Function, update_wrapper(call, function, updated=()))


def allocating_kernel(function: Function) -> Function:
    return cast(Function, _Kernel(function, allocates=True))


def accessor(function: Function) -> Function:
    """A compiled function returns a copy of a struct, so one that hands out a reference has to be inlined."""
    return cast(Function, _jit(function, _nrt=False, inline="always"))
