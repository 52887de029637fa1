"""The table of the kinds of metric, and how one metric is measured and explained."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from pcgrl.core import Metric, Problem, Range
from pcgrl.core.errors import counted
from pcgrl.core.metric import ANY, UNKNOWN
from pcgrl.problems.metrics import chance, layout, mechanics
from pcgrl.problems.metrics.play_kinds import read_plays
from pcgrl.problems.metrics.reader import MOST_EFFECTS
from pcgrl.problems.metrics.reading import Reading
from pcgrl.problems.metrics.table import Reader, is_compiled, row_of
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.findings import Inspection
from pcgrl.problems.solving.plays import CAPPED, no_plays

ONE, ALL = Range(1, 1), Range(100, 100)
NO_SLACK = "there is no win with slack"
_MOST_LISTED = 4


class Kind(NamedTuple):
    """What a metric of one kind has by default."""

    keys: str  # those of its entry in a game file. One that ends with ? may be left out.
    weight: float
    target: Range
    scales_with: Literal["length", "area"] | None = None
    fault: str = ""  # what is said of a cell that is at fault
    is_searched: bool = True  # it explores plays, and so can reach a cap


_of_grid = functools.partial(Kind, is_searched=False)
KINDS = {
    "count": _of_grid("tiles", 2, ANY, "area"),
    "regions": _of_grid("", 3, ONE),
    "route": Kind("through", 0.5, Range(1), "length"),
    "solution_length": Kind("", 0.5, Range(1), "length"),
    "jumps": Kind("through?", 1, ANY, "length"),
    "nearest": Kind("from to", 1, ANY, "length"),
    "longest_path": _of_grid("", 1, Range(1), "length"),
    "on_ground": _of_grid("tiles", 0.2, ALL, fault="is not on the ground"),
    "symmetry": _of_grid("tiles? axis?", 0.5, ALL),
    "reachable": Kind("tiles", 0.03, ALL, fault="is out of reach"),
    "needs": Kind("tiles? mechanics?", 4, ANY, fault="is not needed"),
    "uses": Kind("tiles? mechanics?", 1, Range(1)),
    "dead_ends": Kind("", 0.2, Range(0, 0), fault="the player can be stuck"),
    "detour": Kind("tiles", 0.5, Range(1), "length", "takes a detour of {moves}"),
    "win_chance": Kind("one_in", 0.2, Range(0, 100)),
    "in_doorway": _of_grid("tiles", 0.05, ALL, fault="is not in a doorway"),
}
_IN_PYTHON: dict[str, Callable[[Inspection, Metric], Reading]] = {
    "needs": mechanics.needs,
    "uses": mechanics.uses,
    "win_chance": chance.win_chance,
    "solution_length": lambda look, _: Reading(len(look.shortest_win or "")),
}


def read(look: Inspection, metric: Metric) -> Reading:
    """Measures a metric whose `kind` is one of KINDS.

    Past a search's cap it is UNKNOWN, or 0 if it is the length of the win.
    """
    problem, grid = look.problem, look.grid
    if not KINDS[metric.kind].is_searched:
        return layout.of_grid(look, metric)
    if not is_compiled(problem, metric):
        try:
            if (found := _read_by_move(look, metric)).value != CAPPED:
                return found
        except CapReachedError:
            pass
        return Reading(0 if metric.name == problem.win_metric else UNKNOWN)
    value, faults = np.zeros(1, np.int64), np.zeros((1, grid.size + MOST_EFFECTS), bool)
    _reader(problem, metric).measure(grid, value, None, faults)
    if metric.kind != "needs":
        return Reading(int(value[0]), np.flatnonzero(faults).tolist())
    idle = np.flatnonzero(faults[0, grid.size :]).tolist()
    tiles = [each for each in mechanics.effects_of(problem, metric) if isinstance(each, int)]
    numbers = [*tiles, *range(len(problem.tiles), len(problem.tiles) + len(metric.mechanics))]
    return Reading(int(value[0]), [numbers[each] for each in idle])


@functools.lru_cache(maxsize=256)
def _reader(problem: Problem, metric: Metric) -> Reader:
    return Reader(problem, {0: metric})


def _read_by_move(look: Inspection, metric: Metric) -> Reading:
    if metric.kind in _IN_PYTHON:
        return _IN_PYTHON[metric.kind](look, metric)
    (row, stops), faults = row_of(look.problem, metric), np.zeros(look.grid.size, bool)
    try:
        plays = look.plays
    except CapReachedError:  # a level may lack the tiles, and then needs no plays
        plays = no_plays()
    value = read_plays(row, stops, look.grid.copy(), plays, faults)
    return Reading(value, np.flatnonzero(faults).tolist())


def explain(look: Inspection, metric: Metric) -> list[str]:
    """Returns what is wrong with any `metric` and where, in at most a few phrases."""
    if metric.kind not in KINDS or not KINDS[metric.kind].fault:
        return []
    value, faults = read(look, metric)
    if faults and KINDS[metric.kind].is_searched and look.shortest_win is None:
        exactly = look.problem.solve(look.grid.copy()).status != "unplayable"
        return [NO_SLACK if exactly else "the level cannot be won"]
    said = list(_phrases(look, metric, value, faults[:_MOST_LISTED]))
    more = len(faults) - _MOST_LISTED
    return [*said, f"and {more} more"] if more > 0 else said


def _phrases(look: Inspection, metric: Metric, value: int, faults: Sequence[int]) -> Iterator[str]:
    def name(tile: int) -> str:
        return look.problem.tiles[tile].name.replace("_", " ")

    wrong = KINDS[metric.kind].fault.format(moves=counted(value, "move"))
    for fault in faults:
        x, y = look.place_of(fault)
        if metric.kind == "needs" and fault >= len(look.problem.tiles):
            mechanic = metric.mechanics[fault - len(look.problem.tiles)]
            yield f"the {mechanic.replace('_', ' ')} {wrong}"
        elif metric.kind == "needs":
            yield (
                f"the {name(fault)} {wrong}" if fault in look.grid else f"there is no {name(fault)}"
            )
        elif metric.kind == "dead_ends":
            yield f"{wrong} " * (fault == faults[0]) + f"at {x},{y}"
        else:
            yield f"the {name(look.grid[y, x])} at {x},{y} {wrong}"
