"""Passes a game's look to the live viewer as data, so that it never loads the user's code."""

import base64
from collections.abc import Mapping
from dataclasses import asdict, astuple
from typing import Any

from pcgrl.core import Problem, Tile
from pcgrl.core.tile_mapping import Ids, Sheet, Terrain, TileMapping, WangTile
from pcgrl.problems import get_problem

_PLAIN = ("name", "side_view", "floor", "player")


def look_of(problem: Problem) -> dict[str, Any]:
    """Returns as much of `problem` as it takes to draw it, in values that JSON can hold."""
    sheet = problem.tile_mapping.sheet
    return {
        **{name: getattr(problem, name) for name in _PLAIN},
        "tiles": [asdict(tile) for tile in problem.tiles],
        "ids": {name: ids.spans for name, ids in problem.tile_mapping.ids.items()},
        "terrains": {name: astuple(each) for name, each in problem.tile_mapping.terrains.items()},
        "sheet": sheet and [base64.b64encode(sheet.png).decode(), *sheet[1:]],
    }


def problem_with_look(look: Mapping[str, Any]) -> Problem:
    """Returns a game that is drawn as `look` says. Its rules are the maze's, and are not used."""
    sheet = look["sheet"] and Sheet(base64.b64decode(look["sheet"][0]), *look["sheet"][1:])
    ids = {name: Ids(spans) for name, spans in look["ids"].items()}
    terrains = {
        tile: Terrain(name, colour, slots, seen, tuple(WangTile(*each) for each in tiles))
        for tile, (name, colour, slots, seen, tiles) in look.get("terrains", {}).items()
    }
    return get_problem("maze").changed(
        **{name: look[name] for name in _PLAIN},
        tiles=tuple(Tile(**tile) for tile in look["tiles"]),
        tile_mapping=TileMapping(ids, sheet, terrains=terrains),
    )
