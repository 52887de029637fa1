"""The Typer annotations that `pcgrl.cli.options` once spelt out."""

from typing import Any

from pcgrl.compat.members import resolve
from pcgrl.core.options import declared
from pcgrl.core.request import GenerateOptions

_FLAG = {name: resolve("cli.options:as_flag")(o) for name, o in declared(GenerateOptions).items()}

Budget, LevelSize, TargetList = _FLAG["budget"], _FLAG["size"], _FLAG["targets"]
Keep, Start, Like, GameFile = _FLAG["keep"], _FLAG["start"], _FLAG["like"], _FLAG["game"]
Method, Seed, Scheduler = _FLAG["method"], _FLAG["seed"], _FLAG["scheduler"]
TileIds, Tileset = _FLAG["tiles"], _FLAG["tileset"]
TileSize, Layer = _FLAG["tile_size"], _FLAG["layer"]


def skin_options(tiles: Any, tileset: Any, tile_size: Any, layer: Any) -> dict[str, Any]:
    """Returns the values of four flags as the arguments of a tile mapping."""
    ids = resolve("cli.options:pairs")("--tile", tiles)
    return {"tiles": ids, "tileset": tileset, "tile_size": tile_size, "layer": layer}
