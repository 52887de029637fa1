"""A web page that makes levels and plays them. It is one file, so it needs no server."""

import base64
import functools
import html
import json
import re
from typing import Any
from urllib.parse import quote

from PIL import Image

from pcgrl.core import Problem
from pcgrl.drawing.art import ground_art, tile_art, users_id
from pcgrl.drawing.edges import SHOWN_BITS, all_shapes
from pcgrl.drawing.frames import crisp_tile_pixels, png_bytes
from pcgrl.drawing.sprite_choice import sprite_choices
from pcgrl.drawing.sprites import SPRITE_PIXELS
from pcgrl.exporting.generator import Generator
from pcgrl.exporting.linking import host_file
from pcgrl.viewer.move_keys import MOVE_SECONDS, keys_of, runs_on

_COLUMNS = 16  # of the sheet of pictures


def module_text(wasm_name: str) -> str:
    """Returns the JavaScript module for the .wasm file of this name."""
    return host_file("generator.mjs").replace("WASM_FILE", quote(wasm_name, safe=""))


def page_text(generator: Generator, wasm: bytes) -> str:
    """Returns the page, with the library and the game's sprites in it."""
    problem = generator.problem
    data = {
        "wasm": base64.b64encode(wasm).decode(),
        "keys": keys_of(problem.moves, problem.move_keys),
        "runsOn": runs_on(problem),
        "holdsJump": not problem.mechanics,  # with abilities, each jump in the air spends one
        "moveSeconds": MOVE_SECONDS,
        **_art(problem.changed(tiles=tuple(generator.referee.looks))),
    }
    parts = {
        "TITLE": html.escape(problem.name),
        "DATA": json.dumps(data).replace("<", "\\u003c"),
        "SCRIPT": module_text("") + host_file("page.js"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], host_file("page.html"))


def _art(problem: Problem) -> dict[str, Any]:
    """Returns a sheet whose first picture is the ground, and each tile's pictures by its shape."""
    pixels = crisp_tile_pixels(problem, 2 * SPRITE_PIXELS)
    pictures, looks = [ground_art(problem, pixels)], []
    for number, (name, _) in enumerate(sprite_choices(problem)):
        has_edges = name in SHOWN_BITS and not users_id(problem, number)
        shapes = {}
        for shape in () if number == problem.floor else all_shapes(name) if has_edges else [0]:
            shapes[shape] = len(pictures)
            art, clear = tile_art(problem, number, pixels, shape), Image.new("RGBA", (pixels,) * 2)
            pictures.append(functools.reduce(Image.alpha_composite, art, clear))
        edges = SHOWN_BITS[name] if has_edges else 0
        looks.append({"edges": edges, "inPairs": has_edges and name == "tube", "shapes": shapes})
    sheet = Image.new("RGBA", (_COLUMNS * pixels, -(-len(pictures) // _COLUMNS) * pixels))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index % _COLUMNS * pixels, index // _COLUMNS * pixels))
    return {"sheet": base64.b64encode(png_bytes(sheet)).decode(), "pixels": pixels, "looks": looks}
