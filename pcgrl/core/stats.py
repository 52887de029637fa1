"""The stats channel: named numbers from anywhere in an env, for whoever reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pcgrl.core.arrays import Floats
from pcgrl.core.errors import InputError, one_of

AGGREGATIONS = ("average", "sum", "histogram", "latest")
HISTOGRAM_VALUES = 10_000  # a histogram keeps this many of its newest values


@dataclass
class _Stat:
    aggregation: str
    total: float = 0.0
    count: int = 0
    newest: Floats = field(default_factory=lambda: np.zeros(0))

    def add(self, total: float, count: int, newest: Floats) -> None:
        self.total, self.count = self.total + total, self.count + count
        if self.aggregation == "histogram":
            self.newest = np.concatenate([self.newest, newest])[-HISTOGRAM_VALUES:]
        elif self.aggregation == "latest" and count:
            self.newest = newest[-1:].copy()

    def value(self) -> float | Floats:
        if self.aggregation == "histogram":
            return self.newest
        if self.aggregation == "latest":
            return float(self.newest[0])
        return self.total / self.count if self.aggregation == "average" else self.total


class Stats:
    """Gathers reports until they are collected. Its memory is bounded if they never are."""

    def __init__(self, first_rank: int = 0) -> None:
        self.first_rank = first_rank  # the rank of row 0
        self._stats: dict[str, _Stat] = {}
        self._tallies: list[tuple[Sequence[str], Floats]] = []

    def report(
        self,
        name: str,
        value: ArrayLike,
        aggregation: str = "average",
        rows: ArrayLike | None = None,
    ) -> None:
        """Records `value` under `name`. It is a number, or one for each of `rows` (0, 1, ...).

        `aggregation` is average, sum, histogram or latest. The last keeps only rank 0's value, so
        that workers do not overwrite each other. Raises InputError if a value is not finite, or if
        `name` was reported with another aggregation.
        """
        stat, values = self._stat(name, aggregation), finite_numbers(f"stat {name!r}", value)
        if stat.aggregation == "latest":
            ranks = self.first_rank + (np.arange(len(values)) if rows is None else np.ravel(rows))
            values = np.broadcast_to(values, ranks.shape)[ranks == 0]
        stat.add(float(values.sum()), len(values), values)

    def tally(self, names: Sequence[str]) -> Floats:
        """Returns an array for kernels, which add to each name's sum, and 1 to the last entry."""
        self._tallies.append((names, np.zeros(len(names) + 1)))
        return self._tallies[-1][1]

    def read(self) -> dict[str, float | Floats]:
        """Returns the stats since the last `collect`, by name. A histogram is an array."""
        self._fold_tallies()
        return {name: stat.value() for name, stat in self._stats.items() if stat.count}

    def collect(self) -> dict[str, float | Floats]:
        """Returns what `read` does, and starts afresh."""
        return self.take().read()

    def take(self) -> "Stats":
        """Moves the reports into a new Stats and returns it, to be sent to another process."""
        self._fold_tallies()
        taken = Stats(self.first_rank)
        taken._stats = self._stats
        self._stats = {name: _Stat(stat.aggregation) for name, stat in taken._stats.items()}
        return taken

    @classmethod
    def merged(cls, workers: Sequence["Stats"]) -> "Stats":
        """Returns the combined reports of `workers`, which are in order of rank."""
        merged = cls()
        for rank, worker in enumerate(workers):
            merged.absorb(worker, latest=rank == 0)
        return merged

    def absorb(self, other: "Stats", *, latest: bool = False) -> None:
        """Adds another worker's reports. Its "latest" stats count only if `latest` is true."""
        other._fold_tallies()
        for name, stat in other._stats.items():
            if latest or stat.aggregation != "latest":
                self._stat(name, stat.aggregation).add(stat.total, stat.count, stat.newest)

    def _stat(self, name: str, aggregation: str) -> _Stat:
        if name not in self._stats:
            self._stats[checked_name("stat", name)] = _Stat(
                one_of("aggregation", aggregation, AGGREGATIONS)
            )
        stat = self._stats[name]
        if stat.aggregation != aggregation and stat.aggregation != one_of(
            "aggregation", aggregation, AGGREGATIONS
        ):
            raise InputError(f"stat {name!r} is a {stat.aggregation}, not a {aggregation}")
        return stat

    def _fold_tallies(self) -> None:
        for names, sums in self._tallies:
            *totals, count = sums.tolist()
            sums[:] = 0
            for name, total in zip(names, totals, strict=True):
                self._stat(name, "average").add(total, int(count), sums[:0])


def checked_name(kind: str, name: object) -> str:
    """Returns the name of a stat or term. Raises InputError unless it is printable text."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"a {kind}'s name must be printable text; got {name!r}")
    return name


def finite_numbers(what: str, value: ArrayLike) -> Floats:
    """Returns `value` as flat floats. Raises InputError about `what` if one is not finite."""
    numbers = np.ravel(value)
    if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
        raise InputError(f"{what} must be finite numbers; got {value!r}")
    return numbers.astype(np.float64)
