"""A described game with health, mechanics or physics, measured on the graph of all its moves."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pcgrl.core import InputError, PlayState, Tile, Verdict
from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.problems.custom.toml_game import TomlGame
from pcgrl.problems.metrics.kinds import NO_SLACK
from pcgrl.problems.rules import exact_verdict, showing
from pcgrl.problems.rules.exact_entry import NODE_CAP
from pcgrl.problems.rules.exact_player import FRAME_MOVES
from pcgrl.problems.rules.mechanics.keys import PURSE_BITS
from pcgrl.problems.rules.tile_rules import FLIES, position_of
from pcgrl.problems.rules.timing import tight_stretches
from pcgrl.problems.rules.traits import SMALL_KEY
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.graph import MOVE, STOPS
from pcgrl.problems.solving.plays import CAPPED
from pcgrl.problems.solving.searching import NEAR

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee

_LAYERS = 8
_UNKNOWN = {
    CAPPED: str(CapReachedError(NODE_CAP)),
    exact_verdict.TOO_CLOSE: (
        "it is too close to call: whether it can be won depends on the game's frame rate"
    ),
    exact_verdict.TOO_FINE: (
        "it has no win with slack, and perfect timing is not tried where tiles patrol"
    ),
}


class ExploredGame(TomlGame):
    """Its solver, its metrics and its play all use the move of its `tile_rules`."""

    _reads_all = True

    def _is_explored(self, kind: str) -> bool:
        by_body = ("nearest", "on_ground") if self._game.physics else ()
        return super()._is_explored(kind) or kind in ("route", "jumps", "reachable", *by_body)

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        if metric == self.win_metric and (win := self.solve(grid).solution) and win.exact_timing:
            return [NO_SLACK]
        return super().explain(grid, metric)

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.refereeing.judging import referee_for

        return referee_for(self, self._rules, self.reader)

    def _search(self, grid: Bytes) -> Verdict:
        try:
            plays, letters = self._rules.plays(grid, NEAR), list(self.moves)
            if (win := plays.best_win) is not None:
                return self.proven(grid, "".join(letters[move] for move in win[:, MOVE].tolist()))
            if self._rules.movement == FLIES:
                return self._search_exactly(grid)
        except CapReachedError as error:
            return Verdict("unknown", str(error))
        return self._stopped_after(grid, int(plays.states[:, STOPS].max()))

    def _search_exactly(self, grid: Bytes) -> Verdict:
        """Returns the verdict on a level that a player with slack cannot win."""
        rules = self._rules
        why, stops, frames = exact_verdict.verdict(rules.timing, grid.copy(), 0)
        if why:
            return (
                Verdict("unknown", _UNKNOWN[why])
                if why in _UNKNOWN
                else self._stopped_after(grid, stops)
            )
        moves = "".join(FRAME_MOVES[frame] for frame in frames.tolist())
        solution = self.proven(grid, moves).solution
        assert solution
        footholds = [position for position, holds in rules.frames(grid, moves)[1:] if holds]
        timing = tuple(tight_stretches(rules, grid, [self.begin(grid), *footholds]))
        return Verdict("playable", "", replace(solution, is_shortest=False, exact_timing=timing))

    def _stopped_after(self, grid: Bytes, made: int) -> Verdict:
        """Returns "unplayable", where a player who could not be hurt makes so many stops."""
        last = len(self._stops) - 1
        return self._cannot_reach(grid, min(made + 1, last), " alive" * (made == last))

    def replay(self, grid: Bytes, moves: str) -> list[PlayState]:
        if self._rules.movement != FLIES or not moves or not set(moves) <= set(FRAME_MOVES):
            return super().replay(grid, moves)
        first = self.begin(grid)
        if self._rules.has_patrols(grid):
            raise InputError("a level with patrols is not replayed frame by frame")
        return [first, *(position for position, _ in self._rules.frames(grid, moves)[1:])]

    def stands(self, state: PlayState) -> bool:
        """Returns whether a body with `[physics]` stands or holds on, though time may run on."""
        return self._rules.movement == FLIES and self._rules.is_at_rest(state)

    @functools.cached_property
    def _looks(self) -> tuple[Ints, list[Tile]]:
        return showing.table_for(self, self._rules.traits, self._rules.explorer.table, draws=False)

    def _shown(self, grid: Bytes, states: Sequence[PlayState]) -> tuple[Cells, int]:
        """Returns the picture of a play, without the player, and what its kernel returns."""
        last, marks = states[-1], np.zeros(grid.size, np.int64)
        for before, after in itertools.pairwise(states):
            last, cells = _move_between(self, grid.shape, grid.tobytes(), before, after)
            marks[cells] = showing.TOUCHED
        at, picture = position_of(last), np.full((_LAYERS, *grid.shape), showing.NOTHING, np.int32)
        show = showing.show_physics if self._rules.movement == FLIES else showing.show_walk
        play = np.concatenate([[last.x, last.y, len(at)], at, marks])
        return picture, show(grid.copy(), play, picture, self._looks[0]) or 0

    def during_play(self, grid: Bytes, states: Sequence[PlayState]) -> Bytes:
        if self._rules.movement != FLIES and not self._rules.is_general_walk:
            return super().during_play(grid, states)
        wall = next((number for number, tile in enumerate(self.tiles) if tile.solid), self.floor)
        (now, *pieces), looks = self._shown(grid, states)[0], self._looks[1]
        for look in range(len(self.tiles), len(looks)):  # as near as the game's own tiles come
            plain = {"gate_open": self.floor, "hole": wall}.get(looks[look].sprite, grid)
            now = np.where(now == look, plain, now)
        for layer in pieces:
            now = np.where(layer == showing.NOTHING, now, layer)
        return np.array(now, np.uint8)

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        if self._rules.movement != FLIES and not self._rules.is_general_walk:
            return super().play_notes(grid, states)
        (picture, purse), notes = self._shown(grid, states), self._route_notes(states[-1])
        picture[0] = np.where(picture[0] < len(self.tiles), picture[0], grid)
        for number, tile in enumerate(self.tiles):
            count = int((grid == number).sum())
            if count and self._rules.traits[number, SMALL_KEY]:
                held = (purse >> self._keys.index(tile.name) * PURSE_BITS) % (1 << PURSE_BITS)
                notes.append(f"{tile.name} {held} in hand")
            elif count and tile.collectible:
                notes.append(f"{tile.name} {count - (picture == number).sum()} of {count}")
        return notes


class WalkedGame(ExploredGame):
    """A game file that is seen from above and has mechanics. Its move is `general_walk`."""

    def _is_explored(self, kind: str) -> bool:
        return kind == "nearest" or super()._is_explored(kind)

    def piles_in_play(
        self, grid: Bytes, states: Sequence[PlayState]
    ) -> dict[tuple[int, int], list[Tile]]:
        picture, looks = self._shown(grid, states)[0], self._looks[1]
        is_piled = (picture[0] >= len(self.tiles)) | (picture[1] != showing.NOTHING)
        return {
            (x, y): [looks[n] for n in picture[:, y, x] if n not in (showing.NOTHING, self.floor)]
            for y, x in np.argwhere(is_piled).tolist()
        }


@functools.lru_cache(maxsize=4096)  # the viewer asks about every move so far, at every frame
def _move_between(
    game: ExploredGame, shape: tuple[int, ...], tiles: bytes, before: PlayState, after: PlayState
) -> tuple[PlayState, list[int]]:
    """Returns the whole position after a move, even the play's last, and the cells touched."""
    grid = np.frombuffer(tiles, np.uint8).reshape(shape)
    for move in range(len(game.moves)):
        if game._rules.move(grid, before, move)[0] == after:
            return game._rules.shown.move(grid, before, move)
    return after, [after.y * shape[1] + after.x]  # a frame
