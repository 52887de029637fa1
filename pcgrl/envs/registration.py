"""A Gymnasium id for every pairing of problem and representation, and the PettingZoo env."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import gymnasium

from pcgrl.core import InputError
from pcgrl.problems import ALIASES, PROBLEMS, ProblemLike, get_problem
from pcgrl.representations import REPRESENTATIONS, RepresentationLike

if TYPE_CHECKING:
    from pcgrl.envs.parallel import LevelParallelEnv

ENV_IDS = {
    f"{problem}-{representation}-v0": (problem, representation)
    for problem in (*PROBLEMS, *ALIASES)
    for representation in REPRESENTATIONS
}


def register_envs() -> None:
    """Registers every id in ENV_IDS with Gymnasium, and GAME-play-v0 for each game."""
    for env_id, (problem, representation) in ENV_IDS.items():
        gymnasium.register(
            env_id,
            entry_point="pcgrl.envs.single:LevelEnv",
            vector_entry_point="pcgrl.envs.vector:LevelVectorEnv",
            kwargs={"problem": problem, "representation": representation},
            # The env checks its own order of calls, and a wrapper would hide `adjust_param`.
            order_enforce=False,
            disable_env_checker=True,
        )
    for problem in (*PROBLEMS, *ALIASES):
        gymnasium.register(
            f"{problem}-play-v0",
            entry_point="pcgrl.playing.envs:PlayEnv",
            vector_entry_point="pcgrl.playing.envs:PlayVectorEnv",
            kwargs={"problem": problem},
            order_enforce=False,
            disable_env_checker=True,
        )


def parallel_env(
    problem: ProblemLike, representation: RepresentationLike = "turtle", **options: Any
) -> "LevelParallelEnv":
    """Returns a PettingZoo parallel env, in which several agents edit one level.

    `options` are `agents`, which is 2 by default, and those of a single env. Raises InputError if
    one is wrong, or if PettingZoo is not installed.
    """
    if not find_spec("pettingzoo"):
        raise InputError("a parallel env needs PettingZoo: pip install 'pcgrl[pettingzoo]'")
    from pcgrl.envs.parallel import LevelParallelEnv

    return LevelParallelEnv(get_problem(problem), representation, **options)
