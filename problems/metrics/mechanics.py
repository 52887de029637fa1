"""The kinds of metric that ask whether mechanics matter, where the rules are not compiled."""

from pcgrl.core import Metric, Problem
from pcgrl.problems.metrics.reading import Reading
from pcgrl.problems.solving.by_move import can_win, fewest_changed
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.findings import Inspection, player_without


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
        if not _is_needed(look, effect)
    ]
    return Reading(len(asked) - len(idle), idle)


def _is_needed(look: Inspection, effect: Effect) -> bool:
    if (known := look.problem.needs_rule(look.grid, effect)) is not None:
        return known
    if not (isinstance(effect, str) or effect in look.grid) or look.shortest_win is None:
        return False
    return not can_win(player_without(look.problem, look.grid, [effect]))


def uses(look: Inspection, metric: Metric) -> Reading:
    """Returns the fewest moves, in any win, that would have ended otherwise without them all."""
    problem, grid, effects = look.problem, look.grid, effects_of(look.problem, metric)
    if (known := problem.uses_of_rules(grid, effects)) is not None or look.shortest_win is None:
        return Reading(known or 0)
    return Reading(fewest_changed(*(player_without(problem, grid, off) for off in ((), effects))))
