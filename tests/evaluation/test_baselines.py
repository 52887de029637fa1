"""The greedy baseline, and what the scorecard says about search."""

import json

import numpy as np

import pcgrl
from pcgrl.engine import Engine, Task
from pcgrl.evaluation.baselines import greedy
from pcgrl.evaluation.scorecard import evaluate_baseline
from tests import plain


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
    assert whole["success_rate"] > evaluate_baseline(task, "search", 50)["success_rate"]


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
    words = cli(*command).out
    assert "does not beat search" in words
    assert f"{share:.1%} of the starts were good before any edit" in words
