"""Compiles a kernel and all that it calls as one program.

Left alone, numba optimises each kernel and makes its machine code anew in every caller, at every level of calls.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import cgutils, codegen, compiler, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic


class _Part(codegen.JITCodeLibrary):
    """Code that is only ever linked into a `_Whole`, which optimises it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # Once no other module can call a part, LLVM may inline it and drop the arguments that it does not use.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and "stream_od" in function.name:
                function.linkage = "internal"
        super()._optimize_final_module()


class WholeProgram(compiler.Compiler):
    """The pipeline for a kernel that Python calls."""

    def __init__(self, typing: Any, target: Any, _: None, *rest: Any) -> None:
        library = _Whole(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


def as_part(function: Callable[..., Any], allocates: bool, inlined: bool) -> Any:
    """The numba type through which other kernels call a function."""
    typing, target = cpu_target.typing_context, cpu_target.target_context

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        flags.nrt, flags.error_model, flags.forceinline = allocates, "numpy", inlined
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _Part(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)

    @intrinsic
    def call(_: Any, *arguments: Any) -> Any:
        part = compiled(tuple(map(types.unliteral, arguments)))  # or else each constant would compile another copy

        def emit(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            context.add_linking_libs([part.library])
            return context.call_internal(builder, part.fndesc, part.signature, cgutils.unpack_tuple(builder, *packed))

        return part.signature.return_type(types.StarArgTuple(part.signature.args)), emit

    typing.refresh()
    return typing.resolve_value_type(call)
