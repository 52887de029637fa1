"""The greedy and search baselines, and what the scorecard says about search."""

import json
from itertools import islice

import numpy as np
import pytest

import pcgrl
from pcgrl.engine import Engine, Task
from pcgrl.evaluation.baselines import greedy
from pcgrl.evaluation.scorecard import evaluate_baseline, evaluate_policy
from pcgrl.generation.improve.annealing import anneal, tidy
from pcgrl.problems.measures.measuring import measuring_of
from tests import plain
from tests.conftest import EXAMPLES


def maze_score(grid):
    found = plain.metrics("maze", ["".join(".#"[tile] for tile in row) for row in grid])
    return -3 * abs(found["regions"] - 1) - max(0, 20 - found["path_length"])


def test_greedy_makes_the_best_edit_that_a_plain_search_finds():
    task = Task.create(
        "maze", size="6x5", budget=0.04, starts="noise", targets={"path_length": "20.."}
    )
    engine = Engine(task, 12)
    engine.seed(0)
    engine.reset()
    list(greedy(engine))
    for start, end in zip(engine.starts, engine.grids, strict=True):
        flips = start ^ np.eye(30, dtype=np.uint8).reshape(30, 5, 6)
        assert (start != end).sum() == 1
        assert maze_score(end) == max(map(maze_score, flips))


def test_greedy_reports_only_the_episodes_that_it_had_time_for():
    task = Task.create("binary")
    none = evaluate_baseline(task, "greedy", 50, greedy_time=1e-9)
    assert (none["episodes"], none["success_rate"]) == (0, None)
    whole = evaluate_baseline(task, "greedy", 50, greedy_time="1h")
    assert (whole["episodes"], whole["mean_edits"] <= 39) == (50, True)
    assert whole["success_rate"] > 0.7


@pytest.mark.parametrize(
    ("game", "budget", "most_cells", "least"),
    [("binary", 0.2, 39, 0.97), ("zelda", 0.4, 30, 0.99), ("sokoban", 0.4, 10, 0.97)],
)
def test_search_is_strong_and_keeps_to_the_budget(game, budget, most_cells, least):
    """Plain rules judge each level, and its changed cells are counted here."""
    levels = []
    task = Task.create(game, budget=budget)
    report = evaluate_policy(task, None, episodes=200, on_level=levels.append, baselines=False)
    good = 0
    for level in levels:
        start = level.details["start"]
        changed = sum(a != b for a, b in zip("".join(start), "".join(level.rows), strict=True))
        assert changed == level.details["edits"] <= most_cells
        if game == "binary":
            old, new = (plain.metrics("maze", rows) for rows in (start, level.rows))
            good += new["regions"] == 1 and new["path_length"] >= old["path_length"] + 20
        else:
            good += plain.meets_default_goal(game, level.rows)
    assert good / 200 == report["success_rate"] >= least
    assert report["cpu_ms_per_level"] == pytest.approx(1000 * report["cpu_seconds"] / good)


def test_search_adds_a_crate_with_its_target_where_the_start_has_too_few():
    task = Task.create("sokoban", budget=0.4, starts="generate")
    assert evaluate_baseline(task, "search", 100)["success_rate"] >= 0.97


def test_search_never_passes_the_budget_or_a_lock_and_keeps_true_metrics():
    engine = Engine(Task.create("zelda", budget=0.05, targets={"path_length": "60.."}), 8)
    engine.seed(0)
    locks = np.arange(77).reshape(7, 11) % 3 == 0
    engine.reset(locks=locks)
    for _ in islice(anneal(engine, within_budget=True), 500):
        changed = engine.grids != engine.starts
        assert changed.sum(axis=(1, 2)).tolist() == engine.edits.tolist()
        assert engine.edits.max() <= 3
        assert not changed[:, locks].any()
    assert engine.edits.max() == 3
    assert all(engine.level(row).metrics == engine.metrics_of(row) for row in range(8))


@pytest.mark.parametrize("game", ["maze", "zelda", "sokoban", EXAMPLES / "crypt.toml"])
def test_search_gives_the_same_by_a_games_kernel_as_by_its_measure(game):
    def searched(problem):
        engine = Engine(Task.create(problem), 12)
        engine.seed(3)
        engine.reset()
        list(anneal(engine, within_budget=False))
        list(tidy(engine, np.flatnonzero(engine.goal_met)))
        return engine.grids.tolist(), engine.values.tolist(), engine.goal_met.tolist()

    def measure(*arrays):
        calls.append(len(arrays[1]))
        return problem.measure(*arrays)

    problem, calls = pcgrl.get_problem(game), []
    assert measuring_of(problem, np.zeros((1, 5, 5, 0), np.uint8))
    assert searched(problem) == searched(problem.changed(measure=measure))
    assert len(calls) > 3


def test_tidying_takes_back_a_move_that_no_single_edit_can():
    start = ["@....k....D", *["..........."] * 5, "b.........s"]
    engine = Engine(Task.create("zelda", targets={"path_length": "5.."}))
    engine.reset(level=start)
    engine.grids[0, :2, 0] = engine.grids[0, 1::-1, 0].copy()
    engine.measure(engine.all_rows)
    list(tidy(engine, engine.all_rows))
    assert (list(engine.level(0).rows), engine.edits[0]) == (start, 0)


def test_a_policy_that_never_edits_does_not_beat_search(cli, tmp_path):
    (tmp_path / "idle.py").write_text(
        "import pcgrl\nagent = pcgrl.Agent(lambda seen: 0 * seen['pos'][:, 0], 'maze', 'narrow',\n"
        "                    size='4x4', max_steps=2)"
    )
    command = "evaluate", "idle.py:agent", "--episodes", 60
    report = json.loads(cli(*command, "--json", "--levels", "all.jsonl").out)
    starts = [level.details["start"] for level in pcgrl.read_levels("maze", "all.jsonl")]
    found = [plain.metrics("maze", rows) for rows in starts]
    share = np.mean([each["regions"] == 1 and each["path_length"] >= 5 for each in found])
    assert 0 < share == report["good_starts"] == report["success_rate"]
    assert report["versus_search"]["beats_search"] is False
    assert report["baselines"]["greedy"]["success_rate"] > share
    rows = {"policy": report} | report["baselines"]
    assert [name for name in rows if rows[name]["ignores_representation"]] == ["search", "greedy"]
    words = cli(*command).out
    assert "greedy ignore the representation" in words
    assert "does not beat search" in words
    assert f"{share:.1%} of the starts were good before any edit" in words
