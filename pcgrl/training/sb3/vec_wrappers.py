"""Wrappers for the SB3 batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from pcgrl.engine import Engine
from pcgrl.system.storage import PathLike
from pcgrl.wrappers.episode_log import EpisodeLog


class EngineWrapper(VecEnvWrapper):
    """A wrapper that has the engine inside it as `batch`."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self.batch: Engine = venv.get_attr("engine", 0)[0]
        self._per_level = self.num_envs // self.batch.count  # agents that SB3 sees as envs
        self.reset_infos = venv.unwrapped.reset_infos  # which the batch updates in place

    def reset(self) -> Any:
        return self.venv.reset()


class VecRankMonitor(EngineWrapper):
    """Writes `folder/<rank>.monitor.csv` for each level. Row k has the rank `first_rank + k`."""

    def __init__(
        self,
        venv: VecEnv,
        folder: PathLike,
        first_rank: int = 0,
        *,
        resume_at: Sequence[int] | None = None,
    ) -> None:
        super().__init__(venv)
        self._ranks = range(first_rank, first_rank + self.batch.count)
        metrics = self.batch.task.problem.metric_names
        self.log, self.episodes = EpisodeLog(folder, self._ranks, metrics, resume_at), 0
        self._rewards = np.zeros(len(self._ranks))
        self._lengths = np.zeros(len(self._ranks), np.int64)

    def reset(self) -> Any:
        self._rewards[:] = self._lengths[:] = 0
        return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, dones, infos = self.venv.step_wait()
        self._rewards += rewards.reshape(-1, self._per_level).mean(axis=1)
        self._lengths += 1
        for row in np.flatnonzero(dones[:: self._per_level]).tolist():
            info = infos[row * self._per_level]
            reward, length = float(self._rewards[row]), int(self._lengths[row])
            info["episode"] = self.log.add(self._ranks[row], reward, length, info)
            self._rewards[row] = self._lengths[row] = 0
            self.episodes += 1
        return observation, rewards, dones, infos

    def close(self) -> None:
        self.log.flush()
        super().close()


class LearnerRewards(EngineWrapper):
    """The rewards that PPO learns from. Monitors belong inside it, to record the true ones.

    The scale keeps returns near one. The cost of an edit stops a cursor from spending its budget
    on edits that gain nothing, which the entropy bonus would otherwise encourage. `goal_reward`
    makes meeting the goal count for more than coming near it.
    """

    def __init__(
        self, venv: VecEnv, scale: float, edit_cost: float, goal_reward: float = 0.0
    ) -> None:
        super().__init__(venv)
        self._scale, self._edit_cost, self._goal_reward = scale, edit_cost, goal_reward
        self.edited = np.zeros(self.num_envs, bool)  # whether the last step changed the level

    def step_wait(self) -> VecEnvStepReturn:
        edits = -self.batch.edits
        observation, rewards, dones, infos = self.venv.step_wait()
        edits += self.batch.edits
        by_level = rewards.reshape(len(edits), -1)
        for row in np.flatnonzero(dones[:: self._per_level]).tolist():  # it has been reset
            info = infos[row * self._per_level]
            edits[row] += info["edits"]
            if self._goal_reward and info["is_success"]:
                by_level[row] += self._goal_reward
        edits = edits.repeat(self._per_level)
        self.edited = edits > 0
        rewards -= self._edit_cost * edits
        return observation, rewards * self._scale, dones, infos
