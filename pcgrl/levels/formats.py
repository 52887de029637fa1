"""What every format's reader and writer have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from pcgrl.core import Level, Size

Lines = Iterable[tuple[int, str]]  # numbered from 1, with no space at either end


class Entry(NamedTuple):
    """A level and the line where it begins, or an error and its line (0: the whole file)."""

    line: int
    level: Level | None = None
    error: str = ""

    def place(self, path: object) -> str:
        return f"{path}:{self.line}" if self.line else str(path)


class Writer(ABC):
    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    @classmethod
    def check_room(cls, count: int, size: Size) -> None:
        """Raise InputError if one file cannot hold `count` such levels."""

    @abstractmethod
    def add(self, level: Level) -> None: ...

    def finish(self) -> None:
        """Write whatever had to wait for the last level."""
