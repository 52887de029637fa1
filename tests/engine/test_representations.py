"""Representations that see the level, and edits of several cells."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest

import pcgrl
from pcgrl.engine import Engine, Task
from pcgrl.engine.lookahead import Lookahead, Positions
from pcgrl.engine.placement import useful_actions
from pcgrl.representations.turtle import Turtle

ROOM = ["@..#.", ".#...", "...#k"]
PLACE, MOVE, ROW, COLUMN, BLOCK = range(5)


def begun(representation, rows, problem="maze", locks=None, **options):
    options = {"size": (len(rows[0]), len(rows)), "budget": 1} | options
    options["targets"] = {"path_length": "99.."}  # so that only the budget ends an episode
    env = gymnasium.make(f"{problem}-wide-v0", representation=representation, **options).unwrapped
    env.reset(seed=0, options={"level": rows, "locks": locks})
    return env


def test_a_swap_is_made_whole_or_not_at_all():
    env = begun("swap", ["#..", "##."], budget=0.5, locks=[[0, 0, 1], [0, 0, 0]])
    for action, rows, edits, has_ended in [
        ([0, 0, 2, 0], ["#..", "##."], 0, False),  # one cell is locked
        ([0, 0, 1, 1], ["#..", "##."], 0, False),  # the tiles are alike
        ([0, 0, 2, 1], ["...", "###"], 2, False),
        ([0, 0, 0, 1], ["...", "###"], 2, True),  # one edit is left
    ]:
        seen, _, terminated, _, info = env.step(action)
        assert (list(env.level.rows), info["edits"], terminated) == (rows, edits, has_ended)
        assert seen["heatmap"].sum() == edits


def test_cellular_decides_every_free_cell_at_once():
    locks = [[1, 0, 0], [0, 0, 0]]
    env = begun("cellular", ["#..", "##."], locks=locks)
    assert env.step([1, 2, 0, 1, 2, 2])[4]["edits"] == 3
    assert list(env.level.rows) == ["##.", ".##"]
    env = begun("cellular", ["#..", "##."], budget=0.34, by_step=True)
    assert [env.step([tile] * 6)[2] for tile in (2, 1)] == [False, True]
    assert list(env.level.rows) == ["...", "..."]


@dataclass(frozen=True)
class Flips(pcgrl.Representation):
    has_cursor = False

    def action_sizes(self, size, tile_count):
        return (2,) * size.cells

    def act(self, size, actions, rows, cursors, streams, edits, grids):
        edits[rows, :, 1], edits[rows, :, 0] = np.divmod(np.arange(size.cells), size.width)
        edits[rows, :, 2] = grids.reshape(actions.shape) ^ actions


def test_an_own_action_may_have_a_part_for_every_cell_and_see_the_level():
    options = {"size": "6x6", "budget": 1, "observe": ["mask"], "flat_actions": True}
    envs = gymnasium.make_vec("binary-wide-v0", 2, representation=Flips, **options)
    before, flips = envs.reset(seed=0)[0]["map"], np.arange(72).reshape(2, 36) % 5 == 0
    after = envs.step(flips.astype(int))[0]
    np.testing.assert_equal(after["map"], before ^ flips.reshape(2, 6, 6))
    assert after["mask"].shape == (2, 72)


@dataclass(frozen=True)
class Domino(Turtle):
    edits_per_step = 2

    def act(self, size, actions, rows, cursors, streams, edits):
        edits[rows, 0] = edits[rows, 1] = np.column_stack([cursors[rows], actions - 4])
        edits[rows, 1, 0] += 1


def test_an_agent_whose_edit_overlaps_an_earlier_one_makes_none():
    env = begun(Domino, ["....."], agents=2)
    env.engine.cursors[:] = [[0, 0], [1, 0]]
    assert env.step([5, 4])[4]["edits"] == 2  # the second would have undone half of the first
    env.engine.cursors[:] = [[2, 0], [1, 0]]
    env.step([5, 4])
    assert list(env.level.rows) == ["####."]


@pytest.mark.parametrize(
    ("action", "rows"),
    [
        ((4, 0, PLACE, "solid"), ["@..##", ".#...", "...#k"]),
        ((2, 1, MOVE, "player"), ["...#.", ".#@..", "...#k"]),
        ((4, 0, MOVE, "solid"), ["@...#", ".#...", "...#k"]),
        ((2, 1, MOVE, "door"), ROOM),  # there is none
        ((0, 0, MOVE, "player"), ROOM),
        ((0, 2, MOVE, "player"), ROOM),  # onto a locked cell
        ((1, 0, ROW, "solid"), ["@###.", ".#...", "...#k"]),
        ((0, 1, COLUMN, "solid"), ["@..#.", "##...", "...#k"]),
        ((4, 1, BLOCK, "empty"), ["@....", ".#...", "....k"]),
    ],
)
def test_patch_places_moves_and_paints(action, rows):
    problem = pcgrl.get_problem("zelda")
    names, (x, y, brush, tile) = [each.name for each in problem.tiles], action
    chars = str.maketrans(
        "@k", "".join(problem.tiles[names.index(n)].char for n in ("player", "key"))
    )
    locks = np.arange(15).reshape(3, 5) == 10
    env = begun("patch", [row.translate(chars) for row in ROOM], "zelda", locks)
    env.step([x, y, brush * len(names) + names.index(tile)])
    assert list(env.level.rows) == [row.translate(chars) for row in rows]


@pytest.mark.parametrize("problem", ["zelda", "platformer"])
def test_every_useful_patch_is_made_and_earns_what_the_teacher_foresaw(problem):
    task, chance = Task.create(problem, "patch", size="7x6", budget=0.3), np.random.default_rng(0)
    engine, teacher = Engine(task, 64), Lookahead(task, own_actions=True)
    engine.seed(0)
    engine.reset()
    rows, brushes = engine.all_rows, set()
    while len(rows):
        useful = useful_actions(engine, rows)
        flat, before = (useful * chance.random(useful.shape)).argmax(axis=1), engine.edits[rows]
        foreseen, _ = teacher.rewards(Positions.of(engine), rows, flat)
        engine.step(actions := task.unflatten(flat), rows)
        assert (engine.edits[rows] > before).all()
        rewards, cells = engine.rewards[rows], engine.edits[rows] - before
        np.testing.assert_allclose(np.minimum(rewards, rewards / cells), foreseen)
        brushes |= {*(actions[:, 2] // task.problem.placeable_count)}
        rows = rows[~engine.terminated[rows]]
    assert brushes == {*range(5)}


class PayTheEditor(pcgrl.Hooks):
    def after_edit(self, step):
        step.add_reward("own", 3 * step.changed + (step.cursors[..., 0] == 9))


def test_each_agent_may_have_a_reward_of_its_own():
    from pcgrl.training import FeatureVecEnv

    env = pcgrl.parallel_env("maze", agents=3, size="4x1", budget=1, hooks=[PayTheEditor()])
    env.reset(seed=0, options={"level": ["...."]})
    _, rewards, _, _, infos = env.step({"turtle_0": 4, "turtle_1": 5, "turtle_2": 4 - 2})
    shared = rewards["turtle_0"]
    assert [*rewards.values()] == pytest.approx([shared, shared + 3, shared])
    for name, reward in rewards.items():
        assert sum(infos[name]["reward_terms"].values()) == pytest.approx(reward)
    assert len({*env.step(dict.fromkeys(env.agents, 2))[1].values()}) == 1

    batch = FeatureVecEnv(Task.create("maze", "turtle", agents=2), 1, hooks=[PayTheEditor()])
    batch.reset()
    batch.engine.cursors[:] = [[0, 0], [9, 0]]
    assert np.diff(batch.step(np.array([3, 3]))[1]) == pytest.approx([1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["patch", "swap", "cellular", f"{__file__}:Flips"], ids=lambda n: n[-8:]
)
def test_a_policy_for_each_cell_trains_and_runs_at_another_size(name, tmp_path):
    from pcgrl.engine.features import observe

    settings = {"envs": 8, "eval_episodes": 2, "evaluations": 1, "vary_sizes": "6x4"}
    run = pcgrl.train(
        "binary", name, size="5x5", steps=300, settings=settings, out=tmp_path / "run"
    )
    model = pcgrl.load_model(run, parts=[__file__] * name.endswith("Flips"))
    engine = Engine(Task.create("binary", model.task.representation, size="7x4"), 3, analysis=True)
    engine.reset()
    features = observe(engine, engine.all_rows, model.sight)
    ours = np.exp(model.logits(features, range(3)))
    np.testing.assert_allclose(engine.task.by_draw(ours).sum(axis=1), 1, atol=1e-4)
    from pcgrl.models.tensors import run_network

    np.testing.assert_allclose(
        ours, np.exp(run_network(model.network, features, None)[0]), atol=1e-4
    )
    assert pcgrl.evaluate(model, size="7x4", episodes=4, baselines=False)["episodes"] == 4
