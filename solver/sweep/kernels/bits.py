"""Bit tricks: population counts, and `Lanes`, 16 rows of 32 bits that the CPU's vector unit handles at once."""

import operator
from collections.abc import Callable
from typing import Any, Protocol, Self

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from solver.arrays import Array
from solver.sweep.kernels.jit import inline

ROWS, COLUMNS = 16, 32


class Lanes(Protocol):
    """512 bits. They exist only inside kernels."""

    def __and__(self, other: Self) -> Self: ...
    def __or__(self, other: Self) -> Self: ...
    def __xor__(self, other: Self) -> Self: ...


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES, _ROW = _LanesType(), ir.IntType(COLUMNS)
_VECTOR = ir.VectorType(_ROW, ROWS)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic of one, two or three arguments, whose LLVM code `emit(builder, *arguments)` writes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(kind := signature.args[0], types.Array):
            return emit(builder, *values)
        words = _checked_words(context, builder, kind, values[0], values[1])
        return emit(builder, words, *values[1:])

    def widen(kind: Any) -> Any:
        return types.int64 if isinstance(kind, types.Integer) else kind

    typers = (
        lambda _, a: (result(widen(a)), generate),
        lambda _, a, b: (result(widen(a), widen(b)), generate),
        lambda _, a, b, c: (result(widen(a), widen(b), widen(c)), generate),
    )
    return intrinsic(typers[emit.__code__.co_argcount - 2])


def _checked_words(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    """The data of an array for a raw load or store. `NUMBA_BOUNDSCHECK` covers all the rows that it touches."""
    if kind.dtype != types.uint32 or kind.layout != "C" or not kind.aligned:
        raise TypeError(f"lanes are kept in contiguous arrays of uint32, not in {kind}")
    words = context.make_array(kind)(context, builder, array)
    for row in (0, ROWS - 1) if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, builder.add(at, at.type(row)), words.nitems)
    return words.data


def _emit_splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), builder.trunc(value, _ROW), _ROW(0))
    return builder.shuffle_vector(first, first, _VECTOR([0] * ROWS))


def _emit_address(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _emit_store(builder: Any, data: Any, at: Any, lanes: Any) -> Any:
    builder.store(lanes, _emit_address(builder, data, at), align=4)
    return at


def _emit_funnel(builder: Any, low: Any, high: Any, by: Any) -> Any:
    shift = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), "llvm.fshr.v16i32")
    return builder.call(shift, [high, low, _emit_splat(builder, by)])


def _emit_any(builder: Any, lanes: Any) -> Any:
    rows = builder.bitcast(builder.icmp_unsigned("!=", lanes, _VECTOR(None)), ir.IntType(ROWS))
    return builder.icmp_unsigned("!=", rows, rows.type(0))


# The number of set bits, and the place of the lowest: one instruction each.
popcount: Callable[[int], int] = _instruction(types.int64, lambda builder, word: builder.ctpop(word))
lowest_bit: Callable[[int], int] = _instruction(types.int64, lambda builder, word: builder.cttz(word, cgutils.true_bit))
# As `int.bit_length`: a logarithm in one instruction.
bit_length: Callable[[int], int] = _instruction(
    types.int64, lambda builder, word: builder.sub(word.type(64), builder.ctlz(word, cgutils.false_bit))
)
# The low 64 bits of a product. The compiler assumes that numba's own `*` never overflows.
wrapped_product: Callable[[int, int], int] = _instruction(types.int64, lambda builder, a, b: builder.mul(a, b))
# The same 32 bits in every row.
splat: Callable[[int], Lanes] = _instruction(_LANES, _emit_splat)
# Sixteen consecutive words of a contiguous uint32 array, at any flat index.
load: Callable[[Array, int], Lanes] = _instruction(
    _LANES, lambda builder, data, at: builder.load(_emit_address(builder, data, at), align=4)
)
store: Callable[[Array, int, Lanes], int] = _instruction(types.int64, _emit_store)
# In each row, the 32 bits that start `by` bits into `low` and run on into `high`.
funnel: Callable[[Lanes, Lanes, int], Lanes] = _instruction(_LANES, _emit_funnel)
any_set: Callable[[Lanes], bool] = _instruction(types.boolean, _emit_any)


def _define_operator(symbol: Callable[[Any, Any], Any], emit: Callable[..., Any]) -> None:
    instruction = _instruction(_LANES, emit)
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: instruction(a, b)) if a == b == _LANES else None
    )


_define_operator(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define_operator(operator.or_, lambda builder, a, b: builder.or_(a, b))
_define_operator(operator.xor, lambda builder, a, b: builder.xor(a, b))

# A count for each lane, bit-sliced: element k holds bit k of all 512 counts.
Counters = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]
COUNTER_BITS = 8


@inline
def zero_counters() -> Counters:
    zero = splat(0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inline
def _full_add(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return a ^ b ^ c, (a & b) | (c & (a ^ b))


@inline
def add_four(counts: Counters, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Counters:
    """Adds four bits to each lane's count. Carry-save adders let them share one ripple through the high bits."""
    ones, first_two = _full_add(counts[0], a, b)
    ones, second_two = _full_add(ones, c, d)
    twos, c2 = _full_add(counts[1], first_two, second_two)
    c3 = c2 & counts[2]
    c4 = c3 & counts[3]
    c5 = c4 & counts[4]
    c6 = c5 & counts[5]
    c7 = c6 & counts[6]
    return ones, twos, counts[2] ^ c2, counts[3] ^ c3, counts[4] ^ c4, counts[5] ^ c5, counts[6] ^ c6, counts[7] ^ c7


@inline
def at_least(counts: Counters, bound: int) -> Lanes:
    """The lanes whose count reaches `bound`, which is at most 255."""
    reached = splat(-1)
    for k in range(COUNTER_BITS):
        free = splat(((max(bound, 0) >> k) & 1) - 1)  # all ones where the bound's bit is 0
        reached = (counts[k] & reached) | (free & (counts[k] | reached))
    return reached


@inline
def highest(counts: Counters, among: Lanes) -> tuple[int, Lanes]:
    """The highest count among the given lanes, and the lanes that have it."""
    value = 0
    for k in range(COUNTER_BITS - 1, -1, -1):
        if any_set(among & counts[k]):
            value, among = value | (1 << k), among & counts[k]
    return value, among


@inline
def doubled(half: int) -> int:
    """Each of the low 16 bits twice, side by side: a row of lanes on a grid twice as fine."""
    half &= 0xFFFF
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        half = (half | (half << shift)) & mask
    return half | (half << 1)


def halved(pairs: Array) -> Array:
    """Each pair of neighbouring bits of uint32 words merged into one, in the low 16 bits."""
    words: Array = (pairs | (pairs >> 1)) & 0x55555555
    for shift, mask in ((1, 0x33333333), (2, 0x0F0F0F0F), (4, 0x00FF00FF), (8, 0x0000FFFF)):
        words = (words | (words >> shift)) & mask
    return words
