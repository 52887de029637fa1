"""Autotiling, layers and templates, held against Tiled's own rasteriser and other readers."""

import itertools
import json
import shutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import pytiled_parser
import pytmx
from PIL import Image

from pcgrl import InputError, Level, get_problem, read_levels, with_tileset, write_levels
from pcgrl.drawing.frames import draw_grid, draw_level
from pcgrl.drawing.look import look_of, problem_with_look
from tests.tiled import CASES, drawn_rows, layer, objects, rasterized, run_tiled, write_map

MAZE, ZELDA = get_problem("maze"), get_problem("zelda")
GAME = get_problem(CASES / "game.toml")
AROUND = [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)]
SLOTS = {"edge": range(0, 8, 2), "corner": range(1, 8, 2), "mixed": range(8)}
ROWS = ["#######", "#.@.^.#", "#..#kE#", "#^..^.#", "#######"]


@pytest.fixture(autouse=True)
def among_the_cases(tmp_path, monkeypatch):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def every_shape(kind):
    choices = [(0, 1) if slot in SLOTS[kind] else (0,) for slot in range(8)]
    return list(itertools.product(*choices))


def write_set(kind, shapes, more="", other=0):
    """Tile 0 is floor. Each later one has a dark patch wherever its shape has rock."""
    pixels = np.full((6, 6 * len(shapes) + 6, 3), 200, np.uint8)
    for at, shape in enumerate(shapes, 1):
        for dx, dy in [(0, 0), *itertools.compress(AROUND, shape)]:
            pixels[2 + 2 * dy :, 6 * at + 2 + 2 * dx :][:2, :2] = 40
    Image.fromarray(pixels).save("wang.png")
    ids = [
        ",".join(str(each or other * (slot in SLOTS[kind])) for slot, each in enumerate(shape))
        for shape in [(0,) * 8, *shapes]
    ]
    tiles = [f'<wangtile tileid="{at}" wangid="{each}"/>' for at, each in enumerate(ids)]
    colours = [
        f'<wangcolor name="{n}" color="#000000" tile="-1" probability="1"/>'
        for n in ("Rock", "Sand")
    ]
    Path("wang.tsx").write_text(
        f'<tileset name="w" tilewidth="6" tileheight="6" tilecount="{len(ids)}" '
        f'columns="{len(ids)}"><image source="wang.png" width="{pixels.shape[1]}" height="6"/>'
        f'{more}<wangsets><wangset name="Cave" type="{kind}" tile="-1">'
        f"{''.join(colours[: 1 + bool(other)] + tiles[not other :])}</wangset></wangsets></tileset>"
    )
    ids = None if other else {"empty": 1}
    return with_tileset(MAZE, ids, "wang.tsx", autotile={"solid": "rock"})


def caves(game, size=(14, 18), scale=1):
    noise = np.random.default_rng(0).random(size) < 0.6
    return Level(game, noise.repeat(scale, 0).repeat(scale, 1))


def assert_shapes_fit(level, kind, picture):
    """Looks only at the picture: rock is drawn towards each neighbour that is rock."""
    rock, is_dark = np.pad(level.grid, 1, "edge"), picture[..., 0] < 100
    for y, x in np.ndindex(level.grid.shape):
        assert is_dark[6 * y + 2, 6 * x + 2] == level.grid[y, x]
        for dx, dy in (AROUND[slot] for slot in SLOTS[kind]):
            joined = all(rock[y + 1 + j, x + 1 + i] for i in {0, dx} for j in {0, dy})
            assert is_dark[6 * y + 2 + 2 * dy, 6 * x + 2 + 2 * dx] == joined


@pytest.mark.parametrize(
    ("kind", "other"), [("edge", 0), ("corner", 0), ("corner", 2), ("mixed", 0)]
)
def test_each_cell_gets_the_tile_of_its_shape(kind, other):
    game = write_set(kind, every_shape(kind)[kind == "corner" :], other=other)
    level = caves(game, scale=1 + (kind == "corner"))
    with warnings.catch_warnings(action="error"):
        for name in ("a.tmx", "a.tmj", "a.npy"):
            write_levels(level, name)
            assert read_levels(game, name) == [level]
    assert_shapes_fit(level, kind, picture := rasterized("a.tmx"))
    assert (picture == draw_grid(game, level.grid, 6)).all()
    live = problem_with_look(json.loads(json.dumps(look_of(game))))
    assert (picture == draw_grid(live, level.grid, 6)).all()
    Path("wang.tsx").unlink()
    assert read_levels(MAZE, "a.tmx") == [level]


def test_a_set_that_may_be_turned_needs_only_one_tile_of_each_kind():
    few = [(0, 0, 0, 0), (1, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 0), (1, 1, 1, 0), (1, 1, 1, 1)]
    shapes = [tuple(each for side in sides for each in (side, 0)) for sides in few]
    level = caves(write_set("edge", shapes, '<transformations hflip="1" rotate="1"/>'))
    write_levels(level, "a.tmx")
    assert_shapes_fit(level, "edge", picture := rasterized("a.tmx"))
    assert (picture == draw_grid(level.problem, level.grid, 6)).all()


def test_tiles_of_one_shape_are_chosen_by_their_probabilities_and_always_alike():
    odds = '<tile id="2" probability="0.25"/><tile id="3" probability="0"/>'
    game = write_set("edge", [every_shape("edge")[-1]] * 3, odds)
    for name in ("a.tmj", "b.tmj"):
        write_levels(Level(game, np.ones((60, 60), np.uint8)), name)
    counts = Counter(json.loads(Path("a.tmj").read_text())["layers"][0]["data"])
    assert (sorted(counts), counts[3] / 3600) == ([2, 3], pytest.approx(0.2, abs=0.03))
    assert Path("a.tmj").read_text() == Path("b.tmj").read_text()


def test_a_missing_shape_is_named_once_and_the_nearest_is_used():
    shapes = [each for each in every_shape("edge") if each != (0, 0, 1, 0, 0, 0, 1, 0)]
    level = Level.from_rows(write_set("edge", shapes), "..... .###. .....")
    with pytest.warns(UserWarning, match=r"Rock at its right, left \(wangid 0,0,1,0,0,0,1,0") as w:
        write_levels([level, level], "maps", "tmx")
    assert (len(w), read_levels(MAZE, "maps")) == (1, [level, level])
    middle = rasterized("maps/level-0001.tmx")[6:12:2, 12:18:2, 0] < 100
    assert (middle != [[0, 0, 0], [1, 1, 1], [0, 0, 0]]).sum() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tileset wang.tsx --autotile solid=Ice", "it has Cave/Rock, Cave/Sand"),
        ("--tileset wang.tsx --autotile wall=Rock", "Choose from empty, solid"),
        ("--tileset wang.tsx --autotile solid=Rock --autotile empty=Rock", "cannot both be"),
        ("--tileset art/tiles.tsx --autotile solid=Rock", "it has no Wang sets"),
        ("--autotile solid=Rock", "needs a --tileset"),
    ],
)
def test_a_colour_that_does_not_fit_lists_what_there_is(cli, options, message):
    write_set("corner", every_shape("corner")[1:], other=2)
    result = cli("generate", "maze", *options.split(), "--out", "a.tmx")
    assert (result.code, message in result.err, Path("a.tmx").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("zelda", "@.##b k.##. ..#sD"),
        ("maze", "..#. .##. ...."),
        ("platformer", ".k..E @.^## #####"),
        ("sokoban", "####- @$-.* --##-"),
    ],
)
def test_tiled_draws_a_layered_map_as_we_do(name, rows):
    level = Level.from_rows(with_tileset(name, layered=True), rows)
    for path in ("a.tmx", "a.tmj"):
        write_levels(level, path)
        assert read_levels(name, path) == [level]
        assert (rasterized(path) == np.asarray(draw_level(level, 16))).all()


def test_engines_find_the_ground_the_walls_and_the_objects():
    level = Level.from_rows(with_tileset(ZELDA, layered=True), "@.##b k.##. ....D")
    write_levels(level, "a.tmx")
    loaded = pytmx.TiledMap("a.tmx")
    assert np.array(loaded.get_layer_by_name("ground").data).all()
    assert (np.array(loaded.get_layer_by_name("walls").data, bool) == (level.grid == 1)).all()
    assert {(each.name, each.type, each.x / 16, each.y / 16) for each in loaded.objects} >= {
        ("player", "player", 0, 0), ("key", "key", 0, 1), ("door", "door", 4, 2),
        ("bat", "bat", 4, 0),
    }  # fmt: skip
    assert loaded.properties["pcgrl_solution"] == level.solution
    parsed = pytiled_parser.parse_map(Path("a.tmx"))
    assert [each.name for each in parsed.layers] == ["ground", "walls", "objects"]


def test_our_own_tile_set_is_a_wang_set_even_after_tiled_has_saved_it():
    level = caves(with_tileset(MAZE, layered=True))
    write_levels(level, "a.tmj")
    write_levels(level, "a.tmx")
    run_tiled("tiled", "--export-tileset", "json", "maze-tiles.tsx", "saved.tsj")
    game = with_tileset(MAZE, {"solid": 2}, "saved.tsj", autotile={"solid": "solid"}, layered=True)
    with warnings.catch_warnings(action="ignore"):  # Tiled does not store the lone cell
        write_levels(Level(game, level.grid), "b.tmj")
    first, second = (
        np.array(json.loads(Path(f"{n}.tmj").read_text())["layers"][1]["data"]) for n in "ab"
    )
    assert len(set(first[first != second])) <= 1 < len(set(first))


def test_a_collection_of_pictures_is_drawn_as_tiled_draws_it():
    level = Level.from_rows(with_tileset(GAME, tileset="art/collection.tsx"), ROWS)
    write_levels(level, "a.tmx")
    assert (rasterized("a.tmx") == draw_grid(level.problem, level.grid)).all()


@pytest.mark.parametrize("rows", [ROWS, ["@k", ".E"]])
def test_a_template_of_another_size_lends_its_layers_and_objects(rows):
    lava = '<object id="1" gid="6" x="48" y="32" width="16" height="16"><properties>'
    lava += '<property name="heat" value="9"/></properties></object>'
    parts = layer(".... ....", name="Ground"), layer("#___ ____", name="Walls"), objects(lava)
    level = Level.from_rows(with_tileset(GAME, template=write_map(*parts)), rows)
    write_levels([level, level], "pack", "tmx")
    assert drawn_rows("pack/level-0002.tmx") == rows
    loaded = pytmx.TiledMap("pack/level-0002.tmx")
    assert np.array(loaded.get_layer_by_name("Ground").data).all()
    assert [each.properties["heat"] for each in loaded.objects] == ["9"] * "".join(rows).count("^")


def test_a_blank_template_gives_its_size_and_is_filled_layer_by_layer(cli):
    write_set("edge", every_shape("edge"))
    blank = " ".join(["_" * 9] * 8)
    sets = (
        '<tileset firstgid="1" source="art/decor.tsx"/><tileset firstgid="30" source="wang.tsx"/>'
    )
    path = write_map(layer(blank, name="Below"), layer(blank, name="Above"), size=(9, 8), sets=sets)
    path.write_text(before := path.read_text().replace('"16"', '"6"'))
    options = ["--tileset", "wang.tsx", "--tile", "empty=1", "--autotile", "solid=Rock"]
    command = "generate maze -n 2 --method search --template a.tmx --format tmx --out pack"
    assert cli(*command.split(), *options).code == 0
    game = with_tileset(MAZE, {"empty": 1}, "wang.tsx", autotile={"solid": "Rock"})
    (level,) = read_levels(game, "pack/level-0002.tmx")
    assert (level.size, level.goal_met, path.read_text()) == ((9, 8), True, before)
    assert_shapes_fit(level, "edge", rasterized("pack/level-0002.tmx"))
    write_levels(Level(with_tileset(game, template="a.tmx"), level.grid), "c.tmj")
    below, above = json.loads(Path("c.tmj").read_text())["layers"]
    assert (np.unique(below["data"]).tolist(), np.count_nonzero(above["data"])) == (
        [30],
        level.grid.sum(),
    )
    with pytest.raises(InputError, match="does not use the tile set of --autotile; it has"):
        write_levels(Level(with_tileset(game, template="three-layers.tmj"), level.grid), "b.tmx")
