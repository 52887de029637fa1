"""Opening Tiled's maps and tile sets, XML or JSON, within limits; and the cells of a layer."""

import base64
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
import zstandard

from pcgrl.core import MAX_CELLS, InputError, Size
from pcgrl.core.arrays import Ints
from pcgrl.levels.tiled_json import to_xml
from pcgrl.storage import encoding_of, read_limited

MAX_TILED_BYTES = 16 * 2**20
ID_BITS = 2**28 - 1  # the bits above are flips and turns
_MOST_DEPTH = 64
_MOST_CHUNK_CELLS = 16 * MAX_CELLS


class Cells(NamedTuple):
    ids: Ints  # [y, x], with their flag bits
    left: int  # where that begins in the map
    top: int


def is_tiled_map(path: Path) -> bool:
    if path.suffix.lower() == ".json" and path.is_file():
        with path.open("rb") as file:
            head = file.read(2**16)
        return '"rows"' not in head.decode(encoding_of(head), "replace")
    return path.suffix.lower() in (".tmx", ".tmj")


@contextmanager
def damage_as_error() -> Iterator[None]:
    """A file can be well-formed and still lack any part, or have the wrong type there."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"it is not a whole Tiled file: {error} is missing or unknown") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"it is not a whole Tiled file: {str(error)[:80]}") from None


def open_tiled(path: Path, kind: str) -> Element:
    """`kind` is map or tileset."""
    data = read_limited(path, MAX_TILED_BYTES)
    text = data.decode(encoding_of(data), "replace").lstrip()
    with damage_as_error():
        root = _parse_xml(text) if text.startswith("<") else _parse_json(text, kind)
    if root.tag != kind:
        raise InputError(f"it is not a Tiled {kind}")
    return root


def _parse_json(text: str, kind: str) -> Element:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error}") from None
    return to_xml(content.get("type", kind), content)


def _parse_xml(text: str) -> Element:
    builder, parser, depth = TreeBuilder(), expat.ParserCreate("utf-8"), 0

    def refuse_entity(*_: object) -> None:
        raise InputError("it declares XML entities, which could expand past the size limit")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > _MOST_DEPTH:
            raise InputError(f"its elements nest deeper than the limit of {_MOST_DEPTH}")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    # Defaults in a DTD multiply just as entities do.
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text.encode(), True)
    except expat.ExpatError as error:
        raise InputError(f"not valid XML: {error}") from None
    return builder.close()


def read_cells(root: Element, layer: Element) -> Cells:
    """Of an infinite map, the rectangle in which the layer has tiles."""
    data = layer.find("data")
    if data is None:
        raise KeyError("data")
    chunks = data.findall("chunk")
    if not chunks and root.get("infinite") != "1":
        size = Size.parse([int(layer.get(side) or root.attrib[side]) for side in Size._fields])
        return Cells(_decode(data, data, size), 0, 0)
    sizes = [Size.parse([int(chunk.attrib[side]) for side in Size._fields]) for chunk in chunks]
    if sum(size.cells for size in sizes) > _MOST_CHUNK_CELLS:
        raise InputError(f"its chunks pass the limit of {_MOST_CHUNK_CELLS:,} cells")
    found = [np.zeros((0, 3), np.int64)]
    for chunk, size in zip(chunks, sizes, strict=True):
        ids, corner = (
            _decode(data, chunk, size),
            np.array([int(chunk.attrib[axis]) for axis in "yx"], np.int32),
        )
        found.append(np.column_stack([np.argwhere(ids) + corner, ids[ids != 0]]))
    ys, xs, gids = np.concatenate(found).T
    if not len(gids):
        raise InputError(f"the layer {layer.get('name')!r} of this infinite map has no tiles")
    left, top = int(xs.min()), int(ys.min())
    whole = np.zeros(Size.parse((xs.max() - left + 1, ys.max() - top + 1))[::-1], np.int64)
    whole[ys - top, xs - left] = gids
    return Cells(whole, left, top)


def _decode(data: Element, part: Element, size: Size) -> Ints:
    encoding, text = data.get("encoding"), part.text or ""
    if encoding == "base64":
        packed = _unpacked(base64.b64decode(text), data.get("compression", ""), 4 * size.cells)
        ids = np.frombuffer(packed, "<u4", len(packed) // 4)
    elif encoding == "csv":
        listed = text.replace(",", " ").split(maxsplit=size.cells)
        ids = np.array(
            [int(each) for each in listed[: size.cells]] + [0] * (len(listed) > size.cells)
        )
    else:
        ids = np.array([int(tile.get("gid", "0")) for tile in part.findall("tile")])
    if len(ids) != size.cells:
        found = "more" if len(ids) > size.cells else len(ids)
        raise InputError(f"a layer of {size} needs {size.cells} cells, and has {found}")
    return ids.astype(np.uint32).astype(np.int64).reshape(size[::-1])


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
