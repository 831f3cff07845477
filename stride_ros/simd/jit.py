"""The decorators that compile kernels and cache them on disk."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from stride_ros.simd.cache import KernelCache
from stride_ros.simd.linking import ForLinking

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "error_model": "numpy",
    # Not "nnan" or "ninf": absent limits are infinite, and a NaN must fail every test that it meets.
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": ForLinking, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may allocate, and it releases the GIL."""
    KernelCache(dispatcher := numba.njit(nogil=True, **_OPTIONS)(function))
    return cast(Function, dispatcher)


def shared(function: Function) -> Function:
    """Leave a function as it is for Python, and let kernels call it too."""
    return cast(Function, register_jitable(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    dispatcher = numba.njit(**_INNER_OPTIONS)(function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(tuple(map(_widest, kinds)), named)
    return cast(Function, dispatcher)


def _widest(kind: Any) -> Any:
    """Numba would compile a function anew for each constant, and each size of number, that it is given."""
    if isinstance(kind, numba.types.Float):
        return numba.float64
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)


def inline(function: Function) -> Function:
    """Like `inner`, for a small function that should dissolve into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))
