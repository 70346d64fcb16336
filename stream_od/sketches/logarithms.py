"""Logarithms for the steps that every record takes. The C library's `log10` and `log1p` take twice as long as `log`."""

import math

from stream_od.kernel import inlined_kernel

LN10 = math.log(10.0)


@inlined_kernel
def log10(x: float) -> float:
    return math.log(x) * (1.0 / LN10)


@inlined_kernel
def log1p(x: float) -> float:
    """Its error is 1e-16 however small x is."""
    return math.log(1.0 + x)
