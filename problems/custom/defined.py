"""`define`: a game from the keys of a game file, with rules of the user's own if they have any."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pcgrl.core import InputError, PlayState, Problem, Range, Size, Starts, Verdict
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.rules import Rules
from pcgrl.core.tile_mapping import Ids, Sheet, TileMapping
from pcgrl.problems.custom.climbing import climbing_role
from pcgrl.problems.custom.faults import metric_faults
from pcgrl.problems.custom.gamefile import built, checked_content, sheet_of
from pcgrl.problems.custom.looks import tile_of
from pcgrl.problems.custom.schema import Fault, GameFile, MetricEntry, count_metrics, floors
from pcgrl.problems.game import Game
from pcgrl.problems.metrics.border import BORDER_GAPS, border_gaps, explain_border
from pcgrl.problems.metrics.kinds import explain, read
from pcgrl.problems.metrics.table import Reader
from pcgrl.problems.portable import Referee, not_exportable
from pcgrl.problems.rules.own_rules import Compilation, NotCompiledError, OwnRules, RulesError
from pcgrl.problems.solving.by_move import Player
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.findings import Inspection, without_all
from pcgrl.problems.starts.catalogue import NAMED_STARTS
from pcgrl.problems.starts.furnishing import counted_tiles
from pcgrl.problems.starts.terrain import Terrain
from pcgrl.system.user_code import blame, cause_of

Found = TypeVar("Found")

# With rules, the other keys of a tile would say what only `step` can.
_TILE_KEYS = {"char", "start", "count", "blocks", "deadly", "collect", "sprite", "id"}
_PROBE = Size(9, 7)


def define(*, rules: Rules | None = None, **keys: Any) -> Problem:
    """Returns the game that has the `keys` of a game file, such as `size`, `tiles` and `metrics`.

    With `rules`, they alone say how the player moves and wins.

    Raises:
        InputError: A key is wrong. The message names it.
    """
    if not isinstance(rules, Rules | None):
        raise InputError(f"rules must be pcgrl.Rules(begin, step); got {rules!r}")
    content = {"name": "my_game"} | _as_in_a_file(keys)
    game = checked_content(content, partial(_faults, rules) if rules else None)
    caller = sys._getframe(1).f_globals.get("__file__", "")
    sheet = sheet_of(game, Path(caller).parent)
    kind = ShownGame if rules and rules.show else DefinedGame
    return built(game, sheet, kind(game, sheet, rules) if rules else None)


def _as_in_a_file(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_in_a_file(each) for key, each in value.items()}
    if isinstance(value, Range | Size):
        return str(value)
    return list(value) if isinstance(value, tuple) else value


def _faults(rules: Rules, game: GameFile) -> Iterator[Fault]:
    said = "with rules, only `step` says how the player moves and wins: leave it out"
    yield from (((key,), said) for key in ("health", "physics") if getattr(game, key))
    for name, tile in game.tiles.items():
        yield from ((("tiles", name, key), said) for key in tile.model_fields_set - _TILE_KEYS)
    if not floors(game):
        yield ("tiles",), "one tile must be plain floor, with no count"
    if not any(tile.blocks for tile in game.tiles.values()) and game.terrain != "noise":
        yield ("tiles",), 'one tile must be wall, with blocks = true, unless terrain = "noise"'
    if game.border and (game.border not in game.tiles or game.tiles[game.border].count):
        yield ("border",), f"it must be a tile that has no count; got {game.border!r}"
    for name in game.metrics.keys() & {name for name, tile in game.tiles.items() if tile.count}:
        yield ("metrics", name), f"the count of the tile {name} is a metric of this name already"
    yield from metric_faults(game.metrics, game.tiles, rules.mechanics)


class DefinedGame(Game):
    """The game of a checked game file whose move is the user's `rules`."""

    _measures_its_win = False
    fractional_metrics = frozenset[str]()

    def __init__(self, game: GameFile, sheet: Sheet | None, rules: Rules) -> None:
        self._game, self._rules, self._compilation = game, rules, Compilation(rules)
        self.name, self.summary, self.default_size = game.name, game.summary, Size.parse(game.size)
        self.moves, self.move_keys, self.has_win = rules.move_names, rules.move_keys, rules.has_win
        self.mechanics, names = tuple(rules.mechanics), list(game.tiles)
        self.side_view = game.movement == "platformer" or game.terrain in ("platforms", "ledges")
        self.floor = names.index(floors(game)[0])
        self.border = names.index(game.border) if game.border else None
        ids = {name: Ids.parse(tile.id) for name, tile in game.tiles.items() if tile.id}
        self.tile_mapping = TileMapping(ids, sheet)
        self.terrain = game.terrain or ("platforms" if self.side_view else "rooms")
        if self.terrain in ("rooms", "caves", "platforms"):
            self.starts = NAMED_STARTS[self.terrain]

        self.tiles, self.player = tuple(tile_of(game, name, ()) for name in names), ""
        self.player, *last = self._player_and_exit()
        self.tiles = tuple(tile_of(game, name, [self.player, *(last or [""])]) for name in names)
        if self.side_view:  # a hazard in mid-air looks like scatter
            self.tiles = tuple(
                replace(t, grounded=t.grounded or t.role == "spike", role=self._role_of(number))
                for number, t in enumerate(self.tiles)
            )
        entries = count_metrics(game) | game.metrics
        lengths = (name for name, entry in entries.items() if entry.kind == "solution_length")
        self.win_metric = next(lengths, "solution_length")
        if self.has_win:
            entries.setdefault(self.win_metric, MetricEntry(kind="solution_length"))
        walls = tuple(name for name, tile in game.tiles.items() if tile.blocks or tile.deadly)
        self.metrics = tuple(  # the rules may rely on an exact count, so it holds at every size
            replace(each, scales_with=None) if each.counts and len({*each.target}) == 1 else each
            for each in (entry.metric(name, walls) for name, entry in entries.items())
        )
        self.metrics += (BORDER_GAPS,) * bool(game.border)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what refers back to the game, so that a copy makes its own."""
        return {k: v for k, v in vars(self).items() if k not in ("_own", "_is_compiled")}

    @property
    def tile_rules(self) -> OwnRules | None:
        """The rules, unless they cannot be compiled."""
        return self._own if self._is_compiled and self._compilation.entry else None

    @cached_property
    def _own(self) -> OwnRules:
        ranges = (self._counts.get(name, Range()) for name in self._game.tiles)
        counts = [int(low) if low == high else -1 for low, high in ranges]
        return OwnRules(self, self._rules, self._compilation, counts)

    @cached_property
    def _is_compiled(self) -> bool:
        if self._compilation.entry:
            self._own.compile()
        return self._compilation.entry is not None

    def player_without(self, grid: Bytes, effects: Sequence[Effect]) -> Player:
        """Returns the level, ready to be played in Python with `effects` switched off."""
        own: Any = without_all(self._own, effects)
        return OwnRules.player(own, grid)

    @property
    def usual_starts(self) -> Starts:
        """What `draw_starts` draws."""
        return self.starts or Terrain(self.terrain, counted_tiles)

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        self.usual_starts.draw(self, grids, locks, streams, rows)

    def measure_grid(self, grid: Bytes) -> dict[str, int]:
        if self.tile_rules:
            with suppress(NotCompiledError):
                _reader_of(self).measure(grid, values := np.zeros(len(self.metrics), np.int64))
                return self.named_values(values)
        counts = np.bincount(grid.ravel(), minlength=len(self.tiles)).tolist()
        found = {
            t.name: n for t, n in zip(self.tiles, counts, strict=True) if t.name in self._counts
        }
        if self.border is not None:
            found[BORDER_GAPS.name] = len(border_gaps(self, grid))
        others, look = (
            [each for each in self.metrics if each.name not in found],
            Inspection(self, grid),
        )
        try:
            return found | {metric.name: read(look, metric).value for metric in others}
        except RulesError:
            raise
        except Exception:
            if not self._wrong_counts(grid):
                raise
            # An agent makes such levels all the time. `solve` still reports the error.
            return found | {metric.name: 0 for metric in others}

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        for row in rows:
            found = self.measure_grid(grids[row])
            values[row, : len(found)] = [found[name] for name in self.metric_names]

    def referee(self) -> Referee:
        """Returns its rules, for an export."""
        from pcgrl.problems.refereeing.judging import referee_for

        if not self.tile_rules:
            why = f"{self.name} has rules that run in plain Python"
            raise not_exportable(why, "change what the warning about compiling them names")
        return referee_for(self, self.tile_rules, _reader_of(self))

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        if metric == BORDER_GAPS.name and self.border is not None:
            return explain_border(self, grid)
        found = self.metrics[self.metric_names.index(metric)]
        return self._asked(grid, lambda look: explain(look, found))

    def solve(self, grid: Bytes) -> Verdict:
        try:
            self.begin(grid)
        except RulesError:
            raise
        except InputError as error:
            return Verdict("unplayable", str(error))
        if not self.has_win:
            return self._verdict_with_no_win(grid)
        try:
            moves = self._asked(grid, lambda look: look.shortest_win)
        except CapReachedError as error:
            return Verdict("unknown", str(error))
        if moves is None:
            return Verdict("unplayable", "no order of moves wins")
        return self.proven(grid, moves)

    def begin(self, grid: Bytes) -> PlayState:
        if self.player:
            self.only(grid, list(self._game.tiles).index(self.player))
        try:
            return self._own.begin(grid)
        except Exception:
            for wrong in self._wrong_counts(grid):  # it may count on what the level lacks
                raise InputError(wrong) from None
            raise

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        return self._own.move(grid, state, list(self.moves).index(move))

    def _asked(self, grid: Bytes, question: Callable[[Inspection], Found]) -> Found:
        with suppress(NotCompiledError):
            return question(Inspection(self, grid))
        return question(Inspection(self, grid))

    @cached_property
    def _counts(self) -> dict[str, Range]:
        tiles = self._game.tiles.items()
        return {name: Range.parse(tile.count) for name, tile in tiles if tile.count}

    def _wrong_counts(self, grid: Bytes) -> list[str]:
        """Returns a phrase for each tile whose `count` is one number, and is missed."""
        counts = np.bincount(grid.ravel(), minlength=len(self.tiles)).tolist()
        return [
            f"it needs exactly {'one' if low == 1 else low} {tile.name}, and has {count}"
            for tile, count in zip(self.tiles, counts, strict=True)
            for low, high in [self._counts.get(tile.name, Range())]
            if low == high != count
        ]

    def _role_of(self, number: int) -> str:
        tile = self.tiles[number]
        if tile.role or tile.solid or tile.unique or number == self.floor or not self.player:
            return tile.role
        return climbing_role(self, self._trial_room()[0][:3], number)

    def _trial_room(self) -> tuple[Bytes, list[int]]:
        """Returns a small room, and the counted tiles that are walled in above it."""
        wall = next((number for number, tile in enumerate(self.tiles) if tile.solid), self.floor)
        pieces = [
            number
            for number, tile in enumerate(self.tiles)
            for _ in range(int(np.clip(self._counts.get(tile.name, Range()).low, 0, 4)))
        ]
        room = np.full((_PROBE.height, max(_PROBE.width, 2 * len(pieces) + 3)), wall, np.uint8)
        room[1, 1 : 2 * len(pieces) : 2], room[3:5, 1:-1] = pieces, self.floor
        return room, pieces

    def _player_and_exit(self) -> list[str]:
        """Tries the rules in a small room, for the landmarks on which a play begins and is won."""
        marks = [number for number, tile in enumerate(self.tiles) if tile.unique]
        room, pieces = self._trial_room()
        wall = room[0, 0]
        try:
            first = self._own.begin(room)
        except RulesError:
            raise
        except InputError:
            return [""]
        except Exception as error:
            raise InputError(blame(error) or f"begin failed: {cause_of(error)}") from error
        try:  # a wrong shape is told now, and not after a vain attempt to compile
            self.move(room, first, next(iter(self.moves)))
        except RulesError:
            raise
        except Exception:  # a real level will show what is wrong
            pass
        player = next((t for t in marks if room[1, 1 + 2 * pieces.index(t)] == t
                       and first[:2] == (1 + 2 * pieces.index(t), 1)), None)  # fmt: skip
        if player is None:
            return [""]
        for other in (each for each in marks if each != player):
            pair = np.where(np.isin(room, (player, other)), wall, room).astype(np.uint8)
            pair[4, 3:5] = player, other
            with suppress(Exception):  # a real level will show what is wrong
                ends = (self.move(pair, self._own.begin(pair), move) for move in self.moves)
                if any(end[:3] == (4, 4, "won") for end in ends):
                    return [self.tiles[player].name, self.tiles[other].name]
        return [self.tiles[player].name]


@lru_cache(maxsize=32)
def _reader_of(game: DefinedGame) -> Reader:
    return Reader(game, dict(enumerate(game.metrics)), forgives=True)


class ShownGame(DefinedGame):
    """Such a game whose rules say how it looks in play. In others, the viewer guesses."""

    def during_play(self, grid: Bytes, states: Sequence[PlayState]) -> Bytes:
        # The state of a lost play may be of any length.
        last = next(at for at in reversed(states) if len(at.memory) == len(states[0].memory))
        now = grid.astype(np.int64)
        assert self._rules.show is not None
        returned = self._rules.show(now, (last.x, last.y, *last.memory))
        now = now if returned is None else np.asarray(returned)
        if now.shape != grid.shape or not np.isin(now, range(len(self.tiles))).all():
            raise RulesError("show must leave a tile's number in each cell of the level")
        shown: Bytes = now.astype(np.uint8)
        shown[self._holding(shown, self.player)] = self.floor
        return shown
