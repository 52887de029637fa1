"""`.csv`: a number for each cell, with a blank line between levels."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from pcgrl.core import MAX_CELLS, InputError, Level, Problem, Size
from pcgrl.levels.formats import TOO_LARGE, Entry, Lines, Writer
from pcgrl.levels.numbered import id_table, ids_of, tiles_from_ids

_SEPARATOR = re.compile(r"[,;\t]")
_NUMBER = re.compile(r"-?[0-9]{1,10}(\.[0-9]{0,20})?([eE][-+]?0?[0-9])?")


class CsvWriter(Writer):
    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        id_table(problem)

    def add(self, level: Level) -> None:
        gap = "\n" if self.file.tell() else ""
        rows = "".join(",".join(map(str, row)) + "\n" for row in ids_of(level).tolist())
        self.file.write((gap + rows).encode())


def read_csv(problem: Problem, lines: Lines) -> Iterator[Entry]:
    """A cell may also be the tile's character, or ~."""
    split = ((number, line, _cells(line)) for number, line in lines)
    for is_level, group in groupby(split, lambda each: _is_row(problem, each[2])):
        rows: list[list[str]] = []
        for number, line, cells in group if is_level else ():
            if not rows:
                first, separator = number, (_SEPARATOR.findall(line) or [","])[0]
            rows.append(cells)
            if fault := _fault(problem, rows):
                yield Entry(number, error=fault)
                break
        else:
            if rows:
                yield _entry(problem, first, rows, separator)


def _cells(line: str) -> list[str]:
    cells = [cell.strip().strip('"').strip() for cell in _SEPARATOR.split(line.strip(" "))]
    while cells and not cells[-1]:  # spreadsheets pad rows, and Tiled ends them in a comma
        cells.pop()
    return cells


def _id_in(cell: str) -> int | None:
    """Spreadsheets and `numpy.savetxt` also write 1 as 1.0 or 1e+00."""
    number = float(cell) if _NUMBER.fullmatch(cell) else 0.5
    return int(number) if number.is_integer() and abs(number) < 10**10 else None


def _is_tile(problem: Problem, cell: str) -> bool:
    return cell in problem.tile_numbers or _id_in(cell) is not None


def _is_row(problem: Problem, cells: Sequence[str]) -> bool:
    return 2 * sum(_is_tile(problem, cell) for cell in cells) >= max(1, len(cells))


def _fault(problem: Problem, rows: Sequence[Sequence[str]]) -> str | None:
    """Of the last row."""
    if len(rows) * len(rows[-1]) > MAX_CELLS:
        return TOO_LARGE
    for column, cell in enumerate(rows[-1], 1):
        if not _is_tile(problem, cell):
            return f"column {column} has {cell[:20]!r}, which is neither a number nor a tile"
    if len(rows[-1]) != len(rows[0]):
        return f"ragged rows: this one has {len(rows[-1])} cells, the first has {len(rows[0])}"
    return None


def _entry(problem: Problem, line: int, rows: Sequence[Sequence[str]], separator: str) -> Entry:
    numbers = [[_id_in(cell) for cell in row] for row in rows]
    ids = np.array([[-1 if each is None else each for each in row] for row in numbers])
    try:
        grid = tiles_from_ids(problem, ids)
    except InputError as error:
        return Entry(line, error=str(error))
    for y, x in np.argwhere([[each is None for each in row] for row in numbers]).tolist():
        grid[y, x] = problem.tile_numbers[rows[y][x]]
    level = Level(problem, grid)
    return Entry(line, level, "", len(rows), partial(_rewrite, level, rows, separator))


def _rewrite(old: Level, rows: Sequence[Sequence[str]], separator: str, new: Level) -> list[str]:
    """An unchanged cell keeps its own id, where several stand for its tile."""
    cells = np.where(old.grid == new.grid, rows, ids_of(new).astype(str))
    return [separator.join(row) for row in cells.tolist()]
