"""The look-ahead, the phase that imitates it, and Muon."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import pcgrl
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import observe
from pcgrl.engine.lookahead import Lookahead, Positions
from pcgrl.engine.placement import useful_actions
from pcgrl.engine.step_threads import StepThreads
from pcgrl.models.network_config import MASKED_LOGIT
from pcgrl.models.tensors import as_tensors
from pcgrl.training.clock import RunClock
from pcgrl.training.config.overrides import build_config
from pcgrl.training.config.schema import OptimizerConfig
from pcgrl.training.optimizers import Muon, make_optimizer
from pcgrl.training.sb3.imitation import Imitation, PositionLog
from pcgrl.training.sb3.policy import EditorPolicy
from pcgrl.training.sb3.vec_env import FeatureVecEnv
from pcgrl.training.sb3.vec_wrappers import LearnerRewards
from tests import plain_rules
from tests.conftest import EXAMPLES, TINY

VAULT = pcgrl.get_problem(EXAMPLES / "vault.toml")


@pytest.fixture
def imitated(monkeypatch):
    """The steps that the run had taken at each update by imitation."""
    steps, real = set(), Imitation._ranking_loss

    def spy(self, *arguments):
        steps.add(self._clock.steps)
        return real(self, *arguments)

    monkeypatch.setattr(Imitation, "_ranking_loss", spy)
    return steps


def test_a_look_ahead_earns_what_the_edit_would_and_changes_nothing():
    task = Task.create("maze", size="5x4", targets={"path_length": "9.."})
    engine = Engine(task, 30)
    engine.seed(0)
    engine.reset()
    before, edits = engine.grids.copy(), np.random.default_rng(0).integers(40, size=30)
    rewards, is_good = Lookahead(task).rewards(Positions.of(engine), engine.all_rows, edits)
    assert (engine.grids == before).all()
    engine.step(task.unflatten(edits))
    assert rewards.tolist() == engine.rewards.tolist()
    found = [plain_rules.maze_metrics(engine.level(row).rows) for row in range(30)]
    assert is_good.tolist() == [each["regions"] == 1 and each["path_length"] >= 9 for each in found]
    assert len(set(rewards)) > 3


@pytest.mark.parametrize(("moves", "favourite"), [(0, False), (8, True)])
def test_where_no_edit_gains_the_teacher_moves_a_landmark(moves, favourite):
    """The key and the door are locked, and only a player further left will do."""
    asked = {"problem": "zelda", "size": "9x1", "targets": {"path_length": "7..", "enemies": 0}}
    config = build_config(asked | {"imitation.moves": moves, "imitation.tries": 100, "envs": 1})
    log = PositionLog(FeatureVecEnv(config.task(), 1))
    log.batch.reset(level=[".....@.kD"], locks=[[0] * 7 + [1, 1]])
    logits = torch.zeros(1, 9 * 8, requires_grad=True)
    allowed = torch.as_tensor(useful_actions(log.batch, log.batch.all_rows))
    teacher = Imitation([log], config, RunClock(), StepThreads(1))
    masked = torch.where(allowed, logits, MASKED_LOGIT)
    teacher._ranking_loss(masked, log, Positions.of(log.batch), log.batch.all_rows).backward()
    assert (logits.grad.argmin() == 5 * 8) == favourite  # empty, on the player's cell


def test_a_policy_explores_at_its_temperature_and_is_saved_without_it(tmp_path):
    env = FeatureVecEnv(Task.create("maze", size="4x4"), 3)
    both = env.observation_space, env.action_space
    policy = EditorPolicy(*both, lambda _: 0, temperature=3, **env.policy_kwargs)
    seen = as_tensors(env.reset())
    policy.save(tmp_path / "policy")
    saved = EditorPolicy.load(tmp_path / "policy").run(seen).logits
    assert torch.allclose((3 * policy.run(seen).logits).softmax(1), saved.exp(), atol=1e-6)


def test_the_default_learns_in_fewer_steps_than_plain_ppo(tmp_path):
    def score(**settings):
        settings |= {"evaluations": 1, "eval_episodes": 100}
        return pcgrl.train(
            "zelda", steps=20_000, out=tmp_path, force=True, settings=settings
        ).best_score

    assert score() > score(algorithm="ppo") + 0.4


@pytest.mark.parametrize(
    ("given", "algorithm"),
    [
        ({}, "imitation"),
        ({"problem": VAULT.name, "game": VAULT.record()}, "imitation"),
        ({"problem": "binary", "representation": "narrow"}, "imitation"),
        ({"representation": "turtle", "network.sees": "tiles"}, "imitation"),
        ({"representation": "turtle"}, "ppo"),
        ({"problem": "binary", "representation": "narrow", "network.view": 7}, "ppo"),
        ({"problem": "sokoban", "representation": "narrow", "wide_share": 0}, "ppo"),
        ({"problem": "sokoban", "representation": "narrow", "wide_share": 0.01}, "ppo"),
        ({"problem": "binary", "representation": "narrow", "wide_share": "0.5"}, "imitation"),
        ({"network.dilations": 2}, "imitation"),
        ({"hooks": ["mine.py:Mine"]}, "ppo"),
        ({"init_from": "maze"}, "ppo"),
        ({"network.middleware": "lstm"}, "ppo"),
        ({"preset": "gym-pcgrl", "problem": "binary"}, "ppo"),
        ({"algorithm": "ppo"}, "ppo"),
    ],
)
def test_the_usual_algorithm(given, algorithm):
    config = build_config({"problem": "maze"} | given)
    assert (config.algorithm, config.optimizer.kind == "muon") == (
        algorithm,
        algorithm == "imitation",
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"algorithm": "imitation", "representation": "narrowcast"}, "needs wide"),
        ({"algorithm": "imitation", "network.middleware": "lstm"}, "cannot go with"),
        ({"algorithm": "ppo", "imitation.tries": 8}, "no use for imitation.tries"),
        ({"optimizer.kind": "adam", "optimizer.muon_rate": 2}, "needs optimizer.kind=muon"),
        ({"network.middleware": "dense", "network.dilations": "1,2"}, "needs network.middleware"),
    ],
)
def test_settings_that_cannot_work_are_refused(given, message):
    with pytest.raises(pcgrl.InputError, match=message):
        build_config({"problem": "maze"} | given)


def test_a_run_that_is_stopped_while_it_imitates_resumes_there(tmp_path, imitated, monkeypatch):
    real = Imitation.update

    def stop_after_one(self, ppo):
        real(self, ppo)
        self._clock.interrupt()

    settings = TINY | {"imitation.share": 0.5, "vary_sizes": "5x5", "threads": 2}
    with monkeypatch.context() as patch:
        patch.setattr(Imitation, "update", stop_after_one)
        first = pcgrl.train("maze", steps=1280, out=tmp_path, settings=settings)
    assert first.interrupted
    assert imitated == {128}
    pcgrl.train("maze", out=tmp_path, resume=True)
    assert len(imitated) > 3
    assert 640 <= max(imitated) < 768
    assert pd.read_csv(tmp_path / "progress.csv")["train/clip_fraction"].notna().any()


def test_every_edit_that_the_teacher_tries_is_reported(cli, monkeypatch):
    measured, real = [], Lookahead.rewards

    def spy(self, levels, rows, edits):
        measured.append(len(edits))
        return real(self, levels, rows, edits)

    monkeypatch.setattr(Lookahead, "rewards", spy)
    seen, settings = [], TINY | {"imitation.share": 0.4, "wide_share": 0.5}
    run = pcgrl.train(
        "binary", "narrow", steps=512, out="run", settings=settings, on_progress=seen.append
    )
    tried = sum(measured)
    assert run.tried_edits == seen[-1].tried_edits == tried > 10 * run.steps
    assert f"teacher tried {tried:,}" in seen[-1].phrases()
    said = cli("train", "run", "--resume", "--steps", 640).err
    assert f"the teacher tried {sum(measured):,} edits" in said
    assert pd.read_csv("run/progress.csv")["time/tried_edits"].iloc[-1] == sum(measured)
    (line,) = pcgrl.plot_learning_curves("run", y="held_out").lines
    assert line.get_label().endswith(f"teacher tried {sum(measured):,} edits")


@pytest.mark.parametrize(("algorithm", "tried"), [("imitation", None), ("ppo", 0)])
def test_a_teachers_tries_that_were_not_counted_are_not_called_none(tmp_path, algorithm, tried):
    pcgrl.train("maze", steps=256, out=tmp_path, settings=TINY | {"algorithm": algorithm})
    model, progress = tmp_path / "latest/model.json", tmp_path / "progress.csv"
    stored = json.loads(model.read_text())
    del stored["bookmark"]["tried_edits"]
    model.write_text(json.dumps(stored))
    pd.read_csv(progress).drop(columns="time/tried_edits").to_csv(progress, index=False)
    assert pcgrl.train("maze", steps=384, out=tmp_path, resume=True).tried_edits == tried
    (line,) = pcgrl.plot_learning_curves(tmp_path, y="held_out").lines
    assert ("not counted" in line.get_label()) == (tried is None)


def test_a_run_that_is_made_longer_does_not_imitate_again(tmp_path, imitated):
    pcgrl.train("maze", steps=512, out=tmp_path, settings=TINY)
    assert pcgrl.train("maze", steps=4096, out=tmp_path, resume=True).steps == 4096
    assert imitated == {128}


def test_a_run_from_before_the_choice_goes_on_with_ppo(tmp_path, imitated):
    pcgrl.train("maze", steps=128, out=tmp_path / "old", settings=TINY | {"algorithm": "ppo"})
    path = tmp_path / "old/config.json"
    config = json.loads(path.read_text())
    del config["algorithm"], config["imitation"], config["optimizer"]["muon_rate"]
    del config["goal_reward"], config["optimizer"]["muon_decay"]
    path.write_text(json.dumps(config))
    pcgrl.train("maze", config=path, out=tmp_path / "again")
    pcgrl.train("maze", steps=1024, out=tmp_path / "old", resume=True)
    assert not imitated


def test_a_runs_settings_gain_nothing_that_a_later_preset_has(tmp_path):
    today = build_config({"problem": "sokoban"}).model_dump()
    assert today.pop("goal_reward") > 0
    assert today["optimizer"].pop("muon_decay") > 0
    (tmp_path / "config.json").write_text(json.dumps(today | {"pcgrl_version": "1.0"}))
    again = build_config(tmp_path / "config.json")
    assert (again.algorithm, again.goal_reward, again.optimizer.muon_decay) == ("imitation", 0, 0)


def test_muon_steps_along_the_gradients_singular_vectors():
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(4, 6, 3)
    before = [each.detach().clone() for each in layer.parameters()]
    for each in layer.parameters():
        each.grad = torch.randn_like(each) * torch.logspace(-1, 0, 6).view(
            6, *[1] * (each.ndim - 1)
        )
    left, _, right = torch.linalg.svd(layer.weight.grad.flatten(1), full_matrices=False)
    signs = layer.bias.grad.sign()
    Muon(layer.parameters(), 0.01, 3).step()
    weight, bias = (old - new.detach() for old, new in zip(before, layer.parameters(), strict=True))
    lengths = left.T @ weight.flatten(1) @ right.T / 0.03
    assert (lengths - torch.diag(lengths.diag())).abs().max() < 1e-3
    assert ((lengths.diag() > 0.6) & (lengths.diag() < 1.3)).all()
    assert bias.tolist() == pytest.approx((0.01 * signs).tolist(), rel=0.01)  # Adam's first step


def test_muon_decays_the_weights_of_convolutions_only():
    layer = torch.nn.Conv2d(4, 6, 3)
    weight, bias = (each.detach().clone() for each in layer.parameters())
    for each in layer.parameters():
        each.grad = torch.zeros_like(each)
    config = OptimizerConfig(kind="muon", learning_rate=0.1, muon_rate=4, muon_decay=0.5)
    make_optimizer(layer.parameters(), config).step()
    assert torch.allclose(layer.weight, 0.8 * weight)
    assert layer.bias.equal(bias)


@pytest.mark.parametrize("agents", [1, 2])
def test_the_learner_alone_is_given_the_goal_reward(agents):
    task = Task.create("maze", "turtle", size="3x3", agents=agents, budget=0.3)
    plain, given = (LearnerRewards(FeatureVecEnv(task, 20), 0.5, 0, more) for more in (0, 6))
    for env in (plain, given):
        env.seed(0)
        env.reset()
    ends = []
    for actions in np.random.default_rng(0).integers(6, size=(30, 20 * agents)):
        (_, before, _, infos), (_, after, dones, _) = plain.step(actions), given.step(actions)
        won = np.array([info.get("is_success", False) for info in infos])
        assert after - before == pytest.approx(3 * won, abs=1e-5)
        ends += won[dones].tolist()
    assert set(ends) == {True, False}


def test_a_policy_from_tiles_is_blind_to_what_its_value_head_is_given(tmp_path):
    settings = TINY | {"network.sees": "tiles"}
    model = pcgrl.load_model(pcgrl.train("zelda", steps=64, out=tmp_path, settings=settings))
    assert (model.sight.inputs, model.needs_analysis) == (("map",), False)
    engine = Engine(model.task, 3)
    engine.reset()
    seen = as_tensors(observe(engine, engine.all_rows, model.config.training_sight))
    first, second = model.network(seen), model.network(seen | {"metrics": 1 - seen["metrics"]})
    assert first.logits.equal(second.logits)
    assert not first.values.equal(second.values)


def test_weights_are_not_given_to_layers_with_other_dilations(tmp_path):
    with pytest.raises(pcgrl.InputError, match=r"keep its network\.dilations"):
        pcgrl.train(
            "maze", steps=1, out=tmp_path, init_from="maze", settings={"network.dilations": 2}
        )
