"""The characters of level text: a game's own, and those of collections made elsewhere."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pcgrl.core import Level, Problem
from pcgrl.core.level import read_row
from pcgrl.core.tile import FREE

# problem -> collection -> tile -> its characters, the usual one first
_COLLECTIONS = {
    "zelda": {
        "GVGAI zelda": {
            "empty": ".", "solid": "w", "player": "A", "key": "+", "door": "g",
            "bat": "1", "spider": "2", "scorpion": "3",
        },
    },
    "sidescroller": {
        "VGLC Mario": {
            "empty": "-x", "solid": "XBb", "enemy": "E", "brick": "S", "question": "?Q",
            "coin": "o", "tube": "<>[]",
        },
    },
}  # fmt: skip


@dataclass(frozen=True)
class Legend:
    name: str
    numbers: Mapping[str, int]  # by character

    def count_in(self, line: str) -> int:
        return sum(line.count(char) for char in self.numbers)

    def read_row(self, row: str, width: int) -> list[int]:
        return read_row(row, width, self.numbers, self.name)

    def rewrite(self, old_rows: Sequence[str], level: Level) -> list[str]:
        """`level` in these characters. Where its tile is unchanged, the old character stays."""
        choices: dict[int, str] = {}
        for char, number in self.numbers.items():
            choices[number] = choices.get(number, "") + char
        rows, grid = [], level.grid.tolist()
        for y, (old, tiles) in enumerate(zip(old_rows, grid, strict=True)):
            chars, run = [], 0
            for x, tile in enumerate(tiles):
                run = run + 1 if x and tiles[x - 1] == tile else 0
                if choices[tile] == "<>[]":  # left and right of a tube's top, and of its stem
                    chars.append(choices[tile][2 * (y > 0 and grid[y - 1][x] == tile) + run % 2])
                else:
                    chars.append(old[x] if old[x] in choices[tile] else choices[tile][0])
            rows.append("".join(chars))
        return rows


@functools.lru_cache(maxsize=16)
def legends_of(problem: Problem) -> list[Legend]:
    """The game's own comes first."""
    numbers = {tile.name: number for number, tile in enumerate(problem.tiles)}
    free = {FREE.name: FREE.char} if FREE in problem.tiles else {}
    return [Legend(problem.name, problem.tile_numbers)] + [
        Legend(name, {c: numbers[tile] for tile, chars in (tiles | free).items() for c in chars})
        for name, tiles in _COLLECTIONS.get(problem.family, {}).items()
    ]
