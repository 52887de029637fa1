"""The kernel that finds a shortest win, or the win with the fewest uses of some rules."""

import numpy as np

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Ints
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.problems.puzzlescript.matching import ZERO, Words, read
from pcgrl.problems.puzzlescript.turns import copy_words, differs, play_moves

# A win is in doubt, as the shortest, if other moves did not settle. With no win, that is TROUBLED.
WON, WON_IN_DOUBT, EXHAUSTED, TROUBLED, NEEDS_RESTART = range(5)
OUT_OF_STATES, OUT_OF_MEMORY, OUT_OF_WORK, PAUSED = range(5, 9)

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
    most_moves: int,
    opening: int,
    may_restart: bool,
    scratch: tuple[Words, ...],
    spare: Words,
) -> int:
    """Searches from `board` after the move `opening`, and returns how it ended.

    It goes breadth first, trying up, down, left, right and action in that order. Unless
    `other_code` is empty, a move that ends otherwise by it is a use, and is put off until all the
    states that take no more uses have been found. `most_moves` is 0, or ends a search without
    uses early. If it `may_restart`, it is EXHAUSTED only if the restart key leads to no win either.

    The moves are left in `scratch[0]`, and the counts and the worst trouble in `notes`. The first
    row of `spare` is left with two planes: the cells that changed in any state, and those that
    did in the win. To go on when it has PAUSED, call it again.
    """
    size, ending, restarts = 2 * code[at.OBJECT_WORDS], EXHAUSTED, False
    work = unmet = dropped = 0
    copy_words(board, 0, spare[3], 0, 0 if notes[at.IS_PAUSED] else size)
    while True:
        ending, length, uses, states, trouble, line = _breadth_first(
            code, other_code[: 0 if restarts else len(other_code)], board, notes, most_states,
            most_moves, opening, restarts, scratch, spare,
        )  # fmt: skip
        if trouble and ending != PAUSED and not (ending == WON and trouble == at.ENDLESS_AGAIN):
            ending = WON_IN_DOUBT if ending == WON else TROUBLED
        notes[at.TROUBLE] = trouble if ending != WON and not restarts else at.SETTLED
        notes[at.TROUBLE_LINE], notes[at.IS_PAUSED] = line, ending == PAUSED
        if restarts:
            notes[at.WORK] += work
            notes[at.UNMET], notes[at.DROPPED_WIN] = unmet, dropped
            return EXHAUSTED if ending == EXHAUSTED else NEEDS_RESTART
        notes[at.LENGTH], notes[at.USES], notes[at.STATES] = length, uses, states
        if ending != EXHAUSTED or not may_restart:
            return ending
        work, unmet, dropped = notes[at.WORK], notes[at.UNMET], notes[at.DROPPED_WIN]
        copy_words(spare[3], 0, board, 0, size)
        restarts = True


@large_lean_kernel
def _breadth_first(
    code: Ints,
    other_code: Ints,
    board: Words,
    notes: Ints,
    most_states: int,
    most_moves: int,
    opening: int,
    restarts: bool,
    scratch: tuple[Words, ...],
    spare: Words,
) -> tuple[int, int, int, int, int, int]:
    """Returns how it ended, the moves and uses of the win, the states, and a trouble's line."""
    hashes, ends, steps, slots, put_off, one_move, places, changes = scratch
    size = 2 * code[at.OBJECT_WORDS] if restarts else code[at.STATE_WORDS]
    moves = at.RESTART_KEY + 1 if restarts else code[at.MOVES]
    changed, first, parent, saved = spare[0], spare[1], spare[2], notes[at.SAVED :]
    count = troubled = trouble = line = uses = 0
    taken = waiting = due = 0  # in `put_off`; those before `due` have been paid for by `uses`
    mask, state, move, following, ending, is_due = 255, -1, opening, 0, EXHAUSTED, False
    depth = deeper = 0  # the moves of the plays being tried, and the first state beyond them
    if notes[at.IS_PAUSED]:
        count, troubled, trouble, line, uses = saved[0], saved[1], saved[2], saved[3], saved[4]
        taken, waiting, due, mask, state = saved[5], saved[6], saved[7], saved[8], saved[9]
        move, following, depth, deeper = saved[10], saved[11], saved[12], saved[13]
        is_due = saved[14] > 0
    else:
        notes[at.WORK], notes[at.DROPPED_WIN], notes[at.UNMET] = 0, 0, 1 << 30
        slots[: mask + 1] = 0
        changed[: 2 * code[at.WORDS]] = 0
        ends[0] = 0
    pause = most_work = most_states * WORK_PER_STATE
    if notes[at.SLICE] and not restarts:
        pause = notes[at.WORK] + notes[at.SLICE]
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
                ending = TROUBLED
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
            following = (following | 7) + 1 if (step & 7) + 1 == moves else following + 1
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
        if notes[at.WORK] > pause:
            saved[0], saved[1], saved[2], saved[3], saved[4] = count, troubled, trouble, line, uses
            saved[5], saved[6], saved[7], saved[8], saved[9] = taken, waiting, due, mask, state
            saved[10], saved[11], saved[12], saved[13] = move, following, depth, deeper
            saved[14] = is_due
            return PAUSED, 0, 0, 0, 0, 0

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


def search_scratch(most_states: int, most_words: int) -> tuple[Words, ...]:
    """Returns the arrays that `search` fills. They take up memory only as far as it gets."""
    # A state is stored as the words in which it differs from the first: their places and changes.
    places, changes = np.empty(most_words, np.int32), np.empty(most_words, np.uint64)
    by_state = np.empty((3, most_states + 1), np.int32)  # hashes, ends and steps
    by_move = np.empty((2, 8 * most_states + 256), np.int32)  # slots, and the moves put off
    one_move = np.empty(1, np.int64)
    return by_state[0], by_state[1], by_state[2], by_move[0], by_move[1], one_move, places, changes


def search_spare(code: Ints) -> Words:
    """Returns the `spare` of `search`."""
    return np.zeros((4, 2 * code[at.OBJECT_WORDS]), np.uint64)
