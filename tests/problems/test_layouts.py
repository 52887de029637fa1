"""Rooms and platforms, as they are drawn and before any edit."""

import re
from collections import Counter

import numpy as np
import pytest

import pcgrl
from pcgrl import Game, Metric, PlayState, Range, Size, Tile
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.starts import layouts
from tests import plain_rules
from tests.conftest import EXAMPLES

VAULT, SPIRE = EXAMPLES / "vault.toml", EXAMPLES / "spire.toml"
PEAK, RELIC = EXAMPLES / "peak.toml", EXAMPLES / "relic.toml"
LAYOUTS = [pcgrl.starts.Rooms(), pcgrl.starts.Rooms(caves=True), pcgrl.starts.Platforms()]


class Unknown(Game):
    name, default_size = "unknown", Size(20, 14)
    tiles = (
        Tile("floor", ".", start=0.7),
        Tile("wall", "#", start=0.25, solid=True),
        Tile("player", "@", unique=True),
        Tile("exit", "E", unique=True),
        Tile("moss", "m", start=0.05),
        Tile("crate", "c"),
    )
    metrics = (Metric("crates", Range(2, 4), counts=("crate",)),)

    def measure_grid(self, grid):
        return {"crates": int((grid == 5).sum())}

    def begin(self, grid):
        return PlayState(*self.only(grid, 2))

    def move(self, grid, state, move):
        return state


def drawn(starts, problem, size, count, first=0):
    grids = np.zeros((count, *Size.parse(size)[::-1]), np.uint8)
    starts.draw(problem, grids, grids > 0, seeded_streams(0, first, count), np.arange(count))
    return [pcgrl.Level(problem, grid).rows for grid in grids]


@pytest.mark.parametrize("starts", LAYOUTS, ids=str)
@pytest.mark.parametrize(("size", "count"), [("8x6", 60), ("20x14", 60), ("128x128", 1)])
def test_bare_terrain_is_in_one_piece_and_has_its_tiles(starts, size, count):
    levels = drawn(starts, Unknown(), size, count)
    for rows in levels:
        (player,), (_,) = plain_rules.cells_of(rows, "@"), plain_rules.cells_of(rows, "E")
        open_cells = set(plain_rules.cells_of(rows, ".@Emc"))
        assert set(plain_rules.distances(open_cells, player)) == open_cells, rows
        if size != "8x6":
            assert 2 <= "".join(rows).count("c") <= 4
            assert "m" in "".join(rows)
            if starts == pcgrl.starts.Platforms():
                assert rows[player[0] + 1][player[1]] == "#"
    assert max(Counter("".join(rows).index("@") for rows in levels).values()) <= 12


@pytest.mark.parametrize("starts", LAYOUTS, ids=str)
def test_a_start_depends_on_its_stream_alone(starts):
    assert drawn(starts, Unknown(), "20x14", 9)[8:] == drawn(starts, Unknown(), "20x14", 1, 8)


@pytest.mark.parametrize("starts", LAYOUTS, ids=str)
@pytest.mark.parametrize("size", ["1x1", "9x1", "1x9", "2x2", "3x3", "5x40", "70x4", "17x13"])
def test_no_size_makes_a_layout_read_what_it_has_not_written(starts, size):
    plan = layouts._WORKSPACE.plan
    for game in (Unknown(), *map(pcgrl.get_problem, (VAULT, SPIRE, PEAK, RELIC, "zelda"))):
        found = []
        for junk in (0, 1):
            for name in plan.dtype.names:
                part = plan[name]
                if isinstance(part, np.ndarray):
                    part[:2000] = part[-2000:] = junk
                else:
                    plan[name] = junk
            found.append(drawn(starts, game, size, 10))
        assert found[0] == found[1]


@pytest.mark.parametrize("path", [VAULT, SPIRE, PEAK], ids=lambda path: path.stem)
def test_nearly_all_starts_of_the_examples_need_no_edit(path):
    game = pcgrl.get_problem(path)
    goal = game.goal(game.default_size)
    starts = drawn(game.starts, game, game.default_size, 40)
    found = [pcgrl.Level.from_rows(game, rows).metrics for rows in starts]
    good = [all(low <= each[name] <= high for name, (low, high) in goal.items()) for each in found]
    assert sum(good) >= 36


def test_platformers_have_no_one_skeleton():
    levels = drawn(pcgrl.starts.Platforms(), pcgrl.get_problem(PEAK), "20x44", 40)
    rock = np.array([[[cell == "#" for cell in row] for row in rows] for rows in levels])
    shares = rock.mean(axis=(1, 2))
    assert shares.min() < 0.25  # sky
    assert shares.max() > 0.55  # caves
    assert (rock.mean(axis=2) > 0.85).any(axis=1).mean() < 0.9  # or else all have storeys
    planks = [x for rows in levels for _, x in plain_rules.cells_of(rows, "-")]
    assert np.mean([2 <= x < 18 for x in planks]) > 0.6


@pytest.mark.slow
def test_the_ladders_and_ropes_of_a_users_rules_are_found_and_laid_in_lines():
    game = pcgrl.get_problem(EXAMPLES / "loderunner.py").base
    assert [tile.role for tile in game.tiles[-3:]] == ["", "ladder", "rope"]
    for level in pcgrl.generate(game, 2, seed=0, method="search", targets={"ladder": "60..70"}):
        columns = "/".join(map("".join, zip(*level.rows, strict=True)))
        assert 60 <= columns.count("H") <= 70
        assert columns.count("H") / len(re.findall("H+", columns)) > 3
        assert str(level).count("-") / len(re.findall("-+", str(level))) > 3
        assert set(plain_rules.cells_of(level.rows, "$")) <= {
            (y, x) for x, y in level.verdict.solution.cells
        }
