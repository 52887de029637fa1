"""Times play envs with random actions: `python -m pcgrl.bench.playing [GAME...]`.

Where Minigrid is installed, it plays the same mazes.
"""

import sys
import time
from collections.abc import Sequence
from importlib import import_module  # noqa: TID251, as Minigrid is no dependency
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np

from pcgrl.api import generate
from pcgrl.core import Level

_SECONDS, _WINDOW, _LEVELS, _LEVELS_OF_OTHERS = 1.0, 7, 256, 8


def steps_per_second(env: Any, moves: int) -> float:
    """Returns steps per CPU-second from a first reset, so that no level has been seen before."""
    count, made, began = getattr(env, "num_envs", 0), 0, time.process_time()
    actions = np.random.default_rng(0).integers(moves, size=(4096, count) if count else 4096)
    env.reset(seed=0)
    while (seconds := time.process_time() - began) < _SECONDS:
        for action in actions[made % len(actions) :][:32]:
            _, _, terminated, truncated, _ = env.step(action)
            if not count and (terminated or truncated):
                env.reset()
        made += 32
    return made * max(1, count) / seconds


def minigrid_of(levels: Sequence[Level]) -> Any:
    """Returns a Minigrid env that plays these mazes, inside the wall that it needs."""
    things, (width, height) = import_module("minigrid.core.world_object"), levels[0].size

    def lay_out(env: Any, *_: int) -> None:
        level = levels[env.np_random.integers(len(levels))]
        env.grid = import_module("minigrid.core.grid").Grid(width + 2, height + 2)
        for y, x in np.argwhere(np.pad(level.grid, 1, constant_values=1)).tolist():
            env.grid.set(x, y, things.Wall())
        assert level.verdict.solution
        start, *_, end = (np.array(level.verdict.solution.cells) + 1).tolist()
        env.put_obj(things.Goal(), *end)
        env.agent_pos, env.agent_dir = tuple(start), 0

    base = import_module("minigrid.minigrid_env").MiniGridEnv
    mission = import_module("minigrid.core.mission").MissionSpace(lambda: "get to the goal")
    return type("Mazes", (base,), {"_gen_grid": lay_out})(
        mission, width=width + 2, height=height + 2, max_steps=4 * width * height,
        see_through_walls=True, agent_view_size=_WINDOW,
    )  # fmt: skip


def main(games: Sequence[str]) -> None:
    """Prints a line for each game."""
    for game in games or ["maze"]:
        count = _LEVELS_OF_OTHERS if "." in game else _LEVELS
        levels = list(generate(game, count, seed=0, method="search"))
        options: dict[str, Any] = {
            "problem": levels[0].problem,
            "levels": levels,
            "window": _WINDOW,
        }
        moves, rates = len(levels[0].problem.moves), {}
        gymnasium.make_vec("maze-play-v0", 2, **options).reset()  # so that compiling is not timed
        (single := gymnasium.make("maze-play-v0", **options)).reset()
        single.step(0)
        rates["single"] = steps_per_second(single, moves)
        for rows in (64, 256):
            envs = gymnasium.make_vec("maze-play-v0", rows, **options)
            rates[f"{rows} envs"] = steps_per_second(envs, moves)
        if not levels[0].problem.tiles[2:] and find_spec("minigrid"):
            rates["Minigrid"] = steps_per_second(minigrid_of(levels), 3)
        print(f"{game}:", "; ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()))


if __name__ == "__main__":
    main(sys.argv[1:])
