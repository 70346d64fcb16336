"""State is structured arrays: kernels get plain pointers, and a snapshot is the bytes. All zeros is a fresh state."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel.prefetching import LINE

Float32 = Annotated[float, np.float32]
Int32 = Annotated[int, np.int32]
Int16 = Annotated[int, np.int16]
Int8 = Annotated[int, np.int8]

AnyArray = TypeVar("AnyArray", bound=np.ndarray[Any, Any])

_STORED: dict[np.dtype[Any], np.dtype[Any]] = {}


class Struct:
    """Declares one element of a structured array. mypy checks kernels against the class, and numba gets its `dtype`.

    A member is a number, a bool, another struct, or `Annotated[Array[...], length]`. A tuple of names may stand for
    the length: the items are then saved under those names, so their number and order may change between releases.
    """

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        hints = {name: hint for name, hint in get_type_hints(cls, include_extras=True).items() if name != "dtype"}
        cls.dtype, stored = (_struct_dtype(hints, stored) for stored in (False, True))
        _STORED[cls.dtype] = stored

    @classmethod
    def zeros(cls, length: int) -> Array[Self]:
        return cast(Array[Self], np.zeros(length, cls.dtype))

    @classmethod
    def zero_rows(cls, rows: int, length: int) -> Array[Array[Self]]:
        return cast(Array[Array[Self]], np.zeros((rows, length), cls.dtype))

    if TYPE_CHECKING:  # outside kernels, NumPy reaches members by name

        def __getitem__(self, member: str) -> Any: ...


def _struct_dtype(hints: dict[str, Any], stored: bool) -> np.dtype[Any]:
    """A large one fills whole cache lines, so that in an array each starts on one."""
    members = {"names": list(hints), "formats": [_dtype(hint, stored) for hint in hints.values()]}
    size = np.dtype(cast(Any, members), align=True).itemsize
    return np.dtype(cast(Any, members | {"itemsize": size + -size % LINE * (size > 16 * LINE)}), align=True)


def _dtype(hint: Any, stored: bool) -> np.dtype[Any]:
    if get_origin(hint) is not Annotated:
        return (_STORED[hint.dtype] if stored else hint.dtype) if issubclass(hint, Struct) else np.dtype(hint)
    base, detail = get_args(hint)
    if get_origin(base) is not Array:
        return _dtype(detail, stored)
    item = _dtype(get_args(base)[0], stored)
    if isinstance(detail, int):
        return np.dtype((item, detail))
    return np.dtype([(name, item) for name in detail], align=True) if stored else np.dtype((item, len(detail)))


def struct_of(name: str, members: dict[str, type[Struct]]) -> type[Struct]:
    """A struct whose members come from a table. It has one more, since numba cannot type an empty struct."""
    return type(name, (Struct,), {"__annotations__": {**members, "padding": bool}})


def bytes_before(struct: type[Struct], member: str) -> int:
    members: Any = struct.dtype.fields
    return int(members[member][1])


def as_stored(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The same memory, with every item that has a name as a member of that name."""
    return array.view(_STORED.get(array.dtype, array.dtype))


def as_working(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The inverse of `as_stored`."""
    return array.view(next((dtype for dtype, stored in _STORED.items() if stored == array.dtype), array.dtype))


def resized(array: AnyArray, *shape: int) -> AnyArray:
    """A copy of `array` in another shape: cut where that is smaller, and fresh where it is larger."""
    result = np.zeros(shape, array.dtype)
    shared = tuple(slice(min(old, new)) for old, new in zip(array.shape, shape, strict=True))
    whole = np.dtype((np.void, array.itemsize))  # NumPy would copy a struct member by member, many times slower
    result.view(whole)[shared] = array.view(whole)[shared]
    return cast(AnyArray, result)
