"""The generators that come with the package."""

import json
import shlex
from collections import Counter

import pytest

import pcgrl
from pcgrl.models.shipped import card_of, shipped_folder
from pcgrl.models.sources import open_source
from pcgrl.training.shipping import ship
from tests import plain
from tests.conftest import TINY, run_python

# Another size, and a target that the game's own goal does not ask for
STEERING = {
    "maze": ("21x15", {"path_length": "66..80"}),
    "platformer": ("24x12", {"solution_length": "36..44"}),
    "zelda": ("15x10", {"path_length": "30..36"}),
    "sokoban": ("6x6", {"crates": "3"}),
    "dungeon": ("12x8", {"solution_length": "28..34"}),
    "sidescroller": ("60x14", {"jumps": "14..17"}),
}


LANDMARKS = {"platformer": "@kE", "zelda": "@kD", "sokoban": "@", "dungeon": "@E"}


def play(game, count, folder, **options):
    """The report, and the rows of every episode's last level."""
    file = folder / "all.jsonl"
    options |= {"starts": "generate", "baselines": False, "levels": file, "force": True}
    report = pcgrl.evaluate(game, episodes=count, **options)
    return report, [level.rows for level in pcgrl.read_levels(game, file)]


def symmetries(rows):
    for _ in range(4):
        rows = tuple(map("".join, zip(*rows[::-1], strict=True)))
        yield from (rows, rows[::-1])


@pytest.mark.parametrize("game", STEERING)
def test_it_is_small_and_makes_good_levels_by_itself(game):
    assert sum(path.stat().st_size for path in shipped_folder(game).iterdir()) < 10**6
    levels = pcgrl.generate(game, 4, seed=0, method="policy")
    assert len(levels) == 4
    assert all(plain.meets_default_goal(game, level.rows) for level in levels)
    assert card_of(game)["command"].startswith(f"pcgrl train {game} ")


@pytest.mark.slow
@pytest.mark.parametrize("game", STEERING)
def test_it_meets_its_marks(game, tmp_path):
    """Every episode's level is judged by the plain rules, and counted here."""
    count = 100 if game == "sidescroller" else 500
    report, played = play(game, count, tmp_path, seed=7)
    good = [rows for rows in played if plain.meets_default_goal(game, rows)]
    assert len(good) / count == report["success_rate"] >= 0.9
    assert len(good) / count == pytest.approx(card_of(game)["evaluate"]["success_rate"], abs=0.05)
    assert len({min(symmetries(rows)) for rows in good}) >= 0.95 * len(good)
    assert report["route_diversity"] >= 0.5
    if game in LANDMARKS:
        places = Counter(
            (char, cell)
            for rows in good
            for cell, char in enumerate("".join(rows))
            if char in LANDMARKS[game]
        )
        assert report["landmark_share"] == max(places.values()) / len(good)
        assert report["landmark_share"] <= (0.2 if game == "sokoban" else 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("game", STEERING)
def test_it_is_steered_by_size_target_and_lock(game, tmp_path):
    size, targets = STEERING[game]
    width, height = pcgrl.get_problem(game).default_size
    keep = ["~" * width] * height
    keep[height // 2] = "~##".ljust(width, "~")
    count = 30
    report, played = play(game, count, tmp_path, size=size)
    assert {f"{len(rows[0])}x{len(rows)}" for rows in played} == {size}
    assert report["success_rate"] >= 0.5

    report, played = play(game, count, tmp_path, targets=targets)
    ((name, wanted),) = targets.items()
    hits = sum(pcgrl.Range.parse(wanted).holds(plain.metrics(game, rows)[name]) for rows in played)
    assert hits / count == report["hit_rate"] >= report["success_rate"] >= 0.5

    count = 400 if game == "sokoban" else count  # with the walls, it only just passes half
    _, played = play(game, count, tmp_path, keep=keep)
    assert all(rows[height // 2][1:3] == "##" for rows in played)
    assert sum(plain.meets_default_goal(game, rows) for rows in played) >= count / 2


def test_the_output_says_who_made_the_levels(cli):
    assert "by the shipped generator" in cli("generate", "MDungeon", "--out", "a.txt").err
    assert "by search" in cli("generate", "ddave", "--out", "b.txt").err
    assert "the shipped wide policy" in cli("evaluate", "maze", "--episodes", 3).out
    assert card_of("maze")["command"] in cli("list", "maze").out


def test_a_changed_game_does_not_get_the_generator():
    maze = pcgrl.get_problem("maze")
    assert open_source(maze).is_shipped
    assert open_source(maze.changed(metrics=maze.metrics[::-1])).policy is None


def test_a_card_needs_no_import_of_its_own():
    script = "import pcgrl; print(pcgrl.models.shipped.card_of('zelda')['format_version'])"
    assert run_python("-c", script) == "1\n"


def test_search_does_not_import_torch():
    script = (
        "import sys, pcgrl; pcgrl.generate('maze', method='search'); print('torch' in sys.modules)"
    )
    assert run_python("-c", script) == "False\n"


def test_it_can_be_trained_further(tmp_path):
    run = pcgrl.train("zelda", init_from="zelda", steps=128, out=tmp_path, settings={"envs": 8})
    assert run.best_score > 0.5


def test_the_command_on_a_card_makes_the_same_weights(cli, tmp_path):
    settings = TINY | {"vary_sizes": "5x5,6x6", "ppo.gamma": 0.5, "budget": 0.5}
    run = pcgrl.train("maze", steps=256, seed=3, out="first", settings=settings)
    folder = ship(run, tmp_path / "shipped", episodes=2, levels=1, seconds=0.1)
    command = json.loads((folder / "card.json").read_text())["command"]
    assert cli(*shlex.split(command)[1:], "--out", "again").code == 0
    names = [next(path.glob("weights-*")).name for path in (folder, tmp_path / "again/best")]
    assert names[0] == names[1]
