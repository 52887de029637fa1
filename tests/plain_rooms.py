"""An independent check that every room stands whole in a record, and of the level's shape."""

import re

STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))


def rooms_in_text(text):
    """Returns the rows of each room in a file whose rooms all have a title."""
    return [part.splitlines()[1:] for part in re.split(r"\n\n+", text.strip())]


def posed(rows, place):
    rows = [row[::-1] for row in rows] if place.get("mirrored") else rows
    for _ in range(place.get("turns", 0)):
        rows = ["".join(column) for column in zip(*rows[::-1], strict=True)]
    return rows


def cells_of(rooms, place):
    """Yields the x, y and character of each cell of a placed room, and its ways out of it."""
    rows = posed(rooms[place["room"]], place)
    for y, row in enumerate(rows):
        for x, char in enumerate(row):
            out = [
                (dx, dy)
                for dx, dy in STEPS
                if not (0 <= x + dx < len(row) and 0 <= y + dy < len(rows))
            ]
            yield place["x"] + x, place["y"] + y, char, out


def assert_whole(record, rooms, counted, wall="#", floor="."):
    """Returns the share of the level's open cells that lie in its rooms."""
    level = {(x, y): c for y, row in enumerate(record["rows"]) for x, c in enumerate(row)}
    inner, covered = set(), set()
    for place in record["rooms"]:
        own = list(cells_of(rooms, place))
        assert not inner & {(x, y) for x, y, *_ in own}, "rooms overlap"
        assert not covered & {(x, y) for x, y, _, out in own if not out}, "rooms overlap"
        inner |= {(x, y) for x, y, _, out in own if not out}
        covered |= {(x, y) for x, y, *_ in own}
        for x, y, drawn, out in own:
            now, is_doorway = level[x, y], bool(out) and drawn not in (wall, "~")
            is_furnished = drawn == floor and now in counted
            assert drawn in ("~", now) or is_furnished or (is_doorway and now == wall), (x, y)
            if is_doorway and now != wall:
                leads = any(level.get((x + dx, y + dy), wall) != wall for dx, dy in out)
                assert leads, f"the doorway at {x},{y} leads nowhere"
    assert "~" not in level.values()
    is_open = {cell for cell, char in level.items() if char != wall}
    return len(is_open & covered) / len(is_open)


def shape_of(record, rooms, player, exit, wall="#"):
    """Walks from each room's inside to the insides of its neighbours."""
    level = {(x, y): c for y, row in enumerate(record["rows"]) for x, c in enumerate(row)}
    owner = {
        (x, y): number
        for number, place in enumerate(record["rooms"])
        for x, y, _, out in cells_of(rooms, place)
        if not out and level[x, y] != wall
    }
    near = [set() for _ in record["rooms"]]
    for number, found in enumerate(near):
        queue = [cell for cell, each in owner.items() if each == number]
        seen = set(queue)
        for x, y in queue:
            for cell in {(x + dx, y + dy) for dx, dy in STEPS} - seen:
                seen.add(cell)
                if cell in owner:
                    found.add(owner[cell])
                elif level.get(cell, wall) != wall:
                    queue.append(cell)
    start, goal = (next(owner[at] for at in owner if level[at] == char) for char in (player, exit))
    reached, length = {start}, 1
    while goal not in reached:
        reached, length = reached.union(*(near[each] for each in reached)), length + 1
    ends = [room for room, each in enumerate(near) if len(each) == 1 and room not in (start, goal)]
    return {
        "rooms": len(near),
        "main_path": length,
        "branches": len(ends),
        "loops": sum(map(len, near)) // 2 - len(near) + 1,
    }


def reach(rows, player, shut):
    """Returns the characters that a walk from the player meets, without crossing `shut`."""
    level = {(x, y): c for y, row in enumerate(rows) for x, c in enumerate(row) if c not in shut}
    queue = [cell for cell, char in level.items() if char == player]
    seen = set(queue)
    for x, y in queue:
        queue += (new := {(x + dx, y + dy) for dx, dy in STEPS} & level.keys() - seen)
        seen |= new
    return {level[cell] for cell in seen}
