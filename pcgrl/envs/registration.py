"""A Gymnasium id for every pairing of problem and representation."""

import gymnasium

from pcgrl.problems import PROBLEMS
from pcgrl.representations import REPRESENTATIONS

ENV_IDS = {
    f"{problem}-{representation}-v0": (problem, representation)
    for problem in PROBLEMS
    for representation in REPRESENTATIONS
}


def register_envs() -> None:
    for env_id, (problem, representation) in ENV_IDS.items():
        gymnasium.register(
            env_id,
            entry_point="pcgrl.envs.single:LevelEnv",
            vector_entry_point="pcgrl.envs.vector:LevelVectorEnv",
            kwargs={"problem": problem, "representation": representation},
        )
