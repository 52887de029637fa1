"""A Tiled map as a level: one tile layer, and the objects that stand for tiles."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Bytes
from pcgrl.core.errors import one_of
from pcgrl.levels.formats import Entry
from pcgrl.levels.numbered import name_of_nothing, tiles_from_ids
from pcgrl.levels.tiled_files import ID_BITS, Cells, damage_as_error, open_tiled, read_cells
from pcgrl.storage import check_format_version

FORMAT_VERSION = 1
VERSION_PROPERTY = "pcgrl_format_version"
IDS_PROPERTY = "pcgrl_ids"  # such as empty=1,solid=2: so a map can be read without its tile set


class Marker(NamedTuple):
    """An object that stands for a tile."""

    tile: int
    cell: tuple[int, int]  # (x, y) in the level
    element: Element
    group: Element


class TiledMap:
    def __init__(self, problem: Problem, path: Path) -> None:
        self.problem, self.root = problem, open_tiled(path, "map")
        root, self._numbers = self.root, {t.name.lower(): i for i, t in enumerate(problem.tiles)}
        names = [tile.name for tile in problem.tiles]
        if (shape := root.get("orientation", "orthogonal")) != "orthogonal":
            raise InputError(f"it is {shape}, and only orthogonal maps can be read")
        for entry in root.findall(f"properties/property[@name='{VERSION_PROPERTY}']"):
            check_format_version(entry.get("value"), FORMAT_VERSION, "the map")
        with damage_as_error():
            self.tile_size = int(root.attrib["tilewidth"]), int(root.attrib["tileheight"])
            if min(self.tile_size) < 1:
                raise InputError("its tiles must be at least one pixel wide and high")
            self.classes: dict[int, str] = {}  # id -> tile, as the tile sets name them
            for entry in root.findall(f"properties/property[@name='{IDS_PROPERTY}']"):
                pairs = (each.split("=") for each in entry.attrib["value"].split(","))
                self.classes |= {int(n): tile for tile, n in pairs if tile in names and int(n) > 0}
            for tileset in root.findall("tileset"):
                first = int(tileset.attrib["firstgid"])
                self.classes |= tile_classes(problem, _content(tileset, path), first)
            self.layer, self.cells, self.painted = self._level_layer()
            self.markers = list(self._markers())
        self.grid = self.painted.copy()
        for tile, (x, y), _, _ in self.markers:
            self.grid[y, x] = tile

    def _level_layer(self) -> tuple[Element, Cells, Bytes]:
        """The one that is named; or else the first, but for those with ids that are no tile."""
        layers, wanted = list(self.root.iter("layer")), self.problem.skin.layer
        if not layers:
            raise InputError("it has no tile layer")
        names = [layer.get("name", "") for layer in layers]
        if wanted is not None:
            layers = [layers[names.index(one_of("layer", wanted, names))]]
        known, faults = {0: name_of_nothing(self.problem), **self.classes}, []
        for layer in layers[:32]:
            cells = read_cells(self.root, layer)
            try:
                painted = tiles_from_ids(self.problem, cells.ids & ID_BITS, known.get)
            except InputError as error:
                faults.append(f"layer {layer.get('name')!r}: {error}")
                continue
            if cells.ids.any() or not faults:
                return layer, cells, painted
        raise InputError(
            faults[0] + f", or choose a --layer of {', '.join(names)}" * (len(layers) > 1)
        )

    def _markers(self) -> Iterator[Marker]:
        (tile_width, tile_height), skin = self.tile_size, self.problem.skin
        groups = [self.root, *self.root.iter("group")]
        for group in (each for parent in groups for each in parent.findall("objectgroup")):
            for element in group.findall("object"):
                gid = int(element.get("gid", 0)) & ID_BITS
                words = [element.get(key, "").lower() for key in ("type", "class", "name")]
                names = [skin.tile_called(word) or word for word in words if word.strip("*")]
                names += [skin.tile_of(gid) or self.classes.get(gid, "")] * bool(gid)
                tiles = [
                    self._numbers[name.lower()] for name in names if name.lower() in self._numbers
                ]
                x, y, width, height = (
                    float(element.get(k, 0)) for k in ("x", "y", "width", "height")
                )
                # A tile object's place is its bottom left corner.
                column = math.floor((x + width / 2) / tile_width) - self.cells.left
                row = (
                    math.floor((y + height / 2 - height * bool(gid)) / tile_height) - self.cells.top
                )
                inside = 0 <= row < len(self.painted) and 0 <= column < self.painted.shape[1]
                if tiles and inside:
                    yield Marker(tiles[0], (column, row), element, group)


def read_tiled(problem: Problem, path: Path) -> Iterator[Entry]:
    yield Entry(0, Level(problem, TiledMap(problem, path).grid))


def tile_classes(problem: Problem, tileset: Element, first_id: int = 1) -> dict[int, str]:
    """By id, the tiles whose class in the tile set is the name of one of the game's."""
    names, found = {tile.name.lower(): tile.name for tile in problem.tiles}, {}
    for tile in tileset.findall("tile"):
        word = (tile.get("type") or tile.get("class") or "").lower()
        if name := problem.skin.tile_called(word) or names.get(word):
            found[first_id + int(tile.attrib["id"])] = name
    return found


def _content(tileset: Element, map_path: Path) -> Element:
    """A map can be read without its tile set's file, given the ids."""
    path = map_path.parent / tileset.get("source", "")
    with contextlib.suppress(InputError, OSError):
        if path.suffix.lower() in (".tsx", ".tsj", ".json", ".xml") and path.is_file():
            return open_tiled(path, "tileset")
    return tileset
