"""Reads the levels of an LDtk project from their IntGrid layers and entities."""

import math
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.arrays import Ints
from pcgrl.core.errors import one_of
from pcgrl.core.tile_mapping import TileMapping
from pcgrl.levels.formats import Entry
from pcgrl.levels.ldtk.project import Project, Table, identifier
from pcgrl.levels.numbered import name_of_nothing
from pcgrl.levels.tiled.files import damage_as_error, linked
from pcgrl.levels.tiled.objects import cells_under
from pcgrl.levels.tiled.tilesets import tile_named

NOTHING = -1


class Thing(NamedTuple):
    """An entity that stands for a tile."""

    tile: int
    entity: Table
    layer: Table
    box: tuple[slice, slice]  # its rows and columns


class Meanings:
    """Says which of the game's tiles a project's IntGrid values and entities stand for."""

    def __init__(self, problem: Problem, project: Project) -> None:
        self.problem, self.project, mapping = problem, project, problem.tile_mapping
        self.layers = {each["uid"]: each for each in project.defs["layers"]}
        self.grids = [each for each in self.layers.values() if each["__type"] == "IntGrid"]
        if not self.grids:
            raise InputError(
                f"it has no IntGrid layer; its layers are {listed(self.layers.values())}"
            )
        if mapping.layer is not None:
            name = one_of("IntGrid layer", mapping.layer, (e["identifier"] for e in self.grids))
            self.grids = [each for each in self.grids if each["identifier"] == name]
        self._numbers = {tile.name: number for number, tile in enumerate(problem.tiles)}
        self._by_number = TileMapping(mapping.plain_ids)
        self.wildcard = self._numbers.get(mapping.tile_called("*") or "")
        self.nothing = self._numbers[self._by_number.tile_of(0) or name_of_nothing(problem)]

    def tile_named(self, word: str) -> int | None:
        """Returns the tile that the identifier of a value or an entity stands for."""
        spelt = [identifier(tile.name).lower() for tile in self.problem.tiles]
        found = tile_named(self.problem, word)
        return spelt.index(word.lower()) if found is None and word.lower() in spelt else found

    def tile_of(self, layer: Table, value: int) -> int | None:
        """Returns the tile of a value in the layer with this definition: by name, or by number."""
        names = {each["value"]: each["identifier"] for each in layer["intGridValues"]}
        named = self.tile_named(names.get(value) or "")
        if (name := self._by_number.tile_of(value)) is None:
            return named
        if named not in (None, self._numbers[name]):
            raise InputError(f"--tile makes value {value} {name}, but it is named {names[value]!r}")
        if named is None and len(self.grids) > 1:
            raise InputError(
                f"each IntGrid layer has its own numbers: choose a --layer of {listed(self.grids)}"
            )
        return self._numbers[name]

    def contents(self) -> str:
        """Lists the project's IntGrid values, for a message."""
        return "; ".join(
            f"layer {layer['identifier']} has "
            + ", ".join(
                f"{e['value']} {e['identifier'] or ''}".strip() for e in layer["intGridValues"]
            )
            for layer in self.grids
        )


def listed(definitions: Iterable[Table]) -> str:
    """Returns the identifiers of `definitions`, for a message."""
    return ", ".join(each["identifier"] for each in definitions) or "none"


class LdtkLevel:
    """Reads one level of a project into `grid`. One whose verdict is in doubt raises InputError."""

    def __init__(self, meanings: Meanings, table: Table) -> None:
        self._meanings, self._problem = meanings, meanings.problem
        uids = [each["uid"] for each in meanings.grids]
        layers = table["layerInstances"][::-1]  # the file has the topmost first
        grids = [each for each in layers if each["layerDefUid"] in uids]
        if not grids:
            raise InputError(f"it has none of the IntGrid layers {listed(meanings.grids)}")
        read = [(each, self._tiles_in(each)) for each in grids]
        self.planes = [e for e in read if not np.isin(e[1], (NOTHING, self._problem.floor)).all()]
        self.planes = self.planes or read[:1]
        self.base = self.planes[0][0]
        tiles = np.full(self.planes[0][1].shape, NOTHING)
        for layer, own in self.planes:
            self._check_fits(layer)
            for tile in np.unique(own[own >= 0]).tolist():
                self._lay(tiles, own == tile, tile, f"layer {layer['__identifier']!r}")
        self.things: list[Thing] = []
        self.left_out: set[str] = set()
        for layer in layers:
            self._check_painted(layer)
            for entity in layer["entityInstances"]:
                self._add(tiles, layer, entity)
        floors = [own == self._problem.floor for _, own in read if own.shape == tiles.shape]
        bare = np.where(np.any(floors, 0), self._problem.floor, meanings.nothing)
        self.grid = np.where(tiles == NOTHING, bare, tiles).astype(np.uint8)

    def _tiles_in(self, layer: Table) -> Ints:
        size, meanings = Size.parse((layer["__cWid"], layer["__cHei"])), self._meanings
        name, cells = layer["__identifier"], np.array(layer["intGridCsv"])
        if cells.shape != (size.cells,) or cells.dtype.kind != "i":
            raise InputError(f"layer {name!r} is {size}, and needs {size.cells} whole numbers")
        tiles = np.full(size.cells, NOTHING)
        for value in np.unique(cells[cells != 0]).tolist():
            tile = meanings.tile_of(meanings.layers[layer["layerDefUid"]], value)
            if tile is None and (tile := meanings.wildcard) is None:
                y, x = divmod(int((cells == value).argmax()), size.width)
                raise InputError(
                    f"no tile stands for the value {value} of layer {name!r}, found at {x},{y}: "
                    f"say which with --tile NAME=VALUE, by its number or its name"
                    f"{', or choose a --layer' * (len(meanings.grids) > 1)} ({meanings.contents()})"
                )
            tiles[cells == value] = tile
        return tiles.reshape(size[::-1])

    def _check_fits(self, layer: Table) -> None:
        """Refuses a layer with tiles of the game that may not lie where the first one's do."""
        own, base = (self._meanings.layers[each["layerDefUid"]] for each in (layer, self.base))
        keys = ("__gridSize", "__cWid", "__cHei", "__pxTotalOffsetX", "__pxTotalOffsetY")
        is_grid, name = layer["__type"] == "IntGrid", layer["__identifier"]
        if any(own.get(k, 0) != base.get(k, 0) for k in ("parallaxFactorX", "parallaxFactorY")):
            fault = "has a parallax factor, so its tiles have no fixed place"
        elif is_grid and any(layer[key] != self.base[key] for key in keys):
            fault = f"lies on another grid than {self.base['__identifier']!r}"
        elif not layer.get("visible", True) and (not is_grid or len(self.planes) > 1):
            fault = "is hidden, but LDtk exports it all the same: show it or clear it"
        else:
            return
        raise InputError(f"layer {name!r} {fault}{', or choose a --layer' * is_grid}")

    def _check_painted(self, layer: Table) -> None:
        """Refuses a Tiles layer whose pictures are tagged as tiles of the game."""
        painted = {each["t"] for each in layer["gridTiles"]}
        is_checked = painted and self._problem.tile_mapping.layer is None
        for tileset in self._meanings.project.defs["tilesets"] if is_checked else ():
            for tag in tileset["enumTags"] if tileset["uid"] == layer["__tilesetDefUid"] else ():
                tile = self._meanings.tile_named(tag["enumValueId"])
                if tile not in (None, self._problem.floor) and painted.intersection(tag["tileIds"]):
                    raise InputError(
                        f"layer {layer['__identifier']!r} has tiles tagged {tag['enumValueId']!r}, "
                        "and only IntGrid layers are read: choose a --layer to leave them out"
                    )

    def _add(self, tiles: Ints, layer: Table, entity: Table) -> None:
        name, side = entity["__identifier"], self.base["__gridSize"]
        if (tile := self._meanings.tile_named(name)) is None and self._meanings.wildcard is None:
            self.left_out.add(name)
        if tile is None or tile == self._problem.floor:
            return
        self._check_fits(layer)
        box = []
        for axis, key in ((1, "height"), (0, "width")):
            offset = f"__pxTotalOffset{'XY'[axis]}"
            at = (entity["px"][axis] + layer[offset] - self.base[offset]) / side
            length, pivot = entity[key] / side, entity["__pivot"][axis]
            if length < 2 or self._problem.tiles[tile].unique:  # then it is in its pivot's cell
                first = math.floor(at + (0.5 - pivot) * min(length, 1))
                cells = range(first, first + 1)
            else:
                cells = cells_under(at - pivot * length, at + (1 - pivot) * length)
            box.append(slice(max(0, cells.start), max(0, cells.stop)))
        where = np.zeros(tiles.shape, bool)
        where[box[0], box[1]] = True
        if where.any():
            self._lay(tiles, where, tile, f"the entity {name}")
            self.things.append(Thing(tile, entity, layer, (box[0], box[1])))

    def _lay(self, tiles: Ints, where: np.ndarray, tile: int, what: str) -> None:
        """Puts `tile` on some cells. It may lie only on floor, or on what the game stacks it on."""
        if tile == self._problem.floor:
            return
        kinds = self._problem.tiles
        for under in np.unique(tiles[where]).tolist():
            cells = where & (tiles == under)
            both = [n for n, each in enumerate(kinds) if set(each.stacks) == {under, tile}]
            if under != NOTHING and not both and (under != tile or kinds[tile].unique):
                y, x = np.argwhere(cells)[0]
                raise InputError(
                    f"{what} puts {kinds[tile].name} on {kinds[under].name} at {x},{y}, and a cell "
                    f"of {self._problem.name} holds only one of them"
                )
            tiles[cells] = both[0] if both else tile


def read_ldtk(problem: Problem, path: Path) -> Iterator[Entry]:
    """Yields the levels of a project, or the one of a `.ldtkl` file. A line is a place, from 1."""
    only, left_out = None, set[str]()
    if path.suffix.lower() == ".ldtkl":
        only, path = path.resolve(), Path(f"{path.absolute().parent}.ldtk")
        if not path.is_file():
            raise InputError(f"its project, which names its values, is not at {path}")
    with damage_as_error("LDtk"):
        meanings = Meanings(problem, project := Project(path))
        for number, each in enumerate(project.listed_levels(), 1):
            if only and linked(path.parent, each["externalRelPath"] or "").resolve() != only:
                continue
            try:
                with damage_as_error("LDtk"):
                    found = LdtkLevel(meanings, project.whole_level(each))
            except InputError as error:
                yield Entry(number, error=f"level {each['identifier']}: {error}")
            else:
                left_out |= found.left_out
                yield Entry(number, Level(problem, found.grid))
    if left_out:
        warnings.warn(
            f"{path}: these entities are no tiles of {problem.name}, and are left out: "
            f"{', '.join(sorted(left_out))}. Name any that matter with --tile NAME=ENTITY",
            stacklevel=1,
        )
