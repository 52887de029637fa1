"""`pcgrl sweep` runs a grid of trainings, and prints their scores."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

import pcgrl
from pcgrl.cli.console import FELL_SHORT, place_of, print_table, say
from pcgrl.cli.options import flag
from pcgrl.core.errors import counted


def sweep(
    file: Annotated[
        Path, Argument(metavar="FILE.toml", help="The games, settings and seeds to try.")
    ],
    scheduler: str | None = flag(
        "--scheduler ADDRESS", "A Dask scheduler to run on, such as tcp://node1:8786."
    ),
    workers: int | None = flag(
        "--workers N", "How many trials run at once here. The default is one a core."
    ),
    out: Path | None = flag("--out FOLDER", "Where the results go. The default is sweeps/FILE."),
) -> None:
    """Train and evaluate every combination of some settings.

    If it is stopped, the same command goes on with the trials that are left.
    """
    from pcgrl.sweeps.table import CSV, FIGURES, GENERALISATION, NOTE, as_cells, read_table

    table = pcgrl.sweep(file, out=out, scheduler=scheduler, workers=workers, on_message=say)
    cells = as_cells(read_table(place_of(table.attrs["folder"] / CSV)))
    results_end = cells[0].index("episodes") + len(FIGURES) + 1
    print_table([row[:results_end] for row in cells])
    if len(cells[0]) > results_end:  # turned over, as there can be many
        policies = [row[results_end:] for row in cells if row[0] in ("method", "policy")]
        print()
        heading = ["also differs", *(f"row {number}" for number in range(1, len(policies)))]
        print_table([heading, *zip(*policies, strict=True)])
    if GENERALISATION + CSV in table.attrs["tables"]:
        print()
        print_table(as_cells(read_table(place_of(table.attrs["folder"] / (GENERALISATION + CSV)))))
    say(NOTE)
    names = ", ".join(place_of(table.attrs["folder"] / name).name for name in table.attrs["tables"])
    say(f"{names} and the runs are in {table.attrs['folder']}.")
    if missing := int(table["missing"].sum()):
        say(
            f"Fell short: {counted(missing, 'trial')} failed or did not run; run it again to go on."
        )
        raise Exit(FELL_SHORT)
