"""Adds levels to an LDtk project and changes them there, and loses nothing else that it holds."""

import warnings
from pathlib import Path

import numpy as np

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.tile_mapping import TileMapping
from pcgrl.drawing.board import seed_of
from pcgrl.levels.ldtk import definitions, instances
from pcgrl.levels.ldtk.contents import Contents, clear_references
from pcgrl.levels.ldtk.project import Project, Table, identifier
from pcgrl.levels.ldtk.reading import LdtkLevel, Meanings, Thing, listed
from pcgrl.levels.ldtk.rooms import ROOMS_FIELD, LdtkRoom, paste_rooms, rooms_field
from pcgrl.levels.ldtk.rules import Painter
from pcgrl.levels.ldtk.saving import Saver
from pcgrl.problems.assembly.game import rooms_in, wall_of
from pcgrl.system.parsing import prefixed

_MOST_NAMED = 5


class ProjectEditor:
    """Puts levels of a game into a project, which is to be saved in `folder`.

    A project that has no value for a wall raises InputError.
    """

    def __init__(
        self, problem: Problem, project: Project, folder: Path, *, is_ours: bool = False
    ) -> None:
        if is_ours:  # its values have names, and their numbers are not the user's
            problem = problem.changed(tile_mapping=TileMapping())
        self.problem, self.project = problem, project
        self._meanings = meanings = Meanings(problem, project)
        self._values: dict[int, tuple[Table, int]] = {}  # by tile: the layer, and the value
        floor = identifier(problem.tiles[problem.floor].name).lower()
        for layer in meanings.grids:
            for kind in layer["intGridValues"]:
                tile = meanings.tile_of(layer, kind["value"])
                # A value that is only read as floor is decoration, and floor is written as 0.
                is_decoration = tile == problem.floor == meanings.nothing
                if tile is not None and (
                    not is_decoration or (kind["identifier"] or "").lower() == floor
                ):
                    self._values.setdefault(tile, (layer, kind["value"]))
        named = ((meanings.tile_named(e["identifier"]), e) for e in project.defs["entities"][::-1])
        self._entities = {tile: entity for tile, entity in named if tile is not None}
        self._had = listed(project.defs["entities"])
        self._added: list[Table] = []
        for number, each in enumerate(problem.tiles):
            if each.solid and number not in (*self._values, *self._entities, meanings.nothing):
                raise InputError(
                    f"no IntGrid value stands for {each.name}: say which with "
                    f"--tile {each.name}=VALUE ({meanings.contents()})"
                )
        self._grid = next((layer for layer, _ in self._values.values()), meanings.grids[0])
        self.saver, self._painter = Saver(project, folder), Painter(project)
        self._contents = Contents(project)
        self._notes: dict[str, None] = {}  # for the user, in order

    def add(self, level: Level, out: Path) -> None:
        """Adds `level` after the others of the project, which will likely be saved as `out`."""
        name = identifier(self.problem.name).capitalize()
        side, seed = self._grid["gridSize"], seed_of(level.grid)
        if rooms := rooms_in(level):
            definitions.add_field(self.project, ROOMS_FIELD, "String")
        table = instances.new_level(self.project, name, level.size, side, seed)
        if has_art := any(isinstance(room.art, LdtkRoom) for room, _ in rooms):
            paste_rooms(self.project, table, level, rooms, wall_of(level.problem))
        self._fill(table, level, is_new=not has_art, repaints=has_art)
        self._contents.note(table)
        self._note_unfilled("level", self.project.defs.get("levelFields", []))
        self.saver.add(table, out)

    def change(self, uid: int, level: Level) -> None:
        """Makes the project's level with that `uid` hold `level`. All else in it stays."""
        project = self.project
        if not (listed := [each for each in project.listed_levels() if each["uid"] == uid]):
            raise InputError("an edited level is no longer in it: save as a .jsonl file")
        table = project.whole_level(listed[0])
        gone = self._fill(table, level, is_new=False)
        project.edited[table["uid"]] = table
        self._contents.note(table)
        removed = {e.entity["iid"]: e.entity["__identifier"] for e in gone if "iid" in e.entity}
        for other in map(project.whole_level, project.listed_levels() if removed else ()):
            if notes := dict.fromkeys(clear_references(other, removed)):
                self._notes |= notes
                project.edited[other["uid"]] = other
                self._contents.note(other)

    def saved_as(self, out: Path) -> bytes:
        """Returns the content for the file `out`, and writes the files of its levels."""
        self._contents.update_table()
        return self.saver.saved_as(out)

    def report(self, out: Path) -> None:
        """Warns of all in the project `out` that its user may have to see to."""
        notes = [*self._contents.limits_passed(), *self._notes]
        if self._added:
            notes.append(
                f"it gets these new entities: {listed(self._added)}. To use one that it had "
                f"({self._had}), pass --tile NAME=ENTITY"
            )
        if skipped := list(self._painter.skipped.values()):
            more = len(skipped) - _MOST_NAMED
            notes.append(
                "rules with Perlin noise add no tiles until you switch them off and on in LDtk: "
                f"{'; '.join(skipped[:_MOST_NAMED])}{f'; and {more} more' * (more > 0)}"
            )
        if self.saver.has_split and not self.project.is_untouched_pack:
            notes.append(f"it grew too large for one file, so its levels are in {out.stem}/")
        for note in notes:
            warnings.warn(f"{out}: {note}", stacklevel=1)

    def _fill(
        self, table: Table, level: Level, *, is_new: bool, repaints: bool = False
    ) -> list[Thing]:
        """Gives `table` the values and entities of `level`, and returns the entities removed."""
        base, old = self._instance(table, self._grid), LdtkLevel(self._meanings, table)
        old_size = Size(base["__cWid"], base["__cHei"])
        if old_size != level.size:
            raise InputError(
                f"level {table['identifier']} is {old_size}, and cannot be resized here"
            )
        before = {e["layerDefUid"]: list(e["intGridCsv"]) for e in table["layerInstances"]}
        is_empty = is_new or old.grid.shape != level.grid.shape  # or another layer would be read
        changed = np.ones(level.grid.shape, bool) if is_empty else old.grid != level.grid
        parts = [each.stacks or (number,) for number, each in enumerate(self.problem.tiles)]
        kept, gone = np.zeros((len(parts), *changed.shape), bool), []
        for thing in old.things:  # one of several cells is replaced by one for each that stays
            if all(thing.tile in parts[each] for each in level.grid[thing.box].flat):
                kept[thing.tile][thing.box] = True
            else:
                changed[thing.box] = True
                gone.append(thing)
        for layer, _ in old.planes:
            if len(layer["intGridCsv"]) == changed.size:
                layer["intGridCsv"] = np.where(changed.ravel(), 0, layer["intGridCsv"]).tolist()
        floor, new = self.problem.floor, list[list[int]]()
        for tile in sorted(range(len(parts)), key=lambda each: each != floor):
            holders = [number for number, each in enumerate(parts) if tile in each]
            is_under_all = tile == floor and floor in self._values
            cells = changed & ~kept[tile] & (np.isin(level.grid, holders) | is_under_all)
            spare = [each for each in gone if each.tile == tile and changed[each.box].size == 1]
            for thing in spare[: cells.sum()]:  # it has moved, and keeps its id and its fields
                free = np.argwhere(cells)
                y, x = free[abs(free - [e.start for e in thing.box]).sum(1).argmin()].tolist()
                self._place(table, thing.layer, thing.entity, (x, y))
                gone.remove(thing)
                cells[y, x] = False
            if tile in self._values:
                layer, value = self._values[tile]
                values = self._instance(table, layer)["intGridCsv"] if cells.any() else []
                for at in np.flatnonzero(cells).tolist():
                    values[at] = value
            elif tile != self._meanings.nothing:
                new += [[*cell, tile] for cell in np.argwhere(cells).tolist()]
        for y, x, tile in sorted(new):
            self._add_entity(table, tile, (x, y))
        for _, entity, layer, _ in gone:
            layer["entityInstances"].remove(entity)
        self._describe(table, level)
        self._painter.paint(table, None if is_new or repaints else before)
        self._check_reads_back(table, level)
        return gone

    def _note_unfilled(self, owner: str, fields: list[Table]) -> None:
        if names := ", ".join(instances.unfilled(fields)):
            self._notes[f"each new {owner} needs a value for {names}: fill that in LDtk"] = None

    def _instance(self, table: Table, layer: Table) -> Table:
        """Returns the level's instance of a layer, which is added if the layer is newer."""
        found: list[Table] = table["layerInstances"]
        if all(each["layerDefUid"] != layer["uid"] for each in found):
            at = self.project.defs["layers"].index(layer)
            found.insert(at, instances.new_layer(self.project, table, layer, 0))
        return next(each for each in found if each["layerDefUid"] == layer["uid"])

    def _add_entity(self, table: Table, tile: int, cell: tuple[int, int]) -> None:
        project, side = self.project, self._grid["gridSize"]
        project.check_version()
        if tile not in self._entities:
            self._entities[tile] = definitions.add_entity(project, self.problem, tile, side)
            self._added.append(self._entities[tile])
        entity = self._entities[tile]
        layers = [
            each
            for each in project.defs["layers"]
            if each["__type"] == "Entities"
            and not set(each["excludedTags"]).intersection(entity["tags"])
            and (not each["requiredTags"] or set(each["requiredTags"]).intersection(entity["tags"]))
        ] or [definitions.add_layer(project, "Entities", "Entities", side)]
        self._meanings.layers[layers[0]["uid"]] = layers[0]
        # The project's next number tells it from one that was made in this cell, and has moved.
        new = instances.new_entity(entity, project.iid(table["iid"], project.next_uid()), side)
        (layer := self._instance(table, layers[0]))["entityInstances"].append(new)
        self._place(table, layer, new, cell)
        self._note_unfilled(entity["identifier"], entity["fieldDefs"])

    def _place(self, table: Table, layer: Table, entity: Table, cell: tuple[int, int]) -> None:
        """Puts the entity's pivot in `cell`. LDtk's `__grid` and `__worldX` leave offsets out."""
        base, pixels, cells = self._instance(table, self._grid), [], []
        for axis, at, pivot in zip("XY", cell, entity["__pivot"], strict=True):
            offset = f"__pxTotalOffset{axis}"
            pixels.append(int((at + pivot) * base["__gridSize"]) + base[offset] - layer[offset])
            cells.append(int((pixels[-1] - (pivot == 1)) / layer["__gridSize"]))
            is_free = self.project.worlds[0]["worldLayout"] in ("Free", "GridVania")
            if f"__world{axis}" in entity or (is_free and "px" not in entity):
                entity[f"__world{axis}"] = table[f"world{axis}"] + pixels[-1]
        entity |= {"px": pixels, "__grid": cells}

    def _describe(self, table: Table, level: Level) -> None:
        """Fills the fields that a project of ours has for the solution and the metrics."""
        defined = self.project.defs.get("levelFields", [])
        ours = [each for each in defined if each["identifier"].startswith("pcgrl_")]
        if ours:
            facts: dict[str, int | str | None] = {definitions.SOLUTION_FIELD: level.solution}
            facts[ROOMS_FIELD] = rooms_field(rooms) if (rooms := rooms_in(level)) else None
            for name, value in level.metrics.items():
                facts[identifier(definitions.METRIC_FIELD + name)] = value
            new = {each["defUid"]: each for each in instances.fields(ours, facts)}
            table["fieldInstances"] = [new.get(e["defUid"], e) for e in table["fieldInstances"]]

    def _check_reads_back(self, table: Table, level: Level) -> None:
        fault = "the level would not be read back as it is"
        with prefixed(fault):
            grid = LdtkLevel(self._meanings, table).grid
        if grid.shape != level.grid.shape:
            if (grid == self._meanings.nothing).all():
                return
            raise InputError(
                "its IntGrid layers differ in the size of their cells: choose a --layer"
            )
        for y, x in np.argwhere(grid != level.grid).tolist():
            raise InputError(
                f"{fault}: it would have {self.problem.tiles[grid[y, x]].name} at {x},{y}, so an "
                "entity may be too large for a cell"
            )
