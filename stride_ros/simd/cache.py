"""Compiled kernels on disk, in a folder named after the source that they were compiled from.

Numba's own cache goes by a kernel's file alone, so it would go on running an old copy of every function
that the kernel calls. It also imports the whole compiler before it loads anything.
"""

from __future__ import annotations

import fcntl
import hashlib
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from stride_ros.locations import cache_folder

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (stride_ros\.[\w.]+) import", re.MULTILINE)
_UNUSED = 30 * 86400  # s, after which a folder is removed


@cache
def _digest(path: Path) -> str:
    """Hash a module of kernels together with those that it imports names from."""
    source = path.read_bytes() if path.exists() else b""
    if b"stride_ros.simd" not in source and path.parent.name != "simd":
        return ""
    imported = [_digest(_ROOT / f"{name.decode().replace('.', '/')}.py") for name in _IMPORT.findall(source)]
    return hashlib.sha256(source + "".join(imported).encode()).hexdigest()[:16]


@cache
def _say_once(text: str) -> None:
    logging.getLogger("stride_ros").warning(text)


@cache
def _remove_unused(kernels: Path) -> None:
    for folder in kernels.iterdir():
        with suppress(OSError):  # Another process may be doing the same.
            if time.time() - folder.stat().st_mtime > _UNUSED:
                shutil.rmtree(folder)


class KernelCache(NullCache):
    """Takes over a Numba dispatcher's cache. Each signature has its own files, so writers never mix."""

    def __init__(self, dispatcher: Any) -> None:
        function = dispatcher.py_func
        self._folder = cache_folder() / "kernels" / _digest(Path(function.__code__.co_filename))
        self._name, self._context = function.__name__, dispatcher.targetctx
        self._compile: Callable[[Any], Any] = dispatcher.compile
        dispatcher._cache, dispatcher.compile = self, self._compile_in_turn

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
        return CompileResult._rebuild(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (file := self._file(sig)).flush()
            file.save(self._name, cres._reduce())
            _remove_unused(self._folder.parent)
        except OSError as error:
            _say_once(
                f"Kernels cannot be kept in {self._folder.parent} ({error.strerror}), so every start will"
                " compile them. Set XDG_CACHE_HOME to a folder that can be written."
            )

    def _stem(self, sig: Any) -> str:
        target = numba.__version__, sys.implementation.cache_tag, self._context.codegen().magic_tuple()
        return f"{self._name}-{hashlib.sha256(repr((tuple(sig), target)).encode()).hexdigest()[:16]}"

    def _file(self, sig: Any) -> Any:
        return IndexDataCacheFile(str(self._folder), self._stem(sig), None)

    def _compile_in_turn(self, sig: Any) -> Any:
        # Numba's lock comes first, as it does when one kernel compiles another that it calls.
        with global_compiler_lock, self._turn(self._folder / self._stem(sig)):
            return self._compile(sig)

    @contextmanager
    def _turn(self, stem: Path) -> Iterator[None]:
        """Of processes that start together, one compiles a kernel while the others wait to load it."""
        with ExitStack() as held:
            if not os.path.exists(f"{stem}.1.nbc"):
                _say_once("Compiling Stride's kernels. This takes up to a minute, once.")
                with suppress(OSError):  # Saving will say what is wrong.
                    self._folder.mkdir(parents=True, exist_ok=True)
                    fcntl.flock(held.enter_context(open(f"{stem}.lock", "w")), fcntl.LOCK_EX)
            yield
