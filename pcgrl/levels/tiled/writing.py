"""`.tmx` and `.tmj`: writing a level as a Tiled map, a new one or a copy of the user's."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import Image

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.arrays import Ints
from pcgrl.core.tile_mapping import Sheet
from pcgrl.drawing.frames import draw_grid, png_bytes
from pcgrl.drawing.sprites import SPRITE_PIXELS
from pcgrl.levels.formats import Entry, Format, LevelFile
from pcgrl.levels.tiled.cells import csv_text
from pcgrl.levels.tiled.files import damage_as_error, is_tiled_map, move_links, open_tiled, relative
from pcgrl.levels.tiled.json_form import check_fits_xml, to_json, to_xml
from pcgrl.levels.tiled.parts import NO_ID, add_rectangle, ids_to_write, set_numbers, set_properties
from pcgrl.levels.tiled.reading import FORMAT_VERSION, VERSION_PROPERTY, TiledMap, read_tiled
from pcgrl.levels.tiled.template import check_reads_back, copy_with_level, open_template
from pcgrl.levels.tiled.tilesets import IDS_PROPERTY
from pcgrl.levels.tiled.xml_form import xml_bytes
from pcgrl.system.storage import write_atomically
from pcgrl.system.tile_sheets import picture_of, sheet_shape

_TILED = {"version": "1.10", "tiledversion": "1.10.2"}
_MOST_OWN_ID, _SHEET_COLUMNS = 4096, 32


class TmxFormat(Format):
    """Reads a Tiled map of either form, and writes one level as XML."""

    suffixes: tuple[str, ...] = (".tmx",)
    keeps = ("solution", "metrics")
    embeds_tileset = False

    @classmethod
    def recognises(cls, problem: Problem, source: LevelFile) -> bool:
        return is_tiled_map(source.path)

    @classmethod
    def read(cls, problem: Problem, source: LevelFile) -> Iterator[Entry]:
        return read_tiled(problem, source.path)

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        if count > 1:
            raise InputError(
                "a Tiled map (.tmx, .tmj or .json) holds one level: save several as .jsonl, "
                "or generate them into a folder with --format tmx"
            )
        if problem.tile_mapping.template:
            with damage_as_error():
                cls._encode(open_template(problem, problem.tile_mapping.template)[0].root)
        else:
            _ids(problem)

    def add(self, level: Level) -> None:
        with damage_as_error():
            if level.problem.tile_mapping.template:
                root = copy_with_level(level, level.problem.tile_mapping.template, self.path)
            else:
                root = _new_map(level, self.path, self.embeds_tileset)
            _describe(root, level)
            self.file.write(self._encode(root))

    @staticmethod
    def _encode(root: Element) -> bytes:
        check_fits_xml(root)
        return xml_bytes(root)


class TmjFormat(TmxFormat):
    """Writes one level as a Tiled map in JSON."""

    suffixes = (".tmj", ".json")
    embeds_tileset = True  # most readers of JSON maps open no other file

    @staticmethod
    def _encode(root: Element) -> bytes:
        return json.dumps(to_json(root)).encode() + b"\n"


def _new_map(level: Level, path: Path, embeds: bool) -> Element:
    problem, (width, height), folder = level.problem, level.size, path.parent
    mapping, ids = problem.tile_mapping, _ids(problem)
    if mapping.tileset:
        tileset = content = open_tiled(mapping.tileset, "tileset")
        if not embeds and getattr(content, "table", None):  # many readers of XML open no JSON
            move_links(content, mapping.tileset.parent, folder)
        else:
            tileset = Element("tileset", source=relative(mapping.tileset, folder))
    else:
        tileset = content = _tileset(
            problem, mapping.sheet or _own_sheet(problem, ids), ids, folder
        )
        if not embeds:
            name = _place_beside(folder, f"{problem.name}-tiles.tsx", xml_bytes(content))
            tileset = Element("tileset", source=name)
    tileset.set("firstgid", "1")
    size = int(content.attrib["tilewidth"]), int(content.attrib["tileheight"])
    root = Element("map", _TILED, orientation="orthogonal", renderorder="right-down")
    set_numbers(root, width=width, height=height, tilewidth=size[0], tileheight=size[1])
    set_numbers(root, infinite=0, nextlayerid=2, nextobjectid=1)
    listed = ",".join(f"{tile.name}={each}" for tile, each in zip(problem.tiles, ids, strict=True))
    set_properties(root, {IDS_PROPERTY: listed})
    root.append(tileset)
    layer = SubElement(root, "layer", id="1", name=mapping.layer or "level")
    set_numbers(layer, width=width, height=height)
    gids = ids[level.grid]
    data = SubElement(layer, "data", encoding="csv")
    data.text = csv_text(np.where(gids == NO_ID, ids[problem.floor], gids))
    origin = (
        TiledMap(problem, path, root).origin if mapping.tileset else 0j
    )  # it may draw tiles aside
    for y, x in np.argwhere(gids == NO_ID).tolist():
        corner = origin + complex(x * size[0], y * size[1])
        add_rectangle(root, problem.tiles[level.grid[y, x]].name, corner, size)
    if mapping.tileset:
        check_reads_back(level, path, root)
    return root


def _ids(problem: Problem) -> Ints:
    mapping = problem.tile_mapping
    ids = [mapping.first_id(tile.name) for tile in problem.tiles]
    if not (mapping.sheet or mapping.tileset):
        ids = [*_own_ids(problem).tolist()]
    return ids_to_write(problem, dict(enumerate(ids)))


def _own_ids(problem: Problem) -> Ints:
    """Returns the user's where they gave any, and for other tiles the lowest that are left."""
    mapping = problem.tile_mapping
    unused = (each for each in range(1, _MOST_OWN_ID + 2) if mapping.tile_of(each) is None)
    given = [mapping.first_id(tile.name) for tile in problem.tiles]
    ids = np.array([next(unused, _MOST_OWN_ID + 1) if each is None else each for each in given])
    if ids.max() > _MOST_OWN_ID:
        raise InputError(f"with no --tileset of your own, ids go up to {_MOST_OWN_ID:,}")
    return ids


def _own_sheet(problem: Problem, ids: Ints) -> Sheet:
    side, columns = SPRITE_PIXELS, min(_SHEET_COLUMNS, int(ids.max()))
    picture = Image.new("RGBA", (side * columns, side * -(-int(ids.max()) // columns)))
    for tile in np.flatnonzero(ids > 0):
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
    """Puts the level's metrics and solution into properties of the map."""
    facts = {VERSION_PROPERTY: FORMAT_VERSION, "pcgrl_problem": level.problem.name}
    facts |= {"pcgrl_solution": level.solution or ""}
    facts |= {f"pcgrl_metric_{name}": value for name, value in level.metrics.items()}
    solution = level.verdict.solution
    for name, end in (("pcgrl_entrance", 0), ("pcgrl_exit", -1)):
        facts[name] = "{},{}".format(*solution.cells[end]) if solution else None
    set_properties(root, facts, outdated="pcgrl_metric_")
