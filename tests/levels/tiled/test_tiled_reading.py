"""Tiled's maps and CSV files are read as Tiled, or a spreadsheet, shows them."""

import json
import random
import shutil
from pathlib import Path

import pytest

from pcgrl import InputError, Level, get_problem, read_levels, with_tileset, write_levels
from pcgrl.viewer.screens.workspace import Workspace
from tests.tiled import (
    CASES,
    DECOR,
    TILES,
    changed_set,
    drawn_rows,
    layer,
    objects,
    run_tiled,
    write_map,
)

GAME = get_problem(CASES / "game.toml")
FLOOR = layer(".... ....", name="floor")
LISTED = [json.loads(line) for line in (CASES / "tiled-cases.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def among_the_cases(tmp_path, monkeypatch):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def rows_of(path, *options, game=GAME, **more):
    levels = read_levels(with_tileset(game, *options, **more), path)
    return " / ".join(" ".join(level.rows) for level in levels)


@pytest.mark.parametrize("case", LISTED, ids=lambda case: case["case"])
def test_a_listed_case(cli, case):
    result = cli(*case["args"])
    if "exit" in case:
        assert (result.code, case["mentions"] in result.err) == (case["exit"], True)
        return
    records = [json.loads(line) for line in result.out.splitlines()]
    assert [each["verdict"] for each in records] == case["verdicts"]
    assert "rows" not in case or [each["rows"] for each in records] == case["rows"]
    assert "warning" not in result.err


@pytest.mark.parametrize(
    ("parts", "rows"),
    [
        ([layer("^^^^ ####"), layer("_.__ __@_")], "^.^^ ##@#"),
        ([FLOOR, layer("#___ ____", 'offsetx="32" offsety="14"')], ".... ..#."),
        ([FLOOR, layer("#___ ____", 'x="1"')], ".#.. ...."),
        ([FLOOR, layer("#### ####", 'opacity="0"')], ".... ...."),
        ([FLOOR, layer("#### ####", 'tintcolor="#00ffffff"')], ".... ...."),
        ([layer("dddd dddd", 'parallaxx="0.5"'), layer("#___ ____")], "#... ...."),
        (['<group offsetx="8">', layer("#___ ____"), objects('gid="3" x="16" y="16"'), "</group>"],
         "#@.. ...."),
        ([FLOOR, objects('gid="6" y="16" visible="0"', 'gid="6" y="32" opacity="0"')], ".... ...."),
        ([objects('gid="6" y="16"', 'type="key" x="16"'), FLOOR], ".k.. ...."),
        ([FLOOR, objects('type="wall" x="16" width="48" height="16"')], ".### ...."),
        ([FLOOR, objects('type="wall" x="22" width="3" height="32"')], ".#.. .#.."),
        ([FLOOR, objects('gid="6" x="16" width="32" height="16" rotation="90"')], ".^.. .^.."),
        ([FLOOR, objects('gid="3" y="32" width="16" height="32"')], ".... @..."),
        ([FLOOR, objects('gid="2147483651" y="16"', 'gid="3" x="-16" y="16"')], "@... ...."),
        ([FLOOR, objects('<object type="key"><polygon points="34,2 46,2 40,12"/></object>')],
         "..k. ...."),
        ([FLOOR, objects('<object name="exit"><text>exit</text></object>')], ".... ...."),
        ([FLOOR, objects('name="exit" gid="6" y="16"', 'name="exit" x="16"')], "^E.. ...."),
        ([FLOOR, objects('template="templates/hero.tx" gid="4" y="16"')], "k... ...."),
        ([FLOOR, objects('template="templates/lava.tj" width="32" height="16" y="16"')],
         "^^.. ...."),
        ([FLOOR, objects('template="templates/exit-zone.tx" class="key"')], "k... ...."),
        ([FLOOR, objects('template="templates/lamp.tj" type="lava" y="16"')], ".... ...."),
    ],
)  # fmt: skip
def test_what_a_map_shows(parts, rows):
    assert rows_of(write_map(*parts)) == rows
    write_levels(read_levels(with_tileset(GAME, template="a.tmx"), "a.tmx"), "a.tmj")
    assert rows_of("a.tmj") == rows


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([layer("#### ####", 'visible="0"')], "hidden: choose a --layer of level"),
        ([FLOOR, layer("#d__ ____")], "layer 'level': no tile has the id 7, found at 1,0"),
        ([FLOOR, layer("_d__ ____", 'class="wall"')], "has the class 'wall'"),
        ([FLOOR, layer("#___ ____", 'parallaxy="2"')], "'level' has a parallax factor"),
        ([FLOOR, objects('type="key"', attributes='parallaxx="2"')], "'things' has a parallax"),
        ([FLOOR, layer("#___ ____", 'offsetx="8"')], "between two cells"),
        ([FLOOR, objects('id="4" gid="99"')], "object 4: no tile set of the map has the id 99"),
        ([FLOOR, objects('template="gone.tx"')], "template 'gone.tx' cannot be read"),
        ([FLOOR, objects('type="lava" width="48" height="16" rotation="30"')], "upright"),
        ([FLOOR, objects('<object type="wall"><polyline points="0,0 60,0"/></object>')], "upright"),
        ([layer(".#.. ...."), objects('type="key" width="48" height="16"')], "middle is in a wall"),
        ([FLOOR, objects('name="floor" width="48" height="16"')], "would erase them"),
        ([FLOOR, objects('type="key" x="nan"')], "not a whole Tiled file"),
    ],
)
def test_what_could_change_the_verdict_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        rows_of(write_map(*parts))


def test_tiles_that_nothing_names_are_decoration_only_if_nothing_says_otherwise():
    write_map(layer("#... ...."), layer("d_d_ ____", name="top"))
    decor = Path("art/decor.tsx").read_text()
    for tile, message in [
        ('<tile id="0" type="water"/>', "its class 'water'"),
        ('<tile id="0"><objectgroup><object/></objectgroup></tile>', "a collision shape"),
        ("<broken", "'art/decor.tsx' cannot be read"),
    ]:
        Path("art/decor.tsx").write_text(decor.replace("</tileset>", f"{tile}</tileset>"))
        with pytest.raises(InputError, match=message):
            rows_of("a.tmx")
        assert rows_of("a.tmx", {"floor": "*"}) == rows_of("a.tmx", layer="level") == "#... ...."
        assert rows_of("a.tmx", {"lava": 7}) == "^.^. ...."


def test_tile_offsets_and_large_tiles():
    aside = changed_set("<image", '<tileoffset x="16" y="0"/><image').replace('"1"', '"11"')
    walls = layer("#___ ____").replace(">2,", ">12,")
    assert rows_of(write_map(FLOOR, walls, objects('gid="13" y="32"'), sets=TILES + aside)) == (
        ".#.. .@.."
    )
    Path("art/tiles.png").unlink()
    write_map(layer("_#__ ____"), sets=changed_set('tileheight="16"', 'tileheight="32"'))
    with pytest.raises(InputError, match="drawn over several cells"):
        rows_of("a.tmx")
    assert rows_of("a.tmx", layer="level") == ".#.. ...."
    changed_set('tileheight="16"', 'tileheight="32" tilerendersize="grid"')
    assert rows_of("a.tmx") == ".#.. ...."


def test_a_template_has_its_own_gids_and_a_named_set_has_the_maps():
    sets = DECOR.replace('"7"', '"1"') + changed_set("type=", "no=").split("/>")[0] + "/>"
    walls = layer("____ ____").replace(">0,", ">6,")
    write_map(walls, objects('template="templates/key.tx" x="16" y="16"'), sets=sets.replace(
        '"1" source="art/other', '"5" source="art/other'
    ))  # fmt: skip
    for wall in (2, 6):  # within the set, or as it stands in the map
        assert rows_of("a.tmx", {"wall": wall}, "art/other.tsx") == "#k.. ...."


def test_a_hidden_layer_is_read_when_it_is_named(cli):
    assert rows_of("hidden-draft.tmx", layer="draft").split()[2] == "#.k..E.#"
    assert rows_of("hidden-group.tmx", layer="First try").split()[2] == "#.k..E.#"
    result = cli("generate", "maze", "--layer", "a\x1bb", "--out", "new.tmx")
    assert (result.code, "control character" in result.err) == (2, True)
    assert "\x1b" not in result.err


def test_tiles_on_two_layers_stack_as_the_game_stacks_them():
    sokoban = get_problem("sokoban")
    stack = next(tile for tile in sokoban.tiles if tile.char == "*")
    ids = {sokoban.tiles[part].name: gid for gid, part in enumerate(stack.stacks, 1)}
    write_map(layer(".._"), layer("_##"), size=(3, 1))
    assert rows_of("a.tmx", ids, game=sokoban) == ".*$"
    level = Level.from_rows(with_tileset(sokoban, ids | {"solid": 3}, template="a.tmx"), ["*.-"])
    write_levels(level, "b.tmx")
    assert rows_of("b.tmx", ids, game=sokoban) == "*.-"


def test_an_infinite_map_has_room_for_a_jump_over_its_highest_ground(cli):
    text = Path("infinite-side.tmx").read_text()
    Path("a.tmx").write_text(text.replace("2,2,2,2,2,2,2,2,2,2,2,2,0", "2,2,2,6,2,2,2,2,2,2,2,2,0"))
    assert cli("check", "side.toml", "a.tmx").code == 0


@pytest.mark.parametrize("seed", range(6))
def test_random_maps_are_read_as_tiled_draws_them(seed):
    pick = random.Random(seed).choice
    alignment = ["topleft", "top", "right", "center", "bottomright", "unspecified"][seed % 6]
    sets = changed_set('columns="6"', f'columns="6" objectalignment="{alignment}"')
    across, down = {"topleft": (0, 0), "top": (1, 0), "right": (2, 1), "center": (1, 1),
                    "bottomright": (2, 2), "unspecified": (0, 2)}[alignment]  # fmt: skip
    parts = [layer(" ".join(["." * 12] * 12))]
    for _ in range(6):
        things = []
        for _ in range(3):
            width, height, turns = pick([16, 32]), pick([16, 32]), pick(range(4))
            to_anchor = complex(across * width / 2, down * height / 2) * 1j**turns
            place = complex(16 * pick(range(2, 10)), 16 * pick(range(2, 10))) + to_anchor
            things.append(
                f'gid="{pick([2, 6, 2**31 + 6])}" x="{place.real}" y="{place.imag}" '
                f'width="{width}" height="{height}" rotation="{90 * turns}"'
            )
        cells = " ".join("".join(pick("______________.#^k") for _ in range(12)) for _ in range(12))
        group = f'<group offsetx="{pick([0, 16])}" visible="{pick([0, 1, 1])}">'
        order = f'offsety="{pick([0, 16])}" draworder="{pick(["index", "topdown"])}"'
        parts += [group, layer(cells), objects(*things, attributes=order), "</group>"]
    drawn = drawn_rows(write_map(*parts, size=(12, 12), sets=sets))
    assert rows_of("a.tmx").split() == [row[:12] for row in drawn[:12]]


def test_what_tiled_exports_is_the_same_level():
    run_tiled("tiled", "--export-map", "csv", "export-flips-source.tmx", "a.csv")
    assert rows_of("a.csv", tileset="art/tiles.tsx") == rows_of("export-flips-source.tmx")
    run_tiled("tiled", "--detach-templates", "--export-map", "json", "template-tx.tmx", "a.json")
    assert rows_of("a.json") == rows_of("template-tx.tmx")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,1,1,,\n1,0,1,,\n,,,,\n1,1,1,1,1\n1,0,0,0,1", "### #.# / ##### #...#"),
        ("1,,,\n1,,1,\n1,1,1,1\n", "#... #.#. ####"),
        (",,,\n,1,1,1\n,1,,1\n,1,1,1\n,,,\n", "### #.# ###"),
        ("1,1,\n1,,\n", "##. #.."),
        ("1\t1\t1\n1\t\t\n", "### #.."),
        ("1,1,1\n1,,1\n1,1,1\n,,\n1,1,1\n", "### #.# ### / ###"),
        ('"Level 1, a draft",,\nsolid,solid,empty\n1,,1\n', "##. #.#"),
    ],
)
def test_blank_cells_are_floor_and_blank_margins_are_not(text, rows):
    Path("a.csv").write_text(text)
    assert rows_of("a.csv", game="maze") == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rock,rock,rock\n1,0,1\n", "a.csv:1: column 1 has 'rock'"),
        ("1,1,1\n1,0\n", "a.csv:2: ragged"),
        (",0,1,2\n0,1,1,1\n1,1,0,1\n2,1,1,1\n", "number the others"),
        ("1,-2\n", "no tile has the id -2"),
    ],
)
def test_csv_that_is_refused(text, message):
    Path("a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        rows_of("a.csv", game="maze")


def test_a_blank_row_beside_blank_floor_is_a_row_and_a_warning_says_so():
    Path("a.csv").write_text("1,,1\n,,\n1,1,1\n")
    with pytest.warns(UserWarning, match="line 2"):
        assert rows_of("a.csv", game="maze") == "#.# ... ###"


def test_csv_that_could_be_either_is_ours_until_the_option_says_otherwise(cli):
    Path("a.csv").write_text("2,3,1,4,5\n")

    def check(*options):
        result = cli(
            "check", "game.toml", "a.csv", "--tileset", "art/tiles.tsx", "--json", *options
        )
        return json.loads(result.out)["rows"], "--csv-ids" in result.err

    assert check() == (["#@.kE"], True)
    assert check("--csv-ids", "pcgrl") == (["#@.kE"], False)
    assert check("--csv-ids", "tiled") == (["@k#E^"], False)
    Path("a.csv").write_text("2,-1\n")
    with pytest.raises(InputError, match="say which with --csv-ids"):
        rows_of("a.csv", {"floor": 1, "wall": 2, "lava": 3}, "art/tiles.png")


def test_the_editor_keeps_the_numbering_of_an_export():
    game = with_tileset(GAME, tileset="art/tiles.tsx")
    before, workspace = Path("export.csv").read_text(), Workspace.load(game, Path("export.csv"))
    workspace.draft.paint((6, 3), 5)
    workspace.save(Path("export.csv"))
    assert Path("export.csv").read_text() == before.replace("-1,1\n1,1,1", "5,1\n1,1,1")
    assert read_levels(game, "export.csv") == [Level(game, workspace.draft.level.grid)]
