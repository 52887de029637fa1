"""Draws a level in the middle of a play, as [layer, y, x] of looks, with the lowest layer first.

A `play` holds the player's x and y, the length of a position, and that position. Its last entries
are a mark for each cell. The picture comes filled with NOTHING.
"""

from dataclasses import replace

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.problem_base import ProblemBase
from pcgrl.core.tile import Tile
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules import general_walk, physics_patrols, traits
from pcgrl.problems.rules.mechanics import patrols
from pcgrl.problems.rules.mechanics import world as flag
from pcgrl.problems.rules.physics_step import CLOCK_AT
from pcgrl.problems.rules.rule_table import OWN, unpacked
from pcgrl.problems.solving.explorer import part, table_of
from pcgrl.problems.solving.searching import FIRST_WORD, USED, USED_COUNT

NOTHING, LENGTH, POSITION = -1, 2, 3
# A mark: the cell was TOUCHED, or its tile has LEFT. One more than a tile that came is a PIECE.
TOUCHED, LEFT, PIECE = 1, 2, 1 << 8
SETTINGS, _TILES, _RULES = range(3)
FLOOR, PLAYER_TILE, _PLAYER_LOOK = range(3)
_IS_TAKEN, _MOVES, _OPEN, _HOLE, _FLIPPED, _COLUMNS = range(6)
_SWITCHED = {
    _OPEN: ("gate_open", [traits.HELD_BY, traits.TOGGLED_BY, traits.SPENDS_KEY]),
    _HOLE: ("hole", [traits.CRUMBLES]),
    _FLIPPED: ("lever_flipped", [traits.LEVER]),
}


def table_for(
    problem: ProblemBase, does: Ints | None, rules: Ints, *, draws: bool
) -> tuple[Ints, list[Tile]]:
    """Returns the table of these kernels, and the looks: the tiles, and then what they become.

    Args:
        problem: The game.
        does: The traits of `TileRules`, if it has those.
        rules: The explorer's table.
        draws: Whether the player is drawn.
    """
    tiles, floor = problem.tiles, problem.floor
    player = next((n for n, tile in enumerate(tiles) if tile.name == problem.player), -1)
    looks, rows = list(tiles), np.zeros((len(tiles), _COLUMNS), np.int64)
    rows[:, _IS_TAKEN] = [tile.collectible for tile in tiles]
    for number, tile in enumerate(tiles if does is not None else ()):
        rows[number, _MOVES] = does[number, [traits.PUSHABLE, traits.PATROL]].any()  # type: ignore[index]
        for column, (sprite, causes) in _SWITCHED.items():
            if does[number, causes].any():  # type: ignore[index]
                char = {_OPEN: "/", _HOLE: " "}.get(column, tile.char.swapcase())
                rows[number, column] = len(looks)
                looks.append(replace(tile, name=f"{tile.name} {sprite}", char=char, sprite=sprite))
    look = player if player >= 0 else len(looks)
    looks += [Tile("player", "@", sprite="player")] * (player < 0)
    return table_of([floor, player, look if draws else NOTHING], rows, rules), looks


@kernel
def words_in(play: Ints) -> Ints:
    """Returns the explorer's state."""
    at = play[POSITION : POSITION + play[LENGTH]]
    words = at[USED + at[USED_COUNT] - 1 :].copy()
    words[0] = at[FIRST_WORD]
    return words


@kernel
def _ground(grid: Bytes, play: Ints, picture: Cells, table: Ints) -> None:
    """Draws the level without the player, what moves, and what has been collected."""
    settings, tiles = part(table, SETTINGS), part(table, _TILES).reshape(-1, _COLUMNS)
    for cell in range(grid.size):
        tile, mark = grid.flat[cell], play[len(play) - grid.size + cell]
        is_gone = tile == settings[PLAYER_TILE] or tiles[tile, _MOVES] != 0 or mark & LEFT != 0
        is_gone |= _is_taken(grid, play, table, cell)
        picture.flat[cell] = settings[FLOOR] if is_gone else tile
        picture.flat[grid.size + cell] = mark // PIECE % 256 - 1


@lean_kernel
def _is_taken(grid: Bytes, play: Ints, table: Ints, cell: int) -> bool:
    is_taken = table[table[_TILES] + grid.flat[cell] * _COLUMNS + _IS_TAKEN]
    return bool(is_taken & play[len(play) - grid.size + cell] & TOUCHED)


@lean_kernel
def _pile(picture: Cells, x: int, y: int, look: int) -> None:
    if look != NOTHING and 0 <= x < picture.shape[2] and 0 <= y < picture.shape[1]:
        layer = 1
        while layer + 1 < len(picture) and picture[layer, y, x] != NOTHING:
            layer += 1
        picture[layer, y, x] = look


@lean_kernel
def draw_player(play: Ints, picture: Cells, table: Ints) -> None:
    """Puts the player on top, if the table says so."""
    _pile(picture, play[0], play[1], table[table[SETTINGS] + _PLAYER_LOOK])


@kernel
def show(grid: Bytes, play: Ints, picture: Cells, table: Ints) -> None:
    """Draws a play in which nothing moves or switches but as the marks say."""
    _ground(grid, play, picture, table)
    draw_player(play, picture, table)


@kernel
def show_physics(grid: Bytes, play: Ints, picture: Cells, table: Ints) -> None:
    """Draws each patrol on its nearest cell."""
    _ground(grid, play, picture, table)
    rules, words, steps = part(table, _RULES), words_in(play), physics_patrols.STEPS
    tracks = physics_patrols.tracks_of(grid, unpacked(rules).traits, part(rules, OWN))
    for patrol in range(len(tracks)):
        home = tracks[patrol, physics_patrols.Y] * grid.shape[1] + tracks[patrol, physics_patrols.X]
        x, y = physics_patrols.place(tracks, patrol, words[1] >> CLOCK_AT)
        if not _is_taken(grid, play, table, home):
            _pile(picture, (x + steps // 2) // steps, (y + steps // 2) // steps, grid.flat[home])
    draw_player(play, picture, table)


@kernel
def show_walk(grid: Bytes, play: Ints, picture: Cells, table: Ints) -> int:
    """Draws the gates, holes, levers, pushables and patrols. Returns the word of the purse."""
    _ground(grid, play, picture, table)
    world, words = general_walk.game_of(part(table, _RULES), grid)[0], words_in(play)
    tiles = part(table, _TILES).reshape(-1, _COLUMNS)
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            tile, place = picture[0, y, x], y * flag.ROW + x
            flags, does = world.flags[grid[y, x]], world.traits[tile]
            is_used = flags & flag.HAS_MARK != 0 and flag.is_marked(world, words, 0, place)
            is_open = tiles[tile, _OPEN] != 0 and (is_used or not does[traits.SPENDS_KEY])
            if tiles[tile, _HOLE] and is_used and (x != play[0] or y != play[1]):
                picture[0, y, x] = tiles[tile, _HOLE]
            elif is_open and not general_walk.is_shut(world, words, 0, place):
                picture[0, y, x] = tiles[tile, _OPEN]
            elif does[traits.LEVER] & words[0] >> flag.FIRST_LEVER:
                picture[0, y, x] = tiles[tile, _FLIPPED]
    for word in words[1 : 1 + len(world.pushables)]:
        y, x = divmod(word & flag.PLACE_MASK, flag.ROW)
        _pile(picture, x, y, word >> flag.PLACE_BITS)
    for patrol in range(len(world.tracks)):
        if not _is_taken(grid, play, table, flag.cell_of(grid, world.tracks[patrol, patrols.HOME])):
            y, x = divmod(patrols.last_step(world, words, 0, patrol)[1], flag.ROW)
            _pile(picture, x, y, world.tracks[patrol, patrols.TILE])
    draw_player(play, picture, table)
    return int(words[world.purse]) if world.purse < world.width else 0
