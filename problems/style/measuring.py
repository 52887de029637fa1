"""Measures the structure that examples may share, in whole batches."""

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.problems.measures.floods import count_regions, load, new_board

# A row of the table is one of these, a bit for each tile that it is about, and two more numbers:
# nothing; the flips; the axis, and the tiles that it is counted from; the tiles that bear or
# block, and whether the level has a wall below it.
COUNT, REGIONS, SYMMETRY, PLACE, ON_GROUND, IN_DOORWAY = range(6)


@kernel
def measure(table: Ints, grids: Bytes, rows: Ints, values: Ints, first: int) -> None:
    """Writes the metrics of `table` into `values`, from the column `first` on."""
    board = new_board(grids.shape[1], grids.shape[2])
    for row in rows:
        for index in range(len(table)):
            kind, tiles, one, other = (
                table[index, 0],
                table[index, 1],
                table[index, 2],
                table[index, 3],
            )
            if kind == REGIONS:
                load(board, grids[row], tiles)
                value = count_regions(board)
            elif kind == PLACE:
                value = _place(grids[row], tiles, one) - (
                    _place(grids[row], other, one) if other else 0
                )
            else:
                value = _tally(grids[row], kind, tiles, one, other)
            values[row, first + index] = value


@large_lean_kernel
def _place(grid: Bytes, tiles: int, axis: int) -> int:
    for y in range(len(grid)):
        for x in range(grid.shape[1]):
            if tiles >> grid[y, x] & 1:
                return y if axis else x
    return -1


@lean_kernel
def _has(grid: Bytes, tiles: int, x: int, y: int, walled: int) -> bool:
    if 0 <= x < grid.shape[1] and 0 <= y < len(grid):
        return bool(tiles >> grid[y, x] & 1)
    return y < len(grid) or walled != 0


@large_lean_kernel
def _tally(grid: Bytes, kind: int, tiles: int, one: int, other: int) -> int:
    (height, width), count, good = grid.shape, 0, 0
    for y in range(height):
        for x in range(width):
            has = tiles >> grid[y, x] & 1
            count += has
            if kind == SYMMETRY:
                image = grid[height - 1 - y if one & 2 else y, width - 1 - x if one & 1 else x]
                good += has == tiles >> image & 1
            elif has and kind == ON_GROUND:
                good += _has(grid, one, x, y + 1, other)
            elif has and kind == IN_DOORWAY:
                left, right = _has(grid, one, x - 1, y, other), _has(grid, one, x + 1, y, other)
                above, under = _has(grid, one, x, y - 1, other), _has(grid, one, x, y + 1, other)
                good += left == right and above == under and left != above
    if kind == COUNT:
        return count
    whole = grid.size if kind == SYMMETRY else count
    return 100 * good // whole if whole else 100
