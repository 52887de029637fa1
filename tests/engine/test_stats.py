import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import SubprocVecEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pcgrl import InputError
from pcgrl.core import Stats
from pcgrl.core.stats import HISTOGRAM_VALUES
from pcgrl.engine import Engine, Task
from pcgrl.problems.games.maze import Maze
from pcgrl.representations.narrow import Narrow
from pcgrl.training import StatsCallback

HOOKS_FILE = """
import pcgrl

class Mine(pcgrl.Hooks):
    def after_edit(self, step):
        step.add_reward("rent", -0.5)
        step.report("steps", 1, "sum")
        step.report('row, "quoted"', step.rows)
        step.report("rows", step.rows, "histogram")
        step.report("rank", 100 + step.rows, "latest")
"""


def test_the_four_aggregations():
    stats = Stats()
    for value in (1, [2, 6]):
        for aggregation in ("average", "sum", "histogram", "latest"):
            stats.report(aggregation, value, aggregation)
    found = stats.collect()
    assert found.pop("histogram").tolist() == [1, 2, 6]
    assert found == {"average": 3, "sum": 9, "latest": 2}
    assert stats.collect() == {}


def test_latest_comes_from_rank_zero_only():
    stats = Stats()
    stats.report("a", [5, 6], "latest", rows=[3, 0])
    stats.report("a", 7, "latest", rows=[2])
    assert stats.read() == {"a": 6}
    other = gymnasium.make("maze-wide-v0", rank=1).unwrapped.stats
    other.report("a", 1, "latest")
    assert other.read() == {}


def test_memory_is_bounded_when_nobody_collects():
    stats = Stats()
    tally = stats.tally(["t"])
    for value in range(1000):
        stats.report("h", np.full(100, value), "histogram")
        tally += value, 1
    assert (len(stats.read()["h"]), stats.read()["t"]) == (HISTOGRAM_VALUES, 499.5)


@pytest.mark.parametrize(
    ("report", "message"),
    [
        (("a", 1, "sum"), "is a average"),
        (("b", 1, "avrage"), "did you mean"),
        (("b", "x"), "finite"),
        (("\x1b", 1), "printable"),
    ],
)
def test_bad_reports_are_refused(report, message):
    stats = Stats()
    stats.report("a", 1)
    with pytest.raises(InputError, match=message):
        stats.report(*report)


def test_the_games_report_metrics_and_reward_terms_on_a_bare_env():
    env = gymnasium.make("ddave-wide-v0")
    env.reset(seed=0)
    env.action_space.seed(0)
    regions, paid = [], 0
    while len(regions) < 5:
        _, _, terminated, truncated, info = env.step(env.action_space.sample())
        paid += info["reward_terms"]["players"]
        if terminated or truncated:
            regions.append(info["metrics"]["regions"])
            env.reset()
    found = env.unwrapped.stats.collect()
    assert (found["metrics/regions"], found["reward/players"]) == (np.mean(regions), paid / 5)


def test_problems_and_representations_can_report():
    class CountingMaze(Maze):
        def after_edit(self, step):
            step.report("problem", 1, "sum")

    @dataclass(frozen=True)
    class CountingNarrow(Narrow):
        def before_edit(self, step):
            step.report("kept", step.actions[:, 0, 0] == 0)

    engine = Engine(
        replace(Task.create(CountingMaze(), "narrow"), representation=CountingNarrow()), 4
    )
    engine.seed(0)
    engine.reset()
    engine.step([0, 1, 2, 2])
    assert engine.stats.read().items() >= {"problem": 4, "kept": 0.25}.items()


def test_stats_reach_the_logs_and_the_console(cli):
    Path("mine.py").write_text(HOOKS_FILE)
    arguments = [
        "train",
        "maze",
        "--size",
        "6x6",
        "--envs",
        4,
        "--out",
        "run",
        "--set",
        "eval_episodes=1",
    ]
    assert "did you mean 'Mine'" in cli(*arguments, "--set", "hooks=mine.py:Min").err
    result = cli(*arguments, "--steps", 640, "--set", "hooks=mine.py:Mine")
    assert json.loads(Path("run/config.json").read_text())["hooks"] == ["mine.py:Mine"]
    table = pd.read_csv("run/progress.csv")
    assert table["stats/steps"].sum() == 640
    for column, value in {"rank": 100, 'row, "quoted"': 1.5, "rows/max": 3}.items():
        assert set(table[f"stats/{column}"].dropna()) == {value}
    assert (table["stats/reward/rent"].dropna() < 0).all()
    events = EventAccumulator("run").Reload()
    assert events.Histograms("stats/rows/histogram")[0].histogram_value.max == 3
    assert events.Scalars("stats/rank")[0].value == 100
    assert events.Scalars("stats/metrics/path_length")
    assert all(text in result.err for text in ("rank 100", "metrics: path_length", "rent -"))

    # A run folder never makes us import anything.
    assert "give the same hooks again" in cli(*arguments, "--steps", 704, "--resume").err
    assert cli(*arguments, "--steps", 704, "--resume", "--set", "hooks=mine.py:Mine").code == 0


class Reporting(gymnasium.Wrapper):
    def __init__(self, number):
        super().__init__(gymnasium.make("maze-narrow-v0"))
        self.number = number

    def step(self, action):
        for aggregation in ("average", "sum", "latest"):
            self.unwrapped.stats.report(aggregation, self.number, aggregation)
        return super().step(action)


@pytest.mark.slow
def test_a_wrappers_stats_cross_processes_in_a_users_script(tmp_path):
    env = SubprocVecEnv([partial(Reporting, number) for number in (1, 5)], "spawn")
    ppo = PPO("MultiInputPolicy", env, n_steps=4, batch_size=8, n_epochs=1)
    ppo.set_logger(configure(str(tmp_path), ["csv"]))
    ppo.learn(8, StatsCallback())
    env.close()
    row = pd.read_csv(tmp_path / "progress.csv").iloc[0]
    assert (row["stats/average"], row["stats/sum"], row["stats/latest"]) == (3, 24, 1)


def test_bench_times_the_stats(cli):
    report = json.loads(
        cli("bench", "maze-wide-v0", "--stats", "--envs", 4, "--time", 0.02, "--json").out
    )
    assert report["results"][0].keys() == {"env", "with", "without", "change"}
