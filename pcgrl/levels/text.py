"""Reads and writes `.txt`: rows of tile characters, with blank lines or titles between levels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice, pairwise
from pathlib import Path

from pcgrl.core import MAX_CELLS, InputError, Level, Problem
from pcgrl.core.tile import FREE
from pcgrl.levels.formats import RULE_MARKS, TOO_LARGE, Entry, Format, LevelFile, Lines
from pcgrl.levels.legends import Legend, legends_of
from pcgrl.levels.sokoban.collection import plain_title

_LINES_TO_SNIFF = 32


class TextFormat(Format):
    """Reads and writes rows of characters. It takes any file that no other format knows."""

    suffixes = (".txt", ".lvl")

    @classmethod
    def recognises(cls, problem: Problem, source: LevelFile) -> bool:
        return True

    @classmethod
    def read(cls, problem: Problem, source: LevelFile) -> Iterator[Entry]:
        return read_text(problem, source.lines())

    @classmethod
    def left_behind(cls, path: Path, entries: Sequence[Entry]) -> str:
        is_foreign = any(
            e.level and e.rewrite and e.rewrite(e.level) != e.level.rows for e in entries
        )
        characters = "the file's own characters, of which several may stand for one tile"
        return ", nor ".join(
            filter(None, [super().left_behind(path, entries), characters * is_foreign])
        )

    def add(self, level: Level) -> None:
        gap = "\n" if self.file.tell() else ""
        title = plain_title(level) if level.problem.family == "sokoban" else ""
        self.file.write(f"{gap}{title}{level}\n".encode())


def read_text(problem: Problem, lines: Lines) -> Iterator[Entry]:
    """Yields an entry for each level in `lines`, read in the legend that fits it best."""
    stripped = ((number, line.strip()) for number, line in lines)
    for has_text, paragraph in groupby(stripped, lambda numbered: bool(numbered[1])):
        if has_text:
            head = list(islice(paragraph, _LINES_TO_SNIFF))
            legend = _likeliest(legends_of(problem), [line for _, line in head])
            yield from _read_paragraph(problem, legend, chain(head, paragraph))  # noqa: B031


def _likeliest(legends: Sequence[Legend], lines: Sequence[str]) -> Legend:
    def score(legend: Legend) -> tuple[int, int]:
        drawn = [line for line in lines if _mostly_tiles(legend, line) or legend.spells(line)]
        # One line alone, such as -----, is more likely a rule than another collection's level.
        if len(drawn) < 2 and legend is not legends[0]:
            return 0, 0
        plain = "".join(line for line in drawn if not set(line) <= RULE_MARKS)
        return sum(map(plain.count, legend.numbers)), sum(map(len, drawn))

    return max(legends, key=score)


def _read_paragraph(problem: Problem, legend: Legend, lines: Lines) -> Iterator[Entry]:
    rows: list[list[int]] = []
    texts: list[str] = []
    first_line, broken, above = 0, False, ""
    for (number, line), (_, below) in pairwise(chain(lines, [(0, ""), (0, "")])):
        if not _is_row(legend, line, above, below):
            if rows and not broken:
                try:
                    level = legend.level(problem, texts, rows)
                except InputError as error:
                    yield Entry(first_line, error=str(error))
                else:
                    yield Entry(first_line, level, "", len(rows), partial(legend.rewrite, texts))
            rows, texts, broken, above = [], [], False, ""
            continue
        above = line
        if broken:
            continue
        first_line = first_line if rows else number
        try:
            if len(line) + len(rows) * len(rows[0] if rows else ()) > MAX_CELLS:
                raise InputError(TOO_LARGE)
            rows.append(legend.read_row(line, len(rows[0] if rows else line)))
            texts.append(line)
        except InputError as error:
            broken = True
            yield Entry(number, error=str(error))


def _is_row(legend: Legend, line: str, above: str, below: str) -> bool:
    """A row with a stray character must be an error: as a title it would split its level."""
    is_numeric = "".join(legend.common - {FREE.char}).isdigit()  # so a number may be a whole level
    fits = len(line) in (len(above), len(below))
    if line.isdigit() and not fits and (above or below or not is_numeric):
        return False
    if _mostly_tiles(legend, line) or (fits and legend.spells(line)):
        return True
    if not line or " " in line or set(line) <= RULE_MARKS:
        return False
    if len(line) == len(above):
        return True
    looks_drawn = len(set(line)) == 1 or legend.count_in(line) > 0
    return looks_drawn and len(line) == len(below) and _mostly_tiles(legend, below)


def _mostly_tiles(legend: Legend, line: str) -> bool:
    marks = "".join(line.split())
    in_any_case = all(char in legend.common or char.swapcase() in legend.common for char in marks)
    return 2 * legend.count_in(marks) > len(marks) or (bool(marks) and in_any_case)
