"""An ice rink: the player slides until a rock or the edge stops them, and must stop on the exit."""

import numba

from pcgrl import Game, Metric, PlayState, Range, Size, Tile

ICE, ROCK, PLAYER, EXIT = range(4)
STEPS = {"l": (-1, 0), "r": (1, 0), "u": (0, -1), "d": (0, 1)}


@numba.njit
def slide(grid, x, y, dx, dy):
    height, width = grid.shape
    while 0 <= x + dx < width and 0 <= y + dy < height and grid[y + dy, x + dx] != ROCK:
        x, y = x + dx, y + dy
    return x, y


class Ice(Game):
    name = "ice"
    summary = "slide between rocks, and stop on the exit"
    default_size = Size(10, 8)
    tiles = (
        Tile("ice", ".", start=0.82),
        Tile("rock", "#", start=0.18, solid=True),
        Tile("player", "@", unique=True),
        Tile("exit", "E", unique=True),
    )
    metrics = (
        Metric("rocks", Range(8, 18), scales_with="area"),
        Metric("solution_length", Range(9), scales_with="length"),
    )

    def measure_grid(self, grid):
        return {"rocks": (grid == ROCK).sum()}

    def begin(self, grid):
        return PlayState(*self.only(grid, PLAYER))

    def move(self, grid, state, move):
        x, y = slide(grid, state.x, state.y, *STEPS[move])
        return PlayState(x, y, "won" if grid[y, x] == EXIT else "playing")
