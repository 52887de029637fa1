"""A policy's episode as a stage: `rollout` and the engine's step, for one row with no Python."""

import math
from typing import Any, NamedTuple

import numpy as np

from pcgrl.core import Hooks
from pcgrl.core.arrays import Flags, Floats, Ints, Singles
from pcgrl.engine import Engine, placement
from pcgrl.engine.stepping import EDITS, apply_edits, scatter_cursors
from pcgrl.exporting.making import row as r
from pcgrl.exporting.making.looking import INSTEAD, Network, corners_of
from pcgrl.exporting.making.row import Row, clear
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.kernels.streams import choose
from pcgrl.models.model import Model
from pcgrl.models.network_config import MASKED_LOGIT
from pcgrl.problems.portable import not_exportable
from pcgrl.representations import narrow, narrowcast, narrowmulti, turtle, turtlecast, wide
from pcgrl.representations.brushes import BLOCK_CELLS, MIDDLE, WAYS

_EDITORS: dict[type, Any] = {
    wide.Wide: wide.propose,
    narrow.Narrow: narrow.propose,
    narrowcast.NarrowCast: narrowcast.propose,
    narrowmulti.NarrowMulti: narrowmulti.propose,
    turtle.Turtle: turtle.propose,
    turtlecast.TurtleCast: turtlecast.propose,
}


class _Masks(NamedTuple):
    """Each draw's actions are the `idle` ones, then those that place a tile, then any casts."""

    idle: int
    warps: bool
    casts: bool
    side: int  # of the square that a cursor edits, or 0
    edits_per_cell: int  # or 0
    are_on: bool
    traits: Ints
    placeable: Flags  # [agent, y, x, tile] in that square, or in the level


class _Episode(NamedTuple):
    """The rest of an engine's row."""

    cursors: Ints
    heatmaps: Any
    counters: Ints
    actions: Ints  # [agent * draw, part]
    edits: Ints
    parts: Ints  # of each flat action in a draw; none with wide
    propose: Any
    max_edits: int
    step_limit: int
    scatters: bool
    sees_a_window: bool
    work_of_a_look: int


def check_editing(engine: Engine) -> None:
    """Raises InputError if a policy's step in `engine` needs Python."""
    editing = engine.task.representation
    if type(editing) not in _EDITORS:
        raise not_exportable(f"{editing.name} makes its edits in plain Python", INSTEAD)
    hooks = (*engine.hooks.before_edit, *engine.hooks.after_edit)  # an extension lists its base's
    if {getattr(each, "__func__", each) for each in hooks} - {Hooks.before_edit, Hooks.after_edit}:
        raise not_exportable("the game has hooks in plain Python", "give --method search")


def playing(model: Model, engine: Engine, row: Row, network: Network, work_of_a_look: int) -> Bound:
    """Returns the stage that `Playing` is."""
    task, sight, editing = engine.task, model.sight, engine.task.representation
    tiles, warps = task.problem.placeable_count, getattr(editing, "warp", False)
    side = math.isqrt(editing.edits_per_step) * editing.has_cursor
    masks = _Masks(
        WAYS if editing.steers_cursor else int(editing.has_cursor), warps,
        side > 1 and task.draws == 1, side, sight.edits_per_cell or 0, sight.has_masks,
        placement.tile_traits(task.problem),
        np.zeros((task.agents, *((side, side) if side else task.size[::-1]), tiles), bool),
    )  # fmt: skip
    flat = np.arange(len(task.first_logits) // task.draws * editing.has_cursor)
    parts = flat[:, None] if task.draws > 1 else editing.unflatten(task.size, tiles, flat)
    moved = engine.last_actions, np.arange(task.agents), engine.cursors
    given: tuple[Any, ...] = moved[:2]
    if editing.steers_cursor:
        given = *task.size, warps, *moved
    elif isinstance(editing, narrow.Narrow):
        given = *task.size, editing.random_tile, *moved, engine.streams
    episode = _Episode(
        engine.cursors, engine.heatmaps, engine.counters,
        engine.last_actions.reshape(task.agents * task.draws, -1),
        engine.last_edits.reshape(1, -1, 3), np.array(parts, order="C"),
        Bound(_EDITORS[type(editing)], (), *given, engine.last_edits), task.max_edits,
        task.step_limit, editing.first_cursor_is_random(), bool(sight.window(task)), work_of_a_look,
    )  # fmt: skip
    return Bound(_play, r.STAGING, row, episode, masks, network._replace(aim=network.aim or 0))  # type: ignore[arg-type]


@kernel
def _play(goal: Floats, turn: int, row: Row, own: _Episode, masks: _Masks, network: Network) -> int:
    """Takes one step. With no metric in the goal, it plays on to the end."""
    height, width = row.grids.shape[1:]
    if turn == 0:
        clear(own.cursors)
        clear(own.counters)
        clear(own.heatmaps)
        if own.scatters:
            scatter_cursors(own.cursors, row.streams, row.rows, width, height)
        call(row.judge, r.ANALYSE)
        row.notes[r.HAS_CHANGED] = 1
    is_spent = own.counters[EDITS, 0] >= own.max_edits or turn == own.step_limit
    if is_spent or (row.goal_met[0] and row.in_goal.any()):
        return r.ENDED
    looks = own.sees_a_window or row.notes[r.HAS_CHANGED]
    if looks:
        call(network.look)
    if network.aim:
        if looks:
            _fill(row, own, masks, 0, network.placeable)
        call(network.aim)
    _fill(row, own, masks, masks.side, masks.placeable)
    draws = len(own.actions) // len(own.cursors)
    weights = np.empty((len(own.actions), network.logits.shape[1] // draws))
    for index in range(len(weights)):
        agent, draw = divmod(index, draws)
        _weigh(row, own, masks, network.logits, agent, draw, weights[index])
    tiles = masks.placeable.shape[3]
    for index, flat in enumerate(choose(row.streams, np.zeros(len(weights), np.int64), weights)):
        action = own.actions[index]
        if len(own.parts):
            r.copy(action, own.parts[flat])
        else:
            action[0], action[1], action[2] = (
                flat // tiles % width,
                flat // tiles // width,
                flat % tiles,
            )
    call(own.propose)
    row.notes[r.HAS_CHANGED] = apply_edits(
        own.edits, row.rows, row.grids, row.locks, own.heatmaps, own.counters, own.max_edits,
        row.rows,
    )  # fmt: skip
    if row.notes[r.HAS_CHANGED]:
        call(row.judge, r.ANALYSE)
    return own.work_of_a_look if looks else 1


@kernel
def _fill(row: Row, own: _Episode, masks: _Masks, side: int, placeable: Flags) -> None:
    """Does as `placeable_in`."""
    locks = row.locks.copy()
    for cell in range(locks.size if masks.edits_per_cell else 0):
        locks.flat[cell] |= own.heatmaps.flat[cell] >= masks.edits_per_cell
    clear(placeable)
    rows = np.zeros(len(placeable), np.int64)
    placement.fill(row.grids, locks, corners_of(own.cursors, side), rows, masks.traits, placeable)


@large_lean_kernel
def _weigh(
    row: Row, own: _Episode, masks: _Masks, logits: Singles, agent: int, draw: int, weights: Floats
) -> None:
    """Gives the weights of one draw: the softmax, but for its sum, of the useful actions."""
    placeable, count, highest = masks.placeable[agent], len(weights), MASKED_LOGIT
    tiles = placeable.shape[2]
    first = MIDDLE * tiles if masks.casts else draw * tiles
    for flat in range(count):
        placed = flat - masks.idle
        if placed < 0:  # a way must lead somewhere
            edge = flat % 2 * (row.grids.shape[2 - flat // 2] - 1)
            is_useful = masks.idle == 1 or masks.warps or own.cursors[agent, flat // 2] != edge
        elif masks.casts and placed >= tiles:
            cells = 0
            for cell in range(BLOCK_CELLS):
                cells += placeable.flat[cell * tiles + placed - tiles]
            is_useful = cells > 1
        else:
            is_useful = placeable.flat[first + placed]
        is_useful |= not masks.are_on
        weights[flat] = logits[agent, draw * count + flat] if is_useful else MASKED_LOGIT
        highest = max(highest, weights[flat])
    for flat in range(count):
        below = weights[flat] - highest
        weights[flat] = math.exp(below) if below > -30 else 0.0  # most are too small to be drawn
