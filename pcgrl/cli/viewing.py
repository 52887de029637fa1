"""`pcgrl watch`, `view` and `edit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Exit, Option

from pcgrl.cli.console import BAD_INPUT, announce_compiling, say
from pcgrl.cli.options import Force, LevelFiles, ProblemName, SourceName, problem_named, with_flags
from pcgrl.core import InputError
from pcgrl.core.options import part_of
from pcgrl.core.request import GenerateOptions, SourceOptions, TileOptions

if TYPE_CHECKING:
    from pcgrl.viewer.app import App

Terminal = Annotated[bool, Option("--terminal", help="Use the terminal, not a window.")]


@with_flags
def watch(
    source: SourceName,
    terminal: Terminal = False,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Record, with no display.")] = None,
    count: Annotated[int, Option("-n", "--count", metavar="N", help="Levels in the GIF.")] = 3,
    heatmap: Annotated[bool, Option("--heatmap", help="Show where the edits fell.")] = False,
    force: Force = False,
    **options: Unpack[GenerateOptions],
) -> None:
    """Watch a generator build levels, edit by edit."""
    from pcgrl.api import stream_levels
    from pcgrl.viewer.animation import check_gif_path, record
    from pcgrl.viewer.app import App
    from pcgrl.viewer.screens.watch import WatchScreen

    announce_compiling()
    stream = stream_levels(source, **options)
    if gif:
        check_gif_path(gif, force)
        record(stream, count, heat=heatmap).save(gif, force=force)
        print(gif)
        return
    with _front(terminal, "record with --gif FILE") as front:
        stream.compile()
        screen = WatchScreen(stream)
        screen.shows_heat = heatmap
        _show(App(screen), front)


@with_flags
def view(
    problem: ProblemName,
    files: LevelFiles,
    terminal: Terminal = False,
    **options: Unpack[TileOptions],
) -> None:
    """Browse levels, replay their solutions, and play them."""
    from pcgrl.evaluation.checking import check
    from pcgrl.viewer.app import App
    from pcgrl.viewer.screens.gallery import GalleryScreen, LevelScreen

    announce_compiling()
    results = check(problem_named(problem), *files, **options)
    errors = [f"{result.place}: {result.error}" for result in results if not result.level]
    for error in errors:
        say(f"error: {error}")
    if levels := [result.level for result in results if result.level]:
        with _front(terminal, "print verdicts with `pcgrl check`") as front:
            places = [Path(result.place).name for result in results if result.level]
            app = App(gallery := GalleryScreen(levels[0].problem.name, levels, places))
            if len(levels) == 1:
                app.open(LevelScreen(gallery))
            if errors:
                app.say(f"{len(errors)} could not be read, the first at {errors[0]}", "bad")
            _show(app, front)
    if errors:
        raise Exit(BAD_INPUT)


@with_flags
def edit(
    source: SourceName,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A level file, old or new.")
    ] = None,
    terminal: Terminal = False,
    seed: Annotated[int | None, Option(metavar="N", help="Chooses a new level's start.")] = None,
    **options: Unpack[SourceOptions],
) -> None:
    """Paint a level, lock cells, and let the generator finish it."""
    from pcgrl.api import prepared_source
    from pcgrl.viewer.app import App
    from pcgrl.viewer.screens.editor import EditorScreen, first_draft
    from pcgrl.viewer.screens.workspace import Workspace

    announce_compiling()
    size, targets = options.pop("size", None), options.pop("targets", None)  # those of the draft
    generator = prepared_source(source, **part_of(options, SourceOptions))
    if file and file.exists():
        if size:
            raise InputError(f"--size is for a new level, and {file} exists")
        workspace = Workspace.load(generator.problem, file)
    else:
        workspace = Workspace.new(first_draft(generator, size, seed), file)
    aims = generator.problem.parse_targets(targets)
    for draft in workspace.drafts if aims else ():
        draft.aim({**draft.level.targets, **aims})
        draft.mark_saved()
    with _front(terminal, "edit the .txt file and run `pcgrl check`") as front:
        app = App(EditorScreen(generator, workspace))
        for error in workspace.errors[:1]:
            app.say(f"Left as it is: {error}", "bad")
        _show(app, front)


@contextmanager
def _front(terminal: bool, last_resort: str) -> Iterator[str]:
    """The chosen front end. If it cannot be used, the error names the others."""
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
    from pcgrl.viewer import fronts

    app.scene()  # any compiling that the first picture needs is announced now
    on_first_compile(lambda: None)  # a later message would be printed over the screen
    fronts.run(app, front)
