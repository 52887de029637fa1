import json
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import pcgrl
from pcgrl import Level, get_problem, read_levels
from pcgrl.api import stream_levels
from pcgrl.evaluation.variety import Variety
from pcgrl.generation import distributed
from pcgrl.problems import PROBLEMS
from tests import plain, plain_rules
from tests.conftest import start_python, wait_until


def stages_of(levels):
    return {stage for level in levels for stage in level.details["method"].split("+")}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_search_makes_exactly_n_good_different_levels(problem):
    count = 4 if problem == "sidescroller" else 40
    levels = pcgrl.generate(problem, count, seed=1, method="search")
    assert len({level.fingerprint() for level in levels}) == len(levels) == count
    assert levels.shortfall is None
    assert all(plain.meets_default_goal(problem, level.rows) for level in levels)
    assert stages_of(levels) <= {"start", "search", "builder", "fairness"}


@pytest.mark.parametrize("method", ["search", "policy", "auto"])
def test_the_same_seed_gives_the_same_levels_whatever_n(maze_run, method):
    few, many, other = (
        pcgrl.generate(maze_run, n, seed=seed, method=method)
        for n, seed in [(5, 3), (270, 3), (5, 4)]
    )
    assert few == many[:5]
    assert not set(few) & set(other)
    attempts = [level.details["attempt"] for level in many]
    assert attempts == sorted(set(attempts))


def test_auto_lets_search_finish_what_the_policy_missed(maze_run):
    options = {"seed": 0, "budget": 0.06}
    auto = {level.details["attempt"]: level for level in pcgrl.generate(maze_run, 32, **options)}
    assert {level.details["method"] for level in auto.values()} >= {"policy", "policy+search"}
    assert all(plain.meets_default_goal("maze", level.rows) for level in auto.values())
    alone = sum(level.details["method"] in ("start", "policy") for level in auto.values())
    for level in pcgrl.generate(maze_run, alone, method="policy", **options):
        assert auto[level.details["attempt"]] == level


def test_auto_turns_to_search_after_a_block_where_that_is_far_quicker(maze_run, cli):
    result = cli("generate", maze_run, "-n", 300, "--seed", 0, "--out", "a.jsonl")
    assert "took over from attempt 32" in result.err
    levels = read_levels("maze", "a.jsonl")
    assert "policy" in stages_of(each for each in levels if each.details["attempt"] < 32)
    later = stages_of(each for each in levels if each.details["attempt"] >= 32)
    assert later & {"policy", "search"} == {"search"}


def test_auto_keeps_a_policy_that_search_cannot_match():
    levels = pcgrl.generate("dungeon", 300, seed=0)
    assert levels[-1].details["attempt"] > 256
    assert "policy" in stages_of(each for each in levels if each.details["attempt"] > 256)


def test_size_and_targets(maze_run):
    for level in pcgrl.generate(
        maze_run, 5, seed=0, size="18x9", targets={"path_length": "30..32"}
    ):
        assert level.grid.shape == (9, 18)
        assert 30 <= plain_rules.maze_metrics(level.rows)["path_length"] <= 32


def test_running_out_of_different_levels_saves_what_there_is(cli):
    # Up to mirrors and rotations, only "..#" and "..." have a path.
    result = cli("generate", "maze", "-n", 9, "--size", "3x1", "--time", "2s", "--out", "a.txt")
    assert result.code == 1
    assert "made 2 of 9" in result.err
    assert "repeated an earlier level" in result.err
    assert len(read_levels("maze", "a.txt")) == 2


def test_an_impossible_target_is_named():
    with pytest.warns(UserWarning, match="missed path_length=7.."):
        levels = pcgrl.generate("maze", 1, size="3x3", targets={"path_length": "7.."}, time=3)
    assert levels == []


def test_ctrl_c_keeps_the_levels_made_so_far(tmp_path):
    path = tmp_path / "a.jsonl"
    with start_python("-m", "pcgrl", "generate", "maze", "-n", 10**8, "--out", path) as process:
        wait_until(lambda: path.exists() or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 1
    assert f"made {len(read_levels('maze', path)):,} of 100,000,000 levels: interrupted" in err


def test_search_leaves_platformers_looking_like_their_starts():
    levels = pcgrl.generate("platformer", 100, seed=0, method="search")
    assert np.mean([level.metrics["clutter"] for level in levels]) < 2.5
    variety = Variety()
    for level in levels:
        variety.add(level)
    assert variety.landmark_share <= 0.1


def test_variety_on_hand_drawn_levels():
    variety = Variety()
    assert (variety.distinct, variety.route_diversity, variety.landmark_share) == (None, None, None)
    for rows in ("@kE.", ".Ek@", "@.kE", "@kE."):
        variety.add(Level.from_rows(get_problem("platformer"), rows))
    assert variety.distinct == 2 / 4
    assert variety.landmark_share == 3 / 4
    assert variety.route_diversity == pytest.approx((1 / 2 + 1 / 4 + 0 + 1 / 4 + 1 / 2 + 1 / 4) / 6)


def test_evaluate_reports_what_its_episodes_show(maze_run, tmp_path):
    report = pcgrl.evaluate(maze_run, episodes=150, budget=0.08, levels=tmp_path / "a.jsonl")
    episodes = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    good = [plain.meets_default_goal("maze", episode["rows"]) for episode in episodes]
    assert len(episodes) == report["episodes"] == 150
    assert 0 < report["success_rate"] == np.mean(good) < 1
    assert report["mean_edits"] == pytest.approx(np.mean([e["edits"] for e in episodes]))
    for episode in episodes:
        pairs = zip("".join(episode["start"]), "".join(episode["rows"]), strict=True)
        assert sum(a != b for a, b in pairs) <= episode["edits"] <= 15
    assert set(report["baselines"]) == {"no_edits", "random", "search", "greedy", "guided"}
    assert report["baselines"]["no_edits"]["mean_edits"] == 0
    assert report["baselines"]["search"]["mean_edits"] <= 15


def test_evaluate_uses_the_published_starts_unless_asked(tmp_path):
    def starts_with_one_player(kind):
        pcgrl.evaluate("ddave", episodes=40, starts=kind, levels=tmp_path / f"{kind}.jsonl")
        levels = read_levels("ddave", tmp_path / f"{kind}.jsonl")
        return sum("".join(level.details["start"]).count("@") == 1 for level in levels)

    assert starts_with_one_player("task") < 25
    assert starts_with_one_player("generate") == 40


def test_a_workers_threads_make_the_same_blocks_as_one_process(monkeypatch):
    monkeypatch.setattr(distributed, "_last_job", {})
    remake = partial(stream_levels, "maze", seed=0, method="search")
    job = "job", pcgrl.__version__, remake, True, False, remake().runner.aims

    def grids(first):
        return [each["grid"].tobytes() for each in distributed._make_block(first, *job)]

    alone = [grids(first) for first in (256, 512)]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(grids, (256, 512))) == alone
