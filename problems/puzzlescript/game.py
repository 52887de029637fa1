"""A PuzzleScript game, ready to be played and solved."""

import functools
import os
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pcgrl.core.arrays import Flags, Ints
from pcgrl.core.errors import InputError, printable, unknown_name, whole_number
from pcgrl.core.size import MAX_CELLS
from pcgrl.problems.puzzlescript import layout, searching
from pcgrl.problems.puzzlescript.expansion import expand_rules
from pcgrl.problems.puzzlescript.matching import Words
from pcgrl.problems.puzzlescript.reading import read_text
from pcgrl.problems.puzzlescript.sections import SourceError
from pcgrl.problems.puzzlescript.sizing import Template, workspace_for
from pcgrl.problems.puzzlescript.source import Source
from pcgrl.problems.puzzlescript.tables import Compiler, Tables
from pcgrl.problems.puzzlescript.turns import START, play_moves, wake_planes

Lines = tuple[int, ...]  # of rules, in the source

MOVES = {"u": "up", "d": "down", "l": "left", "r": "right", "x": "action"}
DEFAULT_STATES, MAX_STATES = 300_000, 20_000_000

DROPPED_WIN = "PuzzleScript drops a `win` that comes in the same turn as a `message`"

_LETTERS = "".join(MOVES)
_TROUBLES = {
    layout.ENDLESS_AGAIN: "an `again` never ends",
    layout.LOST_MESSAGE: (
        "PuzzleScript fails in play where `restart message` is followed by a `cancel` or `restart` "
        "in the turn of `run_rules_on_level_start`"
    ),
    layout.LONG_AGAIN: f"an `again` has not ended after {layout.MOST_AGAINS:,} turns",
    layout.RESTLESS_RULES: f"the rules have not settled after {layout.MOST_PASSES} passes",
    layout.TOO_MUCH_WORK: "the rules of one move have not settled within the limit on work",
}
_scratch = threading.local()


@dataclass(frozen=True, eq=False)
class Position:
    """A level after some moves. `unknown` is why they did not settle, or is empty."""

    won: bool
    played: int  # the moves after a win, or after one that never ends, are not played
    unknown: str
    tables: Tables = field(repr=False)
    words: Words = field(repr=False)  # the objects, and then those of the last checkpoint

    @cached_property
    def planes(self) -> Flags:
        """Whether `[object, y, x]` is there, in the order of `PuzzleScript.objects`."""
        return self.tables.unpack(self.words[: len(self.words) // 2])

    @cached_property
    def cells(self) -> list[list[set[str]]]:
        """The rows of cells, each a set of lower-case object names."""
        height, width = self.planes.shape[1:]
        rows: list[list[set[str]]] = [[set() for _ in range(width)] for _ in range(height)]
        for number, y, x in np.argwhere(self.planes).tolist():
            rows[y][x].add(self.tables.objects[number])
        return rows


@dataclass(frozen=True, eq=False)
class SearchResult:
    """`moves` is a shortest win, unless `reason` says that some other moves did not settle."""

    status: Literal["playable", "unplayable", "unknown"]
    moves: str
    reason: str
    uses: int  # of the rules in `using`; if the search gave up, no win has fewer
    states: int  # the different positions that were found
    unmet: int  # the fewest cells that broke a win condition, in any of them

    @property
    def is_exact(self) -> bool:
        """Whether there is surely no better win."""
        return self.status == "unplayable" or not self.reason


class PuzzleScript:
    """A game. Where a method takes a level, that is an index of `levels`, or rows of characters.

    `text` is the source, and `name` begins every message about it. Raises InputError, with the
    line and the cause, for a source that is wrong or that uses chance, `rigid` or real time.
    """

    def __init__(self, text: str, name: str = "the source", encoding: str = "utf-8") -> None:
        self.name, self.encoding = name, encoding
        try:
            self.source = Source(text)
            self.rules = expand_rules(self.source.rules, self.source.names)
        except SourceError as error:
            raise InputError(f"{printable(name)}{', ' if error.line else ': '}{error}") from None
        self.objects = [name for layer in self.source.names.layers for name in layer]
        self.characters = "".join(self.source.characters)
        self.levels = [level.rows for level in self.source.levels]
        self.moves = _LETTERS[: 4 if "noaction" in self.source.prelude else 5]
        self.rule_lines = tuple(rule.line for rule in self.source.rules)
        self.why_never_won = _why_never_won(self.source)
        self.restart_key_matters = _restart_key_matters(self.source)
        self._numbers = {char: number for number, char in enumerate(self.characters)}
        self._holds = np.zeros((len(self.objects), len(self.characters)), bool)
        for char, objects in self.source.characters.items():
            self._holds[[self.objects.index(name) for name in objects], self._numbers[char]] = True
        ground = self.source.names.objects[self.source.background.objects[0]].layer
        self._grounds = [self.objects.index(name) for name in self.source.names.layers[ground]]
        self._tables = functools.lru_cache(32)(self._compile)

    def __reduce__(self) -> tuple[Any, ...]:
        return PuzzleScript, (self.source.text, self.name, self.encoding)

    def play(self, level: int | Sequence[str], moves: str = "") -> Position:
        """Returns the position after `moves`: letters from u, d, l, r and x, the action key.

        Play stops at a win. Raises InputError for another letter, or a level that is not there.
        """
        return self.play_planes(self.planes_of(self.grid_of(level)), moves)

    def solve(
        self,
        level: int | Sequence[str],
        *,
        max_states: int = DEFAULT_STATES,
        without: Collection[int] = (),
        using: Collection[int] = (),
    ) -> SearchResult:
        """Returns a shortest win, or the reason why none was found.

        The search gives up after `max_states` positions. The rules on the lines in `without` are
        switched off. With `using`, the win is instead one with the fewest `uses`: moves that would
        have ended otherwise without the rules on those lines. Raises InputError for a level that
        is not there, or a line with no rule.
        """
        whole_number("max_states", max_states, 1, MAX_STATES)
        planes = self.planes_of(self.grid_of(level))
        without, using = self.checked_rule_lines(without), self.checked_rule_lines(using)
        return self.solve_planes(planes, max_states, without, using)

    def checked_rule_lines(self, lines: Collection[int]) -> Lines:
        """Returns `lines` in order. Raises InputError if one of them holds no rule."""
        for line in lines:
            if whole_number("a rule's line", line, 1) not in self.rule_lines:
                nearest = sorted(sorted(self.rule_lines, key=lambda each: abs(each - line))[:8])
                hint = f"; there are rules on {', '.join(map(str, nearest))}" if nearest else ""
                raise InputError(f"{printable(self.name)} has no rule on line {line}{hint}")
        return tuple(sorted(set(lines)))

    def grid_of(self, level: int | Sequence[str]) -> Ints:
        """Returns each cell's index in `characters`."""
        if isinstance(level, str):
            level = level.split()
        if not isinstance(level, Sequence):
            if not self.levels:
                raise InputError(f"{printable(self.name)} has no levels")
            level = self.levels[whole_number("level", level, 0, len(self.levels) - 1)]
        if not all(isinstance(row, str) and row for row in level) or len({*map(len, level)}) != 1:
            raise InputError("a level is rows of characters, all of one length")
        if len(level) * len(level[0]) > MAX_CELLS:
            raise InputError(f"a level has at most {MAX_CELLS:,} cells")
        try:
            return np.array([[self._numbers[char.lower()] for char in row] for row in level])
        except KeyError as error:
            raise unknown_name("character", error.args[0], self.characters) from None

    def planes_of(self, grid: Any) -> Flags:
        """Returns `[object, y, x]` for a grid. A cell with no background gets the level's first."""
        planes: Flags = self._holds[:, grid]
        grounds = planes[self._grounds]
        covered = grounds.any(0)
        if covered.any():
            x, y = divmod(int(covered.T.argmax()), len(grid))
            ground = self._grounds[grounds[:, y, x].argmax()]
        else:
            ground = self.objects.index(self.source.background.objects[0])
        planes[ground] |= ~covered
        return planes

    def play_planes(self, planes: Flags, moves: str) -> Position:
        """As `play`, from the result of `planes_of`."""
        tables, board, notes = self._loaded(planes)
        return self._played(tables, board, notes, moves, [START])

    def play_on(self, position: Position, moves: str) -> Position:
        """Returns the position after more moves."""
        _, board, notes = self._loaded(position.planes)
        board[: len(position.words)] = position.words
        wake_planes(position.tables.code, board, notes)
        return self._played(position.tables, board, notes, moves, [])

    def position_of(self, words: Words, height: int, width: int) -> Position:
        """Returns a position of that size from its `words`, to play on from."""
        return Position(False, 0, "", self._tables(height, width)[0], words)

    def objects_in_rules(self, lines: Collection[int]) -> Counter[str]:
        """Returns how many of each object the rules on `lines` look for, in their first form."""
        found: Counter[str] = Counter()
        for rule in {
            r.written.line: r for r in self.rules[::-1] if r.written.line in lines
        }.values():
            cells = [cell for pattern in rule.patterns for cell in pattern if cell]
            named = [(*cell.present, *(each[0] for each in cell.one_of)) for cell in cells]
            found |= Counter(name for names in named for name in names if isinstance(name, str))
        return found

    def solve_planes(
        self, planes: Flags, max_states: int, without: Lines = (), using: Lines = ()
    ) -> SearchResult:
        """As `solve`, from the result of `planes_of`, with arguments that are already checked."""
        tables, board, notes = self._loaded(planes, max_states)
        code = tables.code_without(without)
        other = tables.code_without(without + using) if using else code[:0]
        ending = searching.search(
            code, other, board, notes, max_states, 0, START, self.restart_key_matters,
            _scratch.arrays, searching.search_spare(code),
        )  # fmt: skip
        length, uses, states = notes[[layout.LENGTH, layout.USES, layout.STATES]].tolist()
        reason = _trouble_text(notes[layout.TROUBLE], notes[layout.TROUBLE_LINE])
        status: Literal["playable", "unplayable", "unknown"] = "unknown"
        if ending <= searching.WON_IN_DOUBT:
            status = "playable"
        elif ending == searching.EXHAUSTED:
            status, reason = "unplayable", f"none of the {states:,} positions in reach is a win"
            reason = "no move leads to a win or to another position" if states == 1 else reason
            reason += f": {DROPPED_WIN}" * int(notes[layout.DROPPED_WIN])
        elif ending == searching.NEEDS_RESTART:
            reason = "a win would need the restart key after a `checkpoint`"
        elif ending != searching.TROUBLED:
            cap = {searching.OUT_OF_MEMORY: "on memory ", searching.OUT_OF_WORK: "on work "}
            reason = f"the search reached its cap {cap.get(ending, '')}at {states:,} positions"
        letters = "".join(_LETTERS[move] for move in _scratch.arrays[0][:length])
        uses *= ending not in (searching.EXHAUSTED, searching.NEEDS_RESTART)
        return SearchResult(status, letters, reason, uses, states, int(notes[layout.UNMET]))

    @cached_property
    def template(self) -> Template:
        """The compiled game, for levels of any size."""
        return Compiler(self.source, self.rules).template

    def workspace(
        self, height: int, width: int, max_states: int
    ) -> tuple[Tables, Words, Ints, tuple[Words, ...]]:
        """Returns the tables for a size, and this thread's board, notes and scratch arrays."""
        tables, local = self._tables(height, width)
        if not hasattr(local, "board"):
            local.board, local.notes = workspace_for(self.template, tables.code)
        if getattr(_scratch, "states", -1) < max_states:
            _scratch.arrays = searching.search_scratch(max_states, searching.MOST_WORDS)
            _scratch.states = max_states
        return tables, local.board, local.notes, _scratch.arrays

    def _compile(self, height: int, width: int) -> tuple[Tables, threading.local]:
        return Tables(self.template, self.objects, height, width), threading.local()

    def _loaded(self, planes: Flags, max_states: int = 0) -> tuple[Tables, Words, Ints]:
        tables, board, notes, _ = self.workspace(planes.shape[1], planes.shape[2], max_states)
        words = tables.pack(planes)
        board[: len(words)] = words
        wake_planes(tables.code, board, notes)
        return tables, board, notes

    def _played(
        self, tables: Tables, board: Words, notes: Ints, moves: str, opening: list[int]
    ) -> Position:
        if not isinstance(moves, str):
            raise InputError(f"moves must be a string of the letters {_LETTERS}; got {moves!r}")
        if unknown := moves.lower().strip(_LETTERS):
            raise unknown_name("move", unknown[0], MOVES)
        letters = np.frombuffer(moves.lower().encode(), np.uint8)
        numbers = np.concatenate([np.array(opening, np.int64), _MOVE_NUMBERS[letters]])
        played, won = play_moves(tables.code, board, notes, numbers)
        unknown = _trouble_text(notes[layout.TROUBLE], notes[layout.TROUBLE_LINE])
        words = board[: 2 * tables.code[layout.OBJECT_WORDS]].copy()
        return Position(won, played - len(opening), unknown, tables, words)


_MOVE_NUMBERS = np.array([_LETTERS.find(chr(byte)) for byte in range(128)], np.int64)


def _why_never_won(source: Source) -> str:
    """Returns why no level of the game can be won, or nothing."""
    winners = [rule for rule in source.rules if "win" in rule.commands]
    if source.win_conditions or any("message" not in rule.commands for rule in winners):
        return ""
    if winners:
        return f"line {winners[0].line}: {DROPPED_WIN}, and the game has no win condition"
    return "the game has no win condition, and no rule with `win`"


def _restart_key_matters(source: Source) -> bool:
    """Returns whether going back to a checkpoint can lead where moves alone do not."""
    words = {*source.prelude, *(command for rule in source.rules for command in rule.commands)}
    # An undo keeps the checkpoint, and so may bring a rule that restarts within reach.
    goes_back = "norestart" not in words or ("restart" in words and "noundo" not in words)
    is_new = bool(words & {"again", "run_rules_on_level_start"})
    return "checkpoint" in words and goes_back and is_new


def _trouble_text(trouble: int, line: int) -> str:
    return (f"line {line}: " if line else "") + _TROUBLES[trouble] if trouble else ""


def load_puzzlescript(path: str | os.PathLike[str]) -> PuzzleScript:
    """Reads the PuzzleScript source at `path`, and returns the game.

    Raises InputError, with the line and the cause, if the file cannot be read, has an error, or
    uses chance, `rigid` or real time.
    """
    text, encoding = read_text(path)
    return PuzzleScript(text, os.fspath(path), encoding)
