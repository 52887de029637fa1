"""`pcgrl watch`, `view` and `edit` open the viewer, in a window or in the terminal."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Exit, Option

from pcgrl.cli.console import BAD_INPUT, announce_compiling, say
from pcgrl.cli.options import Force, ProblemName, SourceName, flag, problem_named, with_flags
from pcgrl.core import InputError
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import refuse_unused
from pcgrl.core.options import part_of
from pcgrl.core.request import GenerateOptions, SourceOptions, TileOptions
from pcgrl.problems import is_puzzlescript_file
from pcgrl.system.claims import Claim, command_began

if TYPE_CHECKING:
    from pcgrl.models.sources import Source
    from pcgrl.viewer.app import App

TimeLimit = Annotated[
    str | None,
    Option(metavar="DURATION", help="How long the generator works at a time. The default is 12s."),
]
Terminal = Annotated[bool, Option("--terminal", help="Use the terminal, not a window.")]


@with_flags
def watch(
    source: SourceName,
    terminal: Terminal = False,
    gif: Path | None = flag("--gif FILE", "Save an animation, and open no window."),
    count: int | None = flag("-n --count N", "How many levels the GIF shows. The default is 3."),
    heatmap: bool = flag("--heatmap", "Colour the cells by how often they were edited.", False),
    force: Force = False,
    **options: Unpack[GenerateOptions],
) -> None:
    """Watch a generator build levels, edit by edit."""
    from pcgrl.api import stream_levels
    from pcgrl.levels.tile_options import refuse_unused_tile_options
    from pcgrl.viewer.animation import record
    from pcgrl.viewer.app import App
    from pcgrl.viewer.screens.watch import WatchScreen

    if not gif:
        refuse_unused({"-n": count, "--force": force}, "is for a recording, so add --gif FILE")
    announce_compiling()
    claim = Claim(gif, force=force, suffix=".gif") if gif else None
    stream = stream_levels(source, **options)
    if claim:
        refuse_unused({"--terminal": terminal}, "shows the viewer, and --gif opens none")
        refuse_unused_tile_options(stream.task.problem, options, "png")
        animation = record(stream, 3 if count is None else count, heat=heatmap)
        print(claim.write(animation.gif, finished=not animation.is_cut_short))
        return
    with _front(terminal, "record with --gif FILE") as front:
        stream.compile()
        screen = WatchScreen(stream)
        screen.shows_heat = heatmap
        _show(App(screen), front)


@with_flags
def view(
    problem: ProblemName,
    files: Annotated[
        list[Path] | None,
        Argument(
            metavar="FILE...",
            help="Level files, or folders of them. A PuzzleScript source needs none.",
        ),
    ] = None,
    terminal: Terminal = False,
    time: TimeLimit = None,
    **options: Unpack[TileOptions],
) -> None:
    """Browse and play levels, and choose a pack from them."""
    from pcgrl.evaluation.checking import check
    from pcgrl.levels import with_tileset
    from pcgrl.levels.archives import Archive
    from pcgrl.viewer.app import App
    from pcgrl.viewer.screens.archive import ArchiveScreen
    from pcgrl.viewer.screens.gallery import LevelScreen
    from pcgrl.viewer.screens.pack import PackScreen

    if not files and not is_puzzlescript_file(problem):
        raise InputError("give the level files to view, as in `pcgrl view maze FILE...`")
    announce_compiling()
    seconds = None if time is None else parse_duration(time)

    def generator() -> "Source":
        from pcgrl.generation.preparing import prepared_source  # once a level is to be replaced

        return prepared_source(problem, **options)

    results = check(with_tileset(problem_named(problem), **options), *files or ())
    errors = [f"{result.place}: {result.error}" for result in results if not result.level]
    for error in errors:
        say(f"error: {error}")
    if levels := [result.level for result in results if result.level]:
        with _front(terminal, "print verdicts with `pcgrl check`") as front:
            places = [Path(result.place).name for result in results if result.level]
            app = App(
                gallery := PackScreen(levels[0].problem.name, levels, places, generator, seconds)
            )
            if len(levels) == 1:
                app.open(LevelScreen(gallery))
            elif archive := Archive.of(levels):
                app.open(ArchiveScreen(archive))
            if errors:
                app.say(f"{len(errors)} could not be read, the first at {errors[0]}", "bad")
            _show(app, front)
    if errors:
        raise Exit(BAD_INPUT)


@with_flags
def edit(
    source: SourceName,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The level file to open, or to create.")
    ] = None,
    terminal: Terminal = False,
    seed: int | None = flag("--seed N", "The same seed gives a new level the same start."),
    time: TimeLimit = None,
    **options: Unpack[SourceOptions],
) -> None:
    """Paint a level, lock cells, and let the generator finish it."""
    from pcgrl.generation.preparing import prepared_source
    from pcgrl.viewer.app import App
    from pcgrl.viewer.screens.editor import EditorScreen, first_draft
    from pcgrl.viewer.screens.workspace import Workspace

    announce_compiling()
    seconds = None if time is None else parse_duration(time)
    size, targets = options.pop("size", None), options.pop("targets", None)  # those of the draft
    generator = prepared_source(source, **part_of(options, SourceOptions))
    if file and file.exists():
        refuse_unused({"--size": size, "--seed": seed}, f"is for a new level, and {file} exists")
        workspace = Workspace.load(generator.problem, file)
    else:
        workspace = Workspace.new(first_draft(generator, size, seed), file)
    aims = generator.problem.parse_targets(targets)
    for draft in workspace.drafts if aims else ():
        draft.aim({**draft.level.targets, **aims})
        draft.mark_saved()
    with _front(terminal, "edit the .txt file and run `pcgrl check`") as front:
        app = App(EditorScreen(generator, workspace, seconds))
        for error in workspace.errors[:1]:
            app.say(f"Left as it is: {error}", "bad")
        _show(app, front)


@contextmanager
def _front(terminal: bool, last_resort: str) -> Iterator[str]:
    """Yields "terminal" or "window". If that cannot be used, the error says what else to try."""
    from pcgrl.system.displays import NoFrontError, check_front

    front = "terminal" if terminal else "window"
    try:
        check_front(front)
        yield front
    except NoFrontError as error:
        other = "leave out --terminal for a window" if terminal else "add --terminal"
        raise InputError(f"{error}: {other}, or {last_resort}") from None


def _show(app: "App", front: str) -> None:
    from pcgrl.kernels.compiler import on_first_compile
    from pcgrl.system.ahead import watch as watch_compiling
    from pcgrl.viewer import fronts

    app.scene()  # any compiling that the first picture needs is announced now
    on_first_compile(lambda: None)  # a later message would be printed over the screen
    watch_compiling(None)
    command_began.set(math.inf)  # each save is a job of its own
    fronts.run(app, front)
