"""`--rooms`: every room stands whole, in a level that is won and has the shape that was asked."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import pcgrl
from pcgrl.api import stream_levels
from pcgrl.core.design import SearchRequest
from pcgrl.levels.jsonl import level_record
from tests.conftest import EXAMPLES
from tests.plain_rooms import assert_whole, cells_of, reach, rooms_in_text, shape_of

pytestmark = pytest.mark.slow

VAULT, MINE = EXAMPLES / "vault.toml", EXAMPLES / "rooms/mine.toml"
DUNGEON = (EXAMPLES / "rooms/dungeon.txt").read_text()
PEAK, TOWER = EXAMPLES / "peak.toml", (EXAMPLES / "rooms/tower.txt").read_text()
BARE = DUNGEON.replace(">", ".").replace("x", ".")
OPEN = "hall\n###.###\n#.....#\n.......\n#.....#\n###.###\n"
START, GOAL, BOSS, TREASURE = range(4)
COUNTED, ANY_ROUTE = "@>rRbBx!$", {"route": "1..", "hidden": "0.."}


def records(game, count, rooms=DUNGEON, size="48x36", **options):
    levels = pcgrl.generate(game, count, rooms=rooms, size=size, seed=3, **options)
    assert len(levels) == count
    for level in levels:
        assert level.problem.replay(level.grid, level.solution)[-1].outcome == "won"
    return [level_record(level) for level in levels]


def room_with(record, rooms, char):
    rows = record["rows"]
    places = record["rooms"]
    return next(p["room"] for p in places for x, y, *_ in cells_of(rooms, p) if rows[y][x] == char)


def test_the_command_writes_whole_rooms_in_their_roles(cli):
    first, _, rest = DUNGEON.partition("\n\n")
    Path("a.txt").write_text(first)
    Path("b.txt").write_text(rest)
    job = "generate", VAULT, "--rooms", "a.txt", "b.txt", "--size", "48x36", "-n", 8, "--seed", 0
    for out in ("one.jsonl", "two.jsonl"):
        assert cli(*job, "--target", "rooms=14..", "--out", out).code == 0
    assert Path("one.jsonl").read_text() == Path("two.jsonl").read_text()
    rooms = rooms_in_text(DUNGEON)
    for record in map(json.loads, Path("one.jsonl").read_text().splitlines()):
        assert assert_whole(record, rooms, COUNTED) >= 0.7
        assert all(place.keys() == {"room", "x", "y"} for place in record["rooms"])
        used = Counter(place["room"] for place in record["rooms"])
        assert (used[START], used[GOAL], used[BOSS]) == (1, 1, 1)
        assert 1 <= used[TREASURE] <= 3
        assert [room_with(record, rooms, char) for char in "@>"] == [START, GOAL]
        assert shape_of(record, rooms, "@", ">").items() <= record["metrics"].items()
    assert cli("check", VAULT, "one.jsonl").code == 0


def test_rooms_are_mirrored_and_turned_where_that_is_allowed():
    text = DUNGEON.replace("bend\n", "bend: mirror=no turn=no\n")
    found = records(VAULT, 4, text, mirror=True, turn=True)
    places = [place for record in found for place in record["rooms"]]
    assert {place.get("turns", 0) for place in places} == {0, 1, 2, 3}
    assert any(place.get("mirrored") for place in places)
    assert {len(place) for place in places if place["room"] == 6} == {3}
    assert all(assert_whole(record, rooms_in_text(text), COUNTED) >= 0.7 for record in found)


def test_weights_and_limits():
    text = DUNGEON.replace("hall: weight=2", "hall: weight=20").replace("bend", "bend: weight=0")
    text = text.replace("gallery", "gallery: weight=0.01 limit=2..2")
    found = [
        [p["room"] for p in each["rooms"]] for each in records(VAULT, 6, text, targets=ANY_ROUTE)
    ]
    used = Counter(room for rooms in found for room in rooms)
    assert used[4] > 3 * used[7]
    assert not used[6]
    assert {rooms.count(8) for rooms in found} == {2}


@pytest.mark.parametrize(
    "shape",
    [
        {"rooms": 12, "main_path": 6, "branches": 3, "loops": 1},
        {"main_path": 9, "branches": 0, "loops": 0},
        {"rooms": 16, "loops": 3},
    ],
)
def test_the_shape_is_as_asked(shape):
    for record in records(VAULT, 3, targets=shape | ANY_ROUTE):
        assert shape.items() <= shape_of(record, rooms_in_text(DUNGEON), "@", ">").items()


def test_a_ramp_of_the_main_path():
    found = records(VAULT, 4, targets=ANY_ROUTE, ramp={"main_path": "4..13"})
    lengths = [shape_of(each, rooms_in_text(DUNGEON), "@", ">")["main_path"] for each in found]
    assert lengths == [4, 7, 10, 13]


@pytest.mark.parametrize(("first", "keys"), [("red", "rb"), ("blue", "br")])
def test_locks_come_in_the_order_that_is_asked(first, keys):
    for record in records(VAULT, 3, targets={f"{first}_door_order": 1, "lock_depth": 2}):
        assert reach(record["rows"], "@", "#RB") & {*"rb>"} == {keys[0]}
        assert reach(record["rows"], "@", "#" + keys[1].upper()) & {*"rb>"} == {*keys}


def test_a_side_view_fills_four_by_four_rooms():
    text = (EXAMPLES / "rooms/mine.txt").read_text()
    for record in records(MINE, 4, text, "40x32", mirror=True):
        assert assert_whole(record, rooms_in_text(text), "@L^o") == 1
        corners = {(place["x"], place["y"]) for place in record["rooms"]}
        assert corners == {(10 * x, 8 * y) for x in range(4) for y in range(4)}
        assert record["metrics"]["stuck"] == 0


def test_the_route_is_led_over_the_spring_that_must_be_needed():
    targets = {"leaps": "1..", "secret": "0.."}
    for record in records(PEAK, 2, TOWER, "20x26", targets=targets):
        record["rows"] = [row.replace("S", "#") for row in record["rows"]]
        assert_whole(record, rooms_in_text(TOWER.replace("S", "#")), "@F^o")
        without = pcgrl.Level.from_rows(pcgrl.problems.get_problem(PEAK), record["rows"])
        assert without.verdict.status == "unplayable"


def test_rooms_that_cannot_need_the_spring_are_told_what_they_lack():
    with pytest.raises(pcgrl.InputError, match="tools needs the spring, and no room has one"):
        pcgrl.generate(PEAK, rooms=TOWER.replace("S", "#"))
    idle = TOWER.replace("launch\n###....###", "launch\n##########")
    game = stream_levels(PEAK, 1, rooms=idle, size="20x13").runner.task.problem
    grid, goal = np.zeros((13, 20), np.uint8), game.goal(pcgrl.Size(20, 13))
    *_, reason = game.designer.search(SearchRequest(grid, grid > 0, goal, 0))
    assert "only the spring leads from one doorway to another" in reason


def test_a_strip_keeps_its_sky_and_its_pits():
    air = ["." * 8] * 4
    text = "\n".join(["a", *air, "########", "", "b", *air, *air[:2], "###..###"])
    targets = {"tools": "0..", "leaps": "1..", "thorns": 0, "coin": 2}
    for record in records(EXAMPLES / "spire.toml", 3, text, "32x8", targets=targets):
        rows, pits = record["rows"], [p["x"] + 3 for p in record["rooms"] if p["room"]]
        assert "#" not in "".join(rows[:6])
        assert [x for x in range(32) if rows[7][x] != "#"] == [x + n for x in pits for n in (0, 1)]
        assert (record["metrics"]["main_path"], record["metrics"]["loops"]) == (4, 0)


def test_spikes_in_a_rooms_floor_stay():
    text = "hall\n##########\n#........#\n#........#\n..........\n..........\n####^^####"
    targets = {"route": "1..", "spikes": 6, "nugget": 2}
    for record in records(MINE, 2, text, "30x8", targets=targets):
        assert record["rows"][record["rooms"][0]["y"] + 5] == "####^^####" * 3


def test_rooms_of_one_size_share_walls_where_the_size_says_so():
    rooms = rooms_in_text(BARE)[4:8:3]
    text = "\n\n".join("\n".join(["room", *rows]) for rows in rooms)
    for record in records("zelda", 2, text, "25x19", targets={"nearest_enemy": "4.."}, apart=0.05):
        assert assert_whole(record, rooms, "@kDbsx") == 1
        assert len(record["rooms"]) == 9


def test_the_designer_changes_only_what_rooms_allow():
    targets = {"bat": 2, "route": "20.."}
    for record in records(EXAMPLES / "tomb.toml", 2, BARE, "30x22", targets=targets):
        assert_whole(record, rooms_in_text(BARE), "@EBpGT>b")
        assert record["metrics"]["used"] == 2


@pytest.mark.parametrize("option", ["targets", "ramp"])
def test_a_tile_that_only_the_user_counts_is_placed(option):
    pools = {"pools": {"kind": "count", "tiles": ["water"]}}
    game = pcgrl.extend(EXAMPLES / "temple.toml", "pools", pools)
    for record in records(game, 2, OPEN, "26x18", **{option: {"pools": "12..15"}}):
        assert_whole(record, rooms_in_text(OPEN), "@>kDw")
        assert 12 <= "".join(record["rows"]).count("w") <= 15


def test_a_tile_that_code_counts_is_placed():
    class Gems(pcgrl.Game):
        name, default_size, has_win = "gems", pcgrl.Size(26, 18), False
        tiles = (
            pcgrl.Tile("floor", ".", start=0.7),
            pcgrl.Tile("wall", "#", start=0.2, solid=True),
            pcgrl.Tile("gem", "o", start=0.1),
        )
        metrics = (pcgrl.Metric("gems", pcgrl.Range(20, 22)),)

        def measure_grid(self, grid):
            return {"gems": (grid == 2).sum()}

    (level,) = pcgrl.generate(Gems(), 1, rooms=OPEN, seed=3)
    assert_whole(level_record(level), rooms_in_text(OPEN), "o")
    assert 20 <= "".join(level.rows).count("o") <= 22
    with pytest.raises(pcgrl.InputError, match="way to a win, and gems has none"):
        pcgrl.generate(Gems(), 1, rooms=OPEN.replace("hall", "hall: piece"))


def test_sokoban_gets_a_target_for_each_crate():
    targets = {"crates": 2, "solution_length": "8.."}
    for record in records("sokoban", 2, OPEN.replace(".", "-"), "14x10", targets=targets):
        assert record["metrics"]["targets"] == 2


def test_set_pieces_lie_whole_on_the_route_of_a_usual_level():
    text = (EXAMPLES / "rooms/pieces.txt").read_text()
    for record in records(EXAMPLES / "spire.toml", 3, text, None):
        assert 0 < assert_whole(record, rooms_in_text(text), "") < 0.3
        assert record["goal_met"]


def test_rooms_that_cannot_be_joined_are_named(cli):
    Path("rooms.txt").write_text(
        "low\n#####\n#...#\n#....\n#####\n\nhigh\n#####\n....#\n#...#\n#####"
    )
    code, _, err = cli("generate", MINE, "--rooms", "rooms.txt", "--size", "9x4", "--out", "a.txt")
    assert code == 2
    assert "doorway at" in err
    assert "(rooms.txt:" in err


def test_a_room_that_is_never_joined_is_named(cli):
    crowded = "crowded\n###.###\n#rr...#\n#######\n\n"
    Path("rooms.txt").write_text(crowded + DUNGEON)
    code, _, err = cli(
        "generate", VAULT, "--rooms", "rooms.txt", "--size", "48x36", "--out", "a.txt"
    )
    assert code == 0
    assert "north doorway at 3,0 of the room 'crowded' (rooms.txt:2)" in err
    assert err.count("No trial layout") == 1


def test_a_shape_that_does_not_fit_falls_short_and_says_where(cli):
    rooms = EXAMPLES / "rooms/dungeon.txt"
    code, _, err = cli(
        "generate",
        VAULT,
        "--rooms",
        rooms,
        "--target",
        "rooms=25",
        "--time",
        "30s",
        "--out",
        "a.txt",
    )
    assert code == 1
    assert "missed rooms=25" in err
    assert "doorway at" in err
