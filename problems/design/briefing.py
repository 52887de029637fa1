"""From a goal to the plan of one attempt, in a kernel, since an export's goal can change."""

import math
from typing import NamedTuple

import pcgrl.problems.design.attempt as a
import pcgrl.problems.design.chain as c
from pcgrl.core.arrays import PLANE_ON, Bytes, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.design.attempt import Attempt
from pcgrl.problems.design.chain import Plan
from pcgrl.problems.guiding.inputs import IS_COUNTED, IS_LANDMARK
from pcgrl.problems.metrics.symmetry import LEAST_MIRRORED

# The columns of `Reader.metrics`. WHICH is the tile that it counts, the switch that it uses, or the
# first of SO_MANY in `needs`. It IS_HELD if `holding.measure` can measure it.
WHAT, WHICH, SO_MANY, FLIPS, IS_SEARCHED, IS_HELD, TURNS_ON_HEALTH = range(7)
BORDER, LENGTH, USES, NEEDS, COUNT, OTHER = range(6)  # WHAT it is to the designer's loop
TILES, HEALS = range(2)  # of `Reader.switches`: a bit for each that is off, and its gain of health
IS_PATROL, IS_EXIT = range(2)  # of `Reader.roles`
# The entries of `Reader.numbers`. SURVIVAL is the switch by which whatever hurts is deadly.
HEALTH, WORST_HURT, SURVIVAL, MOST_WORK, STATES, MOST_STATES, HAS_PROOF = range(7)
HOPEFUL, MISCOUNTED, IMPOSSIBLE = range(3)
FAR, _MOST_LANDMARKS, _LEAST_SPREAD = 2**30, 2, 8  # the last two are of one tile


class Reader(NamedTuple):
    """All that a game and a size give to any plan. A switch is what an exploration leaves out."""

    metrics: Ints
    needs: Ints  # the switches of each `needs` metric in turn
    switches: Ints  # the first leaves out nothing
    tables: Ints  # by switch, for the explorer
    tiles: Ints  # as in `Plan`, with only the unique ones counted
    roles: Ints  # by tile
    settings: Ints  # as in `Plan`
    numbers: Ints


@kernel
def plan_attempt(
    goal: Floats,
    streams: Streams,
    starts: int,
    has_shortfall: bool,
    reader: Reader,
    plan: Plan,
    attempt: Attempt,
) -> int:
    """Fills a plan and an attempt afresh, which hold only their level and its locks.

    Of the plan's tables and uses, only as many are meant as the attempt's notes say. Its answerers
    become 1 where one is wanted. Returns HOPEFUL; MISCOUNTED if the level has too few or too many
    of a tile; or IMPOSSIBLE if plainly no level meets the GOAL.
    """
    notes, numbers = attempt.notes, reader.numbers
    for note in range(len(notes)):
        notes[note] = 0
    for miss in range(len(attempt.misses)):
        attempt.misses[miss] = -math.inf
    for setting in range(len(plan.settings)):
        plan.settings[setting] = reader.settings[setting]
    notes[a.MOST_STARTS], notes[a.MOST_WORK] = starts, numbers[MOST_WORK]
    notes[a.STATES], notes[a.MOST_STATES] = numbers[STATES], numbers[MOST_STATES]
    notes[a.MAY_END_AT_WIN], attempt.faults[0] = not has_shortfall, 0
    attempt.is_open[a.MISS], attempt.answerers[a.MISS] = has_shortfall, 0
    can_be_met = _sort_metrics(goal, reader, plan, attempt)
    _list_switches(goal, streams, reader, plan, attempt)
    attempt.answerers[a.PROOF] = numbers[HAS_PROOF] and notes[a.TABLES] > notes[a.USES] + 1
    is_late = starts > 0 and not (has_shortfall or numbers[HEALTH])
    outlook = _describe_tiles(goal, reader, plan, attempt, is_late)
    return outlook if can_be_met else IMPOSSIBLE


@lean_kernel
def _ends(goal: Floats, metric: int) -> tuple[int, int]:
    return int(min(max(goal[metric, 0], 0.0), FAR)), int(min(max(goal[metric, 1], -1.0), FAR))


@lean_kernel
def _counts_as(goal: Floats, reader: Reader, metric: int, what: int) -> bool:
    return bool(goal[metric, 2] > 0 and reader.metrics[metric, WHAT] == what)


@large_lean_kernel
def _sort_metrics(goal: Floats, reader: Reader, plan: Plan, attempt: Attempt) -> bool:
    """Notes the win's length, and what must be measured. Returns False if that cannot be met."""
    settings, images, can_be_met = plan.settings, 1, True
    for metric in range(len(reader.metrics)):
        row, (low, high) = reader.metrics[metric], _ends(goal, metric)
        if _counts_as(goal, reader, metric, LENGTH):
            settings[c.SHORTEST] = max(settings[c.SHORTEST], low)
            settings[c.LONGEST] = min(settings[c.LONGEST], high)
        is_other = row[WHAT] == OTHER or (row[WHAT] == NEEDS and high < row[SO_MANY])
        # A graph leaves health aside, so wins are measured again.
        is_other |= row[TURNS_ON_HEALTH] and (row[WHAT] != USES or high < FAR)
        is_other &= goal[metric, 2] > 0 and (goal[metric, 0] > -math.inf or high < FAR)
        attempt.aims[metric, a.LEAST] = goal[metric, 0] if is_other else -math.inf
        attempt.aims[metric, a.MOST] = goal[metric, 1] if is_other else math.inf
        can_be_met &= not (_counts_as(goal, reader, metric, NEEDS) and low > row[SO_MANY])
        if is_other:
            attempt.notes[a.MAY_END_AT_WIN] &= not row[IS_SEARCHED]
            attempt.answerers[a.MISS] |= row[IS_HELD]
            attempt.is_open[a.MISS] |= not row[IS_HELD]
        for flips in range(4 if is_other and low >= LEAST_MIRRORED else 0):
            images |= (images >> flips & 1) << (flips ^ row[FLIPS])
    settings[c.MIRROR] = images - 1
    return bool(can_be_met and settings[c.SHORTEST] <= settings[c.LONGEST])


@kernel
def _list_switches(
    goal: Floats, streams: Streams, reader: Reader, plan: Plan, attempt: Attempt
) -> None:
    """Where only some of a list must be needed, they are drawn. A potion is needed after hurts."""
    numbers, listed, count = reader.numbers, attempt.switches, 1
    needs, picked, heals = reader.needs.copy(), 0, -FAR
    for metric in range(len(reader.metrics)):
        first, many = reader.metrics[metric, WHICH], reader.metrics[metric, SO_MANY]
        low, high = _ends(goal, metric)
        if _counts_as(goal, reader, metric, USES):
            listed[count], plan.uses[count - 1, 0], plan.uses[count - 1, 1] = first, low, high
            count += 1
        for index in range(min(low, many) * _counts_as(goal, reader, metric, NEEDS)):
            other = first + index + below(streams, 0, many - index)
            need, needs[other] = needs[other], needs[first + index]
            is_new = not reader.switches[need, HEALS]
            heals = heals if is_new else max(heals, reader.switches[need, HEALS])
            for earlier in range(picked):
                is_new &= needs[earlier] != need
            needs[picked], picked = need, picked + is_new  # they gather at the front
    if heals > -FAR and numbers[WORST_HURT] > 0:
        low = -(-numbers[HEALTH] // numbers[WORST_HURT])
        high = max(low, (numbers[HEALTH] - 1 + heals) // numbers[WORST_HURT])
        plan.uses[count - 1, 0], plan.uses[count - 1, 1] = low, high
        listed[count], count = numbers[SURVIVAL], count + 1
    attempt.notes[a.USES], attempt.notes[a.TABLES] = count - 1, count + picked
    attempt.notes[a.MAY_END_AT_WIN] &= count == 1
    for table in range(count + picked):
        listed[table] = listed[table] if table < count else needs[table - count]
        for word in range(plan.tables.shape[1]):
            plan.tables[table, word] = reader.tables[listed[table], word]


@large_lean_kernel
def _describe_tiles(
    goal: Floats, reader: Reader, plan: Plan, attempt: Attempt, is_late: bool
) -> int:
    """A patrol multiplies the states, so those that the goal does not turn on may come last."""
    notes, level, asked, needed, outlook = attempt.notes, attempt.level, 0, 0, HOPEFUL
    for table in range(notes[a.TABLES]):
        asked |= reader.switches[attempt.switches[table], TILES]
    notes[a.EXIT] = -1
    for tile in range(len(plan.tiles)):
        row, count, is_free = plan.tiles[tile], 0, True
        for column in range(len(row)):
            row[column] = reader.tiles[tile, column]
        for metric in range(len(reader.metrics)):
            if _counts_as(goal, reader, metric, COUNT) and reader.metrics[metric, WHICH] == tile:
                low, high = _ends(goal, metric)
                row[c.LEAST], row[c.MOST] = max(row[c.LEAST], low), min(row[c.MOST], high)
                row[c.KIND] = c.PIECE
        if row[c.KIND] == c.PIECE:
            row[c.KIND] += row[c.LEAST] == row[c.MOST] <= _MOST_LANDMARKS
            row[c.SPREADS] = not row[c.IS_LOOT] and row[c.LEAST] >= _LEAST_SPREAD
        is_set_down = row[c.KIND] == c.LANDMARK and not row[c.IS_GROUND]
        row[c.STANDS] |= is_set_down and plan.settings[c.SIDE_VIEW] > 0
        row[c.IS_ASKED] = asked >> tile & 1
        for cell in range(level.size):
            count += level.flat[cell] == tile
            is_free &= level.flat[cell] != tile or not plan.locks[cell]
        is_idle = row[c.KIND] >= c.PIECE and not row[c.IS_ASKED]
        attempt.is_late[tile] = is_late and is_free and is_idle and reader.roles[tile, IS_PATROL]
        if notes[a.EXIT] < 0 and is_free and reader.roles[tile, IS_EXIT]:
            notes[a.EXIT] = tile
        notes[a.MAY_END_AT_WIN] &= not (row[c.IS_LOOT] and row[c.KIND] == c.PIECE)
        needed += row[c.LEAST]
        outlook = max(outlook, MISCOUNTED * (not row[c.LEAST] <= count <= row[c.MOST]))
        outlook = IMPOSSIBLE if row[c.LEAST] > row[c.MOST] or needed > level.size else outlook
        for column in range(len(row)):
            attempt.tiles[tile, column] = row[column]
    return outlook


@large_lean_kernel
def brief_guide(traits: Bytes, ties: Bytes, by_switch: Bytes, tiles: Ints, switches: Ints) -> None:
    """Tells a guide what the goal makes of each tile, and gives it the ties of each table."""
    for tile in range(len(tiles)):
        traits[tile, IS_LANDMARK] = PLANE_ON * (tiles[tile, c.KIND] == c.LANDMARK)
        traits[tile, IS_COUNTED] = PLANE_ON * (tiles[tile, c.KIND] >= c.PIECE)
        for table in range(len(switches)):
            ties[table, tile] = by_switch[switches[table], tile]
