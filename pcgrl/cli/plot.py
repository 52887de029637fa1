"""`pcgrl plot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pcgrl
from pcgrl.cli.options import Force


def plot(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .svg, .pdf or .jpg file.")],
    x: Annotated[str, Option("--x", metavar="AXIS", help="steps or time.")] = "steps",
    force: Force = False,
) -> None:
    """Draw the learning curves of one or more runs."""
    pcgrl.plot(*runs, out=out, x=x, force=force)
    print(out)
