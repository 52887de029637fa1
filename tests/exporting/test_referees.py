"""The referees of game files with health, mechanics or physics, and of compiled rules."""

import tomllib

import numba
import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Level, Metric, get_problem
from pcgrl.exporting import loop
from pcgrl.exporting.making.mender import mender
from pcgrl.generation.accept.fairness import made_fair
from pcgrl.problems import portable as p
from pcgrl.problems import problem_from_record
from tests.conftest import EXAMPLES
from tests.exporting.driving import assert_judges_as_python, check, give, judge_of
from tests.exporting.test_built_in import shown

pytestmark = pytest.mark.slow
MORE = {
    "vault": {
        "stuck": {"kind": "dead_ends"},
        "drinks": {"kind": "uses", "tiles": ["potion"]},
        "errand": {"kind": "route", "through": ["hero", "chest", "stairs"]},
    },
    "spire": {"chance": {"kind": "win_chance", "one_in": 8}},
}


def example(name):
    file = tomllib.loads((EXAMPLES / f"{name}.toml").read_text())
    file["metrics"] |= MORE.get(name, {})
    return problem_from_record(name, {"toml": file})


def grid_of(problem, rows):
    return Level.from_rows(problem, rows).grid


def played(judge, rows, moves):
    """Returns the names of what is drawn on each cell of the middle row, after some moves."""
    judge.entries["play"](*give(judge, grid := grid_of(judge.problem, rows)))
    for move in moves:
        judge.entries["move"](judge.letters.index(move))
    return shown(judge, grid)[len(grid) // 2 * grid.shape[1] :][: grid.shape[1]]


@pytest.mark.parametrize("name", ["vault", "spire", "tomb"])
def test_a_game_file_is_judged_and_played_as_in_python(name):
    problem, random, seen = example(name), np.random.default_rng(0), set()
    judge, landmarks = judge_of(problem), np.flatnonzero([each.unique for each in problem.tiles])
    shares = np.array([0.01 if tile.unique else 1 for tile in problem.tiles])
    shares[:2] = 4 * len(shares), len(shares)
    for shape in [(1, 1), (1, 6), (6, 1), *[(5, 8)] * 40]:
        grid = random.choice(len(shares), shape, p=shares / shares.sum()).astype(np.uint8)
        cells = random.permutation(grid.size)[: len(landmarks)]
        grid.flat[cells] = landmarks[: len(cells)]
        assert_judges_as_python(judge, grid)
        verdict = Level(problem, grid).verdict
        seen.add("exact" if verdict.solution and verdict.solution.exact_timing else verdict.status)
        assert check(judge, grid, cap=3)[0] in ("unknown", verdict.status)
    assert seen >= {"playable", "unplayable", *["exact"] * (name == "spire")}


def test_a_hint_counts_the_health_that_is_left():
    judge = judge_of(example("vault"))
    played(judge, "@.xxxx.>", "rr")
    assert judge.letters[judge.entries["hint"](0)] == "r"
    played(judge, "@.xxxx.>", "rrlr")
    assert judge.entries["hint"](0) == loop.NO_WIN
    played(judge, "@.xxxx.>", "")
    assert judge.entries["hint"](2) == loop.CAPPED


def test_a_picture_shows_what_has_been_taken_pushed_and_opened():
    vault, tomb = judge_of(example("vault")), judge_of(example("tomb"))
    assert played(vault, ["@$.$>"], "rr") == [[], [], ["hero"], ["chest"], ["stairs"]]
    opened = [[], ["hero"], ["plate", "block"], ["gate gate_open"], ["exit"]]
    assert played(tomb, ["@BpGE"], "r") == opened
    own, rows = judge_of(get_problem(EXAMPLES / "tomb.py")), ["#######", "#@B.pE#", "#######"]
    assert played(own, rows, "rr")[1:-1] == [[], [], ["hero"], ["plate", "block"], ["exit"]]


def begin(grid):
    if grid[0, 0] == 3:
        raise pcgrl.InputError("the corner must be free")
    if grid[0, 0] == 2:
        raise ValueError("a fault of the rules")
    for x in range(grid.shape[1]):
        if grid[1, x] == 2:
            return x, 1
    return 0, 0


def step(grid, state, move, on):
    x, y = state
    return (x + 1, y), pcgrl.WON if grid[y, x + 1] == 3 else pcgrl.PLAYING


def show(grid, state):
    grid[state[1], : state[0]] = 1


def test_where_a_users_rule_raises_an_error_the_verdict_is_pythons():
    tiles = {
        "floor": {"char": "."},
        "wall": {"char": "#", "blocks": True},
        "hero": {"char": "@", "count": 1},
        "exit": {"char": "E", "count": 1},
    }
    problem = pcgrl.define(size="8x6", tiles=tiles, rules=pcgrl.Rules(begin, step, "r", show=show))
    judge = judge_of(problem)
    # It is won; `begin` refuses it; `begin` fails, but a count is wrong; there is no player.
    for rows in (".... @..E", "E... @...", "@... E..E", ".... ...E"):
        assert_judges_as_python(judge, grid_of(problem, rows))
    for rows, error in (("@... ...E", ValueError), (".... .E.@", IndexError)):
        with pytest.raises(error):
            problem.solve(grid_of(problem, rows))
        given = give(judge, grid_of(problem, rows))
        assert judge.entries["check"](*given, 0) == loop.RULES_FAILED
    assert played(judge, ".... @..E", "rr") == [["wall"], ["wall"], ["hero"], ["exit"]]


def test_added_metrics_are_exported_unless_they_are_plain_python():
    def walls(grid):
        return (grid == 1).sum()

    stuck = {"stuck": {"kind": "dead_ends"}}
    game = pcgrl.extend("zelda", "more", stuck | {Metric("walls"): numba.njit(walls)})
    assert_judges_as_python(judge_of(game), grid := grid_of(game, "@.k#. ..#.. .D..."))
    assert check(judge_of(game), grid)[2]["walls"] == 2
    with pytest.raises(InputError, match="the metric walls is in plain Python"):
        p.referee_of(pcgrl.extend("zelda", "more", {Metric("walls"): walls}))


def test_a_level_is_made_fair_as_in_python():
    problem, changed = get_problem("platformer"), 0
    kept = np.zeros(problem.default_size[::-1], bool)
    mend, goal = mender(problem, kept), p.goal_table(problem.metrics)
    for level in pcgrl.generate(problem, 12, seed=0, fair=False, method="search", time=600):
        grid, fair = level.grid.copy(), made_fair(level, kept)
        assert mend(grid, goal) == (fair is not None)
        assert fair is None or (grid == fair.grid).all()
        changed += fair is not level
    assert changed
