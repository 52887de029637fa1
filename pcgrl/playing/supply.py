"""Where the levels of a play env come from: a list, or a source that makes fresh ones."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.errors import refuse_unused
from pcgrl.core.options import declared
from pcgrl.core.request import GenerateOptions
from pcgrl.levels import read_levels
from pcgrl.levels.puzzlescript import is_source
from pcgrl.problems import built_in_name, is_game_file, is_puzzlescript_file

if TYPE_CHECKING:
    from pcgrl.generation.stream import LevelStream

FRESH = -1  # the index of a level that is not from the list
OPTIONS = declared(GenerateOptions, "explore").keys() - {"seed"} | {"time"}
_LEVELS_IN_A_STREAM = 1024


class Supply:
    """Draws from `levels`, which are levels, a file of them, or a SOURCE that takes `options`."""

    def __init__(self, problem: Problem, levels: Any, options: dict[str, Any]) -> None:
        self._problem, self._options = problem, options
        self._source: Any = problem if levels is None else levels if _is_source(levels) else None
        self.listed: list[Level] = []
        self._stream: tuple[LevelStream, Iterator[Level]] | None = None
        if self._source is None:
            others = {name: True for name in options if name != "size"}
            refuse_unused(others, "is for a source of fresh levels, and `levels` is a list")
            is_file = isinstance(levels, str | os.PathLike) and "\n" not in str(levels)
            given = read_levels(problem, levels) if is_file else levels
            self.listed = [level_of(problem, each) for each in as_list(given)]
            if not self.listed:
                raise InputError("`levels` must have at least one level")
            self.size = Size(*map(max, zip(*(level.size for level in self.listed), strict=True)))
        else:
            is_plain = levels is None and not options  # so that making the env loads no model
            self.size = problem.default_size if is_plain else self._open(0).task.size
        if options.get("size") is not None:
            self.size = Size.parse(options["size"])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stream": None}

    def restart(self) -> None:
        """Forgets the levels that have been made ahead, so that the next follow from the seed."""
        self._stream = None

    def draw(self, random: np.random.Generator) -> tuple[int, Level]:
        """Returns a level, after its index in the list. Raises InputError if none can be made."""
        if self.listed:
            return (index := int(random.integers(len(self.listed)))), self.listed[index]
        while True:
            if self._stream is None:
                stream = self._open(int(random.integers(2**31)))
                self._stream = stream, iter(stream)
            stream, levels = self._stream
            stream.limit.start()  # the time is for each level, and not for playing them
            if level := next(levels, None):
                return FRESH, level_of(self._problem, level)
            self._stream = None
            if not stream.made:
                raise InputError(f"there is no level to play: {stream.shortfall}")

    def _open(self, seed: int) -> "LevelStream":
        from pcgrl.api import stream_levels

        return stream_levels(self._source, _LEVELS_IN_A_STREAM, seed=seed, **self._options)


def _is_source(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike):
        return not isinstance(given, Iterable | Level)
    from pcgrl.models.runs import model_folder

    name, path = os.fspath(given), Path(given)
    if "\n" in name or is_puzzlescript_file(name):  # levels are in .txt files too
        return "\n" not in name and is_source(path)
    is_code = is_game_file(name) or ".py:" in name or path.suffix == ".onnx"
    return bool(built_in_name(name) or is_code or model_folder(path))


def is_one_level(given: Any) -> bool:
    """Returns whether `given` is a `Level`, rows of text or of numbers, and not a list of such."""
    if isinstance(given, Level | str) or not isinstance(given, Sequence | np.ndarray):
        return isinstance(given, Level | str)
    first = given[0] if len(given) else None
    if isinstance(first, str):
        return len(first.split()) == 1
    return isinstance(first, Sequence | np.ndarray) and any(isinstance(n, Integral) for n in first)


def as_list(given: Any) -> list[Any]:
    """Returns one level or several as a list. Raises InputError for what is neither."""
    if not isinstance(given, Iterable | Level):
        raise InputError(f"expected a level or a list of levels; got {given!r}")
    return [given] if isinstance(given, Level) or is_one_level(given) else list(given)


def level_of(problem: Problem, given: Any) -> Level:
    """Returns a `Level`, rows or an array as a level of `problem`, or raises InputError."""
    if isinstance(given, Level):
        if (name := given.problem.name) != problem.name:
            said = f"a {name} level is played by the rules of {problem.name}: for its own, give"
            warnings.warn(f"{said} the env `problem`", stacklevel=1)
        return given if given.problem is problem else Level.from_rows(problem, given.rows)
    is_text = isinstance(given, Sequence) and all(isinstance(row, str) for row in given)
    return Level.from_rows(problem, given) if is_text else Level(problem, given)
