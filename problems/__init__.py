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

PUZZLESCRIPT_SUFFIXES = (".txt", ".puzzlescript", ".pzl", ".ps")
STYLE_KEYS = {"like", "structure"}  # of a record
PUZZLE_OPTIONS = ("needs", "uses", "border")  # those that change a PuzzleScript game

ProblemLike = str | os.PathLike[str] | Problem

# The Python games that the user has handed over, by name. A model can refer to no others.
_PYTHON_GAMES: dict[str, Problem] = {}


def is_game_file(name: object) -> bool:
    """Returns whether a name ends as a game's file does."""
    return str(name).lower().endswith((".toml", ".py")) or is_puzzlescript_file(name)


def is_puzzlescript_file(name: object) -> bool:
    """Returns whether a PROBLEM of this name is read as a PuzzleScript source."""
    return str(name).lower().endswith(PUZZLESCRIPT_SUFFIXES)


def with_puzzle_options(problem: Problem, options: Mapping[str, Any]) -> Problem:
    """Returns `problem` with those of `options` that are PUZZLE_OPTIONS.

    Raises InputError if it is not a PuzzleScript game, or has no such rule or character.
    """
    if not (asked := {k: options[k] for k in PUZZLE_OPTIONS if options.get(k) is not None}):
        return problem
    from pcgrl.problems.custom.extended import Extended
    from pcgrl.problems.puzzlescript.problem import PuzzleProblem

    if isinstance(problem, Extended):
        base = with_puzzle_options(problem.base, options)
        return problem.on_base(
            base, {k: v for k, v in base.record().items() if k in PUZZLE_OPTIONS}
        )
    if not isinstance(problem, PuzzleProblem):
        raise InputError(f"--{min(asked)} is for PuzzleScript games, and {problem.name} is not one")
    return problem.asked_for(**asked)


def get_problem(problem: ProblemLike) -> Problem:
    """Returns a game from its name, or from a `.toml`, PuzzleScript or `.py` file, which is run.

    Raises InputError for an unknown name, and for a file that is missing or wrong.
    """
    if not isinstance(problem, Problem):
        name = str(problem)
        if not is_game_file(name):
            return built_in(one_of("problem", built_in_name(name) or name, PROBLEMS))
        if is_puzzlescript_file(name):
            from pcgrl.problems.puzzlescript.problem import PuzzleProblem

            return PuzzleProblem.from_file(name)
        if name.lower().endswith(".toml"):
            from pcgrl.problems.custom.gamefile import load_game_file

            return load_game_file(Path(name))
        from pcgrl.problems.custom.loading import load_python_game

        problem = load_python_game(Path(name))
    if problem.record().keys() == {"python"} and not problem._is_variant:
        _PYTHON_GAMES[problem.name] = problem
    return problem


def problem_from_record(name: str, record: Mapping[str, Any]) -> Problem:
    """Returns the game whose `record` a model has stored. No file is opened.

    Raises InputError if the record is damaged, and MissingGameError if the game is Python code that
    the user has not named.
    """
    kinds = zip(PUZZLE_OPTIONS, (list, dict, str), strict=True)
    if not all(isinstance(record[key], kind) for key, kind in kinds if key in record):
        raise InputError("its PuzzleScript game is damaged")
    if "like" in record:
        from pcgrl.problems.custom.styled import Styled

        base = problem_from_record(name, {k: v for k, v in record.items() if k not in STYLE_KEYS})
        examples = record["like"] if isinstance(record["like"], list) else []
        grids = [Level.from_rows(base, rows).grid for rows in examples]
        return Styled(base, grids, infers=bool(record.get("structure")))
    if "puzzlescript" in record:
        from pcgrl.problems.puzzlescript.problem import PuzzleProblem

        return PuzzleProblem.from_record(name, record)
    if "toml" in record:
        from pcgrl.problems.custom.gamefile import game_from_record

        return game_from_record(record["toml"], record.get("picture"))
    if "preset" in record:
        from pcgrl.problems.custom.published import published_game

        return published_game(name, record["preset"])
    if "python" not in record:
        return built_in(one_of("problem", built_in_name(name) or name, PROBLEMS))
    if name not in _PYTHON_GAMES:
        raise MissingGameError(
            f"its game, {name}, is Python code that a model cannot carry: "
            f"name that file with --game {record['python'] or 'FILE.py'}"
        )
    return with_puzzle_options(_PYTHON_GAMES[name], record)


class MissingGameError(InputError):
    """A model is whole, but its game has not been given."""
