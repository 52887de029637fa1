"""The table of the kinds of metric, by which any game's level is measured and explained."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from pcgrl.core import Metric, Range
from pcgrl.core.errors import counted
from pcgrl.core.metric import ANY, UNKNOWN
from pcgrl.problems.metrics import chance, layout, mechanics, routes
from pcgrl.problems.metrics.reading import Reading
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.findings import Inspection

ONE, ALL = Range(1, 1), Range(100, 100)
NO_SLACK = "there is no win with slack"
_MOST_LISTED = 4


class Kind(NamedTuple):
    """How a kind of metric is measured, and what a metric of it has by default."""

    measure: Callable[[Inspection, Metric], Reading]
    keys: str  # those of its entry in a game file. One that ends with ? may be left out.
    weight: float
    target: Range
    scales_with: Literal["length", "area"] | None = None
    fault: str = ""  # what is said of a cell that is at fault

    @property
    def is_searched(self) -> bool:
        """Whether it explores plays, and so can reach a cap."""
        return self.measure.__module__ != layout.__name__


KINDS = {
    "count": Kind(layout.of_grid, "tiles", 2, ANY, "area"),
    "regions": Kind(layout.of_grid, "", 3, ONE),
    "route": Kind(routes.route, "through", 0.5, Range(1), "length"),
    "solution_length": Kind(routes.solution_length, "", 0.5, Range(1), "length"),
    "jumps": Kind(routes.jumps, "through?", 1, ANY, "length"),
    "nearest": Kind(routes.route, "from to", 1, ANY, "length"),
    "longest_path": Kind(layout.of_grid, "", 1, Range(1), "length"),
    "on_ground": Kind(layout.of_grid, "tiles", 0.2, ALL, fault="is not on the ground"),
    "symmetry": Kind(layout.of_grid, "tiles? axis?", 0.5, ALL),
    "reachable": Kind(mechanics.reachable, "tiles", 0.03, ALL, fault="is out of reach"),
    "needs": Kind(mechanics.needs, "tiles? mechanics?", 4, ANY, fault="is not needed"),
    "uses": Kind(mechanics.uses, "tiles? mechanics?", 1, Range(1)),
    "dead_ends": Kind(mechanics.dead_ends, "", 0.2, Range(0, 0), fault="the player can be stuck"),
    "detour": Kind(mechanics.detour, "tiles", 0.5, Range(1), "length", "takes a detour of {moves}"),
    "win_chance": Kind(chance.win_chance, "one_in", 0.2, Range(0, 100)),
    "in_doorway": Kind(layout.of_grid, "tiles", 0.05, ALL, fault="is not in a doorway"),
}


def read(look: Inspection, metric: Metric) -> Reading:
    """Measures a metric whose `kind` is one of KINDS.

    Past a search's cap it is UNKNOWN, or 0 if it is the length of the win.
    """
    try:
        return KINDS[metric.kind].measure(look, metric)
    except CapReachedError:
        return Reading(0 if metric.name == look.problem.win_metric else UNKNOWN)


def explain(look: Inspection, metric: Metric) -> list[str]:
    """Returns what is wrong with any `metric` and where, in at most a few phrases."""
    if metric.kind not in KINDS or not KINDS[metric.kind].fault:
        return []
    value, faults = read(look, metric)
    if faults and KINDS[metric.kind].is_searched and not look.near_plays.can_win:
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
