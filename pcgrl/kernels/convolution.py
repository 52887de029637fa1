"""A convolution in vector instructions. Numba does not find them from plain loops."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from pcgrl.core.arrays import Ints
from pcgrl.kernels.compiler import large_lean_kernel

Singles = NDArray[np.float32]

LANES = 16  # the channels that are summed at once
CELLS_AT_ONCE = 7  # each has its own register, so that no addition waits for the one before

_INDEX, _VECTOR = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)


def packed(weight: Singles, bias: Singles) -> Singles:
    """Returns `weight[output, ...]` as `[block, term, lane]`, with `bias` as the last term."""
    terms = np.column_stack([weight.reshape(len(weight), -1), bias])
    whole = np.zeros((-(-len(terms) // LANES) * LANES, terms.shape[1]), np.float32)
    whole[: len(terms)] = terms
    return np.ascontiguousarray(whole.reshape(-1, LANES, terms.shape[1]).swapaxes(1, 2))


def _define(typed: Any) -> Any:
    return intrinsic(typed)


@_define
def _sum_terms(context: Any, arrays: Any, lane: Any, floor: Any, carry: Any) -> Any:
    """Does the work of `convolve` for a few cells, and the channels from `lane` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        given = zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True)
        source, target, places, shifts, terms = (
            context.make_array(kind)(context, builder, value) for kind, value in given
        )

        def item(pointer: Any, index: Any) -> Any:
            return builder.load(builder.gep(pointer, [index]))

        def lanes_at(pointer: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(pointer, [index]), _VECTOR.as_pointer())

        def term(number: Any) -> Any:
            index = builder.mul(number, number.type(LANES))
            return builder.load(lanes_at(terms.data, index), align=4, typ=_VECTOR)

        def spread(number: Any) -> Any:
            one = builder.insert_element(_VECTOR(None), number, _INDEX(0))
            return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, LANES)(None))

        def plus_product(total: Any, first: Any, second: Any) -> Any:
            product = builder.fmul(first, second, flags=["contract"])
            return builder.fadd(total, product, flags=["contract"])

        starts = [item(places.data, _INDEX(cell)) for cell in range(CELLS_AT_ONCE)]
        cells = [builder.gep(source.data, [start]) for start in starts]
        sums = [cgutils.alloca_once_value(builder, term(shifts.nitems)) for _ in cells]
        with cgutils.for_range(builder, shifts.nitems) as loop:
            weights, shift = term(loop.index), item(shifts.data, loop.index)
            for cell, total in zip(cells, sums, strict=True):
                read = spread(item(cell, shift))
                builder.store(plus_product(builder.load(total), weights, read), total)
        least, share = spread(args[2]), spread(args[3])
        for start, total in zip(starts, map(builder.load, sums), strict=True):
            index = builder.add(start, args[1])
            raised = builder.select(builder.fcmp_ordered("<", total, least), least, total)
            before = builder.load(lanes_at(source.data, index), align=4, typ=_VECTOR)
            builder.store(plus_product(raised, share, before), lanes_at(target.data, index), 4)

    return types.void(arrays, types.int64, types.float32, types.float32), emit


@large_lean_kernel
def convolve(
    source: Singles,
    target: Singles,
    places: Ints,
    shifts: Ints,
    weights: Singles,
    floor: float,
    carry: float,
) -> None:
    """Sets each cell of `target` to `max(floor, weighted sum) + carry * source`.

    Both are flat, and have room for whole blocks of channels in every cell. No bound is checked.

    Args:
        source: The cells to read, inside a margin of zeros.
        target: The cells to write, laid out in the same way.
        places: Where each cell begins. Repeat one, to make them a multiple of CELLS_AT_ONCE.
        shifts: Where each term's input lies, counted from the cell's beginning.
        weights: From `packed`.
        floor: 0 gives a ReLU.
        carry: 1 gives a residual layer.
    """
    for block in range(len(weights)):
        for first in range(0, len(places), CELLS_AT_ONCE):
            arrays = source, target, places[first:], shifts, weights[block]
            _sum_terms(arrays, block * LANES, floor, carry)
