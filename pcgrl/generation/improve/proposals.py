"""The changes that search tries in one level. Each is (cell, tile), and there are one or two."""

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.engine.placement import placeable_tiles, spent_tiles
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.kernels.streams import below, uniform

NO_CELL = -1
# One setting serves every game. It was tuned on seed 101, which no figure in the manual uses.
_SWAPS, _UNDOS = 0.45, 0.05  # shares of the tries. Without swaps, sokoban succeeds half as often
_PAIRS = 0.3  # the share of placings that are of two tiles, such as a crate and its target
_NEAR = 0.7  # the share of swaps that are of neighbours
_COPIES = 0.2  # the share of placed tiles that are drawn from the level, and not evenly
_DRAWS = 20  # after which a try that has found no allowed change is idle


@lean_kernel
def propose(
    grid: Bytes,
    cells: Bytes,
    start: Bytes,
    locks: Flags,
    edits: int,
    traits: Ints,
    tiles: int,
    streams: Streams,
    row: int,
    changes: Ints,
) -> None:
    """Proposes to place one or two tiles, to swap two, or to undo an edit. `cells` is flat."""
    kind = uniform(streams, row)
    changes[0, 0] = changes[1, 0] = NO_CELL
    if kind < _SWAPS:
        _swap(grid, locks, traits, streams, row, changes)
    elif kind < _SWAPS + _UNDOS and edits:
        cell = changed_cell(cells, start, below(streams, row, edits))
        changes[0, 0], changes[0, 1] = cell, start[cell]
    else:
        for k in range(1 + (uniform(streams, row) < _PAIRS)):
            _place(grid, locks, traits, tiles, streams, row, changes[k])


@lean_kernel
def next_undo(cells: Bytes, start: Bytes, in_pairs: bool, changes: Ints) -> bool:
    """Proposes to undo the next changed cell after the last. With none, it begins again.

    `in_pairs`, it undoes a swap: the cell, and the nearest that was changed the other way.
    """
    for cell in range(changes[0, 0] + 1, len(cells)):
        if cells[cell] == start[cell]:
            continue
        holder = NO_CELL
        for other in range(len(cells) if in_pairs else 0):
            is_nearer = holder == NO_CELL or abs(other - cell) < abs(holder - cell)
            if is_nearer and cells[other] == start[cell] and start[other] == cells[cell]:
                holder = other
        if holder != NO_CELL or not in_pairs:
            changes[0, 0], changes[0, 1] = cell, start[cell]
            changes[1, 0], changes[1, 1] = holder, cells[cell]
            return True
    changes[0, 0] = NO_CELL
    return False


@lean_kernel
def changed_cell(cells: Bytes, start: Bytes, index: int) -> int:
    """Returns the cell that is number `index` among those unlike the start's."""
    for cell in range(len(cells)):
        index -= cells[cell] != start[cell]
        if index < 0:
            return cell
    return NO_CELL


@lean_kernel
def _place(
    grid: Bytes, locks: Flags, traits: Ints, tiles: int, streams: Streams, row: int, change: Ints
) -> None:
    """Proposes a tile that a policy's masks would allow."""
    height, width = grid.shape
    spent, copies = spent_tiles(grid, traits), uniform(streams, row) < _COPIES
    for _ in range(_DRAWS):
        x, y = below(streams, row, width), below(streams, row, height)
        tile = below(streams, row, tiles)
        if copies:
            tile = int(grid[below(streams, row, height), below(streams, row, width)])
        if placeable_tiles(grid, locks, traits, spent, x, y) >> tile & 1:
            change[0], change[1] = y * width + x, tile
            return


@lean_kernel
def _swap(
    grid: Bytes, locks: Flags, traits: Ints, streams: Streams, row: int, changes: Ints
) -> None:
    """Proposes that two tiles change places, which moves a player or a crate and keeps counts."""
    height, width = grid.shape
    is_near = uniform(streams, row) < _NEAR
    for _ in range(_DRAWS):
        x, y = below(streams, row, width), below(streams, row, height)
        to_x = x + below(streams, row, 3) - 1 if is_near else below(streams, row, width)
        to_y = y + below(streams, row, 3) - 1 if is_near else below(streams, row, height)
        if not (0 <= to_x < width and 0 <= to_y < height):
            continue
        tile, other = int(grid[y, x]), int(grid[to_y, to_x])
        may_arrive = placeable_tiles(grid, locks, traits, 0, to_x, to_y) >> tile & 1
        if may_arrive and placeable_tiles(grid, locks, traits, 0, x, y) >> other & 1:
            changes[0, 0], changes[0, 1] = y * width + x, other
            changes[1, 0], changes[1, 1] = to_y * width + to_x, tile
            return
