"""What guided search gains over plain search, with both measured in turns."""

import math
import time
from collections.abc import Iterator
from typing import Any

from pcgrl.core import Level
from pcgrl.engine import Task
from pcgrl.engine.policy import AnyPolicy
from pcgrl.evaluation.variety import Variety
from pcgrl.generation.stream import LevelStream
from pcgrl.problems.guiding.guide import CALLS, Guidance, Trace, new_trace

_WARM_UP_SEED = 2**64 - 2
_SLACK = 20  # times the CPU time: a stream's own limit is in wall time, and runs in both turns


class _Runner:
    """A stream of levels, and what they have cost."""

    def __init__(self, stream: LevelStream, trace: Trace) -> None:
        self.levels: Iterator[Level] | None = iter(stream)
        self.seconds, self._variety, self._trace = 0.0, Variety(), trace

    def take_one(self) -> None:
        began = time.process_time()
        level = next(self.levels, None) if self.levels else None
        self.seconds += time.process_time() - began
        if level:
            self._variety.add(level)
        else:
            self.levels = None

    def figures(self) -> dict[str, Any]:
        made, calls = self._variety.count, int(self._trace.counts[CALLS])
        return {
            "levels": made,
            "levels_per_cpu_second": made / self.seconds,
            "solver_calls_per_level": calls / made if calls and made else None,
            "route_diversity": self._variety.route_diversity,
            "landmark_share": self._variety.landmark_share,
        }


def guided_against_search(
    task: Task,
    policy: AnyPolicy | None,
    guidance: Guidance,
    *,
    levels: int,
    seconds: float,
    seed: int = 0,
) -> dict[str, dict[str, Any]]:
    """Returns the figures of both methods, after so many `levels` or CPU-`seconds` of each."""
    runners = {}
    for method in ("guided", "search"):
        options: dict[str, Any] = {
            "source": "", "seconds": _SLACK * seconds, "method": method, "guidance": guidance,
        }  # fmt: skip
        warm_up = LevelStream(task, policy, 1, seed=_WARM_UP_SEED, **options)
        warm_up.compile()
        list(warm_up)
        trace = new_trace(task.size[::-1], len(task.problem.tiles), 0)
        stream = LevelStream(task, policy, levels, seed=seed, trace=trace, **options)
        runners[method] = _Runner(stream, trace)
    while True:
        behind = min(runners.values(), key=lambda each: each.seconds if each.levels else math.inf)
        if not behind.levels or behind.seconds > seconds:
            return {method: each.figures() for method, each in runners.items()}
        behind.take_one()
