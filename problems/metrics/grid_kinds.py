"""One kernel for the kinds of metric that look only at the grid."""

from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.floods import longest_path, new_board

COUNT, REGIONS, LONGEST_PATH, ACROSS, DOWN, TURNED, IN_DOORWAY, ON_GROUND, GAPS = range(9)
GRID_KINDS = GAPS + 1
# A metric's numbers. It is about the CHOSEN tiles, and the OTHERS block, or can be stood on.
KIND, CHOSEN, OTHERS, IS_WALLED = range(4)


@kernel
def read_grid(numbers: Ints, grid: Bytes, faults: Flags) -> int:
    """Returns a metric's value, and marks the cells that are at fault."""
    kind, chosen, (height, width) = numbers[KIND], numbers[CHOSEN], grid.shape
    if kind in (REGIONS, LONGEST_PATH):
        found = longest_path(new_board(height, width), grid, numbers[OTHERS])
        return int(found[0] if kind == REGIONS else found[2])
    total = passed = 0
    for y in range(height):
        for x in range(width):
            has = chosen >> grid[y, x] & 1
            if ACROSS <= kind <= TURNED:
                mirrored = grid[y if kind == ACROSS else -1 - y, x if kind == DOWN else -1 - x]
                total, passed = total + 1, passed + (has == chosen >> mirrored & 1)
            elif kind == GAPS:
                total += not (has or (0 < x < width - 1 and 0 < y < height - 1))
            elif has:
                passes = kind == COUNT or _is_in_place(numbers, grid, x, y)
                total, passed, faults[y * width + x] = total + 1, passed + passes, not passes
    return total if kind in (COUNT, GAPS) else 100 * passed // total if total else 100


@lean_kernel
def _is_in_place(numbers: Ints, grid: Bytes, x: int, y: int) -> bool:
    """A tile in a doorway is blocked on two opposite sides, and on no other."""
    under = _is_other(numbers, grid, x, y + 1)
    if numbers[KIND] == ON_GROUND:
        return under
    left, right = _is_other(numbers, grid, x - 1, y), _is_other(numbers, grid, x + 1, y)
    return left == right and left != under and under == _is_other(numbers, grid, x, y - 1)


@lean_kernel
def _is_other(numbers: Ints, grid: Bytes, x: int, y: int) -> bool:
    if 0 <= x < grid.shape[1] and 0 <= y < grid.shape[0]:
        return bool(numbers[OTHERS] >> grid[y, x] & 1)
    return bool(y < grid.shape[0] or numbers[IS_WALLED] != 0)
