"""Draws a layout for whatever goal an export is given."""

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.starts.aiming import aim
from pcgrl.problems.starts.plan import PLAN


@kernel
def draw_layout(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    locks: Flags,
    layout: int,
    memory: Ints,
    rules: Ints,
    metrics: Ints,
    walls: Ints,
    extra: int,
) -> None:
    """Makes a plan in `memory` from its first words, `rules`, and calls the kernel `layout`."""
    for word in range(len(rules)):
        memory[word] = rules[word]
    plan = memory.view(PLAN)[0]
    aim(plan, goal, metrics, walls, extra)
    plan.stream[0] = stream[0]
    call(layout, plan, grid)
    stream[0] = plan.stream[0]
