"""What a guide sees of a level. None of it names a game or a tile, so one network serves all.

Each is a byte, with PLANE_ON for "fully", and a search leaves at 0 what it does not know. A *need*
is a mechanic that the goal wants needed or used, and the *end* is where the best play so far ends.
Stored guides depend on these orders.
"""

from pcgrl.core.arrays import PLANE_ON
from pcgrl.kernels.compiler import lean_kernel

# By cell.
(
    LOCKED,
    REACHED,
    DISTANCE,  # from the start, as a share of the moves that the goal asks for
    STATES,  # how many states have the player here, by their logarithm
    TRAFFIC,  # the share of the reached cells whose shortest plays come by here
    WORTH,  # how near the level would be to its goal if it ended here, beside the best cell
    END,
    TO_END,  # the steps from the end, over reached cells
    ROUTE,  # the shortest play to the end
    SHORTCUT,  # the same, without a need that is not yet met
    CUT,  # on one of those, with no way round
    PAST_TOOLS,  # on that play, after the turnings to the tiles that the need turns on
    WITHOUT_UNMET,  # reached without the needs that are not yet met
    DETOUR,  # by how many more moves
    WITHOUT_MET,  # reached without the needs that are met
    PLANES,
) = range(16)

# By tile. The network sees a cell's tile, and the tiles of an edit, only by these.
(
    IS_FLOOR,
    IS_SOLID,
    IS_GROUND,  # it can be stood on, where there is gravity
    IS_PLAYER,
    IS_EXIT,  # or a target
    IS_LANDMARK,  # there are one or two
    IS_COUNTED,
    IS_CARRIED,  # its place is part of the state
    IS_ENTERED,  # how often a player beside it gets onto it, without the need that helps most
    HELPS,  # how often a level without it has less in reach, or further away
    HINDERS,  # or more, or nearer
    ADDS_STATES,
    OF_UNMET,  # a need that is not yet met turns on it
    OF_MET,
    OF_IDLE,  # one that makes no difference yet
    OF_CARRIED,  # a need turns on both it and a carried tile
    TRAITS,
) = range(17)

# For the whole level, as numbers near 0 to 1.
(
    TOO_SHORT,  # by what share the best play is
    TOO_LONG,
    LENGTH,  # the logarithm of the moves that the goal asks for
    AREA,  # and of the cells
    UNMET,  # how many needs
    MET,
    MATTERS,  # how many of the unmet ones make a difference to the states
    OPENS,  # and how many cells are reached only with them
    CROWDING,  # the logarithm of the states, over those that cost nothing
    OVERFLOWS,  # there were too many
    HAS_WIN,
    HAS_GRAVITY,
    EXIT_FLOATS,  # the exit will be moved to the end
    STOPS_LEFT,  # of the route
    NUMBERS,
) = range(15)


@lean_kernel
def as_byte(share: float) -> int:
    """Returns a share, of at most 2, as the value of a plane or a trait."""
    return int(min(max(share, 0.0), 2.0) * PLANE_ON)
