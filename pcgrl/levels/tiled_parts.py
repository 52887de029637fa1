"""The pieces that new Tiled maps and changed ones are both built from."""

import os
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from pcgrl.core import InputError, Problem
from pcgrl.core.arrays import Ints
from pcgrl.levels.tiled_json import to_xml

NO_ID = -1


def checked_ids(problem: Problem, known: dict[str, int]) -> Ints:
    """By tile. One with no id is written as an object, on the floor."""
    ids = [problem.skin.first_id(tile.name) for tile in problem.tiles]
    ids = [
        known.get(t.name) if each is None else each
        for t, each in zip(problem.tiles, ids, strict=True)
    ]
    ids[problem.floor] = ids[problem.floor] or 0
    for tile, each in zip(problem.tiles, ids, strict=True):
        if each is None and tile.solid:
            raise InputError(f"{tile.name} has no id to write: give it with --tile {tile.name}=N")
    return np.array([NO_ID if each is None else max(0, each) for each in ids], np.int64)


def set_cells(layer: Element, gids: Ints, corner: tuple[int, int] | None) -> None:
    for old in layer.findall("data"):
        layer.remove(old)
    part = SubElement(layer, "data", encoding="csv")
    if corner:
        box = zip(("x", "y", "width", "height"), (*corner, *gids.shape[::-1]), strict=True)
        part = SubElement(part, "chunk", {key: str(value) for key, value in box})
    part.text = "\n" + ",\n".join(",".join(map(str, row)) for row in gids.tolist()) + "\n"


def add_object(root: Element, name: str, cell: tuple[int, int], size: tuple[int, int]) -> None:
    group = root.find("objectgroup[@name='level objects']")
    if group is None:
        group = SubElement(root, "objectgroup", id=_next_id(root, "layer"), name="level objects")
    box = {"x": cell[0] * size[0], "y": cell[1] * size[1], "width": size[0], "height": size[1]}
    group.append(to_xml("object", {"id": _next_id(root, "object"), "type": name, **box}))


def _next_id(root: Element, kind: str) -> str:
    taken = int(root.get(f"next{kind}id", 1000))
    root.set(f"next{kind}id", str(taken + 1))
    return str(taken)


def relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.absolute(), folder.absolute())).as_posix()
    except ValueError:  # on another drive
        return path.absolute().as_posix()
