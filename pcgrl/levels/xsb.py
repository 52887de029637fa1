"""`.xsb`, and all other sokoban text: finding the boards among titles and comments."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, zip_longest
from pathlib import Path
from typing import BinaryIO

from pcgrl.core import MAX_CELLS, InputError, Level, Problem, Size
from pcgrl.core.tile import FREE
from pcgrl.levels.formats import RULE_MARKS, Entry, Lines, Writer
from pcgrl.levels.xsb_board import NUMBERS, BoardError, Drawing, read_board, walled_rows
from pcgrl.storage import check_format_version

FORMAT_VERSION = 1
_RUN_LENGTHS = re.compile(r"(?=.*[\d|])(?=.*#)[-_ #@$.*+\d|()]*[-_#@$.*+|)]")
_BEGINS_AS_A_ROW = re.compile(r"[ _-]*(#+[-_ @$.*+]+#|#{4,}(?!.*#))")
_OUR_TITLE = re.compile(r"\(pcgrl (\d{1,9})(, wall added)?\)", re.IGNORECASE)
_SOLUTION = re.compile(r"\s*solution:\s*[lurd]+", re.IGNORECASE)
_COMMENT_END = re.compile(r"\s*comment[-_ ]?end\b", re.IGNORECASE)
_LONGEST_COMMENT = 1000  # lines

Numbered = tuple[int, str]


class XsbWriter(Writer):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        super().__init__(file, path)
        self._count = 0

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        if problem.family != "sokoban":
            raise InputError(f".xsb holds sokoban levels, not {problem.name}")

    def add(self, level: Level) -> None:
        self._count += 1
        rows = walled_rows(level.grid)
        added = ", wall added" * (len(rows) > level.size.height)
        title = f"; {self._count} (pcgrl {FORMAT_VERSION}{added})"
        self.file.write("\n".join([title, "", *rows, *_solution_lines(level), "", ""]).encode())


def read_xsb(problem: Problem, lines: Lines) -> Iterator[Entry]:
    title = None
    waiting: list[Numbered] = []  # rows, held back until the line after them is known
    for is_row, group in groupby(_without_comments(lines), lambda each: _is_row(each[1])):
        if is_row:
            waiting = _within_limit(group)
            continue
        for _, line in group:
            if waiting:
                yield from _entries(problem, waiting, title, bool(_SOLUTION.fullmatch(line)))
                waiting, title = [], None
            title = _OUR_TITLE.search(line) or title
    yield from _entries(problem, waiting, title, False)


def _without_comments(lines: Lines) -> Iterator[Numbered]:
    """Blanks each block from `Comment:` to `Comment-End:`. One that never ends is no block."""
    held: list[Numbered] = []
    for number, line in lines:
        opens = line.strip().lower() == "comment:"
        if opens or len(held) > _LONGEST_COMMENT:
            yield from held
            held = []
        if held and _COMMENT_END.match(line):
            held = []
            yield number, ""
        elif held or opens:
            held.append((number, line))
        else:
            yield number, line
    yield from held


def _is_row(line: str) -> bool:
    """A line that is mostly tiles is a row, so that a stray character in it is an error."""
    line = line.partition(";")[0].rstrip()
    marks = "".join(line.split())
    if _BEGINS_AS_A_ROW.match(line):
        return True
    if not marks or marks[0] in "'\"" or ":" in marks:
        return False
    tiles = sum(marks.count(char) for char in (*NUMBERS, FREE.char))
    if _RUN_LENGTHS.fullmatch(line) or tiles == len(marks):
        return True
    is_heading = re.search(r"[^\W\d_]{3}", line) or re.fullmatch(r"#+\d+|([-=*]+)\d+\1", marks)
    return 2 * tiles > len(marks) and not is_heading


def _within_limit(rows: Iterator[Numbered]) -> list[Numbered]:
    """Enough of them for `read_board` to refuse a board that is too large."""
    kept, chars = [], 0
    for number, row in rows:
        if chars <= 4 * MAX_CELLS:
            kept.append((number, row))
            chars += len(row)
    return kept


def _entries(
    problem: Problem, rows: Sequence[Numbered], title: re.Match[str] | None, has_solution: bool
) -> Iterator[Entry]:
    for board in _boards(rows):
        first, texts = board[0][0], [text.partition(";")[0].rstrip() for _, text in board]
        remarks = [whole[len(text) :] for (_, whole), text in zip(board, texts, strict=True)]
        try:
            if title:
                check_format_version(title[1], FORMAT_VERSION, "the level")
            drawing = read_board(
                texts, is_padded=bool(title and title[2]), has_free=FREE in problem.tiles
            )
            level = Level(problem, drawing.grid)
        except InputError as error:
            row = error.row if isinstance(error, BoardError) else 0
            yield Entry(first + min(row, len(board) - 1), error=str(error))
            continue
        solved = has_solution and board[-1] == rows[-1]
        yield Entry(
            first, level, "", len(board) + solved, partial(_rewrite, drawing, remarks, solved)
        )


def _boards(rows: Sequence[Numbered]) -> Iterator[Sequence[Numbered]]:
    """A rule such as ----- parts two boards, unless it is a row of a plain rectangle."""
    texts = [text.strip() for _, text in rows]
    is_rectangle = len(set(map(len, texts))) == 1 and not any(" " in text for text in texts)

    def is_rule(row: Numbered) -> bool:
        return not is_rectangle and len(row[1]) > 2 and set(row[1]) <= RULE_MARKS - {"*"}

    has_outer_wall = any(text.startswith("###") and text.endswith("###") for text in texts)
    for parts, group in groupby(rows, lambda row: has_outer_wall and is_rule(row)):
        board = list(group)
        # A line alone, with no player on it, is an ornament.
        if not parts and (len(board) > 1 or set(board[0][1]) & set("@+|~")):
            yield board


def _rewrite(
    drawing: Drawing, remarks: Sequence[str], with_solution: bool, level: Level
) -> list[str]:
    rows = map("".join, zip_longest(drawing.rewrite(level.grid), remarks, fillvalue=""))
    return list(rows) + (_solution_lines(level) if with_solution else [])


def _solution_lines(level: Level) -> list[str]:
    return [f"Solution: {level.solution}"] if level.solution else []
