"""Each kind of metric means the same in every game, and in the kernel that stands in for it."""

import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Level, get_problem
from pcgrl.problems import PROBLEMS, problem_from_record
from pcgrl.problems.metrics.batch import KIND_NUMBERS
from pcgrl.problems.metrics.kinds import KINDS
from tests import plain_rules
from tests.conftest import EXAMPLES

TILES = {
    "floor": {"char": "."},
    "wall": {"char": "#", "blocks": True},
    "hero": {"char": "@", "count": 1},
    "flag": {"char": "F", "count": 1},
    "gem": {"char": "*", "collect": True},
    "thorns": {"char": "^", "deadly": True},
}
LOCKS = {"key": {"char": "k"}, "door": {"char": "D", "opened_by": "key"}}
IN_BATCHES = {
    "things": {"kind": "count", "tiles": ["gem", "thorns"]},
    "parts": {"kind": "regions"},
    "longest": {"kind": "longest_path"},
    "danger": {"kind": "nearest", "from": "hero", "to": "thorns"},
    "spacing": {"kind": "nearest", "from": "gem", "to": ["flag", "wall"]},
    "standing": {"kind": "on_ground", "tiles": ["gem", "thorns"]},
    "across": {"kind": "symmetry"},
    "down": {"kind": "symmetry", "axis": "top_bottom", "tiles": ["gem", "floor"]},
    "loot": {"kind": "reachable", "tiles": ["gem"]},
}
ROUTES = {
    "win": {"kind": "route", "through": ["hero", "flag"]},
    "twice": {"kind": "route", "through": ["hero", "gem", "gem", "hero"]},
    "errand": {"kind": "route", "through": ["gem", "flag"]},
}
JUMPS = {"leaps": {"kind": "jumps"}, "hops": {"kind": "jumps", "through": ["gem", "flag"]}}


def random_grids(shares, landmarks, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        shape = rng.integers(2, 6), rng.integers(3, 8)
        grid = rng.choice(len(shares), shape, p=np.array(shares) / sum(shares))
        grid.flat[rng.choice(grid.size, len(landmarks), replace=False)] = landmarks
        yield grid


@pytest.mark.parametrize("has_locks", [False, True])
@pytest.mark.parametrize(
    ("movement", "more"), [("walk", {}), ("walk", ROUTES), ("platformer", ROUTES | JUMPS)]
)
def test_the_batch_kernel_agrees_with_each_kinds_function(movement, more, has_locks):
    assert {each["kind"] for each in (IN_BATCHES | ROUTES | JUMPS).values()} == set(KIND_NUMBERS)
    tables, tiles = IN_BATCHES | more, TILES | (LOCKS if has_locks else {})
    file = {"name": "a", "size": "9x9", "movement": movement, "tiles": tiles, "metrics": tables}
    game = problem_from_record("a", {"toml": file})
    game = pcgrl.extend(game, "b", {f"plain_{name}": table for name, table in tables.items()})
    seen = set()
    for grid in random_grids([12, 4, 0.1, 0.1, 2, 0.7, *[1, 1] * has_locks], [2, 3], 120):
        found = (level := Level(game, grid)).metrics
        plain = {name: found[f"plain_{name}"] for name in tables}
        assert plain == {name: found[name] for name in tables}, level.rows
        seen |= {name for name in tables if found[name] % 100}
    assert seen == set(tables)


@pytest.mark.parametrize("name", ["zelda", "platformer"])
def test_a_route_is_the_same_by_a_games_table_and_by_calls_to_its_move(name):
    problem, seen = get_problem(name), set()

    class ByMove(type(problem)):
        def move(self, grid, state, move):
            return super().move(grid, state, move)

    through = ["player", "key", "door" if name == "zelda" else "exit"]
    tables = {"mine": {"kind": "route", "through": through}}
    if problem.side_view:
        tables |= {"leaps": {"kind": "jumps"}, "hops": {"kind": "jumps", "through": through}}
    games = [pcgrl.extend(each, "b", tables) for each in (problem, ByMove())]
    landmarks = [number for number, tile in enumerate(problem.tiles) if tile.unique]
    for grid in random_grids([3, 1], landmarks, 60):
        quick, slow = (Level(game, grid).metrics for game in games)
        assert quick == slow, Level(problem, grid).rows
        assert quick["mine"] == quick[problem.win_metric]
        assert quick.get("leaps") == quick.get("hops") == quick.get("jumps")
        seen |= {each for each in tables if quick[each]}
    assert seen == set(tables)


@pytest.mark.parametrize(
    ("game", "rows", "table", "value"),
    [
        ("maze", "#..# #.#.", {"kind": "symmetry"}, 50),
        ("maze", "#..# #.#.", {"kind": "count", "tiles": "solid"}, 4),
        ("platformer", "@k^.E #####", {"kind": "regions"}, 2),
        ("sokoban", "@$.- -###", {"kind": "longest_path"}, 4),
        ("dungeon", "@.#g ....  E###", {"kind": "nearest", "from": "player", "to": "goblin"}, 5),
        ("sidescroller", "...c.. ##.###", {"kind": "jumps"}, 1),
        ("ice.py", "@..E .###", {"kind": "route", "through": ["player", "ice", "exit"]}, 3),
        ("magnets.txt", "p..io", {"kind": "nearest", "from": "player", "to": "ingot"}, 3),
    ],
)
def test_hand_drawn_levels_of_other_games(game, rows, table, value):
    base = get_problem(game if game in PROBLEMS else EXAMPLES / game)
    level = Level.from_rows(pcgrl.extend(base, "b", {"mine": table}), rows.split())
    assert level.metrics["mine"] == value


@pytest.mark.parametrize("name", [*PROBLEMS, "ice.py", "magnets.txt", "vault.toml"])
def test_every_game_takes_every_kind(name):
    base = get_problem(name if name in PROBLEMS else EXAMPLES / name)
    first, second = (tile.name for tile in base.tiles[:2])
    given = {"tiles": [second], "through": [first, first], "from": first, "to": second}
    given["one_in"] = 5
    tables = {
        f"my_{kind}": {"kind": kind} | {k: v for k, v in given.items() if k in keys}
        for kind, each in KINDS.items()
        for keys in [each.keys.replace("tiles? mechanics?", "tiles").split()]
        if kind != "jumps" or base.side_view
    }
    found = Level(pcgrl.extend(base, "b", tables), np.array([[0, 0, 0], [1, 1, 1]])).metrics
    assert found.keys() >= tables.keys()
    assert (found["my_count"], found["my_symmetry"], found["my_regions"]) == (3, 100, 1)


@pytest.mark.parametrize("more", [{}, {"health": 3}])
def test_waiting_on_a_tile_is_no_second_visit(more):
    metrics = {"win": {"kind": "route", "through": ["hero", "gem", "gem"]}}
    file = {"name": "a", "size": "9x9", "movement": "platformer", "tiles": TILES} | more
    level = Level.from_rows(problem_from_record("a", {"toml": file | {"metrics": metrics}}), ["@*"])
    assert (level.solution, level.metrics["win"]) == ("rlr", 3)


def test_with_physics_too_a_doubled_landmark_has_no_distance():
    metrics = {"win": ROUTES["win"], "gap": {"kind": "nearest", "from": "gem", "to": "flag"}}
    file = {"name": "a", "size": "9x9", "movement": "platformer", "tiles": TILES}
    file |= {"physics": {"jump_height": 2, "jump_gap": 2}, "metrics": metrics}
    game = problem_from_record("a", {"toml": file})
    assert [Level.from_rows(game, [row]).metrics["gap"] for row in ("@*.F", "@*.FF")] == [2, 0]


def test_a_metric_that_no_level_could_have_is_refused():
    with pytest.raises(InputError, match=r'metrics\.x: kind "jumps" needs a game that is seen'):
        pcgrl.extend("maze", "b", {"x": {"kind": "jumps"}})
    with pytest.raises(InputError, match="no route can visit spike"):
        pcgrl.extend("platformer", "b", {"x": {"kind": "route", "through": ["player", "spike"]}})


def test_a_file_asks_for_symmetric_mazes(tmp_path):
    (tmp_path / "mirrored.toml").write_text(
        'extends = "maze"\n[metrics]\nmirror = { kind = "symmetry", target = "85.." }\n'
        'walls = { kind = "count", tiles = "solid", target = "70..95" }\n'
    )
    (level,) = pcgrl.generate(tmp_path / "mirrored.toml", seed=0)
    cells, mirrored = "".join(level.rows), "".join(row[::-1] for row in level.rows)
    assert sum(map(str.__eq__, cells, mirrored)) >= 0.85 * len(cells)
    assert 70 <= cells.count("#") <= 95
    assert plain_rules.maze_metrics(level.rows)["regions"] == 1
