"""Every option that several commands or functions share, each declared once.

A field here is a flag, an argument and a line of the reference. With `stored`, it is also a
training setting, a key in model files and an env's option, and `Task.request` holds its value.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, TypedDict

from pcgrl.core.errors import InputError, checked_seed, whole_number
from pcgrl.core.level import Level
from pcgrl.core.metric import Range, RangeLike, Targets
from pcgrl.core.options import Option, Stored, declared
from pcgrl.core.problem import Problem, Starts
from pcgrl.core.size import Size, SizeLike

File = str | os.PathLike[str]
Drawing = File | Level | Sequence[str]  # a file, a level, or its rows

DEFAULT_BUDGET = 0.4  # of `train` and `generate`; an env's is gym-pcgrl's
_MAKING = "generate animate watch explore export"


def _checked_budget(budget: object) -> float:
    if isinstance(budget, bool) or not isinstance(budget, Real) or not 0 < float(budget) <= 1:
        raise InputError(f"budget must be a share above 0 and at most 1; got {budget!r}")
    return float(budget)


def _checked_lines(lines: Any, flag: str = "--needs") -> list[int]:
    given = lines if isinstance(lines, Iterable) and not isinstance(lines, str) else [lines]
    words = [word.strip() for each in given for word in str(each).split(",")]
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise InputError(f"{flag} takes the number of a rule's line; got {', '.join(words)!r}")
    return [int(word) for word in words]


def checked_uses(uses: object) -> dict[tuple[int, ...], Range]:
    """Returns the option `uses` as a range for each set of lines, or raises InputError."""
    if not isinstance(uses, Mapping):
        raise InputError(f"uses is a range for each rule's line, as in {{81: '5..'}}; got {uses!r}")
    found = {
        tuple(sorted({*_checked_lines(lines, "--uses")})): Range.parse(wanted)
        for lines, wanted in uses.items()
    }
    if len(found) < len(uses) or () in found:
        raise InputError("--uses takes one range for each rule's line")
    if any(wanted.high < 0 for wanted in found.values()):
        raise InputError("--uses counts moves, so it cannot be below 0")
    return found


def _checked_pins(pins: Any) -> dict[str, int]:
    if not isinstance(pins, Mapping):
        raise InputError(f'pins is a count for each tile, as in {{"player": 1}}; got {pins!r}')
    counts = {
        k: int(v) if str(v).strip().isdecimal() and len(str(v)) < 10 else v for k, v in pins.items()
    }
    return {str(k): whole_number(f"the number of {k} pins", v, 0) for k, v in counts.items()}


def _targets_as_text(targets: Mapping[str, object]) -> dict[str, str]:
    return {name: str(wanted) for name, wanted in targets.items()}


# fmt: off
class Request(TypedDict, total=False):
    """What a user asks of the levels: their size, budget, targets, starts, kept cells and style.

    It is a dict with these keys, so one request can go to several jobs, as in
    `pcgrl.generate(run, 20, **request)`. What it leaves out comes from the model or the game.
    """

    size: Annotated[SizeLike | None, Option(
        "--size WxH", "The width and height of the levels, such as 16x9.",
        check=Size.parse, only=f"{_MAKING} evaluate train edit",
        stored=Stored(str | tuple[int, int] | None, write=str),
    )]
    budget: Annotated[float | None, Option(
        "--budget SHARE",
        "The share of a level's cells that a policy, or a repair, may change. A policy's default "
        f"is what it was trained with, or else {DEFAULT_BUDGET}.",
        float, _checked_budget, only=f"{_MAKING} evaluate train",
        stored=Stored(float, DEFAULT_BUDGET),
    )]
    targets: Annotated[Targets | None, Option(
        "--target NAME=RANGE",
        "The range that a metric must lie in: 40, 40..60, 40.. or ..60. Give one for each "
        "metric whose range should differ from the game's.",
        dict, only=f"{_MAKING} evaluate train edit check",
        stored=Stored(dict[str, Any], {}, _targets_as_text),
    )]
    starts: Annotated[str | Starts | None, Option(
        "--starts KIND",
        "How the level that an attempt begins with is drawn. The game's own ways are task (for "
        "training and evaluation), generate (for making levels) and mixed (either). `pcgrl list` "
        "names those that any game can be given, such as noise.",
        only=f"{_MAKING} evaluate train",
        # A way with no name is code, which a model cannot hold, and does not need in order to run.
        stored=Stored(str, "task", lambda starts: starts if isinstance(starts, str) else "task"),
    )]
    keep: Annotated[Drawing | None, Option(
        "--keep FILE", "A level whose cells must stay as they are, with ~ in those that are free.",
        Path, only=f"{_MAKING} evaluate train",
    )]
    pins: Annotated[Mapping[str, int] | None, Option(
        "--pin TILE=COUNT",
        "Puts so many of a tile on random cells of each start, where no edit may change them. "
        "Give one for each tile.",
        dict, _checked_pins, only="evaluate train",
        stored=Stored(dict[str, int] | None),
    )]
    start: Annotated[Drawing | None, Option(
        "--from FILE", "A level to repair with a few edits, in place of new levels.",
        Path, only="generate animate watch",
    )]
    like: Annotated[File | Level | Iterable[File | Level] | None, Option(
        "--like FILE...", "Example levels, whose style the levels must follow.",
        list[Path], only=f"{_MAKING} evaluate train edit check",
    )]
    needs: Annotated[int | Iterable[int | str] | None, Option(
        "--needs LINE",
        "The line of a PuzzleScript rule that the levels cannot be won without. Give one for "
        "each such rule.",
        list[str], _checked_lines, only=f"{_MAKING} evaluate train edit check",
    )]
    uses: Annotated[Mapping[Any, RangeLike] | None, Option(
        "--uses LINE=RANGE",
        "How often a PuzzleScript rule must matter, as in 81=5..: the fewest moves, in any win, "
        "that would have ended otherwise without it. 80,81=5.. takes two rules as one. Each adds "
        "a metric, such as uses_81.",
        dict, checked_uses, only=f"{_MAKING} evaluate train edit check",
    )]
    border: Annotated[str | None, Option(
        "--border CHAR",
        "The character round the levels of a PuzzleScript game, or none. The default is that of "
        "the game's own levels.",
        check=str, only=f"{_MAKING} evaluate train edit",
    )]


class TileOptions(TypedDict, total=False):
    """How a game's tiles appear in the user's own files and pictures."""

    tiles: Annotated[Mapping[str, object] | None, Option(
        "--tile NAME=IDS",
        "The ids that stand for a tile in your Tiled, CSV or .npy files: 3, or 1..4,9, or * for "
        "all others. Give one for each tile.",
        dict,
    )]
    tileset: Annotated[File | None, Option(
        "--tileset FILE", "Your own pictures of the tiles: a .tsx, .tsj or .png file.", Path,
    )]
    tile_size: Annotated[int | None, Option(
        "--tile-size PIXELS", "The side of one tile in a .png tile set. The default is 16.", int,
    )]
    layer: Annotated[str | None, Option(
        "--layer NAME", "The one tile layer of a Tiled map, or IntGrid layer of an LDtk project,"
        " that holds the level.",
    )]
    csv_ids: Annotated[str | None, Option(
        "--csv-ids WHOSE",
        "How CSV files number the tiles: pcgrl (by the ids as given) or tiled (from 0, as Tiled "
        "exports them).",
    )]
    autotile: Annotated[Mapping[str, str] | None, Option(
        "--autotile TILE=WANG_COLOUR",
        "Draws a tile with the edges and corners of this colour in the tile set's Wang sets, such "
        "as solid=Rock. Give one for each tile.",
        dict,
    )]
    layered: Annotated[bool, Option(
        "--layered",
        "Writes Tiled maps with a ground layer, a wall layer, and the player, keys, doors and "
        "enemies as objects.",
        bool, only="generate watch evaluate view edit convert",
    )]
    template: Annotated[File | None, Option(
        "--template FILE",
        "Your own Tiled map, which each map is written as a copy of; or your LDtk project, which "
        "the levels are added to.",
        Path, only="generate watch evaluate view edit convert",
    )]


class CheckOptions(Request, TileOptions, total=False):
    """The options of a job that reads levels and judges them."""


class SourceOptions(Request, TileOptions, total=False):
    """The options of a job that runs a generator."""

    game: Annotated[File | Problem | None, Option(
        "--game FILE.py",
        "The game that a model was trained on, if that is written in Python. A model never "
        "loads code by itself.",
        Path,
    )]
    parts: Annotated[File | Iterable[File] | None, Option(
        "--part FILE.py",
        "The file of a model's own representation or middleware, which is then run. Give one for "
        "each file.",
        list[Path],
    )]


class GenerateOptions(SourceOptions, total=False):
    """The options of a job that makes good levels."""

    method: Annotated[str, Option(
        "--method NAME",
        "What edits the levels: policy (the trained model alone), search (no model), guided "
        "(search whose edits a model proposes), or auto (whichever is quicker).",
        default="auto",
    )]
    seed: Annotated[int | None, Option(
        "--seed N", "The same seed gives the same levels. The default is a random one.",
        int, checked_seed, only="generate animate watch explore",
    )]
    time: Annotated[str | float, Option(
        "--time DURATION", "When to stop with the levels made so far, such as 90s or 2h.",
        default="5m", only="generate animate",
    )]
    rooms: Annotated[File | Level | Iterable[File | Level] | None, Option(
        "--rooms FILE...",
        "Your own rooms, which are joined into levels: text with ~ in the cells to fill, Tiled "
        "maps, or an LDtk project. In Python a string may hold the text itself.",
        list[Path],
    )]
    mirror: Annotated[bool | None, Option(
        "--mirror", "Lets the rooms be mirrored from left to right.", bool,
    )]
    turn: Annotated[bool | None, Option(
        "--turn", "Lets the rooms be turned, in a game that is seen from above.", bool,
    )]
    ramp: Annotated[Targets | None, Option(
        "--ramp NAME=A..B",
        "Gives the levels in order, with this metric rising evenly from A to B.",
        dict, only="generate",
    )]
    apart: Annotated[float | Callable[[Level, Level], bool] | None, Option(
        "--apart SHARE",
        "The least share of their cells in which any two levels differ, such as 0.4. In Python it "
        "may be a function of two levels that says whether they are far enough apart.",
        float, only="generate",
    )]
    apart_by: Annotated[str | None, Option(
        "--apart-by cells|solution",
        "What --apart is a share of: the cells, by default, or the turns of the solutions.",
        str, only="generate",
    )]
    together: Annotated[bool | None, Option(
        "--together",
        "Fits far more levels --apart-by solution, as later ones may replace earlier ones. "
        "They all come at the end.",
        bool, only="generate",
    )]
    apart_from: Annotated[File | Level | Iterable[File | Level] | None, Option(
        "--apart-from FILE...",
        "Levels that you have already. No new level repeats one, and --apart holds for them too.",
        list[Path], only="generate",
    )]
    fair: Annotated[bool | None, Option(
        "--fair/--no-fair",
        "Whether new levels must have no dead end, and nothing to collect that is out of reach. "
        "The default is yes in a built-in game, and no in your own.",
        bool, only="generate explore export",
    )]
    scheduler: Annotated[str | None, Option(
        "--scheduler ADDRESS",
        "A Dask scheduler whose workers share the work, such as tcp://node1:8786.",
        only="generate",
    )]
# fmt: on


# The options that are part of a task
STORED = {name: each.stored for name, each in declared(Request).items() if each.stored}
