"""`pcgrl train`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

import pcgrl
from pcgrl.cli.console import ProgressBar, announce_compiling, say
from pcgrl.cli.options import Force, ProblemName, pairs, problem_named, with_flags
from pcgrl.core import InputError, Problem
from pcgrl.core.duration import clock_time
from pcgrl.core.request import Request
from pcgrl.models.runs import check_trainer_is_installed
from pcgrl.problems import MissingGameError, built_in_name


def _count(text: str) -> int:
    """Also as 1e6. A wrong one raises ValueError, which Typer reports."""
    if text.isdecimal() or not (number := float(text)).is_integer():
        return int(text)
    return int(number)


def _game_of_run(folder: Path) -> Problem:
    """From its settings, since a model in it may be damaged or of another game."""
    from pcgrl.training.resuming import recorded_config

    try:
        return recorded_config(folder).task().problem
    except MissingGameError:
        raise InputError(f"{folder} is of a game in Python: give its .py file as PROBLEM") from None


@with_flags
def train(
    problem: ProblemName,
    representation: Annotated[
        str | None,
        Option("--representation", "-r", metavar="NAME", help="Default: wide. See `pcgrl list`."),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="T", help="How long, such as 90s or 5m (default).")
    ] = None,
    steps: Annotated[
        int | None,
        Option(metavar="N", parser=_count, help="Or so many steps, rounded up to whole rollouts."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Default: runs/PROBLEM-REPRESENTATION.")
    ] = None,
    agents: Annotated[int | None, Option(metavar="N", help="Turtles on each level.")] = None,
    envs: Annotated[int | None, Option(metavar="N", help="Levels edited at once.")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="CPU threads.")] = None,
    device: Annotated[str | None, Option(metavar="D", help="cpu (default), cuda or auto.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None,
    render: Annotated[
        str | None, Option(metavar="WHERE", help="Watch rank 0 in a window or the terminal.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Settings as TOML, or a run's config.json.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="One setting, such as ppo.gamma=0.98."),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run in --out, or PROBLEM.")
    ] = False,
    init_from: Annotated[
        Path | None, Option(metavar="SOURCE", help="Fine-tune this run or model.")
    ] = None,
    force: Force = False,
    **request: Unpack[Request],
) -> None:
    """Train a generator. Ctrl-C saves it and stops."""
    check_trainer_is_installed()
    announce_compiling()
    is_folder = not built_in_name(problem) and Path(problem).is_dir()
    if is_folder and resume:
        game, out = _game_of_run(Path(problem)), out or Path(problem)
    else:
        game = problem_named(problem)  # a misspelt name should not wait for torch
        if is_folder and not (config or init_from):
            say(f"Only the game of {problem} is used; see --resume, --init-from and --config.")
    with ProgressBar() as bar:
        run = pcgrl.train(
            game, representation, time=time, steps=steps, out=out, **request,
            envs=envs, threads=threads, device=device, seed=seed, config=config,
            settings=pairs("--set", settings), force=force, render=render,
            agents=agents, resume=resume, init_from=init_from, on_message=say,
            on_progress=lambda now: bar.update(now.fraction, "  ".join(now.phrases())),
        )  # fmt: skip
    if run.rank:
        return
    for group, stats in groupby(sorted(run.stats.items()), lambda stat: stat[0].rpartition("/")[0]):
        listed = ", ".join(f"{name.rpartition('/')[2]} {value:.4g}" for name, value in stats)
        say(f"{group or 'stats'}: {listed}")
    ending = "Interrupted and saved after" if run.interrupted else "Trained for"
    say(
        f"{ending} {run.steps:,} steps in {clock_time(run.seconds)}. "
        f"Best success on held-out starts: {run.best_score or 0:.1%}."
    )
    print(run.path)
