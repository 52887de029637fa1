"""Turns declared options into flags, and holds the arguments that several commands take."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pcgrl.core import InputError, Problem, Range
from pcgrl.core import options as declarations
from pcgrl.core.request import SourceOptions
from pcgrl.problems import MissingGameError, built_in_name, get_problem, is_game_file
from pcgrl.system.user_parts import MissingPartError

_SAME_JOB = {"record": "evaluate", "figure": "evaluate"}  # these run its episodes

ProblemName = Annotated[
    str,
    Argument(
        metavar="PROBLEM",
        help="The game: a name from `pcgrl list`, your own game's file, or a run that was "
        "trained on it.",
    ),
]
SourceName = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="The generator: a folder from `pcgrl train`, an .onnx file, or FILE.py:NAME for a "
        "pcgrl.Agent. A game's name or file means the model that comes with it, or search if "
        "there is none.",
    ),
]
LevelFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="Level files, or folders of them.")
]
Force = Annotated[
    bool,
    Option(
        "--force",
        help="Let a finished result replace what the output names. If it falls short, or that has "
        "changed meanwhile, it is saved beside it as NAME-new.",
    ),
]
Deterministic = Annotated[
    bool | None,
    Option(
        "--deterministic/--sample",
        help="Take the policy's most likely action, or draw one (the default).",
    ),
]
PartFiles = Annotated[
    list[Path] | None,
    Option("--part", metavar="FILE.py", help=declarations.declared(SourceOptions)["parts"].help),
]
AsJson = Annotated[bool, Option("--json", help="Print the results as JSON.")]


def flag(spelling: str, help: str, default: Any = None) -> Any:
    """Declares a flag, as a parameter's default. One whose `default` is `...` must be given.

    `spelling` has its names and then the word for its value, as in "-n --count N". A switch has
    no such word.
    """
    names = [word for word in spelling.split() if word.startswith("-")]
    metavar = " ".join(spelling.split()[len(names) :]) or None
    return Option(default, *names, metavar=metavar, help=help)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command that ends in `**options: Unpack[Group]` a flag for each of those options.

    The job is the command's name. It gets the options that were given, and declared defaults.
    """
    own, group = declarations.split_signature(command)
    options = declarations.declared(group, _SAME_JOB.get(command.__name__, command.__name__))

    @functools.wraps(command)
    def run(*arguments: Any, **given: Any) -> None:
        for name, option in options.items():
            if (value := given.pop(name, None)) not in (None, []):
                is_pairs = option.parse is dict and isinstance(value, list)
                given[name] = option.check(
                    pairs(option.flag.split()[0], value) if is_pairs else value
                )
        command(*arguments, **given)

    flags = [_parameter(name, each) for name, each in options.items()]
    vars(run)["__signature__"] = inspect.Signature([*own, *flags])
    run.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
    return run


def _parameter(name: str, option: declarations.Option) -> inspect.Parameter:
    kind = list[str] if option.parse is dict else option.parse
    default = flag(option.flag, option.help, option.default)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind | None
    )


def problem_named(name: str) -> Problem:
    """Returns the game that a PROBLEM argument names, which may be that of a run or a model."""
    return problem_and_targets(name)[0]


def problem_and_targets(name: str) -> tuple[Problem, Mapping[str, Range]]:
    """Returns the game of a PROBLEM argument and, for a run or a model, its trained targets."""
    path = Path(name)
    if built_in_name(name) or is_game_file(name) or not path.exists():
        return get_problem(name), {}
    if path.is_file() and path.suffix.lower() not in ("", ".onnx"):
        raise InputError(f"{name} is not a game: name one before it, as in `pcgrl check maze FILE`")
    from pcgrl.models.sources import open_source

    try:
        task = open_source(name).own_task
    except MissingGameError:
        raise python_game_needed(name) from None
    except MissingPartError:
        raise InputError(f"{name} has a part in Python, so give its game as PROBLEM") from None
    return task.problem, task.targets


def python_game_needed(run: object) -> InputError:
    """Returns the error for a run that was given as PROBLEM, but cannot hold its game."""
    return InputError(f"{run} was trained on a game in Python: give its .py file as PROBLEM")


def spread_like(arguments: Sequence[str]) -> list[str]:
    """Rewrites `--like a b` as `--like a --like b`, and so `--rooms`: a flag takes one value."""
    spread: list[str] = []
    for argument in arguments:
        flags = [*spread[-2:-1], *(each.partition("=")[0] for each in spread[-1:] if "=" in each)]
        last = [each for each in flags if each in ("--like", "--rooms")][-1:]
        spread += last * (not argument.startswith("-")) + [argument]
    return spread


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """Returns the values of a repeated `NAME=VALUE` flag as a dict, or raises InputError."""
    found = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{option} takes NAME=VALUE; got {pair!r}")
        if option != "--set" and name.strip() in found:
            raise InputError(f"{option} {name.strip()} is given twice")
        found[name.strip()] = value.strip()
    return found
