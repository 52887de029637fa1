"""The benchmarks time what they say that they do. Their speeds are not tested."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import pcgrl
from pcgrl.bench import generating, learning, stepping
from pcgrl.engine import Engine
from pcgrl.generation.stream import LevelStream
from pcgrl.training import stopwatch
from tests.conftest import TINY


def results(cli, *arguments):
    result = cli("bench", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)["results"]


def test_the_table_has_every_published_cell():
    names = [cell.name for cell in learning.chosen_cells(["binary-wide-0.2", "sokoban"])]
    both = [f"sokoban-{r}-0.4{s}" for r in ("wide", "narrow", "turtle") for s in ("", "-tiles")]
    assert sorted(names) == sorted(["binary-wide-0.2", *both])
    assert [cell.seed for cell in learning.chosen_cells(["zelda-turtle-0.4-tiles"], 3)] == [0, 1, 2]
    assert len(learning.chosen_cells([])) == 13 + 2 + 12  # with two more seeds, and tiles only


@pytest.mark.slow
def test_a_cell_is_trained_once_and_scored_as_evaluate_does(cli, monkeypatch):
    monkeypatch.setattr(learning, "EPISODES", 20)
    arguments = "--learning", "binary-wide-0.2-tiles", "--time", "2s"
    (first,) = results(cli, *arguments)
    run = Path("runs/table/binary-wide-0.2-tiles")
    report = pcgrl.evaluate(run, episodes=20)
    assert (first["budget"], first["mean_edits"]) == (0.2, report["mean_edits"])
    assert json.loads((run / "config.json").read_text())["network"]["sees"] == "tiles"
    assert results(cli, *arguments) == [first]
    assert "another --time" in cli("bench", *arguments[:-1], "3s").err


@pytest.mark.slow
def test_each_step_of_the_ablation_adds_one_thing(cli, monkeypatch):
    monkeypatch.setattr(learning, "EPISODES", 5)
    monkeypatch.setattr(learning, "RECIPES", {k: TINY | v for k, v in learning.RECIPES.items()})
    rows = results(cli, "--learning", "--ablation", "sokoban", "--time", 0.2)
    runs = [
        json.loads(Path("runs/ablation", row["cell"], "config.json").read_text()) for row in rows
    ]
    assert [(r["network"]["masks"], r["algorithm"], r["network"]["sees"]) for r in runs] == [
        (False, "ppo", "tiles"),
        (True, "ppo", "tiles"),
        (True, "imitation", "tiles"),
        (True, "imitation", "tiles"),
        (True, "imitation", "analysis"),
    ]
    assert [run["symmetric"] for run in runs] == [False, False, False, True, True]
    assert {run["clock"] for run in runs} == {"cpu"}


def test_each_share_of_training_counts_its_own_calls(tmp_path, monkeypatch):
    """On a clock by which every timed call takes one tick."""
    monkeypatch.setattr(stopwatch, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    settings = TINY | {"steps_per_cell": 99, "ppo.n_steps": 4}  # so that no episode is cut short
    shares = pcgrl.train("binary", steps=8 * 4 * 3, out=tmp_path, settings=settings).time_shares
    calls = {part: round(share / shares["evaluation"]) for part, share in shares.items()}
    # Three rollouts of four steps, each of which ends with the value of its last observation.
    assert [calls[part] for part in ("env", "inference", "update")] == [12, 15, 3]


@pytest.mark.slow
def test_the_trainer_report_has_every_part(cli):
    (row,) = results(cli, "--trainer", "zelda-wide-v0", "--time", "2s")
    assert min(row[name] for name in (*stopwatch.PARTS, "update_gflops")) > 0


def test_a_cost_that_goes_with_the_cells_grows_as_the_area_does(cli, monkeypatch):
    """On a clock that counts the cells of the levels that are really stepped."""
    cells, step = [0], Engine._step

    def counted(engine, actions, rows):
        cells[0] += engine.grids[rows].size
        step(engine, actions, rows)

    monkeypatch.setattr(Engine, "_step", counted)
    monkeypatch.setattr(stepping._rate, "__defaults__", (lambda: cells[0],))
    (row,) = results(cli, "--scaling", "--envs", 2, "--time", 0.01)
    assert row["cost_growth"] == pytest.approx(row["area_growth"])
    assert row["area_growth"] > 20


def test_generation_gives_each_method_its_own_speed(cli, monkeypatch):
    """On a clock by which a level takes a set time with each method."""
    now, levels = [0.0], LevelStream.__iter__

    def paced(stream):
        for level in itertools.islice(levels(stream), 3):
            now[0] += {"policy": 0.25, "search": 0.1, "auto": 0.125}[stream.method]
            yield level

    monkeypatch.setattr(LevelStream, "__iter__", paced)
    monkeypatch.setattr(generating, "time", SimpleNamespace(process_time=lambda: now[0]))
    (row,) = results(cli, "--generation", "zelda", "--time", "1h")
    figures = [row[name] for name in ("policy", "search", "auto", "auto_share")]
    assert figures == pytest.approx([4, 10, 8, 0.8])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--stats", "--trainer"), "give one of"),
        (("--learning", "zeldda"), "unknown cell"),
        (("--generation", "ddave"), "no trained generator"),
    ],
)
def test_bad_requests(cli, arguments, message):
    result = cli("bench", *arguments)
    assert (result.code, message in result.err) == (2, True)
