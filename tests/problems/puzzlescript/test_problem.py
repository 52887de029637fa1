"""A PuzzleScript game in the commands."""

import itertools
import json

import numpy as np
import pytest

import pcgrl
from pcgrl import Level, Metric, Range, Size
from pcgrl.drawing.frames import draw_board, draw_level
from pcgrl.levels.document import Document
from pcgrl.viewer.app import App
from pcgrl.viewer.screens.play import PlayScreen
from tests.conftest import TINY
from tests.problems.puzzlescript.sources import MAGNETS, PULL_LINE, fewest_magnet_moves, source

EASY = {"size": "6x6", "seed": 0}


def test_check_solves_the_games_own_levels(cli):
    result = cli("check", MAGNETS, "--json")
    records = [json.loads(line) for line in result.out.splitlines()]
    assert (result.code, len(records)) == (0, 3)
    for record, level in zip(records, pcgrl.read_levels(MAGNETS, MAGNETS), strict=True):
        assert record["metrics"]["solution_length"] == fewest_magnet_moves(level.rows)


def test_what_is_inferred():
    problem = pcgrl.get_problem(MAGNETS)
    assert (problem.default_size, problem.tiles[problem.border].char) == (Size(8, 6), "#")
    assert {tile.char for tile in problem.tiles} == set(".#PIO@")
    goal = problem.goal(problem.default_size)
    assert (goal["player"], goal["ingot"]) == (Range(1, 1), Range(2, 4))
    assert goal["unpaired"] == Range(0, 0)


def test_a_game_whose_only_win_comes_with_a_message(cli, tmp_path):
    (tmp_path / "game.txt").write_text(source("late [ Player T ] -> win message Well done", "p.t"))
    checked, made = cli("check", "game.txt"), cli("generate", "game.txt", "--out", "new.txt")
    assert (checked.code, made.code) == (1, 2)
    assert "line 39: PuzzleScript drops a `win`" in checked.out
    assert "line 39: PuzzleScript drops a `win`" in made.err


EAT = "[ > Player | A ] -> [ > Player | ]"
RING = "aaaaa/a...a/a.p.a/a...a/aaaaa"


@pytest.mark.parametrize(
    ("rules", "win", "border"),
    [
        (EAT, "no A", None),
        (EAT, "no Box", None),
        (EAT, "all A on T", None),
        (f"{EAT}\nlate [ Mist ] -> [ ]\nlate [ A ] -> [ A Mist ]", "no Mist", None),
        (f"{EAT}\n[ Player ] -> [ Player T ]\nlate [ A ] [ T ] -> [ A ] [ ]", "some T", None),
        (EAT, "some Player on T", "a"),  # a wall that can be broken, and need not be
        (EAT, "no A on T\nall T on A", "a"),
        ("[ Player ] [ no B ] -> [ Player ] [ no B ]", "some Player on T", "a"),
    ],
)
def test_the_border_is_never_what_must_be_cleared(rules, win, border, tmp_path):
    (tmp_path / "game.txt").write_text(source(rules, RING, win=win))
    problem = pcgrl.get_problem(tmp_path / "game.txt")
    assert (None if problem.border is None else problem.tiles[problem.border].char) == border
    assert problem.metrics_added == ({} if border else {2: ("a",)})  # older models did not count it


def test_levels_of_a_game_whose_edge_must_be_cleared(tmp_path):
    (tmp_path / "game.txt").write_text(source(EAT, "aaaaaaaa/" * 5 + "aaapaaaa", win="no A"))
    (level,) = pcgrl.generate(tmp_path / "game.txt", seed=0)
    assert 3 <= str(level).lower().count("a") <= len(level.solution)


def test_fittings_stay_where_the_author_put_them(tmp_path):
    own = ["#" * 12, "#mmmmmmmmmm#", *["#" * 12] * 5, "#p.#..t....#", "#..........#", "#" * 12]
    (tmp_path / "game.txt").write_text(source("", "/".join(own), win="some Player on T"))
    (level,) = pcgrl.generate(tmp_path / "game.txt", seed=0, targets={"solution_length": "3..4"})
    rows = [row.lower() for row in level.rows]
    assert rows[1] == own[1]  # so short a win cannot touch them all
    assert sum(a != b for a, b in zip("".join(rows), "".join(own), strict=True)) >= 4
    assert level.solution != pcgrl.load_puzzlescript(tmp_path / "game.txt").solve(0).moves


def test_rooms_are_carved_from_a_border_that_rules_can_break(tmp_path):
    own = "#########/#p.##...#/#..##.t.#/#.......#/#########"
    text = source("[ action Player | Wall ] -> [ Player | ]", own, win="some Player on T")
    (tmp_path / "game.txt").write_text(text)
    problem = pcgrl.get_problem(tmp_path / "game.txt")
    assert problem.border not in problem.style.walls
    assert problem.style.room_walls[0] == problem.border


def test_an_extended_game_keeps_its_designer_and_its_options(tmp_path):
    def walls_in_row_two(grid):
        return int((grid[2] == plain.border).sum())

    plain = pcgrl.get_problem(MAGNETS)
    problem = pcgrl.extend(MAGNETS, "yard", {Metric("in_row_two", Range(4, 4)): walls_in_row_two})
    assert problem.inferred(Size(6, 6), {}) == plain.inferred(Size(6, 6), {})
    assert len(pcgrl.check(problem)) == 3
    asked = {"targets": {"solution_length": "10..", "ingot": "1..2"}, "needs": PULL_LINE}
    for level in pcgrl.generate(problem, 2, **asked, **EASY):
        assert level.details["method"] == "designer"
        assert level.rows[2].count("#") == 4
        assert fewest_magnet_moves(level.rows) >= 10
        assert fewest_magnet_moves(level.rows, pulls=False) is None
    stored = pcgrl.problems.problem_from_record("yard", level.problem.record())
    assert stored.base.needs == (PULL_LINE,)


def test_an_extended_game_loads_from_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("pcgrl.problems.puzzlescript.puzzle_rules._STATES_PER_EDIT", 2)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "game.txt").write_text(source("", "p../..t", win="some Arrived", legend="~ = B"))
    (tmp_path / "mine.py").write_text(
        "import pcgrl\n"
        "problem = pcgrl.extend('game.txt', 'mine', {pcgrl.Metric('rows', pcgrl.Range(2)): len})"
    )
    level = Level.from_rows(pcgrl.get_problem(tmp_path / "mine.py"), "p.. ..t")
    assert (level.metrics["solution_length"], level.metrics["rows"]) == (3, 2)


def test_levels_need_the_rule_and_hold_nothing_idle(cli, tmp_path):
    result = cli(
        "generate", MAGNETS, "-n", 3, "--size", "6x6", "--seed", 0, "--needs", PULL_LINE,
        "--target", "solution_length=12..", "--target", "ingot=1..3",
        "--format", "puzzlescript", "--out", "more.txt",
    )  # fmt: skip
    assert result.code == 0
    assert "Size 6x6 (--size) and border # (--border)" in result.err
    levels = pcgrl.read_levels(MAGNETS, tmp_path / "more.txt")[3:]
    assert len(set(levels)) == 3
    for level in levels:
        moves, text = fewest_magnet_moves(level.rows), str(level)
        assert moves >= 12
        assert fewest_magnet_moves(level.rows, pulls=False) is None
        places = {c: [at for at, char in enumerate(text) if char == c] for c in "IO@"}
        for gone in [*itertools.product(places["I"], places["O"]), *zip(places["@"], strict=True)]:
            rows = "".join("." if at in gone else char for at, char in enumerate(text)).split()
            is_spare = fewest_magnet_moves(rows) == moves
            assert not is_spare or fewest_magnet_moves(rows, pulls=False)


def test_check_tells_whether_a_rule_is_needed():
    problem = pcgrl.get_problem(MAGNETS)
    levels = [Level.from_rows(problem, rows) for rows in ("P.OI", "PIO.")]
    results = pcgrl.check(problem, levels, needs=PULL_LINE)
    assert [each.level.metrics["unneeded_rules"] for each in results] == [0, 1]


def test_ramp_apart_and_border():
    ramp = pcgrl.generate(MAGNETS, 3, ramp={"solution_length": "6..14"}, **EASY)
    assert [fewest_magnet_moves(level.rows) for level in ramp] == [6, 10, 14]
    options = {"targets": {"solution_length": "5.."}, "border": "none", **EASY}
    apart = pcgrl.generate(MAGNETS, 4, apart=0.5, **options)
    assert min((a.grid != b.grid).mean() for a, b in itertools.combinations(apart, 2)) >= 0.5
    assert apart == pcgrl.generate(MAGNETS, 4, apart=0.5, **options)


def test_a_model_carries_its_game(tmp_path):
    path = tmp_path / "game.txt"
    path.write_bytes(MAGNETS.read_bytes())
    asked = {"size": "5x5", "targets": {"solution_length": "3.."}, "needs": PULL_LINE}
    run = pcgrl.train(path, steps=64, out=tmp_path / "run", settings=TINY, **asked).path
    path.unlink()
    assert pcgrl.evaluate(run, episodes=2, baselines=False)["episodes"] == 2
    (level,) = pcgrl.generate(run, seed=0)
    assert fewest_magnet_moves(level.rows) >= 3
    assert fewest_magnet_moves(level.rows, pulls=False) is None


def test_play_shows_the_games_own_sprites():
    level = Level.from_rows(pcgrl.get_problem(MAGNETS), "PO.I")
    assert np.asarray(draw_level(level, 5))[4, 2].tolist() == [0xE0, 0x48, 0x48]
    screen = PlayScreen(level)
    App(screen)
    screen.stepping = True
    screen._queue("r")  # no character stands for the player on a plate
    picture = np.asarray(draw_board(screen.scene().picture, 5))
    assert picture[4, 5:8].tolist() == [[0xE0, 0xA0, 0x30], [0xE0, 0x48, 0x48], [0xE0, 0x48, 0x48]]
    for move in "lxx":
        screen._queue(move)
    assert screen.state.outcome == "won"


def test_the_editor_rewrites_one_level_of_a_source(tmp_path):
    path = tmp_path / "game.txt"
    text = MAGNETS.read_text().replace("#P.#O.#", "  #P.#O.# (start)\n(a note)")
    path.write_text(text)
    problem = pcgrl.get_problem(path)
    document = Document(problem, path)
    edited = Level.from_rows(problem, str(document.levels[0]).replace("P.", ".P"))
    document.save([edited, None, None], path)
    assert path.read_text() == text.replace("#P.#O.#", "#.P#O.#")


def test_many_characters_and_any_number_of_players(tmp_path):
    chars = [chr(0x4E00 + number) for number in range(80)]
    legend = "\n".join(f"{char} = Wall" for char in chars)
    level = f"pt{''.join(chars)}//ppt//.t"
    path = tmp_path / "big.txt"
    path.write_text(source(level=level, legend=legend, win="all T on Player"), encoding="utf-8")
    results = pcgrl.check(path)
    assert [each.level.solution for each in results] == ["r", "r", None]
    assert results[0].level.problem.placeable_count == 32


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MAGNETS, "--needs", "3"), "no rule on line 3; there are rules on 80, 81"),
        ((MAGNETS, "--needs", "pull"), "number of a rule's line"),
        ((MAGNETS, "--border", "?"), "unknown border"),
        (("maze", "--needs", "3"), "is for PuzzleScript games"),
        (("maze", "--format", "puzzlescript"), "not a PuzzleScript game"),
        (("absent.txt",), "cannot read absent.txt"),
    ],
)
def test_bad_requests(cli, arguments, message):
    result = cli("generate", *arguments, "--out", "more.txt")
    assert result.code == 2
    assert message in result.err


def test_evaluate_tells_a_pipe_how_far_it_is(cli, monkeypatch):
    monkeypatch.setattr("pcgrl.evaluation.progress._SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr("pcgrl.cli.console._LOG_SECONDS", 0)
    easy = ("--size", "5x5", "--target", "solution_length=0..", "--target", "ingot=1")
    result = cli("evaluate", MAGNETS, *easy, "--episodes", 4, "--no-baselines", "--json")
    assert json.loads(result.out)["episodes"] == 4
    assert result.err.splitlines()[-1] == "100%  search: 4 of 4 episodes"
