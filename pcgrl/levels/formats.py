"""What every format's reader and writer have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pcgrl.core import MAX_CELLS, Level, Problem, Size

Lines = Iterable[tuple[int, str]]  # numbered from 1, with no space at the end

RULE_MARKS = set("-=_*`")  # a line of these parts two levels
TOO_LARGE = f"the level passes the limit of {MAX_CELLS:,} cells"


class Entry(NamedTuple):
    """A level and the line where it begins, or an error and its line (0: the whole file)."""

    line: int
    level: Level | None = None
    error: str = ""
    length: int = 1  # in lines
    rewrite: Callable[[Level], list[str]] | None = None  # those lines, for an edit of the level

    def place(self, path: object) -> str:
        return f"{path}:{self.line}" if self.line else str(path)


class Writer(ABC):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        """`path` is the name that `file` will have in the end."""
        self.file, self.path = file, path

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        """Raise InputError if one file cannot hold `count` such levels."""

    @abstractmethod
    def add(self, level: Level) -> None: ...

    def finish(self) -> None:
        """Write whatever had to wait for the last level."""
