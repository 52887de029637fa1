"""Verdicts under `[physics]` are those of a body with free movement."""

import functools
import itertools
from collections import Counter

import numpy as np
import pytest

import pcgrl
from pcgrl import Level
from pcgrl.problems import problem_from_record
from pcgrl.problems.rules import exact_verdict
from pcgrl.problems.solving.plays import NO_WIN
from tests import plain_body

SETTINGS = [(1, 1, 2), (2, 3, 4), (3, 4, 6), (5, 2, 7), (2, 7, 3)]


@functools.cache
def game(height, gap, bounce=1, pits=False):
    tiles = {
        "air": {"char": "."},
        "rock": {"char": "#", "blocks": True},
        "ladder": {"char": "H", "climbable": True},
        "plank": {"char": "-", "one_way": True},
        "spring": {"char": "S", "blocks": True, "bounce": bounce},
        "thorns": {"char": "^", "deadly": True},
        "embers": {"char": "x", "damage": 1},
        "key": {"char": "k"},
        "door": {"char": "D", "opened_by": "key"},
        "coin": {"char": "o", "collect": True},
        "hero": {"char": "@", "count": 1},
        "flag": {"char": "F", "count": 1},
    }
    metrics = {
        "route": {"kind": "route", "through": ["hero", "flag"]},
        "leaps": {"kind": "jumps"},
        "tools": {"kind": "needs", "tiles": ["ladder", "spring", "plank"]},
        "stuck": {"kind": "dead_ends"},
        "coins": {"kind": "reachable", "tiles": ["coin"]},
    }
    physics = {"jump_height": height, "jump_gap": gap, "pits": pits}
    file = {
        "name": "body",
        "size": "9x9",
        "movement": "platformer",
        "physics": physics,
        "health": 2,
    }
    return problem_from_record("body", {"toml": file | {"tiles": tiles, "metrics": metrics}})


def status(rows, *settings):
    return Level.from_rows(game(*settings), rows).verdict.status


def random_rows(rng):
    """Scraps of everything, with the start low on the left and the flag high on the right."""
    height, width = rng.integers(5, 12), rng.integers(5, 13)
    shares = np.array([12, *rng.random(8) ** 2 * [6, 2, 1.5, 1, 3, 2, 0.3, 0.6]])
    cells = rng.choice(list(".#H-S^xkD"), (height, width), p=shares / shares.sum())
    y, x = rng.integers(height // 2, height - 1), rng.integers(2)
    cells[y, x], cells[y + 1, x] = "@", "#"
    cells[rng.integers(height * 2 // 3), width - 1 - rng.integers(2)] = "F"
    return ["".join(row) for row in cells]


@pytest.mark.parametrize(("height", "gap", "bounce"), SETTINGS)
def test_verdicts_on_cramped_random_levels_are_the_body_s(height, gap, bounce):
    rng, seen = np.random.default_rng(height), Counter()
    for pits in (False, True) * 50:
        rows, body = random_rows(rng), {"pits": pits, "bounce": bounce, "health": 2}
        verdict = Level.from_rows(game(height, gap, bounce, pits), rows).verdict
        if (win := verdict.solution) and win.exact_timing:
            seen["exact"] += 1
            assert plain_body.wins_by(win.moves, rows, height, gap, **body), "\n".join(rows)
            continue
        seen[verdict.status] += 1
        if verdict.status != "unknown":
            assert plain_body.can_win(rows, height, gap, **body) == bool(win), "\n".join(rows)
    assert min(seen["playable"], seen["exact"], seen["unplayable"]) >= 5
    assert seen["unknown"] <= 10


@pytest.mark.parametrize(
    ("rows", "stretches"),
    [
        ("...#... ......F @..#### #######", [((2, 2), (3, 1))]),  # a doorway one cell high
        ("...# @..F ##.#", [((1, 1), (3, 1))]),
        ("..... ...#^ @...F ##^##", [((1, 2), (3, 2))]),
        (f"{'.......... ' * 4}.........F @......### ###....###", [((2, 5), (7, 4))]),
        ("...#....#. .........F @..##...## ##########", [((2, 2), (3, 1)), ((7, 2), (8, 1))]),
    ],
)
def test_a_level_that_needs_exact_timing_is_playable_and_names_the_place(rows, stretches):
    level = Level.from_rows(game(3, 4, 6, True), rows)
    (result,) = pcgrl.check(level.problem, level)
    assert result.verdict == "playable"
    assert plain_body.wins_by(level.solution, rows.split(), 3, 4, pits=True)
    assert level.problem.replay(level.grid, level.solution)[-1].outcome == "won"
    assert list(result.findings.exact_timing) == stretches
    assert result.record()["exact_timing"] == [[list(a), list(b)] for a, b in stretches]
    (said,) = result.findings.sentences(level)
    assert said.startswith("it needs exact timing from {},{} to".format(*stretches[0][0]))
    assert not level.goal_met
    assert level.faults[0] == "route is 0, not 1.. (there is no win with slack)"


def test_a_tile_that_exact_timing_can_do_without_is_not_needed():
    def tools(ground):
        rows = ["." * len(ground)] * 4 + [f"{'F':.>{len(ground)}}", f"{'@':.<{len(ground) - 3}}###"]
        level = Level.from_rows(game(3, 4, 6, True), [*rows, ground])
        assert not level.verdict.solution.exact_timing
        wins = plain_body.can_win([*rows, ground.replace("-", ".")], 3, 4, pits=True, step=0.1)
        return level.metrics["tools"], wins

    assert tools("###.-..###") == (0, True)
    assert tools("###..-..###") == (1, False)


def test_a_jump_that_the_frame_rate_decides_is_unknown():
    rows = ["..H.^.^F.", ".H...H...", "...H..H.^", "@^Hx....x", "#........"]
    wins = [plain_body.can_win(rows, 1, 1, health=2, step=step) for step in (0.1, 0.11)]
    assert wins == [False, True]
    assert status(rows, 1, 1) == "unknown"


def test_a_leap_from_the_middle_of_a_ladder_s_cell_is_tried():
    assert status("....^ ..... .#H.F #...# S...H .^... @H...", 2, 3, 4, True) == "playable"


def test_the_reason_names_what_even_exact_timing_cannot_reach():
    rows = "#### @xxF ####"
    assert Level.from_rows(game(3, 4), rows).verdict.reason.endswith("cannot be reached alive")
    rows = "...###. .....#F @..####"
    assert Level.from_rows(game(3, 4), rows).verdict.reason == "the flag at 6,1 cannot be reached"


def ledge(rise, foot="#"):
    return ["...."] * 2 + ["...F"] + ["..##"] * (rise - 1) + ["@.##", f"#{foot}##"]


def pit(width, sky):
    return ["." * (width + 3)] * sky + [f"@{'.' * width}.F", f"#{'.' * width}##"]


def test_the_stated_limits_are_accepted_and_one_more_is_not():
    for height, gap in itertools.product((1, 2, 3, 4, 6, 9, 16), repeat=2):
        assert status(ledge(height), height, gap) == "playable"
        assert status(ledge(height + 1), height, gap) == "unplayable"
        assert status(pit(gap, height + 1), height, gap, 1, True) == "playable"
        assert status(pit(gap + 1, height + 1), height, gap, 1, True) == "unplayable"
        for bounce in (height + 1, 2 * height + 3):
            assert status(ledge(bounce, "S"), height, gap, bounce) == "playable"
            assert status(ledge(bounce + 1, "S"), height, gap, bounce) == "unplayable"


@pytest.mark.parametrize(("height", "gap", "bounce"), SETTINGS)
def test_the_body_has_the_same_limits(height, gap, bounce):
    for more, wins in enumerate((True, False)):
        assert plain_body.can_win(ledge(height + more), height, gap) == wins
        assert plain_body.can_win(pit(gap + more, height + 1), height, gap, pits=True) == wins
        assert plain_body.can_win(ledge(bounce + more, "S"), height, gap, bounce=bounce) == wins


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("..F .H# .H# .H# .H# @H#", "playable"),
        ("@.. #H# #H# #HF", "playable"),  # down through a ladder's top
        ("@.. #-# #.F", "unplayable"),  # but not through a plank
        ("F.. #-# ... @..", "playable"),  # up through one
        ("####### @.....F #.....#", "unplayable"),
        ("###### @....F #....#", "unplayable"),  # a ceiling ends the rise
        ("###### ..#..F ..#... .k#.-. @.D... ######", "playable"),
        ("###### ..#..F ..#... ..#.-. @.D.k. ######", "unplayable"),
        ("#### @x.F ####", "playable"),
        ("#### @xxF ####", "unplayable"),
        ("...... ...... ...... ...... @^^^.F ######", "playable"),
    ],
)
def test_hand_drawn_levels(rows, expected):
    rows = rows.split()
    rows += ["#" * len(rows[0])] * ("#" not in rows[-1][0] or "F" in rows[-1])
    assert status(rows, 3, 4, 6, True) == expected
    assert plain_body.can_win(rows, 3, 4, pits=True, health=2) == (expected == "playable")


def test_what_is_needed_out_of_reach_and_a_dead_end():
    level = Level.from_rows(
        game(2, 2, 4),
        """
        ........o
        .........
        .........
        .........
        ....F....
        ...H#.##.
        ...H#.##.
        @.oH#.##.
        """,
    )
    assert (level.metrics["tools"], level.metrics["stuck"], level.metrics["coins"]) == (1, 2, 50)
    assert level.faults == [
        "tools is 1, not 3 (there is no plank, there is no spring)",
        "stuck is 2, not 0 (the player can be stuck at 5,7, at 8,7)",
        "coins is 50, not 100 (the coin at 8,0 is out of reach)",
    ]


def test_a_coin_that_is_passed_between_two_positions_is_taken():
    problem = game(3, 2)
    level = Level.from_rows(problem, "@F .# .# o# .# .# .# .#")
    states = problem.replay(level.grid, "www")
    assert problem.play_notes(level.grid, states)[-1] == "coin 1 of 1"


@pytest.mark.parametrize(("height", "gap", "bounce"), SETTINGS)
def test_the_envelope_and_the_rough_bound_rule_out_no_level_that_may_be_won(height, gap, bounce):
    rng, ruled_out = np.random.default_rng(gap), 0
    for pits in (False, True) * 100:
        level = Level.from_rows(game(height, gap, bounce, pits), random_rows(rng))
        timing, grid = level.problem.tile_rules.timing, level.grid.copy()
        if exact_verdict.bound(timing, grid, 0) == NO_WIN:
            ruled_out += 1
            assert exact_verdict.verdict(timing, grid, 0)[0] == NO_WIN, str(level)
    assert ruled_out >= 5
