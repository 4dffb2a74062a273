"""Bit, vector and memory operations that Python cannot spell.

They use LLVM's generic vector types, so one definition becomes SSE2, AVX2, AVX-512 or NEON.
Bit i of a mask describes byte i.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from howdah.kernels.source.language import I8, I32, I64, Builder, Value, pointer_to, primitive

_FALSE = ir.IntType(1)(0)


@primitive
def address_of(builder: Builder, pointer: Value) -> Value:
    return pointer


@primitive
def trailing_zeros(builder: Builder, bits: Value) -> Value:
    return builder.cttz(bits, _FALSE)


@primitive
def leading_zeros(builder: Builder, bits: Value) -> Value:
    return builder.ctlz(bits, _FALSE)


@primitive
def count_ones(builder: Builder, bits: Value) -> Value:
    return builder.ctpop(bits)


@primitive
def swap_bytes(builder: Builder, word: Value) -> Value:
    return builder.bswap(word)


@primitive
def shift_right(builder: Builder, bits: Value, distance: Value) -> Value:
    """Like `>>`, but zeros come in at the top."""
    return builder.lshr(bits, distance)


@primitive
def low_bits(builder: Builder, count: Value) -> Value:
    """A mask of the lowest `count` bits; all of them from 64 up."""
    some = builder.not_(builder.shl(I64(-1), count))
    return builder.select(builder.icmp_signed("<", count, I64(64)), some, I64(-1))


@primitive
def lesser(builder: Builder, left: Value, right: Value) -> Value:
    return builder.select(builder.icmp_signed("<", left, right), left, right)


@primitive
def greater(builder: Builder, left: Value, right: Value) -> Value:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


@primitive
def choose(builder: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    """A conditional move, for conditions that the processor would mispredict."""
    chosen = builder.select(builder.icmp_signed("!=", condition, I64(0)), if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@primitive
def mix(builder: Builder, left: Value, right: Value) -> Value:
    """The two halves of the 128-bit product, xored: each bit of the result depends on most bits of both."""
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.xor(builder.trunc(product, I64), builder.trunc(builder.lshr(product, wide(64)), I64))


@primitive
def prefetch(builder: Builder, address: Value) -> None:
    signature = ir.FunctionType(ir.VoidType(), [I8.as_pointer(), I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer_to(builder, address, I8), I32(0), I32(3), I32(1)])


@primitive
def move_bytes(builder: Builder, target: Value, source: Value, size: Value) -> None:
    """Copy exactly `size` bytes; the two places may overlap."""
    cgutils.raw_memmove(builder, pointer_to(builder, target, I8), pointer_to(builder, source, I8), size, 1)


@primitive
def zero_bytes(builder: Builder, target: Value, size: Value) -> None:
    cgutils.memset(builder, pointer_to(builder, target, I8), size, 0)


@primitive
def copy_32_bytes(builder: Builder, target: Value, source: Value) -> None:
    _store(builder, target, _load(builder, source, I8, 32))


@primitive
def bytes_equal(builder: Builder, text: Value, byte: Value) -> Value:
    """The mask of those of 64 bytes that equal `byte`."""
    vector = _load(builder, text, I8, 64)
    return _mask(builder, builder.icmp_unsigned("==", vector, _repeat(builder, byte, vector.type)))


@primitive
def bytes_between(builder: Builder, text: Value, low: Value, high: Value) -> Value:
    """The mask of those of 64 bytes that lie from `low` to `high`, both included."""
    return _mask(builder, _between(builder, _load(builder, text, I8, 64), low, high))


@primitive
def high_bytes(builder: Builder, text: Value) -> Value:
    """The mask of those of 64 bytes that are not ASCII."""
    vector = _load(builder, text, I8, 64)
    return _mask(builder, builder.icmp_signed("<", vector, vector.type(None)))


@primitive
def bytes_differing(builder: Builder, left: Value, right: Value) -> Value:
    """The mask of those of 32 bytes in which two texts differ."""
    return _mask(builder, builder.icmp_unsigned("!=", _load(builder, left, I8, 32), _load(builder, right, I8, 32)))


@primitive
def lower_32_bytes(builder: Builder, text: Value) -> None:
    vector = _load(builder, text, I8, 32)
    lowered = builder.or_(vector, _repeat(builder, I64(0x20), vector.type))
    _store(builder, text, builder.select(_between(builder, vector, I64(ord("A")), I64(ord("Z"))), lowered, vector))


@primitive
def widen_8_bytes(builder: Builder, target: Value, source: Value, addend: Value) -> None:
    """Store eight bytes as eight 32-bit integers, each plus `addend`."""
    vector = builder.zext(_load(builder, source, I8, 8), ir.VectorType(I32, 8))
    _store(builder, target, builder.add(vector, _repeat(builder, addend, vector.type)))


@primitive
def count_below(builder: Builder, words: Value, limit: Value) -> Value:
    """How many of 16 words are less than `limit`."""
    vector = _load(builder, words, I64, 16)
    return builder.ctpop(_mask(builder, builder.icmp_signed("<", vector, _repeat(builder, limit, vector.type))))


def _load(builder: Builder, address: Value, element: Any, lanes: int) -> Value:
    return builder.load(pointer_to(builder, address, ir.VectorType(element, lanes)), align=1)


def _store(builder: Builder, address: Value, vector: Value) -> None:
    builder.store(vector, pointer_to(builder, address, vector.type), align=1)


def _repeat(builder: Builder, value: Value, vector_type: Any) -> Value:
    first = builder.insert_element(vector_type(None), builder.trunc(value, vector_type.element), I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, vector_type.count)(None))


def _between(builder: Builder, vector: Value, low: Value, high: Value) -> Value:
    moved = builder.sub(vector, _repeat(builder, low, vector.type))
    return builder.icmp_unsigned("<=", moved, _repeat(builder, builder.sub(high, low), vector.type))


def _mask(builder: Builder, flags: Value) -> Value:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), I64)
