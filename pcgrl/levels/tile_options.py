"""Refuses a tile option that none of a job's files has a use for."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from os import PathLike
from typing import Any

from pcgrl.core import InputError, Problem
from pcgrl.core.errors import refuse_unused
from pcgrl.core.options import declared
from pcgrl.core.request import TileOptions
from pcgrl.levels.folders import level_files
from pcgrl.levels.registry import FORMATS, suffixes_of
from pcgrl.system.storage import unpacked

_MAPS = ("tmx", "tmj", "ldtk")
_NUMBERED = (*_MAPS, "csv", "npy")
# option -> the formats that use it when they are read, and when they are written
_USES = {
    "tiles": (_NUMBERED, _NUMBERED),
    "tileset": (_NUMBERED, (*_NUMBERED, "png")),
    "autotile": (_NUMBERED, (*_NUMBERED, "png")),
    "layer": (_MAPS, _MAPS),
    "csv_ids": (("csv",), ("csv",)),
    "layered": ((), ("tmx", "tmj")),
    "template": ((), _MAPS),
}
_LEVEL_OPTIONS = ("keep", "start", "like", "rooms", "apart_from")


def refuse_unused_tile_options(
    problem: Problem, options: Mapping[str, Any], *writes: str, reads: Iterable[Any] = ()
) -> None:
    """Raises InputError for a tile option in `options` that would change nothing.

    Args:
        problem: The game, with those options applied.
        options: All the job's options. The level files among them count as read.
        writes: The formats that the job writes. One that draws levels writes "png".
        reads: Its other files and folders.
    """
    given = [name for name in _USES if options.get(name)]
    sources = [*reads, *(options.get(name) or () for name in _LEVEL_OPTIONS)] if given else []
    is_ours = all(kind.__module__.startswith("pcgrl.") for kind in FORMATS.values())
    if not is_ours or any(isinstance(each, Iterator) for each in sources):
        return  # what a user's own format uses, or what an iterator held, cannot be told
    suffixes = set[str]()
    for source in (each for each in unpacked(sources) if isinstance(each, str | PathLike)):
        with suppress(InputError, OSError):  # its reader will report that
            suffixes |= {path.suffix.lower() for path in level_files(source)}
    for name in given:
        read, written = _USES[name]
        written += ("png",) * (name == "tiles" and problem.tile_mapping.sheet is not None)
        is_read = any(suffixes & {*suffixes_of(each)} for each in read)
        refuse_unused(
            {declared(TileOptions)[name].flag.split()[0]: not (is_read or {*writes} & {*written})},
            f"is for {'' if read else 'writing '}.{', .'.join(written)} files",
        )
