"""What a game's own levels say about its new ones: their size, border, walls and counts."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from pcgrl.core import Range, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, edge_cells
from pcgrl.core.tile import MAX_TILES
from pcgrl.problems.puzzlescript.definitions import Meaning
from pcgrl.problems.puzzlescript.expansion import Movement
from pcgrl.problems.puzzlescript.game import PuzzleScript
from pcgrl.problems.puzzlescript.source import WinCondition

_SIZE_WITHOUT_LEVELS = Size(8, 8)
_MOST_WITHOUT_LEVELS = 3  # of each object
_BORDER_SHARE = 0.8  # of the outermost cells
_TERRAIN_SHARE = 0.15  # a tile that covers so much of every level is terrain
_ABUNDANT_CUT = 3  # a level with as much of it as the game's own is seldom in the solver's reach
_LEAST_TO_CLEAR = 3  # each one more multiplies the positions that the solver must visit
_LEAST_WALL_SHARE = 0.08  # with less wall than this, levels are open ground
_HEADROOM = 1.25  # above the largest count in the game's own levels


class Style:
    """Sorts a game's tiles into terrain and pieces. Tile n is `characters[n]`.

    Attributes:
        contents: The objects of each tile, other than those of the floor.
        floor: The commonest tile that holds only a background.
        walls: The tiles that only stand in the player's way, the commonest first.
        room_walls: The tile that rooms are carved from, which rules may change, and then `walls`.
        border: The tile round the game's own levels, or None.
        cleared_edge: The objects of such a tile, if it is no border because a win must clear it.
        terrain: The tiles that may be laid anywhere, in any number, with how common each is.
        patchy: The terrain that is neither floor nor wall. It is laid in patches.
        counts: How many of each other object a level of `size` should have.
        most_seen: The most of each in any of the game's levels, if it has levels.
        changing: The objects that a rule may move, make or take.
        inert: The others, but for the players and those `in_wins`, which a win condition names.
        ties: Each object whose count always equals that of another, with that other.
        aims: Each object that a win needs another on, with that other.
        levels: The game's own levels, with wall in place of the floor outside them.
    """

    def __init__(self, game: PuzzleScript, characters: str) -> None:
        source, self.characters = game.source, characters
        numbers = {char: number for number, char in enumerate(characters)}
        self.own_levels: list[Bytes] = [
            np.array([[numbers[char] for char in row] for row in rows], np.uint8)
            for rows in game.levels
        ]
        held = [frozenset(source.characters[char]) for char in characters]
        self.placeable = range(min(len(held), MAX_TILES))
        self.players = frozenset(source.player.objects)
        is_bare = [each <= set(source.background.objects) for each in held]
        self.floor = next((tile for tile in self.placeable if is_bare[tile]), 0)
        self.contents = [each - held[self.floor] for each in held]
        self.is_player = np.array([bool(each & self.players) for each in held])
        self.obstacles, self.changing = _obstacles(game), _changing(game)
        sides = [side for each in source.win_conditions for side in (each.subject, each.place)]
        self.in_wins = {name for side in sides if side for name in side.objects}
        self.inert = {*game.objects} - self.players - self.in_wins - self.changing
        scenery = self.inert & self.obstacles
        self.walls = [t for t in self.placeable if t != self.floor and self.contents[t] & scenery]
        self.walls = [tile for tile in self.walls if self.contents[tile] <= scenery]
        self.levels = [self._without_outside(grid) for grid in self.own_levels]
        self.size = _usual_size(self.levels)
        self.border, self.cleared_edge = self._usual_border(), frozenset[str]()
        if self.border is not None and _must_be_cleared(game, characters[self.border]):
            self.cleared_edge = self.contents[self.border]
            self.border = None

        inner = [grid if self.border is None else grid[1:-1, 1:-1] for grid in self.levels]
        shares = [np.bincount(g.ravel(), minlength=len(held)) / g.size for g in inner if g.size]
        usual = np.mean(shares, axis=0) if shares else np.full(len(held), _TERRAIN_SHARE)
        is_abundant = np.min(shares, axis=0) >= _TERRAIN_SHARE if shares else usual < 0
        self.terrain = {
            tile: float(usual[tile])
            for tile in self.placeable
            if tile in (self.floor, self.border, *self.walls) or is_abundant[tile]
            if not self.is_player[tile]
        }
        self.uses = usual
        self.patchy = [tile for tile in self.terrain if tile not in (self.floor, *self.walls)]
        edge = [] if self.border is None else [self.border]
        solid = [*self.walls[:1], *(t for t in edge if self.contents[t] & self.obstacles)]
        common = [tile for tile in solid if usual[tile] >= _LEAST_WALL_SHARE]
        self.has_walled_rooms, self.room_walls = bool(common), [*common[:1], *self.walls]
        self._abundant = {n for t in self.patchy if t != self.border for n in self.contents[t]}
        uncounted = {n for tile in self.terrain for n in self.contents[tile]} - self._abundant
        placed = {name for tile in self.placeable for name in self.contents[tile]}
        self.objects = [name for name in game.objects if name in placed - uncounted]
        self.holds = np.array([[name in each for name in self.objects] for each in self.contents])
        self.holds = self.holds.reshape(len(held), -1).astype(np.int64)  # [tile, object]
        self.is_piece: Flags = self.holds.sum(axis=1) > 0
        self.is_piece[list(self.terrain)] = False
        found = np.array([self.count(grid) for grid in self.levels]).T.tolist()
        seen = dict(zip(self.objects, found, strict=False))
        self.counts = {
            name: self._sensible_count(name, seen.get(name, [])) for name in self.objects
        }
        self.most_seen = {name: max(counts) for name, counts in seen.items()}
        self.ties = self._ties(source.win_conditions, seen)
        self.aims = dict(self.ties)
        for quantifier, *sides in source.win_conditions:
            named = {name for each in sides if each for name in each.objects}
            goals, players = named & {*self.objects} - self.players, named & self.players
            if quantifier != "no" and len(goals) == 1 and (placed := players & {*self.objects}):
                self.aims[goals.pop()] = min(placed)

    def _ties(self, conditions: list[WinCondition], seen: dict[str, list[int]]) -> dict[str, str]:
        ties: dict[str, str] = {}
        for quantifier, subject, place in conditions:
            pair = {subject.name, place.name} if place and quantifier == "all" else set()
            if len(pair & seen.keys() - {*ties, *ties.values(), *self.players}) == 2:
                lower, upper = sorted(pair, key=self.objects.index)
                if seen[lower] == seen[upper] and any(seen[lower]):
                    ties[lower] = upper
        return ties

    def count(self, grid: Bytes) -> Ints:
        """Returns how many of each of `objects` the level holds."""
        counts: Ints = np.bincount(grid.ravel(), minlength=len(self.holds)) @ self.holds
        return counts

    def _sensible_count(self, name: str, seen: list[int]) -> Range:
        if not seen:
            is_first = name == next((each for each in self.objects if each in self.players), "")
            most = int(is_first) if name in self.players else _MOST_WITHOUT_LEVELS
            return Range(int(is_first), most)
        least, most = min(seen), max(seen)
        least //= _ABUNDANT_CUT if name in self._abundant else 1
        if name in self.cleared_edge:
            least = min(least, _LEAST_TO_CLEAR)
        is_fixed = name in self.players or most == 1
        return Range(least, most if is_fixed else math.ceil(most * _HEADROOM))

    def _without_outside(self, grid: Bytes) -> Bytes:
        if not self.walls or not self.is_player[grid].any():
            return grid
        inside = spread(self.is_player[grid], ~np.isin(grid, self.walls))
        outside = spread(edge_cells(*grid.shape) & ~inside, ~inside & (grid == self.floor))
        return np.where(outside | np.isin(grid, self.walls), self.walls[0], grid).astype(np.uint8)

    def _usual_border(self) -> int | None:
        if not self.levels:
            return self.walls[0] if self.walls else None
        edges = np.concatenate([grid[edge_cells(*grid.shape)] for grid in self.levels])
        tile, times = Counter(edges.tolist()).most_common(1)[0]
        is_border = times >= len(edges) * (1 if tile == self.floor else _BORDER_SHARE)
        fits = min(self.size) > 2 and tile in self.placeable and not self.is_player[tile]
        return tile if is_border and fits else None


def spread(seeds: Flags, allowed: Flags) -> Flags:
    """Returns the allowed cells that can be reached from `seeds`, by steps over allowed cells."""
    reached = seeds & allowed
    while not np.array_equal(wider := beside(reached) & allowed, reached):
        reached = wider
    return reached


def beside(cells: Flags) -> Flags:
    """Returns `cells` and their four neighbours."""
    wider = cells.copy()
    wider[1:] |= cells[:-1]
    wider[:-1] |= cells[1:]
    wider[:, 1:] |= cells[:, :-1]
    wider[:, :-1] |= cells[:, 1:]
    return wider


def _usual_size(levels: Iterable[Bytes]) -> Size:
    sizes = sorted((Size(*grid.shape[::-1]) for grid in levels), key=lambda size: size.cells)
    return sizes[len(sizes) // 2] if sizes else _SIZE_WITHOUT_LEVELS


def _obstacles(game: PuzzleScript) -> set[str]:
    """Returns the objects that share a player's layer."""
    players = {*game.source.player.objects}
    return {name for layer in game.source.names.layers if players & {*layer} for name in layer}


def _changing(game: PuzzleScript) -> set[str]:
    objects = game.source.names.objects
    scenery = {*objects}
    cells = {cell for rule in game.rules for pattern in rule.patterns for cell in pattern if cell}
    for cell in cells:
        moved = {each[0] for each in cell.added if not isinstance(each, str)}
        named = cell.present.union(*cell.one_of) & scenery
        scenery -= cell.added - cell.present
        scenery -= {n for n in scenery & named if n in cell.removed or objects[n].layer in moved}
    return {*objects} - scenery


def _must_be_cleared(game: PuzzleScript, character: str) -> bool:
    """Returns whether a cell of `character` may stand in the way of a win, wherever it is.

    It does if it breaks a win condition once the rules that need no other cell have run on it. It
    may if a rule looks for it from afar, as `[ Dirt ] [ Done ] -> [ Dirt ] [ ]` does.
    """
    planes = game.planes_of(game.grid_of([character]))
    held: set[str | Movement] = {game.objects[number] for number in np.flatnonzero(planes)}
    is_bare = held <= {*game.source.background.objects}
    for rule in sorted(game.rules, key=lambda rule: rule.written.late):
        for cell, *others in rule.patterns:
            if others or not cell or not cell.present <= held or cell.absent & held:
                continue
            if all(held.intersection(objects) for objects in cell.one_of):
                after = (held - cell.removed) | cell.added
                if len(rule.patterns) == 1:
                    held = after
                elif after == held and (cell.present or cell.one_of or (cell.absent and is_bare)):
                    return True

    def holds(meaning: Meaning | None) -> bool:
        test = all if meaning and meaning.kind == "aggregate" else any
        return meaning is None or test(name in held for name in meaning.objects)

    return any(
        quantifier != "some" and holds(subject) and holds(place) == (quantifier == "no")
        for quantifier, subject, place in game.source.win_conditions
    )
