"""From a SOURCE and a user's options to the task that a job runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pcgrl.core import InputError, Problem
from pcgrl.core.errors import checked_flag, refuse_unused
from pcgrl.core.options import part_of
from pcgrl.core.request import Request, SourceOptions
from pcgrl.engine import Task
from pcgrl.generation.propose.sketches import sketch_of
from pcgrl.levels import with_tileset
from pcgrl.levels.examples import Examples, styled
from pcgrl.levels.rooms import read_rooms
from pcgrl.levels.tiled.template import template_size
from pcgrl.models.sources import Source, SourceLike, open_source
from pcgrl.problems import ProblemLike, with_puzzle_options
from pcgrl.problems.assembly.game import Assembled
from pcgrl.problems.custom.styled import Styled
from pcgrl.system.user_parts import Parts


def prepared_source(
    source: SourceLike,
    *,
    game: ProblemLike | None = None,
    like: Examples = (),
    shipped: bool = True,
    parts: Parts = (),
    assembled: Callable[[Problem], Problem] | None = None,
    **options: Any,
) -> Source:
    """Opens `source` as `open_source` does, in the style of the examples in `like`.

    `options` are those of a `Request`, which its task takes on, and those of `with_tileset`.
    `assembled` gives the game its rooms, which no policy is made for.
    """
    found, request = (
        open_source(source, game, shipped=shipped, parts=parts),
        part_of(options, Request),
    )
    tile_options = {name: value for name, value in options.items() if name not in request}
    problem = with_puzzle_options(found.problem, request)
    if found.policy and problem.metric_names != found.problem.metric_names:
        raise InputError(f"{found.name} was not trained with --uses on these lines: give its game")
    found = found.playing(styled(with_tileset(problem, **tile_options), like))
    if like and isinstance(found.problem, Styled) and (size := found.problem.example_size):
        found = replace(found, own_task=replace(found.own_task, size=size))
    if assembled:
        found = replace(found.playing(assembled(found.problem)), policy=None, is_shipped=False)
    return found.asked_for(request)


def source_and_task(
    source: SourceLike, options: Mapping[str, Any], usual_starts: str, **more: Any
) -> tuple[Source, Task]:
    """Returns the source under its `SourceOptions`, and the task that those ask of it."""
    more["assembled"] = _assembling(options)
    found = prepared_source(source, **part_of(options, SourceOptions), **more)
    sketch = sketch_of(found.problem, options.get("keep"), options.get("start"))
    starts = options.get("starts") or found.starts or usual_starts
    size = options.get("size") or (None if sketch else template_size(found.problem))
    if sketch and sketch.redraw and isinstance(found.problem, Styled):
        overruled = found.problem.structure.overruled_by(sketch.grid, sketch.locks)
        dropped = {name: ".." for name in overruled if name not in found.own_task.targets}
        found = found.asked_for(Request(targets=dropped))
    return found, found.task(starts, size, sketch=sketch)


def _assembling(options: Mapping[str, Any]) -> Callable[[Problem], Problem] | None:
    """Returns what gives a game the `rooms` in `options`, if there are any."""
    may = {name: checked_flag(name, options.get(name, False)) for name in ("mirror", "turn")}
    if "rooms" not in options:
        refuse_unused({f"--{name}": value for name, value in may.items()}, "is for --rooms")
        return None
    others = {"like": "--like", "keep": "--keep", "start": "--from", "starts": "--starts"}
    for flag in (flag for name, flag in others.items() if name in options):
        raise InputError(f"with --rooms the rooms are what levels begin with, so drop {flag}")
    if str(options.get("method")).lower() not in ("auto", "search"):
        raise InputError("rooms are joined and furnished by search, so drop --method")

    def assembled(problem: Problem) -> Problem:
        rooms = read_rooms(problem, options["rooms"], **may)
        is_fair = options.get("fair", problem.tuning.mends == "always")
        return Assembled(problem, rooms, is_fair=bool(is_fair))

    return assembled
