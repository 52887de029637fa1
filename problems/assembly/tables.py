"""What the assembler's kernels share: the rooms, the request and the layout, as numbers."""

from typing import NamedTuple

from pcgrl.core.arrays import Bytes, Floats, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.kernels.streams import below

FAR, NONE = 10**6, -1  # the open end of a range; no tile, room or doorway
FREE = 255  # the tile of a room's ~
MOST_PLACED = 2048
PLAIN, START, GOAL, TREASURE, BOSS = range(5)
NORTH, EAST, SOUTH, WEST = range(4)

# The columns of `Kit.poses`. A pose is a room, mirrored or turned. Its cells begin AT a place in
# `Kit.cells`. One that HAS_SKY is seen from the side, and has no ceiling. TURNED is its turns, and
# 4 more if it is mirrored.
ROOM, WIDE, HIGH, AT, FIRST_DOORWAY, DOORWAYS, ROLE, HAS_SKY, TURNED = range(9)
# Of `Kit.cells`. A bit for each doorway of the pose from which the cell is REACHED, and for each
# by which a player there can be LEAVING.
TILE, REACHED, LEAVING = range(3)
# Of `Kit.doorways`: a run of open cells on one SIDE, and its own BIT. It LEADS to some of the
# pose's doorways, and is SAFE for those that a player who came in by it can always get to.
# A need is a tile or a mechanic that a `needs` metric lists. The column NEEDED + i has a bit for
# each without which there is no way on to the pose's i-th doorway, and OFFERS has them all.
SIDE, FIRST, END, BIT, LEADS, SAFE, MAY_START, MAY_END, OFFERS, NEEDED = range(10)
# Of `Kit.tiles`. A tile BARS if it is solid or deadly. A foe that is fought GUARDS doorways.
# A lock has a bit for each of its OPENERS. A ~ is filled with runs of tiles, ACROSS or DOWN.
IS_SOLID, BARS, STANDS, IS_GROUND, IS_COUNTED, IS_UNIQUE, IS_LOOT, HARMS = range(8)
GUARDS, OPENERS, RUNS, GRANTS = range(8, 12)  # the last has a bit for each need
ACROSS, DOWN = 1, 2

# The entries of `Wishes.settings`. Rooms of one size lie on a lattice of COLUMNS and ROWS. With
# IS_FAIR no link may trap the player. USUAL is about how many rooms fit. Keys lie further off
# the main path as REMOTENESS rises, and foes keep a CLEARANCE from the start. A level that
# IS_STRIP is one room high. The main path should have the NEEDS.
WIDTH, HEIGHT, FLOOR, WALL, BORDER, PLAYER, EXIT, SIDE_VIEW, IS_FAIR, SHARES_WALLS = range(10)
USUAL, USUAL_PATH, REMOTENESS, CLEARANCE, IS_STRIP = range(10, 15)
COLUMNS, ROWS, LEFT, TOP, GAP_ACROSS, GAP_DOWN, NEEDS = range(15, 22)
HAS_PITS, HAS_PHYSICS = range(22, 24)
ROOMS, MAIN_PATH, BRANCHES, LOOPS = range(4)  # the rows of `Wishes.shape`
# Of `Wishes.counts`: a bit for each of the TILES, the range to draw from, and what the goal allows.
TILES, LOW, HIGH_END, LIMIT = range(4)
# Of `Wishes.locks`, which are in the order of the main path. A lock's key lies behind KEY_ZONE
# locks, and a level has so many COPIES of the lock.
LOCK, KEY, KEY_ZONE, COPIES = range(4)

# The entries of `Layout.marks`
PLACED, LINKS, LOGGED, LENGTH, WANTED_LOOPS, ON_LATTICE, IS_TIGHT, SEARCHES, BEGINS, MARKS = range(
    10
)
# The columns of `Layout.placed`. The player comes in by the doorway ENTRY, and goes ONWARD to the
# goal. A room lies behind ZONE locks of the main path, and no lock parts the rooms of one AREA.
POSE, X, Y, ENTRY, ONWARD, DEPTH, ZONE, AREA, DEGREE = range(9)
# It is SPUR rooms off the main path, and IS_VISITED if a key or a landmark lies in or past it.
PARENT, SPUR, IS_VISITED, IS_BEHIND_COPY, IS_UNSURE, IS_FULL = range(9, 15)
FIRST_LINK, FIRST_LOGGED, MET, PLACED_COLUMNS = range(15, 19)  # MET: the needs of the way to it
FROM, TO, LINK_LOCK, LINK_CELL = range(4)  # of `Layout.links`
KIND, PAINT, OWNER = range(3)  # of `Layout.canvas`
ROCK, EDGE, DOORWAY, INSIDE, JOINED, CORRIDOR = range(6)  # the KIND of a cell
LOCKED, BARE, OPEN = range(3)  # `Layout.uses`: nothing may go there, a counted tile, or any tile

# The entries of `Plan.facts`. WIN is a metric or NONE, and those of the shape begin at OURS. A
# designer of the game's own may move the player and the exit, unless they are PINNED. HAS_DESIGNER
# is 2 for a puzzle's, which takes each layout as soon as it is furnished.
WIN, OURS, HEALTH, IS_ALWAYS_FAIR, OFFERED, HAS_DESIGNER, PINS_PLAYER, PINS_EXIT = range(8)
# The columns of `Plan.metrics`: the needs that it LISTS, and the tiles that it BLAMES for a miss.
LISTS, BLAMES, COUNTS_TRAPS, COUNTS_JUMPS = range(4)
# Of `Plan.groups`, after TILES: the METRIC that counts them, or NONE for a landmark; and a TWIN
# whose range serves if it has none.
METRIC, TWIN, IS_SCENERY, IS_LOCK = range(1, 5)
IS_SPENT, IS_DRAWN = range(2, 4)  # of `Plan.locks`, after LOCK and KEY: of the key


class Kit(NamedTuple):
    """The user's rooms."""

    poses: Ints
    shares: Floats  # [role, pose]: the weights so far
    limits: Ints  # [room] = (least, most)
    cells: Ints
    doorways: Ints
    holds: Ints  # [pose, tile]: how many it has
    tiles: Ints


class Plan(NamedTuple):
    """How the game's metrics, with ours after them, turn a goal into wishes."""

    facts: Ints
    metrics: Ints
    weights: Floats
    groups: Ints  # from the smallest up
    locks: Ints


class Wishes(NamedTuple):
    """What is asked of one level."""

    settings: Ints
    shape: Ints  # [row] = (least, most)
    counts: Ints
    locks: Ints


class Layout(NamedTuple):
    """The rooms placed so far, the main path's first. A cell is `y * width + x`."""

    marks: Ints
    placed: Ints
    links: Ints
    canvas: Ints  # by cell
    log: Ints  # each cell that was painted and what it had, so that rooms can be taken back
    have: Ints  # by tile
    used: Ints  # by room
    stuck: Ints  # by doorway: how often nothing could be joined to it
    search: Ints  # [cell] = (the last search that saw it, the cell before, the steps, the queue)
    uses: Bytes  # by cell, once the level is written
    homes: Ints  # by cell: the placed room, if a player gets there; or NONE
    stream: Streams


@lean_kernel
def between(stream: Streams, low: int, high: int) -> int:
    """Draws a whole number from `low` to `high`, or returns `low` if that is the higher."""
    return low + below(stream, 0, max(1, high - low + 1))


@lean_kernel
def count_in(have: Ints, tiles: int) -> int:
    """Adds up `have` over the tiles that have a bit."""
    total = 0
    for tile in range(len(have)):
        total += have[tile] * (tiles >> tile & 1)
    return total
