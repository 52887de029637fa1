"""Health, and the metrics of mechanics, against a slow solver that lists every position."""

import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Level, get_problem
from pcgrl.problems import problem_from_record
from pcgrl.problems.solving import compiled
from pcgrl.problems.solving.findings import survey
from tests.conftest import EXAMPLES

TILES = {
    "floor": {"char": "."},
    "wall": {"char": "#", "blocks": True},
    "hero": {"char": "@", "count": 1},
    "stairs": {"char": ">", "count": 1},
    "blue_key": {"char": "k", "collect": True},
    "door": {"char": "D", "opened_by": "blue_key"},
    "coin": {"char": "$", "collect": True},
    "pit": {"char": "^", "deadly": True},
}
HURTING = {
    "embers": {"char": "x", "damage": 1},
    "goblin": {"char": "g", "damage": 2, "collect": True},
    "potion": {"char": "!", "heal": 2, "collect": True},
    "fountain": {"char": "+", "heal": 1},
}
HEALTH, CHANGE = 3, {"x": -1, "g": -2, "!": 2, "+": 1}


def dungeon(has_health):
    needed = ["blue_key", *["potion", "fountain"] * has_health]
    file = {"name": "test", "size": "9x9", "tiles": TILES | (HURTING if has_health else {})}
    file["metrics"] = {
        "route": {"kind": "route", "through": ["hero", "stairs"]},
        "needs": {"kind": "needs", "tiles": needed},
        "stuck": {"kind": "dead_ends"},
        "loot": {"kind": "reachable", "tiles": ["coin"]},
        "detour": {"kind": "detour", "tiles": ["coin"]},
        "doors": {"kind": "in_doorway", "tiles": ["door"]},
    }
    return problem_from_record("test", {"toml": file | ({"health": HEALTH} if has_health else {})})


def every_play(rows, idle=""):
    """Returns the fewest moves to each position, and from each position to a win."""
    tiles = {(x, y): char for y, row in enumerate(rows) for x, char in enumerate(row)}
    start = (next(at for at in tiles if tiles[at] == "@"), False, HEALTH, frozenset())
    since, before, queue = {start: 0}, {start: []}, [start]
    for position in queue:
        (x, y), has_key, health, used = position
        for at in [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)] * (tiles[x, y] != ">"):
            char = "." if at in used or tiles.get(at, "#") in idle else tiles.get(at, "#")
            left = min(HEALTH, health + CHANGE.get(char, 0))
            if char in "#^" or (char == "D" and not has_key) or left < 1:
                continue
            after = at, has_key or char == "k", left, used | {at} if char in "g!" else used
            if after not in since:
                since[after], before[after] = since[position] + 1, []
                queue.append(after)
            before[after].append(position)
    queue = [position for position in since if tiles[position[0]] == ">"]
    until = dict.fromkeys(queue, 0)
    for position in queue:
        for earlier in before[position]:
            if earlier not in until:
                until[earlier] = until[position] + 1
                queue.append(earlier)
    return since, until


def plain_metrics(rows):
    since, until = every_play(rows)
    cells = [(x, y, char) for y, row in enumerate(rows) for x, char in enumerate(row)]
    walls = {(x, y) for x, y, char in cells if char != "#"}.isdisjoint
    route = min((since[each] + until[each] for each in until), default=0)
    by_coin = [
        min((since[each] + until[each] for each in until if each[0] == (x, y)), default=None)
        for x, y, char in cells
        if char == "$"
    ]
    taken = [moves for moves in by_coin if moves]
    doors = [
        [walls([at]) for at in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1))]
        in ([True, True, False, False], [False, False, True, True])
        for x, y, char in cells
        if char == "D"
    ]
    return {
        "route": route,
        "needs": sum(bool(route) and not every_play(rows, idle)[1] for idle in "k!+"),
        "stuck": len({each[0] for each in since if each not in until}),
        "loot": 100 * len(taken) // len(by_coin) if by_coin else 100,
        "detour": min(taken, default=route) - route,
        "doors": 100 * sum(doors) // len(doors) if doors else 100,
    }


@pytest.mark.parametrize("has_health", [False, True])
def test_random_dungeons_agree_with_the_slow_solver(has_health):
    problem, rng, seen = dungeon(has_health), np.random.default_rng(1), set()
    shares = np.array([8, 4, 0, 0, 1, 1.5, 1, 0.4, *[3, 1.2, 1, 0.4] * has_health])
    for _ in range(400):
        grid = rng.choice(
            len(shares), (rng.integers(1, 5), rng.integers(3, 8)), p=shares / shares.sum()
        )
        grid.flat[rng.choice(grid.size, 2, replace=False)] = 2, 3
        level = Level(problem, grid)
        expected = plain_metrics(level.rows)
        assert level.metrics.items() >= expected.items(), level.rows
        assert len(level.solution or "") == expected["route"]
        seen |= {name for name, value in expected.items() if value % 100 and expected["route"]}
    assert seen >= {"route", "needs", "loot", "detour", "doors", *["stuck"] * has_health}


def test_check_says_what_is_wrong_and_where(cli, tmp_path):
    (tmp_path / "a.txt").write_text("#########\n#@r.R.b>#\n#.B.###x#\n###.#$#!#\n#########\n")
    out = cli("check", EXAMPLES / "vault.toml", "a.txt").out
    assert "the blue key is not needed" in out
    assert "the red key" not in out
    assert "the blue door at 2,2 is not in a doorway" in out
    assert "the chest at 5,3 is out of reach" in out
    assert "the potion at 7,3 is out of reach" in out  # the play has ended on the stairs


def test_a_key_is_not_called_idle_in_a_level_that_cannot_be_won():
    faults = Level.from_rows(dungeon(False), "@Dk>").faults
    assert "needs is 0, not 1 (the level cannot be won)" in faults


def test_health_in_play():
    level = Level.from_rows(dungeon(True), "@gxx!>")
    assert level.verdict.reason == "the stairs at 5,0 cannot be reached alive"
    states = level.problem.replay(level.grid, "rlr")
    assert level.problem.play_notes(level.grid, states)[0] == "health 1 of 3"
    assert level.problem.replay(level.grid, "rr")[-1].outcome == "lost"


def test_a_search_that_reaches_its_cap_is_unknown_and_meets_no_goal(monkeypatch):
    monkeypatch.setattr(compiled, "HEALTH_STATE_CAP", 5000)
    field = ["g!g!g!g!"] * 5
    level = Level.from_rows(dungeon(True), ["@.......", *field, *["xxxxxxxx"] * 3, ".......>"])
    assert (level.verdict.status, level.metrics["route"]) == ("unknown", 0)
    assert "cap of 5,000 states" in level.verdict.reason
    rows = ["@......>", *field]
    level = Level(
        dungeon(True), Level.from_rows(dungeon(True), rows).grid, {"stuck": pcgrl.Range(None, 9)}
    )
    assert level.verdict.status == "playable"
    assert "stuck is unknown, since its search reached its cap" in level.faults
    assert not survey(level).is_complete


@pytest.mark.parametrize("name", ["platformer", "zelda", "dungeon"])
def test_a_built_in_games_table_agrees_with_its_own_move(name):
    problem, rng, wins = get_problem(name), np.random.default_rng(0), 0

    class ByMove(type(problem)):
        def move(self, grid, state, move):
            return super().move(grid, state, move)

    landmarks = [number for number, tile in enumerate(problem.tiles) if tile.unique]
    shares = np.array([0 if tile.unique else tile.start for tile in problem.tiles])
    for _ in range(60):
        grid = rng.choice(len(shares), (5, 4), p=shares / shares.sum())
        grid.flat[rng.choice(grid.size, len(landmarks), replace=False)] = landmarks
        quick, slow = (survey(Level(game, grid)) for game in (problem, ByMove()))
        assert quick[:2] == slow[:2], Level(problem, grid).rows
        wins += bool(Level(problem, grid).solution)
    assert wins > 10


def test_the_metrics_can_be_added_to_a_built_in_game_by_a_file(cli, tmp_path):
    (tmp_path / "fair.toml").write_text(
        'extends = "platformer"\n[metrics]\nstuck = { kind = "dead_ends" }\n'
        'gems = { kind = "reachable", tiles = ["diamond"] }\n'
    )
    (tmp_path / "a.txt").write_text(".....\n.....\n@k.E.\n##.##\n##.##\n##$##\n")
    out = cli("check", "fair.toml", "a.txt").out
    assert "stuck is 1, not 0 (the player can be stuck at 2,5)" in out
    assert "the diamond at 2,5 is out of reach" in out
    game = get_problem(tmp_path / "fair.toml")
    assert problem_from_record("fair", game.record()).metrics == game.metrics


def test_the_metrics_can_be_added_to_a_game_in_python():
    tables = {"stuck": {"kind": "dead_ends"}, "rocks_used": {"kind": "needs", "tiles": ["rock"]}}
    game = pcgrl.extend(EXAMPLES / "ice.py", "fair_ice", tables)
    assert Level.from_rows(game, "@.E#.").metrics["rocks_used"] == 1
    assert Level.from_rows(game, "@...E .#...").metrics["rocks_used"] == 0
    # After a first slide down, every slide passes the way to the exit.
    trap = Level.from_rows(game, "#@E# #.## ....")
    assert (trap.metrics["stuck"], trap.faults[-1]) == (
        2,
        "stuck is 2, not 0 (the player can be stuck at 0,2, at 3,2)",
    )
    with pytest.raises(InputError, match=r"metrics\.x\.tiles: unknown tile 'rok'"):
        pcgrl.extend(game, "other", {"x": {"kind": "needs", "tiles": ["rok"]}})
