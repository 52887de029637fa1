"""`.txt`: rows of tile characters, with a blank line or a title between levels."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from pcgrl.core import MAX_CELLS, InputError, Level, Problem
from pcgrl.levels.formats import Entry, Lines, Writer

_RULE_MARKS = set("-=_*`")  # a line of these parts two levels


class TextWriter(Writer):
    def add(self, level: Level) -> None:
        gap = "\n" if self.file.tell() else ""
        self.file.write(f"{gap}{level}\n".encode())


def read_text(problem: Problem, lines: Lines) -> Iterator[Entry]:
    rows: list[list[int]] = []
    first_line, broken, above = 0, False, ""
    for (number, line), (_, below) in pairwise(chain(lines, [(0, ""), (0, "")])):
        if not _is_row(problem, line, above, below):
            if rows and not broken:
                yield Entry(first_line, Level(problem, np.array(rows, np.uint8)))
            rows, broken, above = [], False, ""
            continue
        above = line
        if broken:
            continue
        first_line = first_line if rows else number
        try:
            if len(line) + len(rows) * len(rows[0] if rows else ()) > MAX_CELLS:
                raise InputError(f"the level passes the limit of {MAX_CELLS:,} cells")
            rows.append(problem.read_row(line, len(rows[0] if rows else line)))
        except InputError as error:
            broken = True
            yield Entry(number, error=str(error))


def _is_row(problem: Problem, line: str, above: str, below: str) -> bool:
    """A row with a stray character must be an error: as a title it would split its level."""
    if _mostly_tiles(problem, line):
        return True
    if not line or " " in line or set(line) <= _RULE_MARKS:
        return False
    if len(line) == len(above):
        return True
    looks_drawn = len(set(line)) == 1 or any(tile.char in line for tile in problem.tiles)
    return looks_drawn and len(line) == len(below) and _mostly_tiles(problem, below)


def _mostly_tiles(problem: Problem, line: str) -> bool:
    marks = "".join(line.split())
    tiles = sum(marks.count(tile.char) for tile in problem.tiles)
    return 2 * tiles > len(marks) or (bool(marks) and set(marks) <= problem.tile_numbers.keys())
