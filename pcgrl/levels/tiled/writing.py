"""Writes a level as a Tiled map, `.tmx` or `.tmj`: a new one, or a copy of the user's."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.errors import refuse_unused
from pcgrl.levels.formats import Entry, Format, LevelFile
from pcgrl.levels.tiled.files import damage_as_error, is_tiled_map
from pcgrl.levels.tiled.json_form import check_fits_xml, to_json
from pcgrl.levels.tiled.new_map import map_ids, new_map
from pcgrl.levels.tiled.parts import set_properties
from pcgrl.levels.tiled.reading import FORMAT_VERSION, VERSION_PROPERTY, TiledMap
from pcgrl.levels.tiled.rooms import TiledRoom, joined_map
from pcgrl.levels.tiled.template import copy_with_level, open_template
from pcgrl.levels.tiled.xml_form import xml_bytes
from pcgrl.problems.assembly.game import rooms_in, rooms_of, wall_of


class TmxFormat(Format):
    """Reads a Tiled map of either form, and writes one level as XML."""

    suffixes: tuple[str, ...] = (".tmx",)
    keeps = ("solution", "metrics")
    is_autotiled = True
    embeds_tileset = False

    @classmethod
    def recognises(cls, problem: Problem, source: LevelFile) -> bool:
        return is_tiled_map(source.path)

    @classmethod
    def read(cls, problem: Problem, source: LevelFile) -> Iterator[Entry]:
        yield Entry(0, Level(problem, TiledMap(problem, source.path).grid))

    @classmethod
    def left_behind(cls, path: Path, entries: Sequence[Entry]) -> str:
        return "a map's decoration, its other objects, its properties or its choice of pictures"

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        if count > 1:
            raise InputError(
                "a Tiled map (.tmx, .tmj or .json) holds one level: save several as .jsonl, "
                "or into a folder with --format tmx"
            )
        if (template := problem.tile_mapping.template) and template.suffix.lower() == ".ldtk":
            raise InputError(
                f"{template} is an LDtk project, so the levels must go to a .ldtk file"
            )
        if any(isinstance(room.art, TiledRoom) for room in rooms_of(problem)):
            refuse_unused({"--template": template}, "is a map to copy, and the rooms are maps")
        elif problem.tile_mapping.template:
            with damage_as_error():
                cls._encode(open_template(problem, problem.tile_mapping.template)[0].root)
        else:
            map_ids(problem)

    def add(self, level: Level) -> None:
        with damage_as_error():
            rooms = rooms_in(level)
            if any(isinstance(room.art, TiledRoom) for room, _ in rooms):
                path, root = joined_map(level, rooms, wall_of(level.problem))
                root = copy_with_level(level, path, self.path, root)
            elif level.problem.tile_mapping.template:
                root = copy_with_level(level, level.problem.tile_mapping.template, self.path)
            else:
                root = new_map(level, self.path, self.embeds_tileset)
            _describe(root, level)
            self.file.write(self._encode(root))

    @staticmethod
    def _encode(root: Element) -> bytes:
        check_fits_xml(root)
        return xml_bytes(root)


class TmjFormat(TmxFormat):
    """Writes one level as a Tiled map in JSON."""

    suffixes = (".tmj", ".json")
    embeds_tileset = True  # most readers of JSON maps open no other file

    @staticmethod
    def _encode(root: Element) -> bytes:
        return json.dumps(to_json(root)).encode() + b"\n"


def _describe(root: Element, level: Level) -> None:
    """Puts the level's metrics and solution into properties of the map."""
    facts = {VERSION_PROPERTY: FORMAT_VERSION, "pcgrl_problem": level.problem.name}
    facts |= {"pcgrl_solution": level.solution or ""}
    facts |= {f"pcgrl_metric_{name}": value for name, value in level.metrics.items()}
    solution = level.verdict.solution
    for name, end in (("pcgrl_entrance", 0), ("pcgrl_exit", -1)):
        facts[name] = "{},{}".format(*solution.cells[end]) if solution else None
    set_properties(root, facts, outdated="pcgrl_metric_")
