"""`.tmx` and `.tmj`: writing a level as a Tiled map, a new one or a copy of the user's."""

import hashlib
import json
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import Image

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.arrays import Ints
from pcgrl.core.skin import Sheet
from pcgrl.levels.formats import Writer
from pcgrl.levels.tiled_files import damage_as_error, open_tiled
from pcgrl.levels.tiled_json import drop_json_only, to_json, to_xml
from pcgrl.levels.tiled_map import FORMAT_VERSION, IDS_PROPERTY, VERSION_PROPERTY, TiledMap
from pcgrl.levels.tiled_parts import NO_ID, add_object, checked_ids, relative, set_cells
from pcgrl.levels.tiled_template import ids_in, into_template
from pcgrl.sheets import picture_of, sheet_shape
from pcgrl.storage import write_atomically
from pcgrl.viewer.frames import draw_grid, png_bytes
from pcgrl.viewer.sprites import SPRITE_PIXELS

_TILED = {"version": "1.10", "tiledversion": "1.10.2"}
_MOST_OWN_ID, _SHEET_COLUMNS = 4096, 32


class TmxWriter(Writer):
    embeds_tileset = False

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        if count > 1:
            raise InputError(
                "a Tiled map (.tmx, .tmj or .json) holds one level: save several as .jsonl, "
                "or generate them into a folder with --format tmx"
            )
        skin = problem.skin
        if skin.template:
            ids_in(TiledMap(problem, skin.template))
        elif skin.sheet or skin.tileset:
            checked_ids(problem, {})
        else:
            _own_ids(problem)

    def add(self, level: Level) -> None:
        folder = self.path.parent
        with damage_as_error():
            if level.problem.skin.template:
                root = into_template(level, level.problem.skin.template, folder)
            else:
                root = _new_map(level, folder, self.embeds_tileset)
            _describe(root, level)
            self.file.write(self._encode(root))

    def _encode(self, root: Element) -> bytes:
        return _xml_bytes(root)


class TmjWriter(TmxWriter):
    embeds_tileset = True  # most readers of JSON maps open no other file

    def _encode(self, root: Element) -> bytes:
        return json.dumps(to_json(root)).encode() + b"\n"


def _xml_bytes(root: Element) -> bytes:
    drop_json_only(root)
    ElementTree.indent(root, " ")
    text: bytes = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
    return text + b"\n"


def _new_map(level: Level, folder: Path, embeds: bool) -> Element:
    problem, (width, height) = level.problem, level.size
    skin = problem.skin
    is_users = skin.sheet or skin.tileset
    ids = checked_ids(problem, {}) if is_users else _own_ids(problem)
    if skin.tileset:
        content = open_tiled(skin.tileset, "tileset")
        tileset = Element("tileset", source=relative(skin.tileset, folder))
    else:
        tileset = content = _tileset(problem, skin.sheet or _own_sheet(problem, ids), ids, folder)
        if not embeds:
            name = _place_beside(folder, f"{problem.name}-tiles.tsx", _xml_bytes(content))
            tileset = Element("tileset", source=name)
    tileset.set("firstgid", "1")
    tile_size = int(content.attrib["tilewidth"]), int(content.attrib["tileheight"])
    root = to_xml(
        "map",
        _TILED | {
            "orientation": "orthogonal", "renderorder": "right-down", "width": width,
            "height": height, "tilewidth": tile_size[0], "tileheight": tile_size[1],
            "infinite": False, "nextlayerid": 2, "nextobjectid": 1,
        },
    )  # fmt: skip
    listed = ",".join(f"{tile.name}={each}" for tile, each in zip(problem.tiles, ids, strict=True))
    SubElement(SubElement(root, "properties"), "property", name=IDS_PROPERTY, value=listed)
    root.append(tileset)
    name = skin.layer or "level"
    root.append(to_xml("layer", {"id": 1, "name": name, "width": width, "height": height}))
    gids = ids[level.grid]
    set_cells(root[-1], np.where(gids == NO_ID, ids[problem.floor], gids), None)
    for y, x in np.argwhere(gids == NO_ID).tolist():
        add_object(root, problem.tiles[level.grid[y, x]].name, (x, y), tile_size)
    return root


def _own_ids(problem: Problem) -> Ints:
    """The user's where they gave any, and for the other tiles the lowest that are left."""
    skin = problem.skin
    unused = (each for each in range(1, _MOST_OWN_ID + 2) if skin.tile_of(each) is None)
    given = [skin.first_id(tile.name) for tile in problem.tiles]
    ids = np.array([next(unused, _MOST_OWN_ID + 1) if each is None else each for each in given])
    if ids.max() > _MOST_OWN_ID:
        raise InputError(f"with no --tileset of your own, ids go up to {_MOST_OWN_ID:,}")
    return ids.clip(0)


def _own_sheet(problem: Problem, ids: Ints) -> Sheet:
    side, columns = SPRITE_PIXELS, min(_SHEET_COLUMNS, int(ids.max()))
    picture = Image.new("RGBA", (side * columns, side * -(-int(ids.max()) // columns)))
    for tile in np.flatnonzero(ids):
        row, column = divmod(int(ids[tile]) - 1, columns)
        art = Image.fromarray(draw_grid(problem, np.full((1, 1), tile, np.uint8)))
        picture.paste(art, (side * column, side * row))
    return Sheet(png_bytes(picture), side, side)


def _tileset(problem: Problem, sheet: Sheet, ids: Ints, folder: Path) -> Element:
    (columns, rows), picture = sheet_shape(sheet), picture_of(sheet.png)
    image = _place_beside(folder, f"{problem.name}-tiles.png", sheet.png)
    classes = {each - 1: tile.name for tile, each in zip(problem.tiles, ids.tolist(), strict=True)}
    return to_xml(
        "tileset",
        _TILED | {
            "name": problem.name, "tilewidth": sheet.tile_width, "tileheight": sheet.tile_height,
            "margin": sheet.margin, "spacing": sheet.spacing, "tilecount": columns * rows,
            "columns": columns, "image": image,
            "imagewidth": picture.width, "imageheight": picture.height,
            "tiles": [{"id": at, "type": classes[at]} for at in sorted(classes) if at >= 0],
        },
    )  # fmt: skip


def _place_beside(folder: Path, name: str, data: bytes) -> str:
    """Returns its name, which is another if a different file has this one."""
    path = folder / name
    if path.exists() and path.read_bytes() != data:
        path = path.with_stem(f"{path.stem}-{hashlib.sha256(data).hexdigest()[:8]}")
    if not path.exists():
        write_atomically(path, data)
    return path.name


def _describe(root: Element, level: Level) -> None:
    """As properties of the map."""
    facts = {VERSION_PROPERTY: FORMAT_VERSION, "pcgrl_problem": level.problem.name}
    facts |= {"pcgrl_solution": level.solution or ""}
    facts |= {f"pcgrl_metric_{name}": value for name, value in level.metrics.items()}
    if solution := level.verdict.solution:
        facts["pcgrl_entrance"] = "{},{}".format(*solution.cells[0])
        facts["pcgrl_exit"] = "{},{}".format(*solution.cells[-1])
    properties = root.find("properties")
    if properties is None:
        root.insert(0, properties := Element("properties"))
    outdated = ("pcgrl_metric_", "pcgrl_entrance", "pcgrl_exit", *facts)
    properties[:] = [each for each in properties if not each.get("name", "").startswith(outdated)]
    for name, value in facts.items():
        kind = "int" if isinstance(value, int) else "string"
        SubElement(properties, "property", name=name, type=kind, value=str(value))
