"""`Lanes`: sixteen float32 numbers that a kernel treats as one.

Arithmetic and comparisons work as on scalars, and scalars mix in freely. LLVM turns each operation into
the widest instructions that the processor has. Everything here exists inside kernels only.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
Mask: TypeAlias = Any
"""Sixteen truths: the result of comparing lanes."""
Stack: TypeAlias = Any
"""An indexable row of values that lives until the function that made it returns."""

WIDTH = 16
FLAGS = ("contract", "nsz")
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    pass


class _MaskType(types.Type):
    pass


LANES, MASK = _LanesType("Lanes"), _MaskType("Mask")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
register_model(_MaskType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), WIDTH))
)


def converted(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    """Emit the conversion of a number to `target`, which is lanes or a scalar type."""
    if kind == target or target != LANES:
        return context.cast(builder, value, kind, target)
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def address(context: Any, builder: Any, kind: Any, array: Any, index_kinds: Any, indices: Any) -> Any:
    """Emit the address of `array[*indices]`, with zeros for the indices left out."""
    given = [
        context.cast(builder, value, index_kind, types.intp)
        for value, index_kind in zip(cgutils.unpack_tuple(builder, indices), index_kinds, strict=True)
    ]
    zeros = [context.get_constant(types.intp, 0)] * (kind.ndim - len(given))
    view = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, view, given + zeros)


def _llvm(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, values, fastmath=flags)


def _elementwise(function: Any, arity: int, result: Any, emit: Callable[..., Any]) -> None:
    """Teach Numba `function` on lanes, with scalars in any of its places but one."""

    def typed(*kinds: Any) -> Any:
        return (
            result
            if LANES in kinds and all(isinstance(k, _LanesType | types.Number) for k in kinds)
            else None
        )

    def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(converted(context, builder, value, kind, LANES) for value, kind in pairs))

    type_callable(function)(lambda _: (lambda a: typed(a)) if arity == 1 else (lambda a, b: typed(a, b)))
    mixed = [(_LanesType, types.Number), (types.Number, _LanesType)] if arity == 2 else []
    for kinds in [(_LanesType,) * arity, *mixed]:
        lower_builtin(function, *kinds)(lowered)


def sqrt(value: Lanes) -> Lanes:
    """The square root of each lane."""


def rounded(value: Lanes) -> Lanes:
    """The nearest whole number to each lane."""


def larger(first: Lanes, second: Lanes) -> Lanes:
    """The larger in each lane; `second` where either is NaN."""


def smaller(first: Lanes, second: Lanes) -> Lanes:
    """The smaller in each lane; `second` where either is NaN."""


def copysign(size: Lanes, sign: Lanes) -> Lanes:
    """`size` with the sign of `sign`."""


def _define_operators() -> None:
    for name, opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for function in getattr(operator, name), getattr(operator, f"i{name}"):
            _elementwise(function, 2, LANES, lambda b, x, y, op=opcode: getattr(b, op)(x, y, flags=FLAGS))
    for function, sign in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}.items():
        _elementwise(function, 2, MASK, lambda b, x, y, sign=sign: b.fcmp_ordered(sign, x, y))
    for function, sign in ((larger, ">"), (smaller, "<")):
        _elementwise(function, 2, LANES, lambda b, x, y, s=sign: b.select(b.fcmp_ordered(s, x, y), x, y))
    for function, arity, name in (
        (abs, 1, "fabs"),
        (sqrt, 1, "sqrt"),
        (rounded, 1, "rint"),
        (copysign, 2, "copysign"),
    ):
        _elementwise(function, arity, LANES, lambda b, *x, name=name: _llvm(b, f"{name}.v16f32", _FLOATS, *x))
    _elementwise(operator.neg, 1, LANES, lambda b, x: b.fneg(x))
    type_callable(operator.and_)(lambda _: lambda a, b: MASK if a == b == MASK else None)
    lower_builtin(operator.and_, _MaskType, _MaskType)(lambda _, builder, __, masks: builder.and_(*masks))


_define_operators()


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """The same number in every lane."""
    return LANES(value), lambda context, builder, _, args: converted(context, builder, args[0], value, LANES)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0, 1, ... 15."""
    return LANES(), lambda *_: _FLOATS([float(number) for number in range(WIDTH)])


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where the mask holds, `no` in the others."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        choices = (converted(context, builder, args[i], kind, LANES) for i, kind in ((1, yes), (2, no)))
        return builder.select(args[0], *choices)

    return LANES(mask, yes, no), emit


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 lowest: true if it holds anywhere."""
    return types.int64(mask), lambda _, builder, __, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64)
    )


@intrinsic
def first_bit(typing: Any, value: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def lane(typing: Any, value: Any, index: Any) -> Any:
    """One lane, as a scalar."""
    return types.float32(value, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def with_lane(typing: Any, value: Any, index: Any, scalar: Any) -> Any:
    """The lanes with one of them replaced."""
    signature = LANES(value, types.intp, types.float32)
    return signature, lambda _, builder, __, args: builder.insert_element(args[0], args[2], args[1])


@intrinsic
def following(typing: Any, value: Any) -> Any:
    """Each lane's right-hand neighbour; the last keeps its own value."""
    order = ir.VectorType(_INDEX, WIDTH)([*range(1, WIDTH), WIDTH - 1])
    return LANES(value), lambda _, builder, __, args: builder.shuffle_vector(args[0], args[0], order)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(value), lambda _, builder, __, args: _llvm(
        builder,
        "vector.reduce.fadd.v16f32",
        ir.FloatType(),
        ir.FloatType()(-0.0),
        args[0],
        flags=("reassoc",),
    )


@intrinsic
def highest(typing: Any, value: Any) -> Any:
    """The largest lane. No lane may be NaN."""
    return types.float32(value), lambda _, builder, __, args: _llvm(
        builder, "vector.reduce.fmax.v16f32", ir.FloatType(), args[0], flags=("nnan", "nsz")
    )


@intrinsic
def load(typing: Any, array: Any, *index: Any) -> Any:
    """The sixteen numbers of a contiguous float32 or int16 array that begin at `index`."""
    if array.dtype not in (types.float32, types.int16) or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        start = address(context, builder, array, args[0], index, args[1])
        stored = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        values = builder.load(builder.bitcast(start, stored.as_pointer()), align=array.dtype.bitwidth // 8)
        return values if array.dtype == types.float32 else builder.sitofp(values, _FLOATS)

    return LANES(array, types.StarArgTuple.from_types(index)), emit


@intrinsic
def store(typing: Any, value: Any, array: Any, *index: Any) -> Any:
    """Write lanes where `load` would read them."""
    if array.dtype != types.float32 or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        start = address(context, builder, array, args[1], index, args[2])
        builder.store(args[0], builder.bitcast(start, _FLOATS.as_pointer()), align=4)

    return types.none(LANES, array, types.StarArgTuple.from_types(index)), emit


@intrinsic
def stack(typing: Any, like: Any, count: Any) -> Any:
    """Room for `count` values of the type of `like`, not initialised. Never call it in a loop."""
    kind = types.unliteral(like)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.alloca(context.get_data_type(kind), size=args[1])

    return types.CPointer(kind)(kind, types.intp), emit


@intrinsic
def pick(typing: Any, array: Any, start: Any, places: Any) -> Any:
    """`array[start + place]` in each lane, for a flat float32 array and whole places below 2 ** 24."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        offsets, result = builder.fptosi(args[2], ir.VectorType(_INDEX, WIDTH)), _FLOATS(ir.Undefined)
        for index in map(_INDEX, range(WIDTH)):
            value = builder.load(builder.gep(first, [builder.extract_element(offsets, index)]))
            result = builder.insert_element(result, value, index)
        return result

    return LANES(array, types.intp, LANES), emit


@intrinsic
def skip(typing: Any, row: Any, count: Any) -> Any:
    """What is left of a stack after its first `count` values."""
    return row(row, types.intp), lambda _, builder, __, args: builder.gep(args[0], [args[1]])
