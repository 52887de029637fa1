"""Score generated levels with the PCG Benchmark, which must be installed.

python examples/judge.py binary maze
python examples/judge.py zelda zelda
python examples/judge.py sokoban sokoban
"""

import functools
import sys
import time

import numpy as np
import pcg_benchmark

from pcgrl.api import stream_levels

LEVELS = 100
TRIES = 150  # levels that are looked at for each place in the pack
# The benchmark's number for each of our tiles. It has one kind of enemy.
TILES = {"binary": [1, 0], "zelda": [1, 0, 2, 3, 4, 5, 5, 5], "sokoban": [1, 0, 2, 3, 4]}
# Its own goals, where they ask for more than ours.
GOALS = {
    "binary": {"path_length": "28.."},
    "zelda": {"path_length": "18..", "enemies": "2..4"},
    "sokoban": {"solution_length": "10..33"},
}


def targets_for(game, control):
    """Each control within the benchmark's own tolerance, or closer."""
    if game == "binary":
        return {"path_length": (control["path"] - 7, control["path"] + 7)}
    if game == "zelda":
        legs = {"to_key": control["player_key"], "to_door": control["key_door"]}
        return {name: (moves - 2, moves + 2) for name, moves in legs.items()}
    return {"crates": (max(1, control["crates"] - 1), control["crates"] + 1)}


def main(game, source):
    judge = pcg_benchmark.make(f"{game}-v0")
    judge.seed(0)
    controls = [judge.control_space.sample() for _ in range(LEVELS)]

    @functools.cache
    def info(level):
        return judge.info(np.take(TILES[game], level.grid).tolist())

    def routes_differ(earlier, level):
        """The benchmark's own test of a pair, which needs its own solver to find the routes."""
        pair = info(earlier), info(level)
        is_apart = all(judge._problem.diversity(*each) >= 1 for each in (pair, pair[::-1]))
        if not is_apart and stream.attempts >= TRIES:
            stream.interrupt()
        return is_apart and judge.quality(pair[1])[0]

    # Its test of two binary levels is ours: they differ in 40% of their cells.
    apart = 0.4 if game == "binary" else routes_differ
    pack, started = [], time.process_time()
    for seed, control in enumerate(controls):
        targets = GOALS[game] | targets_for(game, {k: int(v) for k, v in control.items()})
        options = {"seed": seed, "targets": targets, "method": "search"}
        stream = stream_levels(source, apart=apart, apart_from=pack, **options)
        stream.runner.block_size = 16  # one level needs few attempts
        made = list(stream)
        if not made:  # a miss is scored, not dropped
            stream = stream_levels(source, apart_from=pack, **options)
            stream.runner.block_size = 16
            made = list(stream)
        pack += made
    seconds = time.process_time() - started
    contents = [np.take(TILES[game], level.grid).tolist() for level in pack]
    quality, diversity, control, *_ = judge.evaluate(contents, controls)
    print(
        f"{source}: quality {quality:.0%}, diversity {diversity:.0%}, "
        f"controllability {control:.0%}, in {seconds:.0f} CPU-seconds"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
