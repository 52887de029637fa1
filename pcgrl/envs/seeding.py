"""Ties Gymnasium's `np_random` to the engine's random streams."""

import marshal
import secrets
from collections.abc import Sequence

import numpy as np
from gymnasium.utils import seeding

from pcgrl.core.arrays import Ints
from pcgrl.core.errors import checked_seed
from pcgrl.engine import Engine
from pcgrl.kernels.streams import seeded_streams


class Seeded:
    """Compiled code cannot draw from `np_random`, so the streams begin anew whenever it changes."""

    engine: Engine
    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    def _seed(self, seed: int | None, first: int = 0, rows: Ints | slice = slice(None)) -> None:
        """Row k takes the stream `first + k` of `seed`, or of a random seed."""
        seed = secrets.randbits(63) if seed is None else checked_seed(seed)
        self._np_random, self._np_random_seed = seeding.np_random(seed)
        self._restart_streams(seed, first, rows)

    def _seed_each(self, seeds: Sequence[int | None], rows: Ints) -> None:
        """Each row is seeded as a single env would be. A row whose seed is None goes on."""
        given = {row: checked_seed(seeds[row]) for row in rows.tolist() if seeds[row] is not None}
        if given:
            self._seed(next(iter(given.values())), rows=rows[:0])
        for row, seed in given.items():
            self.engine.streams[row] = seeded_streams(seed, 0, 1)[0]

    def _follow_np_random(self, first: int = 0) -> None:
        """Call it before starts are drawn."""
        if self._np_random is not None and self._mark() != self._last_mark:
            self._restart_streams(int(self._np_random.integers(2**63)), first, slice(None))

    def _restart_streams(self, seed: int, first: int, rows: Ints | slice) -> None:
        self.engine.streams[rows] = seeded_streams(seed, first, self.engine.count)[rows]
        self._last_mark = self._mark()

    def _mark(self) -> object:
        # As bytes, because some generators keep their state in arrays.
        random = self._np_random
        return random, random and marshal.dumps(dict(random.bit_generator.state), 2)
