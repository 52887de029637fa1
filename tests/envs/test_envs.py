import copy
import warnings
from itertools import cycle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as sb3_check
from stable_baselines3.common.logger import configure

from pcgrl import InputError
from pcgrl.envs.registration import ENV_IDS
from pcgrl.problems import PROBLEMS
from pcgrl.representations import REPRESENTATIONS
from pcgrl.training import LevelVecEnv
from tests import plain
from tests.conftest import run_python

SHORT = {"budget": 0.05, "max_steps": 40}
every_id = pytest.mark.parametrize("env_id", ENV_IDS)
# Each game and each representation at least once
some_ids = pytest.mark.parametrize(
    "env_id", [f"{p}-{r}-v0" for p, r in zip(PROBLEMS, cycle(reversed(REPRESENTATIONS)))]
)


def assert_row_equals(batch, row, single):
    assert batch.keys() == single.keys()
    for key in single:
        np.testing.assert_array_equal(batch[key][row], single[key])


@every_id
def test_both_checkers_pass(env_id):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "there is no display")
        gymnasium_check(gymnasium.make(env_id).unwrapped)
        warnings.filterwarnings("ignore", ".*unconventional shape")
        sb3_check(gymnasium.make(env_id))


@every_id
def test_a_batch_row_equals_a_single_env(env_id):
    batch = gymnasium.make_vec(env_id, num_envs=3, **SHORT)
    single = gymnasium.make(env_id, rank=2, **SHORT)
    batch.action_space.seed(0)
    assert_row_equals(batch.reset(seed=7)[0], 2, single.reset(seed=7)[0])
    ended, episodes = False, 0
    for _ in range(100):
        actions = batch.action_space.sample()
        observations, *outcomes, infos = batch.step(actions)
        if ended:
            (observation, info), outcome = single.reset(), [0, False, False]
        else:
            observation, *outcome, info = single.step(actions[2])
        assert observations in batch.observation_space
        assert_row_equals(observations, 2, observation)
        assert [each[2] for each in outcomes] == outcome
        for part in ("metrics", "reward_terms"):
            assert {name: infos[part][name][2] for name in info[part]} == info[part]
        ended = outcome[1] or outcome[2]
        assert ("level" in info) == ended == ("level" in infos and infos["_level"][2])
        if ended:
            np.testing.assert_array_equal(infos["level"][2], info["level"])
        episodes += ended
    assert episodes > 1


@every_id
def test_an_sb3_row_equals_a_single_env(env_id):
    batch = LevelVecEnv(*ENV_IDS[env_id], num_envs=3, **SHORT)
    single = gymnasium.make(env_id, rank=1, **SHORT)
    batch.seed(7)
    batch.action_space.seed(0)
    assert_row_equals(batch.reset(), 1, single.reset(seed=7)[0])
    episodes = 0
    for _ in range(100):
        actions = np.array([batch.action_space.sample() for _ in range(3)])
        observations, rewards, dones, infos = batch.step(actions)
        observation, reward, terminated, truncated, info = single.step(actions[1])
        assert (rewards[1], dones[1]) == (np.float32(reward), terminated or truncated)
        assert infos[1]["metrics"] == info["metrics"]
        if dones[1]:
            np.testing.assert_array_equal(infos[1]["terminal_observation"]["map"], info["level"])
            assert infos[1]["TimeLimit.truncated"] == truncated
            observation, episodes = single.reset()[0], episodes + 1
        assert_row_equals(observations, 1, observation)
    assert episodes > 1


@some_ids
def test_info_holds_true_metrics_and_terms_that_sum_to_the_reward(env_id):
    env = gymnasium.make(env_id)
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(30):
        _, reward, terminated, truncated, info = env.step(env.action_space.sample())
        expected = plain.metrics(ENV_IDS[env_id][0], env.unwrapped.level.rows)
        assert info["metrics"].items() >= expected.items()
        assert sum(info["reward_terms"].values()) == pytest.approx(reward)
        if terminated or truncated:
            env.reset()


def test_a_list_of_seeds_seeds_each_row_as_a_single_env():
    batch = gymnasium.make_vec("maze-turtle-v0", num_envs=2)
    single = gymnasium.make("maze-turtle-v0")
    assert_row_equals(batch.reset(seed=[4, 9])[0], 1, single.reset(seed=9)[0])


def test_what_a_step_returns_is_not_overwritten_by_the_next():
    for env in (
        gymnasium.make_vec("binary-wide-v0", num_envs=4),
        LevelVecEnv("binary", num_envs=4),
    ):
        env.reset()
        first = env.step(np.tile([0, 0, 0], (4, 1)))
        rewards = first[1].copy()
        env.step(np.tile([0, 0, 1], (4, 1)))
        assert not first[0]["map"][:, 0, 0].any()
        np.testing.assert_array_equal(first[1], rewards)


def test_gymnasiums_own_vector_wrappers_work():
    env = gymnasium.make_vec("maze-wide-v0", num_envs=2, budget=0.001)
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
    env = gymnasium.wrappers.vector.DictInfoToList(env)
    maps = env.reset(seed=0)[0]["map"]
    infos = env.step(np.array([[0, 0, 1 - maps[0, 0, 0]], [0, 0, maps[1, 0, 0]]]))[-1]
    assert (infos[0]["episode"]["l"], infos[0]["level"].shape) == (1, (14, 14))
    assert "level" not in infos[1]


def test_stock_ppo_trains_on_the_native_vec_env():
    ppo = PPO("MultiInputPolicy", LevelVecEnv("ddave", "narrow", num_envs=8), n_steps=8, n_epochs=1)
    ppo.set_logger(configure(format_strings=[], folder="."))
    assert ppo.learn(128).num_timesteps == 128


def test_reset_takes_a_level_locks_and_targets():
    env = gymnasium.make("maze-wide-v0", size="3x1", budget=1, render_mode="ansi")
    env.reset(options={"level": [".##"], "locks": [[0, 0, 1]], "targets": {"path_length": 1}})
    assert env.step([2, 0, 0])[1:3] == (0, False)
    assert env.step([1, 0, 0])[4]["is_success"]
    assert env.render() == "..#\n"


def test_spaces_and_the_default_budget():
    assert gymnasium.make("ddave-narrow-v0").action_space.n == 8
    assert gymnasium.make("ddave-turtle-v0").action_space.n == 11
    env = gymnasium.make("ddave-wide-v0")
    assert env.action_space.nvec.tolist() == [11, 7, 7]
    assert set(env.observation_space) == {"map", "heatmap"}
    assert env.unwrapped.engine.max_edits == 15


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budgte": 0.3}, "did you mean 'budget'"),
        ({"warp": True}, "unknown option 'warp'"),
        ({"random_tile": "no"}, "must be a bool"),
        ({"budget": 0}, "budget must be"),
        ({"budget": float("nan")}, "budget must be"),
        ({"size": "300x300"}, "limit is 65,536"),
        ({"size": (0, 4)}, "width must be"),
        ({"targets": {"path_lenght": 3}}, "did you mean 'path_length'"),
        ({"targets": {"regions": "5..2"}}, "ends before it begins"),
    ],
)
def test_bad_options_are_refused(make, options, message):
    with pytest.raises(InputError, match=message):
        make("maze-narrow-v0", **options)


def test_a_batch_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        gymnasium.make_vec("maze-wide-v0", num_envs=5000, size="256x256")


def test_stepping_an_env_imports_no_trainer():
    script = """
import sys, gymnasium, pcgrl, pcgrl.wrappers
for env in gymnasium.make("maze-wide-v0"), gymnasium.make_vec("ddave-turtle-v0", num_envs=2):
    env.reset()
    env.step(env.action_space.sample())
print(sorted({"torch", "stable_baselines3", "pygame", "pandas", "matplotlib"} & set(sys.modules)))
"""
    assert run_python("-c", script).strip() == "[]"


@pytest.mark.parametrize(
    ("env_id", "options"), [("zelda-narrow-v0", {}), ("binary-turtle-v0", {"agents": 2})]
)
def test_threads_change_no_result(env_id, options):
    one, three = (gymnasium.make_vec(env_id, num_envs=900, threads=n, **options) for n in (1, 3))
    np.testing.assert_equal(one.reset(seed=0), three.reset(seed=0))
    one.action_space.seed(0)
    for _ in range(80):
        actions = one.action_space.sample()
        np.testing.assert_equal(one.step(actions), three.step(actions))


def test_a_deep_copy_plays_on_as_the_original_does():
    env = gymnasium.make("sokoban-narrow-v0", budget=1.0)
    env.reset(seed=0)
    env.step(1)
    other = copy.deepcopy(env)
    for action in (1, 2, 3, 0, 4, 5, 2):
        np.testing.assert_equal(env.step(action), other.step(action))
