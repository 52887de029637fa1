"""The functions that take a generator to levels, an animation or a report."""

import os
import secrets
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from pcgrl.core import InputError, Level
from pcgrl.core.errors import refuse_unused, whole_number
from pcgrl.core.metric import Targets
from pcgrl.core.options import declared, takes_options
from pcgrl.core.request import GenerateOptions, SourceOptions
from pcgrl.drawing.contact_sheets import contact_sheet
from pcgrl.drawing.frames import png_bytes
from pcgrl.evaluation.guiding import guided_against_search
from pcgrl.evaluation.scorecard import FORMAT_VERSION, MAX_EPISODES, acting, evaluate_policy
from pcgrl.generation.distributed import spread
from pcgrl.generation.map_elites import MapElites
from pcgrl.generation.preparing import source_and_task
from pcgrl.generation.repair.search import repair_report
from pcgrl.generation.stream import LevelStream
from pcgrl.levels import LevelOutput
from pcgrl.levels.archives import Archive
from pcgrl.levels.examples import levels_of
from pcgrl.levels.tile_options import refuse_unused_tile_options
from pcgrl.levels.tiled.files import is_tiled_map
from pcgrl.models.runs import model_folder
from pcgrl.models.sources import SourceLike
from pcgrl.problems import built_in_name
from pcgrl.system.claims import Claim
from pcgrl.system.interrupts import stop_requests
from pcgrl.system.storage import PathLike, files_read
from pcgrl.viewer.animation import Animation
from pcgrl.viewer.animation import record as record_animation

if TYPE_CHECKING:
    from pcgrl.evaluation.episodes import Episodes

_LEVELS_IN_A_NOTEBOOK = 24
_LEAST_SECONDS, _SECONDS_PER_LEVEL = 2.0, 0.01  # of CPU, in which a guide is evaluated


class Generated(list[Level]):
    """A list of levels.

    `shortfall` says why there are fewer than were asked for, and `path` where they were saved.
    Each may be None.
    """

    shortfall: str | None = None
    path: Path | None = None

    def _repr_png_(self) -> bytes | None:
        """Shows the first levels as a contact sheet in a notebook."""
        return png_bytes(contact_sheet(self[:_LEVELS_IN_A_NOTEBOOK])) if self else None


@takes_options("generate")
def stream_levels(
    source: SourceLike, n: int = 1, **options: Unpack[GenerateOptions]
) -> LevelStream:
    """Returns the levels of `generate` as an iterable, for more than fit in memory.

    Args:
        source: A run, a model, an .onnx file, an `Agent`, a game file or a problem's name.
        n: How many levels to make.

    Raises:
        InputError: An argument is wrong, or no level can meet the request.
    """
    keep, start = options.get("keep"), options.get("start")
    for name in ("starts", "scheduler") if start is not None else ():
        if name in options:
            raise InputError(f"--from repairs the one level given, so it cannot go with --{name}")
    for name in ("ramp", "apart") if "scheduler" in options else ():
        if name in options:
            raise InputError(f"with --{name} each level depends on the others, so drop --scheduler")
    maps = [each for each in (start, keep) if isinstance(each, str | os.PathLike)]
    template = next((each for each in maps if is_tiled_map(Path(each))), None)
    fills_template = "template" not in options and template is keep and start is None
    options["template"] = options.get("template") or template
    found, task = source_and_task(
        source, options, "generate", shipped=options["method"] != "search",
        fills_template=fills_template,
    )  # fmt: skip
    found.refuse_spare_parts(options.get("parts"))
    if (seed := options.get("seed")) is None:
        seed = options["seed"] = secrets.randbits(31)
    stream = LevelStream(
        task,
        found.policy,
        n,
        source=found.name,
        guidance=found.guidance,
        is_shipped=found.is_shipped,
        method=options["method"],
        seed=seed,
        seconds=options["time"],
        ramp=options.get("ramp"),
        apart=options.get("apart"),
        apart_by=options.get("apart_by"),
        together=bool(options.get("together")),
        fair=options.get("fair"),
        budget=options.get("budget"),
        apart_from=levels_of(task.problem, options.pop("apart_from", None) or ()),
    )
    if stream.runner.policy is None and not stream.repairs:
        refuse_unused(
            {"--budget": options.get("budget")},
            "limits a policy, and these levels are made by search, which may change any cells",
        )
    if (scheduler := options.pop("scheduler", None)) is not None:
        on_workers: dict[str, Any] = {
            name: _anywhere(value) if _is_file_option(name) else value
            for name, value in options.items()
        }
        spread(stream, partial(stream_levels, _anywhere(source), **on_workers), scheduler)
    return stream


def stream_for(
    output: LevelOutput | None, source: SourceLike, n: int, options: GenerateOptions
) -> LevelStream:
    """Returns `stream_levels`. Raises InputError if `output` could not take it without a loss."""
    with files_read() as inputs:
        stream = stream_levels(source, n, **options)
    if output:
        output.expect(stream.task.problem, stream.wanted, stream.task.size)
        output.unless_interrupted(lambda: stream.interrupted)
        edited = [start] if isinstance(start := options.get("start"), str | os.PathLike) else []
        output.spare(stream.task.problem, inputs, edited)
    return stream


def _is_file_option(name: str) -> bool:
    return declared(GenerateOptions)[name].parse in (Path, list[Path])


def _anywhere(given: Any) -> Any:
    """Makes paths absolute, for a worker that was started in another folder."""
    if isinstance(given, list | tuple):  # of files, levels, or rows of text
        return [each if _is_row(each) else _anywhere(each) for each in given]
    if not isinstance(given, str | os.PathLike):
        return given
    is_name = built_in_name(os.fspath(given)) and not model_folder(Path(given))
    return given if is_name else Path(given).absolute()


def _is_row(given: object) -> bool:
    return isinstance(given, str) and not os.path.isfile(given)  # noqa: PTH113, as it never raises


@takes_options("generate")
def generate(
    source: SourceLike,
    n: int = 1,
    *,
    out: PathLike | None = None,
    format: str | None = None,
    force: bool = False,
    **options: Unpack[GenerateOptions],
) -> Generated:
    """Makes `n` different levels, each of which the solver has checked against the goal.

    Args:
        source: A run, a model, an .onnx file, an `Agent`, a game file or a problem's name.
        n: How many levels to make.
        out: A file to save them in, whose extension gives the format; or a folder.
        format: The format of the files, one for each level, if `out` is a folder.
        force: Whether a finished result may replace what is at `out`.

    Returns:
        The levels. If time runs out or Ctrl-C is pressed, it warns and returns those made so far.

    Raises:
        InputError: An argument is wrong, or no level can meet the request.
    """
    output = None if out is None else LevelOutput(out, format, force=force)
    stream = stream_for(output, source, n, options)
    levels = Generated()
    if output:  # the levels that are returned may be drawn too
        refuse_unused_tile_options(stream.task.problem, options, output.format, "png")
    else:
        refuse_unused({"format": format, "force": force}, "is for saving, so give `out`")
    with stop_requests(stream.interrupt), output or nullcontext():
        for level in stream:
            levels.append(level)
            if output:
                output.add(level)
    levels.shortfall = stream.shortfall
    levels.path = output.place if output and levels else None
    if levels.shortfall:
        warnings.warn(levels.shortfall, stacklevel=2)
    if stream.repairs and levels and levels[0].details["cut_short"]:
        warnings.warn(repair_report(levels[0], interrupted=stream.interrupted), stacklevel=2)
    return levels


@takes_options("explore")
def explore(  # type: ignore[misc]  # its own `time` is shorter
    source: SourceLike,
    *,
    over: Targets,
    bins: int | tuple[int, int] = 8,
    best: str | None = None,
    time: str | float = "1m",
    out: PathLike | None = None,
    picture: PathLike | None = None,
    force: bool = False,
    on_progress: Callable[[float, str], None] | None = None,
    **options: Unpack[GenerateOptions],
) -> Archive:
    """Fills a map of two metrics with good levels, by MAP-Elites.

    Args:
        source: A run, a model, an .onnx file, an `Agent`, a game file or a problem's name.
        over: Two metrics and their ranges, which replace their targets.
        bins: Into how many equal parts each range is cut; or a number for each.
        best: The metric in which each bin's level should be highest, or with - in front, lowest.
            With none, a bin keeps its first level, and a full map ends the search.
        time: When to stop, such as "90s".
        out: A file to save the levels in, such as a .jsonl; or a .png, for the map.
        picture: A .png file to draw the map in.
        force: Whether a finished result may replace what is at `out` and `picture`.
        on_progress: Is given the coverage and a line of text, after each batch of attempts.

    Returns:
        The levels by their bins, with `coverage`, `qd_score` and `picture()`.

    Raises:
        InputError: An argument is wrong, or no level can meet the request.
    """
    refuse_unused({"force": force and not (out or picture)}, "is for saving, so give `out`")
    if out and Path(out).suffix.lower() == ".png":
        refuse_unused({"--picture": picture}, f"draws the map, and so does --out {out}")
        out, picture = None, out
    output = None if out is None else LevelOutput(out, force=force)
    drawing = None if picture is None else Claim(picture, force=force, suffix=".png")
    if not isinstance(over, Mapping):
        raise InputError(f"over must map two metrics to ranges; got {over!r}")
    for name in over.keys() & dict(options.get("targets") or {}):
        raise InputError(f"--over replaces the target of {name}, so drop --target {name}")
    options["targets"], options["time"] = {**(options.get("targets") or {}), **over}, time
    with files_read() as inputs:
        stream = stream_for(output, source, 1, cast(GenerateOptions, options))
    problem, limit = stream.task.problem, stream.limit
    refuse_unused_tile_options(problem, options, *([output.format] if output else []), "png")
    archive = Archive(problem, over, bins, best)
    if output:
        output.expect(problem, len(archive.places), stream.task.size)
    if drawing:
        drawing.check_inputs(inputs)
    search = MapElites(archive, stream.runner, options.get("fair"))
    with stop_requests(stream.interrupt, lambda: search.attempts):
        for _ in search.run(limit):
            if on_progress:
                on_progress(archive.coverage, f"{archive}; seed {stream.seed}")
        if not archive or limit.interrupted:
            cause = "interrupted" if limit.interrupted else f"no level in {limit.seconds:g} s"
            archive.shortfall = "; ".join(filter(None, [cause, search.pack.obstacle]))
        if output and archive:  # a map may have bins that no level can fill
            output.expect(problem, len(archive), stream.task.size)
            archive.path = output.write(list(archive))
        if drawing and archive:
            drawing.write(png_bytes(archive.picture()), finished=not limit.interrupted)
    return archive


@takes_options("animate")
def animate(
    source: SourceLike, n: int = 1, *, heatmap: bool = False, **options: Unpack[GenerateOptions]
) -> Animation:
    """Records a generator as it builds levels, edit by edit.

    Args:
        source: A run, a model, an .onnx file, an `Agent`, a game file or a problem's name.
        n: How many attempts to record.
        heatmap: Whether to colour the cells by how often they were edited.

    Returns:
        An animation, which a notebook plays and whose `save` writes a GIF.

    Raises:
        InputError: An argument is wrong, or no level can meet the request.
    """
    return record_animation(stream_levels(source, **options), n, heat=heatmap)


@takes_options("evaluate")
def evaluate(
    source: SourceLike,
    *,
    episodes: int = 1000,
    seed: int = 0,
    levels: PathLike | None = None,
    baselines: bool = True,
    force: bool = False,
    deterministic: bool | None = None,
    greedy_time: str | float | None = None,
    on_progress: Callable[[float, str], None] | None = None,
    **options: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Measures how often a generator turns a fresh start into a good level, with no retry.

    For a guide, it measures guided search and plain search, each for 10 ms an episode.

    Args:
        source: A run, a model, an .onnx file, an `Agent`, a game file or a problem's name.
        episodes: How many starts to try.
        seed: Chooses the starts.
        levels: A file in which to save every episode's level, good or not.
        baselines: Whether to measure simpler methods on the same starts, for comparison.
        force: Whether a finished result may replace what is at `levels`.
        deterministic: Whether the policy takes its most likely action. The default is to sample,
            or what an `Agent` was made to do.
        greedy_time: The CPU time in which the greedy baseline plays what episodes it can. The
            default is 20 ms for each episode, and at least 2 seconds.
        on_progress: Is given the share that is done and a line of text, up to twice a second.

    Returns:
        The report that `pcgrl evaluate --json` prints.

    Raises:
        InputError: An argument is wrong.
    """
    output = None if levels is None else LevelOutput(levels, force=force)
    with files_read() as inputs:
        found, task = source_and_task(source, options, "task")
    if found.guide:
        unused = {"--levels": levels, "--no-baselines": not baselines, "--greedy-time": greedy_time}
        refuse_unused(unused | {"--deterministic": deterministic}, "is for a policy, not a guide")
        count = whole_number("episodes", episodes, 1, MAX_EPISODES)
        task = task if options.get("starts") else replace(task, starts="generate")
        figures = guided_against_search(
            task, None, found.guide.guidance,
            levels=count, seconds=max(_LEAST_SECONDS, _SECONDS_PER_LEVEL * count), seed=seed,
        )  # fmt: skip
        about = {"format_version": FORMAT_VERSION, "problem": task.problem.name, "seed": seed}
        return {"source": found.name, **about, "method": "guided", **figures}
    if output:
        count = whole_number("episodes", episodes, 1, MAX_EPISODES)
        output.expect(task.problem, count, task.size)
        output.spare(task.problem, inputs, edited=())
    with output or nullcontext():
        found.refuse_spare_parts(options.get("parts"))
        refuse_unused_tile_options(task.problem, options, *([output.format] if output else []))
        refuse_unused({"--force": force and not output}, "replaces the file of --levels")
        refuse_unused({"--greedy-time": not baselines and greedy_time}, "is for a baseline")
        is_idle = deterministic is False and found.policy is None
        refuse_unused({"--sample": is_idle}, "is for a policy, and this source has none")
        on_level = output.add if output else None
        report = evaluate_policy(
            task,
            found.policy,
            episodes=episodes,
            seed=seed,
            on_level=on_level,
            baselines=baselines,
            deterministic=deterministic,
            greedy_time=greedy_time,
            on_progress=on_progress,
        )
    return {"source": found.name, "shipped": found.is_shipped, **report}


@takes_options("evaluate")
def record(
    source: SourceLike,
    *,
    episodes: int = 100,
    seed: int = 0,
    out: PathLike | None = None,
    observe: Iterable[str] | None = None,
    deterministic: bool | None = None,
    force: bool = False,
    **options: Unpack[SourceOptions],
) -> "Episodes":
    """Plays the episodes that `evaluate` would, and keeps every step of them.

    Args:
        source: A run, a model, an .onnx file, an `Agent`, or a game that has a shipped generator.
        episodes: How many starts to play.
        seed: Chooses the starts.
        out: An .npz file to save them in.
        observe: The extra parts of the observation to keep. The default is an `Agent`'s own.
        deterministic: Whether the policy takes its most likely action, as for `evaluate`.
        force: Whether a finished result may replace what is at `out`.

    Returns:
        Their observations, actions, rewards and levels, as arrays by name.

    Raises:
        InputError: An argument is wrong, the source has no policy, or the arrays pass 2 GiB.
    """
    from pcgrl.evaluation.episodes import record_episodes

    claim = None if out is None else Claim(out, force=force, suffix=".npz")
    found, task = source_and_task(source, options, "task")
    policy, deterministic = acting(found.policy, deterministic)
    found.refuse_spare_parts(options.get("parts"))
    refuse_unused_tile_options(task.problem, options)
    refuse_unused({"force": force and out is None}, "is for saving, so give `out`")
    if policy is None:
        raise InputError(f"{found.name} has no policy to record: give a run or an Agent")
    count = whole_number("episodes", episodes, 1, MAX_EPISODES)
    recorded = record_episodes(task, policy, count, seed, observe)
    recorded.about |= {"source": found.name, "deterministic": deterministic}
    if claim:
        claim.write(recorded.as_npz())
    return recorded
