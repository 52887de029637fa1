"""The legend's characters as tiles, drawn with the game's own sprites."""

from collections import Counter
from collections.abc import Collection, Iterable

from pcgrl.core import InputError, Tile
from pcgrl.core.errors import printable
from pcgrl.core.tile import MAX_TILES
from pcgrl.problems.puzzlescript.definitions import SPRITE_SIDE
from pcgrl.problems.puzzlescript.game import PuzzleScript
from pcgrl.problems.puzzlescript.palettes import COLOUR, rgb
from pcgrl.problems.puzzlescript.source import Source

MOST_CHARACTERS = 255  # a grid holds bytes, and a file of cells to keep needs one more


def characters_in_order(game: PuzzleScript) -> str:
    """Returns the characters that become tiles: the commonest in the game's levels come first."""
    uses = Counter("".join(row for rows in game.levels for row in rows))
    if len(uses) > MOST_CHARACTERS:
        raise InputError(
            f"{printable(game.name)}: its levels use more than {MOST_CHARACTERS} characters"
        )
    return "".join(sorted(game.characters, key=lambda char: -uses[char]))[:MOST_CHARACTERS]


def tiles_of(source: Source, characters: str, walls: Collection[int]) -> tuple[Tile, ...]:
    """Returns a tile for each of `characters`. Only the first `MAX_TILES` can be placed."""
    typed = Counter("".join(source.typed[n - 1] for level in source.levels for n in level.lines))
    tiles: list[Tile] = []
    for number, char in enumerate(characters):
        objects, capital = source.characters[char], char.upper()
        is_capital = len(capital) == 1 and capital.lower() == char and typed[capital] > typed[char]
        name = tile_name(source, objects)
        is_taken = any(tile.name == name for tile in tiles)
        picture, colour = picture_of(source, objects)
        tiles.append(
            Tile(
                f"{name}_{number}" if is_taken else name,
                capital if is_capital else char,
                solid=number in walls,
                stacks=(0, 0) if number >= MAX_TILES else (),
                colour=colour,
                picture=picture,
            )
        )
    return tuple(tiles)


def tile_name(source: Source, objects: Iterable[str]) -> str:
    """Returns a name such as `crate_on_target`. A background is named only if it is alone."""
    ordered = sorted(objects, key=lambda name: -source.names.objects[name].layer)
    return "_on_".join([n for n in ordered if n not in source.background.objects] or ordered)


def picture_of(source: Source, objects: Collection[str]) -> tuple[str, str]:
    """Returns `Tile.picture` for a cell that holds `objects`, and the top one's main colour."""
    palette, defined = source.prelude.get("color_palette", "arnecolors"), source.names.objects
    behind = COLOUR.fullmatch(source.prelude.get("background_color", ""))
    main = (behind and rgb(behind[0], palette)) or "000000"
    pixels = [main] * SPRITE_SIDE**2
    ground = source.background.objects[0]
    has_ground = any(defined[name].layer == defined[ground].layer for name in objects)
    for name in sorted(
        objects if has_ground else (ground, *objects), key=lambda n: defined[n].layer
    ):
        drawn = _drawn(source, name)
        pixels = [drawn.get(place, pixel) for place, pixel in enumerate(pixels)]
        main = Counter(drawn.values()).most_common(1)[0][0] if drawn else main
    return "".join(pixels), f"#{main}"


def look_of(source: Source, name: str) -> Tile:
    """Returns one object as a tile to draw. Above the first layer, its pixels are rrggbbaa."""
    picture, colour = picture_of(source, [name])
    if source.names.objects[name].layer:
        drawn = _drawn(source, name)
        picture = "".join(drawn[n] + "ff" if n in drawn else "0" * 8 for n in range(SPRITE_SIDE**2))
    return Tile(name, name[0], colour=colour, picture=picture)


def _drawn(source: Source, name: str) -> dict[int, str]:
    """Returns the colour of each pixel of an object that is not transparent, by its place."""
    palette, each = source.prelude.get("color_palette", "arnecolors"), source.names.objects[name]
    colours = [rgb(colour, palette) for colour in each.colours]
    return {
        y * SPRITE_SIDE + x: colour
        for y, row in enumerate(each.sprite[:SPRITE_SIDE] or ["0" * SPRITE_SIDE] * SPRITE_SIDE)
        for x, digit in enumerate(row)
        if digit != "." and (colour := colours[int(digit)])
    }
