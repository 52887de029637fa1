"""Which mirror images a goal calls for."""

from collections.abc import Iterable

from pcgrl.core import Metric

LEAST_MIRRORED = 90  # per cent. From there on, levels are drawn as mirror images.
FLIPS = {"left_right": 1, "top_bottom": 2, "turned": 3}  # the last is the other two at once


def mirrors_in(metrics: Iterable[Metric]) -> list[Metric]:
    """Returns those of `metrics` whose targets call for mirror images."""
    return [
        each
        for each in metrics
        if each.kind == "symmetry" and each.in_goal and each.target.low >= LEAST_MIRRORED
    ]


def axes_of(flips: int) -> tuple[int, ...]:
    """Returns the axes of a grid that `flips` reverse."""
    return tuple(axis for axis in (0, 1) if flips & 2 >> axis)
