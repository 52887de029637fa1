"""A game's `measure` as one kernel, which search can call with no Python."""

from collections.abc import Callable
from typing import Any

from pcgrl.core.arrays import Bytes
from pcgrl.core.problem import Problem

GAVE_UP = -1
# A kernel, and its arguments after (grids, rows, values). It returns None, or else a whole number:
# GAVE_UP where `measure` returns True.
Measuring = tuple[Callable[..., int | None], tuple[Any, ...]]


def measuring_of(problem: Problem, no_planes: Bytes) -> Measuring | None:
    """Returns the game's `measuring`, unless it has none or `measure` has been changed since."""
    for each in (problem, *type(problem).__mro__):
        if "measuring" in vars(each):
            found: Measuring | None = problem.measuring(no_planes)  # type: ignore[attr-defined]
            return found
        if "measure" in vars(each):
            break
    return None
