"""The explorer for rules that are not compiled: it calls a game's `move` for every state."""

import functools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from pcgrl.core import InputError, PlayState, Problem
from pcgrl.core.arrays import Bytes
from pcgrl.core.play import Outcome
from pcgrl.problems.solving import graph as graphs
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.graph import Graph
from pcgrl.problems.solving.health_search import Health
from pcgrl.problems.solving.plays import NOTES, Plays, plays_in
from pcgrl.problems.solving.switched_off import kinds_of, take_out
from pcgrl.system.user_code import blame

PYTHON_STATE_CAP = 100_000


class Player(NamedTuple):
    """One level, ready to be played."""

    first: PlayState | None  # None: the level has no place to begin
    move: Callable[[PlayState, str], PlayState]
    moves: Mapping[str, str]
    shape: tuple[int, ...]


class Walk(NamedTuple):
    """What a search has seen. It ends early at its cap, or at a win if that is all it wants."""

    graph: Graph
    positions: list[PlayState]
    expanded: int  # so many states have their edges
    win: int  # the first won state, or -1


def player_of(problem: Problem, grid: Bytes) -> Player:
    """Returns the level `grid`, as `problem` plays it."""
    played = grid.copy()
    played.flags.writeable = False
    try:
        first = problem.begin(played)
    except InputError:
        first = None
    return Player(first, functools.partial(problem.move, played), problem.moves, grid.shape)


def without_tiles(problem: Problem, grid: Bytes, gone: Sequence[int]) -> Player:
    """Returns a level in which some tiles have lost their effect, under any rules.

    Their cells change as `take_out` says. In `move`, `only` still finds where they were.
    """
    grids = take_out(grid.copy(), sum(1 << tile for tile in gone), kinds_of(problem))
    played, begun = (each.astype(np.uint8) for each in grids)
    played.flags.writeable = False
    game = getattr(problem, "base", problem)  # whose `move` it is
    game = game.changed(only=lambda at, tile: problem.only(grid if tile in gone else at, tile))

    def move(position: PlayState, letter: str) -> PlayState:
        try:
            return game.move(played, position, letter)
        except InputError as error:  # that proves nothing about the level
            name = problem.tiles[gone[0]].name
            raise InputError(
                f"{blame(error) or error}. To learn what {name} does, `move` is "
                "also called with a plain tile in its place: let it allow for that"
            ) from None

    usual, walled_in = player_of(problem, grid), player_of(problem, begun).first
    is_same_start = walled_in and usual.first and walled_in[:3] == usual.first[:3]
    return usual._replace(first=walled_in if is_same_start else usual.first, move=move)


def walk(player: Player, cap: int, *, until_win: bool = False) -> Walk:
    """Visits the positions of a level, breadth first, until there are more than `cap`.

    A player is MOVING where the move "wait" changes anything, and jumps by the moves whose names
    begin with "jump".
    """
    (height, width), names = player.shape, list(player.moves.values())
    moves = [
        (index, letter, names[index] == "wait", names[index].startswith("jump"))
        for index, letter in enumerate(player.moves)
    ]
    queue = [each for each in [player.first] if each and each.outcome != "lost"]
    numbers, came = dict.fromkeys(queue, 0), [(0, -1, 0)]
    expanded: list[tuple[int, int]] = []
    edges: list[tuple[int, ...]] = []
    contacts: list[int] = []
    win = -1
    for number, state in enumerate(queue):
        if state.outcome not in get_args(Outcome):
            raise InputError(f'an outcome is "playing", "won" or "lost"; got {state.outcome!r}')
        kind, first_edge = graphs.STANDING if state.outcome == "playing" else graphs.WON, len(edges)
        win = number if kind == graphs.WON and win < 0 else win
        if (until_win and win >= 0) or len(queue) > cap:
            break
        for index, letter, is_wait, is_jump in moves if kind != graphs.WON else ():
            after = player.move(state, letter)
            if after == state:
                continue
            kind = graphs.MOVING if is_wait else kind
            if after.outcome == "lost":
                continue
            if (target := numbers.setdefault(after, len(queue))) == len(queue):
                queue.append(after)
                came.append((came[number][0] + 1, number, index))
            edges.append((number, target, index, is_jump, len(contacts)))
            if 0 <= after.x < width and 0 <= after.y < height:
                contacts.append((after.y * width + after.x) * graphs.CONTACT_KINDS + graphs.SURE)
        expanded.append((kind, first_edge))
    states = np.zeros((len(queue) + 1, graphs.STATE_COLUMNS), np.int32)
    xs, ys = np.array([each[:2] for each in queue], np.int64).reshape(-1, 2).T
    states[:-1, graphs.CELL] = ys.clip(0, height - 1) * width + xs.clip(0, width - 1)
    states[:-1, [graphs.DEPTH, graphs.PARENT, graphs.LAST_MOVE]] = came[: len(queue)] or 0
    states[:, graphs.FIRST_EDGE] = len(edges)
    states[: len(expanded), [graphs.KIND, graphs.FIRST_EDGE]] = expanded or 0
    tables = np.array([*edges, (0, 0, 0, 0, len(contacts))], np.int32), np.array(contacts, np.int32)
    return Walk(Graph(states, *tables), queue, len(expanded), win)


def plays_by_move(player: Player) -> Plays:
    """Returns all the plays of a level. Raises CapReachedError past PYTHON_STATE_CAP states."""
    found = walk(player, PYTHON_STATE_CAP)
    if found.expanded < len(found.positions):
        raise CapReachedError(PYTHON_STATE_CAP)
    none, cells = np.zeros(0, np.int64), player.shape[0] * player.shape[1]
    return plays_in(
        found.graph, Health(0, none, none > 0, 0), none, cells, np.zeros(NOTES, np.int64)
    )


def shortest_win(player: Player, cap: int = PYTHON_STATE_CAP) -> str | None:
    """Returns the letters of a shortest win, or None. Raises CapReachedError past `cap` states."""
    found = walk(player, cap, until_win=True)
    if found.win < 0 and found.expanded < len(found.positions):
        raise CapReachedError(cap)
    if found.win < 0:
        return None
    return "".join(
        list(player.moves)[move] for move in graphs.moves_to(found.graph.states, found.win)
    )


def can_win(player: Player) -> bool:
    """Returns whether a level has a win. Raises CapReachedError past PYTHON_STATE_CAP states."""
    return shortest_win(player) is not None


def fewest_changed(player: Player, other: Player) -> int:
    """Returns the fewest moves of a win that `other` would have ended otherwise, or 0 with no win.

    Raises:
        CapReachedError: There are more than PYTHON_STATE_CAP states.
    """
    waiting = deque([(player.first, 0)] if player.first else [])
    seen: set[PlayState] = set()
    while waiting:
        state, cost = waiting.popleft()
        if state.outcome == "won":
            return cost
        if state.outcome == "playing" and state not in seen:
            seen.add(state)
            if len(seen) > PYTHON_STATE_CAP:
                raise CapReachedError(PYTHON_STATE_CAP)
            for letter in player.moves:
                if (after := player.move(state, letter)) == other.move(state, letter):
                    waiting.appendleft((after, cost))
                else:
                    waiting.append((after, cost + 1))
    return 0
