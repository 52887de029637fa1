"""Infers what all examples share beyond their patterns, as metrics with targets."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from pcgrl.core import Metric, Problem, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.metric import ANY
from pcgrl.problems.metrics.kinds import ALL, KINDS, ONE
from pcgrl.problems.metrics.layout import barriers
from pcgrl.problems.metrics.symmetry import FLIPS, LEAST_MIRRORED, axes_of
from pcgrl.problems.style import measuring as m
from pcgrl.problems.style.sample import Sample

_MOST_CHANCE = 0.4  # that places at random would lie as close together
_ENOUGH, _ENOUGH_FOR_A_SIGN = 3, 5  # examples
_SLACK = 0.25  # round the counts of fewer examples
_WAYS = (("left", "right"), ("up", "down"))
_Row = tuple[int, int, int, int]  # see `measuring`
_Target = Callable[[Size], Range]


class Structure:
    """The metrics that a `sample` adds to its game, and their targets at any size.

    Those of symmetry and of the landmarks' places are always there, for a user to ask for.
    """

    def __init__(self, sample: Sample, infers: bool = True) -> None:
        self._sample, self._game = sample, sample.problem
        self._margin = int(sample.is_walled_in and self._edge_is_bare())
        self._added: list[Metric] = []
        self._rows: list[_Row] = []
        self._targets: dict[str, _Target] = {}
        self._narrowed: dict[str, list[int]] = {}  # the game's own counts, with their tiles
        self._centred = [0, 0]  # by axis: the doorways that lie on it
        if infers:
            self._infer(sample)
        self.table: Ints = np.array(self._rows, np.int64).reshape(-1, 4)

    def _infer(self, sample: Sample) -> None:
        doors = self._add_habit("in_doorway", m.IN_DOORWAY, sample.pieces, sample.solid)
        if self._game.side_view:
            loose = [n for n in sample.others if n not in sample.ground]
            self._add_habit("on_ground", m.ON_GROUND, loose, sample.ground)
        self._add_places(doors)
        self._add_symmetry()
        self._add_counts()
        self._add_regions()

    def metrics_at(self, size: Size) -> list[Metric]:
        """Returns the added metrics, in the order of `table`."""
        return [replace(each, target=self._targets[each.name](size)) for each in self._added]

    def narrowed(self, metric: Metric, size: Size) -> Metric:
        """Returns a metric of the game, whose range is cut to the examples' if the two meet."""
        if metric.name not in self._narrowed:
            return metric
        low, high = self._count_at(self._narrowed[metric.name], size)
        low, high = max(low, metric.target.low), min(high, metric.target.high)
        return replace(metric, target=Range(low, high), in_goal=True) if low <= high else metric

    def lines(self, goal: Mapping[str, Range], own: Mapping[str, Range]) -> Iterator[str]:
        """Yields what `goal` asks of the structure, beside the game's `own` goal."""
        groups: dict[str, list[str]] = {"Shape": [], "Places": [], "Direction": [], "Counts": []}
        groups["Counts"] += [
            f"{n}={goal[n]}" for n in self._narrowed if goal.get(n) not in (None, own.get(n))
        ]
        for metric in (each for each in self._added if each.name in goal):
            group = {"place": "Places", "offset": "Places", "amount": "Counts"}.get(metric.kind)
            tiles = f" ({', '.join(metric.tiles)})" if not group and metric.tiles else ""
            groups[group or "Shape"].append(f"{metric.name}={goal[metric.name]}{tiles}")
        for (tile, axis), (low, high) in self._offsets(goal).items():
            way = _WAYS[axis][low > 0]
            groups["Direction"] += [f"{way} to the {tile}"] * (low > 0 or high < 0)
        yield from (f"{title}: {', '.join(said)}." for title, said in groups.items() if said)

    def obstacles(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        """Yields each reason why the landmarks cannot be where `goal` says."""
        edge = int(self._margin or self._game.border is not None)
        for metric in (each for each in self._added if each.kind == "place" and each.name in goal):
            inside = Range(edge, size["xy".index(metric.axis)] - 1 - edge)
            if goal[metric.name].low > inside.high or goal[metric.name].high < inside.low:
                yield f"{metric.name} must be {goal[metric.name]}, but in {size} it is {inside}"
        for (tile, axis), (low, high) in self._offsets(goal, size).items():
            if low > high:
                name = self._name_of("offset", tile, axis)
                yield f"the places rule out {name}={goal[name]}: drop that with --target {name}=.."

    def overruled_by(self, grid: Bytes, kept: Flags) -> dict[str, Range]:
        """Returns the metrics that give way to the cells which a user keeps, with new targets."""
        names = {self._game.tiles[tile].name for tile in np.unique(grid[kept])}
        size = Size(*grid.shape[::-1])
        found = {
            each.name: each.target
            for each in self._game.metrics_at(size)
            if np.isin(grid[kept], self._narrowed.get(each.name, [])).any() and each.in_goal
        }
        for metric, (_, tiles, flips, _) in zip(self._added, self._rows, strict=True):
            has, across = tiles >> grid.astype(np.int64) & 1, axes_of(flips)
            if metric.kind == "symmetry":
                gives_way = (kept & np.flip(kept, across) & (has != np.flip(has, across))).any()
            elif metric.kind == "amount":
                gives_way = has[kept].sum() > self._targets[metric.name](size).high
            else:
                gives_way = bool(names & {*metric.tiles, *metric.from_tiles})
            if gives_way:
                found[metric.name] = ANY
        return found

    def _offsets(
        self, goal: Mapping[str, Range], size: Size | None = None
    ) -> dict[tuple[str, int], Range]:
        """Returns how far each landmark can be from the player, by its name and the axis."""
        found = {}
        for metric in (each for each in self._added if each.kind == "place"):
            (tile,), axis = metric.tiles, "xy".index(metric.axis)
            inside = Range(0, size[axis] - 1) if size else ANY
            low, high = goal.get(metric.name, inside)
            player = goal.get(self._name_of("place", self._game.player, axis), inside)
            offset = goal.get(self._name_of("offset", tile, axis), ANY)
            if tile != self._game.player:
                ends = max(low - player.high, offset.low), min(high - player.low, offset.high)
                found[tile, axis] = Range(*ends)
        return found

    def _name_of(self, kind: str, tile: str, axis: int) -> str:
        wanted = kind, (tile,), "xy"[axis]
        return next((e.name for e in self._added if (e.kind, e.tiles, e.axis) == wanted), "")

    def _add(self, metric: Metric, row: _Row, target: _Target | Range) -> None:
        name = metric.name
        while name in (*self._game.metric_names, *self._targets, "style_distance"):
            name = f"style_{name}"
        self._added.append(replace(metric, name=name))
        self._rows.append(row)
        self._targets[name] = (lambda _: target) if isinstance(target, Range) else target

    def _seen(self, row: _Row) -> Ints:
        """Returns a metric's value in each example."""
        table, one = np.array([row], np.int64), np.zeros(1, np.int64)
        values = np.zeros((len(self._sample.grids), 1, 1), np.int64)
        for grid, value in zip(self._sample.grids, values, strict=True):
            m.measure(table, grid[None].copy(), one, value, 0)
        return values.ravel()

    def _bits(self, tiles: Iterable[int]) -> int:
        return sum(
            {1 << each for tile in tiles for each in self._sample.holders(tile) if each < 63}
        )

    def _names(self, tiles: Iterable[int]) -> tuple[str, ...]:
        return tuple(self._game.tiles[tile].name for tile in tiles)

    def _edge_is_bare(self) -> bool:
        return all(self._game.outer_wall(grid).any() for grid in self._sample.grids)

    def _add_habit(self, kind: str, number: int, tiles: list[int], bearing: list[int]) -> list[int]:
        """Asks that the tiles which always are `on_ground` or `in_doorway` be so; returns them."""
        more = self._bits(bearing), int(self._game.walled)
        least = 1 if number == m.ON_GROUND else 2
        found = [
            tile
            for tile in tiles
            if self._sample.counts[:, tile].sum() >= least
            if self._seen((number, self._bits([tile]), *more)).min() == 100
        ]
        if found:
            metric = Metric(kind, weight=0.05, is_percent=True, kind=kind, tiles=self._names(found))
            self._add(metric, (number, self._bits(found), *more), ALL)
        return found

    def _add_places(self, doors: list[int]) -> None:
        sample, game = self._sample, self._game
        landmarks = [
            tile
            for tile in sample.pieces
            if (sample.counts[:, tile] == 1).all()
            if game.tiles[tile].unique
            or game.tiles[tile].name == game.player
            or len(sample.grids) > 2
        ]
        player = next((n for n in landmarks if game.tiles[n].name == game.player), None)
        for axis, letter in enumerate("xy"):
            sides = np.array([grid.shape[1 - axis] for grid in sample.grids]) - 2 * self._margin
            spans = {}
            for tile in landmarks:
                (name,), row = self._names([tile]), (m.PLACE, self._bits([tile]), axis, 0)
                spans[tile] = span = _shared_span(self._seen(row) - self._margin, sides)
                self._centred[axis] += tile in doors and span == (0.5, 0.5)
                metric = Metric(f"{name}_{letter}", kind="place", tiles=(name,), axis=letter)
                self._add(metric, row, partial(self._span_at, span, axis) if span else ANY)
                if player in (None, tile):
                    continue
                ours, theirs = spans[tile], spans[player]
                is_implied = ours and theirs and (ours[1] <= theirs[0] or theirs[1] <= ours[0])
                row = (m.PLACE, row[1], axis, self._bits([player]))
                if not is_implied and (share := _shared_offset(self._seen(row) / sides)):
                    metric = replace(
                        metric, name=f"{name}_d{letter}", kind="offset", from_tiles=(game.player,)
                    )
                    self._add(metric, row, partial(self._offset_at, share, axis))

    def _span_at(self, span: tuple[float, float], axis: int, size: Size) -> Range:
        side = max(1, size[axis] - 2 * self._margin)
        first, last = span[0] * side - 0.5, span[1] * side - 0.5  # cells whose middles lie in it
        low, high = math.ceil(first - 1e-9), math.floor(last + 1e-9)
        low, high = max(0, min(low, high)), min(side - 1, max(low, high))
        return Range(low + self._margin, high + self._margin)

    def _offset_at(self, share: float, axis: int, size: Size) -> Range:
        least = max(1, math.floor(abs(share) * (size[axis] - 2 * self._margin) + 1e-9))
        return Range(least) if share > 0 else Range(None, -least)

    def _add_symmetry(self) -> None:
        sample = self._sample
        painted = [
            n for n in (sample.wall, *sample.others) if n not in (*sample.pieces, self._game.floor)
        ]
        for axis, flips in FLIPS.items():
            tiles = sample.mirrored.get(axis, painted)
            row = m.SYMMETRY, self._bits(tiles), flips, 0
            least = int(self._seen(row).min()) * (axis in sample.mirrored)
            is_implied = axis == "turned" and len(sample.mirrored) == len(FLIPS)
            metric = Metric(
                "symmetry" if axis == "left_right" else f"symmetry_{axis}",
                weight=KINDS["symmetry"].weight, is_percent=True,
                kind="symmetry", tiles=self._names(tiles), axis=axis,
            )  # fmt: skip
            is_shared = least >= LEAST_MIRRORED and not is_implied
            self._add(metric, row, partial(self._symmetry_at, least, flips) if is_shared else ANY)

    def _symmetry_at(self, least: int, flips: int, size: Size) -> Range:
        """A side of even length has no middle cell, so a doorway there is off by one."""
        doors = sum(self._centred[k] for k in (0, 1) if flips >> k & 1 and size[k] % 2 == 0)
        return Range(min(least, 100 * (size.cells - 2 * doors) // size.cells), 100)

    def _add_counts(self) -> None:
        sample, game = self._sample, self._game
        free = {n for n in sample.others if not game.tiles[n].unique and n not in sample.ties}
        counted = set[int]()
        for metric in game.metrics:
            tiles = sample.tiles_named(metric.counts)
            counted.update(tiles)
            if tiles and free.issuperset(tiles) and not metric.from_start:
                self._narrowed[metric.name] = tiles
        # Code of the game's own may count a tile too, and a user's target for that must not clash.
        is_described = _root(game).is_built_in or all(e.kind for e in game.metrics if e.in_goal)
        for tile in sorted(free - counted):
            if sample.counts[:, tile].any():
                (name,), is_piece = self._names([tile]), tile in sample.pieces
                metric = Metric(
                    f"{name}_count", weight=1 if is_piece else 0.25, in_goal=is_described,
                    counts=(name,) * is_piece, kind="amount", tiles=(name,),
                )  # fmt: skip
                self._add(
                    metric, (m.COUNT, self._bits([tile]), 0, 0), partial(self._count_at, [tile])
                )

    def _count_at(self, tiles: list[int], size: Size) -> Range:
        amounts = self._sample.amounts_at(size)[:, tiles].sum(axis=1)
        low, high = amounts.min(), amounts.max()
        if len(amounts) < _ENOUGH and high > 4 and (len(amounts) == 1 or low < high):
            low, high = low * (1 - _SLACK), high * (1 + _SLACK)
        return Range(max(math.floor(low + 1e-9), int(low > 0)), math.ceil(high - 1e-9))

    def _add_regions(self) -> None:
        game, parting = self._game, barriers(self._game)
        if parting and not (game.side_view or any(each.parted_by for each in game.metrics)):
            row = m.REGIONS, self._bits(self._sample.tiles_named(parting)), 0, 0
            if (self._seen(row) == 1).all():
                self._add(Metric("regions", weight=3, parted_by=parting, kind="regions"), row, ONE)


def _root(game: Problem) -> Problem:
    return _root(game.base) if hasattr(game, "base") else game


def _shared_span(places: Ints, sides: Ints) -> tuple[float, float] | None:
    """Returns the part of a side, from 0 to 1, that all `places` lie in, if that is no accident."""
    count, middles = len(places), (places + 0.5) / sides
    if (abs(2 * places + 1 - sides) <= 1).all() and sides.min() > 3:
        return 0.5, 0.5
    low, high = float((places / sides).min()), float(((places + 1) / sides).max())
    share = high - low
    if count >= _ENOUGH and share <= 0.5 and count * share ** (count - 1) <= _MOST_CHANCE:
        return low, high
    return (0, 1 / 3) if middles.max() <= 1 / 3 else (2 / 3, 1) if middles.min() >= 2 / 3 else None


def _shared_offset(shares: Floats) -> float:
    """Returns the least share of a side by which all offsets go one way, or 0."""
    least = float(abs(shares).min()) * (abs(np.sign(shares).sum()) == len(shares))
    is_telling = least >= 0.25 or len(shares) >= _ENOUGH_FOR_A_SIGN
    return math.copysign(min(least, 0.5), shares[0]) * is_telling
