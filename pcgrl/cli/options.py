"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from pcgrl.core import InputError

ProblemName = Annotated[str, typer.Argument(metavar="PROBLEM", help="See `pcgrl list`.")]
SourceName = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE", help="A run, a model folder, an .onnx file, or a problem (for search)."
    ),
]
LevelSize = Annotated[str | None, typer.Option("--size", metavar="WxH", help="Size of the levels.")]
Budget = Annotated[
    float | None,
    typer.Option(metavar="F", help="Share of cells that a policy may change. Default: its own."),
]
TargetList = Annotated[
    list[str] | None,
    typer.Option(
        "--target", metavar="NAME=RANGE", help="A metric's range: 40, 40..60, 40.. or ..60."
    ),
]
LevelFiles = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Level files, or folders of them.")
]
Method = Annotated[str, typer.Option(metavar="M", help="auto, policy or search.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The same seed gives the same levels.")]
Force = Annotated[bool, typer.Option("--force", help="Replace existing output.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    """Repeated `NAME=VALUE` options as a dict."""
    found = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{flag} takes NAME=VALUE; got {pair!r}")
        found[name.strip()] = value.strip()
    return found
