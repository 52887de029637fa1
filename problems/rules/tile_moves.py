"""The compiled move of a game whose rules are all in its tiles, and the search over all moves.

From the lowest bit up, a state holds the stops made, the keys held, and the player's pose. Games
on the grid and games with physics have kernels of their own, so neither compiles the other's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Floats, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel, template
from pcgrl.problems.rules import contacts, jumping, physics
from pcgrl.problems.rules.contacts import END, KEYS, STOP, TOUCHED, Scene
from pcgrl.problems.rules.physics import AT_REST, Pose
from pcgrl.problems.rules.walking import offset
from pcgrl.problems.solving import graph as graphs
from pcgrl.problems.solving.graph import CONTACT_KINDS, DEPTH, STAYS, find, new_table

LOST = -1  # in place of a state
STOPS_MADE = 15  # the bits of a state that count them
_ALL_MOVES, _GRID_MOVES = 255, 15
_STEERING = 1 << physics.WAIT | 1 << physics.LEFT | 1 << physics.RIGHT

Step = tuple[int, int, bool]  # the next state or LOST, the player's cell, and whether it jumped


class World(NamedTuple):
    """One level, ready for moves."""

    scene: Scene
    walls: Bytes  # [keys held, y, x], for the built-in platformer's move; or else empty
    arcs: Floats  # for `[physics]`


@lean_kernel
def packed(pose: Pose, keys: int, stop: int) -> int:
    """Returns a state."""
    x, row, arc, tick = pose
    return tick << 45 | arc << 39 | row << 23 | x << 7 | keys << 4 | stop


@lean_kernel
def _begin_move(scene: Scene, state: int) -> Pose:
    contacts.start_move(scene, state >> 4 & 7, state & STOPS_MADE)
    return state >> 7 & 0xFFFF, state >> 23 & 0xFFFF, state >> 39 & 63, state >> 45


@lean_kernel
def _end_move(scene: Scene, pose: Pose, row: int, jumped: bool) -> Step:
    play, width = scene.play, scene.grid.shape[1]
    if play[END] < 0:
        return packed(pose, play[KEYS], play[STOP]), row * width + pose[0], jumped
    won = packed((play[END] % width, play[END] // width, 0, 0), 0, play[STOP])
    return won if play[STOP] == len(scene.stops) else LOST, play[END], jumped


@lean_kernel
def step_on_grid(world: World, state: int, move: int) -> Step:
    """Makes a move by four ways, or by the built-in platformer's hops."""
    scene, jumped = world.scene, False
    was_x, was_y, air, _ = _begin_move(scene, state)
    if len(world.walls):
        x, y, air, jumped = jumping.advance(world.walls[scene.play[KEYS]], was_x, was_y, air, move)
    else:
        x, y = was_x + offset(0, move), was_y + offset(0, move ^ 2)
        if contacts.flags_at(scene, x, y) & contacts.IS_SOLID:
            return state, was_y * scene.grid.shape[1] + was_x, False
    if contacts.flags_at(scene, x, y) & contacts.NOTICED:
        contacts.touch(scene, x, y, int(x != was_x or y != was_y), True)
    return _end_move(scene, (x, y, air, 0), y, jumped)


@lean_kernel
def step_by_body(world: World, state: int, move: int) -> Step:
    """Makes one of the moves of `physics`."""
    pose = _begin_move(world.scene, state)
    jumped = pose[2] == AT_REST and physics.JUMP <= move <= physics.JUMP_RIGHT
    x, row, arc, tick = pose = physics.advance(world.scene, world.arcs, pose, move)
    if arc == physics.FELL_OUT:
        return LOST, row * world.scene.grid.shape[1] + x, jumped
    return _end_move(world.scene, pose, physics.row_of(world.arcs, row, arc, tick), jumped)


@lean_kernel
def _options_on_grid(world: World, state: int) -> tuple[int, bool]:
    """Returns a bit for each move that is worth trying, and whether the player is standing."""
    x, y, air, _ = _begin_move(world.scene, state)
    has_ground = contacts.flags_at(world.scene, x, y + 1) & contacts.IS_SOLID != 0
    return _GRID_MOVES, not len(world.walls) or (has_ground and air == 0)


@lean_kernel
def _options_by_body(world: World, state: int) -> tuple[int, bool]:
    """In the air a jump key only steers, and either of up and down takes hold of a ladder."""
    x, _, arc, _ = _begin_move(world.scene, state)
    may_grab = contacts.flags_at(world.scene, x, -1) & contacts.OVER_LADDER != 0
    return _ALL_MOVES if arc == AT_REST else _STEERING | may_grab << physics.UP, arc == AT_REST


@lean_kernel
def copy_contacts(scene: Scene, cell: int, into: Cells, count: int) -> int:
    """Appends the contacts of the move that has just ended in `cell`, and returns the new count."""
    for index in range(scene.play[TOUCHED]):
        contact = scene.contacts[index, contacts.CONTACT]
        into[count + index] = contact | STAYS * (contact // CONTACT_KINDS == cell)
    return int(count + scene.play[TOUCHED])


@kernel
def explore_on_grid(world: World, starts: Ints, room: int) -> tuple[Cells, Cells, Cells]:
    """Returns the tables of a `Graph` from the (state, cell) rows `starts`.

    They have no rows at all if the graph needs more `room`.
    """
    return _explore(world, starts, room, step_on_grid, _options_on_grid)


@kernel
def explore_by_body(world: World, starts: Ints, room: int) -> tuple[Cells, Cells, Cells]:
    """Does the same as `explore_on_grid`, for a game with physics."""
    return _explore(world, starts, room, step_by_body, _options_by_body)


@template
def _explore(
    world: World,
    starts: Ints,
    room: int,
    step: Callable[[World, int, int], Step],
    options: Callable[[World, int], tuple[int, bool]],
) -> tuple[Cells, Cells, Cells]:
    count, made, noted, number = len(starts), 0, 0, 0
    numbers, queue = new_table(room + 8), np.empty(room + 9, np.int64)
    states, edges = np.empty((room + 9, 5), np.int32), np.empty((4 * room + 9, 5), np.int32)
    touched = np.empty(4 * room + 8 * len(world.scene.contacts), np.int32)
    for start in range(count):
        queue[start], numbers[find(numbers, starts[start, 0]), 1] = starts[start, 0], start + 1
        states[start, graphs.CELL], states[start, DEPTH] = starts[start, 1], 0
    while number < count <= room and max(made, noted) <= 4 * room:
        state = queue[number]
        moves, stands = options(world, state)
        kind = graphs.STANDING if stands else graphs.MOVING
        if state & STOPS_MADE == len(world.scene.stops):
            moves, kind = 0, graphs.WON
        states[number, graphs.KIND], states[number, graphs.FIRST_EDGE] = kind, made
        states[number, graphs.STOPS] = state & STOPS_MADE
        for move in range(8):
            if not moves >> move & 1:
                continue
            after, cell, jumped = step(world, state, move)
            if after == LOST or (after == state and stands and not jumped):
                continue
            row = find(numbers, after)
            if not numbers[row, 1]:
                numbers[row, 1], queue[count] = count + 1, after
                states[count, graphs.CELL], states[count, DEPTH] = cell, states[number, DEPTH] + 1
                count += 1
            edges[made, graphs.SOURCE], edges[made, graphs.TARGET] = number, numbers[row, 1] - 1
            edges[made, graphs.MOVE], edges[made, graphs.JUMPED] = move, jumped
            edges[made, graphs.FIRST_CONTACT] = noted
            made, noted = made + 1, copy_contacts(world.scene, cell, touched, noted)
        number += 1
    states[count, graphs.FIRST_EDGE], edges[made, graphs.FIRST_CONTACT] = made, noted
    return states[: (count + 1) * (number == count)], edges[: made + 1], touched[:noted]
