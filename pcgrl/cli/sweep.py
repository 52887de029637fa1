"""`pcgrl sweep` runs a grid of trainings, and prints their scores."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import pcgrl
from pcgrl.cli.console import FELL_SHORT, cell, print_table, say

_FORMATS = {
    **{f"success_{how}": ".1%" for how in ("mean", "std", "min", "max")},
    "mean_edits": ".1f",
    "route_diversity": ".2f",
}


def sweep(
    file: Annotated[
        Path, Argument(metavar="FILE.toml", help="The games, settings and seeds to try.")
    ],
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A Dask scheduler to run on, such as tcp://node1:8786."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="How many trials run at once here. The default is one a core."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where the results go. The default is sweeps/FILE."),
    ] = None,
) -> None:
    """Train and evaluate every combination of some settings.

    If it is stopped, the same command goes on with the trials that are left.
    """
    table = pcgrl.sweep(file, out=out, scheduler=scheduler, workers=workers, on_message=say)
    rows = [
        [cell(value, _FORMATS.get(str(key), "")) for key, value in row.items()]
        for row in table.to_dict("records")
    ]
    print_table([[name.removeprefix("success_") for name in table.columns], *rows])
    say(f"The tables and the plot are in {table.attrs['folder']}.")
    if missing := table["missing"].sum():
        say(f"Fell short: {missing} trials failed or were not run; the same command tries them.")
        raise Exit(FELL_SHORT)
