"""The searches of a player with perfect timing, as one kernel that reads a table of numbers."""

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules import envelope
from pcgrl.problems.rules import exact_search as exact
from pcgrl.problems.rules import physics_patrols as patrols
from pcgrl.problems.rules.contacts import GROUND, IS_LADDER, IS_PLATFORM, IS_SOLID, Scene, new_scene
from pcgrl.problems.rules.exact_search import Precision
from pcgrl.problems.rules.physics import AT_REST, JUMPING, TICKS, Abilities
from pcgrl.problems.rules.traits import BOUNCE, COLUMNS, HEALTH
from pcgrl.problems.solving.explorer import part

# The searches. The first three are bounds, each closer than the last. FRAMES are real plays.
ROUGH, UNHURT, HURT, FRAMES = range(4)
# The parts of a table. The last two are each the traits, and then the flags, of the tiles.
_SETTINGS, _STOPS, _ARCS, _SLACKS, _HURT_TILES, _UNHURT_TILES = 0, 1, 2, 3, 4, 6
NODE_CAP, CAP = 2_000_000, 6  # the usual cap, and its place among the settings
_ALL_TENTHS = (1 << 10) - 1
# Most nodes are leaps from ladders. ROUGH ones leave only from the highest tenths at which the
# feet, centre or head stay in some row.
_ROUGH_JUMPS, _ROUGH_DROPS = 1 << 1 | 1 << 4 | 1 << 7, 1 << 0 | 1 << 4 | 1 << 8
_FIRST_ROOM, _GROWTH = 16_000, 5


@kernel
def entry(
    table: Ints, grid: Bytes, start: int, first: int, script: Ints
) -> tuple[int, int, Floats, Ints]:
    """Makes the search `first`, and if that is a bound with a win, each closer one that matters.

    Returns the last one's winning node, or NO_WIN, or OUT_OF_ROOM past the cap; the most stops that
    are made UNHURT; and its spans and nodes. The settings are pits, health, `Abilities` and CAP.
    """
    own, hurt = part(table, _SETTINGS), part(table, _HURT_TILES).reshape(-1, COLUMNS)
    abilities, hurts, stops = Abilities(own[2], own[3], own[4], own[5]), False, 0
    is_able = own[2] != 0 or own[3] != 0 or own[4] != 0  # then ladders are the least of it
    for cell in range(grid.size):
        hurts |= hurt[grid.flat[cell], HEALTH] < 0
    search, arcs = max(first, UNHURT * is_able), part(table, _ARCS).view(np.float64)
    room = first_room = min(own[CAP], _FIRST_ROOM * _GROWTH**2 if is_able else _FIRST_ROOM)
    while True:
        scene, precision = _prepared(table, grid, search)
        if search == ROUGH and not _is_in_envelope(scene, arcs, start):
            return exact.NO_WIN, 0, np.empty((0, 0)), np.empty((0, 0), np.int64)
        win, spans, nodes = exact.search_spans(
            scene, arcs, abilities, precision, start, own[1], script, room
        )
        if win == exact.OUT_OF_ROOM and room < own[CAP]:
            room = min(own[CAP], room * _GROWTH)
            continue
        for node in range(len(nodes) if search == UNHURT else 0):
            stops = max(stops, nodes[node, exact.STOP])
        if win < 0 or search >= (HURT if hurts else UNHURT):
            return win, stops, spans, nodes
        search, room = search + 1, first_room


@kernel
def _prepared(table: Ints, grid: Bytes, search: int) -> tuple[Scene, Precision]:
    tiles = _HURT_TILES if search >= HURT else _UNHURT_TILES
    traits = part(table, tiles).reshape(-1, COLUMNS)
    flags, pits = part(table, tiles + 1).reshape(-1, len(traits)), part(table, _SETTINGS)[0] != 0
    tracks = patrols.tracks_of(grid, traits, flags[0])
    scene = new_scene(grid, flags, traits, part(table, _STOPS), pits, tracks)
    jumps_at = _ROUGH_JUMPS if search == ROUGH else _ALL_TENTHS
    lets_go_at = _ROUGH_DROPS if search == ROUGH else 0 if search == FRAMES else _ALL_TENTHS
    slack = part(table, _SLACKS).view(np.float64)[search]
    return scene, Precision(slack, jumps_at, lets_go_at, _hang_ladders(scene))


@kernel
def _is_in_envelope(scene: Scene, arcs: Floats, start: int) -> bool:
    """Returns False only if the last stop is out of reach. A door is ground, and no obstacle."""
    (height, width), flags = scene.grid.shape, scene.flags
    stride, lift = width + 2, int(arcs[JUMPING] ** 2 / (2 * arcs[AT_REST]))
    work = np.empty((4, 2 * (height + 2) * stride), np.int64)
    cells = work[0, : (height + 2) * stride]
    for cell in range(len(cells)):
        y, x = divmod(cell, stride)
        cells[cell] = envelope.SOLID
        if 0 < y <= height and 0 < x <= width:
            here, under = flags[-1, y, x], flags[0, y + 1, x] | flags[-1, y + 1, x]
            bounce = scene.traits[scene.grid[y, x - 1], BOUNCE] if y < height else 0
            cells[cell] = (
                envelope.SOLID * (here & IS_SOLID != 0)
                | envelope.LADDER * (here & IS_LADDER != 0)
                | envelope.END * (scene.stops[-1] >> np.int64(scene.grid[y - 1, x - 1]) & 1)
                | envelope.LIFT * max(lift, bounce) * (under & GROUND != 0)
            )
    start = (start // width + 1) * stride + start % width + 1
    gravity = arcs[AT_REST] * TICKS**2
    return envelope.may_reach(cells, stride, start, lift, gravity, (work[1], work[2], work[3]))


@lean_kernel
def _hang_ladders(scene: Scene) -> bool:
    """Puts a ladder wherever a moving platform may hold the body, and returns whether any does.

    With that, and with no enemies, the player can do all that any timing allows.
    """
    flags, has_lifts = scene.flags, False
    for number in range(len(scene.tracks)):
        track = scene.tracks[number]
        if not track[patrols.FLAGS] & IS_PLATFORM:
            continue
        across, down, has_lifts = track[patrols.ACROSS], track[patrols.DOWN], True
        left = track[patrols.X] - across * track[patrols.BEHIND]
        top = track[patrols.Y] - down * track[patrols.BEHIND]
        for keys in range(len(flags)):
            for y in range(top, top + down * track[patrols.SPAN] + 1):
                for x in range(left, left + across * track[patrols.SPAN] + 3):
                    flags[keys, y, x] |= 0 if flags[keys, y, x] & IS_SOLID else IS_LADDER
    return has_lifts
