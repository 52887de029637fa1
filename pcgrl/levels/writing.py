"""Writes levels to a file, or to a folder with one file for each."""

import os
import re
import shutil
import time
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock, Timeout

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.errors import one_of
from pcgrl.core.tile_mapping import Terrain
from pcgrl.drawing.autotiling import Shape, describe_missing, missing_shapes
from pcgrl.levels.formats import Format
from pcgrl.levels.puzzlescript import is_source
from pcgrl.levels.registry import FORMATS, formats_by_suffix, suffixes_of
from pcgrl.system.storage import (
    PathLike,
    aside,
    check_writable,
    errors_naming,
    put_in_place,
    target_of,
)

_LEAST_DIGITS = 4
_SHARE_FOR_COPIES = 0.02  # of the time, for showing a file that is not finished


def write_levels(
    levels: Level | Iterable[Level],
    path: PathLike,
    format: str | None = None,
    *,
    force: bool = False,
) -> int:
    """Writes levels to a file or a folder.

    Args:
        levels: One level, or several.
        path: A file, whose suffix gives the format; or, with `format`, a folder.
        format: A name in `FORMATS`. In a folder, each level gets a file of its own.
        force: Whether earlier work at `path` may be replaced.

    Returns:
        How many levels were written.

    Raises:
        InputError: The path is taken or unusable, or the format cannot hold these levels.
    """
    with LevelOutput(path, format, force=force) as output:
        for level in [levels] if isinstance(levels, Level) else levels:
            output.add(level)
    return output.count


class LevelOutput:
    """Checks its path at once, and touches the disk only from the first level on.

    Levels go to a hidden file, and only whole levels ever get the final name. New files appear as
    levels come. Earlier work is replaced only at an end with no error. A file that could not be
    written in full is not left behind.
    """

    def __init__(self, path: PathLike, format: str | None = None, *, force: bool = False) -> None:
        self.path, self.count = Path(path), 0
        suffix, known = self.path.suffix.lower(), formats_by_suffix()
        self._is_folder = format is not None and suffix not in known
        if format is None and (not suffix or self.path.is_dir()):
            raise InputError(
                f"{path}: end the name in {', '.join(known)}, or give --format for a folder"
            )
        if format is None and force and is_source(self.path):  # bare grids would erase the game
            format = "puzzlescript"
        self.format = one_of("format", (format or known.get(suffix, suffix)).lstrip("."), FORMATS)
        self._suffix = suffixes_of(self.format)[0]
        if not self._is_folder and suffix not in suffixes_of(self.format):
            raise InputError(f"{path} ends in {suffix}, but the format is {self.format}")
        if self._is_folder and FORMATS[self.format].is_one_file:
            self.path, self._is_folder = self.path / f"levels{self._suffix}", False
        check_writable(self.path, force=force, folder=self._is_folder)
        self._force, self._failed, self._next_copy = force, False, 0.0
        self._earlier: set[Path] = set()
        self._written: list[Path] = []  # each waits under its hidden name
        self._missing: set[tuple[Terrain, Shape]] = set()
        self._cleanup = ExitStack()
        self._writer: Format | None = None
        self._digits, self._is_held = _LEAST_DIGITS, False

    def expect(self, problem: Problem, count: int, size: Size) -> None:
        """Raises InputError now if the format could not hold `count` such levels in the end."""
        FORMATS[self.format].check_room(problem, 1 if self._is_folder else count, size)
        FORMATS[self.format].check_target(problem, self.path)
        self._digits = max(_LEAST_DIGITS, len(str(count)))

    def add(self, level: Level) -> None:
        """Writes one more level. Raises InputError if the format cannot hold it."""
        FORMATS[self.format].check_room(
            level.problem, 1 + self.count * (not self._is_folder), level.size
        )
        name = f"level-{self.count + 1:0{self._digits}}{self._suffix}"
        path = target_of(self.path / name if self._is_folder else self.path)
        try:
            with errors_naming(self.path):
                if not self.count:
                    self._claim()
                self._writer = self._writer or FORMATS[self.format](aside(path).open("wb"), path)
                self._writer.add(level)
                self._writer.file.flush()
                if self._is_folder or not self.count:
                    self._written.append(path)
                if self._is_folder:
                    self._close()
                if not (self._earlier or self._is_held):
                    self._show(path)
        except OSError:
            self._failed = True
            raise
        self.count += 1
        if FORMATS[self.format].is_autotiled:
            self._missing |= missing_shapes(level)

    def all_or_nothing(self) -> Self:
        """Keeps the levels hidden until an end with no error. It returns the output, for `with`."""
        self._is_held = True
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        with self._cleanup, errors_naming(self.path):
            if self._failed and self._next_copy:
                target_of(self.path).unlink(missing_ok=True)
            if not self.count or self._failed or (kind and (self._earlier or self._is_held)):
                return
            if not self._is_folder:
                self._close()
            written, self._written = self._written, []
            for path in written:
                try:
                    put_in_place(aside(path), path)
                except OSError as cause:
                    kept = f"{cause.strerror}; the new levels are kept as {aside(path)}"
                    raise OSError(cause.errno, kept) from None
            delivered = set(map(os.path.realpath, written))
            for path in self._earlier if self._is_folder else ():
                if os.path.realpath(path) not in delivered:
                    path.unlink(missing_ok=True)
        if self._missing:
            warnings.warn(describe_missing(self._missing), stacklevel=2)

    def _claim(self) -> None:
        """Shuts out other writers until the end. The system lifts the lock if its holder dies."""
        self._cleanup.close()
        target = target_of(self.path)
        home = target if self._is_folder else target.parent
        home.mkdir(parents=True, exist_ok=True)
        lock_path = home / f".{'levels' if self._is_folder else target.name}.lock"
        try:
            self._cleanup.enter_context(FileLock(lock_path, timeout=0, thread_local=False))
        except Timeout:
            raise InputError(f"another command is writing to {self.path}") from None
        self._cleanup.callback(self._discard, lock_path)
        check_writable(self.path, force=self._force, folder=self._is_folder)  # one may have ended
        ours = rf"level-\d+\{self._suffix}" if self._is_folder else re.escape(target.name)
        self._earlier = {target} if target.is_file() else set()
        for path in home.glob("*"):
            if re.fullmatch(ours, path.name):
                self._earlier.add(path)
            elif re.fullmatch(rf"\.+{ours}(\.\d+\.partial)+", path.name):
                path.unlink(missing_ok=True)  # its writer was killed

    def _show(self, path: Path) -> None:
        """Gives the levels so far the final name, so that they outlive a kill."""
        if self._is_folder:
            put_in_place(aside(self._written.pop()), path)
        elif FORMATS[self.format].is_streamed and (began := time.monotonic()) >= self._next_copy:
            copy = aside(aside(path))
            with suppress(OSError):  # the disk may have room for the file, and none for a copy
                shutil.copyfile(aside(path), copy)
                copy.replace(path)
            copy.unlink(missing_ok=True)
            self._next_copy = began + (time.monotonic() - began) / _SHARE_FOR_COPIES

    def _close(self) -> None:
        if writer := self._writer:
            writer.finish()
            if self._earlier:  # it must be on the disk before the old file goes
                writer.file.flush()
                os.fsync(writer.file.fileno())
            writer.file.close()
            self._writer = None

    def _discard(self, lock_path: Path) -> None:
        if writer := self._writer:
            self._written.append(writer.path)
            with suppress(OSError):  # it tries the failed write again
                writer.file.close()
        for path in [*map(aside, self._written), lock_path]:
            with suppress(OSError):  # on Windows, a lock that is held cannot be removed
                path.unlink()
        self._writer, self._written = None, []
