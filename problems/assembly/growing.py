"""Grows a layout of rooms: the main path with its locks, and then side branches and loops."""

import math

from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.joining import (
    LONGEST_CORRIDOR,
    add,
    fits,
    join_straight,
    link,
    mouth,
    outward,
    span,
    take_back,
)
from pcgrl.problems.assembly.tables import NONE, PLACED, PLAIN, Kit, Layout, Wishes, between

# How a room is attached. A player need not get into, or out of, an UNSURE one.
_ON_PATH, _AS_BRANCH, _IN_LOOP, _UNSURE = range(4)
_TRIES, _MOST_CORRIDOR = 90, 0.3  # to attach a room; cells of corridor for each of a room's floor


@large_lean_kernel
def lay_out(kit: Kit, ask: Wishes, lay: Layout, late: float) -> bool:
    """Makes one try. What is only preferred gives way as it gets `late`, from 0 to 1."""
    while lay.marks[PLACED]:
        take_back(kit, lay)
    settings, shape, marks, stream = ask.settings, ask.shape, lay.marks, lay.stream
    marks[t.ON_LATTICE], marks[t.IS_TIGHT] = settings[t.COLUMNS] > 0 and late < 0.5, late > 0.2
    settings[t.NEEDS] *= late < 0.8
    usual = settings[t.COLUMNS] * settings[t.ROWS] if marks[t.ON_LATTICE] else settings[t.USUAL]
    most = min(shape[t.ROOMS, 1], len(lay.placed))
    guess = min(most, max(usual, shape[t.ROOMS, 0]))
    is_chain = shape[t.BRANCHES, 1] == 0 and shape[t.LOOPS, 0] == 0
    share = 1.0 if is_chain or settings[t.IS_STRIP] else 0.35 + 0.3 * uniform(stream, 0)
    wish = float(settings[t.USUAL_PATH]) if settings[t.USUAL_PATH] else guess * share
    has_left_lattice = settings[t.COLUMNS] > 0 and not marks[t.ON_LATTICE]  # so it begins anew
    wish = max(wish, len(ask.locks) + 1.0, 3.0) * (1 - late) * (1 + has_left_lattice)
    length = min(round(wish), guess - shape[t.BRANCHES, 0] - shape[t.LOOPS, 0])
    fewest = 3 if kit.shares[t.BOSS, -1] > 0 else 2
    fewest = max(fewest, 2 + _bits_in(settings[t.NEEDS]))
    length = max(length, shape[t.MAIN_PATH, 0], shape[t.ROOMS, 0] * is_chain, fewest)
    marks[t.LENGTH] = min(length, shape[t.MAIN_PATH, 1], most)
    marks[t.WANTED_LOOPS] = min(
        max(between(stream, 0, guess // 4), shape[t.LOOPS, 0]), shape[t.LOOPS, 1]
    )
    if not _main_path(kit, ask, lay):
        return False
    ends = _branches(kit, ask, lay, most)
    least, has_treasure = shape[t.ROOMS, 0], kit.shares[t.TREASURE, -1] == 0
    if marks[t.ON_LATTICE] and shape[t.BRANCHES, 1] == t.FAR:
        least = max(least, math.ceil(min(most, usual) * (1 - 1.6 * max(0.0, late - 0.25))))
    for room in range(len(kit.limits)):
        if lay.used[room] < kit.limits[room, 0]:
            return False
    floor = dug = 0
    for room in range(marks[PLACED]):
        pose = lay.placed[room, t.POSE]
        has_treasure |= kit.poses[pose, t.ROLE] == t.TREASURE
        floor += kit.holds[pose, settings[t.FLOOR]]
    for at in range(marks[t.LOGGED]):
        dug += lay.canvas[lay.log[at, 3], t.KIND] == t.CORRIDOR
    return bool(
        marks[PLACED] >= least
        and shape[t.BRANCHES, 0] <= ends <= shape[t.BRANCHES, 1]
        and marks[t.LINKS] - marks[PLACED] + 1 >= shape[t.LOOPS, 0]
        and dug <= _MOST_CORRIDOR * floor
        and (has_treasure or shape[t.BRANCHES, 1] == 0 or late > 0.4)
    )


@large_lean_kernel
def _bits_in(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & bits - 1, count + 1
    return count


@large_lean_kernel
def _main_path(kit: Kit, ask: Wishes, lay: Layout) -> bool:
    """Joins room to room, and steps back from where it is stuck. The locks are spread along it."""
    marks, length, phase = lay.marks, lay.marks[t.LENGTH], 0.7 * uniform(lay.stream, 0)
    for turn in range(4 * length + 8):
        count = marks[PLACED]
        if count == length:
            return True
        if not count:
            _begin(kit, ask, lay)
            continue
        role = t.GOAL if count == length - 1 else t.BOSS if count == length - 2 else PLAIN
        zone, lock = lay.placed[count - 1, t.ZONE], NONE
        is_locked = zone < min(len(ask.locks), int(count * len(ask.locks) / (length - 1) + phase))
        if is_locked and _has_room_for(kit, ask, lay, NONE, ask.locks[zone, t.LOCK]):
            lock = ask.locks[zone, t.LOCK]
        lock = _some_copy(ask, lay, zone - 1, 0.3) if not is_locked else lock
        if not _attach(kit, ask, lay, count - 1, role, _ON_PATH, lock, zone + is_locked):
            for _ in range(between(lay.stream, 1, min(count, 2 + turn // 16))):
                take_back(kit, lay)
    return bool(marks[PLACED] == length)


@large_lean_kernel
def _begin(kit: Kit, ask: Wishes, lay: Layout) -> None:
    settings, stream = ask.settings, lay.stream
    for _ in range(_TRIES):
        pose = _some_pose(kit, ask, lay, t.START, 0)
        if pose == NONE:
            continue
        wide, high = kit.poses[pose, t.WIDE], kit.poses[pose, t.HIGH]
        right, bottom = settings[t.WIDTH] - wide, settings[t.HEIGHT] - high
        x, y = between(stream, 0, right), between(stream, 0, bottom)
        if lay.marks[t.ON_LATTICE]:
            column = below(stream, 0, settings[t.COLUMNS]) * (1 - settings[t.IS_STRIP])
            x = settings[t.LEFT] + column * (wide + settings[t.GAP_ACROSS])
            y = settings[t.TOP] + below(stream, 0, settings[t.ROWS]) * (high + settings[t.GAP_DOWN])
        elif settings[t.IS_STRIP]:
            x = below(stream, 0, 2) * (settings[t.BORDER] != NONE)
        elif lay.marks[t.IS_TIGHT] and below(stream, 0, 2):
            x, y = right * below(stream, 0, 2), bottom * below(stream, 0, 2)
        if settings[t.IS_STRIP] and kit.poses[pose, t.HAS_SKY]:  # it stands as the highest would
            y = 0
            for other in range(len(kit.poses)):
                y = max(y, kit.poses[other, t.HIGH] - high)
        if fits(kit, settings, lay.canvas, pose, x, y):
            add(kit, settings, lay, pose, x, y)
            return


@large_lean_kernel
def _branches(kit: Kit, ask: Wishes, lay: Layout, most: int) -> int:
    """Adds rooms while they fit, up to `most`. Returns how many branches end in a room."""
    marks, placed, shape, stream = lay.marks, lay.placed, ask.shape, lay.stream
    how, length, has_treasure = _AS_BRANCH, marks[t.LENGTH], False
    while True:
        ends, parent, best = 0, NONE, -1.0
        for room in range(length, marks[PLACED]):
            ends += placed[room, t.DEGREE] == 1
        if marks[PLACED] >= most:
            return ends
        lacks_loops = marks[t.LINKS] - marks[PLACED] + 1 < shape[t.LOOPS, 0]
        for room in range(marks[PLACED]):
            is_end = room >= length and placed[room, t.DEGREE] == 1
            is_closed = kit.poses[placed[room, t.POSE], t.ROLE] >= t.GOAL or room == length - 1
            is_too_deep = ask.settings[t.EXIT] == NONE and placed[room, t.DEPTH] >= length - 1
            if placed[room, t.IS_FULL] or (is_too_deep and shape[t.MAIN_PATH, 1] < t.FAR):
                continue
            if is_closed or (ends >= shape[t.BRANCHES, 1] + lacks_loops and not is_end):
                continue
            worth = uniform(stream, 0) + (-1.0 if ends < shape[t.BRANCHES, 0] else 0.2) * is_end + 1
            if worth > best:
                parent, best = room, worth
        if parent == NONE:
            wants_more = marks[t.ON_LATTICE] or marks[PLACED] < shape[t.ROOMS, 0]
            if how == _UNSURE or not (wants_more and ask.settings[t.SIDE_VIEW]):
                return ends
            how = _UNSURE
            for room in range(marks[PLACED]):
                placed[room, t.IS_FULL] = 0
            continue
        zone = placed[parent, t.ZONE]
        lock, role = _some_copy(ask, lay, zone, 0.4), PLAIN
        is_sure = how != _UNSURE
        if lacks_loops and is_sure and _attach(kit, ask, lay, parent, role, _IN_LOOP, NONE, zone):
            continue
        may_end = is_sure and kit.shares[t.TREASURE, -1] > 0
        may_end &= uniform(stream, 0) < (0.15 if has_treasure else 0.5)
        if may_end and _attach(kit, ask, lay, parent, t.TREASURE, how, lock, zone):
            has_treasure = True
            continue
        placed[parent, t.IS_FULL] = not _attach(kit, ask, lay, parent, role, how, lock, zone)


@large_lean_kernel
def _some_copy(ask: Wishes, lay: Layout, last: int, chance: float) -> int:
    """Returns a lock, up to the number `last`, of which the level needs more; or NONE."""
    for index in range(min(last + 1, len(ask.locks))):
        lock = ask.locks[index, t.LOCK]
        if lay.have[lock] < ask.locks[index, t.COPIES] and uniform(lay.stream, 0) < chance:
            return int(lock)
    return NONE


@large_lean_kernel
def _has_room_for(kit: Kit, ask: Wishes, lay: Layout, pose: int, tile: int) -> bool:
    """Returns whether the goal's counts allow one more `pose`, or else one more `tile`."""
    for group in range(len(ask.counts)):
        tiles = ask.counts[group, t.TILES]
        more = tiles >> tile & 1 if pose == NONE else t.count_in(kit.holds[pose], tiles)
        if more and t.count_in(lay.have, tiles) + more > ask.counts[group, t.LIMIT]:
            return False
    return True


@large_lean_kernel
def _some_pose(kit: Kit, ask: Wishes, lay: Layout, role: int, zone: int) -> int:
    """Draws a pose of a role, or a plain one if no room has it. Returns NONE if it will not do."""
    shares = kit.shares[role if kit.shares[role, -1] > 0 else PLAIN]
    if not shares[-1]:
        return NONE
    pose, end, drawn = 0, len(shares) - 1, uniform(lay.stream, 0) * shares[-1]
    while pose < end:
        middle = (pose + end) // 2
        pose, end = (pose, middle) if shares[middle] > drawn else (middle + 1, end)
    other = below(lay.stream, 0, len(shares))  # it goes first if its room must still appear
    room, has_share = kit.poses[other, t.ROOM], shares[other] > (shares[other - 1] if other else 0)
    pose = other if has_share and lay.used[room] < kit.limits[room, 0] else pose
    room = kit.poses[pose, t.ROOM]
    for index in range(min(zone, len(ask.locks))):
        if kit.holds[pose, ask.locks[index, t.KEY]] and not lay.have[ask.locks[index, t.KEY]]:
            return NONE  # the key would lie behind its own lock
    if lay.used[room] >= kit.limits[room, 1]:
        return NONE
    return pose if _has_room_for(kit, ask, lay, pose, NONE) else NONE


@large_lean_kernel
def _can_pass(
    kit: Kit, ask: Wishes, lay: Layout, parent: int, way: int, entry: int, role: int, how: int
) -> bool:
    """Returns whether the player can get from `parent`, by `way`, into a room at its `entry`."""
    doorways, row, is_fair = kit.doorways, lay.placed[parent], ask.settings[t.IS_FAIR]
    bit, column = doorways[way, t.BIT], t.SAFE if is_fair else t.LEADS
    if how == _ON_PATH:
        gets_out = (
            doorways[way, t.MAY_START] if not parent else doorways[row[t.ENTRY], column] & bit
        )
        goes_on = doorways[entry, column] & ~doorways[entry, t.BIT]
        return bool(gets_out and (doorways[entry, t.MAY_END] if role == t.GOAL else goes_on))
    if row[t.ONWARD] == NONE:  # a path of one room
        return True
    gets_out = doorways[row[t.ENTRY], t.LEADS] & bit != 0 and not row[t.IS_UNSURE]
    gets_back = doorways[entry, t.SAFE] & doorways[entry, t.BIT] != 0
    gets_back &= doorways[way, t.LEADS] & doorways[row[t.ONWARD], t.BIT] != 0
    if how == _UNSURE:
        return bool(gets_back or not (is_fair and gets_out))
    return bool(gets_out and gets_back and doorways[entry, t.MAY_END])


@large_lean_kernel
def _needed(kit: Kit, lay: Layout, room: int, way: int) -> int:
    """Returns the needs of the way through a placed room, from its entry to the doorway `way`."""
    row = lay.placed[room]
    if not room or not kit.doorways[row[t.ENTRY], t.OFFERS]:
        return 0
    return int(kit.doorways[row[t.ENTRY], t.NEEDED + way - kit.poses[row[t.POSE], t.FIRST_DOORWAY]])


@large_lean_kernel
def _serves_needs(
    kit: Kit, ask: Wishes, lay: Layout, parent: int, way: int, entry: int, urgency: float
) -> bool:
    """Returns whether the main path, going on by `way` and `entry`, will get the needs it lacks."""
    row, needed = lay.placed[parent], _needed(kit, lay, parent, way)
    lacks = ask.settings[t.NEEDS] & ~row[t.MET]
    if parent and kit.doorways[row[t.ENTRY], t.OFFERS] & lacks and not needed & lacks:
        return False
    lacks, left = lacks & ~needed, lay.marks[t.LENGTH] - lay.marks[PLACED] - 1
    if _bits_in(lacks) <= left * urgency:
        return True
    return bool(left and kit.doorways[entry, t.OFFERS] & lacks)


@large_lean_kernel
def _place_for(
    kit: Kit, ask: Wishes, lay: Layout, parent: int, way: int, pose: int, entry: int, lock: int
) -> tuple[int, int]:
    """Returns a place for a pose, with its `entry` before the doorway `way` of `parent`."""
    settings, stream, row, side = (
        ask.settings,
        lay.stream,
        lay.placed[parent],
        kit.doorways[way, t.SIDE],
    )
    line, low, high = span(kit.poses, kit.doorways, row[t.POSE], row[t.X], row[t.Y], way)
    own, first, end = span(kit.poses, kit.doorways, pose, 0, 0, entry)
    if kit.doorways[entry, t.SIDE] != side ^ 2:  # a corridor must bend
        reach, lane = LONGEST_CORRIDOR * 3 // 4, between(stream, low, high - 1)
        x, y = (line, lane) if side & 1 else (lane, line)
        left, top = (own, first) if kit.doorways[entry, t.SIDE] & 1 else (first, own)
        return x - left + between(stream, -reach, reach), y - top + between(stream, -reach, reach)
    aside, gap = (low + high - first - end + below(stream, 0, 2)) // 2, -settings[t.SHARES_WALLS]
    if lay.marks[t.ON_LATTICE]:
        aside, gap = (
            row[t.Y if side & 1 else t.X],
            settings[t.GAP_ACROSS if side & 1 else t.GAP_DOWN],
        )
    elif settings[t.SIDE_VIEW] and not side & 1:
        gap = 0
    else:
        needs_corridor = lock != NONE and not kit.tiles[lock, t.IS_COUNTED]
        if needs_corridor or uniform(stream, 0) < (0.15 if lay.marks[t.IS_TIGHT] else 0.45):
            gap = between(stream, 1, 3)
        if settings[t.SIDE_VIEW]:  # the grounds meet, unless the level has no height to spare
            spare = settings[t.HEIGHT] - kit.poses[pose, t.HIGH]
            aside, gap = min(max(high - end, 0), spare), max(0, gap) * (1 - settings[t.IS_STRIP])
        elif gap > 1 and below(stream, 0, 2):
            aside += between(stream, -3, 3)
    along = line + outward(side) * (gap + 1) - own
    return (along, aside) if side & 1 else (aside, along)


@large_lean_kernel
def _is_slit(kit: Kit, lower: int, way: int, entry: int) -> bool:
    """Returns whether two doorways meet in one cell above a step, which takes perfect timing."""
    first, end = kit.doorways[way, t.FIRST] + lower, kit.doorways[way, t.END] + lower
    top, ground = max(first, kit.doorways[entry, t.FIRST]), kit.doorways[entry, t.END]
    return bool(kit.doorways[way, t.SIDE] & 1 and end != ground and min(end, ground) - top == 1)


@large_lean_kernel
def _attach(
    kit: Kit, ask: Wishes, lay: Layout, parent: int, role: int, how: int, lock: int, zone: int
) -> bool:
    """Joins a new room to `parent`, behind a `lock` or NONE, and returns whether it could."""
    settings, stream, doorways, old = ask.settings, lay.stream, kit.doorways, lay.placed[parent]
    first, count = kit.poses[old[t.POSE], t.FIRST_DOORWAY], kit.poses[old[t.POSE], t.DOORWAYS]
    is_needed = how == _ON_PATH or lay.marks[PLACED] < max(
        ask.shape[t.ROOMS, 0], settings[t.USUAL] // 2
    )
    may_bend = is_needed and not (settings[t.SIDE_VIEW] or lay.marks[t.ON_LATTICE])
    is_shut = how != _ON_PATH and (lock != NONE or old[t.IS_BEHIND_COPY] != 0)
    tried, urgency = NONE, uniform(stream, 0)
    for turn in range(_TRIES):
        way, is_late = first + below(stream, 0, count), 3 * turn > 2 * _TRIES
        side = doorways[way, t.SIDE]
        if mouth(kit, settings, lay, parent, way) == NONE:
            continue
        tried, pose = way, _some_pose(kit, ask, lay, role, t.FAR if is_shut else zone)
        if pose == NONE or (lock != NONE and settings[t.SIDE_VIEW] and not (side & 1 or is_late)):
            continue
        entry, choices, own = NONE, 0, kit.poses[pose, t.FIRST_DOORWAY]
        for each in range(own, own + kit.poses[pose, t.DOORWAYS]):
            if doorways[each, t.SIDE] == side ^ 2 or (may_bend and is_late):
                choices += 1
                entry = entry if below(stream, 0, choices) else each
        if entry == NONE or not _can_pass(kit, ask, lay, parent, way, entry, role, how):
            continue
        if how == _ON_PATH and not _serves_needs(kit, ask, lay, parent, way, entry, urgency):
            continue
        x, y = _place_for(kit, ask, lay, parent, way, pose, entry, lock)
        if settings[t.HAS_PHYSICS] and how != _UNSURE and _is_slit(kit, old[t.Y] - y, way, entry):
            continue
        if not fits(kit, settings, lay.canvas, pose, x, y):
            continue
        room = add(kit, settings, lay, pose, x, y)
        new = lay.placed[room]
        new[t.ENTRY], new[t.ONWARD], new[t.PARENT], new[t.ZONE] = entry, entry, parent, zone
        new[t.DEPTH], new[t.SPUR] = old[t.DEPTH] + 1, (old[t.SPUR] + 1) * (how != _ON_PATH)
        new[t.MET] = old[t.MET] | _needed(kit, lay, parent, way)
        is_gate = how == _ON_PATH and (new[t.MET] ^ old[t.MET]) & settings[t.NEEDS] != 0
        new[t.AREA] = old[t.AREA] if lock == NONE and zone == old[t.ZONE] and not is_gate else room
        new[t.IS_BEHIND_COPY], new[t.IS_UNSURE] = is_shut, how == _UNSURE
        if lock != NONE and not _has_room_for(kit, ask, lay, NONE, lock):
            lock = NONE  # the room has brought its own
        if link(kit, ask, lay, (parent, way, room, entry), lock):
            may_loop = how in (_AS_BRANCH, _IN_LOOP) and role == PLAIN
            if (may_loop and _close_loop(kit, ask, lay, parent)) or how != _IN_LOOP:
                if how == _ON_PATH:
                    old[t.ONWARD], old[t.ENTRY] = way, old[t.ENTRY] if parent else way
                    old[t.AREA] = parent if is_gate else old[t.AREA]  # no loop goes round a need
                for one in range(first, first + count * (lock == NONE and not is_gate)):
                    for other in range(own, own + kit.poses[pose, t.DOORWAYS]):
                        if one != way or other != entry:  # more doorways between the two may meet
                            ends = parent, one, room, other
                            join_straight(kit, settings, lay, ends, 0, lock)
                return True
        take_back(kit, lay)
    if tried != NONE:
        lay.stuck[tried] += 1 + 8 * (how == _ON_PATH)
    return False


@large_lean_kernel
def _close_loop(kit: Kit, ask: Wishes, lay: Layout, parent: int) -> bool:
    """Joins the last room to a second one, by a way that goes round no lock and is no short cut."""
    marks, poses, doorways, room = lay.marks, kit.poses, kit.doorways, lay.marks[PLACED] - 1
    new = lay.placed[room]
    own = poses[new[t.POSE]]
    for other in range(room * (marks[t.LINKS] - room < marks[t.WANTED_LOOPS])):
        old = lay.placed[other]
        theirs, dx, dy = poses[old[t.POSE]], old[t.X] - new[t.X], old[t.Y] - new[t.Y]
        apart = max(dx - own[t.WIDE], -dx - theirs[t.WIDE], dy - own[t.HIGH], -dy - theirs[t.HIGH])
        is_closed = theirs[t.ROLE] >= t.GOAL or other == marks[t.LENGTH] - 1 or other == parent
        if is_closed or old[t.AREA] != new[t.AREA] or old[t.DEPTH] > new[t.DEPTH] + 1:
            continue
        for way in range(theirs[t.FIRST_DOORWAY], theirs[t.FIRST_DOORWAY] + theirs[t.DOORWAYS]):
            for back in range(own[t.FIRST_DOORWAY], own[t.FIRST_DOORWAY] + own[t.DOORWAYS]):
                if 3 * apart > LONGEST_CORRIDOR or back == new[t.ENTRY] or old[t.ONWARD] == NONE:
                    continue
                gets_out = doorways[new[t.ENTRY], t.LEADS] & doorways[back, t.BIT]
                gets_on = doorways[way, t.LEADS] & doorways[old[t.ONWARD], t.BIT]
                is_open = gets_out and gets_on and way != old[t.ENTRY] and way != old[t.ONWARD]
                if is_open and link(kit, ask, lay, (other, way, room, back), NONE):
                    new[t.DEPTH] = min(new[t.DEPTH], old[t.DEPTH] + 1)
                    return True
    return False
