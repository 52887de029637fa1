"""Times `--rooms`, in CPU time: `python -m pcgrl.bench.rooms examples`."""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from pcgrl.api import stream_levels
from pcgrl.problems.assembly.game import rooms_in

_JOBS: list[tuple[str, str, int, dict[str, Any]]] = [
    ("vault.toml", "rooms/dungeon.txt", 100, {"size": "48x36"}),
    ("vault.toml", "rooms/dungeon.txt", 100, {"size": "36x28", "targets": {"rooms": 12}}),
    ("vault.toml", "rooms/dungeon.txt", 100, {"size": "48x36", "targets": {"rooms": 12}}),
    ("vault.toml", "rooms/dungeon.txt", 3, {"size": "130x100", "targets": {"rooms": 100}}),
    ("rooms/mine.toml", "rooms/mine.txt", 100, {"targets": {"rooms": 16}}),
]


def assembled(game: Path, rooms: Path, count: int, **options: Any) -> str:
    """Returns a line of figures for so many levels, from reading the rooms to the last proof."""
    list(stream_levels(game, 1, rooms=rooms, seed=1, mirror=True, **options))  # to compile
    began = time.process_time()
    levels = list(stream_levels(game, count, rooms=rooms, seed=0, mirror=True, **options))
    seconds, shares = time.process_time() - began, []
    for level in levels:
        is_inside, is_floor = np.zeros(level.grid.shape, bool), level.grid == level.problem.floor
        for room, place in rooms_in(level):
            is_inside[place.box(room)] = True
        shares.append(is_inside[is_floor].mean())
    return (
        f"{len(levels)} levels of {levels[0].size}, with "
        f"{np.mean([level.metrics['rooms'] for level in levels]):.0f} rooms, in {seconds:.1f} s; "
        f"{np.mean(shares):.0%} of the floor is in rooms, and at least {min(shares):.0%}"
    )


if __name__ == "__main__":
    for game, rooms, count, options in _JOBS:
        folder = Path(sys.argv[1])
        print(f"{game}: {assembled(folder / game, folder / rooms, count, **options)}", flush=True)
