"""What the kernels of a style read: its examples and a request, as numbers."""

from typing import NamedTuple

from pcgrl.core.arrays import Bytes, Cells, Floats, Ints

OUTSIDE = 63  # the tile round a level, so that patterns know its edges
# The columns of `Plan.tiles`. A piece is set down singly, and all else is painted as terrain.
IS_PIECE, IS_SOLID, IS_GROUND, IS_MIRRORED = range(4)
# A piece DIGS if it may replace a wall. It is as many as the tile that it is TIED to, if not -1.
LEAST, MOST, TIED, STANDS, IN_DOORWAY, DIGS, FIRST_CONTEXT, CONTEXTS = range(4, 12)
# Where it may be, as a least and a most each: across and down, and the same from the player.
X, Y, DX, DY, COLUMNS = range(12, 21, 2)
FAR = 2**20
# The entries of `Plan.settings`. PLAYER is a tile, or -1. BARRIERS has a bit for each tile that
# parts regions, if there must be only one.
FLOOR, WALL, PLAYER, SIDE_VIEW, WALLED, KEEPS_EDGE, BARRIERS = range(7)


class Patterns(NamedTuple):
    """The terrain of the examples, and the patterns in it."""

    cells: Bytes  # of one example after the other
    ids: Cells  # of the 3x3 pattern round each of those cells
    shapes: Ints  # [example] = (its first cell, height, width)
    keys: Ints  # by id: 3x3 patterns, 2x2 patterns, and runs of columns
    slots: Cells  # a hash table of the ids
    shares: Floats  # by id: of all 3x3 patterns


class Plan(NamedTuple):
    """A style and a request."""

    patterns: Patterns
    settings: Ints
    tiles: Ints
    images: Ints  # see `planning.images_in`
    pieces: Ints  # their tiles, in the order of placing
    amounts: Floats  # [example, tile], at the size that is asked for
    contexts: Bytes  # the 3x3 terrain round pieces in the examples
