"""What a guide learns from: the tries of some attempts at one game, each with what it was worth."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Singles
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding.guide import Trace

_LEAST_GAIN = 0.01
_OF_THE_GAIN = 0.3  # is kept beside what a try saves, which is only an estimate


class Lesson(NamedTuple):
    """A trace, cut to what it holds. A look's tries lie together, and so do a try's changes."""

    maps: Bytes  # [look, y, x, plane]
    numbers: Singles
    traits: Bytes
    hopes: Singles  # [look]: 1 if its chain met the goal, less what it went on to cost, in levels
    foreseen: Singles  # [look]: what the guide took that to be
    first_tries: Ints  # [look], and one more
    labels: Singles  # [try] = (the worth of its gain, whether it was kept, the log of its cost)
    leads_on: Flags  # [try]: whether it was a gain that met the goal, or led to the next look
    first_changes: Ints  # [try], and one more
    changes: Ints
    episodes: Floats  # [start] = (whether it met the goal, its first look's hope, tries, edits)

    def priced(self) -> "Lesson":
        """Returns it with each gain replaced by the share of a level's cost that the try saved."""
        hopes = self.foreseen
        look = np.repeat(np.arange(len(hopes)), np.diff(self.first_tries))
        labels, before = self.labels.copy(), hopes[look]
        after = np.where(labels[:, 0] == 1, 1, np.append(hopes[1:], 0)[look])
        labels[:, 0] = np.clip(_OF_THE_GAIN * labels[:, 0] + self.leads_on * (after - before), 0, 1)
        return self._replace(labels=labels)

    def tries_at(self, looks: Ints) -> Ints:
        """Returns how many tries each of `looks` had."""
        return self.first_tries[looks + 1] - self.first_tries[looks]

    def some(self, random: np.random.Generator, count: int) -> tuple["Lesson", Ints]:
        """Returns the lesson, with so many of its looks."""
        return self, random.integers(len(self.maps), size=count)

    def all(self) -> tuple["Lesson", Ints]:
        """Returns the lesson, with all its looks."""
        return self, np.arange(len(self.maps))

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return sum(each.nbytes for each in self)


def lesson_in(trace: Trace, width: int) -> Lesson:
    """Returns a copy of what `trace` holds."""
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
    level_cost = cost.sum() / max(0.5, has_won.sum())
    spent, ends = _before(cost), np.cumsum(np.bincount(chain, cost, chains))
    first_tries = _before(np.bincount(look, minlength=looks)).astype(np.int64)

    def worth(chains: Ints, so_far: Floats) -> Singles:
        cost_to_come = (ends[chains] - so_far) / level_cost
        return np.asarray(np.maximum(-1, has_won[chains] - cost_to_come), np.float32)

    is_kept = tries[:, g.OUTCOME] != g.WORSE
    gain = np.where(is_kept, np.maximum(0, tries[:, g.GAIN] - _LEAST_GAIN), 0)
    gain = np.where(is_good, 1, np.minimum(1, gain))
    is_last = np.arange(count) + 1 == first_tries[look + 1]
    goes_on = np.append(np.diff(chain_of_look) == 0, False)[look]
    leads_on = is_good | (is_last & goes_on & (gain + _LEAST_GAIN > g.WORTH_A_LOOK))
    labels = np.column_stack([gain, is_kept, np.log(0.25 + cost / np.median(cost))])
    hopes, ended = worth(chain_of_look, spent[first_tries[:-1]]), np.unique(chain)[:-1]
    firsts, kept = np.searchsorted(chain_of_look, ended), np.bincount(chain, is_kept)
    episodes = np.column_stack(
        [has_won[ended], hopes[firsts], np.bincount(chain)[ended], kept[ended]]
    )
    return Lesson(
        maps.reshape(*maps.shape[:2], width, -1).copy(), trace.numbers[:looks].copy(),
        trace.traits[:looks].copy(), hopes, trace.hopes[:looks].copy(), first_tries,
        labels.astype(np.float32), leads_on, _before(tries[:, g.CHANGES]).astype(np.int64),
        trace.changes[:changes].astype(np.int32), episodes,
    )  # fmt: skip


def _before(amounts: Floats | Ints) -> Floats:
    """Returns the sum before each entry, and then the total."""
    return np.concatenate([[0], np.cumsum(amounts)])


def spans(firsts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """Returns `range(firsts[k], firsts[k + 1])` for each chosen k, joined; and whose each is."""
    counts = firsts[chosen + 1] - firsts[chosen]
    owners = np.repeat(np.arange(len(chosen)), counts)
    return np.arange(counts.sum()) + (firsts[chosen] - np.cumsum(counts) + counts)[owners], owners
