"""What follows from a game's tiles: finding them in a level, and writing them as text."""

from functools import cached_property

import numpy as np

from pcgrl.core.arrays import Bytes, Flags
from pcgrl.core.errors import InputError
from pcgrl.core.tile import Tile
from pcgrl.core.tile_mapping import TileMapping


class Tiling:
    """The part of a `Problem` that says how its tiles lie in a level, a picture and a file."""

    tiles: tuple[Tile, ...]
    floor: int = 0  # the tile of a cell with nothing on it
    player: str = "player"  # the tile that play begins on, if the game has one
    side_view: bool = False  # False: levels are seen from above
    walled: bool = True  # False: there is air below the last row
    border: int | None = None  # the tile of the outermost cells, which are then never edited
    tile_mapping: TileMapping = TileMapping()

    @cached_property
    def tile_numbers(self) -> dict[str, int]:
        """The number of each tile, by its character."""
        return {tile.char: number for number, tile in enumerate(self.tiles)}

    @cached_property
    def placeable_count(self) -> int:
        """How many tiles an action can place. They are the first ones."""
        return sum(not tile.stacks for tile in self.tiles)

    def write_rows(self, grid: Bytes) -> list[str]:
        """Returns each row of `grid` as the characters of its tiles."""
        chars = dict(enumerate(tile.char for tile in self.tiles))
        return [row.tobytes().decode("latin-1").translate(chars) for row in grid]

    def only(self, grid: Bytes, tile: int) -> tuple[int, int]:
        """Returns the (x, y) of the one cell of `grid` that holds the tile numbered `tile`.

        Raises:
            InputError: No cell holds it, or several do.
        """
        name = self.tiles[tile].name
        ys, xs = np.nonzero(self._holding(grid, name))
        if len(xs) != 1:
            raise InputError(f"it needs exactly one {name}, and has {len(xs)}")
        return int(xs[0]), int(ys[0])

    def outer_wall(self, grid: Bytes) -> Flags:
        """Marks the edge of `grid` if it is all solid and encloses something, or else nothing."""
        edge = edge_cells(*grid.shape)
        is_solid = np.array([tile.solid for tile in self.tiles])[grid]
        closed: Flags = edge & (is_solid[edge].all() and not edge.all())
        return closed

    def _holding(self, grid: Bytes, name: str) -> Flags:
        holds = [
            name in (t.name, *(self.tiles[part].name for part in t.stacks)) for t in self.tiles
        ]
        return np.array(holds)[grid]


def edge_cells(height: int, width: int) -> Flags:
    """Returns a `[y, x]` array that marks the outermost cells of a level."""
    edge = np.ones((height, width), bool)
    edge[1:-1, 1:-1] = False
    return edge
