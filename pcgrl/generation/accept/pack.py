"""Decides which results of attempts join a pack, and counts why the others do not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pcgrl.core import Level
from pcgrl.core.errors import counted
from pcgrl.engine.starts import users_locks
from pcgrl.generation.accept.fairness import made_fair
from pcgrl.generation.accept.ramp import Ramp
from pcgrl.generation.accept.spacing import Spacing
from pcgrl.generation.attempts import Attempts, Result
from pcgrl.problems.assembly.game import pieces_of
from pcgrl.problems.assembly.pieces import with_pieces
from pcgrl.system.time_limit import TimeLimit

_NO_WIN = "could not be won"
_REPEAT = "repeated an earlier level"
_TOO_NEAR = "were too near an earlier level"
_UNFAIR = "had a dead end, or a thing out of reach, that --no-fair would allow"
_NO_ROOM = "were at a step of the ramp that had its level"
_NO_PLACE = "had no place on the route where a set piece leaves the goal met"
_MOST_TRIES_TO_MOVE = 48
_MOST_TOO_NEAR = 500  # one after the other, though each was edited away where that can be done


class Pack:
    """The levels that have been taken from the attempts of `runner`.

    `ramp` and `spacing` are its further rules, and with `fair` its levels are made fair.
    No level repeats one of `earlier`.
    """

    def __init__(
        self,
        runner: Attempts,
        ramp: Ramp | None,
        spacing: Spacing | None,
        earlier: Iterable[Level],
        fair: bool,
    ) -> None:
        self._runner, self.ramp, self._spacing = runner, ramp, spacing
        self._mends = fair
        self._kept = users_locks(runner.task)
        self.made = self.attempts = self._too_near = 0
        self._faults: Counter[str] = Counter()
        self.methods: Counter[str] = Counter()  # of the levels that were taken
        self._seen = {level.fingerprint() for level in earlier}

    @property
    def repeats(self) -> int:
        """How many attempts gave a level that the pack had, or its mirror image or rotation."""
        return self._faults[_REPEAT]

    @property
    def is_crowded(self) -> bool:
        """Whether it is time to give up looking for a level that is far enough from the rest."""
        return self._too_near >= _MOST_TOO_NEAR

    @property
    def obstacle(self) -> str | None:
        """What was wrong with the attempts that gave no level, or None."""
        faults = [f"{times:,} {what}" for what, times in self._faults.most_common(4)]
        return f"of {counted(self.attempts, 'attempt')}, {', '.join(faults)}" if faults else None

    def aim(self) -> None:
        """Aims the next attempts at the steps of a ramp that have no level yet."""
        if self.ramp:
            self._runner.aims.listed = {self.ramp.column: self.ramp.aims()}

    def best_first(self, results: list[Result]) -> list[Result]:
        """Returns `results` in the order in which to offer them: for a ramp, the nearest first."""
        if (ramp := self.ramp) is None:
            return results
        return sorted(results, key=lambda each: ramp.miss(each) if isinstance(each, Level) else 0)

    def offer(self, result: Result, limit: TimeLimit) -> Iterator[Level]:
        """Takes the result if it fits, and yields the levels that can now be delivered."""
        self.attempts += 1
        if not isinstance(result, Level):
            self._faults.update(self._missing(result))
            return
        pieces = pieces_of(self._runner.task.problem)
        if (found := with_pieces(result, pieces, self._kept) if pieces else result) is None:
            self._faults[_NO_PLACE] += 1
            return
        level, faults = self._finished(credited(found, result, "pieces"))
        self._too_near += faults == [_TOO_NEAR]
        if faults == [_TOO_NEAR] and self._spacing and self._spacing.steers and not pieces:
            level, faults_now = self._finished(self._moved_away(level, self._spacing, limit))
            faults = faults_now and faults
        self._faults.update(faults)
        if not faults:
            self._seen.add(level.fingerprint())
            self.methods[level.details["method"]] += 1
            self.made, self._too_near = self.made + 1, 0
            if self._spacing:
                self._spacing.add(level)
            yield from self.ramp.add(level) if self.ramp else [level]

    def compile(self) -> None:
        """Compiles what it needs now, and not when the first level is offered."""
        if self._mends:
            made_fair(self._runner.begin(0).engine.level(0), self._kept)

    def _finished(self, level: Level) -> tuple[Level, list[str]]:
        """Returns the level, made fair if it must be, and why it cannot join the pack."""
        if not self._mends:
            return level, self._faults_of(level)
        fair = made_fair(level, self._kept)
        fair = fair and credited(fair, level, "fairness")
        if fair is None or not (fair is level or fair.goal_met):
            return level, [_UNFAIR]
        return fair, self._faults_of(fair)

    def _faults_of(self, level: Level) -> list[str]:
        # A level measures and solves itself afresh: the engine's word is not taken.
        if self.ramp and not self.ramp.has_room_for(level):
            return [_NO_ROOM]
        if not level.goal_met:
            return self._missing(level.missed)
        if objection := level.problem.why_unplayable(level.grid):
            return [objection]
        if not self._runner.are_repairs and level.problem.is_own_level(level.grid):
            return ["were among the game's own levels"]
        if level.fingerprint() in self._seen:
            return [_REPEAT]
        return [_TOO_NEAR] if self._spacing and not self._spacing.allows(level) else []

    def _moved_away(self, level: Level, spacing: Spacing, limit: TimeLimit) -> Level:
        runner = self._runner
        if not runner.searches:
            return level
        goal = runner.aims.narrowed(level.goal, level.metrics)
        tries = max(4, min(_MOST_TRIES_TO_MOVE, runner.block_size))
        moved = spacing.moved_away(level, goal, tries, runner.seed + self.attempts, limit)
        return credited(moved, level, "spacing")

    def _missing(self, names: list[str]) -> list[str]:
        if not names:
            return [_NO_WIN]
        return [
            f"missed {each.name}={each.target}{' above the start' * each.from_start}"
            for each in self._runner.task.metrics()
            if each.name in names
        ] + [each for each in names if each not in self._runner.task.problem.metric_names]


def credited(edited: Level, level: Level, stage: str) -> Level:
    """Returns `edited`, which `stage` has made from `level`, with that in its method."""
    stages = level.details["method"].split("+")
    if edited == level or stage in stages:
        return edited
    return replace(edited, details={**edited.details, "method": "+".join([*stages, stage])})
