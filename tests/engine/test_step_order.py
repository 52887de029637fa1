import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.monitor import load_results

import pcgrl
from pcgrl import Hooks, InputError
from pcgrl.engine import Engine, Task, stepping
from pcgrl.engine.hooking import HookRunner
from pcgrl.problems.games.maze import Maze
from pcgrl.representations.turtle import Turtle
from pcgrl.training import FeatureVecEnv
from tests.conftest import ROOT, TINY

LEFT, RIGHT, UP, DOWN, EMPTY, SOLID = range(6)


def turtles(problem, rows, places, hooks=(), **options):
    task = Task.create(
        problem, "turtle", agents=len(places), size=(len(rows), 1), **{"budget": 1} | options
    )
    engine = Engine(task, hooks=hooks)
    engine.reset(level=[rows])
    engine.cursors[:, 0] = places
    return engine


def test_a_step_follows_the_flowchart_in_the_docs(monkeypatch):
    calls = []

    class Spy(Hooks):
        def before_edit(self, step):
            calls.append("before_edit")

        def after_edit(self, step):
            calls.append("after_edit")
            step.add_reward("mine", 1)

        def after_episode(self, step):
            calls.append("after_episode")

    engine = turtles("maze", ".##.", [1, 2], [Spy()])
    for owner, name in [
        (Turtle, "act"), (stepping, "apply_edits"), (Maze, "measure"),
        (stepping, "compute_rewards"), (HookRunner, "collect"), (stepping, "count_step"),
    ]:  # fmt: skip
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, real=real, name=name: calls.append(name) or real(*a)
        )
    engine.step([EMPTY, EMPTY])
    chart = (ROOT / "docs" / "architecture.md").read_text().split("```mermaid")[1].split("```")[0]
    assert calls == re.findall(r'(\w+)\["', chart)


def test_hooks_see_the_level_before_and_after_all_agents_have_acted():
    seen = []

    class Look(Hooks):
        def before_edit(self, step):
            seen.append(
                (step.grids.tolist(), step.metrics["regions"].tolist(), step.actions.tolist())
            )
            step.grids[:] = 1  # only a copy

        after_edit = before_edit

    engine = turtles("maze", ".##.", [1, 2], [Look()])
    engine.step([EMPTY, EMPTY])
    actions = [[[EMPTY], [EMPTY]]]
    assert seen == [([[[0, 1, 1, 0]]], [2], actions), ([[[0, 0, 0, 0]]], [1], actions)]
    assert engine.reward_terms(0) == {"regions": 3, "path_length": 1, "goal": 10}


class Pay(Hooks):
    def before_edit(self, step):
        step.add_reward("tip", 1.0 * (step.steps == 0))

    def after_edit(self, step):
        if step.steps[0] == 0:
            step.add_reward("tip", 10)
            step.add_reward("goal", 100)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_terms_add_up_and_are_cleared(make):
    env = make("maze-narrow-v0", hooks=[Pay(), Pay()])
    env.reset(seed=0)
    for reward, tip, goal in [(222, 22, 200), (0, 0, 0)]:
        _, found, _, _, info = env.step([0])
        assert (found, info["reward_terms"]["tip"], info["reward_terms"]["goal"]) == (
            reward,
            tip,
            goal,
        )


@pytest.mark.parametrize(
    ("hook", "amount", "message"),
    [
        ("after_edit", np.nan, "finite"),
        ("before_edit", [1, 2], "needs 1 or 1"),
        ("after_edit", "1", "finite"),
    ],
)
def test_a_wrong_reward_is_refused(hook, amount, message):
    wrong = type("Wrong", (Hooks,), {hook: lambda _, step: step.add_reward("mine", amount)})
    with pytest.raises(InputError, match=message):
        turtles("maze", ".#.", [1], [wrong()]).step([EMPTY])


@pytest.mark.parametrize(
    ("actions", "rows", "edits"),
    [
        ([4 + 1, 4 + 6], "#..", 1),  # the first agent's edit stands, and the other costs nothing
        ([4 + 6, 4 + 1], "^..", 1),
        ([4 + 1, 4 + 0], "#..", 1),  # nor can the second undo it
        ([4 + 0, 4 + 6], "^..", 1),  # placing what is there is no edit
    ],
)
def test_two_edits_of_one_cell(actions, rows, edits):
    engine = turtles("ddave", "...", [0, 0])
    engine.step(actions)
    assert (engine.level(0).rows, engine.edits[0]) == ([rows], edits)


def test_agents_share_the_budget_in_order():
    engine = turtles("ddave", "....", [3, 0, 1], budget=0.5)
    engine.step([SOLID] * 3)
    assert (engine.level(0).rows, engine.terminated[0]) == (["#..#"], True)


def test_several_agents_as_a_gymnasium_env():
    env = gymnasium.make("maze-turtle-v0", agents=3, warp=True)
    check_env(env.unwrapped, skip_render_check=True)
    before = env.reset(seed=0)[0]["pos"]
    after = env.step([LEFT, DOWN, EMPTY])[0]["pos"]
    assert ((after - before) % 14).tolist() == [13, 0, 0, 1, 0, 0]
    with pytest.raises(InputError, match="needs turtle or turtlecast"):
        gymnasium.make("maze-wide-v0", agents=2)


def test_to_the_trainer_each_agent_is_an_env_with_its_levels_reward():
    env = FeatureVecEnv(Task.create("binary", "turtle", agents=2, budget=0.02), 3)
    env.seed(0)
    views = env.reset()["cursor"]
    np.testing.assert_allclose(views[:, :2] * 14, env.engine.cursors, atol=1e-5)
    rng, paid, ends = np.random.default_rng(0), 0, 0
    for _ in range(30):
        _, rewards, dones, _ = env.step(rng.integers(6, size=6))
        assert (rewards[::2] == rewards[1::2]).all()
        assert (dones[::2] == dones[1::2]).all()
        paid, ends = paid + np.count_nonzero(rewards), ends + dones.sum()
    assert paid
    assert ends


def test_training_and_generating_with_several_agents(cli):
    settings = [part for key, value in TINY.items() for part in ("--set", f"{key}={value}")]
    assert (
        cli(
            "train",
            "maze",
            "-r",
            "turtle",
            "--agents",
            3,
            "--steps",
            3000,
            "--out",
            "run",
            *settings,
        ).code
        == 0
    )
    assert set(load_results("run/monitor")["rank"]) == set(range(TINY["envs"]))
    assert pcgrl.evaluate("run", episodes=4)["agents"] == 3
    assert len(pcgrl.generate("run", 2)) == 2


@pytest.mark.slow
def test_several_agents_learn(tmp_path):
    once = {"evaluations": 1, "eval_episodes": 1}
    run = pcgrl.train("maze", "turtle", agents=3, steps=1_500_000, out=tmp_path, settings=once)
    assert pcgrl.evaluate(run, episodes=100, baselines=False)["success_rate"] > 0.3
