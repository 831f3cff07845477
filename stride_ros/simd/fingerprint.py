"""A hash of everything that Numba compiles into a kernel, which is the key of the kernel cache.

Numba freezes the functions and constants that a kernel names, whichever module they come from. The hash
follows the same names through the bytecode, so it ignores docstrings and code that the kernel does not reach.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

_UNNAMED = "jit.py", "linking.py", "lanes.py", "vectors.py"
"""The compiler's options and the vector types' operators, which a kernel uses without naming them."""
_CONSTANTS = int, float, complex, str, bytes, slice, np.generic, np.dtype, numba.types.Type, Enum, type(None)


def kernel_fingerprint(function: FunctionType) -> str:
    """Hash a kernel with the functions that it calls, at any depth, and the constants that they read."""
    packages, functions = {"stride_ros", _package(function.__module__)}, [function]
    parts: list[Any] = [_unnamed_source()]

    def describe(value: Any, names: tuple[str, ...]) -> Any:
        if isinstance(value, _CONSTANTS):
            return value
        if isinstance(value, Dispatcher):
            return sorted(value.targetoptions), describe(value.py_func, names)
        if isinstance(value, FunctionType) and _package(value.__module__) in packages:
            if value not in functions:
                functions.append(value)
            return functions.index(value)
        if isinstance(value, tuple):
            return describe(type(value), names), [describe(item, names) for item in value]
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, ModuleType) and _package(value.__name__) in packages:
            members, rest = vars(value), tuple(name for name in names if vars(value).get(name) is not value)
            return [(name, describe(members[name], rest)) for name in rest if name in members]
        return _identity(value)

    for current in functions:  # The list grows as `describe` finds more.
        scope, names = current.__globals__, tuple(_names(current.__code__))
        cells = tuple(cell.cell_contents for cell in current.__closure__ or ())
        parts += (
            _identity(current),
            _instructions(current.__code__, current.__doc__),
            describe((current.__defaults__, cells), names),
            [(name, describe(scope[name], names)) for name in names if name in scope],
        )
    return _hash(parts)


def signature_fingerprint(signature: Any) -> str:
    """Hash Numba's types of a kernel's arguments. Their own text leaves out a named tuple's field names."""

    def classes(kind: Any) -> Any:
        members = kind if isinstance(kind, numba.types.BaseTuple) else ()
        return _identity(getattr(kind, "instance_class", None)), [classes(member) for member in members]

    return _hash([(kind, classes(kind)) for kind in signature])


def _hash(description: Any) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:16]


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _identity(value: Any) -> tuple[Any, ...]:
    """What names a class, a module or a library's function, with the fields of a named tuple or an enum."""
    keys = "__module__", "__name__", "_fields", "_field_defaults", "__members__"
    found = vars(value) if isinstance(value, ModuleType) else {key: getattr(value, key, None) for key in keys}
    return tuple(map(found.get, keys))


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function names, its lambdas and comprehensions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _instructions(code: CodeType, docstring: str | None = None) -> Any:
    """A function's bytecode, without its line numbers or its docstring."""

    def literal(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return _instructions(constant)
        if isinstance(constant, frozenset):  # Its order differs from process to process.
            return sorted(map(repr, constant))
        return None if constant is docstring else constant

    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return code.co_code, code.co_names, arguments, [literal(constant) for constant in code.co_consts]


@cache
def _unnamed_source() -> bytes:
    return hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in _UNNAMED)).digest()
