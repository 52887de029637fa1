"""How an option is declared once, and then taken by each function and command that has it.

A group of options is a `TypedDict` whose fields are annotated with an `Option`. A function takes
a group as `**options: Unpack[Group]`, which editors and type checkers understand.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, ParamSpec, TypeVar, get_args

from pcgrl.core.errors import unknown_name

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Stored(NamedTuple):
    """How an option appears as a training setting, and in the files of runs and models."""

    type: Any  # as pydantic should read it
    default: Any = None  # with None, a file from before the option existed still opens
    write: Callable[[Any], Any] = lambda value: value  # turns a task's value into JSON data


@dataclass(frozen=True)
class Option:
    """Everything about one option but its name and its type in Python.

    Attributes:
        flag: The flag and the word for its value, such as "--size WxH". A switch has no word.
        help: Whole sentences, for `--help`, `help()` and the reference.
        parse: What the command line reads: str, int, float, bool, Path, list[Path], list[str],
            or dict for a flag that is repeated with NAME=VALUE.
        check: Returns the value in its usual form, or raises InputError.
        default: What a job gets when the option is left out. With None it gets nothing.
        only: The jobs on which the option acts, with spaces between. The others refuse it.
            Left empty, that is every job that takes the option's group.
        stored: Makes the option part of a task, and so of settings and model files.
    """

    flag: str
    help: str
    parse: Any = str
    check: Callable[[Any], Any] = field(default=lambda value: value)
    default: Any = None
    only: str = ""
    stored: Stored | None = None

    def described(self, name: str) -> str:
        """Returns the option's entry in a docstring."""
        in_python = f" In Python, a dict for {self.flag}." if self.parse is dict else ""
        entry = f"{name}: {self.help}{in_python}"
        return textwrap.fill(entry, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)


def declared(group: type, job: str | None = None) -> dict[str, Option]:
    """Returns the options of `group` by name; with `job`, only those that act on it."""
    options = {name: get_args(hint)[1] for name, hint in group.__annotations__.items()}
    return {
        name: each
        for name, each in options.items()
        if not (job and each.only) or job in each.only.split()
    }


def part_of(options: Mapping[str, Any], group: type) -> Any:
    """Returns those of `options` that belong to `group`."""
    return {name: value for name, value in options.items() if name in group.__annotations__}


def split_signature(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], Any]:
    """Returns the own parameters of `function`, and the group in its `**options: Unpack[...]`."""
    *own, rest = inspect.signature(function).parameters.values()
    return own, get_args(rest.annotation)[0]


def takes_options(
    job: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Returns a decorator for a function that ends in `**options: Unpack[Group]`.

    The function then gets only the options that act on `job`, checked, with their defaults, and
    without those that are None. Any other raises TypeError, as an unknown argument does. Its
    signature and its docstring list the options, so that `help()` shows them.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        own, group = split_signature(function)
        options, own_names = declared(group, job), [each.name for each in own]

        @functools.wraps(function)
        def checked(*arguments: Any, **given: Any) -> Result:
            for name in given.keys() - {*own_names, *options}:
                error = unknown_name("argument", name, [*own_names, *options])
                raise TypeError(f"{function.__name__}(): {error}")
            for name, option in options.items():
                value = option.default if given.get(name) is None else given[name]
                given.pop(name, None)
                if value is not None:
                    given[name] = option.check(value)
            return function(*arguments, **given)

        signature = inspect.signature(function)
        rest = [*signature.parameters.values()][-1]
        listed = [
            inspect.Parameter(
                name, rest.KEYWORD_ONLY, default=each.default,
                annotation=get_args(group.__annotations__[name])[0],
            )
            for name, each in options.items()
        ]  # fmt: skip
        vars(checked)["__signature__"] = signature.replace(parameters=[*own, *listed, rest])
        lines = (each.described(name) for name, each in options.items())
        checked.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return checked

    return decorate
