"""One table of the moves that have been made in any level, so that a second time is a look-up.

A small level with compiled rules is explored at once. Otherwise the game's own `move` is called
the first time that a move is made from a position.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pcgrl.core import InputError, Level, PlayState, Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.playing.sight import Sight
from pcgrl.playing.stepping import FIRST_MOVE, IS_WON, LOSES, NO_PICTURE, PICTURE, UNKNOWN, X, Y
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.solving.transitions import transitions

_MOST_EXPLORED = 4000  # states. A play would see few of more
_MOST_NODES, _MOST_PICTURE_BYTES = 2**21, 2**27
_MOST_POSITIONS = 2**18  # which are Python's objects


class _Position(NamedTuple):
    state: PlayState
    before: "_Position | None"  # the way by which it was first reached, which `during_play` reads
    level: Level
    numbers: dict[tuple[PlayState, int], int]  # the level's nodes, by their state and picture


class KnownMoves:
    """The arrays `nodes` and `pictures`, as the kernels of `stepping` read them."""

    def __init__(self, problem: Problem, sight: Sight, *, keeps_states: bool) -> None:
        """With `keeps_states`, `state` knows every node."""
        self._problem, self._sight, self._letters = problem, sight, list(problem.moves)
        self._explores = sight.only_picks_up and not keeps_states and compiled_rules(problem)
        self.nodes = np.full((1024, FIRST_MOVE + len(problem.moves)), UNKNOWN, np.int32)
        self.pictures = np.zeros(1024, np.uint8)
        self._count = self._picture_bytes = self._kept = 0
        self._starts: dict[Level, tuple[int, Bytes]] = {}
        self._positions: dict[int, _Position] = {}
        self._offsets: dict[bytes, int] = {}

    @property
    def is_full(self) -> bool:
        """Whether it is time to begin a new table."""
        is_large = self._count > _MOST_NODES or self._picture_bytes > _MOST_PICTURE_BYTES
        return (is_large or len(self._positions) > _MOST_POSITIONS) and self._count > 2 * self._kept

    def mark_needed(self) -> None:
        """Notes that the plays under way need all that it holds now."""
        self._kept = self._count

    def has(self, level: Level) -> bool:
        """Returns whether a play of `level` has begun."""
        return level in self._starts

    def start(self, level: Level) -> tuple[int, Bytes]:
        """Returns a level's first node and flat picture. Raises InputError if it has no start."""
        if (found := self._starts.get(level)) is None:
            first = self._problem.begin(level.grid)
            if first.outcome == "lost":
                raise InputError("it is lost before the first move")
            node = self._explored(level) if self._explores else None
            node = self._node(first, None, level, {}) if node is None else node
            found = self._starts[level] = node, self._sight.picture(level, [first]).ravel()
            self._picture_bytes += len(found[1])
        return found

    def learn(self, nodes: Ints, moves: Ints) -> None:
        """Enters where each of `moves` leads from its node."""
        for node, move in zip(nodes.tolist(), moves.tolist(), strict=True):
            at, after = self._positions[node], node
            if at.state.outcome == "playing":
                state = self._problem.move(at.level.grid, at.state, self._letters[move])
                if state.outcome == "lost":
                    after = LOSES
                elif state != at.state:
                    after = self._node(state, at, at.level, at.numbers)
            self.nodes[node, FIRST_MOVE + move] = after

    def follow(self, level: Level, moves: Bytes) -> int:
        """Returns the last node that `moves` reach alive, from the start of `level`."""
        node = self.start(level)[0]
        for move in moves.tolist():
            if self.nodes[node, FIRST_MOVE + move] == UNKNOWN:
                self.learn(np.array([node]), np.array([move]))
            after = self.nodes.item(node, FIRST_MOVE + move)
            node = node if after == LOSES else after
        return node

    def state(self, node: int) -> PlayState:
        """Returns the position that a node stands for."""
        return self._positions[node].state

    def _explored(self, level: Level) -> int | None:
        with suppress(CapReachedError):
            after, cells, is_won = transitions(self._problem, level.grid, _MOST_EXPLORED)
            if len(after):
                first = self._room(len(after))
                new = self.nodes[first : self._count]
                new[:, Y], new[:, X] = np.divmod(cells, level.grid.shape[1])
                new[:, IS_WON], new[:, PICTURE] = is_won, NO_PICTURE
                new[:, FIRST_MOVE:] = np.where(after < 0, LOSES, after + first)
                return first
        return None

    def _node(
        self,
        state: PlayState,
        before: _Position | None,
        level: Level,
        numbers: dict[tuple[PlayState, int], int],
    ) -> int:
        picture = NO_PICTURE if self._sight.only_picks_up else self._picture(level, state, before)
        if (node := numbers.get((state, picture))) is None:
            node = numbers[state, picture] = self._room(1)
            self._positions[node] = _Position(state, before, level, numbers)
            height, width = level.grid.shape  # a player outside the level is shown on its edge
            x, y = min(max(state.x, 0), width - 1), min(max(state.y, 0), height - 1)
            self.nodes[node, :FIRST_MOVE] = x, y, state.outcome == "won", picture
        return node

    def _picture(self, level: Level, state: PlayState, before: _Position | None) -> int:
        states = [state]
        while before:
            states.append(before.state)
            before = before.before
        drawn = self._sight.picture(level, states[::-1]).ravel()
        offset = self._offsets.setdefault(drawn.tobytes(), self._picture_bytes)
        if offset == self._picture_bytes:
            self._picture_bytes += len(drawn)
            if self._picture_bytes > len(self.pictures):
                self.pictures = np.resize(self.pictures, 2 * self._picture_bytes)
            self.pictures[offset : self._picture_bytes] = drawn
        return offset

    def _room(self, count: int) -> int:
        first, self._count = self._count, self._count + count
        if self._count > len(self.nodes):
            self.nodes = np.pad(self.nodes, ((0, self._count), (0, 0)), constant_values=UNKNOWN)
        return first
