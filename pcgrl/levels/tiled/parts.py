"""Builds the parts that new Tiled maps and changed ones have in common."""

from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from pcgrl.core import InputError, Problem
from pcgrl.core.arrays import Ints
from pcgrl.core.tile_mapping import ID_BITS
from pcgrl.levels.tiled.objects import is_shown
from pcgrl.levels.tiled.tilesets import IDS_PROPERTY

NO_ID = -1
_OWN_GROUP = "level objects"


def ids_to_write(problem: Problem, known: Mapping[int, int | None]) -> Ints:
    """Returns the gid for each tile. One with NO_ID is written as an object, on the floor."""
    ids = [known.get(number) for number in range(len(problem.tiles))]
    if (floor := ids[problem.floor]) is None or floor < 0:
        ids[problem.floor] = None if 0 in ids else 0  # an empty cell, unless another tile has that
    for number, (tile, each) in enumerate(zip(problem.tiles, ids, strict=True)):
        if each is None and (tile.solid or number == problem.floor):
            raise InputError(f"{tile.name} has no id to write: give it with --tile {tile.name}=N")
    return np.array([NO_ID if each is None else max(NO_ID, each) for each in ids], np.int64)


def add_rectangle(root: Element, name: str, corner: complex, size: tuple[int, int]) -> None:
    """Adds a rectangle of one cell, with this class, at the pixel `corner`."""
    groups = root.findall(f"objectgroup[@name='{_OWN_GROUP}']")
    if (group := next(filter(is_shown, groups), None)) is None:
        group = SubElement(root, "objectgroup", id=next_id(root, "layer"), name=_OWN_GROUP)
    place_object(root, group, Element("object", type=name), corner, size)


def place_object(
    root: Element,
    group: Element,
    element: Element,
    corner: complex,
    size: tuple[int, int],
    anchor: tuple[float, float] = (0, 0),
) -> None:
    """Adds `element` to `group`, over the cell at the pixel `corner`.

    `anchor` says where its x and y lie, as shares of its size.
    """
    x = corner.real + anchor[0] * size[0] - float(group.get("offsetx", 0))
    y = corner.imag + anchor[1] * size[1] - float(group.get("offsety", 0))
    element.attrib = {"id": next_id(root, "object"), **element.attrib}
    set_numbers(element, x=x, y=y, width=size[0], height=size[1])
    group.append(element)


def named_object(name: str, gid: int) -> Element:
    """Returns an object with this name and class, which shows the tile `gid` if that is one."""
    return Element("object", {"name": name, "type": name} | ({"gid": str(gid)} if gid > 0 else {}))


def list_ids(root: Element, problem: Problem, ids: Iterable[tuple[int, int]]) -> None:
    """Records the tile of every gid, so that the map can be read with no option or tile set."""
    pairs = [(problem.tiles[tile].name, gid) for tile, gid in ids]
    for name, terrain in problem.tile_mapping.terrains.items():
        pairs += [(name, each.gid & ID_BITS) for each in terrain.tiles]
    set_properties(root, {IDS_PROPERTY: ",".join(f"{k}={v}" for k, v in dict.fromkeys(pairs))})


def set_numbers(element: Element, **numbers: float) -> None:
    """Sets attributes of `element` to `numbers`."""
    element.attrib |= {key: f"{number:.12g}" for key, number in numbers.items()}


def next_id(root: Element, kind: str) -> str:
    """Takes the map's next id for an object or a layer, as `kind` says, and returns it."""
    tags = ["object"] if kind == "object" else ["layer", "objectgroup", "imagelayer", "group"]
    taken = int(root.get(f"next{kind}id", 0)) or 1 + max(
        (int(each.get("id", 0)) for tag in tags for each in root.iter(tag)), default=0
    )
    root.set(f"next{kind}id", str(taken + 1))
    return str(taken)


def set_properties(root: Element, facts: Mapping[str, object], outdated: str = "\0") -> None:
    """Sets properties of the map, and removes the others whose names begin with `outdated`."""
    if (properties := root.find("properties")) is None:
        root.insert(0, properties := Element("properties"))
    properties[:] = [
        each
        for each in properties
        if each.get("name") not in facts and not each.get("name", "").startswith(outdated)
    ]
    for name, value in facts.items():
        if value is not None:
            kind = "string" if isinstance(value, str) else type(value).__name__
            SubElement(properties, "property", name=name, type=kind, value=str(value))
