"""`pcgrl explore` fills a map of two metrics with levels."""

import json
from pathlib import Path
from typing import Unpack

from typer import Exit

import pcgrl
from pcgrl.cli.console import FELL_SHORT, ProgressBar, announce_compiling, place_of, say
from pcgrl.cli.options import AsJson, Force, SourceName, flag, pairs, with_flags
from pcgrl.core import InputError
from pcgrl.core.request import GenerateOptions


@with_flags
def explore(  # type: ignore[misc]  # its own `time` is shorter
    source: SourceName,
    over: list[str] = flag(
        "--over NAME=A..B",
        "A metric and its range, which replaces its target. Give two: across, and then up.",
        ...,
    ),
    out: Path = flag(
        "--out FILE", "The file for the levels, such as archive.jsonl; or a .png, for the map.", ...
    ),
    bins: str = flag("--bins N", "Into how many equal parts each range is cut: 16, or 16x8.", "8"),
    best: str | None = flag(
        "--best NAME",
        "Keep in each bin the level that is highest in this metric, or with -NAME the lowest, and "
        "go on until the time is up. By default a bin keeps its first level.",
    ),
    picture: Path | None = flag("--picture FILE.png", "Also draw the map, with its levels."),
    time: str = flag("--time DURATION", "When to stop, such as 90s or 2h.", "1m"),
    as_json: AsJson = False,
    force: Force = False,
    **options: Unpack[GenerateOptions],
) -> None:
    """Fill a map of two metrics with good levels, to see all that a game can be.

    For example: pcgrl explore zelda --over path_length=16..47 --over enemies=1..8 --out map.png
    """
    counts = bins.lower().split("x")
    if len(counts) > 2 or not all(each.isdecimal() and len(each) < 10 for each in counts):
        raise InputError(f"--bins takes a number, or two as in 16x8; got {bins!r}")
    announce_compiling()
    with ProgressBar() as bar:
        archive = pcgrl.explore(
            source, over=pairs("--over", over), bins=(int(counts[0]), int(counts[-1])), best=best,
            time=time, out=out, picture=picture, force=force, on_progress=bar.update, **options,
        )  # fmt: skip
    if as_json:
        print(json.dumps(archive.report()))
    elif archive:
        print(archive, *(place_of(each) for each in (out, picture) if each), sep="\n")
    if archive.shortfall:
        say(f"Fell short: {archive.shortfall}")
        raise Exit(FELL_SHORT)
