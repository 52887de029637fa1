"""The learning table: train each cell from scratch with default settings, and evaluate it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pcgrl.core import InputError
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import unknown_name, whole_number
from pcgrl.engine import Task
from pcgrl.evaluation.scorecard import evaluate_baseline, evaluate_policy
from pcgrl.models import runs
from pcgrl.models.model import load_model
from pcgrl.system.parsing import read_json_object
from pcgrl.system.storage import PathLike, write_json
from pcgrl.training.callbacks.reporting import Progress
from pcgrl.training.hardware import torch_threads
from pcgrl.training.trainer import train

FORMAT_VERSION = 1
EPISODES = 1000
_RESULT = "result.json"

# Each adds one thing to the one before, and has the defaults that go with that.
RECIPES: dict[str, dict[str, Any]] = {
    "ppo": {"network.sees": "tiles", "algorithm": "ppo", "network.masks": False},
    "masks": {"network.sees": "tiles", "algorithm": "ppo"},
    "teacher": {"network.sees": "tiles", "symmetric": False},
    "tiles": {"network.sees": "tiles"},
    "analysis": {"network.sees": "analysis"},
}


class Cell(NamedTuple):
    """One training of the learning table."""

    problem: str
    representation: str
    budget: float = 0.4
    seed: int = 0
    recipe: str = "analysis"

    @property
    def name(self) -> str:
        more = f"-seed{self.seed}" * bool(self.seed)
        more += f"-{self.recipe}" * (self.recipe != "analysis")
        return f"{self.problem}-{self.representation}-{self.budget}{more}"


_PUBLISHED = (("binary", 0.2), ("binary", 0.4), ("zelda", 0.4), ("sokoban", 0.4))
CELLS = (
    *(Cell(problem, "wide", budget) for problem, budget in _PUBLISHED),
    Cell("platformer", "wide"),
    *(Cell("binary", "wide", 0.2, seed) for seed in (1, 2)),
    *(Cell("binary", "wide", budget, recipe="tiles") for budget in (0.2, 0.4)),
    *(Cell(p, "wide", budget, recipe="tiles") for p, budget in _PUBLISHED[2:]),
    *(
        Cell(problem, cursor, budget, recipe=recipe)
        for recipe in ("analysis", "tiles")
        for cursor in ("narrow", "turtle")
        for problem, budget in _PUBLISHED
    ),
)
ABLATION = tuple(
    Cell(problem, "wide", budget, recipe=recipe)
    for problem, budget in (_PUBLISHED[0], *_PUBLISHED[2:])
    for recipe in RECIPES
)


def chosen_cells(
    names: Sequence[str], seeds: int | None = None, table: Sequence[Cell] = CELLS
) -> list[Cell]:
    """Returns the cells whose names are, or contain, `names`, each with so many `seeds`.

    Raises InputError for a name that matches none.
    """
    cells = []
    for name in names:
        found = [c for c in table if c.name == name] or [c for c in table if name in c.name]
        if not found:
            raise unknown_name("cell", name, [cell.name for cell in table])
        cells += found
    cells = cells or list(table)
    if seeds is not None:
        numbers = range(whole_number("seeds", seeds, 1, 100))
        cells = [cell._replace(seed=seed) for cell in cells for seed in numbers]
    return list(dict.fromkeys(cells))


def learning_table(
    cells: Sequence[Cell],
    out: PathLike,
    time: str | float,
    threads: int | None = None,
    on_progress: Callable[[Cell, Progress], None] = lambda *_: None,
    *,
    is_ablation: bool = False,
) -> Iterator[dict[str, Any]]:
    """Yields the result of each cell, until Ctrl-C. It keeps those that `out` already holds.

    An ablation counts CPU time, so that a busy machine favours no cell, and has no baselines.
    """
    clock = {"clock": "cpu"} if is_ablation else {}
    asked = {"time": parse_duration(time), "threads_asked": threads, "clock": clock.get("clock")}
    for cell in cells:
        folder = Path(out, cell.name)
        task = Task.create(cell.problem, cell.representation, budget=cell.budget)
        if (folder / _RESULT).exists():
            result = read_json_object(folder / _RESULT)
            if any(result.get(key) != value for key, value in asked.items()):
                raise InputError(f"{folder} had another --time or other flags; give another --out")
            stored = result["evaluation"]["baselines"]
            if "search" in stored and "cpu_ms_per_level" not in stored["search"]:  # a hill climb's
                stored["search"] = evaluate_baseline(task, "search", EPISODES)
            yield result
            continue
        run = train(
            cell.problem, cell.representation, time=time, budget=cell.budget, seed=cell.seed,
            threads=threads, settings=RECIPES[cell.recipe] | clock, out=folder, force=True,
            on_progress=lambda progress, cell=cell: on_progress(cell, progress),  # type: ignore[misc]
        )  # fmt: skip
        if run.interrupted or run.path != folder:
            return
        used = runs.read_run_config(folder)[runs.MACHINE]["threads"]
        with torch_threads(used):
            # Every seed is scored on the same starts, so one set of baselines serves.
            model, first = load_model(folder), min(c.seed for c in cells if c[:3] == cell[:3])
            evaluation = evaluate_policy(
                task, model, episodes=EPISODES, baselines=cell.seed == first and not is_ablation
            )
        result = {
            "format_version": FORMAT_VERSION,
            "cell": cell.name,
            **asked,
            "threads": used,
            "steps": run.steps,
            "tried_edits": run.tried_edits,
            "time_shares": run.time_shares,
            "evaluation": evaluation,
        }
        write_json(folder / _RESULT, result)
        yield result
