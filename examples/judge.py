"""Score generated levels with the PCG Benchmark, which must be installed.

python examples/judge.py binary maze
python examples/judge.py zelda zelda
python examples/judge.py sokoban sokoban
"""

import functools
import itertools
import sys
import time
from difflib import SequenceMatcher

import numpy as np
import pcg_benchmark

from pcgrl.api import stream_levels

LEVELS = 100
TRIES = 150  # levels that are looked at for each place in the pack
POOL = 1000  # puzzles for each number of crates and least length
# The benchmark's number for each of our tiles. It has one kind of enemy.
TILES = {"binary": [1, 0], "zelda": [1, 0, 2, 3, 4, 5, 5, 5], "sokoban": [1, 0, 2, 3, 4]}
STEPS = {"r": (1, 0), "l": (-1, 0), "d": (0, 1), "u": (0, -1)}


class Judge:
    """The benchmark's tests of our levels."""

    def __init__(self, game):
        self.game, self.benchmark = game, pcg_benchmark.make(f"{game}-v0")
        self.benchmark.seed(0)
        self.controls = [self.benchmark.control_space.sample() for _ in range(LEVELS)]
        self.info = functools.cache(lambda level: self.benchmark.info(self.content(level)))

    def content(self, level):
        return np.take(TILES[self.game], level.grid).tolist()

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


def turns(solution):
    """A solution with no repeated moves, mirrored so that it begins to the right and then down."""
    steps = np.array([STEPS[move.lower()] for move in solution])
    steps = steps if steps[0, 0] else steps[:, ::-1]
    steps = steps * [steps[0, 0], next((y for _, y in steps if y), 1)]
    moves = zip(map(tuple, steps.tolist()), map(str.isupper, solution), strict=True)
    return [move for move, _ in itertools.groupby(moves)]


def chosen_puzzles(judge, source):
    """Two solutions are often alike, so it chooses from a large pool, the least usual first."""
    routes = {}
    for crates, least in itertools.product((2, 3, 4, 5), (10, 30)):
        targets = {"crates": crates, "solution_length": f"{least}.."}
        levels = stream_levels(source, POOL, seed=0, targets=targets, method="search")
        # The benchmark's solver is slow on those that take ours longer, or gives up.
        easy = (level for level in levels if level.metrics["states_opened"] < 400)
        routes |= {level: turns(level.solution) for level in easy}

    def likeness(level, others):
        return (SequenceMatcher(None, routes[level], routes[other]).ratio() for other in others)

    usual = list(routes)[:: len(routes) // 16]
    pool, pack = sorted(routes, key=lambda level: sum(likeness(level, usual))), {}
    for must_differ in (True, False):
        for level in pool if must_differ else reversed(pool):
            crates = level.metrics["crates"]
            places = [
                k for k, each in enumerate(judge.controls) if abs(each["crates"] - crates) < 2
            ]
            place = next((k for k in places if k not in pack), None)
            if place is None or level in pack.values():
                continue
            others = pack.values() if must_differ else ()
            may_differ = all(ratio <= 0.5 for ratio in likeness(level, others))
            if may_differ and judge.is_good(level) and all(judge.differ(level, e) for e in others):
                pack[place] = level
    return [pack[place] for place in range(LEVELS)]


def main(game, source):
    judge, started = Judge(game), time.process_time()
    pack = (chosen_puzzles if game == "sokoban" else steered_pack)(judge, source)
    seconds = time.process_time() - started
    contents = [judge.content(level) for level in pack]
    quality, diversity, control, *_ = judge.benchmark.evaluate(contents, judge.controls)
    print(
        f"{source}: quality {quality:.0%}, diversity {diversity:.0%}, "
        f"controllability {control:.0%}, in {seconds:.0f} CPU-seconds"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
