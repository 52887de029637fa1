"""The explorer's planes, against a plain search over each game's `move`."""

import gymnasium
import numpy as np
import pytest

import pcgrl
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import observe
from pcgrl.models.network_config import NetworkConfig
from pcgrl.problems.custom.toml_game import TomlGame
from pcgrl.problems.solving.findings import player_without, without_all
from pcgrl.training.config.overrides import default_network
from tests.conftest import ROOT

EXAMPLES = ROOT / "examples"


def plain_search(first, move, letters, stops_at_win=False):
    """Returns the fewest moves to each (x, y), and the cells of each shortest win."""
    fewest, wins, layer, seen, moves = {}, set(), {first: {frozenset([first[:2]])}}, {first}, 0
    while layer and not (wins and stops_at_win):
        for state in layer:
            fewest.setdefault(state[:2], moves)
        wins = wins or {way for s, ways in layer.items() if s.outcome == "won" for way in ways}
        last, layer, moves = layer, {}, moves + 1
        for state, ways in last.items():
            for after in (move(state, m) for m in letters if state.outcome == "playing"):
                if after.outcome != "lost" and after not in seen:
                    layer.setdefault(after, set()).update(way | {after[:2]} for way in ways)
        seen.update(layer)
    return fewest, wins


def analysis_of(problem, rows):
    size = len(rows[0]), len(rows)
    env = gymnasium.make("maze-wide-v0", problem=problem, size=size, observe=["analysis"])
    seen = env.reset(options={"level": rows})[0]
    assert seen in env.observation_space
    return dict(zip(problem.planes, seen["analysis"].transpose(2, 0, 1), strict=True))


def cells(plane):
    return {(x, y) for y, x in np.argwhere(plane).tolist()}


def moves_without(problem, grid, effects):
    if not (effects and isinstance(problem, TomlGame)):
        return player_without(problem, grid, effects)[:3]
    rules, moves = without_all(problem.tile_rules, effects), range(len(problem.moves))
    return problem.begin(grid), lambda state, move: rules.move(grid, state, move)[0], moves


def assert_as_searched(problem, rows):
    planes, grid = analysis_of(problem, rows), pcgrl.Level.from_rows(problem, rows).grid
    switches = {f"_without_{name}": off for name, off in problem.switches.items()}
    for case, effects in ({"": ()} | switches).items():
        fewest, wins = plain_search(*moves_without(problem, grid, effects))
        assert cells(planes[f"reached{case}"]) == fewest.keys()
        assert cells(planes[f"win{case}"]) in (wins or [set()])
        for (x, y), moves in fewest.items():
            share = moves / (moves + sum(grid.shape))
            assert planes[f"distance{case}"][y, x] == pytest.approx(share, abs=0.008)
    return planes


def starts_of(problem, size, count=6):
    engine = Engine(Task.create(problem, size=size), count)
    engine.seed(0)
    engine.reset()
    return [engine.level(row).rows for row in range(count)]


@pytest.mark.parametrize(
    ("file", "size"),
    [
        ("ice.py", "7x6"),
        pytest.param("tomb.toml", "8x7", marks=pytest.mark.slow),
        pytest.param("summit.toml", "8x6", marks=pytest.mark.slow),
    ],
)
def test_the_planes_of_starts_are_those_of_a_plain_search(file, size):
    problem = pcgrl.get_problem(EXAMPLES / file)
    found = [assert_as_searched(problem, rows) for rows in starts_of(problem, size, 4)]
    assert any(planes["win"].any() for planes in found)


@pytest.mark.slow
def test_a_users_rules_have_planes_without_each_mechanic():
    rows = ["##########", "#@Bp#T.>E#", "#..GT#.b.#", "##########"]
    planes = assert_as_searched(pcgrl.get_problem(EXAMPLES / "tomb.py"), rows)
    assert planes["win"][1, 8]
    assert cells(planes["reached_without_teleport"] - planes["reached_without_plate"]) == {
        (3, 2),
        (4, 2),
    }


def teleporters():
    tiles = {
        "floor": {"char": "."}, "wall": {"char": "#", "blocks": True},
        "player": {"char": "@", "count": 1}, "exit": {"char": "E", "count": 1},
        "portal": {"char": "T", "teleport": True},
    }  # fmt: skip
    way = {"kind": "route", "through": ["player", "exit"], "target": "3.."}
    return pcgrl.define(size="7x3", tiles=tiles, metrics={"way": way})


@pytest.mark.slow
def test_a_mechanic_that_is_off_has_planes_of_its_own():
    planes = assert_as_searched(teleporters(), ["@T#T..E", "..#####"])
    assert cells(planes["win"]) == {(0, 0), (3, 0), (4, 0), (5, 0), (6, 0)}
    assert cells(planes["reached_without_portal"]) == {(0, 0), (1, 0), (0, 1), (1, 1)}
    assert not planes["win_without_portal"].any()
    assert analysis_of(teleporters(), ["@T#T...", "..#####"])["reached"][0, 6]  # with no exit
    assert not analysis_of(teleporters(), [".T#T..E", "..#####"])["reached"].any()


def test_the_planes_follow_an_edit_and_a_network_from_before_them_does_not_see_them():
    problem = pcgrl.get_problem(EXAMPLES / "ice.py")
    engine = Engine(Task.create(problem, size="7x6", budget=1), 2, analysis=True)
    engine.seed(1)
    engine.reset()
    for x, y in np.ndindex(3, 3):
        engine.step([[x, y, 0], [x, y, 1]])
    for row in range(2):
        fresh = analysis_of(problem, engine.level(row).rows)
        np.testing.assert_equal(engine.planes[row], 64 * np.dstack([*fresh.values()]))
    new, old = default_network(engine.task), NetworkConfig()
    channels = [observe(engine, engine.all_rows, each.sight)["map"].shape[3] for each in (new, old)]
    assert channels == [len(problem.tiles) + 4, len(problem.tiles) + 1]
