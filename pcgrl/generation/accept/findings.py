"""What is unfair in a level that can be won: dead ends, and things to collect out of reach."""

from typing import NamedTuple

from pcgrl.core import Level
from pcgrl.core.arrays import Flags
from pcgrl.core.play import Stretch
from pcgrl.problems.rules.tile_rules import FLIES
from pcgrl.problems.solving.findings import Cell, compiled_rules, survey

_MOST_NAMED = 3


class Findings(NamedTuple):
    """The unfair places of one level, each as (x, y).

    Attributes:
        dead_ends: Where the player can stand, alive, with no way left to win.
        out_of_reach: Things to collect that no winning play takes.
        reached: By `[y, x]`, whether the player can get there at all.
        is_complete: False if there may be more: the search reached its cap, or timing is exact.
        exact_timing: From where to where the player needs perfect timing to win.
    """

    dead_ends: list[Cell]
    out_of_reach: list[Cell]
    reached: Flags
    is_complete: bool
    exact_timing: tuple[Stretch, ...] = ()

    def sentences(self, level: Level) -> list[str]:
        """Returns the findings in `level` as `check` prints them."""
        tiles, metrics = level.problem.tiles, level.problem.metrics
        ends = [f"{x},{y}" for x, y in self.dead_ends]
        names = {(x, y): tiles[level.grid[y, x]].name for x, y in self.out_of_reach}
        # What the game has a metric for is said by that metric, or is allowed by its target.
        ends *= not any(metric.kind == "dead_ends" for metric in metrics)
        asked = {name for metric in metrics if metric.kind == "reachable" for name in metric.tiles}
        lost = [f"the {name} at {x},{y}" for (x, y), name in names.items() if name not in asked]
        tight = ["from {},{} to {},{}".format(*start, *end) for start, end in self.exact_timing]
        rules = compiled_rules(level.problem)
        how = ", or too weak to win," * bool(rules and rules.health)
        slack = ", short of exact timing" * (getattr(rules, "movement", None) == FLIES)
        found = {
            f"it needs exact timing {_listed(tight)}": tight,
            f"the player can be stuck alive{how} at {_listed(ends)}{slack}": ends,
            f"no winning play takes {_listed(lost)}{slack}": lost,
            "the search for dead ends reached its cap": not self.is_complete and not tight,
        }
        return [sentence for sentence, holds in found.items() if holds]


def findings_in(level: Level) -> Findings | None:
    """Explores every play of a playable `level`.

    Returns None for a game whose plays are not compiled: a maze has nothing to find, and in a
    puzzle such as Sokoban getting stuck is part of the game.
    """
    if compiled_rules(level.problem) is None:
        return None
    hurting = [number for number, tile in enumerate(level.problem.tiles) if tile.role == "hazard"]
    found, foes = survey(level), [*level.problem.tuning.foes, *hurting]
    lost = [(x, y) for x, y in found.out_of_reach if level.grid[y, x] not in foes]
    win = None if found.is_complete else level.verdict.solution
    timing = win.exact_timing if win else ()
    return Findings(found.dead_ends, lost, found.reached, found.is_complete, timing)


def _listed(places: list[str]) -> str:
    more = len(places) - _MOST_NAMED
    return " and ".join(places[:_MOST_NAMED] + [f"{more:,} more"] * (more > 0))
