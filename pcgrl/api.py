"""`generate`, `animate` and `evaluate`, from a SOURCE to results and files."""

import secrets
import warnings
from contextlib import nullcontext
from typing import Any

from pcgrl.core import Level
from pcgrl.core.errors import whole_number
from pcgrl.core.metric import Targets
from pcgrl.core.size import SizeLike
from pcgrl.evaluation import MAX_EPISODES, evaluate_policy
from pcgrl.generation import LevelStream
from pcgrl.interrupts import stop_requests
from pcgrl.levels import LevelOutput
from pcgrl.sources import SourceLike, open_source
from pcgrl.storage import PathLike
from pcgrl.viewer.apps.animation import Animation, record
from pcgrl.viewer.frames import png_bytes
from pcgrl.viewer.sheet import contact_sheet

_LEVELS_IN_A_NOTEBOOK = 24


class Generated(list[Level]):
    """The levels, and `shortfall`: why there are fewer than were asked for, or None."""

    shortfall: str | None = None

    def _repr_png_(self) -> bytes | None:
        """In a notebook: a contact sheet of the first levels."""
        return png_bytes(contact_sheet(self[:_LEVELS_IN_A_NOTEBOOK])) if self else None


def stream_levels(
    source: SourceLike,
    n: int = 1,
    *,
    method: str = "auto",
    seed: int | None = None,
    size: SizeLike | None = None,
    budget: float | None = None,
    targets: Targets | None = None,
    time: str | float = "5m",
) -> LevelStream:
    """The levels of `generate`, one at a time, for more than fit in memory."""
    found = open_source(source)
    return LevelStream(
        found.task("generate", size, budget, targets),
        found.policy,
        n,
        source=found.name,
        method=method,
        seed=secrets.randbits(31) if seed is None else seed,
        seconds=time,
    )


def generate(
    source: SourceLike,
    n: int = 1,
    *,
    out: PathLike | None = None,
    format: str | None = None,
    force: bool = False,
    method: str = "auto",
    seed: int | None = None,
    size: SizeLike | None = None,
    budget: float | None = None,
    targets: Targets | None = None,
    time: str | float = "5m",
) -> Generated:
    """`n` different levels that the solver has checked against the goal, also saved to `out`.

    If time runs out or Ctrl-C is pressed, it warns and returns those that there are.
    """
    output = None if out is None else LevelOutput(out, format, force=force)
    stream = stream_levels(
        source, n, method=method, seed=seed, size=size, budget=budget, targets=targets, time=time
    )
    if output:
        output.expect(stream.task.problem, stream.wanted, stream.task.size)
    levels = Generated()
    with stop_requests(stream.interrupt), output or nullcontext():
        for level in stream:
            levels.append(level)
            if output:
                output.add(level)
    levels.shortfall = stream.shortfall
    if levels.shortfall:
        warnings.warn(levels.shortfall, stacklevel=2)
    return levels


def animate(source: SourceLike, n: int = 1, *, heatmap: bool = False, **options: Any) -> Animation:
    """`n` attempts being built, edit by edit. `options` are those of `stream_levels`."""
    return record(stream_levels(source, **options), n, heat=heatmap)


def evaluate(
    source: SourceLike,
    *,
    episodes: int = 1000,
    budget: float | None = None,
    seed: int = 0,
    size: SizeLike | None = None,
    targets: Targets | None = None,
    starts: str = "task",
    levels: PathLike | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """What `pcgrl evaluate --json` prints. `levels` is a file for every episode's level."""
    output = None if levels is None else LevelOutput(levels, force=force)
    found = open_source(source)
    task = found.task(starts, size, budget, targets)
    if output:
        count = whole_number("episodes", episodes, 1, MAX_EPISODES)
        output.expect(task.problem, count, task.size)
    with output or nullcontext():
        on_level = output.add if output else None
        report = evaluate_policy(
            task, found.policy, episodes=episodes, seed=seed, on_level=on_level
        )
    return {"source": found.name, **report}
