"""An export's attempt does what an engine's does, by search and by a policy."""

import numpy as np
import pytest
import torch

import pcgrl
from pcgrl.core import InputError
from pcgrl.engine import Engine, Task
from pcgrl.engine.rollout import rollout
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.exporting.making.planning import gains_by, maker_of
from pcgrl.generation.attempts import briefly
from pcgrl.generation.improve.annealing import anneal, tidy
from pcgrl.kernels.streams import seeded_streams
from pcgrl.levels.examples import styled
from pcgrl.models.model import Model, load_model
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.networks import make_network
from pcgrl.problems import portable as p
from tests.conftest import EXAMPLES
from tests.exporting.driving import assert_makes_good_levels, check, make

pytestmark = pytest.mark.slow
RAW = {"metrics": {"kind": "raw"}}
WINDOW = RAW | {"map": {"kind": "raw"}, "middleware": "dense"}
PATIENT = 2**20 - 1  # the number of an attempt that never gives up for a fresh one


def attempted(maker, task, seed):
    """Returns whether the attempt has found a level, and where it has ended."""
    goal, grid = p.goal_table(task.metrics(), task.targets), np.zeros(task.size[::-1], np.uint8)
    status = maker.begin(goal, stream := seeded_streams(seed, 0, 1), PATIENT, grid)
    while status == p.WORKING:
        status = maker.step(goal, stream, grid)
    return status == p.FOUND, grid.tolist()


def begun(task, seed):
    engine = Engine(briefly(task), analysis=True)
    engine.seed(seed)
    engine.reset()
    return engine


def untrained(game, representation, settings, size="6x5", **options):
    torch.manual_seed(0)
    task = Task.create(game, representation, size=size, budget=0.5, **options)
    network = make_network(task, NetworkConfig.parse(settings))
    with torch.no_grad():
        network.policy.weight.mul_(30)  # so that what it sees decides what it does
    return Model(task, network)


@pytest.mark.parametrize("game", ["maze", "binary"])
def test_it_anneals_and_tidies_as_an_engine(game):
    task = Task.create(game, size="9x8")
    maker = maker_of(task, p.referee_of(task.problem), None, searches=True)
    for seed in range(6):
        engine = begun(task, seed)
        list(anneal(engine, within_budget=False))
        list(tidy(engine, np.flatnonzero(engine.goal_met)))
        assert attempted(maker, task, seed) == (engine.goal_met[0], engine.grids[0].tolist())


@pytest.mark.parametrize(
    ("representation", "settings", "options"),
    [
        ("wide", RAW, {}),
        (
            "wide",
            {"sees": "tiles", "masks": False},
            {"targets": {"regions": "..", "path_length": ".."}},
        ),
        ("narrow", RAW | {"view": "level", "edits_per_cell": 1}, {"random_tile": False}),
        ("turtle", RAW | {"view": "level"}, {"agents": 2}),
        ("narrow", WINDOW, {}),
        ("turtle", WINDOW | {"cursor": {"kind": "raw"}}, {"agents": 2}),
        ("narrowcast", WINDOW, {}),
        ("narrowmulti", WINDOW, {}),
        ("turtlecast", WINDOW, {"warp": True}),
    ],
)
def test_a_policy_plays_as_in_an_engine(representation, settings, options):
    assert_plays_as_in_an_engine(untrained("maze", representation, settings, **options))


def test_a_policy_sees_the_explorers_planes():
    game = EXAMPLES / "temple.toml"
    assert_plays_as_in_an_engine(untrained(game, "wide", RAW | {"explorer_planes": True}, "9x7"))


def assert_plays_as_in_an_engine(model):
    task = model.task
    maker = maker_of(task, p.referee_of(task.problem), model, searches=False)
    for seed in range(4):
        list(rollout(engine := begun(task, seed), model))
        assert attempted(maker, task, seed) == (engine.goal_met[0], engine.grids[0].tolist())


@pytest.mark.parametrize(
    ("representation", "settings", "why"),
    [("narrow", WINDOW | {"middleware": "lstm"}, "only torch"), ("patch", RAW, "plain Python")],
)
def test_what_only_python_can_play_is_refused(representation, settings, why):
    model = untrained("maze", representation, settings)
    with pytest.raises(InputError, match=f"{why}.*--method search"):
        generator_for(model.task, model, searches=False)


def test_a_policy_is_refused_in_a_game_with_hooks():
    class Hooked(type(pcgrl.get_problem("maze"))):
        def after_edit(self, step):
            pass

    model = untrained(Hooked(), "wide", RAW)
    with pytest.raises(InputError, match="hooks"):
        generator_for(model.task, model, searches=False)


def test_auto_leaves_out_a_policy_that_does_not_pay():
    model = untrained("maze", "wide", RAW)
    assert not gains_by(model, model.task)


def test_a_shipped_policy_makes_good_levels_alone():
    task = Task.create("maze", starts="generate", budget=0.4)
    assert_makes_good_levels(generator_for(task, load_model("maze"), searches=False))


@pytest.mark.parametrize("size", ["14x14", "40x30"])
def test_levels_cover_a_range_that_is_asked_at_a_call(size):
    generator = generator_for(Task.create("maze", size=size, starts="generate"))
    assert_makes_good_levels(generator)
    levels = assert_makes_good_levels(generator, 24, {"path_length": "60..91"})
    assert {(level.metrics["path_length"] - 60) // 8 for level in levels} == {0, 1, 2, 3}
    assert make(generator, 0, {"path_length": "1000.."}) == loop.IMPOSSIBLE


def test_levels_are_like_the_examples_and_no_copies():
    halves = [level.grid[:9, :5] for level in pcgrl.generate("maze", 3, seed=0, method="search")]
    maze = pcgrl.get_problem("maze")
    game = styled(maze, [pcgrl.Level(maze, np.hstack([h, h[:, ::-1]])) for h in halves])
    generator = generator_for(Task.create(game, size="10x9", starts="generate"))
    for level in assert_makes_good_levels(generator):
        assert (level.grid == level.grid[:, ::-1]).all()
        assert check(generator, level.grid)[2] == level.metrics
    free = assert_makes_good_levels(generator, targets={"symmetry": ".."})
    assert any((level.grid != level.grid[:, ::-1]).any() for level in free)
    assert not game.refusing_copies(None)(game.examples[1], p.GOAL)


def test_a_call_may_ask_for_a_symmetry():
    game = pcgrl.extend("maze", "mirrored", {"mirror": {"kind": "symmetry", "target": ".."}})
    generator = generator_for(Task.create(game, starts="generate"))
    assert all(level.metrics["mirror"] < 90 for level in assert_makes_good_levels(generator))
    for level in assert_makes_good_levels(generator, targets={"mirror": 100}):
        assert (level.grid == level.grid[:, ::-1]).all()
