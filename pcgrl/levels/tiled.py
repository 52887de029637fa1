"""`.tmx` and `.tmj`: writing a level as a Tiled map, a new one or a copy of the user's."""

import hashlib
import json
import os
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
from pcgrl.levels.tiled_map import FORMAT_VERSION, VERSION_PROPERTY, TiledMap
from pcgrl.sheets import picture_of, sheet_shape
from pcgrl.storage import write_atomically
from pcgrl.viewer.frames import draw_grid, png_bytes
from pcgrl.viewer.sprites import SPRITE_PIXELS

_TILED = {"version": "1.10", "tiledversion": "1.10.2"}
_NO_ID = -1


class TmxWriter(Writer):
    embeds_tileset = False

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        if count > 1:
            raise InputError("a Tiled map holds one level: give a folder, and --format tmx or tmj")
        skin = problem.skin
        if skin.template:
            _ids_in(TiledMap(problem, skin.template))
        elif skin.sheet or skin.tileset:
            _checked_ids(problem, {})

    def add(self, level: Level) -> None:
        folder = self.path.parent
        with damage_as_error():
            if level.problem.skin.template:
                root = _into_template(level, level.problem.skin.template, folder)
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


def _checked_ids(problem: Problem, known: dict[str, int]) -> Ints:
    """By tile. One with no id is written as an object, on the floor."""
    ids = [problem.skin.first_id(tile.name) for tile in problem.tiles]
    ids = [
        known.get(t.name) if each is None else each
        for t, each in zip(problem.tiles, ids, strict=True)
    ]
    ids[problem.floor] = ids[problem.floor] or 0
    for tile, each in zip(problem.tiles, ids, strict=True):
        if each is None and tile.solid:
            raise InputError(f"{tile.name} has no id to write: give it with --tile {tile.name}=N")
    return np.array([_NO_ID if each is None else max(0, each) for each in ids], np.int64)


def _ids_in(template: TiledMap) -> Ints:
    """A tile is written as the map most often has it, or else as its tile set names it."""
    problem = template.problem
    known = {name: each for each, name in sorted(template.classes.items(), reverse=True)}
    present = {problem.tiles[tile].name: 0 for tile in np.unique(template.painted)}
    ids = _checked_ids(problem, present | known)
    for tile in np.unique(template.painted).tolist():
        used, times = np.unique(template.cells.ids[template.painted == tile], return_counts=True)
        # Empty cells may only mark where the generator was free to choose.
        times[used == 0] = 0
        ids[tile] = used[times.argmax()] if times.any() else ids[tile]
    for marker in template.markers:
        if marker.tile not in template.painted:
            ids[marker.tile] = _NO_ID
    return ids


def _new_map(level: Level, folder: Path, embeds: bool) -> Element:
    problem, (width, height) = level.problem, level.size
    skin = problem.skin
    is_users = skin.sheet or skin.tileset
    ids = _checked_ids(problem, {}) if is_users else np.arange(len(problem.tiles)) + 1
    if skin.tileset:
        content = open_tiled(skin.tileset, "tileset")
        tileset = Element("tileset", source=_relative(skin.tileset, folder))
    else:
        tileset = content = _tileset(problem, skin.sheet or _own_sheet(problem), ids, folder)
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
    root.append(tileset)
    name = skin.layer or "level"
    root.append(to_xml("layer", {"id": 1, "name": name, "width": width, "height": height}))
    gids = ids[level.grid]
    _set_cells(root[-1], np.where(gids == _NO_ID, ids[problem.floor], gids), None)
    for y, x in np.argwhere(gids == _NO_ID).tolist():
        _add_object(root, problem.tiles[level.grid[y, x]].name, (x, y), tile_size)
    return root


def _own_sheet(problem: Problem) -> Sheet:
    tiles = [
        draw_grid(problem, np.full((1, 1), tile, np.uint8)) for tile in range(len(problem.tiles))
    ]
    return Sheet(png_bytes(Image.fromarray(np.hstack(tiles))), SPRITE_PIXELS, SPRITE_PIXELS)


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


def _into_template(level: Level, path: Path, folder: Path) -> Element:
    """Only cells and objects whose tile has changed are touched."""
    template = TiledMap(level.problem, path)
    if template.grid.shape != level.grid.shape:
        raise InputError(f"the level is {level.size}, which is not the size of {path}")
    root, (old, left, top), ids = template.root, template.cells, _ids_in(template)
    painted, floor = level.grid.copy(), level.problem.floor
    as_objects = {
        marker.cell for marker in template.markers if level.grid[marker.cell[::-1]] == marker.tile
    }
    spare = [marker for marker in template.markers if level.grid[marker.cell[::-1]] != marker.tile]
    for x, y in as_objects:
        painted[y, x] = template.painted[y, x]
    for y, x in np.argwhere((ids[painted] == _NO_ID) & (painted != template.painted)).tolist():
        tile, painted[y, x] = int(painted[y, x]), floor
        if marker := next((each for each in spare if each.tile == tile), None):
            spare.remove(marker)
            for axis, new, was, step in zip(
                "xy", (x, y), marker.cell, template.tile_size, strict=True
            ):
                marker.element.set(
                    axis, f"{float(marker.element.get(axis, 0)) + (new - was) * step:.10g}"
                )
        else:
            _add_object(
                root, level.problem.tiles[tile].name, (x + left, y + top), template.tile_size
            )
    for marker in spare:
        marker.group.remove(marker.element)
    corner = (left, top) if root.get("infinite") == "1" else None
    _set_cells(
        template.layer,
        np.where((painted == template.painted) & (old != 0), old, ids[painted]),
        corner,
    )
    for element in root.iter():
        links = ["source"] * (element.tag in ("tileset", "image")) + ["template"]
        for key in links + ["value"] * (element.get("type") == "file"):
            if (link := element.get(key)) and ":" not in link:
                element.set(key, _relative(path.parent / link, folder))
    return root


def _set_cells(layer: Element, gids: Ints, corner: tuple[int, int] | None) -> None:
    for old in layer.findall("data"):
        layer.remove(old)
    part = SubElement(layer, "data", encoding="csv")
    if corner:
        box = zip(("x", "y", "width", "height"), (*corner, *gids.shape[::-1]), strict=True)
        part = SubElement(part, "chunk", {key: str(value) for key, value in box})
    part.text = "\n" + ",\n".join(",".join(map(str, row)) for row in gids.tolist()) + "\n"


def _add_object(root: Element, name: str, cell: tuple[int, int], size: tuple[int, int]) -> None:
    group = root.find("objectgroup[@name='level objects']")
    if group is None:
        group = SubElement(root, "objectgroup", id=_next_id(root, "layer"), name="level objects")
    box = {"x": cell[0] * size[0], "y": cell[1] * size[1], "width": size[0], "height": size[1]}
    group.append(to_xml("object", {"id": _next_id(root, "object"), "type": name, **box}))


def _next_id(root: Element, kind: str) -> str:
    taken = int(root.get(f"next{kind}id", 1000))
    root.set(f"next{kind}id", str(taken + 1))
    return str(taken)


def _describe(root: Element, level: Level) -> None:
    """As properties of the map."""
    facts = {VERSION_PROPERTY: FORMAT_VERSION, "pcgrl_problem": level.problem.name}
    facts |= {"pcgrl_solution": level.solution or ""}
    facts |= {f"pcgrl_{name}": value for name, value in level.metrics.items()}
    if solution := level.verdict.solution:
        facts["pcgrl_entrance"] = "{},{}".format(*solution.cells[0])
        facts["pcgrl_exit"] = "{},{}".format(*solution.cells[-1])
    properties = root.find("properties")
    if properties is None:
        root.insert(0, properties := Element("properties"))
    properties[:] = [each for each in properties if not each.get("name", "").startswith("pcgrl_")]
    for name, value in facts.items():
        kind = "int" if isinstance(value, int) else "string"
        SubElement(properties, "property", name=name, type=kind, value=str(value))


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.absolute(), folder.absolute())).as_posix()
    except ValueError:  # on another drive
        return path.absolute().as_posix()
