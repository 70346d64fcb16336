"""Compiles a kernel and all that it calls as one program.

Left alone, numba optimises each kernel and makes its machine code anew in every caller, at every level of calls.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, codegen, compiler, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin

Method = TypeVar("Method", bound=Callable[..., Any])


def lowers(function: object, *arguments: object) -> Callable[[Method], Method]:
    """numba's `lower_builtin`, with types: the decorated function writes the LLVM code for a call."""
    return cast(Callable[[Method], Method], lower_builtin(function, *arguments))


def _require(owner: object, name: str) -> None:
    """Python lets us override or set a name that numba no longer uses, and all would go on, but slowly."""
    if not hasattr(owner, name):
        raise RuntimeError(
            f"numba {numba.__version__} has no `{name}`, which stream_od needs: install its pinned numba"
        )


def _overrides(method: Method) -> Method:
    _require(codegen.JITCodeLibrary, method.__name__)
    return method


class _Part(codegen.JITCodeLibrary):
    """Code that is only ever linked into a `_Whole`, which optimises it."""

    @_overrides
    def _optimize_final_module(self) -> None:
        pass

    @_overrides
    def _finalize_final_module(self) -> None:
        _require(self, "_finalized")
        self._finalized = True


class _Whole(codegen.JITCodeLibrary):
    @_overrides
    def _optimize_final_module(self) -> None:
        # Once no other module can call a part, LLVM may inline it and drop the arguments that it does not use.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and "stream_od" in function.name:
                function.linkage = "internal"
        super()._optimize_final_module()


class _WholeProgram(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _: None, *rest: Any) -> None:
        library = _Whole(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


def as_program(function: Callable[..., Any], allocates: bool, cache: object) -> Any:
    """The dispatcher through which Python calls a function."""
    options: Any = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": allocates}
    dispatcher = numba.njit(function, pipeline_class=_WholeProgram, **options)
    _require(dispatcher, "_cache")
    dispatcher._cache = cache
    return dispatcher


def _short_name(name: str, arguments: Any, **tags: Any) -> str:
    """Spelled out, a part's structs make a name of 30 KB. The number among the tags already sets it apart."""
    return str(cpu_target.target_context.mangler(name, () if name.startswith("stream_od") else arguments, **tags))


def as_part(function: Callable[..., Any], allocates: bool, inlining: str | None) -> Any:
    """The numba type through which other kernels call a function."""
    typing, target = cpu_target.typing_context, cpu_target.target_context.subtarget(mangler=_short_name)

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        flags.nrt, flags.error_model = allocates, "numpy"
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _Part(target.codegen(), function.__name__)
        part = compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)
        if inlining:
            library.get_function(part.fndesc.mangled_name).add_function_attribute(inlining)
        return part

    @intrinsic
    def call(_: Any, *arguments: Any) -> Any:
        part = compiled(tuple(map(types.unliteral, arguments)))  # or else each constant would compile another copy

        def emit(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            context.add_linking_libs([part.library])
            return context.call_internal(builder, part.fndesc, part.signature, cgutils.unpack_tuple(builder, *packed))

        return part.signature.return_type(types.StarArgTuple(part.signature.args)), emit

    typing.refresh()
    return typing.resolve_value_type(call)
