"""Writes a level into a copy of the user's own Tiled map, and touches only what differs."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.arrays import Flags, Ints
from pcgrl.core.tile_mapping import ID_BITS
from pcgrl.drawing.autotiling import autotiled
from pcgrl.drawing.board import seed_of
from pcgrl.levels.placing import is_object
from pcgrl.levels.tiled.cells import Cells
from pcgrl.levels.tiled.files import MAX_TILED_BYTES, errors_in, is_tiled_map, move_links
from pcgrl.levels.tiled.layers import NOTHING
from pcgrl.levels.tiled.objects import is_shown
from pcgrl.levels.tiled.parts import (
    NO_ID,
    add_rectangle,
    ids_to_write,
    list_ids,
    named_object,
    next_id,
    place_object,
    set_numbers,
    set_properties,
)
from pcgrl.levels.tiled.reading import BOUNDS_PROPERTY, Placed, Plane, TiledMap
from pcgrl.levels.tiled.xml_form import Node
from pcgrl.system.parsing import prefixed, read_small_text


def template_size(problem: Problem) -> Size | None:
    """Returns the size of the game's template, if that is a Tiled map with fixed edges."""
    if (path := problem.tile_mapping.template) is None or not is_tiled_map(path):
        return None
    template, _ = open_template(problem, path)
    return None if template.planes[0].paint.cells.is_infinite else Size.parse(template.shape[::-1])


def open_template(
    problem: Problem, path: Path, size: Size | None = None, root: Element | None = None
) -> tuple[TiledMap, Ints]:
    """Returns the map, and for each tile the gid that it most often has there, or is given.

    With `size`, it is cut or extended to that. A `root` stands in for the file's.
    A fault raises InputError.
    """
    with errors_in(path):
        template = TiledMap(problem, path, root)
    if "\ufffd" in read_small_text(path, MAX_TILED_BYTES):
        raise InputError(f"{path} has text that is not UTF-8, which a copy would lose")
    legend, planes = template.legend, template.planes
    if problem.tile_mapping.terrains and not legend.adopted:
        names = ", ".join(each.root.get("name", each.path.name) for each in legend.sets) or "none"
        raise InputError(f"{path} does not use the tile set of --autotile; it has {names}")
    known = {tile: _gid_of(template, tile) for tile in range(len(problem.tiles))}
    known |= {each.marker.tile: NO_ID for each in template.placed if each[0].tile != problem.floor}
    tiles, gids = np.array([each.tiles for each in planes]), np.array([e.gids for e in planes])
    bare = 0 if _is_to_fill(template) else (tiles == NOTHING).all(0).sum()
    for tile in range(len(problem.tiles)):
        used, times = np.unique(gids[tiles == tile], return_counts=True)
        if tile == template.nothing and bare >= max(1, times.max(initial=0)):
            known[tile] = 0
        elif len(used):
            known[tile] = int(used[times.argmax()])
        elif (gid := known[tile] or 0) > 0 and not legend.has(gid):
            name = problem.tiles[tile].name
            raise InputError(f"{name} has the id {gid}, which no tile set of {path} has")
        if problem.tile_mapping.layered and is_object(problem, tile):
            known[tile] = NO_ID
    if size and size[::-1] != template.shape:
        template = _resized(template, size)
    return template, ids_to_write(problem, known)


def _resized(template: TiledMap, size: Size) -> TiledMap:
    """Returns the map cut or extended at its right and bottom, without the objects cut off.

    Raises:
        InputError: The map is infinite, so it has no edges to move.
    """
    root = template.root
    for layer in root.iter("layer"):
        if (cells := Cells(root, layer, template.spend)).is_infinite:
            raise InputError(f"the level is {size}, which is not the size of {template.path}")
        template.spend(size.cells)
        cells.resize(size)
        cells.store()
        set_numbers(layer, **size._asdict())
    set_numbers(root, **size._asdict())
    for marker, (rows, columns) in template.placed:
        if rows.start >= size.height or columns.start >= size.width:
            marker.group.remove(marker.element)
    return TiledMap(template.problem, template.path, root)


def _gid_of(template: TiledMap, tile: int) -> int | None:
    """Returns the gid that the user, or else the map's tile sets, give to a tile."""
    given = template.legend.given.first_id(template.problem.tiles[tile].name)
    classed = (gid for gid, each in template.legend.classes.items() if each == tile)
    return min(classed, default=None) if given is None else given


def _is_to_fill(template: TiledMap) -> bool:
    mapping = template.problem.tile_mapping
    is_blank = not any((plane.tiles >= 0).any() for plane in template.planes)
    return mapping.fills_template or mapping.layered or is_blank


def copy_with_level(level: Level, path: Path, out: Path, root: Element | None = None) -> Element:
    """Returns the map at `path`, or its `root`, with this level in it, to be saved as `out`."""
    problem, is_layered = level.problem, level.problem.tile_mapping.layered
    template, ids = open_template(problem, path, level.size, root)
    root, changed, fills = template.root, template.grid != level.grid, _is_to_fill(template)
    if is_layered:  # things that the map has as tiles become objects
        changed |= (ids[level.grid] == NO_ID) & (template.flattened(template.planes) == level.grid)
    touched = [each for each in template.placed if changed[each.box].any()]
    spare = [each for each in touched if changed[each.box].size == 1]
    for each in (each for each in touched if changed[each.box].size > 1):
        _cut(template, each, changed)
    homes = _homes(template)
    floor = homes[problem.floor]
    has_ground = all(homes[n] is not floor for n, tile in enumerate(problem.tiles) if tile.solid)
    for y, x in np.argwhere(changed | (template.is_empty & fills)).tolist():
        tile = int(level.grid[y, x])
        ground, *things = (ids[tile] == NO_ID and problem.tiles[tile].stacks) or (tile,)
        if ids[ground] == NO_ID:
            ground, things = problem.floor, [ground, *things]
        _paint(template, (y, x), ground, int(ids[ground]), homes[ground])
        for thing in things:
            _put_object(template, (y, x), thing, spare)
    if has_ground and (is_layered or not (floor.tiles >= 0).any()) and fills:
        for y, x in np.argwhere(floor.gids <= 0).tolist():
            if homes[int(level.grid[y, x])] is not floor or ids[level.grid[y, x]] == NO_ID:
                _set(floor, (y, x), int(ids[problem.floor]))
    for marker, _ in spare:
        marker.group.remove(marker.element)
    for plane in template.planes:
        plane.paint.cells.store()
    if template.planes[0].paint.cells.is_infinite:  # its edges would move with its content
        bounds = template.left, template.top, *level.size
        set_properties(root, {BOUNDS_PROPERTY: ",".join(map(str, bounds))})
    if problem.tile_mapping.terrains:
        _autotile(TiledMap(problem, path, root), level, ids)
    check_reads_back(level, path, root)
    if path.resolve() != out.resolve():
        move_links(root, template.path.parent, out.parent)
    return root


def _homes(template: TiledMap) -> dict[int, Plane]:
    """Returns the layer for each tile: that which has most of it, or else most but floor.

    If the map has nothing but floor, the other tiles go to the first empty layer above that.
    """
    problem, planes, paints = template.problem, template.planes, template.paints
    homes = {
        tile: max(planes, key=lambda plane: _claim(plane, tile, problem))
        for tile in range(len(problem.tiles))
    }
    floor = homes[problem.floor]
    if not any(_claim(plane, NOTHING, problem)[1] for plane in planes):
        for paint in paints[paints.index(floor.paint) + 1 :]:
            if not len(paint.gids) and paint.layer[1:3] == floor.paint.layer[1:3]:
                planes.append(Plane(paint, floor.shift, *np.full((3, *template.shape), NOTHING)))
                return dict.fromkeys(homes, planes[-1]) | {problem.floor: floor}
    return homes


def _autotile(copy: TiledMap, level: Level, ids: Ints) -> None:
    """Gives each autotiled cell of `copy` its tile, in whichever layer holds it."""
    problem, first = level.problem, copy.legend.adopted.first if copy.legend.adopted else 1
    ground, own = autotiled(problem, level.grid, seed_of(level.grid))
    for plane in copy.planes:
        gids = np.where(plane.tiles == problem.floor, ground, own * (plane.tiles == level.grid))
        for y, x in np.argwhere((gids > 0) & (plane.is_wild != 1)).tolist():
            _set(plane, (y, x), int(gids[y, x]) + first - 1)
        plane.paint.cells.store()
    if first == 1:
        known = [(tile, gid) for gid, tile in copy.legend.classes.items()]
        plain = [(tile, gid & ID_BITS) for tile, gid in enumerate(ids.tolist()) if gid > 0]
        list_ids(copy.root, problem, [*plain, *known])


def check_reads_back(level: Level, path: Path, root: Element) -> None:
    """Raises InputError unless the map `root`, if it lay at `path`, would be read as `level`."""
    with prefixed("the map could not be read back with this level in it"):
        grid = TiledMap(level.problem, path, root).grid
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
    """Moves one of the `spare` objects to the cell, or else copies one, or else makes one."""
    (y, x), (width, height), root = at, template.tile_size, template.root
    name = template.problem.tiles[tile].name
    corner = template.origin + complex(x * width, y * height)
    alike = [e for e in template.placed if e.marker.tile == tile and template.grid[e.box].size == 1]
    if model := next((each for each in spare if each.marker.tile == tile), None):
        spare.remove(model)
        element = model.marker.element
    elif model := next(iter(alike), None):
        element = _copy_of(model.marker.element)
        element.set("id", next_id(root, "object"))
        model.marker.group.append(element)
    elif template.problem.tile_mapping.layered:
        groups = [each for each in root.findall("objectgroup") if is_shown(each)]
        groups = groups or [
            SubElement(root, "objectgroup", id=next_id(root, "layer"), name="objects")
        ]
        home = template.legend.set_of(gid := _gid_of(template, tile) or 0)
        anchor = home.anchor if home else (0, 0)
        place_object(root, groups[0], named_object(name, gid), corner, (width, height), anchor)
        return
    else:
        add_rectangle(root, name, corner, template.tile_size)
        return
    (rows, columns), (left, top) = model.box, model.marker.position
    place = {"x": left + (x - columns.start) * width, "y": top + (y - rows.start) * height}
    set_numbers(element, **{k: n for k, n in place.items() if n != float(element.get(k, 0))})


def _copy_of(element: Element) -> Element:
    copy = Node("object", element.attrib)
    copy.table = getattr(element, "table", None)
    copy.extend(list(element))
    return copy


def _cut(template: TiledMap, placed: Placed, changed: Flags) -> None:
    """Replaces an object of several cells by copies that cover those which stay."""
    (marker, box), (width, height) = placed, template.tile_size
    pieces: list[Element] = []
    for rows, kept in _runs((~changed[box]).tolist()):
        for columns, _ in filter(lambda run: run[1], _runs(kept)):
            piece = _copy_of(marker.element)
            size = len(columns) * width, len(rows) * height
            left, top = box[1].start + columns.start, box[0].start + rows.start
            corner = template.origin + complex(left * width, top * height) - marker.offset
            x = corner.real + marker.anchor[0] * size[0]
            y = corner.imag + marker.anchor[1] * size[1]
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
