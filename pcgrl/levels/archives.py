"""An archive: a map of two metrics, cut into bins, with one level in each."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL.Image import Image

from pcgrl.core import InputError, Level, Problem, Range
from pcgrl.core.errors import one_of, whole_number
from pcgrl.core.metric import UNKNOWN, Targets, shown
from pcgrl.drawing.frames import png_bytes
from pcgrl.drawing.maps import draw_map

Bin = tuple[int, int]  # (column, row), each from the low end of its metric
MAX_BINS = 100


class Axis(NamedTuple):
    """A metric, with its range cut into equal parts."""

    name: str
    parts: list[Range]

    @classmethod
    def of(cls, problem: Problem, name: str, whole: Range, bins: int) -> "Axis":
        """A whole metric with fewer values than `bins` has a part for each value."""
        low, length = whole.low, whole.high - whole.low
        if math.isinf(length):
            raise InputError(f"--over needs both ends, as in {name}=20..60; got {whole}")
        if name in problem.fractional_metrics:
            inner = (
                round(low + length * part / bins, 12) for part in range(1, bins * (length > 0))
            )
            return cls(name, [Range(*e) for e in itertools.pairwise([low, *inner, whole.high])])
        bins = min(bins, values := int(length) + 1)
        ends = [int(low) - (-values * part // bins) for part in range(bins + 1)]
        return cls(name, [Range(first, past - 1) for first, past in itertools.pairwise(ends)])

    @property
    def whole(self) -> Range:
        """The range of all its parts."""
        return Range(self.parts[0].low, self.parts[-1].high)

    def label(self, place: int) -> str:
        """Returns one of the parts, as short text."""
        return "..".join(dict.fromkeys(map(shown, self.parts[place])))


class Archive:
    """The best level that has been found for each bin. Iterate over it for the levels.

    Attributes:
        axes: The metric across, and the one up the map. Each has a `name`, and `parts`.
        best: The metric that a bin's level is chosen by, with - in front for the lowest; or None.
        bins: The levels, by (column, row).
        shortfall: Why it has no level, or why the search was cut short; or None.
        path: Where its levels were saved, or None.
    """

    shortfall: str | None = None
    path: Path | None = None

    def __init__(
        self, problem: Problem, over: Targets, bins: int | Sequence[int], best: str | None = None
    ) -> None:
        ranges = problem.parse_targets(over)
        if len(ranges) != 2:
            raise InputError(f"give --over for two different metrics; got {len(ranges)}")
        counts = bins if isinstance(bins, tuple | list) and len(bins) == 2 else (bins, bins)
        self.axes = [
            Axis.of(problem, name, whole, whole_number("bins", count, 1, MAX_BINS))
            for (name, whole), count in zip(ranges.items(), counts, strict=True)
        ]
        self.sign = -1 if str(best).startswith("-") else 1
        self.quality_metric = best and one_of(
            "metric", str(best).removeprefix("-"), problem.metric_names
        )
        self.best = self.quality_metric and "-" * (self.sign < 0) + self.quality_metric
        searched = {metric.name for metric in problem.metrics if metric.may_be_unknown}
        self._may_be_unknown = searched & {self.quality_metric}
        self.bins: dict[Bin, Level] = {}

    @classmethod
    def of(cls, levels: Sequence[Level]) -> "Archive | None":
        """Returns the archive that `levels` were saved from, or None if they are not of one."""
        try:
            said = [level.details["archive"] for level in levels]
            maps = [(each["over"], each["bins"], each["best"]) for each in said]
            archive = cls(levels[0].problem, *maps[0])
            archive.bins = {
                tuple(each["bin"]): level for each, level in zip(said, levels, strict=True)
            }
        except (KeyError, TypeError, InputError):
            return None
        is_one = maps.count(maps[0]) == len(archive) == len(levels)
        return archive if is_one and archive.bins.keys() <= set(archive.places) else None

    @property
    def shape(self) -> tuple[int, int]:
        """Its columns and rows."""
        return len(self.axes[0].parts), len(self.axes[1].parts)

    @property
    def places(self) -> list[Bin]:
        """Every bin, filled or not."""
        return list(itertools.product(range(self.shape[0]), range(self.shape[1])))

    @property
    def coverage(self) -> float:
        """The share of the bins that have a level."""
        return len(self) / math.prod(self.shape)

    @property
    def qd_score(self) -> float:
        """The sum of the levels' qualities: their `best` metric with its sign, or else 1."""
        return sum(self.quality(level.metrics) for level in self)

    def quality(self, metrics: Mapping[str, float]) -> float:
        """Returns what a level with these metrics adds to the QD score."""
        return self.sign * metrics[self.quality_metric] if self.quality_metric else 1

    def place_for(self, metrics: Mapping[str, float]) -> Bin | None:
        """Returns the bin of a level with these metrics, if it would fill or improve that."""
        is_unknown = any(metrics[name] == UNKNOWN for name in self._may_be_unknown)
        if is_unknown or not all(axis.whole.holds(metrics[axis.name]) for axis in self.axes):
            return None
        column, row = (
            bisect_right(parts, metrics[name], key=lambda part: part.low) - 1
            for name, parts in self.axes
        )
        held = self.bins.get((column, row))
        is_better = held is None or self.quality(metrics) > self.quality(held.metrics)
        return (column, row) if is_better else None

    def add(self, level: Level) -> None:
        """Puts `level` in its bin, if that is empty or has a worse one."""
        if place := self.place_for(level.metrics):
            over = {axis.name: str(axis.whole) for axis in self.axes}
            said = {"bin": list(place), "over": over, "bins": list(self.shape), "best": self.best}
            self.bins[place] = kept = replace(level, details={**level.details, "archive": said})
            known = ("metrics", "verdict", "goal_met")  # a noisy metric would come out otherwise
            vars(kept).update({name: getattr(level, name) for name in known})

    def report(self) -> dict[str, Any]:
        """Returns what `pcgrl explore --json` prints."""
        return {
            "format_version": 1,
            "over": {name: list(map(str, parts)) for name, parts in self.axes},
            "best": self.best,
            "bins": math.prod(self.shape),
            "filled": len(self),
            "coverage": self.coverage,
            "qd_score": self.qd_score,
        }

    def caption(self, level: Level) -> str:
        """Returns the value of the level's `best` metric, as text."""
        return shown(level.metrics[self.quality_metric]) if self.quality_metric else ""

    def picture(self) -> Image:
        """Draws the map, with the level in each bin. Raises InputError if it has none."""
        if not self.bins:
            raise InputError("the archive has no level to draw")
        across, up = (
            (axis.name, list(map(axis.label, range(len(axis.parts))))) for axis in self.axes
        )
        levels = {place: (level, self.caption(level)) for place, level in self.bins.items()}
        title = f"{self}; under each level, its {self.quality_metric}" if self.best else str(self)
        return draw_map(levels, across, up, title)

    def _repr_png_(self) -> bytes | None:
        return png_bytes(self.picture()) if self.bins else None

    def __len__(self) -> int:
        return len(self.bins)

    def __iter__(self) -> Iterator[Level]:
        return (self.bins[place] for place in sorted(self.bins))

    def __str__(self) -> str:
        filled = f"{len(self):,} of {math.prod(self.shape):,} bins"
        return f"coverage {self.coverage:.1%} ({filled}), QD score {shown(self.qd_score)}"
