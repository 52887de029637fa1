"""The `measure` of a plain game file, for a level of any size."""

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.addresses import address_of, call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.games.referees.parts import BATCH, measure_by
from pcgrl.problems.metrics import batch
from pcgrl.problems.rules.route_search import Layout, layout_of


def measure_by_plan(plan: batch.Plan) -> Bound:
    """Returns the `Referee.measure` that fills the columns which `batch` has."""
    measure = address_of(batch.measure, *BATCH, plan, Layout(0, 0, 0, 0))
    return measure_by(_measure, len(plan.metrics), measure, plan, int(plan.metrics[:, 2].max()))


@kernel
def _measure(
    grids: Bytes, rows: Ints, values: Ints, planes: Bytes, kernel: int, plan: batch.Plan, stops: int
) -> None:
    layout = layout_of(grids.shape[2], plan.falls, stops, plan.keys)
    call(kernel, grids, rows, values, planes, plan, layout)
