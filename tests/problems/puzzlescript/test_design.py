"""The kernels that make a PuzzleScript level, with a guide and without."""

import numpy as np
import pytest

import pcgrl
from pcgrl import Level, Range
from pcgrl.core.design import SearchRequest
from pcgrl.models.guide_network import guidance_of, weight_shapes
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding import inputs as seen
from pcgrl.training.guiding.puzzles import drawn_puzzle
from tests.problems.puzzlescript.sources import MAGNETS, PULL_LINE, fewest_magnet_moves, source

GOAL = {"solution_length": Range(12), "ingot": Range(1, 2), "unpaired": Range(0, 0)}
GOAL |= {"player": Range(1, 1), "unneeded_rules": Range(0, 0)}


def designed(problem, goal, **asked):
    grid = np.full((6, 7), problem.border, np.uint8)
    request = SearchRequest(grid, np.zeros(grid.shape, bool), goal, 0, **asked)
    list(problem.designer.search(request))
    return Level(problem, grid)


def test_slices_do_not_change_the_level(monkeypatch):
    problem = pcgrl.get_problem(MAGNETS).asked_for(needs=[PULL_LINE])
    usual = designed(problem, GOAL)
    monkeypatch.setattr("pcgrl.problems.puzzlescript.design._SLICE", 1)
    assert designed(problem, GOAL) == usual
    assert fewest_magnet_moves(usual.rows) >= 12


def test_a_guide_chooses_the_edits_and_its_tries_are_recorded():
    problem = pcgrl.get_problem(MAGNETS).asked_for(needs=[PULL_LINE])
    chance, trace = np.random.default_rng(0), g.new_trace((6, 7), len(problem.tiles), 500)
    weights = {k: np.float32(chance.normal(0, 0.02, v)) for k, v in weight_shapes().items()}
    level = designed(problem, GOAL, guidance=guidance_of(weights)._replace(trace=trace))
    assert fewest_magnet_moves(level.rows) >= 12
    assert fewest_magnet_moves(level.rows, pulls=False) is None
    looks, tries, changes = trace.counts[: g.CALLS]
    assert trace.tries[:tries, g.OUTCOME].tolist().index(g.GOOD) == tries - 1
    assert trace.tries[:tries, g.CHANGES].sum() == changes
    assert (trace.changes[:changes, g.OLD] != trace.changes[:changes, g.NEW]).all()
    traits = dict(zip((tile.char for tile in problem.tiles), trace.traits[0] > 0, strict=True))
    kinds = seen.IS_SOLID, seen.IS_CARRIED, seen.IS_EXIT, seen.IS_PLAYER
    holders = [{char for char in traits if traits[char][kind]} for kind in kinds]
    assert holders == [{*"#I@"}, {*"I@"}, {*"O@"}, {"P"}]
    cells = trace.maps[:looks].reshape(looks, 6 * 7, -1) > 0
    for plane in (seen.ROUTE, seen.DISTANCE, seen.STATES, seen.TRAFFIC, seen.END):
        assert cells[..., plane].any()
        assert not (cells[..., plane] & cells[..., seen.LOCKED]).any()


def test_a_need_holds_in_a_game_with_checkpoints(tmp_path):
    rules = (
        "[ > Player | A ] -> [ > Player | ]\n"
        "late [ Player Mist ] [ A ] -> [ Player ] [ B ] checkpoint"
    )
    own = "#######/#pm.a.#/#######"
    text = source(rules, own, prelude="run_rules_on_level_start", win="no A")
    (tmp_path / "game.txt").write_text(text)
    line = text.splitlines().index(rules.splitlines()[0]) + 1
    (level,) = pcgrl.generate(tmp_path / "game.txt", seed=0, size="6x5", needs=line)
    game = pcgrl.load_puzzlescript(tmp_path / "game.txt")
    assert game.restart_key_matters
    assert game.solve([row.lower() for row in level.rows], without=[line]).status == "unplayable"


@pytest.mark.parametrize("seed", [6, 8, 10])
def test_a_drawn_game_has_levels(seed):
    problem = drawn_puzzle(seed)
    (level,) = pcgrl.generate(problem, seed=0, time=60)
    assert len(level.solution) >= problem.metrics[0].target.low >= 8
    assert drawn_puzzle(seed).record() == problem.record()
