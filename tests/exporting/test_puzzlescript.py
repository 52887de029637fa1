"""PuzzleScript games in an export: their referee, and their designer as a maker."""

import numpy as np
import pytest
from PIL import Image

import pcgrl
from pcgrl import Level
from pcgrl.api import stream_levels
from pcgrl.core.metric import UNKNOWN
from pcgrl.core.problem import variant
from pcgrl.drawing.art import tile_art
from pcgrl.engine import Task
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.models.guide_network import guidance_of, weight_shapes
from pcgrl.problems import portable as p
from pcgrl.problems.puzzlescript.problem import PuzzleProblem
from tests.exporting import driving
from tests.exporting.test_rooms import made
from tests.plain_rooms import assert_whole, rooms_in_text
from tests.problems.puzzlescript.sources import (
    MAGNETS,
    PULL_LINE,
    PUSH_LINE,
    YARD,
    fewest_magnet_moves,
    game,
)

pytestmark = pytest.mark.slow
PUSH = "[ > Player | A ] -> [ > Player | > A ]"


def magnets(**asked):
    return pcgrl.get_problem(MAGNETS).asked_for(**asked)


def playing(problem, rows, moves=""):
    judge = driving.judge_of(problem)
    judge.entries["play"](*driving.give(judge, Level.from_rows(problem, rows).grid))
    for move in moves:
        judge.entries["move"](judge.letters.index(move))
    return judge


def test_levels_of_any_size_are_judged_as_in_python():
    problem = magnets(needs=[PULL_LINE, PUSH_LINE], uses={PULL_LINE: "1..", (80, 81): "2.."})
    judge, chance = driving.judge_of(problem), np.random.default_rng(0)
    for grid in problem.style.own_levels[:2]:
        driving.assert_judges_as_python(judge, grid)
    for shape in [(1, 1), (1, 7), (6, 1), (2, 2), *[(3, 4)] * 8]:
        driving.assert_judges_as_python(judge, chance.integers(len(problem.tiles), size=shape))
    wide = Level.from_rows(problem, ["P" + "." * 60 + "I.O..", "#" * 66]).grid
    assert driving.check(judge, wide)[:2] == ("playable", "r" * 62)
    assert driving.check(judge, wide, cap=20)[0] == "unknown"


def test_a_hint_starts_from_the_play_with_its_checkpoint():
    rules = "late [ Player Mist ] -> [ Player ] checkpoint\nlate [ Player | B ] -> restart"
    problem = PuzzleProblem(game(rules, "b.mp.t", win="some Player on T"))
    judge = playing(problem, "b.mp.t", "ll")
    assert judge.desk.notes[loop.PLAYER_X] == 2
    assert driving.hints_to_the_end(judge) == 3
    stuck = playing(PuzzleProblem(game(PUSH, "pa.t.", win="all T on A")), "pa.t.", "")
    assert driving.hints_to_the_end(stuck) == 2
    stuck = playing(stuck.problem, "t.pa.", "r")
    assert stuck.entries["hint"](0) == loop.NO_WIN


def test_a_play_is_drawn_as_the_viewer_draws_it():
    problem, rows = magnets(), ["#PO.I@"]
    judge, grid = playing(problem, rows, "r"), Level.from_rows(problem, rows).grid
    layers = judge.desk.picture[: p.LAYERS * grid.size].reshape(p.LAYERS, -1).T
    looks = variant(problem, tiles=judge.referee.looks)
    names = [looks.tiles[each].name for each in layers[2] if each != p.NOTHING]
    assert names == ["background", "plate", "player"]
    viewed, cells = problem.drawn_in_play(grid, problem.replay(grid, "r")[-1])
    for shown, cell in zip(layers, cells[0], strict=True):
        picture = Image.new("RGBA", (5, 5))
        for each in shown[shown != p.NOTHING]:
            picture.alpha_composite(*tile_art(looks, each, 5))
        assert [picture] == tile_art(viewed, cell, 5)


def test_any_target_may_change_at_each_call():
    problem = magnets(needs=[PULL_LINE], uses={PULL_LINE: "1.."})
    generator = generator_for(Task.create(problem, size="7x6"))
    for level in driving.assert_makes_good_levels(generator, 2):
        assert fewest_magnet_moves(level.rows) == len(level.solution)
        assert fewest_magnet_moves(level.rows, pulls=False) is None
    targets = {"solution_length": "5..7", "ingot": 1, "uses_81": 0, "unneeded_rules": 1}
    for level in driving.assert_makes_good_levels(generator, 2, targets):
        assert 5 <= fewest_magnet_moves(level.rows, pulls=False) <= 7
    for impossible in ({"ingot": 21}, {"solution_length": 2, "uses_81": 3}, {"unmet": 1}):
        assert driving.make(generator, 0, impossible) == loop.IMPOSSIBLE
    assert driving.make(generator, 0, {"solution_length": 10**9}, 50) == loop.GAVE_UP


def test_a_guide_chooses_the_edits_and_slices_change_nothing(monkeypatch):
    chance, task = np.random.default_rng(0), Task.create(magnets(needs=[PULL_LINE]), size="7x6")
    weights = {k: np.float32(chance.normal(0, 0.02, v)) for k, v in weight_shapes().items()}
    guided = generator_for(task, guidance=guidance_of(weights))
    levels = driving.assert_makes_good_levels(guided, 2)
    assert driving.make(generator_for(task), 0) != levels[0]
    monkeypatch.setattr("pcgrl.problems.puzzlescript.making._SLICE", 300)
    sliced = generator_for(task, guidance=guidance_of(weights))
    assert driving.make(sliced, 0, most_steps=10**6) == levels[0]


def test_the_games_own_levels_are_not_handed_out():
    targets = {"solution_length": 1, "a": 1}
    for own, is_made in ("#####/#tap#/#####", False), ("######/#pa.t#/######", True):
        problem = PuzzleProblem(game(PUSH, own, win="all T on A"))
        found = driving.make(generator_for(Task.create(problem, size="5x3")), 0, targets, 300)
        assert isinstance(found, Level) if is_made else found == loop.GAVE_UP


def test_added_metrics_are_measured_and_aimed_at():
    tables = {
        "pulls": {"kind": "uses", "mechanics": [PULL_LINE], "target": "2.."},
        "needed": {"kind": "needs", "mechanics": [PUSH_LINE, PULL_LINE], "in_goal": False},
    }
    problem = pcgrl.extend(MAGNETS, "yard", tables)
    generator = generator_for(Task.create(problem, size="6x5", targets={"ingot": 1}))
    for rows in ("P.O.I", "PI.O#", "PO#I.", "P...."):
        driving.assert_judges_as_python(generator, Level.from_rows(problem, rows).grid)
    wide = Level.from_rows(problem, "P....O...I").grid
    assert driving.check(generator, wide, cap=3)[2]["pulls"] == UNKNOWN
    for level in driving.assert_makes_good_levels(generator, 2, {"needed": 2}):
        assert fewest_magnet_moves(level.rows, pulls=False) is None


def test_the_users_rooms_are_given_their_pieces():
    options = {"size": "14x10", "targets": {"ingot": 2, "solution_length": "12.."}}
    generator = generator_for(stream_levels(MAGNETS, rooms=YARD, **options).task)
    records = [made(generator, seed) for seed in range(2)]
    for record in records:
        assert_whole(record, rooms_in_text(YARD), "PIO@")
        assert fewest_magnet_moves(record["rows"]) >= 12
    assert made(generator, 0) == records[0] != records[1]
