"""Starts that a user's own function draws, one level at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcgrl.core import InputError, Level, Problem, Size, Starts
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.streams import below


@dataclass(frozen=True)
class FromFunction(Starts):
    """Calls `function(rng, size)` for each start.

    Attributes:
        function: It takes a NumPy random generator and a `Size`, and returns a level of that
            size: rows of text, or tile numbers as `[y, x]`.
    """

    function: Callable[[np.random.Generator, Size], Any]

    def draw(
        self, problem: Problem, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        size = Size(*grids.shape[:0:-1])
        for row in rows:
            drawn = self.function(np.random.default_rng(below(streams, row, 2**53)), size)
            is_text = np.asarray(drawn).dtype.kind == "U"
            level = Level.from_rows(problem, drawn) if is_text else Level(problem, drawn)
            if level.size != size:
                raise InputError(f"the function drew a start of {level.size}, and not of {size}")
            grids[row] = level.grid
