"""What the player with perfect timing makes of a level that a player with slack cannot win.

`timing` is the table of `TileRules.timing`.
"""

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints
from pcgrl.kernels.addresses import address_of, call_for
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules import exact_search as exact
from pcgrl.problems.rules.exact_entry import CAP, FRAMES, NODE_CAP, ROUGH, UNHURT
from pcgrl.problems.rules.rule_table import next_start, unpacked
from pcgrl.problems.rules.traits import PATROL
from pcgrl.problems.solving.explorer import part
from pcgrl.problems.solving.graph import NO_CELL
from pcgrl.problems.solving.plays import CAPPED, NO_WIN

# Why else a verdict is unknown: no frames were found that win, or they are not tried among patrols.
TOO_CLOSE, TOO_FINE = -3, -4
_ADDRESS, _EXACT, _RULES = range(3)  # the parts: of `exact_entry.entry`, its table, the explorer's
_DASHES, _LEAST_CAP = 12, 1000  # the first dash among the frames' moves


@kernel
def _search(
    timing: Ints, grid: Bytes, start: int, first: int, script: Ints, cap: int
) -> tuple[int, int, Floats, Ints]:
    table = part(timing, _EXACT).copy()
    part(table, 0)[CAP] = min(NODE_CAP, max(cap, _LEAST_CAP)) if cap > 0 else NODE_CAP
    like = start, start, np.empty((0, 0)), script
    return call_for(like, part(timing, _ADDRESS)[0], table, grid, start, first, script)


@kernel
def bound(timing: Ints, grid: Bytes, cap: int) -> int:
    """Returns NO_WIN only if not even perfect timing wins; or else CAPPED, or 0."""
    rules, script = unpacked(part(timing, _RULES)), np.empty((0, 2), np.int64)
    start = next_start(rules, grid, NO_CELL)
    while start != NO_CELL:
        win = _search(timing, grid, start, ROUGH, script, cap)[0]
        if win != exact.NO_WIN:
            return CAPPED if win == exact.OUT_OF_ROOM else 0
        start = next_start(rules, grid, start)
    return NO_WIN


def bound_address() -> int:
    """Returns that of `bound`."""
    return address_of(bound, np.zeros(1, np.int64), np.zeros((1, 1), np.uint8), 0)


@kernel
def verdict(timing: Ints, grid: Bytes, cap: int) -> tuple[int, int, Ints]:
    """Returns 0 or why there is no win; the most stops that are made; and the moves of frames.

    They are places in FRAME_MOVES, and have been replayed.
    """
    rules, script = unpacked(part(timing, _RULES)), np.empty((0, 2), np.int64)
    start, none = next_start(rules, grid, NO_CELL), timing[:0]
    if start == NO_CELL:
        return NO_WIN, 0, none
    win, stops, _, _ = _search(timing, grid, start, UNHURT, script, cap)
    if win < 0:
        return NO_WIN if win == exact.NO_WIN else CAPPED, stops, none
    for cell in range(grid.size):
        if rules.traits[grid.flat[cell], PATROL]:
            return TOO_FINE, stops, none
    win, _, spans, nodes = _search(timing, grid, start, FRAMES, script, cap)
    if win <= 0:
        return CAPPED if win == exact.OUT_OF_ROOM else TOO_CLOSE, stops, none
    moves = np.empty(_frames_to(win, spans, nodes, none), np.int64)
    _frames_to(win, spans, nodes, moves)
    if _search(timing, grid, start, FRAMES, script_of(moves), 0)[0] < 0:
        raise RuntimeError("the frames of an exact win do not win")
    return 0, stops, moves


@kernel
def script_of(moves: Ints) -> Ints:
    """Returns the way across, and what is pressed, for each of some places in FRAME_MOVES."""
    script = np.empty((len(moves), 2), np.int64)
    for frame, move in enumerate(moves):
        script[frame, 0] = move % 3 - 1 if move < _DASHES else 0
        script[frame, 1] = move // 3 if move < _DASHES else exact.DASH_LEFT + move - _DASHES
    return script


@lean_kernel
def _frames_to(node: int, spans: Floats, nodes: Ints, moves: Ints) -> int:
    """Returns how many frames lead to a node, and writes them if `moves` is that long."""
    count, x = 0, int((spans[node, exact.CAME_LOW] + spans[node, exact.CAME_HIGH]) / 2)
    while node:
        pressed, shift = nodes[node, exact.PRESSED], spans[node, exact.SHIFT]
        came = int(min(max(x, spans[node, exact.CAME_LOW]), spans[node, exact.CAME_HIGH]))
        before = int(
            min(max(came - shift, spans[node, exact.FROM_LOW]), spans[node, exact.FROM_HIGH])
        )
        key = exact.JUMP if pressed >= exact.KICK_LEFT else pressed
        last = 3 * key + 1 + (0 if shift else came - before)
        last = last if key <= exact.JUMP else _DASHES + key - exact.DASH_LEFT
        for frame in range(abs(x - came) + 1):  # it runs along the ground after the step
            count += 1
            if len(moves):
                moves[len(moves) - count] = last if frame == abs(x - came) else 2 * (x > came)
        node, x = nodes[node, exact.PARENT], before
    return count
