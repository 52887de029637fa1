"""`check`: is each level in these files playable, and does it meet the goal?"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pcgrl.core import InputError, Level
from pcgrl.levels import level_files, read_entries
from pcgrl.levels.jsonl import level_record
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.storage import PathLike, unpacked

Checkable = PathLike | Level


@dataclass(frozen=True)
class Checked:
    """One level, or one part of a file that could not be read: then `level` is None."""

    place: str  # "file:line"
    level: Level | None
    error: str = ""

    @property
    def verdict(self) -> str:
        """playable, unplayable, unknown, or broken."""
        return self.level.verdict.status if self.level else "broken"

    @property
    def reason(self) -> str:
        return self.level.verdict.reason if self.level else self.error

    def record(self) -> dict[str, Any]:
        content = level_record(self.level) if self.level else {}
        return content | {"verdict": self.verdict, "reason": self.reason, "place": self.place}


def check(problem: ProblemLike, *sources: Checkable | Iterable[Checkable]) -> list[Checked]:
    """Solve every level in `sources`: files, folders of files, or levels.

    A broken level or file gives an entry of its own, and the others are still checked.
    """
    return list(check_each(problem, *sources))


def check_each(
    problem: ProblemLike, *sources: Checkable | Iterable[Checkable]
) -> Iterator[Checked]:
    """`check`, a level at a time."""
    game = get_problem(problem)
    for number, source in enumerate(unpacked(sources), 1):
        if isinstance(source, Level):
            same = source.problem is game
            yield Checked(f"level {number}", source if same else Level.from_rows(game, source.rows))
            continue
        try:
            paths = level_files(source)
        except InputError as error:
            paths = []
            yield Checked(os.fspath(source), None, str(error))
        for path in paths:
            for entry in read_entries(game, path):
                yield Checked(entry.place(path), entry.level, entry.error)
