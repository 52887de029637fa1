"""What a game must do for the toolkit to work, checked on the game itself."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Problem, Range, Size, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, edge_cells
from pcgrl.core.errors import unknown_name
from pcgrl.core.sprite_names import SPRITE_NAMES
from pcgrl.core.tile import FREE, MAX_TILES
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.custom.extended import Extended
from pcgrl.problems.game import Game
from pcgrl.problems.games import built_in_name
from pcgrl.system.user_code import blame, cause_of

_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_NAMING = "a name is up to 40 letters, digits, _ and -, and begins with a letter"
_LEVELS = 12


def conformance_faults(problem: Problem) -> list[str]:
    """Returns everything that is found wrong with `problem`, in words. An empty list is a pass."""
    # A PuzzleScript game's tiles are its legend's, and follow that language's rules.
    has_legend = isinstance(problem, Extended) and "puzzlescript" in problem.base.record()
    found = [
        f"{'.'.join(place)}: {message}"
        for place, message in declaration_faults(problem)
        if not (has_legend and place[0] == "tiles")
    ]
    if not found:
        try:
            found.extend(_behaviour_faults(problem))
        except Exception as error:
            found.append(blame(error) or cause_of(error))
    return list(dict.fromkeys(found))


def declaration_faults(problem: Problem) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each fault in a game's name, tiles, metrics and moves, with the keys to it."""
    missing = [
        key for key in ("name", "default_size", "tiles", "metrics") if not hasattr(problem, key)
    ]
    yield from (((key,), "it is missing") for key in missing)
    if missing:
        return
    if not (isinstance(problem.name, str) and _NAME.fullmatch(problem.name)):
        yield ("name",), _NAMING
    elif built_in_name(problem.name) and not problem.is_built_in:
        yield ("name",), f"{problem.name} is a built-in game; choose another name"
    if not isinstance(problem.default_size, Size):
        yield ("default_size",), "it must be a pcgrl.Size(width, height)"
    for key, kind in (("tiles", Tile), ("metrics", Metric)):
        entries = getattr(problem, key)
        if not isinstance(entries, tuple | list) or not all(isinstance(e, kind) for e in entries):
            yield (key,), f"it must be a tuple of pcgrl.{kind.__name__}"
            return
        for name, times in Counter(str(entry.name).lower() for entry in entries).items():
            if not _NAME.fullmatch(name):
                yield (key, name), _NAMING
            elif times > 1:
                yield (key, name), "this name is taken"
    if not 2 <= len(problem.tiles) <= MAX_TILES:
        yield ("tiles",), f"a game has 2 to {MAX_TILES} tiles"
    if not problem.metrics:
        yield ("metrics",), "a game needs at least one"
    chars = [tile.char for tile in problem.tiles]
    for index, (tile, char) in enumerate(zip(problem.tiles, chars, strict=True)):
        if len(char) != 1 or not char.isprintable() or char in (" ", FREE.char):
            yield (
                ("tiles", tile.name, "char"),
                "it must be one character, and not a space or ~, which marks a free cell",
            )
        elif char in chars[:index]:
            yield ("tiles", tile.name, "char"), f"another tile has {char!r} already"
        if not re.fullmatch("(#[0-9a-fA-F]{6})?", tile.colour):
            yield ("tiles", tile.name, "colour"), 'it must be such as "#e04040"'
        if tile.sprite and tile.sprite not in SPRITE_NAMES:
            yield (
                ("tiles", tile.name, "sprite"),
                str(unknown_name("sprite", tile.sprite, SPRITE_NAMES)),
            )
    for metric in problem.metrics:
        if not isinstance(metric.target, Range):
            yield ("metrics", metric.name), "its target must be a pcgrl.Range"
        elif not metric.target.low <= metric.target.high:
            yield ("metrics", metric.name), "its target ends before it begins"
    if not all(len(letter) == 1 for letter in problem.moves):
        yield ("moves",), "each key must be one letter"


def _behaviour_faults(problem: Problem) -> Iterator[str]:
    grids, again = _starts(problem), _starts(problem)
    if not np.array_equal(grids, again):
        yield "draw_starts gives other levels from the same streams"
    if grids.max() >= len(problem.tiles):
        yield f"draw_starts places the tile number {grids.max()}, which the game does not have"
        return
    rng = np.random.default_rng(0)
    grids[-2:] = rng.integers(problem.placeable_count, size=grids[-2:].shape)
    grids[-3] = problem.floor
    if problem.border is not None:
        grids[:, edge_cells(*grids.shape[1:])] = problem.border
    before, verdicts = grids.copy(), {}
    for row in range(_LEVELS - 1, 0, -1):
        verdicts[row] = problem.solve(grids[row])
        if verdicts[row].status == "unknown":  # more searches that long would only cost time
            break
    rows = np.array(list(verdicts))
    values = problem.new_values(_LEVELS) - 1
    planes = np.zeros((*grids.shape, len(problem.planes)), np.uint8)
    gave_up = problem.measure(grids, rows, values, planes)
    if (values[0] != -1).any():
        yield "measure writes to rows that it was not given"
    if planes.size and planes.max() > PLANE_ON:
        yield f"a plane's values must be from 0 to {PLANE_ON}"
    noisy = _may_be_noisy(problem)
    for row in rows:
        measured = dict(zip(problem.metric_names, values[row].tolist(), strict=True))
        if gave_up:  # so the batch's values may be those of a search that was cut short
            measured = problem.measure_level(grids[row])
        verdict = verdicts[row]
        for name, value in problem.measure_level(grids[row]).items():
            if value != measured[name] and name not in noisy and verdict.status != "unknown":
                yield f"the metric {name} differs between two measurements of one level"
        yield from _verdict_faults(problem, grids[row], verdict, measured)
    if not np.array_equal(grids, before):
        yield "measuring or solving a level changes it"


def _may_be_noisy(problem: Problem) -> set[str]:
    """Returns the metrics of users' plain functions. In a kernel, whole numbers must repeat."""
    if isinstance(problem, Extended):
        return {*problem.metric_names[len(problem.base.metrics) :], *_may_be_noisy(problem.base)}
    names = problem.metric_names if isinstance(problem, Game) else problem.fractional_metrics
    return set(names) - {problem.win_metric}


def _starts(problem: Problem) -> Bytes:
    grids = np.zeros((_LEVELS, *Size.parse(problem.default_size)[::-1]), np.uint8)
    streams, rows = seeded_streams(0, 0, _LEVELS), np.arange(_LEVELS)
    problem.draw_generation_starts(grids, np.zeros(grids.shape, bool), streams, rows)
    return grids


def _verdict_faults(
    problem: Problem, grid: Bytes, verdict: Verdict, measured: dict[str, int]
) -> Iterator[str]:
    if verdict.solution is None:
        if (verdict.status == "playable" and problem.has_win) or not verdict.reason:
            yield "a verdict needs a solution if it is playable, and otherwise a reason"
    elif problem.replay(grid, verdict.solution.moves)[-1].outcome != "won":
        yield "the solver's solution does not win when it is replayed"
    length = len(win.moves) if (win := verdict.solution) and not win.exact_timing else 0
    is_known = verdict.status != "unknown" and problem.has_win
    if measured.get(problem.win_metric, length) != length and is_known:
        yield f"the metric {problem.win_metric} is not the length of the solver's solution"
    try:
        first = problem.begin(grid)
    except InputError:
        return
    for move in problem.moves:
        after = problem.move(grid, first, move)
        if not isinstance(after, PlayState) or after.outcome not in ("playing", "won", "lost"):
            yield 'move must return a PlayState, whose outcome is "playing", "won" or "lost"'
        elif after != problem.move(grid, first, move):
            yield "the same move from the same position gives different results"
