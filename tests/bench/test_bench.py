"""The benchmarks run and add up. Their speeds are not tested."""

import json
from pathlib import Path

import pytest

import pcgrl
from pcgrl.bench import learning


def results(cli, *arguments):
    result = cli("bench", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)["results"]


def test_the_table_has_every_published_cell():
    names = [cell.name for cell in learning.chosen_cells(["binary-wide-0.2", "sokoban"])]
    assert names == ["binary-wide-0.2", *(f"sokoban-{r}-0.4" for r in ("wide", "narrow", "turtle"))]
    assert len(learning.chosen_cells([])) == 13 + 2 + 2  # with two more seeds, and tiles only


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
def test_the_trainers_shares_sum_to_one(cli):
    (row,) = results(cli, "--trainer", "zelda-wide-v0", "--time", "5s")
    parts = [row[name] for name in ("env", "inference", "update", "evaluation", "bookkeeping")]
    assert min(parts) > 0
    assert sum(parts) == pytest.approx(1)


def test_scaling_compares_with_the_area(cli):
    (row,) = results(cli, "--scaling", "--envs", 2, "--time", 0.05)
    assert row["area_growth"] == pytest.approx(64**2 / 14**2)


@pytest.mark.slow
def test_generation_compares_auto_with_the_faster_method(cli):
    (row,) = results(cli, "--generation", "zelda", "--time", 3)
    assert row["auto_share"] == row["auto"] / max(row["policy"], row["search"])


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
