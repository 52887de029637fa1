"""The goal of a level, at any size and under any targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from pcgrl.core.metric import ANY, Metric, Range
from pcgrl.core.size import Size


class _Measured(Protocol):
    win_metric: str

    def metrics_at(self, size: Size) -> tuple[Metric, ...]: ...


def metrics_with_targets(
    problem: _Measured, size: Size, targets: Mapping[str, Range]
) -> tuple[Metric, ...]:
    """Returns the metrics at `size`, with `targets` in the goal in place of their own ranges.

    Levels and the engine both take their goals from here. A distance of 0 means that there is
    no way, so it is not a short one: "at most 45" becomes 1..45.
    """
    metrics = []
    for metric in problem.metrics_at(size):
        if metric.name in targets:
            metric = replace(metric, target=targets[metric.name], in_goal=True, from_start=False)
        low, high = metric.target
        needs_a_way = metric.name == problem.win_metric or (metric.zero_is_none and low < 0)
        if needs_a_way and low < 1 <= high and metric.target != ANY and not metric.from_start:
            metric = replace(metric, target=Range(1, high))
        elif metric.may_be_unknown and low < 0 and metric.target != ANY:
            metric = replace(metric, target=Range(0, high))
        metrics.append(metric)
    return tuple(metrics)


def goal_of(metrics: Sequence[Metric]) -> dict[str, Range]:
    """Returns the ranges that a good level must lie in, by the metric's name."""
    return {each.name: each.target for each in metrics if each.in_goal and each.target != ANY}


def scaled_metrics(metrics: Sequence[Metric], size: Size, default: Size) -> tuple[Metric, ...]:
    """Returns `metrics` with their targets scaled from the size `default` to `size`."""
    ratios = {"length": (sum(size), sum(default)), "area": (size.cells, default.cells)}
    return tuple(_scaled(m, *ratios[m.scales_with]) if m.scales_with else m for m in metrics)


def _scaled(metric: Metric, new: int, default: int) -> Metric:
    def scaled(end: Any) -> Any:
        if metric.fractional or not metric.target.is_whole:
            return end * new / default
        if end < 0:
            return -scaled(-end)
        return max(1, end * new // default) if 0 < end < math.inf else end

    spread = metric.spread and (scaled(metric.spread[0]), scaled(metric.spread[1]))
    return replace(metric, target=Range(*map(scaled, metric.target)), spread=spread)
