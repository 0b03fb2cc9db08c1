"""A vector type for Numba, which LLVM maps onto the CPU's registers.

Arithmetic takes a vector on the left and a vector or a scalar on the right. Arrays are addressed by flat
index, unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from kinfold.backends.cpu.target import AVX512, LANES, TILE
from kinfold.backends.jit import primitive

I32, I64 = ir.IntType(32), ir.IntType(64)
Vec = Any  # how kernels annotate a vector


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def two_registers(dtype: Any) -> Vector:
    return Vector(dtype, TILE * 32 // dtype.bitwidth)


FLOATS, INTS = two_registers(types.float32), two_registers(types.int32)


# Pieces of IR, shared with the hand-built loops in tiles.py.


def call(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def shuffle(builder: Any, a: Any, b: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), picks))


def spread(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, I32(0))
    return shuffle(builder, first, first, [0] * lanes)


def by_register(builder: Any, function: Callable[..., Any], *args: Any) -> Any:
    """Apply function to the lower and the upper halves of two-register vectors, and join the results."""
    low, high = (
        function(*(shuffle(builder, arg, arg, range(at, at + LANES)) for arg in args)) for at in (0, LANES)
    )
    return shuffle(builder, low, high, range(TILE))


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def read(builder: Any, pointer: Any, lanes: int, count: Any = None) -> Any:
    """`lanes` values; with a count, only that many are touched and the rest are zero."""
    kind = ir.VectorType(pointer.type.pointee, lanes)
    pointer = builder.bitcast(pointer, kind.as_pointer())
    if count is None:
        return builder.load(pointer, align=2, typ=kind)
    steps = ir.Constant(ir.VectorType(I32, lanes), list(range(lanes)))
    mask = builder.icmp_signed("<", steps, spread(builder, builder.trunc(count, I32), lanes))
    args = [pointer, I32(4), mask, ir.Constant(kind, None)]
    return call(builder, f"llvm.masked.load.{suffix(kind)}.p0", kind, args)


def write(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=2)


def keep_rolled(builder: Any) -> None:
    """Stop LLVM from unrolling the enclosing loop eightfold, which slows short loops and compilation."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def convert(builder: Any, value: Any, element: Any) -> Any:
    """Between float32 and float64 lanes."""
    if value.type.element == element:
        return value
    change = builder.fpext if isinstance(element, ir.DoubleType) else builder.fptrunc
    return change(value, ir.VectorType(element, value.type.count))


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    vector = signature.args[0]
    return [
        arg
        if isinstance(kind, Vector)
        else spread(builder, context.cast(builder, arg, kind, vector.dtype), vector.lanes)
        for arg, kind in zip(args, signature.args, strict=True)
    ]


def _lanewise(result: Any, kinds: tuple[Any, ...], build: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return build(builder, *_operands(context, builder, signature, args))

    return result(*kinds), generate


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, *args: call(builder, f"llvm.{name}.{suffix(args[0].type)}", args[0].type, [*args])


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Vector) else None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature, args))

    for right in (Vector, types.Number):
        lower_builtin(symbol, Vector, right)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.and_, "and_")
_define(operator.or_, "or_")


# Making, loading and storing.


def _zeros(vector: Vector, *args: Any) -> Any:
    return vector(*args), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@primitive
def zeros_for(_: Any, array: Any) -> Any:
    """Two registers of zeros, of the array's type."""
    return _zeros(two_registers(array.dtype), array)


@primitive
def double_zeros(_: Any) -> Any:
    """One register of float64 zeros."""
    return _zeros(Vector(types.float64, LANES // 2))


@primitive
def filled(_: Any, like: Any, value: Any) -> Any:
    return _lanewise(like, (like, value), lambda builder, like, value: value)


@primitive
def width(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda *_: I64(vector.lanes)


def _load(result: Vector, *kinds: Any, partial: bool = False) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        keep_rolled(builder)
        pointer = address(context, builder, kinds[0], args[0], args[1])
        value = read(builder, pointer, result.lanes, args[2] if partial else None)
        return convert(builder, value, context.get_value_type(result.dtype))

    return result(*kinds), generate


@primitive
def load(_: Any, array: Any, at: Any) -> Any:
    """Two registers."""
    return _load(two_registers(array.dtype), array, types.intp)


@primitive
def load_as(_: Any, array: Any, at: Any, like: Any) -> Any:
    return _load(like, array, types.intp, like)


@primitive
def load_first(_: Any, array: Any, at: Any, count: Any, like: Any) -> Any:
    """As load_as, but lanes from `count` on are zero and their memory is not touched."""
    return _load(like, array, types.intp, types.intp, like, partial=True)


@primitive
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Store every lane, narrowed to the array's type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, array, args[0], args[1])
        element = pointer.type.pointee
        if array.dtype == types.int16:
            write(builder, pointer, builder.trunc(args[2], ir.VectorType(element, value.lanes)))
        else:
            write(builder, pointer, convert(builder, args[2], element))

    return types.void(array, types.intp, value), generate


@primitive
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the two cache lines from array[at] on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(address(context, builder, array, *args), cgutils.voidptr_t)
        for line in (pointer, builder.gep(pointer, [I64(63)])):
            call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, I32(0), I32(3), I32(1)])

    return types.void(array, types.intp), generate


@primitive
def look_up(_: Any, table: Any, keys: Any) -> Any:
    """table[keys], for a float32 table whose length is a multiple of TILE."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, kind = context.make_array(table)(context, builder, args[0]), context.get_value_type(FLOATS)
        result = cgutils.alloca_once(builder, kind, zfill=True)

        def one_by_one() -> None:
            found = ir.Constant(kind, None)
            for lane in map(I32, range(TILE)):
                value = builder.load(builder.gep(array.data, [builder.extract_element(args[1], lane)]))
                found = builder.insert_element(found, value, lane)
            builder.store(found, result)

        def by_permutes() -> None:
            with cgutils.for_range_slice(builder, I64(0), array.nitems, I64(TILE)) as (at, _):
                low, high = (
                    read(builder, builder.gep(array.data, [builder.add(at, I64(skip))]), LANES)
                    for skip in (0, LANES)
                )
                name = "llvm.x86.avx512.vpermi2var.ps.512"
                found = by_register(builder, lambda i: call(builder, name, low.type, [low, i, high]), args[1])
                reached = builder.icmp_signed(">=", args[1], spread(builder, builder.trunc(at, I32), TILE))
                builder.store(builder.select(reached, found, builder.load(result)), result)

        if AVX512:
            with builder.if_else(builder.icmp_signed("<=", array.nitems, I64(256))) as (short, long):
                with short:
                    by_permutes()
                with long:
                    one_by_one()
        else:
            one_by_one()
        return builder.load(result)

    return FLOATS(table, keys), generate


# Arithmetic.


@primitive
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _lanewise(a, (a, b, c), _llvm("fmuladd"))


@primitive
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(a, (a,), _llvm("sqrt"))


@primitive
def absolute(_: Any, a: Any) -> Any:
    return _lanewise(a, (a,), _llvm("fabs"))


def _choose(a: Any, b: Any, comparison: str, on_integers: str) -> Any:
    if isinstance(a.dtype, types.Integer):
        return _lanewise(a, (a, b), _llvm(on_integers))
    return _lanewise(a, (a, b), lambda ir, x, y: ir.select(ir.fcmp_ordered(comparison, y, x), y, x))


@primitive
def minimum(_: Any, a: Any, b: Any) -> Any:
    """A NaN in `a` is kept."""
    return _choose(a, b, "<", "smin")


@primitive
def maximum(_: Any, a: Any, b: Any) -> Any:
    """A NaN in `a` is kept."""
    return _choose(a, b, ">", "smax")


@primitive
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, added as a tree."""

    def build(builder: Any, value: Any) -> Any:
        while (half := value.type.count // 2) >= 1:
            low, high = (shuffle(builder, value, value, range(at, at + half)) for at in (0, half))
            value = builder.fadd(low, high)
        return builder.extract_element(value, I32(0))

    return _lanewise(a.dtype, (a,), build)


@primitive
def lane_of(_: Any, a: Any, lane: Any) -> Any:
    return a.dtype(a, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


@primitive
def bits_of(_: Any, a: Any) -> Any:
    """Float32 lanes seen as integers. Those that are not negative keep their order."""
    return _lanewise(INTS, (a,), lambda builder, x: builder.bitcast(x, ir.VectorType(I32, TILE)))


@primitive
def from_bits(_: Any, a: Any) -> Any:
    return _lanewise(FLOATS, (a,), lambda builder, x: builder.bitcast(x, ir.VectorType(ir.FloatType(), TILE)))


@primitive
def to_floats(_: Any, a: Any) -> Any:
    return _lanewise(FLOATS, (a,), lambda builder, x: builder.sitofp(x, ir.VectorType(ir.FloatType(), TILE)))


# Masks: bit i of an integer stands for lane i.


@primitive
def not_above(_: Any, a: Any, b: Any) -> Any:
    """The lanes where a > b fails, NaN included."""

    def build(builder: Any, x: Any, y: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_unordered("<=", x, y), ir.IntType(a.lanes)), I64)

    return _lanewise(types.int64, (a, b), build)


@primitive
def unequal(_: Any, a: Any, b: Any) -> Any:
    """The lanes where two integer vectors differ."""

    def build(builder: Any, x: Any, y: Any) -> Any:
        return builder.zext(builder.bitcast(builder.icmp_signed("!=", x, y), ir.IntType(TILE)), I64)

    return _lanewise(types.int64, (a, b), build)


@primitive
def counting_from(_: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        steps = ir.Constant(ir.VectorType(I32, TILE), list(range(TILE)))
        return builder.add(spread(builder, builder.trunc(args[0], I32), TILE), steps)

    return INTS(types.intp), generate


@primitive
def append_lanes(_: Any, ids: Any, count: Any, mask: Any, values: Any) -> Any:
    """Put the mask's lanes of `values` after ids[:count], and return the new count.

    Up to TILE entries past the new count are overwritten.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, length = ir.VectorType(I32, LANES), args[1]
        for at in (0, LANES):
            bits = builder.trunc(builder.lshr(args[2], I64(at)), ir.IntType(LANES))
            chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
            half = shuffle(builder, args[3], args[3], range(at, at + LANES))
            name = f"llvm.experimental.vector.compress.{suffix(kind)}"
            packed = call(builder, name, kind, [half, chosen, ir.Constant(kind, ir.Undefined)])
            write(builder, address(context, builder, ids, args[0], length), packed)
            length = builder.add(length, builder.zext(builder.ctpop(bits), I64))
        return length

    return types.intp(ids, types.intp, types.int64, values), generate
