"""`--like` keeps what its examples share, and a symmetry target is met with or without any."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import pcgrl
from pcgrl.core import InputError, Level, Size
from pcgrl.kernels.streams import seeded_streams
from pcgrl.levels import read_levels
from pcgrl.levels.examples import styled
from pcgrl.problems import get_problem
from pcgrl.problems.metrics.kinds import KINDS, read
from pcgrl.problems.solving.findings import Inspection
from tests import plain
from tests.conftest import EXAMPLES, real_file

TEMPLE, TEMPLES = EXAMPLES / "temple.toml", EXAMPLES / "temple-levels.txt"


def temples(turn=lambda grid: grid):
    game = get_problem(TEMPLE)
    return game, [Level(game, turn(level.grid)) for level in read_levels(game, TEMPLES)]


def where(level, char):
    ((x, y),) = [(row.index(char), y) for y, row in enumerate(level.rows) if char in row]
    return x, y


def terrain(level, chars="#w"):
    return np.array([[char if char in chars else "." for char in row] for row in level.rows])


def inferred(game, rows):
    """Returns the targets that examples, each a string of rows, add to a game's goal."""
    game = get_problem(game)
    examples = [Level.from_rows(game, each) for each in rows]
    goal, own = (each.goal(examples[0].size) for each in (styled(game, examples), game))
    return {name: str(wanted) for name, wanted in goal.items() if wanted != own.get(name)}


def divergence(some, others):
    """Jensen-Shannon, of 3x3 patterns, in bits."""
    counts = [
        Counter(
            level.grid[y : y + 3, x : x + 3].tobytes()
            for level in levels
            for y, x in np.ndindex(level.size.height - 2, level.size.width - 2)
        )
        for levels in (some, others)
    ]
    shares = np.array(
        [[each[key] / each.total() for key in counts[0] | counts[1]] for each in counts]
    )
    return np.sum(shares * np.log2(np.where(shares, shares, 1) / shares.mean(axis=0))) / 2


def test_the_style_metric_is_the_divergence():
    examples, levels = pcgrl.generate("zelda", 4, seed=0), pcgrl.generate("zelda", 4, seed=1)
    problem = styled(get_problem("zelda"), examples)
    for level in (*levels, examples[0]):
        found = Level(problem, level.grid).metrics["style_distance"]
        assert found == pytest.approx(1000 * divergence([level], examples), abs=0.51)


def test_near_copies_are_refused():
    example = Level.from_rows(get_problem("smb"), ["." * 14, "...B..?.......", "#" * 14])
    problem = styled(get_problem("smb"), example)
    stretch = example.grid[:, 2:10].copy()  # ten cells that are not empty
    for changes, is_copy in enumerate((True, True, False)):
        stretch[2, :changes] = 0
        assert bool(problem.why_unplayable(stretch)) == is_copy


def test_what_the_temples_share():
    assert inferred(TEMPLE, [level.rows for level in temples()[1]]) == {
        "symmetry": "100", "in_doorway": "100", "regions": "1", "water_count": "12..52",
        "hero_x": "7", "exit_x": "7", "door_x": "7",
        "hero_y": "8..9", "exit_y": "1..3", "door_y": "2..5",
    }  # fmt: skip


def test_a_direction_is_inferred_where_the_places_vary():
    rows = ["E...@........", "...E.....@...", "........E...@", ".E.........@."]
    found = inferred("platformer", [["." * 13, "......k......", row, "#" * 13] for row in rows])
    assert found["exit_dx"] == "..-4"
    assert found["on_ground"] == "100"
    assert not {"player_x", "exit_x", "symmetry"} & found.keys()


@pytest.mark.parametrize("axis", ["left_right", "top_bottom", "turned"])
def test_each_symmetry_is_told_from_the_others_and_from_chance(axis):
    walls = np.random.default_rng(0).random((4, 9, 12)) < 0.2
    image = np.flip(walls, {"left_right": 2, "top_bottom": 1, "turned": (1, 2)}[axis])
    for grids, wanted in (
        (walls, []),
        (walls | image, [f"symmetry_{axis}".removesuffix("_left_right")]),
    ):
        found = inferred("maze", [Level(get_problem("maze"), grid).rows for grid in grids])
        assert list(found) == wanted


@pytest.mark.parametrize("game", ["zelda", "platformer", "sokoban"])
def test_examples_meet_what_is_inferred_from_them_and_its_metrics_are_those_of_the_kinds(game):
    levels = pcgrl.generate(game, 12, seed=0, method="search")
    for count in (1, 2, 3, 6):
        problem = styled(get_problem(game), levels[:count])
        assert all(Level(problem, level.grid).goal_met for level in levels[:count])
        for level in levels:
            look, found = Inspection(problem, level.grid), Level(problem, level.grid).metrics
            for metric in (each for each in problem.metrics if each.kind in KINDS):
                assert found[metric.name] == read(look, metric).value


def test_impossible_places_are_refused():
    game, examples = temples()
    with pytest.raises(InputError, match=r"hero_x must be 14, but in 15x11 it is 1\.\.13"):
        pcgrl.generate(game, like=examples, targets={"hero_x": 14})


def test_temples_are_symmetric_and_played_upward(cli):
    result = cli("generate", TEMPLE, "--like", TEMPLES, "-n", 12, "--seed", 0, "--out", "a.txt")
    assert "symmetry=100 (wall, water)" in result.err
    assert "up to the exit" in result.err
    game, examples = temples()
    levels = read_levels(game, "a.txt")
    assert len({terrain(level).tobytes() for level in levels + examples}) == 18
    for level in levels:
        assert level.goal_met
        assert (terrain(level) == terrain(level)[:, ::-1]).all()
        assert where(level, "@") in ((7, 8), (7, 9))
        assert where(level, ">") in ((7, 1), (7, 2), (7, 3))
        assert 12 <= str(level).count("w") <= 52


@pytest.mark.parametrize("size", ["11x15", "19x21"])
def test_top_bottom_symmetry_and_play_to_the_left(size):
    game, examples = temples(np.transpose)
    width, height = Size.parse(size)
    for level in pcgrl.generate(game, 4, like=examples, size=size, seed=0):
        assert (terrain(level) == terrain(level)[::-1]).all()
        assert where(level, ">")[0] < width / 3 < 2 * width / 3 < where(level, "@")[0]
        assert where(level, ">")[1] == where(level, "@")[1] == height // 2


def test_targets_and_kept_cells_override_what_was_inferred(cli):
    Path("keep.txt").write_text("\n".join(["~" * 15] * 5 + ["~@" + "~" * 13] + ["~" * 15] * 5))
    options = "--keep", "keep.txt", "--target", "symmetry=..", "--target", "exit_y=2..3"
    result = cli(
        "generate", TEMPLE, "--like", TEMPLES, *options, "-n", 3, "--seed", 0, "--out", "a.jsonl"
    )
    assert result.code == 0
    assert "hero_x" not in result.err
    for level in read_levels(TEMPLE, "a.jsonl"):  # which has none of the added metrics
        assert (where(level, "@"), where(level, ">")[1] > 1) == ((1, 5), True)
        assert (terrain(level) != terrain(level)[:, ::-1]).any()


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (40, 3)])
def test_a_start_depends_only_on_its_stream_and_fits_any_size(size):
    problem, drawn = styled(*temples()), []
    for rows in ([0, 1, 2], [2]):
        grids = np.zeros((3, *size[::-1]), np.uint8)
        problem.draw_starts(grids, grids > 0, seeded_streams(0, 0, 3), np.array(rows))
        drawn.append(grids)
    assert (drawn[0][2] == drawn[1][2]).all()
    assert not drawn[1][:2].any()


@pytest.mark.parametrize(
    ("game", "axes"),
    [
        ("maze", ["left_right", "top_bottom"]),
        ("zelda", ["top_bottom"]),
        pytest.param(EXAMPLES / "tomb.toml", ["left_right", "top_bottom"], marks=pytest.mark.slow),
    ],
)
def test_symmetry_is_met_as_a_target_with_no_examples(game, axes):
    mirrors = {axis: {"kind": "symmetry", "axis": axis} for axis in axes}
    levels = pcgrl.generate(pcgrl.extend(game, "mirrored", mirrors), 2, seed=0)
    assert len(levels) == 2
    for level, axis in zip(levels * len(axes), sorted(axes * 2), strict=True):
        walls = terrain(level, "#")
        assert (walls == np.flip(walls, int(axis == "left_right"))).all()
        assert Level(get_problem(game), level.grid).goal_met


@pytest.mark.slow
def test_a_game_with_mechanics_keeps_its_examples_structure():
    game = pcgrl.extend(EXAMPLES / "tomb.toml", "tomb", {"mirror": {"kind": "symmetry"}})
    examples = [
        level.rows if where(level, "@")[1] > 6 else level.rows[::-1]
        for level in pcgrl.generate(game, 6, seed=0)
    ]
    game = get_problem(EXAMPLES / "tomb.toml")
    like = [Level.from_rows(game, rows) for rows in examples]
    levels = pcgrl.generate(game, 3, like=like, seed=0)
    assert len(levels) == 3
    for level in levels:
        assert (terrain(level) == terrain(level)[:, ::-1]).all()
        assert where(level, "@")[1] > 6


def test_like_mario_is_new_and_not_spliced():
    files = [real_file(f"vglc_smb/mario-{name}.txt") for name in ("1-1", "1-2", "1-3", "5-1")]
    examples = [level for file in files for level in read_levels("smb", file)]
    levels = pcgrl.generate("sidescroller", 20, like=files, seed=0)
    assert divergence(levels, examples) <= 0.035
    known = {
        each.grid[:, x : x + 10].tobytes() for each in examples for x in range(each.size.width)
    }
    copied = {
        (number, column)
        for number, level in enumerate(levels)
        for x in range(level.size.width - 9)
        if level.grid[:, x : x + 10].tobytes() in known
        for column in range(x, x + 10)
    }
    assert len(copied) < 0.3 * 20 * 114
    assert all(plain.meets_default_goal("sidescroller", level.rows) for level in levels)
