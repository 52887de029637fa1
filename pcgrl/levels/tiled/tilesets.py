"""Reads Tiled's tile sets, and finds which of a game's tiles each id in a map stands for."""

import contextlib
import io
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image, ImageColor

from pcgrl.core import InputError, Problem
from pcgrl.core.tile_mapping import ID_BITS, Ids, Sheet
from pcgrl.drawing.frames import png_bytes
from pcgrl.levels.numbered import numbers_by_name
from pcgrl.levels.tiled.files import linked, open_tiled
from pcgrl.levels.tiled.signs import Sign, class_of, signs_on, tile_given
from pcgrl.system.parsing import read_limited
from pcgrl.system.storage import note_read
from pcgrl.system.tile_sheets import MAX_SHEET_BYTES, MOST_SHEET_PIXELS, sheet_shape

IDS_PROPERTY = "pcgrl_ids"  # such as empty=1,solid=2: so a map can be read without its tile set
_PICTURE_FORMATS = ["PNG", "JPEG", "GIF", "BMP", "WEBP"]


def tile_named(problem: Problem, word: str) -> int | None:
    """Returns the number of the tile that a class or a name stands for."""
    name = problem.tile_mapping.tile_called(word) if word != "*" else None
    names = [tile.name.lower() for tile in problem.tiles]
    return names.index(found) if (found := (name or word).lower()) in names else None


class TileSet:
    """One tile set. Its ids count from 0, and `first` is the gid of id 0."""

    def __init__(self, root: Element, path: Path, first: int = 1, fault: str = "") -> None:
        """`path` is the file that holds it. `fault` says why that could not be read."""
        self.root, self.path, self.first, self.fault = root, path, first, fault
        self.tiles = {int(tile.attrib["id"]): tile for tile in root.findall("tile")}
        self.image = root.find("image")
        self.count = None if self.image is None else self._tiles_in(self.image)

    @classmethod
    def linked_from(cls, link: Element, holder: Path) -> "TileSet":
        """Opens the set that `link` names in the file `holder`. A missing one gets a `fault`."""
        first = int(link.attrib["firstgid"])
        if not (source := link.get("source")):
            return cls(link, holder, first)
        path = linked(holder.parent, source)
        with contextlib.suppress(InputError, OSError):
            if path.is_file():
                return cls(open_tiled(path, "tileset"), path, first)
        return cls(link, path, first, f"its tile set {source!r} cannot be read")

    def _tiles_in(self, image: Element) -> int | None:
        """Tiled cuts up the picture as it is now, whatever the file says of it."""
        size = int(image.get("width", 0)), int(image.get("height", 0))
        count, path = self.root.get("tilecount"), linked(self.path.parent, image.get("source", ""))
        with contextlib.suppress(OSError, ValueError, Image.DecompressionBombError):
            if path.is_file():
                note_read(path)
                with Image.open(path, formats=_PICTURE_FORMATS) as picture:
                    size, count = picture.size, None
        if count or not all(size):
            return int(count) if count else None
        margin, spacing = int(self.root.get("margin", 0)), int(self.root.get("spacing", 0))
        columns, rows = (
            (whole - margin + spacing) // (int(self.root.attrib[side]) + spacing)
            for whole, side in zip(size, ("tilewidth", "tileheight"), strict=True)
        )
        return columns * rows

    def has(self, number: int) -> bool:
        """Returns whether the id is a tile, or may be one where the file does not say."""
        if self.image is None and not self.fault:  # a collection of pictures, which may have gaps
            return number in self.tiles or 0 <= number < self._declared()
        return number >= 0 and (self.count is None or number < self.count)

    def _declared(self) -> int:
        has_pictures = self.root.find("tile/image") is not None
        return 0 if has_pictures else int(self.root.get("tilecount", ID_BITS))

    def classes(self, problem: Problem) -> dict[int, int]:
        """Returns, by gid, the game's tile for each tile whose class, or a sign, names one."""
        named = {at: tile_named(problem, class_of(tile)) for at, tile in self.tiles.items()}
        for at, tile in self.tiles.items():
            if named[at] in (None, problem.floor):
                given = tile_given(problem, signs_on(problem, tile))
                named[at] = named[at] if given is None else given
        return {self.first + at: tile for at, tile in named.items() if tile is not None}

    def parts_of(self, gid: int) -> list[Element]:
        """Returns the elements that describe a tile: its own, if it has one, and the set's."""
        return [self.tiles.get((gid & ID_BITS) - self.first, Element("tile")), self.root]

    def sheet(self) -> Sheet | None:
        """Returns its pictures as one sheet, or None if they cannot be read."""
        width, height = int(self.root.attrib["tilewidth"]), int(self.root.attrib["tileheight"])
        with contextlib.suppress(InputError, OSError, ValueError, Image.DecompressionBombError):
            if self.image is not None:
                gaps = int(self.root.get("margin", 0)), int(self.root.get("spacing", 0))
                sheet = Sheet(png_bytes(self._picture(self.image)), width, height, *gaps)
            else:  # a collection, which becomes one column with each picture at its id
                count = max(self.tiles) + 1
                if count * width * height > MOST_SHEET_PIXELS:
                    return None
                column = Image.new("RGBA", (width, count * height))
                for at, tile in self.tiles.items():
                    for art in map(self._picture, tile.findall("image")):
                        x, y = (int(tile.get(axis, 0)) for axis in "xy")
                        size = self.size_of(at, art.size)
                        box = x, y, x + size[0], y + size[1]
                        art = art.resize((width, height), Image.Resampling.NEAREST, box)
                        column.paste(art, (0, at * height))
                sheet = Sheet(png_bytes(column), width, height)
            sheet_shape(sheet)
            return sheet
        return None

    def _picture(self, image: Element) -> Image.Image:
        if not (path := linked(self.path.parent, image.get("source", ""))).is_file():
            raise InputError("the picture is missing")
        picture = Image.open(
            io.BytesIO(read_limited(path, MAX_SHEET_BYTES)), formats=_PICTURE_FORMATS
        )
        if picture.width * picture.height > MOST_SHEET_PIXELS:
            raise InputError("the picture is too large")
        pixels = np.array(picture.convert("RGBA"))
        if clear := image.get("trans"):
            pixels[(pixels[..., :3] == ImageColor.getrgb(f"#{clear.lstrip('#')}")[:3]).all(2)] = 0
        return Image.fromarray(pixels)

    def size_of(self, number: int, otherwise: tuple[int, int]) -> tuple[float, float]:
        """Returns the size of a tile's picture, in pixels."""
        tile = self.tiles.get(number, Element("tile"))
        image = next(iter(tile.findall("image")), tile)
        width, height = (
            float(tile.get(side) or image.get(side) or self.root.get(f"tile{side}") or usual)
            for side, usual in zip(("width", "height"), otherwise, strict=True)
        )
        return width, height

    @property
    def offset(self) -> tuple[float, float]:
        """A little short of how far pictures are drawn aside, so that half a cell is no move."""
        found = next(iter(self.root.findall("tileoffset")), Element("tileoffset"))
        return float(found.get("x", 0)) * 0.9999, float(found.get("y", 0)) * 0.9999

    @property
    def anchor(self) -> tuple[float, float]:
        """Where in a tile object its x and y lie, as shares of its width and height."""
        word = self.root.get("objectalignment", "unspecified").replace("unspecified", "bottomleft")
        rows, columns = {"top": 0, "": 0.5, "bottom": 1}, {"left": 0, "": 0.5, "right": 1}
        anchors = {v + h or "center": (x, y) for v, y in rows.items() for h, x in columns.items()}
        return anchors[word]


class Legend:
    """Says what the gids of a map mean: by the user's ids, by class, or as the map lists them."""

    def __init__(self, problem: Problem, root: Element, path: Path) -> None:
        self.problem, mapping = problem, problem.tile_mapping
        self.numbers = numbers_by_name(problem)
        sets = [TileSet.linked_from(each, path) for each in root.findall("tileset")]
        self.sets = sorted(sets, key=lambda each: each.first)
        self.classes = {gid: t for each in sets for gid, t in each.classes(problem).items()}
        self.given = replace(
            mapping, ids=mapping.ids if mapping.given_ids is None else mapping.given_ids
        )
        self.adopted: TileSet | None = None  # `--tileset`, if the map uses it
        if mapping.tileset:
            self._adopt(
                TileSet(open_tiled(mapping.tileset, "tileset"), linked(mapping.tileset, "."))
            )
        self._listed: set[int] = set()
        for entry in root.findall(f"properties/property[@name='{IDS_PROPERTY}']"):
            pairs = (each.split("=") for each in entry.attrib["value"].split(","))
            listed = {int(n): self.numbers[t] for t, n in pairs if t in self.numbers and int(n) > 0}
            # They were written for the first tile set, which may since have been moved.
            homes = (
                each.first - 1
                for each in self.sets
                if any(self.classes.get(n + each.first - 1) == t for n, t in listed.items())
            )
            shift = next(homes, 0)
            self.classes = {n + shift: tile for n, tile in listed.items()} | self.classes
            self._listed |= {n + shift for n in listed}
        self.wildcard = self.numbers.get(mapping.tile_called("*") or "")

    def _adopt(self, named: TileSet) -> None:
        """Applies `--tileset` at the place that it has in this map."""
        name = named.root.get("name", named.path.stem)
        same = [each for each in self.sets if each.path.resolve() == named.path.resolve()]
        same = same or [e for e in self.sets if e.root.get("name", e.path.stem) == name]
        same = same or [each for each in self.sets if each.path.stem == named.path.stem]
        if not same and (len(self.sets) > 1 or self.classes):
            return
        if own := next(iter(same or self.sets), None):
            named.first = own.first
            self.sets[self.sets.index(own)] = named if own.fault else own
        self.adopted = named if same else None
        self.classes |= named.classes(self.problem)
        for tile, terrain in self.problem.tile_mapping.terrains.items():
            gids = ((each.gid & ID_BITS) + named.first - 1 for each in terrain.tiles)
            self.classes |= dict.fromkeys(gids, self.numbers[tile])
        # Ids that are too low to be gids of this set can only be counted within it.
        if any(0 < (self.given.first_id(tile) or 0) < named.first for tile in self.given.ids):
            shift = named.first - 1
            ids = {
                tile: Ids(tuple((low + shift, high + shift) for low, high in spans), words)
                for tile, (spans, words) in self.given.ids.items()
            }
            self.given = replace(self.given, ids=ids)

    def set_of(self, gid: int) -> TileSet | None:
        """Returns the tile set whose range of gids holds `gid`, if any does."""
        return next((each for each in reversed(self.sets) if each.first <= gid & ID_BITS), None)

    def has(self, gid: int) -> bool:
        """Returns whether a tile set has the gid. A map with no tile sets may use any."""
        home = self.set_of(gid)
        return home.has((gid & ID_BITS) - home.first) if home else not self.sets

    def tile_of(self, gid: int) -> int | None:
        """Returns None for a tile that nothing names, and raises if there is no such tile."""
        if name := self.given.tile_of(gid := gid & ID_BITS):
            return self.numbers[name]
        if not self.has(gid):
            raise InputError(f"no tile set of the map has the id {gid}")
        return self.classes.get(gid)

    def is_stated(self, gid: int) -> bool:
        """Returns whether the user, or the map's list of ids, says which tile this is."""
        return bool(self.given.tile_of(gid := gid & ID_BITS)) or gid in self._listed

    def signs(self, gid: int) -> list[Sign]:
        """Returns the signs that a tile may stop or harm the player."""
        return signs_on(self.problem, *home.parts_of(gid)) if (home := self.set_of(gid)) else []

    def doubt(self, gid: int) -> str:
        """Says why a tile that nothing names may be more than decoration, if it may."""
        if (home := self.set_of(gid)) is None or home.fault:
            return home.fault if home else ""
        if word := class_of(home.parts_of(gid)[0]):
            return f"its class {word!r} is no tile of {self.problem.name}"
        return next((f"it has {each}" for each in self.signs(gid)), "")
