"""The search for any win of a Sokoban level, where the shortest is out of reach."""

import json
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from pcgrl import Level, get_problem, read_levels
from pcgrl.problems.rules import any_win as searching
from pcgrl.problems.rules.any_win import any_win
from pcgrl.problems.solving import capped
from pcgrl.problems.solving.assignment import cheapest_assignment
from tests import plain_games
from tests.conftest import real_file

ROOM = ["@------", "-$-$-$-", "-------", "-.-.-.-"]


@pytest.fixture
def tiny_cap(monkeypatch):
    monkeypatch.setattr(capped, "VERDICT_STATE_CAP", 10)
    monkeypatch.setattr(capped.CappedProblem, "state_cap", 10)
    capped._outcome.cache_clear()
    yield
    capped._outcome.cache_clear()


def test_the_assignment_is_the_cheapest_of_all():
    for costs in np.random.default_rng(0).integers(0, 9, (40, 5, 5)):
        scratch = np.empty((6, 6), np.int64)
        least = min(costs[range(5), order].sum() for order in permutations(range(5)))
        assert cheapest_assignment(costs, scratch)[0] == least
        assert costs[range(5), scratch[0, :5]].sum() == least


def test_it_finds_a_win_exactly_where_the_full_search_does(monkeypatch):
    monkeypatch.setattr(searching, "MOST_STATES", 20_000)
    random, seen = np.random.default_rng(0), Counter()
    while min(seen[True], seen[False]) < 150:
        grid = (random.random((5, 6)) < 0.14).astype(np.uint8)
        crates, placed = random.integers(2, 5), random.integers(3)
        pieces = [2, *[3] * (crates - placed), *[4] * (crates - placed), *[5] * placed]
        grid.flat[random.permutation(30)[: len(pieces)]] = pieces
        level = Level(get_problem("sokoban"), grid)
        if crates > placed and level.metrics["out_of_reach"] < 2:  # 2: a crate is plainly dead
            moves = any_win(grid)
            assert moves is not None
            assert bool(moves) == bool(level.solution), level.rows
            assert not moves or level.problem.replay(grid, moves)[-1].outcome == "won"
            seen[bool(moves)] += 1


def test_the_length_is_marked_as_a_bound_and_meets_no_lower_target(cli, tiny_cap):
    Path("room.txt").write_text("\n".join(ROOM))
    record = json.loads(cli("check", "sokoban", "room.txt", "--json").out)
    length = record["solution_length_at_most"]
    assert (record["verdict"], len(record["solution"])) == ("playable", length)
    assert plain_games.replay("sokoban", ROOM, record["solution"])

    def says(*targets):
        flags = (word for each in targets for word in ("--target", each))
        return cli("check", "sokoban", "room.txt", *flags).out

    assert f"playable in at most {length} moves (an upper bound), misses" in says()
    assert "solution_length is not known to be 2.." in says("solution_length=2..")
    assert "meets the goal" in says(f"solution_length=..{length}")
    assert "misses" in says(f"solution_length=..{length - 1}")
    assert "pushes is not known" in says(f"solution_length=..{length}", "pushes=..1")


def test_it_can_prove_that_there_is_no_win_or_give_up(monkeypatch, tiny_cap):
    sokoban = get_problem("sokoban")
    frozen = Level.from_rows(sokoban, ["@-$$-..", "-------", "--$--.-", "-------"])
    assert frozen.verdict.status == "unplayable"
    monkeypatch.setattr(searching, "MOST_STATES", 5)
    assert Level.from_rows(sokoban, ROOM).verdict.status == "unknown"


def test_the_hardest_of_microban():
    levels = read_levels("sokoban", real_file("sokoban/microban_155.xsb"))
    for level in (levels[92], levels[152]):
        assert level.problem.replay(level.grid, any_win(level.grid))[-1].outcome == "won"
