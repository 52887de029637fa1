"""Writing a level into a copy of the user's own Tiled map."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.levels.tiled_map import TiledMap
from pcgrl.levels.tiled_parts import NO_ID, add_object, checked_ids, relative, set_cells


def ids_in(template: TiledMap) -> Ints:
    """A tile is written as the map most often has it, or else as its tile set names it."""
    problem = template.problem
    known = {name: each for each, name in sorted(template.classes.items(), reverse=True)}
    present = {problem.tiles[tile].name: 0 for tile in np.unique(template.painted)}
    ids = checked_ids(problem, present | known)
    for tile in np.unique(template.painted).tolist():
        used, times = np.unique(template.cells.ids[template.painted == tile], return_counts=True)
        times[(used == 0) & problem.skin.fills_template] = 0
        ids[tile] = used[times.argmax()] if times.any() else ids[tile]
    for marker in template.markers:
        if marker.tile not in template.painted:
            ids[marker.tile] = NO_ID
    return ids


def into_template(level: Level, path: Path, folder: Path) -> Element:
    """Only cells and objects whose tile has changed are touched."""
    template = TiledMap(level.problem, path)
    if template.grid.shape != level.grid.shape:
        raise InputError(f"the level is {level.size}, which is not the size of {path}")
    root, (old, left, top), ids = template.root, template.cells, ids_in(template)
    painted = _update_objects(template, level, ids)
    stays = (painted == template.painted) & ((old != 0) | (not level.problem.skin.fills_template))
    corner = (left, top) if root.get("infinite") == "1" else None
    set_cells(template.layer, np.where(stays, old, ids[painted]), corner)
    for element in root.iter():
        links = ["source"] * (element.tag in ("tileset", "image")) + ["template"]
        for key in links + ["value"] * (element.get("type") == "file"):
            if (link := element.get(key)) and ":" not in link:
                element.set(key, relative(path.parent / link, folder))
    return root


def _update_objects(template: TiledMap, level: Level, ids: Ints) -> Bytes:
    """Keep, move, add and remove the objects that stand for tiles. Returns the layer's tiles."""
    painted, spare, size = level.grid.copy(), [], template.tile_size
    for marker in template.markers:
        x, y = marker.cell
        if level.grid[y, x] == marker.tile:
            painted[y, x] = template.painted[y, x]
        else:
            spare.append(marker)
    for y, x in np.argwhere((ids[painted] == NO_ID) & (painted != template.painted)).tolist():
        tile, painted[y, x] = int(painted[y, x]), level.problem.floor
        if moved := next((each for each in spare if each.tile == tile), None):
            spare.remove(moved)
            for axis, new, was, step in zip("xy", (x, y), moved.cell, size, strict=True):
                pixels = float(moved.element.get(axis, 0)) + (new - was) * step
                moved.element.set(axis, f"{pixels:.10g}")
        else:
            cell = x + template.cells.left, y + template.cells.top
            add_object(template.root, level.problem.tiles[tile].name, cell, size)
    for marker in spare:
        marker.group.remove(marker.element)
    return painted
