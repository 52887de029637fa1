import numpy as np
import pytest

from pcgrl.kernels.streams import fill_uniform, seeded_streams, uniform


@pytest.mark.parametrize("count", [0, 1, 25, 197])
def test_many_numbers_at_once_are_those_drawn_one_by_one(count):
    together, singly, numbers = seeded_streams(7, 0, 3), seeded_streams(7, 0, 3), np.empty(count)
    fill_uniform(together, 1, numbers)
    assert numbers.tolist() == [uniform(singly, 1) for _ in range(count)]
    assert together.tolist() == singly.tolist()
