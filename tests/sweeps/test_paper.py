"""A sweep's table and a paper's figures, from results and logs that the tests write."""

import hashlib
import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pcgrl
from pcgrl.evaluation.seeds import ci95
from pcgrl.models.task_config import TaskConfig
from pcgrl.sweeps import running
from pcgrl.sweeps.grid import config_of, read_sweep
from pcgrl.sweeps.summary import FIGURES
from tests import plain
from tests.conftest import TINY, files_under

SWEEP = """
problems = ["maze"]
representations = ["wide", "turtle"]
seeds = [0, 1, 2]
steps = 1000
episodes = 8
settings.size = "5x5"
"""
RATES = [0.5, 0.6, 0.7, 0.2, 0.2, 0.2]


@pytest.fixture
def finished(cli):
    Path("s.toml").write_text(SWEEP)
    Path("sweeps/s/results").mkdir(parents=True)
    for trial, rate in zip(read_sweep(Path("s.toml"))[1], RATES, strict=True):
        result = dict.fromkeys(FIGURES, 1) | {
            "format_version": 1,
            "episodes": 8,
            "success_rate": rate,
        }
        Path(f"sweeps/s/results/{trial.name}.json").write_text(json.dumps(result))
        (run := Path("sweeps/s/runs", trial.name)).mkdir(parents=True)
        (run / "config.json").write_text(
            json.dumps({"format_version": 1} | config_of(trial).model_dump())
        )
        last = 100 * (trial.seed + 1)  # each is a line through the origin, logged at its own steps
        (run / "progress.csv").write_text(
            "time/total_timesteps,time/time_elapsed,rollout/success_rate\n"
            f"0,0,0\n{last},{last / 50},{rate * last / 100}\n"
        )
    return cli("sweep", "s.toml")


@pytest.mark.parametrize(("count", "t"), [(2, 12.706), (3, 4.303), (5, 2.776), (31, 2.042)])
def test_the_interval_has_students_t(count, t):
    values = np.arange(count) ** 2
    assert ci95(values) / (values.std(ddof=1) / count**0.5) == pytest.approx(t, abs=1e-3)


def test_the_table(finished, cli, monkeypatch):
    assert (finished.code, "60.0 ± 24.8" in finished.out) == (0, True)
    table = pcgrl.read_table("sweeps/s").set_index(["method", "representation"])
    assert sorted(table.index) == [
        ("greedy", ""), ("no_edits", ""), ("policy", "turtle"), ("policy", "wide"),
        ("random", "turtle"), ("random", "wide"), ("search", ""),
    ]  # fmt: skip
    assert table["network.middleware"].tolist()[:2] == ["resconv", "dense"]
    assert not {"size", "seed", "ppo.n_steps"} & set(table.columns)
    scorecard = pcgrl.evaluate("maze", size="5x5", episodes=8)["baselines"]
    for name in ("greedy", "search", "no_edits"):
        assert table["mean_edits"][name, ""] == scorecard[name]["mean_edits"]
    latex, markdown = (Path(f"sweeps/s/table.{kind}").read_text("utf-8") for kind in ("tex", "md"))
    assert all(text in latex for text in (r"60.0 $\pm$ 24.8", r"no\_edits", r"success (\%)"))
    assert len({line.count("&") for line in latex.splitlines() if line.endswith(r"\\")}) == 1
    assert "| policy | maze | turtle | 3 | 8 | 20.0 ± 0.0 |" in markdown

    # A sweep that has grown, and is stopped before any new trial ends.
    before = files_under("sweeps")
    Path("s.toml").write_text(SWEEP.replace("1, 2]", "1, 2, 3]"))
    monkeypatch.setattr("pcgrl.sweeps.running.connected", lambda *_: nullcontext())
    monkeypatch.setattr("pcgrl.sweeps.running._finished", lambda *_: ())
    stopped = cli("sweep", "s.toml")
    assert (stopped.code, "table-new.tex" in stopped.err, "greedy" in stopped.out) == (
        1,
        True,
        False,
    )
    assert files_under("sweeps").items() >= before.items()

    # So too where other settings make every trial fail.
    def failing(client, trials, home):
        return [(trial, {"error": "out of memory"}) for trial in trials]

    Path("s.toml").write_text(SWEEP.replace("1000", "2000"))
    monkeypatch.setattr("pcgrl.sweeps.running._finished", failing)
    failed = cli("sweep", "s.toml")
    assert (failed.code, "table-new-2.tex and the runs" in failed.err) == (1, True)
    assert files_under("sweeps").items() >= before.items()


def test_a_stored_hill_climbs_figures_are_not_taken_for_annealings(finished, cli):
    (stored,) = Path("sweeps/s/baselines").glob("search-*.json")
    task = replace(config_of(read_sweep(Path("s.toml"))[1][0]).task(), starts="task")
    identity = json.dumps([TaskConfig.describe(task), 8, False], sort_keys=True)  # as it once was
    old = stored.with_name(f"search-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.json")
    assert old.with_name(old.name.replace("search", "no_edits")).exists()
    old.write_text(json.dumps(json.loads(stored.read_text()) | {"success_rate": 0.125}))
    stored.unlink()
    assert "ignore the representation" in cli("sweep", "s.toml").err
    search = pcgrl.read_table("sweeps/s").set_index("method").loc["search"]
    assert search["success_rate"] == 1
    assert search["cpu_ms_per_level"] == pytest.approx(1000 / search["levels_per_cpu_second"])


def test_curves_are_the_mean_over_seeds_with_its_band(finished, cli):
    given = Figure().subplots()
    assert pcgrl.plot_learning_curves("sweeps/s", x="time", ax=given) is given
    assert [line.get_label() for line in given.lines] == ["wide (3 seeds)", "turtle (3 seeds)"]
    assert given.lines[0].get_xydata()[-1] == pytest.approx([2, 0.6])
    assert given.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        0.848, abs=1e-3
    )
    assert cli("figure", "curves", "sweeps/s", "--out", "a.png", "--out", "a.pdf").code == 0
    assert [Path(f"a.{kind}").read_bytes()[1:4] for kind in ("png", "pdf")] == [b"PNG", b"PDF"]
    assert "already exists" in cli("figure", "curves", "sweeps/s", "--out", "a.png").err


def test_each_figure_writes_its_numbers(finished, cli):
    assert cli("figure", "curves", "sweeps/s", "--x=time", "--out=a.csv").code == 0
    last = pd.read_csv("a.csv").groupby("series").last().loc["wide (3 seeds)"]
    assert [*last[["x", "y", "low", "high"]]] == pytest.approx([2, 0.6, 0.352, 0.848], abs=1e-3)
    assert (last["x_label"], last["y_label"]) == ("seconds", "success in training")
    sizes = pcgrl.plot_success("maze", sizes=["8x4", "5x5"], episodes=2, baselines=["no_edits"])
    assert pcgrl.figure_numbers(sizes)[["series", "x"]].to_numpy().tolist() == [
        ["maze", "5x5"], ["maze", "8x4"], ["no edits", "5x5"], ["no edits", "8x4"],
    ]  # fmt: skip
    levels = [["..#."], ["...."], [".#.."]]
    bins = pcgrl.plot_expressive_range(levels, "regions", "path_length", problem="maze")
    found = pcgrl.figure_numbers(bins.figure)[["x", "y", "count"]]
    assert sorted(found.to_numpy().tolist()) == [[1, 3, 1], [2, 1, 2]]
    (run, *_) = sorted(Path("sweeps/s/runs").iterdir())
    assert cli("plot", run, "--out=b.csv").code == 0
    assert pd.read_csv("b.csv")["series"].tolist() == [str(run)] * 2


@pytest.mark.slow
def test_a_sweep_evaluates_at_other_sizes_with_pins(cli, monkeypatch):
    def here(_, trials, home):
        return [(t, running._run_trial(t, home / t.name, pcgrl.__version__)) for t in trials]

    monkeypatch.setattr(running, "connected", lambda *_: nullcontext())
    monkeypatch.setattr(running, "_finished", here)
    text = """
        problems = ["maze"]
        steps = 1
        episodes = 8
        baselines = ["no_edits"]
        settings = {size = "5x5", envs = 2, eval_episodes = 2, evaluations = 1}
    """
    Path("s.toml").write_text(text)
    assert cli("sweep", "s.toml").code == 0
    Path("s.toml").write_text(
        f'{text}evaluate = {{sizes = ["4x9", "7x6"], pins = [{{}}, {{solid = 5}}]}}'
    )
    assert "solid=5" in cli("sweep", "s.toml").out
    table, (run,) = (
        pcgrl.read_table("sweeps/s/generalisation-table.csv"),
        Path("sweeps/s/runs").iterdir(),
    )
    assert table["method"].tolist() == ["policy"] * 4 + ["no_edits"] * 4
    for row, (size, pins) in enumerate(product(["4x9", "7x6"], [{}, {"solid": 5}])):
        report = pcgrl.evaluate(run, size=size, pins=pins, episodes=8, baselines=False)
        assert table["eval_size"][row] == table["eval_size"][row + 4] == size
        assert table["mean_edits"][row] == report["mean_edits"]
        assert table["success_rate"][row + 4] == report["good_starts"]
    assert table["mean_edits"].nunique() > 3
    Path("s.toml").write_text(text + "evaluate.pins = [{slid = 1}]")
    assert "did you mean 'solid'" in cli("sweep", "s.toml").err


def test_curves_of_a_short_run_suggest_only_what_can_be_drawn(cli):
    run = pcgrl.train("maze", steps=1, out="run", settings=TINY | {"steps_per_cell": 4})
    for y in ("success", "reward", "edits"):
        error = cli("figure", "curves", run.path, "--y", y, "--out=a.png").err
        assert error.strip().endswith("too short; y may be held_out")
    assert cli("figure", "curves", run.path, "--y=held_out", "--out=a.png").code == 0


def test_sizes_of_one_area_each_have_a_place():
    def ticks(*sizes):
        axes = pcgrl.plot_success("maze", sizes=sizes, episodes=1, baselines=())
        assert list(axes.lines[0].get_xdata()) == list(axes.get_xticks())
        return {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels()}

    assert ticks("8x8", "16x4", "4x16", "5x5", "8x8") == {0: "5x5", 1: "8x8", 2: "16x4", 3: "4x16"}
    assert ticks("8x8", "5x5") == {25: "5x5", 64: "8x8"}


def test_the_range_counts_each_level_at_its_metrics():
    grids = np.random.default_rng(0).integers(2, size=(40, 4, 4))
    rows = [["".join(".#"[tile] for tile in row) for row in grid] for grid in grids]
    wanted = Counter(tuple(plain.metrics("maze", each).values()) for each in rows)
    (cells,) = pcgrl.plot_expressive_range(
        grids, "regions", "path_length", problem="maze"
    ).collections
    counts, corners = cells.get_array().filled(0), cells.get_coordinates()
    assert {tuple(corners[y, x] + 0.5): counts[y, x] for y, x in np.argwhere(counts > 0)} == wanted


def test_each_curve_against_time_ends_at_the_success_that_evaluate_measures():
    how = {"episodes": 40, "budget": 0.08}
    report, lines = pcgrl.evaluate("zelda", **how), pcgrl.plot_time("zelda", **how).lines
    rows = [report, *(report["baselines"][name] for name in ("guided", "search", "greedy"))]
    assert [line.get_ydata()[-1] for line in lines] == [row["success_rate"] for row in rows]
    assert 0 < report["success_rate"] < 1
    assert all((np.diff(line.get_xdata()) >= 0).all() for line in lines)


def test_control_and_success_show_what_evaluate_measures(tmp_path):
    line = pcgrl.plot_control("maze", "path_length", [50, 40], episodes=5).lines[0]
    pcgrl.evaluate(
        "maze", episodes=5, targets={"path_length": 40}, levels=tmp_path / "a.txt", baselines=False
    )
    lengths = [
        plain.metrics("maze", level.rows)["path_length"]
        for level in pcgrl.read_levels("maze", tmp_path / "a.txt")
    ]
    assert line.get_xydata()[0].tolist() == [40, np.median(lengths)]
    for name, values in (("budget", [0.02, 0.4]), ("size", ["5x5", "8x8"])):
        policy, search = pcgrl.plot_success("maze", **{f"{name}s": values}, episodes=5).lines
        reports = [pcgrl.evaluate("maze", episodes=5, **{name: value}) for value in values]
        assert list(policy.get_ydata()) == [each["success_rate"] for each in reports]
        assert list(search.get_ydata()) == [
            each["baselines"]["search"]["success_rate"] for each in reports
        ]
