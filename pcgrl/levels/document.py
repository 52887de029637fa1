"""Holds a level file that is open for editing."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from pcgrl.core import InputError, Level, Problem
from pcgrl.levels.reading import read_entries
from pcgrl.system.storage import check_writable, write_atomically

MAX_DOCUMENT_BYTES = 16 * 2**20
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}  # fmt: skip


class Document:
    """A file whose edited levels can be saved, while titles, broken levels and the rest stay.

    Opening one raises InputError if it is too large, or has no level that can be read.
    """

    def __init__(self, problem: Problem, path: Path) -> None:
        if path.is_file() and path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is larger than the editor's limit of 16 MiB")
        entries = list(read_entries(problem, path))
        self.path = path
        self.errors = [f"{each.place(path)}: {each.error}" for each in entries if not each.level]
        self.levels = [each.level for each in entries if each.level]
        if not self.levels:
            raise InputError(self.errors[0])
        self._entries = [each for each in entries if each.level]
        self.lines = [each.line for each in self._entries]  # where each of `levels` is
        self._edits: dict[int, Level] = {}  # since the file was read
        self._original = self._data = path.read_bytes()

    @property
    def is_text(self) -> bool:
        """Whether each level can be rewritten in place, which `save` needs."""
        return all(entry.rewrite for entry in self._entries)

    @property
    def changed_on_disk(self) -> bool:
        """Whether another program has written the file since it was read or saved."""
        return self.path.is_file() and self.path.read_bytes() != self._data

    def save(self, levels: Sequence[Level | None], path: Path) -> None:
        """Writes the file to `path`, with each of `levels` that is not None in place of the old."""
        check_writable(path, force=True)
        edits = self._edits | {index: level for index, level in enumerate(levels) if level}
        mark = next(mark for mark in _ENCODINGS if self._original.startswith(mark))
        codec = _ENCODINGS[mark], "surrogateescape" if "8" in _ENCODINGS[mark] else "replace"
        # Lines at the even places, and their endings at the odd ones.
        parts = re.split(r"(\r\n|\r|\n)", self._original[len(mark) :].decode(*codec))
        ending = parts[1] if len(parts) > 1 else "\n"
        for index in sorted(edits, reverse=True):
            line, _, _, length, rewrite = self._entries[index]
            if rewrite:
                first = 2 * (line - 1)
                parts[first : first + 2 * length - 1] = [ending.join(rewrite(edits[index]))]
        data = mark + "".join(parts).encode(*codec)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
        self.path, self._data, self._edits = path, data, edits
