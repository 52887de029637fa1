"""`pcgrl check`."""

import json
from collections import Counter

from typer import Exit

from pcgrl.cli.console import BAD_INPUT, FELL_SHORT, announce_compiling, say
from pcgrl.cli.options import AsJson, LevelFiles, ProblemName
from pcgrl.core import Level
from pcgrl.core.errors import printable


def check(
    problem: ProblemName,
    files: LevelFiles,
    as_json: AsJson = False,
) -> None:
    """Solve levels, and say why any is not playable."""
    from pcgrl.checking import check_each

    announce_compiling()
    verdicts: Counter[str] = Counter()
    good = 0
    for result in check_each(problem, *files):
        verdicts[result.verdict] += 1
        if result.level is None:
            say(f"error: {result.place}: {result.reason}")
            continue
        good += result.level.goal_met
        line = f"{result.place}: {_describe(result.level)}"
        print(json.dumps(result.record()) if as_json else printable(line))
    broken = verdicts.pop("broken", 0)
    if verdicts:
        say(f"{verdicts['playable']:,} of {verdicts.total():,} playable; {good:,} meet the goal.")
    if broken:
        raise Exit(BAD_INPUT)
    if verdicts["playable"] < verdicts.total():
        raise Exit(FELL_SHORT)


def _describe(level: Level) -> str:
    if level.solution is None:
        return f"{level.verdict.status}: {level.verdict.reason}"
    missed = [f"{name} is {level.metrics[name]}, not {level.goal[name]}" for name in level.missed]
    goal = f"misses the goal: {'; '.join(missed)}" if missed else "meets the goal"
    return f"playable in {len(level.solution)} moves, {goal}"
