"""The kernel that finds a shortest win, or the win with the fewest uses of some rules."""

import numpy as np

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Ints
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.problems.puzzlescript.matching import ZERO, Words, read
from pcgrl.problems.puzzlescript.turns import START, copy_words, differs, play_moves

WON, EXHAUSTED, OUT_OF_STATES, OUT_OF_MEMORY, OUT_OF_WORK, GAVE_UP = range(6)

WORK_PER_STATE = 1_000  # on average; the search of a game with slower turns ends sooner
MOST_WORDS = 1 << 23  # of all stored states together, at 12 bytes each
_MOST_TROUBLED_MOVES = 64  # with no end that is known
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@lean_kernel
def _same_change(places: Ints, changes: Words, first: int, second: int, count: int) -> bool:
    for index in range(count):
        if read(changes, first + index) != read(changes, second + index):
            return False
        if read(places, first + index) != read(places, second + index):
            return False
    return True


@lean_kernel
def _is_a_use(
    other_code: Ints, board: Words, notes: Ints, parent: Words, move: Ints, won: bool
) -> bool:
    """Whether the move just played from `parent` ends otherwise by `other_code`."""
    size, kept = other_code[at.STATE_WORDS], other_code[at.AFTER_MOVE]
    copy_words(board, 0, board, kept, size)
    copy_words(parent, 0, board, 0, size)
    _, also_won = play_moves(other_code, board, notes, move)
    is_use = won != also_won or differs(board, kept, size)
    copy_words(board, kept, board, 0, size)
    return is_use or notes[at.TROUBLE] != at.SETTLED


@large_lean_kernel
def search(
    code: Ints,
    other_code: Ints,
    board: Words,
    notes: Ints,
    most_states: int,
    most_work: int,
    most_moves: int,
    scratch: tuple[Words, ...],
    spare: Words,
) -> tuple[int, int, int, int, int, int]:
    """Searches from the level on `board`, trying up, down, left, right and action in that order.

    It goes breadth first. Unless `other_code` is empty, a move that ends otherwise by it is a use,
    and is put off until all the states that take no more uses have been found. `most_moves`
    is 0, or ends a search without uses early.

    Returns how it ended, the number of winning moves, their uses, the number of states, and the
    worst trouble met with its line. The moves are left in `scratch[0]`. `spare` is three rows of
    zeros, each of two boards' words. The first is left with two planes: the cells that changed in
    any state, and those that did in the win.
    """
    hashes, ends, steps, slots, put_off, one_move, places, changes = scratch
    size = code[at.STATE_WORDS]
    notes[at.WORK], notes[at.DROPPED_WIN], notes[at.UNMET] = 0, 0, 1 << 30
    changed, first, parent = spare[0], spare[1], spare[2]
    mask = 255
    slots[: mask + 1] = 0
    ends[0] = 0
    count = troubled = trouble = line = uses = 0
    taken = waiting = due = 0  # in `put_off`; those before `due` have been paid for by `uses`
    state, move, following, ending, is_due = -1, START, 0, EXHAUSTED, False
    depth = deeper = 0  # the moves of the plays being tried, and the first state beyond them
    while True:
        one_move[0] = move
        _, won = play_moves(code, board, notes, one_move)
        is_new = notes[at.TROUBLE] == at.SETTLED
        key = slot = end = 0
        if is_new and not won:
            if state < 0:
                copy_words(board, 0, first, 0, size)
            begin = end = int(np.int64(ends[count]))
            if begin + size > len(changes):
                ending = OUT_OF_MEMORY
                break
            for word in range(size):
                change = read(board, word) ^ read(first, word)
                places[np.uint64(end)], changes[np.uint64(end)] = word, change
                end += change != 0
            mixed = ZERO
            for index in range(begin, end):
                mixed = (mixed ^ read(changes, index)) * _MIXER
                mixed = (mixed ^ mixed >> np.uint64(32)) + np.uint64(read(places, index))
            key = int(np.int64(mixed * _MIXER >> np.uint64(33)))
            slot = key & mask
            while read(slots, slot):  # it holds a state's number, plus 1
                other = read(slots, slot) - 1
                is_alike = hashes[other] == key and ends[other + 1] - ends[other] == end - begin
                if is_alike and _same_change(places, changes, begin, ends[other], end - begin):
                    is_new = False
                    break
                slot = (slot + 1) & mask
        may_be_a_use = is_new and len(other_code) > 0 and state >= 0 and not is_due
        if may_be_a_use and _is_a_use(other_code, board, notes, parent, one_move, won):
            put_off[waiting], is_new = state * 8 + move, False
            waiting += 1
        if notes[at.TROUBLE] != at.SETTLED:
            if notes[at.TROUBLE] > trouble:
                trouble, line = notes[at.TROUBLE], notes[at.TROUBLE_LINE]
            troubled += notes[at.TROUBLE] != at.ENDLESS_AGAIN
            if troubled >= _MOST_TROUBLED_MOVES or trouble == at.TOO_MUCH_WORK:
                ending = GAVE_UP
                break
        if is_new:
            if won or count == most_states:
                ending = WON if won else OUT_OF_STATES
                break
            hashes[count], steps[count] = key, state * 8 + max(move, 0)
            count += 1
            ends[count], slots[slot] = end, count
            if 2 * count > mask:
                mask = 4 * mask + 3
                slots[: mask + 1] = 0
                for other in range(count):
                    slot = hashes[other] & mask
                    while slots[slot]:
                        slot = (slot + 1) & mask
                    slots[slot] = other + 1

        if following >> 3 == count and taken == due < waiting:
            uses, due = uses + 1, waiting
        is_due, step = taken < due, following
        if is_due:
            step, taken = put_off[taken], taken + 1
        elif following >> 3 == count:
            break
        else:
            following = (following | 7) + 1 if (step & 7) + 1 == code[at.MOVES] else following + 1
        if step >> 3 != state:
            copy_words(first, 0, parent, 0, size)
            for index in range(ends[step >> 3], ends[(step >> 3) + 1]):
                parent[np.uint64(read(places, index))] ^= read(changes, index)
        state, move = step >> 3, step & 7
        if state == deeper:
            depth, deeper = depth + 1, count
        if notes[at.WORK] > most_work or depth > most_moves > 0:
            ending = OUT_OF_WORK
            break
        copy_words(parent, 0, board, 0, size)

    length, earlier = 0, state if ending == WON else -1
    while earlier >= 0:
        length, earlier = length + 1, steps[earlier] >> 3
    words = code[at.WORDS]
    for index in range(ends[count]):
        changed[np.uint32(places[index]) % np.uint32(words)] |= changes[index]
    for word in range(size if length else 0):
        changed[words + word % words] |= board[word] ^ first[word]
        changed[word % words] |= board[word] ^ first[word]
    for place in range(length - 1, -1, -1):
        for index in range(ends[state], ends[state + 1]):
            changed[words + places[index] % words] |= changes[index]
        hashes[place] = move
        state, move = steps[state] >> 3, steps[state] & 7
    return ending, length, uses, count + (ending == WON), trouble, line


def search_scratch(most_states: int) -> tuple[Words, ...]:
    """Returns the arrays that `search` fills. They take up memory only as far as it gets."""
    # A state is stored as the words in which it differs from the first: their places and changes.
    places, changes = np.empty(MOST_WORDS, np.int32), np.empty(MOST_WORDS, np.uint64)
    ends, hashes, steps = np.empty((3, most_states + 1), np.int32)
    slots, put_off = np.empty((2, 8 * most_states + 256), np.int32)
    return hashes, ends, steps, slots, put_off, np.empty(1, np.int64), places, changes
