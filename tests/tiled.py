"""Tiled's own programs, and small maps to give them."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CASES = Path(__file__).parent / "fixtures/misread"
CHARS = ".#@kE^"  # the tiles of game.toml there, in the order of art/tiles.tsx
TILES = '<tileset firstgid="1" source="art/tiles.tsx"/>'
DECOR = '<tileset firstgid="7" source="art/decor.tsx"/>'


def run_tiled(program, *arguments):
    if not shutil.which(program):
        stop = pytest.fail if os.environ.get("PCGRL_REQUIRE_TILED") else pytest.skip
        stop(f"Tiled's {program} is not installed")
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(Path.cwd())}
    subprocess.run([program, *arguments], env=env, check=True, capture_output=True)


def rasterized(path):
    run_tiled("tmxrasterizer", path, "drawn.png")
    return np.asarray(Image.open("drawn.png").convert("RGB"))


def drawn_rows(path, corner=(0, 0)):
    """What Tiled shows in the middle of each cell, from the pixel `corner` on."""
    colours = np.asarray(Image.open(CASES / "art/tiles.png").convert("RGB"))[8, 8::16]
    chars = dict(zip(map(tuple, colours.tolist()), CHARS, strict=True))
    middles = rasterized(path)[corner[1] + 8 :: 16, corner[0] + 8 :: 16].tolist()
    return ["".join(chars.get(tuple(pixel), ".") for pixel in row) for row in middles]


def layer(rows, attributes="", name="level"):
    """A row has the game's characters, _ for an empty cell, and d for decoration."""
    gids = [[f"_{CHARS}d".index(char) for char in row] for row in rows.split()]
    data = ",".join(str(gid) for row in gids for gid in row)
    size = f'width="{len(gids[0])}" height="{len(gids)}"'
    return f'<layer name="{name}" {size} {attributes}><data encoding="csv">{data}</data></layer>'


def objects(*parts, attributes=""):
    inner = "".join(each if each[0] == "<" else f"<object {each}/>" for each in parts)
    return f'<objectgroup name="things" {attributes}>{inner}</objectgroup>'


def write_map(*parts, size=(4, 2), sets=TILES + DECOR, attributes="", path="a.tmx"):
    Path(path).write_text(
        f'<map version="1.8" orientation="orthogonal" width="{size[0]}" height="{size[1]}" '
        f'tilewidth="16" tileheight="16" {attributes}>{sets}{"".join(parts)}</map>'
    )
    return Path(path)


def changed_set(old, new):
    """Returns a link to a copy of art/tiles.tsx with one change."""
    Path("art/other.tsx").write_text(Path("art/tiles.tsx").read_text().replace(old, new))
    return TILES.replace("tiles.tsx", "other.tsx") + DECOR
