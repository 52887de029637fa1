"""The moves of a maze and of Sokoban as rules for the explorer, by which metrics are read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules.maze_walk import ends
from pcgrl.problems.rules.maze_walk import step as walk
from pcgrl.problems.rules.pushing_play import find_crates, has_won, player_in, step
from pcgrl.problems.solving.compiled import CompiledRules, Effect
from pcgrl.problems.solving.explorer import NO_MOVE, Entry, Explorer, Look, Space, Step, explore_all
from pcgrl.problems.solving.graph import CONTACT_KINDS, NO_CELL, STANDING, SURE, WON

_World = tuple[Bytes, Ints, int]  # a level, its first state, and a maze's blocking tiles


@dataclass(frozen=True)
class PlainRules(CompiledRules):
    """A state begins with the player's cell. No tile can be switched off."""

    entry: Entry
    blocking: int = 0

    @cached_property
    def explorer(self) -> Explorer:
        return Explorer(self.entry, np.array([self.blocking], np.int64))

    def without(self, effect: Effect) -> CompiledRules:
        raise NotImplementedError


@lean_kernel
def _begin(world: _World, after: int, words: Ints, at: int) -> int:
    for word, value in enumerate(world[1]):
        words[at + word] = value
    return int(words[at]) if after == NO_CELL else NO_CELL


@lean_kernel
def _stepped(words: Ints, to: int, contacts: Cells, count: int) -> Step:
    contacts[count] = words[to] * CONTACT_KINDS + SURE
    return True, int(words[to]), False, count + 1


@lean_kernel
def _look_in_maze(world: _World, words: Ints, at: int) -> Look:
    return 0b1111, WON if words[at] == words[at + 1] else STANDING, 0


@lean_kernel
def _walk(
    world: _World, words: Ints, at: int, to: int, move: int, contacts: Cells, count: int
) -> Step:
    width = world[0].shape[1]
    x, y = walk(world[0], world[2], words[at] % width, words[at] // width, move)
    words[to], words[to + 1] = y * width + x, words[at + 1]
    return _stepped(words, to, contacts, count)


@kernel
def explore_maze(table: Ints, grid: Bytes, space: Space, job: int) -> None:
    """Runs the explorer. A state also has the exit's cell."""
    (x, y, exit_x, exit_y), first = ends(grid, table[0]), np.empty(2, np.int64)
    first[0] = NO_CELL if x < 0 else y * grid.shape[1] + x
    first[1] = exit_y * grid.shape[1] + exit_x
    explore_all((grid, first, table[0]), space, job, 2, _begin, _look_in_maze, _walk, NO_MOVE)


@lean_kernel
def _look_at_crates(world: _World, words: Ints, at: int) -> Look:
    is_won = has_won(world[0], words[at + 1 : at + len(world[1])])
    return 0b1111, WON if is_won else STANDING, 0


@lean_kernel
def _push(
    world: _World, words: Ints, at: int, to: int, move: int, contacts: Cells, count: int
) -> Step:
    crates, width = words[to + 1 : to + len(world[1])], world[0].shape[1]
    for index in range(len(crates)):
        crates[index] = words[at + 1 + index]
    x, y, _ = step(world[0], crates, words[at] % width, words[at] // width, move)
    words[to] = y * width + x
    for last in range(1, len(crates)):  # in order, since one crate is as good as another
        while last and crates[last - 1] > crates[last]:
            crates[last - 1], crates[last], last = crates[last], crates[last - 1], last - 1
    return _stepped(words, to, contacts, count)


@kernel
def explore_sokoban(table: Ints, grid: Bytes, space: Space, job: int) -> None:
    """Runs the explorer. A state also has the cell of each crate."""
    first = np.empty(1 + grid.size, np.int64)
    first[0], width = player_in(grid), 1 + find_crates(grid, first[1:])[0]
    world = grid, first[:width], table[0]
    explore_all(world, space, job, width, _begin, _look_at_crates, _push, NO_MOVE)
