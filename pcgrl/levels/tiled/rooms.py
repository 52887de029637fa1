"""Reads a Tiled map as a room, and joins such maps, with all that they hold, into one."""

import cmath
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.core.tile_mapping import DIAGONAL, FLIP_X, FLIP_Y, ID_BITS
from pcgrl.levels.tiled.cells import Cells, csv_text
from pcgrl.levels.tiled.files import damage_as_error, linked, move_links, open_tiled
from pcgrl.levels.tiled.parts import next_id, set_numbers
from pcgrl.levels.tiled.reading import TiledMap
from pcgrl.levels.tiled.signs import class_of
from pcgrl.levels.tiled.tilesets import TileSet
from pcgrl.problems.assembly.room import ROLES, Placement, Room
from pcgrl.problems.assembly.tables import FREE

FREE_CLASS = "free"  # of the tiles and objects that stand for ~
_LAYERS = ("layer", "objectgroup", "imagelayer", "group")
_OWN = ("id", "width", "height", "locked")  # two rooms' layers may differ in these, and be one


class TiledRoom(NamedTuple):
    """A room's map, without the marks of its free cells."""

    map: TiledMap
    gids: dict[Element, Ints]  # of each tile layer, on the room's own grid
    is_decorated: Flags


def tiled_room(problem: Problem, path: Path) -> tuple[Bytes, dict[str, str], TiledRoom]:
    """Returns the tiles of a map, its properties and its art. A fault raises InputError."""
    found = TiledMap(problem, path)
    free = [
        n for n, tile in enumerate(problem.tiles) if (tile.name, tile.char) == (FREE_CLASS, "~")
    ]
    marks = [gid for gid, tile in found.legend.classes.items() if tile in free]
    gids = {}
    with damage_as_error():
        for layer in found.root.iter("layer"):
            cells = Cells(found.root, layer, found.spend).filled() - (found.top, found.left, 0)
            cells = cells[((cells[:, :2] >= 0) & (cells[:, :2] < found.shape)).all(1)]
            gids[layer] = np.zeros(found.shape, np.int64)
            gids[layer][*cells[:, :2].T] = cells[:, 2] * ~np.isin(cells[:, 2] & ID_BITS, marks)
    for marker, _ in (each for each in found.placed if each.marker.tile in free):
        marker.group.remove(marker.element)
    said = {"role": role} if (role := class_of(found.root).lower()) in ROLES else {}
    for each in found.root.findall("properties/property"):
        said[each.get("name", "").lower()] = each.get("value", each.text or "")
    depths = np.count_nonzero(list(gids.values()), axis=0)
    is_decorated = depths > depths[found.grid == problem.floor].min(initial=len(gids))
    with damage_as_error():
        for each in found.root.iterfind(".//objectgroup/object"):
            x, y, wide, high = (float(each.get(key, 0)) for key in ("x", "y", "width", "height"))
            middle = (
                complex(x + wide / 2, y + high / 2 - high * ("gid" in each.attrib)) - found.origin
            )
            row, column = (
                int(middle.imag // found.tile_size[1]),
                int(middle.real // found.tile_size[0]),
            )
            is_decorated[max(row, 0) : max(row + 1, 0), max(column, 0) : max(column + 1, 0)] = True
    return found.grid, said, TiledRoom(found, gids, is_decorated)


def joined_map(
    level: Level, rooms: Sequence[tuple[Room, Placement]], wall: int
) -> tuple[Path, Element]:
    """Returns a map with the art of `rooms` in their places, and a path that its links start from.

    The cells between them look as the rooms' own floor and `wall` most often do.
    """
    joined = _Joined(level, [room for room, _ in rooms])
    for room, place in rooms:
        if isinstance(room.art, TiledRoom):
            joined.add(room, place)
    return joined.path, joined.finished(wall)


class _Joined:
    """A map that gains room after room. Layers of one name and kind become one."""

    def __init__(self, level: Level, rooms: Sequence[Room]) -> None:
        first = next(room for room in rooms if isinstance(room.art, TiledRoom))
        self._level, self.path, self._side = level, first.art.map.path, first.art.map.tile_size
        self._root = root = Element("map", first.art.map.root.attrib)
        set_numbers(root, **level.size._asdict(), infinite=0, nextlayerid=1, nextobjectid=1)
        root.attrib.pop("class", None)
        self._firsts: dict[object, int] = {}  # by tile set
        self._next_first, self._gids = 1, dict[Element, Ints]()
        self._layers: dict[object, Element] = {}
        self._drawn = np.full(level.grid.shape, FREE)  # the tile that the rooms have there
        self._index = Element("objectgroup", name="rooms", visible="0")

    def add(self, room: Room, place: Placement) -> None:
        """Adds a room's tiles, objects and pictures, and a rectangle with its properties."""
        own, (wide, high) = room.art.map, self._side
        if own.tile_size != self._side or (place.turns % 2 and wide != high):
            raise InputError(
                f"{room} has tiles of {own.tile_size[0]}x{own.tile_size[1]} pixels, and in one map "
                "all rooms' must have one size, which is square if they turn"
            )
        self._room, self._place, self._ids = room, place, dict[str | None, str]()
        self._shifts = [
            (each.first, self._first_of(each, own) - each.first) for each in own.legend.sets
        ]
        self._drawn[box := place.box(room)] = place.posed(room.grid)
        mark = Element("object", id=next_id(self._root, "object"), name=Path(room.place).stem)
        set_numbers(mark, x=place.x * wide, y=place.y * high)
        set_numbers(
            mark, width=self._drawn[box].shape[1] * wide, height=self._drawn[box].shape[0] * high
        )
        mark.extend(self._copied(each) for each in own.root.findall("properties"))
        self._index.append(mark)
        added = [mark, *self._merge(own.root, self._root)]
        for each in (
            e for part in added for e in part.iter("property") if e.get("type") == "object"
        ):
            each.set("value", self._ids.get(each.get("value"), "0"))

    def finished(self, wall: int) -> Element:
        """Returns the map. What else differs from the level is left to be painted."""
        grid, floor = self._level.grid, self._level.problem.floor
        stacks, is_wall = np.stack(list(self._gids.values()), -1), grid == wall
        for tile, cells in (
            (floor, ~is_wall & (self._drawn == FREE)),
            (wall, is_wall & (self._drawn != wall)),
        ):
            for usual, _ in Counter(map(tuple, stacks[self._drawn == tile].tolist())).most_common(
                1
            ):
                stacks[cells] = np.where(np.array(usual) > 0, usual, stacks[cells])
        for at, layer in enumerate(self._gids):
            SubElement(layer, "data", encoding="csv").text = csv_text(stacks[..., at])
        self._index.set("id", next_id(self._root, "layer"))
        self._root.append(self._index)
        return self._root

    def _copied(self, element: Element) -> Element:
        copy = deepcopy(element)
        move_links(copy, self._room.art.map.path.parent, self.path.parent)
        return copy

    def _first_of(self, tiles: TileSet, own: TiledMap) -> int:
        """Returns the first gid that a room's tile set has in the joined map, which may gain it."""
        links = (
            each
            for each in own.root.findall("tileset")
            if int(each.attrib["firstgid"]) == tiles.first
        )
        link = self._copied(next(links))
        del link.attrib["firstgid"]
        key = (
            linked(self.path.parent, link.attrib["source"])
            if link.get("source")
            else b"".join(tostring(link).split())
        )
        if key not in self._firsts:
            self._firsts[key] = first = max(self._next_first, tiles.first * (not self._firsts))
            most = max(
                [tiles.count or int(tiles.root.get("tilecount", 0)), *(n + 1 for n in tiles.tiles)]
            )
            self._next_first = first + (most or 2**16)
            link.set("firstgid", str(first))
            self._root.insert(len(self._firsts) - 1, link)
        return self._firsts[key]

    def _renumbered(self, gids: Ints) -> Ints:
        shift = np.zeros_like(gids)
        for first, by in self._shifts:
            shift[gids & ID_BITS >= first] = by
        return gids + shift

    def _merge(self, group: Element, into: Element) -> Iterator[Element]:
        """Adds the layers in `group`, and yields the objects that this has added."""
        seen, below = Counter[object](), None
        for layer in (each for each in group if each.tag in _LAYERS):
            attributes = {k: v for k, v in layer.items() if k not in _OWN}
            properties = [self._copied(each) for each in layer.findall("properties")]
            kind = (
                into,
                layer.tag,
                *sorted(attributes.items()),
                *(b"".join(tostring(e).split()) for e in properties),
            )
            seen[kind] += 1
            key = kind, seen[kind], layer.tag == "imagelayer" and self._place
            if key not in self._layers:
                self._layers[key] = new = Element(
                    layer.tag, {"id": next_id(self._root, "layer"), **attributes}
                )
                new.extend(properties)
                lowest = next(
                    (at for at, each in enumerate(into) if each.tag in _LAYERS), len(into)
                )
                into.insert(lowest if below is None else list(into).index(below) + 1, new)
            below = self._layers[key]
            if layer.tag == "group":
                yield from self._merge(layer, below)
            elif layer.tag == "layer":
                self._paste(self._room.art.gids[layer], below)
            elif layer.tag == "imagelayer":
                below.extend(map(self._copied, layer.findall("image")))
                corner = self._moved(0j, Placement(*self._place[:3]))
                offsets = (float(layer.get(f"offset{axis}", 0)) for axis in "xy")
                set_numbers(
                    below, offsetx=corner.real + next(offsets), offsety=corner.imag + next(offsets)
                )
            for each in layer.findall("object"):
                below.append(copy := self._object(each))
                yield copy

    def _paste(self, own: Ints, layer: Element) -> None:
        set_numbers(layer, **self._level.size._asdict())
        gids = self._place.posed(self._renumbered(own)) ^ FLIP_X * self._place.mirrored
        for _ in range(self._place.turns):  # a quarter turn is a diagonal flip, and then a mirror
            swaps = (gids & FLIP_X > 0) != (gids & FLIP_Y > 0)
            gids = gids ^ swaps * (FLIP_X | FLIP_Y) ^ DIAGONAL ^ FLIP_X
        whole = self._gids.setdefault(layer, np.zeros(self._level.grid.shape, np.int64))
        np.copyto(whole[self._place.box(self._room)], gids, where=gids & ID_BITS > 0)

    def _moved(self, point: complex, place: Placement) -> complex:
        """Returns where a pixel of the room's map lies in the joined one."""
        own, (wide, high) = self._room.art.map, self._side
        size = complex(own.shape[1] * wide, own.shape[0] * high)
        point -= complex(own.left * wide, own.top * high)
        point = complex(size.real - point.real, point.imag) if place.mirrored else point
        for _ in range(place.turns):
            point, size = complex(size.imag - point.imag, point.real), complex(size.imag, size.real)
        return point + complex(place.x * wide, place.y * high)

    def _object(self, element: Element) -> Element:
        copy, place, own = self._copied(element), self._place, self._room.art.map
        copy.attrib["id"] = self._ids[element.get("id")] = next_id(self._root, "object")
        whole, gid = element.attrib, int(element.get("gid", 0))
        if link := element.get("template"):
            base = open_tiled(linked(own.path.parent, link), "template").find("object")
            whole = (base.attrib if base is not None else {}) | whole
        point = self._moved(complex(float(whole.get("x", 0)), float(whole.get("y", 0))), place)
        angle = (float(whole.get("rotation", 0)) * (-1) ** place.mirrored + 90 * place.turns) % 360
        if place.mirrored:
            home = own.legend.set_of(gid) if gid else None
            anchor = home.anchor[0] if home else 0
            point -= cmath.rect(
                (1 - 2 * anchor) * float(whole.get("width", 0)), math.radians(angle)
            )
            for shape in (each for each in copy if "points" in each.attrib):
                pairs = (each.split(",") for each in shape.attrib["points"].split())
                shape.set("points", " ".join(f"{0 - float(x):.12g},{y}" for x, y in pairs))
        if gid:
            copy.set("gid", str(self._renumbered(np.array([gid])).item() ^ FLIP_X * place.mirrored))
        set_numbers(copy, x=round(point.real, 6), y=round(point.imag, 6))
        set_numbers(copy, **{"rotation": angle} if angle or "rotation" in whole else {})
        return copy
