"""Short runs of numbers that are held in the processor's vector registers (SIMD), for the innermost loops.

numba cannot tell LLVM that two arrays do not overlap, so a plain loop stores and loads its sums at every step. Lanes
take `+`, `-`, `*` and `abs`, lane by lane, so their results are the same on every processor.

Each function's body says what it does, and runs when the compiler is off. A `count` must be a constant that
fills whole registers.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.extending import models, register_model, type_callable

from stream_od.kernel.linking import lowers

Lanes: TypeAlias = np.ndarray[Any, Any]
Access: TypeAlias = Callable[..., None]

_REGISTER_BITS = 512
"""LLVM splits these well where registers are narrower. It splits lengths that are no power of two badly."""
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def load(array: Lanes, start: int, count: int) -> Lanes:
    """`count` items of a contiguous array, from a `start` of 0 or more, with zeros for those past its end."""
    items = np.asarray(array[start : start + count])
    return np.pad(items, (0, count - len(items)))


def store(array: Lanes, start: int, lanes: Lanes) -> None:
    """As many as fit."""
    array[start : start + len(lanes)] = lanes[: len(array) - start]


def minimum(first: Lanes, second: Lanes) -> Lanes:
    return np.where(second < first, second, first)


def first_not_below(lanes: Lanes, x: float) -> int:
    """The place of the first lane that is not below x, or else their count, which must be a power of two."""
    return int(np.logical_and.accumulate(lanes < x).sum())


class _LanesType(types.Type):
    def __init__(self, item: Any, count: int) -> None:
        self.item, self.width = item, _REGISTER_BITS // item.bitwidth
        self.registers, self.suffix = count // self.width, f"v{self.width}f{item.bitwidth}"
        if count % self.width:
            raise TypeError(f"{count} numbers of {item} do not fill whole registers")
        super().__init__(f"Lanes({item}, {count})")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        register = ir.VectorType(manager.lookup(lanes.item).get_value_type(), lanes.width)
        super().__init__(manager, lanes, ir.ArrayType(register, lanes.registers))


def _repeated(builder: Any, value: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, width)(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, width)(None))


def _masks(builder: Any, size: Any, lanes: _LanesType) -> Iterator[Any]:
    """For each register, which of its lanes are among the first `size` of all."""
    limit = _repeated(builder, builder.trunc(size, _INT32), lanes.width)
    for first in range(0, lanes.registers * lanes.width, lanes.width):
        yield builder.icmp_signed("<", limit.type(list(range(first, first + lanes.width))), limit)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _access(context: Any, builder: Any, signature: Any, arguments: Any, lanes: _LanesType, emit: Access) -> None:
    """Call `emit` for each register with its number, address, alignment and the mask of its lanes within the array.

    Processors without masks take one lane at a time, so the masks are constants wherever all lanes are within.
    """
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    start = context.cast(builder, arguments[1], signature.args[1], types.int64)
    first = builder.bitcast(builder.gep(array.data, [start]), context.get_value_type(lanes).element.as_pointer())
    left, count = builder.sub(builder.extract_value(array.shape, 0), start), _INT64(lanes.registers * lanes.width)
    with builder.if_else(builder.icmp_signed(">=", left, count)) as branches:
        for branch, size in zip(branches, (count, left), strict=True):
            with branch:
                for place, mask in enumerate(_masks(builder, size, lanes)):
                    emit(place, builder.gep(first, [_INT64(place)]), _INT32(lanes.item.bitwidth // 8), mask)


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 1 and array.is_contig


@type_callable(load)
def _type_load(_: Any) -> Callable[..., Any]:
    def result(array: Any, start: Any, count: Any) -> Any:
        is_constant = isinstance(count, types.IntegerLiteral)
        return _LanesType(array.dtype, count.literal_value) if _is_contiguous(array) and is_constant else None

    return result


@lowers(load, types.Array, types.Integer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes = signature.return_type
    name, zeros = f"llvm.masked.load.{lanes.suffix}.p0", context.get_value_type(lanes).element(None)
    registers = [cgutils.alloca_once(builder, zeros.type) for _ in range(lanes.registers)]

    def emit(place: int, *where: Any) -> None:
        builder.store(_call(builder, name, zeros.type, *where, zeros), registers[place])

    _access(context, builder, signature, arguments, lanes, emit)
    return cgutils.pack_array(builder, [builder.load(register) for register in registers])


@type_callable(store)
def _type_store(_: Any) -> Callable[..., Any]:
    return lambda array, start, lanes: types.none if _is_contiguous(array) and array.dtype == lanes.item else None


@lowers(store, types.Array, types.Integer, _LanesType)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, registers = signature.args[2], cgutils.unpack_tuple(builder, arguments[2])

    def emit(place: int, *where: Any) -> None:
        _call(builder, f"llvm.masked.store.{lanes.suffix}.p0", ir.VoidType(), registers[place], *where)

    _access(context, builder, signature, arguments, lanes, emit)
    return context.get_dummy_value()


def _pairs(context: Any, builder: Any, signature: Any, arguments: Any) -> list[tuple[Any, Any]]:
    """The registers of the first argument and of the last. That may be a number, which then stands in every lane."""
    lanes, other, firsts = signature.args[0], signature.args[-1], cgutils.unpack_tuple(builder, arguments[0])
    if other == lanes:
        return list(zip(firsts, cgutils.unpack_tuple(builder, arguments[-1]), strict=True))
    number = _repeated(builder, context.cast(builder, arguments[-1], other, lanes.item), lanes.width)
    return [(first, number) for first in firsts]


def _arithmetic(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    type_callable(function)(lambda _: lambda first, second: first if isinstance(first, _LanesType) else None)

    @lowers(function, _LanesType, _LanesType)
    @lowers(function, _LanesType, types.Float)
    def lower(context: Any, builder: Any, *call: Any) -> Any:
        return cgutils.pack_array(builder, [emit(builder, *pair) for pair in _pairs(context, builder, *call)])


_arithmetic(operator.add, ir.IRBuilder.fadd)
_arithmetic(operator.sub, ir.IRBuilder.fsub)
_arithmetic(operator.mul, ir.IRBuilder.fmul)
_arithmetic(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
type_callable(abs)(lambda _: lambda lanes: lanes if isinstance(lanes, _LanesType) else None)
type_callable(first_not_below)(lambda _: lambda lanes, x: types.int64)


@lowers(abs, _LanesType)
def _abs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    name, registers = f"llvm.fabs.{signature.return_type.suffix}", cgutils.unpack_tuple(builder, arguments[0])
    return cgutils.pack_array(builder, [_call(builder, name, register.type, register) for register in registers])


@lowers(first_not_below, _LanesType, types.Float)
def _first_not_below(context: Any, builder: Any, *call: Any) -> Any:
    masks = [builder.fcmp_unordered(">=", *pair) for pair in _pairs(context, builder, *call)]
    while len(masks) > 1:
        in_order = ir.VectorType(_INT32, 2 * masks[0].type.count)(list(range(2 * masks[0].type.count)))
        masks = [builder.shuffle_vector(*pair, in_order) for pair in zip(masks[::2], masks[1::2], strict=True)]
    bits = builder.bitcast(masks[0], ir.IntType(masks[0].type.count))
    resize = builder.trunc if bits.type.width > _INT64.width else builder.zext
    return resize(builder.cttz(bits, cgutils.false_bit), _INT64)
