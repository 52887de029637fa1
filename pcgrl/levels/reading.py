"""From a path to levels, whatever way the text was saved."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from pcgrl.core import MAX_CELLS, InputError, Level, Problem
from pcgrl.levels.csv import read_csv
from pcgrl.levels.formats import Entry
from pcgrl.levels.jsonl import read_jsonl
from pcgrl.levels.npy import read_npy
from pcgrl.levels.sokoban.collection import read_xsb
from pcgrl.levels.text import read_text
from pcgrl.levels.tiled.files import is_tiled_map
from pcgrl.levels.tiled.reading import read_tiled
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.system.storage import PathLike, encoding_of

MAX_LINE_CHARS = 64 * MAX_CELLS  # a .jsonl line holds a level twice, and its solution
_SUFFIXES = (".jsonl", ".txt", ".xsb", ".sok", ".csv", ".npy", ".tmx", ".tmj", ".lvl")
_NOTES = ("readme", "license", "licence", "copying", "credits")
_LINES_TO_SNIFF = 10


def read_levels(problem: ProblemLike, source: PathLike) -> list[Level]:
    """The levels in a file, or in a folder of files. A broken one raises InputError."""
    try:
        paths = level_files(source)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    game, levels = get_problem(problem), []
    for path in paths:
        for entry in read_entries(game, path):
            if entry.level is None:
                raise InputError(f"{entry.place(path)}: {entry.error}")
            levels.append(entry.level)
    return levels


def level_files(source: PathLike) -> list[Path]:
    path = Path(source)
    if not path.is_dir():
        return [path]
    found = sorted(
        each
        for each in path.glob("[!.]*")
        if each.suffix.lower() in _SUFFIXES and each.stem.lower() not in _NOTES
    )
    if not found:
        raise InputError(f"the folder has no {', '.join(_SUFFIXES)} file")
    return found


def read_entries(problem: Problem, path: Path) -> Iterator[Entry]:
    """At least one entry: what is wrong with the file itself comes as one, too."""
    found = False
    try:
        for entry in _read(problem, path):
            found = True
            yield entry
    except OSError as error:
        yield Entry(0, error=f"cannot be read: {error.strerror}")
    except InputError as error:
        yield Entry(0, error=str(error))
    else:
        if not found:
            tiles = " ".join(tile.char for tile in problem.tiles)
            yield Entry(0, error=f"there is no {problem.name} level in it (tiles: {tiles})")


def _read(problem: Problem, path: Path) -> Iterator[Entry]:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return read_npy(problem, path)
    if is_tiled_map(path):
        return read_tiled(problem, path)
    lines = _lines(path)
    head = list(islice(lines, _LINES_TO_SNIFF))
    whole = chain(head, lines)
    if suffix == ".jsonl" or any(re.match(r'\s*\{"\w+"\s*:', line) for _, line in head):
        return read_jsonl(problem, whole)
    if suffix == ".csv":
        return read_csv(problem, whole)
    if problem.family == "sokoban":
        return read_xsb(problem, whole, is_sok=suffix == ".sok")
    return read_text(problem, whole)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    blank = " \r\n" if path.suffix.lower() == ".csv" else None  # there, tabs part cells
    with path.open("rb") as file:
        text = io.TextIOWrapper(file, encoding_of(file.peek(2)), errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 1), ""), 1):
            if "\0" in line:
                raise InputError(f"not a text file; levels are read from {', '.join(_SUFFIXES)}")
            if len(line) > MAX_LINE_CHARS:
                raise InputError(f"line {number} passes the limit of a level: {MAX_CELLS:,} cells")
            # Files joined with `cat` have byte order marks inside; old DOS ones end in Ctrl-Z.
            yield number, line.rstrip(blank).strip("\ufeff\x1a").rstrip(blank)
