"""A matrix product in vector instructions, which Numba does not find from plain loops.

Its matrices are picked out of flat arrays by tables of places. So one kernel does a convolution,
both its gradients, and a sum over cells, and none of them copies its input.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from pcgrl.core.arrays import Ints, Singles
from pcgrl.kernels.compiler import large_lean_kernel

LANES = 16  # the columns that are summed at once
# These must be the features that key the cache, where an empty text means a generic CPU.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Each row sums in registers of its own, so that no addition waits for the one before. Only AVX-512
# has enough for seven rows of two vectors: elsewhere some would spill, at half the speed.
ROWS_AT_ONCE, _WIDE = (7, 2) if "+avx512f" in _FEATURES else (5, 1)

_INDEX, _VECTOR = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)


def _block_multiplier(vectors: int) -> Any:
    """Returns what `multiply` calls for ROWS_AT_ONCE rows and so many vectors of columns."""

    def typed(context: Any, arrays: Any, lane: Any, floor: Any, carry: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            given = zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True)
            made = [context.make_array(kind)(context, builder, value) for kind, value in given]
            _emit_block(builder, vectors, made, *args[1:])

        return types.void(arrays, types.int64, types.float32, types.float32), emit

    return intrinsic(typed)


def _emit_block(
    builder: Any, vectors: int, arrays: list[Any], lane: Any, floor: Any, carry: Any
) -> None:
    left, rows, shifts, right, terms, bias, out, writes = arrays

    def item(pointer: Any, index: Any) -> Any:
        return builder.load(builder.gep(pointer, [index]))

    def columns(array: Any, index: Any) -> list[Any]:
        first = builder.gep(builder.gep(array.data, [lane]), [index])
        start = builder.bitcast(first, _VECTOR.as_pointer())
        return [builder.gep(start, [_INDEX(each)]) for each in range(vectors)]

    def loaded(pointers: list[Any]) -> list[Any]:
        return [builder.load(each, align=4, typ=_VECTOR) for each in pointers]

    def spread(number: Any) -> Any:
        one = builder.insert_element(_VECTOR(None), number, _INDEX(0))
        return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, LANES)(None))

    def plus_product(total: Any, first: Any, second: Any) -> Any:
        product = builder.fmul(first, second, flags=["contract"])
        return builder.fadd(total, product, flags=["contract"])

    def row_at(row: Any) -> Any:
        """The last row stands in for any past it, so no table depends on the CPU."""
        is_inside = builder.icmp_signed("<", row, rows.nitems)
        return builder.select(is_inside, row, builder.sub(rows.nitems, row.type(1)))

    numbers = [row_at(rows.nitems.type(row)) for row in range(ROWS_AT_ONCE)]
    biases = loaded(columns(bias, _INDEX(0)))
    starts = [builder.gep(left.data, [item(rows.data, row)]) for row in numbers]
    sums = [[cgutils.alloca_once_value(builder, each) for each in biases] for _ in numbers]
    with cgutils.for_range(builder, shifts.nitems) as loop:
        factors = loaded(columns(right, item(terms.data, loop.index)))
        shift = item(shifts.data, loop.index)
        for start, totals in zip(starts, sums, strict=True):
            read = spread(item(start, shift))
            for factor, total in zip(factors, totals, strict=True):
                builder.store(plus_product(builder.load(total), factor, read), total)
    least, share = spread(floor), spread(carry)
    places = [each for row in numbers for each in columns(out, item(writes.data, row))]
    results = loaded([total for totals in sums for total in totals])
    # All are read before any is written, so that a repeated row is not added twice.
    for place, old, total in zip(places, loaded(places), results, strict=True):
        raised = builder.select(builder.fcmp_ordered("<", total, least), least, total)
        builder.store(plus_product(raised, share, old), place, 4)


_multiply_narrow, _multiply_wide = _block_multiplier(1), _block_multiplier(_WIDE)


def aligned(shape: tuple[int, ...], make: Callable[..., Singles] = np.zeros) -> Singles:
    """Returns an array that begins at a cache line, so that no vector lies across two."""
    flat = make(math.prod(shape) + LANES, np.float32)
    return flat[-flat.ctypes.data // 4 % LANES :][: len(flat) - LANES].reshape(shape)


@large_lean_kernel
def multiply(
    left: Singles,
    rows: Ints,
    shifts: Ints,
    right: Singles,
    terms: Ints,
    bias: Singles,
    out: Singles,
    writes: Ints,
    floor: float,
    carry: float,
) -> None:
    """Sets `out[writes[i] + k]` to `carry` times itself plus a sum, which is at least `floor`.

    The sum is `bias[k]` plus `left[rows[i] + shifts[j]] * right[terms[j] + k]` for every `j`.
    `bias` has a whole number of LANES. `out` must hold finite numbers. No bound is checked.
    """
    in_wide_blocks = len(bias) - len(bias) % (_WIDE * LANES)
    for first in range(0, len(rows), ROWS_AT_ONCE):
        arrays = left, rows[first:], shifts, right, terms, bias, out, writes[first:]
        for lane in range(0, in_wide_blocks, _WIDE * LANES):
            _multiply_wide(arrays, lane, floor, carry)
        if in_wide_blocks < len(bias):
            _multiply_narrow(arrays, in_wide_blocks, floor, carry)
