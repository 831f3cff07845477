"""The decorators that compile kernels and cache them on disk."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from stride_ros.locations import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (stride_ros\.[\w.]+) import", re.MULTILINE)
_OPTIONS = {
    "error_model": "numpy",
    # Not "nnan" or "ninf": absent limits are infinite, and a NaN must fail every test that it meets.
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


@cache
def _digest(module: str) -> str:
    """Hash a module of kernels together with those that it imports names from.

    Numba only notices a change to a kernel's own file, and would go on running an old copy of
    every function that the kernel calls.
    """
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.exists() else b""
    if b"stride_ros.simd" not in source and path.parent.name != "simd":
        return ""
    imported = "".join(_digest(name.decode()) for name in _IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may allocate, and it releases the GIL."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _digest(function.__module__))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Like `inner`, for a small function that should dissolve into its callers."""
    return cast(
        Function, numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )
