"""What a guide sees of the designer's levels, and what it does to the search."""

import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Level, Range
from pcgrl.core.arrays import PLANE_ON, edge_cells
from pcgrl.core.design import SearchRequest
from pcgrl.engine import Task
from pcgrl.generation.stream import LevelStream
from pcgrl.models.guide import general_guide
from pcgrl.problems import get_problem
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding import inputs as seen
from tests.conftest import EXAMPLES

TILES = {
    "floor": {"char": "."},
    "wall": {"char": "#", "blocks": True},
    "hero": {"char": "@", "count": 1},
    "exit": {"char": "E", "count": 1},
    "lever": {"char": "l", "count": 1},
    "bars": {"char": "B", "count": 1, "toggled_by": "lever"},
}
METRICS = {
    "route": {"kind": "route", "through": ["hero", "exit"], "target": "30.."},
    "used": {"kind": "needs", "tiles": ["lever"]},
}


def traced(guidance, task, looks=0):
    trace = g.new_trace(task.size[::-1], len(task.problem.tiles), looks)
    return guidance._replace(trace=trace)


def first_look(game, grid):
    guidance = traced(general_guide().guidance, Task.create(game), 1)
    goal = game.goal(game.default_size) | {game.win_metric: Range(PLANE_ON)}
    locks = edge_cells(*grid.shape) & (game.border is not None)
    brief = SearchRequest(grid.copy(), locks, goal, 0, guidance=guidance)
    list(game.designer.search(brief))
    trace = guidance.trace
    return trace.maps[0].reshape(*grid.shape, -1), trace.traits[0] / PLANE_ON, trace.numbers[0]


def drawn(plane):
    return ["".join("x" if value else "." for value in row) for row in plane]


def test_it_sees_a_drawn_level_as_a_person_would():
    game = pcgrl.define(size="9x4", tiles=TILES, metrics=METRICS)
    rows = ["@..#..###", "........#", "#l.#..###", "##E#####B"]
    planes, traits, numbers = first_look(game, Level.from_rows(game, rows).grid)
    assert drawn(planes[..., seen.REACHED]) == ["xxx.xx...", "xxxxxxxx.", ".xx.xx...", "..x......"]
    assert planes[1, :7, seen.DISTANCE].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert drawn(planes[..., seen.END])[1] == ".......x."  # the furthest floor
    assert drawn(planes[..., seen.CUT])[1] == "..xxxxxx."  # by the top row, one gets round 1,1
    assert (numbers[seen.UNMET], numbers[seen.MET]) == (0.5, 0)
    assert traits[:, seen.IS_PLAYER].tolist() == [0, 0, 1, 0, 0, 0]
    assert (planes[0, 0, seen.PLANES :] == traits[2] * PLANE_ON).all()


def test_it_finds_out_which_tiles_a_need_turns_on_from_the_rules_alone():
    game = get_problem(EXAMPLES / "tomb.py")
    grid = pcgrl.generate(game, 1, seed=0, method="search")[0].grid
    _, traits, _ = first_look(game, grid)
    names = np.array([tile.name for tile in game.tiles])
    is_tied = traits[:, [seen.OF_MET, seen.OF_UNMET]].max(axis=1) > 0.7
    assert names[is_tied].tolist() == ["block", "plate", "gate", "teleporter"]
    assert names[traits[:, seen.IS_ENTERED] < 0.5].tolist() == ["wall", "gate"]
    assert names[traits[:, seen.OF_CARRIED] > 0.7].tolist() == ["block", "plate", "gate"]


def test_it_tells_a_door_from_its_key_and_knows_when_they_make_no_difference():
    game = pcgrl.define(size="12x8", tiles=TILES, metrics=METRICS)
    for lever, is_idle in (("#l########.#", False), ("#########l##", True)):
        rows = ["@....B.....E", lever, *["############"] * 6]
        rows[0] = "@....B..#..E" if is_idle else rows[0]
        _, traits, _ = first_look(game, Level.from_rows(game, rows).grid)
        assert (traits[:, [seen.OF_MET, seen.OF_UNMET]].max(axis=1) > 0.7).tolist()[4:] == [1, 1]
        assert (traits[4:, seen.IS_ENTERED] > 0.5).tolist() == [True, False]
        assert (traits[4:, seen.OF_IDLE] > 0.7).tolist() == [is_idle] * 2


def made(task, guidance, count, method="guided"):
    options = {"method": method, "guidance": guidance, "trace": traced(guidance, task).trace}
    levels = list(LevelStream(task, None, count, source="", **options))
    return levels, options["trace"].counts[g.CALLS]


def test_a_trace_only_counts_what_search_does():
    task, guidance = Task.create(EXAMPLES / "tomb.py", starts="generate"), general_guide().guidance
    plain, calls = made(task, guidance, 3, "search")
    assert plain == pcgrl.generate(task.problem, 3, seed=0, method="search")
    assert calls > 3
    assert plain != made(task, guidance, 3)[0] == made(task, guidance, 3)[0]


def test_the_record_names_the_guide_only_where_it_chose():
    game = EXAMPLES / "tomb.py"
    for method, name in (("auto", "designer"), ("guided", "guided"), ("search", "designer")):
        assert pcgrl.generate(game, 1, seed=0, method=method)[0].details["method"] == name


def test_a_game_with_no_designer_gets_the_general_one():
    plain = {name: TILES[name] for name in ("floor", "wall", "hero", "exit")}
    game = pcgrl.define(size="12x8", tiles=plain, metrics={"route": METRICS["route"]})
    (level,) = pcgrl.generate(game, 1, seed=0, method="guided")
    assert not game.designer
    assert level.details["method"] == "guided"
    assert len(level.solution) >= 30


def test_a_game_with_no_way_to_win_is_refused():
    game = pcgrl.define(
        size="6x6", tiles={name: TILES[name] for name in ("floor", "wall")},
        metrics={"regions": {"kind": "regions"}},
    )  # fmt: skip
    with pytest.raises(InputError, match="a game with walls and a way to win"):
        pcgrl.generate(game, 1, method="guided")
