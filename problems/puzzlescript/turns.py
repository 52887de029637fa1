"""The kernel that plays one move of any game: the turn, and the `again` turns that follow."""

import numpy as np

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.puzzlescript.matching import (
    ONE,
    ZERO,
    Words,
    apply_rules,
    bit_of,
    lowest_bit,
    note_trouble,
    passing,
    read,
)

START, STAY = -2, -1  # in place of a move: what happens as a level opens; and nothing


@lean_kernel
def copy_words(source: Words, begin: int, target: Words, to: int, count: int) -> None:
    """Copies `count` words from `source[begin:]` to `target[to:]`."""
    for index in range(count):
        target[np.uint64(to + index)] = read(source, begin + index)


@lean_kernel
def differs(board: Words, other: int, count: int) -> bool:
    """Returns whether the first `count` words differ from those at `other`."""
    difference = ZERO
    for index in range(count):
        difference |= read(board, index) ^ read(board, other + index)
    return bool(difference)


@lean_kernel
def _press(code: Ints, board: Words, notes: Ints, move: int) -> None:
    """Marks every player as moving, and remembers where they are."""
    words, objects = code[at.WORDS], code[at.PLAYER_OBJECTS]
    for word in range(words):
        players = passing(code, board, code[at.PLAYER], word * 64, ~ZERO)
        board[np.uint64(code[at.PLAYER_CELLS] + word)] = players
        for index in range(objects + 1, objects + 1 + read(code, objects), 2):
            cells = players & read(board, read(code, index) * words + word)
            if cells:
                plane = read(code, index + 1) + move
                board[np.uint64(plane * words + word)] |= cells
                notes[np.uint64(at.LIVE + plane)] = 1


@lean_kernel
def _players_stayed(code: Ints, board: Words) -> bool:
    """Whether there were players, and each of their cells still holds some part of one."""
    words, objects = code[at.WORDS], code[at.PLAYER_OBJECTS]
    any_player = ZERO
    for word in range(words):
        left = read(board, code[at.PLAYER_CELLS] + word)
        any_player |= left
        for index in range(objects + 1, objects + 1 + read(code, objects), 2):
            left &= ~read(board, read(code, index) * words + word)
        if left:
            return False
    return bool(any_player)


@lean_kernel
def _step(code: Ints, board: Words, layer: int, cell: int, way: int) -> bool:
    """Moves what `layer` holds at `cell`, and returns True, unless the way is blocked."""
    words, height = code[at.WORDS], code[at.HEIGHT]
    if way <= at.DOWN:
        target = cell - 1 if way == at.UP else cell + 1
        if read(code, code[at.ROW_OF_CELL] + cell) == (0 if way == at.UP else height - 1):
            return False
    else:
        target = cell - height if way == at.LEFT else cell + height
        if not 0 <= target < height * code[at.WIDTH]:
            return False
    starts = code[at.LAYER_STARTS] + layer
    mover = -1
    for plane in range(read(code, starts), read(code, starts + 1)):
        if read(board, plane * words + (target >> 6)) & bit_of(target):
            return False
        if read(board, plane * words + (cell >> 6)) & bit_of(cell):
            mover = plane
    if mover >= 0:
        board[np.uint64(mover * words + (cell >> 6))] ^= bit_of(cell)
        board[np.uint64(mover * words + (target >> 6))] ^= bit_of(target)
    return True


@lean_kernel
def _resolve_movements(code: Ints, board: Words, notes: Ints) -> None:
    """Sweeps each layer, column by column, until nothing more can move."""
    words = code[at.WORDS]
    for layer in range(code[at.LAYERS]):
        plane = code[at.MOVEMENT_PLANE] + 5 * layer
        live = 0
        for way in range(5):
            live |= read(notes, at.LIVE + plane + way)
            notes[np.uint64(at.LIVE + plane + way)] = 0
        moved = blocked = live != 0
        while moved and blocked:
            moved = blocked = False
            for word in range(words):
                ways = plane * words + word
                up, down = read(board, ways), read(board, ways + words)
                left, right = read(board, ways + 2 * words), read(board, ways + 3 * words)
                waiting = up | down | left | right
                while waiting:
                    cell = word * 64 + lowest_bit(waiting)
                    bit = bit_of(cell)
                    waiting ^= bit
                    way = (1 if (down | right) & bit else 0) + (2 if (left | right) & bit else 0)
                    notes[at.WORK] += 1
                    if _step(code, board, layer, cell, way):
                        board[np.uint64(ways + way * words)] ^= bit
                        moved = True
                    else:
                        blocked = True
        for index in range(5 * words if live else 0):
            board[np.uint64(plane * words + index)] = 0


@lean_kernel
def _count_unmet(code: Ints, board: Words) -> int:
    """Counts the cells that break a win condition, and the `some` conditions that are not met."""
    conditions = code[at.WIN_CONDITIONS]
    unmet = 0 if read(code, conditions) else 1
    for index in range(conditions + 1, conditions + 1 + read(code, conditions), 3):
        quantifier, count = read(code, index), 0
        for word in range(code[at.WORDS]):
            subjects = passing(code, board, read(code, index + 1), word * 64, ~ZERO)
            placed = passing(code, board, read(code, index + 2), word * 64, subjects)
            cells = subjects ^ placed if quantifier == at.ALL else placed
            while cells:
                cells &= cells - ONE
                count += 1
        unmet += int(count == 0) if quantifier == at.SOME else count
    return unmet


@lean_kernel
def _play_move(code: Ints, board: Words, notes: Ints, move: int) -> bool:
    """Plays a move, or START, on `board`, and returns whether it wins.

    Sets `notes[TROUBLE]`, lowers `notes[UNMET]` to the nearest miss, and adds to `notes[WORK]`.
    """
    size, before, mark = code[at.OBJECT_WORDS], code[at.BEFORE_TURN], code[at.LOOP_MARK]
    notes[at.TROUBLE] = at.SETTLED
    notes[at.WORK_LIMIT] = notes[at.WORK] + at.WORK_PER_MOVE
    if move == STAY or (move == at.ACTION and code[at.NO_ACTION]):
        return False
    if move == START:
        copy_words(board, 0, board, size, size)
    elif move == at.RESTART_KEY:
        copy_words(board, size, board, 0, size)
    is_opening = move in (START, at.RESTART_KEY)  # the turn of `run_rules_on_level_start`
    if is_opening and not code[at.RULES_AT_START]:
        return False

    marked_turn, has_message = 0, False
    for turn in range(at.MOST_AGAINS):
        copy_words(board, 0, board, before, size)
        notes[at.COMMANDS] = 0
        notes[at.WORK] += 4 + (size >> 4)
        is_pressed = turn == 0 and not is_opening
        if is_pressed:
            _press(code, board, notes, move)
        for groups in range(at.EARLY_GROUPS, at.LATE_GROUPS + 1):
            apply_rules(code, board, notes, read(code, groups))
            if groups == at.EARLY_GROUPS:
                _resolve_movements(code, board, notes)
        if notes[at.WORK] >= notes[at.WORK_LIMIT]:
            note_trouble(notes, at.TOO_MUCH_WORK, 0)
        if notes[at.TROUBLE] == at.TOO_MUCH_WORK:
            return False

        commands = notes[at.COMMANDS]
        if is_pressed and code[at.MUST_MOVE] and _players_stayed(code, board):
            commands = at.CANCEL
        wipes_message = commands & (at.CANCEL | at.RESTART) and not commands & at.MESSAGE
        if is_opening and has_message and wipes_message:  # that of the rule that restarted
            note_trouble(notes, at.LOST_MESSAGE, 0)
            return False
        has_message = commands & at.MESSAGE != 0
        if commands & at.CANCEL:
            copy_words(board, before, board, 0, size)
            if not (is_opening or has_message):
                return False
            commands = 0
        elif commands & at.RESTART and not is_opening:
            copy_words(board, size, board, 0, size)
            is_opening = code[at.RULES_AT_START] != 0
            if is_opening:
                continue
            commands = 0
        elif not (is_pressed or is_opening or commands & at.WIN or differs(board, before, size)):
            # An `again` turn that would do nothing is only tried out, but that sets its checkpoint.
            if commands & at.CHECKPOINT:
                copy_words(board, 0, board, size, size)
            return False

        # As a message closes, the win conditions are tested, but a `win` is forgotten by then.
        if has_message and commands & at.WIN and not is_opening:
            notes[at.DROPPED_WIN] = 1
        if turn > 0 or is_pressed or has_message:
            wins = commands & at.WIN and not (is_opening or has_message)
            unmet = 0 if wins else _count_unmet(code, board)
            notes[at.UNMET] = min(notes[at.UNMET], unmet)
            if unmet == 0:
                return True
        if commands & at.CHECKPOINT:
            copy_words(board, 0, board, size, size)
        if not (commands & at.AGAIN and differs(board, before, size)):
            return False
        is_opening = False
        # Brent's method: a board that is met again will be met for ever.
        if marked_turn and not differs(board, mark, 2 * size):
            note_trouble(notes, at.ENDLESS_AGAIN, 0)
            return False
        if turn >= 2 * marked_turn + 8:
            copy_words(board, 0, board, mark, 2 * size)
            marked_turn = turn
    note_trouble(notes, at.LONG_AGAIN, 0)
    return False


@large_lean_kernel
def play_moves(code: Ints, board: Words, notes: Ints, moves: Ints) -> tuple[int, bool]:
    """Plays until a win, or a move with no end. Returns how many it played, and whether it won.

    Leaves the worst trouble of all the moves in `notes`.
    """
    played, won, trouble, line = 0, False, at.SETTLED, 0
    notes[at.TROUBLE] = at.SETTLED
    while played < len(moves) and not won and trouble in (at.SETTLED, at.RESTLESS_RULES):
        won = _play_move(code, board, notes, moves[played])
        played += 1
        note_trouble(notes, trouble, line)
        trouble, line = notes[at.TROUBLE], notes[at.TROUBLE_LINE]
    return played, won


@lean_kernel
def wake_planes(code: Ints, board: Words, notes: Ints) -> None:
    """Notes which objects are on a new board, so that rules about the others are passed over."""
    words, size = code[at.WORDS], code[at.OBJECT_WORDS]
    for plane in range(size // words):
        cells = ZERO
        for word in range(plane * words, plane * words + words):
            cells |= board[word] | board[size + word]
        notes[at.LIVE + plane] = cells != 0
    notes[at.LIVE + size // words] = 1  # the key of a rule that needs no particular object


@called_kernel
def lay_level(code: Ints, board: Words, notes: Ints, planes: Ints, tiles: Cells | Bytes) -> None:
    """Lays the rows of a level on the board. A cell with no background gets the level's first.

    `planes[tile]` is whether it has a background, that or the usual one, a count, and so many
    objects. Objects are given by their planes.
    """
    height, width, ground = code[at.HEIGHT], code[at.WIDTH], 0
    for word in range(code[at.OBJECT_WORDS]):
        board[word] = ZERO
    for bit in range(height * width):
        tile = tiles[bit % height * width + bit // height]
        ground = planes[tile, 1]
        if planes[tile, 0]:
            break
    for y in range(height):
        for x in range(width):
            tile, bit = tiles[y * width + x], x * height + y
            for index in range(2 + planes[tile, 0], 3 + planes[tile, 2]):
                plane = ground if index == 2 else planes[tile, index]
                board[plane * code[at.WORDS] + (bit >> 6)] |= bit_of(bit)
    wake_planes(code, board, notes)
