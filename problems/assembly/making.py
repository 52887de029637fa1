"""The assembler as an export runs it: these kernels stand where `designer.py` has Python."""

from typing import Any, NamedTuple

import numpy as np

import pcgrl.problems.assembly.driver as d
import pcgrl.problems.assembly.tables as t
import pcgrl.problems.portable as p
from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import address_of, call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.assembly import shape
from pcgrl.problems.assembly.driver import Attempt
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.wishes import ends
from pcgrl.problems.builders.placing import copy
from pcgrl.problems.design.briefing import IMPOSSIBLE
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.metrics import reader
from pcgrl.problems.metrics.table import FIRST, NO_FAULTS, Reader

_CELLS_A_STEP = 12_000  # of the tries at a layout
_MOST_MOVES = 1 << 14


class _Answers(NamedTuple):
    """The `Bound`s that answer the driver, or 0."""

    measure: Any
    route: Any
    blame: Any
    begin_design: Any  # the two kernels of an `Editor`
    design: Any


def referee_over(base: Problem) -> p.Referee:
    """Returns the referee of `base`, with 0 for each later metric."""
    own = p.referee_of(base)
    later = p.GRID, p.VALUES, 0
    return own._replace(measure=Bound(_measure_base, later, own.measure, len(base.metrics)))


def maker_of(
    rooms: RoomSet, at: Attempt, referee: p.Referee, designer: GraphDesigner | None
) -> p.Maker:
    """Returns the maker that works in `at`."""
    at = at._replace(kit=at.kit._replace(tiles=at.kit.tiles.copy()))  # a goal changes it
    problem, size, is_designing = rooms.problem, Size(*at.grid.shape[::-1]), np.zeros(1, bool)
    editor: Any = 0, 0
    route = blame = editor[0]
    if designer:
        shortfall = Bound(_orders_miss, (p.GRID,), at) if rooms.locks else None
        editor = designer.editor(at.grid.shape, referee, shortfall)
    if problem.has_win:
        play = referee.solve, referee.begin, referee.move, referee.words, len(problem.moves)
        route = Bound(mark_route, (), *play, at.trial, at.route)
    if len(blaming := np.flatnonzero(at.plan.metrics[:, t.BLAMES])):
        table = Reader(problem, {n: problem.metrics[n] for n in blaming.tolist()}).table
        examples = p.GRID[None], FIRST, FIRST[None], p.GRID[None, None], table, NO_FAULTS, 0
        blame = Bound(_blame, (), address_of(reader.measure, *examples), table, blaming, at)
    tables = rooms.kit.tiles, rooms.tile_table(problem.metric_names)[: len(problem.tiles)]
    begin = Bound(
        _begin, (p.GOAL, p.STREAM, 0, p.GRID), Bound(d.restart, (), at), *tables,
        rooms.most_count(size), is_designing, at,
    )  # fmt: skip
    step = Bound(
        _step, (p.GOAL, p.STREAM, p.GRID),
        Bound(d.advance, (), at, max(1, _CELLS_A_STEP // size.cells)),
        _Answers(referee.measure, route, blame, *editor), is_designing,
        at.level, at.trial, at.values, at.locks, at.fixed,
    )  # fmt: skip
    return p.Maker(begin, step, Bound(_measure, (p.GRID, p.VALUES), at), at.places)


@kernel
def _measure_base(grid: Bytes, values: Floats, cap: int, measure: int, count: int) -> None:
    call(measure, grid, values[:count], cap)
    for metric in range(count, len(values)):
        values[metric] = 0


@kernel
def _begin(
    goal: Floats,
    stream: Streams,
    attempt: int,
    grid: Bytes,
    restart: int,
    usual: Ints,
    if_asked: Ints,
    most: int,
    is_designing: Flags,
    at: Attempt,
) -> int:
    """`usual` and `if_asked` are `Kit.tiles`, since a target makes a tile a counted one."""
    call(restart)
    at.lay.stream[0], is_designing[0], ours, asked = stream[0], False, at.plan.facts[t.OURS], 0
    for metric in range(len(goal)):
        for column in range(3):
            at.goal[metric, column] = goal[metric, column]
    for group in at.plan.groups:
        if group[t.METRIC] != t.NONE and goal[group[t.METRIC], p.HOW] == p.ASKED:
            asked |= group[t.TILES]
            if goal[group[t.METRIC], p.LOW] > grid.size:
                return p.FAILED
    for tile in range(len(usual)):
        for column in (t.IS_COUNTED, t.RUNS):
            at.kit.tiles[tile, column] = (if_asked if asked >> tile & 1 else usual)[tile, column]
    rooms, path = ends(goal, ours + t.ROOMS), ends(goal, ours + t.MAIN_PATH)
    needed = max(rooms[0], max(path[0], 1) + ends(goal, ours + t.BRANCHES)[0])
    return p.WORKING if path[1] and needed <= min(most, rooms[1]) else p.FAILED


@kernel
def _step(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    advance: int,
    answers: _Answers,
    is_designing: Flags,
    level: Bytes,
    trial: Bytes,
    values: Floats,
    locks: Flags,
    fixed: Flags,
) -> int:
    if is_designing[0]:
        is_designing[0] = call(answers.design, goal, stream, trial) == p.WORKING
        return p.WORKING
    asked = call(advance)
    if asked == d.METRICS:
        call(answers.measure, trial, values, 0)
    elif asked == d.ROUTE:
        call(answers.route)
    elif asked == d.FAULTS:
        call(answers.blame)
    elif asked == d.DESIGN:
        outlook = call(answers.begin_design, goal, stream, trial, locks, fixed, 1)
        is_designing[0] = outlook != IMPOSSIBLE
    elif asked == d.GOOD:
        copy(level, grid)
    return p.WORKING if asked < d.GOOD else p.FOUND if asked == d.GOOD else p.FAILED


@kernel
def mark_route(
    solve: int, begin: int, move: int, words: int, letters: int, grid: Bytes, route: Flags
) -> None:
    """Marks the cells of a win, unless it needs exact timing."""
    moves, state = np.zeros(_MOST_MOVES, np.uint8), np.zeros(words, np.int64)
    count, (height, width) = call(solve, grid, moves, 0), grid.shape
    for index in range(count):
        if moves[index] >= letters:
            return
    for index in range(count + 1):
        if index:
            call(move, grid, state, np.int64(moves[index - 1]))
        else:
            call(begin, grid, state)
        if 0 <= state[p.X] < width and 0 <= state[p.Y] < height:
            route[state[p.Y] * width + state[p.X]] = True


@kernel
def _blame(read: int, table: Ints, metrics: Ints, at: Attempt) -> None:
    (height, width), count = at.trial.shape, 0
    faults = np.zeros((len(metrics), height * width), np.bool_)
    planes = np.zeros((1, 0, 1, 1), np.uint8)
    rows, values = np.zeros(1, np.int64), np.zeros((1, len(at.values)), np.int64)
    call(read, at.trial.reshape(1, height, width), rows, values, planes, table, faults, 0)
    for cell in range(height * width):
        for index in range(len(metrics)):
            if faults[index, cell] and d.is_missed(at, metrics[index]):
                at.faults[1 + count], count = cell, count + 1
                break
    at.faults[0] = count


@kernel
def _orders_miss(grid: Bytes, at: Attempt) -> int:
    return int(d.orders_miss(at, grid))


@kernel
def _measure(grid: Bytes, values: Floats, at: Attempt) -> None:
    """Writes our metrics of the level that was found, which is that of the last layout."""
    kit, settings, placed = at.kit, at.ask.settings, at.lay.placed[: at.lay.marks[t.PLACED]]
    boxes, ours = shape.boxes_of(kit.poses, placed), values[at.plan.facts[t.OURS] :]
    shape.measure(kit.tiles, settings[t.PLAYER], settings[t.EXIT], grid, boxes, ours)
    ours[-1] = 0
    for room in range(len(placed)):
        box = boxes[room, 0], boxes[room, 1], boxes[room, 2], boxes[room, 3]
        cells = kit.cells[kit.poses[placed[room, t.POSE], t.AT] :]
        ours[-1] += shape.changes(kit.tiles, settings[t.FLOOR], settings[t.WALL], grid, cells, box)
