"""A PuzzleScript game as a problem: its rules, with the starts and the search that suit them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pcgrl.core import InputError, Metric
from pcgrl.core.arrays import Bytes, Cells
from pcgrl.core.design import Designer
from pcgrl.problems.puzzlescript.design import PuzzleDesigner, Rooms
from pcgrl.problems.puzzlescript.game import Lines, PuzzleScript, SearchResult, load_puzzlescript
from pcgrl.problems.puzzlescript.puzzle_rules import PuzzleRules
from pcgrl.problems.puzzlescript.reading import decoded
from pcgrl.problems.puzzlescript.visits import visits
from pcgrl.problems.solving.explorer import CapReachedError

if TYPE_CHECKING:
    from pcgrl.kernels.binding import Bound
    from pcgrl.problems.portable import Referee

_MOST_SWITCHES = 6  # each is one more search after every edit


class PuzzleProblem(PuzzleRules):
    """A PuzzleScript game whose levels can be made. It takes the arguments of `PuzzleRules`."""

    starts = Rooms()

    @property
    def designer(self) -> Designer:  # type: ignore[override]
        return PuzzleDesigner(self)

    def referee(self) -> "Referee":
        """Returns the rules and the search as kernels, for an export."""
        from pcgrl.problems.puzzlescript.refereeing import referee_for

        return referee_for(self)

    def measurer_of(self, metric: Metric) -> "Bound | None":
        """Returns (GRID, cap) -> the value of an added metric, if that is about rules alone."""
        from pcgrl.problems.puzzlescript.refereeing import measurer_for

        lines = tuple(self.mechanics[each] for each in metric.mechanics)
        is_ours = lines and not metric.tiles
        return measurer_for(self, metric.kind == "uses", lines) if is_ours else None

    @cached_property
    def mechanics(self) -> dict[str, int]:  # type: ignore[override]
        """The line of each rule, by the name that a metric's table gives it."""
        return {f"rule on line {line}": line for line in self.puzzlescript.rule_lines}

    @cached_property
    def switches(self) -> Mapping[str, tuple[int | str, ...]]:
        """Each rule by its line; or, where there are many, each of a few runs of rules."""
        lines = sorted(set(self.puzzlescript.rule_lines))
        runs = [run.tolist() for run in np.array_split(lines, _MOST_SWITCHES) if len(run)]
        return {f"line_{run[0]}" + f"_to_{run[-1]}" * (len(run) > 1): (*run,) for run in runs}

    def mark_plays(self, grid: Bytes, without: Lines, states: int, marks: Cells) -> None:
        """Marks the players' cells for `problems.analysis`, up to the first win."""
        marks[:] = visits(self.puzzlescript, self.planes_of(grid), states, without).reshape(2, -1)

    def needs_rule(self, grid: Bytes, effect: int | str) -> bool | None:
        if not isinstance(effect, str):
            return None
        status = self._known(grid).moves and self._known(grid, (self.mechanics[effect],)).status
        return status == "unplayable"

    def uses_of_rules(self, grid: Bytes, effects: Sequence[int | str]) -> int | None:
        if not (lines := tuple(self.mechanics[each] for each in effects if isinstance(each, str))):
            return None
        if len(lines) < len(effects):
            raise InputError("`uses` takes tiles or the lines of rules, but not both")
        return self._known(grid, using=lines).uses if self._known(grid).moves else 0

    def _known(self, grid: Bytes, without: Lines = (), using: Lines = ()) -> SearchResult:
        result = self.search(grid, 0, without, using)
        if result.status == "unknown" or (using and not result.is_exact):
            raise CapReachedError(self.state_cap)
        return result

    @classmethod
    def from_file(cls, path: str) -> "PuzzleProblem":
        """Returns the problem of the source at `path`. Raises as `load_puzzlescript` does."""
        problem = cls(load_puzzlescript(path))
        problem.file = Path(path)
        return problem

    @classmethod
    def from_record(cls, name: str, record: Mapping[str, Any]) -> "PuzzleProblem":
        """Returns the game that `record` stored. Raises InputError if it is damaged."""
        stored = record["puzzlescript"]
        if not isinstance(stored, str) or max(stored, default="") > "\xff":
            raise InputError("its PuzzleScript game is damaged")
        text, encoding = decoded(stored.encode("latin-1"), name)
        asked = {key: record[key] for key in ("needs", "uses", "border") if key in record}
        return cls(PuzzleScript(text, name, encoding), **asked)

    def asked_for(self, **asked: Any) -> "PuzzleProblem":
        """Returns the problem with some other arguments."""
        other = PuzzleProblem(self.puzzlescript, **self.asked | asked)
        other.file, other.tile_mapping = self.file, self.tile_mapping
        return other
