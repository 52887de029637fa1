"""`--tile`, `--tileset` and `--layer`: a game as the user's own files show it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pcgrl.core import InputError, Problem
from pcgrl.core.errors import one_of, whole_number
from pcgrl.core.identity import variant
from pcgrl.core.tile_mapping import Ids, Sheet, TileMapping
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.system.storage import PathLike
from pcgrl.system.tile_sheets import cut_tile, read_sheet

_USUAL_TILE_SIZE = 16


def with_tileset(
    problem: ProblemLike,
    tiles: Mapping[str, object] | None = None,
    tileset: PathLike | None = None,
    *,
    tile_size: int | None = None,
    layer: str | None = None,
    template: PathLike | None = None,
    fills_template: bool = False,
    csv_ids: str | None = None,
) -> Problem:
    """The game, for reading, drawing and writing levels with the user's ids and pictures.

    `tiles` is such as `{"solid": "1..4", "empty": "*"}`. Tiled maps are written as copies of
    `template`, with its other layers. With `fills_template`, its empty cells get tiles too.
    `csv_ids` is "pcgrl" for CSV files that hold the ids as they are given, or "tiled" for those
    that count from 0, as Tiled's export does.
    """
    game = get_problem(problem)
    names = [tile.name for tile in game.tiles]
    ids = {one_of("tile", name, names): Ids.parse(each) for name, each in (tiles or {}).items()}
    if layer and re.search("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", layer):
        raise InputError(f"--layer cannot have a control character; got {layer!r}")
    mapping = replace(
        game.tile_mapping,
        ids={**game.tile_mapping.ids, **ids},
        layer=layer or game.tile_mapping.layer,
    )
    if mapping.given_ids is not None:
        mapping = replace(mapping, given_ids={**mapping.given_ids, **ids})
    if csv_ids is not None:
        mapping = replace(mapping, csv_ids=one_of("--csv-ids", csv_ids, ("pcgrl", "tiled")))
    if template is not None:
        mapping = replace(mapping, template=Path(template), fills_template=fills_template)
    if tileset is not None and Path(tileset).suffix.lower() == ".png":
        side = whole_number("tile_size", _USUAL_TILE_SIZE if tile_size is None else tile_size, 1)
        mapping = replace(mapping, sheet=read_sheet(Path(tileset), side, side))
    elif tile_size is not None:
        raise InputError("--tile-size is for a --tileset that is a .png file")
    elif tileset is not None:
        mapping = _with_tileset(game.changed(tile_mapping=mapping), Path(tileset))
    for _, clash in mapping.clashes():
        raise InputError(clash)
    for name in names if tileset and mapping.sheet else ():
        if mapping.sheet and (each := mapping.first_id(name)):
            cut_tile(mapping.sheet, each)
    return game if mapping == game.tile_mapping else variant(game, tile_mapping=mapping)


def _with_tileset(game: Problem, path: Path) -> TileMapping:
    from pcgrl.levels.tiled.files import damage_as_error, open_tiled
    from pcgrl.levels.tiled.tilesets import TileSet

    try:
        root, sheet = open_tiled(path, "tileset"), None
        with damage_as_error():
            sides = int(root.attrib["tilewidth"]), int(root.attrib["tileheight"])
            gaps = int(root.get("margin", 0)), int(root.get("spacing", 0))
            tiles = TileSet(root, path)
            classes = tiles.classes(game)
            for name in game.tile_mapping.ids:
                if (first := game.tile_mapping.first_id(name)) and not tiles.has(first - 1):
                    raise InputError(f"{name} has the id {first}, which is no tile of this set")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    image = root.find("image")
    # A map can link to the tile set all the same; only our pictures need its own.
    if image is not None and (file := path.parent / image.get("source", "")).is_file():
        sheet = _sheet_if_usable(file, *sides, *gaps)
    given = (
        game.tile_mapping.ids
        if game.tile_mapping.given_ids is None
        else game.tile_mapping.given_ids
    )
    ids = dict(given)
    for each, tile in classes.items():
        old = ids.get(name := game.tiles[tile].name, Ids())
        ids[name] = old._replace(spans=(*old.spans, (each, each)))
    return replace(game.tile_mapping, ids=ids, given_ids=given, sheet=sheet, tileset=path)


def _sheet_if_usable(path: Path, *measures: int) -> Sheet | None:
    try:
        return read_sheet(path, *measures)
    except InputError:
        return None
