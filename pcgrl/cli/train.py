"""`pcgrl train` trains a generator, and shows its progress."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

import pcgrl
from pcgrl.cli.console import ProgressBar, announce_compiling, say
from pcgrl.cli.options import (
    Force,
    PartFiles,
    ProblemName,
    flag,
    pairs,
    problem_named,
    python_game_needed,
    with_flags,
)
from pcgrl.core import Problem
from pcgrl.core.duration import clock_time
from pcgrl.core.request import Request
from pcgrl.models.runs import check_trainer_is_installed, read_run_config
from pcgrl.problems import MissingGameError, built_in_name


def _count(text: str) -> int:
    """Reads a count, also in the form 1e6. Typer reports the ValueError of a wrong one."""
    if text.isdecimal() or not (number := float(text)).is_integer():
        return int(text)
    return int(number)


def _game_of_run(folder: Path, parts: list[str]) -> Problem:
    """Reads a run's game from its settings, since its models may be damaged."""
    from pcgrl.training.guiding.config import GUIDED, recorded_guide_config
    from pcgrl.training.resuming import recorded_config

    try:
        is_guided = read_run_config(folder).get("algorithm") == GUIDED
        if is_guided and (task := recorded_guide_config(folder).own_task()):
            return task.problem
        return recorded_config(folder, parts).task().problem
    except MissingGameError:
        raise python_game_needed(folder) from None


@with_flags
def train(
    problem: ProblemName,
    representation: str | None = flag(
        "--representation -r NAME", "How the policy edits; see `pcgrl list`. The default is wide."
    ),
    time: str | None = flag(
        "--time DURATION", "How long to train, such as 90s or 2h. The default is 5m."
    ),
    steps: Annotated[
        int | None,
        Option(
            metavar="N",
            parser=_count,
            help="Train for at least this many steps, in place of --time.",
        ),
    ] = None,
    out: Path | None = flag(
        "--out FOLDER", "Where to save the run. The default is runs/PROBLEM-REPRESENTATION."
    ),
    agents: int | None = flag("--agents N", "How many agents edit each level, with -r turtle."),
    envs: int | None = flag("--envs N", "How many levels are edited at once."),
    threads: int | None = flag(
        "--threads N", "How many CPU threads to use. The default is one a core, up to 4."
    ),
    device: str | None = flag(
        "--device NAME", "Where the network runs: cpu (the default), cuda or auto."
    ),
    seed: int | None = flag("--seed N", "The seed of the training. The default is 0."),
    render: str | None = flag(
        "--render WHERE", "Show one level as it is edited: window or terminal."
    ),
    config: Path | None = flag(
        "--config FILE", "Read settings from a TOML file, or from a run's config.json."
    ),
    settings: list[str] | None = flag(
        "--set KEY=VALUE", "Change one setting, such as ppo.gamma=0.98. It may be repeated."
    ),
    resume: bool = flag(
        "--resume", "Continue the run that is given as --out or as PROBLEM.", False
    ),
    init_from: Path | None = flag(
        "--init-from SOURCE", "Begin with the weights of this run or model."
    ),
    force: Force = False,
    preset: str | None = flag("--preset NAME", "gym-pcgrl trains in the published setting."),
    parts: PartFiles = None,
    **request: Unpack[Request],
) -> None:
    """Train a generator for a game. Ctrl-C saves it and stops.

    For example: pcgrl train maze --time 1m --out runs/maze
    """
    check_trainer_is_installed()
    announce_compiling()
    is_folder = not built_in_name(problem) and Path(problem).is_dir()
    if is_folder and resume:
        named = [*(parts or ()), representation, pairs("--set", settings).get("network.middleware")]
        game = _game_of_run(Path(problem), [str(each) for each in named if each])
        out = out or Path(problem)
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
            preset=preset, parts=parts or (),
            on_progress=lambda now: bar.update(now.fraction, "  ".join(now.phrases())),
        )  # fmt: skip
    if run.rank:
        return
    for group, stats in groupby(sorted(run.stats.items()), lambda stat: stat[0].rpartition("/")[0]):
        listed = ", ".join(f"{name.rpartition('/')[2]} {value:.4g}" for name, value in stats)
        say(f"{group or 'stats'}: {listed}")
    ending = "Interrupted and saved after" if run.interrupted else "Trained for"
    tried = "an uncounted number of" if run.tried_edits is None else f"{run.tried_edits:,}"
    teacher = f", and the teacher tried {tried} edits" * (run.tried_edits != 0)
    score = f"Best success on held-out starts: {run.best_score or 0:.1%}."
    if run.is_guided:
        score = f"On held-out starts it saves {run.best_score or 0:.0%} of search's solver work."
    say(f"{ending} {run.steps:,} steps in {clock_time(run.seconds)}{teacher}. {score}")
    if run.interrupted:
        say(f"To go on, give --resume with --out {run.path}.")
    print(run.path)
