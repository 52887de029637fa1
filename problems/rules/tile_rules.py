"""A game whose rules are all in its tiles: its one move, and all the plays of a level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pcgrl.core import PlayState, Tile
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.play import Outcome
from pcgrl.problems.rules import (
    contacts,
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
from pcgrl.problems.solving.breadth_first import NOWHERE
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.explorer import (
    EXPANDED,
    GRAPH_UNTIL_WIN,
    IS_FULL,
    ROOM,
    STATE_CAP,
    STATES,
    WIN,
    CapReachedError,
    Explorer,
    Space,
    graph_in,
    table_of,
)
from pcgrl.problems.solving.graph import CONTACT_KINDS, DEPTH, KIND, STOPS, SURE
from pcgrl.problems.solving.health_search import Health, health_after
from pcgrl.problems.solving.plays import Plays

WALKS, HOPS, FLIES = range(3)  # four ways; the built-in platformer's move; `[physics]`
SURVIVAL = "survival"
_NO_JUMP = Jump(1, 1)
_ROOMS = (2000, 20_000, 200_000, STATE_CAP)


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
    """

    traits: Ints
    starts: int
    stops: Ints
    movement: int = WALKS
    jump: Jump = _NO_JUMP
    health: int = 0
    single: int = 0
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

    def plays(self, grid: Bytes, position: PlayState | None = None) -> Plays:
        """Returns all the plays of a level, or all that go on from a `position` in one.

        Raises CapReachedError past the explorer's cap.
        """
        if not position:
            return super().plays(grid)
        state, left, used = _parts(position)
        space = self.explorer.explore_from(grid, state, position.y * grid.shape[1] + position.x)
        return self._plays_in(space, grid, left, used)

    def plays_in(self, space: Space, grid: Bytes) -> Plays:
        return self._plays_in(space, grid, self.health, [])

    def near_plays(self, grid: Bytes) -> Plays:
        """Returns enough plays to hold a best win, or all of them if there is none.

        Pushables, crumbling floors and patrols give more states than the cap, beside a short win.
        """
        if not (self.is_general_walk or self.traits[:, PATROL].any()):
            return self.plays(grid)
        if not self.health:
            return self.plays_in(self.explorer.explore(grid, GRAPH_UNTIL_WIN), grid)
        for room in _ROOMS:  # the first win that the explorer finds may not be survived
            space = self.explorer.explore_up_to(grid, room)
            plays = self.plays_in(space, grid)
            if not space.tally[IS_FULL]:
                return plays
            win = plays.best_win
            if win is not None and len(win) <= plays.states[space.tally[EXPANDED], DEPTH]:
                return plays
        raise CapReachedError(int(space.tally[ROOM]))

    def _plays_in(self, space: Space, grid: Bytes, left: int, used: list[int]) -> Plays:
        unseen = slice(max(space.tally[EXPANDED], space.tally[WIN] + 1), space.tally[STATES])
        space.states[unseen, KIND] = space.states[unseen, STOPS] = 0
        health = None
        if self.health and (change := self.traits[:, HEALTH].take(grid.ravel())).min() < 0:
            change[used], once = 0, self.traits[:, COLLECT].take(grid.ravel()) > 0
            health = Health(self.health, change, once, left)
        return Plays(graph_in(space), grid.size, health)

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
        state = position.memory[0] if position.memory else NOWHERE
        given = grid.copy(), position.x, position.y, state, np.array(moves, np.int64)
        state, steps = route_search.follow(self.explorer.table, *given)
        found = [position._replace(memory=position.memory or _memory([state], self.health, []))]
        for state, cell, contact in steps.tolist():
            after, touched = None if state == NOWHERE else [state], [contact] * (contact >= 0)
            found.append(self._moved(grid, found[-1], after, cell, touched))
            if found[-1].outcome != "playing":
                break
        return found

    def may_be_won(self, grid: Bytes) -> bool:
        if self.movement != FLIES:
            return self.near_plays(grid).can_win
        return _may_be_won(self, grid.shape, grid.tobytes())

    @cached_property
    def exact(self) -> ExactPlayer:
        """The player with perfect timing, where the movement is FLIES."""
        return ExactPlayer(self.traits, self.stops, self.jump, self.health)

    def start_cells(self, grid: Bytes) -> list[int]:
        """Returns the cells that play may begin on, as `y * width + x`."""
        counts = np.bincount(grid.ravel(), minlength=len(self.traits))
        is_start, is_single = np.array([[self.starts], [self.single]]) >> np.arange(len(counts)) & 1
        return np.flatnonzero(is_start.take(grid) & (counts[is_single == 1] == 1).all()).tolist()

    def begin(self, grid: Bytes, x: int, y: int) -> PlayState:
        """Returns the first position, where (x, y) is the one cell that play may begin on."""
        state, _ = self._from_any_start.first_state(grid)
        return PlayState(x, y, memory=_memory(state, self.health, []))

    def move(self, grid: Bytes, position: PlayState, move: int) -> tuple[PlayState, list[int]]:
        """Returns the position after the move of this number, and the cells that it touched."""
        after, cell, touched = self.explorer.move(grid, _parts(position)[0], move)
        cells = [contact // CONTACT_KINDS for contact in touched if contact & SURE]
        return self._moved(grid, position, after, cell, touched), cells

    def _moved(
        self,
        grid: Bytes,
        position: PlayState,
        after: list[int] | None,
        cell: int,
        touched: list[int],
    ) -> PlayState:
        """Returns the position after one of the explorer's moves, which leave health aside."""
        state, health, used = _parts(position)
        for contact in touched if self.health else ():
            at, how = divmod(contact, CONTACT_KINDS)
            change, once = self.traits[grid.flat[at], [HEALTH, COLLECT]].tolist()
            if change and at not in used:
                health, is_used = health_after(health, self.health, change, once > 0, how)
                used += [at] * is_used
                if not health:
                    after, cell = None, cell if self.traits[grid.flat[at], PATROL] else at
                    break
        y, x = divmod(cell, grid.shape[1])
        if after is None:
            return PlayState(x, y, "lost", _memory(state, health, used))
        outcome: Outcome = "won" if self.stops_made(after[0]) == len(self.stops) else "playing"
        return PlayState(x, y, outcome, _memory(after, health, used))

    def frames(self, grid: Bytes, moves: str) -> list[tuple[PlayState, bool]]:
        """Returns the start and the position after each of FRAME_MOVES, as if at rest there.

        With each comes whether it is a foothold: the body has one there, or the play has ended.
        """
        frames, outcome = self.exact.replay(grid, self.start_cells(grid)[0], moves)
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

    def words_of(self, position: PlayState) -> list[int]:
        """Returns the explorer's state in a position."""
        return _parts(position)[0]

    def is_at_rest(self, position: PlayState) -> bool:
        """Returns whether the body stands or holds on, where the movement is FLIES."""
        return not position.memory[0] & physics_step.packed((0, 0, 63, 0), 0, 0)

    def patrols(self, grid: Bytes, position: PlayState) -> dict[int, int]:
        """Returns, by the cell where each patrol is drawn, its nearest cell. It is for FLIES."""
        flags = flags_by_tile(self.traits, self.stops)[0]
        tracks, found = physics_patrols.tracks_of(grid.copy(), self.traits, flags), {}
        for number, (x, y) in enumerate(tracks[:, :2].tolist()):
            clock = _parts(position)[0][1] >> physics_step.CLOCK_AT
            place = np.array(physics_patrols.place(tracks, number, clock)) / physics_patrols.STEPS
            found[y * grid.shape[1] + x] = int(np.floor(place + 0.5) @ (1, grid.shape[1]))
        return found

    def stops_made(self, state: int) -> int:
        """Returns how many stops of the route lie behind a state."""
        return state & (1 << len(self.stops).bit_length()) - 1

    @cached_property
    def explorer(self) -> Explorer:
        keys = int(self.traits[:, [KEY, LOCK]].max()).bit_length()
        settings = [self.starts, self.single, keys, self.movement == HOPS, self.jump.pits]
        if self.is_general_walk:
            table = general_walk.table_for(settings, self.stops, self.traits)
            return Explorer(general_walk.entry, table)
        if self.movement != FLIES:
            return Explorer(route_search.entry, table_of(settings, self.stops, self.traits))
        body = [*self.jump.abilities, self.jump.is_generous, 1 + self.has_abilities]
        own = flags_by_tile(self.traits, self.stops), self.jump.arcs(self.traits).view(np.int64)
        return Explorer(physics_step.entry, table_of(settings, self.stops, self.traits, *own, body))

    @cached_property
    def _from_any_start(self) -> Explorer:
        """A level whose exit is missing has no plays, but the player can still walk about in it."""
        return replace(self, single=0).explorer


def _memory(state: Sequence[int], health: int, used: Sequence[int]) -> tuple[int, ...]:
    """Returns a position's memory. Its first number has the stops made in its lowest bits."""
    return state[0], health, len(used), *sorted(used), *state[1:]


def _parts(position: PlayState) -> tuple[list[int], int, list[int]]:
    """Returns a position's state, its health, and the cells that have hurt or healed for good."""
    first, health, count, *rest = position.memory
    return [first, *rest[count:]], health, rest[:count]


@lru_cache(maxsize=256)  # a generated level is measured in its batch, and again by itself
def _may_be_won(rules: TileRules, shape: tuple[int, ...], tiles: bytes) -> bool:
    grid = np.frombuffer(tiles, np.uint8).reshape(shape)
    return any(rules.exact.may_win(grid, start) for start in rules.start_cells(grid))
