"""A Gymnasium id for every pairing of problem and representation."""

import gymnasium

from pcgrl.problems import ALIASES, PROBLEMS
from pcgrl.representations import REPRESENTATIONS

ENV_IDS = {
    f"{problem}-{representation}-v0": (problem, representation)
    for problem in (*PROBLEMS, *ALIASES)
    for representation in REPRESENTATIONS
}


def register_envs() -> None:
    """Registers every id in ENV_IDS with Gymnasium."""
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
