"""What a jump clears, and a quick rehearsal of a platformer, by which a layout judges its drafts.

The rehearsal moves by whole cells, and its player can do a little more than the real one. It
proves nothing.
"""

import math

from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.problems.rules.envelope import END, LADDER, LIFT, SOLID, may_reach
from pcgrl.problems.starts.plan import FAR, Plan

_BODY_HEIGHT = 0.8
_AT_REST, _FALLING = -1, 0  # in place of the height to which a flight lifts
_QUEUE = 1 << 17  # the part of the plan's `queue` that is used, as a ring
_PHASES = 20  # of one flight, that are told apart
_OPEN, _ONE_WAY, _LADDER, _SOLID, _DEADLY = range(5)


@lean_kernel
def rise(plan: Plan, lift: int, time: float) -> float:
    """Returns how high a jump onto a ledge of `lift` cells is after `time`. With 0, it falls."""
    speed = math.sqrt(2 * plan.gravity * (lift + plan.extra_rise)) if lift else 0.0
    return float(time * (speed - plan.gravity * time / 2))


@large_lean_kernel
def widest(plan: Plan, headroom: int, height: int) -> int:
    """Returns the widest gap that a jump clears to land `height` higher, or -1 if it cannot."""
    full = plan.lift + plan.extra_rise
    peak = min(full, headroom - _BODY_HEIGHT)
    if peak < height + 0.15:
        return -1
    time = math.sqrt(full) - math.sqrt(full - peak) + math.sqrt(peak - height)
    return int(min(plan.gap, time * math.sqrt(2 / plan.gravity) - 0.05))


@large_lean_kernel
def clears_thorns(plan: Plan, width: int) -> bool:
    """Returns whether a jump clears so many hazards on level ground."""
    for wait in (0.3, 0.9):
        if min(rise(plan, plan.lift, wait), rise(plan, plan.lift, wait + width + 0.4)) > 0.75:
            return True
    return False


@large_lean_kernel
def may_be_won(plan: Plan, off: int) -> bool:
    """Returns False only if there is no win with a set of tools idle, or of doors shut."""
    size, stride = (plan.height + 2) * plan.stride, plan.stride
    for cell in range(size):
        tile, under = plan.tile[cell], plan.tile[min(cell + stride, size - 1)]
        acts, holds = not off >> tile & 1, not off >> under & 1
        is_ground = plan.solid[under] or plan.lock[under] or (plan.is_tool[under] and holds)
        is_ground = is_ground and not (plan.pits and not plan.inset and cell >= size - 2 * stride)
        is_solid = not acts if plan.lock[tile] else plan.solid[tile] > 0
        lift = max(plan.lift, plan.bounce[under] * holds) * bool(is_ground)
        plan.cost[cell] = SOLID * is_solid | LADDER * plan.climbable[tile] * acts | LIFT * lift
    plan.cost[plan.stop[plan.stops - 1]] |= END
    work = plan.visits[:], plan.listed[:], plan.queue[:]
    return may_reach(plan.cost[:size], stride, plan.stop[0], plan.lift, plan.gravity, work)


@large_lean_kernel
def note_arcs(plan: Plan) -> None:
    """Fills `arc` with the rows that each move of each flight goes up, for `rehearse`."""
    for tile in range(-2, plan.tiles):
        lift, before = plan.bounce[tile] if tile >= 0 else plan.lift * (tile + 2), 0
        for time in range(plan.arc.shape[1] if lift or tile < 0 else 0):
            height = math.floor(rise(plan, lift, time + 0.4) + 0.2)
            plan.arc[lift, time], before = height - before, height


@large_lean_kernel
def rehearse(plan: Plan, start: int, end: int) -> tuple[int, int]:
    """Returns about the fewest moves from one cell to another, or FAR, and their fewest jumps."""
    for cell in range((plan.height + 2) * plan.stride):
        tile, plan.visits[cell] = plan.tile[cell], 0
        kind = _DEADLY if plan.deadly[tile] else _ONE_WAY * plan.one_way[tile]
        kind = _LADDER if plan.climbable[tile] else kind
        plan.cost[cell] = _SOLID if plan.solid[tile] and not plan.lock[tile] else kind
    head, tail, moves = 0, _push(plan, 0, start, _AT_REST, 0, 0), 0
    while head < tail:
        waiting, last = head, tail  # jumps wait their turn, so the queue stays in order of jumps
        while waiting < last:
            state = plan.queue[head % _QUEUE]
            takes_off = head == last or plan.queue[waiting % _QUEUE] >> 40 < state >> 40
            state = plan.queue[waiting % _QUEUE] if takes_off else state
            waiting, head = waiting + takes_off, head + (not takes_off)
            cell, lift, jumps = state & 0xFFFFF, (state >> 20 & 63) - 1, state >> 40
            if cell == end:
                return moves, jumps
            if takes_off and lift == _AT_REST:
                tail = _fly(plan, tail, cell, plan.lift, 0, jumps + 1)
            elif not takes_off:
                tail = _fly(plan, tail, cell, max(lift, _FALLING), state >> 26 & 0x3FFF, jumps)
                if lift == _AT_REST and plan.cost[cell + plan.stride] == _LADDER:
                    tail = _push(plan, tail, cell + plan.stride, _AT_REST, 0, jumps)
        moves += 1
    return FAR, 0


@large_lean_kernel
def _fly(plan: Plan, tail: int, start: int, lift: int, time: int, jumps: int) -> int:
    """Queues the states after one move: to either side or none, and then up or down."""
    rows = plan.arc[lift, min(time, plan.arc.shape[1] - 1)]
    stride, bottom = plan.stride, plan.height * plan.stride
    for cell in range(start - 1, start + 2):
        if plan.cost[cell] == _SOLID:
            continue
        arc, phase, left = lift, time + 1, rows
        while left > 0 and plan.cost[cell - stride] != _SOLID:
            cell, left = cell - stride, left - 1
        while left < 0 and cell < bottom and not _ONE_WAY <= plan.cost[cell + stride] <= _SOLID:
            cell, left = cell + stride, left + 1
        if left > 0:
            arc, phase = _FALLING, 1
        is_over_pit = cell > bottom and plan.pits and not plan.inset
        if rows <= 0 and _ONE_WAY <= plan.cost[cell + stride] <= _SOLID and not is_over_pit:
            arc, phase = plan.bounce[plan.tile[cell + stride]] or _AT_REST, 0
        if plan.cost[cell] == _LADDER:
            tail = _push(plan, tail, cell, _AT_REST, 0, jumps)
        if plan.cost[cell] != _DEADLY and not (is_over_pit and left):
            tail = _push(plan, tail, cell, arc, phase, jumps)
    return tail


@lean_kernel
def _push(plan: Plan, tail: int, cell: int, lift: int, time: int, jumps: int) -> int:
    kind = (lift > _FALLING) + (lift > plan.lift)
    bit = 1 << (0 if lift == _AT_REST else 1 + kind * _PHASES + min(time, _PHASES - 1))
    if plan.visits[cell] & bit:
        return tail
    plan.visits[cell] |= bit
    plan.queue[tail % _QUEUE] = jumps << 40 | time << 26 | lift + 1 << 20 | cell
    return tail + 1
