"""The kernels that a host calls. They check what it gives them, and prove what a maker has found.

Each takes whole numbers, and returns one, as `hosts/levels.h` lists them. All else passes through
the arrays of a `Desk`.
"""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import call, call_or
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import seed_streams
from pcgrl.problems import portable as p

WORKING, DONE, GAVE_UP = 0, 1, -3  # of `start` and `work`
PLAYABLE, UNPLAYABLE, UNKNOWN = range(3)  # of `check`
NO_WIN, CAPPED = p.NO_WIN, p.CAPPED  # of `hint`. `play` and `move` return PLAYING, WON or LOST.
BAD_SIZE, BAD_TILE, BAD_MOVE, BAD_TARGET, BAD_COUNT = range(-10, -15, -1)
IMPOSSIBLE, NOT_STARTED, NO_START, HAS_ENDED, RULES_FAILED = range(-15, -20, -1)
# The entries of `Desk.notes` that a host reads: the lengths of the two solutions, the player's
# cell and health, the steps that the level has taken, and whether a move has CHANGED anything.
LEVEL_MOVES, CHECKED_MOVES, PLAYER_X, PLAYER_Y, HEALTH, STEPS, CHANGED = range(7)
_PHASE, _SEED, _MOST_STEPS, _ATTEMPT, _WIDTH, _HEIGHT, _OUTCOME, NOTES = range(7, 15)
_IDLE, _BEGINNING, _MAKING, _MENDING, _PROVING, _DONE, _GAVE_UP, _IMPOSSIBLE = range(8)
NEEDS_A_WAY, ZERO_IS_NONE, MAY_BE_UNKNOWN, IS_FRACTIONAL = range(4)  # the columns of `Game.kinds`
MOST_SIDE, MOST_TARGET = 1024, 1e9


class Desk(NamedTuple):
    """What a host writes and reads. A level may be checked or played while another is made."""

    targets: Floats  # [metric] = (low, high) for `start`, or NaN for the export's own
    level: Bytes  # [y, x], once `work` is DONE
    level_values: Floats
    level_moves: Bytes
    rooms: Ints  # as in `Maker`
    given: Bytes  # the tiles for `check` and `play`, row after row
    checked_values: Floats
    checked_moves: Bytes
    picture: Cells  # of the play: LAYERS times its cells
    notes: Ints


class Game(NamedTuple):
    """The rest of a generator. The first six are the addresses of a `Referee`."""

    begin: int
    move: int
    show: int
    measure: int
    solve: int
    hint: int
    mend: int  # (GRID, GOAL) makes a good level fair, and returns whether it could; or 0
    makers: Ints  # [i] = the addresses of a `Maker`, or 0. They take the attempts in turn.
    tiles: int
    moves: int
    has_win: bool
    health: int  # as in `Referee`
    kinds: Flags
    usual_goal: Floats
    goal: Floats
    makers_goal: Floats
    stream: Streams
    played: Bytes
    state: Ints


@kernel
def start(seed: int, most_steps: int, desk: Desk, game: Game) -> int:
    """Begins the level of `seed`, for the desk's targets. It gives up after `most_steps`."""
    desk.notes[_PHASE] = _IDLE
    if most_steps < 1:
        return BAD_COUNT
    for metric in range(len(game.goal)):
        if not _set_target(desk, game, metric):
            return BAD_TARGET
    desk.notes[_SEED], desk.notes[_MOST_STEPS] = seed, most_steps
    desk.notes[_PHASE], desk.notes[_ATTEMPT], desk.notes[STEPS] = _BEGINNING, -1, 0
    return WORKING


@kernel
def _set_target(desk: Desk, game: Game, metric: int) -> bool:
    """Takes a target as `metrics_with_targets` does, and returns whether it is a range."""
    low, high, kind = desk.targets[metric, 0], desk.targets[metric, 1], game.kinds[metric]
    goal, usual = game.goal[metric], game.usual_goal[metric]
    if math.isnan(low) and math.isnan(high):
        goal[p.LOW], goal[p.HIGH], goal[p.HOW] = usual[p.LOW], usual[p.HIGH], usual[p.HOW]
        return True
    for end, open_end in ((low, -math.inf), (high, math.inf)):
        is_number = abs(end) <= MOST_TARGET and (kind[IS_FRACTIONAL] or end == int(end))
        if not (low <= high and (is_number or end == open_end)):
            return False
    if low > -math.inf or high < math.inf:
        if (kind[NEEDS_A_WAY] or (kind[ZERO_IS_NONE] and low < 0)) and low < 1 <= high:
            low = 1.0
        elif kind[MAY_BE_UNKNOWN] and low < 0:
            low = 0.0
    goal[p.LOW], goal[p.HIGH], goal[p.HOW] = low, high, p.ASKED
    return True


@kernel
def work(desk: Desk, game: Game) -> int:
    """Takes one step toward the level. Steps are counted work, so slices change nothing."""
    notes, phase = desk.notes, desk.notes[_PHASE]
    if _IDLE < phase < _DONE:
        notes[STEPS] += 1
        phase = _step(desk, game)
        is_late = phase < _DONE and notes[STEPS] >= notes[_MOST_STEPS]
        phase = notes[_PHASE] = _GAVE_UP if is_late else phase
    if phase in (_IDLE, _IMPOSSIBLE):
        return NOT_STARTED if phase == _IDLE else IMPOSSIBLE
    return DONE if phase == _DONE else GAVE_UP if phase == _GAVE_UP else WORKING


@kernel
def _step(desk: Desk, game: Game) -> int:
    """Returns the next phase. An attempt at which a user's rule fails is given up."""
    notes, level, goal = desk.notes, desk.level, game.makers_goal
    notes[_ATTEMPT] += notes[_PHASE] == _BEGINNING
    turn, maker = notes[_ATTEMPT] // len(game.makers), notes[_ATTEMPT] % len(game.makers)
    if notes[_PHASE] == _BEGINNING:
        seed_streams(game.stream, np.uint64(notes[_SEED]), notes[_ATTEMPT])
        for metric in range(len(goal)):
            for column in range(3):
                goal[metric, column] = game.goal[metric, column]
        for cell in range(level.size):
            level.flat[cell] = 0
        found = call_or(p.FOUND, game.makers[maker, 0], goal, game.stream, turn, level)
        return _MAKING if found == p.WORKING else _IMPOSSIBLE if found == p.FAILED else _BEGINNING
    if notes[_PHASE] == _MAKING:
        found = call_or(p.FAILED, game.makers[maker, 1], goal, game.stream, level)
        if found == p.FOUND:
            return _MENDING if game.mend else _PROVING
        return _MAKING if found == p.WORKING else _BEGINNING
    if notes[_PHASE] == _MENDING:
        return _PROVING if call_or(0, game.mend, level, game.goal) else _BEGINNING
    return _DONE if _is_good(desk, game, game.makers[maker, 2]) else _BEGINNING


@kernel
def _is_good(desk: Desk, game: Game, more_metrics: int) -> bool:
    """Measures and solves the level afresh, as `Level.goal_met` does."""
    level, values, moves, goal = desk.level, desk.level_values, desk.level_moves, game.goal
    if call_or(RULES_FAILED, game.measure, level, values, 0) == RULES_FAILED:
        return False
    if more_metrics:
        call(more_metrics, level, values)
    for metric in range(len(values)):
        if (
            goal[metric, p.HOW]
            and not goal[metric, p.LOW] <= values[metric] <= goal[metric, p.HIGH]
        ):
            return False
    count = desk.notes[LEVEL_MOVES] = _solved(game, level, moves, 0)
    return bool(count >= game.has_win and not _needs_exact_timing(game, moves[:count]))


@kernel
def _needs_exact_timing(game: Game, moves: Bytes) -> bool:
    found = False
    for move in moves:
        found |= move >= game.moves
    return found


@kernel
def _solved(game: Game, grid: Bytes, moves: Bytes, cap: int) -> int:
    """Returns what the referee's `solve` does, once a replay has shown that its moves win."""
    count = call_or(RULES_FAILED, game.solve, grid, moves, cap)
    if count < 0 or not game.has_win or _needs_exact_timing(game, moves[:count]):
        return count
    state = np.zeros(len(game.state), np.int64)
    outcome = call_or(p.LOST, game.begin, grid, state)
    for move in moves[:count]:
        if outcome == p.PLAYING:
            outcome = call_or(p.LOST, game.move, grid, state, np.int64(move))
    return count if outcome == p.WON else RULES_FAILED


@kernel
def _fault(width: int, height: int, desk: Desk, game: Game) -> int:
    if not (0 < width <= MOST_SIDE and 0 < height <= MOST_SIDE and width * height <= p.MOST_CELLS):
        return BAD_SIZE
    for tile in desk.given[: width * height]:
        if tile >= game.tiles:
            return BAD_TILE
    return 0


@kernel
def check(width: int, height: int, cap: int, desk: Desk, game: Game) -> int:
    """Measures and solves the given level. No search has more than about `cap` states, if any."""
    desk.notes[CHECKED_MOVES] = 0
    fault = BAD_COUNT if cap < 0 else _fault(width, height, desk, game)
    if fault:
        return fault
    grid = desk.given[: width * height].reshape(height, width)
    if call_or(RULES_FAILED, game.measure, grid, desk.checked_values, cap) == RULES_FAILED:
        return RULES_FAILED
    count = _solved(game, grid, desk.checked_moves, cap)
    if count < 0:
        return UNPLAYABLE if count == NO_WIN else UNKNOWN if count == CAPPED else count
    desk.notes[CHECKED_MOVES] = count
    return PLAYABLE


@kernel
def play(width: int, height: int, desk: Desk, game: Game) -> int:
    """Begins a play of the given level."""
    desk.notes[_WIDTH] = 0
    fault = _fault(width, height, desk, game)
    if fault:
        return fault
    for cell in range(width * height):
        game.played[cell] = desk.given[cell]
    for word in range(len(game.state)):
        game.state[word] = 0
    desk.notes[_WIDTH], desk.notes[_HEIGHT] = width, height
    return _shown(call_or(RULES_FAILED, game.begin, _played(desk, game), game.state), desk, game)


@kernel
def move(number: int, desk: Desk, game: Game) -> int:
    """Makes a move in the play."""
    fault = _why_no_move(desk)
    if fault:
        return fault
    if not 0 <= number < game.moves:
        return BAD_MOVE
    before = game.state.copy()
    outcome = call_or(RULES_FAILED, game.move, _played(desk, game), game.state, number)
    desk.notes[CHANGED] = outcome != p.PLAYING
    for word in range(len(before)):
        desk.notes[CHANGED] |= before[word] != game.state[word]
    return _shown(outcome, desk, game)


@kernel
def hint(cap: int, desk: Desk, game: Game) -> int:
    """Returns the next move of a shortest win from where the play stands."""
    fault = BAD_COUNT if cap < 0 else _why_no_move(desk)
    if fault:
        return fault
    return call_or(RULES_FAILED, game.hint, _played(desk, game), game.state, cap)


@kernel
def _why_no_move(desk: Desk) -> int:
    if not desk.notes[_WIDTH]:
        return NOT_STARTED
    return 0 if desk.notes[_OUTCOME] == p.PLAYING else HAS_ENDED


@kernel
def _played(desk: Desk, game: Game) -> Bytes:
    width, height = desk.notes[_WIDTH], desk.notes[_HEIGHT]
    return game.played[: width * height].reshape(height, width)


@kernel
def _shown(outcome: int, desk: Desk, game: Game) -> int:
    """Notes how the play stands, and draws it. A play that has failed is over."""
    grid, notes = _played(desk, game), desk.notes
    picture = desk.picture[: p.LAYERS * grid.size]
    for cell in range(len(picture)):
        picture[cell] = p.NOTHING
    if outcome == p.NO_START or outcome < 0:
        notes[_WIDTH] = 0
        return NO_START if outcome == p.NO_START else RULES_FAILED
    notes[_OUTCOME], notes[PLAYER_X], notes[PLAYER_Y] = outcome, game.state[p.X], game.state[p.Y]
    notes[HEALTH] = game.state[game.health] if game.health else -1
    call_or(0, game.show, grid, game.state, picture.reshape(p.LAYERS, grid.shape[0], grid.shape[1]))
    return outcome
