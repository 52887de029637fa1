"""`pcgrl generate` makes levels and saves them."""

from pathlib import Path
from typing import Unpack

from typer import Exit

from pcgrl.cli.console import FELL_SHORT, ProgressBar, announce_compiling, place_of, say
from pcgrl.cli.options import Force, SourceName, flag, with_flags
from pcgrl.core.errors import counted
from pcgrl.core.request import GenerateOptions
from pcgrl.system.interrupts import stop_requests

_METHODS = {
    "auto": "{}, with search to finish what it misses",
    "policy": "{} alone",
    "guided": "search with {}",
}


@with_flags
def generate(
    source: SourceName,
    out: Path = flag(
        "--out PATH",
        "The file to write, whose extension gives the format: .png, "
        ".txt, .jsonl, .tmx and others. With --format, it may be a folder.",
        ...,
    ),
    count: int = flag("-n --count N", "How many levels to make.", 1),
    format: str | None = flag(
        "--format NAME", "The format, such as txt or tmx. A folder gets a file for each level."
    ),
    force: Force = False,
    **options: Unpack[GenerateOptions],
) -> None:
    """Make different levels that the solver has proven playable.

    For example: pcgrl generate platformer -n 20 --out levels.png
    """
    from pcgrl.api import stream_for
    from pcgrl.generation.repair.search import repair_report
    from pcgrl.levels import LevelOutput
    from pcgrl.levels.tile_options import refuse_unused_tile_options

    announce_compiling()
    output = LevelOutput(out, format, force=force)
    stream = stream_for(output, source, count, options)
    task = stream.task
    model = "the shipped generator" if stream.is_shipped else "the policy"
    if stream.runner.policy:
        method = _METHODS[stream.method].format(model)
    else:
        method = "guided search" if stream.method == "guided" else "search"
    refuse_unused_tile_options(task.problem, options, output.format)
    job = f"Making {task.size} {task.problem.name} levels by {method}"
    if stream.repairs:
        job = f"Looking for a repair of up to {counted(stream.repairs.most_edits, 'cell')}"
    say(f"{job}; seed {stream.seed}.")
    for line in task.problem.inferred(task.size, task.targets):
        say(line)
    with stop_requests(stream.interrupt, lambda: stream.attempts), output, ProgressBar() as bar:
        for level in stream:
            output.add(level)
            if stream.repairs and stream.made == 1:
                say(repair_report(level, interrupted=stream.interrupted))
                for change in level.details["changes"]:
                    say("  {x},{y}: {was} becomes {now}".format(**change))
            bar.update(
                stream.made / count, f"{stream.made:,} of {count:,}, attempt {stream.attempts:,}"
            )
    if stream.repairs:
        say(
            "A repair meets the whole goal: --target loosens that, --keep pins cells, and --budget "
            "sets how many may change."
        )
    elif stream.made:
        counts = (f"{method} {made:,}" for method, made in stream.methods.items())
        say(f"Made by: {', '.join(counts).replace('start ', 'start (no edit) ')}.")
    if stream.search_from is not None and not stream.repairs:
        say(
            f"Search is quicker here, so it took over from attempt {stream.search_from:,}; "
            "--method policy keeps to the policy."
        )
    if stream.made:
        print(place_of(out))
    if stream.shortfall:
        say(f"Fell short: {stream.shortfall}")
        raise Exit(FELL_SHORT)
