"""`pcgrl plot` draws learning curves."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import pcgrl
from pcgrl.cli.console import place_of
from pcgrl.cli.options import Force, flag


def plot(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders from `pcgrl train`.")],
    out: Path = flag(
        "--out FILE", "The .png, .svg, .pdf or .jpg to write, or a .csv of numbers.", ...
    ),
    x: str = flag("--x AXIS", "What the x axis shows: steps or time.", "steps"),
    force: Force = False,
) -> None:
    """Draw the learning curves of one or more runs."""
    pcgrl.plot(*runs, out=out, x=x, force=force)
    print(place_of(out))
