"""A game whose rules are all in its tiles: its one move, and all the plays of a level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcgrl.core import PlayState, Tile
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.play import Outcome
from pcgrl.core.rules import LOST, WON
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.rules import (
    contacts,
    exact_entry,
    general_walk,
    physics,
    physics_patrols,
    physics_step,
    route_search,
)
from pcgrl.problems.rules.contacts import flags_by_tile, new_scene
from pcgrl.problems.rules.exact_player import ExactPlayer
from pcgrl.problems.rules.physics import FALLING, Jump
from pcgrl.problems.rules.traits import (
    ABILITIES,
    BLOCKS,
    BOUNCE,
    CLIMBABLE,
    COLLECT,
    COLUMNS,
    DEADLY,
    GRANTS,
    HEALTH,
    HELD_BY,
    IDLE,
    KEY,
    LOCK,
    MECHANICS,
    ONE_WAY,
    PATROL,
    PUSHABLE,
    SPENDS_KEY,
    TOGGLED_BY,
    WATCHED,
)
from pcgrl.problems.solving import searching as s
from pcgrl.problems.solving.breadth_first import NOWHERE
from pcgrl.problems.solving.compiled import START, CompiledRules
from pcgrl.problems.solving.explorer import Explorer, table_of
from pcgrl.problems.solving.stepping import moved

WALKS, HOPS, FLIES = range(3)  # four ways; the built-in platformer's move; `[physics]`
SURVIVAL = "survival"
_NO_JUMP = Jump(1, 1)
OUTCOMES: tuple[Outcome, ...] = "playing", "won", "lost"


@dataclass(frozen=True, eq=False)
class TileRules(CompiledRules):
    """How a player moves, and what wins.

    Attributes:
        traits: The table of `rules.traits`, with a row for each tile.
        starts: A bit for each tile that play may begin on.
        stops: For each stop of the route in turn, a bit for each tile that will do.
        movement: WALKS, HOPS or FLIES.
        jump: The physics, where the movement is FLIES.
        health: The player's health at the start, and its most; or 0 in a game without.
        single: A bit for each tile of which a level must have exactly one, to have any play.
        keeps: Whether a general walk leaves its whole state when a play ends, to be shown.
    """

    traits: Ints
    starts: int
    stops: Ints
    movement: int = WALKS
    jump: Jump = _NO_JUMP
    health: int = 0
    single: int = 0
    keeps: bool = False
    _variants: dict[tuple[str, int], "TileRules"] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        tiles: Sequence[Tile],
        through: Sequence[int],
        does: Mapping[int, Mapping[int, int]],
        **more: Any,
    ) -> "TileRules":
        """Returns the rules of a route `through` some tiles.

        Args:
            tiles: The game's tiles. Those that are solid block, and so on.
            through: The number of the start's tile, and of each stop's.
            does: For each tile that has more traits, their values by column.
            **more: The other attributes.
        """
        traits = np.zeros((len(tiles), COLUMNS), np.int64)
        for number, tile in enumerate(tiles):
            own = {BLOCKS: tile.solid, COLLECT: tile.collectible, WATCHED: tile.collectible}
            for column, value in (own | dict(does.get(number, {}))).items():
                traits[number, column] = value
        single = sum({1 << through[0], *(tiles[tile].unique << tile for tile in through)})
        stops = 1 << np.array(through[1:], np.int64)
        return cls(traits, 1 << through[0], stops, single=single, **more)

    @property
    def has_mechanics(self) -> bool:
        """Whether any tile moves, switches, grants or the like: see `traits.MECHANICS`."""
        return bool(self.traits[:, MECHANICS].any())

    @cached_property
    def is_general_walk(self) -> bool:
        return self.movement == WALKS and self.has_mechanics

    @property
    def has_abilities(self) -> bool:
        """Whether it has `[physics]` with any ability, or with any tile that grants or patrols."""
        has_own = any(getattr(self.jump, name) for name in ABILITIES)
        return self.movement == FLIES and (has_own or self.has_mechanics)

    @cached_property
    def generous(self) -> "TileRules":
        if self.movement != FLIES:
            return self
        traits = self.traits.copy()
        enemies = np.flatnonzero(traits[:, PATROL] * (1 - traits[:, ONE_WAY]))
        traits[enemies[:, None], [PATROL, DEADLY, HEALTH]] = 0
        return replace(self, traits=traits, jump=self.jump._replace(is_generous=True))

    @cached_property
    def tiles_of_health(self) -> dict[int, int]:
        return {tile: n for tile, n in enumerate(self.traits[:, HEALTH].tolist()) if n}

    def without(self, effect: int | str) -> "TileRules":
        """Returns the rules without one of ABILITIES, or in which a tile has lost its effect.

        Without SURVIVAL, whatever hurts is deadly.
        """
        if effect == SURVIVAL:
            traits = self.traits.copy()
            traits[:, DEADLY] |= traits[:, HEALTH] < 0
            return replace(self, traits=traits)
        if effect in ABILITIES:
            if ("off", bit := 1 << ABILITIES.index(str(effect))) not in self._variants:
                jump = self.jump._replace(off=self.jump.off | bit)
                self._variants["off", bit] = replace(self, jump=jump)
            return self._variants["off", bit]
        tile = int(effect)
        if ("without", tile) not in self._variants:
            traits = self.traits.copy()
            traits[tile, [KEY, ONE_WAY, CLIMBABLE, BOUNCE, GRANTS]] = 0
            traits[tile, [HEALTH, IDLE]] = min(0, traits[tile, HEALTH]), 1
            stops = self.stops & ~(1 << tile)
            self._variants["without", tile] = replace(self, traits=traits, stops=stops)
        return self._variants["without", tile]

    def watching(self, tiles: int) -> "TileRules":
        if ("watching", tiles) not in self._variants:
            traits = self.traits.copy()
            traits[:, WATCHED] |= tiles >> np.arange(len(traits)) & 1
            is_new = (traits != self.traits).any()
            self._variants["watching", tiles] = replace(self, traits=traits) if is_new else self
        return self._variants["watching", tiles]

    def through(self, starts: int, stops: list[int], single: int) -> "TileRules":
        """Returns the rules in which another route wins, or these if it is their own."""
        if (starts, stops, single) == (self.starts, self.stops.tolist(), self.single):
            return self
        return replace(self, starts=starts, stops=np.array(stops), single=single)

    def toward(self, starts: int, tiles: int, single: int) -> "TileRules":
        """Returns the rules of a walk from `starts` to the nearest of `tiles`, which may block."""
        traits, barring = (
            self.traits.copy(),
            [BLOCKS, LOCK, SPENDS_KEY, HELD_BY, TOGGLED_BY, PUSHABLE],
        )
        traits[np.flatnonzero(tiles >> np.arange(len(traits)) & 1)[:, None], barring] = 0
        return replace(self.through(starts, [tiles], single), traits=traits, health=0)

    @cached_property
    def shown(self) -> "TileRules":
        """The same rules, for a play that is to be drawn."""
        return replace(self, keeps=True) if self.is_general_walk else self

    def _describe(self, settings: Ints, tiles: Ints) -> Explorer:
        settings[s.IS_LONG] = self.is_general_walk or self.traits[:, PATROL].any()
        settings[[s.WON_BITS, s.WON_AS, s.KEEPS]] = self.stops_made(-1), len(self.stops), self.keeps
        tiles[: len(self.traits), : s.COUNT] = self.traits[:, [HEALTH, COLLECT, PATROL]]
        # A level whose exit is missing has no plays, but the player can still walk about in it.
        return replace(self, single=self.starts).explorer

    def quick_win(self, grid: Bytes, start: PlayState) -> tuple[list[int], int]:
        """Returns the moves of the best win if there is one, and the most stops that are made.

        It builds no graph, and so is only for rules with neither health nor physics.
        """
        moves, made = route_search.best_win(self.explorer.table, grid.copy(), start.x, start.y)
        return moves.tolist(), made

    def quick_play(self, grid: Bytes, position: PlayState, moves: list[int]) -> list[PlayState]:
        """Returns `position`, and what `move` gives in turn until the play ends, in one call.

        A position with no memory is a start. It is only for rules with no physics or mechanics.
        """
        if self.health:
            found = [position if position.memory else self.begin(grid)]
            for move in moves:
                if found[-1].outcome == "playing":
                    found.append(self.move(grid, found[-1], move)[0])
            return found
        state = position.memory[0] if position.memory else NOWHERE
        given = grid.copy(), position.x, position.y, state, np.array(moves, np.int64)
        state, steps = route_search.follow(self.explorer.table, *given)
        found = [position._replace(memory=_memory([state], 0, []))]
        for after, cell, _ in steps.tolist():
            (y, x), state = divmod(cell, grid.shape[1]), state if after == NOWHERE else after
            has_won = self.stops_made(state) == len(self.stops)
            outcome = OUTCOMES[LOST if after == NOWHERE else WON * has_won]
            found.append(PlayState(x, y, outcome, _memory([state], 0, [])))
        return found

    @cached_property
    def exact(self) -> ExactPlayer:
        """The player with perfect timing, where the movement is FLIES."""
        return ExactPlayer(self.traits, self.stops, self.jump, self.health)

    @property
    def timing(self) -> Ints:
        """The table of `exact_verdict`. It holds an address, so it is not kept."""
        script, grid = np.zeros((1, 2), np.int64), np.zeros((1, 1), np.uint8)
        address = address_of(exact_entry.entry, script[0], grid, 0, 0, script)
        return table_of([address], self.exact.table, self.explorer.table)

    def begin(self, grid: Bytes) -> PlayState:
        """Returns the first position, in a level that has one cell on which play may begin."""
        return self.move(grid, None, 0)[0]

    def move(
        self, grid: Bytes, position: PlayState | None, move: int
    ) -> tuple[PlayState, list[int]]:
        """Returns the position after the move of this number, and the cells that it touched."""
        at = position_of(position) if position else START
        after, touched = moved(self.table(), np.array(grid), at, move)
        x, y, outcome, *memory = after.tolist()
        return PlayState(x, y, OUTCOMES[outcome], tuple(memory)), touched.tolist()

    def frames(self, grid: Bytes, moves: str) -> list[tuple[PlayState, bool]]:
        """Returns the start and the position after each of FRAME_MOVES, as if at rest there.

        With each comes whether it is a foothold: the body has one there, or the play has ended.
        """
        start = int((self.starts >> grid.astype(np.int64) & 1).argmax())
        frames, outcome = self.exact.replay(grid, start, moves)
        by_tile, found = flags_by_tile(self.traits, self.stops), []
        tracks = physics_patrols.tracks_of(grid := grid.copy(), self.traits, by_tile[0])
        scene = new_scene(grid, by_tile, self.traits, self.stops, self.jump.pits, tracks)
        for x, y, is_supported, keys, granted, stops, health, used in frames:
            contacts.start_move(scene, keys, stops, granted, 0, 0)
            pose = physics.settled(scene, x, y)
            state = [physics_step.packed(pose, keys, stops), *[granted] * self.has_abilities]
            memory = _memory(state, health, used)
            found.append((PlayState(x, y, memory=memory), is_supported and pose[2] != FALLING))
        return [*found[:-1], (found[-1][0]._replace(outcome=outcome), True)]

    def is_at_rest(self, position: PlayState) -> bool:
        """Returns whether the body stands or holds on, where the movement is FLIES."""
        return not position.memory[0] & physics_step.packed((0, 0, 63, 0), 0, 0)

    def has_patrols(self, grid: Bytes) -> bool:
        """Returns whether any tile of a level patrols."""
        return bool(self.traits[grid, PATROL].any())

    def stops_made(self, state: int) -> int:
        """Returns how many stops of the route lie behind a state."""
        return state & (1 << len(self.stops).bit_length()) - 1

    @cached_property
    def explorer(self) -> Explorer:
        keys = int(self.traits[:, [KEY, LOCK]].max()).bit_length()
        settings = [self.starts, self.single, keys, self.movement == HOPS, self.jump.pits]
        if self.is_general_walk:
            table = general_walk.table_for(settings, self.stops, self.traits, not self.keeps)
            return Explorer(general_walk.entry, table)
        if self.movement != FLIES:
            return Explorer(route_search.entry, table_of(settings, self.stops, self.traits))
        body = [*self.jump.abilities, self.jump.is_generous, 1 + self.has_abilities]
        own = flags_by_tile(self.traits, self.stops), self.jump.arcs(self.traits).view(np.int64)
        return Explorer(physics_step.entry, table_of(settings, self.stops, self.traits, *own, body))


def _memory(state: Sequence[int], health: int, used: Sequence[int]) -> tuple[int, ...]:
    """Returns a position's memory. Its first number has the stops made in its lowest bits."""
    return state[0], health, len(used), *sorted(used), *state[1:]


def position_of(state: PlayState) -> Ints:
    """Returns a position as `searching` takes it."""
    return np.array([state.x, state.y, OUTCOMES.index(state.outcome), *state.memory], np.int64)
