"""Levels in other people's formats: XSB, VGLC Mario and GVGAI zelda."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import pcgrl
from pcgrl import InputError, Level, get_problem, read_levels, write_levels
from pcgrl.levels.document import Document
from tests import plain_games
from tests.conftest import real_file

SOKOBAN = get_problem("sokoban")
BOARD = "  ####\n###  #\n#@$ .#\n######\n"
ROWS = ["######", "###--#", "#@$-.#", "######"]


def rows_in(tmp_path, problem, text, name="a.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return [level.rows for level in read_levels(problem, tmp_path / name)]


@pytest.mark.parametrize(
    "text",
    [
        BOARD,
        BOARD.replace("\n", "  \r\n"),
        "\ufeff" + BOARD.replace(" ", "-"),
        BOARD.replace(" ", "_"),
        "".join(f"    {line}\n" for line in BOARD.splitlines()),
        f"; Set #1 ...\n \n; 12\n'Duh!'\n{BOARD}Title: #1\nAuthor: A. B.\nSolution: RR\n",
        f"########\n\n#1\n{BOARD}\n...\n",
        f"12\n{BOARD}-------\n",
        f"{BOARD}Comment:\n####\n#@ #\n####\nComment-End:\n",
        f"Comment:\nit never ends\n\n{BOARD}",
        "2-4#|3#2-#|#@$-.#|6#\n",
        "2 4#\n3#2 #\n#@$ .#\n2(3#)\n",
        "* ####\n###  #\n#@$ .#\n######\n",  # decoration outside
        BOARD.replace(".#", ".#  ; push right"),
    ],
)
@pytest.mark.parametrize("name", ["a.xsb", "a.txt"])
def test_xsb_as_people_save_it(tmp_path, text, name):
    assert rows_in(tmp_path, "sokoban", text, name) == [ROWS]


def test_what_the_player_cannot_reach_is_solid(tmp_path):
    assert rows_in(tmp_path, "sokoban", "#######\n#@$.#*#\n#######") == [
        ["#######", "#@$.###", "#######"]
    ]


def test_a_plain_rectangle_keeps_every_cell(tmp_path):
    text = "-----\n@$-#.\n-----\n\nLevel 2\n-#$\n#@#\n.#-\n"
    assert rows_in(tmp_path, "sokoban", text) == [
        ["-----", "@$-#.", "-----"],
        ["-#$", "#@#", ".#-"],
    ]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("#####\n#@x.#\n#####\n", "unknown tile 'x' in column 3"),
        ("#####\n#@$.\n#####\n", "the outer wall is not closed: the player can leave at 4,1"),
        ("#####\n#@$.# start here\n#####\n", "unknown tile 's'"),
        ("-@$.\n---\n", "ragged rows"),
        ("; big\n99999999#|#@#\n", "limit of 65,536"),
        ("; big\n999(999(999(#)))@\n", "limit of 65,536"),
        ("; odd\n3(#|#@#\n", "not closed"),
        ("; 1 (pcgrl 2)\n" + BOARD, "from a newer pcgrl"),
    ],
)
def test_a_broken_level_is_reported_with_its_line_and_the_rest_are_checked(cli, broken, message):
    Path("a.xsb").write_text(f"{BOARD}\n{broken}\n{BOARD}")
    code, out, err = cli("check", "sokoban", "a.xsb")
    assert (code, out.count("playable in 2 moves")) == (2, 2)
    assert "a.xsb:7: " in err
    assert message in err


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 4), st.integers(1, 4)), elements=st.integers(0, 5))
)
def test_an_xsb_round_trip_is_exact_where_a_wall_is_added(tmp_path_factory, grid):
    path = tmp_path_factory.getbasetemp() / "round.xsb"
    grid[0, 0] = 2
    write_levels([Level(SOKOBAN, grid)] * 2, path, force=True)
    assert read_levels("sokoban", path) == [Level(SOKOBAN, grid)] * 2


@given(
    st.integers(0, 99), st.integers(0, 9), st.text("#@$.*+ -_|()0139;:\n\t\u0663\u00b2", max_size=8)
)
def test_damaged_xsb_gives_levels_or_messages(tmp_path_factory, at, cut, junk):
    path, text = tmp_path_factory.getbasetemp() / "damaged.xsb", f"{BOARD}\n2-4#|3#2-#|#@$-.#|6#\n"
    path.write_bytes((text[: at % len(text)] + junk + text[at % len(text) + cut :]).encode())
    results = pcgrl.check("sokoban", path)
    assert results
    assert all(result.level or result.reason for result in results)


def test_generated_xsb_has_a_wall_and_a_lurd_solution(cli):
    assert cli("generate", "sokoban", "-n", 3, "--seed", 0, "--out", "a.xsb").code == 0
    boards = [part.splitlines() for part in Path("a.xsb").read_text().split("\n\n") if "#" in part]
    assert len(boards) == 3
    for *rows, solution in boards:
        assert rows[0] == rows[-1] == "#######"
        assert plain_games.replay("sokoban", rows, solution.removeprefix("Solution: "))
    assert "3 meet the goal" in cli("check", "sokoban", "a.xsb").err
    assert cli("generate", "maze", "--out", "b.xsb")[::2] == (
        2, "error: .xsb holds sokoban levels, not maze\n"
    )  # fmt: skip


@pytest.mark.parametrize(
    ("problem", "before", "cell", "tile", "after"),
    [
        ("sokoban", f"; 1\n{BOARD}Solution: RR\n", (3, 2), 4, None),
        ("sokoban", BOARD, (2, 1), 0, "  ####\n##   #\n#@$ .#\n######\n"),
        ("sokoban", BOARD, (1, 1), 0, " #####\n# #  #\n#@$ .#\n######\n"),
        ("sokoban", "4#|#@ #|4#\n; end\n", (2, 1), 3, "####\n#@$#\n####\n; end\n"),
        ("sokoban", "###\n#@#\n###\n", (2, 1), 0, "#####\n#####\n##@ #\n#####\n#####\n"),
        ("sokoban", "####\n#@ # ; hi\n####\n", (2, 1), 3, "####\n#@$# ; hi\n####\n"),
        ("zelda", "wwww\nwA+g\n", (0, 0), 7, "2www\nwA+g\n"),
        ("smb", "-Q-<>\nxxb[]\nXXXXX\n", (0, 0), 3, "SQ-<>\nxxb[]\nXXXXX\n"),
    ],
)
def test_an_edit_is_saved_in_the_files_own_form(tmp_path, problem, before, cell, tile, after):
    path = tmp_path / "a.txt"
    path.write_text(before)
    document = Document(get_problem(problem), path)
    grid = document.levels[0].grid.copy()
    grid[cell[::-1]] = tile
    for _ in range(2):
        document.save([Level(get_problem(problem), grid)], path)
    # With a target too many there is no solution to give.
    assert path.read_text() == (after or "; 1\n  ####\n###  #\n#@$..#\n######\n")


def test_the_problem_and_the_characters_decide_the_legend(tmp_path):
    text = "World 1\n-oQ--\nBS-E-\nXX<>X\n\n-----\n\n.B?e\n#TT#\n"
    assert rows_in(tmp_path, "smb", text) == [[".c?..", "#B.e.", "##TT#"], [".B?e", "#TT#"]]
    assert rows_in(tmp_path, "zelda", "1\nwA+g\r\n.123") == [["#@kD", ".bxs"]]
    with pytest.raises(InputError, match=r"a.txt:2: unknown tile 'z' in column 2; VGLC Mario has"):
        rows_in(tmp_path, "smb", "----\n-z--\nXXXX\n")


@pytest.mark.parametrize(
    ("problem", "name", "expected"),
    [
        ("zelda", "gvgai_zelda/zelda_lvl0.txt", {"path_length": 23, "nearest_enemy": 7}),
        ("zelda", "gvgai_zelda/zelda_lvl1.txt", {"path_length": 31, "nearest_enemy": 7}),
        ("zelda", "gvgai_zelda/zelda_lvl2.txt", {"path_length": 30, "nearest_enemy": 11}),
        ("smb", "vglc_smb/mario-1-1.txt", {"solution_length": 203, "jumps": 13}),
        ("smb", "vglc_smb/mario-1-1_Annotated_Path.txt", {"solution_length": 203, "jumps": 13}),
        ("smb", "vglc_smb/mario-1-2.txt", {"solution_length": 158, "jumps": 1}),
        ("smb", "vglc_smb/mario-1-3.txt", {"solution_length": 151, "jumps": 13}),
        ("smb", "vglc_smb/mario-5-1.txt", {"solution_length": 199, "jumps": 11}),
    ],
)
def test_real_levels(problem, name, expected):
    (level,) = read_levels(problem, real_file(name))
    assert level.metrics.items() >= expected.items()


def test_microban_loads_and_its_lengths_are_the_fewest():
    levels = read_levels("sokoban", real_file("sokoban/microban_155.xsb"))
    with real_file("sokoban/microban_fewest_moves.csv").open() as file:
        fewest = {int(row["level"]): int(row["fewest_moves"]) for row in csv.DictReader(file)}
    assert len(levels) == 155
    assert {number: len(levels[number - 1].solution) for number in fewest} == fewest
    assert (
        len(read_levels("sokoban", real_file("sokoban/boxoban_unfiltered_test_000_first50.txt")))
        == 50
    )


@pytest.mark.slow
def test_microban_is_all_solved(cli):
    out = cli("check", "sokoban", real_file("sokoban/microban_155.xsb"), "--json").out
    records = [json.loads(line) for line in out.splitlines()]
    solved = [record for record in records if record["verdict"] == "playable"]
    assert len(solved) == 155
    assert all(plain_games.replay("sokoban", each["rows"], each["solution"]) for each in solved)
