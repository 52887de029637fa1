"""The referees of the built-in games and of plain game files, and the builders' drawers."""

from pathlib import Path

import numpy as np
import pytest

from pcgrl import InputError, Level, get_problem
from pcgrl.core.problem import variant
from pcgrl.engine import Task
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems import portable as p
from pcgrl.problems.builders.draft import PROGRESS
from pcgrl.problems.games import PROBLEMS
from pcgrl.problems.games.maze import MazeRules
from pcgrl.problems.metrics.kinds import read
from pcgrl.problems.solving.findings import Inspection
from tests.exporting.driving import (
    assert_judges_as_python,
    assert_makes_good_levels,
    check,
    give,
    judge_of,
)

pytestmark = pytest.mark.slow
ROOM = ["@------", "-$-$-$-", "-------", "-.-.-.-"]


def some_levels(problem, count):
    """Yields starts of the game, some with a few tiles changed; and noise of odd sizes."""
    random, shape = np.random.default_rng(0), (count, *problem.default_size[::-1])
    grids, locks = np.zeros(shape, np.uint8), np.zeros(shape, bool)
    problem.draw_generation_starts(grids, locks, seeded_streams(0, 0, count), np.arange(count))
    for number, grid in enumerate(grids):
        cells = random.integers(grid.size, size=number % 3)
        grid.flat[cells] = random.integers(len(problem.tiles), size=len(cells))
        yield grid
    for size in ((1, 1), (1, 7), (7, 1), (2, 2), (3, 5)) * (count // 10):
        grid = (random.random(size) < 0.2).astype(np.uint8)
        cells = random.permutation(grid.size)[: len(problem.tiles)]
        grid.flat[cells] = random.permutation(len(problem.tiles))[: len(cells)]
        yield grid


def shown(judge, grid):
    """Returns the names of what is drawn on each cell, but for the floor."""
    layers = judge.desk.picture[: p.LAYERS * grid.size].reshape(p.LAYERS, -1).T.tolist()
    looks, floor = judge.referee.looks, judge.problem.floor
    return [[looks[n].name for n in pile if n not in (p.NOTHING, floor)] for pile in layers]


def assert_shows_as_the_viewer(judge, level):
    problem, grid = level.problem, level.grid
    states = problem.replay(grid, level.solution)
    judge.entries["play"](*give(judge, grid))
    for made, letter in enumerate(problem.read_moves(level.solution)[:-1], 2):
        judge.entries["move"](judge.letters.index(letter))
        now = problem.during_play(grid, states[:made]).ravel()
        piles = [[problem.tiles[tile].name] * int(tile != problem.floor) for tile in now]
        if not problem.player or isinstance(problem, MazeRules):
            piles[states[-1].y * grid.shape[1] + states[-1].x].append("flag")
        if (at := states[made - 1]).y >= 0:
            piles[at.y * grid.shape[1] + at.x].append(problem.player or "player")
        assert shown(judge, grid) == piles, level.rows


def assert_referees(problem, count=40):
    judge, wins = judge_of(problem), []
    for seed, grid in enumerate(some_levels(problem, count)):
        assert_judges_as_python(judge, grid, seed)
        wins += [level] if (level := Level(problem, grid)).solution else []
    assert wins
    for level in wins[:4]:
        assert_shows_as_the_viewer(judge, level)


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_built_in_game_is_judged_played_and_shown_as_in_python(name):
    assert_referees(get_problem(name), 300 if name == "sokoban" else 40)


@pytest.mark.parametrize(
    "file",
    [
        "examples/crypt.toml",
        "examples/cliffs.toml",
        "examples/temple.toml",
        "tests/fixtures/v1-07fbdea/painted.toml",
    ],
)
def test_a_plain_game_file_is_judged_played_and_shown_as_in_python(file):
    assert_referees(get_problem(Path(__file__).parents[2] / file))


def test_past_its_cap_sokoban_finds_any_win_or_proves_that_there_is_none():
    judge = judge_of(sokoban := get_problem("sokoban"))
    room = Level.from_rows(sokoban, ROOM).grid
    verdict, moves, metrics = check(judge, room, cap=400)
    assert (verdict, metrics["solution_length"]) == ("playable", 0)
    assert sokoban.replay(room, moves)[-1].outcome == "won"
    frozen = Level.from_rows(sokoban, ["@-$$-..", "-------", "--$--.-", "-------"])
    assert check(judge, frozen.grid, cap=10)[0] == "unplayable"
    assert [check(judge, room, cap)[0] for cap in (1, 2, 5)] == ["unknown"] * 3
    judge.entries["play"](*give(judge, room))
    assert judge.entries["hint"](400) == loop.CAPPED


def test_a_puzzle_that_begins_solved_is_won_with_no_move():
    judge = judge_of(sokoban := get_problem("sokoban"))
    grid = Level.from_rows(sokoban, ["@*"]).grid
    assert check(judge, grid)[:2] == ("playable", "")
    assert judge.entries["play"](*give(judge, grid)) == p.WON


@pytest.mark.parametrize(("game", "method"), [("maze", "move"), ("sokoban", "why_unplayable")])
def test_a_built_in_game_with_a_rule_in_python_is_refused(game, method):
    changed = type("Changed", (type(get_problem(game)),), {method: lambda *_: None})
    with pytest.raises(InputError, match=f"`{method}` in plain Python"):
        p.referee_of(changed())


@pytest.mark.parametrize("name", ["maze", "zelda", "platformer", "dungeon", "sokoban"])
def test_a_builders_drawer_draws_what_python_does_and_survives_any_goal(name):
    problem, size = get_problem(name), get_problem(name).default_size
    usual = p.goal_table(metrics := problem.metrics_at(size))
    game = variant(problem, asked={metric.name: metric.target for metric in metrics})
    for step in dict.fromkeys(problem.builder.steps):
        drawer = p.drawer_of(step, problem, size[::-1])
        for seed, start in zip(range(6), some_levels(problem, 6), strict=True):
            kept = (np.random.default_rng(seed).random(start.shape) < 0.1) & (start < 2)
            ours, theirs = start.copy(), start.copy()
            step.draw(game, theirs[None], kept[None], seeded_streams(seed, 0, 1), np.arange(1))
            drawer(usual, seeded_streams(seed, 0, 1), ours, kept)
            assert (ours == theirs).all()
            assert (ours == start)[kept].all()
        for ends in ((1e9, np.inf), (-np.inf, -1e9), (0, 1e9)):
            drawer(np.array([(*ends, p.ASKED)] * len(usual), float), p.STREAM.copy(), ours, kept)
            assert ours.max() < len(problem.tiles)


def test_a_long_search_for_a_puzzle_is_the_same_in_slices():
    sokoban, shape, progress = get_problem("sokoban"), (6, 6), np.zeros(PROGRESS, np.int64)
    step, kept = sokoban.builder.steps[0], np.zeros(shape, bool)
    goal = p.goal_table(Task.create(sokoban, size=shape, targets={"solution_length": 60}).metrics())
    whole, sliced = np.zeros((2, *shape), np.uint8)
    step.drawer(sokoban, shape)(goal, seeded_streams(0, 0, 1), whole, kept)
    drawer, stream, slices = step.in_slices(sokoban, shape, progress), seeded_streams(0, 0, 1), 1
    while not drawer(goal, stream, sliced, kept):
        slices += 1
    assert slices > 5
    assert not progress[0]
    assert (sliced == whole).all()


def test_a_hard_puzzle_is_made_as_asked():
    generator = generator_for(Task.create("sokoban", size="6x6", starts="generate"))
    assert_makes_good_levels(generator, 3, {"crates": 2, "solution_length": "45..50"})


@pytest.mark.parametrize(("game", "tile"), [("maze", "empty"), ("sokoban", "target")])
def test_the_plays_of_a_maze_and_of_sokoban_are_explored_as_by_their_moves(game, tile, tmp_path):
    (file := tmp_path / "more.toml").write_text(f"""extends = "{game}"
[metrics]
stuck = {{ kind = "dead_ends" }}
moves = {{ kind = "solution_length" }}
chance = {{ kind = "win_chance", one_in = 8 }}
aside = {{ kind = "detour", tiles = ["{tile}"] }}
near = {{ kind = "nearest", from = ["empty"], to = ["{tile}"] }}
touched = {{ kind = "reachable", tiles = ["{tile}"] }}
""")
    problem = get_problem(file)
    judge, base = judge_of(problem), type(problem.base)
    by_move = type("ByMove", (base,), {"move": base.move})()  # which hides its compiled rules
    wins = 0
    for grid in some_levels(problem, 60):
        verdict, _, found = check(judge, grid)
        wins += verdict == "playable"
        assert found == problem.measure_level(grid)
        for metric in problem.metrics[-6:]:
            assert found[metric.name] == read(Inspection(by_move, grid), metric).value
    assert wins > 3
