from collections import deque

import numpy as np
import pytest
import torch

import pcgrl
from pcgrl import InputError
from pcgrl.engine import Engine
from pcgrl.engine.features import observe
from pcgrl.engine.rollout import fresh_blocks, rollout
from pcgrl.training import FeatureVecEnv, Model, load_model
from tests.models.test_networks import features_for, network


@pytest.fixture(params=[("turtle", True), ("wide", False)])
def model(request):
    net, task = network(request.param[0], middleware="lstm", shared=request.param[1])
    with torch.no_grad():
        net.policy.weight.mul_(100)  # so that memory shows in the logits
    return Model(task.cut_at(0.5), net)


def observations(model, count):
    engine = Engine(model.task, count, analysis=True)
    engine.seed(0)
    engine.reset()
    return observe(engine, engine.all_rows, model.sight)


def test_interleaved_and_reordered_agents_act_as_each_would_alone(model):
    seen = observations(model, 15)  # agent a's step t is row 5a + t

    def logits(rows, ids):
        return model.logits({name: part[rows] for name, part in seen.items()}, ids)

    alone = np.concatenate([logits([row], [f"alone {row // 5}"]) for row in range(15)])
    assert not np.allclose(logits([1], ["new"]), alone[1], atol=1e-3)
    rng, done = np.random.default_rng(0), [0, 0, 0]
    while waiting := [agent for agent in range(3) if done[agent] < 5]:
        agents = rng.permutation(waiting)[: rng.integers(1, 4)].tolist()
        rows = [5 * agent + done[agent] for agent in agents]
        np.testing.assert_allclose(logits(rows, agents), alone[rows], atol=1e-4)
        for agent in agents:
            done[agent] += 1
    model.forget([0])
    np.testing.assert_allclose(logits([0], [0]), alone[[0]], atol=1e-4)
    with pytest.raises(InputError, match="id of its own"):
        logits([0, 1], [7, 7])


def test_the_store_holds_only_agents_whose_episodes_are_going(model):
    for seed in range(3):
        (engine,) = fresh_blocks(model.task, seed, 20, True)
        for rows in rollout(engine, model):
            assert len(model.memories) == (~(engine.terminated | engine.truncated))[rows].sum()
        assert not model.memories
    engine.reset()
    abandoned = rollout(engine, model)
    next(abandoned)
    assert model.memories
    abandoned.close()
    assert not model.memories


def test_memories_never_pass_through_the_env(model):
    env = FeatureVecEnv(model.task, 2, model.config)
    plain = FeatureVecEnv(model.task, 2)
    assert (env.observation_space, env.action_space) == (
        plain.observation_space,
        plain.action_space,
    )


def test_a_sequence_in_training_equals_its_steps_one_by_one(model):
    features = features_for(model.network, model.task)  # two agents, two steps each
    memory = torch.rand(2, *model.config.memory_shape)
    whole = model.network(features, memory, sequences=True)
    for step in range(2):
        logits, _, memory = model.network({k: v[step::2] for k, v in features.items()}, memory)
        torch.testing.assert_close(logits, whole.logits[step::2], atol=1e-4, rtol=0)
    torch.testing.assert_close(memory, whole.memory)


def obeyed(levels):
    """The last of three cells must be edited if, and only if, the first began as a solid."""
    return (levels.grids[:, 0, 2] != levels.starts[:, 0, 2]) == levels.starts[:, 0, 0]


class ObeyTheFirstCell(pcgrl.Hooks):
    def after_edit(self, step):
        step.add_reward("obey", 30.0 * obeyed(step) * (step.steps == 2))


@pytest.mark.parametrize(("middleware", "low", "high"), [("lstm", 0.95, 1), ("dense", 0, 0.8)])
@pytest.mark.slow
def test_only_a_recurrent_policy_learns_a_task_that_needs_memory(tmp_path, middleware, low, high):
    # The cursor passes three cells, seeing one at a time.
    settings = {
        "options.random_tile": False, "targets": {"regions": "0..", "path_length": 9},
        "steps_per_cell": 1, "envs": 32, "reward_scale": 0.03, "evaluations": 1, "eval_episodes": 1,
        "network": {"middleware": middleware, "sees": "tiles", "view": 1, "width": 16},
        "optimizer.learning_rate": 0.01,
        "ppo": {"n_steps": 6, "ent_coef": 0.1, "gamma": 0, "batch_size": 64},
    }  # fmt: skip
    pcgrl.train("binary", "narrow", size="3x1", budget=1, steps=25_000, threads=1, out=tmp_path,
                settings=settings, hooks=[ObeyTheFirstCell()])  # fmt: skip
    model = load_model(tmp_path / "latest")
    (engine,) = fresh_blocks(model.task.cut_at(1), 0, 500, False)
    deque(rollout(engine, model), maxlen=0)
    assert low <= obeyed(engine).mean() <= high
