"""From levels to a file, or to a folder with one file for each."""

import re
from collections.abc import Iterable
from pathlib import Path
from types import TracebackType
from typing import Self

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.errors import one_of
from pcgrl.levels.csv import CsvWriter
from pcgrl.levels.formats import Writer
from pcgrl.levels.jsonl import JsonlWriter
from pcgrl.levels.npy import NpyWriter
from pcgrl.levels.png import SheetWriter
from pcgrl.levels.text import TextWriter
from pcgrl.levels.tiled import TmjWriter, TmxWriter
from pcgrl.levels.xsb import XsbWriter
from pcgrl.storage import PathLike, aside, check_writable, put_in_place

FORMATS: dict[str, type[Writer]] = {
    "jsonl": JsonlWriter,
    "txt": TextWriter,
    "png": SheetWriter,
    "xsb": XsbWriter,
    "csv": CsvWriter,
    "npy": NpyWriter,
    "tmx": TmxWriter,
    "tmj": TmjWriter,
}
_LEAST_DIGITS = 4


def write_levels(
    levels: Level | Iterable[Level],
    path: PathLike,
    format: str | None = None,
    *,
    force: bool = False,
) -> int:
    """Write in the format of the extension or, with `format`, a folder. Returns how many."""
    with LevelOutput(path, format, force=force) as output:
        for level in [levels] if isinstance(levels, Level) else levels:
            output.add(level)
    return output.count


class LevelOutput:
    """Checks its path at once, and touches the disk only from the first level on.

    New files grow as levels come. Earlier work is replaced only at an end with no error.
    """

    def __init__(self, path: PathLike, format: str | None = None, *, force: bool = False) -> None:
        self.path, self.count = Path(path), 0
        suffix = self.path.suffix.lower().removeprefix(".")
        suffix = "tmj" if suffix == "json" else suffix  # Tiled's older name for it
        self._is_folder = format is not None and suffix not in FORMATS
        if format is None and (not suffix or self.path.is_dir()):
            raise InputError(
                f"{path}: end the name in .{', .'.join(FORMATS)}, or give --format for a folder"
            )
        self.format = one_of("format", (format or suffix).removeprefix("."), FORMATS)
        if not self._is_folder and suffix != self.format:
            raise InputError(f"{path} ends in .{suffix}, but the format is {self.format}")
        check_writable(self.path, force=force, folder=self._is_folder)
        self._earlier = set(self._earlier_files())
        self._replacements: dict[Path, Path] = {}
        self._writer: Writer | None = None
        self._digits = _LEAST_DIGITS

    def expect(self, problem: Problem, count: int, size: Size) -> None:
        """Refuse now what the format could not hold in the end."""
        FORMATS[self.format].check_room(problem, 1 if self._is_folder else count, size)
        self._digits = max(_LEAST_DIGITS, len(str(count)))

    def add(self, level: Level) -> None:
        FORMATS[self.format].check_room(
            level.problem, 1 + self.count * (not self._is_folder), level.size
        )
        self.count += 1
        name = f"level-{self.count:0{self._digits}}.{self.format}"
        self._writer = self._writer or self._open(
            self.path / name if self._is_folder else self.path
        )
        self._writer.add(level)
        self._writer.file.flush()
        if self._is_folder:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            self._close()
            if kind is None and self.count:
                for path, temporary in self._replacements.items():
                    put_in_place(temporary, path)
                for path in self._earlier - self._replacements.keys():
                    path.unlink(missing_ok=True)
        finally:
            for temporary in self._replacements.values():
                temporary.unlink(missing_ok=True)

    def _earlier_files(self) -> list[Path]:
        if not self._is_folder:
            return [self.path] if self.path.exists() else []
        ours = re.compile(rf"level-\d+\.{self.format}")
        return [path for path in self.path.glob("*") if ours.fullmatch(path.name)]

    def _open(self, path: Path) -> Writer:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path in self._earlier:
            self._replacements[path] = aside(path)
        return FORMATS[self.format](self._replacements.get(path, path).open("wb"), path)

    def _close(self) -> None:
        if writer := self._writer:
            self._writer = None
            with writer.file:
                writer.finish()
