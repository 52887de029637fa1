"""Guided search by a policy that edits levels."""

import numpy as np

import pcgrl
from pcgrl.engine import Engine, Task
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.baselines import RandomPolicy
from pcgrl.generation.improve.guided import Guided, guided
from pcgrl.generation.improver import Batch
from tests import plain


def started(task, count, analysis=False, **how):
    engine = Engine(task, count, analysis=analysis)
    engine.seed(3)
    engine.reset(**how)
    return engine


def test_it_mends_what_the_policy_misses_and_asks_the_solver_little_more():
    model, task = pcgrl.load_model("sokoban"), Task.create("sokoban", budget=0.4)
    alone, engine = started(task, 200, True), started(task, 200, True)
    steps = sum(map(len, rollout(alone, model)))
    assert sum(map(len, guided(engine, model))) < 2 * steps
    assert alone.goal_met.mean() < 0.96 < engine.goal_met.mean()
    mended = np.flatnonzero(engine.goal_met & ~alone.goal_met & (engine.values[:, 1] < 3))[:3]
    good = [plain.meets_default_goal("sokoban", engine.level(row).rows) for row in mended]
    assert good == [True] * 3


def test_it_never_passes_the_budget_or_a_lock_and_keeps_true_metrics():
    locks = np.arange(77).reshape(7, 11) % 3 == 0
    for editing in ("wide", "narrow", "turtle"):
        task = Task.create("zelda", editing, budget=0.05, targets={"path_length": "60.."})
        engine, edits = started(task, 8, locks=locks), 0
        for rows in guided(engine, RandomPolicy()):
            changed = engine.grids != engine.starts
            assert changed.sum(axis=(1, 2)).tolist() == engine.edits.tolist()
            assert engine.edits.max() <= 3
            assert not changed[:, locks].any()
            edits += (engine.last_edits[rows, 0, 2] >= 0).sum()
        assert edits > 2 * 3 * 8  # it went on after the first episode
        assert all(engine.level(row).metrics == engine.metrics_of(row) for row in range(8))


def test_its_levels_are_recorded_as_guided():
    batch = Batch(started(Task.create("zelda", budget=0.4, starts="generate"), 20, True))
    missing = batch.missing
    list(batch.run([Guided(pcgrl.load_model("zelda"))]))
    assert (len(batch.missing), set(batch.methods(missing))) == (0, {"guided"})
