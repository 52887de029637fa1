"""The designer that knows no mechanic. Plain searches judge its levels."""

import runpy

import numpy as np
import pytest

import pcgrl
from pcgrl import Level, Tile
from pcgrl.core.design import SearchRequest
from pcgrl.generation.propose import drawing
from pcgrl.problems.design import attempt as a
from pcgrl.problems.design import designer, holding, planning
from pcgrl.problems.solving.explorer import new_space
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.solving.searching import WIN
from tests.conftest import EXAMPLES, SHARED
from tests.problems.custom.test_own_rules import fewest, plain_metrics

TOMB, SLOW = EXAMPLES / "tomb.py", pytest.mark.slow
KEYS = {"size": "14x10", "border": "wall"}
TILES = {"floor": {"char": "."}, "wall": {"char": "#", "blocks": True}}
TILES |= {name: {"char": char, "count": 1} for name, char in (("hero", "@"), ("exit", "E"))}
ICE = TILES | {"ice": {"char": "_", "slippery": True}}
SLIDES = {"kind": "uses", "tiles": ["ice"], "target": "3.."}


def route(target, *stops):
    return {"kind": "route", "through": ["hero", *stops, "exit"], "target": target}


@pytest.fixture(scope="module")
def tombs():
    return pcgrl.generate(TOMB, 24, seed=1)


def test_tombs_need_both_mechanics(tombs):
    rules = runpy.run_path(str(TOMB))
    for level in tombs[:6]:
        moves, needs, _ = plain_metrics(rules, level.grid)
        assert moves >= 35
        assert needs == 2


def test_a_seed_keeps_its_levels(tombs):
    assert pcgrl.generate(TOMB, 3, seed=1) == tombs[:3]


def test_levels_do_not_depend_on_where_the_kernel_pauses(tombs, monkeypatch):
    monkeypatch.setattr(designer, "_SLICE", 777)
    assert pcgrl.generate(TOMB, 6, seed=1) == tombs[:6]


def test_the_kernel_starts_again_as_python_would(monkeypatch):
    def levels():
        return pcgrl.generate(TOMB, 6, seed=2, targets={"moves": "55.."})

    drawn, draw = [], drawing.drawn_start
    monkeypatch.setattr(drawing, "drawn_start", lambda *given: drawn.append(1) or draw(*given))
    by_kernel = levels()
    assert not drawn
    monkeypatch.setattr(drawing, "LaidOut", lambda in_python, *_: in_python)
    assert levels() == by_kernel
    assert drawn


@pytest.mark.parametrize("game", ["tomb.py", "tomb.toml", pytest.param("summit.toml", marks=SLOW)])
def test_the_kernel_counts_only_the_metric_that_is_aimed_at(game):
    base = pcgrl.get_problem(EXAMPLES / game)
    tiles = ["spikes", "hero"] if base.side_view else ["teleporter", "arrow", "plate", "hero"]
    kinds = ["reachable", "detour", "in_doorway", "count"]
    tables = {f"of_{kind}": {"kind": kind, "tiles": tiles} for kind in kinds}
    kinds = ["dead_ends", "regions", *["jumps"] * base.side_view]
    game = pcgrl.extend(base, "more", tables | {f"of_{kind}": {"kind": kind} for kind in kinds})
    rules, space = compiled_rules(game), new_space(200_000, 16, 1000)
    planner, rng = planning.planner_for(game, game.default_size[::-1]), np.random.default_rng(0)
    for level in pcgrl.generate(base, 3, seed=1):
        for _ in range(4):
            grid = level.grid.copy()
            grid[(grid == base.floor) & (rng.random(grid.shape) < 0.03)] = 1
            has_a_win = rules.plays(grid, WIN).can_win
            for metric in game.metrics[len(base.metrics) :] if has_a_win else ():
                brief = SearchRequest(grid, grid < 0, {metric.name: pcgrl.Range(-9, -9)}, 0)
                ours, theirs = (planner.planned(brief, np.zeros(1, "u8"), 1)[1] for _ in range(2))
                ours.misses[:] = theirs.misses[:] = 0
                holding.measure(ours.tables[a.MISS], grid, space, ours)
                holding.measure_in_python(game, [game.metrics.index(metric)], grid, theirs, 0)
                assert ours.misses[0] == theirs.misses[0] > 0
                assert ours.faults.tolist() == theirs.faults.tolist()


def test_landmarks_vary_and_hazards_lie_by_the_route(tombs):
    grids, numbers = np.array([level.grid for level in tombs]), tombs[0].problem.tile_numbers
    assert max((grids == numbers[char]).mean(axis=0).max() for char in "@EBpG") < 0.2
    gaps = [
        abs(np.array(level.verdict.solution.cells) - (x, y)).max(axis=1).min()
        for level in tombs
        for y, x in np.argwhere(level.grid == numbers["b"])
    ]
    assert np.mean(np.array(gaps) <= 1) > 0.7
    twins = [np.ptp(np.argwhere(grid == numbers["T"]), axis=0).sum() for grid in grids]
    assert min(twins) > 2


def test_kept_cells_stay():
    keep = [["~"] * 20 for _ in range(14)]
    keep[2][3], keep[7][9], keep[11][16] = "@#E"
    for level in pcgrl.generate(TOMB, 2, keep=list(map("".join, keep))):
        assert (level.rows[2][3], level.rows[7][9], level.rows[11][16]) == ("@", "#", "E")
        assert level.goal_met


def test_it_meets_what_its_loop_does_not_know():
    gem = {"gem": {"char": "o", "count": 1, "collect": True}}
    metrics = {"route": route("16..24", "gem"), "slides": SLIDES, "mirror": {"kind": "symmetry"}}
    metrics |= {"stuck": {"kind": "dead_ends"}, "parts": {"kind": "regions"}}
    for level in pcgrl.generate(pcgrl.define(**KEYS, tiles=ICE | gem, metrics=metrics), 3):
        walls = level.grid == 1
        assert np.array_equal(walls, walls[:, ::-1])
        assert 16 <= len(level.solution) <= 24
        assert (level.metrics["stuck"], level.metrics["slides"] >= 3) == (0, True)


def needing(tool, tiles, **keys):
    metrics = {"route": route("14.."), "tools": {"kind": "needs", "tiles": [tool]}}
    game = pcgrl.define(**KEYS, **keys, tiles=TILES | tiles, metrics=metrics)
    levels = pcgrl.generate(game, 6, seed=0)
    assert len(levels) == 6
    return game, map(str, levels)


def test_a_potion_is_needed():
    tiles = {"fire": {"char": "^", "count": "3..5", "damage": 1}}
    tiles["potion"] = {"char": "+", "count": 1, "heal": 2, "collect": True}
    tiles["ice"] = ICE["ice"]
    game, texts = needing("potion", tiles, health=3)
    for text in texts:
        assert Level.from_rows(game, text.replace("+", ".")).verdict.status == "unplayable"


def test_gates_that_play_no_part_are_cleared():
    tiles = {"lever": {"char": "l", "count": 1}}
    tiles["gate"] = {"char": "G", "count": "1..4", "toggled_by": "lever"}
    game, texts = needing("lever", tiles)
    for text in texts:
        for gate in (at for at, char in enumerate(text) if char == "G"):
            assert not Level.from_rows(game, f"{text[:gate]}.{text[gate + 1 :]}").goal_met


class Clocked(pcgrl.Game):
    """No play ends, and no position comes twice."""

    name, default_size, state_cap = "clocked", pcgrl.Size(6, 5), 200
    tiles = (Tile("floor", "."), Tile("wall", "#", solid=True), Tile("player", "@", unique=True))
    metrics = (pcgrl.Metric("solution_length", pcgrl.Range(9)),)

    def measure_grid(self, grid):
        return {}

    def begin(self, grid):
        return pcgrl.PlayState(*self.only(grid, 2), memory=(0,))

    def move(self, grid, state, move):
        return state._replace(memory=(4 * state.memory[0] + "lrud".index(move) + 1,))


def test_a_game_that_measures_its_own_win_keeps_plain_search():
    class Counted(Clocked):
        def measure_grid(self, grid):
            return {"solution_length": int(grid.sum())}

    assert Clocked().designer is not None
    assert Counted().designer is None


def test_a_goal_out_of_reach_ends_early_and_says_why(monkeypatch):
    monkeypatch.setattr(planning, "_WORK", 50_000)
    monkeypatch.setattr(planning, "_WORK_PER_CELL", 0)
    stream = pcgrl.api.stream_levels(Clocked(), 1, time=20)
    assert list(stream) == []
    assert "gave up" in stream.shortfall
    assert "missed solution_length=9.." in stream.shortfall
    assert "states: try a smaller --size" in stream.shortfall


@pytest.mark.slow
def test_a_side_view_game_gets_levels_that_need_its_moves():
    rules = runpy.run_path(str(EXAMPLES / "dash.py"))
    for level in pcgrl.generate(rules["problem"], 4):
        assert plain_metrics(rules, level.grid)[:2] == (len(level.solution), 2)
        assert fewest(rules, level.grid, (True, True)) >= 35


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least", "needs"), [("hook.py", 30, 2), ("twin.py", 45, 1)])
def test_a_guide_makes_good_levels_of_mechanics_that_it_never_saw(name, least, needs):
    rules = runpy.run_path(str(EXAMPLES / name))
    for level in pcgrl.generate(rules["problem"], 6, method="guided", seed=0):
        assert fewest(rules, level.grid, (True,) * needs) == len(level.solution) >= least
        for off in range(needs):
            assert fewest(rules, level.grid, [each != off for each in range(needs)]) is None


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared games")
@pytest.mark.parametrize("name", ["tomb.py", "dash.py"])
def test_games_in_plain_python_get_a_level(name):
    (level,) = pcgrl.generate(SHARED / "wishes" / name, 1, time="10m")
    assert level.problem.replay(level.grid, level.solution)[-1].outcome == "won"
    assert len(level.solution) >= 35


def test_an_exact_count_in_a_users_rules_holds_at_every_size():
    (level,) = pcgrl.generate(TOMB, 1, size="12x9", seed=0)
    assert "".join(level.rows).count("T") == 2
