"""Good levels per CPU-second by each method of `generate`, checking included."""

import time
from collections.abc import Sequence
from typing import Any

from pcgrl.generation.stream import LevelStream
from pcgrl.models.shipped import shipped_folder
from pcgrl.models.sources import Source, open_source
from pcgrl.problems import PROBLEMS

FORMAT_VERSION = 1
_ENDLESS = 10**9


def method_speeds(sources: Sequence[str], seconds: str | float) -> dict[str, Any]:
    """Runs each method on each of `sources` for `seconds`, and returns the report."""
    results = []
    for source in [open_source(each) for each in sources or filter(shipped_folder, PROBLEMS)]:
        policy, search, auto = (_speed(source, m, seconds) for m in ("policy", "search", "auto"))
        faster = max(policy, search)
        results.append(
            {
                "source": source.name,
                "policy": policy,
                "search": search,
                "auto": auto,
                "auto_share": auto / faster if faster else None,
            }
        )
    return {"format_version": FORMAT_VERSION, "results": results}


def _speed(source: Source, method: str, seconds: str | float) -> float:
    """Up to the last level, as the time limit cuts a block of attempts short."""
    task = source.task("generate")
    stream = LevelStream(task, source.policy, _ENDLESS, source="", method=method, seconds=seconds)
    stream.compile()
    started = ended = time.process_time()
    for _ in stream:
        ended = time.process_time()
    return stream.made / (ended - started) if stream.made else 0.0
