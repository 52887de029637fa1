"""The move of a described game, and the exact search over it.

From the lowest bit up, a state holds the air, the stops made, the keys held, x and y.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules import jumping
from pcgrl.problems.rules.traits import BLOCKS, DEADLY, KEY, LOCK
from pcgrl.problems.rules.walking import offset
from pcgrl.problems.solving.breadth_first import NOWHERE, Search, explore


class Layout(NamedTuple):
    """The first bit of each part of a state."""

    stop: int
    keys: int
    x: int
    y: int


class Trip(NamedTuple):
    """A level, and a route to be found in it."""

    grid: Bytes
    walls: Bytes  # [keys held, y, x], where 1 is a wall
    traits: Ints
    stops: Ints  # each is a bit for every tile that will do
    layout: Layout
    falls: bool  # platformer movement


def layout_of(width: int, falls: bool, stops: int, keys: int) -> Layout:
    """Returns where each part of a state lies, for so many stops and kinds of key."""
    first_key = 2 * falls + stops.bit_length()
    return Layout(
        2 * falls, first_key, first_key + keys, first_key + keys + (width - 1).bit_length()
    )


@kernel
def build_walls(grid: Bytes, traits: Ints, spared: int, walls: Bytes) -> None:
    """Fills `walls[keys held, y, x]`. The tiles in `spared` never block."""
    for keys in range(len(walls)):
        blocking = 0
        for tile in range(len(traits)):
            lock = traits[tile, LOCK]
            blocking |= ((lock & ~keys) != 0 if lock else traits[tile, BLOCKS] != 0) << tile
        for y in range(grid.shape[0]):
            for x in range(grid.shape[1]):
                walls[keys, y, x] = ((blocking & ~spared) >> grid[y, x]) & 1


@lean_kernel
def parts_of(layout: Layout, state: int) -> tuple[int, int, int, int, int]:
    """Returns a state's x, y, keys, stops made and air."""
    return (
        (state & (1 << layout.y) - 1) >> layout.x,
        state >> layout.y,
        (state & (1 << layout.x) - 1) >> layout.keys,
        (state & (1 << layout.keys) - 1) >> layout.stop,
        state & (1 << layout.stop) - 1,
    )


@lean_kernel
def step(trip: Trip, state: int, move: int) -> tuple[int, int, bool]:
    """Returns the next state, whether the move was a jump, and whether the player died."""
    layout, jumped = trip.layout, False
    x, y, keys, stop, air = parts_of(layout, state)
    walls = trip.walls[np.uintp(keys)]
    if trip.falls:
        x, y, air, jumped = jumping.advance(walls, x, y, air, move)
    else:
        x, y = x + offset(0, move), y + offset(0, move ^ 2)
        if jumping.is_solid(walls, x, y):
            return state, 0, False
    tile = trip.grid[np.uintp(y), np.uintp(x)]
    arrives = (trip.stops[np.uintp(stop)] >> tile) & 1
    place = y << layout.y | x << layout.x | (keys | trip.traits[tile, KEY]) << layout.keys
    dies = trip.traits[tile, DEADLY] != 0 and not arrives
    return place | (stop + arrives) << layout.stop | air, int(jumped), dies


@lean_kernel
def _follow(trip: Trip, state: int, move: int) -> tuple[int, int]:
    after, jumped, dies = step(trip, state, move)
    return NOWHERE if dies else after, jumped


@lean_kernel
def has_won(trip: Trip, state: int) -> bool:
    """Returns whether a state has made every stop."""
    return parts_of(trip.layout, state)[3] == len(trip.stops)


@kernel
def travel(search: Search, trip: Trip, x: int, y: int, to_the_end: bool) -> tuple[int, int]:
    """Searches from (x, y), and returns what `explore` does."""
    start = y << trip.layout.y | x << trip.layout.x
    return explore(search, trip, start, 4, _follow, has_won, to_the_end)


@kernel
def winning_states(search: Search, trip: Trip, x: int, y: int) -> Cells:
    """Returns the states that some winning play from (x, y) passes through."""
    states = search.queue[: travel(search, trip, x, y, True)[0]]
    place = search.tally  # of each state in `states`; the tallies are no longer needed
    for index, state in enumerate(states):
        place[state] = index
    # The moves into each state form a chain, and move k of the state at i has the number 4i + k.
    last_into, earlier = np.full(len(states), -1, np.int32), np.empty(4 * len(states), np.int32)
    found, count = np.empty(len(states), np.int32), 0
    is_found = np.zeros(len(states), np.bool_)
    for index, state in enumerate(states):
        if has_won(trip, state):
            found[count], is_found[index], count = state, True, count + 1
            continue
        for move in range(4):
            after = _follow(trip, state, move)[0]
            if after != NOWHERE:
                earlier[4 * index + move] = last_into[place[after]]
                last_into[place[after]] = 4 * index + move
    head = 0
    while head < count:
        move, head = last_into[place[found[head]]], head + 1
        while move >= 0:
            if not is_found[move // 4]:
                found[count], is_found[move // 4], count = states[move // 4], True, count + 1
            move = earlier[move]
    return found[:count]
