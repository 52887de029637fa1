"""A researcher's own policy as a source."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO

import pcgrl
from pcgrl.training import LevelVecEnv
from tests import plain

SMALL = {"size": "4x4", "budget": 0.25, "max_steps": 12}


def is_good(rows):
    """By the goal of a 5x5 maze."""
    found = plain.metrics("maze", rows)
    return found["regions"] == 1 and found["path_length"] >= 8


def clear_first_wall(observation):
    cells = observation["map"].reshape(len(observation["map"]), -1).argmax(axis=1)
    y, x = np.divmod(cells, observation["map"].shape[2])
    return np.stack([x, y, 0 * x], axis=1)


def test_a_function_is_scored_as_it_plays_in_the_env(tmp_path):
    agent = pcgrl.Agent(clear_first_wall, "maze", "wide", size="5x5", max_steps=9)
    report = pcgrl.evaluate(agent, episodes=30, levels=tmp_path / "all.jsonl", baselines=False)
    good = 0
    for level in pcgrl.read_levels("maze", tmp_path / "all.jsonl"):
        rows = level.details["start"]
        for _ in range(5):  # the budget of an env, 0.2
            if not is_good(rows):
                rows = "\n".join(rows).replace("#", ".", 1).split()
        assert level.rows == rows
        good += is_good(rows)
    assert 0 < good < 30
    assert (report["success_rate"], report["deterministic"]) == (good / 30, None)
    made = pcgrl.generate(agent, 3, seed=0, method="policy")
    assert [is_good(level.rows) for level in made] == [True] * 3
    assert made[0].details["source"] == "clear_first_wall"


@pytest.mark.parametrize(
    ("algorithm", "representation"),
    [(PPO, "wide"), (DQN, "narrow"), (MaskablePPO, "wide"), (RecurrentPPO, "turtle")],
)
def test_sb3_models_play_as_their_own_predict_does(algorithm, representation):
    options = SMALL | {"observe": ["metrics", "targets", "analysis", "locks", "mask"]}
    env = LevelVecEnv("binary", representation, num_envs=2, **options)
    sizes = (
        {"buffer_size": 50, "learning_starts": 4}
        if algorithm is DQN
        else {"n_steps": 8, "n_epochs": 1}
    )
    is_recurrent = algorithm is RecurrentPPO
    model = algorithm(
        "MultiInputLstmPolicy" if is_recurrent else "MultiInputPolicy", env, batch_size=16, seed=0,
        policy_kwargs={"lstm_hidden_size": 8} if is_recurrent else None, **sizes,
    ).learn(16)  # fmt: skip
    agent = pcgrl.Agent(model, "binary", representation, **options)
    episodes = pcgrl.record(agent, episodes=4, deterministic=True)
    one = gymnasium.make(f"binary-{representation}-v0", **options)
    for number, start in enumerate(episodes["starts"]):
        one.reset(options={"level": start})
        state = None
        for step in np.flatnonzero(episodes["episode"] == number):
            seen = {key: episodes[f"obs_{key}"][step] for key in one.observation_space}
            masks = {"action_masks": one.action_masks()} if algorithm is MaskablePPO else {}
            action, state = model.predict(seen, state, deterministic=True, **masks)
            assert np.array_equal(action, episodes["actions"][step])
            one.step(action)

    before = np.random.get_state()[1].copy()
    first, again, other = (pcgrl.record(agent, episodes=4, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first["actions"], again["actions"])
    assert not np.array_equal(first["actions"], other["actions"])
    assert np.array_equal(before, np.random.get_state()[1])
    assert pcgrl.evaluate(agent, episodes=2, baselines=False)["deterministic"] is False
    assert len(pcgrl.generate(agent, 2, seed=0, targets={"path_length": "5.."})) == 2
    with pytest.raises(pcgrl.InputError, match=r"takes the observation .*\(4, 4\).*5x5"):
        pcgrl.evaluate(agent, size="5x5")


def test_a_recurrent_state_stays_with_its_level():
    class Counter:
        def predict(self, observation, state=None, episode_start=None):
            assert episode_start.all() == (state is None)
            count = np.zeros(len(observation["map"]), int) if state is None else state + 1
            return np.stack([count % 4, count // 4, 0 * count], axis=1), count

    episodes = pcgrl.record(pcgrl.Agent(Counter(), "binary", **SMALL), episodes=20)
    assert len(set(episodes["lengths"])) > 1
    counts = np.concatenate([np.arange(length) for length in episodes["lengths"]])
    assert np.array_equal(episodes["actions"] @ [1, 4, 0], counts)


@pytest.mark.parametrize(
    ("policy", "came"),
    [
        (lambda seen: np.zeros(len(seen["map"]), int), r"int64 of shape \(\d+,\)"),
        (lambda seen: np.zeros((len(seen["map"]), 3)), "float64"),
        (lambda seen: None, "None"),
        (lambda seen: [[0, 0, 0], [0]], r"\[\[0, 0, 0\], \[0\]\]"),
        (lambda seen: [[0, 4, 1]] * len(seen["map"]), r"\[0, 4, 1\] for level 0"),
        (lambda seen: [[-1, 0, 1]] * len(seen["map"]), r"\[-1, 0, 1\]"),
    ],
)
def test_wrong_actions_are_named_beside_the_right_ones(policy, came):
    wanted = r"integers of shape \(\d+, 3\).*\[0..3, 0..3, 0..1\]\. It returned "
    with pytest.raises(pcgrl.InputError, match=wanted + came):
        pcgrl.evaluate(pcgrl.Agent(policy, "binary", **SMALL), episodes=3)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(pcgrl.InputError, match=r"pcgrl\.Agent\("):
        pcgrl.evaluate(clear_first_wall)
    with pytest.raises(pcgrl.InputError, match="parameter named `deterministic`"):
        pcgrl.evaluate(pcgrl.Agent(clear_first_wall, "maze"), deterministic=True)
    with pytest.raises(pcgrl.InputError, match="budget"):
        pcgrl.Agent(clear_first_wall, "maze", budgte=0.3)


def test_an_agent_in_a_file_is_a_source_of_commands(cli):
    Path("mine.py").write_text(
        "import pcgrl\n"
        "def first(seen): return seen['mask'].argmax(axis=1)\n"
        "agent = pcgrl.Agent(first, 'maze', size='5x5', starts='noise', observe=['mask'],\n"
        "                    flat_actions=True)\n"
    )
    report = json.loads(cli("evaluate", "mine.py:agent", "--episodes", 5, "--json").out)
    assert (report["source"], report["size"], report["starts"]) == ("mine.py:agent", "5x5", "noise")
    assert cli("generate", "mine.py:agent", "-n", 2, "--out", "a.txt").code == 0
    assert "is not a pcgrl.Agent" in cli("evaluate", "mine.py:first").err
    assert "did you mean 'agent'" in cli("evaluate", "mine.py:agnet").err


def test_a_loaded_model_is_a_source_and_can_take_its_most_likely_action():
    model = pcgrl.load_model("maze")
    episodes = pcgrl.record(model, episodes=2, deterministic=True)
    engine = pcgrl.engine.Engine(model.task, analysis=True)
    engine.reset(level=episodes["starts"][0])
    best = model.action_weights(engine, engine.all_rows).argmax()
    assert episodes["actions"][0] @ [2, 28, 1] == best
    assert pcgrl.evaluate(model, episodes=2, baselines=False, deterministic=True)["deterministic"]
