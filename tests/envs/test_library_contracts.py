"""Our envs and policies, driven by Gymnasium's and SB3's own callers."""

import copy
import multiprocessing
import pickle
import sys
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector as vector_wrappers
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common import vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.monitor import load_results

from pcgrl import InputError, wrappers
from pcgrl.engine import Task
from pcgrl.envs.single import LevelEnv
from pcgrl.training import (
    EditorPolicy,
    FeatureVecEnv,
    LevelVecEnv,
    RecurrentEditorPolicy,
    VecRankMonitor,
)
from pcgrl.training.config.overrides import build_config

MAZE, SMALL = "maze-wide-v0", {"size": "6x6", "max_steps": 3}
AIM = {"path_length": "7..9"}
MASK = np.array([False, True, False])


def batch(mode=None, **options):
    return gymnasium.make_vec(MAZE, 3, vectorization_mode=mode, **SMALL | options)


def aim_of(level):
    return str(level.targets["path_length"])


def test_masks_and_lists_of_seeds_act_as_in_gymnasiums_own_vector_env():
    ours, theirs = batch(), batch("sync")
    ours.action_space.seed(0)
    for seed, options in [
        ([1, 2, 3], {}),
        ([None, 7, None], {}),
        (None, {"reset_mask": MASK}),
        ([4, 5, 6], {"reset_mask": MASK}),
        (None, {"reset_mask": ~MASK, "targets": AIM}),
        (None, {}),
    ]:
        (found, info), (wanted, its_info) = (
            env.reset(seed=seed, options=dict(options)) for env in (ours, theirs)
        )
        np.testing.assert_equal(found, wanted)
        np.testing.assert_equal(info["_edits"], its_info["_edits"])
        assert info.keys() == its_info.keys()
        for _ in range(3):  # so that some rows have ended, and wait for their reset
            actions = ours.action_space.sample()
            np.testing.assert_equal(ours.step(actions)[:4], theirs.step(actions)[:4])


@pytest.mark.parametrize("mask", [[1, 0, 1], MASK[:2], MASK & False, None, "all"])
def test_a_wrong_mask_is_refused(mask):
    env = batch()
    with pytest.raises(InputError, match="first reset"):
        env.reset(options={"reset_mask": MASK})
    env.reset()
    with pytest.raises(InputError, match="reset_mask must be"):
        env.reset(options={"reset_mask": mask})


def test_monitors_keep_the_episodes_that_a_masked_reset_leaves(tmp_path):
    env = vector_wrappers.RecordEpisodeStatistics(batch(targets={"path_length": "22.."}))
    env = wrappers.VectorRankMonitor(env, tmp_path)
    maps = env.reset(seed=0)[0]["map"]
    actions = np.array([[2, 2, 1 - each[2, 2]] for each in maps])
    totals = env.step(actions)[1]
    env.reset(options={"reset_mask": MASK})
    totals += env.step(actions)[1]
    _, rewards, _, _, info = env.step(actions)
    env.close()
    assert info["episode"]["l"].tolist() == [3, 0, 3]
    logged = load_results(str(tmp_path)).sort_values("rank")["r"].tolist()
    assert logged == pytest.approx((totals + rewards)[~MASK], abs=1e-5)
    assert any(logged)


@pytest.mark.parametrize(
    "wrap",
    [
        vector_wrappers.DictInfoToList,
        vector_wrappers.FlattenObservation,
        vector_wrappers.NormalizeReward,
        partial(vector_wrappers.FilterObservation, filter_keys=["map"]),
        partial(vector_wrappers.ClipReward, min_reward=-1, max_reward=1),
        lambda env: vector_wrappers.NormalizeObservation(vector_wrappers.FlattenObservation(env)),
    ],
)
def test_gymnasiums_vector_wrappers_give_what_they_give_on_its_own_env(wrap):
    ours, theirs = wrap(batch()), wrap(batch("sync"))
    np.testing.assert_equal(ours.reset(seed=[1, 2, 3])[0], theirs.reset(seed=[1, 2, 3])[0])
    for _ in range(9):
        actions = ours.action_space.sample()
        np.testing.assert_equal(ours.step(actions)[:4], theirs.step(actions)[:4])


@pytest.mark.parametrize("make", [batch, partial(gymnasium.make, MAZE)])
def test_np_random_drives_the_levels(make):
    def start(generator):
        env.np_random = generator
        return env.reset()[0]["map"].tolist()

    env = make()
    first = env.reset()[0]["map"].tolist()
    assert make().reset(seed=env.np_random_seed)[0]["map"].tolist() == first
    env.reset(seed=5)
    for kind in (np.random.PCG64, np.random.MT19937):
        starts = [start(np.random.Generator(kind(seed))) for seed in (5, 5, 6)]
        assert starts[0] == starts[1] != starts[2]
    env.np_random.bit_generator.state = np.random.MT19937(5).state
    assert env.reset()[0]["map"].tolist() == starts[0]
    np.testing.assert_equal(copy.deepcopy(env).reset(), env.reset())


def test_make_vec_takes_a_time_limit_as_make_does():
    env = gymnasium.make_vec(MAZE, 2, max_episode_steps=1)
    env.reset(seed=np.array([0, 1]))
    assert env.step(np.zeros((2, 3), int))[3].all()


@pytest.mark.parametrize("mode", [None, "sync", "async"])
def test_a_goal_set_through_gymnasium_acts(mode):
    extra = {"wrappers": [gymnasium.wrappers.RecordEpisodeStatistics]} if mode else {}
    spawn = {"vector_kwargs": {"context": "spawn"}} if mode == "async" else {}
    env = gymnasium.make_vec("binary-wide-v0", 1 if spawn else 2, mode, **extra, **spawn)
    env.set_attr("target_path", 5)
    env.reset(seed=0)
    assert aim_of(env.get_attr("level")[-1]).endswith("..")
    assert env.get_attr("target_path")[-1] == 5
    env.set_attr("targets", {"regions": "2..3"})
    env.set_attr("note", ["a", "b"][: env.num_envs])
    env.reset()
    assert str(env.get_attr("level")[-1].targets["regions"]) == "2..3"
    assert env.get_attr("note") == ("a", "b")[: env.num_envs]
    env.close()


@pytest.mark.parametrize(
    "name",
    ["goal", "target", "Targets", "path_length", "target_path", "warp", "size", "width", "seed"],
)
def test_what_cannot_act_is_refused_by_every_route(name, tmp_path):
    def single():
        return gymnasium.make(MAZE)

    for set_it in (
        gymnasium.wrappers.TimeLimit(single(), 5).set_wrapper_attr,
        partial(setattr, single()),
        batch().set_attr,
        batch("sync").set_attr,
        LevelVecEnv("maze").set_attr,
        vec_env.DummyVecEnv([lambda: wrappers.RankMonitor(single(), tmp_path)]).set_attr,
    ):
        with pytest.raises(InputError, match=name):
            set_it(name, "3x3" if name == "size" else 2)


def test_a_subclass_names_its_own_attributes_freely():
    class Mine(LevelEnv):
        def __init__(self):
            super().__init__("maze")
            self.target, self.reward, self.width = 1, 2, 14

    env = Mine()
    env.set_wrapper_attr("budget", 0.5)
    assert (env.target, env.reward, env.engine.task.budget) == (1, 2, 0.5)


def test_other_attributes_of_an_env_act():
    env = gymnasium.make("maze-turtle-v0", budget=1.0, size="6x6")
    env.budget, env.warp, env.render_mode, env.rank = 0.5, True, "ansi", 2
    with pytest.raises(InputError, match="budget must be"):
        env.budget = 7
    assert (env.budget, env.engine.max_edits, env.engine.task.representation.warp) == (0.5, 18, 1)
    found = env.reset(seed=0)[0]["map"]
    np.testing.assert_equal(found, batch().reset(seed=0)[0]["map"][2])
    assert env.render() == f"{env.level}\n"
    assert pickle.loads(pickle.dumps(env)).budget == 0.5


@pytest.mark.filterwarnings("ignore:.*(unwrapped version|no display)")
def test_gymnasium_checks_our_wrappers_and_makes_them_again(tmp_path):
    cropped = wrappers.CroppedImagePCGRLWrapper("maze-narrow-v0", 5, size="6x6")
    flat = wrappers.ActionMapImagePCGRLWrapper(game=gymnasium.make(MAZE, **SMALL))
    for env in (cropped, wrappers.RankRenderer(wrappers.RankMonitor(flat, tmp_path), 1)):
        check_env(env)
        for again in (gymnasium.make(env.spec), copy.deepcopy(env)):
            np.testing.assert_equal(again.reset(seed=1), env.reset(seed=1))


def features(representation="wide", **settings):
    config = build_config({"problem": "maze", "representation": representation} | settings)
    task = Task.create("maze", representation, agents=config.agents, **SMALL)
    return FeatureVecEnv(task, 3, config.network)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LevelVecEnv("maze", num_envs=3, **SMALL),
        lambda: features("turtle", agents=2),
        lambda: vec_env.DummyVecEnv([lambda: wrappers.ActionMap(MAZE, **SMALL)] * 3),
    ],
)
def test_attributes_and_methods_through_sb3(make):
    env = vec_env.VecMonitor(make(), info_keywords=("is_success",))
    env.set_attr("targets", AIM)
    env.set_attr("note", "a")
    env.set_attr("note", "b", 1)
    env.reset()
    assert {aim_of(level) for level in env.get_attr("level")} == {"7..9"}
    assert env.get_attr("note", [0, 1]) == ["a", "b"]
    env.env_method("adjust_param", budget=0.5)
    assert env.get_attr("budget") == [0.5] * env.num_envs
    assert env.env_method("get_num_tiles", indices=1) == [2]
    assert not env.has_attr("nothing")
    with pytest.raises(AttributeError):
        env.env_method("absent")
    for _ in range(3):
        infos = env.step(np.array([env.action_space.sample() for _ in range(env.num_envs)]))[3]
    assert any("episode" in info for info in infos)


def test_the_rows_of_a_batch_cannot_differ_in_their_options():
    for attempt in (
        lambda: LevelVecEnv("maze", num_envs=2).set_attr("targets", AIM, 0),
        lambda: LevelVecEnv("maze", num_envs=2).env_method("adjust_param", budget=1, indices=0),
        lambda: batch().set_attr("budget", [0.1, 0.2, 0.3]),
    ):
        with pytest.raises(InputError, match="same for all"):
            attempt()


def test_reset_infos_are_those_of_the_episodes_under_way(tmp_path):
    env = VecRankMonitor(LevelVecEnv("maze", num_envs=3, max_steps=1), tmp_path)
    env.reset()
    for _ in range(3):
        env.step(np.zeros((3, 3), int))
        metrics = [level.metrics for level in env.get_attr("level")]
        assert [info["metrics"] for info in env.reset_infos] == metrics


def test_sb3_records_pictures(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "moviepy", SimpleNamespace())  # only saving needs it
    env = LevelVecEnv("maze", num_envs=2, render_mode="rgb_array")
    recorder = vec_env.VecVideoRecorder(env, str(tmp_path), lambda _: True)
    recorder.reset()
    first, second = recorder.get_images()
    np.testing.assert_equal(recorder.recorded_frames.pop(), first)
    assert (first != second).any()
    assert recorder.frames_per_sec == 10


def test_sb3s_wrappers_and_evaluation():
    env = LevelVecEnv("maze", "narrow", num_envs=2, **SMALL)
    env = vec_env.VecCheckNan(
        vec_env.VecFrameStack(vec_env.VecNormalize(vec_env.VecMonitor(env)), 2)
    )
    assert all(isinstance(seed, int) for seed in env.seed())
    model = quiet(A2C("MultiInputPolicy", env)).learn(20)
    assert max(evaluate_policy(model, env, 4, return_episode_rewards=True)[1]) <= 3


def quiet(model):
    model.set_logger(Logger(None, []))
    return model


@pytest.mark.parametrize(
    ("algorithm", "representation"),
    [(A2C, "wide"), (A2C, "narrowmulti"), (PPO, "turtle"), (RecurrentPPO, "narrow")],
)
def test_our_policy_under_each_algorithm(algorithm, representation, tmp_path):
    recurrent = algorithm is RecurrentPPO
    env = features(representation, **{"network.middleware": "lstm"} if recurrent else {})
    kind = RecurrentEditorPolicy if recurrent else EditorPolicy
    sized = {} if algorithm is A2C else {"batch_size": 12, "n_epochs": 1}
    model = quiet(algorithm(kind, env, n_steps=4, policy_kwargs=env.policy_kwargs, **sized))
    before, policy = model.policy.parameters_to_vector(), model.learn(24).policy
    assert (policy.parameters_to_vector() != before).any()
    assert isinstance(policy.optimizer, torch.optim.RMSprop) == (algorithm is A2C)
    evaluate_policy(model, vec_env.VecMonitor(env), 2)

    seen = policy.obs_to_tensor(env.reset())[0]
    states = (model._last_lstm_states, torch.ones(3)) if recurrent else ()
    actions, values, chances, *_ = policy(seen, *states)
    own = (states[0].pi, states[1]) if recurrent else ()
    found = policy.get_distribution(seen, *own)
    distribution = found[0] if recurrent else found
    assert values.shape == policy.predict_values(seen, *own).shape == (3, 1)
    torch.testing.assert_close(distribution.log_prob(actions), chances)
    torch.testing.assert_close(
        (values, chances, distribution.entropy()), policy.evaluate_actions(seen, actions, *states)
    )

    model.save(tmp_path / "all.zip")
    policy.save(tmp_path / "policy")
    again = quiet(algorithm.load(tmp_path / "all.zip", env))
    for other in (again.policy, kind.load(tmp_path / "policy"), copy.deepcopy(policy)):
        torch.testing.assert_close(other(seen, *states, True)[:3], policy(seen, *states, True)[:3])
    again.learn(12)
    kind(**policy._get_constructor_parameters())


def test_a_policy_is_never_unpickled(tmp_path):
    torch.save({"data": {}}, tmp_path / "policy.pth")
    with pytest.raises(InputError, match="not a saved policy"):
        EditorPolicy.load(tmp_path / "policy.pth")


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", ["sync", "async", "subproc"])
def test_many_envs_open_one_window(kind, tmp_path, monkeypatch):
    def open_window(*_):
        with (tmp_path / "windows").open("a") as file:
            file.write("x")

    monkeypatch.setattr("pcgrl.envs.live_view.LiveView", open_window)
    makers = [partial(gymnasium.make, MAZE, render_mode="human")] * 3
    makers[0](render_mode=None).reset()  # so that the workers have nothing to compile
    for count in (1, 2):
        env = {
            "sync": gymnasium.vector.SyncVectorEnv,
            "async": partial(gymnasium.vector.AsyncVectorEnv, context="fork"),
            "subproc": partial(vec_env.SubprocVecEnv, start_method="fork"),
        }[kind](makers)
        env.reset()
        env.step(np.zeros((3, 3), int))
        env.close()
        assert (tmp_path / "windows").read_text() == "x" * count
