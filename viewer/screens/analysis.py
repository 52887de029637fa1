"""Solves and surveys the level on screen on a thread, so that no stroke waits for a solver."""

import threading
from concurrent.futures import Future, wait
from typing import NamedTuple

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.arrays import Flags
from pcgrl.drawing.board import Board
from pcgrl.problems.solving.findings import Survey, survey
from pcgrl.viewer.app import Action
from pcgrl.viewer.scene import Line, level_lines


class _Question(NamedTuple):
    level: Level
    wants_faults: bool


class _Answer(NamedTuple):
    board: Board
    lines: list[Line]
    faults: Survey | None


class Analysis:
    """Gives a level's board and side panel, with the overlays that the user has turned on."""

    def __init__(self, *, shows_route: bool) -> None:
        self.shows_route, self.shows_faults = shows_route, False
        self._asked: _Question | None = None
        self._answer: Future[_Answer] = Future()
        self._is_awaited = False
        self._last_lines: list[Line] = []

    def actions(self) -> list[Action]:
        """Returns the keys that turn the overlays on and off."""
        return [
            Action("o", lambda: setattr(self, "shows_route", not self.shows_route), "solution"),
            Action("h", lambda: setattr(self, "shows_faults", not self.shows_faults), "dead ends"),
        ]

    def has_news(self) -> bool:
        """Returns whether an answer has come since `of` had to go without one."""
        return self._is_awaited and self._answer.done()

    def of(self, level: Level, patience: float | None) -> tuple[Board, list[Line]]:
        """Returns the board and the lines; after `patience` seconds, without a verdict."""
        question = _Question(level, self.shows_faults)
        if not self._is(question) and (self._asked is None or self._answer.done()):
            self._asked, self._answer = question, Future()
            threading.Thread(target=_answer, args=(question, self._answer), daemon=True).start()
            wait([self._answer], patience)
        self._is_awaited = not (self._is(question) and self._answer.done())
        if self._is_awaited:
            earlier = [Line(text, "dim") for text, _ in self._last_lines[1:]]
            return Board(level.problem, level.grid), [Line("Solving...", "dim"), *earlier]
        solved, lines, faults = self._answer.result()
        board = Board(level.problem, level.grid, solved.markers, seed=solved.seed)
        board.route, self._last_lines = solved.route if self.shows_route else (), lines
        if faults:
            board.dead_ends = _marked(level, faults.dead_ends)
            board.lost_items = _marked(level, faults.out_of_reach)
            board.unreached = _unreached(level, faults) if faults.is_complete else None
        return board, lines

    def _is(self, question: _Question) -> bool:
        asked = self._asked
        return bool(asked and asked.level is question.level and asked[1] == question[1])


def _answer(question: _Question, answer: "Future[_Answer]") -> None:
    level, faults = question.level, None
    try:
        board, lines = Board.of(level, route=True), level_lines(level)
        if question.wants_faults:
            try:
                faults = survey(level)
                lines[2:2] = _fault_lines(level, faults)
            except InputError as error:
                lines.insert(2, Line(f"No play to look at: {error}", "dim"))
        answer.set_result(_Answer(board, lines, faults))
    except Exception as error:  # it is raised again where the answer is read
        answer.set_exception(error)


def _fault_lines(level: Level, faults: Survey) -> list[Line]:
    if not faults.is_complete:
        return [Line("Dead ends unknown: too many plays", "bad")]
    counts = {"dead ends": len(faults.dead_ends), "items out of reach": len(faults.out_of_reach)}
    lines = [Line(f"{name}: {count}", "bad" if count else "good") for name, count in counts.items()]
    return [*lines, Line(f"cells never reached: {_unreached(level, faults).sum()}", "dim")]


def _marked(level: Level, cells: list[tuple[int, int]]) -> Flags:
    marks = np.zeros(level.grid.shape, bool)
    marks[[y for _, y in cells], [x for x, _ in cells]] = True
    return marks


def _unreached(level: Level, faults: Survey) -> Flags:
    is_open = np.array([not tile.solid for tile in level.problem.tiles])[level.grid]
    unreached: Flags = is_open & ~faults.reached
    return unreached
