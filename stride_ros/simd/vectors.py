"""`Vector`: x, y and z, each a float64 or lanes. Scalar and lane vectors mix freely.

Vectors add, subtract, negate and scale. Everything here exists inside kernels only.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

from stride_ros.simd.lanes import FLAGS, LANES, address, converted

Vector: TypeAlias = Any


class _VectorType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


@register_model(_VectorType)
class _VectorModel(models.StructModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, [(axis, kind.element) for axis in "xyz"])


for _axis in "xyz":
    make_attribute_wrapper(_VectorType, _axis, _axis)


def _element(*kinds: Any) -> Any:
    return LANES if any(getattr(kind, "element", kind) == LANES for kind in kinds) else types.float64


def _emitter(compute: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `compute(builder, *triples)`, which returns three values or one. A number counts thrice."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = _element(*signature.args)
        triples = [
            [
                converted(context, builder, builder.extract_value(value, i), kind.element, element)
                for i in range(3)
            ]
            if isinstance(kind, _VectorType)
            else [converted(context, builder, value, kind, element)] * 3
            for value, kind in zip(values, signature.args, strict=True)
        ]
        result = compute(builder, *triples)
        return cgutils.make_anonymous_struct(builder, result) if isinstance(result, list) else result

    return emit


def _define_operators() -> None:
    def typed(first: Any, second: Any) -> Any:
        return _VectorType(_element(first, second)) if _VectorType in (type(first), type(second)) else None

    for name in "add", "sub", "mul":
        emit = _emitter(
            lambda b, u, v, op=f"f{name}": [
                getattr(b, op)(*pair, flags=FLAGS) for pair in zip(u, v, strict=True)
            ]
        )
        for function in getattr(operator, name), getattr(operator, f"i{name}"):
            type_callable(function)(lambda _: typed)
            lower_builtin(function, _VectorType, _VectorType)(emit)
            for scalar in types.Number, type(LANES):
                lower_builtin(function, _VectorType, scalar)(emit)
                lower_builtin(function, scalar, _VectorType)(emit)
    type_callable(operator.neg)(lambda _: lambda kind: kind if isinstance(kind, _VectorType) else None)
    lower_builtin(operator.neg, _VectorType)(_emitter(lambda b, u: [b.fneg(value) for value in u]))


_define_operators()


@intrinsic
def vector(typing: Any, x: Any, y: Any, z: Any) -> Any:
    """A vector from its coordinates; of lanes if any of them is."""
    return _VectorType(_element(x, y, z))(x, y, z), _emitter(lambda _, *triples: [t[0] for t in triples])


@intrinsic
def widen(typing: Any, value: Any) -> Any:
    """The same vector in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, args[0], 3)
        wide = [converted(context, builder, part, value.element, LANES) for part in parts]
        return cgutils.make_anonymous_struct(builder, wide)

    return _VectorType(LANES)(value), emit


@intrinsic
def read(typing: Any, array: Any, *index: Any) -> Any:
    """The three numbers of a contiguous array that begin at `index`, as a scalar vector."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        start = address(context, builder, array, args[0], index, args[1])
        values = (builder.load(cgutils.gep(builder, start, i), align=4) for i in range(3))
        wide = [context.cast(builder, value, array.dtype, types.float64) for value in values]
        return cgutils.make_anonymous_struct(builder, wide)

    return _VectorType(types.float64)(array, types.StarArgTuple.from_types(index)), emit


@intrinsic
def dot(typing: Any, first: Any, second: Any) -> Any:
    """The scalar product."""

    def compute(builder: Any, u: Any, v: Any) -> Any:
        x, y, z = (builder.fmul(*pair, flags=FLAGS) for pair in zip(u, v, strict=True))
        return builder.fadd(builder.fadd(x, y, flags=FLAGS), z, flags=FLAGS)

    return _element(first, second)(first, second), _emitter(compute)


@intrinsic
def cross(typing: Any, first: Any, second: Any) -> Any:
    """The vector product."""

    def compute(b: Any, u: Any, v: Any) -> Any:
        return [
            b.fsub(b.fmul(u[i], v[j], flags=FLAGS), b.fmul(u[j], v[i], flags=FLAGS), flags=FLAGS)
            for i, j in ((1, 2), (2, 0), (0, 1))
        ]

    return _VectorType(_element(first, second))(first, second), _emitter(compute)
