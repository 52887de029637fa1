"""`generate`, `animate` and `evaluate`, from a SOURCE to results and files."""

import os
import secrets
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgrl.core import InputError, Level
from pcgrl.core.errors import whole_number
from pcgrl.core.metric import Targets
from pcgrl.core.size import SizeLike
from pcgrl.drawing.contact_sheets import contact_sheet
from pcgrl.drawing.frames import png_bytes
from pcgrl.evaluation.scorecard import MAX_EPISODES, evaluate_policy
from pcgrl.generation.sketches import Drawing, sketch_of
from pcgrl.generation.spreading import spread
from pcgrl.generation.stream import LevelStream
from pcgrl.levels import LevelOutput, with_tileset
from pcgrl.levels.examples import Examples, styled
from pcgrl.levels.tiled.files import is_tiled_map
from pcgrl.models.runs import model_folder
from pcgrl.models.sources import Source, SourceLike, open_source
from pcgrl.problems import ProblemLike, built_in_name
from pcgrl.problems.custom.styled import Styled
from pcgrl.system.interrupts import stop_requests
from pcgrl.system.storage import PathLike
from pcgrl.viewer.animation import Animation, record

_LEVELS_IN_A_NOTEBOOK = 24


class Generated(list[Level]):
    """The levels, and `shortfall`: why there are fewer than were asked for, or None."""

    shortfall: str | None = None

    def _repr_png_(self) -> bytes | None:
        """In a notebook: a contact sheet of the first levels."""
        return png_bytes(contact_sheet(self[:_LEVELS_IN_A_NOTEBOOK])) if self else None


def prepared_source(
    source: SourceLike,
    *,
    game: ProblemLike | None = None,
    like: Examples = (),
    shipped: bool = True,
    **skin: Any,
) -> Source:
    """`skin` is the options of `with_tileset`."""
    found = open_source(source, game, shipped=shipped)
    found = found.playing(styled(with_tileset(found.problem, **skin), like))
    if like and isinstance(found.problem, Styled) and (size := found.problem.example_size):
        found = replace(found, own_task=replace(found.own_task, size=size))
    return found


def stream_levels(
    source: SourceLike,
    n: int = 1,
    *,
    method: str = "auto",
    seed: int | None = None,
    size: SizeLike | None = None,
    budget: float | None = None,
    targets: Targets | None = None,
    time: str | float = "5m",
    keep: Drawing | None = None,
    start: Drawing | None = None,
    like: Examples = (),
    game: ProblemLike | None = None,
    tiles: Mapping[str, object] | None = None,
    tileset: PathLike | None = None,
    tile_size: int | None = None,
    layer: str | None = None,
    csv_ids: str | None = None,
    scheduler: str | None = None,
) -> LevelStream:
    """The levels of `generate`, one at a time, for more than fit in memory.

    The options are the command's: `start` is `--from`, and `tiles` is `--tile`.
    """
    maps = [each for each in (start, keep) if isinstance(each, str | os.PathLike)]
    template = next((each for each in maps if is_tiled_map(Path(each))), None)
    found = prepared_source(
        source, game=game, like=like, tiles=tiles, tileset=tileset, tile_size=tile_size,
        layer=layer, template=template, fills_template=template is keep and start is None,
        csv_ids=csv_ids, shipped=method != "search",
    )  # fmt: skip
    stream = LevelStream(
        found.task("generate", size, budget, targets, sketch_of(found.problem, keep, start)),
        found.policy,
        n,
        source=found.name,
        is_shipped=found.is_shipped,
        method=method,
        seed=secrets.randbits(31) if seed is None else seed,
        seconds=time,
    )
    if scheduler is not None:
        if start is not None:
            raise InputError("a repair is one small job, so --from cannot go with --scheduler")
        files = {"keep": keep, "like": like, "game": game, "tileset": tileset}
        remake = partial(
            stream_levels, _anywhere(source), method=method, seed=stream.seed, size=size,
            budget=budget, targets=targets, tiles=tiles, tile_size=tile_size, layer=layer,
            csv_ids=csv_ids, **{name: _anywhere(given) for name, given in files.items()},
        )  # fmt: skip
        spread(stream, remake, scheduler)
    return stream


def _anywhere(given: Any) -> Any:
    """Paths made absolute, for a worker that was started in another folder."""
    if isinstance(given, list | tuple):  # of files, levels, or rows of text
        return [each if _is_row(each) else _anywhere(each) for each in given]
    if not isinstance(given, str | os.PathLike):
        return given
    is_name = built_in_name(os.fspath(given)) and not model_folder(Path(given))
    return given if is_name else Path(given).absolute()


def _is_row(given: object) -> bool:
    return isinstance(given, str) and not os.path.isfile(given)  # noqa: PTH113, as it never raises


def generate(
    source: SourceLike,
    n: int = 1,
    *,
    out: PathLike | None = None,
    format: str | None = None,
    force: bool = False,
    **options: Any,
) -> Generated:
    """`n` different levels that the solver has checked against the goal, also saved to `out`.

    `options` are those of `stream_levels`. If time runs out or Ctrl-C is pressed, it warns and
    returns the levels that there are.
    """
    output = None if out is None else LevelOutput(out, format, force=force)
    stream = stream_levels(source, n, **options)
    if output:
        output.expect(stream.task.problem, stream.wanted, stream.task.size)
    levels = Generated()
    with stop_requests(stream.interrupt), output or nullcontext():
        for level in stream:
            levels.append(level)
            if output:
                output.add(level)
    levels.shortfall = stream.shortfall
    if levels.shortfall:
        warnings.warn(levels.shortfall, stacklevel=2)
    return levels


def animate(source: SourceLike, n: int = 1, *, heatmap: bool = False, **options: Any) -> Animation:
    """`n` attempts being built, edit by edit. `options` are those of `stream_levels`."""
    return record(stream_levels(source, **options), n, heat=heatmap)


def evaluate(
    source: SourceLike,
    *,
    episodes: int = 1000,
    budget: float | None = None,
    seed: int = 0,
    size: SizeLike | None = None,
    targets: Targets | None = None,
    starts: str = "task",
    keep: Drawing | None = None,
    like: Examples = (),
    game: ProblemLike | None = None,
    levels: PathLike | None = None,
    baselines: bool = True,
    force: bool = False,
    tiles: Mapping[str, object] | None = None,
    tileset: PathLike | None = None,
    tile_size: int | None = None,
    layer: str | None = None,
    csv_ids: str | None = None,
) -> dict[str, Any]:
    """What `pcgrl evaluate --json` prints. `levels` is a file for every episode's level."""
    output = None if levels is None else LevelOutput(levels, force=force)
    found = prepared_source(
        source, game=game, like=like, tiles=tiles, tileset=tileset, tile_size=tile_size,
        layer=layer, csv_ids=csv_ids,
    )  # fmt: skip
    task = found.task(starts, size, budget, targets, sketch_of(found.problem, keep, None))
    if output:
        count = whole_number("episodes", episodes, 1, MAX_EPISODES)
        output.expect(task.problem, count, task.size)
    with output or nullcontext():
        on_level = output.add if output else None
        report = evaluate_policy(
            task, found.policy, episodes=episodes, seed=seed, on_level=on_level, baselines=baselines
        )
    return {"source": found.name, "shipped": found.is_shipped, **report}
