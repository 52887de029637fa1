"""Released helpers for Tiled maps, in terms of today's reader and writer."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.arrays import Ints
from pcgrl.levels.tiled import cells, parts
from pcgrl.levels.tiled.reading import TiledMap
from pcgrl.levels.tiled.template import copy_with_level, open_template
from pcgrl.levels.tiled.tilesets import TileSet


class Cells(NamedTuple):
    """Holds the gids of a layer, and where they begin in the map."""

    ids: Ints
    left: int
    top: int


class Marker(NamedTuple):
    """Holds an object that stands for a tile, and its cell."""

    tile: int
    cell: tuple[int, int]
    element: Element
    group: Element


def read_cells(root: Element, layer: Element) -> Cells:
    """Returns the gids of `layer`; in an infinite map, the rectangle that has tiles."""
    found = cells.Cells(root, layer, lambda _: None)
    ys, xs, gids = found.filled().T
    if found.is_infinite and not len(gids):
        raise InputError(f"the layer {layer.get('name')!r} of this infinite map has no tiles")
    left, top = (int(xs.min()), int(ys.min())) if found.is_infinite else (0, 0)
    size = (xs.max() - left + 1, ys.max() - top + 1) if found.is_infinite else found.shape[::-1]
    ids = np.zeros(Size.parse(size)[::-1], np.int64)
    ids[ys - top, xs - left] = gids
    return Cells(ids, left, top)


def set_cells(layer: Element, gids: Ints, corner: tuple[int, int] | None) -> None:
    """Replaces the data of `layer` by `gids`, as one chunk if it has a `corner`."""
    layer[:] = [each for each in layer if each.tag != "data"]
    part = SubElement(layer, "data", encoding="csv")
    if corner:
        part = SubElement(part, "chunk")
        parts.set_numbers(part, x=corner[0], y=corner[1], width=gids.shape[1], height=len(gids))
    part.text = cells.csv_text(gids)


def add_object(root: Element, name: str, cell: tuple[int, int], size: tuple[int, int]) -> None:
    """Adds a rectangle of the class `name` over `cell`."""
    parts.add_rectangle(root, name, complex(cell[0] * size[0], cell[1] * size[1]), size)


def checked_ids(problem: Problem, known: dict[str, int]) -> Ints:
    """Returns the gid to write for each tile: the user's, or else that in `known`."""
    given = {tile.name: problem.tile_mapping.first_id(tile.name) for tile in problem.tiles}
    ids = (known.get(name) if each is None else each for name, each in given.items())
    return parts.ids_to_write(problem, dict(enumerate(ids)))


def tile_classes(problem: Problem, tileset: Element, first_id: int = 1) -> dict[int, str]:
    """Returns, by gid, the name of each game tile that a class in `tileset` stands for."""
    classes = TileSet(tileset, Path(), first_id).classes(problem)
    return {gid: problem.tiles[tile].name for gid, tile in classes.items()}


def ids_in(template: TiledMap) -> Ints:
    """Returns the gid that each tile most often has in `template`."""
    return open_template(template.problem, template.path)[1]


def into_template(level: Level, path: Path, folder: Path) -> Element:
    """Returns the map at `path` with `level` in it, to be saved in `folder`."""
    return copy_with_level(level, path, folder / path.name)


def drop_json_only(root: Element) -> None:
    """Removes the parts of `root` that XML has no place for."""
    for element in root.iter():
        element[:] = [each for each in element if each.tag != "unplaced"]
