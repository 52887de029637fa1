"""The referee of a game that `route_search` solves."""

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.problem import Problem
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.games.referees.parts import written
from pcgrl.problems.refereeing.playing import play_of
from pcgrl.problems.rules.route_search import best_win
from pcgrl.problems.rules.rule_table import next_start, unpacked
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving.graph import NO_CELL


def route_referee(problem: Problem, rules: TileRules, single: int, measure: Bound) -> p.Referee:
    """Returns the referee. A win needs exactly one of each tile that has a bit in `single`."""
    table = rules.through(rules.starts, rules.stops.tolist(), single).explorer.table
    return play_of(problem, rules).referee(measure, Bound(_solve, (p.GRID, p.MOVES, 0), table))


@kernel
def _solve(grid: Bytes, moves: Bytes, cap: int, table: Ints) -> int:
    y, x = divmod(next_start(unpacked(table), grid, NO_CELL), grid.shape[1])
    return p.NO_WIN if y < 0 else written(best_win(table, grid, x, y)[0], moves)
