"""Asks the processor for memory before it is needed, so that many waits for it overlap. No result depends on this."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.extending import type_callable

from stream_od.kernel.linking import lowers

LINE = 64
"""The bytes that the processor fetches at a time."""


def prefetch(held: object, size: int) -> None:
    """The first `size` bytes of a struct or of a contiguous array."""


type_callable(prefetch)(lambda _: lambda held, size: types.none)


@lowers(prefetch, types.Record, types.Integer)
@lowers(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (kind, size_type), (held, size), word = signature.args, arguments, ir.IntType(32)
    address = held if isinstance(kind, types.Record) else context.make_array(kind)(context, builder, held).data
    start, size = builder.bitcast(address, cgutils.voidptr_t), context.cast(builder, size, size_type, types.int64)
    hint = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(ir.VoidType(), [start.type, word, word, word]), "llvm.prefetch.p0"
    )
    for_reading_soon = word(0), word(3), word(1)
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(LINE)) as (offset, _):
        builder.call(hint, [builder.gep(start, [offset]), *for_reading_soon])
    builder.call(hint, [builder.gep(start, [builder.sub(size, size.type(1))]), *for_reading_soon])
    return context.get_dummy_value()
