"""How kernels are compiled and cached."""

import hashlib
import inspect
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from crninfer.compiled.linking import Compiled, Pipeline

whole = cast(Callable[[Any], int], np.int64)
"""A signed 64-bit integer, for sums with unsigned ones, which would otherwise be floats."""

# Blanket fastmath would remove the NaN checks that catch a solve that blows up.
_FAST = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS = {"nopython": True, "error_model": "numpy", "fastmath": _FAST, "no_cfunc_wrapper": True}


@cache
def _digest(module: Any) -> str:
    """A hash of a module's source and of every module of ours that it takes names from."""
    sha = hashlib.sha256(Path(module.__file__).read_bytes())
    homes = {getattr(value, "__module__", None) for value in vars(module).values()}
    for name in sorted(home for home in homes if home and home.startswith("crninfer.")):
        if name != module.__name__:
            sha.update(_digest(sys.modules[name]).encode())
    return sha.hexdigest()


@cache
def _announce() -> None:
    logging.getLogger("crninfer").info("Compiling the numerical kernels. This happens once after installing.")


class _Cache(FunctionCache):
    """numba's cache, which also notices changes to callees and survives damaged or read-only files."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self._module = inspect.getmodule(function)

    def _choose_files(self, sig: Any, codegen: Any) -> None:
        """Give each kind of processor and each signature an index of its own.

        numba numbers an index's entries without a lock, so two writers of one index can swap their code.
        """
        kind = hashlib.sha256(repr((codegen.magic_tuple(), sig)).encode()).hexdigest()[:12]
        name = f"{self._impl.filename_base}.{kind}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, _digest(self._module))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._choose_files(sig, target_context.codegen())
        rtsys.initialize(target_context)  # numba would also import all that it can compile, which is slow
        try:
            found = self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            found = None
            with suppress(OSError):
                self.flush()
        if found is None:
            _announce()
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        self._choose_files(sig, data.codegen)
        with suppress(OSError):
            super().save_overload(sig, data)


def _compiler[F: Callable[..., Any]](**options: bool) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        compiled = Compiled(function, targetoptions=_OPTIONS | options, pipeline_class=Pipeline)
        if not options["forceinline"]:
            with suppress(RuntimeError):  # nowhere to write: compile in every process
                compiled._cache = _Cache(cast(FunctionType, function))
        return cast(F, compiled)

    return decorate


kernel = _compiler(nogil=True, _nrt=True, forceinline=False)
"""A kernel that Python calls. It releases the GIL."""

routine = _compiler(no_cpython_wrapper=True, _nrt=True, forceinline=False)
"""A kernel that only kernels call."""

loop = _compiler(no_cpython_wrapper=True, _nrt=False, forceinline=False)
"""A routine that allocates nothing, and so skips reference counting, which threads would fight over."""

inline = _compiler(no_cpython_wrapper=True, _nrt=False, forceinline=True)
"""A loop too small to be worth a call."""
