"""The published maze task: from noise, make one region and lengthen the path by 20."""

from types import MappingProxyType

from pcgrl.core import Metric, Range
from pcgrl.problems.games.maze import MazeRules
from pcgrl.problems.starts.noise import AnyDensity


class Binary(MazeRules):
    """The maze's rules, with gym-pcgrl's starts and goal."""

    name = "binary"
    summary = "published task: connect noise and lengthen its path"
    version = 2
    metrics_added = MappingProxyType({2: ("stray_cells",)})
    starts = AnyDensity()
    metrics = (
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid",)),
        Metric(
            "path_length", Range(20), scales_with="length", from_start=True, spread=(20, 70), legs=1
        ),
        # Without it, nothing rewards filling in a region until its last cell.
        Metric("stray_cells", Range(0, 0), weight=0.7, in_goal=False),
    )
