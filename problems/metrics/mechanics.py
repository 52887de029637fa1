"""The kinds of metric that ask whether a game's mechanics matter in a level."""

import numpy as np

from pcgrl.core import Metric, Problem
from pcgrl.problems.metrics.reading import Reading, per_cent
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.findings import Inspection


def effects_of(problem: Problem, metric: Metric) -> list[Effect]:
    """Returns what a metric switches off: the numbers of its tiles, and its mechanics."""
    tiles = [number for number, tile in enumerate(problem.tiles) if tile.name in metric.tiles]
    return [*tiles, *metric.mechanics]


def needs(look: Inspection, metric: Metric) -> Reading:
    """Counts the kinds of tile, and the mechanics, without which the level can no longer be won."""
    asked, tiles = effects_of(look.problem, metric), len(look.problem.tiles)
    idle = [
        tiles + metric.mechanics.index(effect) if isinstance(effect, str) else effect
        for effect in asked
        if not look.needs(effect)
    ]
    return Reading(len(asked) - len(idle), idle)


def uses(look: Inspection, metric: Metric) -> Reading:
    """Returns the fewest moves, in any win, that would have ended otherwise without them all."""
    return Reading(look.uses(effects_of(look.problem, metric)))


def dead_ends(look: Inspection, metric: Metric) -> Reading:
    """Counts the cells where the player can stand, alive, with no way left to win."""
    cells = np.flatnonzero(look.plays.dead_ends).tolist()
    return Reading(len(cells), cells)


def reachable(look: Inspection, metric: Metric) -> Reading:
    """Returns the per cent of the tiles that some winning play touches."""
    return per_cent(look.cells_of(metric.tiles), look.plays.moves_through)


def detour(look: Inspection, metric: Metric) -> Reading:
    """Returns the fewest extra moves of a win that touches one of the tiles.

    A cell that no win touches has no detour, and is left to `reachable`.
    """
    lengths = {cell: look.plays.moves_through(cell) for cell in look.cells_of(metric.tiles)}
    least, win = min(filter(None, lengths.values()), default=0), look.plays.best_win
    if not least or win is None:
        return Reading(0)
    return Reading(least - len(win), [cell for cell, moves in lengths.items() if moves == least])
