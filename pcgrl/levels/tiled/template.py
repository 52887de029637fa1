"""Writes a level into a copy of the user's own Tiled map, and touches only what differs."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Flags, Ints
from pcgrl.levels.tiled.files import MAX_TILED_BYTES, move_links
from pcgrl.levels.tiled.layers import NOTHING
from pcgrl.levels.tiled.parts import (
    NO_ID,
    add_rectangle,
    ids_to_write,
    next_id,
    set_numbers,
    set_properties,
)
from pcgrl.levels.tiled.reading import BOUNDS_PROPERTY, Placed, Plane, TiledMap
from pcgrl.levels.tiled.xml_form import Node
from pcgrl.system.storage import read_small_text


def open_template(problem: Problem, path: Path) -> tuple[TiledMap, Ints]:
    """Returns the map, and for each tile the gid that it most often has there, or is given."""
    template = TiledMap(problem, path)
    if "\ufffd" in read_small_text(path, MAX_TILED_BYTES):
        raise InputError(f"{path} has text that is not UTF-8, which a copy would lose")
    legend, planes = template.legend, template.planes
    known = {tile: gid for gid, tile in sorted(legend.classes.items(), reverse=True)}
    given = {number: legend.given.first_id(name) for name, number in legend.numbers.items()}
    known |= {tile: gid for tile, gid in given.items() if gid is not None}
    known |= {each.marker.tile: NO_ID for each in template.placed if each[0].tile != problem.floor}
    tiles, gids = np.array([each.tiles for each in planes]), np.array([e.gids for e in planes])
    bare = 0 if problem.tile_mapping.fills_template else (tiles == NOTHING).all(0).sum()
    for tile in range(len(problem.tiles)):
        used, times = np.unique(gids[tiles == tile], return_counts=True)
        if tile == template.nothing and bare >= max(1, times.max(initial=0)):
            known[tile] = 0
        elif len(used):
            known[tile] = int(used[times.argmax()])
        elif (gid := known.get(tile, 0)) > 0 and not legend.has(gid):
            name = problem.tiles[tile].name
            raise InputError(f"{name} has the id {gid}, which no tile set of {path} has")
    return template, ids_to_write(problem, known)


def copy_with_level(level: Level, path: Path, out: Path) -> Element:
    """Returns the map at `path` with this level in it, to be saved as `out`."""
    problem = level.problem
    template, ids = open_template(problem, path)
    if template.grid.shape != level.grid.shape:
        raise InputError(f"the level is {level.size}, which is not the size of {path}")
    root, changed = template.root, template.grid != level.grid
    touched = [each for each in template.placed if changed[each.box].any()]
    spare = [each for each in touched if changed[each.box].size == 1]
    for each in (each for each in touched if changed[each.box].size > 1):
        _cut(template, each, changed)
    homes = {
        tile: max(template.planes, key=lambda plane: _claim(plane, tile, problem))
        for tile in range(len(problem.tiles))
    }
    for y, x in np.argwhere(
        changed | (template.is_empty & problem.tile_mapping.fills_template)
    ).tolist():
        tile = int(level.grid[y, x])
        ground, *things = (ids[tile] == NO_ID and problem.tiles[tile].stacks) or (tile,)
        if ids[ground] == NO_ID:
            ground, things = problem.floor, [ground, *things]
        _paint(template, (y, x), ground, int(ids[ground]), homes[ground])
        for thing in things:
            _put_object(template, (y, x), thing, spare)
    for marker, _ in spare:
        marker.group.remove(marker.element)
    for plane in template.planes:
        plane.paint.cells.store()
    if template.planes[0].paint.cells.is_infinite:  # its edges would move with its content
        bounds = template.left, template.top, *level.size
        set_properties(root, {BOUNDS_PROPERTY: ",".join(map(str, bounds))})
    check_reads_back(level, path, root)
    if path.resolve() != out.resolve():
        move_links(root, template.path.parent, out.parent)
    return root


def check_reads_back(level: Level, path: Path, root: Element) -> None:
    """Raises InputError unless the map `root`, if it lay at `path`, would be read as `level`."""
    try:
        grid = TiledMap(level.problem, path, root).grid
    except InputError as error:
        raise InputError(f"the map could not be read back with this level in it: {error}") from None
    for y, x in np.argwhere(grid != level.grid).tolist():
        wanted, shown = (level.problem.tiles[each[y, x]].name for each in (level.grid, grid))
        raise InputError(
            f"the map would show {shown} at {x},{y}, where the level has {wanted}: "
            "save it in another format, such as .txt"
        )


def _claim(plane: Plane, tile: int, problem: Problem) -> tuple[int, int]:
    """A tile goes to the layer that has most of it; a new kind, to that with most but floor."""
    others = (plane.tiles >= 0) & (plane.tiles != problem.floor)
    return (plane.tiles == tile).sum(), others.sum()


def _paint(template: TiledMap, at: tuple[int, int], tile: int, gid: int, home: Plane) -> None:
    """Uncovers `tile` if a lower layer has it in this cell, and otherwise paints it in `home`."""
    floor, holders = template.problem.floor, [e for e in template.planes if e.tiles[at] >= 0]
    keeper = next((each for each in reversed(holders) if each.tiles[at] == tile), None)
    is_under = True
    for plane in template.planes:
        is_under &= plane is not (keeper or home)
        old = plane.tiles[at]
        stays = old == floor and (
            tile == floor or (gid > 0 and (is_under or plane.is_wild[at] == 1))
        )
        if old >= 0 and not stays and plane is not keeper:
            _set(plane, at, 0)
    if not keeper:
        _set(home, at, gid)


def _set(plane: Plane, at: tuple[int, int], gid: int) -> None:
    y, x = (at - plane.shift).tolist()
    plane.paint.cells.put(x, y, gid)


def _put_object(template: TiledMap, at: tuple[int, int], tile: int, spare: list[Placed]) -> None:
    """Moves one of the `spare` objects to the cell, or else adds one."""
    (y, x), (width, height) = at, template.tile_size
    if moved := next((each for each in spare if each.marker.tile == tile), None):
        spare.remove(moved)
        rows, columns = moved.box
        _move(moved.marker.element, (x - columns.start) * width, (y - rows.start) * height)
    else:
        corner = template.origin + complex(x * width, y * height)
        add_rectangle(template.root, template.problem.tiles[tile].name, corner, template.tile_size)


def _move(element: Element, right: float, down: float) -> None:
    steps = {"x": right, "y": down}
    set_numbers(element, **{k: float(element.get(k, 0)) + n for k, n in steps.items() if n})


def _cut(template: TiledMap, placed: Placed, changed: Flags) -> None:
    """Replaces an object of several cells by copies that cover those which stay."""
    (marker, box), (width, height) = placed, template.tile_size
    pieces: list[Element] = []
    for rows, kept in _runs((~changed[box]).tolist()):
        for columns, _ in filter(lambda run: run[1], _runs(kept)):
            piece = Node("object", marker.element.attrib)
            piece.table = getattr(marker.element, "table", None)
            piece.extend(list(marker.element))
            size = len(columns) * width, len(rows) * height
            left, top = box[1].start + columns.start, box[0].start + rows.start
            corner = template.origin + complex(left * width, top * height) - marker.offset
            x, y = (
                corner.real + marker.anchor[0] * size[0],
                corner.imag + marker.anchor[1] * size[1],
            )
            set_numbers(piece, x=x, y=y, width=size[0], height=size[1])
            piece.attrib |= {"rotation": "0"} if marker.angle else {}
            piece.attrib |= {"id": next_id(template.root, "object")} if pieces else {}
            pieces.append(piece)
    at = list(marker.group).index(marker.element)
    marker.group[at : at + 1] = pieces


def _runs(items: list[Any]) -> Iterator[tuple[range, Any]]:
    """Yields the places and the value of each run of equal items."""
    for value, run in groupby(range(len(items)), items.__getitem__):
        places = list(run)
        yield range(places[0], places[-1] + 1), value
