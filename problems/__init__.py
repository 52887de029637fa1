"""The games, by name or by file. Each is imported on first use, so listing needs no compiler."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.errors import one_of
from pcgrl.problems.games import ALIASES as ALIASES
from pcgrl.problems.games import PROBLEMS as PROBLEMS
from pcgrl.problems.games import built_in
from pcgrl.problems.games import built_in_name as built_in_name

ProblemLike = str | os.PathLike[str] | Problem

# The Python games that the user has handed over, by name. A model can refer to no others.
_PYTHON_GAMES: dict[str, Problem] = {}


def is_game_file(name: object) -> bool:
    return str(name).lower().endswith((".toml", ".py"))


def get_problem(problem: ProblemLike) -> Problem:
    """From a built-in name, a `.toml` file, or a `.py` file, which is run."""
    if not isinstance(problem, Problem):
        name = str(problem)
        if not is_game_file(name):
            return built_in(one_of("problem", built_in_name(name) or name, PROBLEMS))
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
        return built_in(one_of("problem", built_in_name(name) or name, PROBLEMS))
    if name not in _PYTHON_GAMES:
        raise MissingGameError(
            f"its game, {name}, is Python code that a model cannot carry: "
            f"name that file with --game {record['python'] or 'FILE.py'}"
        )
    return _PYTHON_GAMES[name]


class MissingGameError(InputError):
    """A model is whole, but its game has not been given."""
