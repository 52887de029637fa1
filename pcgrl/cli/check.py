"""`pcgrl check` solves the levels in files, or tests a game of the user's own."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Exit

from pcgrl.cli.console import BAD_INPUT, FELL_SHORT, announce_compiling, say
from pcgrl.cli.options import AsJson, ProblemName, problem_and_targets, with_flags
from pcgrl.core import InputError, Level
from pcgrl.core.errors import printable, refuse_unused
from pcgrl.core.options import declared
from pcgrl.core.request import CheckOptions
from pcgrl.problems import get_problem, is_game_file, is_puzzlescript_file


@with_flags
def check(
    problem: ProblemName,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Level files, or folders of them.")
    ] = None,
    as_json: AsJson = False,
    **options: Unpack[CheckOptions],
) -> None:
    """Solve the levels in files, and say why any cannot be won.

    Given a game of your own and no level files, it tests that the game's rules work. Given a
    PuzzleScript source, it solves the game's own levels.
    """
    from pcgrl.evaluation.checking import check_each
    from pcgrl.levels.tile_options import refuse_unused_tile_options

    announce_compiling()
    if not files and not is_puzzlescript_file(problem):
        flags = {declared(CheckOptions)[name].flag.split()[0]: True for name in options}
        refuse_unused(flags | {"--json": as_json}, "is for checking level files")
        _check_game(problem)
        return
    game, own_targets = problem_and_targets(problem)
    refuse_unused_tile_options(game, options, reads=files or ())
    verdicts: Counter[str] = Counter()
    good = 0
    for result in check_each(game, *files or (), defaults=own_targets, **options):
        verdicts[result.verdict] += 1
        if result.level is None:
            say(f"error: {result.place}: {result.reason}")
            continue
        good += result.level.goal_met
        findings = result.findings.sentences(result.level) if result.findings else []
        besides = f". Besides: {'; '.join(findings)}" if findings else ""
        line = f"{result.place}: {_describe(result.level)}{besides}"
        print(json.dumps(result.record()) if as_json else printable(line))
    broken = verdicts.pop("broken", 0)
    if verdicts:
        meet = f"{good:,} meet{'s' * (good == 1)} the goal"
        say(f"{verdicts['playable']:,} of {verdicts.total():,} playable; {meet}.")
    if broken:
        raise Exit(BAD_INPUT)
    if verdicts["playable"] < verdicts.total():
        raise Exit(FELL_SHORT)


def _check_game(name: str) -> None:
    from pcgrl.engine import Task
    from pcgrl.engine.feasibility import check_feasible
    from pcgrl.problems.custom.conformance import conformance_faults
    from pcgrl.problems.custom.loading import load_python_game

    if not is_game_file(name):
        raise InputError(f"give the files of {get_problem(name).name} levels to check")
    is_python = name.lower().endswith(".py")
    game = load_python_game(Path(name), checked=False) if is_python else get_problem(name)
    faults = conformance_faults(game)
    if not faults:
        check_feasible(Task.create(game))
    for line in faults or [f"{name}: the game works"]:
        print(printable(line))
    if faults:
        raise Exit(BAD_INPUT)


def _describe(level: Level) -> str:
    if (solution := level.verdict.solution) is None:
        if level.verdict.status == "playable":
            missed = f"misses the goal: {'; '.join(level.faults)}"
            return f"playable, with no win; {'meets the goal' if level.goal_met else missed}"
        return f"{level.verdict.status}: {level.verdict.reason}"
    otherwise = "it has no slack" if solution.exact_timing else "it is won before the first move"
    faults = "; ".join(level.faults) or otherwise
    goal = "meets the goal" if level.goal_met else f"misses the goal: {faults}"
    problem = level.problem
    own, usual = problem.goal(level.size), problem.goal(problem.default_size)
    if any(level.goal[name] == own.get(name) != usual.get(name) for name in level.missed):
        goal += f" (targets are scaled from {problem.default_size} to {level.size})"
    bound = " (an upper bound)" * solution.is_bound
    return f"playable in {solution.length_text}{bound}, {goal}"
