"""Reads the user's rooms, with what their titles, properties or fields say of them."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from pcgrl.core import InputError, Level, Problem, Range, Tile
from pcgrl.core.arrays import Bytes
from pcgrl.core.errors import one_of
from pcgrl.core.problem import variant
from pcgrl.core.tile import FREE
from pcgrl.levels.folders import level_files
from pcgrl.levels.formats import RULE_MARKS, Entry, LevelFile, Lines
from pcgrl.levels.ldtk.rooms import ldtk_rooms
from pcgrl.levels.ldtk.writing import LdtkFormat
from pcgrl.levels.legends import legends_of
from pcgrl.levels.reading import format_of, read_entries
from pcgrl.levels.sokoban.collection import XsbFormat
from pcgrl.levels.text import TextFormat
from pcgrl.levels.tiled.rooms import FREE_CLASS, tiled_room
from pcgrl.levels.tiled.writing import TmxFormat
from pcgrl.problems.assembly import tables
from pcgrl.problems.assembly.room import ROLES, Room
from pcgrl.system.parsing import prefixed
from pcgrl.system.storage import PathLike, unpacked

Rooms = PathLike | Level | Iterable[PathLike | Level]

MAX_ROOMS, MAX_ROOM_CELLS = 1000, 2**18  # in all
_KEYS, _SWITCHES = ("role", "weight", "limit", "mirror", "turn"), ("mirror", "turn")
_PAIR = re.compile(rf"\b({'|'.join(_KEYS)})\s*[=:]\s*([^\s,;)\]]+)|\b([a-z]{{3,}})=(\S+)", re.I)
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def read_rooms(problem: Problem, given: Rooms, *, mirror: bool, turn: bool) -> list[Room]:
    """Returns the rooms in files, folders, levels, and strings that hold the text of a file.

    `mirror` and `turn` hold for each room that does not say. A fault raises InputError.
    """
    rooms, cells = list[Room](), 0
    for each in unpacked([given]):
        for room, said in _drawn(problem, each):
            with prefixed(room.place):
                rooms.append(_described(replace(room, mirror=mirror, turn=turn), said))
            if len(rooms) > MAX_ROOMS or (cells := cells + room.grid.size) > MAX_ROOM_CELLS:
                raise InputError(
                    f"{room.place}: the limit is {MAX_ROOMS:,} rooms, of {MAX_ROOM_CELLS:,} cells"
                )
    if not rooms:
        raise InputError("--rooms needs at least one room")
    return rooms


def _drawn(problem: Problem, given: object) -> Iterator[tuple[Room, Mapping[str, Any]]]:
    """Yields each room, and what is said of it."""
    has_free = FREE.char not in problem.tile_numbers
    # In a map an empty cell is floor, and not free as it is in a map of cells to keep.
    in_text, in_maps = (
        variant(problem, tiles=(*problem.tiles, *[tile] * has_free))
        for tile in (FREE, Tile(FREE_CLASS, FREE.char))
    )

    def room(grid: Bytes, place: str, name: str = "", art: Any = None) -> Room:
        return Room(
            np.where(grid < len(problem.tiles), grid, tables.FREE).astype(np.uint8),
            place,
            name,
            art=art,
        )

    def checked(entry: Entry, path: object) -> Room:
        if entry.level is None:
            raise InputError(f"{entry.place(path)}: {entry.error}")
        return room(entry.level.grid, entry.place(path))

    def in_lines(lines: Lines, path: object) -> Iterator[tuple[Room, Mapping[str, Any]]]:
        for entry, name, said in _titled(in_text, lines, path):
            yield replace(checked(entry, path), name=name), said

    if isinstance(given, Level):
        yield room(Level.from_rows(in_text, given.rows).grid, "a level"), {}
        return
    if isinstance(given, str) and "\n" in given:
        yield from in_lines(enumerate(map(str.rstrip, given.splitlines()), 1), "<rooms>")
        return
    if not isinstance(given, str | Path):
        raise InputError(
            f"a room is a file, a level, or text with a row on each line; got {given!r:.60}"
        )
    with prefixed(given):
        paths = level_files(given)
    for path in paths:
        kind, lines = None, []
        with suppress(OSError), prefixed(path):  # which its reader will report
            found = format_of(in_text, source := LevelFile(path))
            lines, kind = (
                _few(source.lines()) if found is TextFormat or issubclass(found, XsbFormat) else [],
                found,
            )
        if lines:
            yield from in_lines(lines, path)
        elif kind and issubclass(kind, TmxFormat):
            with prefixed(path):
                grid, said, art = tiled_room(in_maps, path)
            yield room(grid, str(path), art=art), said
        elif kind is LdtkFormat:
            for grid, name, said, level in ldtk_rooms(in_maps, path):
                yield room(grid, str(path), name, level), said
        else:
            yield from ((checked(entry, path), {}) for entry in read_entries(in_maps, path))


def _few(lines: Lines) -> list[tuple[int, str]]:
    found, characters = [], 0
    for number, line in lines:
        if (characters := characters + len(line) + 1) > 16 * MAX_ROOM_CELLS:
            raise InputError(f"it passes the limit of {MAX_ROOM_CELLS:,} cells in all rooms")
        found.append((number, line))
    return found


class _Text(LevelFile):
    """Lines that have been read already."""

    def __init__(self, lines: Lines) -> None:
        self.head, self._rest = [], iter(lines)


def _titled(
    problem: Problem, lines: Lines, path: object
) -> Iterator[tuple[Entry, str, dict[str, str]]]:
    """Yields each room of a text, with its name and what the lines above it say."""
    texts, end = [line.strip() for _, line in lines], 0
    # A title may be as long as a row, and "boss" may be spelt in tiles, so titles are taken out.
    rows, tiles = [], {char for legend in legends_of(problem) for char in legend.numbers}
    for before, line, after in zip(["", *texts], texts, [*texts[1:], ""], strict=False):
        is_name = not before and re.fullmatch(r"[\w ]+", line) and len({*line} - tiles) > 1
        is_row = len(line) == len(after) and {*line} <= tiles
        rows.append("" if is_name or (_title(line)[1] and not is_row) else line)
    for entry in TextFormat.read(problem, _Text(enumerate(rows, 1))):
        above = "\n".join(
            each for each in texts[end : entry.line - 1] if not each or {*each} - RULE_MARKS
        )
        titles = [_title(line) for line in above.strip().rpartition("\n\n")[2].splitlines()]
        said = {key: value for _, pairs in titles for key, value in pairs.items()}
        for name, _ in titles:
            _warn_of_unread_words(name, said, entry.place(path))
        with prefixed(entry.place(path)):
            for key in said if entry.level else ():
                one_of("key of a room", key, _KEYS)
        yield entry, next((name for name, _ in titles if name), "")[:40], said
        end = entry.line - 1 + entry.length
    if not end:
        chars = " ".join(tile.char for tile in problem.tiles)
        raise InputError(f"{path}: there is no {problem.name} room in it (tiles: {chars})")


def _title(line: str) -> tuple[str, dict[str, str]]:
    """Returns the name in a title such as "hall: boss mirror weight=2", and what else it says."""
    pairs = (((a or c).lower(), b or d) for a, b, c, d in _PAIR.findall(line))
    said = {key: value for key, value in pairs if get_close_matches(key, _KEYS, cutoff=0.8)}
    rest = _PAIR.sub("", line)
    name, _, after = re.sub(r"[(\[]", ":", rest, count=1).rpartition(":")
    words = set(re.findall(r"[^\W_]+", after.lower())) - {"room"}
    if words <= {*ROLES, *_SWITCHES}:  # in other words, they are a part of its name
        said = dict.fromkeys(words & {*_SWITCHES}, "yes") | said
        said = dict(zip(["role"], sorted(words & {*ROLES}), strict=False)) | said
    return (name if said and name else rest).strip(" \t#;:,/-=*[]()"), said


def _warn_of_unread_words(name: str, said: Mapping[str, str], place: str) -> None:
    """A title such as "hoard: tresure" is a name, though it may have been meant to say more."""
    after = re.sub(r"^[^:(\[]*", "", name[:200].lower())
    for word in re.findall(r"\w+", after):
        for meant in get_close_matches(word, (*ROLES, "mirror"), 1, 0.85):
            key, value = ("role", meant) if meant in ROLES else (meant, "yes")
            if key not in said:
                advice = f"is read as the room's name; to say {meant}, write {key}={value}"
                warnings.warn(f"{place}: {name[:40]!r} {advice}", stacklevel=1)


def _described(room: Room, said: Mapping[str, Any]) -> Room:
    """Returns the room with those of the keys in `said` that are ours."""
    given = {k.lower(): str(v).strip().lower() for k, v in said.items() if v not in (None, "")}
    role, changes = given.get("role", "plain"), dict[str, Any]()
    changes["role"] = (
        "plain" if role in ("normal", "none", "default") else one_of("role", role, ROLES)
    )
    for key in given.keys() & _SWITCHES:
        changes[key] = one_of(f"value of {key}", given[key], (*_YES, *_NO)) in _YES
    try:
        changes["weight"] = weight = float(given.get("weight", 1))
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= tables.FAR:
        raise InputError(
            f"a room's weight is a number from 0 to {tables.FAR:,}; got {given['weight']!r}"
        )
    if text := given.get("limit", "").removesuffix(".0"):
        if not re.fullmatch(r"[\d. ]+", text):
            raise InputError(
                f"a room's limit is such as 2, or 1..3 if it must appear; got {text!r}"
            )
        changes["limit"] = Range.parse(text if ".." in text else f"0..{text}")
    return replace(room, **changes)
