"""The games, by name or by file. Each is imported on first use, so listing needs no compiler."""

import functools
import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.errors import one_of

# name -> class, in the module of the same name
PROBLEMS = {
    "maze": "Maze",
    "binary": "Binary",
    "platformer": "Platformer",
    "ddave": "DDave",
    "zelda": "Zelda",
    "sokoban": "Sokoban",
    "dungeon": "Dungeon",
    "sidescroller": "Sidescroller",
}
ALIASES = {"mdungeon": "dungeon", "smb": "sidescroller"}  # gym-pcgrl's names

ProblemLike = str | os.PathLike[str] | Problem

# The Python games that the user has handed over, by name. A model can refer to no others.
_PYTHON_GAMES: dict[str, Problem] = {}


def built_in_name(name: str) -> str | None:
    """As it stands in PROBLEMS, from any letter case or an alias."""
    return known if (known := ALIASES.get(name.lower(), name.lower())) in PROBLEMS else None


def is_game_file(name: object) -> bool:
    return str(name).lower().endswith((".toml", ".py"))


def get_problem(problem: ProblemLike) -> Problem:
    """From a built-in name, a `.toml` file, or a `.py` file, which is run."""
    if not isinstance(problem, Problem):
        name = str(problem)
        if not is_game_file(name):
            return _built_in(one_of("problem", built_in_name(name) or name, PROBLEMS))
        if name.lower().endswith(".toml"):
            from pcgrl.problems.custom.gamefile import load_game_file

            return load_game_file(Path(name))
        from pcgrl.problems.custom.loading import load_python_game

        problem = load_python_game(Path(name))
    if problem.record().keys() == {"python"} and not problem._is_variant:
        _PYTHON_GAMES[problem.name] = problem
    return problem


def problem_from_record(name: str, record: Mapping[str, Any]) -> Problem:
    """The reverse of `Problem.record`. Both come from a stored file, so no file is opened."""
    if "like" in record:
        from pcgrl.problems.custom.styled import Styled

        base = problem_from_record(name, {k: v for k, v in record.items() if k != "like"})
        examples = record["like"] if isinstance(record["like"], list) else []
        return Styled(base, [Level.from_rows(base, rows).grid for rows in examples])
    if "toml" in record:
        from pcgrl.problems.custom.gamefile import game_from_record

        return game_from_record(record["toml"], record.get("picture"))
    if "python" not in record:
        return _built_in(one_of("problem", built_in_name(name) or name, PROBLEMS))
    if name not in _PYTHON_GAMES:
        raise MissingGameError(
            f"its game, {name}, is Python code that a model cannot carry: "
            f"name that file with --game {record['python'] or 'FILE.py'}"
        )
    return _PYTHON_GAMES[name]


class MissingGameError(InputError):
    """A model is whole, but its game has not been given."""


@functools.cache
def _built_in(name: str) -> Problem:
    problem: Problem = getattr(import_module(f"{__name__}.games.{name}"), PROBLEMS[name])()
    problem.is_built_in, problem.family = True, name
    return problem
