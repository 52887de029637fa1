"""A range is filled, a ramp rises, and no two levels are alike."""

from difflib import SequenceMatcher
from itertools import combinations, count, groupby, permutations
from types import SimpleNamespace

import numpy as np
import pytest

from pcgrl import InputError, get_problem, read_levels
from pcgrl.api import stream_levels
from pcgrl.generation.improve.solutions import Solutions, numbered
from pcgrl.system import time_limit
from tests import plain
from tests.conftest import EXAMPLES


@pytest.fixture(autouse=True)
def counted_clock(monkeypatch):
    """A millisecond passes at each look, so that no test depends on the machine's speed."""
    looks = count()
    monkeypatch.setattr(time_limit, "time", SimpleNamespace(monotonic=lambda: next(looks) / 1000))


def generate(source, n, **options):
    stream = stream_levels(source, n, **{"seed": 0, "method": "search"} | options)
    return list(stream), stream.shortfall


def measured(game, levels, metric):
    return [plain.metrics(game, level.rows)[metric] for level in levels]


def least_distance(levels):
    return min((a.grid != b.grid).mean() for a, b in combinations(levels, 2))


def test_levels_spread_over_a_range_and_record_all_of_it():
    levels, _ = generate("maze", 80, targets={"path_length": "50..89"})
    quarters, _ = np.histogram(measured("maze", levels, "path_length"), [50, 60, 70, 80, 89.5])
    assert quarters.sum() == 80
    assert quarters.min() >= 0.15 * 80
    assert {str(level.goal["path_length"]) for level in levels} == {"50..89"}


def test_a_range_that_is_mostly_out_of_reach_loses_no_attempt():
    targets = {"path_length": "10..900"}
    stream = stream_levels("maze", 300, size="6x6", targets=targets, seed=0, method="search")
    levels = list(stream)
    assert stream.attempts - stream.repeats == len(levels) == 300  # so small a maze often repeats
    assert all(10 <= length <= 26 for length in measured("maze", levels, "path_length"))


@pytest.mark.parametrize(
    ("game", "metric", "low", "high", "n"),
    [("maze", "path_length", 30, 80, 12), ("zelda", "enemies", 1, 4, 10)],
)
def test_a_ramp_rises_evenly(game, metric, low, high, n):
    levels, shortfall = generate(game, n, ramp={metric: f"{low}..{high}"})
    values = measured(game, levels, metric)
    assert shortfall is None
    assert values == sorted(values)
    assert values == pytest.approx(np.linspace(low, high, n), abs=1)


def test_a_ramp_with_a_gap_gives_the_steps_on_both_sides_of_it():
    # With at most two enemies, 75% of them are never killed.
    options = {"ramp": {"killed_percent": "50..100"}, "targets": {"enemies": "..2"}}
    levels, shortfall = generate("dungeon", 3, time=8, **options)
    assert [level.metrics["killed_percent"] for level in levels] == [50, 100]
    assert "the ramp lacks killed_percent near 75" in shortfall


def test_every_pair_is_apart_and_more_levels_extend_the_same_list():
    levels, _ = generate("maze", 30, apart=0.42)
    assert len(levels) == 30
    assert least_distance(levels) >= 0.42
    assert all(plain.meets_default_goal("maze", level.rows) for level in levels)
    assert generate("maze", 9, apart=0.42)[0] == levels[:9]
    more, _ = generate("maze", 5, apart=0.42, apart_from=levels)
    assert least_distance([*levels, *more]) >= 0.42


def test_a_ramp_of_a_game_file_can_be_apart_too():
    levels, _ = generate(EXAMPLES / "crypt.toml", 6, ramp={"route": "30..45"}, apart=0.45)
    assert [len(level.solution) for level in levels] == pytest.approx(range(30, 46, 3), abs=1)
    assert least_distance(levels) >= 0.45


def test_a_pack_is_extended_from_the_command_line(cli):
    pack = "generate", "maze", "-n", 4, "--method", "search", "--seed", 0, "--apart", 0.45
    assert cli(*pack, "--ramp", "path_length=40..55", "--out", "a.txt").code == 0
    assert cli(*pack, "--apart-from", "a.txt", "--out", "b.txt").code == 0
    first, second = read_levels("maze", "a.txt"), read_levels("maze", "b.txt")
    assert measured("maze", first, "path_length") == [40, 45, 50, 55]
    assert least_distance([*first, *second]) >= 0.45


def plain_turns(solution):
    """Turns and mirrors a solution until it goes right first, and down before it goes up."""
    for ways in ("rdlu", "ruld", "ldru", "lurd", "drul", "dlur", "urdl", "uldr"):
        image = solution.translate(str.maketrans(ways + ways.upper(), "rdluRDLU"))
        if image.lower()[0] == "r" and not image.lower().lstrip("rl").startswith("u"):
            break
    return [move for move, _ in groupby(image)]


@pytest.mark.parametrize(("game", "share"), [("sokoban", 0.5), ("zelda", 0.3)])
def test_solutions_are_steered_apart(game, share):
    levels, _ = generate(game, 7, apart=share, apart_by="solution")
    levels += generate(game, 1, apart=share, apart_by="solution", apart_from=levels)[0]
    assert len(levels) == 8
    assert all(level.goal_met for level in levels)
    assert any("spacing" in level.details["method"] for level in levels)
    for one, other in permutations((plain_turns(level.solution) for level in levels), 2):
        assert SequenceMatcher(None, one, other).ratio() <= 1 - share + 1e-9


@pytest.mark.parametrize(("game", "share", "n"), [("sokoban", 0.5, 24), ("zelda", 0.3, 8)])
def test_levels_that_are_chosen_together_are_apart(game, share, n):
    options = {"apart": share, "apart_by": "solution", "together": True}
    first, _ = generate(game, 3, **options)
    assert generate(game, 3, **options)[0] == first
    levels = first + generate(game, n - 3, apart_from=first, **options)[0]
    assert len(levels) == n
    assert all(level.goal_met for level in levels)
    for one, other in permutations((plain_turns(level.solution) for level in levels), 2):
        assert SequenceMatcher(None, one, other).ratio() <= 1 - share + 1e-9


def test_the_time_limit_gives_what_has_been_chosen_together():
    options = {"apart": 0.5, "apart_by": "solution", "together": True}
    levels, shortfall = generate("sokoban", 500, time=0.2, **options)
    assert 0 < len(levels) < 500
    assert "time limit" in shortfall


def test_common_turns_are_those_that_difflib_finds():
    random, known = np.random.default_rng(0), Solutions(get_problem("sokoban"), 1.0)
    drawn = [random.integers(4, size=n, dtype=np.uint8) for n in (1, 5, 9, 30, 61, 62, 63, 90) * 2]
    for index, turns in enumerate(drawn):
        known[index] = turns

    def common(*pair):
        blocks = SequenceMatcher(None, *map(list, pair)).get_matching_blocks()
        return sum(block.size for block in blocks)

    for one in drawn:
        assert known.shortfalls(one).tolist() == [
            max(common(one, b), common(b, one)) for b in drawn
        ]


def test_sokobans_kernel_marks_the_pushes_that_its_verdict_spells():
    for level in generate("sokoban", 20)[0]:
        moves = numbered(level.problem, level.solution.lower())
        level.problem.mark_capitals(level.grid.copy(), moves)
        assert "".join("lrudLRUD"[move] for move in moves) == level.solution


def test_apart_may_be_a_function():
    def differ_in_length(one, other):
        return abs(len(one.solution) - len(other.solution)) >= 4

    levels, _ = generate("maze", 5, targets={"path_length": "30..70"}, apart=differ_in_length)
    assert min(np.diff(sorted(measured("maze", levels, "path_length")))) >= 4


def test_a_function_that_allows_no_second_level_is_given_up_on():
    levels, shortfall = generate("maze", 5, apart=lambda *_: False)
    assert len(levels) == 1
    assert "no other was found that is far enough" in shortfall


def test_a_pack_that_cannot_be_filled_is_delivered_as_far_as_it_goes():
    levels, shortfall = generate("maze", 12, size="4x4", apart=0.5, time=8)
    assert 2 <= len(levels) < 12
    assert least_distance(levels) >= 0.5
    assert "were too near an earlier level" in shortfall


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"apart": 0.6}, "some two are at most 0.52 apart"),  # 100 of 190 pairs, in each cell
        ({"apart_by": "solution"}, "needs --apart"),
        ({"apart": 0.3, "apart_by": "route"}, "solution"),
        ({"apart": max, "apart_by": "solution"}, "share of a solution's turns"),
        ({"apart": 0.3, "together": True}, "needs --apart-by solution"),
        ({"apart": 40}, "from 0 to 1"),
        ({"apart": float("nan")}, "from 0 to 1"),
        ({"ramp": {"path_length": "30..200"}}, "it is at most 146"),
        ({"ramp": {"path_length": "0..20"}}, "no way to win"),
        ({"ramp": {"path_length": "30.."}}, "needs both ends"),
        ({"ramp": {"path_length": "30..40", "regions": "1..2"}}, "one metric"),
        ({"ramp": {"length": "30..40"}}, "unknown metric"),
    ],
)
def test_an_impossible_pack_is_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        generate("maze", 20, **options)
