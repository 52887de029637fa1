"""The cheapest way to give each of n things one of n places, by the Hungarian method."""

from pcgrl.core.arrays import Ints
from pcgrl.kernels.compiler import kernel

_HUGE = 2**60


@kernel
def cheapest_assignment(costs: Ints, scratch: Ints) -> tuple[int, int]:
    """Returns the least sum of `costs[thing, place]`, and how many costs were looked at.

    `scratch` has 6 rows of n + 1 numbers. Its first row is left with each thing's place.
    """
    count, looks = len(costs), 0
    thing_price, place_price, holder = scratch[1], scratch[2], scratch[3]
    slack, came_from, is_done = scratch[4], scratch[5], scratch[0]
    for each in range(count + 1):
        thing_price[each], place_price[each], holder[each] = 0, 0, -1
    for new in range(count):
        for each in range(count + 1):
            slack[each], is_done[each] = _HUGE, 0
        place, holder[count] = count, new  # it begins in a spare place
        while holder[place] >= 0:
            thing = holder[place]
            is_done[place], least, nearest, looks = 1, _HUGE, 0, looks + count
            for other in range(count):
                if not is_done[other]:
                    cost = costs[thing, other] - thing_price[thing] - place_price[other]
                    if cost < slack[other]:
                        slack[other], came_from[other] = cost, place
                    if slack[other] < least:
                        least, nearest = slack[other], other
            for other in range(count + 1):
                if is_done[other]:
                    thing_price[holder[other]] += least
                    place_price[other] -= least
                else:
                    slack[other] -= least
            place = nearest
        while place != count:
            before = came_from[place]
            holder[place] = holder[before]
            place = before
    total = 0
    for place in range(count):
        scratch[0, holder[place]] = place
        total += costs[holder[place], place]
    return total, looks
