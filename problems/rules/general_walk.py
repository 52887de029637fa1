"""The move of a game from above whose tiles have any of the `mechanics`, as rules to explore.

The patrols step while the player enters the first cell of a move. On each cell that it enters, the
player meets the patrols, and then touches the tile.
"""

import math
from collections.abc import Sequence

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules import traits as columns
from pcgrl.problems.rules import walking
from pcgrl.problems.rules.mechanics import (
    arrows,
    crumbling,
    ice,
    keys,
    levers,
    patrols,
    plates,
    pushables,
    teleporters,
)
from pcgrl.problems.rules.mechanics import world as flag
from pcgrl.problems.rules.mechanics.world import (
    FIRST_PLACE,
    PLACE_BITS,
    PLACE_MASK,
    ROW,
    STOPS_MASK,
    World,
    cell_of,
    flags_at,
    player_in,
    tile_at,
)
from pcgrl.problems.rules.rule_table import OWN, RuleTable, next_start, unpacked
from pcgrl.problems.solving.explorer import Look, Space, Step, explore_all, part, table_of
from pcgrl.problems.solving.graph import CONTACT_KINDS, ENTERED, NO_CELL, STANDING, STAYS, SURE, WON

MOVES_WITH_WAIT, WAIT = walking.MOVES | {"w": "wait"}, 4
_NOWHERE = -1
Game = tuple[World, RuleTable, bool]  # the last says whether all wins on a cell are one state


def table_for(settings: Sequence[int], stops: Ints, traits: Ints, joins_wins: bool) -> Ints:
    """Returns the table that `entry` reads. In it, the IDLE tiles have lost their effects."""
    acting, tiles = traits.copy(), np.arange(len(traits))
    does, is_idle = acting.T, traits[:, columns.IDLE] != 0

    def has(*names: int) -> Ints:
        return np.array(does[list(names)].any(axis=0), np.int64)

    gates = columns.HELD_BY, columns.TOGGLED_BY, columns.SPENDS_KEY
    ground = columns.TELEPORT, columns.ARROW, columns.CRUMBLES
    has_mark = has(columns.CRUMBLES, columns.SPENDS_KEY, columns.SMALL_KEY)
    moves, is_plate = has(columns.PUSHABLE, columns.PATROL), np.isin(tiles + 1, does[gates[0]])
    flags = flag.IS_PUSHABLE * has(columns.PUSHABLE) | flag.IS_PATROL * has(columns.PATROL)
    flags |= flag.HAS_MARK * has_mark
    flags |= flag.IS_LISTED * (has_mark | moves | is_plate | has(columns.TELEPORT))
    stays_shut = is_idle & has(*gates) & ~has(columns.STARTS_OPEN)
    is_wall = has(columns.BLOCKS) & ~has(columns.LOCK, columns.PUSHABLE, *gates)
    does[columns.BLOCKS] = is_wall | stays_shut
    acting[np.ix_(is_idle, [*gates, *ground, columns.SLIPPERY, columns.LEVER])] = 0
    is_stop = np.bitwise_or.reduce(stops) >> tiles & 1
    acts = has(columns.DEADLY, columns.KEY, columns.HEALTH, columns.WATCHED, columns.LEVER)
    may_block = has(columns.LOCK, columns.ARROW, columns.CRUMBLES, *gates)
    of_ground = (
        flag.IS_WALL * has(columns.BLOCKS)
        | flag.MAY_BLOCK * may_block
        | flag.ACTS * (acts | is_stop | has_mark)
        | flag.TELEPORTS * has(columns.TELEPORT)
        | flag.SLIDES * has(columns.SLIPPERY)
        | flag.WEARS_OUT * has(columns.CRUMBLES)
    )
    flags |= flag.TAKES_PUSHABLE * (has(columns.BARE) & ~has(*ground))
    flags |= flag.MOVES * (moves & ~is_idle) | of_ground * (1 - has(columns.PATROL))
    return table_of(settings, stops, acting, flags, [joins_wins])


@kernel
def game_of(table: Ints, grid: Bytes) -> Game:
    """Returns a level under the rules of a table, which `table_for` has made."""
    rules, flags, notes = unpacked(table), part(table, OWN), np.zeros(grid.size, np.int32)
    listed, tally = np.empty(grid.size, np.int64), np.zeros((len(flags), 2), np.int64)
    count, pushed, patrolling, marks, period = 0, 0, 0, 0, 1
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            if flags[grid[y, x]] & flag.IS_LISTED:
                listed[count], count = y * ROW + x, count + 1
    tracks = np.empty((count, patrols.TRACK_COLUMNS), np.int64)
    for index in range(count):
        place = listed[index]
        tile = tile_at(grid, place)
        tally[tile, flag.COUNT] += 1
        tally[tile, flag.SUM] += place
        if flags[tile] & flag.HAS_MARK:
            notes[cell_of(grid, place)] |= marks << 1
            marks += 1
        if flags[tile] & flag.IS_PUSHABLE:
            listed[pushed], pushed = tile << PLACE_BITS | place, pushed + 1
        if flags[tile] & flag.IS_PATROL:
            patrols.lay_track(grid, rules.traits, place, tracks, patrolling, notes)
            lap = max(1, 2 * tracks[patrolling, patrols.SPAN])
            period, patrolling = period * lap // math.gcd(period, lap), patrolling + 1
    pushables.put_in_order(listed, 0, pushed)
    clock, purse = 1 + pushed, 1 + pushed + (period > 1)
    level = grid, flags, rules.traits, rules.stops, tally, notes, listed[:pushed]
    width = purse + flag.words_for(marks)
    return World(*level, tracks[:patrolling], period, clock, purse, width), rules, table[-1] != 0


@lean_kernel
def is_shut(world: World, words: Ints, at: int, home: int) -> bool:
    """Returns whether the tile that is drawn on `home` blocks now, from whatever side."""
    tile = tile_at(world.grid, home)
    return (
        world.traits[tile, columns.BLOCKS] != 0
        or keys.is_shut(world, words, at, tile, home)
        or plates.is_shut(world, words, at, tile)
        or levers.is_shut(world, words, at, tile)
        or crumbling.is_hole(world, words, at, tile, home)
    )


@lean_kernel
def _makes_way(world: World, words: Ints, at: int, came: int, place: int, move: int) -> bool:
    """Returns whether the player can enter `place`. Only one who `came` from rest can push."""
    flags = flags_at(world, place)
    if flags & flag.IS_WALL:
        return False
    if flags & flag.MAY_BLOCK and (
        arrows.bars(world, tile_at(world.grid, place), move) or is_shut(world, words, at, place)
    ):
        return False
    for patrol in range(len(world.tracks) if patrols.is_on_a_track(world, place) else 0):
        if world.traits[world.tracks[patrol, patrols.TILE], columns.DEADLY]:
            continue  # the usual kind, which never blocks
        home = world.tracks[patrol, patrols.HOME]
        if patrols.meets(world, words, at, patrol, came, place) and is_shut(world, words, at, home):
            return False
    word = pushables.word_on(world, words, at, place)
    return not word or (came != _NOWHERE and pushables.push(world, words, at, word, place - came))


@lean_kernel
def _touch(
    world: World, words: Ints, at: int, home: int, contacts: Cells, count: int
) -> tuple[bool, int]:
    """Touches the tile that is drawn on `home`. Returns whether the player lives, and `count`."""
    tile, made = tile_at(world.grid, home), words[at] & STOPS_MASK
    if world.traits[tile, columns.HEALTH] or world.traits[tile, columns.WATCHED]:
        contacts[count] = cell_of(world.grid, home) * CONTACT_KINDS + SURE + STAYS + ENTERED
        count += 1
    keys.touch(world, words, at, tile, home)
    levers.touch(world, words, at, tile)
    crumbling.touch(world, words, at, tile, home)
    arrives = made < len(world.stops) and world.stops[made] >> tile & 1 != 0
    words[at] += arrives
    return arrives or not world.traits[tile, columns.DEADLY], count


@lean_kernel
def _travel(
    world: World, words: Ints, at: int, move: int, contacts: Cells, count: int
) -> tuple[bool, int, int]:
    """Makes a move in place. Returns whether the player lives, where or _NOWHERE, and `count`."""
    stride, came = walking.offset(ROW, move) * (move != WAIT), player_in(words[at])
    ahead, place, lives, enters = came + stride, _NOWHERE, True, move != WAIT
    while not enters or _makes_way(world, words, at, came, ahead, move):
        place = ahead
        for patrol in range(len(world.tracks) if patrols.is_on_a_track(world, place) else 0):
            if patrols.meets(world, words, at, patrol, came, place):
                home = world.tracks[patrol, patrols.HOME]
                is_crushed = not enters and is_shut(world, words, at, home)
                survives, count = _touch(world, words, at, home, contacts, count)
                lives &= survives and not is_crushed
        if not enters:
            break
        tile, came = tile_at(world.grid, place), _NOWHERE
        flags = world.flags[tile]
        if flags & flag.ACTS:
            survives, count = _touch(world, words, at, place, contacts, count)
            lives &= survives
        if not lives or words[at] & STOPS_MASK == len(world.stops):
            break
        ahead = teleporters.far_end(world, tile, place)
        if ahead != place:
            enters = False
            if world.traits[tile, columns.WATCHED]:
                contacts[count] = cell_of(world.grid, ahead) * CONTACT_KINDS + SURE
                count += 1
        elif ice.carries_on(flags):
            ahead = place + stride
        else:
            break
    return lives, place, count


@lean_kernel
def _step(
    game: Game, words: Ints, at: int, to: int, move: int, contacts: Cells, count: int
) -> Step:
    """Makes a move as the explorer's `step`. One that is blocked changes nothing."""
    world, _, joins_wins = game
    for word in range(world.width):
        words[np.uintp(to + word)] = words[np.uintp(at + word)]
    patrols.tick(world, words, to)
    lives, place, count = _travel(world, words, to, move, contacts, count)
    if place == _NOWHERE:
        place = player_in(words[at])
        if world.period > 1:
            words[to + world.clock] = words[at + world.clock]
    first = words[np.uintp(to)] & ~(PLACE_MASK << FIRST_PLACE)
    if joins_wins and first & STOPS_MASK == len(world.stops):
        first &= STOPS_MASK
        for word in range(1, world.width):
            words[to + word] = 0
    words[np.uintp(to)] = first | place << FIRST_PLACE
    return lives, cell_of(world.grid, place), False, count


@lean_kernel
def _look(game: Game, words: Ints, at: int) -> Look:
    world, first = game[0], words[np.uintp(at)]
    moves, made = (world.period > 1) << WAIT, first & STOPS_MASK
    for move in range(WAIT):
        is_free = flags_at(world, player_in(first) + walking.offset(ROW, move)) & flag.IS_WALL == 0
        moves |= is_free << move
    return moves, WON if made == len(world.stops) else STANDING, made


@lean_kernel
def _begin(game: Game, after: int, words: Ints, at: int) -> int:
    world, rules, _ = game
    cell = next_start(rules, world.grid, after)
    if cell != NO_CELL:
        y, x = divmod(cell, world.grid.shape[1])
        words[at] = (y * ROW + x) << FIRST_PLACE
        for word in range(1, world.width):
            words[at + word] = world.pushables[word - 1] if word <= len(world.pushables) else 0
    return cell


@kernel
def entry(table: Ints, grid: Bytes, space: Space, job: int) -> None:
    """Runs the explorer."""
    game = game_of(table, grid)
    explore_all(game, space, job, game[0].width, _begin, _look, _step, WAIT)
