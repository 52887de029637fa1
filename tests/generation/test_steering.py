"""Targets, kept cells, repair and style."""

import json
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Level, get_problem, read_levels
from pcgrl.engine import Engine, Task
from pcgrl.engine.variation import Variation
from pcgrl.generation.propose.sketches import kept_cells
from pcgrl.models.sources import open_source
from tests import plain, plain_rules
from tests.conftest import EXAMPLES, TINY

KEEP = ["~~~~~~~~~~~", "~#####~~~~~", "~#@..#~~~~~", "~#...~~~~~~", "~#####~~~~~", *["~" * 11] * 2]


@pytest.mark.parametrize(
    ("problem", "metric", "low", "high"),
    [
        ("platformer", "jumps", 6, 6),
        ("platformer", "solution_length", 0, 22),  # 0 would be no win
        ("zelda", "regions", 2, 2),
        ("dungeon", "kills", 4, 9),
    ],
)
def test_every_level_is_inside_its_target(problem, metric, low, high):
    levels = pcgrl.generate(problem, 5, seed=0, targets={metric: f"{low}..{high}"})
    assert len(levels) == 5
    assert all(low <= plain.metrics(problem, level.rows)[metric] <= high for level in levels)
    assert all(level.solution for level in levels)


def test_evaluate_reports_the_hit_rate(cli, maze_run):
    options = "--episodes", 40, "--target", "path_length=50", "--levels", "a.jsonl", "--json"
    report = json.loads(cli("evaluate", maze_run, *options).out)
    lengths = [
        plain_rules.maze_metrics(e.rows)["path_length"] for e in read_levels("maze", "a.jsonl")
    ]
    assert report["hit_rate"] == lengths.count(50) / 40
    assert report["near_rate"] == sum(45 <= length <= 55 for length in lengths) / 40 > 0


def test_training_varies_targets_and_locks_but_not_a_target_that_was_set():
    task = Task.create("zelda", targets={"enemies": 3})
    engine = Engine(task, 1000, variation=Variation(task, 0.5, 0.3))
    engine.seed(0)
    engine.reset()
    usual = np.array([metric.target for metric in task.metrics()])
    changed = (engine.targets != usual).any(axis=2)
    assert changed.any(axis=0).nonzero()[0].tolist() == [5, 6, 7, 8]
    assert changed.any(axis=1).mean() == pytest.approx(0.5, abs=0.06)
    assert engine.locks.any(axis=(1, 2)).mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("name", ["keep.txt", "keep.csv"])
def test_kept_cells_never_change(cli, name):
    Path(name).write_text("\n".join(map(("," if "csv" in name else "").join, KEEP)))
    assert cli("generate", "zelda", "-n", 30, "--keep", name, "--out", "a.txt").code == 0
    for level in read_levels("zelda", "a.txt"):
        assert all(
            kept in (char, "~")
            for kept, char in zip("".join(KEEP), "".join(level.rows), strict=True)
        )
        assert plain.meets_default_goal("zelda", level.rows)


def test_a_policy_keeps_them_too_at_their_size(maze_run):
    keep = ["#" * 12, *["#~~~~..~~~~#"] * 8, "#" * 12]
    for level in pcgrl.generate(maze_run, 5, seed=0, keep=keep, targets={"path_length": "25.."}):
        assert [row[0] + row[5:7] + row[11] for row in level.rows] == [
            "####",
            *["#..#"] * 8,
            "####",
        ]


def fewest_edits(rows, is_good):
    """By trying everything, up to two."""
    cells = list(product(range(len(rows)), range(len(rows[0]))))
    for count in range(3):
        for chosen in product(cells, repeat=count):
            tiles = [list(row) for row in rows]
            for y, x in set(chosen):
                tiles[y][x] = ".#"[rows[y][x] == "."]
            if is_good(["".join(row) for row in tiles]):
                return count
    return None


def test_a_repair_has_the_fewest_edits():
    def is_good(rows):
        found = plain_rules.maze_metrics(rows)
        return found["regions"] == 1 and found["path_length"] >= 13

    rng, seen = np.random.default_rng(1), Counter()
    for _ in range(12):
        start = Level(get_problem("maze"), rng.random((5, 6)) < 0.3)
        levels = pcgrl.generate("maze", seed=0, start=start, targets={"path_length": "13.."})
        edits, least = (levels[0].grid != start.grid).sum(), fewest_edits(start.rows, is_good)
        assert edits == levels[0].details["edits"]
        assert least == (edits if edits < 3 else None)
        seen[least] += 1
    assert min(seen[1], seen[2]) > 0


def test_a_good_level_is_its_own_only_repair():
    (good,) = pcgrl.generate("zelda", seed=0)
    with pytest.warns(UserWarning, match="no other repair"):
        assert pcgrl.generate("zelda", 2, start=good) == [good]


def test_repair_from_the_command_line_respects_kept_cells(cli):
    Path("mine.txt").write_text("@.#.k.D\n..#..bb\n")
    Path("keep.txt").write_text("~~#~~~~\n~~~~~~~\n")
    options = "--from", "mine.txt", "--keep", "keep.txt", "--target", "enemies=2"
    said = cli("generate", "zelda", *options, "--out", "a.txt").err
    assert "changes 1 cell" in said
    assert "2,1: solid becomes empty" in said
    assert Path("a.txt").read_text() == "@.#.k.D\n.....bb\n"


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("zelda", {"keep": ["@~~@", "~~~~"]}, "2 cells are kept as player"),
        ("maze", {"targets": {"path_length": "200.."}}, "in 14x14 it is at most 146"),
        ("zelda", {"keep": ["bbbbbb~~~~~", *["~" * 11] * 6]}, "enemies must be 2..5, but 6 are"),
        ("platformer", {"targets": {"players": 2}}, "a playable level has one player"),
        ("platformer", {"targets": {"spikes": 500}}, "there is room for only 144"),
        ("dungeon", {"targets": {"solution_length": 0}}, "no way to win"),
        ("maze", {"keep": [".#~~~~", "#~~~~~", *["~~~~~."] * 4]}, "part the level into 2"),
        ("zelda", {"keep": ["@#~~~~~", "##~~~~~", *["~" * 7] * 5]}, "part the level into 2"),
        ("platformer", {"targets": {"solution_length": 5000}}, "it is at most"),
        ("dungeon", {"targets": {"killed_percent": 120}}, "it is at most 100"),
        ("platformer", {"targets": {"spikes": 80, "diamonds": 80}}, "come to 163"),
        ("zelda", {"keep": ["@bkD"]}, "every cell is kept, and"),
        ("maze", {"keep": KEEP[:1], "size": "5x5"}, "is 11x1, but the size is 5x5"),
    ],
)
def test_an_impossible_request_is_explained_at_once(problem, options, message):
    with pytest.raises(InputError, match=message):
        pcgrl.generate(problem, **options)


def test_attempts_that_the_time_limit_cuts_still_name_what_stood_in_the_way():
    with pytest.warns(UserWarning, match=r"before the first attempts .* missed jumps=60"):
        pcgrl.generate("platformer", targets={"jumps": 60}, time=0.001)


def test_a_style_works_with_any_model_and_is_kept_by_one_trained_in_it(maze_run, tmp_path):
    walled = np.pad(
        np.random.default_rng(0).random((3, 9, 9)) < 0.3,
        ((0, 0), (1, 1), (1, 1)),
        constant_values=True,
    )
    examples = [Level(get_problem("maze"), grid) for grid in walled]
    run = pcgrl.train("maze", steps=256, out=tmp_path, like=examples, settings=TINY)
    for level in (
        *pcgrl.generate(maze_run, 2, like=examples, seed=0),
        *pcgrl.generate(run, 2, seed=0),
    ):
        assert level.size == (11, 11)
        assert level.metrics["style_distance"] > 0
        assert level.grid[[0, -1]].all()


def test_a_run_takes_its_examples_size_and_keeps_them(cli):
    Path("room.txt").write_text("......\n.##...\n....#.\n.#....\n")
    options = {"like": ["room.txt"], "steps": 128, "settings": TINY}
    pcgrl.train("maze", out="same", **options)
    pcgrl.train("maze", out="other", size="7x7", **options)
    pcgrl.train("maze", out="copy", config="other/config.json")
    assert pcgrl.train("maze", out="other", resume=True, steps=256).steps == 256
    tasks = [open_source(name).own_task for name in ("same", "other", "copy")]
    assert [str(task.size) for task in tasks] == ["6x4", "7x7", "7x7"]
    assert all(len(task.problem.examples) == 1 for task in tasks)
    assert pcgrl.evaluate("other", episodes=1, baselines=False)["size"] == "7x7"


def test_fine_tuning_can_drop_a_target(tmp_path):
    aimed = TINY | {"targets.path_length": "30..40"}
    first = pcgrl.train("maze", steps=1, out=tmp_path / "first", settings=aimed)
    for name, more, left in (("kept", {}, ["path_length"]), ("dropped", {"targets": {}}, [])):
        run = pcgrl.train(
            "maze", steps=1, out=tmp_path / name, init_from=first, settings=TINY | more
        )
        assert list(open_source(run).own_task.targets) == left


def test_a_kept_player_on_a_target_is_the_only_player():
    sokoban, keep = get_problem("sokoban"), ["+~~~~", *["~~~~~"] * 4]
    task = Task.create(sokoban, starts="generate").with_sketch(kept_cells(sokoban, keep))
    engine = Engine(task, 50)
    engine.reset()
    assert not any("@" in str(engine.level(row)) for row in range(50))
    with pytest.raises(InputError, match="2 cells are kept as player"):
        pcgrl.generate(sokoban, keep=["+@~~~", *keep[1:]])


def test_a_count_may_include_a_landmark(tmp_path):
    loot = 'loot = { kind = "count", tiles = ["lever", "ghost"], target = "3.." }'
    game = tmp_path / "loot.toml"
    game.write_text(
        (EXAMPLES / "crypt.toml").read_text().replace("[metrics]", f"[metrics]\n{loot}")
    )
    assert pcgrl.generate(game, seed=0)[0].metrics["loot"] >= 3


def test_noise_needs_shares():
    with pytest.raises(InputError, match="needs a tile with a `start`"):
        Task.create(EXAMPLES / "cliffs.toml", starts="noise")


def test_a_repair_keeps_a_closed_outer_wall():
    rows = ["#######", "#$----#", "#-@---#", "#--#--#", "#---.-#", "#######"]
    for level in pcgrl.generate(
        "sokoban", 3, start=rows, seed=1, targets={"solution_length": "8.."}
    ):
        assert level.rows[0] == level.rows[-1] == "#######"
        assert {row[0] + row[-1] for row in level.rows} == {"##"}


def test_a_level_that_is_all_kept_ends_without_waiting():
    (level,) = pcgrl.generate("maze", seed=0, method="search")
    with pytest.warns(UserWarning, match="made 1 of 3"):
        made = pcgrl.generate("maze", 3, keep=level.rows, method="search")
    assert len(made) == 1
    assert "every cell is kept" in made.shortfall


def test_an_enemy_in_a_notch_is_clutter():
    sidescroller = get_problem("sidescroller")
    enemy = next(tile.char for tile in sidescroller.tiles if tile.name == "enemy")
    clutter = [
        Level.from_rows(sidescroller, ["." * 14, row, "#" * 14]).metrics["clutter"]
        for row in (f".........#.{enemy}#.", f"..........#{enemy}#.")
    ]
    assert clutter == [0, 1]
