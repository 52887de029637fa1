"""From an env's options to its engine."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from pcgrl.core import InputError, Problem, Size
from pcgrl.engine import Engine, Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.engine.variation import Variation
from pcgrl.envs.legacy import make_task
from pcgrl.envs.sizes import SizesEngine
from pcgrl.problems import get_problem
from pcgrl.representations import RepresentationLike
from pcgrl.system.settings import listed

# What varies the episodes that a policy is trained on. It is no part of the policy's task.
OF_TRAINING = ("keep", "vary_targets", "vary_locks", "vary_sizes")
MAX_SIZES = 256


def task_and_options(
    problem: str | Problem, representation: RepresentationLike, given: Mapping[str, Any]
) -> tuple[Task, dict[str, Any]]:
    """Returns an env's task, and the options that make it but for its kept cells.

    Raises InputError for an option that is unknown or wrong.
    """
    options = {name: value for name, value in given.items() if name not in OF_TRAINING}
    game, sketch, sizes = get_problem(problem), None, _sizes(given.get("vary_sizes"))
    if given.get("keep") is not None:
        from pcgrl.engine.keeping import kept_cells  # which imports every format

        sketch = kept_cells(game, given["keep"])
        sizes = [Size(*sketch.grid.shape[::-1])]
    if sizes and not options.keys() & {"size", "width", "height"}:
        options["size"] = Size(*map(max, zip(*sizes, strict=True)))
    task = make_task(game, representation, options)
    if sketch:
        check_feasible(task := task.with_sketch(sketch))
    return task, options


def make_engine(task: Task, count: int, given: Mapping[str, Any], **how: Any) -> Engine:
    """Returns an engine that varies its episodes as the options `given` ask."""
    shares = _share(given, "vary_targets"), _share(given, "vary_locks")
    if shares[0] and not any(m.spread and m.name not in task.targets for m in task.metrics()):
        raise InputError(f"vary_targets: {task.problem.name} has no metric left that can vary")
    if sizes := _sizes(given.get("vary_sizes")):
        return SizesEngine(task, count, sizes, shares, **how)
    return Engine(task, count, variation=Variation(task, *shares) if any(shares) else None, **how)


def _share(given: Mapping[str, Any], name: str) -> float:
    share = given.get(name, 0)
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise InputError(f"{name} must be a share of the episodes, from 0 to 1; got {share!r}")
    return float(share)


def _sizes(given: object) -> list[Size]:
    sizes = [] if given is None else listed(given)
    if not isinstance(sizes, list) or len(sizes) > MAX_SIZES:
        raise InputError(f'vary_sizes is a list of up to {MAX_SIZES} sizes, as in ["8x8", "12x6"]')
    return list(dict.fromkeys(map(Size.parse, sizes)))
