"""Numba's compiler, cut short for functions that only kernels call.

A kernel gets its own copy of each such function, and optimises them all together. Numba would first optimise
each one with all that it calls, and make machine code for it that never runs.
"""

from __future__ import annotations

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unfinished(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class ForLinking(Compiler):
    """The `pipeline_class` of such a function."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _Unfinished(state.targetctx.codegen(), function.__qualname__)
        # Callers find a function's code by its entry point, for which any built-in method of its own will do.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result
