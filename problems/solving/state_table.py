"""Numbers for states that are too many to list: a hash table of those that a search has met.

Such a state is a row of 64-bit words. Its low bits are the player's place, and the rest flags.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving.breadth_first import CAPPED

FIRST_FLAG = 21
_PLACE_MASK = (1 << FIRST_FLAG) - 1
_WORDS_PER_STATE = 2  # wider states leave room for fewer, so that memory stays bounded
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_COUNT, _WIDTH = range(2)


class Table(NamedTuple):
    """The states met so far, in order, and a draft of the next."""

    words: Ints  # each state's in turn, and then those of the draft
    slots: Cells  # by hash: a state's number plus one, or 0
    slot_of: Cells  # by state
    sizes: Ints  # [_COUNT] states, each [_WIDTH] words long


@kernel
def new_table(states: int, most_flags: int) -> Table:
    """Returns a table with room for so many states, or fewer if they are over two words wide."""
    slots = 2
    while slots < 2 * states:
        slots *= 2
    words = _WORDS_PER_STATE * states + 2 * _words_for(most_flags)
    return Table(
        np.empty(words, np.int64),
        np.zeros(slots, np.int32),
        np.empty(states, np.int32),
        np.zeros(2, np.int64),
    )


@lean_kernel
def _words_for(flags: int) -> int:
    return (FIRST_FLAG + flags + 63) // 64


@lean_kernel
def clear(table: Table, flags: int, place: int) -> None:
    """Forgets all states, and drafts a first one with none of its `flags` set."""
    for state in range(table.sizes[_COUNT]):
        table.slots[table.slot_of[state]] = 0
    table.sizes[_COUNT], table.sizes[_WIDTH] = 0, _words_for(flags)
    draft_blank(table, place)


@lean_kernel
def count(table: Table) -> int:
    """Returns how many states there are, which is also the number of the next new one."""
    return int(table.sizes[_COUNT])


@lean_kernel
def draft_blank(table: Table, place: int) -> None:
    """Begins a state with no flag set."""
    new = table.sizes[_COUNT] * table.sizes[_WIDTH]
    for word in range(table.sizes[_WIDTH]):
        table.words[new + word] = 0
    table.words[new] = place


@lean_kernel
def place_of(table: Table, state: int) -> int:
    """Returns the player's place in `state`."""
    return int(table.words[np.uintp(state * table.sizes[_WIDTH])] & _PLACE_MASK)


@lean_kernel
def has_flag(table: Table, state: int, flag: int) -> bool:
    """Returns whether `flag`, which counts from FIRST_FLAG, is set in `state`."""
    word = table.words[np.uintp(state * table.sizes[_WIDTH] + (flag >> 6))]
    return bool((word >> (flag & 63)) & 1)


@lean_kernel
def draft(table: Table, state: int, place: int) -> None:
    """Begins a state with the flags of `state`."""
    words, width = table.words, table.sizes[_WIDTH]
    new = table.sizes[_COUNT] * width
    for word in range(width):
        words[np.uintp(new + word)] = words[np.uintp(state * width + word)]
    words[np.uintp(new)] = words[np.uintp(new)] & ~_PLACE_MASK | place


@lean_kernel
def flip(table: Table, flag: int) -> None:
    """Sets or clears `flag` in the draft."""
    word = table.sizes[_COUNT] * table.sizes[_WIDTH] + (flag >> 6)
    table.words[np.uintp(word)] ^= 1 << (flag & 63)


@lean_kernel
def number(table: Table) -> int:
    """Returns the draft's number, which is new if no state equals it; or CAPPED."""
    words, slots, slot_of, sizes = table
    new, width = sizes[_COUNT], sizes[_WIDTH]
    mixed = np.uint64(0)
    for word in range(width):
        mixed = (mixed ^ np.uint64(words[np.uintp(new * width + word)])) * _SCRAMBLE
        mixed ^= mixed >> np.uint64(32)
    slot = np.int64((mixed * _SCRAMBLE) >> np.uint64(33)) & (len(slots) - 1)
    while slots[np.uintp(slot)]:
        state, differs = slots[np.uintp(slot)] - 1, 0
        for word in range(width):
            differs |= words[np.uintp(state * width + word)] ^ words[np.uintp(new * width + word)]
        if not differs:
            return int(state)
        slot = (slot + 1) & (len(slots) - 1)
    if new == len(slot_of) or (new + 2) * width > len(words):
        return CAPPED
    slots[np.uintp(slot)], slot_of[new], sizes[_COUNT] = new + 1, slot, new + 1
    return int(new)
