"""Says how a game's tiles appear in the user's own files and pictures."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pcgrl.core.errors import InputError

ID_BITS = 2**28 - 1  # in Tiled's ids, the bits above these are flips and turns
FLIP_X, FLIP_Y, DIAGONAL = 2**31, 2**30, 2**29


class Ids(NamedTuple):
    """Lists what stands for one tile: numbers in a map, CSV or array, and classes of objects."""

    spans: tuple[tuple[int, int], ...] = ()  # ends included
    words: tuple[str, ...] = ()  # in small letters; "*" is every number that no tile lists

    @classmethod
    def parse(cls, value: object) -> "Ids":
        """Reads `5`, `"1..4,9,spawn"` or a list of such. Raises InputError for anything else."""
        spans, words = [], []
        text = ",".join(map(str, value)) if isinstance(value, list | tuple | range) else str(value)
        for part in map(str.strip, text.split(",")):
            if match := re.fullmatch(r"(-?[0-9]{1,9})(?:(?:\.\.|-)([0-9]{1,9}))?", part):
                spans.append((int(match[1]), int(match[2] or match[1])))
            else:
                words.append(part.lower())
        is_word = re.compile(r"\*|[^\W\d][\w .-]*").fullmatch
        if any(low > high for low, high in spans) or not all(map(is_word, words)):
            raise InputError(f"ids are such as 5, 1..4,9 or an object's class; got {value!r}")
        return cls(tuple(spans), tuple(words))


class Sheet(NamedTuple):
    """A picture of tiles in rows. Id 1 is its first, as in a Tiled map."""

    png: bytes
    tile_width: int
    tile_height: int
    margin: int = 0
    spacing: int = 0


class WangTile(NamedTuple):
    """One tile of a Wang set."""

    gid: int  # counted from 1, with any flips
    colours: tuple[int, ...]  # of its sides and corners, clockwise from the top; 0 is none
    weight: float  # its chance against other tiles of the same shape
    is_spare: bool = False  # it is used only if no other has its shape


@dataclass(frozen=True, eq=False)
class Terrain:
    """Says how one of the game's tiles is autotiled from a Wang set."""

    name: str  # as SET/COLOUR
    colour: int
    slots: tuple[int, ...]  # the places in a tile's `colours` that this kind of set uses
    seen: tuple[int, ...]  # the colour that each of the game's tiles has, as a neighbour
    tiles: tuple[WangTile, ...]


@dataclass(frozen=True)
class TileMapping:
    """Holds the user's ids, pictures and map layout for one game. `with_tileset` makes it."""

    ids: Mapping[str, Ids] = field(default_factory=dict)  # by the tile's name
    sheet: Sheet | None = None
    tileset: Path | None = None  # the Tiled file that `sheet` comes from
    layer: str | None = None  # of a Tiled map, the one that is the level
    template: Path | None = None  # the user's map or LDtk project, which we write copies of
    fills_template: bool = False  # its empty cells were left for the generator, and are not floor
    given_ids: Mapping[str, Ids] | None = None  # `ids` without those that `tileset` has added
    plain_ids: Mapping[str, Ids] = field(default_factory=dict)  # of `--tile`, if not a tile set's
    csv_ids: str | None = None  # "pcgrl" or "tiled": whose numbers a CSV file holds
    terrains: Mapping[str, Terrain] = field(default_factory=dict)  # by the tile's name
    layered: bool = False  # maps get layers for the ground, the walls and the objects

    def first_id(self, tile: str) -> int | None:
        """Returns the id that is written for the tile with this name, if it has any."""
        spans = self.ids.get(tile, Ids()).spans
        return spans[0][0] if spans else None

    def tile_of(self, number: int) -> str | None:
        """Returns the tile that lists `number`; of several, the one that lists it most narrowly."""
        listing = [
            (high - low, name)
            for name, ids in self.ids.items()
            for low, high in ids.spans
            if low <= number <= high
        ]
        return min(listing)[1] if listing else None

    def clashes(self) -> Iterator[tuple[str, str]]:
        """Yields each tile whose written id would be read back as another, with a message."""
        for name in self.ids:
            if (first := self.first_id(name)) is not None and (
                other := self.tile_of(first)
            ) != name:
                yield name, f"{name} and {other} cannot both have the id {first}"

    def tile_called(self, word: str) -> str | None:
        """Returns the tile that lists `word` as a class or a name, in any letter case."""
        return next((name for name, ids in self.ids.items() if word.lower() in ids.words), None)
