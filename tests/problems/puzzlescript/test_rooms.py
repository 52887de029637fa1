"""`--rooms` with a PuzzleScript game, whose designer places the pieces."""

import pytest

import pcgrl
from pcgrl import Range, Size
from pcgrl.levels.jsonl import level_record
from tests.plain_rooms import assert_whole, cells_of, reach, rooms_in_text
from tests.problems.puzzlescript.sources import (
    MAGNETS,
    PULL_LINE,
    YARD,
    fewest_magnet_moves,
    source,
)


def records(game, rooms, count, **options):
    levels = pcgrl.generate(game, count, rooms=rooms, size="14x10", seed=1, **options)
    assert len(levels) == count
    return [level_record(level) for level in levels]


def in_first_room(record, rooms):
    cells = cells_of(rooms_in_text(rooms), record["rooms"][0])
    return {record["rows"][y][x] for x, y, *_ in cells}


@pytest.mark.slow
def test_the_pieces_are_placed_in_whole_rooms_that_stay_joined():
    targets = {"ingot": 2, "solution_length": "14.."}
    for record in records(MAGNETS, YARD, 3, needs=PULL_LINE, targets=targets):
        rows, text = record["rows"], "".join(record["rows"])
        assert_whole(record, rooms_in_text(YARD), "PIO@")
        assert fewest_magnet_moves(rows) >= 14
        assert fewest_magnet_moves(rows, pulls=False) is None
        assert sum(map(text.count, "I@")) == sum(map(text.count, "O@")) == 2
        assert "P" in in_first_room(record, YARD)
        drawn = (cell for at in record["rooms"] for cell in cells_of(rooms_in_text(YARD), at))
        named = [[c if c in "#P" else (x, y) for x, c in enumerate(r)] for y, r in enumerate(rows)]
        floor = {named[y][x] for x, y, char, out in drawn if char == "." and not out}
        assert floor <= reach(named, "P", ["#"])


@pytest.mark.slow
def test_what_is_drawn_counts_toward_the_goal():
    rooms = YARD.replace("gate: start", "gate").replace("#..#...", "#P.#.O.")
    for record in records(MAGNETS, rooms, 2, targets={"ingot": 2, "solution_length": "10.."}):
        assert_whole(record, rooms_in_text(rooms), "PIO@")
        assert fewest_magnet_moves(record["rows"]) >= 10
        assert [place["room"] for place in record["rooms"]].count(0) <= 1


@pytest.mark.slow
def test_the_player_begins_in_the_start_room_though_a_tile_has_it_on_a_target(tmp_path):
    push, own = "[ > Player | A ] -> [ > Player | > A ]", "#######/#.+a..#/#.....#/#pat..#/#######"
    levels = own.replace("p", ".") + "//" + own.replace("+a", "..")
    text = source(push, levels, win="all T on A", legend="+ = Player and T")
    (tmp_path / "game.txt").write_text(text)
    for record in records(tmp_path / "game.txt", YARD, 6, targets={"solution_length": "6.."}):
        assert {"p", "+"} & in_first_room(record, YARD)


def test_no_size_demands_more_pieces_than_the_games_own_levels_have():
    problem = pcgrl.get_problem(MAGNETS)
    assert problem.goal(problem.default_size)["ingot"] == Range(2, 4)
    assert problem.goal(Size(20, 14))["ingot"] == Range(3, 23)
