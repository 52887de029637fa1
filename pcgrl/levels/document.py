"""A level file that is open for editing."""

import codecs
import json
import re
from collections.abc import Sequence
from pathlib import Path

from pcgrl.core import InputError, Level, Problem
from pcgrl.levels.jsonl import level_record
from pcgrl.levels.reading import read_entries
from pcgrl.storage import check_writable, write_atomically

MAX_DOCUMENT_BYTES = 16 * 2**20
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}  # fmt: skip
# What a record says of a level that is no longer true once it is edited.
_OUTDATED = {"targets", "locked", "seed", "attempt", "source", "method", "start", "edits"}
_OUTDATED |= {"verdict", "reason", "place"}


class Document:
    """Saving changes only the lines of edited levels: titles, broken levels and the rest stay."""

    def __init__(self, problem: Problem, path: Path) -> None:
        if path.is_file() and path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is larger than the editor's limit of 16 MiB")
        entries = list(read_entries(problem, path))
        self.path = path
        self.errors = [f"{each.place(path)}: {each.error}" for each in entries if not each.level]
        self.levels = [each.level for each in entries if each.level]
        if not self.levels:
            raise InputError(self.errors[0])
        self._first_lines = [each.line for each in entries if each.level]
        self._data = path.read_bytes()

    @property
    def changed_on_disk(self) -> bool:
        return self.path.is_file() and self.path.read_bytes() != self._data

    def save(self, levels: Sequence[Level | None], path: Path) -> None:
        """`levels[i]` takes the place of level i, at the same size; None leaves that as it is."""
        check_writable(path, force=True)
        mark = next(mark for mark in _ENCODINGS if self._data.startswith(mark))
        codec = _ENCODINGS[mark], "surrogateescape" if "8" in _ENCODINGS[mark] else "replace"
        # Lines at the even places, and their endings at the odd ones.
        parts = re.split(r"(\r\n|\r|\n)", self._data[len(mark) :].decode(*codec))
        for number, level in zip(self._first_lines, levels, strict=True):
            if level is None:
                continue
            first = 2 * (number - 1)
            if (old := parts[first].strip().strip("\ufeff\x1a")).startswith("{"):
                record = level_record(level)
                stale = _OUTDATED | record.keys()
                others = {k: v for k, v in json.loads(old).items() if k.lower() not in stale}
                parts[first] = json.dumps(record | others)
            else:
                parts[first : first + 2 * level.size.height : 2] = level.rows
        data = mark + "".join(parts).encode(*codec)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), data)  # through a link, not over it
        self.path, self._data = path, data
