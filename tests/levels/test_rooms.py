"""Reading rooms, and keeping their art in the maps and projects that are written."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from pcgrl import Level, Range, get_problem, read_levels, write_levels
from pcgrl.levels.rooms import read_rooms
from pcgrl.problems.assembly.game import Assembled
from tests.conftest import EXAMPLES
from tests.levels.ldtk.projects import field, load
from tests.plain_rooms import cells_of, posed
from tests.tiled import rasterized

VAULT, MINE = EXAMPLES / "vault.toml", EXAMPLES / "rooms/mine.toml"
GAME, ROOM = get_problem(VAULT), "##.##\n#.~.#\n.....\n#####\n"


def read(*files, game=GAME):
    return read_rooms(game, files, mirror=False, turn=False)


def rows_of(room):
    return ["".join(GAME.tiles[n].char if n < 32 else "~" for n in row) for row in room.grid]


def laid_out(rooms, places, size=(24, 22)):
    """Returns a level with the rooms in their places, wall elsewhere, and floor for each ~."""
    rows = [["#"] * size[0] for _ in range(size[1])]
    for place in places:
        for x, y, char, _ in cells_of([*map(rows_of, rooms)], place):
            rows[y][x] = char.replace("~", ".")
    game = Assembled(GAME, rooms, is_fair=False)
    level = Level.from_rows(game, ["".join(row) for row in rows])
    level = Level(game, level.grid, details={"rooms": places})
    vars(level)["metrics"] = {}  # which would take compiling
    return level


@pytest.mark.parametrize(
    ("title", "said"),
    [
        ("", {"role": "plain", "name": ""}),
        ("Room 3: a turn to the left", {"turn": False, "name": "Room 3: a turn to the left"}),
        ("left turn, by=me", {"turn": False}),
        ("crypt", {"name": "crypt"}),
        ("treasure", {"role": "treasure"}),
        ("; Start room", {"role": "start"}),
        ("# lair (Role: BOSS, weight = 2.5)", {"role": "boss", "weight": 2.5, "name": "lair"}),
        ("hall: mirror turn limit=3", {"mirror": True, "turn": True, "limit": Range(0, 3)}),
        ("Hall\nlimit: 1..2\n----", {"name": "Hall", "limit": Range(1, 2)}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_titles(tmp_path, title, said):
    (path := tmp_path / "rooms.txt").write_bytes(
        f"{ROOM}\n{title}\n{ROOM}".replace("\n", "\r\n").encode()
    )
    first, room = read(path)
    assert first.role == "plain"
    assert rows_of(first) == rows_of(room) == ROOM.split()
    assert {key: getattr(room, key) for key in said} == said


@pytest.mark.parametrize(
    ("title", "advice"),
    [
        ("hoard: tresure", "role=treasure"),
        ("lair (boss, the big one)", "role=boss"),
        ("hall: mirrored", "mirror=yes"),
    ],
)
def test_a_role_that_is_not_read_gets_a_warning(title, advice):
    with pytest.warns(UserWarning, match=f"<rooms>:2: .* write {advice}"):
        (room,) = read(f"{title}\n{ROOM}")
    assert (room.role, room.mirror) == ("plain", False)


def test_a_title_may_be_spelt_in_tiles():
    assert read("boss\n" + ROOM, game=get_problem("zelda"))[0].role == "boss"


@pytest.mark.parametrize(
    ("game", "text", "flags", "said"),
    [
        (VAULT, "cell\n#####\n#...#\n#####", [], "'cell' (rooms.txt:7) has no doorway"),
        (VAULT, "##.##\n#.?.#\n#####", [], "rooms.txt:7: unknown tile '?' in column 3"),
        (
            VAULT,
            "long\n" + "\n".join(c * 40 for c in "#.#"),
            [],
            "(rooms.txt:7) is 40x3, too large",
        ),
        (VAULT, "role=shop\n" + ROOM, [], "rooms.txt:7: unknown role 'shop'"),
        (VAULT, "a: wieght=2\n" + ROOM, [], "did you mean 'weight'"),
        (VAULT, "a: weight=nan\n" + ROOM, [], "rooms.txt:7: a room's weight"),
        (VAULT, "a: limit=-1\n" + ROOM, [], "rooms.txt:7: a room's limit"),
        (VAULT, "boss\n" + ROOM.replace("~", "@"), [], "has the hero at 2,1"),
        (VAULT, ROOM, ["--target", "main_path=500"], "it needs 500 rooms"),
        (VAULT, ROOM, ["--method", "policy"], "drop --method"),
        (VAULT, ROOM, ["--starts", "walls"], "drop --starts"),
        (MINE, ROOM, ["--turn"], "seen from the side"),
        (
            MINE,
            "lid\n##.##\n#...#\n#####",
            [],
            "north doorway at 2,0 of the room 'lid' (rooms.txt:7)",
        ),
    ],
)
def test_bad_rooms(cli, monkeypatch, game, text, flags, said):
    monkeypatch.setattr("pcgrl.problems.assembly.kit.played", lambda *_: None)  # it would compile
    Path("rooms.txt").write_text(f"{ROOM}\n{text}")
    code, _, err = cli("generate", game, "--rooms", "rooms.txt", *flags, "--out", "a.txt")
    assert code == 2
    assert said in err
    assert not Path("a.txt").exists()


def test_mirror_is_refused_without_rooms(cli):
    assert "is for --rooms" in cli("generate", "maze", "--mirror", "--out", "a.txt").err


def test_arrows_turn_with_their_room_or_it_does_not_turn():
    (room,) = read(
        "mirror turn\n" + ROOM.replace("~", ">"), game=(tomb := get_problem(EXAMPLES / "tomb.toml"))
    )
    poses = Assembled(tomb, [room], is_fair=False).rooms.poses
    assert [pose.how[3:] for pose in poses] == [(False, 0), (True, 2)]


@pytest.mark.parametrize("out", ["pack/a.tmx", "a.tmj"])
def test_tiled_draws_each_room_as_it_draws_its_map(cli, out):
    shutil.copytree(EXAMPLES / "rooms/keep", "rooms")
    porch = Path("rooms/porch.tmx")  # it gets a tile set of its own first, and an object of that
    shutil.copy("rooms/keep.tsx", "rooms/other.tsx")
    torch = '<object id="7" gid="14" x="16" y="32" width="16" height="16"><properties><property name="lights" type="object" value="1"/></properties></object></objectgroup>'  # noqa: E501
    text = porch.read_text().replace("keep.tsx", "other.tsx").replace("</objectgroup>", torch)
    porch.write_text(text)
    rooms = read("rooms")
    assert [room.role for room in rooms] == ["plain", "plain", "start", "goal", "boss"]
    assert (rooms[0].turn, rooms[1].weight, rows_of(rooms[0])[2]) == (True, 2, "#.~~~~~~.#")
    places = [
        {"room": 4, "x": 1, "y": 1},
        {"room": 2, "x": 14, "y": 1, "mirrored": True},
        {"room": 2, "x": 16, "y": 10, "mirrored": True, "turns": 3},
        {"room": 1, "x": 0, "y": 12, "turns": 1},
        {"room": 0, "x": 8, "y": 11, "turns": 1},
    ]
    level = laid_out(rooms, places)
    write_levels(level, out)
    assert read_levels(GAME, out)[0].rows == level.rows
    whole = rasterized(out)
    for place in places[:4]:
        own = rasterized(rooms[place["room"]].place)
        own = np.rot90(own[:, ::-1] if place.get("mirrored") else own, -place.get("turns", 0))
        there = whole[16 * place["y"] :, 16 * place["x"] :][: own.shape[0], : own.shape[1]]
        assert (there != own).any(2).mean() < 0.03  # but for the outlines of objects
        assert place["room"] != 2 or (there != own).any(2).sum() < 2 * 16 * 4 * 2
    if out.endswith("tmx"):
        objects = {each.get("id"): each for each in ElementTree.parse(out).iter("object")}
        values = [
            (e.get("name"), e.get("value")) for o in objects.values() for e in o.iter("property")
        ]
        assert {("level", "3"), ("music", "drums")} <= {*values}
        signs = [objects[value] for name, value in values if name == "lights"]
        assert [each.get("name") for each in {*signs}] == ["sign", "sign"]


def test_ldtk_rooms_keep_their_tiles_entities_and_fields(cli):
    drawn = [["##.##", "#.$.#", "....#", "#####"], ["####", "#>..", "#..#", "##.#"]]
    write_levels([Level.from_rows(GAME, rows) for rows in drawn], "my.ldtk")
    root = load()
    del root["__header__"]["pcgrl_format_version"]
    root["defs"]["levelFields"] = [field(900, "Role", "String"), field(901, "Music", "String")]
    for number, each in enumerate(root["levels"]):
        each["fieldInstances"] = [
            {"__identifier": name, "__type": "String", "__value": value, "defUid": uid}
            for uid, name, value in (
                (900, "Role", ["Treasure", None][number]),
                (901, "Music", "harp"),
            )
        ]
    entities, walls = root["levels"][0]["layerInstances"]
    (chest,) = entities["entityInstances"]
    chest["fieldInstances"] = [
        {"__identifier": "guard", "__type": "Point", "__value": {"cx": 1, "cy": 2}},
        {"__identifier": "twin", "__type": "EntityRef", "__value": {"entityIid": chest["iid"]}},
    ]
    decor = {"uid": 902, "identifier": "Decor", "__type": "Tiles", "autoRuleGroups": []}
    root["defs"]["layers"].append(root["defs"]["layers"][-1] | decor)
    tiles = [{"px": [16, 32], "src": [0, 0], "f": 0, "t": 0, "d": [11], "a": 1}]
    decor = {"layerDefUid": 902, "__identifier": "Decor", "__type": "Tiles", "gridTiles": tiles}
    root["levels"][0]["layerInstances"].append(
        walls | decor | {"intGridCsv": [], "autoLayerTiles": []}
    )
    Path("my.ldtk").write_text(json.dumps(root))
    rooms = read("my.ldtk")
    assert [rows_of(room) for room in rooms] == drawn
    assert rooms[0].role == "treasure"
    places = [
        {"room": 0, "x": 1, "y": 1},
        {"room": 0, "x": 7, "y": 2, "mirrored": True},
        {"room": 1, "x": 1, "y": 6},
    ]
    level = laid_out(rooms, places, (14, 12))
    write_levels(level, "pack.ldtk")
    assert [each.rows for each in read_levels(GAME, "pack.ldtk")] == [level.rows]
    assert level.rows[3][7:12] == posed(drawn[0], places[1])[1]
    assert load() == root
    (written,) = load("pack.ldtk")["levels"]
    entities, _, decor = written["layerInstances"]
    chests = [each for each in entities["entityInstances"] if each["defUid"] == chest["defUid"]]
    points, twins = zip(*([e["__value"] for e in c["fieldInstances"]] for c in chests), strict=True)
    assert points == ({"cx": 2, "cy": 3}, {"cx": 10, "cy": 4})
    assert [each["entityIid"] for each in twins] == [each["iid"] for each in chests]
    assert len({each["iid"] for each in chests}) == 2
    assert [(each["px"], each["f"]) for each in decor["gridTiles"]] == [
        ([32, 48], 0),
        ([160, 64], 1),
    ]
    listed = json.loads(written["fieldInstances"][-1]["__value"])
    assert [(each["x"], each["fields"]["Music"]) for each in listed] == [
        (x, "harp") for x in (1, 7, 1)
    ]
