"""The `pcgrl` command. It only parses and prints, and each command imports what it needs."""

import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Any

import typer

import pcgrl
from pcgrl.cli import (
    bench,
    catalogue,
    check,
    convert,
    evaluate,
    explore,
    export,
    figure,
    generate,
    new,
    plot,
    record,
    sweep,
    train,
    viewing,
)
from pcgrl.cli.console import BAD_INPUT, FELL_SHORT, guarded_output, saved_beside, say
from pcgrl.cli.options import spread_like
from pcgrl.core import InputError
from pcgrl.core.errors import WorkerLostError
from pcgrl.system.claims import command_began
from pcgrl.system.interrupts import BEGAN, INTERRUPTED, was_interrupted
from pcgrl.system.user_code import blame

_RUN_A_MODEL = ("generate", "explore", "evaluate", "watch", "edit", "figure", "record")

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(catalogue.list_all)
app.command()(generate.generate)
app.command()(explore.explore)
app.command()(check.check)
app.command()(convert.convert)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(viewing.watch)
app.command()(viewing.view)
app.command()(viewing.edit)
app.command()(new.new)
app.command()(plot.plot)
app.command()(figure.figure)
app.command()(record.record)
app.command()(export.export)
app.command()(sweep.sweep)
app.command()(bench.bench)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Train game-level generators by reinforcement learning, and get checked levels from them.

    To begin, try `pcgrl generate platformer -n 12 --out levels.png`.

    The exit code is 0 when a job is done, 1 when it falls short (as with too few levels, or one
    that cannot be won), and 2 for bad input.
    """
    if version:
        print(f"pcgrl {pcgrl.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
    if context.invoked_subcommand in _RUN_A_MODEL:
        # On a busy machine, torch's threads would spend most of the time spinning for each other.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command in `arguments`, by default the program's own, and returns its exit code."""
    if arguments is None:
        command_began.set(BEGAN)
    with guarded_output():
        try:
            code = _run(sys.argv[1:] if arguments is None else arguments)
        except KeyboardInterrupt:
            code = INTERRUPTED
        if code == INTERRUPTED:
            say("Interrupted.")
    return code or FELL_SHORT * bool(saved_beside)


def _run(arguments: Sequence[str]) -> int:
    try:
        code = int(app(spread_like(arguments), prog_name="pcgrl", standalone_mode=False) or 0)
        sys.stdout.flush()
    except InputError as error:
        say(f"error: {blame(error) or error}")
    except typer.TyperException as error:
        say(f"error: {_usage_message(error, arguments[0])}")
    except WorkerLostError as error:
        say(f"error: {error}")
        return FELL_SHORT
    except BrokenPipeError:  # the reader has had enough, as `head` does
        return FELL_SHORT
    except OSError as error:
        say(f"error: {error.filename or 'could not write'}: {error.strerror}")
        return FELL_SHORT
    except Exception as error:
        if was_interrupted():
            return INTERRUPTED
        if not (place := blame(error)):
            raise
        say(f"error: {place}")
    else:
        return code
    return BAD_INPUT


def _usage_message(error: Any, command: str) -> str:
    flag = getattr(error, "option_name", None)
    commands = vars(typer.main.get_command(app))["commands"]
    takers = [name for name, each in commands.items() if any(flag in p.opts for p in each.params)]
    if takers and command in commands and command not in takers:
        return f"{command} does not take {flag}, which is for {', '.join(takers)}"
    if flag and (near := getattr(error, "possibilities", None)):
        return f"unknown option {flag}: did you mean {get_close_matches(flag, near, 1, 0)[0]}?"
    return str(error.format_message() if hasattr(error, "format_message") else error)
