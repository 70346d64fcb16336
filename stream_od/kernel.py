"""The decorators that compile and cache every kernel."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.types import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])


def _feeds_kernels(path: tuple[str, ...], source: bytes) -> bool:
    return path[0] in ("state", "detectors", "kernel.py") or b"@kernel" in source or b" = struct(" in source


def _cache_folder() -> Path | None:
    """A private folder named by all kernel sources, or None where it cannot be written.

    numba alone checks only a kernel's own file, so it would run stale code after an edit to a callee or a layout.
    """
    package = Path(__file__).parent
    sources = {path.relative_to(package).parts: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    digest = hashlib.sha256(b"".join(source for path, source in sources.items() if _feeds_kernels(path, source)))
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stream-od"))
    folder = root / digest.hexdigest()[:16]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


CACHE_FOLDER = _cache_folder()


def _compiler(**options: bool | str) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        config: Any = numba.config
        before, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
        jit: Any = numba.njit
        compiled = jit(function, cache=CACHE_FOLDER is not None, error_model="numpy", no_cfunc_wrapper=True, **options)
        config.CACHE_DIR = before
        # Left alone, numba compiles another copy of a kernel for each constant that it is called with.
        template = compiled.get_call_template
        compiled.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
        return cast(Function, compiled)

    return compile_lazily


# Counting references to arrays costs more than most kernels' arithmetic, so only those that allocate do it.
kernel = _compiler(nogil=True, _nrt=False)
allocating_kernel = _compiler(nogil=True, _nrt=True)
# A compiled function returns a copy of a struct, so one that hands out a reference has to be inlined.
accessor = _compiler(_nrt=False, inline="always")
