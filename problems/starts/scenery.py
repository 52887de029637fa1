"""Opens a platformer's tunnels into caves and sky.

Wall is taken only from above air, so no new ground appears, on which a player could be stuck.
"""

from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.plan import FAR, GROUND, PASSAGE, ROOM, SHUT, Plan, between, chance

_CHANGE = 0.15  # how often a piece draws anew whether it is under the sky


@large_lean_kernel
def draw_roofs(plan: Plan, first: int, sky: float) -> None:
    """Draws how far the roofs of the pieces from `first` on rise. A share `sky` have none."""
    is_open = chance(plan) < sky
    for piece in range(first, plan.pieces):
        is_open = chance(plan) < sky if not first and chance(plan) < _CHANGE else is_open
        plan.roof[piece] = FAR if is_open else between(plan, 0, 1 if first else 3)


@large_lean_kernel
def open_up(plan: Plan, route: int) -> None:
    """Raises the roofs. The first `route` pieces are the route's, and the rest are branches."""
    stride, inset, thickness = plan.stride, plan.inset, between(plan, 0, 2)
    void, floats = plan.pieces, plan.pits and not inset and plan.sky > 1
    floats = floats and chance(plan) < plan.pit_share
    plan.roof[void] = plan.landing[void] = FAR
    for cell in range(
        (plan.height + 1) * stride + 1, (plan.height + 2) * stride - 1 if floats else 0
    ):
        plan.dug[cell], plan.owner[cell], plan.walk[cell] = PASSAGE, void, _void_height(plan, cell)
    for y in range(plan.height - inset, inset, -1):
        for cell in range(y * stride + 1 + inset, (y + 1) * stride - 1 - inset):
            under = cell + stride
            if plan.dug[cell] == ROOM:
                plan.walk[cell] = plan.roof[plan.owner[cell]] + (chance(plan) < 0.25)
            if plan.dug[cell] != SHUT or not _is_air(plan, under):
                continue
            piece, opens = plan.owner[under], plan.walk[under] > 0
            for rows in range(1, min(y, thickness + 1)):
                opens &= plan.dug[cell - rows * stride] != GROUND
            for other in (cell - 1, cell + 1, cell - stride):
                if _is_air(plan, other):
                    opens &= _may_meet(plan, route, piece, plan.owner[other])
            if opens:
                plan.dug[cell], plan.tile[cell], plan.owner[cell] = PASSAGE, plan.floor, piece
                plan.walk[cell] = plan.walk[under] - 1
    for cell in range(stride, (plan.height + 1) * stride):  # a crack is filled in again
        is_crack = not (_is_air(plan, cell - 1) or _is_air(plan, cell + 1))
        if plan.dug[cell] == PASSAGE and is_crack and not _is_air(plan, cell - stride):
            plan.dug[cell], plan.tile[cell] = SHUT, plan.wall


@large_lean_kernel
def _void_height(plan: Plan, cell: int) -> int:
    """Returns how far the air under floating ground rises from a cell of the bottom rim."""
    rows = 0
    while rows < plan.height and plan.dug[cell - (rows + 1) * plan.stride] == SHUT:
        rows += 1
    return rows - 1 if rows < plan.height // 2 + 4 else 0


@large_lean_kernel
def _is_air(plan: Plan, cell: int) -> bool:
    return bool(ROOM <= plan.dug[cell] <= PASSAGE)


@large_lean_kernel
def _may_meet(plan: Plan, route: int, one: int, other: int) -> bool:
    """Returns whether the air of two pieces may join, without a likely short cut."""
    early, late = min(one, other), max(one, other)
    if late - early < 3 and (late < route or early >= route) and late < plan.pieces:
        return True
    is_open = plan.roof[early] == FAR and plan.roof[late] == FAR
    is_open &= not plan.feats or late == plan.pieces  # the rehearsal would not see a way round
    return bool(
        is_open and (late >= route or late - early < 6 or plan.landing[late] < plan.landing[early])
    )
