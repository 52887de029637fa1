"""Draws the candidates from which a guide picks the designer's next edit."""

import math

import numpy as np

from pcgrl.core.arrays import Cells
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.builders.placing import copy
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.chain import Chain, Plan
from pcgrl.problems.design.edits import edit, landing, move, one_of, pair, tile_at
from pcgrl.problems.guiding.choosing import offer, pick, promise_of_move, wanted
from pcgrl.problems.guiding.guide import SIFTED, UNGUIDED, Guide, Head, Pool

_USUAL, _SIFTED, _PAIR = range(3)  # the ways of drawing
_ANY_WAY, _MEMORY, _IN_VAIN, _DRAWS = 0.3, 0.6, 0.3, 8
_REACHED_SHARE = 0.8


@kernel
def choose(plan: Plan, chain: Chain, guide: Guide) -> bool:
    """Makes the trial the edit that the guide likes best, and returns whether there was one.

    Most candidates are drawn in the way that has lately given the best.
    """
    grid, pool, count = chain.grid, guide.pool, wanted(guide, chain.grid)
    if uniform(chain.streams, 0) < guide.habits[UNGUIDED]:  # or it would never see what it dislikes
        return edit(plan, chain)
    pieces, found, merits = np.empty(grid.size, np.int32), 0, pool.merits
    for cell in range(grid.size if guide.habits[SIFTED] else 0):
        if plan.tiles[grid.flat[cell], c.KIND] >= c.PIECE and not plan.locks[cell]:
            pieces[found], found = cell, found + 1
    ways = _PAIR + int(plan.tiles[:, c.IS_CARRIED].max())
    for _ in range(count):
        way = below(chain.streams, 0, ways)
        for other in range(0 if uniform(chain.streams, 0) < _ANY_WAY else ways):
            way = other if merits[other] > merits[way] else way
        score = merits[way] - _IN_VAIN
        for _ in range(_DRAWS):
            copy(grid, chain.trial)
            if way == _SIFTED:
                sifted = int(guide.habits[SIFTED])
                is_edited = _sift(plan, chain, guide.head, pool, pieces[:found], sifted)
            else:
                is_edited = pair(plan, chain) if way == _PAIR else edit(plan, chain)
            if is_edited:
                offered = offer(guide.head, pool, guide.marks, guide.habits, grid, chain.trial)
                score = score if math.isnan(offered) else offered
                break
        merits[way] = _MEMORY * merits[way] + (1 - _MEMORY) * score
    return pick(pool, guide.marks, chain.trial)


@large_lean_kernel
def _sift(plan: Plan, chain: Chain, head: Head, pool: Pool, pieces: Cells, count: int) -> bool:
    """Makes the most promising of so many random moves of a counted tile."""
    grid, streams, floor = chain.trial, chain.streams, plan.settings[c.FLOOR]
    best, origin, place = -math.inf, -1, -1
    for _ in range(count if len(pieces) else 0):
        piece = int(np.int64(pieces[below(streams, 0, len(pieces))]))
        is_aimed, tile = uniform(streams, 0) < _REACHED_SHARE, tile_at(grid, piece)
        cell = one_of(chain, c.REACHED) if is_aimed else below(streams, 0, grid.size)
        y, x = divmod(cell, grid.shape[1])
        cell += (landing(plan, grid, x, y, tile) - y) * grid.shape[1]
        if grid.flat[cell] == floor and not plan.locks[cell]:
            score = promise_of_move(head, pool, tile, piece, cell, floor)
            if score > best:
                best, origin, place = score, piece, cell
    return origin >= 0 and move(plan, grid, origin, tile_at(grid, origin), place)
