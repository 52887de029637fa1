"""Games from the Python files that the user names."""

import inspect
from pathlib import Path

from pcgrl.core import InputError, Problem
from pcgrl.problems.custom.conformance import conformance_faults
from pcgrl.system.user_code import blame, cause_of, run_file


def load_python_game(path: Path, *, checked: bool = True) -> Problem:
    """Runs a file, and returns its `problem`, or else its one subclass of Problem.

    Raises InputError if the file fails, has no game or, when `checked`, has a faulty one.
    """
    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    try:
        module = run_file(path)
        classes = [
            value
            for value in vars(module).values()
            if inspect.isclass(value)
            and issubclass(value, Problem)
            and value.__module__ == module.__name__
        ]
        problem = getattr(module, "problem", classes[0] if len(classes) == 1 else None)
        problem = problem() if inspect.isclass(problem) else problem
    except Exception as error:
        raise InputError(blame(error) or f"{path}: {cause_of(error)}") from error
    if not isinstance(problem, Problem):
        raise InputError(
            f"{path} must define one subclass of pcgrl.Game, or a game named `problem`"
        )
    problem.file = path
    if checked and (faults := conformance_faults(problem)):
        more = f" (and {len(faults) - 1} more: see `pcgrl check {path}`)" * (len(faults) > 1)
        raise InputError(f"{path}: " * (not faults[0].startswith(str(path))) + faults[0] + more)
    return problem
