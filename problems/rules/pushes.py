"""Which moves of a Sokoban win are pushes."""

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.rules.pushing import CRATE, PLAYER, PLAYER_ON_TARGET, is_crate
from pcgrl.problems.rules.walking import offset

_STEPS = 4


@kernel
def mark_pushes(grid: Bytes, moves: Bytes) -> None:
    """Numbers each push after the steps. None of `moves` may be blocked."""
    cells, player = grid.flatten(), 0
    for cell in range(len(cells)):
        player = cell if cells[cell] == PLAYER or cells[cell] == PLAYER_ON_TARGET else player
    for index in range(len(moves)):
        step = offset(grid.shape[1], int(moves[index]))
        player += step
        if is_crate(cells[player]):
            cells[player], cells[player + step] = PLAYER, CRATE
            moves[index] += _STEPS
