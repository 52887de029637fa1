"""An export draws the starts that an engine does."""

import numpy as np
import pytest

import pcgrl
from pcgrl.core import InputError
from pcgrl.engine import Engine, Task
from pcgrl.engine.keeping import kept_cells
from pcgrl.exporting.making.starts import start_of
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems import get_problem
from pcgrl.problems.portable import goal_table
from pcgrl.problems.starts.furnishing import counted_tiles
from pcgrl.problems.starts.terrain import Terrain

pytestmark = pytest.mark.slow


def assert_draws_as_an_engine(task):
    start, engine = start_of(task), Engine(task, 8)
    engine.seed(5)
    engine.reset()
    grid, locks = np.ones_like(engine.grids[0]), np.ones_like(engine.locks[0])
    for row in range(engine.count):
        start(goal_table(task.metrics(), task.targets), seeded_streams(5, row, 1), grid, locks)
        assert (grid == engine.grids[row]).all()
        assert (locks == engine.locks[row]).all()


@pytest.mark.parametrize(
    "starts", ["task", "generate", "mixed", "lattice", "landscape", Terrain("walls", counted_tiles)]
)
def test_plain_starts(starts):
    assert_draws_as_an_engine(Task.create("zelda", starts=starts))


def test_kept_cells_pins_and_a_border():
    game = get_problem("zelda").changed(border=1)
    task = Task.create(game, size="7x5", starts="generate", pins={"key": 1, "bat": 2})
    rows = ["~" * 7, "~@#~~~~", *["~" * 7] * 3]
    assert_draws_as_an_engine(task.with_sketch(kept_cells(game, rows)))


def test_starts_in_python_are_refused():
    class Own(type(get_problem("maze"))):
        def draw_starts(self, grids, locks, streams, rows):
            grids[rows] = 0

    drawn = pcgrl.starts.FromFunction(lambda rng, size: np.zeros(size[::-1], int))
    for task in Task.create(Own(), starts="generate"), Task.create("maze", starts=drawn):
        with pytest.raises(InputError, match=r"plain Python.*--starts"):
            start_of(task)
