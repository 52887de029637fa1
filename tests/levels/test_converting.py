"""`pcgrl convert`."""

import json
import shutil
from pathlib import Path

import pytest

import pcgrl
from pcgrl import Level, get_problem, read_levels
from tests.conftest import files_under
from tests.tiled import CASES

LEVEL = Level.from_rows(get_problem("sokoban"), "##### #@$.# #####")
FORMATS = ["txt", "xsb", "sok", "csv", "jsonl", "npy", "tmx", "tmj", "ldtk"]


@pytest.mark.parametrize("source", FORMATS)
def test_every_format_converts_to_every_other(cli, source):
    pcgrl.write_levels(LEVEL, f"a.{source}")
    for target in FORMATS:
        assert cli("convert", "sokoban", f"a.{source}", "--out", f"b.{target}").code == 0
        assert read_levels("sokoban", f"b.{target}") == [LEVEL]


def test_it_says_what_is_lost_and_only_that(cli):
    record = {"format_version": 1, "rows": ["..#", "#.."], "locked": [[0, 0]], "author": "me"}
    Path("a.jsonl").write_text(json.dumps(record))
    said = cli("convert", "maze", "a.jsonl", "--out", "a.txt").err
    assert ("locked cells" in said, "keys author" in said, "targets" in said) == (True, True, False)
    assert pcgrl.convert("maze", "a.txt", out="b.csv").lost == []
    Path("b.txt").write_text("The first\n..#\n#..\n")
    assert "titles" in pcgrl.convert("maze", "b.txt", out="c.csv").lost[0]
    assert "read back" in cli("convert", "maze", "a.txt", "--out", "a.png").err


def test_a_map_keeps_its_other_layers_in_the_other_tiled_format(cli):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)
    old = [each["name"] for each in json.loads(Path("three-layers.tmj").read_text())["layers"]]
    assert pcgrl.convert("game.toml", "three-layers.tmj", out="a.tmx").lost == []
    assert all(f'name="{name}"' in Path("a.tmx").read_text() for name in old)
    assert "decoration" in pcgrl.convert("game.toml", "a.tmx", out="a.txt").lost[0]


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        ("..\n..\n\n.x\n..\n", "b.jsonl", "a.txt:4: unknown tile"),
        ("..\n..\n\n...\n...\n", "b.npy", "the same size"),
        ("..\n..\n\n.#\n..\n", "b.tmx", "--format tmx"),
        ("..\n..\n", "b.xsb", "holds sokoban levels"),
    ],
)
def test_a_refusal_writes_nothing(cli, tmp_path, text, out, message):
    Path("a.txt").write_text(text)
    before, result = files_under(tmp_path), cli("convert", "maze", "a.txt", "--out", out)
    assert (result.code, message in result.err, files_under(tmp_path)) == (2, True, before)
