import gc

import numpy as np
import pytest

from pcgrl.exporting.freezing import Frozen
from pcgrl.kernels.addresses import call, call_or
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel


@kernel
def weigh(number, column, more):
    factor, (is_on, small) = more
    if number < 0:
        raise ValueError("below zero")
    column[0] += 1
    return int(number * factor + column[1] + is_on + small)


@kernel
def relay(number, inner, table):
    return call(inner, number) + call_or(-1000, table[0], -number)


def nested():
    table = np.array([[0, 7], [30, 9], [0, 0]])
    inner = Bound(weigh, (0,), table[:, 0], (2.5, (True, np.int32(-3))))
    hidden = Bound(weigh, (0,), table[::-1, 1], (1.0, (False, np.int32(0))))
    return table, Bound(relay, (0,), inner, np.array([int(hidden)]), keeps=hidden)


def test_a_bound_kernel_gets_its_tables_in_place():
    table, outer = nested()
    gc.collect()
    assert outer(4) == (10 + 30 + 1 - 3) - 1000
    assert outer(0) == (30 + 1 - 3) + 9
    assert table.tolist() == [[2, 7], [30, 9], [0, 1]]
    with pytest.raises(ValueError, match="below zero"):
        outer(-1)


def test_a_frozen_program_shares_its_memory_and_holds_no_address():
    (table, outer), (other, twin) = nested(), nested()
    frozen = Frozen({"go": outer}, {"table": table})
    assert len(frozen.kernels) == 2
    words = frozen.memory.view(np.int64)
    assert words[frozen.places["table"] // 8 :][:6].tolist() == [0, 7, 30, 9, 0, 0]
    assert np.count_nonzero(words) == 3
    again = Frozen({"go": twin}, {"table": other})
    assert (again.glue, again.memory.tolist()) == (frozen.glue, frozen.memory.tolist())
