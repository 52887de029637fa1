"""Plays a level, or replays its solution, by the moves that the solver uses."""

from collections import deque
from functools import partial
from itertools import pairwise

from pcgrl.core import InputError, Level, PlayState
from pcgrl.core.errors import counted
from pcgrl.drawing.board import Board
from pcgrl.drawing.piles import with_piles
from pcgrl.viewer.app import ARROWS, Action, Screen, key_help
from pcgrl.viewer.move_keys import MOVE_SECONDS, USUAL_KEYS, keys_of, runs_on
from pcgrl.viewer.scene import Line, Scene
from pcgrl.viewer.screens.pieces import level_after

_WAYS = ("left", "right")
_BUTTON_KEYS = " ".join(keys for name, keys in USUAL_KEYS.items() if "jump" in name).split()


class PlayScreen(Screen):
    """Time runs on while the player is in the air, unless `stepping`: then one key is one move."""

    def __init__(self, level: Level, *, replay: bool = False) -> None:
        super().__init__()
        self.level, self._problem, self._grid = level, level.problem, level.grid.copy()
        if replay and level.solution is None:
            raise InputError(f"There is no solution: {level.verdict.reason}")
        self._letters = {name: letter for letter, name in self._problem.moves.items()}
        self._keys = keys_of(self._problem.moves, self._problem.move_keys)
        self._first, self._replay = self._problem.begin(self._grid), replay
        self.stepping = self._shows_route = False
        self._runs_on = runs_on(self._problem)
        self._queued: deque[str] = deque()
        self._to_show: deque[PlayState] = deque()  # the rest of the solver's solution
        self._sliding = 0.0  # seconds until the player is drawn on its cell
        self._drift: str | None = None
        self._pressed_jump = False  # in this flight, where the game has a button to hold
        self._restart()

    @property
    def state(self) -> PlayState:
        """The player's present position."""
        return self.states[-1]

    def actions(self) -> list[Action]:
        route = Action("o", self._toggle_route, "solution")
        if self._replay:
            return [Action("r", self._restart, "again"), route]
        moves = [
            Action(self._keys[name], partial(self._queue, letter), name * (name not in ARROWS))
            for name, letter in self._letters.items()
        ]
        timing = Action(
            "t", self._toggle_stepping, "real time" if self.stepping else "step by step"
        )
        return [
            key_help("left right" if "jump" in self._letters else "arrows", "move"),
            *[key_help("up down", "climb")] * ({"jump", "up"} <= self._letters.keys()),
            *moves,
            Action("u z backspace ctrl-z", self._undo, "undo"),
            Action("r", self._restart, "restart"),
            *[timing] * self._runs_on,
            route,
        ]

    def scene(self) -> Scene:
        level, board = self.level, Board.of(self.level, route=self._shows_route)
        board.markers = {cell: name for cell, name in board.markers.items() if name != "player"}
        board.grid = level_after(self._problem, level.grid, self.states)
        piles = self._problem.piles_in_play(level.grid, self.states)
        board.problem, board.grid = with_piles(self._problem, board.grid, piles)
        best = level.verdict.solution
        unsolved = "no win exists" if level.verdict.status == "unplayable" else "best unknown"
        length = f"best {best.length_text.rpartition(' ')[0]}" if best else unsolved
        lines = [
            Line(f"moves {len(self.states) - 1}"),
            Line("needs exact timing" if best and best.exact_timing else length, "dim"),
            *map(Line, self._problem.play_notes(level.grid, self.states)),
        ]
        before, left = self.states[-2 if self._sliding else -1], self._sliding / MOVE_SECONDS
        x, y = self.state.x, self.state.y
        board.player = x + (before.x - x) * left, y + (before.y - y) * left
        board.faces_left = self._faces_left
        if drawn := self._problem.drawn_in_play(level.grid, self.state):
            (board.problem, board.grid), board.player, board.followed = drawn, None, board.player
        endings = {
            "won": Line(f"Won in {counted(len(self.states) - 1, 'move')}!", "good"),
            "lost": Line("You died. Undo, or restart.", "bad"),
        }
        title = "The solver's solution" if self._replay else f"Playing {self._problem.name}"
        return Scene(title, board, lines, message=endings.get(self.state.outcome))

    def tick(self, seconds: float) -> bool:
        was_sliding, left = self._sliding > 0, self._sliding - seconds
        self._sliding = max(0.0, left)
        if self._sliding or self.state.outcome != "playing":
            return was_sliding
        if self._to_show:
            self._show(self._to_show.popleft())
        elif move := self._next_move():
            self._make(move)
        else:
            return was_sliding
        if was_sliding:  # the rest of this frame belongs to the new move, or motion stutters
            self._sliding = max(0.0, self._sliding + left)
        return True

    def _queue(self, move: str) -> None:
        if self.stepping:
            self._make(move)
        elif not self.app.repeating or (self.app.held is None and not self._queued):
            self._queued.append(move)

    def _next_move(self) -> str | None:
        if self.stepping:
            return self._queued.popleft() if self._queued else None
        move = self._queued.popleft() if self._queued else self._held_move()
        return self._with_button(move) if move and "jump right" in self._letters else move

    def _with_button(self, move: str) -> str:
        """Returns `move` as a jump while the button is held, in a game where that jumps higher."""
        name, held = self._problem.moves[move], self.app.held
        if self._is_resting(self.state):
            self._pressed_jump = False
        self._pressed_jump |= name.startswith("jump")
        # A terminal reports no key release, so there a press lasts the whole jump.
        still_down = held is None or any(key in _BUTTON_KEYS for key in held)
        still_down &= not self._problem.mechanics  # there, each press in the air is a new jump
        if not name.startswith("jump") and not (self._pressed_jump and still_down):
            return move
        ways = [way for key in held or () for way in _WAYS if key in USUAL_KEYS[way].split()]
        way = next((way for way in _WAYS if name.endswith(way)), ways[-1] if ways else "")
        return self._letters[f"jump {way}".strip()]

    def _held_move(self) -> str | None:
        held = [
            letter
            for key in self.app.held or ()
            for name, letter in self._letters.items()
            if key in self._keys[name].split()
        ]
        jump, wait = self._letters.get("jump"), self._letters.get("wait")
        if self._is_resting(self.state):
            self._drift = None
            return jump if jump in held else held[-1] if held else self._idle_move()
        steering = [move for move in held if move != jump]
        # A terminal reports no key release, so there the last direction lasts until landing.
        return steering[-1] if steering else (self.app.held is None and self._drift) or wait

    def _idle_move(self) -> str | None:
        """Returns the move that waits, if the world goes on while the player stands."""
        wait = self._letters.get("wait", "")
        goes_on = self._runs_on and self._problem.move(self._grid, self.state, wait) != self.state
        return wait if goes_on else None

    def _make(self, move: str) -> None:
        if self.state.outcome != "playing":
            return
        name = self._problem.moves[move]
        if name.endswith(_WAYS):
            self._faces_left = name.endswith("left")
        resting = self._is_resting(self.state)
        if name != "jump" or resting:
            in_flight = not resting or name not in _WAYS
            way = name.removeprefix("jump ")
            self._drift = self._letters[way] if way in _WAYS and in_flight else None
        after = self._problem.move(self._grid, self.state, move)
        if after != self.state:
            self.states.append(after)
            self._sliding = MOVE_SECONDS

    def _is_resting(self, state: PlayState) -> bool:
        wait, stands = self._letters.get("wait", ""), getattr(self._problem, "stands", None)
        if stands and stands(state):
            return True
        return not self._runs_on or self._problem.move(self._grid, state, wait) == state

    def _undo(self) -> None:
        """In real time it goes back to firm ground, since from mid-air the same fall follows."""
        states = self.states[:-1] or self.states
        while len(states) > 1 and not (self.stepping or self._is_resting(states[-1])):
            states.pop()
        self._go_to(states)

    def _restart(self) -> None:
        self._go_to([self._first])
        self._faces_left = False
        if self._replay:
            states = self._problem.replay(self._grid, self.level.solution or "")
            self._to_show = deque(after for before, after in pairwise(states) if after != before)

    def _show(self, state: PlayState) -> None:
        if state.x != self.state.x:
            self._faces_left = state.x < self.state.x
        self.states.append(state)
        self._sliding = MOVE_SECONDS

    def _go_to(self, states: list[PlayState]) -> None:
        self.states = states
        self._queued.clear()
        self._sliding, self._drift = 0.0, None

    def _toggle_stepping(self) -> None:
        self.stepping = not self.stepping

    def _toggle_route(self) -> None:
        self._shows_route = not self._shows_route
