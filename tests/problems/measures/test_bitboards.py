"""Floods on bitboards, at and around each size where another one takes over."""

import numpy as np
import pytest

from pcgrl import Level, get_problem
from pcgrl.engine import Engine, Task
from pcgrl.problems.measures.floods import new_board
from pcgrl.problems.measures.regions import regions_of
from tests import plain_rules
from tests.conftest import run_python

SHAPES = [
    (1, 1),
    (16, 16),
    (17, 3),
    (2, 17),
    (32, 32),
    (33, 5),
    (4, 33),
    (64, 64),
    (65, 4),
    (3, 65),
]


def plain_figures(rows):
    sizes = sorted(map(len, plain_rules.regions(plain_rules.cells_of(rows, "."))))
    return plain_rules.maze_metrics(rows) | {"stray_cells": sum(min(12, n) for n in sizes[:-1])}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_batch_of_mazes_agrees_with_the_plain_solver(shape):
    solid_shares = np.array([0, 1, 0.1, 0.3, 0.4, 0.5, 0.7, 0.9])[:, None, None]
    engine = Engine(Task.create("binary", size=shape[::-1]), len(solid_shares))
    engine.grids[:] = np.random.default_rng(0).random(engine.grids.shape) < solid_shares
    engine.measure(engine.all_rows)
    for row in engine.all_rows:
        assert engine.metrics_of(row) == plain_figures(engine.level(row).rows)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_regions_with_several_blocking_tiles(shape):
    grid = np.random.default_rng(1).choice([0, 0, 0, 1, 4, 5], shape)
    level = Level(get_problem("zelda"), grid)
    assert level.metrics["regions"] == len(
        plain_rules.regions(plain_rules.cells_of(level.rows, ".b"))
    )


@pytest.mark.parametrize(
    "shape",
    [(1, 1), (1, 62), (4, 62), (4, 63), (256, 1), (8, 8), (16, 16), (7, 11), (13, 20)],
    ids=str,
)
def test_the_regions_of_some_rows_of_a_batch(shape):
    rng, rows = np.random.default_rng(2), np.array([39, *range(0, 38, 2)])
    grids = np.where(
        rng.random((40, *shape)) < np.linspace(0, 1, 40)[:, None, None],
        rng.choice([1, 4], (40, *shape)),
        rng.choice([0, 5], (40, *shape)),
    ).astype(np.uint8)
    found = regions_of(new_board(*shape), grids, rows, 1 << 1 | 1 << 4)
    open_cells = [{(x, y) for y, x in np.argwhere(grids[row] % 5 == 0).tolist()} for row in rows]
    assert found.tolist() == [len(plain_rules.regions(each)) for each in open_cells]


@pytest.mark.slow
def test_a_cpu_without_wide_vectors_gives_the_same(tmp_path):
    script = """
import numpy as np, pcgrl
for side in (14, 30, 64):
    grid = np.random.default_rng(0).random((side, side)) < 0.4
    print(pcgrl.Level(pcgrl.get_problem("binary"), grid).metrics)
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python("-c", script, env=generic) == run_python("-c", script)
