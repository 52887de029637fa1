"""Goals that a simulated player gives: fractions, noise, pay at the end, and no win."""

import json
import random

import gymnasium
import pytest

import pcgrl
from pcgrl import Hooks, InputError, Metric, Range, Size, Tile

OPEN = {"regions": "..", "path_length": ".."}


class Halves(pcgrl.Game):
    """Two players share a map of ore. Nobody moves, and nobody wins."""

    name, default_size = "halves", Size(6, 4)
    tiles = (Tile("grass", ".", start=0.6), Tile("ore", "o", start=0.4))
    metrics = (Metric("ore", Range(6, 14)), Metric("left_share", Range(0.45, 0.55), weight=20))

    def measure_grid(self, grid):
        return {"ore": grid.sum(), "left_share": grid[:, :3].sum() / max(1, grid.sum())}


def left_share(level):
    return sum(row[:3].count("o") for row in level.rows) / str(level).count("o")


@pytest.mark.parametrize("text", ["0.4..0.6", "0.5", "..-0.125", "0.00001..", "1..2.5"])
def test_a_fractional_range_reads_back_and_is_refused_for_a_whole_metric(text):
    assert str(Halves().parse_targets({"left_share": text})["left_share"]) == text
    with pytest.raises(InputError, match="whole numbers"):
        Halves().parse_targets({"ore": text})


def test_a_game_with_no_win_gets_levels_in_a_fractional_goal(tmp_path):
    assert pcgrl.conformance_faults(Halves()) == []
    path, targets = tmp_path / "a.jsonl", {"left_share": "0.7..0.8"}
    levels = pcgrl.generate(Halves(), 5, seed=0, targets=targets, out=path)
    for level, again in zip(levels, pcgrl.read_levels(Halves(), path), strict=True):
        assert 0.7 <= left_share(level) == level.metrics["left_share"] <= 0.8
        assert type(level.metrics["ore"]) is int
        assert (again.goal_met, again.solution) == (True, None)
    ramp = pcgrl.generate(Halves(), 4, seed=0, ramp={"left_share": "0.2..0.8"})
    assert list(map(left_share, ramp)) == pytest.approx([0.2, 0.4, 0.6, 0.8], abs=0.1)


def test_a_fraction_is_a_float_in_an_engines_file(tmp_path):
    level = pcgrl.Level.from_rows(Halves(), ["o....o", "o...oo"])
    for name in ("a.tmj", "a.ldtk"):
        pcgrl.write_levels([level], tmp_path / name)
    listed = json.loads((tmp_path / "a.tmj").read_text())["properties"]
    assert {"name": "pcgrl_metric_left_share", "type": "float", "value": 0.4} in listed
    fields = json.loads((tmp_path / "a.ldtk").read_text())["levels"][0]["fieldInstances"]
    assert (fields[-1]["__type"], fields[-1]["__value"]) == ("Float", 0.4)


def test_a_noisy_float_needs_no_declaration_and_is_rewarded_by_its_fraction():
    def open_share(grid):
        return (grid == 0).mean() + random.uniform(0, 1e-6)

    game = pcgrl.extend("maze", "airy", {Metric("open_share", Range(1)): open_share})
    assert pcgrl.conformance_faults(game) == []
    env = gymnasium.make("maze-wide-v0", problem=game, size="4x1", budget=1)
    env.reset(options={"level": ["..##"]})
    *_, info = env.step([2, 0, 0])
    assert info["metrics"] == pytest.approx(
        {"regions": 1, "path_length": 2, "open_share": 0.75}, abs=1e-5
    )
    assert info["reward_terms"]["open_share"] == pytest.approx(0.25, abs=1e-5)


class PaysAtTheEnd(Hooks):
    def __init__(self):
        self.seen = []

    def after_edit(self, step):
        self.seen.append((step.terminated.item(), step.truncated.item(), step.ended.item()))

    def after_episode(self, step):
        step.add_reward("regret", 7 + step.truncated)
        step.add_reward("path_length", 100)


@pytest.mark.parametrize("is_cut", [False, True])
def test_open_targets_run_to_the_end_where_a_hook_sees_it_and_pays(is_cut):
    hook, limit = PaysAtTheEnd(), {"max_steps": 3} if is_cut else {"budget": 0.5}
    options = {"size": "6x1", "budget": 1, "targets": OPEN, "hooks": [hook]} | limit
    env = gymnasium.make("maze-wide-v0", **options)
    env.reset(options={"level": ["...###"]})
    steps = [
        env.step(each) for each in ([3, 0, 0], [2, 0, 1], [1 if is_cut else 4, 0, int(is_cut)])
    ]
    assert [step[1] for step in steps] == [0, 0, 100 + 7 + (1 if is_cut else 10)]
    assert [step[2:4] for step in steps] == [(False, False)] * 2 + [(not is_cut, is_cut)]
    assert hook.seen == [(*step[2:4], any(step[2:4])) for step in steps]
    assert [step[4]["is_success"] for step in steps] == [False, False, not is_cut]
    assert steps[-1][4]["reward_terms"]["regret"] == 7 + is_cut
    stats = env.unwrapped.stats.read()
    assert (stats["reward/regret"], stats["reward/path_length"]) == (7 + is_cut, 100)


def test_open_targets_still_give_playable_levels():
    levels = pcgrl.generate("maze", 3, seed=0, method="search", targets=OPEN)
    assert [bool(level.solution) for level in levels] == [True] * 3


@pytest.mark.slow
def test_best_goes_by_the_reward_once_a_hook_pays(tmp_path, monkeypatch):
    from pcgrl.training.callbacks import checkpoints

    class Pays(Hooks):
        def after_episode(self, step):
            assert step.rows.max() < 4
            step.add_reward("flat", 1000)

    real, rewards = checkpoints.held_out, []

    def held_out(model, *rest):
        rewards.append(real(model, *rest)[1])
        return model.steps / 1e4, -abs(model.steps - 128)  # success rises, and reward peaks

    monkeypatch.setattr(checkpoints, "held_out", held_out)
    settings = {"envs": 4, "ppo.n_steps": 32, "evaluations": 3, "eval_episodes": 8, "size": "4x4"}
    run = pcgrl.train("maze", out=tmp_path / "run", steps=384, hooks=[Pays()], settings=settings)
    assert pcgrl.load_model(run.path / "best").steps == 128
    assert min(rewards) > 100
