"""What the designer's kernels share: the plan of a search, and the level that it has reached."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Ints, Streams
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.solving.explorer import Space

# The columns of `Plan.tiles`. A tile's KIND is one of the next four.
KIND, LEAST, MOST, IS_SOLID, IS_GROUND, STANDS, SPREADS, IS_LOOT = range(8)
# It IS_CARRIED if its place is in the state, and IS_ASKED if the goal needs or uses it.
IS_CARRIED, IS_TOOL, IS_ASKED = range(8, 11)
# Terrain and loose tiles are painted. Counted ones are moved, and are landmarks if there are few.
TERRAIN, LOOSE, PIECE, LANDMARK = range(4)
# The entries of `Plan.settings`. MIRROR has a bit for each of `symmetry.FLIPS` that leaves a
# level the same. A route has so many ERRANDS: stops before its last.
FLOOR, WALL, SIDE_VIEW, WALLED, SHORTEST, LONGEST, FREE_STATES, MIRROR, ERRANDS = range(9)

SEEKING, FURNISHING, HOLDING, POLISHING = range(4)  # the others keep what the first has found
# The entries of `Chain.marks`. The trial IS_FRESH if it is ready, and is kept whatever it scores.
PHASE, IS_FRESH, IS_KEPT, TURN = range(4)
EXIT_MOVED = 2  # a value of IS_FRESH
# EXIT is the tile on which plays are won, or -1. BEST is the cell where it would serve best.
EXIT, BEST, WRONG_EXITS = range(4, 7)
TRIED, GAINED_AT, OVERFLOWS, WORK = range(7, 11)  # counts, since the start
ALL_STATES, STOPS, IS_FULL, WAS_FULL = range(11, 15)  # of the trial; WAS_FULL of the level
# Polishing makes up to a GROUP of edits at once. The trial has IN_GROUP, from FIRST_TURN on.
GROUP, IN_GROUP, FIRST_TURN = range(15, 18)
ENDS_AT_WIN = 18  # whether nothing that is reached after the win matters
NEEDS_THAT_MATTER, MARKS = 19, 20  # a bit for each table that makes a difference to the trial
SCORE, TOP_SCORE, LOOKS, TRIAL_SCORE, TRIAL_LOOKS = range(5)  # of `Chain.scores`
# The rows of `Chain.aims`: cells that edits are aimed at. A SHORTCUT is a way without a mechanic.
REACHED, ROUTE, SHORTCUT, FRONTIER, DOORWAYS, FAULTS, AIMS = range(7)
MOST_WRONG_EXITS = 4


class Mix(NamedTuple):
    """How edits are drawn and judged. The first five are shares of what is left."""

    pairs: float  # line a carried tile up with another
    moves: float  # move a counted tile; the rest paint
    strokes: float  # of the paintings: a long wall, or a wide gap
    digs: float  # of the paintings: into the wall beside a reached cell
    doorways: float  # of the moves: into a doorway
    fussiness: float  # an edit is explored with a chance of exp(-this * what its looks cost)
    twice_the_states: float  # what that costs in score


class Plan(NamedTuple):
    """A request, as numbers."""

    settings: Ints
    tiles: Ints
    tables: Ints  # for the explorer: the rules; without what is to be used; without each need
    uses: Ints  # [i] = (least, most) for the table i + 1
    patterns: Floats  # the cost of each 3x3 pattern of walls
    locks: Flags  # by cell
    mix: Mix
    fixed: Flags  # by cell: it is locked, or is floor that may take only a counted tile


class Chain(NamedTuple):
    """A level under search. Cells are `y * width + x`, and one more stands for the win."""

    grid: Bytes
    trial: Bytes  # the edited level that is being judged
    start: Bytes
    states: Cells  # [table]: the states of the trial's explorations
    firsts: Cells  # [table, cell]: the first state there, or -1
    worth: Floats  # by cell: the trial's score, were the play to end there
    lacks: Cells  # by cell: how many parts of the goal would then be missed
    aims: Cells  # [aim]: a count, and then so many cells
    marks: Ints
    scores: Floats
    streams: Streams


def new_chain(plan: Plan, shape: tuple[int, ...], space: Space, seed: int) -> Chain:
    """Returns a chain with no level in it yet, whose explorations fit in `space`."""
    cells, tables = shape[0] * shape[1], len(plan.tables)
    return Chain(
        *np.zeros((3, *shape), np.uint8),
        np.empty((tables, *space.states.shape), np.int32),
        np.empty((tables, cells + 1), np.int32),
        np.empty(cells + 1),
        np.empty(cells + 1, np.int32),
        np.zeros((AIMS, 4 * cells + 1), np.int32),
        np.zeros(MARKS, np.int64),
        np.zeros(TRIAL_LOOKS + 1),
        seeded_streams(seed, 0, 1),
    )  # type: ignore[call-arg]
