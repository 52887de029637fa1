"""Reads and changes the cells of a Tiled layer, in any of its encodings."""

import base64
import gzip
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import zstandard

from pcgrl.core import InputError, Size
from pcgrl.core.arrays import Ints
from pcgrl.core.tile_mapping import ID_BITS
from pcgrl.levels.tiled.xml_form import own_text

_CHUNK_SIDE = 16
_PACK: dict[str, Callable[[bytes], bytes]] = {
    "": bytes, "zlib": zlib.compress, "gzip": partial(gzip.compress, mtime=0),
    "zstd": zstandard.compress,
}  # fmt: skip


class _Chunk(NamedTuple):
    element: Element
    left: int
    top: int
    gids: Ints  # [y, x], with their flag bits


class Cells:
    """Holds the gids of a tile layer. `spend` is told how many cells are about to be decoded."""

    def __init__(self, root: Element, layer: Element, spend: Callable[[int], None]) -> None:
        data = layer.find("data")
        if data is None:
            raise KeyError("data")
        self._data, self._chunks, parts = data, [], data.findall("chunk")
        self._changed: set[Element] = set()
        is_bare = not (len(data) or own_text(data).strip())
        self.is_infinite = bool(parts) or (is_bare and root.get("infinite") in ("1", "true"))
        for part in parts if self.is_infinite else [layer]:
            size = Size.parse([int(part.get(side) or root.attrib[side]) for side in Size._fields])
            spend(size.cells)
            left, top = (int(np.int32(part.attrib[axis])) if parts else 0 for axis in "xy")
            holder = part if parts else data
            self._chunks.append(_Chunk(holder, left, top, self._decode(holder, size)))

    @property
    def shape(self) -> tuple[int, ...]:
        """The rows and columns of a finite layer."""
        return self._chunks[0].gids.shape

    def filled(self) -> Ints:
        """Returns a row of y, x and gid for each cell that is not empty."""
        found = [
            np.column_stack([np.argwhere(used) + np.array([top, left]), gids[used]])
            for _, left, top, gids in self._chunks
            for used in [gids & ID_BITS != 0]
        ]
        return np.concatenate([np.zeros((0, 3), np.int64), *found])

    def put(self, x: int, y: int, gid: int) -> None:
        """Sets one cell. An infinite layer grows to hold it; a finite one ignores it outside."""
        for element, left, top, gids in reversed(self._chunks):
            if 0 <= y - top < gids.shape[0] and 0 <= x - left < gids.shape[1]:
                gids[y - top, x - left] = gid
                self._changed.add(element)
                return
        if self.is_infinite and gid:
            side = _CHUNK_SIDE
            box = {"x": x - x % side, "y": y - y % side, "width": side, "height": side}
            element = Element("chunk", {key: str(value) for key, value in box.items()})
            # It goes first, so that any chunk which it overlaps still counts.
            self._data.insert(0, element)
            gids = np.zeros((side, side), np.int64)
            self._chunks.insert(0, _Chunk(element, box["x"], box["y"], gids))
            self.put(x, y, gid)

    def resize(self, size: Size) -> None:
        """Cuts or extends a finite layer at its right and bottom. A full one stays full."""
        element, _, _, old = self._chunks[0]
        values, times = np.unique(old, return_counts=True)
        gids = np.full(size[::-1], values[times.argmax()] if old.all() else 0)
        gids[: len(old), : old.shape[1]] = old[: size.height, : size.width]
        self._chunks, self._changed = [_Chunk(element, 0, 0, gids)], {element}

    def store(self) -> None:
        """Writes what `put` has changed back into the layer, in the encoding that it has."""
        encoding = self._data.get("encoding")
        for element, _, _, gids in (each for each in self._chunks if each[0] in self._changed):
            element[:] = [child for child in element if child.tag != "tile"]
            for comment in element:
                comment.tail = None
            if encoding == "base64":
                packed = _PACK[self._data.get("compression", "")](gids.astype("<u4").tobytes())
                element.text = base64.b64encode(packed).decode()
            elif encoding == "csv":
                element.text = csv_text(gids)
            else:
                for gid in gids.ravel().tolist():
                    SubElement(element, "tile", {"gid": str(gid)} if gid else {})

    def _decode(self, part: Element, size: Size) -> Ints:
        encoding, text = self._data.get("encoding"), own_text(part)
        if encoding == "base64":
            compression = self._data.get("compression", "")
            packed = _unpacked(base64.b64decode(text), compression, 4 * size.cells)
            gids = np.frombuffer(packed, "<u4", len(packed) // 4).tolist()
        elif encoding == "csv":
            listed = text.replace(",", " ").split(maxsplit=size.cells)
            gids = [int(each) for each in listed[: size.cells]] + [0] * (len(listed) > size.cells)
        elif encoding:
            raise KeyError(encoding)
        else:
            gids = [int(tile.get("gid", "0")) for tile in part.findall("tile")]
        if len(gids) != size.cells:
            found = "more" if len(gids) > size.cells else len(gids)
            raise InputError(f"a layer of {size} needs {size.cells} cells, and has {found}")
        if not -(2**31) <= min(gids) <= max(gids) < 2**32:
            raise InputError(f"the id {max(gids, key=abs)} does not fit in 32 bits")
        return np.array(gids, np.int64).reshape(size[::-1]) % 2**32


def csv_text(gids: Ints) -> str:
    """Returns `gids` as the text of a layer whose encoding is csv."""
    return "\n" + ",\n".join(",".join(map(str, row)) for row in gids.tolist()) + "\n"


def _unpacked(packed: bytes, compression: str, length: int) -> bytes:
    """No more than one cell beyond `length` is ever expanded."""
    try:
        if compression in ("zlib", "gzip"):
            return zlib.decompressobj(wbits=47).decompress(packed, length + 4)
        if compression == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(packed).read(length + 4)
    except (zlib.error, zstandard.ZstdError):
        raise InputError(f"a layer's {compression} data is damaged") from None
    if compression:
        raise KeyError(compression)
    return packed
