"""Games from a TOML or a Python file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pcgrl
from pcgrl import InputError, Level, get_problem
from pcgrl.drawing.frames import draw_grid
from pcgrl.engine import Engine, Task
from pcgrl.problems import PROBLEMS
from tests import plain_games, plain_rules
from tests.conftest import EXAMPLES, TINY, run_python

CRYPT = (EXAMPLES / "crypt.toml").read_text()
ZELDA = """
size = "11x7"
[tiles]
floor = { char = ".", start = 0.7 }
wall = { char = "#", start = 0.3, blocks = true }
player = { char = "@", count = 1 }
key = { char = "k", count = 1 }
door = { char = "D", count = 1, opened_by = "key" }
bat = { char = "b" }
[metrics]
path_length = { kind = "route", through = ["player", "door"] }
enemies = { kind = "count", tiles = "bat" }
"""
PLATFORMER = """
size = "16x9"
movement = "platformer"
[tiles]
air = { char = "." }
rock = { char = "#", blocks = true }
players = { char = "@", count = 1 }
exits = { char = "E", count = 1 }
diamond = { char = "$" }
keys = { char = "k", count = 1 }
spike = { char = "^", deadly = true }
[metrics]
solution_length = { kind = "route", through = ["players", "keys", "exits"] }
jumps = { kind = "jumps" }
regions = { kind = "regions" }
"""
MAZE = """
size = "9x9"
[tiles]
wall = { char = "#", blocks = true }
floor = { char = "." }
[metrics]
regions = { kind = "regions" }
path_length = { kind = "longest path", target = "20.." }
"""


def game(tmp_path, text):
    (tmp_path / "game.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return get_problem(tmp_path / "game.toml")


def crypt_metrics(rows):
    walkable = set(plain_rules.cells_of(rows, ".@L>G"))
    found = plain_games.counted(rows, hero="@", lever="L", stairs=">", ghost="G")
    found |= {"regions": len(plain_rules.regions(walkable)), "route": 0, "safety": 0}
    if found["hero"] == 1:
        near = plain_rules.distances(walkable, plain_rules.cells_of(rows, "@")[0])
        ghosts = [near[cell] for cell in plain_rules.cells_of(rows, "G") if cell in near]
        found["safety"] = min(ghosts, default=0)
        if found["lever"] == found["stairs"] == 1:
            lever, stairs = plain_rules.cells_of(rows, "L") + plain_rules.cells_of(rows, ">")
            if lever in near and stairs in near:
                found["route"] = near[lever] + plain_rules.distances(walkable, lever)[stairs]
    return found


@pytest.mark.parametrize(
    ("text", "plain", "shares", "placed"),
    [
        (CRYPT, crypt_metrics, [30, 9, 0.05, 0.05, 0.05, 1], [2, 3, 4]),
        (ZELDA, plain_games.zelda_metrics, [30, 9, 0, 0, 0, 1], [2, 3, 4]),
        (PLATFORMER, plain_rules.platform_metrics, [30, 8, 0.03, 0.03, 1, 0.03, 1], [2, 3, 5]),
        (MAZE, plain_rules.maze_metrics, [2, 3], []),
    ],
    ids=["crypt", "zelda", "platformer", "maze"],
)
def test_random_levels_agree_with_the_plain_rules(tmp_path, text, plain, shares, placed):
    problem, rng, wins = game(tmp_path, text), np.random.default_rng(0), 0
    for _ in range(300):
        shape = rng.integers(2, 9), rng.integers(2, 12)
        grid = rng.choice(len(shares), shape, p=np.array(shares) / sum(shares))
        grid.flat[rng.choice(grid.size, len(placed), replace=False)] = placed
        level = Level(problem, grid)
        expected = {
            name: value for name, value in plain(level.rows).items() if name in level.metrics
        }
        assert level.metrics.items() >= expected.items(), level.rows
        assert len(level.solution or "") == expected[problem.win_metric]
        wins += bool(level.solution)
    assert wins > 50
    engine = Engine(Task.create(problem), 30, analysis=True)
    engine.reset()
    assert [list(engine.level(row).metrics.values()) for row in range(30)] == engine.values.tolist()


@pytest.mark.parametrize(
    ("metric", "rows", "value"),
    [
        ('kind = "symmetry"', "#@.# #.k.", 75),
        ('kind = "symmetry", axis = "top_bottom", tiles = "key"', "k@ k.", 100),
        ('kind = "on-ground", tiles = ["player", "key", "bat"]', "@kb. #...", 33),
        ('kind = "nearest", from = "bat", to = ["key", "wall"]', "b..k. ...b.", 1),
        ('kind = "nearest", from = "player", to = "wall"', "@..#", 3),
        ('kind = "nearest", from = "player", to = "bat"', "k.@Db", 6),
        ('kind = "route", through = ["player", "bat", "player"]', "b..@.b", 4),
        ('kind = "count", tiles = ["bat", "wall"]', "b#.#", 3),
    ],
)
def test_hand_drawn_metrics(tmp_path, metric, rows, value):
    problem = game(tmp_path, f"{ZELDA}mine = {{ {metric} }}")
    assert Level.from_rows(problem, rows).metrics["mine"] == value


def test_reasons_and_play(tmp_path):
    crypt = game(tmp_path, CRYPT)
    assert Level.from_rows(crypt, "@L#>").verdict.reason == "the stairs at 3,0 cannot be reached"
    assert Level.from_rows(crypt, "@#L>").verdict.reason == "the lever at 2,0 cannot be reached"
    level = Level.from_rows(game(tmp_path, PLATFORMER), "@^kE")
    assert level.problem.replay(level.grid, "rr")[-1].outcome == "lost"


def test_the_crypt_by_search(cli):
    assert cli("generate", EXAMPLES / "crypt.toml", "-n", 200, "--out", "a.jsonl").code == 0
    for line in Path("a.jsonl").read_text().splitlines():
        found = crypt_metrics(json.loads(line)["rows"])
        assert (found["regions"], found["safety"] >= 4) == (1, True)
        assert (30 <= found["route"] <= 45, 2 <= found["ghost"] <= 4) == (True, True)
    assert "200 meet the goal" in cli("check", EXAMPLES / "crypt.toml", "a.jsonl").err


@pytest.mark.parametrize("name", ["maze.toml", "2 b.py", "cliffs.toml", "ice.py"])
def test_starters_and_examples_conform_and_make_levels(cli, name):
    if (EXAMPLES / name).exists():
        shutil.copy(EXAMPLES / name, name)
    else:
        assert cli("new", name).code == 0
    assert cli("new", name).code == 2
    assert cli("check", name)[:2] == (0, f"{name}: the game works\n")
    assert cli("generate", name, "-n", 2, "--out", "a.png").code == 0
    assert "solution_length" in cli("list", name).out or "route" in cli("list", name).out


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_built_in_games_conform(name):
    assert pcgrl.conformance_faults(get_problem(name)) == []


@pytest.mark.parametrize(
    "data",
    [
        CRYPT.replace("\n", "\r\n").encode("utf-8-sig"),
        CRYPT.encode("utf-16"),
        CRYPT.replace("[tiles]", "[Tiles]").replace("kind", "Kind").replace('"walk"', '"Walk"'),
    ],
    ids=["crlf", "utf-16", "case"],
)
def test_an_ordinary_game_file_reads_like_a_clean_one(tmp_path, data):
    assert game(tmp_path, data).record() == game(tmp_path, CRYPT).record()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("blocks =", "bloks =", r"game.toml:10: tiles.wall.bloks: .* did you mean 'blocks'"),
        ("through =", "thru =", r"game.toml:18: metrics.route.thru: unknown key"),
        ("movement =", "movment =", r"game.toml:6: .* did you mean 'movement'"),
        ('"nearest"', '"neerest"', r"game.toml:19: metrics.safety.kind: .* did you mean 'nearest'"),
        ('to = "ghost"', 'to = "gost"', r"game.toml:19: metrics.safety.to: .* mean 'ghost'"),
        (
            'from = "hero", ',
            "",
            r'game.toml:19: metrics.safety: kind "nearest" needs the key "from"',
        ),
        ('"regions", t', '"regions", to = "wall", t', "has no use for it"),
        ('"30..45"', '"45..30"', "game.toml:18: metrics.route.target: the range"),
        ('char = "L"', 'char = "@"', "game.toml:12: tiles.lever.char: another tile has"),
        ('char = "L"', 'char = "~"', "not a space or ~"),
        ('char = "L"', 'char = "L", sprite = "gobin"', "did you mean 'goblin'"),
        ('"lever", "stairs"', '"wall"', "no route can visit wall"),
        ('"16x10"', '"400x400"', "game.toml:5: size: .* the limit is 65,536"),
        ('"crypt"', '"zelda"', "built-in game"),
        ("safety  =", '"=cmd()" =', "a name is up to 40 letters"),
        ("format_version = 1", "format_version = 2", "from a newer pcgrl"),
        ("[metrics]", "[metrics", "not valid TOML"),
    ],
)
def test_a_fault_in_a_game_file_is_given_its_place(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        game(tmp_path, CRYPT.replace(old, new))


@given(st.integers(0, 900), st.integers(0, 40), st.sampled_from(["", "1", '"', "[]", "true", "{}"]))
def test_a_damaged_game_file_is_a_game_or_a_message(tmp_path_factory, at, cut, junk):
    at %= len(CRYPT)
    try:
        problem = game(tmp_path_factory.getbasetemp(), CRYPT[:at] + junk + CRYPT[at + cut :])
    except InputError as error:
        assert "game.toml" in str(error)  # noqa: PT017
    else:
        assert pcgrl.conformance_faults(problem) == []


def test_a_model_carries_its_game_and_its_tile_set(cli):
    colours = np.arange(1, 7, dtype=np.uint8).repeat(3).reshape(1, 6, 3) * 40
    Image.fromarray(colours.repeat(8, axis=0).repeat(8, axis=1)).save("tiles.png")
    text = CRYPT.replace("[tiles]", 'tileset = { image = "tiles.png", tile_size = 8 }\n[tiles]')
    Path("a.toml").write_text(text.replace('"G",', '"G", id = 3,'))
    pcgrl.train("a.toml", steps=256, out="run", settings=TINY)
    Path("a.toml").unlink()
    Path("tiles.png").unlink()
    (level,) = pcgrl.generate("run", seed=0)
    assert 30 <= crypt_metrics(level.rows)["route"] <= 45
    assert (draw_grid(level.problem, np.array([[5]])) == 120).all()
    pcgrl.write_levels(level, "a.txt")
    assert cli("check", "run", "a.txt").code == 0
    assert cli("evaluate", "run", "--episodes", 2).code == 0


def test_a_model_of_a_python_game_runs_only_the_file_that_the_user_names(cli):
    cli("new", "mine.py")
    Path("mine.py").write_text(Path("mine.py").read_text() + "\nopen('ran', 'w').close()\n")
    pcgrl.train("mine.py", steps=256, out="run", settings=TINY)
    Path("ran").unlink()
    script = """
import os
from pcgrl.cli import main
import sys; sys.stderr = sys.stdout
print(main(["generate", "run", "--out", "a.txt"]), os.path.exists("ran"))
print(main(["generate", "run", "--out", "a.txt", "--game", "mine.py"]), os.path.exists("ran"))
"""
    out = run_python("-c", script)
    assert "name that file with --game mine.py\n2 False" in out
    assert out.endswith("0 True\n")


@pytest.mark.parametrize("decorator", ["", "@numba.njit"])
def test_an_extra_metric(tmp_path, decorator):
    (tmp_path / "edge.py").write_text(f"""
import numba, pcgrl
{decorator}
def top_walls(grid):
    return (grid[0] == 1).sum()
problem = pcgrl.extend("zelda", "edge", {{pcgrl.Metric("top_walls", pcgrl.Range(9)): top_walls}})
""")
    for level in pcgrl.generate(tmp_path / "edge.py", 3, seed=0):
        assert level.rows[0].count("#") == level.metrics["top_walls"] >= 9
        assert plain_games.meets_default_goal("zelda", level.rows)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(grid == WALL).sum()", "1 / 0", "mine.py:25: ZeroDivisionError"),
        ("(grid == WALL).sum()", "float('nan')", "the metric walls must be a finite number"),
        ('{"walls"', '{"wall"', "do not agree on: wall, walls"),
        ('{"walls"', '{"solution_length": 1, "walls"', "not the length of the solver's solution"),
        ("        return {", "        grid[0, 0] = 0\n        return {", "read-only"),
        ("Size(10, 8)", "(10, 8)", "default_size: it must be a pcgrl.Size"),
        ('"won" if', '"win" if', "an outcome is"),
        ("def begin", "def start", "has `move`, so it needs `begin`"),
        ("class MyGame(Game):", "class MyGame(Game)", "mine.py:9: SyntaxError"),
        ("class MyGame(Game):", "class MyGame:", "must define one subclass"),
    ],
)
def test_the_conformance_check_says_what_is_wrong(cli, old, new, message):
    cli("new", "mine.py")
    Path("mine.py").write_text(Path("mine.py").read_text().replace(old, new))
    for command in (["check", "mine.py"], ["generate", "mine.py", "--out", "a.txt"]):
        code, out, err = cli(*command)
        assert code == 2
        assert message in out + err
