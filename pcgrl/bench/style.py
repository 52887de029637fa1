"""The figures of `--like`, in CPU time: `python -m pcgrl.bench.style GAME FILE...`."""

import sys
import time
from collections.abc import Sequence

import numpy as np

from pcgrl.api import stream_levels
from pcgrl.core.arrays import Bytes
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.measures.patterns import shares_of
from pcgrl.problems.style.patches import RUN

_LEVELS, _SEEDS = 20, 5


def divergence(some: Sequence[Bytes], others: Sequence[Bytes]) -> float:
    """Returns the Jensen-Shannon divergence of the 3x3 patterns of two sets of levels, in bits."""
    (ours, p), (theirs, q) = shares_of(some), shares_of(others)
    _, here, there = np.intersect1d(ours, theirs, return_indices=True)
    p, q = p[here], q[there]
    return float(1 + (p * np.log2(p / (p + q)) + q * np.log2(q / (p + q))).sum() / 2)


def copied_share(levels: Sequence[Bytes], examples: Sequence[Bytes]) -> float:
    """Returns the share of columns that lie in a run of `RUN` which an example has too."""
    known = {e[:, x : x + RUN].tobytes() for e in examples for x in range(e.shape[1] - RUN + 1)}
    copied = {
        (number, column)
        for number, grid in enumerate(levels)
        for x in range(grid.shape[1] - RUN + 1)
        if grid[:, x : x + RUN].tobytes() in known
        for column in range(x, x + RUN)
    }
    return len(copied) / sum(grid.shape[1] for grid in levels)


def style_figures(game: str, *files: str) -> None:
    """Prints the figures of a pack for each method and seed."""
    for method in ("auto", "search"):
        for seed in range(_SEEDS):
            stream = stream_levels(game, _LEVELS, like=files, method=method, seed=seed)
            stream.compile()
            started, problem = time.process_time(), stream.task.problem
            grids = [level.grid for level in stream]
            assert isinstance(problem, Styled)
            print(
                f"{method}, seed {seed}: {len(grids)} in {time.process_time() - started:.2f} s, "
                f"divergence {divergence(grids, problem.examples):.3f}, "
                f"{copied_share(grids, problem.examples):.0%} of columns in copied runs"
            )


if __name__ == "__main__":
    style_figures(*sys.argv[1:])
