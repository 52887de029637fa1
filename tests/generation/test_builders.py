"""Hard and large levels, which single edits do not reach in time."""

import numpy as np
import pytest

import pcgrl
from pcgrl.engine import Task
from pcgrl.generation.propose.building import builder_of
from pcgrl.problems.builders.joining import join_regions
from tests import plain, plain_games, plain_rules

SEARCH = {"seed": 0, "method": "search"}


def test_joining_leaves_one_region_and_opens_only_walls_that_are_not_kept():
    random = np.random.default_rng(0)
    for share in np.linspace(0.3, 0.9, 20):
        start = (random.random((9, 13)) < share).astype(np.uint8)
        kept = np.zeros(start.shape, bool)
        kept[1::2, 1::2] = True
        grid = start.copy()
        join_regions(grid, kept, 1 << 1, 1, 0)
        rows = pcgrl.Level(pcgrl.get_problem("maze"), grid).rows
        assert plain_rules.maze_metrics(rows)["regions"] == 1
        assert (grid <= start).all()
        assert (grid == start)[kept].all()


def test_joining_digs_where_the_wall_is_thinnest():
    level = pcgrl.Level.from_rows(pcgrl.get_problem("maze"), [".###.", "..#..", ".###."])
    grid = level.grid.copy()
    join_regions(grid, np.zeros(grid.shape, bool), 1 << 1, 1, 0)
    assert np.argwhere(grid != level.grid).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("game", "size", "metric", "least"),
    [
        ("maze", "70x50", "path_length", 210),
        ("zelda", "44x28", "path_length", 64),
        ("platformer", "48x27", "solution_length", 72),
    ],
)
def test_a_large_level_is_built_whole_and_not_by_the_policy(game, size, metric, least):
    for level in pcgrl.generate(game, 3, size=size, seed=0):
        found = plain.metrics(game, level.rows)
        assert found["regions"] == 1
        assert found[metric] >= least
        assert level.details["method"] in ("builder", "builder+search")


def test_a_large_dungeon_is_a_fight_through_most_enemies_and_keeps_what_is_kept():
    keep = ["~" * 22] * 35
    keep[4] = "~~~@~~~~~~$".ljust(22, "~")
    for kept in (None, keep):
        for level in pcgrl.generate("dungeon", 2, size="22x35", keep=kept, seed=0, fair=False):
            assert level.details["method"].startswith("builder")
            state, move, _ = plain_games.dungeon(level.rows)
            kills = 0
            for letter in level.solution:
                state, killed = move(state, letter)
                kills += killed
            found = plain_games.counted(level.rows, enemies="go")
            assert (state, len(level.solution) >= 63) == ("won", True)
            assert 10 <= found["enemies"] < 2 * kills
    assert (level.rows[4][3], level.rows[4][10]) == ("@", "$")


def test_a_dungeon_of_the_usual_size_is_left_to_search():
    assert builder_of(Task.create("dungeon", "wide", starts="generate")) is None


def test_a_large_maze_keeps_what_is_kept():
    keep = ["#" * 30, *["#" + "~" * 12 + ".." + "~" * 14 + "#"] * 28, "#" * 30]
    targets = {"path_length": "200.."}
    for level in pcgrl.generate("maze", 3, keep=keep, targets=targets, **SEARCH):
        pairs = zip("".join(keep), "".join(level.rows), strict=True)
        assert all(kept in (char, "~") for kept, char in pairs)


def test_a_very_short_path_in_a_maze_of_the_usual_size():
    for level in pcgrl.generate("maze", 10, targets={"path_length": "..12"}, **SEARCH):
        found = plain_rules.maze_metrics(level.rows)
        assert found["regions"] == 1
        assert 1 <= found["path_length"] <= 12


def test_a_puzzle_that_is_played_backwards_has_exactly_the_length_asked_for():
    options = {"size": "6x6", "targets": {"crates": 2, "solution_length": 47}, **SEARCH}
    for level in pcgrl.generate("sokoban", 3, keep=["~~~~~~"] * 5 + ["#-~~~~"], **options):
        assert plain.metrics("sokoban", level.rows)["solution_length"] == 47
        assert "".join(level.rows).count("$") == "".join(level.rows).count(".") == 2
        assert level.rows[-1].startswith("#-")
