"""How different a generator's good levels are from one another."""

from collections import Counter

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Flags

MOST_ROUTES = 1000  # every pair is compared


class Variety:
    """Measures the levels that are added. A figure is None while there are too few for it."""

    def __init__(self) -> None:
        self.count = 0
        self._fingerprints: set[bytes] = set()
        self._routes: list[Flags] = []
        self._landmarks: Counter[tuple[int, int]] = Counter()  # (tile, cell) -> levels

    def add(self, level: Level) -> None:
        """Counts one more level."""
        self.count += 1
        self._fingerprints.add(level.fingerprint())
        for number, tile in enumerate(level.problem.tiles):
            if tile.unique:
                cells = np.flatnonzero(level.grid == number).tolist()
                self._landmarks.update((number, cell) for cell in cells)
        if len(self._routes) < MOST_ROUTES and (solution := level.verdict.solution):
            route = np.zeros(level.grid.shape, bool)
            xs, ys = zip(*solution.cells, strict=True)
            route[ys, xs] = True
            self._routes.append(route.ravel())

    @property
    def distinct(self) -> float | None:
        """The share that remains after removing repeats, mirror images and rotations."""
        return len(self._fingerprints) / self.count if self.count else None

    @property
    def landmark_share(self) -> float | None:
        """The largest share of levels that have one landmark on one and the same cell."""
        return max(self._landmarks.values()) / self.count if self._landmarks else None

    @property
    def route_diversity(self) -> float | None:
        """The mean Jaccard distance between the sets of cells that two solutions visit."""
        if len(self._routes) < 2:
            return None
        routes = np.array(self._routes, np.float32)
        shared = routes @ routes.T
        either = shared.diagonal()[:, None] + shared.diagonal() - shared
        return float((1 - shared / either).sum(dtype=float) / (len(routes) * (len(routes) - 1)))
