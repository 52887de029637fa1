"""`extend`: a game with more metrics, written in plain Python, with Numba, or as tables."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.tuning import IN_PYTHON
from pcgrl.problems import get_problem
from pcgrl.problems.custom.extended import Extended, Extra
from pcgrl.problems.custom.extension import extra_of
from pcgrl.problems.custom.gamefile import checked_metrics
from pcgrl.problems.game import seen_as_floats


def extend(
    base: str | Problem,
    name: str,
    metrics: Mapping[Any, Callable[[Bytes], float] | Mapping[str, Any]],
) -> Problem:
    """Returns a game with more metrics.

    Args:
        base: The game, or its name or file.
        name: The new game's name.
        metrics: For each `Metric`, a function of one level's `grid[y, x]`, which may return a
            float and may use chance. One that is compiled with `numba.njit` is run over whole
            batches in compiled code. Or, for each name, a table as in a game file, such as
            `{"stuck": {"kind": "dead_ends"}}`.

    Raises:
        InputError: A table is wrong.
    """
    game = get_problem(base)
    entries = checked_metrics(game, {k: v for k, v in metrics.items() if not callable(v)})
    functions = {key.name: each for key, each in metrics.items() if callable(each)}
    floats = seen_as_floats(game, lambda grid: {name: f(grid) for name, f in functions.items()})
    extras = [
        Extra(replace(key, fractional=True) if key.name in floats else key, _batched(each), each)
        if callable(each)
        else extra_of(game, key, entries[key])
        for key, each in metrics.items()
    ]
    extended = Extended(game, extras)
    extended.name = name
    is_compiled = all(callable(each) and is_jitted(each) for each in metrics.values())
    if not (is_compiled or game.tuning.has_slow_rules):
        extended.tuning = replace(game.tuning, **IN_PYTHON)
    return extended


def _batched(function: Callable[[Bytes], float]) -> Callable[[Bytes, Ints], Any]:
    def each_row(grids: Bytes, rows: Ints) -> Any:
        return np.array([function(grids[row]) for row in rows])

    if is_jitted(function):
        return cast(Callable[[Bytes, Ints], Any], numba.njit(each_row))
    return lambda grids, rows: [function(grid) for grid in grids[rows]]
