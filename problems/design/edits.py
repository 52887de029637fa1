"""The designer's edits. Each changes the trial, and returns whether it could."""

import numpy as np

from pcgrl.core.arrays import Bytes, Streams
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.chain import FLOOR, KIND, PIECE, SIDE_VIEW, WALL, Chain, Plan
from pcgrl.problems.design.looks import has_ground
from pcgrl.problems.design.scoring import may_float

_UNAIMED, _NEARBY, _LOOSE, _RECOUNTS = 0.2, 0.25, 0.3, 0.08  # shares of some draws
_LANDMARK_WEIGHT, _ASKED_WEIGHT = 3, 8
_DRAWS, _IN_PAIRS, _IN_LINE = 40, 0.75, 0.6
_SHAPES = ((1, 1), (3, 1), (1, 3), (5, 1), (1, 5), (2, 2), (3, 3), (1, 1), (2, 1), (1, 2))


@large_lean_kernel
def edit(plan: Plan, chain: Chain) -> bool:
    """Moves a counted tile, or paints a patch, mostly at a cell that matters."""
    streams, grid, settings = chain.streams, chain.trial, plan.settings
    pairs = uniform(streams, 0) < plan.mix.pairs * (1 + chain.marks[c.WAS_FULL])
    carried = _some_carried(plan, chain) if pairs else -1
    if carried >= 0:
        return _paired(plan, chain, carried)
    if uniform(streams, 0) < plan.mix.moves:
        origin = _some_piece(plan, chain)
        if origin >= 0:
            tile = tile_at(grid, origin)
            if plan.tiles[tile, c.IS_CARRIED] and uniform(streams, 0) < _IN_PAIRS:
                return False  # it has had its share
            if uniform(streams, 0) < _RECOUNTS and _recounted(plan, chain, origin):
                return True
            return move(plan, grid, origin, tile, _place_for(plan, chain, tile))
    if uniform(streams, 0) < plan.mix.strokes:
        return _stroke(plan, chain)
    digs = uniform(streams, 0) < plan.mix.digs
    y, x = divmod(one_of(chain, c.FRONTIER) if digs else _aimed(chain), grid.shape[1])
    tile = settings[WALL] if grid[y, x] == settings[FLOOR] else settings[FLOOR]
    if uniform(streams, 0) < _LOOSE:
        tile = _some_loose_tile(plan, streams, tile)
    wide, high = _SHAPES[below(streams, 0, len(_SHAPES))]
    if plan.tiles[tile, KIND] == c.LOOSE and settings[SIDE_VIEW] and below(streams, 0, 4):
        high, y = 1, landing(plan, grid, x, y, tile)  # a row of planks, or of spikes
    left, top, changed = x - below(streams, 0, wide), y - below(streams, 0, high), False
    for row in range(max(0, top), min(grid.shape[0], top + high)):
        for column in range(max(0, left), min(grid.shape[1], left + wide)):
            changed |= paint(plan, grid, column, row, tile)
    return changed


@large_lean_kernel
def pair(plan: Plan, chain: Chain) -> bool:
    """Lines a carried tile up with another."""
    carried = _some_carried(plan, chain)
    return carried >= 0 and _paired(plan, chain, carried)


@large_lean_kernel
def _stroke(plan: Plan, chain: Chain) -> bool:
    """Builds a long wall or slab, or clears a wide shaft. What lay there goes elsewhere."""
    grid, streams, (height, width) = chain.trial, chain.streams, chain.trial.shape
    y, x = divmod(_aimed(chain), width)
    tile, kind, thin = plan.settings[WALL], below(streams, 0, 4), 1 + below(streams, 0, 3)
    wide, high = 4 + below(streams, 0, width // 4), 4 + below(streams, 0, height // 2)
    if kind < 2:
        wide, high = (thin, high) if kind else (wide, thin)
    else:
        tile, high = plan.settings[FLOOR], high * (kind - 1)
    left, top, changed = x - below(streams, 0, wide), y - below(streams, 0, high), False
    for row in range(max(0, top), min(height, top + high)):
        for column in range(max(0, left), min(width, left + wide)):
            is_free = not plan.locks[row * width + column]
            if is_free and plan.tiles[grid[row, column], KIND] == PIECE:
                grid[row, column] = plan.settings[FLOOR]
            changed |= paint(plan, grid, column, row, tile)
    tool = _some_piece(plan, chain)  # which may be the way across
    if tool >= 0 and plan.tiles[tile_at(grid, tool), c.IS_ASKED]:
        middle = y * width + min(max(left + wide // 2, 0), width - 1)
        move(plan, grid, tool, tile_at(grid, tool), near(chain, middle, 2))
    return changed and fit_counts(plan, chain, False)


@lean_kernel
def tile_at(grid: Bytes, cell: int) -> int:
    """Returns a cell's tile as a full number, or each callee would be compiled twice."""
    return int(np.int64(grid.flat[cell]))


@large_lean_kernel
def paint(plan: Plan, grid: Bytes, x: int, y: int, tile: int) -> bool:
    """Paints a cell and its mirror images, unless one is fixed or has a counted tile."""
    images, changes = plan.settings[c.MIRROR], grid[y, x] != tile
    for flips in range(4 if images else 1):
        far_x, far_y = _image(plan, grid, x, y, flips)
        is_piece = plan.tiles[grid[far_y, far_x], KIND] >= PIECE
        if is_piece or plan.fixed[far_y * grid.shape[1] + far_x]:
            return False
    for flips in range(4 if images else 1):
        far_x, far_y = _image(plan, grid, x, y, flips)
        grid[far_y, far_x] = tile
    return bool(changes)


@lean_kernel
def _image(plan: Plan, grid: Bytes, x: int, y: int, flips: int) -> tuple[int, int]:
    """Returns a cell's mirror image, or the cell itself if the level has no such symmetry."""
    flips *= plan.settings[c.MIRROR] >> flips & 1
    return (grid.shape[1] - 1 - x if flips & 1 else x), (len(grid) - 1 - y if flips & 2 else y)


@large_lean_kernel
def move(plan: Plan, grid: Bytes, origin: int, tile: int, cell: int) -> bool:
    """Puts `tile` on a free `cell` or the ground below it, and clears `origin`, unless it is -1."""
    width, settings = grid.shape[1], plan.settings
    y, x = divmod(cell, width)
    y = landing(plan, grid, x, y, tile)
    is_built_in = settings[SIDE_VIEW] and plan.tiles[tile, c.IS_SOLID]
    if is_built_in and y + 1 < grid.shape[0] and grid[y + 1, x] == settings[WALL]:
        y += 1  # such as a spring, which is part of the ground
    elif grid[y, x] != settings[FLOOR]:
        return False
    if plan.locks[y * width + x] or (
        plan.tiles[tile, c.STANDS] and not has_ground(plan, grid, x, y)
    ):
        return False
    if origin >= 0:
        is_wall = is_built_in and not plan.fixed[origin]
        grid[origin // width, origin % width] = settings[WALL] if is_wall else settings[FLOOR]
    grid[y, x] = tile
    return True


@large_lean_kernel
def landing(plan: Plan, grid: Bytes, x: int, y: int, tile: int) -> int:
    """Returns the row in which a tile comes to rest, if it is put at x, y."""
    falls = plan.tiles[tile, c.STANDS] or (
        plan.settings[SIDE_VIEW] and plan.tiles[tile, c.IS_SOLID]
    )
    while falls and y + 1 < grid.shape[0] and grid[y + 1, x] == plan.settings[FLOOR]:
        y += 1
    return y


@large_lean_kernel
def one_of(chain: Chain, aim: int) -> int:
    """Returns one of an aim's cells, or any cell if it has none."""
    count = chain.aims[aim, 0]
    if not count:
        return below(chain.streams, 0, chain.trial.size)
    return int(chain.aims[aim, 1 + below(chain.streams, 0, count)])


@large_lean_kernel
def near(chain: Chain, cell: int, reach: int) -> int:
    """Returns a random cell that is within `reach` of `cell`, across and down."""
    (height, width), streams = chain.trial.shape, chain.streams
    x = min(max(cell % width + below(streams, 0, 2 * reach + 1) - reach, 0), width - 1)
    y = min(max(cell // width + below(streams, 0, 2 * reach + 1) - reach, 0), height - 1)
    return int(y * width + x)


@large_lean_kernel
def _aimed(chain: Chain) -> int:
    streams, aims = chain.streams, chain.aims
    if aims[c.FAULTS, 0] and below(streams, 0, 2):
        return near(chain, one_of(chain, c.FAULTS), below(streams, 0, 3))
    if uniform(streams, 0) < _UNAIMED:
        return below(streams, 0, chain.trial.size)
    draw = below(streams, 0, 5)
    aim = c.REACHED if draw < 2 else c.SHORTCUT if draw < 4 and aims[c.SHORTCUT, 0] else c.ROUTE
    return near(chain, one_of(chain, aim), int(uniform(streams, 0) < _NEARBY))


@large_lean_kernel
def _place_for(plan: Plan, chain: Chain, tile: int) -> int:
    """Returns a floor cell, if a few draws find one. A tile that spreads likes its own kind."""
    cell = 0
    for _ in range(8):
        cell = _aimed(chain)
        if uniform(chain.streams, 0) < plan.mix.doorways and chain.aims[c.DOORWAYS, 0]:
            cell = one_of(chain, c.DOORWAYS)
        elif not may_float(chain) and uniform(chain.streams, 0) < _IN_LINE:
            cell = _in_line_with(chain, max(0, _some_piece(plan, chain)))
        if plan.tiles[tile, c.SPREADS] and below(chain.streams, 0, 2):
            cell = near(chain, _some_cell_with(plan, chain, tile), 1)
        if chain.trial.flat[cell] == plan.settings[FLOOR]:
            break
    return cell


@large_lean_kernel
def _in_line_with(chain: Chain, cell: int) -> int:
    """Returns a cell a few steps along the same row or column, where two things may act."""
    (height, width), streams = chain.trial.shape, chain.streams
    steps = (2 + below(streams, 0, 5)) * (2 * below(streams, 0, 2) - 1)
    y, x = divmod(cell, width)
    if below(streams, 0, 2):
        return int(y * width + min(max(x + steps, 0), width - 1))
    return int(min(max(y + steps, 0), height - 1) * width + x)


@large_lean_kernel
def _some_carried(plan: Plan, chain: Chain) -> int:
    """Returns the cell of a tile whose place is part of the state, such as a block; or -1."""
    found, count = -1, 0
    for tile in range(len(plan.tiles)):
        count += plan.tiles[tile, c.IS_CARRIED]
        if plan.tiles[tile, c.IS_CARRIED] and not below(chain.streams, 0, count):
            found = tile
    return _some_cell_with(plan, chain, found) if count else -1


@large_lean_kernel
def _paired(plan: Plan, chain: Chain, carried: int) -> bool:
    """Puts a carried tile by a wall, where it has few states, and another along that wall."""
    grid, streams = chain.trial, chain.streams
    floor, wall = plan.settings[FLOOR], plan.settings[WALL]
    (height, width), other = grid.shape, _some_piece(plan, chain)
    is_alone = other < 0 or plan.tiles[tile_at(grid, other), c.IS_CARRIED]
    if other == chain.aims[c.ROUTE, chain.aims[c.ROUTE, 0]] or (is_alone and below(streams, 0, 4)):
        return False  # the player is no partner
    for _ in range(_DRAWS):
        y, x = divmod(one_of(chain, c.REACHED), width)
        way = 2 * below(streams, 0, 2) - 1
        dx, steps = way * below(streams, 0, 2), 2 + below(streams, 0, 4)
        dy, side = way - dx, 2 * below(streams, 0, 2) - 1
        fits, step = True, steps + 1
        while fits and step >= 0:
            step -= 1
            column, row = x + step * dx, y + step * dy
            fits = 0 < column < width - 1 and 0 < row < height - 1
            fits = fits and grid[row, column] == floor
            fits = fits and (step < 0 or grid[row + side * dx, column + side * dy] == wall)
        if fits and move(plan, grid, carried, tile_at(grid, carried), y * width + x):
            end = (y + steps * dy) * width + x + steps * dx
            return is_alone or move(plan, grid, other, tile_at(grid, other), end)
    return False


@large_lean_kernel
def _some_cell_with(plan: Plan, chain: Chain, tile: int) -> int:
    (height, width), found, count = chain.trial.shape, -1, 0
    for y in range(height):
        is_in_row = False
        for x in range(width):  # many cells at a time
            is_in_row |= chain.trial[y, x] == np.uint8(tile)
        for x in range(width if is_in_row else 0):
            if chain.trial[y, x] == tile and not plan.locks[y * width + x]:
                count += 1
                found = found if below(chain.streams, 0, count) else y * width + x
    return found


@large_lean_kernel
def _some_piece(plan: Plan, chain: Chain) -> int:
    """Returns the cell of a counted tile, or -1."""
    tiles, found, total = plan.tiles, -1, 0
    if chain.aims[c.FAULTS, 0] and below(chain.streams, 0, 2):
        cell = one_of(chain, c.FAULTS)
        if tiles[chain.trial.flat[cell], KIND] >= PIECE and not plan.locks[cell]:
            return cell
    for tile in range(len(tiles)):
        if tiles[tile, KIND] >= PIECE and tiles[tile, c.MOST]:
            is_idle = tiles[tile, KIND] == PIECE or (
                tile == chain.marks[c.EXIT] and may_float(chain)
            )
            weight = 1 if is_idle else _LANDMARK_WEIGHT * tiles[tile, c.MOST]
            if tiles[tile, c.IS_ASKED] and tiles[tile, KIND] == PIECE:
                weight = _ASKED_WEIGHT
            total += weight
            found = tile if below(chain.streams, 0, total) < weight else found
    return _some_cell_with(plan, chain, found) if total else -1


@large_lean_kernel
def _some_loose_tile(plan: Plan, streams: Streams, otherwise: int) -> int:
    count = 0
    for tile in range(len(plan.tiles)):
        if plan.tiles[tile, KIND] == c.LOOSE:
            count += 1
            otherwise = otherwise if below(streams, 0, count) else tile
    return otherwise


@large_lean_kernel
def count_of(grid: Bytes, tile: int) -> int:
    """Counts the cells that have `tile`."""
    count = 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            count += grid[y, x] == tile
    return count


@large_lean_kernel
def _recounted(plan: Plan, chain: Chain, origin: int) -> bool:
    """Adds one more of a tile, or takes this one away, if its count allows that."""
    grid, tile = chain.trial, tile_at(chain.trial, origin)
    if below(chain.streams, 0, 2):
        has_room = count_of(grid, tile) < plan.tiles[tile, c.MOST]
        return has_room and move(plan, grid, -1, tile, _place_for(plan, chain, tile))
    if count_of(grid, tile) <= plan.tiles[tile, c.LEAST]:
        return False
    grid.flat[origin] = plan.settings[FLOOR]
    return True


@large_lean_kernel
def fit_counts(plan: Plan, chain: Chain, is_start: bool) -> bool:
    """Mirrors a start if it must be, and brings each count into its range, if there is room."""
    grid, tiles, fits = chain.trial, plan.tiles, True
    mirrors = is_start and plan.settings[c.MIRROR] != 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            tile, is_free = grid[y, x], not plan.locks[y * grid.shape[1] + x]
            floats = tiles[tile, c.STANDS] and not has_ground(plan, grid, x, y)
            for flips in range(4 if mirrors and tiles[tile, KIND] >= PIECE else 0):
                far_x, far_y = _image(plan, grid, x, y, flips)
                image = grid[far_y, far_x]  # a piece would keep it from being painted over
                floats = floats or (image != plan.settings[FLOOR] and tiles[image, KIND] < PIECE)
            if is_free and floats:
                grid[y, x] = plan.settings[FLOOR]
    for y in range(grid.shape[0] if mirrors else 0):
        for x in range(grid.shape[1]):
            paint(plan, grid, x, y, tile_at(grid, y * grid.shape[1] + x))
    for tile in range(len(tiles)):
        count = count_of(grid, tile)
        for _ in range(8 * grid.size if tiles[tile, KIND] >= PIECE else 0):
            if count < tiles[tile, c.LEAST]:
                count += move(plan, grid, -1, tile, below(chain.streams, 0, grid.size))
                continue
            cell = _some_cell_with(plan, chain, tile) if count > tiles[tile, c.MOST] else -1
            if cell < 0:
                break
            grid.flat[cell], count = plan.settings[FLOOR], count - 1
        fits &= tiles[tile, KIND] < PIECE or tiles[tile, c.LEAST] <= count <= tiles[tile, c.MOST]
    return fits
