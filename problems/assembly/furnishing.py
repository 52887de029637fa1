"""Turns a layout into a level: seals the spare doorways, fills each ~, and places counted tiles."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.joining import span
from pcgrl.problems.assembly.tables import FLOOR, NONE, PLACED, Kit, Layout, Wishes, between

_TRIES, _OTHER_FILLING = 160, 0.35  # to place a tile; the share of a ~'s runs that are not wall


@large_lean_kernel
def write(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes) -> None:
    """Writes the bare rooms into the middle of a level, and notes what may change in it."""
    settings, canvas, placed = ask.settings, lay.canvas, lay.placed
    width, height = settings[t.WIDTH], settings[t.HEIGHT]
    left, top, right, bottom = width, height, 0, 0
    for room in range(lay.marks[PLACED] * settings[t.IS_STRIP]):
        _open_sky(kit, settings, lay, room)
    for cell in range(len(cells)):
        y, x = divmod(cell, width)
        is_border = min(x, y, width - 1 - x, height - 1 - y) == 0 and settings[t.BORDER] != NONE
        cells[cell] = settings[t.BORDER if is_border else t.WALL]
        lay.uses[cell], lay.homes[cell] = t.LOCKED, NONE
        if canvas[cell, t.KIND] != t.ROCK:
            rim = np.int64(canvas[cell, t.KIND] == t.CORRIDOR)
            left, right = min(left, x - rim), max(right, x + rim)
            top, bottom = min(top, y - rim), max(bottom, y + rim)
    dx = (width - 1 - right - left) // 2 * (1 - settings[t.IS_STRIP])
    dy = (height - 1 - bottom - top) // 2 * (1 - settings[t.IS_STRIP])
    for cell in range(len(cells)):
        (y, x), to = divmod(cell, width), cell + dy * width + dx
        kind, tile, room = canvas[cell, t.KIND], canvas[cell, t.PAINT], canvas[cell, t.OWNER]
        row = placed[room]
        pose = kit.poses[row[t.POSE]]
        if kind == t.DOORWAY:  # under a sky, the level's own edge is open, and a hole is a pit
            is_rim = min(x + dx, y + dy, width - 1 - x - dx, height - 1 - y - dy) == 0
            for near in (cell - 1, cell + 1, cell - width, cell + width):
                is_rim = is_rim or bool(settings[t.IS_STRIP] and canvas[near, t.KIND] == t.CORRIDOR)
            tile = tile if is_rim and pose[t.HAS_SKY] else settings[t.WALL]
        if kind != t.ROCK:
            cells[to] = settings[FLOOR] if tile == t.FREE else tile
            is_bare = tile == settings[FLOOR] and kind != t.DOORWAY
            lay.uses[to] = t.OPEN if tile == t.FREE else t.BARE if is_bare else t.LOCKED
        if kind == t.INSIDE and not row[t.IS_UNSURE]:
            own = kit.cells[pose[t.AT] + (y - row[t.Y]) * pose[t.WIDE] + x - row[t.X]]
            bit = NONE if row[t.ENTRY] == NONE else kit.doorways[row[t.ENTRY], t.BIT]
            lay.homes[to] = room if own[t.REACHED if room else t.LEAVING] & bit else NONE
    for cell in range(len(cells)):  # what kills is no way out, and so it stays where it can
        tile, (y, x) = canvas[cell, t.PAINT], divmod(cell, width)
        if canvas[cell, t.KIND] == t.DOORWAY and kit.tiles[tile, t.BARS]:
            x, y, to = x + dx, y + dy, cell + dy * width + dx
            is_border = min(x, y, width - 1 - x, height - 1 - y) == 0 and settings[t.BORDER] != NONE
            has_ground = y + 1 < height and kit.tiles[cells[to + width], t.IS_GROUND] != 0
            if not is_border and (has_ground or not kit.tiles[tile, t.STANDS]):
                cells[to] = tile
    for room in range(lay.marks[PLACED]):
        placed[room, t.X] += dx
        placed[room, t.Y] += dy
    for link in range(lay.marks[t.LINKS]):
        if lay.links[link, t.LINK_LOCK] != NONE:
            cells[lay.links[link, t.LINK_CELL] + dy * width + dx] = lay.links[link, t.LINK_LOCK]


@large_lean_kernel
def _open_sky(kit: Kit, settings: Ints, lay: Layout, room: int) -> None:
    """Leads the sky of a room in a strip up to the level's edge, and its pits down to it."""
    row, canvas, width = lay.placed[room], lay.canvas, settings[t.WIDTH]
    pose = kit.poses[row[t.POSE]]
    top, bottom = row[t.Y], row[t.Y] + pose[t.HIGH] - 1
    for x in range(row[t.X], row[t.X] + pose[t.WIDE] * pose[t.HAS_SKY]):
        is_pit = settings[t.HAS_PITS] and canvas[bottom * width + x, t.PAINT] == settings[FLOOR]
        for y in range(settings[t.HEIGHT] if is_pit else top):
            if canvas[y * width + x, t.KIND] == t.ROCK:
                canvas[y * width + x, t.KIND] = t.CORRIDOR
                canvas[y * width + x, t.PAINT] = settings[FLOOR]


@large_lean_kernel
def furnish(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, route: Flags) -> None:
    """Fills each ~ of a written level, and adds counted tiles. None that harms is on `route`."""
    counts, stream = ask.counts, lay.stream
    for room in range(lay.marks[PLACED]):
        _fill(kit, ask, lay, cells, route, room, 0.15 + 0.3 * uniform(stream, 0))
    for group in range(len(counts)):
        _survey(kit, ask, lay, cells)
        tiles = counts[group, t.TILES]
        wanted = between(stream, counts[group, t.LOW], counts[group, t.HIGH_END])
        for _ in range(2 * wanted):
            if t.count_in(lay.have, tiles) < wanted:
                _add_one(kit, ask, lay, cells, route, tiles)


@large_lean_kernel
def vary(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, route: Flags, faults: Ints) -> None:
    """Moves the tiles at `faults`; or moves, adds or removes some tile; or fills a room anew."""
    stream, counts, floor, moved = lay.stream, ask.counts, ask.settings[FLOOR], False
    _survey(kit, ask, lay, cells)
    for cell in faults:
        if lay.uses[cell] != t.LOCKED and kit.tiles[cells[cell], t.IS_COUNTED]:
            moved |= _move(kit, ask, lay, cells, route, cell)
    for _ in range(0 if moved else _TRIES):
        kind, room = uniform(stream, 0), below(stream, 0, lay.marks[PLACED])
        if kind < 0.25 or not len(counts):
            if _fill(kit, ask, lay, cells, route, room, 0.5 * uniform(stream, 0) ** 2):
                return
            continue
        group, origin, found = below(stream, 0, len(counts)), NONE, 0
        tiles, have = counts[group, t.TILES], t.count_in(lay.have, counts[group, t.TILES])
        for cell in range(len(cells)):
            if tiles >> np.int64(cells[cell]) & 1 and lay.uses[cell] != t.LOCKED:
                found += 1
                origin = origin if below(stream, 0, found) else cell
        if kind < 0.35:
            moved = have < counts[group, t.HIGH_END] and _add_one(
                kit, ask, lay, cells, route, tiles
            )
        elif origin != NONE and kind < 0.45:
            moved = have > counts[group, t.LOW]
            cells[origin] = floor if moved else cells[origin]
        elif origin != NONE and (kind > 0.9 or not kit.tiles[cells[origin], t.OPENERS]):
            moved = _move(kit, ask, lay, cells, route, origin)
        if moved:
            return


@large_lean_kernel
def _survey(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes) -> None:
    """Counts the tiles, finds the player, and marks the rooms on the ways to landmarks."""
    for tile in range(len(lay.have)):
        lay.have[tile] = 0
    for room in range(lay.marks[PLACED]):
        lay.placed[room, t.IS_VISITED] = 0
    for cell in range(len(cells)):
        lay.have[cells[cell]] += 1
        if cells[cell] == ask.settings[t.PLAYER]:
            lay.marks[t.BEGINS] = cell
        room = lay.homes[cell] if kit.tiles[cells[cell], t.IS_UNIQUE] else NONE
        while room > 0:
            lay.placed[room, t.IS_VISITED], room = 1, lay.placed[room, t.PARENT]


@large_lean_kernel
def _move(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, route: Flags, origin: int) -> bool:
    tile = int(np.int64(cells[origin]))
    cell = _place_for(kit, ask, lay, cells, route, tile)
    if cell != NONE:
        cells[origin], cells[cell] = ask.settings[FLOOR], tile
    return cell != NONE


@large_lean_kernel
def _add_one(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, route: Flags, tiles: int) -> bool:
    """Adds one of some tiles, if no other count forbids it."""
    tile, choices, player = NONE, 0, ask.settings[t.PLAYER]
    for each in range(len(kit.tiles)):
        is_allowed = tiles >> each & 1 and kit.tiles[each, t.IS_COUNTED]
        for group in range(len(ask.counts)):
            others, limit = ask.counts[group, t.TILES], ask.counts[group, t.LIMIT]
            is_allowed = is_allowed and not (
                others >> each & 1 and t.count_in(lay.have, others) >= limit
            )
        if is_allowed and (tile == NONE or tile != player):  # a player comes bare
            choices += 1
            tile = tile if below(lay.stream, 0, choices) and each != player else each
    cell = NONE if tile == NONE else _place_for(kit, ask, lay, cells, route, tile)
    if cell != NONE:
        cells[cell] = tile
        lay.have[tile] += 1
    return cell != NONE


@large_lean_kernel
def _room_for(kit: Kit, ask: Wishes, lay: Layout, tile: int, is_picky: bool) -> int:
    """Draws a room. Keys lie before their locks, loot off the route, and harm past the start."""
    length, zone, past, stream = lay.marks[t.LENGTH], NONE, NONE, lay.stream
    if tile == ask.settings[t.PLAYER] or tile == ask.settings[t.EXIT]:
        return 0 if tile == ask.settings[t.PLAYER] else int(length - 1)
    for index in range(len(ask.locks)):
        past = index if ask.locks[index, t.LOCK] == tile else past
        if ask.locks[index, t.KEY] == tile and (zone == NONE or index <= lay.have[tile]):
            zone = ask.locks[index, t.KEY_ZONE]
    found, total = 0, 0.0
    for room in range(lay.marks[PLACED]):
        row, worth = lay.placed[room], 1.0
        role = kit.poses[row[t.POSE], t.ROLE]
        if kit.tiles[tile, t.HARMS]:
            worth = 0.001 if not room else 3.0 if role == t.BOSS else 1.0
            worth *= 4.0 if kit.tiles[tile, t.GUARDS] and room < length else 1.0
        elif zone != NONE or kit.tiles[tile, t.IS_UNIQUE]:
            worth = (0.3 + row[t.SPUR]) ** float(ask.settings[t.REMOTENESS])
            worth *= 0.1 if room in (0, length - 1) else 1.0
        elif kit.tiles[tile, t.IS_LOOT] and is_picky:
            worth = 1.0 + 2 * (row[t.DEGREE] == 1) + 5 * (role == t.TREASURE)
            worth = 0.01 * worth if room < length or row[t.IS_VISITED] else worth
        if row[t.ZONE] <= past or (zone != NONE and (row[t.ZONE] != zone or row[t.IS_BEHIND_COPY])):
            worth *= 0.0 if is_picky else 0.1
        worth *= not row[t.MET] & kit.tiles[tile, t.GRANTS]
        total += worth * (1 - row[t.IS_UNSURE])
        found = room if uniform(stream, 0) * total < worth * (1 - row[t.IS_UNSURE]) else found
    return found


@large_lean_kernel
def _place_for(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, route: Flags, tile: int) -> int:
    """Returns a floor cell that suits a tile, or NONE. It gets less picky as it goes."""
    tiles, width, floor, room = kit.tiles, ask.settings[t.WIDTH], ask.settings[FLOOR], 0
    for turn in range(_TRIES):
        if turn % 8 == 0:
            room = _room_for(kit, ask, lay, tile, 4 * turn < 3 * _TRIES)
        row = lay.placed[room]
        guards = tiles[tile, t.GUARDS] and 0 < room < lay.marks[t.LENGTH] and 2 * turn < _TRIES
        if guards or (tiles[tile, t.OPENERS] and 8 * turn < 7 * _TRIES):
            pose = kit.poses[row[t.POSE]]
            way = pose[t.FIRST_DOORWAY] + below(lay.stream, 0, pose[t.DOORWAYS])
            cell = _in_doorway(kit, ask, lay, cells, room, row[t.ENTRY] if guards else way)
            if cell != NONE:
                return cell
            continue
        wide, high = kit.poses[row[t.POSE], t.WIDE], kit.poses[row[t.POSE], t.HIGH]
        x, y = below(lay.stream, 0, wide), below(lay.stream, 0, high)
        cell = (row[t.Y] + y) * width + row[t.X] + x
        while tiles[tile, t.STANDS] and y < high - 2 and cells[cell + width] == floor:
            y, cell = y + 1, cell + width
        if lay.homes[cell] != room or lay.uses[cell] == t.LOCKED or cells[cell] != floor:
            continue
        if tiles[tile, t.STANDS] and not tiles[cells[cell + width], t.IS_GROUND]:
            continue
        if (tiles[tile, t.HARMS] or tiles[tile, t.BARS]) and route[cell]:
            continue
        start_y, start_x = divmod(lay.marks[t.BEGINS], width)
        apart = abs(cell % width - start_x) + abs(cell // width - start_y)
        is_foe = not (tiles[tile, t.IS_LOOT] or tiles[tile, t.IS_UNIQUE])
        is_crowded = is_foe and apart < ask.settings[t.CLEARANCE] and 4 * turn < 3 * _TRIES
        for near in (cell - 1, cell + 1, cell - width, cell + width):
            is_crowded |= tiles[cells[near], t.IS_COUNTED] != 0 and 2 * turn < _TRIES
        if not is_crowded and (not tiles[tile, t.BARS] or _is_aside(tiles, cells, width, cell)):
            return int(cell)
    return NONE


@large_lean_kernel
def _in_doorway(kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, room: int, way: int) -> int:
    """Returns a doorway's cell, if it is floor between two walls and by no lock; or else NONE."""
    tiles, width, row = kit.tiles, ask.settings[t.WIDTH], lay.placed[room]
    line, low, high = span(kit.poses, kit.doorways, row[t.POSE], row[t.X], row[t.Y], way)
    along, across = (1, width) if kit.doorways[way, t.SIDE] & 1 else (width, 1)
    cell = line * along + between(lay.stream, low, high - 1) * across
    if lay.uses[cell] == t.LOCKED or not width <= cell < len(cells) - width:
        return NONE
    walls = tiles[cells[cell - across], t.IS_SOLID] and tiles[cells[cell + across], t.IS_SOLID]
    is_clear = cells[cell - along] == cells[cell + along] == cells[cell] == ask.settings[FLOOR]
    return int(cell) if walls and is_clear else NONE


@large_lean_kernel
def _is_aside(tiles: Ints, cells: Bytes, width: int, cell: int) -> bool:
    """Returns whether the open neighbours of a room's inner cell can reach each other round it."""
    sides = corners = 0
    ahead, aside = width, 1
    for _ in range(4):
        if not tiles[cells[cell + ahead], t.BARS]:
            sides += 1
            corners += not (
                tiles[cells[cell + ahead + aside], t.BARS] or tiles[cells[cell + aside], t.BARS]
            )
        ahead, aside = aside, -ahead
    return sides > 0 and sides - corners <= 1


@large_lean_kernel
def _fill(
    kit: Kit, ask: Wishes, lay: Layout, cells: Bytes, route: Flags, room: int, share: float
) -> bool:
    """Draws short runs on a `share` of a room's ~, parting nothing. Returns whether it has any."""
    tiles, settings, stream, row = kit.tiles, ask.settings, lay.stream, lay.placed[room]
    width, floor, count = settings[t.WIDTH], settings[FLOOR], 0
    wide, high = kit.poses[row[t.POSE], t.WIDE], kit.poses[row[t.POSE], t.HIGH]
    listed = lay.search[:, 3]
    for y in range(row[t.Y], row[t.Y] + high):
        for cell in range(y * width + row[t.X], y * width + row[t.X] + wide):
            if lay.uses[cell] == t.OPEN and not tiles[cells[cell], t.IS_COUNTED]:
                bears = (
                    tiles[cells[cell - width], t.STANDS]
                    and tiles[cells[cell - width], t.IS_COUNTED]
                )
                cells[cell] = settings[t.WALL] if bears else floor
                listed[count], count = cell, count + 1
    left = int(count * share + uniform(stream, 0))
    for _ in range(2 * left):
        cell, tile, choices = listed[below(stream, 0, count)], settings[t.WALL], 0
        for each in range(len(tiles) * (uniform(stream, 0) < _OTHER_FILLING)):
            if tiles[each, t.RUNS]:
                choices += 1
                tile = tile if below(stream, 0, choices) else each
        goes_down = tiles[tile, t.RUNS] == t.DOWN or not (
            settings[t.SIDE_VIEW] or below(stream, 0, 2)
        )
        for _ in range(min(left, between(stream, 2, 4))):
            if lay.uses[cell] != t.OPEN or cells[cell] != floor or route[cell]:
                break
            if tiles[tile, t.STANDS] and not tiles[cells[cell + width], t.IS_GROUND]:
                break
            if tiles[tile, t.BARS] and not _is_aside(tiles, cells, width, cell):
                break
            cells[cell], left = tile, left - 1
            cell += width if goes_down else 1
    return count > 0
