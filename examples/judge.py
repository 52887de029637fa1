"""Score generated levels with the PCG Benchmark, which must be installed.

python examples/judge.py binary maze
python examples/judge.py zelda zelda
python examples/judge.py sokoban sokoban
python examples/judge.py loderunnertile examples/loderunner.py
python examples/judge.py smbtile examples/runner.py
"""

import functools
import itertools
import runpy
import sys
import time

import numpy as np
import pcg_benchmark

from pcgrl import get_problem
from pcgrl.api import stream_levels

LEVELS = 100
TRIES = 150  # levels that are looked at for each place in the pack
APART_PUZZLES = 99
# The benchmark's number for each of our tiles. It has one kind of enemy.
TILES = {"binary": [1, 0], "zelda": [1, 0, 2, 3, 4, 5, 5, 5], "sokoban": [1, 0, 2, 3, 4]}
TILES["smbtile"] = [0, 1, 7, 3, 4, 6, 5]
TILES["loderunnertile"] = [1, 0, 2, 3, 4, 5, 6]


class Judge:
    """The benchmark's tests of our levels."""

    def __init__(self, game):
        self.game, self.benchmark = game, pcg_benchmark.make(f"{game}-v0")
        self.benchmark.seed(0)
        self.controls = [self.benchmark.control_space.sample() for _ in range(LEVELS)]
        self.info = functools.cache(lambda level: self.benchmark.info(self.content(level)))

    def content(self, level):
        rows = np.take(TILES[self.game], level.grid).tolist()
        return rows + rows[-1:] * (self.game == "smbtile")  # whose ground is two rows thick

    def is_good(self, level):
        return self.benchmark.quality(self.info(level))[0]

    def differ(self, first, second):
        """Its own test of a pair, which needs its own solver to find the routes."""
        pair = self.info(first), self.info(second)
        return all(self.benchmark._problem.diversity(*each) >= 1 for each in (pair, pair[::-1]))


def targets_for(game, control):
    """The benchmark's goal, and each control within its tolerance, or closer."""
    if game == "binary":
        return {"path_length": (control["path"] - 7, control["path"] + 7)}
    legs = {"to_key": control["player_key"], "to_door": control["key_door"]}
    ranges = {name: (moves - 2, moves + 2) for name, moves in legs.items()}
    return {"path_length": "18..", "enemies": "2..4"} | ranges


def steered_pack(judge, source):
    """Makes a level for each control in turn, apart from those before it."""

    def routes_differ(earlier, level):
        is_apart = judge.differ(earlier, level)
        if not is_apart and stream.attempts >= TRIES:
            stream.interrupt()
        return is_apart and judge.is_good(level)

    # Its test of two binary levels is ours: they differ in 40% of their cells.
    apart, pack = 0.4 if judge.game == "binary" else routes_differ, []
    for seed, control in enumerate(judge.controls):
        targets = targets_for(judge.game, {k: int(v) for k, v in control.items()})
        options = {"seed": seed, "targets": targets, "method": "search"}
        stream = stream_levels(source, apart=apart, apart_from=pack, **options)
        stream.runner.block_size = 16  # one level needs few attempts
        made = list(stream)
        if not made:  # a miss is scored, not dropped
            stream = stream_levels(source, apart_from=pack, **options)
            stream.runner.block_size = 16
            made = list(stream)
        pack += made
    return pack


def puzzles(judge, source):
    """Makes puzzles whose solutions are apart, and any with two crates for the places left."""
    game = get_problem(source).changed(state_cap=1000)  # the benchmark's solver gives up early too
    targets = {"crates": "1..6", "solution_length": "10..", "regions": "1.."}
    options = {"seed": 0, "method": "search", "time": "1h"}
    apart = {"apart": 0.5, "apart_by": "solution", "together": True}
    made = stream_levels(game, APART_PUZZLES, targets=targets, **apart, **options)
    pack = list(filter(judge.is_good, made))
    print(f"its solver won {len(pack)} of {made.made}")
    pack += stream_levels(game, LEVELS - len(pack), targets=targets | {"crates": 2}, **options)
    judge.controls.sort(key=lambda control: control["crates"])
    return sorted(pack, key=lambda level: level.metrics["crates"])


def lode_runner_levels(judge, source):
    """Makes a level for each control. The game's own goal holds the tests of quality."""
    level_with = runpy.run_path(source)["level_with"]
    controls = enumerate(judge.controls)
    return [level_with(int(each["ladder"]), int(each["rope"]), seed) for seed, each in controls]


def mario_levels(judge, source):
    """Takes the first that pass. The controls count a slow player's deeds, and steer nothing."""
    options = {"size": "150x15", "targets": {"enemies": "5.."}, "method": "search", "time": "1h"}
    levels = enumerate(stream_levels(source, TRIES, seed=0, **options), 1)
    passed = ((number, level) for number, level in levels if judge.is_good(level))
    tried, pack = zip(*itertools.islice(passed, len(judge.controls)), strict=True)
    print(f"{len(pack)} of the first {tried[-1]} passed")
    return pack


def main(game, source):
    judge, started = Judge(game), time.process_time()
    makers = {"sokoban": puzzles, "loderunnertile": lode_runner_levels, "smbtile": mario_levels}
    pack = makers.get(game, steered_pack)(judge, source)
    seconds = time.process_time() - started
    infos, benchmark = [judge.info(level) for level in pack], judge.benchmark
    quality, diversity = benchmark.quality(infos)[0], benchmark.diversity(infos)[0]
    control = benchmark.controlability(infos, judge.controls)[0]
    print(
        f"{source}: quality {quality:.0%}, diversity {diversity:.0%}, "
        f"controllability {control:.0%}, in {seconds:.0f} CPU-seconds"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
