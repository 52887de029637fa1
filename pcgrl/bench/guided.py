"""Guided search against search: `python -m pcgrl.bench.guided SECONDS SOURCE[,KEY=VALUE]...`.

A KEY is `size`, a metric, or the `game` of a run whose rules are in Python. Each of three seeds
gives each method so many CPU-seconds.
"""

import sys
from statistics import median
from typing import Any

from pcgrl.evaluation.guiding import guided_against_search
from pcgrl.generation.preparing import source_and_task
from pcgrl.models.guide import general_guide

_SEEDS, _ENDLESS = 3, 10**6


def compared(source: str, asked: dict[str, str], seconds: float) -> str:
    """Returns a line of medians: each figure by guided search, and then by search."""
    options: dict[str, Any] = {key: asked.pop(key, None) for key in ("size", "game")}
    found, task = source_and_task(source, options | {"targets": asked}, "generate")
    guidance = (found.guide or general_guide()).guidance
    runs = [
        guided_against_search(
            task, found.policy, guidance, levels=_ENDLESS, seconds=seconds, seed=seed
        )
        for seed in range(_SEEDS)
    ]
    speeds = [[run[method]["levels_per_cpu_second"] for method in run] for run in runs]
    said = [f"{median(guided / (search or float('nan')) for guided, search in speeds):.2f} times"]
    for name in runs[0]["guided"]:
        both = (median(run[method][name] or 0 for run in runs) for method in runs[0])
        said.append("{} {:.3g}, {:.3g}".format(name, *both))
    return "; ".join(said)


if __name__ == "__main__":
    for name, *words in (each.split(",") for each in sys.argv[2:]):
        wanted = dict(word.split("=") for word in words)
        print(name, *words, compared(name, wanted, float(sys.argv[1])), flush=True)
