"""Score generated levels with the PCG Benchmark, which must be installed.

python examples/judge.py binary maze
python examples/judge.py zelda zelda
python examples/judge.py sokoban sokoban
"""

import sys

import numpy as np
import pcg_benchmark

import pcgrl

LEVELS = 100
# The benchmark's number for each of our tiles. It has one kind of enemy.
TILES = {"binary": [1, 0], "zelda": [1, 0, 2, 3, 4, 5, 5, 5], "sokoban": [1, 0, 2, 3, 4]}
# Its own goals, where they ask for more than ours
GOALS = {
    "binary": {"path_length": "28.."},
    "zelda": {"path_length": "18..", "enemies": "2..4"},
    "sokoban": {},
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
    wishes = [{name: int(value) for name, value in each.items()} for each in controls]
    free = pcgrl.generate(source, LEVELS, seed=0, method="policy", targets=GOALS[game])
    steered = []
    for seed, wish in enumerate(wishes):
        targets = GOALS[game] | targets_for(game, wish)
        made = pcgrl.generate(source, seed=seed, targets=targets, time="20s")
        steered.append(made[0] if made else free[seed])  # a miss is scored, not dropped
    for name, levels in (("free", free), ("steered", steered)):
        contents = [np.take(TILES[game], level.grid).tolist() for level in levels]
        quality, diversity, control, *_ = judge.evaluate(contents, controls)
        alone = sum(level.details["method"] == "policy" for level in levels)
        print(
            f"{game}, {name}: quality {quality:.0%}, diversity {diversity:.0%}, "
            f"controllability {control:.0%}; {alone} by the policy alone"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
