"""From a SOURCE and a user's options to the task that a job runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pcgrl.core import InputError
from pcgrl.core.errors import checked_flag, refuse_unused
from pcgrl.core.options import part_of
from pcgrl.core.problem import variant
from pcgrl.core.request import Request, SourceOptions
from pcgrl.engine import Task
from pcgrl.generation.propose.sketches import sketch_of
from pcgrl.levels import with_tileset
from pcgrl.levels.examples import Examples, styled
from pcgrl.levels.rooms import read_rooms
from pcgrl.levels.tiled.template import template_size
from pcgrl.models.sources import Source, SourceLike, open_source
from pcgrl.problems import ProblemLike, with_puzzle_options
from pcgrl.problems.assembly.game import Assembled, pieces_of
from pcgrl.problems.custom.styled import Styled
from pcgrl.system.user_parts import Parts


def prepared_source(
    source: SourceLike,
    *,
    game: ProblemLike | None = None,
    like: Examples = (),
    shipped: bool = True,
    parts: Parts = (),
    assembled: Callable[[Source], Source] | None = None,
    **options: Any,
) -> Source:
    """Opens `source` as `open_source` does, in the style of the examples in `like`.

    `options` are those of a `Request`, which its task takes on, and those of `with_tileset`.
    `assembled` gives it the user's rooms.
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
    return (assembled(found) if assembled else found).asked_for(request)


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
        dropped = {k: v for k, v in overruled.items() if k not in found.own_task.targets}
        found = found.asked_for(Request(targets=dropped))
    task = found.task(starts, size, sketch=sketch)
    pieces = pieces_of(task.problem)
    for reason in pieces.rooms.obstacles(task.size) if pieces else ():
        raise InputError(reason)
    return found, task


def _assembling(options: Mapping[str, Any]) -> Callable[[Source], Source] | None:
    """Returns what gives a source the `rooms` in `options`, if there are any."""
    may = {name: checked_flag(name, options.get(name, False)) for name in ("mirror", "turn")}
    if "rooms" not in options:
        refuse_unused({f"--{name}": value for name, value in may.items()}, "is for --rooms")
        return None

    def assembled(source: Source) -> Source:
        problem = source.problem
        is_fair = bool(options.get("fair", problem.tuning.mends == "always"))
        given = source.own_task.targets, options.get("targets"), options.get("ramp")
        asked = {name for each in given if isinstance(each, Mapping) for name in each}
        rooms = read_rooms(problem, options["rooms"], **may)
        game = Assembled(problem, rooms, is_fair=is_fair, asked=asked)
        others = {"start": "--from", "like": "--like", "keep": "--keep", "starts": "--starts"}
        for name in [*others][: 1 if game.rooms.are_pieces else None]:
            if name in options:
                raise InputError(f"--rooms cannot go with {others[name]}, so drop {others[name]}")
        if game.rooms.are_pieces:
            if not problem.has_win:
                raise InputError(f"set pieces lie on the way to a win, and {problem.name} has none")
            return source.playing(variant(problem, set_pieces=game))
        if str(options.get("method")).lower() not in ("auto", "search"):
            raise InputError("rooms are joined and furnished by search, so drop --method")
        return replace(source.playing(game), policy=None, is_shipped=False)

    return assembled
