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

from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine.features import has_cell_actions
from pcgrl.engine.lookahead import Lookahead, Positions
from pcgrl.engine.step_threads import StepThreads
from pcgrl.models.network_config import MASKED_LOGIT
from pcgrl.training.clock import RunClock
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.sb3.policy import NetworkHolder
from pcgrl.training.sb3.vec_wrappers import EngineWrapper

_FLATTENING = 2.0  # divides the logits by which edits are drawn, so that unlikely ones are tried
_VALUE_WEIGHT = 0.05  # enough to ready the value head for PPO. More slows the imitation
_ROUNDING = 1e-6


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
        task, grids = log.batch.task, levels.grids[rows].reshape(len(rows), -1)
        logits = logits.view(len(logits), task.draws, -1)  # a try takes one of each draw
        keys = logits.detach() / _FLATTENING - torch.empty_like(logits).exponential_().log()
        is_landmark = np.array([tile.unique and not tile.stacks for tile in task.problem.tiles])
        floor, tiles = task.problem.floor, task.problem.placeable_count
        if moves := self._config.moves and has_cell_actions(task):
            # To lift a landmark looks bad by itself, so the policy would never have it tried.
            keys[:, 0, floor::tiles][torch.as_tensor(is_landmark[grids])] = torch.inf
        chosen = keys.topk(min(self._config.tries, keys.shape[2]), dim=2, sorted=False).indices
        logits, edits = logits.gather(2, chosen).sum(dim=1), chosen.mT.squeeze(2).cpu().numpy()
        rewards = np.full(logits.shape, MASKED_LOGIT, np.float32)
        is_allowed = (logits > MASKED_LOGIT / 100).cpu().numpy()
        rewards[is_allowed] = self._rewards(
            log, levels, rows[is_allowed.nonzero()[0]], edits[is_allowed]
        )
        if moves:
            cells, placed = np.divmod(edits, tiles)
            lifts = (
                is_allowed & is_landmark[np.take_along_axis(grids, cells, 1)] & (placed == floor)
            )
            lifts &= rewards.max(axis=1, keepdims=True) <= _ROUNDING
            stuck = Positions(*(part[rows[lifts.nonzero()[0]]] for part in levels))
            gains = self._best_moves(log, stuck, cells[lifts])
            rewards[lifts] = np.where(gains > _ROUNDING, gains, rewards[lifts])
        wanted = torch.as_tensor(rewards, device=logits.device) / self._config.temperature
        return torch.nn.functional.cross_entropy(logits, wanted.softmax(1))

    def _best_moves(self, log: PositionLog, levels: Positions, cells: Ints) -> Floats:
        """Returns the most that a move of the tile on each level's cell to a free one earned."""
        task, each = log.batch.task, np.arange(len(cells))
        grids = levels.grids.reshape(len(cells), task.size.cells)
        is_free = (grids == task.problem.floor) & ~levels.locks.reshape(grids.shape)
        tiles, grids[each, cells] = grids[each, cells], task.problem.floor
        order = (np.random.random(grids.shape) - is_free).argsort(axis=1)[:, : self._config.moves]
        level, place = np.take_along_axis(is_free, order, 1).nonzero()
        edits = order[level, place] * task.problem.placeable_count + tiles[level]
        gains = np.zeros(order.shape)
        gains[level, place] = self._rewards(log, levels, level, edits)
        return np.array(gains.max(axis=1))

    def _rewards(self, log: PositionLog, levels: Positions, rows: Ints, edits: Ints) -> Floats:
        """Returns what `edits[i]` would earn in the level `rows[i]`."""
        lookaheads, rewards = self._lookaheads[log], np.empty(len(rows))
        self._clock.tried_edits += len(rows)

        def look(part: int) -> None:
            own, most = np.arange(part, len(rows), len(lookaheads)), lookaheads[part].at_once
            for some in np.split(own, range(most, len(own), most)):
                rewards[some], _ = lookaheads[part].rewards(levels, rows[some], edits[some])

        self._threads.each(look, len(lookaheads))
        return rewards
