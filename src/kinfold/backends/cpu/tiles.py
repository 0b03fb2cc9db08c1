"""The two loops built directly in LLVM IR: rows into a tile, and a tile times a few centers.

A tile holds TILE rows, one in each lane, column after column. The nearest center of every row is then
a running minimum, with no work across lanes.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kinfold.backends.cpu.simd import (
    I32,
    I64,
    address,
    bits_of,
    by_register,
    call,
    convert,
    from_bits,
    keep_rolled,
    maximum,
    minimum,
    read,
    shuffle,
    spread,
    suffix,
    write,
)
from kinfold.backends.cpu.target import FEATURES, LANES, NARROW, TILE, WIDE
from kinfold.backends.jit import inline, primitive

FAR = 1e33  # the score of a padding center, and of one too distant for float32


def _join(builder: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        both = range(2 * pieces[0].type.count)
        pieces = [shuffle(builder, a, b, both) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def _transpose(builder: Any, vectors: list[Any]) -> list[Any]:
    """Turn LANES short rows, laid end to end, into columns by repeatedly parting evens from odds."""
    for _ in range(len(vectors).bit_length() - 1):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [shuffle(builder, a, b, range(odd, TILE, 2)) for odd in (0, 1) for a, b in pairs]
    return vectors


def _gatherer(columns: int, partial: bool) -> Callable[..., Any]:
    @primitive
    def gather(_: Any, values: Any, ids: Any, lane: Any, j: Any, origin: Any, scale: Any, tile: Any) -> Any:
        """Fill LANES lanes of the tile from column j on, with the rows at ids[lane:].

        Floats are stored as (value - origin) * scale. Integers are stored two to a lane, unchanged.
        """

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            source, column = context.make_array(values)(context, builder, args[0]), args[3]
            floats = isinstance(values.dtype, types.Float)
            d = builder.extract_value(source.shape, 1)
            count = builder.sub(d, column) if partial else None
            pieces = []
            for row in range(LANES):
                place = address(context, builder, ids, args[1], builder.add(args[2], I64(row)))
                pointer = builder.gep(source.data, [builder.mul(builder.zext(builder.load(place), I64), d)])
                if not floats:
                    pointer = builder.bitcast(pointer, I32.as_pointer())
                pieces.append(read(builder, builder.gep(pointer, [column]), columns, count))
            each = LANES // columns
            vectors = [_join(builder, pieces[at : at + each]) for at in range(0, LANES, each)]
            if floats:
                element = vectors[0].type.element
                shift = read(builder, address(context, builder, origin, args[4], column), columns)
                shift = convert(builder, _join(builder, [shift] * each), element)
                factor = convert(builder, spread(builder, args[5], LANES), element)
                vectors = [builder.fmul(builder.fsub(vector, shift), factor) for vector in vectors]
                vectors = [convert(builder, vector, ir.FloatType()) for vector in vectors]
            corner = builder.add(builder.mul(column, I64(TILE)), args[2])
            for offset, vector in enumerate(_transpose(builder, vectors)):
                at = builder.add(corner, I64(offset * TILE))
                write(builder, address(context, builder, tile, args[6], at), vector)

        return types.void(values, ids, types.intp, types.intp, origin, types.float64, tile), generate

    return gather


gather_square = _gatherer(LANES, partial=False)
gather_rest = _gatherer(LANES, partial=True)
gather_four = _gatherer(4, partial=True)


def _pair_products(builder: Any, a: Any, b: Any) -> Any:
    """Each lane holds two int16 values: multiply them pairwise and add, in one instruction on x86."""
    a, b = (builder.bitcast(x, ir.VectorType(ir.IntType(16), TILE)) for x in (a, b))
    if LANES > 4 or "+sse2" in FEATURES:
        name = {16: "avx512.pmaddw.d.512", 8: "avx2.pmadd.wd", 4: "sse2.pmadd.wd"}[LANES]
        return call(builder, f"llvm.x86.{name}", ir.VectorType(I32, LANES), [a, b])
    products = builder.mul(*(builder.sext(x, ir.VectorType(I32, TILE)) for x in (a, b)))
    return builder.add(*(shuffle(builder, products, products, range(odd, TILE, 2)) for odd in (0, 1)))


def _multiplier(count: int) -> Callable[..., Any]:
    @primitive
    def multiply(_: Any, tile: Any, depth: Any, centers: Any, first: Any, start: Any) -> Any:
        """start + tile . center for `count` centers from `first` on, as a tuple of vectors.

        `centers` has shape (any, depth, WIDE), and `first` is a multiple of WIDE.
        """
        result = types.UniTuple(start, count)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            floats = isinstance(start.dtype, types.Float)
            element = args[4].type.element.as_pointer()
            lanes = builder.bitcast(address(context, builder, tile, args[0], I64(0)), element)
            corner = address(context, builder, centers, args[2], builder.mul(args[3], args[1]))
            sums = [cgutils.alloca_once_value(builder, args[4]) for _ in range(count)]
            with cgutils.for_range(builder, args[1]) as loop:
                keep_rolled(builder)
                column = read(builder, builder.gep(lanes, [builder.mul(loop.index, I64(TILE))]), TILE)
                values = builder.gep(corner, [builder.mul(loop.index, I64(WIDE))])
                for c, slot in enumerate(sums):
                    value = spread(builder, builder.load(builder.gep(values, [I64(c)])), TILE)
                    if floats:
                        name = f"llvm.fmuladd.{suffix(column.type)}"
                        grown = call(builder, name, column.type, [column, value, builder.load(slot)])
                    else:
                        pairs = by_register(
                            builder, lambda a, b: _pair_products(builder, a, b), column, value
                        )
                        grown = builder.add(builder.load(slot), pairs)
                    builder.store(grown, slot)
            return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

        return result(tile, types.intp, centers, types.intp, start), generate

    return multiply


multiply_wide = _multiplier(WIDE)
multiply_narrow = _multiplier(NARROW)


@inline
def index_mask(count: int) -> int:
    """The low bits in which `rank` keeps an index below `count`."""
    mask = 1
    while mask < count - 1:
        mask = 2 * mask + 1
    return mask


@inline
def rank(best: Any, second: Any, score: Any, index: int, index_mask: int) -> tuple[Any, Any]:
    """Keep each lane's two lowest keys. A key is a score whose last bits are its center's index."""
    key = (bits_of(score) & ~index_mask) | index
    return minimum(best, key), minimum(second, maximum(best, key))


@inline
def score_of(key: Any, index_mask: int) -> Any:
    """A key's score, rounded down, and 0 in place of a negative one."""
    return from_bits(maximum(key, 0) & ~index_mask)
