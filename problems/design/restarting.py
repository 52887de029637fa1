"""Answers the driver's START, where a layout's kernel draws the starts."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Ints, Streams
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.design.attempt import Attempt
from pcgrl.problems.solving.explorer import Space
from pcgrl.problems.starts.layouts import GoalLayout, address, prepared
from pcgrl.problems.starts.plan import PLAN

_ADDRESS, _BORDER, _PLAN = range(3)  # the entries of a table. The layout's plan fills the rest.
_SPARE_TABLES: list[Ints] = []


@dataclass(frozen=True)
class LaidOut:
    """The `fresh` of a request whose starts are those of `layout`, with no cells kept."""

    in_python: Callable[[], Bytes]
    layout: GoalLayout
    problem: Problem  # with what is `asked`
    stream: Streams

    def __call__(self) -> Bytes:
        return self.in_python()

    def table(self, shape: tuple[int, ...]) -> Ints:
        """Returns the table with which `draw` gives the same starts as calls would."""
        layout, asked = prepared(self.layout, self.problem, shape)
        table, border = _lent_table(), self.problem.border
        table[:_PLAN] = address(layout), -1 if border is None else border
        table[_PLAN:].view(np.uint8)[: len(asked)] = asked
        table[_PLAN:].view(PLAN)["stream"] = self.stream
        return table


def _lent_table() -> Ints:
    """A plan is so large that to clear one would take longer than the rest of a set-up."""
    try:
        whole = _SPARE_TABLES.pop()
    except IndexError:
        whole = np.zeros(_PLAN + PLAN.itemsize // 8, np.int64)
    weakref.finalize(lent := whole[:], _SPARE_TABLES.append, whole)
    return lent


@kernel
def draw(table: Ints, grid: Bytes, space: Space, attempt: Attempt) -> None:
    """Draws a start, and lays the game's border on it."""
    call(table[_ADDRESS], table[_PLAN:].view(PLAN)[0], grid)
    height, width = grid.shape
    for y in range(height if table[_BORDER] >= 0 else 0):
        for x in range(0, width, max(1, width - 1) if 0 < y < height - 1 else 1):
            grid[y, x] = table[_BORDER]
