"""What helps a cursor to learn: a discount for idle steps, aiming, and a start as wide."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces

import pcgrl
from pcgrl import InputError
from pcgrl.engine import Engine
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.plots import read_episodes
from pcgrl.models.cursor_head import CursorHead
from pcgrl.training import load_model
from pcgrl.training.clock import RunClock
from pcgrl.training.config.overrides import build_config
from pcgrl.training.sb3.buffers import IdleDiscountBuffer
from tests.conftest import TINY

SOKOBAN = {"envs": 8, "eval_episodes": 4, "evaluations": 1, "wide_share": 0.5}


def test_returns_discount_edits_and_idle_steps_apart():
    env, seen = SimpleNamespace(), spaces.Dict({"x": spaces.Box(0, 1, (1,))})
    buffer = IdleDiscountBuffer(
        4, seen, spaces.Discrete(2), "cpu", gae_lambda=1, gamma=0.5, env=env, idle_gamma=0.9
    )
    # (edited, reward, begins an episode)
    for edited, reward, is_first in [(0, 0, 1), (1, 1, 0), (1, 4, 0), (0, 0, 1)]:
        env.edited = np.array([edited], bool)
        buffer.add({"x": [[0]]}, np.zeros(1), [reward], [is_first], torch.ones(1), torch.zeros(1))
    buffer.compute_returns_and_advantage(torch.tensor([10.0]), np.array([False]))
    np.testing.assert_allclose(buffer.returns.ravel(), [0.9 * 3, 1 + 0.5 * 4, 4, 0.9 * 10])


def likeliest(steers, x, y):
    """The best allowed edit is tile 1 at 3,1. A better one at 0,0 is not allowed."""
    scores, allowed = torch.zeros(1, 3, 5, 2), torch.ones(1, 3, 5, 2, dtype=torch.bool)
    scores[0, 1, 3, 1], scores[0, 0, 0, 0], allowed[0, 0, 0, 0] = 9, 50, False
    cursor = torch.zeros(1, 3, 5, dtype=torch.bool)
    cursor[0, y, x] = True
    return int(CursorHead(steers)(scores, allowed, cursor).argmax())


def test_a_turtle_heads_for_the_best_edit_and_a_narrow_cursor_waits_for_it():
    left, right, up, down, _, place = range(6)
    places = [(4, 1), (0, 1), (3, 2), (3, 0), (3, 1)]
    assert [likeliest(True, x, y) for x, y in places] == [left, right, up, down, place]
    assert [likeliest(False, x, y) for x, y in places] == [0, 0, 0, 0, 2]


@pytest.mark.parametrize(
    ("given", "view", "wide_share"),
    [
        ({}, "level", 0.98),
        ({"network.width": 8}, "level", 0.98),
        ({"problem": "maze", "network.view": "level"}, "level", 0.98),
        ({"agents": 2, "network.view": "level"}, "level", 0),
        ({"agents": 2}, 7, 0),
        ({"network.middleware": "lstm"}, 7, 0),
        ({"network.view": 3}, 3, 0),
        ({"hooks": ["mine.py:Mine"]}, 7, 0),
        ({"problem": "zelda"}, 5, 0),
    ],
)
def test_who_sees_the_whole_level(given, view, wide_share):
    config = build_config({"problem": "sokoban", "representation": "turtle"}, given)
    assert (config.network.view, config.wide_share) == (view, wide_share)


@pytest.fixture
def stepped(monkeypatch):
    """The representation and size of each step of a batch of 8."""
    steps, step = [], Engine.step

    def recorded(engine, *arguments):
        if engine.count == 8:
            steps.append((engine.task.representation.name, str(engine.task.size)))
        step(engine, *arguments)

    monkeypatch.setattr(Engine, "step", recorded)
    return steps


def test_a_run_begins_wide_and_ends_with_its_cursor(tmp_path, stepped):
    run = pcgrl.train("sokoban", "narrow", steps=1024, out=tmp_path, settings=SOKOBAN)
    assert [name for name, _ in stepped] == ["wide"] * 64 + ["narrow"] * 64
    assert load_model(run).task.name == "sokoban-narrow"
    logged = pd.read_csv(tmp_path / "progress.csv")["time/total_timesteps"]
    assert logged.is_monotonic_increasing
    assert logged.iloc[-1] == run.steps == 1024
    assert read_episodes(run)["t"].is_monotonic_increasing
    assert load_model(tmp_path / "latest").network.aim.delay.item() != 6


def test_a_run_that_is_stopped_while_wide_resumes_there(tmp_path, stepped, monkeypatch):
    with monkeypatch.context() as patch:
        stops = property(lambda clock: clock.steps >= 256 and not clock.interrupt())
        patch.setattr(RunClock, "must_stop", stops)
        run = pcgrl.train("sokoban", "turtle", steps=1024, out=tmp_path, settings=SOKOBAN)
    assert (run.interrupted, run.steps) == (True, 256)
    assert load_model(run).task.name == "sokoban-turtle"
    assert pcgrl.train("sokoban", "turtle", out=tmp_path, resume=True).steps == 1024
    assert [name for name, _ in stepped] == ["wide"] * 64 + ["turtle"] * 64


@pytest.mark.parametrize("representation", ["wide", "turtle"])
def test_other_sizes_take_every_second_rollout(tmp_path, stepped, representation):
    settings = TINY | {"vary_sizes": "6x4,9x9"}
    run = pcgrl.train("maze", representation, steps=640, out=tmp_path, settings=settings)
    assert [size for _, size in stepped[::16]] == ["14x14", "6x4", "14x14", "9x9", "14x14"]
    assert str(load_model(run).task.size) == "14x14"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wide_share": 0.5}, "wide_share needs narrow or turtle"),
        ({"ppo.idle_gamma": 1, "network.middleware": "lstm"}, "idle_gamma cannot go with"),
        ({"vary_sizes": "5x5", "network.middleware": "dense"}, "fits any size"),
        ({"vary_sizes": "5x5", "network.middleware": "lstm"}, "vary_sizes cannot go with"),
        ({"vary_sizes": "5x5", "targets.path_length": 60}, "in 5x5 it is at most"),
        ({"vary_sizes": "5by5"}, "5by5"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        pcgrl.train("maze", steps=128, out=tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()


def test_a_run_that_has_no_time_left_after_wide_is_still_scored_in_full(tmp_path):
    settings = TINY | {"wide_share": 0.9999, "steps_per_cell": 0.04}  # which cuts every episode
    for length in ({"time": 0.5}, {"steps": 1}):
        run = pcgrl.train(
            "sokoban", "narrow", out=tmp_path, force=True, settings=settings, **length
        )
        assert pcgrl.load_model(run.path / "latest").score_episodes == TINY["eval_episodes"]


def test_a_turtle_edits_no_cell_more_often_than_it_may(tmp_path):
    most = {}
    for limit in (2, None):
        settings = TINY | {"network.edits_per_cell": limit, "budget": 1}
        run = pcgrl.train("sokoban", "turtle", steps=1, out=tmp_path, force=True, settings=settings)
        engine = Engine(replace(load_model(run).task, max_steps=None), 50, analysis=True)
        engine.seed(0)
        engine.reset()
        list(rollout(engine, load_model(run)))
        most[limit] = engine.heatmaps.max()
    assert most[2] == 2 < most[None]
