"""A batch of players, each in a level. Both play envs step this."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from pcgrl.core import InputError, Level, PlayState
from pcgrl.core.arrays import Flags, Floats, Ints
from pcgrl.core.errors import one_of, unknown_name, whole_number
from pcgrl.drawing.board import Board
from pcgrl.engine.batch import MAX_ROWS
from pcgrl.playing import stepping
from pcgrl.playing.known_moves import KnownMoves
from pcgrl.playing.sight import STATE_NUMBERS, Sight
from pcgrl.playing.stepping import HAS_ENDED, NO_PICTURE, NODE, STEPS
from pcgrl.playing.supply import FRESH, OPTIONS, Supply, as_list, is_one_level, level_of
from pcgrl.problems import ProblemLike, get_problem

Observation = dict[str, Any]

_STEPS_PER_CELL, _LEAST_STEPS, _MOST_BYTES = 4, 500, 2**30
_OWN_OPTIONS = ("levels", "window", "max_steps", "observe", "render_mode")


class Players:
    """The plays of `count` rows, with the arguments of `PlayEnv`. It never resets by itself."""

    def __init__(
        self,
        problem: ProblemLike,
        count: int,
        *,
        levels: Any = None,
        window: int | None = None,
        max_steps: int | None = None,
        observe: Iterable[str] = (),
        **options: Any,
    ) -> None:
        for name in options.keys() - OPTIONS:
            raise unknown_name("option", name, [*_OWN_OPTIONS, *sorted(OPTIONS)])
        self.problem = game = get_problem(problem)
        count = whole_number("the number of envs", count, 1, MAX_ROWS)
        self.supply, self.sight = Supply(game, levels, options), Sight(game)
        if window is not None and whole_number("window", window, 1, 255) % 2 == 0:
            raise InputError(f"window must be odd, to have the player in its middle; got {window}")
        parts = [observe] if isinstance(observe, str) else observe
        self._shows_state = bool([one_of("part to observe", each, ["state"]) for each in parts])
        size, self._is_window = self.supply.size, window is not None
        self._shape = count, window or size.height, window or size.width, len(self.sight.names)
        usual = max(_LEAST_STEPS, _STEPS_PER_CELL * size.cells)
        limit = usual if max_steps is None else whole_number("max_steps", max_steps, 1)
        if count * (limit + max(size.cells, self._shape[1] ** 2) * self._shape[3]) > _MOST_BYTES:
            raise InputError(f"{count:,} envs of size {size} and {limit:,} steps pass 1 GiB")
        self._known = KnownMoves(game, self.sight, keeps_states=self._shows_state)
        self._plays = np.zeros((count, HAS_ENDED + 1), np.int64)
        self._history = np.zeros((count, limit), np.uint8)
        self._boards = np.zeros((count, size.cells * self._shape[3]), np.uint8)
        self._listed = np.zeros(count, np.int64)
        self.steps, self.has_ended = self._plays[:, STEPS], self._plays[:, HAS_ENDED]
        self.levels: dict[int, Level] = {}  # by row
        self.indices = np.full(count, FRESH, np.int64)
        for number, level in enumerate(self.supply.listed):
            self._check(level, f"level {number} of `levels`")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.steps, self.has_ended = self._plays[:, STEPS], self._plays[:, HAS_ENDED]

    def observation_space(self) -> spaces.Dict:
        """Returns the space of one row."""
        parts: dict[str, spaces.Space[Any]] = {"map": spaces.Box(0, 1, self._shape[1:], np.uint8)}
        if not self._is_window:
            parts["pos"] = spaces.Box(0, np.array(self.supply.size), (2,), np.int64)
        if self._shows_state:
            parts["state"] = spaces.Box(-(2.0**64), 2.0**64, (STATE_NUMBERS,), np.float32)
        return spaces.Dict(parts)

    def given(self, options: Mapping[str, Any], rows: Ints) -> dict[int, Level]:
        """Returns the levels that the options of a reset give `rows`, or raises InputError."""
        for name in options.keys() - {"level"}:
            raise unknown_name("option of reset", name, ["level"])
        if (given := options.get("level")) is None:
            return {}
        count = len(self._plays)
        each = [given] * count if is_one_level(given) else as_list(given)
        if len(each) not in (count, len(rows)):
            raise InputError(
                f"expected one level, or one for each of {count} envs; got {len(each)}"
            )
        chosen = [each[row] for row in rows] if len(each) == count else each
        return {
            row: self._check(level_of(self.problem, level), f"the level of env {row}")
            for row, level in zip(rows.tolist(), chosen, strict=True)
            if level is not None
        }

    def _check(self, level: Level, name: str) -> Level:
        (width, height), most = level.size, self.supply.size
        if not self._is_window and (width > most.width or height > most.height):
            raise InputError(f"{name} is {level.size}, and this env's is {most}: give it `size`")
        try:
            if not self._known.has(level):
                self.problem.begin(level.grid)
        except InputError as error:
            raise InputError(f"{name} cannot be played: {error}") from None
        return level

    def reset(self, rows: Ints, random: np.random.Generator, given: Mapping[int, Level]) -> None:
        """Begins a play in each of `rows`: of its level in `given`, or else of a drawn one."""
        for row in rows.tolist():
            index, level = (FRESH, given[row]) if row in given else self.supply.draw(random)
            node, picture = self._known.start(level)
            if (lacking := len(picture) - self._boards.shape[1]) > 0:
                self._boards = np.pad(self._boards, ((0, 0), (0, lacking)))
            self._boards[row, : len(picture)] = picture
            self._plays[row] = node, 0, *level.grid.shape[::-1], NO_PICTURE, False
            self.levels[row], self.indices[row] = level, index
        self._forget_if_full()

    def step(self, actions: Any) -> tuple[Floats, Flags]:
        """Moves in each row that goes on. Returns rewards and (terminated, truncated, won)."""
        plays, moves = self._plays, np.asarray(actions)
        if not self.levels:
            raise InputError("reset must be called before the first step")
        if moves.dtype.kind not in "iu" or moves.size != len(plays):
            raise InputError(f"expected {len(plays)} whole number(s) as actions; got {actions!r}")
        moves = np.array(moves, np.int64).reshape(-1)
        if unknown := stepping.list_unknown(self._known.nodes, plays, moves, self._listed):
            if unknown < 0:
                most = len(self.problem.moves) - 1
                raise InputError(f"an action must be from 0 to {most}; got {actions!r}")
            rows = self._listed[:unknown]
            self._known.learn(plays[rows, NODE], moves[rows])
        rewards, ends = np.zeros(len(plays)), np.zeros((3, len(plays)), bool)
        stepping.advance(self._known.nodes, plays, moves, self._history, rewards, ends)
        if unknown:
            self._forget_if_full()
        return rewards, ends

    def _forget_if_full(self) -> None:
        if self._known.is_full:
            known = KnownMoves(self.problem, self.sight, keeps_states=self._shows_state)
            for row, level in self.levels.items():
                self._plays[row, NODE] = known.follow(level, self._history[row, : self.steps[row]])
            self._plays[:, stepping.DRAWN], self._known = NO_PICTURE, known
            known.mark_needed()

    def observe(self) -> Observation:
        """Returns what every row sees. It must follow each step and reset."""
        seen, places = np.zeros(self._shape, np.uint8), np.empty((len(self._plays), 2), np.int64)
        known = self._known
        stepping.observe(
            known.nodes, self._plays, known.pictures, self._boards, self.sight.roles,
            self._is_window, seen, places,
        )  # fmt: skip
        found: Observation = {"map": seen} if self._is_window else {"map": seen, "pos": places}
        if self._shows_state:
            states = map(known.state, self._plays[:, NODE].tolist())
            found["state"] = np.array([self.sight.state(each) for each in states])
        return found

    def states(self, row: int) -> list[PlayState]:
        """Returns every position of the play in `row` so far."""
        if not self.levels:
            raise InputError("reset must be called first")
        letters = np.array(list(self.problem.moves))[self._history[row, : self.steps[row]]]
        return self.problem.replay(self.levels[row].grid, "".join(letters))

    def render(self, row: int, mode: str | None) -> Any:
        """Returns the play in `row` as text or as an RGB array; or None, with no `mode`."""
        if mode is None:
            return None
        from pcgrl.drawing.frames import draw_board, fitting_tile_pixels

        states, level = self.states(row), self.levels[row]
        board, (x, y) = Board.of(level), states[-1][:2]
        board.grid, board.player = self.problem.during_play(level.grid, states), (x, y)
        board.markers = {cell: name for cell, name in board.markers.items() if name != "player"}
        if drawn := self.problem.drawn_in_play(level.grid, states[-1]):
            (board.problem, board.grid), board.player = drawn, None
        if mode == "rgb_array":
            return np.array(draw_board(board, fitting_tile_pixels(board.size, 16)))
        rows = [list(line) for line in board.problem.write_rows(board.grid)]
        if board.player and 0 <= x < board.size.width and 0 <= y < board.size.height:
            rows[y][x] = next(
                (t.char for t in self.problem.tiles if t.name == self.problem.player), "@"
            )
        return "".join(f"{''.join(line)}\n" for line in rows)
