"""How one kernel reaches another.

numba copies a callee into each caller, and optimises and translates it there again, so a deep tree of calls costs
its size times its depth. Here a function is either translated once and called by its address, or never translated
by itself and always copied.
"""

import gc
from importlib import import_module
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Address(NamedTuple):
    """A callee, as the cached code of its callers knows it. A call loads it, and binds the symbol to it."""

    module: str
    name: str
    arguments: tuple
    symbol: str  # numba numbers its symbols, so a callee that was compiled anew may have another

    def __call__(self) -> None:
        callee = getattr(import_module(self.module), self.name)
        if self.arguments not in callee.overloads:
            callee.compile(self.arguments)
        result = callee.overloads[self.arguments]
        llvm.add_symbol(self.symbol, result.library.get_pointer_to_function(result.fndesc.mangled_name))


class _Stub:
    """Stands in for a callee's library. numba runs each `_reload_init` before it loads a caller from its cache."""

    def __init__(self, address: _Address) -> None:
        self._reload_init = {address}

    def _ensure_finalized(self) -> None:
        """There is no code to finish."""

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        return llvm.parse_assembly("")


class _Translated(JITCodeLibrary):
    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """The passes over the whole module do this too."""
        module.data_layout = self._codegen._data_layout

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """The cache stores this, and needs only the names in it."""
        names = [function.name for function in self.get_defined_functions()]
        return llvm.parse_assembly("\n".join(f'@"{name}" = global i8 0' for name in names))


class _Untranslated(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for own, copy in zip(self._final_module.functions, self._shared_module.functions):
            if not own.is_declaration:
                copy.linkage = "linkonce_odr" if own.linkage == llvm.Linkage.external else own.linkage
                own.linkage = "available_externally"


class Pipeline(Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _Untranslated if self.state.flags.forceinline else _Translated
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        callees = result.library._linking_libraries  # numba 0.62 and earlier do not pass on what these need
        needed = {each for callee in callees for each in getattr(callee, "_reload_init", ())}
        result.library._reload_init = needed
        return result._replace(reload_init=list(needed))


class Compiled(CPUDispatcher):
    """A function that is compiled when it is first called, by way of `Pipeline`."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """A constant argument would get a copy of its own."""
        return super().get_call_template([*map(types.unliteral, args)], kws)

    def compile(self, sig: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and looking through them took a tenth of its time
        try:
            return super().compile(sig)
        finally:
            if collecting:
                gc.enable()

    def add_overload(self, result: Any) -> None:
        super().add_overload(result)
        if not self.targetoptions["forceinline"]:
            symbol = result.fndesc.mangled_name
            stub = _Stub(_Address(self.__module__, self.__name__, result.signature.args, symbol))
            self.targetctx.remove_user_function(result.entry_point)
            self.targetctx.insert_user_function(result.entry_point, result.fndesc, [stub])
