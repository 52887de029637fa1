"""What a guide learns from: the tries of some attempts at one game, each with what it was worth."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints, Singles
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding.guide import Trace

_LARGE_GAIN, _LEAST_GAIN = 0.4, 0.01


class Lesson(NamedTuple):
    """A trace, cut to what it holds. A look's tries lie together, and so do a try's changes."""

    maps: Bytes  # [look, y, x, plane]
    numbers: Singles
    traits: Bytes
    hopes: Singles  # [look]: 1 if its chain met the goal, less what it went on to cost, in levels
    first_tries: Ints  # [look], and one more
    labels: Singles  # [try] = (the worth of its gain, whether it was kept, the log of its cost)
    returns: Singles  # [try]: its look's `hopes`, counted from after the try
    first_changes: Ints  # [try], and one more
    changes: Ints

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return sum(each.nbytes for each in self)


def lesson_in(trace: Trace, width: int, level_cost: float | None = None) -> Lesson:
    """Returns a copy of what `trace` holds. `level_cost` is by default the mean in the trace."""
    looks, count, changes = trace.counts[: g.CALLS]
    tries, maps = trace.tries[:count], trace.maps[:looks]
    look, cost, is_good = (
        tries[:, g.LOOK].astype(int),
        tries[:, g.COST],
        tries[:, g.OUTCOME] == g.GOOD,
    )
    chain_of_look = np.cumsum(trace.begins[:looks])
    chain, chains = chain_of_look[look], looks + 1
    has_won = np.bincount(chain, is_good, chains) > 0
    level_cost = level_cost or cost.sum() / max(0.5, has_won.sum())
    spent, ends = _before(cost), np.cumsum(np.bincount(chain, cost, chains))
    first_tries = _before(np.bincount(look, minlength=looks)).astype(np.int64)

    def worth(chains: Ints, so_far: Floats) -> Singles:
        return np.float32(np.maximum(-1, has_won[chains] - (ends[chains] - so_far) / level_cost))

    is_kept = tries[:, g.OUTCOME] != g.WORSE
    gain = np.where(is_kept, np.maximum(0, tries[:, g.GAIN] - _LEAST_GAIN), 0)
    gain = np.where(is_good, 1, 1 - np.exp(-gain / _LARGE_GAIN))
    labels = np.column_stack([gain, is_kept, np.log(cost / np.median(cost))])
    return Lesson(
        maps.reshape(*maps.shape[:2], width, -1).copy(), trace.numbers[:looks].copy(),
        trace.traits[:looks].copy(), worth(chain_of_look, spent[first_tries[:-1]]), first_tries,
        np.float32(labels), worth(chain, spent[1:]), _before(tries[:, g.CHANGES]).astype(np.int64),
        trace.changes[:changes].astype(np.int32),
    )  # fmt: skip


def _before(amounts: Floats | Ints) -> Floats:
    """Returns the sum before each entry, and then the total."""
    return np.concatenate([[0], np.cumsum(amounts)])


def spans(firsts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """Returns the entries from `firsts[k]` to `firsts[k + 1]` for each chosen k, and whose each is."""
    counts = firsts[chosen + 1] - firsts[chosen]
    owners = np.repeat(np.arange(len(chosen)), counts)
    return np.arange(counts.sum()) + (firsts[chosen] - np.cumsum(counts) + counts)[owners], owners
