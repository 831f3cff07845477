"""The cache of compiled kernels on disk, with a folder for each kernel's fingerprint.

Numba's own cache goes by a kernel's file alone, so it would go on running an old copy of every function
that the kernel calls. It also imports the whole compiler before it loads anything.
"""

from __future__ import annotations

import fcntl
import hashlib
import logging
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from stride_ros.garbage import collector_paused
from stride_ros.locations import cache_folder
from stride_ros.simd.fingerprint import kernel_fingerprint, signature_fingerprint

_UNUSED = 30 * 86400  # s, after which a folder is removed

# A child that is forked while another thread compiles would inherit that thread's locks, and wait for ever.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


@cache
def _warn_once(text: str) -> None:
    logging.getLogger("stride_ros").warning(text)


@cache
def _remove_unused(kernels: Path) -> None:
    for folder in kernels.iterdir():
        with suppress(OSError):  # Another process may be doing the same.
            if time.time() - folder.stat().st_mtime > _UNUSED:
                shutil.rmtree(folder)


def _rebuilt(context: Any, library: Any, function: Any, *rest: Any) -> Any:
    """A stored kernel. Its bitcode is slow to parse, and only compiling a kernel that calls it needs that.

    Numba also reads from it which symbols the machine code has, so a list of the entry points stands in.
    """
    name, kind, (machine_code, bitcode) = library
    entries = function.llvm_func_name, function.llvm_cpython_wrapper_name
    symbols = llvm.parse_assembly("".join(f'@"{entry}" = global i8 0\n' for entry in entries)).as_bitcode()
    result = CompileResult._rebuild(context, (name, kind, (machine_code, symbols)), function, *rest)
    result.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, bitcode))
    return result


class KernelCache(NullCache):
    """Takes over a Numba dispatcher's cache. Each signature has its own files, so writers never mix."""

    def __init__(self, dispatcher: Any) -> None:
        self._function, self._context = dispatcher.py_func, dispatcher.targetctx
        self._name, self._root = self._function.__name__, cache_folder() / "kernels"
        self._compile: Callable[[Any], Any] = dispatcher.compile
        self._stem = cache(self._find_stem)
        dispatcher._cache, dispatcher.compile = self, self._compile_locked

    @cached_property
    def _folder(self) -> Path:
        """Found at the first call, by when the functions and constants that the kernel names are defined."""
        return self._root / kernel_fingerprint(self._function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            stored = self._file(sig).load(self._name)
        except Exception:  # A damaged file raises anything. It is compiled and written anew.
            return None
        if stored is None:
            return None
        with suppress(OSError):
            os.utime(self._folder)
        rtsys.initialize(target_context)
        return _rebuilt(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (file := self._file(sig)).flush()
            file.save(self._name, cres._reduce())
            _remove_unused(self._root)
        except OSError as error:
            _warn_once(
                f"Kernels cannot be kept in {self._root} ({error.strerror}), so every start will"
                " compile them. Set XDG_CACHE_HOME to a folder that can be written."
            )

    def _find_stem(self, sig: Any) -> str:
        versions = numba.__version__, np.__version__, sys.implementation.cache_tag
        key = (
            signature_fingerprint(sig),
            versions,
            self._context.codegen().magic_tuple(),
            numba.config.BOUNDSCHECK,
        )
        return f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"

    def _file(self, sig: Any) -> Any:
        return IndexDataCacheFile(str(self._folder), self._stem(sig), None)

    def _compile_locked(self, sig: Any) -> Any:
        # Numba's lock comes first, as it does when one kernel compiles another that it calls.
        with global_compiler_lock, self._file_lock(self._folder / self._stem(sig)), collector_paused():
            return self._compile(sig)

    @contextmanager
    def _file_lock(self, stem: Path) -> Iterator[None]:
        """Of processes that start together, one compiles a kernel while the others wait to load it."""
        with ExitStack() as held:
            if not os.path.exists(f"{stem}.1.nbc"):
                _warn_once("Compiling Stride's kernels. This takes up to a minute, once.")
                with suppress(OSError):  # Saving will say what is wrong.
                    self._folder.mkdir(parents=True, exist_ok=True)
                    fcntl.flock(held.enter_context(open(f"{stem}.lock", "w")), fcntl.LOCK_EX)
            yield
