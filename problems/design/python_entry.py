"""Rules in Python, made to look to the designer like a compiled `Entry`."""

from collections.abc import Sequence

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.problems.solving import explorer
from pcgrl.problems.solving.by_move import Walk, walk
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.explorer import COMPARE, UNTIL_WIN, Space
from pcgrl.problems.solving.findings import player_without
from pcgrl.problems.solving.graph import FIRST_EDGE, MOVE


class PythonEntry:
    """Explores by the game's `move`. A table is one number: a place in `switches`."""

    def __init__(self, problem: Problem, switches: Sequence[Sequence[Effect]]) -> None:
        self._problem, self._switches = problem, switches
        self._last: Walk | None = None

    def __call__(self, table: Ints, grid: Bytes, space: Space, job: int) -> None:
        player, tally = player_without(self._problem, grid, self._switches[table[0]]), space.tally
        if job == COMPARE and (last := self._last):
            letters, at = list(player.moves), last.positions
            space.changed[: len(last.graph.edges) - 1] = [
                player.move(at[source], letters[move]) != at[target]
                for source, target, move in last.graph.edges[:-1, : MOVE + 1].tolist()
            ]
            return None
        room = int(tally[explorer.ROOM])
        self._last = found = walk(player, room, until_win=job == UNTIL_WIN)
        states, edges, _ = found.graph
        if states[-1, FIRST_EDGE] >= len(space.edges):
            return explorer.no_start(space)
        space.states[: len(states)], space.edges[: len(edges)] = states, edges
        tally[[explorer.STATES, explorer.EXPANDED]] = len(found.positions), found.expanded
        tally[explorer.WIN], has_ended = found.win, job == UNTIL_WIN and found.win >= 0
        tally[explorer.IS_FULL] = found.expanded < len(found.positions) and not has_ended
        return None
