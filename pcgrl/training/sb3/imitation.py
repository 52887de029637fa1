"""The start of a run, in which the policy learns from a look-ahead and not by PPO.

PPO learns of one edit in each level. Here many edits are tried on copies of it, and the policy
learns to rank them by their rewards. Rollouts, logs and callbacks stay as they are under PPO.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor

from pcgrl.engine.lookahead import Lookahead, Positions
from pcgrl.engine.step_threads import StepThreads
from pcgrl.models.network_config import MASKED_LOGIT
from pcgrl.training.clock import RunClock
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.sb3.policy import NetworkHolder
from pcgrl.training.sb3.vec_wrappers import EngineWrapper

_FLATTENING = 2.0  # divides the logits by which edits are drawn, so that unlikely ones are tried
_VALUE_WEIGHT = 0.05  # enough to ready the value head for PPO. More slows the imitation


class PositionLog(EngineWrapper):
    """Keeps the level of each step in `steps`, unless that is None."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self.steps: list[Positions] | None = []

    def step_wait(self) -> VecEnvStepReturn:
        if self.steps is not None:
            self.steps.append(Positions.of(self.batch))
        return self.venv.step_wait()


class Imitation:
    """Makes the updates of a run until `imitation.share` of the run has passed.

    Args:
        logs: A wrapper of each batch of envs that the run collects from.
        config: The run's settings.
        clock: The run's clock, on which all workers agree.
        threads: Share the look-ahead.
    """

    def __init__(
        self,
        logs: Sequence[PositionLog],
        config: TrainConfig,
        clock: RunClock,
        threads: StepThreads,
    ) -> None:
        self._logs, self._config, self._clock = logs, config.imitation, clock
        self._threads = threads
        self._workers = config.envs // logs[0].batch.count
        self._is_timed = config.time is not None
        self._lookaheads = {
            log: [Lookahead(log.batch.task, own_actions=True) for _ in range(threads.count)]
            for log in logs
        }

    def update(self, ppo: OnPolicyAlgorithm) -> None:
        """Learns from the last rollout of `ppo`, whose policy edits as wide does."""
        clock, share = self._clock, self._config.share
        buffer = cast(DictRolloutBuffer, ppo.rollout_buffer)
        policy, log = cast(NetworkHolder, ppo.policy), next(e for e in self._logs if e.steps)
        levels = Positions(*map(np.concatenate, zip(*log.steps or (), strict=True)))
        count, log.steps = len(levels.grids), []
        seen = {k: v.reshape(count, *v.shape[2:]) for k, v in buffer.observations.items()}
        returns, losses = buffer.to_torch(buffer.returns.ravel()), []
        policy.set_training_mode(True)
        batches = min(count, -(-count * self._workers // self._config.batch_size))
        for rows in np.array_split(np.random.permutation(count), batches):
            output = policy.run({name: buffer.to_torch(part[rows]) for name, part in seen.items()})
            loss = self._ranking_loss(output.logits, log, levels, rows)
            errors = policy.regularised(output.values) - returns[rows]
            policy.optimizer.zero_grad()
            (loss + _VALUE_WEIGHT * errors.square().mean()).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(policy.parameters(), ppo.max_grad_norm)
            policy.optimizer.step()
            losses.append(loss.item())
            # A slow game's rollout can take longer to label than the whole phase has.
            is_late = self._is_timed and clock.fraction >= share
            if self._workers == 1 and (is_late or clock.must_stop):
                break
        ppo.logger.record("train/imitation_loss", float(np.mean(losses)))
        if clock.fraction >= share:
            clock.has_imitated = True
            for each in self._logs:
                each.steps = None

    def _ranking_loss(
        self, logits: Tensor, log: PositionLog, levels: Positions, rows: Any
    ) -> Tensor:
        """Cross-entropy with the softmax of the rewards, among edits that the policy favours."""
        logits = logits.view(len(logits), log.batch.task.draws, -1)  # a try takes one of each draw
        noise = -torch.empty_like(logits).exponential_().log()
        tries = min(self._config.tries, logits.shape[2])
        edits = (logits.detach() / _FLATTENING + noise).topk(tries, dim=2, sorted=False).indices
        logits = logits.gather(2, edits).sum(dim=1)
        places = np.flatnonzero((logits > MASKED_LOGIT / 100).cpu())
        tried = rows[places // tries], edits.mT.flatten(0, 1).squeeze(1).cpu().numpy()[places]
        rewards = np.full(logits.numel(), MASKED_LOGIT, np.float32)
        lookaheads = self._lookaheads[log]
        self._clock.tried_edits += len(places)

        def look(part: int) -> None:
            own, most = np.arange(part, len(places), len(lookaheads)), lookaheads[part].at_once
            for some in np.split(own, range(most, len(own), most)):
                found, _ = lookaheads[part].rewards(levels, tried[0][some], tried[1][some])
                rewards[places[some]] = found

        self._threads.each(look, len(lookaheads))
        wanted = torch.as_tensor(rewards, device=logits.device).view_as(logits)
        return torch.nn.functional.cross_entropy(
            logits, (wanted / self._config.temperature).softmax(1)
        )
