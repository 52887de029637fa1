"""Reads an LDtk project's levels as rooms, and pastes them, with all that they hold, into one."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.levels.ldtk.project import Project, Table
from pcgrl.levels.ldtk.reading import LdtkLevel, Meanings
from pcgrl.levels.tiled.files import damage_as_error, errors_in
from pcgrl.levels.tiled.rooms import FREE_CLASS
from pcgrl.problems.assembly.room import Placement, Room
from pcgrl.problems.assembly.tables import FREE
from pcgrl.system.parsing import prefixed

ROOMS_FIELD = "pcgrl_rooms"  # of an assembled level


class LdtkRoom(NamedTuple):
    """A room's level, without the marks of its free cells."""

    path: Path  # of its project
    table: Table
    side: int  # of a cell, in pixels
    is_decorated: Flags


def ldtk_rooms(problem: Problem, path: Path) -> Iterator[tuple[Bytes, str, Table, LdtkRoom]]:
    """Yields the tiles, name, fields and art of each level. A fault raises InputError."""
    only = path.name if path.suffix.lower() == ".ldtkl" else ""
    path = Path(f"{path.absolute().parent}.ldtk") if only else path
    free = [
        n for n, tile in enumerate(problem.tiles) if (tile.name, tile.char) == (FREE_CLASS, "~")
    ]
    with errors_in(path), damage_as_error("LDtk"):
        meanings = Meanings(problem, project := Project(path))
        for listed in project.listed_levels():
            if only and Path(listed.get("externalRelPath") or "").name != only:
                continue
            with prefixed(f"level {listed['identifier']}"):
                table = project.whole_level(listed)
                fields = {each["__identifier"]: each["__value"] for each in table["fieldInstances"]}
                if fields.get(ROOMS_FIELD):  # it was assembled from the others
                    continue
                found = LdtkLevel(meanings, table)
            for layer, tiles in found.planes:
                layer["intGridCsv"] = np.where(
                    np.isin(tiles, free).ravel(), 0, layer["intGridCsv"]
                ).tolist()
            for thing in (each for each in found.things if each.tile in free):
                thing.layer["entityInstances"].remove(thing.entity)
            side, is_decorated = found.base["__gridSize"], np.zeros(found.grid.shape, bool)
            for each in (e for layer in table["layerInstances"] for e in layer["entityInstances"]):
                x, y = (np.subtract(each["px"], np.equal(each["__pivot"], 1)) // side).clip(0)
                is_decorated[y : y + 1, x : x + 1] = True
            yield found.grid, table["identifier"], fields, LdtkRoom(path, table, side, is_decorated)


def project_of(rooms: Sequence[Room]) -> Path | None:
    """Returns the project that rooms come from, if any. Raises InputError if it cannot be one."""
    paths = {
        room.art.path.resolve(): room.art.path for room in rooms if isinstance(room.art, LdtkRoom)
    }
    for room in (each for each in rooms if each.turn and isinstance(each.art, LdtkRoom)):
        if any(layer["gridTiles"] for layer in room.art.table["layerInstances"]):
            raise InputError(f"{room} has tiles that were placed by hand, which LDtk cannot turn")
    if len(paths) > 1:
        raise InputError(
            f"the rooms of {' and '.join(map(str, paths.values()))} have different definitions, so "
            "one project cannot hold them: move them into one, or write another format"
        )
    return next(iter(paths.values()), None)


def rooms_field(rooms: Sequence[tuple[Room, Placement]]) -> str:
    """Returns JSON with each room's name, its place in cells, and its own fields."""
    return json.dumps([
        place.as_record()
        | {"name": room.name, "fields": {e["__identifier"]: e["__value"] for e in own}}
        for room, place in rooms
        for own in [room.art.table["fieldInstances"] if isinstance(room.art, LdtkRoom) else []]
    ])  # fmt: skip


def paste_rooms(
    project: Project, table: Table, level: Level, rooms: Sequence[tuple[Room, Placement]], wall: int
) -> None:
    """Copies the values, tiles and entities of `rooms` into the new level `table`.

    The cells between them get the tiles that the rooms' own floor and `wall` most often have.
    """
    layers = {each["layerDefUid"]: each for each in table["layerInstances"]}
    drawn, side = np.full(level.grid.shape, FREE), 0
    for room, place in (each for each in rooms if isinstance(each[0].art, LdtkRoom)):
        drawn[place.box(room)], side = place.posed(room.grid), room.art.side
        own = deepcopy(room.art.table["layerInstances"])
        entities = [(layer, each) for layer in own for each in layer["entityInstances"]]
        iids = {each["iid"]: project.iid(table["iid"], place, each["iid"]) for _, each in entities}
        homes = {each["iid"]: layers[layer["layerDefUid"]]["iid"] for layer, each in entities}
        for layer in own:
            _paste_layer(layer, layers[layer["layerDefUid"]], room, place)
        for _, entity in entities:
            entity["iid"] = iids[entity["iid"]]
            for at, axis in enumerate("XY" if entity.get("__worldX") is not None else ""):
                entity[f"__world{axis}"] = table[f"world{axis}"] + entity["px"][at]
            for field in entity["fieldInstances"]:
                _follow(field, room, place, iids, homes, table["iid"])
    for layer in (
        each for each in layers.values() if each["gridTiles"] and each["__gridSize"] == side
    ):
        is_wall = level.grid == wall
        _extend(layer, drawn == level.problem.floor, ~is_wall & (drawn == FREE))
        _extend(layer, drawn == wall, is_wall & (drawn != wall))


def _moved(room: Room, place: Placement, box: Sequence[float], unit: float) -> list[int]:
    """Returns where a box of (x, y, width, height) comes to lie, with `unit` to a cell."""
    (x, y, wide, high), (height, width) = box, np.multiply(room.grid.shape, unit)
    x = width - x - wide if place.mirrored else x
    for _ in range(place.turns):
        x, y, wide, high, width, height = height - y - high, x, high, wide, height, width
    return [round(each) for each in (x + place.x * unit, y + place.y * unit, wide, high)]


def _paste_layer(own: Table, into: Table, room: Room, place: Placement) -> None:
    side, step, columns = room.art.side, own["__gridSize"], into["__cWid"]
    if own["overrideTilesetUid"] is not None:
        keys = "overrideTilesetUid", "__tilesetDefUid", "__tilesetRelPath"
        if into["gridTiles"] and into[keys[1]] != own[keys[1]]:
            raise InputError(f"{room} has a tile set of its own in layer {own['__identifier']}")
        into |= {key: own[key] for key in keys}
    into["optionalRules"] = sorted({*into["optionalRules"], *own["optionalRules"]})

    def cell_of(number: int) -> int:
        y, x = divmod(number, own["__cWid"])
        x, y, *_ = _moved(room, place, (x * step, y * step, step, step), side)
        return int(min(y // step, into["__cHei"] - 1) * columns + min(x // step, columns - 1))

    for number in np.flatnonzero(own["intGridCsv"]).tolist():
        into["intGridCsv"][cell_of(number)] = own["intGridCsv"][number]
    flips = place.mirrored ^ 3 * (place.turns // 2)  # LDtk flips a tile, and cannot turn one
    for key in ("gridTiles", "autoLayerTiles"):
        for tile in own[key]:
            tile["px"] = _moved(room, place, (*tile["px"], step, step), side)[:2]
            tile["f"], tile["d"][-1] = tile["f"] ^ flips, cell_of(tile["d"][-1])
            into[key].append(tile)
    for entity in own["entityInstances"]:
        size, pivot = np.array([entity["width"], entity["height"]]), np.array(entity["__pivot"])
        box = np.array(_moved(room, place, (*(entity["px"] - pivot * size), *size), side))
        pixel = (box[:2] + pivot * box[2:]).round().astype(int)
        entity |= {"px": pixel.tolist(), "__grid": ((pixel - (pivot == 1)) // step).tolist()}
        entity |= {"width": int(box[2]), "height": int(box[3])}
        into["entityInstances"].append(entity)


def _follow(
    field: Table, room: Room, place: Placement, iids: Table, homes: Table, level: str
) -> None:
    """Makes a field's points, and its references within the room, follow the room."""
    values: list[Any] = (
        field["__value"] if isinstance(field["__value"], list) else [field["__value"]]
    )
    edited = field.get("realEditorValues", [])
    for at, value in enumerate(values):
        if value and field["__type"] in ("Point", "Array<Point>"):
            value["cx"], value["cy"], *_ = _moved(room, place, (value["cx"], value["cy"], 1, 1), 1)
            text = f"{value['cx']},{value['cy']}"
        elif value and "EntityRef" in field["__type"] and (old := value["entityIid"]) in iids:
            value |= {"entityIid": (text := iids[old]), "layerIid": homes[old], "levelIid": level}
        else:
            continue
        if at < len(edited) and edited[at]:
            edited[at]["params"] = [text]


def _extend(layer: Table, models: Any, cells: Any) -> None:
    """Gives `cells` the tiles that a layer most often has on the cells of `models`."""
    stacks, step = defaultdict[int, list[Table]](list), layer["__gridSize"]
    for tile in layer["gridTiles"]:
        stacks[tile["d"][0]].append(tile)
    looks = {
        cell: tuple(each["t"] for each in stacks.get(cell, ()))
        for cell in np.flatnonzero(models).tolist()
    }
    for usual, _ in Counter(looks.values()).most_common(1):
        model = stacks[next(cell for cell, each in looks.items() if each == usual)]
        for cell in np.flatnonzero(cells).tolist() if model else ():
            y, x = divmod(cell, layer["__cWid"])
            stacks[cell] = [each | {"px": [x * step, y * step], "d": [cell]} for each in model]
    layer["gridTiles"] = [tile for cell in sorted(stacks) for tile in stacks[cell]]
