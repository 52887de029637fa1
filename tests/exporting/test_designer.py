"""The general designer as an export runs it. `Level` judges what it makes."""

import numpy as np
import pytest

import pcgrl
from pcgrl import Level
from pcgrl.api import stream_levels
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems import portable as p
from tests.conftest import EXAMPLES
from tests.exporting.driving import assert_makes_good_levels, make
from tests.problems.design.test_designer import ICE, KEYS, SLIDES, TILES, route

pytestmark = pytest.mark.slow
TOMB = EXAMPLES / "tomb.toml"


def generator_of(source, **options):
    stream = stream_levels(source, **options)
    return generator_for(stream.task, guidance=stream.runner.guidance)


@pytest.fixture(scope="module")
def tomb():
    return generator_of(TOMB, method="search")


@pytest.mark.parametrize(
    "targets", [None, {"route": "20..24", "bat": 0, "used": 1}, {"used": 0, "arrow": 5}]
)
def test_each_call_has_its_own_goal(tomb, targets):
    assert_makes_good_levels(tomb, 3, targets)


@pytest.mark.parametrize("targets", [{"used": 3}, {"bat": "1000000000.."}, {"hero": 0}])
def test_a_goal_that_is_plainly_impossible_is_refused(tomb, targets):
    assert make(tomb, 0, targets) == loop.IMPOSSIBLE


def test_a_goal_out_of_reach_only_uses_up_its_steps(tomb):
    assert make(tomb, 0, {"route": 10**9}, most_steps=50) == loop.GAVE_UP


@pytest.mark.parametrize("method", ["search", "guided"])
def test_compiled_rules(method):
    assert_makes_good_levels(generator_of(EXAMPLES / "tomb.py", method=method), 3)


def test_metrics_that_were_not_in_the_goal_and_kept_cells():
    metrics = {"route": route("12..24"), "slides": SLIDES}
    metrics |= {"mirror": {"kind": "symmetry", "target": ".."}}
    metrics |= {"stuck": {"kind": "dead_ends", "target": ".."}}
    keep = [["~"] * 14 for _ in range(10)]
    keep[2][3] = "@"
    game = pcgrl.define(**KEYS, tiles=ICE, metrics=metrics)
    generator = generator_of(game, method="search", keep=list(map("".join, keep)))
    for level in assert_makes_good_levels(generator, 3, {"mirror": 100, "stuck": 0}):
        assert np.array_equal(level.grid == 1, level.grid[:, ::-1] == 1)
        assert level.rows[2][3] == "@"


def test_a_potion_is_needed():
    tiles = TILES | {"fire": {"char": "^", "count": "3..5", "damage": 1}, "ice": ICE["ice"]}
    tiles["potion"] = {"char": "+", "count": 1, "heal": 2, "collect": True}
    metrics = {"route": route("14.."), "tools": {"kind": "needs", "tiles": ["potion"]}}
    game = pcgrl.define(**KEYS, health=3, tiles=tiles, metrics=metrics)
    for level in assert_makes_good_levels(generator_of(game, method="search"), 3):
        assert Level.from_rows(game, str(level).replace("+", ".")).verdict.status == "unplayable"


def test_drafts_of_a_platformer():
    assert_makes_good_levels(generator_of(EXAMPLES / "summit.toml", method="search"), 2)


def test_a_style_keeps_its_places():
    game = pcgrl.define(**KEYS, tiles=ICE, metrics={"route": route("12.."), "slides": SLIDES})
    examples = pcgrl.generate(game, 3, seed=0, method="search")
    assert_makes_good_levels(generator_of(game, like=examples, method="search"), 3)


@kernel
def _exit_is_low(grid, exit_tile):
    return max(0, 9 - np.argmax(grid == exit_tile) // grid.shape[1])


def test_an_editor_moves_only_counted_tiles_on_fixed_floor(tomb):
    game, level = tomb.problem, make(tomb, 1, {"route": "20.."})
    goal, grid = p.goal_table(tomb.metrics), level.grid.copy()
    goal[game.metric_names.index("route"), p.LOW] = 20
    goal[game.metric_names.index("used")] = -np.inf, np.inf, p.ASKED
    exit_tile, walls = game.tile_numbers["E"], grid == 1
    grid[grid == exit_tile] = game.floor
    grid.flat[np.argmax(grid == game.floor)] = exit_tile
    editor = game.designer.editor(
        grid.shape, tomb.referee, Bound(_exit_is_low, (p.GRID,), exit_tile)
    )
    stream = seeded_streams(0, 0, 1)
    editor.begin(goal, stream, grid, walls, ~walls, 1)
    while (found := editor.step(goal, stream, grid)) == p.WORKING:
        pass
    assert found == p.FOUND
    assert np.array_equal(grid == 1, walls)
    assert np.argwhere(grid == exit_tile)[0, 0] >= 9
    assert len(Level(game, grid).solution) >= 20
