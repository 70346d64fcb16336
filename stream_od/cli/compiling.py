"""Getting the engine ready, with a word to the user when that is slow."""

import threading
from collections.abc import Callable

from stream_od.cli.terminal import say

_PATIENCE_SECONDS = 4


def compile_with_notice(tell: Callable[[str], None] = say) -> None:
    from stream_od.engine.engine import compile_kernels

    notice = threading.Timer(_PATIENCE_SECONDS, tell, ["Compiling for this machine. This takes up to a minute, once."])
    notice.start()
    try:
        compile_kernels()
    finally:
        notice.cancel()
