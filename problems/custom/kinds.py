"""The kinds of metric that a game file may name, and the `Metric` that an entry becomes."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

from pcgrl.core import Metric, Range
from pcgrl.core.metric import ANY
from pcgrl.problems.custom import measures
from pcgrl.problems.custom.schema import MetricEntry

ONE, _ALL = Range(1, 1), Range(100, 100)


class Kind(NamedTuple):
    """What a metric of one kind has, unless its entry says otherwise."""

    number: int  # in the kernel of `measures`
    weight: float
    target: Range
    scales_with: Literal["length", "area"] | None = None


KINDS = {
    "count": Kind(measures.COUNT, 2, ANY, "area"),
    "regions": Kind(measures.REGIONS, 3, ONE),
    "route": Kind(measures.ROUTE, 0.5, Range(1), "length"),
    "jumps": Kind(measures.JUMPS, 1, ANY, "length"),
    "nearest": Kind(measures.NEAREST, 1, ANY, "length"),
    "longest_path": Kind(measures.LONGEST_PATH, 1, Range(1), "length"),
    "on_ground": Kind(measures.ON_GROUND, 0.2, _ALL),
    "reachable": Kind(measures.REACHABLE, 0.03, _ALL),
    "symmetry": Kind(measures.ACROSS, 0.5, _ALL),
    "needs": Kind(measures.ELSEWHERE, 4, ANY),
    "dead_ends": Kind(measures.ELSEWHERE, 0.2, Range(0, 0)),
    "detour": Kind(measures.ELSEWHERE, 0.5, Range(1), "length"),
    "in_doorway": Kind(measures.ELSEWHERE, 0.05, _ALL),
}
_SEARCHED = ("route", "jumps", "nearest", "needs", "dead_ends", "reachable", "detour")


def metric_of(name: str, entry: MetricEntry) -> Metric:
    """Returns the metric that an entry of `[metrics]` describes."""
    kind, tiles = KINDS[entry.kind], tuple(dict.fromkeys(entry.tiles or entry.to or entry.through))
    usual = Range(len(tiles), len(tiles)) if entry.kind == "needs" else kind.target
    target = usual if entry.target is None else Range.parse(entry.target)
    is_landmark = entry.kind == "count" and target == ONE
    metric = Metric(
        name,
        target,
        kind.weight + is_landmark if entry.weight is None else entry.weight,
        entry.in_goal,
        None if is_landmark or entry.target is None else kind.scales_with,
        counts=tuple(entry.tiles) if entry.kind == "count" else (),
        is_percent=kind.target == _ALL,
        zero_is_none=entry.kind in ("route", "nearest", "longest_path"),
        kind=entry.kind,
        tiles=tiles,
        from_tiles=tuple(entry.from_),
        may_be_unknown=entry.kind in _SEARCHED,
    )
    if kind.scales_with and not is_landmark and entry.in_goal and target.low > 1:
        most = 1.3 * target.high if math.isfinite(target.high) else 1.7 * target.low
        return replace(metric, spread=(math.ceil(0.6 * target.low), math.ceil(most)))
    return metric
