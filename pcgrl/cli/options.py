"""Arguments and options that several commands take."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pcgrl.core import InputError, Problem, Range
from pcgrl.problems import MissingGameError, built_in_name, get_problem, is_game_file

ProblemName = Annotated[
    str, Argument(metavar="PROBLEM", help="See `pcgrl list`; or a .toml or .py game, or a run.")
]
SourceName = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A run, a model folder or an .onnx file; or a problem, for its shipped generator "
        "or else search.",
    ),
]
LevelSize = Annotated[str | None, Option("--size", metavar="WxH", help="Size of the levels.")]
Budget = Annotated[
    float | None,
    Option(metavar="F", help="Share of cells that a policy may change. Default: its own."),
]
TargetList = Annotated[
    list[str] | None,
    Option("--target", metavar="NAME=RANGE", help="A metric's range: 40, 40..60, 40.. or ..60."),
]
LevelFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="Level files, or folders of them.")
]
Method = Annotated[str, Option(metavar="M", help="auto, policy or search.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same levels.")]
Keep = Annotated[
    Path | None, Option(metavar="FILE", help="Cells that must stay, with ~ for the free ones.")
]
Start = Annotated[
    Path | None, Option("--from", metavar="FILE", help="Repair this level, with the fewest edits.")
]
Like = Annotated[
    list[Path] | None, Option(metavar="FILE...", help="Example levels, whose style to follow.")
]
GameFile = Annotated[
    Path | None, Option("--game", metavar="FILE.py", help="The Python game of a model.")
]
TileIds = Annotated[
    list[str] | None,
    Option(
        "--tile", metavar="NAME=IDS", help="A tile's ids in Tiled, CSV or .npy: 3, 1..4,9 or *."
    ),
]
Tileset = Annotated[
    Path | None, Option(metavar="FILE", help="Your own tiles: a .tsx, .tsj or .png file.")
]
TileSize = Annotated[int | None, Option(metavar="N", help="Pixels, for a .png tile set (16).")]
Layer = Annotated[
    str | None, Option(metavar="NAME", help="Read only this tile layer of a Tiled map.")
]
CsvIds = Annotated[
    str | None,
    Option(metavar="WHOSE", help="pcgrl, or tiled for CSV that counts from 0, as Tiled exports."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Your Dask scheduler, such as tcp://node1:8786.")
]
Force = Annotated[bool, Option("--force", help="Replace existing output.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def problem_named(name: str) -> Problem:
    """Returns a PROBLEM, or the game of a run or model."""
    return problem_and_targets(name)[0]


def problem_and_targets(name: str) -> tuple[Problem, Mapping[str, Range]]:
    """Returns a PROBLEM; or the game of a run or model, and the targets that it was trained for."""
    path = Path(name)
    if built_in_name(name) or is_game_file(name) or not path.exists():
        return get_problem(name), {}
    if path.is_file() and path.suffix.lower() not in ("", ".onnx"):
        raise InputError(f"{name} is not a game: name one before it, as in `pcgrl check maze FILE`")
    from pcgrl.models.sources import open_source

    try:
        task = open_source(name).own_task
    except MissingGameError:
        raise InputError(f"{name} is of a game in Python: give its .py file as PROBLEM") from None
    return task.problem, task.targets


def skin_options(
    tiles: list[str] | None,
    tileset: Path | None,
    tile_size: int | None,
    layer: str | None,
    csv_ids: str | None,
) -> dict[str, Any]:
    given = {"tileset": tileset, "tile_size": tile_size, "layer": layer, "csv_ids": csv_ids}
    return {"tiles": pairs("--tile", tiles), **given}


def spread_like(arguments: Sequence[str]) -> list[str]:
    """`--like a b` as `--like a --like b`, since Typer's options take one value each."""
    spread: list[str] = []
    for argument in arguments:
        follows = spread[-2:-1] == ["--like"] or any(a.startswith("--like=") for a in spread[-1:])
        spread += ["--like"] * (follows and not argument.startswith("-")) + [argument]
    return spread


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    """Repeated `NAME=VALUE` options as a dict."""
    found = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{flag} takes NAME=VALUE; got {pair!r}")
        if flag != "--set" and name.strip() in found:
            raise InputError(f"{flag} {name.strip()} is given twice")
        found[name.strip()] = value.strip()
    return found
